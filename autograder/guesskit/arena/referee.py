"""Referee a strategy over every secret of a code game."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from guesskit.arena.games import validate_game
from guesskit.arena.scorers.codes import CodeGame
from guesskit.arena.strategies import split

Chooser = Callable[[list[str]], object]

DEFAULT_SECONDS = 60


@dataclass(frozen=True)
class Verdict:
    """How a strategy did. If the run stopped early, `problem` tells the strategy's author why."""

    secrets: int
    needed: list[int]  # This lists the guesses that each finished game took.
    seconds: float  # Only the time inside the strategy counts.
    problem: str | None = None

    @property
    def mean(self) -> float | None:
        """Return the mean number of guesses over all secrets, or None if the run stopped early."""
        return None if self.problem else sum(self.needed) / self.secrets


class OutOfTime(BaseException):
    """Raise this inside a call to end it. A strategy's own `except Exception` lets it through."""


def referee(
    choose: Chooser,
    game: CodeGame,
    max_guesses: int,
    seconds: float = DEFAULT_SECONDS,
    clock: Callable[[], float] = perf_counter,
) -> Verdict:
    """Play `choose(candidates) -> code` against every secret.

    Games that have had the same scores so far share one call, so there are about as many calls as
    secrets. Each call gets a new list, lowest code first. The time is checked only after each call,
    so the caller must interrupt a call that never returns.
    """
    codes = validate_game(game).codes()
    needed: list[int] = []
    spent = 0.0
    positions = [(codes, 1)]

    def stopped(problem: str) -> Verdict:
        return Verdict(len(codes), needed, spent, problem)

    def out_of_time() -> Verdict:
        return stopped(
            f"The {seconds:g} seconds ran out with {len(needed):,} of {len(codes):,} secrets found."
        )

    while positions:
        candidates, turn = positions.pop()
        started = clock()
        try:
            guess = choose(list(candidates))
        except OutOfTime:
            return out_of_time()
        except (Exception, SystemExit) as error:
            failure = f"{type(error).__name__}: {error}"[:200]
            return stopped(f"Given {_describe(candidates)}, it raised {failure}")
        finally:
            spent += clock() - started
        if spent > seconds:
            return out_of_time()
        if not isinstance(guess, str) or not game.is_code(guess):
            shown = reprlib.repr(guess)
            return stopped(
                f"Given {_describe(candidates)}, it returned {shown}, which is not a code."
            )
        if guess in candidates:
            needed.append(turn)
        for part in split(game, guess, candidates).values():
            if turn == max_guesses:
                return stopped(f"It did not find the secret {part[0]} in {max_guesses} guesses.")
            positions.append((part, turn + 1))
    return Verdict(len(codes), needed, spent)


def _describe(candidates: list[str]) -> str:
    return repr(candidates) if len(candidates) <= 6 else f"{len(candidates):,} candidates"
