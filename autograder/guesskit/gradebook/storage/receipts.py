"""Store the course server's receipts, the jobs that each still needs, and its public result.

A receipt records one hand-in by a student or a team. The files themselves are stored in the same
way as those of a download, so scores, marks and exports treat both alike.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from guesskit._util.digests import digest
from guesskit.gradebook.storage.database import as_json, from_json
from guesskit.results.records import ExerciseResult

_NEXT_VERSION = "(SELECT coalesce(max(version), 0) + 1 FROM receipts)"


@dataclass(frozen=True)
class Receipt:
    """This says who handed in which files, and when."""

    number: int
    assignment: str
    rows: list[int]  # the roster's rows of the sender, who comes first, and of their teammates
    at: str  # when the server had the files, in UTC
    files: dict[str, str]  # the SHA-256 digest of each file, by its path
    manifest: str  # the key of the stored list of its files
    waiting: list[str] = field(default_factory=list)  # the kinds of job that are left to run

    @property
    def digest(self) -> str:
        """Return the only file's digest, or else the digest of the lines that sha256sum prints."""
        if len(self.files) == 1:
            return next(iter(self.files.values()))
        return digest("".join(f"{self.files[path]}  {path}\n" for path in sorted(self.files)), 64)


@dataclass(frozen=True)
class PublicStage:
    """This is how one file does on the public rules of one stage."""

    stage: str
    file: str
    results: list[ExerciseResult]


@dataclass(frozen=True)
class PublicResult:
    """This is what a run with the pack alone says about a hand-in. Its student may see it."""

    stages: list[PublicStage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_work: bool = True  # It is False if the files hold no answer for this assignment.


class ReceiptStore:
    """This reads and writes receipts and their public results.

    Each write gives the receipt a `version` that is higher than all others. A reader can therefore
    ask for the receipts that have changed since the last version that it saw.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def next_number(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM receipts").fetchone()[0])

    def put(self, receipt: Receipt) -> None:
        values = receipt.number, as_json(replace(receipt, waiting=[])), receipt.manifest
        statement = f"INSERT INTO receipts VALUES (?, ?, ?, ?, {_NEXT_VERSION})"
        self._db.execute(statement, [*values, " ".join(receipt.waiting)])

    def set_waiting(self, number: int, kinds: Iterable[str]) -> None:
        statement = f"UPDATE receipts SET waiting = ?, version = {_NEXT_VERSION} WHERE id = ?"
        self._db.execute(statement, [" ".join(kinds), number])

    def get(self, number: int) -> Receipt | None:
        # The number may come from a URL and be too large for SQLite, so it is passed as text.
        return next(iter(self._select("id = ?", str(number))), None)

    def of(self, rows: Collection[int]) -> list[Receipt]:
        """Return the receipts for the work of these rows, oldest first."""
        works = "SELECT work FROM hand_ins WHERE row IN (SELECT value FROM json_each(?))"
        return self._select(f"work IN ({works})", json.dumps([*rows]))

    def after(self, version: int = 0) -> list[Receipt]:
        """Return the receipts that are new or have changed since that version, oldest first."""
        return self._select("version > ?", version)

    def unfinished(self) -> list[Receipt]:
        return self._select("waiting > ?", "")

    def version(self) -> int:
        return int(self._db.execute(f"SELECT {_NEXT_VERSION} - 1").fetchone()[0])

    def put_public(self, number: int, result: PublicResult) -> None:
        self._db.execute("REPLACE INTO public_results VALUES (?, ?)", [number, as_json(result)])

    def public(self, number: int) -> PublicResult | None:
        rows = self._db.execute("SELECT data FROM public_results WHERE id = ?", [number]).fetchall()
        return from_json(PublicResult, rows[0][0]) if rows else None

    def _select(self, test: str, value: object) -> list[Receipt]:
        rows = self._db.execute(f"SELECT id, data, waiting FROM receipts WHERE {test}", [value])
        return [
            replace(from_json(Receipt, data), waiting=waiting.split())
            for _, data, waiting in sorted(rows.fetchall())
        ]
