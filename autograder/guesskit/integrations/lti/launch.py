"""Check that a launch comes from a registered LMS, and read who is launching what.

A launch has two steps. At the *login*, we send the browser back to the LMS with a signed state and
a nonce. The LMS then posts both to us, with a signed token that describes the user. A login stores
nothing, since anybody can ask for one. A launch stores its nonce, so it cannot be used again.
"""

import secrets
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import urlencode

from itsdangerous import BadData, URLSafeTimedSerializer
from pylti1p3.contrib.flask.message_launch import FlaskMessageLaunch
from pylti1p3.contrib.flask.request import FlaskRequest
from pylti1p3.deep_link import DeepLink
from pylti1p3.deep_link_resource import DeepLinkResource
from pylti1p3.exception import LtiException
from pylti1p3.lineitem import LineItem
from pylti1p3.registration import Registration

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.store import Gradebook
from guesskit.integrations.lti.members import Member, read_member
from guesskit.integrations.lti.services import Json, LmsSession, ServiceError
from guesskit.integrations.lti.settings import (
    LmsCourse,
    Platform,
    Service,
    Settings,
    is_safe_address,
)

LOGIN_SECONDS = 600  # A launch must follow its login within this time.
SKEW_SECONDS = 300  # The LMS's clock may be this far from ours.
TAG = "guesskit"  # The columns that we ask for have this tag.
_KEYS_SECONDS, _KEYS_RETRY_SECONDS, _KEYS_WAIT_SECONDS = 3600, 10, 2
_NONCE_SECONDS = 86400  # A used nonce is kept for far longer than a login is valid.
_CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
_GRADES = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
_MEMBERS = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
_PICKING = "https://purl.imsglobal.org/spec/lti-dl/claim/deep_linking_settings"
_AGAIN = "Go back to your course, and open the link there again."


class LaunchError(GuesskitError):
    """A login or a launch is refused. Its message may be shown to anybody."""


@dataclass(frozen=True)
class Login:
    redirect: str  # where the browser goes next
    nonce: str
    secret: str  # The browser keeps this in a cookie, to prove that the launch is its own.


@dataclass(frozen=True)
class Launch:
    platform: Platform
    deployment: str
    nonce: str
    course: LmsCourse
    member: Member
    assignment: str  # the name in the link's custom parameter, if it has one
    column: Service | None  # the link's column of grades
    picking: Json | None  # the deep linking settings, if the LMS asks us to pick an assignment


def signer(settings: Settings, purpose: str) -> URLSafeTimedSerializer:
    """Return a serializer that signs values, so that a browser cannot change them on the way."""
    return URLSafeTimedSerializer(digest(settings.private_key, 64), salt=purpose)


def begin_login(settings: Settings, asked: Mapping[str, str], launch_url: str) -> Login:
    """Answer an LMS's request for a login. Only its `iss` and `login_hint` are required."""
    issuer, client_id = asked.get("iss", ""), asked.get("client_id")
    known = [p for p in settings.platforms if p.issuer == issuer]
    known = [p for p in known if p.client_id == (client_id or p.client_id)]
    known.sort(key=lambda platform: asked.get("lti_deployment_id") not in platform.deployments)
    if not (issuer and asked.get("login_hint")):
        raise LaunchError(f"This address works only from an LMS. {_AGAIN}")
    if not known:
        raise LaunchError(
            f"This server has no registration with the issuer {issuer[:200]} and the client id "
            f"{(client_id or '(none)')[:200]}. The instructor can add it on the LMS page."
        )
    platform, secret = known[0], secrets.token_urlsafe(24)
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform.client_id,
        "redirect_uri": launch_url,
        "nonce": digest(secret),
        "state": signer(settings, "state").dumps([issuer, platform.client_id, digest(secret)]),
    }
    query |= {name: asked[name] for name in ("login_hint", "lti_message_hint") if name in asked}
    joint = "&" if "?" in platform.login_url else "?"
    return Login(platform.login_url + joint + urlencode(query), digest(secret), secret)


class PlatformKeys:
    """This keeps each LMS's public keys for an hour, and fetches them sooner for an unknown key."""

    def __init__(self) -> None:
        self._sets: dict[str, tuple[float, list[Json]]] = {}
        self._tried: dict[str, float] = {}
        self._lock = threading.Lock()

    def get(self, url: str, key_id: object) -> Json:
        # Anybody can cause a fetch, by naming an unknown key. If the LMS is slow, the launches that
        # wait for it must not take up all of the server's threads.
        if self._lock.acquire(timeout=_KEYS_WAIT_SECONDS if url not in self._sets else 0):
            try:
                self._refresh(url, key_id)
            finally:
                self._lock.release()
        if not (keys := self._sets.get(url, (0, []))[1]):
            raise LaunchError("The LMS's public keys could not be fetched. Try again in a minute.")
        return {"keys": keys}

    def _refresh(self, url: str, key_id: object) -> None:
        now, (until, keys) = time.monotonic(), self._sets.get(url, (0, []))
        is_known = any(key.get("kid") == key_id for key in keys)
        if (now > until or not is_known) and now >= self._tried.get(url, 0):
            try:
                with LmsSession((3, 5)) as session:
                    keys = [dict(key) for key in session.get(url).json()["keys"]]
                self._sets[url] = now + _KEYS_SECONDS, keys
            except (ServiceError, ValueError, KeyError, TypeError):
                pass  # The keys that we have stay in use while the LMS cannot be reached.
            self._tried[url] = time.monotonic() + _KEYS_RETRY_SECONDS


class _Message(FlaskMessageLaunch):
    """This makes pylti1p3 check a token's form, its signature and its required claims."""

    def __init__(self, token: str, registration: Registration, keys: PlatformKeys) -> None:
        super().__init__(FlaskRequest({}, {}, {"id_token": token}, True), None)
        self._registration, self._keys = registration, keys
        # The library allows for no difference between clocks, so `_check_claims` checks the times.
        unchecked = {f"verify_{claim}": False for claim in ("aud", "exp", "iat", "nbf")}
        self.set_auto_validation(False).set_jwt_verify_options(cast(Any, unchecked))

    def fetch_public_key(self, key_set_url: str) -> Any:
        return self._keys.get(key_set_url, self._jwt["header"].get("kid"))

    def claims(self) -> Json:
        self.validate_jwt_format().validate_jwt_signature().validate_message()
        return dict(self.get_launch_data())


def accept_launch(
    book: Gradebook,
    settings: Settings,
    keys: PlatformKeys,
    form: Mapping[str, str],
    cookies: Mapping[str, str],
) -> Launch:
    """Check the launch that an LMS has posted, and record its nonce as used.

    The caller must check that the launch's course is the approved one.
    """
    if "error" in form:
        raise LaunchError(f"The LMS did not sign you in ({form['error'][:100]}). {_AGAIN}")
    try:
        state = signer(settings, "state").loads(form.get("state", ""), LOGIN_SECONDS)
    except BadData:
        raise LaunchError(f"This sign-in has expired, or did not begin here. {_AGAIN}") from None
    issuer, client_id, nonce = state
    if not (platform := settings.platform(issuer, client_id)):
        raise LaunchError("This LMS is no longer registered with this server.")
    try:
        claims = _Message(form.get("id_token", ""), settings.registration(platform), keys).claims()
        _check_claims(claims, platform, nonce)
        launch = _read_launch(claims, platform)
    except LtiException as error:
        raise LaunchError(f"The LMS's message is not valid: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise LaunchError("The LMS's message is not in the form that LTI 1.3 requires.") from None
    # Deep linking happens in a frame, where a browser may refuse cookies. It signs nobody in.
    if not launch.picking and nonce not in map(digest, cookies.values()):
        advice = "Allow cookies for this site, and open the link in a window of its own."
        raise LaunchError(
            f"This sign-in has been used already, or began in another browser. {advice}"
        )
    with book.writing():
        book.db.execute("DELETE FROM lti_nonces WHERE at < ?", [time.time() - _NONCE_SECONDS])
        statement = "INSERT OR IGNORE INTO lti_nonces VALUES (?, ?)"
        if not book.db.execute(statement, [nonce, time.time()]).rowcount:
            raise LaunchError(f"This sign-in has been used already. {_AGAIN}")
    return launch


def _check_claims(claims: Json, platform: Platform, nonce: str) -> None:
    """Refuse a signed token that is meant for another tool, another login or another time."""
    audience = [claims["aud"]] if isinstance(claims["aud"], str) else list(claims["aud"])
    party = claims.get("azp", audience[0] if len(audience) == 1 else None)
    is_ours = party == platform.client_id and party in audience
    if claims["iss"] != platform.issuer or not is_ours:
        raise LaunchError("The LMS's message is meant for another tool.")
    if claims["nonce"] != nonce:
        raise LaunchError(f"The LMS's message belongs to another sign-in. {_AGAIN}")
    start = max(float(claims["iat"]), float(claims.get("nbf", 0)))
    if not start - SKEW_SECONDS <= time.time() <= float(claims["exp"]) + SKEW_SECONDS:
        raise LaunchError(f"The LMS's message has expired, or a server's clock is wrong. {_AGAIN}")
    if (deployment := str(claims[f"{_CLAIM}deployment_id"])) not in platform.deployments:
        advice = "The instructor can add it on the LMS page."
        raise LaunchError(f"The deployment id {deployment} is not registered here. {advice}")


def _read_launch(claims: Json, platform: Platform) -> Launch:
    def claim(name: str) -> Json:
        return claims.get(name) or claims.get(_CLAIM + name) or {}

    def service(url: object, scopes: list[str]) -> Service | None:
        return Service(str(url), platform.client_id, sorted(scopes)) if url else None

    kind, context, grades = claims[f"{_CLAIM}message_type"], claim("context"), claim(_GRADES)
    if kind not in ("LtiResourceLinkRequest", "LtiDeepLinkingRequest"):
        raise LaunchError("guesskit does not take this kind of message from an LMS.")
    if not context.get("id"):
        raise LaunchError("Open guesskit from inside a course.")
    picking = claims[_PICKING] if kind == "LtiDeepLinkingRequest" else None
    if picking and not is_safe_address(picking["deep_link_return_url"]):
        raise LaunchError("The LMS wants its answer at an address that is not https.")
    scopes = [str(scope) for scope in grades.get("scope", ())]
    course = LmsCourse(
        platform.issuer,
        str(context["id"]),
        str(context.get("title") or context.get("label") or ""),
        service(claim(_MEMBERS).get("context_memberships_url"), []),
        service(grades.get("lineitems"), scopes),
    )
    as_listed = claims | {
        "user_id": claims["sub"],
        "roles": claims[f"{_CLAIM}roles"],
        "lis_person_sourcedid": claim("lis").get("person_sourcedid"),
        "ext_user_username": claim("ext").get("user_username"),
    }
    deployment, name = claims[f"{_CLAIM}deployment_id"], claim("custom").get("assignment") or ""
    column = service(grades.get("lineitem"), scopes)
    member, name = read_member(as_listed), str(name).strip()
    return Launch(platform, str(deployment), claims["nonce"], course, member, name, column, picking)


def sign_choice(
    settings: Settings, launch: Launch, url: str, name: str, title: str, points: float
) -> str:
    """Return the signed token that asks the LMS for a link to an assignment, and a column."""
    link = DeepLinkResource().set_title(title).set_url(url).set_custom_params({"assignment": name})
    if points:
        column = LineItem().set_label(title).set_score_maximum(points)
        link.set_lineitem(column.set_resource_id(name).set_tag(TAG))
    registration = settings.registration(launch.platform)
    answer = DeepLink(registration, launch.deployment, cast(Any, launch.picking))
    claims = answer.get_message_jwt([link]).items()
    return str(answer.encode_jwt({claim: value for claim, value in claims if value is not None}))
