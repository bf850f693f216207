"""A lesson's notebook as the source of an nbgrader assignment."""

import ast
import json
import re
from pathlib import PurePath
from typing import Any

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError
from guesskit.course.model import BY_HAND, Exercise, Stage
from guesskit.course.source import first_line

SCORE_TYPE = "application/vnd.guesskit.score+json"
COURSE_FOLDER = "guesskit_course"  # beside source/, so nbgrader never releases it
MODULES_FILE = "students_modules.json"  # in that folder: what autograde must not overwrite
GRADED_PREFIX = "check-"

# A board or a chart of the kit's own. It may be slow, and nobody is there to see it.
_EXHIBIT = re.compile(r"from guesskit\.arena\.cells import ")
_SKIP_TAG = "skip-execution"  # nbclient's; Jupyter itself runs such a cell

_Cell = dict[str, Any]


def graded_id(exercise: str) -> str:
    """An exercise's graded cell. Its solution cell, which takes comments, has its plain name."""
    return GRADED_PREFIX + exercise


def cell_score(score: float, points: float) -> float:
    """nbgrader gives full marks for less than 0, and fails a whole submission for a hair over."""
    return float(min(max(score, 0), points))


def source_notebook(stage: Stage, blank: str, code: dict[str, tuple[str, str]]) -> str:
    """`blank` is the students' notebook; `code` holds each exercise's starter and solution."""
    notebook = json.loads(blank)
    cells: list[_Cell] = notebook["cells"]
    for exercise in stage.exercises:
        if exercise.kind in BY_HAND:
            _add_by_hand(cells, exercise)
        elif not exercise.dropped:
            _add_exercise(cells, stage, exercise, *code[exercise.name])
    for cell in cells:
        if _EXHIBIT.match(_text(cell)) and "nbgrader" not in cell["metadata"]:
            cell["metadata"].setdefault("tags", []).append(_SKIP_TAG)
    # Other code stays open: autograde would undo a line that a student's work needs.
    if cells[0]["cell_type"] == "markdown" and "nbgrader" not in cells[0]["metadata"]:
        _mark(cells[0], "lesson-opening", locked=True)
    if _text(cells[-1]) == "check()":
        _mark(cells[-1], "lesson-ending", locked=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


def _add_by_hand(cells: list[_Cell], exercise: Exercise) -> None:
    """An answer's cell is graded by hand. Any other part is a task, at the end."""
    name, about = exercise.name, {"points": exercise.points}
    for cell in cells:
        if f"answer:{name}" in cell["metadata"].get("tags", ()):
            return _mark(cell, graded_id(name), grade=True, solution=True, **about)
    cells.append({"cell_type": "markdown", "id": f"task-{name}"[:64], "metadata": {}})
    _fill(cells[-1], f"`{name}` is marked by hand.")
    return _mark(cells[-1], graded_id(name), task=True, locked=True, **about)


def _add_exercise(
    cells: list[_Cell], stage: Stage, exercise: Exercise, starter: str, solution: str
) -> None:
    name, file = exercise.name, PurePath(stage.notebook).name
    at = next((i for i, cell in enumerate(cells) if starter in _text(cell)), None)
    if at is not None and "nbgrader" not in cells[at]["metadata"]:
        _fill(cells[at], _text(cells[at]).replace(starter, _with_region(name, starter, solution)))
        _mark(cells[at], name, solution=True)
    elif at is not None or not stage.modules:  # an exercise in a students' module has no cell
        raise GuesskitError(
            f"For nbgrader, the lesson of `{stage.name}` must give `{name}` a cell of its own,"
            f' with {{{{ starter("{name}") }}}}.'
        )
    calls = [c for c in cells[at:] if re.fullmatch(rf"check\([\"']?{name}[\"']?\)", _text(c))]
    if not calls:
        calls = [{"cell_type": "code", "id": graded_id(name)[:64], "metadata": {}}]
        calls[0] |= {"execution_count": None, "outputs": []}
        cells.insert(len(cells) if at is None else at + 1, calls[0])
    # It binds no name but `guesskit`, so it cannot replace one of the student's.
    _fill(
        calls[0],
        "import guesskit.nbgrader\n"
        "### BEGIN HIDDEN TESTS\n"
        f'guesskit.nbgrader.grade_with("../../../{COURSE_FOLDER}", "{file}")\n'
        "### END HIDDEN TESTS\n"
        f'guesskit.nbgrader.check("{name}")',
    )
    _mark(calls[0], graded_id(name), grade=True, locked=True, points=exercise.points)


def _with_region(name: str, starter: str, solution: str) -> str:
    """The starter with the solution in place of its last line. Helpers follow the function."""
    function = parsing.parse(solution).body[-1]
    if not isinstance(function, ast.FunctionDef) or function.name != name:
        return f"{starter}\n### BEGIN SOLUTION\n{solution}\n### END SOLUTION"
    lines, first = solution.split("\n"), function.body[0]
    if first.lineno == function.lineno:
        body = [f"    {line}" for node in function.body for line in ast.unparse(node).split("\n")]
    else:
        body = lines[first.end_lineno if ast.get_docstring(function) else first.lineno - 1 :]
    start = first_line(function)
    helpers = "\n".join(lines[: start - 1]).strip()
    head = starter.rpartition("\n")[0]
    after = ["", "", helpers] if helpers else []
    return "\n".join([head, "    ### BEGIN SOLUTION", *body, *after, "    ### END SOLUTION"])


def _text(cell: _Cell) -> str:
    return "".join(cell["source"]).strip() if cell["cell_type"] == "code" else ""


def _fill(cell: _Cell, text: str) -> None:
    cell["source"] = text.splitlines(keepends=True)


def _mark(cell: _Cell, grade_id: str, **facts: object) -> None:
    plain = {"schema_version": 3, "grade": False, "locked": False, "solution": False, "task": False}
    cell["metadata"]["nbgrader"] = {**plain, "grade_id": grade_id, **facts}
