"""Read a student's notebook or script as cells, and write it back without losing what it held."""

import json
import os
import re
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import error_at
from guesskit._util.text import decode, detect_encoding
from guesskit.course.data_files import Content, as_bytes
from guesskit.course.lessons.cells import cell_digest, lesson_cell
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.source import read_bytes
from guesskit.intake.readers import looks_like_notebook
from guesskit.program.cells import Cell
from guesskit.program.program import Program, read_program

MARK = "# %%"  # This starts a cell in a script. VS Code, Spyder and PyCharm all know it.
TEXT_MARK = f"{MARK} [markdown]"

# Grading ignores the pack's folder, so a backup is never taken for the submission.
BACKUPS = Path(PACK_FOLDER, "backups")
RELOAD = (
    "\nIf the notebook is open in JupyterLab, choose File > Reload Notebook from Disk and restart\n"
    "the kernel. If it has unsaved work, save it, choose Overwrite, and run this command again."
)


@dataclass(frozen=True, eq=False)
class DocumentCell:
    """Holds one cell of a student's file. In a script, its source includes its `# %%` line."""

    source: str
    is_code: bool = True
    stored: dict[str, Any] = field(default_factory=dict)  # This is a notebook cell's whole JSON.

    @property
    def is_text(self) -> bool:
        return not self.is_code or self.source.startswith(TEXT_MARK)

    @property
    def program(self) -> Program:
        return program_of([self])

    def with_source(self, source: str) -> "DocumentCell":
        """Return this cell with another source, and with its outputs cleared."""
        stored: dict[str, Any] = {**self.stored, "outputs": [], "execution_count": None}
        return DocumentCell(source, self.is_code, stored)


@dataclass(frozen=True)
class Document:
    """Holds a student's notebook or script, in a form that can be edited and written back."""

    path: Path
    data: bytes  # These are the bytes that were read.
    cells: list[DocumentCell]
    notebook: dict[str, Any] | None  # This is the whole JSON, or None for a script.
    pictures: dict[str, bytes] = field(default_factory=dict)  # A new script comes with these files.

    def new_cell(self, code: str) -> DocumentCell:
        if self.notebook is None:
            return DocumentCell(f"{MARK}\n{code}\n\n\n")
        return DocumentCell(code, True, {"cell_type": "code", "metadata": {}}).with_source(code)

    def serialize(self, cells: list[DocumentCell]) -> bytes:
        """Return the file's bytes with these cells, and its metadata or encoding as they were."""
        if self.notebook is not None:
            notebook = {**self.notebook, "cells": _stored(cells, self.notebook)}
            text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
            return text.encode(errors="backslashreplace")
        text = "".join(b.source if b.source.endswith("\n") else f"{b.source}\n" for b in cells)
        encoding = detect_encoding(self.data)
        if "\r\n" in self.data.decode(encoding, errors="replace"):
            text = text.replace("\n", "\r\n")
        return text.encode(encoding, errors="backslashreplace")


def digests(cells: list[DocumentCell]) -> list[str]:
    return [cell_digest(cell.source) for cell in cells]


def program_of(cells: list[DocumentCell]) -> Program:
    return read_program(Cell(n, cell.source, cell.is_code) for n, cell in enumerate(cells, 1))


def read_document(path: Path) -> Document:
    """Read a notebook or a script for editing. Refuse a damaged notebook, so as not to spoil it."""
    data = read_bytes(path)
    text = decode(data)
    if path.suffix.lower() == ".py" and not looks_like_notebook(text):
        return Document(path, data, script_cells(text), None)
    try:
        notebook = json.loads(text, strict=False)
        read = list(map(lesson_cell, notebook["cells"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = "this is not a whole notebook, so it is left as it is. Open it and save it again."
        raise error_at(path, None, message) from None
    return Document(path, data, [DocumentCell(c.text, c.is_code, c.stored) for c in read], notebook)


def script_cells(text: str) -> list[DocumentCell]:
    return [DocumentCell(part) for part in re.split(rf"(?m)^(?={MARK})", text) if part]


def _stored(cells: list[DocumentCell], notebook: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the cells as a notebook's JSON, with unique ids if the notebook's version has ids."""
    has_ids = notebook.get("nbformat_minor") not in range(5)
    entries, taken = [], set()
    for cell in cells:
        entry = {**cell.stored, "source": cell.source.splitlines(keepends=True)}
        if not has_ids:
            entry.pop("id", None)
        elif not isinstance(entry.get("id"), str) or entry["id"] in taken:
            entry["id"] = uuid.uuid4().hex[:8]
        taken.add(entry.get("id"))
        entries.append(entry)
    return entries


def rewrite(document: Document, cells: list[DocumentCell]) -> Path:
    """Back up the document's file, replace its cells with `cells`, and return the backup's path.

    If the file has been saved since it was read, raise an error and leave it as it is.
    """
    path, data = document.path, document.serialize(cells)
    try:
        backup = _back_up(document)
        if path.read_bytes() != document.data:
            message = "it was saved just now, so it is left as it is. Run the command again."
            raise error_at(path, None, message)
        save(path.resolve(), data)
    except OSError as error:
        reason = f"{error.strerror}: {error.filename}"
        raise error_at(path, None, f"cannot be changed ({reason}). It is as it was.") from None
    return backup


def save(path: Path, content: Content) -> None:
    """Write a file in a student's folder atomically, unless it already has these contents."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        with content.open("rb") as file:
            write_atomically(path, iter(lambda: file.read(2**20), b""))
    elif not path.is_file() or path.read_bytes() != as_bytes(content):
        write_atomically(path, [as_bytes(content)], durable=True)


def _back_up(document: Document) -> Path:
    """Copy the document into the backups folder, under a new name with the date and time."""
    path = document.path
    stem = f"{path.stem}_{datetime.now():%Y-%m-%d_%H%M%S}"
    names = (f"{stem}{f'_{n}' if n > 1 else ''}{path.suffix}" for n in count(1))
    backup = next(p for name in names if not os.path.lexists(p := path.parent / BACKUPS / name))
    save(backup, document.data)
    return backup
