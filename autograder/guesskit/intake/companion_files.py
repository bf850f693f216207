"""Choose the files that go beside a program when it runs: its modules, and what it may read."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from guesskit.course.model import Course, Stage
from guesskit.intake import limits
from guesskit.intake.files import (
    File,
    Unreadable,
    file_on_disk,
    is_clutter,
    list_folder,
    unreadable_file,
)
from guesskit.intake.layouts import Upload, UploadStamp, is_later, latest
from guesskit.intake.readers import Work, read_work
from guesskit.intake.stages import FoundStage, read_clues, stages_named_like
from guesskit.program.cells import Cell, Files
from guesskit.program.program import read_program

_READS_FILES = re.compile(
    r"\b(?:open|Path|listdir|scandir|walk|glob|load\w*|read_\w+|genfromtxt|import_module)\("
)
_PROGRAMS = (".py", ".ipynb")


def choose_companions(
    cells: Sequence[Cell], others: Mapping[str, File], always: Sequence[str] = ()
) -> tuple[Files, set[str]]:
    """Return the other files that a program may use, and the paths of those that it surely does.

    `always` are modules that belong to it even if it does not import them.
    """
    if not others:
        return {}, set()
    imports = [Cell(0, f"import {path.removesuffix('.py').replace('/', '.')}") for path in always]
    cells = [*cells, *imports, *_notebooks_run_by(cells, others)]
    modules = read_program(cells, _Unread(others)).modules
    code = _code([*cells, *modules.values()])
    named = {path for path in others if _is_named(path, code)}
    parts = {*modules, *always} & others.keys() | {p for p in named if not p.endswith(".py")}
    reads_files = _READS_FILES.search(code)
    rest = [path for path in others if reads_files and not path.endswith(_PROGRAMS)]
    files, room = dict[str, bytes](), limits.COMPANION_BYTES
    for path in dict.fromkeys([*sorted(parts), *sorted(named), *sorted(rest)]):
        with suppress(Unreadable):
            fits = len(files) < limits.COMPANION_FILES and others[path].size <= room
            if fits and len(data := others[path].read()) <= room:
                files[path], room = data, room - len(data)
    return files, parts


def _notebooks_run_by(cells: Sequence[Cell], others: Mapping[str, File]) -> list[Cell]:
    """Return the cells of the notebooks that `cells` name, directly or through other notebooks."""
    found, waiting = list(cells), [path for path in others if path.endswith(".ipynb")]
    while path := next((path for path in waiting if _is_named(path, _code(found))), None):
        waiting.remove(path)
        with suppress(Unreadable):
            found += read_work(path, others[path].read()).cells
    return found[len(cells) :]


def list_neighbours(file: Path) -> dict[str, File]:
    """The other files in a file's folder, and below it."""
    found: list[File] = []
    with suppress(OSError):
        paths = [p for p in sorted(file.parent.iterdir()) if p != file and not is_clutter(p.name)]
        found += [file_on_disk(path, path.name) for path in paths if path.is_file()]
        folders = [p for p in paths if p.is_dir() and not p.name.startswith(".")]
        below = (f for p in folders for f in list_folder(p, lambda _: False, f"{p.name}/"))
        found += islice(below, limits.FILES)
    return {other.path: other for other in found}


def _code(cells: Sequence[Cell]) -> str:
    return "\n".join(cell.source for cell in cells if cell.is_code)


def _is_named(path: str, code: str) -> bool:
    """Return whether the code has the file's name after a quote, a path separator or `%run`."""
    name = path.rpartition("/")[2]
    pattern = rf"""(?:["'/\\]|%run .*?){re.escape(name)}(?![\w.])"""
    return name in code and bool(re.search(pattern, code))


class _Unread(Mapping[str, bytes]):
    """Files that are read only if they are asked for."""

    def __init__(self, files: Mapping[str, File]) -> None:
        self._files = files

    def __getitem__(self, path: str) -> bytes:
        try:
            return self._files[path].read()[: limits.CODE_CHARACTERS]
        except Unreadable:
            return b""

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


@dataclass(frozen=True, eq=False)
class HandInFile:
    upload: Upload
    file: File
    work: Work | str  # or why there is none
    may_hold_work: bool = True

    @property
    def stamp(self) -> UploadStamp:
        return self.upload.stamp

    @property
    def own_path(self) -> str:
        return self.upload.own_path + self.file.path.removeprefix(self.upload.file.path)

    @property
    def name(self) -> str:
        return self.own_path.rpartition("/")[2]


def join_files(course: Course, files: list[HandInFile]) -> list[HandInFile]:
    """Return each program with the files that it uses, and the files that no program uses."""
    folder = _Folder(course, files)
    programs, uses = dict[HandInFile, HandInFile](), dict[HandInFile, set[HandInFile]]()
    for read in files:
        if isinstance(read.work, Work):
            upload, work, uses[read] = folder.program(read, read.work)
            programs[read] = replace(read, upload=upload, work=work)
    asked_for = {stage.module for stage in course.graded_stages}
    for read, used in list(uses.items()):
        if used and not (_is_notebook(read) or folder.stage_of(read) or _starts(programs[read])):
            # A script that only tries another file, as a file of tests does, is a part of that one.
            for other in used & programs.keys():
                if other.name in asked_for or _starts(programs[other]):
                    uses[read], uses[other] = set(), uses[other] | {read}
    taken = {part for read, used in uses.items() for part in used if read not in uses.get(part, ())}
    return [programs.get(read, read) for read in files if read not in taken]


def add_companions(course: Course, work: Work, others: Mapping[str, File]) -> Work:
    """Join one file with those around it, given by path. Only those that it uses are read."""
    folder, used = work.name[: work.name.rfind("/") + 1], choose_companions(work.cells, others)[1]
    own = File(work.name, bytes)
    files = [HandInFile(Upload(own, ""), own, work)]
    for path, other in others.items():
        file, found = replace(other, path=folder + path), None
        with suppress(Unreadable):
            if path in used and file.suffix in (".py", ".ipynb"):
                found = replace(read_work(path, file.read()), name=file.path)
        files.append(HandInFile(Upload(file, ""), file, found or ""))
    return _Folder(course, files).program(files[0], work)[1]


class _Folder:
    def __init__(self, course: Course, files: list[HandInFile]) -> None:
        self._course, self._files = course, files
        self._alone = cache(lambda read: _main_stage(course, read.work))

    def stage_of(self, read: HandInFile) -> Stage | None:
        """Return the stage that a file holds on its own, or else the stage with that file name."""
        if found := self._alone(read):
            return found.stage
        return self._stage_with(read.name, None)

    def _stage_with(self, name: str, near: Stage | None) -> Stage | None:
        """Return the stage that has a file of this name: one of `near`'s assignment, if any is."""
        stages = [stage for stage in self._course.graded_stages if _file_name(stage) == name]
        parts = self._course.handed_in_with(near.name) if near else []
        return min(stages, key=lambda stage: stage.name not in parts, default=None)

    def program(self, read: HandInFile, work: Work) -> tuple[Upload, Work, set[HandInFile]]:
        """Return a file's upload, its work with all that goes beside it, and its own helpers."""
        upload, others = read.upload, self._beside(read)
        whole, used = self._with_files(read, work, others)
        if any(stage.modules for stage in self._course.graded_stages):
            found = _main_stage(self._course, whole)
            if modules := self._modules(read, found.stage if found else self.stage_of(read)):
                whole, used = self._with_files(read, work, others | modules, list(modules))
                # The work is as late as the last of its modules.
                last = latest([read, *modules.values()])[0].upload
                upload = replace(upload, time=last.time, late=upload.late or last.late)
        return upload, whole, used

    def _with_files(
        self,
        read: HandInFile,
        work: Work,
        others: dict[str, HandInFile],
        always: Sequence[str] = (),
    ) -> tuple[Work, set[HandInFile]]:
        files = {path: other.file for path, other in others.items()}
        for name in map(_file_name, self._course.graded_stages):
            # A part that is not here may have come at another time.
            stem = name.rpartition(".")[0]
            is_possible = others or any(stem in cell.source for cell in work.cells)
            if is_possible and name != read.name and stem not in sys.stdlib_module_names:
                files.setdefault(name, unreadable_file(name, ""))
        beside, used = choose_companions(work.cells, files, always)
        stages = {path: self._part(path, others.get(path), read) for path in sorted(used)}
        parts = {path: stage.name for path, stage in stages.items() if stage}
        own = {others[path] for path in used - parts.keys()}
        return replace(work, files={**beside, **work.files}, parts=parts), own

    def _part(self, path: str, module: HandInFile | None, program: HandInFile) -> Stage | None:
        """Return a used file's stage if it is a part in its own right, and no mere helper."""
        own = self.stage_of(program)
        if module is None:
            return self._stage_with(path, own)
        stage = self.stage_of(module)
        if stage is None or stage is own:
            return None
        found = self._alone(module)
        is_whole = found and found.written >= set(stage.exercise_names)
        is_likely = is_whole or stages_named_like([stage], module.name)
        return stage if module.name == _file_name(stage) or (own and is_likely) else None

    def _beside(self, program: HandInFile) -> dict[str, HandInFile]:
        """Return the other files in or below the program's folder, keyed by relative path.

        For each path, choose the latest version that was not handed in after the program.
        """
        folder = program.own_path.removesuffix(program.name)
        versions: dict[str, list[HandInFile]] = defaultdict(list)
        for read in self._files:
            is_near = read.own_path != program.own_path and read.own_path.startswith(folder)
            if is_near and not is_later(read.stamp, program.stamp):
                versions[read.own_path.removeprefix(folder)].append(read)
        return {path: latest(found)[-1] for path, found in versions.items()}

    def _modules(self, program: HandInFile, stage: Stage | None) -> dict[str, HandInFile]:
        """Return the student's files for the modules that the stage requires.

        The last attempt at a program gets the latest version of each module. An earlier attempt
        gets only versions that were not handed in after that attempt.
        """
        names = stage.modules if stage else []
        if not names or is_module(program, names):
            return {}
        is_last = program in latest([read for read in self._files if read.name == program.name])
        usable = [
            read for read in self._files if is_last or not is_later(read.stamp, program.stamp)
        ]
        folder, found = program.own_path.removesuffix(program.name), {}
        for name in names:
            if last := latest([read for read in usable if is_module(read, [name])]):
                found[name] = next((r for r in last if r.own_path == folder + name), last[-1])
        return found


def is_module(read: HandInFile, modules: Sequence[str]) -> bool:
    return any(f"/{read.own_path}".endswith(f"/{name}") for name in modules)


def _main_stage(course: Course, work: Work | str) -> FoundStage | None:
    return next(iter(read_clues(course, work).named), None) if isinstance(work, Work) else None


def _file_name(stage: Stage) -> str:
    return stage.hand_in.rpartition("/")[2]


def _is_notebook(read: HandInFile) -> bool:
    return isinstance(read.work, Work) and any(cell.number for cell in read.work.cells)


def _starts(read: HandInFile) -> bool:
    """Whether it asks for input when it is run."""
    assert isinstance(read.work, Work)
    program = read_program(read.work.cells, read.work.files)
    return any(map(program.graph.asks, program.statements))
