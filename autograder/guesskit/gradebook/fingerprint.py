"""A digest of all that a stage's grades depend on, besides the submission.

It has three words: for the course, for guesskit's own code, and for the rest, which is Python, the
installed packages and the lesson. A change to any of them makes `regrade` run the work again, but
only a change to the first makes a stored score outdated.
"""

import ast
import hashlib
import json
import re
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache, lru_cache
from pathlib import Path

from guesskit._util import parsing
from guesskit._util.digests import digest
from guesskit._util.text import decode
from guesskit.course.data_files import FILES, files_in, reference_modules
from guesskit.course.lessons.summary import code_cells, layout_of, needs_layout
from guesskit.course.model import Course, Stage

_NOT_GRADING = {
    "lesson.md",
    "lesson.ipynb",
    "teaching.md",
    "figures.py",
    "hints.yaml",
    "notes.yaml",
}
_NOT_GRADING |= {"alternatives", "equivalent.yaml", "rubric.yaml"}
# Code with one of these names may reach any file of the course, without an import statement.
_REACHES_ANYTHING = {"importlib", "__import__", "runpy", "__file__", "rootpath", "pytest_plugins"}
_JUST_WRITTEN = 0.1  # seconds, within which a file may change again and keep its time


def fingerprint(course: Course, stage: Stage) -> str:
    rest = [sys.version, _packages(), code_cells(course, stage)]
    return f"{course_digest(course, stage)} {_release()} {digest(repr(rest))}"


def course_digest(course: Course, stage: Stage) -> str:
    """Return the first word of a stage's fingerprint."""
    stages, files = _depended_on(course, stage)
    facts = [
        course.settings.seed,
        asdict(course.settings.limits),
        [[s.name, s.notebook, s.file, s.modules, s.rules, repr(s.exercises)] for s in stages],
        _digest(course.folder, files),
        {name: digest(data) for name, data in reference_modules(course, stage).items()},
        repr(layout_of(course, stage)),  # It has the visible tests, and says where answers are.
    ]
    return digest(json.dumps(facts, default=str))


def matches_course(stored: str, course: Course, stage: Stage) -> bool:
    """Whether a stored fingerprint, of any release, was taken of the course as it is now."""
    first = stored.partition(" ")[0]
    return first == (_first_format if " (3, " in stored else course_digest)(course, stage)


def matches_release(stored: str) -> bool:
    return _release() in stored.split()


def _depended_on(course: Course, stage: Stage) -> tuple[list[Stage], set[Path]]:
    """Return the stages and the files that a stage depends on.

    The stages are the parts of the same assignment and the stages that those parts import.
    """
    stages = [stage, *(s for s in course.parts_of(course.assignment_of(stage)) if s != stage)]
    # pytest loads every conftest.py from the course's root down.
    files = {*_shared_files(course), *_below([course.folder / "conftest.py"])}
    while True:
        before = len(stages), len(files)
        files.update(path for one in stages for path in _files(course, one))
        # A given module runs beside student code, from where it cannot reach the course.
        own = (path for path in files if FILES not in path.relative_to(course.folder).parts)
        code = [path for path in own if path.suffix == ".py"]
        names = {name for path in code for name in _imports(path.read_bytes())}
        is_open = bool(names & _REACHES_ANYTHING)
        for other in course.settings.stages:
            if other not in stages and (is_open or {other.name, other.module[:-3]} & names):
                stages.append(other)
        folders = [course.folder, *(course.stage_file(one, "") for one in stages)]
        modules = (f / top for f in folders for name in names for top in (f"{name}.py", name))
        tops = (top for top in modules if top.name not in ("assignments", "reference_solution"))
        files.update(path for path in _below(tops) if path.suffix == ".py")
        if is_open:
            files.update(course.folder.glob("*.py"))
        if before == (len(stages), len(files)):
            return stages, files


@lru_cache(maxsize=256)
def _imports(code: bytes) -> set[str]:
    """Return every name in a file's import statements, and its other ways of reaching code."""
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


def _files(course: Course, stage: Stage) -> list[Path]:
    """Return the files of a stage and of its assignment, with their data and their solutions."""
    names = {stage.name, course.assignment_of(stage).name}
    tops = [path for name in names for path in (course.folder / "assignments" / name).glob("*")]
    reference = course.reference_file(stage)
    tops += [reference, reference.with_suffix("")]
    return _below(path for path in tops if path.name not in _NOT_GRADING)


def _shared_files(course: Course) -> list[Path]:
    settings = course.settings
    names = {stage.name for stage in settings.stages} | {a.name for a in settings.assignments}
    tops = [*course.folder.glob("assignments/*"), *course.folder.glob("reference_solution/*")]
    return _below(path for path in tops if path.stem not in names and path.suffix != ".md")


def _below(tops: Iterable[Path]) -> list[Path]:
    tops = [top for top in tops if not top.name.startswith((".", "__pycache__"))]
    return [path for top in tops for path in ([top] if top.is_file() else files_in(top).values())]


def _first_format(course: Course, stage: Stage) -> str:
    """Return the course's digest as it stands in stored fingerprints with `(3, 11)` in them."""
    stages = [stage]
    for one in stages:
        code = b"\n".join(p.read_bytes() for p in _files(course, one) if p.suffix == ".py")
        lines = " ".join(re.findall(r"(?m)^ *(?:from|import) .*", code.decode(errors="replace")))
        words = re.findall(r"\w+", lines)
        stages += [s for s in course.settings.stages if s.name in words and s not in stages]
    unused = {"kind": "function", "choices": [], "tolerance": 0, "extra": False, "dropped": False}
    exercises = {
        s.name: [
            {k: v for k, v in asdict(e).items() if unused.get(k, ...) != v} for e in s.exercises
        ]
        for s in stages
    }
    facts = {
        "seed": course.settings.seed,
        "limits": asdict(course.settings.limits),
        "stages": [[s.name, s.rules, exercises[s.name]] for s in stages],
        "files": _digest(course.folder, [path for s in stages for path in _files(course, s)]),
        "shared": _digest(course.folder, _shared_files(course)),
    }
    if needs_layout(stage):
        facts["layout"] = repr(layout_of(course, stage))
    return digest(json.dumps(facts, default=str))


@cache
def _release() -> str:
    package = Path(__file__).resolve().parents[1]
    return _digest(package, package.rglob("*.py"))[:32]


def _packages() -> list[str]:
    """Return the installed packages with their versions, which their folders' names hold."""
    return sorted({path.name for folder in sys.path for path in Path(folder).glob("*.*-info")})


def _digest(root: Path, paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in sorted(paths):
        status = path.stat()
        is_settled = time.time() - status.st_ctime > _JUST_WRITTEN
        read = _file_digest if is_settled else _file_digest.__wrapped__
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
