"""Who may ask, from where, and what a page may load. Every request passes through here."""

import secrets
from collections.abc import Collection, Sequence
from urllib.parse import urlsplit

from flask import Flask, Response, g, request

from guesskit.review.team import Marker

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
INERT = "default-src 'none'; frame-ancestors 'none'; sandbox"  # for a file of a student's
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_COOKIE_DAYS = 30


def guard(
    app: Flask, team: Sequence[Marker], port: int, hosts: Collection[str], public_url: str = ""
) -> None:
    """A host's port is not checked, so that a tunnel may have another."""
    cookie, public = f"guesskit-{port}", urlsplit(public_url.lower())
    names = {*LOOPBACK, *map(str.lower, hosts), _without_port(public.netloc)} - {""}

    @app.before_request
    def admit() -> Response | None:
        host = request.headers.get("Host", "").lower()
        if _without_port(host) not in names:
            return _refusal(403, "This is not the address that `guesskit review` printed.")
        origin, ours = request.headers.get("Origin"), [f"http://{host}"]
        ours += [f"{public.scheme}://{public.netloc}"] if public_url else []
        if (origin or request.method not in ("GET", "HEAD")) and origin not in ours:
            return _refusal(403, "This request came from another site.")
        token = (request.args.get("token") or request.cookies.get(cookie, "")).encode()
        g.marker = next((m for m in team if secrets.compare_digest(m.token.encode(), token)), None)
        return None if g.marker else _refusal(401, "Open your own link from `guesskit review`.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        if g.get("marker") and "token" in request.args:
            is_https = public.scheme == "https" and request.host.lower() == public.netloc
            response.set_cookie(
                cookie,
                g.marker.token,
                max_age=_COOKIE_DAYS * 86400,
                httponly=True,
                samesite="Lax",
                secure=is_https,
            )
        return response


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if name and port.isdecimal() else host


def _refusal(status: int, text: str) -> Response:
    return Response(text, status, mimetype="text/plain")
