"""The main path: run each exercise's rules, charge a bug only where it is, and look for doubts."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Protocol

from guesskit.checking.attempts import Attempt, held, noted
from guesskit.checking.doubts import doubt_at, saved_pass
from guesskit.checking.subjects import Subject
from guesskit.checking.taken_games import as_taken, best_game
from guesskit.course.model import NAMED, Exercise, Stage
from guesskit.course.played import FITS
from guesskit.program.readings import Reading, other_readings, without_leftover_calls
from guesskit.results.records import Doubt, ExerciseResult


class Run(Protocol):
    def __call__(
        self,
        exercise: Exercise,
        reading: Reading,
        lent: Sequence[Exercise] = (),
        rival: ExerciseResult | None = None,
    ) -> Attempt:
        """With a `rival`, it gives up if it does no better on the rules that the rival lost."""


class Marking:
    """One hand-in's exercises of one stage."""

    def __init__(
        self,
        stage: Stage,
        subject: Subject,
        run: Run,
        needs: Callable[[Exercise], Collection[str]],
        diagnosed: Callable[[Exercise, Attempt], ExerciseResult],
        game: str | None,
        lends: bool,
    ) -> None:
        """`needs` gives the global names that a written function may use, without running it."""
        self._stage, self._subject, self._run, self._needs = stage, subject, run, needs
        self._diagnosed, self._game, self._lends = diagnosed, game, lends
        self._first: dict[str, Attempt] = {}
        self._put_off: dict[str, Collection[str]] = {}  # each with what it needs
        self._own: dict[str, Attempt] = {}
        self._helped: dict[tuple[str, ...], Attempt] = {}  # by the exercise and what was lent
        self._results: dict[str, ExerciseResult] = {}

    def results(self, exercises: Sequence[Exercise]) -> list[ExerciseResult]:
        for exercise in exercises:  # while the program is loaded, which any other run ends
            if needs := self._needs_if_put_off(exercise):
                self._put_off[exercise.name] = needs
            else:
                self._first[exercise.name] = self._run(exercise, self._subject.reading)
        return [self._result(exercise) for exercise in exercises]

    def own_attempt(self, exercise: Exercise) -> Attempt:
        """The attempt that stands for the student's own code, with nothing lent."""
        if exercise.name not in self._own:
            first = self._first.get(exercise.name) or self._run(exercise, self._subject.reading)
            self._own[exercise.name] = self._as_meant(exercise, first)
        return self._own[exercise.name]

    def looked_at_again(self, exercise: Exercise, result: ExerciseResult) -> ExerciseResult:
        """Held, if its saved output or another reading of the file says that it earns more."""
        if result.is_done or exercise.kind not in NAMED or not exercise.points:
            return result
        taken = (self._own.get(exercise.name) or self._subject).reading
        if any(exercise.name in cell.passes for cell in taken.program.cells):
            result = held(result, saved_pass(taken.program, self.own_attempt(exercise).result))
        for reading in other_readings(taken, exercise.name):
            broken = self._broken(exercise, reading.involved(exercise.name)) if self._lends else []
            other = self._run(exercise, reading, rival=result).result
            if broken and other.score <= result.score:
                other = self._run(exercise, reading, broken, result).result
            if other.score > result.score:
                facts = {"score": other.score, "most": other.max_score}
                named = {"name": reading.name} if reading.kind == "defined_twice" else {}
                return held(result, [doubt_at(reading.kind, reading.place, **facts, **named)])
            if cut_short := [doubt for doubt in other.doubts if doubt.code == "over_budget"]:
                return held(result, cut_short)
        return result

    def _as_meant(self, exercise: Exercise, first: Attempt) -> Attempt:
        if first.result.is_done or exercise.kind not in NAMED:
            return first
        if exercise.name == self._game and not first.can_be_called:
            games = self._subject.whole_games()
            return best_game(games, lambda reading: self._run(exercise, reading)) or first
        if reading := without_leftover_calls(first.reading, exercise.name):
            return max(first, self._run(exercise, reading), key=lambda attempt: attempt.share)
        return first

    def _needs_if_put_off(self, exercise: Exercise) -> Collection[str]:
        """A function with a failing helper is first tried with a right one. Most need no more."""
        failing = {name for name, first in self._first.items() if not first.result.is_done}
        helpers = {helper.name for helper in _helpers(self._stage, exercise)}
        doubted = helpers & (failing | self._put_off.keys())
        if not (self._lends and doubted and exercise.kind == "function"):
            return ()
        if without_leftover_calls(self._subject.reading, exercise.name):
            return ()
        return needs if doubted.intersection(needs := self._needs(exercise)) else ()

    def _by_lending_alone(self, exercise: Exercise) -> ExerciseResult | None:
        """None if its own helpers may earn it more."""
        needs, reading = self._put_off[exercise.name], self._subject.reading
        if not (broken := self._broken(exercise, needs)) or not _can_lend(broken):
            return None
        helped = self._with_lent(exercise, reading, broken)
        stands = helped.result.status == "passed" or (
            helped.result.rules
            and self._broken(exercise, helped.depends_on) == broken
            and self._run(exercise, reading, rival=helped.result).share <= helped.share
        )
        return self._as_helped(exercise, helped, broken) if stands else None

    def _with_lent(self, exercise: Exercise, reading: Reading, lent: list[Exercise]) -> Attempt:
        if (key := (exercise.name, *(helper.name for helper in lent))) not in self._helped:
            self._helped[key] = self._run(exercise, reading, lent)
        return self._helped[key]

    def _result(self, exercise: Exercise) -> ExerciseResult:
        is_new = exercise.name not in self._results
        if is_new and exercise.name in self._put_off and (lent := self._by_lending_alone(exercise)):
            self._results[exercise.name] = lent
        elif is_new:
            own = self.own_attempt(exercise)
            broken = self._broken(exercise, own.depends_on)
            counted, result = self._with_helpers(exercise, own, broken)
            if own.reading.game:
                rivals = [doubt for doubt in own.result.doubts if doubt.code == "two_games"]
                result = as_taken(held(result, rivals), counted)
            self._results[exercise.name] = result
        return self._results[exercise.name]

    def _broken(self, exercise: Exercise, names: Collection[str]) -> list[Exercise]:
        used = [helper for helper in _helpers(self._stage, exercise) if helper.name in names]
        return [helper for helper in used if not self._result(helper).is_done]

    def _explained(self, exercise: Exercise, attempt: Attempt) -> ExerciseResult:
        """Code that may not be this game at all is charged with none of its mistakes."""
        is_unsure = attempt.reading.game and attempt.share < FITS
        return attempt.result if is_unsure else self._diagnosed(exercise, attempt)

    def _with_helpers(
        self, exercise: Exercise, own: Attempt, broken: list[Exercise]
    ) -> tuple[Attempt, ExerciseResult]:
        """The attempt that counts, and what to say of it."""
        if not broken:
            return own, self._explained(exercise, own)
        names, can_lend = _listed(broken), _can_lend(broken)
        does, that = ("do", "those") if broken[1:] else ("does", "that")
        if not self._lends:
            advice = f"Fix {that} first, then check again."
            return own, noted(own.result, f"It uses {names}, which {does} not pass yet. {advice}")
        if not can_lend and own.result.is_done:
            return own, own.result
        helped = self._with_lent(exercise, own.reading, broken) if can_lend else own
        if helped.share < own.share or not can_lend:
            note = f"It uses {names}, which {does} not pass. That may be the cause."
            cut_short = [doubt for doubt in helped.result.doubts if doubt.code == "over_budget"]
            unlent = [Doubt("unlent_helper", {"names": [h.name for h in broken]})] * (not can_lend)
            return own, held(noted(own.result, note), cut_short + unlent)
        return helped, self._as_helped(exercise, helped, broken)

    def _as_helped(
        self, exercise: Exercise, helped: Attempt, lent: list[Exercise]
    ) -> ExerciseResult:
        if helped.result.status == "passed":
            note = f"It passes with {_listed(lent)} put right, so it keeps its points."
            return replace(helped.result, notes=[note])
        result = self._explained(exercise, helped)
        note = f"This was graded with {_listed(lent)} put right, so no bug there costs points here."
        return replace(result, notes=[*result.notes, note])


def _can_lend(helpers: list[Exercise]) -> bool:
    return all(helper.kind in ("function", "variable") for helper in helpers)


def _listed(helpers: list[Exercise]) -> str:
    *others, last = [f"`{helper.name}`" for helper in helpers]
    return f"{', '.join(others)} and {last}" if others else last


def _helpers(stage: Stage, exercise: Exercise) -> list[Exercise]:
    """The exercises that it may use, directly or through each other."""
    names = set(exercise.uses)
    for other in reversed(stage.exercises):
        if other.name in names:
            names.update(other.uses)
    return [other for other in stage.exercises if other.name in names]
