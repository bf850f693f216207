"""The web application: its routes behind the guard, and what it says when something fails."""

import sqlite3
from collections.abc import Collection

from flask import Flask, Response, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.database import explain
from guesskit.reports.fragments import asset
from guesskit.reports.printable import inline
from guesskit.web.marking import class_pages, marking_pages, saving
from guesskit.web.marking.guard import guard
from guesskit.web.marking.marks import Outdated
from guesskit.web.marking.visit import Site

_MOST_BYTES = 100_000_000  # of a gradebook that is sent to be filled in
_SHEETS = ("page.css", "results.css", "code.css")


def application(site: Site, port: int, hosts: Collection[str] = (), public_url: str = "") -> Flask:
    app = Flask(__name__)
    app.config.update(SITE=site, MAX_CONTENT_LENGTH=_MOST_BYTES)
    guard(app, site.team, port, hosts, public_url)
    app.before_request(_refuse_anothers_page)
    for module in (class_pages, marking_pages, saving):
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
        text, status = f"The gradebook: {explain(error) or error}", 503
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
