"""Store uploaded files, programs and results under their digests, so that each is kept once.

A *program* is the cells and files that are graded, without anything that cannot affect the grade.
A *manifest* lists a hand-in's uploaded files, each with its path, its time and its digest.
"""

import json
import re
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

from guesskit._util.digests import digest
from guesskit.course.lessons.cells import LessonCell, notebook_text
from guesskit.gradebook.storage.database import as_json, transaction
from guesskit.gradebook.storage.records import HandInEntry
from guesskit.program.cells import Cell, Files
from guesskit.results.records import ExerciseResult, load_exercise_result

_BUFFER_BYTES = 8_000_000


class BlobStore:
    """Holds the gradebook's large values. A write is unseen until `flush` or a full buffer."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._buffer: list[tuple[str, tuple[Any, ...]]] = []
        self._size = 0
        self._results: dict[str, ExerciseResult] = {}  # Most of a class's results are the same.

    def flush(self) -> None:
        if self._buffer:
            with transaction(self._db):
                for statement, values in self._buffer:
                    self._db.execute(statement, values)
            self._buffer, self._size = [], 0

    def put_original(self, data: bytes) -> str:
        """Store a file as it was uploaded, and return its digest."""
        key = digest(data)
        if not self._db.execute("SELECT 1 FROM originals WHERE digest = ?", [key]).fetchall():
            self._write(
                "INSERT OR IGNORE INTO originals VALUES (?, ?)", key, zlib.compress(data, 3)
            )
        return key

    def original(self, key: str) -> bytes:
        return zlib.decompress(self._get("originals", key))

    def put_manifest(self, manifest: object) -> str:
        """Store a hand-in's manifest, and return its key."""
        return self._put("works", as_json(manifest))

    def manifest(self, key: str) -> Any:
        return json.loads(self._get("works", key))

    def put_entries(self, manifest: str, fingerprint: str, entries: list[HandInEntry]) -> None:
        """Store the entries found in a hand-in, with the course's fingerprint at the time."""
        text = as_json(entries)
        self._write("REPLACE INTO readings VALUES (?, ?, ?)", manifest, fingerprint, text)

    def entry_fingerprints(self) -> dict[str, str]:
        """Return, by manifest, the fingerprint under which each hand-in's entries were found."""
        return dict(self._db.execute("SELECT work, course FROM readings").fetchall())

    def put_program(self, cells: list[Cell], files: Files) -> str:
        """Store a program, and return the key that it is stored and graded under."""
        digests = {path: self._put("files", files[path]) for path in sorted(files)}
        return self._put("code", program_json(cells, digests))

    def cells(self, key: str) -> list[Cell]:
        rows = json.loads(self._get("code", _split_key(key)[0]))["cells"]
        return [Cell(n, text, is_code, rank, (*passes,)) for n, text, is_code, rank, passes in rows]

    def program(self, key: str) -> tuple[list[Cell], Files]:
        """Return a stored program's cells and files, with its imported parts and their files."""
        own, parts = _split_key(key)
        digests = json.loads(self._get("code", own))["files"]
        files, imported = {path: self._get("files", name) for path, name in digests.items()}, {}
        for path, part in parts.items():
            its_cells, its_files = self.program(part)
            files, imported[path] = {**its_files, **files}, as_imported_file(path, its_cells)
        return self.cells(own), files | imported

    def dump_programs(self) -> tuple[list[str], list[bytes]]:
        """Return every stored program and companion file, for `load_programs` of another store."""
        code, files = (self._db.execute(f"SELECT data FROM {t}") for t in ("code", "files"))
        return [text for (text,) in code], [data for (data,) in files]

    def load_programs(self, programs: Iterable[str], files: Iterable[bytes]) -> None:
        for data in files:
            self._put("files", data)
        for text in programs:
            self._put("code", text)

    def put_grading(
        self, stage: str, program: str, fingerprint: str | None, results: Iterable[ExerciseResult]
    ) -> None:
        """Store a program's results for a stage, with the stage's fingerprint at the time."""
        keys = " ".join(self._put("results", json.dumps(r, default=vars)) for r in results)
        self._write("REPLACE INTO gradings VALUES (?, ?, ?, ?)", stage, program, fingerprint, keys)

    def grading(self, stage: str, program: str) -> tuple[str | None, list[ExerciseResult]] | None:
        """Return the fingerprint that a program was graded with and its results, or else None."""
        query = "SELECT course, data FROM gradings WHERE stage = ? AND code = ?"
        for fingerprint, keys in self._db.execute(query, [stage, program]).fetchall():
            return fingerprint, list(map(self._result, keys.split()))
        return None

    def grading_fingerprint(self, stage: str, program: str) -> str | None:
        """Return the fingerprint that a program was graded with, or None if it was not graded."""
        query = "SELECT course FROM gradings WHERE stage = ? AND code = ?"
        rows = self._db.execute(query, [stage, program]).fetchall()
        return rows[0][0] if rows else None

    def put_last_try(self, stage: str, program: str, fingerprint: str) -> None:
        """Remember the course's fingerprint for results that must be graded again.

        Such results are stored without a fingerprint, so this is the only record of it.
        """
        name = f"tried {stage} {program}"
        self._write("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(fingerprint))

    def last_try(self, stage: str, program: str) -> str:
        """Return the fingerprint that `put_last_try` noted, if it noted one."""
        query = "SELECT data FROM facts WHERE name = ?"
        rows = self._db.execute(query, [f"tried {stage} {program}"]).fetchall()
        return str(json.loads(rows[0][0])) if rows else ""

    def results(self, stage: str, program: str) -> list[ExerciseResult]:
        return (self.grading(stage, program) or (None, []))[1]

    def put_figures(
        self, stage: str, program: str, fingerprint: str, figures: dict[int, list[bytes]]
    ) -> None:
        """Store the PNG files that a program has drawn, by the numbers of its cells."""
        keys = [[cell, list(map(self.put_original, own))] for cell, own in figures.items()]
        text = json.dumps([fingerprint, keys])
        self._write("REPLACE INTO facts VALUES (?, ?)", f"figures {stage} {program}", text)

    def figure_keys(self, stage: str, program: str) -> tuple[str, list[tuple[int, list[str]]]]:
        """Return the fingerprint that a program's figures were drawn with, and each cell's keys."""
        query = "SELECT data FROM facts WHERE name = ?"
        rows = self._db.execute(query, [f"figures {stage} {program}"]).fetchall()
        fingerprint, keys = json.loads(rows[0][0]) if rows else ("", [])
        return fingerprint, keys

    def figures(self, stage: str, program: str) -> dict[int, list[bytes]]:
        """Return the PNG files that a program has drawn, by the numbers of its cells."""
        keys = self.figure_keys(stage, program)[1]
        return {cell: list(map(self.original, own)) for cell, own in keys}

    def exercises_of(self, stage: str) -> set[str]:
        """Return the names of the exercises that a stage had when it was last graded."""
        query = "SELECT data FROM gradings WHERE stage = ? ORDER BY rowid DESC LIMIT 1"
        rows = self._db.execute(query, [stage]).fetchall()
        return {self._result(key).name for (keys,) in rows for key in keys.split()}

    def _result(self, key: str) -> ExerciseResult:
        if key not in self._results:
            self._results[key] = load_exercise_result(json.loads(self._get("results", key)))
        return self._results[key]

    def _get(self, table: str, key: str) -> Any:
        query = f"SELECT data FROM {table} WHERE digest = ?"
        return self._db.execute(query, [key]).fetchall()[0][0]

    def _put(self, table: str, data: str | bytes) -> str:
        key = digest(data)
        self._write(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", key, data)
        return key

    def _write(self, statement: str, *values: Any) -> None:
        self._buffer.append((statement, values))
        self._size += len(values[-1])
        if self._size > _BUFFER_BYTES:
            self.flush()


def code_json(cells: Sequence[Cell]) -> str:
    """Return the text whose digest is a copy's `source_digest`. It ignores how cells were run."""
    return json.dumps([[c.number, c.source, *([] if c.is_code else [False])] for c in cells])


def files_digest(files: Files) -> str:
    """Return one digest of the files beside a program, or "" if there are none."""
    digests = {path: digest(files[path]) for path in sorted(files)}
    return digest(json.dumps(digests)) if files else ""


def program_json(cells: Sequence[Cell], file_digests: dict[str, str]) -> str:
    """Return a program as it is stored.

    Execution counts are stored as ranks, and only if the cells were run out of order. Running a
    notebook again from the top therefore gives the same program, which is not graded twice.
    """
    ranks = {count: rank for rank, count in enumerate(sorted({0, *(c.count or 0 for c in cells)}))}
    ran = [cell.count or 0 for cell in cells if cell.is_code]
    in_order = ran == sorted(ran)
    rows = [
        [c.number, c.source, c.is_code, None if in_order else ranks[c.count or 0], c.passes]
        for c in cells
    ]
    return json.dumps({"cells": rows, "files": file_digests})


def joined_key(key: str, parts: dict[str, str]) -> str:
    """Combine a program's key with the keys, in `parts`, of the programs that it imports."""
    return f"{key} {json.dumps(parts, sort_keys=True)}" if parts else key


def _split_key(key: str) -> tuple[str, dict[str, str]]:
    own, _, parts = key.partition(" ")
    return own, json.loads(parts or "{}")


def as_imported_file(path: str, cells: Sequence[Cell]) -> bytes:
    """Return a program as the notebook or the module that another part imports."""
    code = [cell.source for cell in cells if cell.is_code]
    if path.endswith(".ipynb"):
        return notebook_text([LessonCell(True, source) for source in code], {}).encode()
    # The text is stored decoded, so a line that names its old encoding would garble it.
    coding = r"(?m)^([ \t]*#.*?coding[:=] *)[-\w.]+"
    return re.sub(coding, r"\1utf-8", "\n".join(code), count=1).encode()
