"""Apply the deadlines, the extensions and the late policy.

`Clock` tells how late a piece of work is, or why that cannot be told. `Account` charges one student
for it: one penalty for an assignment, and free days for a deadline.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from zoneinfo import ZoneInfo

from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import Course, read_moment
from guesskit.course.yaml_file import YamlFile
from guesskit.gradebook.people.names import find_students
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.which_copy_counts import Attempt, first_brought
from guesskit.gradebook.storage.records import Listing, StoredDownload, Student
from guesskit.intake.times import read_time
from guesskit.results.reasons import format_note
from guesskit.results.records import Doubt


class Deadlines:
    def __init__(self, course: Course, students: Sequence[Student]) -> None:
        self._course = course
        self._policy = course.settings.late
        self.handed_in_with = cache(course.handed_in_with)
        self._due: dict[tuple[str | None, str], datetime] = {}  # by student and stage
        self.notices: list[str] = []
        if self._policy and 0 < (percent := self._policy.percent_per_day) < 1:
            meant = f"For {percent:.0%}, write {percent * 100:g}."
            self.notices.append(f"`percent_per_day: {percent:g}` is under 1% a day. {meant}")
        for stage in course.settings.stages:
            if stage.due:
                self._due[None, stage.name] = self._deadline(stage.due)
        last = datetime.max.replace(tzinfo=UTC)
        names = (stage.name for stage in course.settings.stages)
        self._order = sorted(names, key=lambda name: self._due.get((None, name), last))
        for index, extension in enumerate(course.settings.extensions):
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
                self._due[key] = max(due, self._due.get(key, due))

    @property
    def lateness_costs(self) -> bool:
        policy = self._policy
        return bool(policy and (policy.percent_per_day or policy.zero_after_days is not None))

    @property
    def free_days(self) -> int:
        return self._policy.free_days if self._policy else 0

    def in_order(self, stages: Collection[str]) -> list[str]:
        """By their deadlines, which is how free days are spent."""
        unknown = sorted(set(stages).difference(self._order))
        return [stage for stage in self._order if stage in stages] + unknown

    def read(self, text: str) -> datetime | None:
        return read_time(text, self._course.settings.timezone)

    def read_deadline(self, text: str) -> datetime | None:
        return (moment := self.read(text)) and self._in_utc(moment)

    def due(self, student: str | None, stage: str) -> datetime | None:
        return self._due.get((student, stage)) or self._due.get((None, stage))

    def has_extension(self, student: str, stage: str) -> bool:
        return (student, stage) in self._due

    def in_zone(self, moment: datetime) -> datetime:
        zone = self._course.settings.timezone
        return moment.astimezone(ZoneInfo(zone) if zone else UTC)

    def local(self, moment: datetime) -> str:
        return f"{self.in_zone(moment):%Y-%m-%d %H:%M %Z}"

    def days_late(self, submitted: datetime, due: datetime) -> int | None:
        """Each 24 hours begun is a day. None if the LMS's time has no zone, nor has the course."""
        if (moment := self._in_utc(submitted)) is None:
            return None
        if moment - due <= timedelta(minutes=self._policy.grace_minutes if self._policy else 0):
            return 0
        return math.ceil((moment - due) / timedelta(days=1))

    def penalty(self, score: float, days: int) -> float:
        if not self._policy:
            return 0
        if self._policy.zero_after_days is not None and days > self._policy.zero_after_days:
            return round(score, 2)
        return round(score * min(100, days * self._policy.percent_per_day) / 100, 2)

    def _in_utc(self, moment: datetime) -> datetime | None:
        """In UTC, so that a change of the clocks between two times is counted."""
        if moment.tzinfo is None and (zone := self._course.settings.timezone):
            moment = moment.replace(tzinfo=ZoneInfo(zone))
        try:
            return moment.astimezone(UTC) if moment.tzinfo else None
        except OverflowError:  # the year 1 or 9999
            return moment

    def _deadline(self, text: str) -> datetime:
        moment = self._in_utc(read_moment(text))
        assert moment, "a course whose deadline has no zone is refused when it is loaded"
        return moment


@dataclass(frozen=True)
class Timing:
    submitted: str | None = None
    days: int = 0
    question: Doubt | None = None  # for a person; the days are then 0
    notes: list[str] = field(default_factory=list)  # codes
    draft: bool = False
    due: str | None = None
    resent: str = ""  # a later time on a roster, for which no other work has come


class Clock:
    def __init__(
        self,
        deadlines: Deadlines,
        downloads: Iterable[StoredDownload],
        listings: dict[int, Listing],
    ) -> None:
        self._deadlines = deadlines
        self._timed = {
            stage
            for download in downloads
            if download.timed or listings[download.listing].marks_late
            for stage in download.own
        }

    def timing(
        self,
        student: str,
        attempt: Attempt,
        submissions: list[Submission],
        all_work: list[Submission],
    ) -> Timing:
        """Work out how late an attempt is, or why its lateness cannot be told.

        An extension that came with another part in `all_work` applies to the attempt too.
        """
        deadlines, stage = self._deadlines, attempt.submission.stage
        copy, submission = first_brought(attempt, submissions)
        status, submitted = submission.status, submission.time_of(copy)
        unclear = copy.unclear_time or (status.unclear_time if status else "")
        if not submitted and unclear and (time := deadlines.read(unclear)):
            submitted = time.isoformat()
        if not copy.submitted and _is_of_earlier_work(submission, submissions):
            submitted = None
        others = set(deadlines.handed_in_with(stage)) - {stage}
        related = [*submissions, *(a for a in all_work if a.stage in others and not a.came_with)]
        granted = {a.status.extended for a in related if a.status and a.status.extended}
        extended = bool(granted) or deadlines.has_extension(student, stage)
        granted |= {a.status.due for a in related if a.status and a.status.due}
        dues = [due for due in map(deadlines.read_deadline, granted) if due]
        due = deadlines.due(student, stage)
        if due and dues and max(dues) > due:
            due, extended = max(dues), True
        times = (a.time_of(c) for a in submissions for c in a.entry.candidates if not c.submitted)
        last = max(filter(None, times), default="") if submission.listing.system else ""
        resent = last if submitted and not copy.submitted and last > submitted else ""

        def found(days: int = 0, question: Doubt | None = None, note: str = "") -> Timing:
            notes = [code for code in ("extension" if extended else "", note) if code]
            is_draft = bool(status and status.draft)
            local = deadlines.in_zone(due).isoformat() if due else None
            return Timing(submitted, days, question, notes, is_draft, local, resent)

        if copy.blank:
            return found()
        if due and submitted:
            days = deadlines.days_late(datetime.fromisoformat(submitted), due)
            if days is None:
                return found(question=Doubt("no_zone"))
            if days and len(dues) < len(granted):
                return found(question=Doubt("unclear_extension", {"text": max(granted)}))
            week = submission.listing.assignment or stage
            is_other_week = deadlines.due(None, week) != deadlines.due(None, stage)
            if days and not copy.submitted and is_other_week:
                return found(question=Doubt("time_of_another", {"stage": week}))
            return found(days)
        if copy.marked_late or (status and status.marked_late):
            if submitted:
                return found(question=Doubt("late_without_deadline"))
            if due and extended:
                return found(question=Doubt("marked_late_extended", {"due": deadlines.local(due)}))
            return found(question=Doubt("marked_late"))
        if not due or submission.listing.marks_late:
            return found()
        if unclear:
            return found(question=Doubt("unclear_time", {"text": unclear}))
        if stage in self._timed or submission.download.timed:
            return found(question=Doubt("no_time"))
        return found(note="untimed")


def _is_of_earlier_work(submission: Submission, submissions: list[Submission]) -> bool:
    """Whether an LMS's roster is older than the download: it gave that time for other work."""
    return bool(submission.listing.system and submission.stamp.time) and any(
        other.stamp.time == submission.stamp.time
        and other.content != submission.content
        and other.number < submission.number
        and not any(a.content == other.content and a.stamp != other.stamp for a in submissions)
        for other in submissions
    )


@dataclass(frozen=True)
class Lateness:
    """How late one stage is by itself."""

    days: int = 0
    may_be: float = 0  # the days that it could still prove to be, when a person has looked


@dataclass
class Charge:
    days: int
    free_days: int = 0  # those of the days that cost nothing
    spent: int = 0  # the free days that no stage with the same deadline has used already
    penalty: float = 0
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Account:
    """A student's late days over the term. Charge the stages in the order of their deadlines."""

    def __init__(self, deadlines: Deadlines, lateness: dict[str, Lateness], shares: bool) -> None:
        """Open an account. With `shares`, stages with the same deadline use the same free days."""
        self._deadlines, self._lateness, self._shares = deadlines, lateness, shares
        self._spent: dict[object, int] = defaultdict(int)  # free days, by deadline
        self._unsure: set[object] = set()  # the deadlines that may yet need more of them
        self._earned: dict[str, float] = defaultdict(float)  # by assignment, before the penalty

    def charge(self, stage: str, days: int, earned: float, is_exempt: bool) -> Charge:
        """Charge a stage for lateness, using the days of the latest part of its assignment.

        A stage that is excused, or has a manual score, is exempt and uses no free days.
        """
        deadlines, parts = self._deadlines, self._deadlines.handed_in_with(stage)
        others = {p: self._lateness[p] for p in parts if p != stage and p in self._lateness}
        charge = Charge(max([days, *(other.days for other in others.values())]))
        if charge.days > days:
            latest = max(others, key=lambda part: others[part].days)
            charge.notes.append(format_note("late_with", stage=latest))
        if is_exempt or not deadlines.lateness_costs:
            charge.penalty = deadlines.penalty(earned, charge.days)
            return charge
        if later := [part for part, other in others.items() if other.may_be > charge.days]:
            charge.doubts.append(Doubt("part_may_be_late", {"stages": later}))
        self._spend(stage, charge)
        # The parts' penalties are rounded together, so that they add up to the assignment's.
        before, costly = self._earned[parts[0]], charge.days - charge.free_days
        self._earned[parts[0]] += earned
        so_far = deadlines.penalty(before + earned, costly)
        charge.penalty = round(so_far - deadlines.penalty(before, costly), 2)
        return charge

    def may_need_more(self, stage: str) -> None:
        self._unsure.add(self._deadline(stage))

    def _spend(self, stage: str, charge: Charge) -> None:
        deadline = self._deadline(stage)
        shared = self._spent[deadline]
        left = self._deadlines.free_days - sum(self._spent.values()) + shared
        charge.free_days = min(charge.days, left)
        charge.spent = max(charge.free_days - shared, 0)
        self._spent[deadline] += charge.spent
        if charge.free_days and self._unsure - {deadline}:
            charge.doubts.append(Doubt("free_days"))
        if charge.free_days and shared and not self._deadlines.handed_in_with(stage)[1:]:
            charge.notes.append(format_note("same_free_days"))

    def _deadline(self, stage: str) -> object:
        due = self._deadlines.due(None, stage)
        return due if due and self._shares else self._deadlines.handed_in_with(stage)[0]
