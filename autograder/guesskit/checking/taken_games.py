"""Choose what counts as a stage's game, in a program with no function of that name."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from guesskit.checking.attempts import Attempt, held, noted
from guesskit.checking.doubts import doubt_at
from guesskit.course.played import FITS
from guesskit.program.readings import Reading
from guesskit.program.whole_games import are_unrelated, is_experiment
from guesskit.results.records import Evidence, ExerciseResult


def best_game(readings: Iterable[Reading], play: Callable[[Reading], Attempt]) -> Attempt | None:
    """None if there is nothing but experiments with `input()`."""
    attempts: list[Attempt] = []
    for reading in readings:
        passed = [a for a in attempts if a.result.status == "passed"]
        if all(are_unrelated(reading, a.reading) for a in passed):
            attempts.append(play(reading))
    attempts = [a for a in attempts if a.result.score or not is_experiment(a.reading)]
    if not attempts:
        return None
    best = max(attempts, key=lambda attempt: attempt.result.score)
    rivals = [
        doubt_at("two_games", other.reading.place, score=other.result.score)
        for other in attempts
        if FITS <= other.share < best.share and are_unrelated(other.reading, best.reading)
    ]
    return replace(best, result=held(best.result, rivals[:1]))


def as_taken(result: ExerciseResult, attempt: Attempt) -> ExerciseResult:
    """Say what was taken, and hold a score that may come of having taken or read it wrongly."""
    reading = attempt.reading
    what = f"`{reading.name}`, at" if reading.name else "the program that first asks for input at"
    result = noted(result, f"The game was taken to be {what} {reading.place[0]}.")
    if result.share < FITS:
        result = held(result, [doubt_at("unsure_game", reading.place)])
    elif attempt.by_wording:
        result = held(result, [doubt_at("unsure_wording", reading.place)])

    def shown(evidence: Evidence | None) -> Evidence | None:
        return evidence and replace(evidence, call=reading.name, replay="")

    rules = [replace(rule, evidence=shown(rule.evidence)) for rule in result.rules]
    return replace(result, evidence=shown(result.evidence), rules=rules)
