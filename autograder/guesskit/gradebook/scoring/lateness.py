"""Work out how late a piece of work is, and what that costs.

`Deadlines` has each student's deadlines and the late policy from course.yaml. `find_timing` counts
an attempt's late days, or says why they cannot be counted. `LateDayAccount.charge` spends a
student's free days, and takes the penalty for the days that are left.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from zoneinfo import ZoneInfo

from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import Course, LatePolicy, read_moment
from guesskit.course.yaml_file import YamlFile
from guesskit.gradebook.people.names import find_students
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.which_copy_counts import Attempt, find_dating_submission
from guesskit.gradebook.storage.records import RosterStatus, Student
from guesskit.intake.times import read_time
from guesskit.results.reasons import format_note
from guesskit.results.records import Doubt


class Deadlines:
    """A course's deadlines, extensions and late policy."""

    def __init__(self, course: Course, students: Sequence[Student]) -> None:
        settings = course.settings
        self._zone = settings.timezone
        self.policy = policy = settings.late or LatePolicy(percent_per_day=0)
        self.lateness_costs = bool(policy.percent_per_day) or policy.zero_after_days is not None
        self.handed_in_with = cache(course.handed_in_with)
        self.notices: list[str] = []
        if 0 < (percent := policy.percent_per_day) < 1:
            meant = f"For {percent:.0%}, write {percent * 100:g}."
            self.notices.append(f"`percent_per_day: {percent:g}` is under 1% a day. {meant}")
        self._due = {
            stage.name: self._deadline(stage.due) for stage in settings.stages if stage.due
        }
        never, names = datetime.max.replace(tzinfo=UTC), (stage.name for stage in settings.stages)
        self._order = sorted(names, key=lambda name: self._due.get(name, never))
        self.extensions: dict[tuple[str | None, str], datetime] = {}  # by student and stage
        for index, extension in enumerate(settings.extensions):
            due = self._deadline(extension.due)
            parts = course.handed_in_with(course.stages_named([extension.stage])[0].name)
            found = find_students(extension.student, students, parts)
            if len(found) > 1:
                labels = ", ".join(student.label for student in found)
                message = f"`{extension.student}` fits {labels}. Give the id."
                raise YamlFile(course.folder / COURSE_FILE).error(("extensions", index), message)
            if not found:
                self.notices.append(f"The extension for `{extension.student}` matches no student.")
            for key in product([student.key for student in found], parts):
                self.extensions[key] = max(due, self.extensions.get(key, due))

    def due(self, student: str | None, stage: str) -> datetime | None:
        """Return a stage's deadline in course.yaml, with any extension there for `student`.

        Return None if it has no deadline. `find_timing` applies the extensions on a roster.
        """
        return self.extensions.get((student, stage)) or self._due.get(stage)

    def days_late(self, submitted: datetime, due: datetime) -> int | None:
        """Return how many days late work is, or None if the zone of its time is unknown.

        Past the minutes of grace, every 24 hours that have begun count as a day.
        """
        if (moment := self.in_utc(submitted)) is None:
            return None
        if moment - due <= timedelta(minutes=self.policy.grace_minutes):
            return 0
        return math.ceil((moment - due) / timedelta(days=1))

    def penalty(self, score: float, days: int) -> float:
        """Return the points that are taken off a score for days that are not free."""
        if not self.lateness_costs:
            return 0
        if self.policy.zero_after_days is not None and days > self.policy.zero_after_days:
            return round(score, 2)
        return round(score * min(100, days * self.policy.percent_per_day) / 100, 2)

    def in_order(self, stages: Collection[str]) -> list[str]:
        """Sort stages by their deadlines, which is the order in which free days are spent."""
        unknown = sorted(set(stages).difference(self._order))
        return [stage for stage in self._order if stage in stages] + unknown

    def read_time(self, text: str) -> datetime | None:
        return read_time(text, self._zone)

    def in_zone(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self._zone) if self._zone else UTC)

    def in_utc(self, moment: datetime) -> datetime | None:
        """Return a time in UTC, or None if neither it nor the course has a zone.

        Python subtracts two times in one zone by the wall clock, which misses a clock change.
        """
        if moment.tzinfo is None and self._zone:
            moment = moment.replace(tzinfo=ZoneInfo(self._zone))
        try:
            return moment.astimezone(UTC) if moment.tzinfo else None
        except OverflowError:  # The year is 1 or 9999.
            return moment

    def _deadline(self, text: str) -> datetime:
        moment = self.in_utc(read_moment(text))
        assert moment, "a course whose deadline has no zone is refused when it is loaded"
        return moment


@dataclass(frozen=True)
class Timing:
    """When an attempt was handed in, and how late that is."""

    submitted: str | None = None
    due: str | None = None
    days: int = 0
    doubt: Doubt | None = None  # why a person must say how late it is; `days` is then 0
    is_extended: bool = False
    is_untimed: bool = False  # There is a deadline, but nobody's work for the stage has a time.
    is_draft: bool = False  # The LMS says that the student has not submitted the work.
    resent: str = ""  # a later time on a roster, for which no other work has come


def find_timing(
    deadlines: Deadlines,
    student: str,
    attempt: Attempt,
    submissions: list[Submission],
    all_submissions: list[Submission],
    timed_stages: Collection[str],
) -> Timing:
    """Work out how late an attempt is, or why that cannot be told.

    `submissions` are the student's for this stage, and `all_submissions` those for every stage.
    `timed_stages` have a download that shows lateness, so work without a time may be late there.
    """
    stage = attempt.submission.stage
    copy, sent = find_dating_submission(attempt, submissions)
    status, submitted = sent.status or RosterStatus(), sent.time_of(copy)
    unclear = copy.unclear_time or status.unclear_time
    if not submitted and unclear and (time := deadlines.read_time(unclear)):
        submitted = time.isoformat()
    if not copy.submitted and _has_time_of_earlier_work(sent, submissions):
        submitted = None

    # An extension on the roster of any part of the assignment applies to all its parts.
    others = set(deadlines.handed_in_with(stage)) - {stage}
    related = submissions + [s for s in all_submissions if s.stage in others and not s.came_with]
    granted = {s.status.extended for s in related if s.status and s.status.extended}
    is_extended = bool(granted) or (student, stage) in deadlines.extensions
    granted |= {s.status.due for s in related if s.status and s.status.due}
    dues = [due for t in map(deadlines.read_time, granted) if t and (due := deadlines.in_utc(t))]
    due = deadlines.due(student, stage)
    if due and dues and max(dues) > due:
        due, is_extended = max(dues), True

    local_due = deadlines.in_zone(due).isoformat() if due else None
    timing = Timing(submitted, local_due, is_extended=is_extended, is_draft=status.draft)
    if submitted and not copy.submitted and sent.listing.system:
        times = (s.time_of(c) for s in submissions for c in s.entry.latest if not c.submitted)
        if (last := max(filter(None, times), default="")) > submitted:
            timing = replace(timing, resent=last)

    def unclear_because(code: str, **facts: str) -> Timing:
        return replace(timing, doubt=Doubt(code, facts))

    if copy.blank:
        return timing
    if due and submitted:
        days = deadlines.days_late(datetime.fromisoformat(submitted), due)
        if days is None:
            return unclear_because("no_zone")
        if days and len(dues) < len(granted):
            return unclear_because("unclear_extension", text=max(granted))
        sent_for = sent.listing.assignment or stage
        has_other_deadline = deadlines.due(None, sent_for) != deadlines.due(None, stage)
        if days and not copy.submitted and has_other_deadline:
            return unclear_because("time_of_another", stage=sent_for)
        return replace(timing, days=days)
    if copy.marked_late or status.marked_late:
        if submitted:
            return unclear_because("late_without_deadline")
        if due and is_extended:
            until = f"{deadlines.in_zone(due):%Y-%m-%d %H:%M %Z}"
            return unclear_because("marked_late_extended", due=until)
        return unclear_because("marked_late")
    if not due or sent.listing.marks_all_late:
        return timing
    if unclear:
        return unclear_because("unclear_time", text=unclear)
    if stage in timed_stages or sent.download.timed:
        return unclear_because("no_time")
    return replace(timing, is_untimed=True)


def _has_time_of_earlier_work(sent: Submission, submissions: list[Submission]) -> bool:
    """Return whether an LMS's roster gave the same time for other work, and so is out of date."""
    return bool(sent.listing.system and sent.stamp.time) and any(
        other.stamp.time == sent.stamp.time
        and other.content != sent.content
        and other.number < sent.number
        and not any(s.content == other.content and s.stamp != other.stamp for s in submissions)
        for other in submissions
    )


@dataclass(frozen=True)
class LateDays:
    """How late one stage is, apart from the other parts of its assignment."""

    days: int = 0
    max_possible_days: float = 0  # how late it may prove to be, once a person has looked


@dataclass
class LateCharge:
    """What lateness costs one stage, with any reasons why that may yet change."""

    days: int
    free_days: int = 0  # those of the days that cost nothing
    spent: int = 0  # the free days that no stage with the same deadline has spent already
    penalty: float = 0
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class LateDayAccount:
    """One student's late days over the term. Charge the stages in the order of their deadlines."""

    def __init__(self, deadlines: Deadlines, late: dict[str, LateDays], separate: bool) -> None:
        """Open an account. `late` says how late each of the student's stages is by itself.

        Assignments with one deadline use the same free days, unless `separate` is set, which is
        only so in a gradebook from an earlier release: see `Records.separate_free_days`.
        """
        self._deadlines, self._late, self._separate = deadlines, late, separate
        self._spent: dict[object, int] = defaultdict(int)  # free days, by deadline
        self._unsure: set[object] = set()  # the deadlines that may yet need more free days
        self._earned: dict[str, float] = defaultdict(float)  # by assignment, before the penalty

    def charge(self, stage: str, days: int, earned: float, uses_free_days: bool) -> LateCharge:
        """Charge a stage for lateness, using the days of the latest part of its assignment.

        A stage that is excused, or has a manual score as a whole, uses no free days. Its penalty is
        still worked out, to show what the score would have been without that decision.
        """
        deadlines, parts = self._deadlines, self._deadlines.handed_in_with(stage)
        others = {p: self._late[p] for p in parts if p != stage and p in self._late}
        charge = LateCharge(max([days, *(other.days for other in others.values())]))
        if charge.days > days:
            latest = max(others, key=lambda part: others[part].days)
            charge.notes.append(format_note("late_with", stage=latest))
        if not (uses_free_days and deadlines.lateness_costs):
            charge.penalty = deadlines.penalty(earned, charge.days)
            return charge
        if later := [part for part in others if others[part].max_possible_days > charge.days]:
            charge.doubts.append(Doubt("part_may_be_late", {"stages": later}))
        self._spend_free_days(stage, charge)
        # The parts' penalties are rounded together, so that they add up to the assignment's.
        before, charged_days = self._earned[parts[0]], charge.days - charge.free_days
        self._earned[parts[0]] += earned
        so_far = deadlines.penalty(before + earned, charged_days)
        charge.penalty = round(so_far - deadlines.penalty(before, charged_days), 2)
        return charge

    def mark_unsure(self, stage: str) -> None:
        """Note that a stage's late days are in doubt. Later stages that use free days are held."""
        self._unsure.add(self._deadline(stage))

    def _spend_free_days(self, stage: str, charge: LateCharge) -> None:
        deadline = self._deadline(stage)
        shared = self._spent[deadline]
        left = self._deadlines.policy.free_days - sum(self._spent.values()) + shared
        charge.free_days = min(charge.days, left)
        charge.spent = max(charge.free_days - shared, 0)
        self._spent[deadline] += charge.spent
        if charge.free_days and self._unsure - {deadline}:
            charge.doubts.append(Doubt("free_days"))
        if charge.free_days and shared and len(self._deadlines.handed_in_with(stage)) == 1:
            charge.notes.append(format_note("same_free_days"))

    def _deadline(self, stage: str) -> object:
        """Return a key that is equal for stages that spend the same free days."""
        due = self._deadlines.due(None, stage)
        return due if due and not self._separate else self._deadlines.handed_in_with(stage)[0]
