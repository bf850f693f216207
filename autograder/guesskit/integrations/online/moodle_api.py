"""Call Moodle's web services, and move files to and from it.

Every request is a POST with the token in its body, so that no server's access log gets the token.
Moodle reports an error with HTTP 200, and with an `errorcode` in the reply.
"""

import contextlib
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

import requests

from guesskit.integrations.online.client import LmsError, LmsFile, Refused, TokenRefused
from guesskit.integrations.online.session import SiteSession

# After one of these errors, no other request would work either.
_SITE_ERRORS = ("sitemaintenance", "sitepolicy", "wsaccess", "passwordisexpired")
_SITE_INFO = "core_webservice_get_site_info"


class MoodleRefused(Refused):
    """Moodle refused one request. Its `code` is the same in every language."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"Moodle says: {message.rstrip('.')} ({code}).")
        self.code = code


class _NotAllowed(LmsError):
    """The token's service does not include something that we need."""


class MoodleApi:
    """The web services of one Moodle site."""

    def __init__(self, session: SiteSession) -> None:
        self._session = session

    def call(self, function: str, **arguments: object) -> Any:
        """Call a function and return its reply. The call is repeated if the connection fails.

        That is safe for saving a grade too, because the call names the attempt and every value.
        """
        form = {
            "wstoken": self._session.placeholder,
            "wsfunction": function,
            "moodlewsrestformat": "json",
            **dict(_form_fields(arguments)),
        }
        url = f"{self._session.site}/webservice/rest/server.php"
        return self._read_reply(self._session.read(url, form), function)

    def download(self, file: LmsFile) -> bytes:
        reply = self._session.read(file.url, {"token": self._session.placeholder})
        # Both an error and a notebook are JSON, so the headers and the size must tell them apart.
        if reply.ok and ("Content-Disposition" in reply.headers or len(reply.content) == file.size):
            return reply.content
        self._read_reply(reply, "the download of files")
        raise Refused(f"Moodle did not give the file {file.name}.")

    def upload(self, files: Mapping[str, bytes]) -> int:
        """Put files, by their paths, in a new draft area of the user's, and return its number."""
        area = 0
        for path, content in files.items():
            folder, name = posixpath.split(f"/{path}")
            form = {"token": self._session.placeholder, "itemid": area}
            reply = self._session.post(
                f"{self._session.site}/webservice/upload.php",
                data=form | {"filepath": folder.rstrip("/") + "/"},
                files={"file": (name, content)},
            )
            stored = self._read_reply(reply, "the upload of files")
            if not stored or "error" in stored[0]:
                reason = stored[0]["error"] if stored else "It did not arrive."
                raise Refused(f"Moodle did not take the file {path}. {reason}")
            area = stored[0]["itemid"]
        return area

    def _read_reply(self, reply: requests.Response, action: str) -> Any:
        """Return the data in a reply, or raise the error that it reports."""
        site = self._session.site
        if reply.status_code == 403 and not reply.content.strip():
            raise LmsError(
                f"{site} has its web services or their REST protocol turned off. "
                "Ask its administrator to turn on web services for mobile devices."
            )
        try:
            data = reply.json()
        except ValueError:
            if reply.status_code == 413:
                raise Refused(f"{site} does not take a file of this size.") from None
            raise LmsError(
                f"{site} did not answer as Moodle's web services do (HTTP {reply.status_code}). "
                "Copy the course's address from your browser, and give it with --from."
            ) from None
        if not isinstance(data, dict) or not {"errorcode", "exception"} & data.keys():
            return data
        code = str(data.get("errorcode") or data.get("exception"))
        error = MoodleRefused(code, data.get("message") or data.get("error") or "No")
        if code == "invalidtoken":
            raise TokenRefused(site)
        if code == "accessexception":
            # An expired token gets this error too. Moodle then deletes that token, so a second call
            # raises `TokenRefused` if this was the cause.
            if action != _SITE_INFO:
                with contextlib.suppress(_NotAllowed):
                    self.call(_SITE_INFO)
            raise _NotAllowed(
                f"{site} does not allow {action} with this token. Use a token for the Moodle "
                "mobile web service, or ask the site's administrator to allow it."
            )
        if code.startswith(_SITE_ERRORS):
            raise LmsError(str(error))
        raise error


def _form_fields(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Flatten nested arguments into fields such as `options[0][name]`, as PHP reads them."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _form_fields(item, f"{name}[{key}]" if name else key)
    else:
        yield name, str(int(value) if isinstance(value, bool) else value)
