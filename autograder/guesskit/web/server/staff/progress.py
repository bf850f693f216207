"""Work out how far each student has got with an assignment, and who is stuck on what.

A student is *stuck* on an exercise that fails a public rule in their last two attempts or more.
An exercise is left out while a helper that it uses fails too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from guesskit.course.model import Assignment, Course
from guesskit.gradebook.scoring.decisions import stages_closed_by_hand
from guesskit.gradebook.storage.receipts import Receipt, ReceiptStore
from guesskit.reports.class_report import mistake_title
from guesskit.reports.wording import is_final
from guesskit.results.records import ExerciseResult
from guesskit.web.marking.snapshot import ClassSnapshot, StudentView

_FEWEST_ATTEMPTS = 2  # A student is stuck after failing this many in a row.


@dataclass(frozen=True)
class Failure:
    """This says how one exercise fails. It is equal for students who fail in the same way."""

    stage: str
    exercise: str
    cause: str  # the named mistake, or else the first rule that fails
    is_mistake: bool


@dataclass(frozen=True)
class PublicSummary:
    """This holds the parts of a public result that the live page needs."""

    has_work: bool
    passed: int
    exercises: int
    failures: dict[str, Failure]  # by exercise


SummaryReader = Callable[[int], PublicSummary | None]  # It is given a receipt's number.


class PublicSummaries:
    """This caches summaries, since a public result is slow to read and its verdicts stay."""

    def __init__(self) -> None:
        self._known: dict[int, PublicSummary] = {}

    def get(self, course: Course, store: ReceiptStore, number: int) -> PublicSummary | None:
        """Return a receipt's summary, or None if its public rules have not been run."""
        if number not in self._known and (public := store.public(number)):
            results = [(one.stage, result) for one in public.stages for result in one.results]
            failing = (pair for pair in results if pair[1].status in ("failed", "error", "timeout"))
            failures = {result.name: _failure(stage, result) for stage, result in failing}
            # A public run lends no helper, so a wrong helper also fails the exercises that use it.
            exercises = (one for stage in course.graded_stages for one in stage.exercises)
            users = {one.name for one in exercises if not failures.keys().isdisjoint(one.uses)}
            failures = {name: one for name, one in failures.items() if name not in users}
            passed = sum(result.is_done for _, result in results)
            if results or not public.has_work:
                self._known[number] = PublicSummary(public.has_work, passed, len(results), failures)
        return self._known.get(number)


def _failure(stage: str, result: ExerciseResult) -> Failure:
    if result.mistake:
        return Failure(stage, result.name, mistake_title(result.mistake), True)
    rules = (one.title for one in result.rules if one.status != "passed" and not one.excused_by)
    otherwise = {"timeout": "It runs for too long.", "error": "It stops with an error."}
    cause = next(rules, otherwise.get(result.status, "Its answer has the wrong form."))
    return Failure(stage, result.name, cause, False)


@dataclass(frozen=True)
class Streak:
    """This is a run of a student's latest attempts, which all fail the same exercise."""

    student: StudentView
    failure: Failure  # how it fails in the last attempt
    attempts: int
    since: datetime  # when the first of these attempts was handed in


class StudentProgress:
    """This holds where one student stands in one assignment."""

    def __init__(
        self,
        student: StudentView,
        assignment: str,
        parts: list[str],
        summary_of: SummaryReader,
        now: datetime,
        is_released: bool,
    ) -> None:
        self.student, self._summary_of = student, summary_of
        self.receipts = [one for one in student.receipts if one.assignment == assignment]
        scores = [score for score in student.scores.stages if score.stage in parts]
        self.is_excused = all(part in student.scores.excused for part in parts)
        self.has_handed_in = bool(self.receipts or scores)
        self.is_being_graded = parts[0] in student.being_graded
        self.was_not_run = not student.not_run.isdisjoint(parts)
        self.days_late = max((score.result.late_days for score in scores), default=0)
        self.requests = [one for one in student.open_requests if one.stage in parts]
        self.deadline = student.deadlines[parts[-1]]
        self.has_extension = self.deadline.is_extended_past(now)
        held = [s.stage for s in scores if not (is_final(s.result) or s.result.excused)]
        self.is_held = bool(held) and not self.is_being_graded
        # The link leads to the part that most needs a marker.
        self.url = student.work_url([*(one.stage for one in self.requests), *held, *parts][0])
        self.streaks = [] if is_released and not self.has_extension else self._find_streaks()

    @cached_property
    def public(self) -> PublicSummary | None:
        """Return the summary of the last attempt that has been checked."""
        return next((summary for _, summary in self._checked()), None)

    def _checked(self) -> Iterator[tuple[Receipt, PublicSummary]]:
        """Yield the attempts that have a public result, newest first."""
        for receipt in reversed(self.receipts):
            if summary := self._summary_of(receipt.number):
                yield receipt, summary

    def _find_streaks(self) -> list[Streak]:
        """Go back through the attempts for as long as some exercise has failed in all of them."""
        found: dict[str, Streak] = {}
        attempts = (pair for pair in self._checked() if pair[1].has_work)
        failing: dict[str, Failure] = {}
        for count, (receipt, summary) in enumerate(attempts, start=1):
            latest = failing or summary.failures
            if not (failing := {n: one for n, one in latest.items() if n in summary.failures}):
                break
            at = datetime.fromisoformat(receipt.at)
            found |= {name: Streak(self.student, one, count, at) for name, one in failing.items()}
        return [streak for streak in found.values() if streak.attempts >= _FEWEST_ATTEMPTS]


@dataclass(frozen=True)
class Group:
    """The live page counts the students for whom `has` is true, and lists them on request."""

    title: str
    has: Callable[[StudentProgress], object]
    is_always_shown: bool = True  # Otherwise it is left out while it is empty.


GROUPS = {
    "handed-in": Group("Handed in", lambda one: one.has_handed_in),
    "missing": Group("Not handed in", lambda one: not (one.has_handed_in or one.is_excused)),
    "stuck": Group("Stuck", lambda one: one.streaks),
    "late": Group("Late", lambda one: one.days_late),
    "waiting": Group("Being graded", lambda one: one.is_being_graded),
    "held": Group("Held", lambda one: one.is_held),
    "requests": Group("Regrade requests", lambda one: one.requests, False),
    "empty": Group("Sent no answers", lambda one: one.public and not one.public.has_work, False),
    "extension": Group("On an extension", lambda one: one.has_extension, False),
    "not-run": Group("Could not be run", lambda one: one.was_not_run, False),
}


class AssignmentProgress:
    """This holds where the class stands in one assignment, at the moment `now`."""

    def __init__(
        self,
        snapshot: ClassSnapshot,
        assignment: Assignment,
        summary_of: SummaryReader,
        now: datetime,
    ) -> None:
        self.assignment, self.parts = assignment, snapshot.course.graded_parts(assignment)
        self.is_released = stages_closed_by_hand(snapshot.decisions).issuperset(self.parts)
        everyone = (
            StudentProgress(student, assignment.name, self.parts, summary_of, now, self.is_released)
            for student in snapshot.students.values()
        )
        self.students = [one for one in everyone if one.student.person.rosters or one.has_handed_in]
        self.groups = {name: [*filter(one.has, self.students)] for name, one in GROUPS.items()}
        self.attempts = len({receipt.number for one in self.students for receipt in one.receipts})

    @cached_property
    def stuck(self) -> list[tuple[Failure, list[Streak]]]:
        """Return each failure with the students who are stuck on it, the commonest failure first.

        The student who has been stuck for the most attempts comes first in each list.
        """
        found = defaultdict(list)
        streaks = (streak for one in self.groups["stuck"] for streak in one.streaks)
        for streak in sorted(streaks, key=lambda one: (-one.attempts, one.since)):
            found[streak.failure].append(streak)
        return sorted(found.items(), key=lambda pair: -len(pair[1]))
