"""A hand-in as a marker reads it: their own cells highlighted, and the lesson's folded away."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from guesskit._util.errors import GuesskitError
from guesskit._util.text import decode
from guesskit.course.lessons.cells import cell_digest, without_pictures
from guesskit.course.lessons.render import lesson_cells
from guesskit.course.lessons.summary import lesson_digests
from guesskit.course.model import Course
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.instructor.store_download import attempt_files
from guesskit.program.cells import Cell
from guesskit.reports.markup import escape, printable
from guesskit.reports.notebook.colab_menus import with_colabs_menus
from guesskit.reports.student_work import (
    CodeListing,
    SavedCell,
    list_cell,
    picture_type,
    saved_cells,
    with_modules,
)
from guesskit.results.records import LineComment

_LINE = re.compile(r"(, )?line \d+$")
_LEXER = PythonLexer(stripnl=False)
_SPANS = HtmlFormatter(nowrap=True)  # It closes its elements at the end of each line.
_MOST_COLOURED = 20_000  # characters of one cell
_MOST_TEXT = 100_000  # bytes that are shown of a file that could not be graded


@dataclass(frozen=True)
class Part:
    number: int
    listing: CodeListing | None  # None for text
    coloured: list[Markup]  # its lines
    saved: SavedCell
    is_folded: bool


@dataclass(frozen=True)
class WorkView:
    attempt: Attempt
    runs: list[tuple[bool, list[Part]]]  # each is folded away, or not
    files: list[tuple[str, bool]] = field(default_factory=list)  # path, and whether a picture
    text: str = ""  # of a file that could not be graded

    @property
    def listings(self) -> list[CodeListing]:
        return [part.listing for _, parts in self.runs for part in parts if part.listing]


@dataclass
class Lesson:
    digests: set[str] = field(default_factory=set)  # of its cells, of text too
    questions: dict[str, str] = field(default_factory=dict)  # the text above each answer


def lesson_of(course: Course, stage: str) -> Lesson:
    lesson = Lesson()
    with suppress(GuesskitError):  # then nothing is folded
        if (one := course.stage(stage)).notebook:
            lesson.digests |= lesson_digests(course, one)
            above = ""
            for cell in lesson_cells(course, one):
                lesson.digests.add(cell_digest(text := without_pictures(cell.text)))
                lesson.digests.add(cell_digest(with_colabs_menus(text)))
                role, exercise = cell.role
                lesson.questions[exercise] = text if role == "task" else above
                above = above if cell.is_code else text
    return lesson


def view_of(
    contents: BlobStore,
    attempt: Attempt,
    lesson: Collection[str],
    comments: Sequence[LineComment] = (),
    places: Collection[str] = (),
    only: str = "",
) -> WorkView:
    """Cells with one of the `places` are unfolded. With `only`, so is just what defines that."""
    files = attempt_files(contents, attempt)
    own, listed = files.get(attempt.copy.file, b""), [(p, bool(picture_type(p))) for p in files]
    if not attempt.submission.entry.stage:
        is_text = b"\0" not in own[:_MOST_TEXT] and not picture_type(attempt.copy.file)
        return WorkView(attempt, [], listed, decode(own[:_MOST_TEXT]) if is_text else "")
    saved = saved_cells(own)
    code = [cell for cell in with_modules(*contents.program(attempt.copy.key)) if cell.is_code]
    texts = [Cell(number, cell.text, False) for number, cell in saved.items() if cell.text.strip()]
    cells = sorted([*code, *texts], key=lambda cell: (bool(cell.file), cell.number))
    definition = re.compile(rf"(?m)^(?:(?:def|class)\s+{only}\b|{only}\s*[=:])")
    wanted = [cell for cell in code if only and definition.search(cell.source)]
    marked = {_LINE.sub("", place) for place in [*places, *(c.place for c in comments)] if place}
    parts = []
    for cell in cells:
        shown = list_cell(cell, comments) if cell.is_code else None
        kept = SavedCell() if cell.file else saved.get(cell.number, SavedCell())
        is_given = cell_digest(without_pictures(cell.source)) in lesson
        is_folded = cell not in wanted if wanted else is_given and not (shown and kept.pictures)
        is_folded &= not (shown and shown.label in marked)
        lines = [line.text for line in shown.lines] if shown else []
        parts.append(Part(cell.number, shown, _coloured(lines, is_folded), kept, is_folded))
    runs = [(is_folded, [*run]) for is_folded, run in groupby(parts, lambda part: part.is_folded)]
    return WorkView(attempt, runs, listed)


def _coloured(lines: list[str], is_plain: bool) -> list[Markup]:
    text = printable("\n".join(lines))
    is_plain |= len(text) > _MOST_COLOURED
    html = escape(text) if is_plain else highlight(text, _LEXER, _SPANS)
    return list(map(Markup, html.split("\n")))
