"""Read all that one student handed in, and find the copies of each stage in it."""

from dataclasses import dataclass, field

from guesskit.course.model import Course
from guesskit.intake import limits
from guesskit.intake.counting import Stamp
from guesskit.intake.files import File, contents
from guesskit.intake.layouts import Upload
from guesskit.intake.read import read_work
from guesskit.intake.stages import stages_in
from guesskit.intake.text_answers import TextAnswers
from guesskit.intake.work import Unreadable
from guesskit.program.cells import Cell

# If a file like this cannot be read, work may be lost. A screenshot or a report loses none.
_WORK_SUFFIXES = (".ipynb", ".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


@dataclass(frozen=True)
class Copy:
    upload: Upload
    path: str
    stage: str
    cells: list[Cell]  # the code cells only
    written: frozenset[str]
    is_main: bool  # the file is this stage's, and does not just hold some of its functions
    damaged: bool
    notes: list[str]

    @property
    def is_real_work(self) -> bool:
        return bool(self.written)

    @property
    def stamp(self) -> Stamp:
        return self.upload.stamp

    @property
    def content(self) -> tuple[str, ...]:
        return tuple(cell.source for cell in self.cells)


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
    def __init__(self, course: Course) -> None:
        self._course = course
        self._text_answers = TextAnswers(course)

    def read(self, uploads: list[Upload]) -> HandedIn:
        found = HandedIn()
        # Past the limit, notebooks are the files to keep.
        uploads = sorted(uploads, key=lambda upload: upload.file.suffix != ".ipynb")
        for upload in uploads[: limits.FILES]:
            for file, data in contents(upload.file):
                if reason := self._try_adding(found, upload, file, data):
                    clues = _may_hold_work(file, data), self._named_for(file)
                    found.failures.append(UnreadFile(upload, file.path, reason, *clues))
        for upload in uploads[limits.FILES : limits.FILES + 1]:
            reason = f"There are {len(uploads):,} files; only the first {limits.FILES:,} were read."
            found.failures.append(UnreadFile(upload, upload.file.path, reason, may_hold_work=True))
        return found

    def _named_for(self, file: File) -> str | None:
        stages = [s.name for s in self._course.graded_stages if s.name in file.name.lower()]
        return stages[0] if len(stages) == 1 else None

    def _try_adding(
        self, found: HandedIn, upload: Upload, file: File, data: bytes | Unreadable
    ) -> str | None:
        """Returns why the file cannot be read, if it cannot."""
        if isinstance(data, Unreadable):
            return str(data)
        try:
            self._add(found, upload, file, data)
        except Unreadable as error:
            return str(error)
        except (RecursionError, MemoryError):  # one odd file must not cost the others their grades
            return "The file is too large, or too deeply nested, for Python to read."
        return None

    def _add(self, found: HandedIn, upload: Upload, file: File, data: bytes) -> None:
        work = self._text_answers.added_to(read_work(file.name, data))
        cells = [cell for cell in work.cells if cell.is_code and cell.source.strip()]
        stages = stages_in(self._course, cells)
        if work.damaged and not any(stage.written for stage in stages):
            raise Unreadable(f"{work.notes[0]} No answer was found in what could be read.")
        if not stages:
            reason = "The file defines none of the course's exercises. It may be the wrong file."
            found.failures.append(UnreadFile(upload, file.path, reason, may_hold_work=False))
        for index, stage in enumerate(stages):
            if index == 0 or stage.written:
                place = (upload, file.path, stage.stage.name)
                copy = Copy(*place, cells, stage.written, index == 0, work.damaged, work.notes)
                found.copies.append(copy)


def _may_hold_work(file: File, data: bytes | Unreadable) -> bool:
    if file.suffix == ".py":  # an empty __init__.py is no loss
        return isinstance(data, Unreadable) or bool(data.strip())
    return file.suffix in _WORK_SUFFIXES
