"""Find and copy a course's files: given data, hidden data, students' modules and its own source."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from pathlib import Path, PurePosixPath

from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.lessons.cells import LessonCell, notebook_text
from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import Course, Stage
from guesskit.course.pack import LARGE_FILES, read_json

FILES = "files"
HIDDEN_FILES = "hidden_files"
MOST_BYTES = 500 * 2**20
_LARGEST_COPIED = 2**20

Content = str | bytes | Path  # A `Path` stands for data that may be too large to hold in memory.


def given_files(course: Course, stage: Stage) -> dict[str, Path]:
    """Return the data and modules that the course gives with a stage. Grading restores these.

    A file that students write in any part of the assignment is theirs, so it is not among them.
    """
    parts = [stage, *course.parts_of(course.assignment_of(stage))]
    theirs = {name for part in parts for name in hand_in_files(part)}
    files = starter_files(course, stage)
    for name in large_files(course, stage):
        for place in (name, stage.student_path(name)):  # nbgrader's export has no subfolder.
            if (path := course.folder.parent / place).is_file():
                files[name] = path
    return {name: path for name, path in files.items() if name not in theirs}


def starter_files(course: Course, stage: Stage) -> dict[str, Path]:
    """Return everything in the stage's files/, including the starters of students' modules."""
    return _stage_files(course, stage, FILES)


def hidden_files(course: Course, stage: Stage) -> dict[str, Path]:
    """Return the data that only hidden checks may read. A pack has none."""
    return {} if course.is_pack else _stage_files(course, stage, HIDDEN_FILES)


def large_files(pack: Course, stage: Stage) -> dict[str, str]:
    """Return the digest of each data file that was too large to be copied into the pack."""
    path = pack.stage_file(stage, LARGE_FILES)
    return read_json(path) if pack.is_pack and path.is_file() else {}


def lacks_a_solution(course: Course, stage: Stage) -> bool:
    """Tell whether the stage's test cells need a students' module that has no solution."""
    solved = (solved_module(course, stage, name).is_file() for name in stage.modules)
    return bool(stage.of_kind("cell")) and not course.is_pack and not all(solved)


def hand_in_files(stage: Stage) -> list[str]:
    """Return the names of all the files that students hand in for a stage."""
    own = [PurePosixPath(name).name for name in (stage.notebook, stage.file) if name]
    return own + stage.modules


def solved_module(course: Course, stage: Stage, name: str) -> Path:
    """Return the path of the instructor's solution for a module that students write."""
    return course.reference_file(stage).with_suffix("") / name


def reference_modules(course: Course, stage: Stage) -> dict[str, bytes]:
    """Return the files that a stage's reference solution may import, named as students do.

    These are the solutions of its students' modules, of its assignment's other parts, and of any
    other stage whose file the reference names.
    """
    if course.is_pack:
        return {}
    own, given = course.reference_file(stage), given_files(course, stage)
    text = source.read_text(own) if own.is_file() else ""
    parts = course.parts_of(course.assignment_of(stage))
    files: dict[str, bytes] = {}
    for other in course.settings.stages:
        is_named = bool(other.file) and PurePosixPath(other.file).stem in text
        if other.name != stage.name and (other in parts or is_named):
            files |= _solved_files(course, other, hand_in_files(other))
    files |= _solved_files(course, stage, stage.modules)
    return {name: data for name, data in files.items() if name not in given}


def _solved_files(course: Course, stage: Stage, names: list[str]) -> dict[str, bytes]:
    """Return the solution of each named file, using the stage's reference if a file has none."""
    files, reference = {}, course.reference_file(stage)
    for name in names:
        if (path := solved_module(course, stage, name)).is_file():
            files[name] = path.read_bytes()
        elif reference.is_file() and name.endswith(reference.suffix):
            files[name] = reference.read_bytes()
        elif reference.is_file() and name.endswith(".ipynb"):
            cell = LessonCell(True, source.read_text(reference))
            files[name] = notebook_text([cell], {}).encode()
    return files


def files_in(folder: Path) -> dict[str, Path]:
    """Return a folder's files by relative path, without dot files and bytecode."""
    paths = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): path
        for name, path in paths.items()
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _stage_files(course: Course, stage: Stage, kind: str) -> dict[str, Path]:
    """Return a stage's files/ or hidden_files/, including those shared by its whole assignment.

    Shared files are in a folder named after the assignment. Raise an error if the total size is
    over `MOST_BYTES`.
    """
    own = course.stage_file(stage, kind)
    files = files_in(own.parents[1] / course.assignment_of(stage).name / kind) | files_in(own)
    if sum(path.stat().st_size for path in files.values()) > MOST_BYTES:
        message = f"these files come to more than {MOST_BYTES >> 20} MB. Give a smaller sample."
        raise error_at(own, None, message)
    return files


def write(
    files: Mapping[str, Content],
    folder: Path,
    names: Iterable[str] | None = None,
    link: bool = False,
) -> None:
    """Write files into a folder: all, or only `names`. A name that `files` lacks is deleted.

    With `link`, a large file gets a symbolic link in place of a copy, if the system allows it.
    """
    for name in files if names is None else names:
        path, content = folder / name, files.get(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif not isinstance(content, Path):
            path.write_bytes(as_bytes(content))
        else:
            if link and content.stat().st_size > _LARGEST_COPIED:
                with suppress(OSError):
                    path.symlink_to(content.resolve())
                    continue
            shutil.copyfile(content, path)


def as_bytes(content: Content) -> bytes:
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


class TemporaryFolder:
    """Holds copies of some files in a temporary folder, where code may change them freely."""

    def __init__(self, files: Mapping[str, bytes | Path]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="guesskit-", ignore_cleanup_errors=True)
        self.path = Path(self._folder.name).resolve()
        write(files, self.path)

    def close(self) -> None:
        self._folder.cleanup()


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Make `folder` the working folder inside the block, and let modules be imported from it."""
    before = set(sys.modules)
    sys.path.append(str(folder))
    try:
        with chdir(folder):
            yield
    finally:
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - before:  # Another stage may have one of the same name.
            if str(getattr(sys.modules[name], "__file__", "")).startswith(str(folder)):
                del sys.modules[name]


def source_paths(course: Course) -> dict[str, Path]:
    """Return a course's source files, secret ones included, by their paths in its folder."""
    files = {name: course.folder / name for name in (COURSE_FILE, "conftest.py")}
    for folder in ("assignments", "reference_solution"):
        files |= {f"{folder}/{n}": path for n, path in files_in(course.folder / folder).items()}
    return {name: path for name, path in files.items() if path.is_file()}
