"""Build what students get of a course: its lessons, their files, and the student pack."""

import filecmp
import json
import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError, error_at
from guesskit.authoring.hidden import public_files, read_only_by_hidden_checks, refuse_leaks
from guesskit.checking.grade import Grader, open_grader
from guesskit.checking.reference.answers import LiveReference
from guesskit.checking.reference.recording import Recording
from guesskit.checking.strategies.stored import file_text
from guesskit.course import data_files, pack, source
from guesskit.course.data_files import FILES, HIDDEN_FILES, Content, given_files, reference_modules
from guesskit.course.lessons import render
from guesskit.course.lessons.cells import LessonCell
from guesskit.course.lessons.predictions import Prediction
from guesskit.course.lessons.starters import solution_code, starter_file
from guesskit.course.lessons.step_checks import STEPS_FILE, public_steps
from guesskit.course.lessons.summary import summary_json
from guesskit.course.locate import COURSE_FILE, PACK_FILE, PACK_FOLDER, require_packages
from guesskit.course.model import NAMED, Course, Stage
from guesskit.course.reference import reference_imports
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.results.reasons import skipped_notice

BuiltFiles = dict[str, Content]  # The keys are relative paths, with forward slashes.

PACKED_BYTES = 16 * 2**20  # A pack has a copy of at most this much of an assignment's data.

_KNOWN_FILES = {FILES, HIDDEN_FILES, "lesson.md", "lesson.ipynb", "checks.py", "conftest.py"}
_KNOWN_FILES |= {"mistakes.py", "figures.py", "leaderboard.py", "alternatives", "teaching.md"}
_KNOWN_FILES |= {"hints.yaml", "notes.yaml", "equivalent.yaml", "rubric.yaml"}
_KNOWN_FILES |= {"given.py", STEPS_FILE}


def student_files(course: Course) -> BuiltFiles:
    """Return everything that notebooks/ holds. It is for self-learners, so it has the solutions."""
    return released_files(course, course.settings.stages, solutions=True)


def released_files(course: Course, stages: list[Stage], solutions: bool = False) -> BuiltFiles:
    """Return the lessons of these stages, and a pack that holds nothing of any other stage.

    Refuse a course whose reference fails a public check, or whose pack would leak a hidden one.
    """
    require_packages(course)
    chosen = course.with_settings(stages=stages)
    files: BuiltFiles = {f"{PACK_FOLDER}/{PACK_FILE}": pack.settings_json(chosen)}
    # Lessons and hints are quick to read, so their faults are reported before any check is run.
    predictions: dict[str, Prediction] = {}  # All stages share this, so that each name is unique.
    lessons = [_render_lesson(course, stage, predictions) for stage in stages]
    # A reference may import the file of a stage that is not released, so that stage is run too.
    imported = {name for stage in stages for name in reference_modules(course, stage)}
    every = course.settings.stages
    run = [s for s in every if s in stages or imported & {*data_files.hand_in_files(s)}]
    checks = checks_and_answers(course.with_settings(stages=run)) if chosen.graded_stages else {}
    secret_in = cache(lambda name: read_only_by_hidden_checks(course, course.stages_named([name])))
    for stage, (cells, packed) in zip(stages, lessons, strict=True):
        data = _released_data(course, stage, secret_in(course.assignment_of(stage).name))
        companions = _companion_files(course, stage, data)
        _refuse_clashes(chosen, stage, companions, files)
        files |= companions
        if stage.notebook:
            files[stage.notebook] = render.stage_notebook(stage, cells)
        packed |= _stage_pack(course, stage, data) | checks.get(stage.name, {})
        if course.stage_file(stage, STEPS_FILE).exists():
            packed[STEPS_FILE] = public_steps(course, stage, str(packed.get("checks.py", "")))
        packed[pack.SUMMARY_FILE] = summary_json(course, stage, cells, list(companions))
        if solutions and stage.exercises:
            packed[pack.SOLUTIONS_FILE] = solutions_json(course, stage)
        files |= {f"{PACK_FOLDER}/{stage.name}/{name}": text for name, text in packed.items()}
    with tempfile.TemporaryDirectory() as folder:
        data_files.write(files, Path(folder), link=True)
        built = pack.load_pack(Path(folder, PACK_FOLDER))
        refuse_leaks(chosen, built)
        _refuse_private_needs(course, built)
    return files


def _render_lesson(
    course: Course, stage: Stage, predictions: dict[str, Prediction]
) -> tuple[list[LessonCell], BuiltFiles]:
    """Return a lesson's cells, and its hint and prediction files. This adds to `predictions`."""
    earlier, files = set(predictions), BuiltFiles()
    cells = render.lesson_cells(course, stage, predictions=predictions)
    if own := {name: asdict(one) for name, one in predictions.items() if name not in earlier}:
        files[pack.PREDICTIONS_FILE] = pack.versioned_json(predictions=own)
    if stage.exercises:
        hints = render.load_hints(course, stage)
        files[pack.HINTS_FILE] = json.dumps(hints, indent=1, ensure_ascii=False) + "\n"
    return cells, files


def checks_and_answers(course: Course) -> dict[str, dict[str, str]]:
    """Return, for each stage, the files of its public checks and of their recorded answers."""
    with open_grader(course, public_only=True) as grader:
        return {
            stage.name: public_files(course, stage, grader.checks)
            | {pack.RECORDED_FILE: _record_answers(grader, stage)}
            | _public_cases(grader, stage)
            for stage in course.graded_stages
        }


def _record_answers(grader: Grader, stage: Stage) -> str:
    """Run the public checks on the reference and on each mistake, and return the recording."""
    reference = grader.reference_answers(stage)
    assert isinstance(reference, LiveReference)
    reference.recording = Recording({}, {})
    grader.verify(stage)
    tests = [test for name in stage.exercise_names for test in grader.checks.tests.get(name, [])]
    keys = [test.key for test in tests if not test.hidden]
    keys += [f"{name} visible" for name in stage.exercise_names]
    skipped = [key for key in keys if key in grader.checks.skipped]
    behaviours = {one.name: grader.behaviour_of(stage, one) for one in reference.mistakes}
    return reference.recording_as_json(behaviours, skipped, grader.facts(stage))


def _public_cases(grader: Grader, stage: Stage) -> dict[str, str]:
    """Return the file of those drawn cases that the public checks have used, if there are any."""
    stored = grader.checks.stored_cases.get(stage.name)
    public = [(key, one) for key, one in stored.used.items() if not key.hidden] if stored else []
    return {pack.CASES_FILE: file_text(public)} if public else {}


def _released_data(course: Course, stage: Stage, secret: set[str]) -> BuiltFiles:
    """Return the given files that are not secret: as bytes if they fit the pack, else as paths."""
    room = PACKED_BYTES // len(course.assignment_of(stage).stages)
    given, files = given_files(course, stage), BuiltFiles()
    for size, name in sorted((given[n].stat().st_size, n) for n in given.keys() - secret):
        room -= size
        files[name] = given[name].read_bytes() if room >= 0 else given[name]
    return files


def _stage_pack(course: Course, stage: Stage, data: BuiltFiles) -> BuiltFiles:
    """Return the data and given code for a stage's folder in the pack."""
    large = {n: digest(path, 64) for n, path in data.items() if isinstance(path, Path)}
    files: BuiltFiles = {f"{FILES}/{name}": data[name] for name in data if name not in large}
    if large:
        files[pack.LARGE_FILES] = json.dumps(large, indent=1)
    if (given := course.stage_file(stage, "given.py")).exists():
        files["given.py"] = source.read_text(given)
    return files


def solutions_json(course: Course, stage: Stage) -> str:
    """Return the text of the pack's file that solution() and puzzle() read."""
    notes = render.load_notes(course, stage)
    solutions = {
        name: {"code": code, "why": notes.get(name, "")}
        for name in stage.exercise_names
        if (code := solution_code(course, stage, name))
    }
    imports = reference_imports(course, stage) if solutions else ""
    return pack.versioned_json(solutions=solutions, imports=imports)


def _companion_files(course: Course, stage: Stage, data: BuiltFiles) -> BuiltFiles:
    """Return a stage's `data` and the files that students edit. Refuse a starter that is solved."""
    files = {stage.student_path(name): data[name] for name in sorted(data)}
    starters = data_files.starter_files(course, stage)
    for name in (name for name in (stage.module, *stage.modules) if name in starters):
        if name.endswith(".py") and _holds_solution(course, stage, name, starters[name]):
            message = "students get this file, and it holds a solution. Leave only a starter in it."
            raise error_at(starters[name], None, message)
        files[stage.student_path(name)] = starters[name].read_bytes()
    if stage.file:
        files[stage.file] = starter_file(course, stage)
    if not stage.notebook:
        files[lesson_page(stage)] = render.lesson_text(course, stage)
    return files


def lesson_page(stage: Stage) -> str:
    """Return the path of the Markdown file that holds the lesson of a stage without a notebook."""
    return f"{stage.file.removesuffix('.py')}.md"


def _holds_solution(course: Course, stage: Stage, name: str, starter: Path) -> bool:
    """Tell whether a starter equals its solution, marks one, or passes an exercise's checks."""
    solved = reference_modules(course, stage)
    if (reference := course.reference_file(stage)).is_file():
        solved[stage.module] = reference.read_bytes()
    if name in solved and starter.read_bytes().split() == solved[name].split():
        return True
    text = source.read_text(starter) if name in stage.modules else ""
    if "BEGIN SOLUTION" in text:
        return True
    written = read_program([Cell(0, text)]).answered
    tried = [e for e in stage.of_kind(*NAMED) if e.name in written and e.points]
    if not tried:
        return False
    with open_grader(course, stages=[stage]) as grader:
        return any(grader.passes(stage, exercise, text) for exercise in tried)


def _refuse_clashes(course: Course, stage: Stage, new: BuiltFiles, earlier: BuiltFiles) -> None:
    """Refuse a stage's file whose path another stage uses for other data, or for students' work."""
    written = {s.student_path(name) for s in course.settings.stages for name in s.modules}
    clashes = written.intersection(map(stage.student_path, given_files(course, stage)))
    clashes |= {name for name in new if name in earlier and not _is_same(earlier[name], new[name])}
    for name in sorted(clashes):
        fix = f"Rename one, or give the stage a folder: `{stage.name}/{stage.hand_in_name}`."
        message = f"`{stage.name}` and another stage each give students a different {name}. {fix}"
        raise error_at(course.folder / COURSE_FILE, None, message)


def _refuse_private_needs(course: Course, built: Course) -> None:
    """Refuse a pack whose public checks fail without the stage's files that students do not get."""
    stages = [
        stage
        for stage in built.graded_stages
        if {path.name for path in course.stage_file(stage, "").glob("[!._]*")} - _KNOWN_FILES
    ]
    if not stages:
        return
    with open_grader(built, stages=stages) as grader:
        for stage in stages:
            for _, fault in grader.find_faults(stage, course):
                said = str(fault).replace(str(built.folder), str(course.folder / "assignments"))
                raise GuesskitError(f"{said}\nIt fails only for students, who get just {FILES}/.")


def notices(course: Course, files: BuiltFiles) -> list[str]:
    """Return a line for each check that the reference skips, and each data file not released."""
    lines = []
    for stage in course.graded_stages:
        if recorded := files.get(f"{PACK_FOLDER}/{stage.name}/{pack.RECORDED_FILE}"):
            pairs = (key.split(" ", 1) for key in json.loads(str(recorded)).get("skipped", []))
            lines += [skipped_notice(*p) for p in pairs if course.exercise(p[0])[1].kind != "cell"]
            lines += [
                f"Only hidden checks read {path.relative_to(course.folder).as_posix()}, so students"
                f" do not get it. Move it to {HIDDEN_FILES}/, or name it in the lesson."
                for name, path in given_files(course, stage).items()
                if stage.student_path(name) not in files
            ]
    return list(dict.fromkeys(lines))


def outdated(files: BuiltFiles, folder: Path) -> list[str]:
    """Return the files that are missing or differ in `folder`, or are left over in its pack."""
    changed = [name for name, content in files.items() if not _is_same(content, folder / name)]
    present = (path.relative_to(folder) for path in (folder / PACK_FOLDER).rglob("*"))
    built = (p for p in present if p.suffix in (".py", ".json") or FILES in p.parts)
    names = (p.as_posix() for p in built if p.suffix != ".pyc" and (folder / p).is_file())
    return changed + sorted(name for name in names if name not in files)


def _is_same(content: Content, other: Content) -> bool:
    """Compare two contents, without loading a large file or minding a text's line endings."""
    if not isinstance(other, Path) or not other.is_file():
        return content == other
    if isinstance(content, Path):
        return filecmp.cmp(content, other, shallow=False)
    return content == (source.read_text(other) if isinstance(content, str) else other.read_bytes())
