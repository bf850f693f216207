"""Make HTTP requests to an LMS, with time-outs and retries, and keep its token from leaking.

A client never has the token. It puts `SiteSession.placeholder` where the token belongs, in the
`Authorization` header or in a form's field. The token is swapped in as a request leaves for the
site itself, and swapped out of the reply. So no library's log, error message or redirect has it.
"""

import io
import ipaddress
import secrets
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter

from guesskit.integrations.online.client import LmsError

TIMEOUT = (10.0, 60.0)  # the seconds to wait for a connection, and then for each part of a reply
TRIES = 6
FIRST_WAIT = 1.0  # seconds; each later wait is twice as long, unless the site names one
_LONGEST_WAIT = 120
# This header marks a POST that is safe to repeat. It is removed before the request is sent.
_ONLY_READS = "X-Guesskit-Only-Reads"


class SiteSession(requests.Session):
    """A session with one site. A failed connection, a rate limit or a 5xx raises `LmsError`.

    A GET, or a POST made with `read`, is first tried again after any of those. Any other request is
    tried again only after a rate limit, because the site may already have carried it out.
    """

    def __init__(self, site: str, token: str) -> None:
        super().__init__()
        self.site = site.rstrip("/")
        self.placeholder = f"token{secrets.token_hex(16)}"
        self.auth = lambda request: request  # Otherwise ~/.netrc would replace our header.
        adapter = _SiteAdapter(self.site, self.placeholder, token)
        self.mount("https://", adapter)
        self.mount("http://", adapter)

    def read(self, url: str, form: Mapping[str, Any]) -> requests.Response:
        """Post a form that is safe to send again if the first try fails."""
        return self.post(url, data=form, headers={_ONLY_READS: "1"})

    def request(self, *args: Any, **kwargs: Any) -> requests.Response:
        try:
            return super().request(*args, **kwargs)
        except requests.RequestException as error:  # It is a bad address, or a loop of redirects.
            message = f"{self.site} gave an address that leads nowhere ({type(error).__name__})."
            raise LmsError(message) from None


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _origin(url: str) -> tuple[str, str | None, int]:
    # The connection uses this parser too, so both find the same host.
    parts = urllib3.util.parse_url(url)
    return parts.scheme or "", parts.host, parts.port or (443 if parts.scheme == "https" else 80)


class _TryAgain(LmsError):
    """A request that is safe to repeat has failed, and the cause may be temporary."""

    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.seconds = float(retry_after) if retry_after.replace(".", "", 1).isdecimal() else None


class _SiteAdapter(HTTPAdapter):
    """This sends each request, including each step of a redirect."""

    def __init__(self, site: str, placeholder: str, token: str) -> None:
        super().__init__()
        self._site, self._placeholder, self._token = site, placeholder, token

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        url = request.url or ""
        if not url.startswith("https://") and not (is_loopback(url) and is_loopback(self._site)):
            host = urlsplit(url).hostname
            raise LmsError(f"Nothing was sent to {host}, because its address is not https.")
        options |= {"timeout": TIMEOUT} | ({"proxies": {}} if is_loopback(url) else {})
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TryAgain),
            stop=tenacity.stop_after_attempt(TRIES),
            wait=_seconds_to_wait,
            reraise=True,
        )
        return retrying(self._send_once, request, options)

    def _send_once(
        self, request: requests.PreparedRequest, options: dict[str, Any]
    ) -> requests.Response:
        host = urlsplit(request.url or "").hostname
        only_reads = request.method == "GET" or _ONLY_READS in request.headers
        failure = _TryAgain if only_reads else LmsError
        try:
            reply = super().send(self._with_token(request), **options)
            content = reply.content
        except requests.exceptions.SSLError:
            message = f"{host} has no certificate that this computer trusts."
            raise LmsError(f"{message} To trust one, set REQUESTS_CA_BUNDLE.") from None
        except requests.Timeout:
            raise failure(f"{host} did not answer in time.") from None
        except requests.RequestException:
            raise failure(f"The connection to {host} failed.") from None
        status = reply.status_code
        if status == 429 or (status == 403 and b"Rate Limit Exceeded" in content):
            message = f"{host} says that there are too many requests. Wait a few minutes."
            raise _TryAgain(message, reply.headers.get("Retry-After", ""))
        if status >= 500:
            raise failure(f"{host} has a fault, or is down (HTTP {status}).")
        return self._without_token(request, reply)

    def _with_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Return a copy of a request to send. It has the token only if it goes to the site."""
        sent = request.copy()
        sent.headers.pop(_ONLY_READS, None)
        if _origin(sent.url or "") != _origin(self._site):
            sent.headers.pop("Authorization", None)
            return sent
        if header := sent.headers.get("Authorization"):
            sent.headers["Authorization"] = str(header).replace(self._placeholder, self._token)
        if isinstance(body := sent.body, str | bytes):
            body = body.encode() if isinstance(body, str) else body
            sent.body = body.replace(self._placeholder.encode(), self._token.encode())
            sent.prepare_content_length(sent.body)
        return sent

    def _without_token(
        self, request: requests.PreparedRequest, reply: requests.Response
    ) -> requests.Response:
        """Return a copy of a reply without the token, which an error or a redirect may repeat."""
        headers = {
            name: value.replace(self._token, self._placeholder)
            for name, value in reply.headers.items()
            if name.lower() not in ("content-encoding", "content-length", "transfer-encoding")
        }
        body = io.BytesIO(reply.content.replace(self._token.encode(), self._placeholder.encode()))
        raw = urllib3.HTTPResponse(body, headers, reply.status_code, preload_content=False)
        return self.build_response(request, raw)


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.seconds if isinstance(error, _TryAgain) else None
    doubled: float = FIRST_WAIT * 2 ** (state.attempt_number - 1)
    return min(doubled if asked is None else asked, _LONGEST_WAIT)
