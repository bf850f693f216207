"""`guesskit adjust`: record a manual change, and write the reports again."""

from pathlib import Path

from guesskit.course.load import load_course
from guesskit.errors import GuesskitError
from guesskit.gradebook.adjust import Adjustment, apply
from guesskit.gradebook.recorded_course import recorded_course, refuse_changed_course
from guesskit.gradebook.store import open_gradebook
from guesskit.gradebook.students import one_student
from guesskit.grading.publish import publish, refuse_unfinished
from guesskit.integrations.systems import LMSS
from guesskit.results.records import SubmissionResult


def adjust(
    out: Path, student: str, adjustment: Adjustment, course_folder: Path | None = None
) -> list[SubmissionResult]:
    """Returns the student's results as they are afterwards."""
    with open_gradebook(out) as book:
        refuse_unfinished(book, "graded", "reported")
        if not (folder := course_folder or recorded_course(book)):
            raise GuesskitError(f"The course is no longer in {book.fact('course')}. Give --course.")
        course = load_course(folder)
        refuse_changed_course(course, book)
        found = one_student(student, list(book.students().values()))
        apply(course, book, LMSS, found, adjustment)
        return [result for result in publish(course, book).results if result.student == found.key]
