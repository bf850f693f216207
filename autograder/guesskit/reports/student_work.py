"""A student's own code, without the lesson's, and with what a marker wrote beside its lines."""

import base64
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from guesskit._util.text import decode
from guesskit.course.lessons.cells import cell_digest
from guesskit.program.cells import Cell, Files
from guesskit.results.records import LineComment

MOST_LINES = 2000  # of one cell or file, that are shown


@dataclass(frozen=True)
class ListedLine:
    number: int
    place: str  # as a doubt or a failing case names it
    text: str
    comments: list[LineComment]


@dataclass(frozen=True)
class CodeListing:
    label: str
    lines: list[ListedLine]
    cut: int  # lines that are not shown


def with_modules(cells: Sequence[Cell], files: Files) -> list[Cell]:
    modules = (Cell(0, decode(files[path]), file=path) for path in files if path.endswith(".py"))
    return [*cells, *modules]


def own_listings(
    cells: Sequence[Cell], lesson: Collection[str], comments: Sequence[LineComment]
) -> Iterator[CodeListing]:
    """`lesson` has the digests of the lesson's cells. One of them is shown if it has a comment."""
    remarked = {comment.place.rpartition(", ")[0] for comment in comments}
    for cell in cells:
        if cell.is_code and (cell_digest(cell.source) not in lesson or label_of(cell) in remarked):
            yield list_cell(cell, comments)


def list_cell(cell: Cell, comments: Sequence[LineComment]) -> CodeListing:
    label, texts, lines = label_of(cell), cell.source.rstrip().split("\n"), []
    for number, text in enumerate(texts[:MOST_LINES], start=1):
        place = f"{label}, line {number}" if label else f"line {number}"
        own = [c for c in comments if c.place == place and c.code == text.strip()]
        lines.append(ListedLine(number, place, text, own))
    return CodeListing(label, lines, len(texts) - len(lines))


def label_of(cell: Cell) -> str:
    return cell.file or (f"cell {cell.number}" if cell.number else "")


def orphaned_comments(
    comments: Sequence[LineComment], listings: Sequence[CodeListing]
) -> list[LineComment]:
    """Those on a line that the work no longer has."""
    placed = [c for one in listings if comments for line in one.lines for c in line.comments]
    return [comment for comment in comments if comment not in placed]


PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
PICTURES |= {".gif": "image/gif", ".svg": "image/svg+xml", ".webp": "image/webp"}
_INLINE = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,([\w+/=]+)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_OUTPUT = 3000
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass
class SavedCell:
    text: str = ""  # if it is not code
    output: str = ""  # as plain text, whatever it was
    pictures: list[tuple[str, bytes]] = field(default_factory=list)  # each with its type

    def picture_urls(self) -> list[str]:
        """Return `data:` addresses for <img> elements, in which even an SVG runs no script."""
        return [f"data:{kind};base64,{base64.b64encode(d).decode()}" for kind, d in self.pictures]


def picture_type(path: str) -> str | None:
    return PICTURES.get(PurePosixPath(path).suffix.lower())


def saved_cells(data: bytes) -> dict[int, SavedCell]:
    """By number. Of a file that is no notebook, none."""
    found: dict[int, SavedCell] = {}
    with suppress(*_MALFORMED):
        for number, cell in enumerate(json.loads(decode(data))["cells"], start=1):
            with suppress(*_MALFORMED):
                found[number] = _saved(cell)
    return found


def _saved(cell: Any) -> SavedCell:
    if cell.get("cell_type", "code") != "code":
        text = "".join(cell["source"])
        pasted = [(kind, base64.b64decode(data)) for kind, data in _INLINE.findall(text)]
        attached = (p for one in cell.get("attachments", {}).values() for p in _pictures(one))
        return SavedCell(text, pictures=[*pasted, *attached])
    saved = SavedCell()
    for output in cell.get("outputs", ()):
        bundle = output.get("data", {})
        saved.pictures += (pictures := list(_pictures(bundle))[:1])
        if "ename" in output:
            saved.output += f"{output['ename']}: {output.get('evalue', '')}\n"
        elif not pictures:
            texts = (bundle.get(f"text/{kind}") for kind in ("plain", "markdown", "html"))
            lines = output.get("text") or next(filter(None, texts), "")
            saved.output += "".join(lines).rstrip() + "\n"
    text = _COLOUR.sub("", saved.output).strip()
    saved.output = text[:_LONGEST_OUTPUT] + ("…" if len(text) > _LONGEST_OUTPUT else "")
    return saved


def _pictures(bundle: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    for kind in dict.fromkeys(PICTURES.values()):
        if text := "".join(bundle.get(kind, "")):
            is_svg = text.lstrip().startswith("<")
            yield kind, text.encode(errors="replace") if is_svg else base64.b64decode(text)
