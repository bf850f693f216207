"""Give each student on a roster a personal link, and tell whose link a request has."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from guesskit._util.errors import error_at
from guesskit.gradebook.storage.records import Person
from guesskit.gradebook.storage.store import Gradebook, now
from guesskit.reports.exports.score_files import as_text, csv_bytes

LINKS_FILE = "links.csv"


def row_of_token(book: Gradebook, token: str) -> int | None:
    """Return the roster's row that a token belongs to, unless it is unknown or revoked."""
    query = "SELECT row FROM links WHERE token = ? AND revoked IS NULL"
    rows = book.db.execute(query, [token]).fetchall() if token.isascii() else []
    return rows[0][0] if rows else None


def issue_tokens(book: Gradebook, people: Iterable[Person]) -> dict[str, str]:
    """Return the token of each of these people who is on a roster, by their key.

    Someone who has never had one gets one now. Someone whose token was revoked is left out.
    """
    with book.writing():
        rows = book.db.execute("SELECT row, token, revoked FROM links ORDER BY rowid").fetchall()
        ever = {row for row, _, _ in rows}
        valid = {row: token for row, token, revoked in rows if not revoked}
        tokens = {}
        for person in (person for person in people if person.rosters):
            if own := sorted(valid.keys() & person.rows):
                tokens[person.key] = valid[own[0]]
            elif ever.isdisjoint(person.rows):
                tokens[person.key] = _new_token(book, person)
    return tokens


def revoke(book: Gradebook, person: Person, renew: bool = False) -> None:
    """Stop every link of a person from working. With `renew`, give them a new one."""
    with book.writing():
        statement = "UPDATE links SET revoked = ? WHERE row = ? AND revoked IS NULL"
        book.db.executemany(statement, [(now(), row) for row in person.rows])
        if renew:
            _new_token(book, person)


def _new_token(book: Gradebook, person: Person) -> str:
    token = secrets.token_urlsafe(24)
    # A person's rows begin with the newest roster's.
    book.db.execute("INSERT INTO links VALUES (?, ?, NULL)", [token, person.rows[0]])
    return token


def link_for(book: Gradebook, token: str) -> str:
    return f"{book.meta('server_url')}/student?token={token}"


def write_links(book: Gradebook) -> dict[str, str]:
    """Write links.csv, and return each student's link by their key."""
    with book.writing():  # The last writer's file is then the newest.
        tokens = issue_tokens(book, book.people())
        links = {key: link_for(book, token) for key, token in tokens.items()}
        rows = [(as_text(key), link) for key, link in links.items()]
        write_privately(book.folder / LINKS_FILE, csv_bytes([("student", "link"), *rows]))
    return links


def write_privately(path: Path, data: bytes) -> None:
    """Replace a file with one that only its owner can ever have read."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        draft.replace(path)
    except OSError as error:
        raise error_at(path, None, f"cannot be written ({error.strerror}).") from None
