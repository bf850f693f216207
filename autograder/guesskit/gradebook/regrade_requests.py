"""Read students' regrade requests, and markers' answers, from the gradebook's decisions.

A request is stored as one change in the history, with a decision for each member of the team. So is
an answer. Neither affects a score, and `adjust --undo` leaves both in place.
"""

from dataclasses import dataclass, replace

from guesskit.gradebook.scoring.decisions import in_force
from guesskit.gradebook.storage.records import Decision

# The history shows this as a request's author, since markers may hide students' names.
AUTHOR = "a student"


@dataclass(frozen=True)
class RegradeRequest:
    """A student asks a marker to look at one exercise again."""

    number: int  # the number of its change in the history
    sender: int  # the row of the student who asked
    stage: str
    exercise: str
    text: str
    at: str  # when it was sent, in UTC like `answered_at`
    answer: str = ""  # It is empty while the request is open.
    answered_at: str = ""


def read_requests(decisions: dict[int, Decision]) -> list[RegradeRequest]:
    """Return the requests among these decisions, oldest first, each with its newest answer."""
    found: dict[int, RegradeRequest] = {}
    for one in in_force(decisions).values():
        details = one.details
        if one.kind == "request":
            about = one.stage, details["exercise"], details["text"]
            found[one.number] = RegradeRequest(one.number, details["sender"], *about, one.at)
        elif one.kind == "answer" and (request := found.get(details["request"])):
            found[request.number] = replace(request, answer=details["text"], answered_at=one.at)
    return list(found.values())


def request_decisions(rows: list[int], stage: str, exercise: str, text: str) -> list[Decision]:
    """Return the decisions that store a request. The first of the `rows` is the sender's."""
    details = {"exercise": exercise, "text": text, "sender": rows[0]}
    return [Decision(row, stage, "request", details) for row in rows]


def answer_decisions(request: list[Decision], text: str) -> list[Decision]:
    """Return the decisions that store an answer, one for each student who shares the request."""
    first = request[0]
    details = {"exercise": first.details["exercise"], "text": text, "request": first.number}
    return [Decision(one.row, one.stage, "answer", details) for one in request]
