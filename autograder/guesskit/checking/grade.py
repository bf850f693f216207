"""A course's checks, ready to run on any file or namespace, and to name its known mistakes."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from guesskit.checking.api.link import GRACE, Link
from guesskit.checking.api.nbgrader_cells import HIDDEN_CELL
from guesskit.checking.api.student import StudentCode
from guesskit.checking.backends.cell_by_cell import in_notebook_order, with_visible_cause
from guesskit.checking.backends.kernel import KernelSubject, Saved
from guesskit.checking.code_under_test import CodeUnderTest, SubmittedCode
from guesskit.checking.doubts import nothing_graded
from guesskit.checking.failure import Failure
from guesskit.checking.kit_scorers import scorer_doubts
from guesskit.checking.marking import Marking
from guesskit.checking.reference.answers import Behaviour, LiveReference, RecordedReference
from guesskit.checking.reference.lender import LentHelpers
from guesskit.checking.reference.recording import recorded_facts
from guesskit.checking.score import (
    ExerciseRun,
    excused_rules,
    hold,
    hold_for_marking,
    score_rules,
    symptom_digest,
)
from guesskit.checking.session import CheckSession, Rule, with_checks
from guesskit.checking.verification import faults
from guesskit.course.lessons.cells import LessonCell
from guesskit.course.lessons.summary import layout_of, lesson_digests
from guesskit.course.mistakes import Mistake
from guesskit.course.model import BY_HAND, Course, Exercise, Stage, StageFacts
from guesskit.feedback.stepping import with_steps
from guesskit.feedback.style import style_remarks
from guesskit.program.alignment import LessonAlignment
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.readings import Reading
from guesskit.program.selection import read_for_stage
from guesskit.results.reasons import describe_doubt
from guesskit.results.records import Doubt, Evidence, ExerciseResult
from guesskit.sandbox.launcher import Launcher

T = TypeVar("T")

# One hand-in's processor time, for one stage: this many seconds, or twice `rule_seconds`.
BUDGET_SECONDS = 60
_NOT_FOR_STUDENTS = ("unmarked", "no_answer", "unclear_answer", "odd_test_cell", "beat_the_test")


class Grader:
    """With a course's source it runs every check and lends helpers; with a pack, neither."""

    def __init__(
        self,
        course: Course,
        checks: CheckSession,
        processes: Launcher | None,
        public_only: bool,
        grace: float = GRACE,
        new_processes: Callable[[], Launcher] | None = None,
    ) -> None:
        self.course, self.checks, self._processes = course, checks, processes
        self.public_only, self._grace = public_only, grace
        self._references: dict[str, LiveReference | RecordedReference] = {}
        self._new_processes = new_processes or partial(Launcher, None, [course.folder], lazy=True)
        self._lessons: dict[str, tuple[frozenset[str], list[LessonCell]]] = {}
        self.learnt: dict[str, StageFacts] = {}  # by stage, from the run on its reference
        self.mistake_digests: dict[tuple[Mistake, str], str] = {}  # by mistake and rule

    def grade(
        self,
        stage: Stage,
        cells: Sequence[Cell],
        only: Sequence[str] | None = None,
        files: Files = NO_FILES,
    ) -> list[ExerciseResult]:
        """Grade a hand-in: all of the stage's exercises, or `only` these."""
        exercises = self._chosen(stage, only)
        subject = self.subject(stage, cells, files, forks=len(exercises) > 1)
        results = self._results(stage, subject, exercises, looks_again=True)
        if self.public_only:
            return list(map(_for_the_student, results))
        if any(r.evidence and r.evidence.reason == HIDDEN_CELL for r in results):
            visible = self.public().grade(stage, cells, [e.name for e in exercises], files)
            results = list(map(with_visible_cause, results, visible))
        doubts = [] if only else nothing_graded(subject.reading.program, subject.own, results)
        results = [hold(result, doubts) for result in results]
        return [r if r.max_score else replace(r, needs_review=False, doubts=[]) for r in results]

    def grade_source(self, stage: Stage, exercise: Exercise, text: str) -> ExerciseResult:
        """Grade one of the course's own solutions, which has only one reading."""
        return self._results(stage, self.source(stage, text), [exercise], is_students=False)[0]

    def grade_namespace(
        self,
        stage: Stage,
        namespace: dict[str, Any],
        only: Sequence[str] | None = None,
        saved: Callable[[], Saved | None] = lambda: None,
    ) -> list[ExerciseResult]:
        """Grade a running notebook. `saved` reads its file."""
        subject = KernelSubject(self.course, stage, namespace, self.reference_answers(stage), saved)
        return list(map(_for_the_student, self._results(stage, subject, self._chosen(stage, only))))

    def passes(self, stage: Stage, exercise: Exercise, text: str) -> bool:
        """Whether every rule holds. Quicker than grading: it stops at the first that does not."""
        with self.link(stage, self.source(stage, text), exercise) as link:
            return not any(self.checks.run(rule, link) for rule in self.rules(exercise))

    def behaviour_of(self, stage: Stage, mistake: Mistake) -> Behaviour:
        exercise = self.course.exercise(mistake.exercise)[1]
        subject = self.source(stage, mistake.source)
        return self.attempt(stage, subject, exercise, subject.reading).behaviour

    def facts(self, stage: Stage) -> StageFacts:
        """Return the stage's facts, from a pack's record or by running checks on the reference."""
        if stage.name not in self.learnt and self.course.is_pack:
            self.learnt[stage.name] = recorded_facts(self.course, stage)
        elif stage.name not in self.learnt:
            list(faults(self, stage))
        return self.learnt[stage.name]

    def readings(self, stage: Stage, cells: Sequence[Cell], files: Files) -> dict[str, Reading]:
        """Return for each exercise the reading of the hand-in that its grade would come from."""
        marking = Marking(self, stage, self.subject(stage, cells, files, forks=True), steps=False)
        return {
            e.name: marking.own_attempt(e).reading for e in stage.of_kind("function", "variable")
        }

    @contextmanager
    def student(
        self, stage: Stage, name: str, cells: Sequence[Cell], files: Files = NO_FILES
    ) -> Iterator[StudentCode | None]:
        """Yield the `student` fixture outside any rule or budget, or None if it is not written."""
        subject = self.subject(stage, cells, files, budget=False)
        with self.linked(stage, subject, self.course.exercise(name)[1]) as (link, unwritten):
            yield None if unwritten else StudentCode(link)

    @contextmanager
    def linked(
        self,
        stage: Stage,
        subject: CodeUnderTest,
        exercise: Exercise,
        reading: Reading | None = None,
    ) -> Iterator[tuple[Link, Failure | None]]:
        """Yield a link to the exercise, and a failure if the student has not written it."""
        with self.link(stage, subject, exercise, reading) as link:
            failure = None
            if (state := _described(link, exercise)["state"]) != "written":
                result = subject.unwritten(exercise, state, link.connection)
                reason = " ".join([f"`{exercise.name}` is not written.", *result.notes])
                failure = Failure(result.evidence or Evidence(reason=reason))
            yield link, failure

    @contextmanager
    def link(
        self,
        stage: Stage,
        subject: CodeUnderTest,
        exercise: Exercise,
        reading: Reading | None = None,
        loan: LentHelpers | None = None,
    ) -> Iterator[Link]:
        connection = subject.connect(exercise, reading or subject.reading, loan)
        limits, facts = self.course.limits_for(exercise), self.learnt.get(stage.name)
        link = Link(
            connection, stage, exercise, limits, self.reference_answers(stage), subject.grace
        )
        link.lists_iterators = not facts or exercise.name in facts.with_iterators
        with closing(link):
            try:
                yield link
            finally:
                self.checks.finish()

    def public(self) -> "Grader":
        """This grader, without the hidden checks and without lending."""
        public = copy.copy(self)
        public.public_only = True
        return public

    def rules(self, exercise: Exercise) -> list[Rule]:
        return self.checks.rules(exercise, self.public_only)

    def further(self, exercise: Exercise) -> list[Rule]:
        return self.checks.further(exercise)

    def reference_answers(self, stage: Stage) -> LiveReference | RecordedReference:
        if stage.name not in self._references:
            if self.course.is_pack:
                self._references[stage.name] = recorded = RecordedReference(self.course, stage)
                self.checks.skipped.update(recorded.skipped)
            else:
                self._references[stage.name] = LiveReference(
                    self.course, stage, self._new_processes
                )
        return self._references[stage.name]

    def close(self) -> None:
        for reference_answers in self._references.values():
            reference_answers.close()

    def source(self, stage: Stage, text: str) -> SubmittedCode:
        """Return one of the course's own solutions, with the solved files beside it."""
        files = getattr(self.reference_answers(stage), "modules", NO_FILES)
        return self.subject(stage, [Cell(0, text)], files, has_lesson=False)

    def subject(
        self,
        stage: Stage,
        cells: Sequence[Cell],
        files: Files = NO_FILES,
        *,
        forks: bool = False,
        budget: bool = True,
        has_lesson: bool = True,
    ) -> SubmittedCode:
        assert self._processes, "this grader was started without processes"
        course, limits, reference_answers = (
            self.course,
            self.course.settings.limits,
            self.reference_answers(stage),
        )
        # Each stage's idle processes may hold pandas, so those of other assignments are ended.
        for name in self._references.keys() - set(course.assignment_of(stage).stages):
            self._references[name].close()
        if stage.name not in self._lessons:
            self._lessons[stage.name] = lesson_digests(course, stage), layout_of(course, stage)
        digests, layout = self._lessons[stage.name]
        facts = self.facts(stage) if has_lesson else StageFacts()
        grace = self._grace if has_lesson else 1
        setup = reference_answers.setup(self._processes, hidden=not self.public_only)
        if budget:
            setup.budget = max(BUDGET_SECONDS, 2 * limits.rule_seconds)
        changed = {
            n: d
            for n, d in files.items()
            if n.endswith(".py") and reference_answers.given.get(n, d) != d
        }
        own = {name: data for name, data in files.items() if name not in setup.linked_files}
        program = read_for_stage(course, stage, cells, {**own, **reference_answers.given})
        places = LessonAlignment(layout, cells) if layout else None
        lesson = digests if has_lesson else ()
        return SubmittedCode(
            course, stage, program, lesson, setup, changed, places, forks, facts, grace
        )

    def _chosen(self, stage: Stage, only: Sequence[str] | None) -> list[Exercise]:
        if only is not None:
            return [exercise for exercise in stage.exercises if exercise.name in only]
        return [exercise for exercise in stage.exercises if not exercise.dropped]

    def _results(
        self,
        stage: Stage,
        subject: CodeUnderTest,
        exercises: list[Exercise],
        looks_again: bool = False,
        is_students: bool = True,
    ) -> list[ExerciseResult]:
        marking = Marking(self, stage, subject, steps=is_students)
        coded = [exercise for exercise in exercises if exercise.kind not in (*BY_HAND, "cell")]
        results = marking.results(coded)
        results = list(map(marking.looked_at_again, coded, results)) if looks_again else results
        if any(exercise.kind == "cell" for exercise in exercises):  # each builds on those above it
            results += marking.results(in_notebook_order(stage, subject.places()))
        if by_hand := [exercise for exercise in exercises if exercise.kind in BY_HAND]:
            places = subject.places()
            results += [hold_for_marking(exercise, places) for exercise in by_hand]
        found = {result.name: result for result in results}
        for exercise in coded if is_students else ():
            copied = scorer_doubts(self.course, exercise, subject.reading.program)
            found[exercise.name] = hold(found[exercise.name], copied)
        for name in (e.name for e in coded if is_students and found[e.name].rules):
            if remarks := style_remarks(subject.reading.program, name):
                found[name] = replace(found[name], style=remarks)
        return [self._labelled(found[exercise.name], exercise) for exercise in exercises]

    def _labelled(self, result: ExerciseResult, exercise: Exercise) -> ExerciseResult:
        tests = self.checks.tests.get(exercise.name, []) if self.checks.skipped else []
        skipped = [t.key.partition(" ")[2] for t in tests if t.key in self.checks.skipped]
        if not (skipped or exercise.extra):
            return result
        most = result.max_score if not skipped or self.rules(exercise) else 0
        return replace(result, max_score=most, extra=exercise.extra, skipped=skipped)

    def _loan(self, stage: Stage, exercise: Exercise, helpers: Sequence[Exercise]) -> LentHelpers:
        lenders = []
        for helper in helpers:
            reference_answers = self.reference_answers(self.course.exercise(helper.name)[0])
            assert isinstance(reference_answers, LiveReference), "a pack lends nothing"
            lenders.append((reference_answers.lender, helper))
        return LentHelpers(
            exercise, lenders, self.reference_answers(stage).requests.get(exercise.name, [])
        )

    def attempt(
        self,
        stage: Stage,
        subject: CodeUnderTest,
        exercise: Exercise,
        reading: Reading,
        lent: Sequence[Exercise] = (),
        rival: ExerciseResult | None = None,
        steps: bool = False,
    ) -> ExerciseRun:
        """Run an exercise's rules. Give up if they go no better where a `rival` lost points."""
        loan = self._loan(stage, exercise, lent) if lent else None
        with self.link(stage, subject, exercise, reading, loan) as link:
            attempt = self._run_rules(subject, link, reading, rival, steps)
        if not (loan and loan.is_inexact) or attempt.is_perfect:
            return attempt
        doubt = Doubt("unlent_helper", {"names": [helper.name for helper in lent]})
        return replace(attempt, result=hold(attempt.result, [doubt]), is_inexact=True)

    def _run_rules(
        self,
        subject: CodeUnderTest,
        link: Link,
        reading: Reading,
        rival: ExerciseResult | None,
        steps: bool,
    ) -> ExerciseRun:
        exercise, line = link.exercise, link.connection
        found = _described(link, exercise)
        if found["state"] != "written":
            result = subject.unwritten(exercise, found["state"], line)
            # A variable's own line may have failed for want of a right helper.
            is_tried = exercise.kind == "variable" and result.status == "error"
            used = frozenset(line.depends_on() if is_tried else ())
            result = hold(result, subject.doubts(exercise, line))
            return ExerciseRun(result, reading, depends_on=used, can_be_called=False)
        link.is_patient = link.is_patient and not (rival and reading is not subject.reading)
        if rival and rival.rules and not self._may_beat(rival, exercise, link):
            return ExerciseRun(rival, reading)
        refusals = subject.events["refused"]
        failures, result = self._score(subject, link, is_a_trial=bool(rival))
        if result.is_done:
            return ExerciseRun(result, reading)
        result = replace(result, notes=subject.notes(exercise, line))
        is_slow = any(failure.status == "timeout" for _, failure in failures if failure)
        further = [] if is_slow else self.further(exercise)
        symptoms = [*failures, *((rule, self.checks.run(rule, link)) for rule in further)]
        excused = excused_rules(failures)
        lost = [failure for rule, failure in failures if failure and rule.name not in excused]
        by_wording = any(failure.by_wording for failure in lost)
        result = hold(result, [Doubt("other_words")] * (by_wording and not reading.game))
        result = hold(result, [Doubt(code) for code in link.guesses])
        if subject.events["refused"] > refusals and not result.needs_review:
            result = hold(result, [Doubt("was_refused")])
        result = with_steps(result, link) if steps and not rival else result
        return ExerciseRun(
            hold(result, subject.doubts(exercise, line)),
            reading,
            {rule.name: symptom_digest(failure) for rule, failure in symptoms if failure},
            frozenset([*line.depends_on(), *link.asked_for]),
            not found.get("needs_arguments"),
            by_wording,
            lost,
            link.batches,
        )

    def _score(
        self, subject: CodeUnderTest, link: Link, is_a_trial: bool
    ) -> tuple[list[tuple[Rule, Failure | None]], ExerciseResult]:
        """Run each rule. Points that were earned between a time limit and its grace are held."""
        exercise, failures, was_slow = link.exercise, [], False
        seconds = self.course.limits_for(exercise).call_seconds
        for rule in self.rules(exercise):
            overruns, failure = subject.events["overran"], self.checks.run(rule, link)
            failures.append((rule, failure))
            if not failure or failure.status == "failed":
                was_slow |= subject.events["overran"] > overruns
            elif failure.status == "timeout" and not (failure.doubt or is_a_trial):
                subject.excuse(seconds * subject.grace)  # or an endless loop could not be final
        result = score_rules(exercise, failures)
        if was_slow and result.score:
            result = hold(result, [Doubt("near_the_limit", {"seconds": seconds})])
        return failures, result

    def _may_beat(self, rival: ExerciseResult, exercise: Exercise, link: Link) -> bool:
        """Return whether the linked code might earn points on a rule that `rival` did not pass."""
        rules = self.rules(exercise)
        failure_of = cache(lambda place: self.checks.run(rules[place], link))
        for place in (n for n, was in enumerate(rival.rules) if was.status != "passed"):
            if not (failure := failure_of(place)) or failure.earned or failure.doubt:
                return True
            causes = [n for n, rule in enumerate(rules) if rule.name in rules[place].after]
            tried = [(rules[n], failure_of(n)) for n in (0, *causes, place)] if causes else []
            if rules[place].name in excused_rules(tried):
                return True
        return False


def with_grader(
    course: Course,
    work: Callable[[Grader], T],
    *,
    stages: Sequence[Stage] | None = None,
    public_only: bool = False,
    fork: bool | None = None,
    private: Sequence[Path] = (),
) -> T:
    """Do `work` with a grader of files. Starting one takes a moment; each grading is then quick."""
    grace = 1 if public_only else GRACE  # a student who checks their own work should not wait
    is_public = public_only or course.is_pack
    new_processes = partial(Launcher, fork, [course.folder, *private], lazy=True)

    def with_its_checks(checks: CheckSession) -> T:
        with closing(Grader(course, checks, processes, is_public, grace, new_processes)) as grader:
            return work(grader)

    with closing(Launcher(fork, [course.folder, *private])) as processes:
        return with_checks(course, stages or course.graded_stages, with_its_checks)


def _described(link: Link, exercise: Exercise) -> dict[str, Any]:
    try:
        with link.reading_reply(Evidence()):
            found = link.request(op="describe", name=exercise.name, kind=exercise.kind)
            return {**found, "state": str(found["state"])}
    except Failure:
        return {"state": "written"}  # each rule will meet the same trouble, and report it


def _for_the_student(result: ExerciseResult) -> ExerciseResult:
    """Before a file is handed in, a doubt is something to put right, and waits for nobody."""
    undecided = [doubt for doubt in result.doubts if doubt.code == "undecided"]
    told = [d for d in result.doubts if d not in undecided and d.code not in _NOT_FOR_STUDENTS]
    notes = [describe_doubt(doubt, result.name) for doubt in told]
    return replace(
        result, notes=result.notes + notes, needs_review=bool(undecided), doubts=undecided
    )
