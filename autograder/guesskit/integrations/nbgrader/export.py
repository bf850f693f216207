"""`guesskit export nbgrader`: the course as the source of an nbgrader course."""

from collections.abc import Sequence
from pathlib import Path

from guesskit.authoring.build import Files, as_bytes, released_files
from guesskit.authoring.course_copy import source_files
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.model import Course, Stage
from guesskit.course.starters import STARTER_BODY, solution, starter_code
from guesskit.errors import GuesskitError, error_at
from guesskit.integrations.nbgrader.notebook import COURSE_FOLDER, source_notebook
from guesskit.reports.files import write_report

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
    """Returns whether nbgrader_config.py calls guesskit. One that was there is never changed."""
    _refuse_others_files(course, folder, stages)
    files = {f"{COURSE_FOLDER}/{_MARK_FILE}": _MARK}
    files |= {f"{COURSE_FOLDER}/{name}": data for name, data in source_files(course).items()}
    for stage in stages:
        made = _assignment(course, stage)
        files |= {f"source/{stage.name}/{name}": as_bytes(data) for name, data in made.items()}
    if not (folder / CONFIG_FILE).exists():
        files[CONFIG_FILE] = _CONFIG.encode()
    ours = [COURSE_FOLDER, *(f"source/{stage.name}/{PACK_FOLDER}" for stage in stages)]
    try:
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_report(folder / name, [data])
        for path in [path for name in ours for path in (folder / name).rglob("*")]:
            if path.is_file() and path.relative_to(folder).as_posix() not in files:
                path.unlink()
        return b"guesskit.nbgrader" in (folder / CONFIG_FILE).read_bytes()
    except OSError as error:
        where = Path(error.filename or folder)
        raise error_at(where, None, f"cannot be written ({error.strerror}).") from None


def _assignment(course: Course, stage: Stage) -> Files:
    if stage.file or stage.of_kind("cell"):
        what = f"its work is {stage.file}" if stage.file else "it came from nbgrader"
        raise GuesskitError(
            f"`{stage.name}` is not for nbgrader: {what}. Choose others with --stage."
        )
    code = {
        name: (starter_code(course, stage, name), solution(course, stage, name))
        for name in stage.exercise_names
    }
    # Only its own stage: what a later one is given may solve an earlier one.
    files = released_files(course, [stage])
    files[stage.notebook] = source_notebook(stage, str(files[stage.notebook]), code)
    return {name.removeprefix(stage.beside("_")[:-1]): data for name, data in files.items()}


def _refuse_others_files(course: Course, folder: Path, stages: Sequence[Stage]) -> None:
    copy = folder / COURSE_FOLDER
    if copy.resolve() == course.folder.resolve():
        raise GuesskitError(f"{copy} is the exported copy. Export from the course itself.")
    taken = [copy] if copy.exists() and not (copy / _MARK_FILE).is_file() else []
    for stage in stages:
        notebook = folder / "source" / stage.name / Path(stage.notebook).name
        if notebook.is_file() and b'"guesskit"' not in notebook.read_bytes():
            taken.append(notebook)
    if taken:
        message = "guesskit did not write this, and would replace it. Move it, and run again."
        raise error_at(taken[0], None, message)
