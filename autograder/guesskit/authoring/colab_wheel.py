"""The slim wheel in a Colab lesson: the modules that a notebook can reach, and its pack."""

import ast
import io
import lzma
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from guesskit.authoring.wheel import build_wheel, package_files

_WAYS_IN = ["guesskit.notebook", "guesskit.learning.colab", "guesskit.checks", "guesskit.given"]
_NAMED = re.compile(r"\bguesskit(?:\.\w+)+|\bfrom (guesskit[\w.]*) import \(?([\w, ]+)")
_ARENA = "guesskit/arena/"
# They read an author's source. What imports them does so only for a course that is no pack.
_NOT_FOR_A_PACK = {"guesskit/course/lessons.py", "guesskit/course/load.py"}
_ASSETS = ("results.css", "steps.js")


def slim_package(course_texts: Iterable[str]) -> dict[str, bytes]:
    """The files of guesskit that a student's calls need, and those that these texts import."""
    files = dict(package_files())
    names = [*_WAYS_IN, *(name for text in course_texts for name in _named_in(text))]
    waiting, kept = [path for name in names for path in _paths(name)], set[str]()
    while waiting:
        if (path := waiting.pop()) in files and path not in kept | _NOT_FOR_A_PACK:
            kept.add(path)
            waiting += [found for name in _imports(files[path]) for found in _paths(name)]
            if path == f"{_ARENA}__init__.py":  # students may call any of it
                waiting += [p for p in files if p.startswith(_ARENA) and _is_for_play(p)]
    kept |= {p for p in files if p.endswith(_ASSETS)}
    if f"{_ARENA}__init__.py" in kept:
        kept |= {p for p in files if p.startswith(_ARENA) and not p.endswith(".py")}
    return {path: files[path] for path in sorted(kept)}


def packed_wheel(package: Mapping[str, bytes], default_course: dict[str, bytes]) -> bytes:
    """The wheel as one xz stream, which is far smaller than its files compressed one by one."""
    stored = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        path = build_wheel(Path(folder), default_course, only=package)
        with zipfile.ZipFile(path) as wheel, zipfile.ZipFile(stored, "w") as plain:
            for entry in wheel.infolist():
                plain.writestr(entry, wheel.read(entry), zipfile.ZIP_STORED)
    return lzma.compress(stored.getvalue())


def _is_for_play(path: str) -> bool:
    return path.endswith(".py") and not path.startswith(f"{_ARENA}search/")


def _named_in(text: str) -> Iterator[str]:
    for found in _NAMED.finditer(text):
        members = re.findall(r"\w+", found[2] or "")
        yield from [f"{found[1]}.{member}" for member in members] or [found[0]]


def _imports(code: bytes) -> Iterator[str]:
    """Those inside functions too, and any module that it names in quotes."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"guesskit[\w.]+", str(node.value)):
            yield str(node.value)


def _paths(dotted: str) -> Iterator[str]:
    """Each file that importing this name may run."""
    path = PurePosixPath(*dotted.split("."))
    for stem in (path, *path.parents):
        yield from (f"{stem}.py", f"{stem}/__init__.py")
