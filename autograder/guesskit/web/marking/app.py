"""Build the marking app, and serve it for `guesskit review`."""

import sqlite3
from collections.abc import Collection, Sequence
from pathlib import Path

from flask import Blueprint, Flask, Response, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.outdated import refuse_outdated, refuse_unfinished
from guesskit.gradebook.storage.database import explain_database_error
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.reports.html.fragments import asset
from guesskit.reports.markup import inline
from guesskit.web.marking import (
    class_actions,
    class_pages,
    forms,
    gap_pages,
    marks,
    rubrics,
    undo,
    work_pages,
)
from guesskit.web.marking.access import install_guard, set_up_team
from guesskit.web.marking.context import MarkingSite
from guesskit.web.marking.page_wording import without_flags
from guesskit.web.serving import listen, serve_until_stopped

_MAX_UPLOAD = 100_000_000  # An LMS's file that is sent to be filled in may have this many bytes.
_STYLE_SHEETS = ("page.css", "results.css", "code.css", "diff.css")


def open_site(
    folder: Path,
    course_folder: Path | None = None,
    markers: Sequence[str] = (),
    hide_names: bool = False,
    new_links: bool = False,
    stages: Sequence[str] = (),
) -> MarkingSite:
    """Prepare a results folder for marking. The class is read now, so that no page waits for it."""
    with open_folder(folder) as book:
        refuse_unfinished(book)
        refuse_outdated(course := load_graded_course(book, course_folder), book, [], ())
        rubrics.import_saved_rubrics(course, book)
        team = set_up_team(book, markers, new_links)
        only = [stage.name for stage in course.stages_named(stages)]
        site = MarkingSite(folder, course_folder, team, only, hide_names)
        for stage in (snapshot := site.snapshot(book)).stages:
            snapshot.lesson(stage)
    return site


def create_app(site: MarkingSite, port: int, hosts: Collection[str], public_url: str) -> Flask:
    app = Flask(__name__)
    app.config.update(SITE=site, MAX_CONTENT_LENGTH=_MAX_UPLOAD)
    install_guard(app, site.team, port, hosts, public_url)
    app.before_request(_refuse_other_markers_form)
    for module in (class_actions, class_pages, gap_pages, work_pages, marks, rubrics, undo):
        app.register_blueprint(module.routes)
    style, script = "".join(map(asset, _STYLE_SHEETS)), asset("steps.js")
    shared = Blueprint("shared", __name__)  # The course server's pages use these too.
    shared.add_url_rule("/reports.css", "style", lambda: Response(style, mimetype="text/css"))
    shared.add_url_rule("/steps.js", "steps", lambda: Response(script, mimetype="text/javascript"))
    app.register_blueprint(shared)
    for kind in (GuesskitError, sqlite3.DatabaseError, HTTPException):
        app.register_error_handler(kind, _error_response)
    app.teardown_request(lambda _: g.resources.close() if "resources" in g else None)
    return app


def _refuse_other_markers_form() -> None:
    """Refuse a form from an old tab after a second marker has opened their link in that browser."""
    if "marker" in g and request.method == "POST" and request.form["marker"] != g.marker.name:
        raise GuesskitError(f"This browser is now {g.marker.name}’s. Open your own link again.")


def _error_response(error: Exception) -> ResponseReturnValue:
    """Answer a failed form with JSON for review.js, and a failed page with plain text."""
    if isinstance(error, GuesskitError) and (refusal := forms.refusal_reply(error)):
        return refusal, 409
    text, status = without_flags(str(error)), 400
    if isinstance(error, sqlite3.DatabaseError):
        text, status = f"The gradebook: {explain_database_error(error) or error}", 503
    elif isinstance(error, HTTPException):
        text, status = f"{error.name}. {error.description}", error.code or 500
    if request.method == "POST":
        return {"error": inline(text)}, status
    return Response(text, status, mimetype="text/plain")


def serve(site: MarkingSite, host: str, port: int | None, public_url: str, browse: bool) -> None:
    """Print each marker's link, and serve the app until Ctrl+C."""
    address = listen(site.folder, host, port, public_url)
    app = create_app(site, address.port, [address.host], public_url)
    serve_until_stopped(app, site, address, browse)
