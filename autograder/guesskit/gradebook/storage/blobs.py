"""Keep files as they were handed in, programs and their results, each under its digest.

A stored program holds all that bears on its grade, and nothing else.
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
from guesskit.results.records import ExerciseResult, exercise_from_dict

_MOST_WAITING = 8_000_000  # bytes that are held before they are written


class BlobStore:
    """Equal things are kept once. What is put here is written by `flush`, or before."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._waiting: list[tuple[str, tuple[Any, ...]]] = []
        self._size = 0
        self._results: dict[str, ExerciseResult] = {}  # most of a class's results are the same

    def flush(self) -> None:
        if self._waiting:
            with transaction(self._db, "BEGIN IMMEDIATE"):
                for statement, values in self._waiting:
                    self._db.execute(statement, values)
            self._waiting, self._size = [], 0

    def put_original(self, data: bytes) -> str:
        key = digest(data)
        if not self._db.execute("SELECT 1 FROM originals WHERE digest = ?", [key]).fetchall():
            self._put("originals", key, zlib.compress(data, 3))
        return key

    def original(self, key: str) -> bytes:
        return zlib.decompress(self._get("originals", key))

    def put_work(self, work: object) -> str:
        text = as_json(work)
        self._put("works", key := digest(text), text)
        return key

    def work(self, key: str) -> Any:
        """None for a hand-in from a gradebook that kept no files."""
        rows = self._db.execute("SELECT data FROM works WHERE digest = ?", [key]).fetchall()
        return json.loads(rows[0][0]) if rows else None

    def put_reading(self, work: str, course: str | None, entries: list[HandInEntry]) -> None:
        self._hold("REPLACE INTO readings VALUES (?, ?, ?)", work, course, as_json(entries))

    def read_under(self) -> dict[str, str | None]:
        """The course's fingerprint when each work was read. None: it cannot be read again."""
        return dict(self._db.execute("SELECT work, course FROM readings").fetchall())

    def put_program(self, cells: list[Cell], files: Files) -> str:
        """Returns the key that it is stored and graded under."""
        for path, name in file_digests(files).items():
            self._put("files", name, files[path])
        text = program_json(cells, files)
        self._put("code", key := digest(text), text)
        return key

    def cells(self, key: str) -> list[Cell]:
        return from_json(self._get("code", split_key(key)[0]))[0]

    def program(self, key: str) -> tuple[list[Cell], Files]:
        """Return a stored program's cells and files, with its imported parts and their files."""
        own, parts = split_key(key)
        cells, names = from_json(self._get("code", own))
        files, imported = {path: self._get("files", name) for path, name in names.items()}, {}
        for path, part in parts.items():
            its_cells, its_files = self.program(part)
            files, imported[path] = {**its_files, **files}, as_file(path, its_cells)
        return cells, files | imported

    def graded_under(self, stage: str, code: str) -> str | None:
        """Return the course fingerprint under which a program was graded.

        Return None if the program still has to be graded or tried again.
        """
        query = "SELECT course FROM gradings WHERE stage = ? AND code = ?"
        rows = self._db.execute(query, [stage, code]).fetchall()
        return rows[0][0] if rows else None

    def grading(self, stage: str, code: str) -> tuple[str | None, list[ExerciseResult]] | None:
        """The course's fingerprint at the time, and the results."""
        query = "SELECT course, data FROM gradings WHERE stage = ? AND code = ?"
        for course, keys in self._db.execute(query, [stage, code]).fetchall():
            return course, list(map(self._result, keys.split()))
        return None

    def results(self, stage: str, code: str) -> list[ExerciseResult]:
        return (self.grading(stage, code) or (None, []))[1]

    def exercises_of(self, stage: str) -> set[str]:
        """Their names when it was last graded."""
        query = "SELECT data FROM gradings WHERE stage = ? ORDER BY rowid DESC LIMIT 1"
        rows = self._db.execute(query, [stage]).fetchall()
        return {self._result(key).name for (keys,) in rows for key in keys.split()}

    def put_grading(
        self, stage: str, code: str, course: str | None, results: Iterable[ExerciseResult]
    ) -> None:
        keys = []
        for text in (json.dumps(result, default=vars) for result in results):
            keys.append(digest(text))
            self._put("results", keys[-1], text)
        self._hold("REPLACE INTO gradings VALUES (?, ?, ?, ?)", stage, code, course, " ".join(keys))

    def _result(self, key: str) -> ExerciseResult:
        if key not in self._results:
            self._results[key] = exercise_from_dict(json.loads(self._get("results", key)))
        return self._results[key]

    def _get(self, table: str, key: str) -> Any:
        query = f"SELECT data FROM {table} WHERE digest = ?"
        return self._db.execute(query, [key]).fetchall()[0][0]

    def _put(self, table: str, key: str, data: str | bytes) -> None:
        self._hold(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", key, data)

    def _hold(self, statement: str, *values: Any) -> None:
        self._waiting.append((statement, values))
        self._size += len(values[-1])
        if self._size > _MOST_WAITING:
            self.flush()


def code_json(cells: Sequence[Cell]) -> str:
    return json.dumps([[c.number, c.source, *([] if c.is_code else [False])] for c in cells])


def file_digests(files: Files) -> dict[str, str]:
    return {path: digest(files[path]) for path in sorted(files)}


def files_digest(files: Files) -> str:
    return digest(json.dumps(file_digests(files))) if files else ""


def program_json(cells: Sequence[Cell], files: Files) -> str:
    """Of execution counts only their order matters, and only if it is not the file's."""
    counts = [cell.count or 0 for cell in cells]
    ranks = {count: rank for rank, count in enumerate(sorted({0, *counts}))}
    ran = [count for cell, count in zip(cells, counts, strict=True) if cell.is_code]
    order = [None if ran == sorted(ran) else ranks[count] for count in counts]
    if not (files or any(order) or any(cell.passes for cell in cells)):
        return code_json(cells)
    rows = [[c.number, c.source, n, c.passes] for c, n in zip(cells, order, strict=True)]
    text = [cell.number for cell in cells if not cell.is_code]
    return json.dumps(
        {"cells": rows, "files": file_digests(files)} | ({"text": text} if text else {})
    )


def from_json(text: str) -> tuple[list[Cell], dict[str, str]]:
    """The cells, and the digest of each file."""
    data = json.loads(text)
    if isinstance(data, list):
        return [Cell(*row) for row in data], {}
    prose = set(data.get("text", ()))
    cells = [
        Cell(n, source, n not in prose, count, tuple(p)) for n, source, count, p in data["cells"]
    ]
    return cells, data["files"]


def joined_key(key: str, parts: dict[str, str]) -> str:
    """Combine a program's key with the keys, in `parts`, of the programs that it imports."""
    return f"{key} {json.dumps(parts, sort_keys=True)}" if parts else key


def split_key(key: str) -> tuple[str, dict[str, str]]:
    own, _, parts = key.partition(" ")
    return own, json.loads(parts or "{}")


def as_file(path: str, cells: Sequence[Cell]) -> bytes:
    """Return a program as the notebook or the module that another part imports."""
    code = [cell.source for cell in cells if cell.is_code]
    if path.endswith(".ipynb"):
        return notebook_text([LessonCell(True, source) for source in code], {}).encode()
    # The text is stored decoded, so a line that names its old encoding would garble it.
    return re.sub(
        r"(?m)^([ \t]*#.*?coding[:=] *)[-\w.]+", r"\1utf-8", "\n".join(code), count=1
    ).encode()
