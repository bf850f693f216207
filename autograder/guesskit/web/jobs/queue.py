"""Carry jobs and replies through Huey's storage, as signed JSON.

Each kind of job has a queue of its own, and all replies share one more. A queue may lose anything,
because the gradebook knows what is left to do.
"""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from huey.storage import SqliteStorage
from itsdangerous import BadSignature, Signer

from guesskit._util.digests import digest
from guesskit.gradebook.storage.database import as_json, from_json
from guesskit.web.jobs.messages import KINDS, QueuedJob, Reply

T = TypeVar("T")
_REPLIES = "replies"


@dataclass(frozen=True)
class QueueSettings:
    """These are the queue's credentials."""

    url: str = field(repr=False)  # It is the path of an SQLite file.
    key: str = field(repr=False)  # It signs every message.


class JobQueue:
    def __init__(self, settings: QueueSettings) -> None:
        self._key = settings.key
        prefix = f"guesskit{digest(settings.key, 12)}"  # Several courses can share one service.
        self._queues = {name: _open(settings.url, prefix + name) for name in (*KINDS, _REPLIES)}

    def send(self, job: QueuedJob) -> None:
        self._put(job.kind, job)

    def take(self, kinds: Iterable[str]) -> QueuedJob | None:
        """Remove and return the oldest job of the first of these kinds that has one."""
        return next(filter(None, (self._get(kind, QueuedJob) for kind in kinds)), None)

    def reply(self, reply: Reply) -> None:
        self._put(_REPLIES, reply)

    def take_reply(self) -> Reply | None:
        return self._get(_REPLIES, Reply)

    def length(self, kind: str) -> int:
        return int(self._queues[kind].queue_size())

    def clear(self) -> None:
        for queue in self._queues.values():
            queue.flush_queue()

    def _signer(self, name: str) -> Signer:
        """Return a queue's own signer, so that a job cannot be passed off as a reply."""
        return Signer(self._key, salt=name, key_derivation="hmac", digest_method=hashlib.sha256)

    def _put(self, name: str, message: object) -> None:
        self._queues[name].enqueue(self._signer(name).sign(as_json(message)))

    def _get(self, name: str, kind: type[T]) -> T | None:
        while data := self._queues[name].dequeue():
            try:
                return from_json(kind, self._signer(name).unsign(bytes(data)).decode())
            except BadSignature:
                logging.warning("A message in the queue was dropped, since its signature is wrong.")
        return None


def _open(url: str, name: str) -> Any:
    return SqliteStorage(name, url, fsync=False, timeout=30)
