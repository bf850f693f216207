"""The SQLite file in the output folder. Transactions are short, so that writers can take turns."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import MISSING, fields
from functools import cache
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at

GRADEBOOK_FILE = "gradebook.sqlite"
VERSION = 3
APPLICATION_ID = 0x474B4954  # "GKIT"
_WAIT_SECONDS = 120
_RECORD = "id INTEGER PRIMARY KEY, data TEXT NOT NULL"
_BY_DIGEST = "digest TEXT PRIMARY KEY, data NOT NULL"
_TABLES = {
    # Appended to, and never changed.
    "listings": _RECORD,
    "listed": f"{_RECORD}, listing INTEGER NOT NULL",
    "downloads": _RECORD,
    "hand_ins": "id INTEGER PRIMARY KEY, download INTEGER, row INTEGER, work TEXT",
    "decisions": f"{_RECORD}, number INTEGER, row INTEGER, receiver INTEGER",
    "reported": "id INTEGER PRIMARY KEY, row INTEGER, stage TEXT, state TEXT, score REAL,"
    " max_score REAL, at TEXT",
    **dict.fromkeys(("works", "originals", "code", "files", "results"), _BY_DIGEST),
    # Worked out from those and the course.
    "people": "key TEXT PRIMARY KEY, data TEXT NOT NULL",
    "readings": "work TEXT PRIMARY KEY, course TEXT, data TEXT NOT NULL",
    "gradings": "stage TEXT, code TEXT, course TEXT, data TEXT NOT NULL, PRIMARY KEY (stage, code)",
    "facts": "name TEXT PRIMARY KEY, data TEXT NOT NULL",
}
_INDEXES = ["listed listing", "hand_ins row", "reported row"]
_INDEXES += ["decisions row", "decisions receiver", "decisions number"]


@contextmanager
def connect(folder: Path, create: bool) -> Iterator[sqlite3.Connection]:
    """With a rollback journal, which unlike a write-ahead log is safe on a network's disk."""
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
def transaction(connection: sqlite3.Connection, begin: str) -> Iterator[None]:
    """All or nothing, even if the process is killed. Inside another, it is part of that one."""
    if connection.in_transaction:
        yield
        return
    connection.execute(begin)
    with connection:
        yield


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    """0 for a new file."""
    with transaction(connection, "BEGIN"):
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            return 0
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != APPLICATION_ID:
        raise error_at(path, None, "this is not guesskit's gradebook. Choose another folder.")
    if version > VERSION:
        message = f"this gradebook has format {version}, from a newer guesskit. Upgrade guesskit."
        raise error_at(path, None, message)
    return int(version)


def create_tables(connection: sqlite3.Connection) -> None:
    for name, columns in _TABLES.items():
        connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
    for table, column in map(str.split, _INDEXES):
        connection.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
    connection.execute(f"PRAGMA user_version = {VERSION}")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def as_json(value: object) -> str:
    """Records without the fields that are at their defaults."""
    return json.dumps(value, default=_filled, separators=(",", ":"))


def _filled(record: Any) -> dict[str, Any]:
    defaults = _defaults(record.__class__)
    return {name: value for name, value in vars(record).items() if value != defaults[name]}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    return {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(kind)
    }


def explain_database_error(error: sqlite3.DatabaseError) -> str | None:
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
