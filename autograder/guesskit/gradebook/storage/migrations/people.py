"""Work out again who is who in a gradebook whose people an earlier release matched."""

from guesskit.gradebook.people.linking import link_people
from guesskit.gradebook.people.questions import identity
from guesskit.gradebook.storage.store import Gradebook, now


def link_again(book: Gradebook) -> None:
    """Link the people by today's rules. Ask about any who were one person, and are now several.

    While such a question is open, their totals are held and are not exported. So no grade changes
    without the instructor's knowledge.
    """
    if book.meta("links") or not book.people():
        return
    with book.writing():
        before, questions = book.people(), []
        person_of = {row: person for person in link_people(book) for row in person.rows}
        for old in before:
            now_are = {person_of[row].key: row for row in reversed(old.rows) if row in person_of}
            rows = sorted(now_are.values(), key=old.rows.index)
            questions += [
                identity(row, rows[0], None)
                for row in rows[1:]
                if not (person_of[row].may_be or person_of[rows[0]].may_be)
            ]
        if questions:
            book.put_decisions(
                questions, "guesskit", "The rules for who is who have changed.", now()
            )
            link_people(book)
