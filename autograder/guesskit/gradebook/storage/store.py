"""Append records to the gradebook, and read them back."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.database import as_json, from_json, transaction
from guesskit.gradebook.storage.receipts import ReceiptStore
from guesskit.gradebook.storage.records import (
    THE_CLASS,
    Decision,
    HandIn,
    HandInEntry,
    Listing,
    ListingRow,
    Person,
    ReportedScore,
    RosterStatus,
    StoredDownload,
    Student,
)

Rows = Collection[int] | None  # the numbers of the records to read; None does not filter


@dataclass(frozen=True)
class Records:
    """The gradebook at one moment, or the part that concerns some rows. Keys are record numbers."""

    listings: dict[int, Listing]
    downloads: dict[int, StoredDownload]
    listed: dict[int, ListingRow]
    hand_ins: dict[int, HandIn]
    entries: dict[str, list[HandInEntry]]  # by the key of a hand-in's manifest
    decisions: dict[int, Decision]
    # Earlier releases spent free late days on each assignment, even if two had one deadline. The
    # migration sets this for their gradebooks, and the next run of the grader clears it and lists
    # each score that changes. It cannot be converted away: scores are computed and not stored, so
    # without it a score that is already in the LMS would change as soon as the file was opened.
    separate_free_days: bool = False
    fetched: dict[str, str] = field(default_factory=dict)  # when each stage's download was graded
    under_marks: dict[str, float] = field(default_factory=dict)  # See `StageScore.under_marks`.
    clocks_ahead: dict[str, int] = field(default_factory=dict)  # See `worksheet_zones.note_zone`.
    # By stage, these are the deadlines and extensions that the LMS's file had at the last export.
    exported_deadlines: dict[str, list[str]] = field(default_factory=dict)
    is_whole: bool = False  # These are the records of the whole class.
    is_served: bool = False  # A course server has run on this gradebook.


class Gradebook:
    """An open gradebook. Records are only appended, and are known by their numbers."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.db = connection
        self.folder = folder
        self.blobs = BlobStore(connection)
        self.receipts = ReceiptStore(connection)

    def writing(self) -> AbstractContextManager[None]:
        """Begin a transaction. Other writers wait for its end, so what it reads stays true."""
        return transaction(self.db)

    def meta(self, name: str, default: Any = None) -> Any:
        """Return a named JSON value, such as the course's path or a cached result."""
        rows = self.db.execute("SELECT data FROM facts WHERE name = ?", [name]).fetchall()
        return json.loads(rows[0][0]) if rows else default

    def set_meta(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", [name, as_json(value)])

    @property
    def is_served(self) -> bool:
        """Return whether a course server has run here. Closing then releases grades to students."""
        return bool(self.meta("server_url"))

    def generation(self) -> tuple[object, ...]:
        """Return a value that changes with each run, repair or change of people, but not a mark."""
        query = "SELECT (SELECT max(id) FROM downloads), (SELECT max(id) FROM listed)"
        return *self.db.execute(query).fetchall()[0], *map(self.meta, ("runs", "searches", "links"))

    def put_listing(self, listing: Listing) -> int:
        """Store a listing unless an equal one is there already, and return its number."""
        known = {other: number for number, other in self.listings().items()}
        return known.get(listing) or self._append("listings (data)", as_json(listing))

    def put_rows(
        self, listing: int, rows: Iterable[tuple[Student, RosterStatus | None]]
    ) -> list[int]:
        """Store those rows that the listing does not have yet. Return the numbers of all."""
        query = "SELECT data, id FROM listed WHERE listing = ?"
        known = dict(self.db.execute(query, [listing]).fetchall())
        texts = [as_json(ListingRow(listing, *row)) for row in rows]
        for text in texts:
            if text not in known:
                known[text] = self._append("listed (data, listing)", text, listing)
        return [known[text] for text in texts]

    def put_download(self, download: StoredDownload) -> int:
        return self._append("downloads (data)", as_json(download))

    def put_hand_in(self, hand_in: HandIn) -> int:
        return self._append("hand_ins (download, row, work)", *astuple(hand_in))

    def put_decisions(self, decisions: Iterable[Decision], by: str, why: str, at: str) -> int:
        """Store decisions as one change in the history, and return that change's number."""
        (last,) = self.db.execute("SELECT max(number) FROM decisions").fetchall()[0]
        number: int = (last or 0) + 1
        for decision in decisions:
            text = as_json(replace(decision, by=by, at=at, why=decision.why or why, number=number))
            columns = "decisions (data, number, row, receiver)"
            self._append(columns, text, number, decision.row, decision.to)
        return number

    def put_reported(self, scores: Iterable[ReportedScore]) -> None:
        statement = "INSERT INTO reported VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        self.db.executemany(statement, map(astuple, scores))

    def set_people(self, people: Iterable[Person]) -> None:
        self.db.execute("DELETE FROM people")
        rows = ((person.key, as_json(person)) for person in people)
        self.db.executemany("INSERT INTO people VALUES (?, ?)", rows)
        self.set_meta("links", self.meta("links", 0) + 1)

    def people(self) -> list[Person]:
        rows = self.db.execute("SELECT data FROM people ORDER BY key").fetchall()
        return [from_json(Person, data) for (data,) in rows]

    def listings(self) -> dict[int, Listing]:
        return {n: from_json(Listing, data) for n, data in self._select("listings")}

    def downloads(self) -> dict[int, StoredDownload]:
        return {n: from_json(StoredDownload, data) for n, data in self._select("downloads")}

    def listed(self, rows: Rows = None) -> dict[int, ListingRow]:
        return {n: from_json(ListingRow, data) for n, data in self._select("listed", id=rows)}

    def rows_in(self, listing: int) -> list[ListingRow]:
        return [
            from_json(ListingRow, data) for _, data in self._select("listed", listing=[listing])
        ]

    def hand_ins(
        self, rows: Rows = None, numbers: Rows = None, downloads: Rows = None
    ) -> dict[int, HandIn]:
        columns = "download, row, work"
        found = self._select("hand_ins", columns, row=rows, id=numbers, download=downloads)
        return {number: HandIn(*values) for number, *values in found}

    def entries(self, manifests: Collection[str]) -> dict[str, list[HandInEntry]]:
        """Return the entries that were found in the hand-ins with these manifests."""
        found = self._select("readings", "work, data", work=manifests)
        return {key: from_json(list[HandInEntry], data) for _, key, data in found}

    def decisions(self, rows: Rows = None, numbers: Rows = None) -> dict[int, Decision]:
        """Return the decisions about these rows and the whole class, or those with `numbers`."""
        rows = None if rows is None else [*rows, THE_CLASS]
        found = self._select("decisions", row=rows, receiver=rows, number=numbers)
        return {n: from_json(Decision, data) for n, data in found}

    def decisions_after(self, key: int) -> dict[int, Decision]:
        found = self.db.execute("SELECT id, data FROM decisions WHERE id > ?", [key]).fetchall()
        return {n: from_json(Decision, data) for n, data in found}

    def reported(self, rows: Rows = None) -> dict[int, list[tuple[int, ReportedScore]]]:
        """Return each row's reported scores with their record numbers, oldest first."""
        found = defaultdict(list)
        columns = "row, stage, state, score, max_score, at"
        for n, *values in self._select("reported", columns, row=rows):
            found[values[0]].append((n, ReportedScore(*values)))
        return found

    def records(self, rows: Rows = None) -> Records:
        """Return all that the scores of these rows depend on.

        This needs no lock, because each record is read before the older ones that it refers to.
        """
        decisions = self.decisions(rows)
        moved = [n for d in decisions.values() for n in d.details.get("hand_ins", ())]
        hand_ins = self.hand_ins(rows, None if rows is None else moved)
        named = None if rows is None else {*rows, *(hand_in.row for hand_in in hand_ins.values())}
        listed, downloads = self.listed(named), self.downloads()
        entries = self.entries({hand_in.manifest for hand_in in hand_ins.values()})
        separate = self.meta("separate_free_days", False)
        names = "fetched", "under_marks", "clocks_ahead", "exported_deadlines"
        facts = {name: self.meta(name, {}) for name in names}
        found = self.listings(), downloads, listed, hand_ins, entries, decisions
        return Records(*found, separate, **facts, is_whole=rows is None, is_served=self.is_served)

    def _append(self, table: str, *values: object) -> int:
        marks = ", ".join("?" * len(values))
        return self.db.execute(f"INSERT INTO {table} VALUES ({marks})", values).lastrowid or 0

    def _select(
        self, table: str, columns: str = "data", **any_of: Collection[object] | None
    ) -> Sequence[Any]:
        """Return the id and `columns` of each record that has a wanted value in any named column.

        A column whose values are None is ignored. If all are, every record is returned.
        """
        wanted = {
            name: json.dumps([*values]) for name, values in any_of.items() if values is not None
        }
        tests = " OR ".join(f"{name} IN (SELECT value FROM json_each(:{name}))" for name in wanted)
        query = f"SELECT rowid, {columns} FROM {table} WHERE {tests or 1} ORDER BY rowid"
        return self.db.execute(query, wanted).fetchall()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
