"""A course's checks, ready to run on any file or namespace, and to name its known mistakes."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar

from guesskit.checking.attempts import NOT_COMPARABLE, Attempt, held, scored, symptom_digest
from guesskit.checking.doubts import nothing_graded
from guesskit.checking.failure import Failure
from guesskit.checking.host import Setup
from guesskit.checking.kernel import KernelSubject
from guesskit.checking.marking import Marking
from guesskit.checking.oracle import Behaviour, LiveOracle, RecordedOracle
from guesskit.checking.session import Checks, Rule, with_checks
from guesskit.checking.student import Link, StudentCode
from guesskit.checking.subjects import FileSubject, Subject
from guesskit.course.given import given_source, module_name
from guesskit.course.handout import lesson_digests
from guesskit.course.mistakes import Mistake
from guesskit.course.model import Course, Exercise, Stage
from guesskit.course.played import game_of
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.program import Program, for_stage
from guesskit.program.readings import Reading
from guesskit.results.doubts import sentence
from guesskit.results.records import Evidence, ExerciseResult
from guesskit.sandbox.processes import Processes

T = TypeVar("T")

# One hand-in's processor time, for one stage: this many seconds, or twice `rule_seconds`.
BUDGET_SECONDS = 60


class Grader:
    """With a course's source it runs every check and lends helpers; with a pack, neither."""

    def __init__(
        self, course: Course, checks: Checks, processes: Processes | None, public_only: bool
    ) -> None:
        self.course, self._checks, self._processes = course, checks, processes
        self._public_only = public_only
        self._oracles: dict[str, LiveOracle | RecordedOracle] = {}
        self._given: dict[str, CodeType] = {}
        self._lessons: dict[str, frozenset[str]] = {}
        self.mistake_digests: dict[tuple[Mistake, str], str] = {}  # by mistake and rule

    def grade(
        self,
        stage: Stage,
        cells: Sequence[Cell],
        only: Sequence[str] | None = None,
        files: Files = NO_FILES,
    ) -> list[ExerciseResult]:
        """Grade a hand-in: all of the stage's exercises, or `only` these."""
        exercises = _chosen(stage, only)
        subject = self._file(stage, cells, files, forks=len(exercises) > 1)
        marking = self._marking(stage, subject)
        results = list(map(marking.looked_at_again, exercises, marking.results(exercises)))
        if self._public_only:
            return list(map(_for_the_student, results))
        doubts = [] if only else nothing_graded(subject.reading.program, subject.own, results)
        return [held(result, doubts) for result in results]

    def grade_source(self, stage: Stage, exercise: Exercise, text: str) -> ExerciseResult:
        """Grade one of the course's own solutions, which has only one reading."""
        return self._marking(stage, self._source(stage, text)).results([exercise])[0]

    def grade_namespace(
        self,
        stage: Stage,
        namespace: dict[str, Any],
        only: Sequence[str] | None = None,
        saved: Callable[[], Program | None] = lambda: None,
    ) -> list[ExerciseResult]:
        """Grade a running notebook. `saved` reads its file."""
        subject = KernelSubject(self.course, stage, namespace, saved)
        results = self._marking(stage, subject).results(_chosen(stage, only))
        return list(map(_for_the_student, results))

    def passes(self, stage: Stage, exercise: Exercise, text: str) -> bool:
        """Whether every rule holds. Quicker than grading: it stops at the first that does not."""
        with self._linked(stage, self._source(stage, text), exercise) as link:
            return not any(self._checks.run(rule, link) for rule in self.rules(exercise))

    def behaviour_of(self, stage: Stage, mistake: Mistake) -> Behaviour:
        exercise = self.course.exercise(mistake.exercise)[1]
        subject = self._source(stage, mistake.source)
        return self._attempt(stage, subject, exercise, subject.reading).behaviour

    def game_share(self, stage: Stage, cells: Sequence[Cell], files: Files) -> float:
        """The share of its game's points that the hand-in earns."""
        [result] = self.grade(stage, cells, [game_of(self.course, stage) or ""], files)
        return result.score / result.max_score

    def readings(self, stage: Stage, cells: Sequence[Cell], files: Files) -> dict[str, Reading]:
        """For each exercise, the way of taking the hand-in that its grade would come from."""
        marking = self._marking(stage, self._file(stage, cells, files, forks=True))
        return {e.name: marking.own_attempt(e).reading for e in stage.exercises}

    @contextmanager
    def student(
        self, stage: Stage, name: str, cells: Sequence[Cell], files: Files = NO_FILES
    ) -> Iterator[StudentCode | None]:
        """The `student` fixture, outside any rule and any budget. None if it is not written."""
        exercise = self.course.exercise(name)[1]
        with self._linked(stage, self._file(stage, cells, files, budget=False), exercise) as link:
            yield StudentCode(link) if _described(link, exercise)["state"] == "written" else None

    @contextmanager
    def linked(
        self, stage: Stage, name: str, cells: Sequence[Cell], files: Files, reading: Reading | None
    ) -> Iterator[tuple[Link, Failure | None]]:
        """One exercise, for rules that someone else runs, and why it cannot run, if it cannot."""
        exercise, subject = self.course.exercise(name)[1], self._file(stage, cells, files)
        with self._linked(stage, subject, exercise, reading) as link:
            failure = None
            if (state := _described(link, exercise)["state"]) != "written":
                result = subject.unwritten(exercise, state, link.connection)
                reason = " ".join([f"`{name}` is not written.", *result.notes])
                failure = Failure(result.evidence or Evidence(reason=reason))
            yield link, failure

    def public(self) -> "Grader":
        """This grader, without the hidden checks and without lending."""
        public = copy.copy(self)
        public._public_only = True
        return public

    def rules(self, exercise: Exercise) -> list[Rule]:
        rules = self._checks.rules.get(exercise.name, [])
        return [rule for rule in rules if not (rule.hidden and self._public_only)]

    def oracle(self, stage: Stage) -> LiveOracle | RecordedOracle:
        if stage.name not in self._oracles:
            kind = RecordedOracle if self.course.is_pack else LiveOracle
            self._oracles[stage.name] = kind(self.course, stage)
        return self._oracles[stage.name]

    def _source(self, stage: Stage, text: str) -> FileSubject:
        return self._file(stage, [Cell(0, text)], has_lesson=False)

    def _file(
        self,
        stage: Stage,
        cells: Sequence[Cell],
        files: Files = NO_FILES,
        *,
        forks: bool = False,
        budget: bool = True,
        has_lesson: bool = True,
    ) -> FileSubject:
        assert self._processes, "this grader was started without processes"
        course, name, limits = self.course, stage.name, self.course.settings.limits
        if name not in self._given:
            self._given[name] = compile(given_source(course, stage), "<given>", "exec")
        if has_lesson and name not in self._lessons:
            self._lessons[name] = lesson_digests(course, stage)
        seconds = max(BUDGET_SECONDS, 2 * limits.rule_seconds) if budget else math.inf
        given = module_name(stage), self._given[name]
        setup = Setup(self._processes, *given, asdict(limits), stage.exercise_names, seconds)
        oracle, lesson = self.oracle(stage), self._lessons[name] if has_lesson else ()
        lender = oracle.lender if isinstance(oracle, LiveOracle) else None
        program = for_stage(course, stage, cells, files)
        return FileSubject(course, stage, program, lesson, setup, lender, forks)

    def _marking(self, stage: Stage, subject: Subject) -> Marking:
        run, diagnosed = partial(self._attempt, stage, subject), partial(self._diagnosed, stage)
        game = game_of(self.course, stage)
        return Marking(stage, subject, run, diagnosed, game, lends=not self._public_only)

    @contextmanager
    def _linked(
        self,
        stage: Stage,
        subject: Subject,
        exercise: Exercise,
        reading: Reading | None = None,
        lent: Sequence[Exercise] = (),
    ) -> Iterator[Link]:
        with closing(subject.connect(exercise, reading or subject.reading, lent)) as connection:
            limits, names = self.course.limits_for(exercise), [helper.name for helper in lent]
            yield Link(connection, stage, limits, self.oracle(stage), names)

    def _attempt(
        self,
        stage: Stage,
        subject: Subject,
        exercise: Exercise,
        reading: Reading,
        lent: Sequence[Exercise] = (),
        rival: ExerciseResult | None = None,
    ) -> Attempt:
        with self._linked(stage, subject, exercise, reading, lent) as link:
            found, line = _described(link, exercise), link.connection
            if found["state"] != "written":
                result = subject.unwritten(exercise, found["state"], line)
                return Attempt(
                    held(result, subject.doubts(exercise, line)), reading, can_be_called=False
                )
            if rival and rival.rules and not self._may_beat(rival, exercise, link):
                return Attempt(rival, reading)
            failures = [(rule, self._checks.run(rule, link)) for rule in self.rules(exercise)]
            result = scored(exercise, failures)
            if result.status == "passed":
                return Attempt(result, reading)
            result = replace(result, notes=subject.notes(exercise, line))
            return Attempt(
                held(result, subject.doubts(exercise, line)),
                reading,
                {rule.name: symptom_digest(failure) for rule, failure in failures if failure},
                frozenset(line.depends_on()),
                not found.get("needs_arguments"),
                any(failure.by_wording for _, failure in failures if failure),
            )

    def _may_beat(self, rival: ExerciseResult, exercise: Exercise, link: Link) -> bool:
        pairs = zip(self.rules(exercise), rival.rules, strict=True)
        failures = (self._checks.run(rule, link) for rule, was in pairs if was.status != "passed")
        return any(not failure or failure.earned or failure.doubt for failure in failures)

    def _diagnosed(self, stage: Stage, exercise: Exercise, attempt: Attempt) -> ExerciseResult:
        """Name the mistake that behaves the same on every rule. If two do, claim nothing."""
        behaviour = attempt.behaviour
        if not behaviour or NOT_COMPARABLE in behaviour.values():
            return attempt.result
        known = [m for m in self.oracle(stage).mistakes if m.exercise == exercise.name]
        alike = [mistake for mistake in known if self._behaves(stage, exercise, mistake, behaviour)]
        if len(alike) != 1:
            return attempt.result
        result = replace(attempt.result, mistake=alike[0].name, explanation=alike[0].explanation)
        shown = result.evidence
        if shown and not shown.transcript and "expected" in dict(shown.rows):
            result = replace(result, evidence=replace(shown, reason=""))  # the explanation says it
        return result

    def _behaves(self, stage: Stage, exercise: Exercise, mistake: Mistake, seen: Behaviour) -> bool:
        oracle, digests = self.oracle(stage), self.mistake_digests
        if isinstance(oracle, RecordedOracle):
            return oracle.behaviours[mistake.name] == seen
        # A mistake is run only on as many rules as it takes to tell it apart, and only once.
        rules = sorted(self.rules(exercise), key=lambda rule: rule.name not in seen)
        known = [rule for rule in rules if (mistake, rule.name) in digests]
        if any(digests[mistake, rule.name] != seen.get(rule.name, "") for rule in known):
            return False
        if unknown := [rule for rule in rules if rule not in known]:
            with self._linked(stage, self._source(stage, mistake.source), exercise) as link:
                for rule in unknown:
                    digests[mistake, rule.name] = symptom_digest(self._checks.run(rule, link))
                    if digests[mistake, rule.name] != seen.get(rule.name, ""):
                        return False
        return True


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
    with closing(Processes(fork, [course.folder, *private])) as processes:
        return with_checks(
            course,
            stages or course.graded_stages,
            lambda checks: work(Grader(course, checks, processes, public_only or course.is_pack)),
        )


def _chosen(stage: Stage, only: Sequence[str] | None) -> list[Exercise]:
    return [exercise for exercise in stage.exercises if only is None or exercise.name in only]


def _described(link: Link, exercise: Exercise) -> dict[str, Any]:
    try:
        with link.reading_reply(Evidence()):
            found = link.request(op="describe", name=exercise.name)
            return {**found, "state": str(found["state"])}
    except Failure:
        return {"state": "written"}  # each rule will meet the same trouble, and report it


def _for_the_student(result: ExerciseResult) -> ExerciseResult:
    """Before a file is handed in, a doubt is something to put right, and waits for nobody."""
    undecided = [doubt for doubt in result.doubts if doubt.code == "undecided"]
    notes = [sentence(d, result.name) for d in result.doubts if d not in undecided]
    return replace(
        result, notes=result.notes + notes, needs_review=bool(undecided), doubts=undecided
    )
