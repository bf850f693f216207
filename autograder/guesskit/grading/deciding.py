"""Store what one marker decides, as one entry of the history, and work out what follows from it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from guesskit.course.model import Course
from guesskit.errors import GuesskitError
from guesskit.gradebook.adjust import Adjuster, Stored, undoing
from guesskit.gradebook.decisions import in_force, superseded
from guesskit.gradebook.recorded_course import refuse_outdated
from guesskit.gradebook.records import THE_CLASS, Decision
from guesskit.gradebook.reported import record_scores
from guesskit.gradebook.rubrics import Rubrics, rubrics
from guesskit.gradebook.scores import Scorer
from guesskit.gradebook.store import Gradebook, now
from guesskit.gradebook.students import Person


@dataclass(frozen=True)
class Decider:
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
    ) -> Stored:
        """`make` sees each of them as the gradebook stands, while no other writer can change it."""
        made, replaced, cards = dict[str, Decision](), [], []
        with self.book.writing():
            records = self.book.records(_rows([*about, *receivers]))
            scorer = Scorer(self.course, records, self.people, self.book.contents)
            for person in about:
                own = make(adjuster := Adjuster(self.course, records, scorer, person))
                earlier = list(scorer.arrivals.decisions(person).values())
                theirs = (new for new in own if new.row in person.all_rows)
                replaced += [old for new in theirs if (old := superseded(new, earlier))]
                made |= {repr(decision): decision for decision in own}
                cards.append(adjuster.card)
            refuse_outdated(self.course, self.book, cards, {d.stage for d in made.values()})
            number = self._put([*made.values()])
        return self._stored(number, [*made.values()], about, replaced)

    def decide_for_the_class(self, make: Callable[[Rubrics], list[Decision]]) -> Stored:
        with self.book.writing():
            earlier = in_force(self.book.decisions([])).values()
            number = self._put(made := make(rubrics(earlier)))
        replaced = [old for new in made if (old := superseded(new, [*earlier]))]
        return self._stored(number, made, [], replaced)

    def undo(self, number: int) -> Stored:
        with self.book.writing():
            if not (decisions := self.book.decisions(numbers=[number])):
                raise GuesskitError(f"There is no change {number}. `guesskit history` lists them.")
            self._refuse_to_undo(number, decisions)
            refuse_outdated(self.course, self.book, [], ())
            new = self._put(made := undoing(decisions))
        return self._stored(new, made, [], [])

    def _put(self, made: list[Decision]) -> int | None:
        return self.book.put_decisions(made, self.by, self.why, now()) if made else None

    def _refuse_to_undo(self, number: int, decisions: dict[int, Decision]) -> None:
        later = self.book.decisions(_rows(concerned(self.book, self.people, decisions.values())))
        moved = {c for d in decisions.values() if d.to for c in d.facts.get("contents", ())}
        for other in in_force(later, with_undoings=True).values():
            if other.facts.get("of") in decisions:
                raise GuesskitError(f"Change {number} is already undone, by change {other.number}.")
            if other.number > number and moved.intersection(other.facts.get("contents", ())):
                raise GuesskitError(f"That work was moved again. Undo change {other.number} first.")

    def _stored(
        self,
        number: int | None,
        made: list[Decision],
        named: Sequence[Person],
        replaced: list[Decision],
    ) -> Stored:
        book, stages = self.book, {decision.stage for decision in made}
        people = [*{p.key: p for p in (*named, *concerned(book, self.people, made))}.values()]
        if any(decision.kind in ("attempt", "move", "undo") for decision in made):
            self._grade(people, stages)
        with book.writing():
            scorer = Scorer(self.course, book.records(_rows(people)), self.people, book.contents)
            cards = [scorer.card(person) for person in people]
            stages |= {move.new.stage for move in record_scores(book, cards, _rows(people))}
        results = [scored.result for card in cards for scored in card.scored]
        return Stored(number, results, replaced, stages)

    def _grade(self, people: list[Person], stages: set[str]) -> None:
        """An attempt that counts only now."""
        book = self.book
        scorer = Scorer(self.course, book.records(_rows(people)), self.people, book.contents)
        stages = stages & {stage.name for stage in self.course.graded_stages}
        wanted = {
            (stage, rival.copy.key)
            for person in people
            for stage, standing in scorer.standings(person).items()
            for rival in standing.rivals
            if stage in stages
        }
        if wanted:
            from guesskit.grading.gradings import Gradings

            Gradings(self.course, book, [], None, lambda *_: None).grade(wanted)


def concerned(
    book: Gradebook, people: Sequence[Person], made: Collection[Decision]
) -> list[Person]:
    """A change to a rubric concerns all to whom one was applied in that stage."""
    rows = {row for decision in made for row in (decision.row, decision.to)}
    if stages := {decision.stage for decision in made if decision.row == THE_CLASS}:
        rows |= {
            d.row for d in book.decisions().values() if d.kind == "rubric" and d.stage in stages
        }
    return [person for person in people if not rows.isdisjoint(person.all_rows)]


def _rows(people: Iterable[Person]) -> set[int]:
    return {row for person in people for row in person.all_rows}
