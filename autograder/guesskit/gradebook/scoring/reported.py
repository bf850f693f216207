"""Scores as the instructor was last told them, so that a regrade can say who moves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from guesskit.gradebook.scoring.scores import StudentScores
from guesskit.gradebook.storage.records import Person, ReportedScore
from guesskit.gradebook.storage.store import Gradebook, Rows, now


@dataclass(frozen=True)
class ScoreChange:
    person: Person
    old: ReportedScore
    new: ReportedScore


def reported_scores(
    person: Person, reported: Mapping[int, list[tuple[int, ReportedScore]]]
) -> list[ReportedScore]:
    """Oldest first."""
    found = [pair for row in person.rows for pair in reported.get(row, ())]
    return [score for _, score in sorted(found, key=lambda pair: pair[0])]


def record_scores(
    book: Gradebook, cards: Iterable[StudentScores], rows: Rows = None
) -> list[ScoreChange]:
    """Store the scores that are new or have changed. Return the final ones that have moved."""
    changed, moves = changed_scores(book, cards, rows)
    book.put_reported(changed)
    return moves


def changed_scores(
    book: Gradebook, cards: Iterable[StudentScores], rows: Rows = None
) -> tuple[list[ReportedScore], list[ScoreChange]]:
    reported, at, changed, moves = book.reported(rows), now(), [], []
    for card in cards:
        last = {score.stage: score for score in reported_scores(card.person, reported)}
        gone = {s: ReportedScore(0, s, "gone", None, old.max_score) for s, old in last.items()}
        for stage, new in (gone | _scores(card)).items():
            old = last.get(stage)
            if not old or replace(old, row=0, at="") != new:
                changed.append(replace(new, row=card.row(stage), at=at))
                moves += (
                    [ScoreChange(card.person, old, new)] if old and old.state == "final" else []
                )
    return changed, moves


def _scores(card: StudentScores) -> dict[str, ReportedScore]:
    found: dict[str, ReportedScore] = {}
    for scored in card.stages:  # files that could not be graded come last
        result, stage = scored.result, scored.stage
        if result.stage:
            found[stage] = ReportedScore(
                0, stage, "held" if result.provisional else "final", result.score, result.max_score
            )
        elif stage not in found:
            found[stage] = ReportedScore(0, stage, "held", None, 0)
        elif (found[stage].score or 0) < found[stage].max_score:
            found[stage] = replace(found[stage], state="held")
    return found | {stage: ReportedScore(0, stage, "excused", None, 0) for stage in card.excused}
