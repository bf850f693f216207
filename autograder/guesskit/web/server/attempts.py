"""Describe one attempt to its student: the receipt, and what the public rules say."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from guesskit._util.words import count_of
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.receipts import PublicResult, Receipt
from guesskit.web.jobs.messages import LINE, PUBLIC
from guesskit.web.server.hand_in import Refusal
from guesskit.web.server.site import Visitor
from guesskit.web.server.standing import Standing, standing_of

# An attempt is `checking` until it has a public result, and `marking` until that has its lines.
State = Literal["checking", "marking", "done"]


@dataclass(frozen=True)
class AttemptView:
    receipt: Receipt
    standing: Standing
    number: int  # among this student's attempts at the assignment, from 1
    time: str  # of the receipt, in the course's time zone
    days_late: int
    public: PublicResult | None

    @property
    def state(self) -> State:
        if not self.public or PUBLIC in self.receipt.waiting:
            return "checking"
        return "marking" if LINE in self.receipt.waiting else "done"

    @property
    def lines(self) -> list[str]:
        """Return the receipt in words."""
        receipt, title = self.receipt, self.standing.assignment.title
        lines = [f"Receipt {receipt.number}: {title}, attempt {self.number}, received {self.time}."]
        lines += [f"{path}  SHA-256 {digest}" for path, digest in receipt.files.items()]
        if len(receipt.files) > 1:
            lines.append(f"All the files  SHA-256 {receipt.digest}")
        if self.days_late:
            lines.append(f"It is {count_of(self.days_late, 'day')} late.")
        if (left := self.standing.attempts_left) is not None:
            lines.append(f"You have {count_of(left, 'attempt')} left.")
        return lines


def own_scorer(visitor: Visitor) -> Scorer:
    """Return a scorer that has only the visitor's records."""
    book = visitor.book
    records = book.records(visitor.person.all_rows)
    return Scorer(visitor.course, records, visitor.class_list.people, book.blobs)


def own_receipt(visitor: Visitor, number: int) -> Receipt:
    """Return one of the visitor's receipts. Somebody else's is refused like one that is unknown."""
    receipt = visitor.book.receipts.get(number)
    names = {assignment.name for assignment in visitor.course.assignments}
    if receipt and receipt.assignment in names and set(receipt.rows) & set(visitor.person.rows):
        return receipt
    raise Refusal("You have no receipt with that number.", 404)


def view_attempt(visitor: Visitor, receipt: Receipt) -> AttemptView:
    book, scorer = visitor.book, own_scorer(visitor)
    assignment, at = (
        visitor.course.assignment(receipt.assignment),
        datetime.fromisoformat(receipt.at),
    )
    standing = standing_of(book, scorer, visitor.person, assignment, datetime.now(UTC))
    # The receipt is read before its result, so a state is never ahead of what is shown.
    number, receipt = next(
        (n, one) for n, one in enumerate(standing.receipts, start=1) if one.number == receipt.number
    )
    due, deadlines = standing.deadline.due, scorer.deadlines
    time = f"{deadlines.in_zone(at):%Y-%m-%d %H:%M:%S %Z}"
    days = (due and deadlines.days_late(at, due)) or 0
    return AttemptView(receipt, standing, number, time, days, book.receipts.public(receipt.number))
