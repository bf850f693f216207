"""Work out each student's deadline, from course.yaml and from what the LMS's rosters say."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from zoneinfo import ZoneInfo

from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import Course, LatePolicy, read_moment
from guesskit.course.yaml_file import YamlFile
from guesskit.gradebook.people.names import find_students
from guesskit.gradebook.storage.records import RosterStatus, Student
from guesskit.intake.times import read_time

NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Deadline:
    """One student's deadline for one assignment."""

    due: datetime | None = None  # Lateness is counted from this time.
    in_lms: datetime | None = None  # the LMS's deadline for the student, if a roster gives it
    is_extended: bool = False
    differs: bool = False  # The LMS has another deadline, and nothing shows which is meant.
    unclear_extension: str = ""  # the text of an extension that could not be read
    is_unknown: bool = False  # The LMS may have an override that could not be read.
    lms_deducts: bool = False  # The LMS takes points off for lateness itself.
    is_pulled: bool = False  # `in_lms` came from a pull, so its time zone is known.
    grace: timedelta = timedelta()  # Work is on time for this much longer.

    @property
    def latest(self) -> datetime | None:
        """Return the later of our deadline and the LMS's, or None if there is neither."""
        return max(filter(None, [self.due, self.in_lms]), default=None)

    def is_extended_past(self, moment: datetime) -> bool:
        """Return whether the student has an extension that is still running at that moment."""
        return bool(self.is_extended and self.latest and self.latest >= moment - self.grace)

    @property
    def may_be_later(self) -> bool:
        """Return whether the student may have more time than `latest` says."""
        return self.is_unknown or bool(self.unclear_extension)


class Deadlines:
    """A course's deadlines, extensions and late policy."""

    def __init__(
        self, course: Course, students: Sequence[Student], is_served: bool = False
    ) -> None:
        """Read the course's deadlines, and refuse an extension whose name fits several students.

        A course server must go on taking hand-ins. So with `is_served`, such an extension raises no
        error, and those students' late work is held instead.
        """
        settings = course.settings
        self._zone, self._has_policy = settings.timezone, settings.late is not None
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
        names = (stage.name for stage in settings.stages)
        self._order = sorted(names, key=lambda name: self._due.get(name, NEVER))
        self.extensions: dict[tuple[str | None, str], datetime] = {}  # by student and stage
        # By student and stage, this has the name in each extension that fits several students.
        self._ambiguous: dict[tuple[str, str], str] = {}
        for index, extension in enumerate(settings.extensions):
            due = self._deadline(extension.due)
            parts = course.handed_in_with(course.stages_named([extension.stage])[0].name)
            found = find_students(extension.student, students, parts)
            if len(found) > 1:
                labels = ", ".join(student.label for student in found)
                message = f"`{extension.student}` fits {labels}. Give the id."
                if not is_served:
                    file = YamlFile(course.folder / COURSE_FILE)
                    raise file.error(("extensions", index), message)
                self.notices.append(f"The extension for {message}")
                keys = product([student.key for student in found], parts)
                self._ambiguous |= dict.fromkeys(keys, extension.student)
                continue
            if not found:
                self.notices.append(f"The extension for `{extension.student}` matches no student.")
            # A student who is not known yet may still hand in, so their extension is kept too.
            for key in product([student.key for student in found] or [""], parts):
                # An extension has no effect once the class's deadline has moved past it.
                if due >= self._due.get(key[1], due):
                    self.extensions[key] = max(due, self.extensions.get(key, due))

    def due(self, student: str | None, stage: str) -> datetime | None:
        """Return a stage's deadline in course.yaml, with any extension there for `student`."""
        return self.extensions.get((student, stage)) or self._due.get(stage)

    def for_student(self, student: str, stage: str, statuses: Sequence[RosterStatus]) -> Deadline:
        """Return a student's deadline. `statuses` are theirs on the rosters of this assignment.

        The latest extension counts, whether course.yaml or the LMS gives it.
        """
        if len(statuses) > 1 and statuses[0].pulled:
            # A worksheet names no zone, so a deadline that differs from the pulled one is in doubt.
            pulled = self.for_student(student, stage, statuses[:1])
            later = self.for_student(student, stage, statuses[1:])
            pulled = replace(pulled, unclear_extension=later.unclear_extension)
            if not later.in_lms or is_same_minute(later.in_lms, pulled.in_lms):
                return pulled
            return replace(pulled, in_lms=later.in_lms, differs=True, is_pulled=False)
        ours, due = self._due.get(stage), self.due(student, stage)
        is_extended = (student, stage) in self.extensions or any(s.extended for s in statuses)
        # If the LMS's deadline for the class has moved, the rosters from before are out of date.
        last = self._read_deadline(next((s.class_due for s in statuses[::-1] if s.class_due), ""))
        statuses = [s for s in statuses if self._read_deadline(s.class_due) in (None, last)]
        texts = (text for s in statuses for text in (s.extended, s.due) if text)
        unclear = max((text for text in texts if not self._read_deadline(text)), default="")
        unclear = unclear or self._ambiguous.get((student, stage), "")
        known = [(time, status) for status in statuses if (time := self.lms_deadline(status))]
        in_lms, status = max(known, key=lambda pair: pair[0], default=(None, RosterStatus()))
        class_due, differs = self._read_deadline(status.class_due), False
        if not in_lms:
            pass
        elif not due:
            differs = True
        elif is_same_minute(in_lms, due):  # Canvas ends a day at 23:59:59.
            due = max(due, in_lms)
        elif in_lms > due:
            # If the whole class has this later deadline in the LMS, it is not an extension.
            differs = is_same_minute(in_lms, class_due)
            due, is_extended = (due, is_extended) if differs else (in_lms, True)
        elif (student, stage) not in self.extensions:
            # An earlier deadline is an override only if the LMS has ours for the rest of the class.
            if is_same_minute(class_due, ours):
                due = in_lms
            else:
                differs = bool(class_due) or status.pulled
        has_no_deadline = any(s.pulled and s.class_due and not s.due for s in statuses)
        is_unknown = has_no_deadline or any(s.due_unknown for s in statuses)
        deducts = any(s.lms_deducts for s in statuses)
        facts = is_extended, differs, unclear, is_unknown, deducts, status.pulled
        return Deadline(due, in_lms, *facts, timedelta(minutes=self.policy.grace_minutes))

    def lms_deadline(self, status: RosterStatus) -> datetime | None:
        """Return the deadline that a roster gives for a student, with any extension."""
        times = map(self._read_deadline, (status.extended, status.due))
        return max(filter(None, times), default=None)

    def closing_time(self, stage: str, deadlines: Iterable[Deadline]) -> datetime | None:
        """Return the time at which a stage closes by itself.

        That is when the late policy gives no more points to anybody. In a course with no late
        policy, it is the last student's deadline.

        `deadlines` are those of all the students. Return None if there is no such moment, or if it
        is not known.
        """
        policy, deadlines = self.policy, list(deadlines)
        if stage not in self._due or any(d.may_be_later or d.lms_deducts for d in deadlines):
            return None
        limits = [] if policy.zero_after_days is None else [policy.zero_after_days]
        if policy.percent_per_day:
            limits.append(math.ceil(100 / policy.percent_per_day) - 1)
        if self._has_policy and not limits:
            return None
        times = [self._due[stage], self.due("", stage), *(one.latest for one in deadlines)]
        try:
            days = timedelta(days=min(limits, default=0) + policy.free_days)
            return max(filter(None, times)) + max(days, timedelta(minutes=policy.grace_minutes))
        except OverflowError:
            return None

    def days_late(self, submitted: datetime, due: datetime) -> int | None:
        """Return how many days late work is, or None if the zone of its time is unknown.

        Only whole seconds count. The course server uses a fraction to put hand-ins in order.
        """
        moment = self.in_utc(submitted.replace(microsecond=0))
        return self.days_in((moment - due).total_seconds()) if moment else None

    def days_past(self, deadline: Deadline, moment: datetime) -> int:
        """Return how many days late a hand-in on the course server is at that moment, or 0."""
        return (deadline.due and self.days_late(moment, deadline.due)) or 0

    def days_in(self, seconds_late: float) -> int:
        """Return how many days late a delay is.

        A delay within the grace period is not late. Otherwise a part of a day counts as a whole
        day.
        """
        is_in_grace = seconds_late <= 60 * self.policy.grace_minutes
        return 0 if is_in_grace else math.ceil(seconds_late / timedelta(days=1).total_seconds())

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
        try:
            return moment.astimezone(ZoneInfo(self._zone) if self._zone else UTC)
        except OverflowError:  # The year is 1 or 9999.
            return moment

    def in_words(self, moment: datetime, seconds: bool = False) -> str:
        return self.in_zone(moment).strftime(f"%Y-%m-%d %H:%M{':%S' if seconds else ''} %Z")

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

    def _read_deadline(self, text: str) -> datetime | None:
        time = self.read_time(text) if text else None
        return self.in_utc(time) if time else None

    def _deadline(self, text: str) -> datetime:
        moment = self.in_utc(read_moment(text))
        assert moment, "a course whose deadline has no zone is refused when it is loaded"
        return moment


def is_same_minute(one: datetime | None, other: datetime | None) -> bool:
    return bool(one and other and abs(one - other) < timedelta(minutes=1))
