"""Serve the addresses that an LMS sends browsers to: the login, the launch, and our public key.

A launch can sign in a learner of the approved course, and nobody else. It never opens the marking
app: a teacher is led to its front page, which still needs a marker's own link.
"""

from functools import cache
from typing import Any
from urllib.parse import urlencode, urlsplit

import jinja2
from flask import Blueprint, Response, current_app, make_response, redirect, request
from flask.typing import ResponseReturnValue

from guesskit.course.model import Assignment
from guesskit.gradebook.storage.database import as_json
from guesskit.gradebook.storage.store import Gradebook
from guesskit.integrations.lti.launch import (
    LOGIN_SECONDS,
    Launch,
    LaunchError,
    accept_launch,
    begin_login,
    sign_choice,
    signer,
)
from guesskit.integrations.lti.members import enrol
from guesskit.integrations.lti.settings import Settings, changing_settings, read_settings
from guesskit.reports.html.templating import environment
from guesskit.web.marking.access import Gate, remember_token
from guesskit.web.marking.context import open_book
from guesskit.web.server.hand_ins.standing import is_open
from guesskit.web.server.links import token_for_sign_in
from guesskit.web.server.refusals import as_refusal
from guesskit.web.server.site import site, student_cookie

routes = Blueprint("lti", __name__, url_prefix="/lti")
GATE = Gate(lambda: None, allows_other_sites=True)

# An LMS shows these pages in a frame, and their forms lead back to it. They have no script, and no
# button on them does anything with the visitor's cookies.
_POLICY = "default-src 'none'; style-src 'self'; base-uri 'none'"
_COOKIE = "guesskit-lti-"
_MOST_BYTES = 200_000  # in a login or a launch


@routes.before_request
def _limit_size() -> None:
    request.max_content_length = _MOST_BYTES


@routes.get("/keys")
def keys() -> dict[str, Any]:
    return read_settings(open_book()).key_set


@routes.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    book, asked = open_book(), request.values.to_dict()
    started = begin_login(read_settings(book), asked, _launch_url(book))
    is_framed = request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame")
    # An assignment is picked inside the LMS's own dialog, which waits for the answer there.
    if is_framed and urlsplit(asked.get("target_link_uri", "")).path != "/lti/pick":
        return _page("window", fields=asked)
    response = redirect(started.redirect, 303)
    # Each login has a cookie of its own, so that two tabs can sign in at once.
    _set_login_cookie(response, _COOKIE + started.nonce[:12], started.secret, LOGIN_SECONDS)
    return response


@routes.post("/launch")
@routes.post("/pick")
def launch() -> ResponseReturnValue:
    book = open_book()
    settings, public_keys = read_settings(book), current_app.config["LMS_KEYS"]
    cookies = {name: value for name, value in request.cookies.items() if name.startswith(_COOKIE)}
    accepted = accept_launch(book, settings, public_keys, request.form, cookies)
    response = _answer(book, settings, accepted)
    _set_login_cookie(response, _COOKIE + accepted.nonce[:12], "", 0)
    return response


def _answer(book: Gradebook, settings: Settings, launch: Launch) -> Response:
    member = launch.member
    if not launch.course.is_same(settings.course):
        return _refuse_unapproved(settings, launch)
    if not (member.is_staff or (member.is_learner and not launch.picking)):
        whom = "teachers" if launch.picking else "students and teachers"
        raise LaunchError(f"This is only for the {whom} of the course.")
    _store_addresses(book, settings, launch)
    if launch.picking:
        return _picker(book, settings, launch)
    assignment = site.course.find_assignment(launch.assignment)
    if member.is_staff:
        return _page("teacher", assignment=assignment, launch=launch)
    person = enrol(book, launch.course.issuer, member, site.class_list(book).person_of)
    if not (token := token_for_sign_in(book, person, member.user)):
        raise LaunchError("Your access to this server has been revoked. Ask your instructor.")
    is_shown = assignment and is_open(site.course, assignment)
    path = f"/student/assignments/{launch.assignment}" if is_shown else "/student"
    response = make_response(redirect(path, 303))
    remember_token(response, student_cookie(), token)
    return response


def _refuse_unapproved(settings: Settings, launch: Launch) -> Response:
    """Refuse a launch from a course that is not approved. A teacher gets a link to approve it.

    Only a marker can use that link. It has all the course's details, signed, so the server stores
    nothing about a course until it is approved.
    """
    link = ""
    if launch.member.is_staff and not settings.course:
        teacher = " ".join(filter(None, [launch.member.name, launch.member.ids.get("email")]))
        offer = signer(settings, "offer").dumps([as_json(launch.course), teacher])
        link = f"/lms?{urlencode({'offer': offer})}"
    return _page("unapproved", 403, link=link)


def _store_addresses(book: Gradebook, settings: Settings, launch: Launch) -> None:
    """Store the addresses of the course's services and of the link's column, if they are new."""
    before = as_json(settings)
    settings.update_from_launch(launch.course, launch.column, launch.assignment)
    if as_json(settings) != before:
        with changing_settings(book) as stored:
            stored.update_from_launch(launch.course, launch.column, launch.assignment)
        current_app.config["LMS_SYNC"].run_soon(fetch=True)


def _picker(book: Gradebook, settings: Settings, launch: Launch) -> Response:
    url, choices = _launch_url(book), []
    for one in site.course.assignments:
        title, points = one.title or one.name, points_of(one)
        choices.append((title, points, sign_choice(settings, launch, url, one.name, title, points)))
    return _page("pick", choices=choices, launch=launch)


def points_of(assignment: Assignment) -> float:
    return sum(site.course.stage(part).points for part in site.course.graded_parts(assignment))


@routes.errorhandler(Exception)
def _refuse(error: Exception) -> Response:
    if isinstance(error, LaunchError):
        return _page("refused", 403, message=str(error))
    refusal = as_refusal(error)
    return _page("refused", refusal.status, message=str(refusal))


def _launch_url(book: Gradebook) -> str:
    return f"{book.meta('server_url')}/lti/launch"


def _set_login_cookie(response: Any, name: str, value: str, seconds: int) -> None:
    """Set a cookie that comes with the LMS's POST from another site. Loopback counts as secure."""
    options = {"path": "/lti", "secure": True, "httponly": True, "samesite": "None"}
    response.set_cookie(name, value, max_age=seconds, **options)


def _page(kind: str, status: int = 200, **values: Any) -> Response:
    html = _template().render(kind=kind, title=site.course.settings.title, **values)
    return Response(html, status, {"Content-Security-Policy": _POLICY})


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("guesskit.web.server")
    return environment().overlay(loader=loader).get_template("lti_launch.html")
