"""Store what connects a gradebook to an LMS: our key, the registrations, the course, its columns.

LTI calls the LMS a *platform*, its course a *context*, and a column of grades a *line item*.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pylti1p3.registration import Registration

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.database import as_json, from_json
from guesskit.gradebook.storage.store import Gradebook
from guesskit.integrations.online.session import is_loopback


@dataclass(frozen=True)
class Platform:
    """These are the details that an LMS gives when guesskit is registered in it."""

    issuer: str
    client_id: str
    deployments: list[str]
    login_url: str
    token_url: str
    keys_url: str
    audience: str = ""  # the audience of a request for a token, if it is not `token_url`


@dataclass(frozen=True)
class Service:
    """This is the URL of an LMS's service, with the client id and scopes needed to call it."""

    url: str
    client_id: str
    scopes: list[str]


@dataclass(frozen=True)
class LmsCourse:
    issuer: str
    id: str
    title: str = ""
    members: Service | None = None
    columns: Service | None = None

    def is_same(self, other: "LmsCourse | None") -> bool:
        return other is not None and (self.issuer, self.id) == (other.issuer, other.id)


@dataclass
class Column:
    """This is a column of grades in the LMS, for one of our assignments."""

    service: Service
    assignment: str
    listed_for: str = ""  # the assignment that the LMS's list of columns last gave for it
    label: str = ""
    maximum: float | None = None  # It is None until the column has been read.
    is_gone: bool = False


@dataclass
class Settings:
    private_key: str = ""  # in PEM
    platforms: list[Platform] = field(default_factory=list)
    course: LmsCourse | None = None  # the course that a marker has approved
    columns: list[Column] = field(default_factory=list)

    @property
    def public_key(self) -> str:
        form = serialization.PublicFormat.SubjectPublicKeyInfo
        key = _loaded(self.private_key).public_key()
        return key.public_bytes(serialization.Encoding.PEM, form).decode()

    @property
    def key_set(self) -> dict[str, Any]:
        """Return the public key as a JSON Web Key Set, which is empty until the key is made."""
        return {"keys": [Registration.get_jwk(self.public_key)] if self.private_key else []}

    def platform(self, issuer: str, client_id: str) -> Platform | None:
        own = (one for one in self.platforms if (one.issuer, one.client_id) == (issuer, client_id))
        return next(own, None)

    def registration(self, platform: Platform) -> Registration:
        """Return a platform in the form that pylti1p3 needs."""
        made = Registration().set_issuer(platform.issuer).set_client_id(platform.client_id)
        made.set_key_set_url(platform.keys_url).set_auth_token_url(platform.token_url)
        made.set_auth_audience(platform.audience).set_tool_public_key(self.public_key)
        # PyJWT gets the loaded key, because it would parse a PEM text again for each signature.
        return made.set_tool_private_key(cast(str, _loaded(self.private_key)))

    def column(self, url: str) -> Column | None:
        return next((one for one in self.columns if one.service.url == url), None)

    def column_for(self, assignment: str) -> Column | None:
        """Return the column that gets an assignment's scores, which is the first of its columns."""
        own = (one for one in self.columns if one.assignment == assignment and not one.is_gone)
        return next(own, None)

    def update_from_launch(self, seen: LmsCourse, column: Service | None, assignment: str) -> None:
        """Store the services' and the column's URLs from a launch, if its course is approved."""
        if not (self.course and self.course.is_same(seen)):
            return

        def best(old: Service | None, new: Service | None) -> Service | None:
            # In Open edX each link has a registration and addresses of its own, and any will do.
            if old and self.platform(seen.issuer, old.client_id):
                return new if new and new.url == old.url else old
            return new or old

        old = self.course
        members, columns = best(old.members, seen.members), best(old.columns, seen.columns)
        self.course = LmsCourse(seen.issuer, seen.id, seen.title or old.title, members, columns)
        if column and assignment:
            self.assign_column(column, assignment)

    def assign_column(self, service: Service, assignment: str) -> Column:
        """Note which assignment a column is for. It goes after that assignment's other columns."""
        column = self.column(service.url) or Column(service, "")
        if column.assignment != assignment:
            self.columns = [*(one for one in self.columns if one is not column), column]
        column.service, column.assignment, column.is_gone = service, assignment, False
        return column


def read_settings(book: Gradebook) -> Settings:
    return from_json(Settings, as_json(book.meta("lti", {})))


@contextmanager
def changing_settings(book: Gradebook) -> Iterator[Settings]:
    """Yield the settings in a transaction, and store them at its end."""
    with book.writing():
        yield (settings := read_settings(book))
        book.set_meta("lti", settings)


def make_key(book: Gradebook) -> None:
    """Give the gradebook its key pair, unless it has one."""
    if read_settings(book).private_key:
        return
    form, plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    key = rsa.generate_private_key(65537, 2048)
    with changing_settings(book) as settings:
        text = key.private_bytes(serialization.Encoding.PEM, form, plain).decode()
        settings.private_key = settings.private_key or text


def register(book: Gradebook, platform: Platform) -> None:
    """Check and store a registration. It replaces one with the same issuer and client id."""
    needed = {"issuer": platform.issuer, "client id": platform.client_id}
    for name, value in (needed | {"deployment id": platform.deployments}).items():
        if not value:
            raise GuesskitError(f"The {name} is missing.")
    for url in (platform.login_url, platform.token_url, platform.keys_url):
        if not is_safe_address(url):
            raise GuesskitError(f"`{url or ' '}` is not an address that begins with `https://`.")
    make_key(book)
    with changing_settings(book) as settings:
        old = settings.platform(platform.issuer, platform.client_id)
        settings.platforms = [*(one for one in settings.platforms if one != old), platform]


def is_safe_address(url: str) -> bool:
    """Return whether an address is encrypted, or else does not leave this machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = parts.scheme == "http" and is_loopback(url)
    return url.isprintable() and bool(parts.hostname) and (parts.scheme == "https" or is_local)


@cache
def _loaded(private_key: str) -> rsa.RSAPrivateKey:
    return cast(rsa.RSAPrivateKey, serialization.load_pem_private_key(private_key.encode(), None))
