"""`guesskit adjust` and `undo`: store a decision, and then write the reports again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Course
from guesskit.gradebook.adjustments import (
    Adjuster,
    Adjustment,
    SavedChange,
    undo_decisions,
    validate_adjustment,
)
from guesskit.gradebook.fingerprint import fingerprint
from guesskit.gradebook.outdated import refuse_outdated
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.scoring.decisions import Rubrics, find_superseded, in_force, rubrics
from guesskit.gradebook.scoring.reported import record_scores
from guesskit.gradebook.scoring.scores import ProgramKey, Scorer
from guesskit.gradebook.storage.records import Decision, Person
from guesskit.gradebook.storage.store import Gradebook, now
from guesskit.instructor.folder import load_graded_course, marker_name, open_folder, people_affected
from guesskit.reports.totals import assignment_grades
from guesskit.results.records import SubmissionResult
from guesskit.sandbox.guards import require_containment


@dataclass(frozen=True)
class DecisionRecorder:
    course: Course
    book: Gradebook
    people: Sequence[Person]
    by: str
    why: str = ""

    def decide(
        self,
        about: Sequence[Person],
        make: Callable[[Adjuster], list[Decision]],
        receivers: Sequence[Person] = (),
    ) -> SavedChange:
        """`make` sees each of them as the gradebook stands, while no other writer can change it."""
        made, replaced, cards = dict[str, Decision](), [], []
        with self.book.writing():
            scorer = self._scorer([*about, *receivers])
            for person in about:
                own = make(adjuster := Adjuster(scorer, person))
                earlier = list(adjuster.earlier.values())
                theirs = (new for new in own if new.row in person.all_rows)
                replaced += [old for new in theirs if (old := find_superseded(new, earlier))]
                made |= {repr(decision): decision for decision in own}
                cards.append(adjuster.scores)
            refuse_outdated(self.course, self.book, cards, {d.stage for d in made.values()})
            number, wanted = self._put([*made.values()])
        return self._stored(number, wanted, [*made.values()], about, replaced)

    def decide_for_the_class(self, make: Callable[[Rubrics], list[Decision]]) -> SavedChange:
        with self.book.writing():
            earlier = in_force(self.book.decisions([])).values()
            number, wanted = self._put(made := make(rubrics(earlier)))
        replaced = [old for new in made if (old := find_superseded(new, [*earlier]))]
        return self._stored(number, wanted, made, [], replaced)

    def undo(self, number: int) -> SavedChange:
        with self.book.writing():
            if not (decisions := self.book.decisions(numbers=[number])):
                raise GuesskitError(f"There is no change {number}. `guesskit history` lists them.")
            self._refuse_to_undo(number, decisions)
            refuse_outdated(self.course, self.book, [], ())
            new, wanted = self._put(made := undo_decisions(decisions))
        return self._stored(new, wanted, made, [], [])

    def _put(self, made: list[Decision]) -> tuple[int | None, set[ProgramKey]]:
        """Store the decisions. Return their number, and the programs that must now be graded."""
        before = self._counting(made)
        number = self.book.put_decisions(made, self.by, self.why, now()) if made else None
        wanted = {
            (stage, key)
            for stage, key in self._counting(made) - before
            if self.book.blobs.graded_under(stage, key)
            != fingerprint(self.course, self.course.stage(stage))
        }
        if wanted:
            require_containment()  # If this fails, nothing is stored.
        return number, wanted

    def _counting(self, made: list[Decision]) -> set[ProgramKey]:
        """Return the programs that count for those whose work the decisions may change."""
        if not any(decision.kind in ("attempt", "move", "undo") for decision in made):
            return set()
        people = people_affected(self.book, self.people, made)
        return set(self._scorer(people).counting(people))

    def _scorer(self, people: Iterable[Person]) -> Scorer:
        """Return a scorer that has read only what bears on these people."""
        return Scorer(self.course, self.book.records(_rows(people)), self.people, self.book.blobs)

    def _refuse_to_undo(self, number: int, decisions: dict[int, Decision]) -> None:
        later = self.book.decisions(
            _rows(people_affected(self.book, self.people, decisions.values()))
        )
        moved = {c for d in decisions.values() if d.to for c in d.facts.get("contents", ())}
        for other in in_force(later, with_undoings=True).values():
            if other.facts.get("of") in decisions:
                raise GuesskitError(f"Change {number} is already undone, by change {other.number}.")
            if other.number > number and moved.intersection(other.facts.get("contents", ())):
                raise GuesskitError(f"That work was moved again. Undo change {other.number} first.")

    def _stored(
        self,
        number: int | None,
        wanted: set[ProgramKey],
        made: list[Decision],
        named: Sequence[Person],
        replaced: list[Decision],
    ) -> SavedChange:
        book, stages = self.book, {decision.stage for decision in made}
        people = [*{p.key: p for p in (*named, *people_affected(book, self.people, made))}.values()]
        if wanted:
            from guesskit.instructor.result_cache import ResultCache

            ResultCache(self.course, book, [], None, lambda *_: None).grade(wanted)
        with book.writing():
            cards = list(map(self._scorer(people).score, people))
            stages |= {move.new.stage for move in record_scores(book, cards, _rows(people))}
        results = [scored.result for card in cards for scored in card.stages]
        totals = [
            f"{card.person.label}, {grade.name}: {grade.verdict}"
            for card in cards
            for part, grade in assignment_grades(self.course, card).items()
            if part in stages
        ]
        return SavedChange(number, results, replaced, stages, totals)


def _rows(people: Iterable[Person]) -> set[int]:
    return {row for person in people for row in person.all_rows}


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
        course, people = load_graded_course(book, course_folder), book.people()
        wishes = [replace(adjustment, stage=name) for name in stages] or [adjustment]
        named = course.stages_named(wish.stage for wish in wishes if wish.stage)
        named += [course.exercise(adjustment.exercise)[0]] if adjustment.exercise else []
        parts = {part for stage in named for part in course.handed_in_with(stage.name)}
        receivers = [p for text in adjustment.give_to for p in find_people(text, people, parts)]
        stored = DecisionRecorder(course, book, people, marker_name(by), why).decide(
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
        course = load_graded_course(book, course_folder)
        stored = DecisionRecorder(course, book, book.people(), marker_name(by), why).undo(number)
        return _then_report(course, book, stored, reports, on_stored)


def _then_report(
    course: Course, book: Gradebook, stored: SavedChange, reports: bool, on_stored: OnStored
) -> list[SubmissionResult]:
    on_stored(stored)
    if reports:
        from guesskit.instructor.reporting import write_reports

        write_reports(course, book)
    return stored.results
