"""Read a learner's notebook or script as cells, and write it back without losing what it held."""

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
from guesskit.course.lessons.cells import cell_digest
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.source import read_bytes
from guesskit.intake.readers import looks_like_notebook
from guesskit.program.cells import Cell
from guesskit.program.program import Program, read_program

MARK = "# %%"  # starts a cell in a script; VS Code, Spyder and PyCharm all know it
TEXT_MARK = f"{MARK} [markdown]"

# Grading ignores the pack's folder, so a backup is never taken for the submission.
BACKUPS = Path(PACK_FOLDER, "backups")
RELOAD = (
    "\nIs the notebook open in JupyterLab? Choose File > Reload Notebook from Disk, and restart\n"
    "the kernel. But if it has unsaved work, save, choose Overwrite, and run this command again."
)


@dataclass(frozen=True, eq=False)
class DocumentCell:
    """A block is a cell. In a script its source includes its mark, and its text is comments."""

    source: str
    is_code: bool = True
    stored: dict[str, Any] = field(default_factory=dict)  # a notebook's outputs, id and so on

    @property
    def is_text(self) -> bool:
        return not self.is_code or self.source.startswith(TEXT_MARK)

    @property
    def program(self) -> Program:
        return program_of([self])

    def with_source(self, source: str) -> "DocumentCell":
        return DocumentCell(
            source, self.is_code, {**self.stored, "outputs": [], "execution_count": None}
        )


@dataclass(frozen=True)
class Document:
    path: Path
    data: bytes  # as it was read
    blocks: list[DocumentCell]
    notebook: dict[str, Any] | None  # None for a script

    def new_block(self, code: str) -> DocumentCell:
        if self.notebook is None:
            return DocumentCell(f"{MARK}\n{code}\n\n\n")
        return DocumentCell(code, True, {"cell_type": "code", "metadata": {}}).with_source(code)

    def holding(self, blocks: list[DocumentCell]) -> bytes:
        """Return the file's bytes with these cells, and all else as it was."""
        if self.notebook is not None:
            notebook = {**self.notebook, "cells": _stored(blocks, self.notebook)}
            text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
            return text.encode(errors="backslashreplace")
        text = "".join(b.source if b.source.endswith("\n") else f"{b.source}\n" for b in blocks)
        encoding = detect_encoding(self.data)
        if "\r\n" in self.data.decode(encoding, errors="replace"):
            text = text.replace("\n", "\r\n")
        return text.encode(encoding, errors="backslashreplace")


def digests(blocks: list[DocumentCell]) -> list[str]:
    return [cell_digest(block.source) for block in blocks]


def program_of(blocks: list[DocumentCell]) -> Program:
    return read_program(Cell(n, block.source, block.is_code) for n, block in enumerate(blocks, 1))


def read_document(path: Path) -> Document:
    data = read_bytes(path)
    text = decode(data)
    if path.suffix.lower() == ".py" and not looks_like_notebook(text):
        return Document(path, data, script_blocks(text), None)
    try:
        notebook = json.loads(text, strict=False)
        blocks = [
            DocumentCell(
                "".join(cell["source"]).replace("\r\n", "\n"), cell["cell_type"] == "code", cell
            )
            for cell in notebook["cells"]
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        message = "this is not a whole notebook, so it is left as it is. Open it and save it again."
        raise error_at(path, None, message) from None
    return Document(path, data, blocks, notebook)


def script_blocks(text: str) -> list[DocumentCell]:
    return [DocumentCell(part) for part in re.split(rf"(?m)^(?={MARK})", text) if part]


def _stored(blocks: list[DocumentCell], notebook: dict[str, Any]) -> list[dict[str, Any]]:
    has_ids = notebook.get("nbformat_minor") not in range(5)
    cells, taken = [], set()
    for block in blocks:
        cell = {**block.stored, "source": block.source.splitlines(keepends=True)}
        if not has_ids:
            cell.pop("id", None)
        elif not isinstance(cell.get("id"), str) or cell["id"] in taken:
            cell["id"] = uuid.uuid4().hex[:8]
        taken.add(cell.get("id"))
        cells.append(cell)
    return cells


def rewrite(document: Document, blocks: list[DocumentCell]) -> Path:
    """Back up the document's file, replace its cells with `blocks`, and return the backup path."""
    path, data = document.path, document.holding(blocks)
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


def save(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, [data], durable=True)


def _back_up(document: Document) -> Path:
    path = document.path
    stem = f"{path.stem}_{datetime.now():%Y-%m-%d_%H%M%S}"
    names = (f"{stem}{f'_{n}' if n > 1 else ''}{path.suffix}" for n in count(1))
    backup = next(p for name in names if not os.path.lexists(p := path.parent / BACKUPS / name))
    save(backup, document.data)
    return backup
