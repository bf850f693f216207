"""Read all that one student handed in, and find the copies of each stage in it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from guesskit.course.data_files import given_files, hand_in_files
from guesskit.course.lessons.cells import without_pictures
from guesskit.course.lessons.summary import needs_layout
from guesskit.course.model import Course, Stage
from guesskit.intake import limits, stages
from guesskit.intake.companion_files import ONLY_GIVEN, HandInFile, join_files
from guesskit.intake.files import File, Unreadable, unpack_file
from guesskit.intake.layouts import Upload, UploadStamp
from guesskit.intake.misplaced_answers import TextAnswers, unwrap_writefile
from guesskit.intake.readers import Work, read_work
from guesskit.program.cells import Cell
from guesskit.program.selection import read_for_stage

# If a file like this cannot be read, work may be lost. A screenshot or a report loses none.
_WORK_SUFFIXES = (".ipynb", ".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


@dataclass(frozen=True)
class StageCopy:
    """One file's work for one stage. A student may hand in several copies for a stage."""

    upload: Upload
    path: str
    stage: str
    work: Work  # the file's cells and companion files, as they are graded for this stage
    written: frozenset[str]  # the exercises that hold the student's own work
    is_main: bool  # The file is for this stage, and does not just repeat some of its functions.
    other_stages: tuple[str, ...] = ()  # The file may be meant for one of these instead.

    @property
    def stamp(self) -> UploadStamp:
        return self.upload.stamp


@dataclass(frozen=True)
class UnreadFile:
    """A handed-in file that cannot be graded."""

    upload: Upload
    path: str
    reason: str
    may_hold_work: bool  # It is a notebook, script or archive, and not a picture or a report.
    named_for: str | None = None  # the stage that its name suggests
    is_its_file: bool = False  # It has exactly the name of that stage's file.


@dataclass(frozen=True)
class ProgramFile:
    """A file that could be read. Its stage may not be known until it has been run."""

    source: HandInFile
    work: Work
    clues: stages.StageClues

    def cells_for(self, stage: Stage) -> list[Cell]:
        """Return the cells to grade, with text cells only if the stage has answers in them."""
        cells = self.work.cells
        if not needs_layout(stage):
            return [cell for cell in cells if cell.is_code and cell.source.strip()]
        return [c if c.is_code else replace(c, source=without_pictures(c.source)) for c in cells]


class CopyFinder:
    """Finds a hand-in's copies in two steps, between which the caller decides the files' stages."""

    def __init__(self, course: Course) -> None:
        self._course, self._text_answers = course, TextAnswers(course)
        self._given = {stage.name: given_files(course, stage) for stage in course.graded_stages}
        self._given_names = {path.name for files in self._given.values() for path in files.values()}
        names = (name for stage in course.graded_stages for name in hand_in_files(stage))
        self._asked_for = {name.rpartition("/")[2] for name in names}

    def read(
        self, uploads: list[Upload], expected: Collection[str] = ()
    ) -> tuple[list[ProgramFile], list[UnreadFile]]:
        """Return the files that can be read, and those that cannot. Nothing is run.

        The course's own files are left out. If a file fits several stages, an `expected` one wins.
        """
        programs, failures = [], []
        uploads = notebooks_first(uploads)
        files = [
            self._read_file(HandInFile(upload, file, "", _may_hold_work(file, data)), data)
            for upload in uploads[: limits.FILES]
            for file, data in unpack_file(upload.file)
        ]
        for file in filterfalse(self._is_given, join_files(self._course, files)):
            if isinstance(file.work, str):
                failures.append(self._unread(file, file.work, file.may_hold_work))
            else:
                clues = stages.read_clues(self._course, file.work, expected)
                programs.append(ProgramFile(file, file.work, clues))
        if not (programs or failures):
            failures.append(UnreadFile(uploads[0], uploads[0].file.path, ONLY_GIVEN, False))
        if len(uploads) > limits.FILES:
            upload = uploads[limits.FILES]
            reason = f"There are {len(uploads):,} files; only the first {limits.FILES:,} were read."
            failures.append(UnreadFile(upload, upload.file.path, reason, may_hold_work=True))
        return programs, failures

    def copies(
        self, programs: Sequence[tuple[ProgramFile, list[stages.FoundStage]]]
    ) -> tuple[list[StageCopy], list[UnreadFile]]:
        """Return the copies in files whose stages are decided, and the files that hold none.

        One of a stage's required modules counts as a copy only if the program itself is missing.
        """
        candidates = [
            (file, found, file.source.is_one_of(found.stage.modules), found is own[0])
            for file, own in programs
            for found in own
            if found is own[0] or found.written
        ]
        with_program = [found.stage for _, found, is_module, _ in candidates if not is_module]
        copies = [
            self._make_copy(file, found, is_module, is_main)
            for file, found, is_module, is_main in candidates
            if not (is_module and found.stage in with_program)
        ]
        modules = [module for stage in with_program for module in stage.modules]
        rest = [f.source for f, own in programs if not own and not f.source.is_one_of(modules)]
        reason = "The file defines none of the course's exercises. It may be the wrong file."
        return copies, [self._unread(file, reason, may_hold_work=False) for file in rest]

    def _make_copy(
        self, file: ProgramFile, found: stages.FoundStage, is_module: bool, is_main: bool
    ) -> StageCopy:
        stage, source, given = found.stage, file.source, self._given[found.stage.name]
        parts = {p: s for p, s in file.work.parts.items() if s != stage.name and p not in given}
        work = replace(file.work, cells=file.cells_for(stage), parts=parts)
        if is_module:
            note = f"{source.name} came without {stage.hand_in}, and was graded in its place."
            work = replace(work, notes=[*work.notes, note], damaged=True)
        place = source.upload, source.file.path
        return StageCopy(*place, stage.name, work, found.written, is_main, found.other_stages)

    def _is_given(self, file: HandInFile) -> bool:
        """Return whether a file is one that the course gives to students.

        A file that students write in one stage may be given, solved, in a later one. Such a file
        counts as given only if its bytes match the course's copy.
        """
        if file.name not in self._given_names or file.name not in self._asked_for:
            return file.name in self._given_names
        ours = (files[file.name] for files in self._given.values() if file.name in files)
        return isinstance(file.work, Work) and any(p.read_bytes() == file.file.read() for p in ours)

    def _unread(self, file: HandInFile, reason: str, may_hold_work: bool) -> UnreadFile:
        stage = stages.guess_stage(self._course, file.name, file.file.name)
        name = stage.name if stage else None
        is_its_file = stage is not None and file.name == stage.hand_in_name
        return UnreadFile(file.upload, file.file.path, reason, may_hold_work, name, is_its_file)

    def _read_file(self, file: HandInFile, data: bytes | Unreadable) -> HandInFile:
        """Return the file with its work, or with the reason why it has none."""
        if isinstance(data, Unreadable):
            return replace(file, work=str(data))
        try:
            work = self._text_answers.add_to(read_work(file.file.name, data))
            work = unwrap_writefile(self._course, replace(work, name=file.own_path))
            if work.damaged and not stages.answered_exercises(self._course, work.cells):
                raise Unreadable(f"{work.notes[0]} No answer was found in what could be read.")
        except Unreadable as error:
            return replace(file, work=str(error))
        except (RecursionError, MemoryError):  # One odd file must not cost the others their grades.
            return replace(file, work="The file is too large or too deeply nested for Python.")
        return replace(file, work=work)


def _may_hold_work(file: File, data: bytes | Unreadable) -> bool:
    if file.suffix == ".py":  # An empty __init__.py is no loss.
        return isinstance(data, Unreadable) or bool(data.strip())
    return file.suffix in _WORK_SUFFIXES


def changed_rules(course: Course, stage: Stage, cells: list[Cell]) -> list[list[str]]:
    """Return each rule that the code sets to another value, as [name, its value, the course's].

    This shows a file that was written for other rules, such as last term's notebook.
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
