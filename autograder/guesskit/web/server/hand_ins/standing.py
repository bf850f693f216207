"""Work out where a student stands in an assignment: may they hand in, and are its grades released?

Nothing here reads a score, so all of it may be shown before grades are released.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from guesskit.course.model import Assignment, Course
from guesskit.gradebook.scoring.attempt_limits import attempts_left, why_refused
from guesskit.gradebook.scoring.deadlines import Deadline, Deadlines
from guesskit.gradebook.scoring.decisions import decisions_by_stage
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.gradebook.storage.records import Person
from guesskit.gradebook.storage.store import Gradebook

_RELEASED = "Its grades have been released. To hand in now, ask for an extension."
_CLOSED = (
    "It is closed, so the work that you handed in elsewhere stays. To hand in again, ask for an "
    "extension."
)
_STILL_CHECKING = " A hand-in is still being checked. If it has no answers, it uses no attempt."
_TOO_LATE = (
    "It is now too late to earn points, so your earlier attempt stays. To hand in again, ask for "
    "an extension."
)


@dataclass(frozen=True)
class Standing:
    """This holds one student's deadline, attempts and right to hand in, for one assignment."""

    assignment: Assignment
    deadline: Deadline
    receipts: list[Receipt]  # The oldest is first.
    attempts_left: int | None  # It is None if there is no limit.
    is_released: bool  # This student may see their grade and its feedback.
    refusal: str  # why they cannot hand in now, if they cannot


def opening_time(course: Course, assignment: Assignment) -> datetime | None:
    """Return when an assignment opens, if the course says. A date means the start of that day."""
    opens = assignment.opens
    return Deadlines(course, []).in_utc(datetime.fromisoformat(opens)) if opens else None


def is_open(course: Course, assignment: Assignment, now: datetime | None = None) -> bool:
    """Return whether students may see an assignment yet."""
    opens = opening_time(course, assignment)
    return not opens or opens <= (now or datetime.now(UTC))


def is_released(scorer: Scorer, person: Person, assignment: Assignment, now: datetime) -> bool:
    """Return whether a student may see their grade, and so whether it may go to the LMS."""
    return scorer.is_released(person, scorer.course.graded_parts(assignment), now)


def standing_of(
    book: Gradebook, scorer: Scorer, person: Person, assignment: Assignment, now: datetime
) -> Standing:
    """Return a student's standing. The scorer must have that student's records."""
    course, deadlines = scorer.course, scorer.deadlines
    parts, rules = course.graded_parts(assignment), course.attempts_for(assignment)
    deadline = scorer.deadlines_of(person)[parts[-1]]
    receipts = [r for r in book.receipts.of(person.rows) if r.assignment == assignment.name]
    is_too_late = _earns_nothing(deadlines, deadline, now)
    is_limited = rules.limit or rules.minutes_between or is_too_late
    # A wrong or empty file uses up no attempt, but that is known only once it has been checked.
    checked = [(r, book.receipts.public(r.number)) for r in receipts if is_limited]
    used = [datetime.fromisoformat(r.at) for r, public in checked if not public or public.has_work]
    decided = decisions_by_stage(scorer.submissions.decisions(person).values())
    extra = max(decided[part].extra_attempts for part in parts)
    refusal = why_refused(rules, used, now, deadlines.in_words, extra)
    closes = deadlines.closing_time(parts[-1], [deadline])
    if released := is_released(scorer, person, assignment, now):
        refusal = _RELEASED
    elif is_too_late and (used or has_downloaded_work(scorer, person, parts)):
        refusal = _TOO_LATE
    elif closes and closes < now and has_downloaded_work(scorer, person, parts):
        refusal = _CLOSED  # That work's feedback may have shown the hidden cases.
    elif refusal and not all(public for _, public in checked):
        refusal += _STILL_CHECKING
    left = attempts_left(rules, len(used), extra)
    return Standing(assignment, deadline, receipts, left, released, refusal)


def has_downloaded_work(scorer: Scorer, person: Person, parts: list[str]) -> bool:
    own = (one for one in scorer.submissions.of(person) if one.stage in parts)
    return any(one.is_work_for_stage and not one.is_server for one in own)


def _earns_nothing(deadlines: Deadlines, deadline: Deadline, now: datetime) -> bool:
    """Return whether work that comes now scores 0, even with all the term's free days."""
    if not deadline.latest or deadline.may_be_later:
        return False
    days = (deadlines.days_late(now, deadline.latest) or 0) - deadlines.policy.free_days
    return days > 0 and deadlines.penalty(100, days) >= 100
