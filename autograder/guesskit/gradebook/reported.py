"""Scores as the instructor was last told them, so that a regrade can say who moves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from guesskit.gradebook.records import Reported
from guesskit.gradebook.scores import Card
from guesskit.gradebook.store import Gradebook, Rows, now
from guesskit.gradebook.students import Person


@dataclass(frozen=True)
class Move:
    person: Person
    old: Reported
    new: Reported


def story(person: Person, reported: Mapping[int, list[tuple[int, Reported]]]) -> list[Reported]:
    """Oldest first."""
    found = [pair for row in person.rows for pair in reported.get(row, ())]
    return [score for _, score in sorted(found, key=lambda pair: pair[0])]


def record_scores(book: Gradebook, cards: Iterable[Card], rows: Rows = None) -> list[Move]:
    """Append those that are new or have changed. Returns the final ones that no longer stand."""
    reported, at, news, moves = book.reported(rows), now(), [], []
    for card in cards:
        last = {score.stage: score for score in story(card.person, reported)}
        current = {stage: replace(old, state="gone", score=None) for stage, old in last.items()}
        current |= _scores(card)
        for stage, new in current.items():
            old = last.get(stage)
            if old and (old.state, old.score, old.max_score) == (
                new.state,
                new.score,
                new.max_score,
            ):
                continue
            news.append(replace(new, row=card.row(stage), at=at))
            moves += [Move(card.person, old, new)] if old and old.state == "final" else []
    book.put_reported(news)
    return moves


def _scores(card: Card) -> dict[str, Reported]:
    found: dict[str, Reported] = {}
    for scored in card.scored:  # files that could not be graded come last
        result, stage = scored.result, scored.stage
        if result.stage:
            found[stage] = Reported(
                0, stage, "held" if result.provisional else "final", result.score, result.max_score
            )
        elif stage not in found:
            found[stage] = Reported(0, stage, "held", None, 0)
        elif (found[stage].score or 0) < found[stage].max_score:
            found[stage] = replace(found[stage], state="held")
    return found | {stage: Reported(0, stage, "excused", None, 0) for stage in card.excused}
