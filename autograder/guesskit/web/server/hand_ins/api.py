"""Serve the JSON API that `submit()` and `guesskit submit` call.

A request has the link's token in its `Authorization` header, and cookies are ignored. So it is safe
for other sites to call these routes, which a notebook on the browser site needs to do.
"""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from pydantic import Base64Bytes, BaseModel, ValidationError

from guesskit._util.words import count_of
from guesskit.course.data_files import hand_in_files
from guesskit.reports.html.fragments import stage_html
from guesskit.reports.notebook import marked_line_output
from guesskit.reports.plain_text import stage_text
from guesskit.web.marking.access import Gate
from guesskit.web.server.hand_ins.attempts import AttemptView, own_receipt, view_attempt
from guesskit.web.server.hand_ins.hand_in import accept, which_assignment
from guesskit.web.server.hand_ins.standing import is_open
from guesskit.web.server.refusals import (
    BAD_LINK,
    MOST_BYTES,
    MOST_FILES,
    TOO_MANY,
    Refusal,
    as_refusal,
)
from guesskit.web.server.site import sign_in, visitor
from guesskit.web.server.students.assignment_view import AssignmentView

routes = Blueprint("api", __name__, url_prefix="/api")

_FOR_OTHER_SITES = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}


class _HandIn(BaseModel):
    assignment: str = ""  # Without it, the files must show which one they are for.
    files: dict[str, Base64Bytes]  # by path


def _admit() -> ResponseReturnValue | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if request.method == "OPTIONS" or (scheme.lower() == "bearer" and sign_in(token.strip())):
        return None
    return {"error": BAD_LINK}, 401


GATE = Gate(_admit, allows_other_sites=True)


@routes.get("/assignments")
def assignments() -> dict[str, Any]:
    course, scorer, now = visitor.course, visitor.new_scorer(), datetime.now(UTC)
    opened = [one for one in course.assignments if is_open(course, one, now)]
    found = [_before_handing_in(AssignmentView(visitor, scorer, one, now)) for one in opened]
    who = visitor.person.name or visitor.person.key
    limits = {"bytes": MOST_BYTES, "files": MOST_FILES}
    return {"course": course.settings.title, "student": who, "assignments": found, "limits": limits}


def _before_handing_in(view: AssignmentView) -> dict[str, Any]:
    """Describe an assignment's files, and what a hand-in would cost the student now."""
    assignment, standing, rules, costs = view.assignment, view.standing, view.rules, []
    if (due := standing.deadline.due) and (days := view.days_late):
        when = view.scorer.deadlines.in_words(due)
        costs.append(f"It was due {when}, so this hand-in is {count_of(days, 'day')} late.")
    if warning := view.late_warning:
        costs.append(warning)
    if left := standing.attempts_left:
        which = "your last attempt" if left == 1 else f"one of your {left} remaining attempts"
        costs.append(f"This uses {which}.")
    if rules.minutes_between and left != 1:
        costs.append(
            f"You must then wait {count_of(rules.minutes_between, 'minute')} for the next."
        )
    parts = [
        {"stage": one.name, "title": one.title, "files": [one.hand_in, *hand_in_files(one)[1:]]}
        for one in view.parts
    ]
    return {
        "name": assignment.name,
        "title": assignment.title,
        "stages": [one.name for one in view.parts],
        "parts": parts,
        "team": bool(view.teammates),
        "costs": costs,
        "refusal": standing.refusal,
        "last_files": standing.receipts[-1].files if standing.receipts else {},
    }


@routes.post("/which-assignment")
def assignment_of_files() -> dict[str, Any]:
    """Say which assignment some files are for. A client asks if it has no pack to tell it."""
    if wait := visitor.site.which_assignment_rate.use(visitor.person.key):
        raise Refusal(f"That is too many tries in a minute. Wait {wait} seconds.", 429, wait)
    return {"assignment": which_assignment(visitor.course, _read_request().files.items()).name}


@routes.post("/hand-ins")
def hand_in() -> dict[str, Any]:
    sent = _read_request()
    return _describe(view_attempt(visitor, accept(visitor, sent.assignment, sent.files.items())))


def _read_request() -> _HandIn:
    # Millions of small values would take many seconds to read. Base64 has no commas.
    if (data := request.get_data()).count(b",") > 100 * MOST_FILES:
        raise Refusal(TOO_MANY, 413)
    try:
        return _HandIn.model_validate_json(data)
    except ValidationError:
        raise Refusal("The request must be JSON, with `files` in base64 by their paths.") from None


@routes.get("/hand-ins/<int:number>")
def attempt(number: int) -> dict[str, Any]:
    view = view_attempt(visitor, own_receipt(visitor, number))
    return _describe(view, marked_apart=request.args.get("marked") == "apart")


def _describe(view: AttemptView, marked_apart: bool = False) -> dict[str, Any]:
    """Describe an attempt. With `marked_apart`, the marked lines are separate from the results."""
    receipt, public = view.receipt, view.public
    stages = []
    for one in public.stages if public else ():
        title, results = visitor.course.stage(one.stage).title, one.results
        shown: dict[str, Any] = {}
        if marked_apart:
            marked = filter(None, map(marked_line_output, results))
            shown["marked"] = [{"text": text, "html": html} for text, html in marked]
            results = [replace(result, repair=None) for result in results]
        shown |= {"text": stage_text(title, results), "html": stage_html(title, results)}
        passes = all(result.is_done for result in results)
        stages.append({"stage": one.stage, "file": one.file, "passes": passes} | shown)
    notes = [*public.notes] if public else []
    if not view.has_work and (left := view.standing.attempts_left) is not None:
        notes.append(
            f"These files do not use up an attempt. You have {count_of(left, 'attempt')} left."
        )
    return {
        "receipt": receipt.number,
        "student": visitor.person.name or visitor.person.key,
        "assignment": receipt.assignment,
        "attempt": view.number,
        "time": receipt.at,
        "digest": receipt.digest,
        "files": receipt.files,
        "lines": view.lines,
        "state": view.state,
        "stages": stages,
        "notes": notes,
    }


@routes.after_request
def _allow_other_sites(response: Response) -> Response:
    response.headers.update(_FOR_OTHER_SITES)
    return response


@routes.errorhandler(Exception)
def _refuse(error: Exception) -> ResponseReturnValue:
    refusal = as_refusal(error)
    headers = {"Retry-After": str(refusal.wait)} if refusal.wait else {}
    return {"error": str(refusal)}, refusal.status, headers
