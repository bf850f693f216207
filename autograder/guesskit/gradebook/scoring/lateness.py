"""Work out how late a piece of work is, and what that costs.

`find_timing` counts an attempt's late days, or says why they cannot be counted.
`LateDayAccount.charge` spends a student's free days, and takes the penalty for those that are left.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone

from guesskit.gradebook.scoring.deadlines import Deadline, Deadlines
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.which_copy_counts import Attempt, find_dating_submission
from guesskit.gradebook.storage.records import RosterStatus
from guesskit.results.reasons import format_note
from guesskit.results.records import Doubt

_EARLIEST_ZONE = timezone(timedelta(hours=14))  # No clock in the world is further ahead.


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
    lms_deducts: bool = False  # The LMS counts it as late, and takes points off itself.


def find_timing(
    deadlines: Deadlines,
    deadline: Deadline,
    attempt: Attempt,
    submissions: list[Submission],
    timed_stages: Collection[str],
    on_time_until: int,
    has_points: bool = False,
) -> Timing:
    """Work out how late an attempt is, or why that cannot be told.

    `deadline` and `submissions` are the student's for this stage. `timed_stages` have a download
    that shows lateness, so work without a time may be late there. The instructor has said that such
    work is on time in the hand-ins up to the number `on_time_until`. An untouched starter is
    never late. If it `has_points`, it only looks untouched, and so it can be late.
    """
    stage, due = attempt.submission.stage, deadline.due
    copy, sent = find_dating_submission(attempt, submissions)
    status, submitted = sent.status or RosterStatus(), sent.time_of(copy)
    unclear = copy.unclear_time or status.unclear_time
    if not submitted and unclear and (time := deadlines.read_time(unclear)):
        submitted = time.isoformat()
    if not copy.submitted and _has_time_of_earlier_work(sent, submissions):
        submitted = None

    local_due = deadlines.in_zone(due).isoformat() if due else None
    timing = Timing(submitted, local_due, is_extended=deadline.is_extended, is_draft=status.draft)
    if submitted and not copy.submitted and sent.listing.system:
        times = (s.time_of(c) for s in submissions for c in s.entry.latest if not c.submitted)
        if (last := max(filter(None, times), default="")) > submitted:
            timing = replace(timing, resent=last)

    def unclear_because(code: str, **facts: str) -> Timing:
        return replace(timing, doubt=Doubt(code, facts))

    timing = replace(timing, lms_deducts=_lms_will_deduct(deadlines, deadline, submissions))
    if copy.blank and not has_points:
        return timing
    moment = deadlines.in_utc(datetime.fromisoformat(submitted)) if submitted else None
    if moment and due and datetime.fromisoformat(submitted or "").tzinfo:
        # The time is shown in the same zone as the deadline.
        timing = replace(timing, submitted=deadlines.in_zone(moment).isoformat())
    is_late_in_lms = bool(moment and deadline.in_lms and moment > deadline.in_lms)
    sent_for = sent.listing.assignment or stage
    own_due, other_due = deadlines.due(None, stage), deadlines.due(None, sent_for)
    if due and submitted:
        if not moment:
            return unclear_because("no_zone")
        days = deadlines.days_late(moment, due) or 0
        if days and deadline.unclear_extension:
            return unclear_because("unclear_extension", text=deadline.unclear_extension)
        if days and deadline.is_unknown:
            return unclear_because("unknown_override")
        if deadline.differs and deadline.in_lms and (days or is_late_in_lms):
            ours, theirs = map(deadlines.in_words, (due, deadline.in_lms))
            if deadline.is_pulled:
                return unclear_because("deadline_differs", ours=ours, theirs=theirs)
            return unclear_because("worksheet_differs", ours=ours, theirs=theirs.rpartition(" ")[0])
        if days and not copy.submitted and own_due != other_due:
            return unclear_because("time_of_another", stage=sent_for)
        is_rosters_time = submitted == status.submitted and own_due == other_due
        if is_rosters_time and _lms_disagrees(deadlines, status, own_due or due, due, days):
            return unclear_because("lms_disagrees")
        return replace(timing, days=days)
    if copy.marked_late or status.marked_late or is_late_in_lms:
        if submitted:
            return unclear_because("late_without_deadline")
        if due and deadline.is_extended:
            return unclear_because("marked_late_extended", due=deadlines.in_words(due))
        return unclear_because("marked_late")
    # Work that an LMS does not mark as late met the deadline of the assignment that it came with.
    if not due or (sent.listing.marks_all_late and (other_due or due) <= max(due, own_due or due)):
        return timing
    same = (one for one in submissions if any(c.content == copy.content for c in one.copies))
    first = min(same, key=lambda one: one.number, default=sent)
    was_stored_in_time = first.download.at and datetime.fromisoformat(first.download.at) < due
    if was_stored_in_time or first.number <= on_time_until:
        return timing
    if unclear:
        return unclear_because("unclear_time", text=unclear)
    if stage in timed_stages or sent.download.timed or sent.listing.marks_all_late:
        return unclear_because("no_time")
    return replace(timing, is_untimed=True)


def _lms_will_deduct(
    deadlines: Deadlines, deadline: Deadline, submissions: list[Submission]
) -> bool:
    """Return whether the LMS will take its own late penalty off the grade that we send.

    It does so if the student handed in any copy late, even if an earlier copy is the one we grade.
    """
    if not (deadline.lms_deducts and deadline.in_lms):
        return False
    copies = [(one, copy) for one in submissions if not one.came_with for copy in one.copies]
    for one, copy in copies:
        time = one.time_of(copy)
        moment = deadlines.in_utc(datetime.fromisoformat(time)) if time else None
        is_late = (moment > deadline.in_lms) if moment else copy.marked_late
        if is_late:
            return True
    return False


def _lms_disagrees(
    deadlines: Deadlines, status: RosterStatus, class_due: datetime, due: datetime, days: int
) -> bool:
    """Return whether the lateness that the LMS reports contradicts our count of `days`.

    That happens if a worksheet's times are in another zone, or if the LMS has another deadline.
    """
    if not (status.late_by or status.marked_late):
        return False
    theirs = deadlines.lms_deadline(status)
    extra_time = (due - (theirs or class_due)).total_seconds()
    least, most = status.late_by or (1, None)
    if least and days < deadlines.days_in(least - extra_time):
        return True
    if most is None or days <= deadlines.days_in(most - extra_time):
        return False
    # An LMS with no deadline calls all work on time, so "on time" alone does not contradict us. It
    # does if the LMS has a deadline, or if the work would be on time in some other zone. Neither
    # matters if the roster gives the student's deadline, since that is in the same zone as the time
    # of the hand-in.
    clock = datetime.fromisoformat(status.submitted or "")
    may_be_in_time = not clock.tzinfo and clock.replace(tzinfo=_EARLIEST_ZONE) <= due
    return bool(most) or (not theirs and (status.has_deadline or may_be_in_time))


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
        self._may_need_fewer: set[object] = set()  # the deadlines that may give free days back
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

    def mark_unsure(self, stage: str, may_fall: bool = False) -> None:
        """Note that a stage's late days are in doubt. Later stages that use free days are held.

        If its days `may_fall`, it may give free days back. Later stages that have run out of free
        days are then held too.
        """
        self._unsure.add(deadline := self._deadline(stage))
        if may_fall and self._spent[deadline]:
            self._may_need_fewer.add(deadline)

    def free_days_for(self, stage: str) -> int:
        """Return how many free days are left for a stage, after the stages charged so far."""
        spent = sum(self._spent.values()) - self._spent[self._deadline(stage)]
        return self._deadlines.policy.free_days - spent

    def is_sure_for(self, stage: str) -> bool:
        """Return whether the free days that a stage may spend can no longer change."""
        return not self._unsure - {self._deadline(stage)}

    def _spend_free_days(self, stage: str, charge: LateCharge) -> None:
        deadline = self._deadline(stage)
        shared = self._spent[deadline]
        charge.free_days = min(charge.days, self.free_days_for(stage))
        charge.spent = max(charge.free_days - shared, 0)
        self._spent[deadline] += charge.spent
        may_get_more = charge.days > charge.free_days and self._may_need_fewer - {deadline}
        if may_get_more or (charge.free_days and not self.is_sure_for(stage)):
            charge.doubts.append(Doubt("free_days"))
        if charge.free_days and shared and len(self._deadlines.handed_in_with(stage)) == 1:
            charge.notes.append(format_note("same_free_days"))

    def _deadline(self, stage: str) -> object:
        """Return a key that is equal for stages that spend the same free days."""
        due = self._deadlines.due(None, stage)
        return due if due and not self._separate else self._deadlines.handed_in_with(stage)[0]
