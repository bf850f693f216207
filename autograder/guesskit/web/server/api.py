"""Answer `submit()` and `guesskit submit`, in JSON.

A request carries the link's token in its `Authorization` header, and no cookie counts. So any site
may call these routes, as a notebook on the browser site must.
"""

import logging
from typing import Any

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from pydantic import Base64Bytes, BaseModel, ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from guesskit.reports.html.fragments import stage_html
from guesskit.reports.plain_text import stage_text
from guesskit.web.marking.access import Gate
from guesskit.web.server.attempts import AttemptView, own_receipt, view_attempt
from guesskit.web.server.hand_in import MOST_BYTES, MOST_FILES, TOO_LARGE, Refusal, accept
from guesskit.web.server.site import sign_in, visitor
from guesskit.web.server.standing import is_open

routes = Blueprint("api", __name__, url_prefix="/api")

BAD_LINK = "This link is not valid. It may have been replaced: ask your instructor for yours."
_FOR_OTHER_SITES = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}


class _HandIn(BaseModel):
    assignment: str = ""  # Without it, the files must show which one they are for.
    files: dict[str, Base64Bytes]  # by path


def _admit() -> ResponseReturnValue | None:
    token = request.authorization and request.authorization.token
    if request.method == "OPTIONS" or sign_in(token or ""):
        return None
    return {"error": BAD_LINK}, 401


GATE = Gate(_admit, allows_other_sites=True)


@routes.get("/assignments")
def assignments() -> dict[str, Any]:
    course = visitor.course
    found = [
        {"name": one.name, "title": one.title, "stages": course.graded_parts(one)}
        for one in course.assignments
        if is_open(course, one)
    ]
    who = visitor.person.name or visitor.person.key
    limits = {"bytes": MOST_BYTES, "files": MOST_FILES}
    return {"course": course.settings.title, "student": who, "assignments": found, "limits": limits}


@routes.post("/hand-ins")
def hand_in() -> dict[str, Any]:
    try:
        sent = _HandIn.model_validate_json(request.get_data())
    except ValidationError:
        raise Refusal("The request must be JSON, with `files` in base64 by their paths.") from None
    return _describe(view_attempt(visitor, accept(visitor, sent.assignment, sent.files.items())))


@routes.get("/hand-ins/<int:number>")
def attempt(number: int) -> dict[str, Any]:
    return _describe(view_attempt(visitor, own_receipt(visitor, number)))


def _describe(view: AttemptView) -> dict[str, Any]:
    receipt, public = view.receipt, view.public
    stages = []
    for one in public.stages if public else ():
        title = visitor.course.stage(one.stage).title
        shown = {"text": stage_text(title, one.results), "html": stage_html(title, one.results)}
        passes = all(result.is_done for result in one.results)
        stages.append({"stage": one.stage, "file": one.file, "passes": passes} | shown)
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
        "notes": public.notes if public else [],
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


def as_refusal(error: Exception) -> Refusal:
    """Return what a student may be told of an error. Other messages may quote the course."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestEntityTooLarge):
        return Refusal(TOO_LARGE, 413)
    if isinstance(error, HTTPException):
        return Refusal(f"{error.name}. {error.description}", error.code or 400)
    logging.error("A student's request for %s failed.", request.endpoint, exc_info=error)
    return Refusal("The server has a problem. Try again, and then tell your instructor.", 503)
