"""An output folder: its gradebook, its course, and who is working on it."""

import getpass
from contextlib import AbstractContextManager
from pathlib import Path

from guesskit.course.load import load_course
from guesskit.course.model import Course
from guesskit.errors import GuesskitError
from guesskit.gradebook.database import GRADEBOOK_FILE
from guesskit.gradebook.opening import open_gradebook
from guesskit.gradebook.recorded_course import course_to_grade_with, recorded_course
from guesskit.gradebook.store import Gradebook
from guesskit.integrations.systems import LMSS


def open_folder(out: Path, create: bool = False) -> AbstractContextManager[Gradebook]:
    return open_gradebook(out, LMSS, create)


def course_for(out: Path, chosen: Path | None) -> Course:
    """The course to grade with."""
    if chosen or not (out / GRADEBOOK_FILE).is_file():
        return load_course(chosen)
    with open_folder(out) as book:
        return load_course(course_to_grade_with(book))


def course_of(book: Gradebook, chosen: Path | None) -> Course:
    """The course that was graded with."""
    if folder := chosen or recorded_course(book):
        return load_course(folder)
    if not book.fact("course"):
        raise GuesskitError(f"The first run in {book.folder} did not finish. Grade again.")
    raise GuesskitError(f"The course is no longer in {book.fact('course')}. Give --course.")


def marker(name: str | None = None) -> str:
    try:
        return name or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
