"""Find the instructor's own answer to an exercise that a person marks. Only markers see it."""

import ast
import re
from dataclasses import replace

from guesskit.course.lessons.cells import LessonCell, notebook_cells
from guesskit.course.lessons.render import load_notes
from guesskit.course.lessons.summary import layout_of
from guesskit.course.model import Course, Stage
from guesskit.course.reference import reference_text, reference_tree
from guesskit.course.source import bound_by

_REGION = r"(BEGIN|END) (SOLUTION|MARK SCHEME)"
_REGION_LINE = re.compile(rf"(?m)^\W*{_REGION}\W*?(\n|\Z)")


def model_answer(course: Course, stage: Stage, name: str) -> list[LessonCell]:
    """Return an exercise's note in notes.yaml, and then its answer in the reference solution."""
    note = load_notes(course, stage).get(name, "")
    path = course.reference_file(stage).with_suffix(".ipynb")
    if path.is_file():
        cells = _in_notebook(notebook_cells(path), layout_of(course, stage), name)
    else:
        nodes = [node for node in reference_tree(course, stage).body if name in bound_by(node)]
        texts = (ast.get_source_segment(reference_text(course, stage), node) for node in nodes)
        cells = [LessonCell(True, text or "") for text in texts]
    return [cell for cell in (LessonCell(False, note), *cells) if cell.text.strip()]


def _in_notebook(
    reference: list[LessonCell], lesson: list[LessonCell], name: str
) -> list[LessonCell]:
    """Return the reference's cells that answer an exercise.

    They are found by the exercise's tag, or else by the position that it has in the lesson.

    A cell that is also in the students' lesson, such as a task without a mark scheme, is left out.
    """
    cells = [cell for cell in reference if cell.role[1] == name]
    if not cells and len(reference) == len(lesson):
        cells = [own for own, given in zip(reference, lesson, strict=True) if given.role[1] == name]
    given_texts = {cell.text.strip() for cell in lesson}
    cells = [cell for cell in cells if cell.text.strip() not in given_texts]
    return [replace(cell, text=_REGION_LINE.sub("", cell.text).strip("\n")) for cell in cells]
