"""Give each student on a roster a personal link, and tell whose link a request has."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from guesskit._util.atomic import write_privately
from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.storage.records import LTI_ID, Person
from guesskit.gradebook.storage.store import Gradebook, now
from guesskit.instructor.folder import open_folder
from guesskit.reports.exports.score_files import as_text, csv_bytes

LINKS_FILE, MAIL_MERGE_FILE = "links.csv", "mail-merge.csv"


def row_of_token(book: Gradebook, token: str) -> int | None:
    """Return the roster's row that a token belongs to, unless it is unknown or revoked."""
    query = "SELECT row FROM links WHERE token = ? AND revoked IS NULL"
    rows = book.db.execute(query, [token]).fetchall() if token.isascii() else []
    return rows[0][0] if rows else None


def holds_link(book: Gradebook, person: Person, data: bytes) -> bool:
    """Return whether some data has the token of a link of this person's that still works."""
    query = "SELECT token FROM links WHERE row = ? AND revoked IS NULL"
    found = (one for row in person.rows for one in book.db.execute(query, [row]).fetchall())
    return any(token.encode() in data for (token,) in found)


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


def token_for_sign_in(book: Gradebook, person: Person, user: str) -> str | None:
    """Return the token for a person who signs in as this LMS user, or None if theirs is revoked.

    The token belongs to one of that user's own rows. So if the user was joined to a classmate by
    mistake, it gives no access to the classmate's work once the two are separated.
    """
    listed = book.listed(person.rows)
    own = replace(
        person, rows=[r for r in person.rows if listed[r].student.ids.get(LTI_ID) == user]
    )
    with book.writing():
        if not issue_tokens(book, [person]):
            return None
        return issue_tokens(book, [own]).get(own.key) or _new_token(book, own)


def revoke(book: Gradebook, person: Person, renew: bool = False) -> None:
    """Stop every link of a person from working. With `renew`, give them a new one."""
    with book.writing():
        issue_tokens(book, [person])  # Without a revoked link, they would be given a new one later.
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


def current_links(book: Gradebook, people: Iterable[Person]) -> dict[str, str]:
    """Return these people's links by their keys. See `issue_tokens` for who has one."""
    start = link_for(book, "")
    return {key: start + token for key, token in issue_tokens(book, people).items()}


def write_links(book: Gradebook, for_mail_merge: bool = False) -> dict[str, str]:
    """Write links.csv, and return each student's link by their key.

    Once the file for a mail merge has been asked for, it is kept up to date too.
    """
    with book.writing():  # The lock keeps an older list from overwriting a newer one.
        links = current_links(book, people := book.people())
        rows = [(as_text(key), link) for key, link in links.items()]
        write_privately(book.folder / LINKS_FILE, csv_bytes([("student", "link"), *rows]))
        if for_mail_merge or (book.folder / MAIL_MERGE_FILE).exists():
            write_privately(book.folder / MAIL_MERGE_FILE, mail_merge_table(people, links))
    return links


def mail_merge_table(people: Iterable[Person], links: Mapping[str, str]) -> bytes:
    """Return a CSV file with the name and the email address beside each student's link."""
    rows = [
        [*map(as_text, (one.key, one.name, one.ids.get("email", ""))), links[one.key]]
        for one in people
        if one.key in links
    ]
    return csv_bytes([("student", "name", "email", "link"), *rows])


def run_links(
    folder: Path, to_revoke: Sequence[str], to_renew: Sequence[str], for_mail_merge: bool
) -> Iterator[str]:
    """Do what `guesskit links` asks, and yield the lines to print. They hold no link."""
    with open_folder(folder) as book, book.writing():
        if not book.is_served:
            raise GuesskitError(f"There are no links yet. Run `guesskit serve {folder}` first.")
        people = [person for person in book.people() if person.rosters]
        revoked, renewed = (
            {person.key: person for name in names for person in find_people(name, people)}
            for names in (to_revoke, to_renew)
        )
        for key in revoked.keys() & renewed.keys():
            raise GuesskitError(f"Give either --revoke or --renew for {revoked[key].label}.")
        for key, person in (revoked | renewed).items():
            revoke(book, person, renew=key in renewed)
        links = write_links(book, for_mail_merge)
    yield from (f"{person.label} can no longer use their link." for person in revoked.values())
    yield from (f"{person.label} has a new link. Send it to them." for person in renewed.values())
    yield f"The links of {count_of(len(links), 'student')} are in {folder / LINKS_FILE}."
    if for_mail_merge:
        yield f"They are also in {folder / MAIL_MERGE_FILE}, with names and email addresses."
        if lacking := [p.label for p in people if p.key in links and "email" not in p.ids]:
            yield f"No roster has an email address for {join_names(lacking, limit=5)}."
    if without := [person.label for person in people if person.key not in links]:
        yield f"These have no link until you use --renew: {join_names(without, limit=10)}."
