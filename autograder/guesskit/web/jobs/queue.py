"""Carry orders and statuses through Huey's storage, as signed JSON.

Each worker has a queue of its own, and all share one more for their statuses. A queue may lose
anything, because the gradebook knows what is left to do.
"""

import hashlib
import logging
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from huey.storage import PostgresStorage, RedisStorage, SqliteStorage
from itsdangerous import BadSignature, Signer

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.database import as_json, from_json
from guesskit.web.jobs.credentials import POSTGRES, REDIS, SQLITE, QueueSettings
from guesskit.web.jobs.messages import Order, Status

T = TypeVar("T")
_STATUSES = "statuses"
_WAIT_SECONDS = 10
# A library's error may quote the address or the password, so it is never shown. The words in it
# only choose one of these causes.
_CAUSES = {
    ("authenticat", "password", "noauth"): "it refuses the user or the password",
    ("refused", "closed", "reset", "terminat", "starting up", "shutting", "loading"): "it is down",
    ("timeout", "timed out", "locked"): "it does not answer",
    ("resolve", "name or service", "nodename", "name resolution"): "its host's name is not known",
    ("permission", "readonly", "read only"): "writing to it is not allowed",
    ("does not exist",): "its database does not exist",
    ("certificate", "ssl"): "its TLS connection fails",
    ("disk", "memory"): "it has no room left",
}


class QueueDown(GuesskitError):
    """The queue cannot be used at the moment. The next call connects again."""


class JobQueue:
    """This is one process's connection to the queue. It connects when it is first used."""

    def __init__(self, settings: QueueSettings) -> None:
        self._settings = settings
        self._prefix = f"guesskit{digest(settings.key, 12)}"  # Courses can share one service.
        self._queues: dict[str, Any] = {}
        self._inode = 0  # This identifies the SQLite file that is open.

    def send(self, worker: str, order: Order) -> None:
        self._put(worker, order)

    def take_order(self, worker: str) -> Order | None:
        return self._get(worker, Order)

    def report(self, status: Status) -> None:
        self._put(_STATUSES, status)

    def take_status(self) -> Status | None:
        return self._get(_STATUSES, Status)

    def count_statuses(self) -> int:
        return int(self._call(_STATUSES, "queue_size"))

    def forget(self, worker: str) -> None:
        """Remove the orders for a worker that has ended."""
        self._call(worker, "flush_queue")
        self._queues.pop(worker).close()

    def close(self) -> None:
        while self._queues:
            with suppress(Exception):
                self._queues.popitem()[1].close()

    def _signer(self, name: str) -> Signer:
        """Return a queue's own signer, so that its messages are invalid in any other queue."""
        key = self._settings.key
        return Signer(key, salt=name, key_derivation="hmac", digest_method=hashlib.sha256)

    def _put(self, name: str, message: object) -> None:
        self._call(name, "enqueue", self._signer(name).sign(as_json(message)))

    def _get(self, name: str, kind: type[T]) -> T | None:
        while (data := self._call(name, "dequeue")) is not None:
            try:
                return from_json(kind, self._signer(name).unsign(data).decode())
            except (BadSignature, TypeError):
                logging.warning("A message in the queue was dropped, since its signature is wrong.")
            except ValueError:
                logging.warning(
                    "A message was dropped, since another release of guesskit wrote it."
                )
        return None

    def _call(self, name: str, method: str, *arguments: object) -> Any:
        """Call a method of Huey's storage. Raise `QueueDown`, which shows no credentials."""
        try:
            if self._settings.service == SQLITE:
                self._check_sqlite_file()
            if name not in self._queues:
                self._queues[name] = _open(self._settings, self._prefix + name)
            return getattr(self._queues[name], method)(*arguments)
        except Exception as error:
            self.close()
            cause = self._recover(error)
        raise QueueDown(f"The {self._settings.service} queue cannot be used: {cause}.")

    def _check_sqlite_file(self) -> None:
        """Make the SQLite file if it is missing, and connect again if it has been replaced."""
        path = Path(self._settings.url)
        if not path.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            path.touch(0o600)
            self.close()
        if (inode := path.stat().st_ino) != self._inode:
            self.close()
            self._inode = inode

    def _recover(self, error: Exception) -> str:
        """Remove an SQLite file that is damaged, and return the error's cause in our own words."""
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            with suppress(OSError):
                Path(self._settings.url).unlink()
            return "its file was damaged, and has been replaced"
        text = str(error).lower()
        found = (cause for words, cause in _CAUSES.items() if any(word in text for word in words))
        other = f"its library raises {type(error).__name__}, so its address may be wrong"
        return next(found, other)


def _open(settings: QueueSettings, name: str) -> Any:
    url = settings.url
    if settings.service == REDIS:
        url += f"{'&' if '?' in url else '?'}socket_timeout={_WAIT_SECONDS}"
        return RedisStorage(name, blocking=False, url=url)
    if settings.service == POSTGRES:
        waits = {"connect_timeout": _WAIT_SECONDS, "keepalives_idle": _WAIT_SECONDS}
        waits["tcp_user_timeout"] = _WAIT_SECONDS * 1000
        return PostgresStorage(name, url, blocking=False, **waits)
    # A write-ahead log is mapped into memory, where damage to it would crash the whole server.
    return SqliteStorage(name, url, fsync=False, journal_mode=None, timeout=_WAIT_SECONDS)
