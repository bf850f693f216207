"""Take a student's regrade request, and show them their requests with the markers' answers.

A request about a team's work is the whole team's: every member sees it and its answer.
"""

import math
from datetime import UTC, datetime, timedelta

from guesskit.course.model import Assignment
from guesskit.gradebook.regrade_requests import (
    AUTHOR,
    RegradeRequest,
    read_requests,
    request_decisions,
)
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.records import Person
from guesskit.gradebook.storage.store import now
from guesskit.web.server.hand_ins.hand_in import refuse_link
from guesskit.web.server.hand_ins.standing import is_open, is_released
from guesskit.web.server.refusals import Refusal
from guesskit.web.server.site import Visitor

MOST_CHARACTERS = 2000  # in one request
_MOST_IN_A_DAY = 20  # One student may send this many requests in any 24 hours.


def ask(visitor: Visitor, stage: str, exercise: str, text: str) -> None:
    """Store a request to look at an exercise again, or raise a `Refusal`.

    Sending the open request again stores nothing, so a student who got no reply can repeat it.
    """
    book, text = visitor.book, text.replace("\r\n", "\n").strip()
    assignment = _assignment_with(visitor, stage, exercise)
    if not text:
        raise Refusal("Say what you think was graded wrongly, and why.")
    if len(text) > MOST_CHARACTERS:
        limit = f"A request may have at most {MOST_CHARACTERS:,} characters"
        raise Refusal(f"{limit}, and this one has {len(text):,}.", 413)
    refuse_link(visitor, "this request", text.encode())
    with book.writing():
        scorer = visitor.new_scorer()
        if not is_released(scorer, visitor.person, assignment, datetime.now(UTC)):
            raise Refusal(f"Your grade for {assignment.title} has not been released yet.", 409)
        earlier = read_requests(scorer.records.decisions)
        for one in earlier:
            if (one.stage, one.exercise, one.answer) == (stage, exercise, ""):
                if one.text == text:
                    return
                raise Refusal(f"A request about {exercise} is still waiting for its answer.", 409)
        _refuse_too_many([one for one in earlier if one.sender in visitor.person.rows])
        made = request_decisions(_team_rows(visitor, scorer, stage), stage, exercise, text)
        book.put_decisions(made, AUTHOR, "", now())


def requests_of(visitor: Visitor, assignment: Assignment) -> list[RegradeRequest]:
    """Return the visitor's and their team's requests about an assignment, oldest first.

    There are none until the visitor's own grade is released, since an answer may quote it.
    """
    scorer = visitor.new_scorer()
    if not is_released(scorer, visitor.person, assignment, datetime.now(UTC)):
        return []
    requests = read_requests(scorer.records.decisions)
    return [request for request in requests if request.stage in assignment.stages]


def _assignment_with(visitor: Visitor, stage: str, exercise: str) -> Assignment:
    course = visitor.course
    for one in (one for one in course.graded_stages if one.name == stage):
        if exercise in one.exercise_names and is_open(course, course.assignment_of(one)):
            return course.assignment_of(one)
    raise Refusal("There is no such exercise.", 404)


def _refuse_too_many(sent: list[RegradeRequest]) -> None:
    if len(sent) >= _MOST_IN_A_DAY:
        allowed_at = datetime.fromisoformat(sent[-_MOST_IN_A_DAY].at) + timedelta(days=1)
        if (wait := math.ceil((allowed_at - datetime.now(UTC)).total_seconds())) > 0:
            message = f"You may send {_MOST_IN_A_DAY} requests in a day. Try again tomorrow."
            raise Refusal(message, 429, wait)


def _team_rows(visitor: Visitor, scorer: Scorer, stage: str) -> list[int]:
    """Return the visitor's row, and then the rows of the others who are graded on the same work.

    Somebody on the receipt may have changed teams since, or had that work withdrawn.
    """
    person, graded = visitor.person, scorer.score(visitor.person).graded(stage)
    book, class_list = visitor.book, visitor.class_list
    receipts = book.receipts.of(person.rows)
    rows = next((r.rows for r in receipts if graded and r.manifest == graded.manifest), [])
    others = {r: p for r in rows if (p := class_list.person_of.get(r)) and r not in person.rows}
    theirs = visitor.new_scorer(*others.values())

    def is_shared(other: Person) -> bool:
        score = theirs.score(other).graded(stage)
        return bool(score and graded and score.manifest == graded.manifest)

    return [visitor.row, *(row for row, other in others.items() if is_shared(other))]
