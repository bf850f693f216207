"""Work out where a student stands in an assignment: may they hand in, and are its grades released?

Nothing here reads a score, so all of it may be shown before grades are released.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from guesskit._util.words import count_of
from guesskit.course.model import Assignment, Course, read_moment
from guesskit.gradebook.scoring.deadlines import Deadline, Deadlines
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.gradebook.storage.records import Person
from guesskit.gradebook.storage.store import Gradebook


@dataclass(frozen=True)
class Standing:
    assignment: Assignment
    deadline: Deadline
    receipts: list[Receipt]  # The oldest is first.
    attempts_left: int | None  # It is None if there is no limit.
    is_released: bool  # This student may see their grade and its feedback.
    refusal: str  # why they cannot hand in now, if they cannot


def is_open(course: Course, assignment: Assignment, now: datetime | None = None) -> bool:
    """Return whether students may see an assignment yet."""
    opens = assignment.opens and Deadlines(course, []).in_utc(read_moment(assignment.opens))
    return not opens or opens <= (now or datetime.now(UTC))


def is_released(scorer: Scorer, person: Person, assignment: Assignment, now: datetime) -> bool:
    """Return whether a student may see their grade, and so whether it may go to the LMS.

    That is so once the instructor has closed the assignment. A student with an extension waits
    until it ends, because feedback shows the hidden cases.
    """
    parts = scorer.course.graded_parts(assignment)
    deadline = scorer.deadlines_of(person)[parts[-1]]
    return scorer.stages_closed_by_hand.issuperset(parts) and not deadline.is_extended_past(now)


def standing_of(
    book: Gradebook, scorer: Scorer, person: Person, assignment: Assignment, now: datetime
) -> Standing:
    """Return a student's standing. The scorer must have that student's records."""
    course, deadlines = scorer.course, scorer.deadlines
    deadline = scorer.deadlines_of(person)[course.graded_parts(assignment)[-1]]
    receipts = [r for r in book.receipts.of(person.rows) if r.assignment == assignment.name]
    rules, released = course.attempts_for(assignment), is_released(scorer, person, assignment, now)
    is_limited = rules.limit or rules.minutes_between
    counted = [r for r in receipts if is_limited and _has_work(book, r)]
    left = max(0, rules.limit - len(counted)) if rules.limit else None
    last = datetime.fromisoformat(counted[-1].at) if counted else None
    next_at = last + timedelta(minutes=rules.minutes_between) if last else now
    refusal = ""
    if released:
        refusal = "Its grades have been released. To hand in now, ask for an extension."
    elif left == 0:
        refusal = f"It allows {count_of(rules.limit or 0, 'attempt')}, and none is left."
    elif rules.minutes_between and next_at > now:
        time = deadlines.in_words(next_at + timedelta(seconds=59))
        refusal = f"The next attempt is allowed from {time}."
    elif receipts and _earns_nothing(deadlines, deadline, now):
        refusal = "It is now too late to earn points, so your earlier attempt stays."
    return Standing(assignment, deadline, receipts, left, released, refusal)


def _has_work(book: Gradebook, receipt: Receipt) -> bool:
    """Return False for a wrong or empty file, which uses up no attempt."""
    public = book.receipts.public(receipt.number)
    return not public or public.has_work


def _earns_nothing(deadlines: Deadlines, deadline: Deadline, now: datetime) -> bool:
    """Return whether work that comes now scores 0, even with all the term's free days."""
    if not deadline.latest or deadline.may_be_later:
        return False
    days = (deadlines.days_late(now, deadline.latest) or 0) - deadlines.policy.free_days
    return days > 0 and deadlines.penalty(100, days) >= 100
