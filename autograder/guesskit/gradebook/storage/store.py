"""Append the gradebook's records, and read them back."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.database import as_json, transaction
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
    entry_from_dict,
)
from guesskit.results.records import Doubt

Rows = Collection[int] | None  # of listings; None for all


@dataclass(frozen=True)
class Records:
    """The gradebook at one moment: all of it, or what bears on some rows. Each by its number."""

    listings: dict[int, Listing]
    downloads: dict[int, StoredDownload]
    listed: dict[int, ListingRow]
    hand_ins: dict[int, HandIn]
    readings: dict[str, list[HandInEntry]]  # by work
    decisions: dict[int, Decision]
    # Whether stages with one deadline spend free days once. It is set by a run of the grader, so
    # that no reported score moves without being listed.
    shares_free_days: bool = True


class Gradebook:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._db = connection
        self.folder = folder
        self.blobs = BlobStore(connection)

    def writing(self) -> AbstractContextManager[None]:
        """Other writers wait until this ends, so what is read in it still holds."""
        return transaction(self._db, "BEGIN IMMEDIATE")

    def fact(self, name: str, default: Any = None) -> Any:
        rows = self._db.execute("SELECT data FROM facts WHERE name = ?", [name]).fetchall()
        return json.loads(rows[0][0]) if rows else default

    def set_fact(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", [name, as_json(value)])

    def generation(self) -> tuple[object, ...]:
        """It changes with every run of the grader, and with no decision."""
        query = "SELECT (SELECT max(id) FROM downloads), (SELECT max(id) FROM listed)"
        return *self._db.execute(query).fetchall()[0], self.fact("runs")

    def put_listing(self, listing: Listing) -> int:
        """Its number, which is that of an equal one if there is one."""
        known = {other: number for number, other in self.listings().items()}
        return known.get(listing) or self._append("listings (data)", as_json(listing))

    def put_listed(
        self, listing: int, rows: Iterable[tuple[Student, RosterStatus | None]]
    ) -> list[int]:
        query = "SELECT data, id FROM listed WHERE listing = ?"
        known, numbers = dict(self._db.execute(query, [listing]).fetchall()), []
        for text in (as_json(ListingRow(listing, *row)) for row in rows):
            if text not in known:
                known[text] = self._append("listed (data, listing)", text, listing)
            numbers.append(known[text])
        return numbers

    def put_download(self, download: StoredDownload) -> int:
        return self._append("downloads (data)", as_json(download))

    def put_hand_in(self, hand_in: HandIn) -> int:
        return self._append("hand_ins (download, row, work)", *vars(hand_in).values())

    def put_decisions(self, decisions: Iterable[Decision], by: str, why: str, at: str) -> int:
        """As one entry in the history, whose number is returned."""
        (last,) = self._db.execute("SELECT max(number) FROM decisions").fetchall()[0]
        number: int = (last or 0) + 1
        for decision in decisions:
            text = as_json(replace(decision, by=by, at=at, why=why, number=number))
            columns = "decisions (data, number, row, receiver)"
            self._append(columns, text, number, decision.row, decision.to)
        return number

    def put_reported(self, scores: Iterable[ReportedScore]) -> None:
        statement = "INSERT INTO reported VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        self._db.executemany(statement, map(astuple, scores))

    def set_people(self, people: Iterable[Person]) -> None:
        self._db.execute("DELETE FROM people")
        rows = ((person.key, as_json(person)) for person in people)
        self._db.executemany("INSERT INTO people VALUES (?, ?)", rows)

    def people(self) -> list[Person]:
        rows = self._db.execute("SELECT data FROM people ORDER BY key").fetchall()
        return [_person(json.loads(data)) for (data,) in rows]

    def listings(self) -> dict[int, Listing]:
        return {n: Listing(**json.loads(data)) for n, data in self._select("listings")}

    def downloads(self) -> dict[int, StoredDownload]:
        return {n: StoredDownload(**json.loads(data)) for n, data in self._select("downloads")}

    def listed(self, rows: Rows = None) -> dict[int, ListingRow]:
        return {n: _listed(json.loads(data)) for n, data in self._select("listed", id=rows)}

    def hand_ins(
        self, rows: Rows = None, numbers: Rows = None, downloads: Rows = None
    ) -> dict[int, HandIn]:
        found = self._select(
            "hand_ins", "download, row, work", row=rows, id=numbers, download=downloads
        )
        return {number: HandIn(*values) for number, *values in found}

    def readings(self, works: Collection[str]) -> dict[str, list[HandInEntry]]:
        found = self._select("readings", "work, data", work=works)
        return {work: list(map(entry_from_dict, json.loads(data))) for _, work, data in found}

    def decisions(self, rows: Rows = None, numbers: Rows = None) -> dict[int, Decision]:
        rows = None if rows is None else [*rows, THE_CLASS]
        found = self._select("decisions", row=rows, receiver=rows, number=numbers)
        return {n: Decision(**json.loads(data)) for n, data in found}

    def decisions_after(self, key: int) -> dict[int, Decision]:
        query = "SELECT id, data FROM decisions WHERE id > ?"
        found = self._db.execute(query, [key]).fetchall()
        return {n: Decision(**json.loads(data)) for n, data in found}

    def reported(self, rows: Rows = None) -> dict[int, list[tuple[int, ReportedScore]]]:
        """By row, oldest first, each with its number."""
        found = defaultdict(list)
        columns = "row, stage, state, score, max_score, at"
        for n, *values in self._select("reported", columns, row=rows):
            found[values[0]].append((n, ReportedScore(*values)))
        return found

    def records(self, rows: Rows = None) -> Records:
        """Hand-ins are read first: nothing that they refer to can be newer, or go away."""
        decisions = self.decisions(rows)
        given = [n for d in decisions.values() for n in d.facts.get("hand_ins", ())]
        hand_ins = self.hand_ins(rows, None if rows is None else given)
        named = None if rows is None else {*rows, *(hand_in.row for hand_in in hand_ins.values())}
        listed, downloads = self.listed(named), self.downloads()
        readings = self.readings({hand_in.work for hand_in in hand_ins.values()})
        shares = self.fact("shares_free_days", False)
        return Records(self.listings(), downloads, listed, hand_ins, readings, decisions, shares)

    def _append(self, table: str, *values: object) -> int:
        marks = ", ".join("?" * len(values))
        return self._db.execute(f"INSERT INTO {table} VALUES ({marks})", values).lastrowid or 0

    def _select(
        self, table: str, columns: str = "data", **any_of: Collection[object] | None
    ) -> Sequence[Any]:
        wanted = {
            name: json.dumps([*values]) for name, values in any_of.items() if values is not None
        }
        tests = " OR ".join(f"{name} IN (SELECT value FROM json_each(:{name}))" for name in wanted)
        query = f"SELECT rowid, {columns} FROM {table} WHERE {tests or 1} ORDER BY rowid"
        return self._db.execute(query, wanted).fetchall()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _listed(data: dict[str, Any]) -> ListingRow:
    status = RosterStatus(**data["status"]) if "status" in data else None
    return ListingRow(data["listing"], Student(**data["student"]), status)


def _person(data: dict[str, Any]) -> Person:
    return Person(**(data | {"doubt": Doubt(**data["doubt"])} if "doubt" in data else data))
