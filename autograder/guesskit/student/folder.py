"""Find a student's course and lesson files, the latter by their contents and not their names."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course import source
from guesskit.course.data_files import given_files
from guesskit.course.locate import PACK_FILE, PACK_FOLDER, has_pack, nearest_course, pack_folder
from guesskit.course.model import Course, Stage
from guesskit.course.pack import load_pack
from guesskit.intake.companion_files import GivenData, add_companions, list_neighbours
from guesskit.intake.files import Unreadable
from guesskit.intake.misplaced_answers import TextAnswers, unwrap_writefile
from guesskit.intake.readers import Work, read_work
from guesskit.intake.stages import FoundStage, read_clues
from guesskit.reports.markup import printable
from guesskit.reports.terminal.console import encodable

DEFAULT_FOLDER = Path("guesskit-course")
_RULES_OF_GAME = {
    "warmer-colder": ["lowest", "highest", "max_attempts"],
    "shapes": ["shape_names", "max_guesses", "max_warnings"],
    "guess-it": ["code_length", "max_guesses"],
}


@dataclass(frozen=True)
class LessonFile:
    """A file in a student's folder, as work for one stage."""

    path: Path
    stage: Stage
    work: Work
    written: frozenset[str]  # The student has begun these exercises in this file.


def working_folder(chosen: Path | None) -> Path:
    """Return the lessons' folder: the chosen one, the current one, or ./guesskit-course."""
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
    """Return a folder's notebooks and scripts, leaving out editors' lock files and drafts."""
    stages = load_pack(folder / PACK_FOLDER).settings.stages if has_pack(folder) else []
    folders = {folder, *((folder / stage.hand_in).parent for stage in stages)}
    paths = (p for f in folders for p in f.glob("*") if p.suffix.lower() in (".ipynb", ".py"))
    return sorted(p for p in paths if not p.name.startswith((".", "~", "#")) and p.is_file())


def lesson_files(
    course: Course, folder: Path, find: Callable[[Work], list[FoundStage]] | None = None
) -> list[LessonFile]:
    """Return each file in a student's folder that holds a lesson, once for each stage in it.

    `find` may run a file to tell its stages. The file that is probably in use comes first, going
    by the most answers, then by the lesson's own name, and then by the last save.
    """
    stages, works = course.graded_stages, {}
    given = {folder / s.student_path(name) for s in stages for name in given_files(course, s)}
    for path in (path for path in code_files(folder) if path not in given):
        with suppress(GuesskitError):
            works[path] = read_file(course, path)
    modules = {name for stage in stages for name in stage.modules}
    helpers = {
        path.parent / name
        for path, work in works.items()
        for name in work.files.keys() - work.parts.keys()
        if name.endswith(".py") and (path.suffix != ".py" or name in modules)
    }
    found = [
        LessonFile(path, one.stage, work, one.written)
        for path, work in works.items()
        if path not in helpers
        for index, one in enumerate(find(work) if find else read_clues(course, work).named)
        if index == 0 or one.written
    ]

    def rank(file: LessonFile) -> tuple[int, bool, float]:
        has_its_name = file.path.stem == Path(file.stage.hand_in).stem
        return len(file.written), has_its_name, file.path.stat().st_mtime

    return sorted(found, key=rank, reverse=True)


def read_file(course: Course, file: Path) -> Work:
    """Read a file as `guesskit grade` does, with the files that it uses."""
    try:
        work = TextAnswers(course).add_to(read_work(file.name, source.read_bytes(file)))
    except Unreadable as error:
        raise error_at(file, None, printable(str(error))) from None
    work = unwrap_writefile(course, replace(work, name=file.resolve().as_posix()))
    given = GivenData(course)
    own = {path: f for path, f in list_neighbours(file).items() if not given.includes(f, path)}
    return add_companions(course, work, own)


def say(text: str) -> None:
    """Print text that may hold a student's own file names, so that any console can show it."""
    print(encodable(printable(text), sys.stdout.encoding or "utf-8"), flush=True)


def load_student_course(chosen: Path | None, near: Path) -> Course:
    """Load the course or pack in `chosen`, or else the pack nearest to the folder `near`."""
    if chosen is None:
        return load_pack(pack_folder(near, Path.cwd()))
    for folder in (chosen, chosen / PACK_FOLDER):
        if (folder / PACK_FILE).is_file():
            return load_pack(folder)
    from guesskit.course.load import load_course

    return load_course(chosen)


def load_game_rules(game: str, chosen: Path | None) -> dict[str, Any]:
    """Return the rules for `guesskit play`, from any stage that has all that the game needs."""
    if not (names := _RULES_OF_GAME.get(game)):
        return {}
    # A course's source comes before its pack, which may be older than its rules.
    course = load_student_course(chosen or nearest_course(), Path.cwd())
    for stage in sorted(course.settings.stages, key=lambda s: s.name != game.replace("-", "_")):
        if all(name in stage.rules for name in names):
            return {name: stage.rules[name] for name in names}
    if course.is_pack:
        raise GuesskitError(f"The game {game} comes with a later lesson, if your course has it.")
    raise GuesskitError(f"To play {game}, a stage needs the rules `{'`, `'.join(names)}`.")
