"""Read all that one student handed in, and find the copies of each stage in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from guesskit.course.data_files import data_files
from guesskit.course.handout import needs_layout
from guesskit.course.lesson_cells import without_pictures
from guesskit.course.model import Course, Stage
from guesskit.intake import limits
from guesskit.intake.counting import Stamp
from guesskit.intake.files import File, contents
from guesskit.intake.layouts import Upload
from guesskit.intake.parts import ReadFile, joined
from guesskit.intake.read import read_work
from guesskit.intake.stages import stages_in
from guesskit.intake.text_answers import TextAnswers
from guesskit.intake.work import Unreadable, Work
from guesskit.intake.written_files import as_the_file_it_writes
from guesskit.program.cells import Cell, Files

PlayWork = Callable[[Work, Sequence[Stage]], list[float]]  # as `stages.Play`, for any work

# If a file like this cannot be read, work may be lost. A screenshot or a report loses none.
_WORK_SUFFIXES = (".ipynb", ".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


@dataclass(frozen=True)
class Copy:
    upload: Upload
    path: str
    stage: str
    cells: list[Cell]  # text cells too, only where its stage has answers in them
    written: frozenset[str]
    is_main: bool  # the file is this stage's, and does not just hold some of its functions
    damaged: bool
    notes: list[str]
    files: Files = field(default_factory=dict)
    rivals: tuple[str, ...] = ()  # other stages that it may be meant for

    @property
    def is_real_work(self) -> bool:
        return bool(self.written)

    @property
    def stamp(self) -> Stamp:
        return self.upload.stamp

    @property
    def content(self) -> tuple[object, ...]:
        return *(cell.source for cell in self.cells), *sorted(self.files.items())


@dataclass(frozen=True)
class UnreadFile:
    upload: Upload
    path: str
    reason: str
    may_hold_work: bool
    named_for: str | None = None  # the stage that its name suggests, for want of its content


@dataclass
class HandedIn:
    copies: list[Copy] = field(default_factory=list)
    failures: list[UnreadFile] = field(default_factory=list)


class CopyFinder:
    def __init__(self, course: Course, play: PlayWork | None = None) -> None:
        self._course, self._play = course, play
        self._text_answers = TextAnswers(course)
        self._modules = {stage.module for stage in course.graded_stages}
        given = (name for stage in course.graded_stages for name in data_files(course, stage))
        self._given = {name.rpartition("/")[2] for name in given} - self._modules

    def read(self, uploads: list[Upload]) -> HandedIn:
        found = HandedIn()
        # Past the limit, notebooks are the files to keep.
        uploads = sorted(uploads, key=lambda upload: upload.file.suffix != ".ipynb")
        files = [
            ReadFile(upload, file, self._work_in(file, data), _may_hold_work(file, data))
            for upload in uploads[: limits.FILES]
            for file, data in contents(upload.file)
        ]
        for read in joined(files, self._modules):
            if read.own_path.rpartition("/")[2] in self._given:  # the course's own is put back
                continue
            if isinstance(read.work, str):
                clues = read.may_hold_work, self._named_for(read.file)
                found.failures.append(UnreadFile(read.upload, read.file.path, read.work, *clues))
            else:
                self._add(found, read, read.work)
        if not (found.copies or found.failures):
            reason = "Only files that the course gave were handed in."
            found.failures.append(UnreadFile(uploads[0], uploads[0].file.path, reason, False))
        for upload in uploads[limits.FILES : limits.FILES + 1]:
            reason = f"There are {len(uploads):,} files; only the first {limits.FILES:,} were read."
            found.failures.append(UnreadFile(upload, upload.file.path, reason, may_hold_work=True))
        return found

    def _named_for(self, file: File) -> str | None:
        stages = [s.name for s in self._course.graded_stages if s.name in file.name.lower()]
        return stages[0] if len(stages) == 1 else None

    def _work_in(self, file: File, data: bytes | Unreadable) -> Work | str:
        if isinstance(data, Unreadable):
            return str(data)
        try:
            work = self._text_answers.added_to(read_work(file.name, data))
            work = as_the_file_it_writes(self._course, work)
            is_lost = work.damaged and not any(
                f.written for f in stages_in(self._course, work.cells)
            )
        except Unreadable as error:
            return str(error)
        except (RecursionError, MemoryError):  # one odd file must not cost the others their grades
            return "The file is too large, or too deeply nested, for Python to read."
        if is_lost:
            return f"{work.notes[0]} No answer was found in what could be read."
        return work

    def _add(self, found: HandedIn, read: ReadFile, work: Work) -> None:
        place = read.upload, read.file.path
        code = replace(work, cells=[c for c in work.cells if c.is_code and c.source.strip()])
        play = self._play and partial(self._play, code)
        stages = stages_in(self._course, work.cells, work.files, play, work.name or read.own_path)
        if not stages:
            reason = "The file defines none of the course's exercises. It may be the wrong file."
            found.failures.append(UnreadFile(*place, reason, may_hold_work=False))
        for index, held in enumerate(stages):
            if index == 0 or held.written:
                copy = Copy(
                    *place,
                    held.stage.name,
                    _with_text(work.cells) if needs_layout(held.stage) else code.cells,
                    held.written,
                    index == 0,
                    work.damaged,
                    work.notes,
                    work.files,
                    held.rivals,
                )
                found.copies.append(copy)


def _with_text(cells: list[Cell]) -> list[Cell]:
    return [c if c.is_code else replace(c, source=without_pictures(c.source)) for c in cells]


def _may_hold_work(file: File, data: bytes | Unreadable) -> bool:
    if file.suffix == ".py":  # an empty __init__.py is no loss
        return isinstance(data, Unreadable) or bool(data.strip())
    return file.suffix in _WORK_SUFFIXES
