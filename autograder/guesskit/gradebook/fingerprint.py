"""Compute a stage's fingerprint: a digest of all that its grades depend on, besides the hand-in.

A fingerprint is three digests with spaces between them. The first is of the course, the second of
guesskit's own code, and the third of Python, the installed packages and the lesson's code. If any
of them changes, `regrade` runs the work again. Only a change to the first makes a score *outdated*,
so that it cannot be exported until then.
"""

import ast
import hashlib
import json
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import guesskit
from guesskit._util import parsing
from guesskit._util.digests import digest
from guesskit._util.text import decode
from guesskit.course.data_files import FILES, files_in, reference_modules
from guesskit.course.lessons.summary import code_cells, layout_of
from guesskit.course.model import Course, Stage
from guesskit.gradebook.storage.database import non_default_fields

# These files in a stage's folder cannot affect a grade. Any other file is assumed to.
_NOT_GRADING = {"lesson.md", "lesson.ipynb", "teaching.md", "figures.py", "hints.yaml"}
_NOT_GRADING |= {"notes.yaml", "alternatives", "equivalent.yaml", "rubric.yaml"}
# Code with one of these names may reach any file of the course, without an import statement.
_REACHES_ANYTHING = {"importlib", "__import__", "runpy", "__file__", "rootpath", "pytest_plugins"}
_JUST_WRITTEN = 0.1  # seconds in which a file may change again without getting a new time stamp


def fingerprint(course: Course, stage: Stage) -> str:
    # The folder of each installed package has the package's version in its name.
    packages = {path.name for folder in sys.path for path in Path(folder).glob("*.*-info")}
    rest = [sys.version, sorted(packages), code_cells(course, stage)]
    return f"{course_digest(course, stage)} {_release_digest()} {digest(repr(rest))}"


def matches_course(stored: str, course: Course, stage: Stage) -> bool:
    """Return whether a stored fingerprint was taken of the course as it is now."""
    return stored.partition(" ")[0] == course_digest(course, stage)


def matches_release(stored: str) -> bool:
    """Return whether a stored fingerprint was taken by this release of guesskit."""
    return _release_digest() in stored.split()


def course_digest(course: Course, stage: Stage) -> str:
    """Return the first digest of a stage's fingerprint.

    Settings are sorted, and left out if they have their default values. A release can therefore
    add, reorder or change the default of a setting without making any score outdated.
    """
    inputs = course_inputs(course, stage)
    return digest(json.dumps(inputs, default=lambda one: sorted(non_default_fields(one).items())))


def course_inputs(course: Course, stage: Stage) -> list[Any]:
    """Return the settings and the digests of files that a stage's grades depend on."""
    stages, files = _find_dependencies(course, stage)
    return [
        course.settings.seed,
        course.settings.limits,
        [[s.name, s.notebook, s.file, s.modules, s.rules, s.exercises] for s in stages],
        digest_files(course.folder, files),
        {name: digest(data) for name, data in reference_modules(course, stage).items()},
        layout_of(course, stage),  # It has the visible tests, and says where answers are.
    ]


def _find_dependencies(course: Course, stage: Stage) -> tuple[list[Stage], set[Path]]:
    """Return the stages and the files that a stage depends on.

    The stages are the parts of the same assignment and the stages that those parts import.
    """
    stages = [stage, *(s for s in course.parts_of(course.assignment_of(stage)) if s != stage)]
    # pytest loads every conftest.py from the course's root down.
    files = {*shared_files(course), *_files_below([course.folder / "conftest.py"])}
    while True:
        before = len(stages), len(files)
        files.update(path for one in stages for path in stage_files(course, one))
        # A given module runs beside student code, from where it cannot reach the course.
        own = (path for path in files if FILES not in path.relative_to(course.folder).parts)
        code = [path for path in own if path.suffix == ".py"]
        names = {name for path in code for name in _imported_names(path.read_bytes())}
        reaches_anything = bool(names & _REACHES_ANYTHING)
        for other in course.settings.stages:
            is_imported = reaches_anything or {other.name, other.module.removesuffix(".py")} & names
            if is_imported and other not in stages:
                stages.append(other)
        folders = [course.folder, *(course.stage_file(one, "") for one in stages)]
        modules = (f / top for f in folders for name in names for top in (f"{name}.py", name))
        tops = (top for top in modules if top.name not in ("assignments", "reference_solution"))
        files.update(path for path in _files_below(tops) if path.suffix == ".py")
        if reaches_anything:
            files.update(course.folder.glob("*.py"))
        if before == (len(stages), len(files)):
            return stages, files


@lru_cache(maxsize=256)
def _imported_names(code: bytes) -> set[str]:
    """Return every name in a file's import statements, and those of `_REACHES_ANYTHING` it uses."""
    found = set[str]()
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(parsing.parse(decode(code))):
            if isinstance(node, ast.alias):
                found.update(node.name.split("."))
            elif isinstance(node, ast.ImportFrom):
                found.update((node.module or "").split("."))
            elif isinstance(node, ast.Name | ast.Attribute):
                found |= {node.id if isinstance(node, ast.Name) else node.attr} & _REACHES_ANYTHING
    return found - {"", "*"}


def stage_files(course: Course, stage: Stage) -> list[Path]:
    """Return the files of a stage and of its assignment, with their data and their solutions."""
    names = {stage.name, course.assignment_of(stage).name}
    tops = [path for name in names for path in (course.folder / "assignments" / name).glob("*")]
    reference = course.reference_file(stage)
    tops += [reference, reference.with_suffix("")]
    return _files_below(path for path in tops if path.name not in _NOT_GRADING)


def shared_files(course: Course) -> list[Path]:
    """Return the checks' and solutions' files that belong to no one stage or assignment."""
    settings = course.settings
    names = {stage.name for stage in settings.stages} | {a.name for a in settings.assignments}
    tops = [*course.folder.glob("assignments/*"), *course.folder.glob("reference_solution/*")]
    return _files_below(path for path in tops if path.stem not in names and path.suffix != ".md")


def _files_below(tops: Iterable[Path]) -> list[Path]:
    tops = [top for top in tops if not top.name.startswith((".", "__pycache__"))]
    return [path for top in tops for path in ([top] if top.is_file() else files_in(top).values())]


@cache
def _release_digest() -> str:
    """Return a digest of every module in the package, so that no list of them can go stale."""
    package = Path(guesskit.__file__).resolve().parent
    return digest_files(package, package.rglob("*.py"))[:32]


def digest_files(root: Path, paths: Iterable[Path]) -> str:
    """Return one digest of the files' contents and of their paths below `root`."""
    total = hashlib.sha256()
    for path in sorted(paths):
        status = path.stat()
        can_cache = time.time() - status.st_ctime > _JUST_WRITTEN
        read = _file_digest if can_cache else _file_digest.__wrapped__
        total.update(path.relative_to(root).as_posix().encode(errors="replace"))
        total.update(read(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return total.hexdigest()


@cache
def _file_digest(path: Path, *version: int) -> bytes:
    """Return a file's SHA-256 digest, computed only once while the file stays the same.

    The file is read in pieces, because a data file may be 500 MB.
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
