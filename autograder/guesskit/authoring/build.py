"""`guesskit build`: a course becomes its notebooks and the student pack."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from guesskit.authoring.public_checks import public_checks
from guesskit.checking.grader import Grader, with_grader
from guesskit.checking.oracle import LiveOracle
from guesskit.course import source
from guesskit.course.handout import HANDOUT_FILE, handout_json
from guesskit.course.lessons import load_hints, notebook_json
from guesskit.course.locate import PACK_FILE, PACK_FOLDER
from guesskit.course.model import Course, Stage
from guesskit.course.pack import HINTS_FILE, RECORDED_FILE, settings_json
from guesskit.course.solutions import SOLUTIONS_FILE, solutions_json
from guesskit.errors import error_at
from guesskit.program.cells import Cell
from guesskit.reports.plain import exercise_text

Files = dict[str, str]  # text by relative path, with forward slashes


def student_files(course: Course) -> Files:
    """Everything that `notebooks/` holds. It is for self-learners, so it has the solutions."""
    notebooks = _notebooks(course)
    pack = _pack_for(course, notebooks)
    for stage in course.graded_stages:
        pack[f"{stage.name}/{SOLUTIONS_FILE}"] = solutions_json(course, stage)
    return notebooks | {f"{PACK_FOLDER}/{name}": text for name, text in pack.items()}


def pack_files(course: Course) -> Files:
    """The pack that a class may be given: it holds no solutions."""
    return _pack_for(course, _notebooks(course))


def released_files(course: Course, stages: list[Stage]) -> Files:
    """These stages' notebooks, and a pack with no solutions and nothing of any other stage."""
    # A lesson may name the stages around it, so it sees them all.
    notebooks = {stage.notebook: notebook_json(course, stage) for stage in stages}
    pack = _pack_for(replace(course, settings=replace(course.settings, stages=stages)), notebooks)
    return notebooks | {f"{PACK_FOLDER}/{name}": text for name, text in pack.items()}


def _notebooks(course: Course) -> Files:
    return {stage.notebook: notebook_json(course, stage) for stage in course.settings.stages}


def _pack_for(course: Course, notebooks: Files) -> Files:
    files = {PACK_FILE: settings_json(course)}
    for stage in course.settings.stages:
        handout = handout_json(course, stage, notebooks[stage.notebook])
        files[f"{stage.name}/{HANDOUT_FILE}"] = handout
        given = course.stage_file(stage, "given.py")
        if given.exists():
            files[f"{stage.name}/given.py"] = source.read_text(given)
    for stage in course.graded_stages:
        hints = json.dumps(load_hints(course, stage), indent=1, ensure_ascii=False)
        files[f"{stage.name}/{HINTS_FILE}"] = hints + "\n"
        files[f"{stage.name}/checks.py"] = public_checks(course.stage_file(stage, "checks.py"))
    if course.graded_stages:
        files |= with_grader(course, _recordings, public_only=True)
    return files


def _recordings(grader: Grader) -> Files:
    stages = grader.course.graded_stages
    return {f"{stage.name}/{RECORDED_FILE}": _recording(grader, stage) for stage in stages}


def _recording(grader: Grader, stage: Stage) -> str:
    """Run the public checks on the reference and on each mistake, and keep what they asked for."""
    path = grader.course.reference_file(stage)
    for result in grader.grade(stage, [Cell(0, source.read_text(path))]):
        if result.status != "passed":
            raise error_at(path, None, f"the reference fails its checks.\n{exercise_text(result)}")
    oracle = grader.oracle(stage)
    assert isinstance(oracle, LiveOracle)
    return oracle.recording({m.name: grader.behaviour_of(stage, m) for m in oracle.mistakes})


def outdated(files: Files, folder: Path) -> list[str]:
    """The files in `folder` that are missing or differ, or are left over in its pack."""
    changed = [name for name, text in files.items() if not _holds(folder / name, text)]
    present = [p for p in (folder / PACK_FOLDER).rglob("*") if p.suffix in (".py", ".json")]
    names = (path.relative_to(folder).as_posix() for path in present)
    return changed + sorted(name for name in names if name not in files)


def write(files: Files, folder: Path, names: Sequence[str]) -> None:
    for name in names:
        path = folder / name
        if name in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[name], encoding="utf-8", newline="\n")
        else:
            path.unlink()


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and source.read_text(path) == text
