"""Describe one attempt to its student: the receipt, and what the public rules say."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from guesskit._util.words import count_of, join_names
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.receipts import PublicResult, Receipt, ReceiptStore
from guesskit.instructor.store_download import load_uploads
from guesskit.intake.files import Unreadable
from guesskit.reports.wording import Tone, tone
from guesskit.results.records import ExerciseResult
from guesskit.results.repairs import visible_repair
from guesskit.web.jobs.messages import LINE, PUBLIC
from guesskit.web.server.hand_ins.standing import Standing, standing_of
from guesskit.web.server.refusals import Refusal
from guesskit.web.server.site import Visitor

# An attempt is `checking` until it has a public result. It is then `marking` until the search for
# the lines to change has ended. No person's marking is meant.
State = Literal["checking", "marking", "done"]
_TALLY: dict[Tone, str] = {
    "pass": "passed",
    "fail": "to fix",
    "todo": "not written",
    "done": "answered",
    "review": "for a person to look at",
}


@dataclass(frozen=True)
class AttemptView:
    receipt: Receipt
    standing: Standing
    number: int  # among this student's attempts at the assignment, from 1
    time: str  # when it was received, in the course's time zone
    days_late: int
    teammate: str  # the name of the teammate who sent it, unless this student did
    _receipts: ReceiptStore

    @cached_property
    def public(self) -> PublicResult | None:
        """Read the public result. It is read after the receipt, so it is never behind `state`."""
        return self._receipts.public(self.receipt.number)

    @property
    def state(self) -> State:
        return state_of(self.receipt)

    @property
    def has_work(self) -> bool:
        """Return False once the files are known to hold no answer for this assignment."""
        return not self.public or self.public.has_work

    @property
    def results(self) -> list[ExerciseResult]:
        """Return the public results of all the parts."""
        stages = self.public.stages if self.public else []
        return [result for stage in stages for result in stage.results]

    @property
    def summary(self) -> str:
        """Say in a sentence what the public checks found."""
        if not self.public:
            return "The public checks are running."
        if not self.has_work:
            return "These files have no answers for this assignment."
        if not self.results:
            return "The public checks could not be run."
        tones = Counter(map(tone, self.results))
        counts = [f"{tones[kind]} {words}" for kind, words in _TALLY.items() if tones[kind]]
        return f"Exercises: {', '.join(counts)}."

    @property
    def progress(self) -> str:
        """Say how far the checks are. A screen reader reads this out when it changes."""
        if self.state == "marking":
            return f"{self.summary} Looking for the line to change…"
        marked = [r.name for r in self.results if (one := visible_repair(r)) and not one.is_rewrite]
        where = join_names(marked, code=True, limit=3)
        return self.summary + (where and f" The line to change is marked in {where}.")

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


def own_receipt(visitor: Visitor, number: int) -> Receipt:
    """Return one of the visitor's receipts. Somebody else's is refused like one that is unknown."""
    receipt = visitor.book.receipts.get(number)
    is_own = receipt and set(receipt.rows) & set(visitor.person.rows)
    if receipt and is_own and visitor.course.find_assignment(receipt.assignment):
        return receipt
    raise Refusal("You have no receipt with that number.", 404)


def state_of(receipt: Receipt) -> State:
    """Return the state of the jobs with the pack. The others' could reveal hidden rules."""
    if PUBLIC in receipt.waiting:
        return "checking"
    return "marking" if LINE in receipt.waiting else "done"


def view_attempt(visitor: Visitor, receipt: Receipt) -> AttemptView:
    scorer, assignment = visitor.new_scorer(), visitor.course.assignment(receipt.assignment)
    standing = standing_of(visitor.book, scorer, visitor.person, assignment, datetime.now(UTC))
    numbers = [one.number for one in standing.receipts]
    return _view(visitor, scorer, standing, numbers.index(receipt.number))


def view_attempts(visitor: Visitor, scorer: Scorer, standing: Standing) -> list[AttemptView]:
    """Return all of a student's attempts at one assignment, oldest first."""
    return [_view(visitor, scorer, standing, index) for index in range(len(standing.receipts))]


def _view(visitor: Visitor, scorer: Scorer, standing: Standing, index: int) -> AttemptView:
    receipt, deadlines = standing.receipts[index], scorer.deadlines
    at = datetime.fromisoformat(receipt.at)
    time, days = deadlines.in_words(at, seconds=True), deadlines.days_past(standing.deadline, at)
    sender = visitor.class_list.person_of.get(receipt.rows[0])
    teammate = "" if not sender or sender.key == visitor.person.key else sender.name or sender.key
    return AttemptView(receipt, standing, index + 1, time, days, teammate, visitor.book.receipts)


def receipt_file(visitor: Visitor, receipt: Receipt, index: int) -> tuple[str, bytes]:
    """Return the path and the contents of one of a receipt's files, which are counted from 0."""
    if not (path := dict(enumerate(receipt.files)).get(index)):
        raise Refusal("This receipt has no such file.", 404)
    for upload in load_uploads(visitor.book.blobs, receipt.manifest):
        if upload.original == path:
            with suppress(Unreadable):
                return path, upload.file.read()
    raise Refusal(f"{path} was not kept, because it is one of the course's own data files.", 404)
