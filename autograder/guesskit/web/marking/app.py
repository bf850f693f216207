"""The web application: its routes behind the guard, and what it says when something fails."""

import errno
import logging
import signal
import socket
import sqlite3
import subprocess
import sys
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
from guesskit.web.marking import class_pages, saving, work_pages
from guesskit.web.marking.access import LOOPBACK, guard, team_of
from guesskit.web.marking.context import Site
from guesskit.web.marking.marks import Outdated, begin_with_saved
from guesskit.web.marking.snapshot import Follower

_MOST_BYTES = 100_000_000  # of a gradebook that is sent to be filled in
_SHEETS = ("page.css", "results.css", "code.css")


def create_app(site: Site, port: int, hosts: Collection[str] = (), public_url: str = "") -> Flask:
    app = Flask(__name__)
    app.config.update(SITE=site, MAX_CONTENT_LENGTH=_MOST_BYTES)
    guard(app, site.team, port, hosts, public_url)
    app.before_request(_refuse_anothers_page)
    for module in (class_pages, work_pages, saving):
        app.register_blueprint(module.routes)
    style, script = "".join(map(asset, _SHEETS)), asset("steps.js")
    app.add_url_rule("/reports.css", "style", lambda: Response(style, mimetype="text/css"))
    app.add_url_rule("/steps.js", "steps", lambda: Response(script, mimetype="text/javascript"))
    for kind in (GuesskitError, sqlite3.DatabaseError, HTTPException):
        app.register_error_handler(kind, _failure)
    app.teardown_request(lambda _: g.open.close() if "open" in g else None)
    return app


def _refuse_anothers_page() -> None:
    """A browser has one cookie, so a second marker's link takes over the first one's tabs."""
    if request.method == "POST" and request.form["marker"] != g.marker.name:
        raise GuesskitError(f"This browser is now {g.marker.name}’s. Open your own link again.")


def _failure(error: Exception) -> ResponseReturnValue:
    text, status = str(error), 409 if isinstance(error, Outdated) else 400
    if isinstance(error, sqlite3.DatabaseError):
        text, status = f"The gradebook: {explain_database_error(error) or error}", 503
    elif isinstance(error, HTTPException):
        text, status = f"{error.name}. {error.description}", error.code or 500
    if request.method != "POST":
        return Response(text, status, mimetype="text/plain")
    if "visit" not in g or "seen" not in request.form or status != 409:
        return {"error": inline(text)}, status
    here, ids = g.visit, request.form.get("seats", "").split()
    here.refresh()
    seats = [here.room.seats[one] for one in ids if one in here.room.seats]
    warn = saving.others_changes(here, seats, request.form.get("stage", ""))
    return {"error": inline(text), "warn": warn}, status


_QUIET_SECONDS = 10  # without a change, after which the reports are written again
_EVERYWHERE = ("0.0.0.0", "::")


def open_site(
    folder: Path,
    course_folder: Path | None = None,
    markers: Sequence[str] = (),
    hide_names: bool = False,
    new_links: bool = False,
    stages: Sequence[str] = (),
) -> Site:
    with open_folder(folder) as book:
        refuse_unfinished(book)
        refuse_outdated(course := load_graded_course(book, course_folder), book, [], ())
        begin_with_saved(course, book)
        team = team_of(book, markers, new_links)
        follower = Follower(course_folder, [stage.name for stage in course.stages_named(stages)])
        site = Site(folder, course_folder, team, follower, hide_names)
        room = site.follower.current(book)
        for stage in room.stages:
            site.lesson(room.course, stage)
    return site


def serve(site: Site, host: str, port: int | None, public_url: str, open_browser: bool) -> None:
    public = urlsplit(public_url)
    is_whole = public.scheme in ("http", "https") and public.netloc and public.path in ("", "/")
    if public_url and not is_whole:
        raise GuesskitError("--public-url is a whole host, such as https://marking.example.edu")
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
    threading.Thread(target=_keep_reports, args=[site, stop], daemon=True).start()
    with suppress(KeyboardInterrupt):
        say([*lines, "Each link is one marker’s own, and opens every grade. Ctrl+C stops."])
        if open_browser:
            first = links[site.team[0].name]
            threading.Thread(target=webbrowser.open, args=[first], daemon=True).start()
        server.run()
    stop.set()
    if _newest_unreported(site):
        say(["Every mark is saved. Writing the reports."])
        _write_reports(site)


def _listen(folder: Path, host: str, wanted: int | None) -> socket.socket:
    """Listen on the `wanted` port. By default, try the port used last, then any free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with open_folder(folder) as book:
        ports = [book.fact("review_port", 0), 0] if wanted is None else [wanted]
        for port in ports:
            try:
                listener = socket.create_server((host, port), family=family)
            except OSError as error:
                cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
                continue
            book.set_fact("review_port", listener.getsockname()[1])
            return listener
    raise GuesskitError(f"Cannot listen on {host}, port {ports[-1]}: {cause}.")


def _keep_reports(site: Site, stop: threading.Event) -> None:
    before = tried = 0
    while not stop.wait(_QUIET_SECONDS):
        with suppress(GuesskitError):  # a page says it, if the gradebook cannot be read
            newest = _newest_unreported(site)
            if newest and newest == before != tried:
                tried = newest
                _write_reports(site)
            before = newest


def _newest_unreported(site: Site) -> int:
    with open_folder(site.folder) as book:
        return max(book.decisions_after(book.fact("reported_until", 0)), default=0)


def _write_reports(site: Site) -> None:
    """In a process of its own, so that no page waits for it."""
    course = ["--course", str(site.course_folder)] if site.course_folder else []
    command = [sys.executable, "-P", "-m", "guesskit", "report", *course, "--", str(site.folder)]
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=False)
