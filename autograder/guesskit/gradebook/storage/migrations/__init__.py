"""Convert an older gradebook to the current format, which is the only one that other code knows.

`migrate` runs whenever a gradebook is opened. Some digests can be converted only with the course,
which may not be known by then, so `to_version_4.migrate_digests` runs once it is loaded.
"""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import error_at
from guesskit.gradebook.lms import Lms
from guesskit.gradebook.storage import database
from guesskit.gradebook.storage.migrations import people, to_version_3, to_version_4
from guesskit.gradebook.storage.store import Gradebook


def migrate(book: Gradebook, systems: Sequence[Lms]) -> None:
    """Create a new gradebook's tables, or copy an older one and convert it in one transaction."""
    path = book.folder / database.GRADEBOOK_FILE
    if _version(book.db, path) != database.VERSION:
        _convert(book, path, systems)
    people.link_again(book)


def _convert(book: Gradebook, path: Path, systems: Sequence[Lms]) -> None:
    db = book.db
    with database.transaction(db):
        version = _version(db, path)  # Another process may have converted it meanwhile.
        if version == 0:
            database.create_tables(db)
        elif version < database.VERSION:
            _keep_a_copy(db, path.with_suffix(f".v{version}.sqlite"))
            if version < 3:
                to_version_3.convert(book, systems)
            if version < 4:
                to_version_4.convert(book)
            database.create_tables(db)  # Version 5 only adds tables.
        db.execute(f"PRAGMA user_version = {database.VERSION}")


def _version(db: sqlite3.Connection, path: Path) -> int:
    """Return the format's version, or 0 for a new file. Refuse a file that cannot be converted."""
    with database.transaction(db, "BEGIN"):
        if not db.execute("SELECT 1 FROM sqlite_master").fetchall():
            return 0
        (version,) = db.execute("PRAGMA user_version").fetchone()
        (application,) = db.execute("PRAGMA application_id").fetchone()
    if application != database.APPLICATION_ID:
        raise error_at(path, None, "this is not guesskit's gradebook. Choose another folder.")
    if version > database.VERSION:
        message = f"this gradebook has format {version}, from a newer guesskit. Upgrade guesskit."
        raise error_at(path, None, message)
    return int(version)


def _keep_a_copy(db: sqlite3.Connection, copy: Path) -> None:
    try:
        write_atomically(copy, [db.serialize()], durable=True)
    except OSError as error:
        message = f"the old gradebook cannot be copied here before its upgrade ({error.strerror})."
        raise error_at(copy, None, f"{message} Fix that, and run the command again.") from None
