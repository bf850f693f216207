"""`guesskit export nbgrader`: the course as the source of an nbgrader course."""

import json
from collections.abc import Sequence
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.authoring.build import BuiltFiles, released_files
from guesskit.course.data_files import source_paths, write
from guesskit.course.lessons.starters import STARTER_BODY, solution_code, starter_code
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.model import Course, Stage
from guesskit.integrations.nbgrader.notebook import COURSE_FOLDER, MODULES_FILE, source_notebook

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
