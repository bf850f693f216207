"""Join one student's files into programs. A module or a data file is a part, and no rival copy."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from guesskit.intake.beside import files_beside
from guesskit.intake.counting import Stamp, is_later, latest
from guesskit.intake.files import File
from guesskit.intake.layouts import Upload
from guesskit.intake.work import Work
from guesskit.program.program import read_program


@dataclass(frozen=True)
class ReadFile:
    upload: Upload
    file: File
    work: Work | str  # or why there is none
    may_hold_work: bool

    @property
    def stamp(self) -> Stamp:
        return self.upload.stamp

    @property
    def content(self) -> str:
        return self.file.path

    @property
    def own_path(self) -> str:
        """Its path with the name that the student gave it, which an LMS may have changed."""
        folder, slash, name = self.upload.file.path.rpartition("/")
        inside = self.file.path.removeprefix(self.upload.file.path)
        return folder + slash + (self.upload.original.rpartition("/")[2] or name) + inside


def joined(files: list[ReadFile], modules: Collection[str] = ()) -> list[ReadFile]:
    """Each program with the files that it uses, which are then no copies of their own.

    `modules` are the files that students were asked to write. A script that tries one is its part.
    """
    programs: dict[str, ReadFile] = {}
    parts: dict[str, set[str]] = {}
    for read in files:
        if isinstance(read.work, Work) and len(files) > 1:
            others = _same_folder(read, files)
            beside, used = files_beside(read.work.cells, others)
            work = replace(read.work, files={**beside, **read.work.files})
            programs[read.file.path] = replace(read, work=work)
            parts[read.file.path] = {others[path].path for path in used}
    asked_for = {p for p, read in programs.items() if read.own_path.rpartition("/")[2] in modules}
    for path, read in programs.items():
        for module in parts[path] & asked_for if path not in asked_for else ():
            if not _is_notebook(read):
                parts[path], parts[module] = set(), parts[module] | {path}
        if not _is_notebook(read) and not _starts(read):  # such as a file of tests
            parts[path] -= {
                part for part in parts[path] if part in programs and _starts(programs[part])
            }
    taken = {
        part for path, used in parts.items() for part in used if path not in parts.get(part, ())
    }
    return [programs.get(read.file.path, read) for read in files if read.file.path not in taken]


def _same_folder(program: ReadFile, files: list[ReadFile]) -> dict[str, File]:
    """By path from the program's folder. Of several attempts, the last that is not after it."""
    folder, upload = program.own_path[: program.own_path.rfind("/") + 1], program.upload
    versions: dict[str, list[ReadFile]] = defaultdict(list)
    for read in files:
        is_other = read.own_path != program.own_path and read.upload.assignment == upload.assignment
        if (
            is_other
            and read.own_path.startswith(folder)
            and not is_later(read.upload.stamp, upload.stamp)
        ):
            versions[read.own_path.removeprefix(folder)].append(read)
    return {path: latest(found)[-1].file for path, found in versions.items()}


def _is_notebook(read: ReadFile) -> bool:
    return isinstance(read.work, Work) and any(cell.number for cell in read.work.cells)


def _starts(read: ReadFile) -> bool:
    """Whether it asks for input when it is run."""
    assert isinstance(read.work, Work)
    program = read_program(read.work.cells, read.work.files)
    return any(map(program.graph.asks, program.statements))
