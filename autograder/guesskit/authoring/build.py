"""`guesskit build`: a course becomes its notebooks and the student pack."""

import filecmp
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.authoring.hidden import public_files, read_only_by_hidden_checks, refuse_leaks
from guesskit.checking.grade import Grader, with_grader
from guesskit.checking.reference.answers import LiveReference
from guesskit.checking.reference.recording import Tape
from guesskit.course import source
from guesskit.course.data_files import (
    FILES,
    HIDDEN_FILES,
    Content,
    file_digest,
    given_files,
    hand_in_files,
    reference_modules,
    starter_files,
    write,
)
from guesskit.course.lessons.predictions import Prediction
from guesskit.course.lessons.render import (
    lesson_cells,
    lesson_text,
    load_hints,
    load_notes,
    stage_notebook,
)
from guesskit.course.lessons.starters import solution_code, starter_file
from guesskit.course.lessons.step_checks import STEPS_FILE, public_steps
from guesskit.course.lessons.summary import summary_json
from guesskit.course.locate import COURSE_FILE, PACK_FILE, PACK_FOLDER, require_packages
from guesskit.course.model import NAMED, Course, Stage
from guesskit.course.pack import (
    HINTS_FILE,
    LARGE_FILES,
    PREDICTIONS_FILE,
    RECORDED_FILE,
    SOLUTIONS_FILE,
    SUMMARY_FILE,
    load_pack,
    settings_json,
    versioned_json,
)
from guesskit.course.reference import reference_imports
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.results.reasons import skipped_notice

# Contents by relative path, with forward slashes. A `Path` is data too large to hold in memory.
BuiltFiles = dict[str, Content]

PACKED_BYTES = 16 * 2**20  # of an assignment's data, a pack has a copy of this much

_KNOWN_FILES = {FILES, HIDDEN_FILES, "lesson.md", "lesson.ipynb", "checks.py", "conftest.py"}
_KNOWN_FILES |= {"mistakes.py", "figures.py", "leaderboard.py", "alternatives", "teaching.md"}
_KNOWN_FILES |= {"hints.yaml", "notes.yaml", "equivalent.yaml", "rubric.yaml"}
_KNOWN_FILES |= {STEPS_FILE, "given.py"}


def student_files(course: Course) -> BuiltFiles:
    """Everything that `notebooks/` holds. It is for self-learners, so it has the solutions."""
    stages = course.settings.stages
    return released_files(course, stages) | solution_files(course, stages)


def solution_files(course: Course, stages: list[Stage]) -> BuiltFiles:
    """What solution() and puzzle() read."""
    return {
        f"{PACK_FOLDER}/{stage.name}/{SOLUTIONS_FILE}": solutions_json(course, stage)
        for stage in stages
        if stage.exercises
    }


def solutions_json(course: Course, stage: Stage) -> str:
    notes = load_notes(course, stage)
    solutions = {
        name: {"code": code, "why": notes.get(name, "")}
        for name in stage.exercise_names
        if (code := solution_code(course, stage, name))
    }
    imports = reference_imports(course, stage) if solutions else ""
    return versioned_json(solutions=solutions, imports=imports)


def released_files(course: Course, stages: list[Stage]) -> BuiltFiles:
    """What students get of these stages, and a pack with no solutions and nothing of any other."""
    require_packages(course)
    chosen = course.with_settings(stages=stages)
    pack: BuiltFiles = {PACK_FILE: settings_json(chosen)}
    pack |= _checks_of(course, stages) if chosen.graded_stages else {}
    handed: BuiltFiles = {}
    data = _released_data(course, stages)
    asked: dict[str, Prediction] = {}  # no two stages may give a prediction the same name
    for stage in stages:
        earlier = set(asked)
        cells = lesson_cells(course, stage, predictions=asked)  # it sees every stage
        beside = _beside(course, stage, data[stage.name])
        if own := {name: asdict(found) for name, found in asked.items() if name not in earlier}:
            pack[f"{stage.name}/{PREDICTIONS_FILE}"] = versioned_json(predictions=own)
        _refuse_clashes(chosen, stage, beside, handed)
        handed |= beside | (
            {stage.notebook: stage_notebook(stage, cells)} if stage.notebook else {}
        )
        pack[f"{stage.name}/{SUMMARY_FILE}"] = summary_json(course, stage, cells, [*beside])
        pack |= _packed(stage, data[stage.name])
        if (given := course.stage_file(stage, "given.py")).exists():
            pack[f"{stage.name}/given.py"] = source.read_text(given)
        if course.stage_file(stage, STEPS_FILE).exists():
            checks = str(pack.get(f"{stage.name}/checks.py", ""))
            pack[f"{stage.name}/{STEPS_FILE}"] = public_steps(course, stage, checks)
        if stage.exercises:
            hints = json.dumps(load_hints(course, stage), indent=1, ensure_ascii=False)
            pack[f"{stage.name}/{HINTS_FILE}"] = hints + "\n"
    files = handed | {f"{PACK_FOLDER}/{name}": content for name, content in pack.items()}
    with tempfile.TemporaryDirectory() as folder:
        write(files, Path(folder), link=True)
        built = load_pack(Path(folder, PACK_FOLDER))
        refuse_leaks(chosen, built)
        _refuse_private_needs(course, built)
    return files


def _released_data(course: Course, stages: list[Stage]) -> dict[str, BuiltFiles]:
    """Return each stage's given files, without those that only hidden checks read."""
    released: dict[str, BuiltFiles] = {}
    for assignment in {a.name: a for a in map(course.assignment_of, stages)}.values():
        parts = course.parts_of(assignment)
        secret = read_only_by_hidden_checks(course, parts)
        for stage in parts:
            files: BuiltFiles = released.setdefault(stage.name, {})
            room, given = PACKED_BYTES // len(parts), given_files(course, stage)
            for name in sorted(given.keys() - secret, key=lambda n: (given[n].stat().st_size, n)):
                room -= given[name].stat().st_size
                files[name] = given[name].read_bytes() if room >= 0 else given[name]
    return released


def _packed(stage: Stage, data: BuiltFiles) -> BuiltFiles:
    """Return a stage's data for the pack: a copy of each small file, a digest of each large one."""
    large = {name: file_digest(path) for name, path in data.items() if isinstance(path, Path)}
    files: BuiltFiles = {f"{stage.name}/{FILES}/{n}": d for n, d in data.items() if n not in large}
    return files | ({f"{stage.name}/{LARGE_FILES}": json.dumps(large, indent=1)} if large else {})


def lesson_page(stage: Stage) -> str:
    """Where the lesson of a stage without a notebook goes."""
    return f"{stage.file.removesuffix('.py')}.md"


def notices(course: Course, files: BuiltFiles) -> list[str]:
    """Say which checks the reference skips, and which given files were held back."""
    lines = []
    for stage in course.graded_stages:
        if recorded := files.get(f"{PACK_FOLDER}/{stage.name}/{RECORDED_FILE}"):
            pairs = (key.split(" ", 1) for key in json.loads(str(recorded)).get("skipped", []))
            lines += [skipped_notice(*p) for p in pairs if course.exercise(p[0])[1].kind != "cell"]
            lines += [
                f"Only hidden checks read {path.relative_to(course.folder).as_posix()}, so students"
                f" do not get it. Move it to {HIDDEN_FILES}/, or name it in the lesson."
                for name, path in given_files(course, stage).items()
                if stage.student_path(name) not in files
            ]
    return list(dict.fromkeys(lines))


def _refuse_private_needs(course: Course, pack: Course) -> None:
    """The public checks must pass without the stage's files that students do not get."""

    def has_private_files(stage: Stage) -> bool:
        paths = course.stage_file(stage, "").glob("[!._]*")
        return any(path.name not in _KNOWN_FILES for path in paths)

    def try_it(grader: Grader) -> None:
        for stage in stages:
            for _, fault in grader.find_faults(stage, course):
                said = str(fault).replace(str(pack.folder), str(course.folder / "assignments"))
                raise GuesskitError(f"{said}\nIt fails only for students, who get just {FILES}/.")

    if stages := list(filter(has_private_files, pack.graded_stages)):
        with_grader(pack, try_it, stages=stages)


def _beside(course: Course, stage: Stage, data: BuiltFiles) -> BuiltFiles:
    files: BuiltFiles = {
        stage.student_path(name): content for name, content in sorted(data.items())
    }
    starters, solved = starter_files(course, stage), reference_modules(course, stage)
    if (reference := course.reference_file(stage)).is_file():
        solved[stage.module] = reference.read_bytes()
    for name in (name for name in (stage.module, *stage.modules) if name in starters):
        files[stage.student_path(name)] = starter = starters[name].read_bytes()
        if not name.endswith(".py"):
            continue
        is_same = starter.split() == solved.get(name, b"?").split()
        if is_same or (name in stage.modules and _solves(course, stage, name)):
            message = "students get this file, and it holds a solution. Leave only a starter in it."
            raise error_at(starters[name], None, message)
    if stage.file:
        files[stage.file] = starter_file(course, stage)
    return files | ({} if stage.notebook else {lesson_page(stage): lesson_text(course, stage)})


def _solves(course: Course, stage: Stage, module: str) -> bool:
    """Whether the starter of a module has solution regions, or passes an exercise's checks."""
    text = source.read_text(starter_files(course, stage)[module])
    if "BEGIN SOLUTION" in text:
        return True
    written = read_program([Cell(0, text)]).answered
    tried = [e for e in stage.of_kind(*NAMED) if e.name in written and e.points]
    return bool(tried) and with_grader(
        course, lambda grader: any(grader.passes(stage, e, text) for e in tried), stages=[stage]
    )


def _refuse_clashes(course: Course, stage: Stage, beside: BuiltFiles, handed: BuiltFiles) -> None:
    theirs = {
        other.student_path(name) for other in course.settings.stages for name in other.modules
    }
    clashes = theirs.intersection(map(stage.student_path, given_files(course, stage)))
    clashes |= {n for n in beside if n in handed and not _is_same(handed[n], beside[n])}
    for name in sorted(clashes):
        fix = f"Rename one, or give the stage a folder: `{stage.name}/{Path(stage.hand_in).name}`."
        message = f"`{stage.name}` and another stage each give students a different {name}. {fix}"
        raise error_at(course.folder / COURSE_FILE, None, message)


def _checks_of(course: Course, stages: list[Stage]) -> BuiltFiles:
    """Return the files of checks and answers for `stages`.

    A reference solution may import a module from a stage outside `stages`. That stage is run too,
    but its files are left out of the result.
    """
    imported = {name for stage in stages for name in reference_modules(course, stage)}
    run = [s for s in course.settings.stages if s in stages or imported & {*hand_in_files(s)}]
    files = checks_and_answers(course.with_settings(stages=run))
    folders = tuple(f"{stage.name}/" for stage in stages)
    return {name: content for name, content in files.items() if name.startswith(folders)}


def checks_and_answers(course: Course) -> BuiltFiles:
    def make(grader: Grader) -> BuiltFiles:
        files: BuiltFiles = {}
        for stage in course.graded_stages:
            public = public_files(course, stage, grader.checks)
            files |= {f"{stage.name}/{name}": text for name, text in public.items()}
            files[f"{stage.name}/{RECORDED_FILE}"] = _recording(grader, stage)
        return files

    return with_grader(course, make, public_only=True)


def _recording(grader: Grader, stage: Stage) -> str:
    """Run the public checks on the reference and on each mistake, and keep what they asked for."""
    reference_answers = grader.reference_answers(stage)
    assert isinstance(reference_answers, LiveReference)
    reference_answers.tape = Tape({}, {})
    grader.verify(stage)
    tests = [test for name in stage.exercise_names for test in grader.checks.tests.get(name, [])]
    keys = [test.key for test in tests if not test.hidden]
    keys += [f"{name} visible" for name in stage.exercise_names]
    skipped = [key for key in keys if key in grader.checks.skipped]
    behaviours = {
        mistake.name: grader.behaviour_of(stage, mistake) for mistake in reference_answers.mistakes
    }
    return reference_answers.recording(behaviours, skipped, grader.facts(stage))


def outdated(files: BuiltFiles, folder: Path) -> list[str]:
    """The files in `folder` that are missing or differ, or are left over in its pack."""
    changed = [name for name, content in files.items() if not _is_same(content, folder / name)]
    present = [
        path
        for path in (folder / PACK_FOLDER).rglob("*")
        if path.suffix in (".py", ".json")
        or (path.is_file() and FILES in path.relative_to(folder).parts and path.suffix != ".pyc")
    ]
    names = (path.relative_to(folder).as_posix() for path in present)
    return changed + sorted(name for name in names if name not in files)


def _is_same(content: Content, other: Content) -> bool:
    """Compare large files without holding them in memory, and text whatever ends its lines."""
    if not isinstance(other, Path) or not other.is_file():
        return content == other
    if isinstance(content, Path):
        return filecmp.cmp(content, other, shallow=False)
    return content == (source.read_text(other) if isinstance(content, str) else other.read_bytes())
