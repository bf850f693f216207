"""A digest of all that a stage's grades depend on, besides the submission."""

import hashlib
import json
import re
import sys
from dataclasses import asdict
from functools import cache
from pathlib import Path

from guesskit.course.handout import code_cells, layout_of, needs_layout
from guesskit.course.model import Course, Stage, exercise_data
from guesskit.gradebook.entries import digest

_NOT_GRADING = {
    "lesson.md",
    "lesson.ipynb",
    "teaching.md",
    "figures.py",
    "hints.yaml",
    "notes.yaml",
}
_NOT_GRADING |= {"alternatives", "equivalent.yaml", "rubric.yaml"}
_GRADER_FOLDERS: tuple[str, ...] = (
    "arena",
    "checking",
    "course",
    "games",
    "given",
    "intake",
    "program",
)
_GRADER_FOLDERS += ("results", "runtime", "sandbox")


def fingerprint(course: Course, stage: Stage) -> str:
    lesson = digest(repr(code_cells(course, stage)))  # its unchanged experiments are not run
    return f"{course_print(course, stage)} {_grader()} {lesson}"


def course_print(course: Course, stage: Stage) -> str:
    """A fingerprint's first word. The others are of guesskit, of Python and of the lesson."""
    settings = course.settings
    stages = _with_imported(course, stage)
    facts = {
        "seed": settings.seed,
        "limits": asdict(settings.limits),
        "stages": [[s.name, s.rules, list(map(exercise_data, s.exercises))] for s in stages],
        "files": _digest(course.folder, [p for s in stages for p in _files(course, s)]),
        "shared": _digest(course.folder, _shared_files(course)),
    }
    if needs_layout(stage):  # the lesson holds its visible tests, and says where answers are
        facts["layout"] = repr(layout_of(course, stage))
    return digest(json.dumps(facts, default=str))


def _with_imported(course: Course, stage: Stage) -> list[Stage]:
    """The stage, and each one that its files import from."""
    found = [stage]
    for current in found:
        code = b"\n".join(p.read_bytes() for p in _files(course, current) if p.suffix == ".py")
        imports = b" ".join(re.findall(rb"^ *(?:from|import) .*", code, re.MULTILINE))
        words = set(re.findall(r"\w+", imports.decode(errors="replace")))
        found += [s for s in course.settings.stages if s.name in words and s not in found]
    return found


def _files(course: Course, stage: Stage) -> list[Path]:
    folder = course.stage_file(stage, "")
    tops = [path for path in folder.glob("*") if path.name not in _NOT_GRADING]
    return _below([*tops, course.reference_file(stage)])


def _shared_files(course: Course) -> list[Path]:
    names = {stage.name for stage in course.settings.stages}
    tops = [*course.folder.glob("assignments/*"), *course.folder.glob("reference_solution/*")]
    return _below([path for path in tops if path.stem not in names and path.suffix != ".md"])


def _below(tops: list[Path]) -> list[Path]:
    paths = [path for top in tops for path in [top, *top.rglob("*")] if path.is_file()]
    return [p for p in paths if "__pycache__" not in p.parts and not p.name.startswith(".")]


@cache
def _grader() -> str:
    """An upgrade of guesskit or of Python may change a grade too."""
    package = Path(__file__).resolve().parents[1]
    files = [path for folder in _GRADER_FOLDERS for path in (package / folder).rglob("*.py")]
    return f"{sys.version_info[:2]} {_digest(package, files)}"


def _digest(root: Path, paths: list[Path]) -> str:
    total = hashlib.sha256()
    for path in sorted(paths):
        total.update(path.relative_to(root).as_posix().encode(errors="replace"))
        total.update(hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()
