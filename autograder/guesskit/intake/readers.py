"""Read the cells of one handed-in file. Its content tells its format; its name only breaks ties.

Notebooks are read as plain JSON, whatever their version, because nbformat is slow to import and
refuses a damaged file.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from guesskit._util.text import decode
from guesskit.intake import documents, limits
from guesskit.intake.files import Unreadable, refuse_if_large
from guesskit.program.cells import Cell, Files
from guesskit.program.colab_setup import cells_without_setup, without_setup

_OTHER_FORMATS = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "a picture",
    (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"BZh9"): "an archive, but not a zip",
    (b"L\0\0\0\x01\x14", b"book\0\0\0\0mark", b"[InternetShortcut]"): "a shortcut to a file",
    (b"{\\rtf", b"\xd0\xcf\x11\xe0"): "a word processor's document",
}
_WEB_PAGE = re.compile(r"\s*<(?:!|\?xml|(?:html|head|body|meta|div|pre|p)\b)", re.IGNORECASE)
_MERGE_CONFLICT = re.compile(r"^(?:<{7} .*|={7}\n(?s:.*?)^>{7} .*)$", re.MULTILINE)
_WHOLE_OR_CUT_STRING = re.compile(r'("(?:[^"\\\n]|\\.)*+")|".*\Z')
# json-repair takes a Markdown fence for a wrapper, and does not know these two escapes.
_SAFE_ESCAPES = {"`": r"\u0060", r"\f": r"\u000c", r"\/": "/"}
_PASSED_EXERCISE = re.compile(r"^✓ (\w{1,100}) +[\d.]+ of [\d.]+ point", re.MULTILINE)
_ADVICE = "Hand in the notebook (.ipynb) itself."


@dataclass(frozen=True)
class Work:
    """One handed-in file after it has been read: its cells, and the files that they use."""

    cells: list[Cell]
    notes: list[str] = field(default_factory=list)  # what had to be repaired, in plain words
    damaged: bool = False  # Part of the work may be lost, so a person should look.
    files: Files = field(default_factory=dict)  # its modules and data, by path
    name: str = ""  # its path, with the name that the student gave it
    parts: dict[str, str] = field(default_factory=dict)  # other stages' files: path to stage


def read_work(name: str, data: bytes) -> Work:
    """Return a file's cells as the student left them. Raise `Unreadable` if it has none."""
    refuse_if_large(len(data))
    work = _read_any_format(name, data)
    if len(work.cells) > limits.CELLS:
        raise Unreadable(f"The file has {len(work.cells):,} cells; the limit is {limits.CELLS:,}.")
    size = sum(len(cell.source) for cell in work.cells if cell.is_code)
    if size > limits.CODE_CHARACTERS:
        raise Unreadable(
            f"The file has {size:,} characters of code; the limit is {limits.CODE_CHARACTERS:,}."
        )
    return work


def _read_any_format(name: str, data: bytes) -> Work:
    if data.startswith(b"%PDF-"):
        return _from_document("a PDF", documents.extract_cells(documents.pdf_text(data)))
    if data.startswith(b"PK\x03\x04"):
        return _from_document("a Word document", documents.extract_cells(documents.word_text(data)))
    for signatures, kind in _OTHER_FORMATS.items():
        if data.startswith(signatures):
            raise Unreadable(f"The file is {kind}. {_ADVICE}")
    # An editor may have added a second BOM, and a full disk leaves zeros at the end.
    text = decode(data).lstrip("\ufeff").rstrip("\0")
    if not text.strip():
        raise Unreadable("The file is empty.")
    if _WEB_PAGE.match(text):
        text, cells = documents.read_web_page(text)
        if not looks_like_notebook(text):  # A saved tab may show the notebook's own JSON.
            return _from_document("a web page", cells_without_setup(cells))
    if looks_like_notebook(text):
        return read_notebook(text)
    if "\0" not in text:
        text = without_setup(text)
        if name.lower().endswith(".py") or _is_script(text):
            return Work([Cell(0, text)])
        if cells := documents.extract_cells(text):
            return _from_document("plain text", cells)
    raise Unreadable(f"The file is neither a notebook nor a Python script. {_ADVICE}")


def _is_script(text: str) -> bool:
    """Return whether the text is Python, as in a file called shapes.py.txt."""
    is_likely = len(text) <= limits.CODE_CHARACTERS and re.search(r"(?m)^def \w+\(", text)
    return bool(is_likely) and documents.is_python(text)


def _from_document(kind: str, cells: list[Cell]) -> Work:
    """Return code that was recovered from a document, marked as damaged. Refuse it if empty."""
    if not cells:
        raise Unreadable(f"The file is {kind} with no code that can be read. {_ADVICE}")
    note = f"The file is {kind}, not a notebook: some of its code may be missing or misread."
    return Work(cells, [note], damaged=True)


def looks_like_notebook(text: str) -> bool:
    keys = ('"cells"', '"worksheets"', '"nbformat"')
    return bool(re.match(r"\s*\{", text)) and any(key in text for key in keys)


def read_notebook(text: str) -> Work:
    """Read a notebook's JSON, repairing it if need be. Colab's setup code is left out."""
    try:
        notebook = json.loads(text, strict=False)  # An editor may leave a raw tab in a string.
    except (RecursionError, ValueError) as error:
        return _read_damaged_notebook(text, _describe_damage(text, error))
    cells = _raw_cells(notebook)
    if cells is None:
        raise Unreadable("The file is JSON, but it holds no notebook cells.")
    return Work(cells_without_setup(_read_cell(n, cell) for n, cell in enumerate(cells, start=1)))


def _read_damaged_notebook(text: str, cause: str) -> Work:
    """Read what cells are left in broken JSON. In a merge conflict, the first side counts."""
    import json_repair

    # json-repair would complete a line that was cut off.
    text = _WHOLE_OR_CUT_STRING.sub(r"\1", _MERGE_CONFLICT.sub("", text))
    text = re.sub(r"\\.|`", lambda match: _SAFE_ESCAPES.get(match[0], match[0]), text)
    try:
        found = _raw_cells(json_repair.loads(text, stream_stable=True)) or []
    except (RecursionError, ValueError):
        found = []
    cells = [_read_cell(number, cell) for number, cell in enumerate(found, start=1)]
    while cells and not cells[-1].source:
        cells.pop()
    if not cells:
        raise Unreadable(f"{cause} No cell could be read from it.")
    note = f"{cause} It was read as far as cell {len(cells)}."
    return Work(cells_without_setup(cells), [note], damaged=True)


def _describe_damage(text: str, error: Exception) -> str:
    if re.search(r"(?m)^<{7} ", text):
        return "The notebook holds an unresolved merge conflict (<<<<<<<)."
    if not isinstance(error, json.JSONDecodeError):  # too deeply nested, or too long a number
        return "The notebook's JSON is damaged."
    if error.msg.startswith("Unterminated") or len(text[error.pos :].rstrip("\0 \n")) < 6:
        return "The notebook is cut off: its upload or its saving did not finish."
    return f"The notebook's JSON is damaged at line {error.lineno}."


def _raw_cells(notebook: Any) -> list[Any] | None:
    match notebook:
        case {"cells": list(cells)}:
            return cells
        case {"worksheets": list(sheets)}:  # nbformat 2 and 3
            return [cell for sheet in sheets for cell in _raw_cells(sheet) or []]
    return None


def _read_cell(number: int, cell: Any) -> Cell:
    if not isinstance(cell, dict):
        return Cell(number, "", is_code=False)
    source = _read_text(cell.get("source", cell.get("input")))
    count = cell.get("execution_count", cell.get("prompt_number"))
    is_code, passes = cell.get("cell_type", "code") == "code", _saved_passes(cell.get("outputs"))
    return Cell(number, source, is_code, count if type(count) is int else None, passes)


def _saved_passes(outputs: Any) -> tuple[str, ...]:
    """Return the exercises that the saved output of `check()` shows as passed."""
    names = set[str]()
    for output in outputs if isinstance(outputs, list) else ():
        match output:
            case {"data": {"text/plain": text}} | {"text": text}:
                names.update(_PASSED_EXERCISE.findall(_read_text(text)))
    return tuple(sorted(names))


def _read_text(stored: Any) -> str:
    """Join a notebook's list of lines into valid Unicode, with newlines as line endings."""
    if isinstance(stored, list):
        lines = [line for line in stored if isinstance(line, str)]
        # nbformat 2, and some early files of version 3, store lines without their endings.
        has_endings = any("\n" in line or "\r" in line for line in lines)
        stored = ("" if has_endings else "\n").join(lines)
    if not isinstance(stored, str):
        return ""
    text = stored.replace("\r\n", "\n").replace("\r", "\n")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
