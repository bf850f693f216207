"""The SQLite file in the output folder. While it is open, no other run can use that folder."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from guesskit.errors import GuesskitError, error_at
from guesskit.gradebook import programs
from guesskit.gradebook.entries import Changes, Entry, Grade, digest, entry_from_dict
from guesskit.gradebook.students import Student
from guesskit.program.cells import Cell, Files
from guesskit.results.records import ExerciseResult, exercise_from_dict

GRADEBOOK_FILE = "gradebook.sqlite"
SCHEMA_VERSION = 2
_APPLICATION_ID = 0x474B4954  # "GKIT"
_FILES = "files (digest TEXT PRIMARY KEY, data BLOB NOT NULL)"  # since version 2
_TABLES = [
    _FILES,
    "facts (name TEXT PRIMARY KEY, data TEXT NOT NULL)",
    "students (student TEXT PRIMARY KEY, data TEXT NOT NULL)",
    "entries (student TEXT NOT NULL, data TEXT NOT NULL)",
    "code (digest TEXT PRIMARY KEY, data TEXT NOT NULL)",
    "gradings (stage TEXT, code TEXT, course TEXT, data TEXT NOT NULL, PRIMARY KEY (stage, code))",
    "changes (student TEXT, stage TEXT, data TEXT NOT NULL, PRIMARY KEY (student, stage))",
    "grades (student TEXT, stage TEXT, score REAL, max_score REAL, waiting TEXT, meant_for TEXT,"
    " remark TEXT)",
]


class Gradebook:
    """Nothing is kept until `commit`, so a killed run leaves its last commit, whole."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._db = connection
        self.folder = folder
        self._alike: dict[str, ExerciseResult] = {}  # most of a class's results are the same

    def commit(self) -> None:
        self._db.commit()

    def fact(self, name: str, default: Any = None) -> Any:
        row = self._db.execute("SELECT data FROM facts WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def students(self) -> dict[str, Student]:
        rows = self._db.execute("SELECT student, data FROM students ORDER BY student")
        return {key: Student(**json.loads(data)) for key, data in rows}

    def put_students(self, students: Iterable[Student]) -> None:
        rows = ((student.key, _json(student)) for student in students)
        self._db.executemany("REPLACE INTO students VALUES (?, ?)", rows)

    def entries(self) -> list[Entry]:
        rows = self._db.execute("SELECT data FROM entries ORDER BY student, rowid")
        return [entry_from_dict(json.loads(data)) for (data,) in rows]

    def set_entries(self, entries: Iterable[Entry]) -> None:
        self._db.execute("DELETE FROM entries")
        rows = ((entry.student, _json(entry)) for entry in entries)
        self._db.executemany("INSERT INTO entries VALUES (?, ?)", rows)

    def put_program(self, cells: list[Cell], files: Files) -> str:
        """Returns the key that it is stored and graded under."""
        text = programs.program_json(cells, files)
        self._db.execute("INSERT OR IGNORE INTO code VALUES (?, ?)", [key := digest(text), text])
        rows = ((name, files[path]) for path, name in programs.file_digests(files).items())
        self._db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", rows)
        return key

    def cells(self, key: str) -> list[Cell]:
        return self._stored(key)[0]

    def program(self, key: str) -> tuple[list[Cell], Files]:
        cells, names = self._stored(key)
        query = "SELECT data FROM files WHERE digest = ?"
        return cells, {
            path: self._db.execute(query, [n]).fetchone()[0] for path, n in names.items()
        }

    def _stored(self, key: str) -> tuple[list[Cell], dict[str, str]]:
        (data,) = self._db.execute("SELECT data FROM code WHERE digest = ?", [key]).fetchone()
        return programs.from_json(data)

    def graded_under(self) -> dict[tuple[str, str], str | None]:
        """The course's fingerprint at each grading, by stage and code. None: to be tried again."""
        rows = self._db.execute("SELECT stage, code, course FROM gradings")
        return {(stage, code): course for stage, code, course in rows}

    def grading(self, stage: str, code: str) -> list[ExerciseResult]:
        query = "SELECT data FROM gradings WHERE stage = ? AND code = ?"
        (data,) = self._db.execute(query, [stage, code]).fetchone()
        return [
            self._alike.setdefault(digest(json.dumps(exercise)), exercise_from_dict(exercise))
            for exercise in json.loads(data)
        ]

    def put_grading(
        self, stage: str, code: str, course: str | None, exercises: list[ExerciseResult]
    ) -> None:
        data = json.dumps([asdict(exercise) for exercise in exercises])
        self._db.execute("REPLACE INTO gradings VALUES (?, ?, ?, ?)", [stage, code, course, data])

    def changes(self) -> dict[tuple[str, str], Changes]:
        rows = self._db.execute("SELECT student, stage, data FROM changes ORDER BY student, stage")
        return {(student, stage): Changes(**json.loads(data)) for student, stage, data in rows}

    def put_changes(self, student: str, stage: str, changes: Changes) -> None:
        self._db.execute("REPLACE INTO changes VALUES (?, ?, ?)", [student, stage, _json(changes)])

    def grades(self) -> list[Grade]:
        return [Grade(*row) for row in self._db.execute("SELECT * FROM grades ORDER BY rowid")]

    def set_grades(self, grades: Iterable[Grade]) -> None:
        self._db.execute("DELETE FROM grades")
        rows = (tuple(vars(grade).values()) for grade in grades)
        self._db.executemany("INSERT INTO grades VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


@contextmanager
def open_gradebook(folder: Path, create: bool = False) -> Iterator[Gradebook]:
    path = folder / GRADEBOOK_FILE
    if not create and not path.is_file():
        raise GuesskitError(f"{folder} holds no grades. Give the --out folder of `guesskit grade`.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise error_at(folder, None, f"this folder cannot be made ({error.strerror}).") from None
    try:
        with closing(sqlite3.connect(path, timeout=0.5)) as connection:
            _prepare(connection, path)
            yield Gradebook(connection, folder)
    except sqlite3.DatabaseError as error:
        if not (message := _explain(error)):
            raise
        raise error_at(path, None, message) from None


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    # The lock lasts until the connection closes, and the system lifts it if we are killed.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.execute("BEGIN EXCLUSIVE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        for table in _TABLES:
            connection.execute(f"CREATE TABLE {table}")
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    elif application != _APPLICATION_ID:
        raise error_at(path, None, "this is not guesskit's gradebook. Choose another folder.")
    elif version == 1:
        connection.execute(f"CREATE TABLE {_FILES}")
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    elif version != SCHEMA_VERSION:
        message = f"this gradebook has format {version}, from a newer guesskit. Upgrade guesskit."
        raise error_at(path, None, message)
    connection.commit()


def _explain(error: sqlite3.DatabaseError) -> str | None:
    kept = "What was saved before is kept. Fix that, and run the same command again."
    damaged = "this gradebook is damaged. Restore it from a backup, or grade into a new folder."
    messages = {
        sqlite3.SQLITE_BUSY: "another guesskit run is using this folder. Wait until it ends.",
        sqlite3.SQLITE_FULL: f"the disk is full. {kept}",
        sqlite3.SQLITE_IOERR: f"writing failed; the disk may be full, or over its quota. {kept}",
        sqlite3.SQLITE_READONLY: f"you may not write here. {kept}",
        sqlite3.SQLITE_CANTOPEN: f"it cannot be opened; you may not be able to write here. {kept}",
        sqlite3.SQLITE_CORRUPT: damaged,
        sqlite3.SQLITE_NOTADB: damaged,
    }
    return messages.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)


def _json(record: Student | Entry | Changes) -> str:
    return json.dumps(asdict(record))
