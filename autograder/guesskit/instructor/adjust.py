"""`guesskit adjust` and `undo`: store a decision, and then write the reports again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from guesskit.course.model import Course
from guesskit.gradebook.adjustments import Adjustment, SavedChange, validate_adjustment
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.deciding import Decider
from guesskit.instructor.folder import course_of, marker, open_folder
from guesskit.results.records import SubmissionResult

OnStored = Callable[[SavedChange], None]  # called before the class's reports are written


def adjust(
    out: Path,
    student: str,
    adjustment: Adjustment,
    course_folder: Path | None = None,
    *,
    stages: Sequence[str] = (),
    by: str | None = None,
    why: str = "",
    reports: bool = True,
    on_stored: OnStored = lambda _: None,
) -> list[SubmissionResult]:
    """Make the adjustment, to each of the `stages` if any are given. Return the new results."""
    validate_adjustment(adjustment)
    with open_folder(out) as book:
        course, people = course_of(book, course_folder), book.people()
        wishes = [replace(adjustment, stage=name) for name in stages] or [adjustment]
        named = course.stages_named(wish.stage for wish in wishes if wish.stage)
        named += [course.exercise(adjustment.exercise)[0]] if adjustment.exercise else []
        parts = {part for stage in named for part in course.handed_in_with(stage.name)}
        receivers = [p for text in adjustment.give_to for p in find_people(text, people, parts)]
        stored = Decider(course, book, people, marker(by), why).decide(
            find_people(student, people, parts),
            lambda adjuster: [d for wish in wishes for d in adjuster.decisions(wish, receivers)],
            receivers,
        )
        return _then_report(course, book, stored, reports, on_stored)


def undo(
    out: Path,
    number: int,
    course_folder: Path | None = None,
    *,
    by: str | None = None,
    why: str = "",
    reports: bool = True,
    on_stored: OnStored = lambda _: None,
) -> list[SubmissionResult]:
    """Undo one entry of the history, whole."""
    with open_folder(out) as book:
        course = course_of(book, course_folder)
        stored = Decider(course, book, book.people(), marker(by), why).undo(number)
        return _then_report(course, book, stored, reports, on_stored)


def _then_report(
    course: Course, book: Gradebook, stored: SavedChange, reports: bool, on_stored: OnStored
) -> list[SubmissionResult]:
    on_stored(stored)
    if reports:
        from guesskit.instructor.publish import publish

        publish(course, book)
    return stored.results
