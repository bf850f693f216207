"""Open the gradebook's SQLite file, define its tables, and convert records to and from JSON."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import MISSING, fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from guesskit._util.errors import GuesskitError, error_at

T = TypeVar("T")

GRADEBOOK_FILE = "gradebook.sqlite"
VERSION = 5
APPLICATION_ID = 0x474B4954  # "GKIT"
_WAIT_SECONDS = 120
_RECORD = "id INTEGER PRIMARY KEY, data TEXT NOT NULL"
_BY_DIGEST = "digest TEXT PRIMARY KEY, data NOT NULL"
_TABLES = {
    # These tables are only appended to. A `work` column has the key of a hand-in's manifest, which
    # is the list of its files in `works`. The table `code` has the programs.
    "listings": _RECORD,
    "listed": f"{_RECORD}, listing INTEGER NOT NULL",
    "downloads": _RECORD,
    "hand_ins": "id INTEGER PRIMARY KEY, download INTEGER, row INTEGER, work TEXT",
    "decisions": f"{_RECORD}, number INTEGER, row INTEGER, receiver INTEGER",
    "reported": "id INTEGER PRIMARY KEY, row INTEGER, stage TEXT, state TEXT, score REAL,"
    " max_score REAL, at TEXT",
    **dict.fromkeys(("works", "originals", "code", "files", "results"), _BY_DIGEST),
    # These are worked out from the tables above and the course. `readings` has each hand-in's
    # entries, a `course` column has a fingerprint, and `facts` has the values of `Gradebook.meta`.
    "people": "key TEXT PRIMARY KEY, data TEXT NOT NULL",
    "readings": "work TEXT PRIMARY KEY, course TEXT, data TEXT NOT NULL",
    "gradings": "stage TEXT, code TEXT, course TEXT, data TEXT NOT NULL, PRIMARY KEY (stage, code)",
    "facts": "name TEXT PRIMARY KEY, data TEXT NOT NULL",
    # These belong to the course server. `receipts.py` describes the first two.
    "receipts": f"{_RECORD}, work TEXT, waiting TEXT NOT NULL, version INTEGER NOT NULL",
    "public_results": _RECORD,
    "links": "token TEXT PRIMARY KEY, row INTEGER NOT NULL, revoked TEXT",
    # `integrations/lti/` describes these, in `launch.py`, `members.py` and `outbox.py`.
    "lti_nonces": "nonce TEXT PRIMARY KEY, at REAL NOT NULL",
    "lti_users": "issuer TEXT, user TEXT, row INTEGER NOT NULL, PRIMARY KEY (issuer, user)",
    "lti_scores": "url TEXT, user TEXT, state TEXT, next_try REAL, data TEXT,"
    " PRIMARY KEY (url, user)",
}
_INDEXES = ["listed listing", "hand_ins row", "reported row"]
_INDEXES += ["decisions row", "decisions receiver", "decisions number"]
_INDEXES += ["lti_scores state"]
_INDEXES += ["receipts work", "receipts version", "receipts waiting"]


@contextmanager
def connect(folder: Path, create: bool) -> Iterator[sqlite3.Connection]:
    """Open the gradebook in `folder`, and turn SQLite's errors into messages for the user.

    It keeps SQLite's rollback journal, because a write-ahead log is unsafe on a network disk.
    """
    path = folder / GRADEBOOK_FILE
    if not create and not path.is_file():
        raise GuesskitError(f"{folder} holds no grades. Give the --out folder of `guesskit grade`.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise error_at(folder, None, f"this folder cannot be made ({error.strerror}).") from None
    try:
        with closing(sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        if not (message := explain_database_error(error)):
            raise
        raise error_at(path, None, message) from None


@contextmanager
def transaction(connection: sqlite3.Connection, begin: str = "BEGIN IMMEDIATE") -> Iterator[None]:
    """Commit all of a block or none of it. A nested block is part of the outer one."""
    if connection.in_transaction:
        yield
        return
    connection.execute(begin)
    with connection:
        yield


def create_tables(connection: sqlite3.Connection) -> None:
    """Create the tables and indexes that the gradebook does not have yet."""
    for name, columns in _TABLES.items():
        connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
    for table, column in map(str.split, _INDEXES):
        connection.execute(f"CREATE INDEX IF NOT EXISTS {table}_{column} ON {table} ({column})")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def explain_database_error(error: sqlite3.DatabaseError) -> str | None:
    """Return a message for an error that the user can put right, or None for a bug."""
    kept = "What was saved before is kept. Fix that, and run the same command again."
    damaged = "this gradebook is damaged. Restore it from a backup, or grade into a new folder."
    messages = {
        sqlite3.SQLITE_BUSY: f"another program has kept it locked for {_WAIT_SECONDS} s. {kept}",
        sqlite3.SQLITE_FULL: f"the disk is full. {kept}",
        sqlite3.SQLITE_IOERR: f"writing failed; the disk may be full, or over its quota. {kept}",
        sqlite3.SQLITE_READONLY: f"you may not write here. {kept}",
        sqlite3.SQLITE_CANTOPEN: f"it cannot be opened; you may not be able to write here. {kept}",
        sqlite3.SQLITE_CORRUPT: damaged,
        sqlite3.SQLITE_NOTADB: damaged,
    }
    return messages.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)


def as_json(value: object) -> str:
    """Return JSON in which each record lacks the fields that have their default values."""
    return json.dumps(value, default=non_default_fields, separators=(",", ":"))


def from_json(kind: type[T], text: str) -> T:
    # pydantic's own JSON parser refuses the lone surrogates that a file name may hold.
    return cast(T, _adapter(cast(Any, kind)).validate_python(json.loads(text)))


_adapter = cache(TypeAdapter)


def non_default_fields(record: Any) -> dict[str, Any]:
    """Return a dataclass's fields by name, without those that have their default values."""
    defaults = _defaults(record.__class__).items()
    return {name: value for name, default in defaults if (value := vars(record)[name]) != default}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    return {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(kind)
    }
