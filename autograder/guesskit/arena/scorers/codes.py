"""List and score the codes of Guess-It and Mastermind."""

import re
from itertools import permutations, product
from operator import eq
from typing import NamedTuple

EXERCISES = {
    "is_code": ["is_valid_code"],
    "codes": ["all_codes"],
    "peg_score": ["score_guess", "score_pegs"],
    "distinct_score": ["score_guess"],
    "format_score": ["format_score"],
}

Score = tuple[int, int]


class CodeGame(NamedTuple):
    """The rules that say which strings are codes. The defaults are those of Guess-It."""

    length: int = 4
    symbols: str = "0123456789"
    repeats: bool = False
    leading_zero: bool = False

    def is_code(self, text: str) -> bool:
        return (
            len(text) == self.length
            and set(text) <= set(self.symbols)
            and (self.repeats or len(set(text)) == self.length)
            and (self.leading_zero or text[0] != "0")
        )

    def codes(self) -> list[str]:
        """Return every code, in the order of `symbols`."""
        rows = (
            product(self.symbols, repeat=self.length)
            if self.repeats
            else permutations(self.symbols, self.length)
        )
        return ["".join(row) for row in rows if self.leading_zero or row[0] != "0"]


def peg_score(guess: str, secret: str) -> Score:
    """Return how many symbols of a guess are in their place, and how many belong elsewhere."""
    placed = sum(map(eq, guess, secret))
    return placed, sum(min(guess.count(s), secret.count(s)) for s in set(guess)) - placed


def distinct_score(guess: str, secret: str) -> Score:
    """Return the same as `peg_score`, but faster, for codes in which no symbol repeats."""
    placed = elsewhere = place = 0
    for symbol in guess:
        if symbol in secret:
            if symbol == secret[place]:
                placed += 1
            else:
                elsewhere += 1
        place += 1  # noqa: SIM113 - enumerate() is slower, and strategies call this very often
    return placed, elsewhere


def format_score(plus: int, minus: int) -> str:
    return "+" * plus + "-" * minus


def parse_score(text: str, length: int) -> Score | None:
    """Read a score such as `++-` or `2 1`, or return None. An empty line or `0` means (0, 0)."""
    text = text.strip().replace("−", "-").replace("–", "-")
    if text == "0":
        return 0, 0
    if numbers := re.fullmatch(r"\(?([0-9]{1,2})[\s,]+([0-9]{1,2})\)?", text):
        score = int(numbers[1]), int(numbers[2])
    elif re.fullmatch(r"[-+\s]*", text):
        score = text.count("+"), text.count("-")
    else:
        return None
    return score if sum(score) <= length else None
