"""List the open questions about who is who, and turn an answer into decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.gradebook.storage.records import NO_STAGE, Decision, Person

# A record with one of these doubts is a file or a folder, and not a student. Nobody is asked who it
# is, because next week a file of that name may be another student's.
_NOT_A_PERSON = ("ownerless", "which_member", "stray")


@dataclass(frozen=True)
class Question:
    """This asks whether a person is the same as one of the candidates.

    If there are no candidates, it asks whether they are anybody on the roster.
    """

    person: Person
    candidates: list[Person]

    @property
    def text(self) -> str:
        others = join_names((other.label for other in self.candidates), "or", limit=5)
        return f"Is {self.person.label} the same person as {others or 'somebody on the roster'}?"


def open_questions(people: Sequence[Person]) -> list[Question]:
    return [question for person in people if (question := question_about(person, people))]


def question_about(person: Person, people: Sequence[Person]) -> Question | None:
    code = person.doubt.code if person.doubt else ""
    if code in _NOT_A_PERSON or not (person.may_be or code == "unknown_sender"):
        return None
    return Question(person, [other for other in people if other.key in person.may_be])


def answer(person: Person, same_as: Person | None, people: Sequence[Person]) -> list[Decision]:
    """Return the decisions that say who a person is.

    If `same_as` is None, the decisions say that the person is none of the candidates.
    """
    if same_as is None:
        question = question_about(person, people)
        askers = [q.person for q in open_questions(people) if person in q.candidates]
        if not (question or askers):
            raise GuesskitError(f"There is no open question about {person.label}.")
        others = [other.rows[0] for other in (question.candidates if question else askers)]
        made = [identity(person.rows[0], row, False) for row in others]
        return made or [identity(person.rows[0], None, False)]
    if same_as.key == person.key:
        raise GuesskitError(f"Those are both {person.label} already.")
    for one in (person, same_as):
        if one.doubt and one.doubt.code in _NOT_A_PERSON:
            message = f"{one.label} is a file or a folder, and not a student."
            raise GuesskitError(f"{message} Say whose it is with `adjust --give-to`.")
    if set(person.rosters) & set(same_as.rosters):
        message = (
            f"One roster lists both {person.label} and {same_as.label}, so they are two people."
        )
        raise GuesskitError(f"{message} To move work between them, use `adjust --give-to`.")
    return [identity(person.rows[0], same_as.rows[0], True)]


def identity(row: int, other: int | None, same: bool | None) -> Decision:
    """Return a decision on whether two rows are the same person.

    If `same` is None, the decision makes that an open question for the instructor.
    """
    return Decision(row, NO_STAGE, "identity", {"same": same}, other)
