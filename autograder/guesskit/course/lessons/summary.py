"""Describe what a lesson gave to students, so that grading can tell it from their own work.

For a course's source, this is worked out from the lesson. A pack keeps it in lesson.json.
"""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit._util.parsing import parse
from guesskit.course import source
from guesskit.course.lessons.cells import LessonCell, cell_digest, notebook_cells, without_pictures
from guesskit.course.lessons.starters import starter_code
from guesskit.course.model import Course, Stage
from guesskit.course.pack import SUMMARY_FILE, read_stage_file, versioned_json
from guesskit.course.reference import reference_tree
from guesskit.course.source import DEFINITIONS, FUNCTIONS, is_stub

_CODE_CELL = re.compile(r"^```python.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)
_LAYOUTS: dict[object, list[LessonCell]] = {}  # This caches `layout_of`, as rendering is slow.


@dataclass(frozen=True)
class LessonSummary:
    """Holds what a pack's lesson.json records about a lesson."""

    starters: dict[str, str]
    cells: list[str]  # These are the digests of its cells, in order.
    statements: list[str]  # These are the digests of the statements in those cells.
    written: list[str]  # These are the functions, classes and methods that students must fill in.
    layout: list[Any]  # This is the result of `layout_of`, with each cell as a list.
    companion_files: list[str]  # These are the paths of the other files that students get.


def summary_json(course: Course, stage: Stage, cells: list[LessonCell], files: list[str]) -> str:
    """Return the text of lesson.json, for a lesson with these cells and companion files."""
    layout = [[cell.is_code, without_pictures(cell.text), cell.tags] for cell in cells]
    return versioned_json(
        starters={name: starter_code(course, stage, name) for name in stage.exercise_names},
        cells=[cell_digest(cell.text) for cell in cells],
        statements=_statement_digests(cell.text for cell in cells if cell.is_code),
        written=starter_definitions(course, stage),
        layout=layout if needs_layout(stage) else [],
        companion_files=files,
    )


def load_summary(pack: Course, stage: Stage) -> LessonSummary:
    data = read_stage_file(pack, stage, SUMMARY_FILE, starters=dict, cells=list)
    return LessonSummary(*(data[field.name] for field in fields(LessonSummary)))


def starter_definitions(course: Course, stage: Stage) -> list[str]:
    """Return the exercises' functions, classes and public methods that the reference fills in.

    If a student leaves one of these blank, it is an untouched starter. Any other definition may be
    blank on purpose.
    """
    if course.is_pack:
        is_there = course.stage_file(stage, SUMMARY_FILE).is_file()
        return load_summary(course, stage).written if is_there else []
    names = []
    for node in reference_tree(course, stage).body:
        if (
            isinstance(node, DEFINITIONS)
            and node.name in stage.exercise_names
            and not is_stub(node)
        ):
            names.append(node.name)
            if isinstance(node, ast.ClassDef):
                methods = [n for n in node.body if isinstance(n, FUNCTIONS) and n.name[0] != "_"]
                names += [f"{node.name}.{method.name}" for method in methods if not is_stub(method)]
    return names


def needs_layout(stage: Stage) -> bool:
    """Tell whether some of a stage's work is found by its place in the notebook, not by a name."""
    return bool(stage.notebook and stage.of_kind("written", "cell", "manual"))


def layout_of(course: Course, stage: Stage) -> list[LessonCell]:
    """Return the lesson's cells without pictures, or [] if grading does not need them."""
    if not needs_layout(stage):
        return []
    if course.is_pack:
        return [LessonCell(*cell) for cell in load_summary(course, stage).layout]
    from guesskit.course.lessons.render import lesson_cells

    path = course.lesson_file(stage)
    if (key := (path, path.stat().st_mtime_ns, repr(stage))) not in _LAYOUTS:
        cells = lesson_cells(course, stage)
        _LAYOUTS[key] = [LessonCell(c.is_code, without_pictures(c.text), c.tags) for c in cells]
    return _LAYOUTS[key]


def code_cells(course: Course, stage: Stage) -> list[str]:
    """Return the code cells in a lesson's source, with their Jinja fields not yet filled in."""
    path = course.lesson_file(stage)
    if path.suffix == ".ipynb":
        return [cell.text for cell in notebook_cells(path) if cell.is_code]
    return _CODE_CELL.findall(source.read_text(path)) if path.is_file() else []


def lesson_digests(course: Course, stage: Stage) -> frozenset[str]:
    """Return the digests of the lesson's cells, and of each statement in them."""
    if not stage.notebook:  # The lesson is then a page to read, so all code is the student's own.
        return frozenset()
    with suppress(GuesskitError):  # Without digests, the lesson's cells run like any other code.
        if course.is_pack:
            summary = load_summary(course, stage)
            return frozenset(summary.cells + summary.statements)
        from guesskit.course.lessons.render import lesson_text

        cells = _CODE_CELL.findall(lesson_text(course, stage))
        return frozenset([*map(cell_digest, cells), *_statement_digests(cells)])
    return frozenset()


def _statement_digests(cells: Iterable[str]) -> list[str]:
    texts = []
    for cell in cells:
        with suppress(SyntaxError):
            lines = cell.split("\n")
            for node in parse(cell).body:
                texts.append(text := "\n".join(lines[node.lineno - 1 : node.end_lineno]))
                if isinstance(node, ast.Expr):  # The script form of a lesson prints such a value.
                    value = ast.get_source_segment(cell, node) or ""
                    texts.append(f"print({value}){text.removeprefix(value)}")
    return sorted(set(map(cell_digest, texts)))
