"""Draw the plots that a person marks, by running a hand-in in the sandbox.

A picture that was saved in a notebook may be stale, or may not come from the code beside it. No
score depends on this run, and it is given no hidden test and no hidden file.
"""

import base64
import re
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from guesskit._util.text import decode
from guesskit.checking.workers import Job
from guesskit.course.data_files import given_files
from guesskit.course.lessons.summary import layout_of
from guesskit.course.model import Course
from guesskit.program.alignment import LessonAlignment, cells_to_mark
from guesskit.program.statements import file_name
from guesskit.program.syntax import PARSE_ERRORS, compile_cell
from guesskit.runtime.figures import MOST_FIGURES
from guesskit.runtime.protocol import CellReply, RunCell, RunLimits

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader

_DRAWS = re.compile(r"plot|pylab|seaborn|\.hist\(")  # The pattern "plot" also matches "matplotlib".
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_TIMEOUT_FACTOR = 5  # A cell may take this many times `call_seconds`, with its figures.
_MOST_BYTES = 10_000_000  # One hand-in's pictures may be this large in all.


def may_draw(course: Course, job: Job) -> bool:
    """Return whether a person marks some of a hand-in's code, and the hand-in may draw a plot."""
    given = given_files(course, course.stage(job.stage))
    modules = [path.read_bytes() for name, path in given.items() if name.endswith(".py")]
    modules += [data for name, data in job.files.items() if name.endswith((".py", ".ipynb"))]
    texts = [*(cell.source for cell in job.cells if cell.is_code), *map(decode, modules)]
    return any(map(_DRAWS.search, texts)) and bool(_marked_cells(course, job))


def draw_figures(grader: "Grader", job: Job) -> dict[int, list[bytes]] | None:
    """Run a hand-in from the top, and return the marked cells' figures by the cells' numbers.

    A cell that does not run to its end has none, since its figure may be half drawn.
    """
    from guesskit.checking.backends.connection import ProcessLost

    course, stage = grader.course, grader.course.stage(job.stage)
    wanted, figures, room = _marked_cells(course, job), {}, _MOST_BYTES
    limits = replace(RunLimits(**vars(course.settings.limits)), timeout_factor=_TIMEOUT_FACTOR)
    code = grader.public().prepare_hand_in(stage, job.cells, job.files)
    with closing(code.connect_for_drawing()) as connection, suppress(ProcessLost):
        for step in LessonAlignment(layout_of(course, stage), job.cells).steps():
            if not wanted:
                break
            text, number = step.cell.source, step.cell.number
            is_marked = number in wanted and not step.is_given
            wanted -= {number} if is_marked else set()
            try:
                request = RunCell(compile_cell(text, file_name(text)), file_name(text), text)
            except PARSE_ERRORS:
                continue
            reply = connection.request(replace(request, limits=limits, keeps_figures=is_marked))
            if is_marked and (own := _pictures(reply)) and (size := sum(map(len, own))) <= room:
                figures[number], room = own, room - size
    return figures


def _marked_cells(course: Course, job: Job) -> set[int]:
    stage = course.stage(job.stage)
    marked = cells_to_mark(stage, layout_of(course, stage), job.cells)
    return {cell.number for cells in marked.values() for cell in cells if cell.is_code}


def _pictures(reply: CellReply) -> list[bytes]:
    """Return a cell's pictures, or none if it failed. Student code may have written the reply."""
    with suppress(ValueError):
        pictures = [base64.b64decode(text) for text in reply.figures[:MOST_FIGURES]]
        if not reply.problem and all(one.startswith(_PNG_SIGNATURE) for one in pictures):
            return pictures
    return []
