"""A student's own code, without the lesson's, and with what a marker wrote beside its lines."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from guesskit._util.text import decode
from guesskit.course.handout import digest
from guesskit.program.cells import Cell, Files
from guesskit.results.records import LineComment

MOST_LINES = 2000  # of one cell or file, that are shown


@dataclass(frozen=True)
class CodeLine:
    number: int
    place: str  # as a doubt or a failing case names it
    text: str
    comments: list[LineComment]


@dataclass(frozen=True)
class Listing:
    label: str
    lines: list[CodeLine]
    cut: int  # lines that are not shown


def with_modules(cells: Sequence[Cell], files: Files) -> list[Cell]:
    modules = (Cell(0, decode(files[path]), file=path) for path in files if path.endswith(".py"))
    return [*cells, *modules]


def own_listings(
    cells: Sequence[Cell], lesson: Collection[str], comments: Sequence[LineComment]
) -> Iterator[Listing]:
    """`lesson` has the digests of the lesson's cells. One of them is shown if it has a comment."""
    remarked = {comment.place.rpartition(", ")[0] for comment in comments}
    for cell in cells:
        if cell.is_code and (digest(cell.source) not in lesson or label_of(cell) in remarked):
            yield listing(cell, comments)


def listing(cell: Cell, comments: Sequence[LineComment]) -> Listing:
    label, texts, lines = label_of(cell), cell.source.rstrip().split("\n"), []
    for number, text in enumerate(texts[:MOST_LINES], start=1):
        place = f"{label}, line {number}" if label else f"line {number}"
        own = [c for c in comments if c.place == place and c.code == text.strip()]
        lines.append(CodeLine(number, place, text, own))
    return Listing(label, lines, len(texts) - len(lines))


def label_of(cell: Cell) -> str:
    return cell.file or (f"cell {cell.number}" if cell.number else "")


def unplaced(comments: Sequence[LineComment], listings: Sequence[Listing]) -> list[LineComment]:
    """Those on a line that the work no longer has."""
    placed = [c for one in listings if comments for line in one.lines for c in line.comments]
    return [comment for comment in comments if comment not in placed]
