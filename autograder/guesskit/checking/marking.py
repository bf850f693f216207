"""Run each exercise's rules, charge a bug only where it is, and look for doubts.

This is the main path. It also chooses the game of a program that has no function of that name.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from guesskit.checking.code_under_test import CodeUnderTest
from guesskit.checking.doubts import doubt_at, saved_pass
from guesskit.checking.score import ExerciseRun, add_note, hold
from guesskit.course.model import MIN_GAME_SHARE, NAMED, Exercise, Stage
from guesskit.feedback.diagnosis import diagnosed
from guesskit.program.readings import (
    Reading,
    are_unrelated,
    is_experiment,
    other_readings,
    without_leftover_calls,
)
from guesskit.results.records import Evidence, ExerciseResult

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader

# After one of these, a run with lent helpers may have earned less than the code deserves.
_UNSURE_OF_LENDING = ("over_budget", "stalled", "unlent_helper")


class Marking:
    """Marks one hand-in's exercises of one stage."""

    def __init__(self, grader: "Grader", stage: Stage, subject: CodeUnderTest, steps: bool) -> None:
        """Prepare to mark a hand-in. With `steps`, record each failing case line by line."""
        self._grader, self._stage, self._subject = grader, stage, subject
        self._run = partial(grader.attempt, stage, subject, steps=steps)
        self._game, self._lends = grader.facts(stage).game, not grader.public_only
        self._first: dict[
            str, ExerciseRun
        ] = {}  # each from the top, with the student's own helpers
        self._own: dict[str, ExerciseRun] = {}
        self._lent: dict[tuple[object, ...], ExerciseRun] = {}  # by exercise, reading and helpers
        self._results: dict[str, ExerciseResult] = {}

    def results(self, exercises: Sequence[Exercise]) -> list[ExerciseResult]:
        # These go first, while the program is loaded. Any other kind of run ends its process.
        for exercise in exercises:
            used = self._subject.reading.involved(exercise.name)
            firsts = [self._first.get(h.name) for h in self._helpers(exercise) if h.name in used]
            if not self._lends or all(first and first.result.is_done for first in firsts):
                self._first[exercise.name] = self._run(exercise, self._subject.reading)
        return [self._result(exercise) for exercise in exercises]

    def own_attempt(self, exercise: Exercise) -> ExerciseRun:
        """Return the attempt that stands for the student's own code, with nothing lent."""
        if exercise.name not in self._own:
            first = self._first.get(exercise.name) or self._run(exercise, self._subject.reading)
            self._own[exercise.name] = self._as_meant(exercise, first)
        return self._own[exercise.name]

    def looked_at_again(self, exercise: Exercise, result: ExerciseResult) -> ExerciseResult:
        """Hold a score if saved output or another reading of the file says that it earns more."""
        if result.is_done or exercise.kind not in NAMED or not exercise.points:
            return result
        taken = (self._own.get(exercise.name) or self._subject).reading
        if any(exercise.name in cell.passes for cell in taken.program.cells):
            result = hold(result, saved_pass(taken.program, self.own_attempt(exercise).result))
        readings = self._subject.with_own_modules(taken)
        for reading in chain(readings, other_readings(taken, exercise.name)):
            broken = self._broken(exercise, reading.involved(exercise.name)) if self._lends else []
            other = self._run(exercise, reading, rival=result).result
            if broken and other.score <= result.score:
                other = self._run(exercise, reading, broken, result).result
            if other.score > result.score:
                facts: dict[str, object] = {"score": other.score, "most": other.max_score}
                if reading.kind in ("defined_twice", "own_module"):
                    facts["name"] = reading.name
                return hold(result, [doubt_at(reading.kind, reading.place, **facts)])
            if cut_short := [doubt for doubt in other.doubts if doubt.code == "over_budget"]:
                return hold(result, cut_short)
        return result

    def _as_meant(self, exercise: Exercise, first: ExerciseRun) -> ExerciseRun:
        if first.result.is_done or exercise.kind not in NAMED:
            return first
        if exercise.name == self._game and not first.can_be_called:
            games = self._subject.whole_games()
            return best_game(games, lambda reading: self._run(exercise, reading)) or first
        others = [without_leftover_calls(first.reading, exercise.name)]
        others += self._subject.where_checked(exercise)
        attempts = (self._run(exercise, reading) for reading in others if reading)
        return max([first, *attempts], key=lambda attempt: attempt.share)

    def _result(self, exercise: Exercise) -> ExerciseResult:
        if exercise.name not in self._results:
            self._results[exercise.name] = self._marked(exercise)
        return self._results[exercise.name]

    def _marked(self, exercise: Exercise) -> ExerciseResult:
        """Return the exercise's better result, with the student's helpers or the reference's."""
        reading = self._subject.reading
        if self._lends and exercise.name not in self._first and exercise.kind == "function":
            # Right helpers go first. The student's own are then tried on the rules that are lost.
            failing = self._broken(exercise, reading.involved(exercise.name), in_stage=True)
            helped = self._with_lent(exercise, reading, failing) if failing else None
            if helped and self._is_best(exercise, helped, failing):
                return self._as_helped(exercise, helped, failing)
        own = self.own_attempt(exercise)
        counted, result = self._with_helpers(exercise, own, self._broken(exercise, own.depends_on))
        if own.reading.game:
            rivals = [doubt for doubt in own.result.doubts if doubt.code == "two_games"]
            result = as_taken(hold(result, rivals), counted)
        return result

    def _is_best(self, exercise: Exercise, helped: ExerciseRun, lent: list[Exercise]) -> bool:
        """Tell whether no other run can earn more than this one with lent helpers."""
        if helped.is_perfect or helped.result.needs_review or not helped.result.rules:
            return helped.is_perfect
        has_others = self._broken(exercise, helped.depends_on) != lent or not helped.can_be_called
        if has_others or without_leftover_calls(helped.reading, exercise.name):
            return False
        return self._run(exercise, helped.reading, rival=helped.result).result is helped.result

    def _with_lent(self, exercise: Exercise, reading: Reading, lent: list[Exercise]) -> ExerciseRun:
        if (key := (exercise.name, reading, *(helper.name for helper in lent))) not in self._lent:
            self._lent[key] = self._run(exercise, reading, lent)
        return self._lent[key]

    def _helpers(self, exercise: Exercise) -> list[Exercise]:
        """Return the exercises that `exercise` may use as helpers, directly or indirectly."""
        names = set(exercise.uses)
        every = [other for stage in self._grader.course.graded_stages for other in stage.exercises]
        for other in reversed(every):
            if other.name in names:
                names.update(other.uses)
        return [other for other in every if other.name in names]

    def _broken(
        self, exercise: Exercise, names: Collection[str], in_stage: bool = False
    ) -> list[Exercise]:
        """Return the helpers among `names` that fail. One from another part may fail too."""

        def may_fail(helper: Exercise) -> bool:
            if helper in self._stage.exercises:
                return not self._result(helper).is_done
            return self._lends and not in_stage

        return [h for h in self._helpers(exercise) if h.name in names and may_fail(h)]

    def _explained(self, exercise: Exercise, attempt: ExerciseRun) -> ExerciseResult:
        """Code that may not be this game at all is charged with none of its mistakes."""
        if attempt.reading.game and attempt.share < MIN_GAME_SHARE:
            return attempt.result
        return diagnosed(self._grader, self._stage, exercise, attempt)

    def _with_helpers(
        self, exercise: Exercise, own: ExerciseRun, broken: list[Exercise]
    ) -> tuple[ExerciseRun, ExerciseResult]:
        """Return the attempt that counts, and the result that is reported for it."""
        if not broken or (
            own.is_perfect and not set(self._stage.exercise_names) & {h.name for h in broken}
        ):
            return own, self._explained(exercise, own)
        names = _listed(broken)
        does, that = ("do", "those") if broken[1:] else ("does", "that")
        if not self._lends:
            advice = f"Fix {that} first, then check again."
            return own, add_note(
                own.result, f"It uses {names}, which {does} not pass yet. {advice}"
            )
        readings = [own.reading, *self._subject.where_checked(exercise)]
        if exercise.kind == "variable":
            readings.insert(1, self._subject.reading)
        attempts = (self._with_lent(exercise, reading, broken) for reading in readings)
        helped = max(attempts, key=lambda attempt: attempt.share)
        if helped.share >= own.share and (helped.is_perfect or not helped.is_inexact):
            return helped, self._as_helped(exercise, helped, broken)
        if own.result.is_done:
            return own, own.result
        unsure = [doubt for doubt in helped.result.doubts if doubt.code in _UNSURE_OF_LENDING]
        better = max(own, helped, key=lambda attempt: attempt.share)
        note = f"It uses {names}, which may be the cause."
        return better, hold(add_note(better.result, note), unsure)

    def _as_helped(
        self, exercise: Exercise, helped: ExerciseRun, lent: list[Exercise]
    ) -> ExerciseResult:
        if helped.result.status == "passed":
            note = f"It passes with {_listed(lent)} put right, so it keeps its points."
            return replace(helped.result, notes=[note])
        result = self._explained(exercise, helped)
        note = f"This was graded with {_listed(lent)} put right, so no bug there costs points here."
        return replace(result, notes=[*result.notes, note])


def _listed(helpers: list[Exercise]) -> str:
    *others, last = [f"`{helper.name}`" for helper in helpers]
    return f"{', '.join(others)} and {last}" if others else last


def best_game(
    readings: Iterable[Reading], play: Callable[[Reading], ExerciseRun]
) -> ExerciseRun | None:
    """Play the readings that may be the student's game, and return the best attempt.

    Return None if all the readings are only experiments with `input()`.
    """
    attempts: list[ExerciseRun] = []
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
        if MIN_GAME_SHARE <= other.share < best.share and are_unrelated(other.reading, best.reading)
    ]
    return replace(best, result=hold(best.result, rivals[:1]))


def as_taken(result: ExerciseResult, attempt: ExerciseRun) -> ExerciseResult:
    """Say what was taken, and hold a score that may come of having taken or read it wrongly."""
    reading = attempt.reading
    what = f"`{reading.name}`, at" if reading.name else "the program that first asks for input at"
    result = add_note(result, f"The game was taken to be {what} {reading.place[0]}.")
    if result.share < MIN_GAME_SHARE:
        result = hold(result, [doubt_at("unsure_game", reading.place)])
    elif attempt.by_wording:
        result = hold(result, [doubt_at("unsure_wording", reading.place)])

    def shown(evidence: Evidence | None) -> Evidence | None:
        return evidence and replace(evidence, call=reading.name, replay="")

    rules = [replace(rule, evidence=shown(rule.evidence)) for rule in result.rules]
    return replace(result, evidence=shown(result.evidence), rules=rules)
