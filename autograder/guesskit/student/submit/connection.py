"""Call the course server's API: through urllib, or through the browser where Python runs in one."""

import base64
import json
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.student.submit.links import Link

Reply = dict[str, Any]

PAUSES = (0.5, 2.0, 5.0)  # the seconds to wait before each retry
_TIMEOUT_SECONDS = 60


class NoReply(GuesskitError):
    """The server may have carried out a request, but it has not said so."""


def call(link: Link, path: str, files: Mapping[str, bytes] | None = None, **fields: str) -> Reply:
    """Get a reply from the API. If there are files, post them with the other fields.

    A request that gets no reply is sent again. That is safe for a hand-in too, because the server
    gives the same receipt for the same files.
    """
    url, body = f"{link.server}/api/{path}", None
    if files is not None:
        encoded = {name: base64.b64encode(data).decode() for name, data in files.items()}
        body = json.dumps({**fields, "files": encoded})
    send = _through_browser if sys.platform == "emscripten" else _through_urllib
    cause = ""
    for pause in (0, *PAUSES):
        time.sleep(pause)
        try:
            status, reply = _read(*send(link, url, body))
        except OSError as error:
            cause = str(getattr(error, "reason", None) or error)
            continue
        if status == 200:
            return reply
        # If an earlier try got no reply, it may have worked even though this one is refused.
        raise (NoReply if cause else GuesskitError)(reply["error"])
    raise NoReply(f"No reply came from {link.server} ({cause.rstrip('.')}).")


def _read(status: int, text: str) -> tuple[int, Reply]:
    """Return the API's reply or its refusal. Raise `OSError` if the request is worth retrying."""
    reply = None
    with suppress(ValueError):
        reply = json.loads(text)
    if isinstance(reply, dict) and (status == 200 or (400 <= status < 500 and "error" in reply)):
        return status, reply
    if 300 <= status < 400:
        problem = "The server points to another address, and your link is not sent there."
    elif status == 413:
        problem = "The server takes nothing this large. Clearing outputs makes a notebook smaller."
    elif 400 <= status < 500:
        problem = f"The link's address does not answer as a course server does (HTTP {status})."
    else:
        raise OSError(f"HTTP {status}" if status >= 500 else "something else answered")
    return status, {"error": f"{problem} Tell your instructor."}


def _headers(link: Link) -> dict[str, str]:
    return {"Authorization": f"Bearer {link.token}", "Content-Type": "application/json"}


def _through_urllib(link: Link, url: str, body: str | None) -> tuple[int, str]:
    import http.client
    import ssl
    from urllib import request

    opener = request.OpenerDirector()  # It has no handler that would follow a redirect.
    if url.lower().startswith("https:"):
        context = ssl.create_default_context()
        with suppress(ImportError):  # Python for macOS comes without any certificates.
            import certifi

            context.load_verify_locations(certifi.where())
        opener.add_handler(request.ProxyHandler())
        opener.add_handler(request.HTTPSHandler(context=context))
    else:  # Plain HTTP stays on this computer, so it goes through no proxy.
        opener.add_handler(request.HTTPHandler())
    headers = _headers(link) | {"User-Agent": "guesskit"}
    asked = request.Request(url, None if body is None else body.encode(), headers)
    try:
        with opener.open(asked, timeout=_TIMEOUT_SECONDS) as response:
            return response.status, response.read().decode(errors="replace")
    except (http.client.HTTPException, ValueError, OverflowError) as error:
        raise OSError(type(error).__name__) from None


def _through_browser(link: Link, url: str, body: str | None) -> tuple[int, str]:
    """Send a request from Pyodide, which has no sockets.

    The browser always follows a redirect. That is safe, because it removes the token from a request
    that goes to another site, and a redirected reply is treated as an error.
    """
    js, errors = import_module("js"), import_module("pyodide.ffi")
    try:
        asked = js.XMLHttpRequest.new()
        asked.open("GET" if body is None else "POST", url, False)
        asked.timeout = 5 * _TIMEOUT_SECONDS * 1000  # This includes the time that the upload takes.
        for name, value in _headers(link).items():
            asked.setRequestHeader(name, value)
        asked.send(body)
    except errors.JsException:
        raise OSError("the browser cannot reach it") from None
    return asked.status if asked.responseURL == js.URL.new(url).href else 302, asked.responseText
