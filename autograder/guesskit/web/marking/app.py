"""Build and serve the marking app, and keep the reports up to date with what is marked."""

import errno
import logging
import signal
import socket
import sqlite3
import threading
import webbrowser
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from flask import Flask, Response, g, request
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.outdated import refuse_outdated, refuse_unfinished
from guesskit.gradebook.storage.database import explain_database_error
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.reports.html.fragments import asset
from guesskit.reports.markup import inline
from guesskit.reports.terminal.console import say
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
from guesskit.web.marking.access import LOOPBACK, install_guard, set_up_team
from guesskit.web.marking.context import MarkingSite
from guesskit.web.marking.page_wording import without_flags

_MAX_UPLOAD = 100_000_000  # An LMS's file that is sent to be filled in may have this many bytes.
_STYLE_SHEETS = ("page.css", "results.css", "code.css", "diff.css")
_QUIET_SECONDS = 10  # The reports are written again after this long without a change.
_EVERYWHERE = ("0.0.0.0", "::")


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
    app.add_url_rule("/reports.css", "style", lambda: Response(style, mimetype="text/css"))
    app.add_url_rule("/steps.js", "steps", lambda: Response(script, mimetype="text/javascript"))
    for kind in (GuesskitError, sqlite3.DatabaseError, HTTPException):
        app.register_error_handler(kind, _error_response)
    app.teardown_request(lambda _: g.resources.close() if "resources" in g else None)
    return app


def _refuse_other_markers_form() -> None:
    """Refuse a form from an old tab after a second marker has opened their link in that browser."""
    if request.method == "POST" and request.form["marker"] != g.marker.name:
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
    public = urlsplit(public_url)
    is_whole = public.scheme in ("http", "https") and public.netloc and public.path in ("", "/")
    if public_url and not is_whole:
        raise GuesskitError("Give --public-url without a path: https://marking.example.edu")
    listener = _listen(site.folder, host, port)
    port = listener.getsockname()[1]
    name = socket.gethostname() if host in _EVERYWHERE else f"[{host}]" if ":" in host else host
    app = create_app(site, port, [name], public_url)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(app, sockets=[listener], threads=6)
    start = public_url.rstrip("/") or f"http://{name}:{port}"
    links = {marker.name: f"{start}/?token={marker.token}" for marker in site.team}
    lines = [f"{marker}: {link}" for marker, link in links.items()]
    if name not in LOOPBACK:
        lines.append("Warning: others can reach this port, and its traffic is not encrypted.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stop = threading.Event()
    threading.Thread(target=_refresh_reports, args=[site, stop], daemon=True).start()
    with suppress(KeyboardInterrupt):
        say([*lines, "Keep these links private: each opens every grade. Press Ctrl+C to stop."])
        if browse:
            first = links[site.team[0].name]
            threading.Thread(target=webbrowser.open, args=[first], daemon=True).start()
        server.run()
    stop.set()
    if _newest_unreported(site):
        say(["Every mark is saved. Writing the reports."])
        site.run_command("report")


def _listen(folder: Path, host: str, wanted: int | None) -> socket.socket:
    """Listen on the `wanted` port, or else on the last one used or any free one, and store it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with open_folder(folder) as book:
        ports = [book.meta("review_port", 0), 0] if wanted is None else [wanted]
        for port in ports:
            try:
                listener = socket.create_server((host, port), family=family)
            except OSError as error:
                cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
                continue
            book.set_meta("review_port", listener.getsockname()[1])
            return listener
    raise GuesskitError(f"Cannot listen on {host}, port {ports[-1]}: {cause}.")


def _refresh_reports(site: MarkingSite, stop: threading.Event) -> None:
    """Write the reports again whenever marking pauses, but only once for the same changes."""
    before = tried = 0
    while not stop.wait(_QUIET_SECONDS):
        with suppress(GuesskitError):  # The pages say so if the gradebook cannot be read.
            newest = _newest_unreported(site)
            if newest and newest == before != tried:
                tried = newest
                site.run_command("report")
            before = newest


def _newest_unreported(site: MarkingSite) -> int:
    """Return the key of the newest decision that the reports lack, or 0 if they have all."""
    with open_folder(site.folder) as book:
        return max(book.decisions_after(book.meta("reported_until", 0)), default=0)
