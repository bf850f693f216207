"""Call an LMS's services: its class list (NRPS), and its columns and scores (AGS).

Nothing here waits or repeats a failed call, since the outbox decides when to try again.
"""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, cast
from urllib.parse import urlsplit

import requests
import urllib3
from pylti1p3.assignments_grades import AssignmentsGradesService
from pylti1p3.exception import LtiException
from pylti1p3.grade import Grade
from pylti1p3.names_roles import NamesRolesProvisioningService
from pylti1p3.service_connector import ServiceConnector

from guesskit.integrations.lti.members import Member, read_member
from guesskit.integrations.lti.settings import Service, Settings, is_safe_address
from guesskit.integrations.online.client import LmsError
from guesskit.integrations.online.session import is_loopback

TIMEOUT = (5.0, 20.0)  # the seconds to wait for a connection, and then for each part of a reply
_MOST_PAGES = 1000
_LONGEST_QUOTE = 200
_CANVAS = "https://canvas.instructure.com/lti/submission"

Json = dict[str, Any]


class ServiceError(LmsError):
    """A call has failed. The message is for the instructor, and never has a token."""

    def __init__(self, message: str, status: int = 0, wait: float = 0) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait  # `wait` is the seconds that the LMS has asked for.

    @property
    def is_refusal(self) -> bool:
        """Return whether the LMS has turned down this one request, so that others may work."""
        return 400 <= self.status < 500 and self.status not in (401, 408, 429)


@dataclass(frozen=True)
class Score:
    """This is a final score, as it goes to the LMS."""

    given: float
    out_of: float
    comment: str
    submitted: str = ""  # when the work was handed in


class LmsSession(requests.Session):
    """This session has time-outs, follows no redirect, and raises `ServiceError` on a failure."""

    def __init__(self, timeout: tuple[float, float] | None = None) -> None:
        super().__init__()
        self._timeout = timeout or TIMEOUT
        self.auth = lambda request: request  # Otherwise ~/.netrc would replace our header.
        self.headers["User-Agent"] = "guesskit"

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        url = request.url or ""
        host = urlsplit(url).hostname
        if not is_safe_address(url):
            raise ServiceError(f"Nothing was sent to {host}, because its address is not https.")
        # A redirect would turn a score into a GET, whose reply looks like success.
        options |= {"timeout": self._timeout, "allow_redirects": False}
        options |= {"proxies": {}} if is_loopback(url) else {}
        try:
            reply = super().send(request, **options)
        except requests.exceptions.SSLError:
            raise ServiceError(f"{host} has no certificate that this computer trusts.") from None
        except requests.Timeout:
            raise ServiceError(f"{host} did not answer in time.") from None
        except requests.RequestException:
            raise ServiceError(f"The connection to {host} failed.") from None
        if (status := reply.status_code) >= 300:
            # Canvas answers with 403 when there are too many requests.
            status = 429 if status == 403 and "Rate Limit Exceeded" in reply.text else status
            message = f"{host} answered HTTP {reply.status_code}: {_quote(request, reply)}"
            raise ServiceError(message, status, _retry_after(reply))
        return reply


def _quote(request: requests.PreparedRequest, reply: requests.Response) -> str:
    """Return the start of an error's text, without any credential that it repeats."""
    is_page = "html" in reply.headers.get("Content-Type", "")
    text = (not is_page and reply.text) or reply.reason or ""
    if token := str(request.headers.get("Authorization", "")).removeprefix("Bearer "):
        text = text.replace(token, "…")
    text = re.sub(r"eyJ[\w.-]+", "…", text)  # Every signed token begins like this.
    return " ".join(text.split())[:_LONGEST_QUOTE]


def _retry_after(reply: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


class _Connector(ServiceConnector):
    """This caches the access tokens of one registration, apart from those of any other."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tokens: dict[str, tuple[str, float]] = {}
        self.pages_left = _MOST_PAGES

    def _get_cached_access_token(self, scope_key: str) -> str | None:
        token, until = self.tokens.get(scope_key, ("", 0))
        return token if time.monotonic() < until else None

    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        self.tokens[scope_key] = access_token, time.monotonic() + float(expires_in or 300) * 0.9

    def get_access_token(self, scopes: Any) -> str:
        try:
            return super().get_access_token(scopes)
        # No call can work without a token, so the status is left out.
        except ServiceError as error:
            raise ServiceError(f"The LMS gave no access token. {error}", wait=error.wait) from None

    def make_service_request(self, *arguments: Any, **options: Any) -> Any:
        if not self.pages_left:
            raise ServiceError("The LMS sent a list that does not end.")
        self.pages_left -= 1
        return super().make_service_request(*arguments, **options)


class LmsServices:
    """These are the services of the approved course. Only one thread may use them."""

    def __init__(self) -> None:
        self.settings = Settings()
        self._session = LmsSession()
        self._connectors: dict[str, _Connector] = {}

    def members(self, service: Service) -> list[Member]:
        """Return everybody in the course, from all the pages of its list."""
        with self._calling(service) as connector:
            address = {"context_memberships_url": service.url}
            found = NamesRolesProvisioningService(connector, cast(Any, address)).get_members()
            return [read_member(member) for member in found]

    def columns(self, service: Service) -> list[Json]:
        with self._calling(service) as connector:
            return [dict(one) for one in _grades(connector, service).get_lineitems()]

    def column(self, service: Service) -> tuple[str, float | None]:
        """Return a column's label and its maximum."""
        with self._calling(service) as connector:
            found = _grades(connector, service).get_lineitem()
            maximum = found.get_score_maximum()
            return str(found.get_label() or ""), None if maximum is None else float(maximum)

    def results(self, service: Service) -> dict[str, float] | None:
        """Return each user's score in a column, as a share of its maximum, if we may read that."""
        with self._calling(service) as connector:
            if not (grades := _grades(connector, service)).can_read_grades():
                return None
            return {
                str(one["userId"]): float(one["resultScore"]) / float(one.get("resultMaximum") or 1)
                for one in grades.get_grades()
                if one.get("resultScore") is not None
            }

    def send_score(self, service: Service, user: str, score: Score, timestamp: int) -> None:
        grade = Grade().set_user_id(user).set_comment(score.comment)
        grade.set_score_given(score.given).set_score_maximum(score.out_of)
        grade.set_timestamp(datetime.fromtimestamp(timestamp, UTC).isoformat())
        grade.set_activity_progress("Completed").set_grading_progress("FullyGraded")
        # Without the first of these, Canvas would count each score as one more attempt.
        extras: Json = {_CANVAS: {"new_submission": False}}
        extras |= {"submission": {"submittedAt": score.submitted}} if score.submitted else {}
        with self._calling(service) as connector:
            _grades(connector, service).put_grade(grade.set_extra_claims(extras))

    @contextmanager
    def _calling(self, service: Service) -> Iterator[_Connector]:
        """Yield the connector for a service, and turn whatever fails into a `ServiceError`."""
        course = self.settings.course
        if not (platform := course and self.settings.platform(course.issuer, service.client_id)):
            raise ServiceError(f"The registration `{service.client_id}` has been removed.", 403)
        if (key := repr(platform)) not in self._connectors:
            self._connectors[key] = _Connector(self.settings.registration(platform), self._session)
        connector = self._connectors[key]
        connector.pages_left = _MOST_PAGES
        try:
            yield connector
        except ServiceError as error:
            if error.status == 401:
                connector.tokens.clear()
            raise
        except LtiException as error:
            raise ServiceError(f"The LMS's settings do not let guesskit do this. {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ServiceError("The LMS's reply is not in the form that LTI requires.") from None


def _grades(connector: _Connector, service: Service) -> AssignmentsGradesService:
    addresses = {"scope": service.scopes, "lineitem": service.url, "lineitems": service.url}
    return AssignmentsGradesService(connector, cast(Any, addresses))


def is_same_share(score: Score, share: float) -> bool:
    """Return whether the LMS has this score, apart from its rounding."""
    return math.isclose(score.given / score.out_of, share, abs_tol=0.001)
