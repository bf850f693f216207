"""Read a notebook's cells with plain JSON, whatever its version, and from a damaged file too."""

import json
import re
from typing import Any

from guesskit.intake.work import Unreadable, Work
from guesskit.program.cells import Cell
from guesskit.program.colab_setup import cells_without_setup

_DECODER = json.JSONDecoder(strict=False)  # an editor may leave a raw tab inside a string
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_FIELD = re.compile(r'(?<!\\)"(cell_type|source|input)"\s*:\s*')
_WHOLE_LINE = re.compile(rf"\s*[\[,]\s*({_STRING})")
_PASS = re.compile(r"^✓ (\w{1,100}) +[\d.]+ of [\d.]+ point", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def looks_like_notebook(text: str) -> bool:
    if not re.match(r"\s*\{", text):
        return False
    return any(f'"{key}"' in text for key in ("cells", "worksheets", "nbformat"))


def read_notebook(text: str) -> Work:
    try:
        notebook = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        return _salvage(text, error)
    except (RecursionError, ValueError):  # nested too deeply, or a number too long
        return _salvage(text, None)
    cells = _cells_of(notebook)
    if cells is None:
        raise Unreadable("The file is JSON, but it holds no notebook cells.")
    return Work(cells_without_setup(_cell(n, cell) for n, cell in enumerate(cells, start=1)))


def _cells_of(notebook: Any) -> list[Any] | None:
    if not isinstance(notebook, dict):
        return None
    if isinstance(cells := notebook.get("cells"), list):
        return cells
    if isinstance(sheets := notebook.get("worksheets"), list):  # nbformat 2 and 3
        return [cell for sheet in sheets for cell in _cells_of(sheet) or []]
    return None


def _cell(number: int, cell: Any) -> Cell:
    if not isinstance(cell, dict):
        return Cell(number, "", is_code=False)
    source = _joined(cell.get("source", cell.get("input")))
    count = cell.get("execution_count", cell.get("prompt_number"))
    is_code, passes = cell.get("cell_type", "code") == "code", _passes(cell.get("outputs"))
    return Cell(number, source, is_code, count if type(count) is int else None, passes)


def _passes(outputs: Any) -> tuple[str, ...]:
    """The exercises that the saved output of `check()` shows as passed."""
    texts = []
    for output in outputs if isinstance(outputs, list) else ():
        if isinstance(output, dict):
            data = output.get("data")
            texts.append(data.get("text/plain") if isinstance(data, dict) else output.get("text"))
    lines = (line for text in texts for line in (text if isinstance(text, list) else [text]))
    found = (_PASS.findall(line) for line in lines if isinstance(line, str) and "✓" in line)
    return tuple(sorted({name for names in found for name in names}))


def _joined(source: Any) -> str:
    if isinstance(source, list):
        lines = [line for line in source if isinstance(line, str)]
        # nbformat 2, and some early files of version 3, store lines without their endings.
        bare = not any("\n" in line or "\r" in line for line in lines)
        source = ("\n" if bare else "").join(lines)
    if not isinstance(source, str):
        return ""
    text = source.replace("\r\n", "\n").replace("\r", "\n") if "\r" in source else source
    try:
        text.encode()  # far quicker than the search, in a cell that holds a picture or a wheel
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def _salvage(text: str, error: json.JSONDecodeError | None) -> Work:
    """Pick each cell's type and source out of JSON that does not parse."""
    cells: list[Cell] = []
    pending: dict[str, Any] = {}
    for match in _FIELD.finditer(text):
        key = "cell_type" if match[1] == "cell_type" else "source"
        pending[key] = _value_at(text, match.end())
        if len(pending) == 2:
            cells.append(_cell(len(cells) + 1, pending))
            pending = {}
    cause = _damage(text, error)
    if not any(cell.source for cell in cells):
        raise Unreadable(f"{cause} No cell could be read from it.")
    note = f"{cause} It was read as far as cell {len(cells)}."
    return Work(cells_without_setup(cells), [note], damaged=True)


def _value_at(text: str, position: int) -> Any:
    """A string, or as much of a list of strings as is whole."""
    if whole := re.compile(_STRING).match(text, position):
        return _string(whole[0])
    lines = []
    while line := _WHOLE_LINE.match(text, position):
        lines.append(_string(line[1]))
        position = line.end()
    return lines


def _string(literal: str) -> str:
    try:
        return str(_DECODER.decode(literal))
    except ValueError:  # a stray backslash
        return literal[1:-1]


def _damage(text: str, error: json.JSONDecodeError | None) -> str:
    if re.search(r"^<{7} ", text, re.MULTILINE):
        return "The notebook holds an unresolved merge conflict (<<<<<<<)."
    if error is None:
        return "The notebook's JSON is damaged."
    if error.msg.startswith("Unterminated") or len(text[error.pos :].rstrip("\0 \n")) < 6:
        return "The notebook is cut off: its upload or its saving did not finish."
    return f"The notebook's JSON is damaged at line {error.lineno}."
