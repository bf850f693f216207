"""Play warmer or colder, in which the player looks for a secret number."""

import random
import re

from guesskit.arena.play.game import CLOSE, FOUND, BoardRow, Comparison, InvalidEntryError, SoloGame
from guesskit.arena.scorers.warmer_colder import warmth
from guesskit.arena.solvers.warmer_colder import planner

NO_HINT = "Not that one"


class WarmerColder(SoloGame):
    """A game of warmer or colder, in which the computer holds the number."""

    title = "Warmer or colder"
    noun = "number"
    tip = (
        "picture the point halfway between your last two guesses. The hint tells you which side of "
        "it the secret is on. So aim that point at the middle of the numbers that are left."
    )

    def __init__(self, lowest: int, highest: int, max_attempts: int, rng: random.Random) -> None:
        self.numbers = range(lowest, highest + 1)
        secrets = list(map(str, self.numbers))
        super().__init__(secrets, rng.choice(secrets), max_attempts)
        self.lowest, self.highest = lowest, highest

    @property
    def instructions(self) -> str:
        return (
            f"Find my number, from {self.lowest} to {self.highest}. From your second guess on, I "
            "say whether you are warmer (closer) or colder than with the guess before."
        )

    def read(self, text: str) -> str:
        if not re.fullmatch(r"[-+]?[0-9]{1,20}", text) or str(int(text)) not in self.secrets:
            raise InvalidEntryError(f"Type a whole number from {self.lowest} to {self.highest}.")
        guess = str(int(text))
        if any(row.guess == guess for row in self.rows):
            raise InvalidEntryError(f"You have tried {guess} already.")
        return guess

    def answer(self, turn: int, guess: str, secret: str) -> str:
        if guess == secret:
            return FOUND
        return warmth(int(guess), int(self.rows[turn - 1].guess), int(secret)) if turn else NO_HINT

    def _announce(self, row: BoardRow) -> str:
        return f"{NO_HINT}." if row.answer == NO_HINT else f"Hint: {row.answer}"

    def _compare_with_best(self, turn: int, secrets: list[str]) -> Comparison:
        """Compare how many of the secrets each guess wins, with best play afterwards."""
        *earlier, guess = [int(row.guess) for row in self.rows[: turn + 1]]
        position = [int(secret) for secret in secrets], earlier, self.max_guesses - turn
        plan = planner(self.lowest, self.highest)
        best, yours = plan.outlook(*position), plan.outlook(*position, guess)
        better = str(best.guess) if best.wins > yours.wins else None
        is_close = best.wins <= yours.wins * CLOSE
        return Comparison(better, "given you a better chance to win", is_close)
