"""Prepare a student's work for display: code with markers' comments, and saved notebook output."""

import base64
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from guesskit._util.text import decode
from guesskit.course.lessons.cells import cell_digest
from guesskit.program.cells import Cell, Files
from guesskit.results.records import LineComment

_MAX_LINES, _MAX_OUTPUT = 2000, 3000  # Only so many lines and characters of a cell are shown.
_PICTURE_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
_PICTURE_TYPES |= {".gif": "image/gif", ".svg": "image/svg+xml", ".webp": "image/webp"}
_PASTED_PICTURE = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,([\w+/=]+)")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class NumberedLine:
    number: int
    place: str  # An example is "cell 12, line 3", as in a doubt or a failing case.
    text: str
    comments: list[LineComment]


@dataclass(frozen=True)
class NumberedCell:
    """A cell or module of code, as numbered lines with the markers' comments on each."""

    label: str
    lines: list[NumberedLine]
    cut: int  # This many more lines are not shown.


@dataclass
class SavedCell:
    """Holds what a notebook cell has besides code, as plain text and pictures that run nothing."""

    text: str = ""
    output: str = ""
    pictures: list[tuple[str, bytes]] = field(default_factory=list)  # Each has its MIME type.
    is_redrawn: bool = False  # The pictures come from running the cell, and not from the file.

    @property
    def caption(self) -> str:
        """Return the sentence that says where the pictures and the output come from."""
        if self.text:
            return "This picture is a part of the text."
        if self.is_redrawn:
            saved = " The text is as it was saved." if self.output else ""
            return f"This was drawn by running the code again.{saved}"
        return "This is shown as it was saved" + (
            ", and was not drawn again." if self.pictures else "."
        )

    def picture_urls(self) -> list[str]:
        """Return `data:` addresses for <img> elements, in which even an SVG runs no script."""
        return [f"data:{kind};base64,{base64.b64encode(d).decode()}" for kind, d in self.pictures]


def with_modules(cells: Sequence[Cell], files: Files) -> list[Cell]:
    """Return a hand-in's cells, followed by one cell for each of its Python files."""
    return [*cells, *(Cell(0, decode(files[p]), file=p) for p in files if p.endswith(".py"))]


def number_own_cells(
    cells: Sequence[Cell], lesson_digests: Collection[str], comments: Sequence[LineComment]
) -> Iterator[NumberedCell]:
    """Number the code cells that a student wrote, and any lesson cell that a marker commented on.

    A cell is the lesson's if its digest is among `lesson_digests`.
    """
    commented = {comment.place.rpartition(", ")[0] for comment in comments}
    for cell in (cell for cell in cells if cell.is_code):
        if cell_digest(cell.source) not in lesson_digests or _label(cell) in commented:
            yield number_cell(cell, comments)


def number_cell(cell: Cell, comments: Sequence[LineComment]) -> NumberedCell:
    """Number a cell's lines, and give each line its comments unless the line has since changed."""
    label, texts, lines = _label(cell), cell.source.rstrip().split("\n"), []
    for number, text in enumerate(texts[:_MAX_LINES], start=1):
        place = f"{label}, line {number}" if label else f"line {number}"
        own = [c for c in comments if c.place == place and c.code == text.strip()]
        lines.append(NumberedLine(number, place, text, own))
    return NumberedCell(label, lines, len(texts) - len(lines))


def _label(cell: Cell) -> str:
    return cell.file or (f"cell {cell.number}" if cell.number else "")


def orphaned_comments(comments: list[LineComment], shown: list[NumberedCell]) -> list[LineComment]:
    """Return the comments that are on lines which the work no longer has."""
    placed = [c for cell in shown if comments for line in cell.lines for c in line.comments]
    return [comment for comment in comments if comment not in placed]


def picture_type(path: str) -> str | None:
    """Return a file's MIME type if it is a picture that a browser can show."""
    return _PICTURE_TYPES.get(PurePosixPath(path).suffix.lower())


def saved_cells(
    data: bytes, figures: Mapping[int, list[bytes]] | None = None
) -> dict[int, SavedCell]:
    """Return a notebook's cells by number, less any malformed ones. Other files have none.

    `figures` has the PNG files that cells drew when they were run again, which replace the saved
    pictures. A script's are under the number 0.
    """
    cells: dict[int, SavedCell] = {}
    with suppress(*_MALFORMED):
        for number, cell in enumerate(json.loads(decode(data))["cells"], start=1):
            with suppress(*_MALFORMED):
                cells[number] = _read_cell(cell)
    for number, drawn in (figures or {}).items():
        cell = cells.setdefault(number, SavedCell())
        cell.pictures, cell.is_redrawn = [("image/png", one) for one in drawn], True
    return cells


def _read_cell(cell: Any) -> SavedCell:
    if cell.get("cell_type", "code") != "code":
        text = "".join(cell["source"])
        pasted = [(kind, base64.b64decode(data)) for kind, data in _PASTED_PICTURE.findall(text)]
        attached = (p for one in cell.get("attachments", {}).values() for p in _pictures(one))
        return SavedCell(text, pictures=[*pasted, *attached])
    text, pictures = "", []
    for output in cell.get("outputs", ()):
        bundle = output.get("data", {})
        pictures += (own := list(_pictures(bundle))[:1])
        if "ename" in output:
            text += f"{output['ename']}: {output.get('evalue', '')}\n"
        elif not own:
            forms = (bundle.get(f"text/{kind}") for kind in ("plain", "markdown", "html"))
            text += "".join(output.get("text") or next(filter(None, forms), "")).rstrip() + "\n"
    text = _COLOUR_CODE.sub("", text).strip()
    return SavedCell("", f"{text[:_MAX_OUTPUT]}…" if len(text) > _MAX_OUTPUT else text, pictures)


def _pictures(bundle: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    for kind in dict.fromkeys(_PICTURE_TYPES.values()):
        if text := "".join(bundle.get(kind, "")):
            is_svg = text.lstrip().startswith("<")
            yield kind, text.encode(errors="replace") if is_svg else base64.b64decode(text)
