"""Read all that one student handed in, and find the copies of each stage in it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from guesskit.course.data_files import given_files, hand_in_files
from guesskit.course.lessons.cells import without_pictures
from guesskit.course.lessons.summary import needs_layout
from guesskit.course.model import Course, Stage
from guesskit.intake import limits
from guesskit.intake.companion_files import HandInFile, is_module, join_files
from guesskit.intake.files import File, Unreadable, unpack_file
from guesskit.intake.given_data import ONLY_GIVEN
from guesskit.intake.layouts import Upload, UploadStamp
from guesskit.intake.misplaced_answers import TextAnswers, unwrap_writefile
from guesskit.intake.readers import Work, read_work
from guesskit.intake.stages import FoundStage, StageClues, read_clues, stages_in, stages_named_like
from guesskit.program.cells import Cell
from guesskit.program.selection import read_for_stage

# If a file like this cannot be read, work may be lost. A screenshot or a report loses none.
_WORK_SUFFIXES = (".ipynb", ".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


@dataclass(frozen=True)
class StageCopy:
    upload: Upload
    path: str
    stage: str
    work: Work  # as it is graded for this stage
    written: frozenset[str]
    is_main: bool  # the file is this stage's, and does not just hold some of its functions
    rivals: tuple[str, ...] = ()  # other stages that it may be meant for

    @property
    def stamp(self) -> UploadStamp:
        return self.upload.stamp


@dataclass(frozen=True)
class UnreadFile:
    upload: Upload
    path: str
    reason: str
    may_hold_work: bool
    named_for: str | None = None  # the stage that its name suggests, for want of its content
    is_its_file: bool = False  # it has the very name of that stage's file


@dataclass(frozen=True)
class ProgramFile:
    """A file that could be read. Its stage may not be known until it has been run."""

    read: HandInFile
    work: Work
    clues: StageClues

    def cells_for(self, stage: Stage) -> list[Cell]:
        """Return the cells to grade, with text cells only if the stage has answers in them."""
        cells = self.work.cells
        if not needs_layout(stage):
            return [cell for cell in cells if cell.is_code and cell.source.strip()]
        return [c if c.is_code else replace(c, source=without_pictures(c.source)) for c in cells]


class CopyFinder:
    def __init__(self, course: Course) -> None:
        self._course, self._text_answers = course, TextAnswers(course)
        self._given = {stage.name: given_files(course, stage) for stage in course.graded_stages}
        self._given_names = {path.name for files in self._given.values() for path in files.values()}
        names = (name for stage in course.graded_stages for name in hand_in_files(stage))
        self._asked_for = {name.rpartition("/")[2] for name in names}

    def read(
        self, uploads: list[Upload], expected: Collection[str] = ()
    ) -> tuple[list[ProgramFile], list[UnreadFile]]:
        """Read one hand-in, without running any of it."""
        programs, failures = [], []
        uploads = notebooks_first(uploads)
        files = [
            self._read(HandInFile(upload, file, "", _may_hold_work(file, data)), data)
            for upload in uploads[: limits.FILES]
            for file, data in unpack_file(upload.file)
        ]
        for read in join_files(self._course, files):
            if self._is_given(read):
                continue
            if isinstance(read.work, str):
                failures.append(self._failure(read, read.work, read.may_hold_work))
            else:
                clues = read_clues(self._course, read.work, expected)
                programs.append(ProgramFile(read, read.work, clues))
        if not (programs or failures):
            failures.append(UnreadFile(uploads[0], uploads[0].file.path, ONLY_GIVEN, False))
        for upload in uploads[limits.FILES : limits.FILES + 1]:
            reason = f"There are {len(uploads):,} files; only the first {limits.FILES:,} were read."
            failures.append(UnreadFile(upload, upload.file.path, reason, may_hold_work=True))
        return programs, failures

    def copies(
        self, programs: Sequence[tuple[ProgramFile, list[FoundStage]]]
    ) -> tuple[list[StageCopy], list[UnreadFile]]:
        """Return the copies in files whose stages are decided, and the files that hold none."""
        found = [
            (file, held, index == 0)
            for file, stages in programs
            for index, held in enumerate(stages)
            if index == 0 or held.written
        ]
        whole = [held.stage for file, held, _ in found if not self._is_module(file, held.stage)]
        copies = [
            self._copy(file, held, is_main)
            for file, held, is_main in found
            if held.stage not in whole or not self._is_module(file, held.stage)
        ]
        reason = "The file defines none of the course's exercises. It may be the wrong file."
        return copies, [
            self._failure(file.read, reason, may_hold_work=False)
            for file, stages in programs
            if not stages and not any(self._is_module(file, stage) for stage in whole)
        ]

    def _copy(self, file: ProgramFile, held: FoundStage, is_main: bool) -> StageCopy:
        stage, work = held.stage, file.work
        parts = {
            path: other
            for path, other in work.parts.items()
            if other != stage.name and path not in self._given[stage.name]
        }
        work = replace(work, cells=file.cells_for(stage), parts=parts)
        if self._is_module(file, stage):
            note = f"{file.read.name} came without {stage.hand_in}, and was graded in its place."
            work = replace(work, notes=[*work.notes, note], damaged=True)
        place = file.read.upload, file.read.file.path
        return StageCopy(*place, stage.name, work, held.written, is_main, held.rivals)

    def _is_module(self, file: ProgramFile, stage: Stage) -> bool:
        return is_module(file.read, stage.modules)

    def _is_given(self, read: HandInFile) -> bool:
        """Return whether a file is one that the course gives to students.

        A file that students write in one stage may be given, solved, in a later one. Such a file
        counts as given only if its bytes match the course's copy.
        """
        if read.name not in self._given_names or read.name not in self._asked_for:
            return read.name in self._given_names
        ours = (files[read.name] for files in self._given.values() if read.name in files)
        return isinstance(read.work, Work) and any(p.read_bytes() == read.file.read() for p in ours)

    def _failure(self, read: HandInFile, reason: str, may_hold_work: bool) -> UnreadFile:
        graded, name = self._course.graded_stages, read.file.name.lower()
        stages = stages_named_like(graded, read.name) or [s for s in graded if s.name in name]
        named_for = stages[0].name if len(stages) == 1 else None
        is_its_file = bool(named_for) and f"/{stages[0].hand_in}".endswith(f"/{read.name}")
        return UnreadFile(
            read.upload, read.file.path, reason, may_hold_work, named_for, is_its_file
        )

    def _read(self, read: HandInFile, data: bytes | Unreadable) -> HandInFile:
        if isinstance(data, Unreadable):
            return replace(read, work=str(data))
        try:
            work = self._text_answers.added_to(read_work(read.file.name, data))
            work = unwrap_writefile(self._course, replace(work, name=read.own_path))
            if work.damaged and not any(f.written for f in stages_in(self._course, work.cells)):
                raise Unreadable(f"{work.notes[0]} No answer was found in what could be read.")
        except Unreadable as error:
            return replace(read, work=str(error))
        except (RecursionError, MemoryError):  # one odd file must not cost the others their grades
            cause = "The file is too large, or too deeply nested, for Python to read."
            return replace(read, work=cause)
        return replace(read, work=work)


def _may_hold_work(file: File, data: bytes | Unreadable) -> bool:
    if file.suffix == ".py":  # an empty __init__.py is no loss
        return isinstance(data, Unreadable) or bool(data.strip())
    return file.suffix in _WORK_SUFFIXES


def changed_rules(course: Course, stage: Stage, cells: list[Cell]) -> list[list[str]]:
    """Notice a file that was written for other rules, such as last term's notebook.

    Return each constant that it sets unlike the course: its name, its value and the course's.
    """
    statements = read_for_stage(course, stage, cells).statements
    last = {name: statement.literal for statement in statements for name in statement.binds}
    return [
        [name, literal[:80], repr(value)]
        for key, value in stage.rules.items()
        if (literal := last.get(name := key.upper())) and literal != repr(value)
    ]


def notebooks_first(uploads: list[Upload]) -> list[Upload]:
    """Sort uploads so that the notebooks are kept when a hand-in has too many files."""
    return sorted(uploads, key=lambda upload: upload.file.suffix != ".ipynb")
