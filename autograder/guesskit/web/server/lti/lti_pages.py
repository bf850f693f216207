"""Serve the markers' page about the LMS: its set-up, its class list, and the outbox of scores."""

import json
from collections import defaultdict
from typing import Any, cast

from flask import Blueprint, Flask, current_app, request
from itsdangerous import BadData
from werkzeug.local import LocalProxy

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.database import from_json
from guesskit.integrations.lti.launch import PlatformKeys, signer
from guesskit.integrations.lti.members import enrolled_rows
from guesskit.integrations.lti.outbox import PROBLEMS, Entry, Outbox
from guesskit.integrations.lti.settings import (
    LmsCourse,
    Platform,
    Settings,
    changing_settings,
    make_key,
    read_settings,
    register,
)
from guesskit.web.marking.access import register_behind
from guesskit.web.marking.context import context, open_book
from guesskit.web.marking.forms import Reply, typed_text
from guesskit.web.server.lti import lti_launches
from guesskit.web.server.lti.lti_sync import LmsSync, why_column_unusable
from guesskit.web.server.site import CourseSite, site

routes = Blueprint("lms", __name__, url_prefix="/lms")
sync = cast(LmsSync, LocalProxy(lambda: current_app.config["LMS_SYNC"]))

_OFFER_SECONDS = 900
_SCOPES = [
    "lti-ags/scope/lineitem.readonly",
    "lti-ags/scope/result.readonly",
    "lti-ags/scope/score",
    "lti-nrps/scope/contextmembership.readonly",
]


def add_lms_pages(app: Flask, course_site: CourseSite) -> None:
    app.config.update(LMS_SYNC=LmsSync(course_site), LMS_KEYS=PlatformKeys())
    app.register_blueprint(routes)
    register_behind(app, lti_launches.routes, lti_launches.GATE)


@routes.get("")
def page() -> str:
    make_key(book := context.book)
    settings, outbox, url = read_settings(book), Outbox(book), book.meta("server_url")
    offer = request.args.get("offer") if not settings.course else None
    rows = set(enrolled_rows(book, settings.course.issuer).values()) if settings.course else set()
    students = [*context.snapshot.students.values()]
    # These students have work but are not in the LMS's course, so their scores cannot be sent.
    outside = [s for s in students if rows and s.scores.stages and rows.isdisjoint(s.person.rows)]
    groups: dict[str, dict[tuple[str, str], list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in (entries := outbox.in_states(PROBLEMS) + outbox.in_states(["left_out"])):
        groups[entry.url][entry.state, entry.error or entry.why_not].append(entry)
    counts = {one.service.url: outbox.counts(one.service.url) for one in settings.columns}
    fetched = book.meta("lti_fetched")
    named = {entry.row for entry in entries if entry.why_not or entry.error}
    return context.page(
        "lms.html",
        [s for s in students if s.person.may_be or named.intersection(s.person.rows)],
        settings=settings,
        url=url,
        key_set=json.dumps(settings.key_set),
        canvas=json.dumps(_canvas_configuration(url), indent=2),
        offer=offer and _read_offer(settings, offer),
        sync=sync,
        offer_text=offer,
        fetched=fetched and context.local_time(fetched),
        titles={one.name: one.title or one.name for one in site.course.assignments},
        points={one.name: lti_launches.points_of(one) for one in site.course.assignments},
        obstacle=lambda column: why_column_unusable(settings, site.course, column),
        counts=counts,
        groups=groups,
        names=context.names_by_row({entry.row for entry in entries}),
        enrolled=len(rows),
        outside=outside,
    )


@routes.post("/register")
def add_registration() -> Reply:
    fields = "issuer", "client_id", "login_url", "token_url", "keys_url", "audience"
    deployments = typed_text("deployments").replace(",", " ").split()
    register(open_book(), Platform(deployments=deployments, **{f: typed_text(f) for f in fields}))
    sync.run_soon(fetch=True)
    return _said("The registration is saved.")


@routes.post("/unregister")
def remove_registration() -> Reply:
    with changing_settings(open_book()) as settings:
        old = settings.platform(typed_text("issuer"), typed_text("client_id"))
        settings.platforms = [one for one in settings.platforms if one != old]
    return _said("The registration is removed.")


@routes.post("/approve")
def approve() -> Reply:
    with changing_settings(open_book()) as settings:
        course, _ = _read_offer(settings, typed_text("offer"))
        if settings.course and not course.is_same(settings.course):
            raise GuesskitError("This server has a course already. Disconnect that one first.")
        settings.course = settings.course or course
    sync.run_soon(fetch=True)
    return _said("The course is approved.") | {"go": "/lms"}


@routes.post("/disconnect")
def disconnect() -> Reply:
    with changing_settings(book := open_book()) as settings:
        settings.course, settings.columns = None, []
        Outbox(book).keep_only([])
    return _said("The course is disconnected. Its students keep their work and their links.")


@routes.post("/fetch")
def fetch() -> Reply:
    sync.run_soon(fetch=True)
    return _said("The class list and the columns are being fetched.")


@routes.post("/column")
def use_column() -> Reply:
    with changing_settings(open_book()) as settings:
        settings.columns.sort(key=lambda column: column.service.url != request.form["url"])
    sync.run_soon()
    return _said("That column now gets the assignment's scores.")


@routes.post("/retry")
def retry() -> Reply:
    Outbox(open_book()).retry(_entries_in_form())
    sync.run_soon()
    return _said("Those scores are being sent again.")


@routes.post("/dismiss")
def dismiss() -> Reply:
    Outbox(open_book()).dismiss(_entries_in_form())
    return _said("Those scores stay as they are in the LMS.")


def _entries_in_form() -> list[Entry]:
    rows, entries = request.form["rows"].split(), Outbox(open_book()).entries(request.form["url"])
    return [entry for entry in entries if str(entry.row) in rows]


def _said(sentence: str) -> Reply:
    return {"say": [sentence]}


def _read_offer(settings: Settings, offer: str) -> tuple[LmsCourse, str]:
    """Return the course that a teacher has launched from, and who that teacher is."""
    try:
        course, teacher = signer(settings, "offer").loads(offer, _OFFER_SECONDS)
    except BadData:
        raise GuesskitError("This link has expired. Open guesskit from the LMS again.") from None
    return from_json(LmsCourse, course), teacher


def _canvas_configuration(url: str) -> dict[str, Any]:
    """Return what an administrator pastes into Canvas to make a developer key."""
    picking = {"message_type": "LtiDeepLinkingRequest", "target_link_uri": f"{url}/lti/pick"}
    placements = [{"placement": "assignment_selection", **picking}]
    extension = {"platform": "canvas.instructure.com", "privacy_level": "public"}
    return {
        "title": "guesskit",
        "description": site.course.settings.title,
        "oidc_initiation_url": f"{url}/lti/login",
        "target_link_uri": f"{url}/lti/launch",
        "public_jwk_url": f"{url}/lti/keys",
        "scopes": [f"https://purl.imsglobal.org/spec/{scope}" for scope in _SCOPES],
        "extensions": [extension | {"settings": {"placements": placements}}],
    }
