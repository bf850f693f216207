"""Write a course as the source of an nbgrader course, for `guesskit export nbgrader`."""

import ast
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError, error_at
from guesskit.authoring.build import BuiltFiles, released_files
from guesskit.course.data_files import source_paths, write
from guesskit.course.lessons.starters import STARTER_BODY, solution_code, starter_code
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.model import BY_HAND, Course, Exercise, Stage
from guesskit.course.source import first_line
from guesskit.integrations.nbgrader import CONFIG_FILE, COURSE_FOLDER, GRADED_PREFIX, MODULES_FILE

_Cell = dict[str, Any]

CONFIG_LINES = ["from guesskit.nbgrader import configure", "configure(c)"]
_CONFIG = f"""\
# `guesskit export nbgrader` wrote this file, and will not change it again. You may edit it.
c = get_config()

c.CourseDirectory.course_id = "guesskit"
c.ClearSolutions.code_stub = {{"python": "{STARTER_BODY.strip()}"}}
c.OverwriteCells.add_missing_cells = True

# Keep these lines last. They give graded cells more time, and flag a cell that has no score.
{CONFIG_LINES[0]}

{CONFIG_LINES[1]}
"""
_README_FILE = "README.txt"
_README = (
    "`guesskit export nbgrader` replaces this folder, so edit the course itself, not this copy.\n"
    "It holds the solutions and the hidden checks. Keep it from students.\n"
)


def export(course: Course, folder: Path, stages: Sequence[Stage]) -> bool:
    """Write an nbgrader assignment, with all its parts, for each assignment that has these stages.

    Return whether nbgrader_config.py calls guesskit. An existing one is never changed.
    """
    assignments = {a.name: course.parts_of(a) for a in map(course.assignment_of, stages)}
    _refuse_to_overwrite(course, folder, assignments)
    modules = {
        a.name: [m for s in course.parts_of(a) for m in s.modules] for a in course.assignments
    }
    extras = {_README_FILE: _README, MODULES_FILE: json.dumps(modules)}
    copy: BuiltFiles = {**source_paths(course), **extras}
    files = {f"{COURSE_FOLDER}/{name}": data for name, data in copy.items()}
    for name, parts in assignments.items():
        files |= {f"source/{name}/{n}": data for n, data in _source_files(course, parts).items()}
    if not (folder / CONFIG_FILE).exists():
        files[CONFIG_FILE] = _CONFIG
    replaced = [COURSE_FOLDER, *(f"source/{name}/{PACK_FOLDER}" for name in assignments)]
    try:
        write(files, folder)
        for path in [path for name in replaced for path in (folder / name).rglob("*")]:
            if path.is_file() and path.relative_to(folder).as_posix() not in files:
                path.unlink()
        return b"guesskit.nbgrader" in (folder / CONFIG_FILE).read_bytes()
    except OSError as error:
        where = Path(error.filename or folder)
        raise error_at(where, None, f"cannot be written ({error.strerror}).") from None


def _refuse_to_overwrite(course: Course, folder: Path, assignments: dict[str, list[Stage]]) -> None:
    """Raise an error if the export would replace files that guesskit did not write."""
    message = "guesskit did not write this, and would replace it. Move it, and run again."
    copy = folder / COURSE_FOLDER
    if copy.resolve() == course.folder.resolve():
        raise GuesskitError(f"{copy} is the exported copy. Export from the course itself.")
    if copy.exists() and not (copy / _README_FILE).is_file():
        raise error_at(copy, None, message)
    for name, parts in assignments.items():
        for notebook in (folder / "source" / name / Path(stage.notebook).name for stage in parts):
            if notebook.is_file() and b'"guesskit"' not in notebook.read_bytes():
                raise error_at(notebook, None, message)


def _source_files(course: Course, parts: list[Stage]) -> BuiltFiles:
    """Return the files of one assignment's folder in nbgrader's source/."""
    for stage in parts:
        if stage.file or stage.of_kind("cell"):
            why = f"its work is the file {stage.file}" if stage.file else "it came from nbgrader"
            advice = "Choose other stages with --stage."
            raise GuesskitError(f"`{stage.name}` cannot be exported to nbgrader: {why}. {advice}")
    # The pack holds only these parts, because a later stage's given code may solve an earlier one.
    files = released_files(course, parts)
    for stage in parts:
        code = {
            name: (starter_code(course, stage, name), solution_code(course, stage, name))
            for name in stage.exercise_names
        }
        files[stage.notebook] = source_notebook(stage, str(files[stage.notebook]), code)
    if len(folders := {stage.student_path("_")[:-1] for stage in parts}) > 1:
        name = course.assignment_of(parts[0]).name
        raise GuesskitError(f"For nbgrader, the notebooks of `{name}` must be in one folder.")
    return {name.removeprefix(min(folders)): data for name, data in files.items()}


def source_notebook(stage: Stage, blank: str, code: dict[str, tuple[str, str]]) -> str:
    """Return the students' notebook `blank` with solutions, graded cells and nbgrader's metadata.

    `code` maps each exercise's name to its starter and its solution.
    """
    notebook = json.loads(blank)
    cells: list[_Cell] = notebook["cells"]
    for exercise in stage.exercises:
        if exercise.kind in BY_HAND:
            _add_manual_part(cells, exercise)
        elif not exercise.dropped:
            _add_exercise(cells, stage, exercise, *code[exercise.name])
    for cell in cells:
        # The arena's boards and charts may be slow, and nobody sees them during autograde.
        is_arena = _code(cell).startswith("from guesskit.arena.cells import ")
        if is_arena and "nbgrader" not in cell["metadata"]:
            cell["metadata"].setdefault("tags", []).append("skip-execution")
    # No other cell is locked, because autograde would undo a line that a student added to it.
    if cells[0]["cell_type"] == "markdown" and "nbgrader" not in cells[0]["metadata"]:
        _mark(cells[0], "lesson-opening", locked=True)
    if _code(cells[-1]) == "check()":
        _mark(cells[-1], "lesson-ending", locked=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


def _add_manual_part(cells: list[_Cell], exercise: Exercise) -> None:
    """Mark the exercise's answer cell as manually graded, or append a task cell if it has none."""
    name, points = exercise.name, exercise.points
    if answers := [cell for cell in cells if f"answer:{name}" in cell["metadata"].get("tags", ())]:
        _mark(answers[0], GRADED_PREFIX + name, grade=True, solution=True, points=points)
    else:
        cells.append({"cell_type": "markdown", "id": f"task-{name}"[:64], "metadata": {}})
        cells[-1]["source"] = [f"`{name}` is marked by hand."]
        _mark(cells[-1], GRADED_PREFIX + name, task=True, locked=True, points=points)


def _add_exercise(
    cells: list[_Cell], stage: Stage, exercise: Exercise, starter: str, solution: str
) -> None:
    """Turn the exercise's starter into a solution cell, and its `check` call into a graded cell."""
    name, file = exercise.name, Path(stage.notebook).name
    at = next((i for i, cell in enumerate(cells) if starter in _code(cell)), None)
    if at is not None and "nbgrader" not in cells[at]["metadata"]:
        solved = _code(cells[at]).replace(starter, _with_solution(name, starter, solution))
        cells[at]["source"] = solved.splitlines(keepends=True)
        _mark(cells[at], name, solution=True)
    elif at is not None or not stage.modules:  # An exercise in a student's module has no cell.
        raise GuesskitError(
            f"For nbgrader, the lesson of `{stage.name}` must give `{name}` a cell of its own,"
            f' with {{{{ starter("{name}") }}}}.'
        )
    calls = (c for c in cells[at:] if re.fullmatch(rf"check\([\"']?{name}[\"']?\)", _code(c)))
    if not (graded := next(calls, None)):
        graded = {"cell_type": "code", "id": f"{GRADED_PREFIX}{name}"[:64], "metadata": {}}
        graded |= {"execution_count": None, "outputs": []}
        cells.insert(len(cells) if at is None else at + 1, graded)
    graded["source"] = [
        "import guesskit.nbgrader\n",  # Binding only `guesskit` cannot replace a student's name.
        "### BEGIN HIDDEN TESTS\n",
        f'guesskit.nbgrader.grade_with("../../../{COURSE_FOLDER}", "{file}")\n',
        "### END HIDDEN TESTS\n",
        f'guesskit.nbgrader.check("{name}")',
    ]
    _mark(graded, GRADED_PREFIX + name, grade=True, locked=True, points=exercise.points)


def _with_solution(name: str, starter: str, solution: str) -> str:
    """Return a source cell from which nbgrader makes the starter: it has a `SOLUTION` region.

    For a function, the region holds its body and then its helpers. Any other solution goes into
    the region whole, below the starter.
    """
    function = parsing.parse(solution).body[-1]
    if not isinstance(function, ast.FunctionDef) or function.name != name:
        return f"{starter}\n### BEGIN SOLUTION\n{solution}\n### END SOLUTION"
    lines, first = solution.split("\n"), function.body[0]
    if first.lineno == function.lineno:
        body = [f"    {line}" for node in function.body for line in ast.unparse(node).split("\n")]
    else:
        body = lines[first.end_lineno if ast.get_docstring(function) else first.lineno - 1 :]
    if helpers := "\n".join(lines[: first_line(function) - 1]).strip():
        body += ["", "", helpers]
    heading = starter.rpartition("\n")[0]
    return "\n".join([heading, "    ### BEGIN SOLUTION", *body, "    ### END SOLUTION"])


def _code(cell: _Cell) -> str:
    return "".join(cell["source"]).strip() if cell["cell_type"] == "code" else ""


def _mark(cell: _Cell, grade_id: str, **fields: object) -> None:
    unset = dict.fromkeys(["grade", "locked", "solution", "task"], False)
    cell["metadata"]["nbgrader"] = {"schema_version": 3, "grade_id": grade_id, **unset, **fields}
