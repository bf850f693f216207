"""Find a learner's lesson files by what they hold, whatever they are called now."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from guesskit.course.data_files import data_files
from guesskit.course.locate import PACK_FILE, PACK_FOLDER
from guesskit.course.model import Course, Stage
from guesskit.course.pack import load_pack
from guesskit.errors import GuesskitError, error_at
from guesskit.intake.beside import files_beside, neighbours
from guesskit.intake.copies import PlayWork
from guesskit.intake.counting import in_use_first
from guesskit.intake.read import read_work
from guesskit.intake.stages import stages_in
from guesskit.intake.text_answers import TextAnswers
from guesskit.intake.work import Unreadable, Work
from guesskit.intake.written_files import as_the_file_it_writes
from guesskit.program.program import read_program
from guesskit.reports.printable import printable

DEFAULT_FOLDER = Path("guesskit-course")


@dataclass(frozen=True)
class LessonFile:
    path: Path
    stage: Stage
    work: Work
    written: frozenset[str]
    saved: float

    @property
    def is_real_work(self) -> bool:
        return bool(self.written)

    @property
    def has_its_name(self) -> bool:
        return self.path.stem == Path(self.stage.hand_in).stem


def working_folder(chosen: Path | None) -> Path:
    """The chosen folder, else this one, else the one that `start` makes in it."""
    if chosen is None:
        is_inside = Path(PACK_FOLDER).is_dir() or not DEFAULT_FOLDER.is_dir()
        return Path() if is_inside else DEFAULT_FOLDER
    if not chosen.is_dir():
        raise error_at(chosen, None, "there is no such folder.")
    return chosen


def no_lessons(folder: Path) -> GuesskitError:
    advice = "Go to the folder that holds them, or get them with `guesskit start`."
    return GuesskitError(f"There are no lessons in {folder.resolve()}. {advice}")


def code_files(folder: Path) -> list[Path]:
    """Its notebooks and scripts, without editors' locks and drafts."""
    stages = (
        load_pack(pack).settings.stages
        if ((pack := folder / PACK_FOLDER) / PACK_FILE).is_file()
        else []
    )
    folders = {folder, *((folder / stage.hand_in).parent for stage in stages)}
    paths = (p for f in folders for p in f.glob("*") if p.suffix.lower() in (".ipynb", ".py"))
    return sorted(p for p in paths if not p.name.startswith((".", "~", "#")) and p.is_file())


def lesson_files(course: Course, folder: Path, play: PlayWork | None = None) -> list[LessonFile]:
    """An entry for each stage in each file. Of a stage's copies, the one in use comes first."""
    found, works = [], {}
    given = {
        folder / s.beside(name) for s in course.graded_stages for name in data_files(course, s)
    }
    for path in (path for path in code_files(folder) if path not in given):
        with suppress(GuesskitError, OSError):
            works[path] = read_file(course, path), path.stat().st_mtime
    notebooks = [work for path, (work, _) in works.items() if path.suffix != ".py"]
    modules = {name for work in notebooks for name in read_program(work.cells, work.files).modules}
    for path, (work, saved) in works.items():
        held = stages_in(course, work.cells, work.files, play and partial(play, work), work.name)
        for index, one in enumerate(held if path.name not in modules else []):
            if index == 0 or one.written:
                found.append(LessonFile(path, one.stage, work, one.written, saved))
    return in_use_first(found)


def read_file(course: Course, file: Path) -> Work:
    """As `guesskit grade` reads it, with the files that it uses."""
    try:
        work = TextAnswers(course).added_to(read_work(file.name, file.read_bytes()))
    except OSError as error:
        raise error_at(file, None, f"cannot be read ({error.strerror}).") from None
    except Unreadable as error:
        raise error_at(file, None, printable(str(error))) from None
    work = as_the_file_it_writes(course, work)
    files = {**files_beside(work.cells, neighbours(file))[0], **work.files}
    return replace(work, files=files, name=work.name or file.resolve().as_posix())
