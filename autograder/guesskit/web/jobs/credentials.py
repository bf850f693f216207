"""Read and write the queue's credentials: its address, and the key that signs its messages.

They come from the environment, or from a file of `NAME=value` lines. No error shows them.
"""

import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.text import decode

ADDRESS, KEY = "GUESSKIT_QUEUE", "GUESSKIT_QUEUE_KEY"
CREDENTIALS_FILE = "worker.env"
REDIS, POSTGRES, SQLITE = "Redis", "PostgreSQL", "SQLite"
_SERVICES = {"redis": REDIS, "rediss": REDIS, "postgresql": POSTGRES, "postgres": POSTGRES}
# Each service needs a library, which an extra of guesskit installs.
_LIBRARIES = {REDIS: ("redis", "redis"), POSTGRES: ("psycopg", "postgres")}
_SHORTEST_KEY = 32


@dataclass(frozen=True)
class QueueSettings:
    """These are the queue's credentials. Either is empty while it is not known."""

    url: str = field(repr=False)  # For SQLite, it is the path of the file.
    key: str = field(repr=False)

    @property
    def service(self) -> str:
        return _SERVICES.get(self.url.partition("://")[0], SQLITE)

    def as_file(self) -> bytes:
        return f"{ADDRESS}={self.url}\n{KEY}={self.key}\n".encode()


def read_credentials(file: Path | None, address: str = "") -> QueueSettings:
    """Return the credentials in a file, or else this address, or else those of the environment.

    They are taken out of the environment, so that no other process inherits them.
    """
    found = {name: os.environ.pop(name, "").strip() for name in (ADDRESS, KEY)}
    found |= _read_file(file) if file else {}
    settings = QueueSettings(address or found[ADDRESS], found[KEY])
    if (settings.url or file) and (settings.service == SQLITE or len(settings.url.split()) > 1):
        raise GuesskitError(
            "The queue's address must begin with redis://, rediss:// or postgresql://, and have no "
            "spaces."
        )
    if 0 < len(settings.key) < _SHORTEST_KEY:
        raise GuesskitError(f"{KEY} must have at least {_SHORTEST_KEY} characters.")
    library, extra = _LIBRARIES.get(settings.service, ("sqlite3", ""))
    if not find_spec(library):
        raise GuesskitError(f"A {settings.service} queue needs: pip install 'guesskit[{extra}]'")
    return settings


def _read_file(path: Path) -> dict[str, str]:
    """Return a file's values by name. A line with only a URL is taken as the queue's address."""
    try:
        text, mode = decode(path.read_bytes()), path.stat().st_mode
    except OSError as error:  # The path is not shown, since it may be a mistyped address.
        message = f"The file with the queue's credentials cannot be read ({error.strerror})."
        raise GuesskitError(message) from None
    if mode & 0o077:
        raise error_at(path, None, f"others can open this file. Run: chmod 600 {path}")
    found = {}
    for line in map(str.strip, text.splitlines()):
        name, _, value = line.partition("=")
        if name in (ADDRESS, KEY):
            found[name] = value
        elif "://" in name and not line.startswith("#"):
            found[ADDRESS] = line
    return found
