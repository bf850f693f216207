"""Lay out a hand-in for a marker: the student's cells are coloured, and the lesson's are folded."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from guesskit._util.errors import GuesskitError
from guesskit._util.text import decode
from guesskit.course.lessons.cells import LessonCell, cell_digest, without_pictures
from guesskit.course.lessons.model_answers import model_answer
from guesskit.course.lessons.render import lesson_cells
from guesskit.course.lessons.summary import lesson_digests
from guesskit.course.model import Course
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.instructor.store_download import attempt_files
from guesskit.program.cells import Cell
from guesskit.reports import student_work
from guesskit.reports.markup import escape, printable
from guesskit.reports.student_work import NumberedCell, SavedCell, picture_type
from guesskit.reports.wording import with_colabs_menus
from guesskit.results.records import LineComment

_LEXER = PythonLexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)  # This one closes its elements at the end of each line.
_MAX_COLOURED = 20_000  # A cell with more characters is shown without colours.
_MAX_TEXT = 100_000  # Only this many bytes are shown of a file that could not be graded.


@dataclass(frozen=True)
class CellView:
    number: int
    numbered: NumberedCell | None  # This is None for a cell of text.
    coloured: list[Markup]
    saved: SavedCell
    is_folded: bool


@dataclass(frozen=True)
class WorkView:
    """An attempt as a marker sees it: its cells, and the files that came with it."""

    attempt: Attempt
    runs: list[tuple[bool, list[CellView]]]  # Each run of cells comes with whether it is folded.
    files: list[tuple[str, bool]]  # Each path comes with whether the file is a picture.
    text: str = ""  # This is the start of a file that could not be graded.

    def cell_at(self, places: Collection[str]) -> CellView | None:
        """Return the first cell that is one of the places, such as "cell 4"."""
        cells = (cell for _, own in self.runs for cell in own)
        return next((cell for cell in cells if f"cell {cell.number}" in places), None)

    @property
    def numbered_cells(self) -> list[NumberedCell]:
        return [cell.numbered for _, cells in self.runs for cell in cells if cell.numbered]


@dataclass(frozen=True)
class LessonText:
    """What the app needs of a lesson, to fold its cells and to show its questions."""

    digests: set[str]  # These identify the lesson's own cells, of code and of text.
    questions: dict[str, str]  # This has the text that stands above each exercise's answer.
    model_answers: dict[str, list[LessonCell]]


def read_lesson(course: Course, stage_name: str) -> LessonText:
    """Read a stage's lesson. If it cannot be read, return an empty one, so that nothing folds."""
    lesson, above = LessonText(set(), {}, {}), ""
    with suppress(GuesskitError):
        if (stage := course.stage(stage_name)).notebook:
            lesson.digests.update(lesson_digests(course, stage))
            for cell in lesson_cells(course, stage):
                text, (role, exercise) = without_pictures(cell.text), cell.role
                lesson.digests.update(map(cell_digest, [text, with_colabs_menus(text)]))
                lesson.questions[exercise] = text if role == "task" else above
                above = above if cell.is_code else text
    for name in course.stage(stage_name).exercise_names if stage_name else ():
        with suppress(GuesskitError):
            if cells := model_answer(course, course.stage(stage_name), name):
                lesson.model_answers[name] = cells
    return lesson


def colour_code(code: str) -> Markup:
    is_long = len(code) > _MAX_COLOURED
    return Markup(escape(code) if is_long else highlight(printable(code), _LEXER, _FORMATTER))


def saved_output(blobs: BlobStore, attempt: Attempt, notebook: bytes) -> dict[int, SavedCell]:
    """Return what an attempt's cells show, with the plots that grading drew afresh."""
    figures = blobs.figures(attempt.submission.stage, attempt.copy.program)
    return student_work.saved_cells(notebook, figures)


def view_work(
    blobs: BlobStore,
    attempt: Attempt,
    lesson: LessonText,
    comments: Sequence[LineComment],
    places: Collection[str],
    only: str,
) -> WorkView:
    """Lay out an attempt. A cell that has a comment, or one of the `places`, is never folded.

    If `only` names an exercise, then all cells are folded but those that define it.
    """
    files = attempt_files(blobs, attempt)
    main, listed = files.get(attempt.copy.file, b""), [(p, bool(picture_type(p))) for p in files]
    if not (attempt.submission.entry.stage and attempt.copy.program):  # It has not been read.
        is_text = b"\0" not in main[:_MAX_TEXT] and not picture_type(attempt.copy.file)
        return WorkView(attempt, [], listed, decode(main[:_MAX_TEXT]) if is_text else "")
    saved = saved_output(blobs, attempt, main)
    code = [c for c in student_work.with_modules(*blobs.program(attempt.copy.program)) if c.is_code]
    texts = [Cell(number, cell.text, False) for number, cell in saved.items() if cell.text.strip()]
    definition = re.compile(rf"(?m)^(?:(?:def|class)\s+{only}\b|{only}\s*[=:])")
    wanted = [cell for cell in code if only and definition.search(cell.source)]
    pointed_at = filter(None, [*places, *(comment.place for comment in comments)])
    open_labels = {re.sub(r"(, )?line \d+$", "", place) for place in pointed_at}
    cells = []
    for cell in sorted([*code, *texts], key=lambda cell: (bool(cell.file), cell.number)):
        numbered = student_work.number_cell(cell, comments) if cell.is_code else None
        own = SavedCell() if cell.file else saved.get(cell.number, SavedCell())
        is_given = cell_digest(without_pictures(cell.source)) in lesson.digests
        is_folded = cell not in wanted if wanted else is_given and not (numbered and own.pictures)
        is_folded &= not (numbered and numbered.label in open_labels)
        text = "\n".join(line.text for line in numbered.lines) if numbered else ""
        html = escape(text) if is_folded else str(colour_code(text))
        lines = list(map(Markup, html.split("\n")))
        cells.append(CellView(cell.number, numbered, lines, own, is_folded))
    runs = [(is_folded, [*run]) for is_folded, run in groupby(cells, lambda cell: cell.is_folded)]
    return WorkView(attempt, runs, listed)
