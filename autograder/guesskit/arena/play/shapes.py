"""Play shapes in a row, in which the player looks for a secret order of shapes."""

import random
import re
from collections.abc import Sequence

from guesskit._util.words import count_of
from guesskit.arena.play.game import (
    CLOSE,
    BoardRow,
    Comparison,
    InvalidEntryError,
    InvalidGuess,
    SoloGame,
    strip_separators,
)
from guesskit.arena.scorers.shapes import shape_marks
from guesskit.arena.solvers.shapes import all_orders, best_order, total_guesses


class Shapes(SoloGame):
    """A game of shapes in a row, in which the computer holds the order."""

    title = "Shapes in a row"
    noun = "order"
    tip = (
        "leave each correct shape where it is, move each adjacent one by one place, and move each "
        "wrong one by two places or more."
    )

    def __init__(
        self, shape_names: Sequence[str], max_guesses: int, max_warnings: int, rng: random.Random
    ) -> None:
        self.shape_names = shape_names
        self.letters = [name[0] for name in shape_names]
        orders = all_orders(self.letters)
        super().__init__(orders, rng.choice(orders), max_guesses)
        self.warnings = max_warnings

    @property
    def instructions(self) -> str:
        return (
            f"Find my order of these shapes: {', '.join(self.shape_names)}. Type their first "
            f"letters, such as {self.secrets[0]}. Each gets a mark: correct (in its place), "
            "adjacent (one place off) or wrong."
        )

    @property
    def prompt(self) -> str:
        return f"{super().prompt} ({count_of(self.warnings, 'warning')} left)"

    def read(self, text: str) -> str:
        letter_of = {name: name[0] for name in self.shape_names}
        guess = strip_separators(
            re.sub(r"\w+", lambda word: letter_of.get(word[0], word[0]), text.lower())
        )
        if not set(guess) <= set(self.letters):
            raise InvalidEntryError(f"The only shapes are {' '.join(self.letters)}.")
        if len(guess) != len(self.letters):
            raise InvalidEntryError(f"A guess has {len(self.letters)} shapes.")
        if len(set(guess)) != len(guess):
            raise InvalidEntryError("Use each shape once.")
        return guess

    def answer(self, turn: int, guess: str, secret: str) -> str:
        return " ".join(shape_marks(guess, secret))

    def _announce(self, row: BoardRow) -> str:
        return f"Marks: {row.answer}"

    def _play(self, text: str) -> list[str]:
        try:
            return super()._play(text)
        except InvalidEntryError as error:
            if self.warnings:
                self.warnings -= 1
                return [f"{error} That costs a warning."]
            self.history[-1] = InvalidGuess(text, str(error), used_a_guess=True)
            return [f"{error} With no warning left, that costs a guess.", *self._ending()]

    def _compare_with_best(self, turn: int, secrets: list[str]) -> Comparison:
        """Compare how many guesses it takes to find each of the secrets, with best play."""
        orders = tuple(secrets)
        best = best_order(orders)
        least, yours = total_guesses(best, orders), total_guesses(self.rows[turn].guess, orders)
        gain = "found the secret sooner, on average"
        return Comparison(best if least < yours else None, gain, yours <= least * CLOSE)
