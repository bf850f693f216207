"""Open the output folder of `guesskit grade`, and find its course and the people in it."""

import getpass
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.course.model import Course
from guesskit.gradebook.outdated import course_to_grade_with, recorded_course
from guesskit.gradebook.scoring.decisions import original_of
from guesskit.gradebook.storage import database
from guesskit.gradebook.storage.migrations import migrate
from guesskit.gradebook.storage.migrations.to_version_4 import migrate_digests
from guesskit.gradebook.storage.records import THE_CLASS, Decision, Person, downloaded_stages
from guesskit.gradebook.storage.store import Gradebook
from guesskit.integrations.systems import LMSS


@contextmanager
def open_folder(out: Path, create: bool = False) -> Iterator[Gradebook]:
    """Open the gradebook in an output folder, and migrate it if an earlier release wrote it."""
    with database.connect(out, create) as connection:
        book = Gradebook(connection, out)
        migrate(book, LMSS)
        yield book


def choose_course(out: Path, chosen: Path | None) -> Course:
    """Return the course to grade with: the chosen one, the folder's own, or else the nearest."""
    if chosen or not (out / database.GRADEBOOK_FILE).is_file():
        return load_course(chosen)
    with open_folder(out) as book:
        return load_course(course_to_grade_with(book))


def load_graded_course(book: Gradebook, chosen: Path | None) -> Course:
    """Return the course that the gradebook was graded with, or the one in the `chosen` folder.

    This also finishes a migration, since some old digests can be converted only with the course.
    """
    if folder := chosen or recorded_course(book):
        course = load_course(folder)
        migrate_digests(book, course)
        return course
    if not book.meta("course"):
        raise GuesskitError(f"The first run in {book.folder} did not finish. Grade again.")
    raise GuesskitError(f"The course is no longer in {book.meta('course')}. Give --course.")


def marker_name(name: str | None = None) -> str:
    """Return the name to record with a change: the given one, or else the user's login."""
    try:
        return name or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""


def people_affected(
    book: Gradebook, people: Sequence[Person], made: Collection[Decision]
) -> list[Person]:
    """Return the people whose scores these decisions may change.

    A change to a stage's rubric affects everyone who was marked with that rubric. Saying that
    nobody is late affects the whole class.
    """
    rows = {row for decision in made for row in (decision.row, decision.to)}
    if stages := {decision.stage for decision in made if decision.row == THE_CLASS}:
        stored = book.decisions()
        if any(original_of(decision, stored).kind == "nobody_late" for decision in made):
            return list(people)
        marks = (d for d in stored.values() if d.kind == "rubric" and d.stage in stages)
        rows.update(mark.row for mark in marks)
    return [person for person in people if not rows.isdisjoint(person.all_rows)]


def graded_assignments(course: Course, book: Gradebook) -> list[str]:
    """Return the names of the assignments for which a download has been graded."""
    downloaded = downloaded_stages(book.downloads().values())
    return [one.name for one in course.assignments if downloaded.intersection(one.stages)]
