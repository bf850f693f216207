"""What a pack records of a lesson: its starters and its cells."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit._util.parsing import parse
from guesskit.course import source
from guesskit.course.lessons.cells import LessonCell, cell_digest, notebook_cells, without_pictures
from guesskit.course.lessons.starters import starter_code
from guesskit.course.model import Course, Stage
from guesskit.course.pack import read_versioned
from guesskit.course.reference import written_parts

HANDOUT_FORMAT = 1
HANDOUT_FILE = "lesson.json"
_CODE_CELL = re.compile(r"^```python.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)
_LAYOUTS: dict[object, list[LessonCell]] = {}  # each hand-in is held against each


@dataclass(frozen=True)
class LessonSummary:
    """The first release's packs have only the first two."""

    starters: dict[str, str]  # by exercise
    cells: list[str]  # the digest of each cell, in order
    statements: list[str]  # and of each statement
    written: list[str]  # the functions and classes that are starters while they are blank
    layout: list[Any]  # each cell, where grading has to find its way among them
    beside: list[str]  # the other files that students get, by path


def handout_json(course: Course, stage: Stage, cells: list[LessonCell], beside: list[str]) -> str:
    handout = LessonSummary(
        {name: starter_code(course, stage, name) for name in stage.exercise_names},
        [cell_digest(cell.text) for cell in cells],
        _statement_digests(cell.text for cell in cells if cell.is_code),
        written_parts(course, stage),
        [[c.is_code, without_pictures(c.text), c.tags] for c in cells if needs_layout(stage)],
        beside,
    )
    data = {"format": HANDOUT_FORMAT, **asdict(handout)}
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def load_summary(pack: Course, stage: Stage) -> LessonSummary:
    data = read_versioned(
        pack.stage_file(stage, HANDOUT_FILE), HANDOUT_FORMAT, starters=dict, cells=list
    )
    lists = {name: data.get(name, []) for name in ("cells", "statements", "layout", "beside")}
    written = data.get("outline", data).get("written", [])  # guesskit 0.1 kept it in an "outline"
    return LessonSummary(data["starters"], written=written, **lists)


def starter_definitions(course: Course, stage: Stage) -> list[str]:
    if not course.is_pack:
        return written_parts(course, stage)
    is_there = course.stage_file(stage, HANDOUT_FILE).is_file()
    return load_summary(course, stage).written if is_there else []


def needs_layout(stage: Stage) -> bool:
    """Whether some of its work is found by its place in the notebook, and not by a name."""
    return bool(stage.notebook and stage.of_kind("written", "cell", "manual"))


def layout_of(course: Course, stage: Stage) -> list[LessonCell]:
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


def starter_of(course: Course, name: str) -> str:
    """An exercise's starter, from a pack or from a course's source."""
    stage, _ = course.exercise(name)
    if course.is_pack:
        return load_summary(course, stage).starters[name]
    return starter_code(course, stage, name)


def code_cells(course: Course, stage: Stage) -> list[str]:
    """The code in a lesson's source, before its numbers are filled in."""
    path = course.lesson_file(stage)
    if path.suffix == ".ipynb":
        return [cell.text for cell in notebook_cells(path) if cell.is_code]
    return _CODE_CELL.findall(source.read_text(path)) if path.is_file() else []


def lesson_digests(course: Course, stage: Stage) -> frozenset[str]:
    """The digests of the lesson's cells, and of each statement in them."""
    if not stage.notebook:  # its examples are only read, so a line like them is the student's own
        return frozenset()
    with suppress(GuesskitError):  # without them, its experiments are run like any other code
        if course.is_pack:
            handout = load_summary(course, stage)
            return frozenset(handout.cells + handout.statements)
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
                if isinstance(node, ast.Expr):  # as the lesson's script shows a cell's value
                    value = ast.get_source_segment(cell, node) or ""
                    texts.append(f"print({value}){text.removeprefix(value)}")
    return sorted(set(map(cell_digest, texts)))
