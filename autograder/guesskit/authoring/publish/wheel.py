"""Write a wheel of the running guesskit, with another default course. It needs no network.

The files of a students' wheel are chosen by following imports. The arena's scorers and solvers are
the answers to exercises, so a release holds only those modules of the arena that its own lessons,
and the lessons before them, import.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from importlib import metadata
from pathlib import Path, PurePosixPath

from wheel.wheelfile import WheelFile  # type: ignore[import-untyped]

from guesskit._util import parsing
from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.authoring.publish.archives import zip_entry
from guesskit.course.data_files import files_in
from guesskit.course.locate import DEFAULT_COURSE
from guesskit.course.model import Course, Stage
from guesskit.program.names import names_of

# tests/authoring/publish/test_module_names.py fails if one of these names goes stale.
_ARENA = "guesskit/arena/"
_COMMANDS = "guesskit/arena/commands.py"  # It goes with any game, and its imports are not followed.
# These serve every game, so only the imports behind the names that a lesson uses are followed.
_INDEXES = ("guesskit.arena.cells", "guesskit.arena.rules")
_DATA = {  # Each data file goes wherever the module that reads it goes.
    "guesskit/arena/strategies.py": "guesskit/arena/solvers/best/*",
    "guesskit/arena/play/board.py": "guesskit/arena/play/style.css",
    "guesskit/arena/play/controls.py": "guesskit/arena/play/controls.js",
}
_NOTEBOOK_CALLS = ["student.notebook", "student.colab_startup", "checks", "given"]
# A notebook never imports these, which read a course's source or run in a sandbox's process.
_NOT_IN_A_NOTEBOOK = {"guesskit/course/lessons/render.py", "guesskit/course/load.py"}
_NOT_IN_A_NOTEBOOK |= {"guesskit/runtime/child.py", "guesskit/sandbox/zygote.py"}
# `help()` never leads a student into these files.
_INTERNAL = re.compile(
    r"guesskit/(_util|checking|course|feedback|games|program|reports|results|runtime|sandbox"
    r"|intake|student(?!/notebook))/.*\.py"
)
_ASSETS = ("results.css", "steps.js")

_TAG = "py3-none-any"
_WHEEL = f"Wheel-Version: 1.0\nGenerator: guesskit\nRoot-Is-Purelib: true\nTag: {_TAG}\n"
_STUDENTS_GET = ("checks.py", "conftest.py", "given.py", "steps.py")
_NAMED = re.compile(r"\bfrom (guesskit[\w.]*) import (\([^)]*\)|[\w,* ]+)|\bguesskit(?:\.\w+)+")


class _Wheel(WheelFile):  # type: ignore[misc]
    def writestr(self, name: str, data: str | bytes) -> None:
        """Add a file with a fixed timestamp, where `WheelFile` would use the current time."""
        super().writestr(zip_entry(name), data)


def build_wheel(
    folder: Path, course_files: Mapping[str, bytes], package: Mapping[str, bytes] | None = None
) -> Path:
    """Write a wheel of `package`, or of all guesskit, whose default course is `course_files`.

    Its version ends in a digest of its contents, as in 0.1.0+c1a2b3c4d, because pip does not
    replace a package with another of the same version.
    """
    files = with_course(package or package_files(), course_files)
    installed = _distribution("guesskit")
    # The letter keeps a digest of digits alone from being read as a number and losing its zeros.
    version = f"{installed.version.partition('+')[0]}+c{digest(repr(sorted(files.items())), 8)}"
    return _write(folder, installed, version, files)


def with_course(package: Mapping[str, bytes], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files of guesskit's package, with `files` added as its default course."""
    return {**package, **{f"guesskit/{DEFAULT_COURSE}/{n}": data for n, data in files.items()}}


def repack(name: str, folder: Path) -> Path:
    """Write a wheel of another installed package, which must work without its compiled modules."""
    installed = _distribution(name)
    paths = (path for path in installed.files or () if path.suffix not in (".pyc", ".so", ".pyd"))
    own = (path for path in paths if not path.parts[0].endswith(("..", ".dist-info")))
    if not (files := {path.as_posix(): path.read_binary() for path in own}):
        raise GuesskitError(f"{name} does not list its files here. Install it with pip.")
    return _write(folder, installed, installed.version, files)


def startup_wheel(folder: Path, module: Path) -> Path:
    """Write a wheel that has IPython call `install(shell)` of this module as it starts."""
    name, stem = "guesskit_startup", "guesskit_startup-1"
    call = f'__import__("{name}").install(get_ipython())\n'
    files = {
        f"{name}.py": module.read_text(encoding="utf-8"),
        f"{stem}.data/data/etc/ipython/startup/install_{name}.py": call,
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{stem}.dist-info/WHEEL": _WHEEL,
    }
    return _write_files(folder / f"{stem}-{_TAG}.whl", files)


def _write(
    folder: Path, installed: metadata.Distribution, version: str, files: dict[str, bytes]
) -> Path:
    """Write a wheel of `files`, with the metadata, entry points and licences of `installed`."""
    headers = (installed.read_text("METADATA") or "").partition("\n\n")[0].rstrip("\n")
    own = [path.parts for path in installed.files or () if ".dist-info" in path.parts[0]]
    licences = ["/".join(parts[1:]) for parts in own if parts[-1].startswith("LICEN")]
    info = {
        "METADATA": re.sub(r"(?m)^Version: .*$", f"Version: {version}", headers) + "\n",
        "WHEEL": _WHEEL,
        **{name: installed.read_text(name) for name in ("entry_points.txt", *licences)},
    }
    stem = f"{installed.name.replace('-', '_')}-{version}"
    texts = {f"{stem}.dist-info/{name}": text for name, text in info.items() if text}
    return _write_files(folder / f"{stem}-{_TAG}.whl", {**files, **texts})


def _write_files(path: Path, files: Mapping[str, str | bytes]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with _Wheel(path, "w") as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return path


def _distribution(name: str) -> metadata.Distribution:
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        message = f"{name} is not installed as a package here. Install it with pip first."
        raise GuesskitError(message) from None


@cache
def package_files() -> Mapping[str, bytes]:
    """Return all of the running guesskit but its default course, by the paths in a wheel."""
    files = files_in(Path(__file__).resolve().parents[2]).items()
    return {f"guesskit/{n}": p.read_bytes() for n, p in files if not n.startswith(DEFAULT_COURSE)}


def imported_up_to(course: Course, last: Stage, released: Mapping[str, object]) -> set[str]:
    """Return the names in guesskit that these released files and the earlier stages import.

    A new wheel replaces the student's last one, so it must also serve the earlier lessons.
    """
    files = dict(released)
    for stage in course.settings.stages[: course.settings.stages.index(last)]:
        paths = [course.lesson_file(stage), *(course.stage_file(stage, n) for n in _STUDENTS_GET)]
        files |= {str(path): path.read_bytes() for path in paths if path.is_file()}
    return {name for path, content in files.items() for name in _named_in(_code(path, content))}


def students_package(imported: Iterable[str]) -> dict[str, bytes]:
    """Return guesskit with only as much of the arena as these imports need."""
    needed = _files_needed_by(name for name in imported if name.startswith("guesskit.arena"))
    if needed:
        needed.add(_COMMANDS)
    return {p: data for p, data in package_files().items() if p in needed or _ARENA not in p}


def notebook_package(imported: Iterable[str]) -> dict[str, bytes]:
    """Return only the files of guesskit that a notebook's calls and these imports need."""
    needed = _files_needed_by([*(f"guesskit.{name}" for name in _NOTEBOOK_CALLS), *imported])
    paths = (path for path in package_files() if path in needed or path.endswith(_ASSETS))
    return {path: _shortened(path) for path in paths}


@cache
def _shortened(path: str) -> bytes:
    """Return a file of guesskit, without comments and docstrings if no student would read them."""
    if not _INTERNAL.fullmatch(path):
        return package_files()[path]
    tree = parsing.parse(package_files()[path].decode())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree).encode()


def _code(path: str, content: object) -> str:
    """Return a Python file, lesson or notebook's code without comments, or "" for another file."""
    text = content.decode(errors="replace") if isinstance(content, bytes) else content
    if not (isinstance(text, str) and path.endswith((".py", ".md", ".ipynb"))):
        return ""
    if path.endswith(".ipynb"):
        with suppress(ValueError, LookupError):  # A data file need not be a sound notebook.
            cells = json.loads(text)["cells"]
            text = "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code")
    return re.sub(r"(?m)(^|\s)#.*|\\\r?\n", "", text)


def _named_in(code: str) -> set[str]:
    """Return the dotted names in guesskit that some code imports or mentions."""
    names = set()
    for found in _NAMED.finditer(code):
        members = re.findall(r"\w+", found[2] or "")
        names |= {f"{found[1]}.{member}" for member in members} or {found[1] or found[0]}
    for index in names.intersection(_INDEXES):  # It is imported whole, or with `*`.
        names |= {f"{index}.{word}" for word in re.findall(r"(?<=\.)\w+|\w+(?=[(,)])", code)}
    return names


def _files_needed_by(names: Iterable[str]) -> set[str]:
    """Return the files of guesskit that importing these dotted names may run or read."""
    files, waiting = package_files(), list(names)
    seen, kept = set[str](), set[str]()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        path = PurePosixPath(*name.split("."))
        for stem in (path, *path.parents):
            for file in {f"{stem}.py", f"{stem}/__init__.py"} & files.keys() - _NOT_IN_A_NOTEBOOK:
                kept.add(file)
                imports = _imports_by_name(file)
                waiting += imports.get("", []) + imports.get(name.rpartition(".")[2], [])
    patterns = [_DATA[file] for file in kept if file in _DATA]
    return kept | {file for file in files if any(fnmatch(file, pattern) for pattern in patterns)}


@cache
def _imports_by_name(file: str) -> dict[str, list[str]]:
    """Return a module's imports, keyed by the public name that needs them.

    Only modules in `_INDEXES` are split by name. All other imports are under the key "".
    """
    is_index = file.removesuffix(".py").replace("/", ".") in _INDEXES
    found: dict[str, list[str]] = {}
    for node in parsing.parse(package_files()[file].decode()).body:
        is_offered = is_index and isinstance(node, ast.FunctionDef | ast.With)
        for name in names_of(node).binds if is_offered else [""]:
            found.setdefault("" if name.startswith("_") else name, []).extend(_imports(node))
    return found


def _imports(node: ast.AST) -> Iterator[str]:
    """Yield the dotted names that a node imports at any depth, and those of guesskit in quotes.

    An import under `except NotReleasedError` is optional until a later lesson, so it is left out.
    """
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names):
            yield from (f"{module}.{alias.name}" for alias in names)
        case ast.Constant(str(text)) if re.fullmatch(r"guesskit[\w.]+", text):
            yield text
        case ast.Try(handlers=[ast.ExceptHandler(ast.Name("NotReleasedError"))]):
            return
    for child in ast.iter_child_nodes(node):
        yield from _imports(child)
