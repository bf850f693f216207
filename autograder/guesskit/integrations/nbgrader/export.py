"""`guesskit export nbgrader`: the course as the source of an nbgrader course."""

import ast
import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError, error_at
from guesskit.authoring.build import BuiltFiles, released_files
from guesskit.course.data_files import source_paths, write
from guesskit.course.lessons.starters import STARTER_BODY, solution_code, starter_code
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.model import BY_HAND, Course, Exercise, Stage
from guesskit.course.source import first_line
from guesskit.integrations.nbgrader import (
    COURSE_FOLDER,
    MODULES_FILE,
    graded_id,
)

# A board or a chart of the kit's own. It may be slow, and nobody is there to see it.
_EXHIBIT = re.compile(r"from guesskit\.arena\.cells import ")
_SKIP_TAG = "skip-execution"  # nbclient's; Jupyter itself runs such a cell

_Cell = dict[str, Any]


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


CONFIG_FILE = "nbgrader_config.py"
CONFIG_LINES = ["from guesskit.nbgrader import configure", "configure(c)"]
_CONFIG = f"""\
# Written once by `guesskit export nbgrader`, and yours to edit.
c = get_config()

c.CourseDirectory.course_id = "guesskit"
c.ClearSolutions.code_stub = {{"python": "{STARTER_BODY.strip()}"}}
c.OverwriteCells.add_missing_cells = True

# Keep these lines last. They give graded cells time, and flag one that yields no score.
{CONFIG_LINES[0]}

{CONFIG_LINES[1]}
"""
_MARK_FILE = "README.txt"
_MARK = (
    b"`guesskit export nbgrader` replaces this folder, so edit the course itself, not this copy.\n"
    b"It holds the solutions and the hidden checks. Keep it from students.\n"
)


def export(course: Course, folder: Path, stages: Sequence[Stage]) -> bool:
    """Write one nbgrader assignment, with all its parts, for each assignment of these stages.

    Returns whether nbgrader_config.py calls guesskit. One that was there is never changed.
    """
    assignments = {a.name: course.parts_of(a) for a in map(course.assignment_of, stages)}
    _refuse_others_files(course, folder, [part for parts in assignments.values() for part in parts])
    modules = {
        assignment.name: [name for part in course.parts_of(assignment) for name in part.modules]
        for assignment in course.assignments
    }
    copy: BuiltFiles = {
        **source_paths(course),
        _MARK_FILE: _MARK,
        MODULES_FILE: json.dumps(modules),
    }
    files: BuiltFiles = {f"{COURSE_FOLDER}/{name}": data for name, data in copy.items()}
    for assignment, parts in assignments.items():
        files |= {f"source/{assignment}/{n}": d for n, d in _assignment(course, parts).items()}
    if not (folder / CONFIG_FILE).exists():
        files[CONFIG_FILE] = _CONFIG
    ours = [COURSE_FOLDER, *(f"source/{name}/{PACK_FOLDER}" for name in assignments)]
    try:
        write(files, folder)
        for path in [path for name in ours for path in (folder / name).rglob("*")]:
            if path.is_file() and path.relative_to(folder).as_posix() not in files:
                path.unlink()
        return b"guesskit.nbgrader" in (folder / CONFIG_FILE).read_bytes()
    except OSError as error:
        where = Path(error.filename or folder)
        raise error_at(where, None, f"cannot be written ({error.strerror}).") from None


def _assignment(course: Course, parts: list[Stage]) -> BuiltFiles:
    for stage in (stage for stage in parts if stage.file or stage.of_kind("cell")):
        what = f"its work is {stage.file}" if stage.file else "it came from nbgrader"
        raise GuesskitError(
            f"`{stage.name}` is not for nbgrader: {what}. Choose others with --stage."
        )
    # Its pack has only its own parts: what a later stage is given may solve an earlier one.
    files = released_files(course, parts)
    for stage in parts:
        code = {
            name: (starter_code(course, stage, name), solution_code(course, stage, name))
            for name in stage.exercise_names
        }
        files[stage.notebook] = source_notebook(stage, str(files[stage.notebook]), code)
    if len(folders := {stage.student_path("_")[:-1] for stage in parts}) > 1:
        name = course.assignment_of(parts[0]).name
        raise GuesskitError(f"For nbgrader, the notebooks of `{name}` must lie in one folder.")
    return {name.removeprefix(min(folders)): data for name, data in files.items()}


def _refuse_others_files(course: Course, folder: Path, stages: Sequence[Stage]) -> None:
    copy = folder / COURSE_FOLDER
    if copy.resolve() == course.folder.resolve():
        raise GuesskitError(f"{copy} is the exported copy. Export from the course itself.")
    taken = [copy] if copy.exists() and not (copy / _MARK_FILE).is_file() else []
    for stage in stages:
        notebook = folder / "source" / course.assignment_of(stage).name / Path(stage.notebook).name
        if notebook.is_file() and b'"guesskit"' not in notebook.read_bytes():
            taken.append(notebook)
    if taken:
        message = "guesskit did not write this, and would replace it. Move it, and run again."
        raise error_at(taken[0], None, message)
