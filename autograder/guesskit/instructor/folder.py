"""An output folder: its gradebook, its course, and who is working on it."""

import getpass
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.course.model import Course
from guesskit.gradebook.outdated import course_to_grade_with, recorded_course
from guesskit.gradebook.storage import database
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.migrations import migrate
from guesskit.gradebook.storage.migrations.to_version_4 import migrate_digests
from guesskit.gradebook.storage.records import THE_CLASS, Decision, Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.integrations.systems import LMSS


@contextmanager
def open_folder(out: Path, create: bool = False) -> Iterator[Gradebook]:
    """Open the gradebook in an output folder, whichever version wrote it."""
    with database.connect(out, create) as connection:
        book = Gradebook(connection, out)
        migrate(book, LMSS)
        yield book


def choose_course(out: Path, chosen: Path | None) -> Course:
    """The course to grade with."""
    if chosen or not (out / GRADEBOOK_FILE).is_file():
        return load_course(chosen)
    with open_folder(out) as book:
        return load_course(course_to_grade_with(book))


def load_graded_course(book: Gradebook, chosen: Path | None) -> Course:
    """The course that was graded with."""
    if folder := chosen or recorded_course(book):
        course = load_course(folder)
        migrate_digests(book, course)
        return course
    if not book.fact("course"):
        raise GuesskitError(f"The first run in {book.folder} did not finish. Grade again.")
    raise GuesskitError(f"The course is no longer in {book.fact('course')}. Give --course.")


def marker_name(name: str | None = None) -> str:
    try:
        return name or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""


def people_affected(
    book: Gradebook, people: Sequence[Person], made: Collection[Decision]
) -> list[Person]:
    """A change to a rubric concerns all to whom one was applied in that stage."""
    rows = {row for decision in made for row in (decision.row, decision.to)}
    if stages := {decision.stage for decision in made if decision.row == THE_CLASS}:
        rows |= {
            d.row for d in book.decisions().values() if d.kind == "rubric" and d.stage in stages
        }
    return [person for person in people if not rows.isdisjoint(person.all_rows)]
