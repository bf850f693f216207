"""`guesskit adjust` and `undo`: store a decision, and then write the reports again."""

from collections.abc import Callable
from pathlib import Path

from guesskit.course.model import Course
from guesskit.errors import GuesskitError
from guesskit.gradebook.adjust import Adjuster, Adjustment, Stored, refuse_nonsense, undoing
from guesskit.gradebook.decisions import in_force, superseded
from guesskit.gradebook.recorded_course import refuse_outdated
from guesskit.gradebook.records import Decision
from guesskit.gradebook.reported import record_scores
from guesskit.gradebook.scores import Scorer
from guesskit.gradebook.store import Gradebook, now
from guesskit.gradebook.students import Person, people_called
from guesskit.grading.folder import course_of, marker, open_folder
from guesskit.results.records import SubmissionResult

OnStored = Callable[[Stored], None]  # called before the class's reports are written


def adjust(
    out: Path,
    student: str,
    adjustment: Adjustment,
    course_folder: Path | None = None,
    *,
    by: str | None = None,
    why: str = "",
    reports: bool = True,
    on_stored: OnStored = lambda _: None,
) -> list[SubmissionResult]:
    """Returns the results of the student, or the team, as they are afterwards."""
    refuse_nonsense(adjustment)
    with open_folder(out) as book:
        course, people = course_of(book, course_folder), book.people()
        stage = adjustment.stage or (
            adjustment.exercise and course.exercise(adjustment.exercise)[0].name
        )
        found = people_called(student, people, stage or None)
        receivers = [
            p for text in adjustment.give_to for p in people_called(text, people, stage or None)
        ]
        made, replaced = [], []
        with book.writing():
            records = book.records({row for person in found for row in person.all_rows})
            scorer = Scorer(course, records, people, book.contents)
            for person in found:
                own = Adjuster(course, records, scorer, person).decisions(adjustment, receivers)
                refuse_outdated(course, book, [scorer.card(person)], {d.stage for d in own})
                earlier = list(scorer.arrivals.decisions(person).values())
                replaced += [old for new in own if (old := superseded(new, earlier))]
                made += [decision for decision in own if decision not in made]
            number = book.put_decisions(made, marker(by), why, now()) if made else None
        results, stages = _results(course, book, people, made, found)
        stored = Stored(number, results, replaced, stages)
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
        course, people = course_of(book, course_folder), book.people()
        with book.writing():
            if not (decisions := book.decisions(numbers=[number])):
                raise GuesskitError(f"There is no change {number}. `guesskit history` lists them.")
            made = undoing(decisions)
            _refuse_to_undo(book, people, number, decisions)
            refuse_outdated(course, book, [], ())
            new = book.put_decisions(made, marker(by), why, now())
        results, stages = _results(course, book, people, made, [])
        stored = Stored(new, results, [], stages)
        return _then_report(course, book, stored, reports, on_stored)


def _refuse_to_undo(
    book: Gradebook, people: list[Person], number: int, decisions: dict[int, Decision]
) -> None:
    rows = {row for person in _concerned(people, [*decisions.values()]) for row in person.all_rows}
    later = book.decisions(rows)
    for other in in_force(later, with_undoings=True).values():
        if other.facts.get("of") in decisions:
            raise GuesskitError(f"Change {number} is already undone, by change {other.number}.")
        moved = {c for d in decisions.values() if d.to for c in d.facts.get("contents", ())}
        if other.number > number and moved.intersection(other.facts.get("contents", ())):
            raise GuesskitError(f"That work was moved again. Undo change {other.number} first.")


def _concerned(people: list[Person], decisions: list[Decision]) -> list[Person]:
    rows = {row for decision in decisions for row in (decision.row, decision.to)}
    return [person for person in people if not rows.isdisjoint(person.all_rows)]


def _results(
    course: Course, book: Gradebook, people: list[Person], made: list[Decision], named: list[Person]
) -> tuple[list[SubmissionResult], set[str]]:
    """With the stages that have changed. An attempt that counts only now is graded first."""
    concerned = named + [person for person in _concerned(people, made) if person not in named]
    rows = {row for person in concerned for row in person.all_rows}
    scorer = Scorer(course, book.records(rows), people, book.contents)
    if any(decision.kind in ("attempt", "move", "undo") for decision in made):
        from guesskit.grading.gradings import Gradings

        standings = [pair for person in concerned for pair in scorer.standings(person).items()]
        wanted = {(stage, r.copy.key) for stage, standing in standings for r in standing.rivals}
        stages = {d.stage for d in made} & {stage.name for stage in course.graded_stages}
        Gradings(course, book, [], None, lambda *_: None).grade(w for w in wanted if w[0] in stages)
    with book.writing():
        scorer = Scorer(course, book.records(rows), people, book.contents)
        cards = [scorer.card(person) for person in concerned]
        moved = {move.new.stage for move in record_scores(book, cards, rows)}
    results = [scored.result for card in cards for scored in card.scored]
    return results, moved | {decision.stage for decision in made}


def _then_report(
    course: Course, book: Gradebook, stored: Stored, reports: bool, on_stored: OnStored
) -> list[SubmissionResult]:
    on_stored(stored)
    if reports:
        from guesskit.grading.publish import publish

        publish(course, book)
    return stored.results
