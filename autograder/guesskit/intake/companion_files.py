"""Find a program's companions: the modules and data that go beside it when it runs.

A file that a program imports or runs belongs to that program, and is not graded by itself. The
exception is another stage's file, such as an earlier part of the assignment, which is both.
"""

import io
import re
import sys
import zipfile
from collections import UserDict, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from guesskit.course.data_files import given_files
from guesskit.course.model import Course, Stage
from guesskit.intake import limits, stages
from guesskit.intake.files import (
    File,
    Unreadable,
    file_on_disk,
    is_clutter,
    list_folder,
    list_zip,
    open_zip,
    unreadable_file,
)
from guesskit.intake.layouts import Upload, UploadStamp, is_later, latest
from guesskit.intake.readers import Work, read_work
from guesskit.program.cells import Cell, Files
from guesskit.program.program import read_program

_READS_FILES = re.compile(
    r"\b(?:open|Path|listdir|scandir|walk|glob|load\w*|read_\w+|genfromtxt|import_module)\("
)
_CODE_SUFFIXES = (".py", ".ipynb")
ONLY_GIVEN = "Only files that the course gave were handed in."
# Less data than this stays in a hand-in, because the student may use it in another stage too.
_FEW_BYTES, _FEW_FILES = limits.MB, 100


@dataclass(frozen=True, eq=False)
class HandInFile:
    """One file of a hand-in, which is the upload itself or a file inside an uploaded zip."""

    upload: Upload
    file: File
    work: Work | str  # or the reason why it cannot be read
    may_hold_work: bool = True

    @property
    def stamp(self) -> UploadStamp:
        return self.upload.stamp

    @property
    def own_path(self) -> str:
        """Return the file's path, with the upload under the name that the student gave it."""
        return self.upload.own_path + self.file.path.removeprefix(self.upload.file.path)

    @property
    def name(self) -> str:
        return self.own_path.rpartition("/")[2]

    def is_one_of(self, paths: Sequence[str]) -> bool:
        return any(f"/{self.own_path}".endswith(f"/{path}") for path in paths)


def join_files(course: Course, files: list[HandInFile]) -> list[HandInFile]:
    """Return each program with its companions attached, and the files that no program uses."""
    hand_in = _HandInFiles(course, files)
    programs, helpers = dict[HandInFile, HandInFile](), dict[HandInFile, set[HandInFile]]()
    for file in files:
        if isinstance(file.work, Work):
            upload, work, helpers[file] = hand_in.join(file, file.work)
            programs[file] = replace(file, upload=upload, work=work)
    stage_files = {stage.module for stage in course.graded_stages}
    for file, used in list(helpers.items()):
        if used and not (_is_notebook(file) or hand_in.stage_of(file) or _asks(programs[file])):
            # A script that only tries another file, such as a file of tests, is that file's helper.
            for other in used & programs.keys():
                if other.name in stage_files or _asks(programs[other]):
                    helpers[file], helpers[other] = set(), helpers[other] | {file}
    taken = {h for file, used in helpers.items() for h in used if file not in helpers.get(h, ())}
    return [programs.get(file, file) for file in files if file not in taken]


def add_companions(course: Course, work: Work, others: Mapping[str, File]) -> Work:
    """Attach the companions of a file in a student's own folder. `others` are its neighbours."""
    folder, used = work.name[: work.name.rfind("/") + 1], choose_companions(work.cells, others)[1]
    own = File(work.name, bytes)
    files = [HandInFile(Upload(own, ""), own, work)]
    for path, other in others.items():
        file, found = replace(other, path=folder + path), None
        with suppress(Unreadable):
            if path in used and file.suffix in _CODE_SUFFIXES:
                found = replace(read_work(path, file.read()), name=file.path)
        files.append(HandInFile(Upload(file, ""), file, found or ""))
    return _HandInFiles(course, files).join(files[0], work)[1]


class _HandInFiles:
    """All the files of one hand-in, among which each program finds its companions."""

    def __init__(self, course: Course, files: list[HandInFile]) -> None:
        self._course, self._files = course, files
        self._stage_alone = cache(lambda file: self._main_stage(file.work))

    def stage_of(self, file: HandInFile) -> Stage | None:
        """Return the stage that a file holds on its own, or else the stage with that file name."""
        found = self._stage_alone(file)
        return found.stage if found else stages.stage_with_file(self._course, file.name)

    def join(self, file: HandInFile, work: Work) -> tuple[Upload, Work, set[HandInFile]]:
        """Return a program's upload, its work with its companions, and the helpers among those.

        The upload takes the time of the last module that the stage requires, if that came later.
        """
        upload, others = file.upload, self._neighbours(file)
        joined, helpers = self._attach(file, work, others, [])
        if any(stage.modules for stage in self._course.graded_stages):
            found = self._main_stage(joined)
            if modules := self._modules(file, found.stage if found else self.stage_of(file)):
                joined, helpers = self._attach(file, work, others | modules, list(modules))
                last = latest([file, *modules.values()])[0].upload
                upload = replace(upload, time=last.time, late=upload.late or last.late)
        return upload, joined, helpers

    def _attach(
        self, program: HandInFile, work: Work, others: dict[str, HandInFile], always: list[str]
    ) -> tuple[Work, set[HandInFile]]:
        """Add to `work` the `others` that it uses or `always` names. Return its helpers too."""
        files = {path: other.file for path, other in others.items()}
        for name in (stage.hand_in_name for stage in self._course.graded_stages):
            # Another stage's file may have been handed in at another time, so note its import too.
            stem = name.rpartition(".")[0]
            is_possible = others or any(stem in cell.source for cell in work.cells)
            if is_possible and name != program.name and stem not in sys.stdlib_module_names:
                files.setdefault(name, unreadable_file(name, ""))
        companions, used = choose_companions(work.cells, files, always)
        found = {path: self._part(path, others.get(path), program) for path in sorted(used)}
        parts = {path: stage.name for path, stage in found.items() if stage}
        helpers = {others[path] for path in used - parts.keys()}
        return replace(work, files={**companions, **work.files}, parts=parts), helpers

    def _part(self, path: str, module: HandInFile | None, program: HandInFile) -> Stage | None:
        """Return the stage of a file that the program uses, or None if it is only a helper."""
        own = self.stage_of(program)
        if module is None:
            return stages.stage_with_file(self._course, path, near=own)
        stage = self.stage_of(module)
        if stage is None or stage is own:
            return None
        found = self._stage_alone(module)
        is_complete = found and found.written >= set(stage.exercise_names)
        is_likely = is_complete or stages.stages_named_like([stage], module.name)
        return stage if module.name == stage.hand_in_name or (own and is_likely) else None

    def _neighbours(self, program: HandInFile) -> dict[str, HandInFile]:
        """Return the other files in or below the program's folder, keyed by relative path.

        For each path, choose the latest version that was not handed in after the program.
        """
        folder = program.own_path.removesuffix(program.name)
        versions: dict[str, list[HandInFile]] = defaultdict(list)
        for file in self._files:
            is_near = file.own_path != program.own_path and file.own_path.startswith(folder)
            if is_near and not is_later(file.stamp, program.stamp):
                versions[file.own_path.removeprefix(folder)].append(file)
        return {path: latest(found)[-1] for path, found in versions.items()}

    def _modules(self, program: HandInFile, stage: Stage | None) -> dict[str, HandInFile]:
        """Return the student's files for the modules that the stage requires.

        The last attempt at a program gets the latest version of each module. An earlier attempt
        gets only versions that were not handed in after that attempt.
        """
        if not (stage and stage.modules) or program.is_one_of(stage.modules):
            return {}
        is_last = program in latest([file for file in self._files if file.name == program.name])
        usable = [f for f in self._files if is_last or not is_later(f.stamp, program.stamp)]
        folder, found = program.own_path.removesuffix(program.name), {}
        for name in stage.modules:
            if last := latest([file for file in usable if file.is_one_of([name])]):
                found[name] = next((f for f in last if f.own_path == folder + name), last[-1])
        return found

    def _main_stage(self, work: Work | str) -> stages.FoundStage | None:
        found = stages.read_clues(self._course, work).named if isinstance(work, Work) else []
        return found[0] if found else None


def _is_notebook(file: HandInFile) -> bool:
    return isinstance(file.work, Work) and any(cell.number for cell in file.work.cells)


def _asks(file: HandInFile) -> bool:
    """Return whether the file asks for input when it is run."""
    assert isinstance(file.work, Work)
    program = read_program(file.work.cells, file.work.files)
    return any(map(program.graph.asks, program.statements))


def choose_companions(
    cells: Sequence[Cell], others: Mapping[str, File], always: Sequence[str] = ()
) -> tuple[Files, set[str]]:
    """Return the other files that a program may use, and the paths of those that it surely uses.

    `always` names modules that belong to the program even if it does not import them.
    """
    if not others:
        return {}, set()
    imports = [Cell(0, f"import {path.removesuffix('.py').replace('/', '.')}") for path in always]
    cells = [*cells, *imports, *_notebooks_run_by(cells, others)]
    modules = read_program(cells, _LazyFiles(others)).modules
    code = _code([*cells, *modules.values()])
    named = {path for path in others if _is_named(path, code)}
    used = {*modules, *always} & others.keys() | {p for p in named if not p.endswith(".py")}
    data_files = [path for path in others if not path.endswith(_CODE_SUFFIXES)]
    may_read = data_files if _READS_FILES.search(code) else []
    files, room = dict[str, bytes](), limits.COMPANION_BYTES
    for path in dict.fromkeys([*sorted(used), *sorted(named), *sorted(may_read)]):
        with suppress(Unreadable):
            fits = len(files) < limits.COMPANION_FILES and others[path].size <= room
            if fits and len(data := others[path].read()) <= room:
                files[path], room = data, room - len(data)
    return files, used


def _notebooks_run_by(cells: Sequence[Cell], others: Mapping[str, File]) -> list[Cell]:
    """Return the cells of the notebooks that `cells` name, directly or through other notebooks."""
    found, waiting = list(cells), [path for path in others if path.endswith(".ipynb")]
    while path := next((path for path in waiting if _is_named(path, _code(found))), None):
        waiting.remove(path)
        with suppress(Unreadable):
            found += read_work(path, others[path].read()).cells
    return found[len(cells) :]


def _code(cells: Sequence[Cell]) -> str:
    return "\n".join(cell.source for cell in cells if cell.is_code)


def _is_named(path: str, code: str) -> bool:
    """Return whether the code has the file's name after a quote, a path separator or `%run`."""
    name = path.rpartition("/")[2]
    pattern = rf"""(?:["'/\\]|%run .*?){re.escape(name)}(?![\w.])"""
    return name in code and bool(re.search(pattern, code))


class _LazyFiles(UserDict[str, Any]):
    """A mapping of paths to files, which reads a file's bytes when they are looked up."""

    def __getitem__(self, path: str) -> bytes:
        try:
            return bytes(self.data[path].read()[: limits.CODE_CHARACTERS])
        except Unreadable:
            return b""


def list_neighbours(file: Path) -> dict[str, File]:
    """Return the other files in a file's folder and below it, by their relative paths."""
    found: list[File] = []
    with suppress(OSError):
        paths = [p for p in sorted(file.parent.iterdir()) if p != file and not is_clutter(p.name)]
        found += [file_on_disk(path, path.name) for path in paths if path.is_file()]
        folders = [p for p in paths if p.is_dir() and not p.name.startswith(".")]
        below = (f for p in folders for f in list_folder(p, lambda _: False, f"{p.name}/"))
        found += islice(below, limits.FILES)
    return {other.path: other for other in found}


class GivenData:
    """Leaves copies of the course's large data out of a hand-in. Grading puts the data back."""

    def __init__(self, course: Course) -> None:
        self._files: dict[str, list[tuple[str, Path]]] = defaultdict(list)  # by file name
        self._most_bytes = 0
        for stage in course.graded_stages:
            files = given_files(course, stage)
            size = sum(path.stat().st_size for path in files.values())
            if size > _FEW_BYTES or len(files) > _FEW_FILES:
                self._most_bytes = max(self._most_bytes, size)
                for name, path in files.items():
                    self._files[path.name].append((name, path))

    def includes(self, file: File, path: str) -> bool:
        """Return whether the student's file at this path is a copy of given data."""
        given = self._files.get(path.rpartition("/")[2], [])
        if not given or path.endswith(".py"):
            return False
        if file.size > limits.COMPANION_BYTES:  # Even if it was changed, no program could get it.
            return True
        with suppress(Unreadable):
            return any(
                f"/{path}".endswith(f"/{name}")
                and file.size == ours.stat().st_size
                and file.load() == ours.read_bytes()
                for name, ours in given
            )
        return False

    def remove_from(self, uploads: list[Upload]) -> list[Upload]:
        """Return the uploads without the given data. A zip that holds some is packed anew."""
        own = [upload for upload in uploads if not self.includes(upload.file, upload.own_path)]
        if not own:
            return [replace(uploads[0], file=unreadable_file(uploads[0].file.path, ONLY_GIVEN))]
        return [replace(upload, file=self._repack(upload.file)) for upload in own]

    def _repack(self, file: File, depth: int = 1) -> File:
        is_small = file.size <= limits.FILE_BYTES + self._most_bytes
        if not (self._files and file.suffix == ".zip" and is_small and depth <= limits.NESTING):
            return file
        with suppress(Unreadable):  # Reading the hand-in will give the cause.
            inside = [one for one in list_zip(open_zip(file.load())) if not one.path.endswith("/")]
            own = [self._repack(f, depth + 1) for f in inside if not self.includes(f, f.path)]
            if own != inside and sum(one.size for one in own) <= limits.UNPACKED_BYTES:
                return _write_zip(file.path, own)
        return file


def _write_zip(path: str, files: list[File]) -> File:
    """Pack files into a zip with fixed dates, so the same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            archive.writestr(zipfile.ZipInfo(file.path), file.load(), zipfile.ZIP_DEFLATED)
    return File(path, buffer.getvalue, buffer.tell())
