"""Grade an exercise: run its rules, charge a bug only where it is, and name the known mistake."""

import copy
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar

from guesskit.checking.failure import Failure
from guesskit.checking.oracle import Behaviour, LiveOracle, RecordedOracle
from guesskit.checking.session import Checks, Rule, with_checks
from guesskit.checking.student import Link, StudentCode
from guesskit.checking.subjects import FileSubject, KernelSubject, Subject
from guesskit.course.given import given_source
from guesskit.course.mistakes import Mistake
from guesskit.course.model import Course, Exercise, Stage
from guesskit.program.cells import Cell
from guesskit.results.records import Evidence, ExerciseResult, RuleResult, Status
from guesskit.sandbox.processes import Processes

T = TypeVar("T")

_NOT_COMPARABLE = "?"


@dataclass(frozen=True)
class _Attempt:
    result: ExerciseResult
    behaviour: Behaviour
    depends_on: frozenset[str] = frozenset()


class Grader:
    """With a course's source it runs every check and lends helpers; with a pack, neither."""

    def __init__(
        self, course: Course, checks: Checks, processes: Processes | None, public_only: bool
    ) -> None:
        self.course, self._checks, self._processes = course, checks, processes
        self._public_only = public_only
        self._oracles: dict[str, LiveOracle | RecordedOracle] = {}
        self._given: dict[str, CodeType] = {}
        self.mistake_digests: dict[tuple[Mistake, str], str] = {}  # by mistake and rule

    def grade(
        self, stage: Stage, cells: Sequence[Cell], only: Sequence[str] | None = None
    ) -> list[ExerciseResult]:
        """Grade a file's cells: all of the stage's exercises, or `only` these."""
        return self._grade(stage, self._file(stage, cells), only)

    def grade_namespace(
        self, stage: Stage, namespace: dict[str, Any], only: Sequence[str] | None = None
    ) -> list[ExerciseResult]:
        return self._grade(stage, KernelSubject(self.course, namespace), only)

    def passes(self, stage: Stage, exercise: Exercise, cells: Sequence[Cell]) -> bool:
        """Whether every rule holds. Quicker than grading: it stops at the first that does not."""
        with self._linked(stage, exercise, self._file(stage, cells)) as link:
            return not any(self._checks.run(rule, link) for rule in self.rules(exercise))

    def behaviour_of(self, stage: Stage, mistake: Mistake) -> Behaviour:
        exercise = self.course.exercise(mistake.exercise)[1]
        return self._attempt(
            stage, exercise, self._file(stage, [Cell(0, mistake.source)])
        ).behaviour

    @contextmanager
    def student(
        self, stage: Stage, name: str, cells: Sequence[Cell]
    ) -> Iterator[StudentCode | None]:
        """The `student` fixture of one exercise, outside any rule. None if it is not written."""
        exercise = self.course.exercise(name)[1]
        with self._linked(stage, exercise, self._file(stage, cells)) as link:
            yield StudentCode(link) if _state(link, exercise) == "written" else None

    @contextmanager
    def linked(
        self, stage: Stage, name: str, cells: Sequence[Cell]
    ) -> Iterator[tuple[Link, Failure | None]]:
        """One exercise, for rules that someone else runs, and why it cannot run, if it cannot."""
        exercise, subject = self.course.exercise(name)[1], self._file(stage, cells)
        with self._linked(stage, exercise, subject) as link:
            failure = None
            if (state := _state(link, exercise)) != "written":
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

    def _file(self, stage: Stage, cells: Sequence[Cell]) -> FileSubject:
        assert self._processes, "this grader was started without processes"
        if stage.name not in self._given:
            self._given[stage.name] = compile(given_source(self.course, stage), "<given>", "exec")
        oracle = self.oracle(stage)
        lender = oracle.lender if isinstance(oracle, LiveOracle) else None
        given = self._given[stage.name]
        return FileSubject(self.course, stage, cells, given, self._processes, lender)

    def _grade(
        self, stage: Stage, subject: Subject, only: Sequence[str] | None
    ) -> list[ExerciseResult]:
        results: dict[str, ExerciseResult] = {}

        def result_of(exercise: Exercise) -> ExerciseResult:
            if exercise.name not in results:
                attempt = self._attempt(stage, exercise, subject)
                used = [h for h in _helpers(stage, exercise) if h.name in attempt.depends_on]
                broken = [helper for helper in used if result_of(helper).status != "passed"]
                results[exercise.name] = self._conclude(stage, exercise, subject, attempt, broken)
            return results[exercise.name]

        return [result_of(e) for e in stage.exercises if only is None or e.name in only]

    def _conclude(
        self,
        stage: Stage,
        exercise: Exercise,
        subject: Subject,
        attempt: _Attempt,
        broken: list[Exercise],
    ) -> ExerciseResult:
        if not broken:
            return self._diagnosed(stage, exercise, attempt)
        *others, last = [f"`{helper.name}`" for helper in broken]
        names = f"{', '.join(others)} and {last}" if others else last
        does, that = ("do", "those") if others else ("does", "that")
        if self._public_only:
            note = (
                f"It uses {names}, which {does} not pass yet. Fix {that} first, then check again."
            )
            return replace(attempt.result, notes=[note, *attempt.result.notes])
        helped = self._attempt(stage, exercise, subject, lent=broken)
        if helped.result.score < attempt.result.score:
            note = f"It uses {names}, which {does} not pass. That may be the cause."
            return replace(attempt.result, notes=[note, *attempt.result.notes])
        if helped.result.status == "passed":
            note = f"It fails only because of {names}. With {that} put right it passes"
            return replace(helped.result, notes=[f"{note}, so it keeps its points."])
        result = self._diagnosed(stage, exercise, helped)
        note = f"This was graded with {names} put right, so no bug there costs points here."
        return replace(result, notes=[*result.notes, note])

    @contextmanager
    def _linked(
        self, stage: Stage, exercise: Exercise, subject: Subject, lent: Sequence[Exercise] = ()
    ) -> Iterator[Link]:
        with closing(subject.connect(exercise, lent)) as connection:
            limits, names = self.course.limits_for(exercise), [helper.name for helper in lent]
            yield Link(connection, stage, limits, self.oracle(stage), names)

    def _attempt(
        self, stage: Stage, exercise: Exercise, subject: Subject, lent: Sequence[Exercise] = ()
    ) -> _Attempt:
        with self._linked(stage, exercise, subject, lent) as link:
            state = _state(link, exercise)
            if state != "written":
                return _Attempt(subject.unwritten(exercise, state, link.connection), {})
            failures = [(rule, self._checks.run(rule, link)) for rule in self.rules(exercise)]
            result = _scored(exercise, failures)
            if result.status == "passed":
                return _Attempt(result, {})
            behaviour = {rule.name: _digest(failure) for rule, failure in failures if failure}
            result = replace(result, notes=subject.notes(exercise, link.connection))
            return _Attempt(result, behaviour, frozenset(link.connection.depends_on()))

    def _diagnosed(self, stage: Stage, exercise: Exercise, attempt: _Attempt) -> ExerciseResult:
        """Name the mistake that behaves the same on every rule. If two do, claim nothing."""
        behaviour = attempt.behaviour
        if not behaviour or _NOT_COMPARABLE in behaviour.values():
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
            with self._linked(
                stage, exercise, self._file(stage, [Cell(0, mistake.source)])
            ) as link:
                for rule in unknown:
                    digests[mistake, rule.name] = _digest(self._checks.run(rule, link))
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


def _state(link: Link, exercise: Exercise) -> str:
    try:
        with link.reading_reply(Evidence()):
            return str(link.request(op="describe", name=exercise.name)["state"])
    except Failure:
        return "written"  # each rule will meet the same trouble, and report it


def _helpers(stage: Stage, exercise: Exercise) -> list[Exercise]:
    """The exercises that it may use, directly or through each other."""
    names = set(exercise.uses)
    for other in reversed(stage.exercises):
        if other.name in names:
            names.update(other.uses)
    return [other for other in stage.exercises if other.name in names]


def _scored(exercise: Exercise, failures: list[tuple[Rule, Failure | None]]) -> ExerciseResult:
    unit = exercise.points / sum(rule.weight for rule, _ in failures)
    rules, earned = [], 0.0
    for rule, failure in failures:
        most = unit * rule.weight
        score = most * failure.earned if failure else most
        status: Status = failure.status if failure else "passed"
        evidence = failure.evidence if failure else None
        rules.append(
            RuleResult(rule.title, status, round(score, 2), round(most, 2), rule.hidden, evidence)
        )
        earned += score
    failed = [failure for _, failure in failures if failure]
    if not failed:
        return ExerciseResult(
            exercise.name, "passed", exercise.points, exercise.points, rules=rules
        )
    first = next((failure for failure in failed if failure.status == "timeout"), failed[0])
    return ExerciseResult(
        exercise.name,
        first.status,
        round(earned, 2),
        exercise.points,
        evidence=first.evidence,
        rules=rules,
        needs_review=any(failure.undecided for failure in failed),
    )


def _digest(failure: Failure | None) -> str:
    if failure is None:
        return ""
    if failure.symptom is None:
        return _NOT_COMPARABLE
    return hashlib.sha256(failure.symptom.encode(errors="replace")).hexdigest()[:10]
