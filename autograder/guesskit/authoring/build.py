"""`guesskit build`: a course becomes its notebooks and the student pack."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from guesskit.authoring.public_checks import public_files, refuse_leaks
from guesskit.checking.grader import Grader, with_grader
from guesskit.checking.oracle import LiveOracle
from guesskit.checking.verification import faults, verify
from guesskit.course import source
from guesskit.course.data_files import FILES, data_files
from guesskit.course.handout import HANDOUT_FILE, handout_json
from guesskit.course.lessons import lesson_cells, lesson_text, load_hints, notebook_of
from guesskit.course.locate import COURSE_FILE, PACK_FILE, PACK_FOLDER
from guesskit.course.model import Course, Stage
from guesskit.course.pack import HINTS_FILE, RECORDED_FILE, load_pack, settings_json
from guesskit.course.packages import require_packages
from guesskit.course.predictions import PREDICTIONS_FILE, Prediction, predictions_json
from guesskit.course.solutions import SOLUTIONS_FILE, solutions_json
from guesskit.course.starters import starter_file
from guesskit.course.steps import STEPS_FILE, public_steps
from guesskit.errors import GuesskitError, error_at
from guesskit.results.doubts import skipped_notice

Files = dict[str, str | bytes]  # by relative path, with forward slashes

_KNOWN_FILES = {FILES, "lesson.md", "lesson.ipynb", "checks.py", "conftest.py", "given.py"}
_KNOWN_FILES |= {"mistakes.py", "figures.py", "leaderboard.py", "alternatives", "teaching.md"}
_KNOWN_FILES |= {"hints.yaml", "notes.yaml", "equivalent.yaml", "rubric.yaml", STEPS_FILE}


def student_files(course: Course) -> Files:
    """Everything that `notebooks/` holds. It is for self-learners, so it has the solutions."""
    stages = course.settings.stages
    return released_files(course, stages) | solution_files(course, stages)


def solution_files(course: Course, stages: list[Stage]) -> Files:
    """What solution() and puzzle() read."""
    return {
        f"{PACK_FOLDER}/{stage.name}/{SOLUTIONS_FILE}": solutions_json(course, stage)
        for stage in stages
        if stage.exercises
    }


def pack_files(course: Course) -> Files:
    """The pack that a class may be given: it holds no solutions."""
    files, start = released_files(course, course.settings.stages), f"{PACK_FOLDER}/"
    return {
        name.removeprefix(start): data for name, data in files.items() if name.startswith(start)
    }


def released_files(course: Course, stages: list[Stage]) -> Files:
    """What students get of these stages, and a pack with no solutions and nothing of any other."""
    require_packages(course)
    chosen = replace(course, settings=replace(course.settings, stages=stages))
    pack: Files = {PACK_FILE: settings_json(chosen)}
    pack |= checks_and_answers(chosen) if chosen.graded_stages else {}
    handed: Files = {}
    asked: dict[str, Prediction] = {}  # no two stages may give a prediction the same name
    for stage in stages:
        earlier = set(asked)
        cells = lesson_cells(course, stage, predictions=asked)  # it sees every stage
        beside = _beside(course, stage)
        if own := {name: found for name, found in asked.items() if name not in earlier}:
            pack[f"{stage.name}/{PREDICTIONS_FILE}"] = predictions_json(own)
        _refuse_clashes(course, stage, beside, handed)
        handed |= beside | ({stage.notebook: notebook_of(stage, cells)} if stage.notebook else {})
        public = "".join(str(pack.get(f"{stage.name}/{n}.py", "")) for n in ("checks", "conftest"))
        pack[f"{stage.name}/{HANDOUT_FILE}"] = handout_json(course, stage, cells, [*beside], public)
        pack |= {f"{stage.name}/{FILES}/{name}": d for name, d in data_files(course, stage).items()}
        if (given := course.stage_file(stage, "given.py")).exists():
            pack[f"{stage.name}/given.py"] = source.read_text(given)
        if course.stage_file(stage, STEPS_FILE).exists():
            checks = str(pack.get(f"{stage.name}/checks.py", ""))
            pack[f"{stage.name}/{STEPS_FILE}"] = public_steps(course, stage, checks)
        if stage.exercises:
            hints = json.dumps(load_hints(course, stage), indent=1, ensure_ascii=False)
            pack[f"{stage.name}/{HINTS_FILE}"] = hints + "\n"
    with tempfile.TemporaryDirectory() as folder:
        write(pack, Path(folder), list(pack))
        refuse_leaks(chosen, load_pack(Path(folder)))
        _refuse_private_needs(chosen, load_pack(Path(folder)))
    return handed | {f"{PACK_FOLDER}/{name}": content for name, content in pack.items()}


def lesson_page(stage: Stage) -> str:
    """Where the lesson of a stage without a notebook goes."""
    return f"{stage.file.removesuffix('.py')}.md"


def skip_notices(course: Course, files: Files) -> list[str]:
    paths = (f"{PACK_FOLDER}/{stage.name}/{RECORDED_FILE}" for stage in course.graded_stages)
    keys = [key for path in paths for key in json.loads(files[path]).get("skipped", [])]
    pairs = (key.split(" ", 1) for key in keys)
    return [skipped_notice(*pair) for pair in pairs if course.exercise(pair[0])[1].kind != "cell"]


def _refuse_private_needs(course: Course, pack: Course) -> None:
    """The public checks must pass without the stage's files that students do not get."""

    def try_it(grader: Grader) -> None:
        for stage in stages:
            for _, fault in faults(grader, stage, course):
                said = str(fault).replace(str(pack.folder), str(course.folder / "assignments"))
                raise GuesskitError(f"{said}\nIt fails only for students, who get just {FILES}/.")

    stages = [
        stage
        for stage in course.graded_stages
        if any(
            path.name not in _KNOWN_FILES for path in course.stage_file(stage, "").glob("[!._]*")
        )
    ]
    if stages:
        with_grader(pack, try_it, stages=stages)


def _beside(course: Course, stage: Stage) -> Files:
    files: Files = {stage.beside(name): data for name, data in data_files(course, stage).items()}
    if stage.file:
        files[stage.file] = starter = starter_file(course, stage)
        if (path := course.reference_file(stage)).exists() and starter == source.read_text(path):
            own = course.stage_file(stage, FILES) / stage.module
            raise error_at(own, None, "students get this file, and it is the solution. Remove it.")
    return files | ({} if stage.notebook else {lesson_page(stage): lesson_text(course, stage)})


def _refuse_clashes(course: Course, stage: Stage, beside: Files, handed: Files) -> None:
    for name in sorted(name for name in beside if handed.get(name, beside[name]) != beside[name]):
        fix = f"Rename one, or give the stage a folder: `{stage.name}/{Path(stage.hand_in).name}`."
        message = f"`{stage.name}` and an earlier stage each give students another {name}. {fix}"
        raise error_at(course.folder / COURSE_FILE, None, message)


def checks_and_answers(course: Course) -> Files:
    def make(grader: Grader) -> Files:
        files: Files = {}
        for stage in course.graded_stages:
            public = public_files(course, stage, grader.checks)
            files |= {f"{stage.name}/{name}": text for name, text in public.items()}
            files[f"{stage.name}/{RECORDED_FILE}"] = _recording(grader, stage)
        return files

    return with_grader(course, make, public_only=True)


def _recording(grader: Grader, stage: Stage) -> str:
    """Run the public checks on the reference and on each mistake, and keep what they asked for."""
    oracle = grader.oracle(stage)
    assert isinstance(oracle, LiveOracle)
    oracle.replies = {}
    verify(grader, stage)
    tests = [test for name in stage.exercise_names for test in grader.checks.tests.get(name, [])]
    keys = [test.key for test in tests if not test.hidden] + [
        f"{n} visible" for n in stage.exercise_names
    ]
    skipped = [key for key in keys if key in grader.checks.skipped]
    behaviour_of = partial(grader.behaviour_of, stage)
    return oracle.recording({m.name: behaviour_of(m) for m in oracle.mistakes}, skipped)


def outdated(files: Files, folder: Path) -> list[str]:
    """The files in `folder` that are missing or differ, or are left over in its pack."""
    changed = [name for name, content in files.items() if not _holds(folder / name, content)]
    present = [
        path
        for path in (folder / PACK_FOLDER).rglob("*")
        if path.suffix in (".py", ".json")
        or (path.is_file() and FILES in path.relative_to(folder).parts and path.suffix != ".pyc")
    ]
    names = (path.relative_to(folder).as_posix() for path in present)
    return changed + sorted(name for name in names if name not in files)


def write(files: Mapping[str, str | bytes], folder: Path, names: Sequence[str]) -> None:
    for name in names:
        path = folder / name
        if name in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes(files[name]))
        else:
            path.unlink()


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _holds(path: Path, content: str | bytes) -> bool:
    return (
        path.is_file()
        and (source.read_text(path) if isinstance(content, str) else path.read_bytes()) == content
    )
