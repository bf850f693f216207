"""Decide who may use the app, whose share each piece of work is in, and who has what open.

Each marker has a name, a secret token and a share. Every request passes through `install_guard`,
which admits only markers, unless the route's blueprint was registered with a `Gate` of its own.
"""

import re
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from flask import Blueprint, Flask, Response, current_app, g, request
from flask.typing import ResponseReturnValue

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import marker_name

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
FILE_POLICY = "default-src 'none'; frame-ancestors 'none'; sandbox"  # Students' files get this.
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_COOKIE_DAYS = 30
_OPEN_SECONDS = 75  # A browser lets a tab in the background report only once a minute.


@dataclass(frozen=True)
class Marker:
    name: str
    token: str
    share: int = 1  # A marker with 2 gets twice as much work as one with 1, and with 0 gets none.


@dataclass(frozen=True)
class Gate:
    """This says who may use a blueprint's routes."""

    admit: Callable[[], ResponseReturnValue | None]  # It returns a refusal, or None to go on.
    # Other sites may send requests too. That is safe only for routes that trust no cookie.
    allows_other_sites: bool = False


ANYONE = Gate(lambda: None)


def register_behind(app: Flask, routes: Blueprint, gate: Gate) -> None:
    """Register a blueprint if it is not registered yet, and let `gate` decide who may use it."""
    app.extensions["gates"][routes.name] = gate
    if routes.name not in app.blueprints:
        app.register_blueprint(routes)


def remember_token(response: Response, cookie: str, token: str) -> None:
    """Keep a link's token in a cookie, so that the browser need not send it in addresses."""
    public = urlsplit(current_app.config["PUBLIC_URL"].lower())
    is_https = public.scheme == "https" and request.host.lower() == public.netloc
    days = timedelta(days=_COOKIE_DAYS)
    response.set_cookie(cookie, token, max_age=days, httponly=True, samesite="Lax", secure=is_https)


def set_up_team(book: Gradebook, wanted: Sequence[str], new_links: bool = False) -> list[Marker]:
    """Store and return the markers that `wanted` lists as NAME or NAME:SHARE, or the last team.

    A marker who was in the last team keeps their token, unless `new_links` is set.
    """
    with book.writing():
        old = [Marker(**marker) for marker in book.meta("markers", [])]
        usual = {marker.name: marker.share for marker in old} or {marker_name() or "marker": 1}
        tokens = {} if new_links else {marker.name: marker.token for marker in old}
        team = [
            Marker(name, tokens.get(name) or secrets.token_urlsafe(24), share)
            for name, share in (_parse_shares(wanted) or usual).items()
        ]
        book.set_meta("markers", [asdict(marker) for marker in team])
    return team


def assign_marker(team: Sequence[Marker], work: str) -> str:
    """Return the name of the marker who gets the work that has this key.

    The choice depends only on the key and the team, so it stays the same as other work comes in.
    """
    place = int(digest(work, 8), 16) % sum(m.share for m in team)
    for marker in team:
        if (place := place - marker.share) < 0:
            break
    return marker.name


def _parse_shares(wanted: Sequence[str]) -> dict[str, int]:
    shares: dict[str, int] = {}
    for text in wanted:
        match = re.fullmatch(r"\s*([^:]*[^:\s])\s*(?::\s*([0-9]{1,4}))?", text)
        if not match:
            raise GuesskitError(f"`{text}` is not a marker. Use NAME, or NAME:2 for two shares.")
        if match[1] in shares:
            raise GuesskitError(f"Two markers are called `{match[1]}`. Give each their own name.")
        shares[match[1]] = int(match[2] or 1)
    if shares and not any(shares.values()):
        raise GuesskitError("Give one of the markers a share above 0.")
    return shares


def install_guard(
    app: Flask, team: Sequence[Marker], port: int, hosts: Collection[str], public_url: str = ""
) -> None:
    """Refuse any request without a marker's token or a known host, or that comes from another site.

    The host's port is not checked, because an SSH tunnel may use another one.
    """
    cookie, public = f"guesskit-{port}", urlsplit(public_url.lower())
    names = {*LOOPBACK, *map(str.lower, hosts), _without_port(public.netloc)} - {""}

    app.config.update(PUBLIC_URL=public_url, PORT=port)
    gates = app.extensions["gates"] = dict[str | None, Gate]()

    def admit_marker() -> Response | None:
        token = (request.args.get("token") or request.cookies.get(cookie, "")).encode()
        g.marker = next((m for m in team if secrets.compare_digest(m.token.encode(), token)), None)
        return None if g.marker else _refusal(401, "Open the personal link that you were given.")

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        gate = gates.get(request.blueprint) or Gate(admit_marker)
        host = request.headers.get("Host", "").lower()
        if _without_port(host) not in names:
            return _refusal(403, "This is not the address that guesskit printed.")
        origin, allowed = request.headers.get("Origin"), [f"http://{host}"]
        allowed += [f"{public.scheme}://{public.netloc}"] if public_url else []
        needs_origin = origin or request.method not in ("GET", "HEAD")
        if needs_origin and origin not in allowed and not gate.allows_other_sites:
            return _refusal(403, "This request came from another site.")
        return gate.admit()

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", PAGE_POLICY)
        if g.get("marker") and "token" in request.args:
            remember_token(response, cookie, g.marker.token)
        return response


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if name and port.isdecimal() else host


def _refusal(status: int, text: str) -> Response:
    return Response(text, status, mimetype="text/plain")


class Presence:
    """Tracks what each marker has open, from the reports that pages send every few seconds."""

    def __init__(self) -> None:
        self._tabs: dict[tuple[str, str], tuple[float, frozenset[str]]] = {}

    def enter(self, marker: str, tab: str, subjects: Collection[str]) -> list[str]:
        """Record a tab's open `subjects`, and return the other markers who have any open too."""
        now = time.monotonic()
        self._tabs[marker, tab] = now, frozenset(subjects)
        others = set()
        for (other, _), (when, theirs) in self._tabs.copy().items():
            if other != marker and now - when < _OPEN_SECONDS and not theirs.isdisjoint(subjects):
                others.add(other)
        return sorted(others)
