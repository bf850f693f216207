"""Say what releasing an assignment's grades does, or has done, for each student."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from guesskit._util.words import count_of
from guesskit.course.model import Assignment, Course
from guesskit.gradebook.scoring.deadlines import Deadlines
from guesskit.gradebook.storage.records import Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.web.server.released import released_grades

_EFFECTS = {
    "final": ("Final", "They see their grade and its feedback, and it can go to the LMS."),
    "held": ("Held", "They see no grade, and none goes to the LMS, until it is settled."),
    "no_work": ("Not handed in", "They have no grade, and need an extension to hand in."),
    "excused": ("Excused", "The assignment is left out of their total."),
    "extended": ("On an extension", "They can still hand in, and see their grade when it ends."),
}


@dataclass(frozen=True)
class Outcome:
    """These are the students on whom the release has the same effect."""

    state: str
    title: str
    effect: str
    people: list[tuple[Person, str]]  # Each comes with the reason why their grade is held, if any.


def release_outcomes(book: Gradebook, course: Course, assignment: Assignment) -> list[Outcome]:
    """Group the class by what the release means for them. This also works before the release."""
    people = book.people()
    grades = released_grades(book, course, people, assignment, as_if_closed=True)
    outcomes = {state: Outcome(state, *words, []) for state, words in _EFFECTS.items()}
    for person in people:
        if not (grade := grades.get(person.key)):
            outcomes["extended"].people.append((person, ""))
        elif person.rosters or grade.state != "no_work":
            outcomes[grade.state].people.append((person, grade.reason))
    return list(outcomes.values())


def outcome_lines(book: Gradebook, course: Course, names: Sequence[str]) -> Iterator[str]:
    """Yield what `guesskit close` prints about the release of the named assignments."""
    yield from Deadlines(course, book.people(), is_served=True).notices
    for name in names:
        yield f"The grades of {name}:"
        for one in release_outcomes(book, course, course.assignment(name)):
            if one.people:
                yield f"  {one.title}: {count_of(len(one.people), 'student')}. {one.effect}"
