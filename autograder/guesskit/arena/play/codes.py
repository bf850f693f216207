"""Play Guess-It or Mastermind, in which the player looks for the computer's code."""

import random

from guesskit.arena import NotReleasedError
from guesskit.arena.games import GAMES, validate_game
from guesskit.arena.play.game import (
    CLOSE,
    BoardRow,
    Comparison,
    InvalidEntryError,
    SoloGame,
    strip_separators,
)
from guesskit.arena.scorers.codes import CodeGame, format_score, peg_score

SCORING = "A guess scores `+` for each digit in its place, and `-` for each that belongs elsewhere."
_MASTERMIND_GUESSES = 10


class CodeBreaking(SoloGame):
    """A game of Guess-It or Mastermind, in which the computer holds the code."""

    noun = "code"
    tip = (
        "before you guess a code, pretend that it is the secret. Would your earlier guesses have "
        "got the scores that they did? If not, it cannot be the secret."
    )

    def __init__(self, rules: CodeGame, max_guesses: int, rng: random.Random) -> None:
        codes = validate_game(rules).codes()
        super().__init__(codes, rng.choice(codes), max_guesses)
        self.rules = rules
        self.title = "Mastermind" if rules.repeats else "Guess-It"

    @property
    def instructions(self) -> str:
        return f"Find my code: {describe_codes(self.rules)}. {SCORING}"

    def read(self, text: str) -> str:
        return read_code(self.rules, text)

    def answer(self, turn: int, guess: str, secret: str) -> str:
        return format_score(*peg_score(guess, secret))

    def _announce(self, row: BoardRow) -> str:
        return f"Score: {row.answer or 'no match'}"

    def _compare_with_best(self, turn: int, secrets: list[str]) -> Comparison | None:
        """Compare how many of the secrets each guess leaves on average."""
        try:
            from guesskit.arena.strategies import next_guess, sum_of_squares
        except NotReleasedError:  # The strategies are the answers to the solver's lesson.
            return None
        earlier = [(row.guess, peg_score(row.guess, self.secret)) for row in self.rows[:turn]]
        best = next_guess(self.rules, "expected", earlier, random.Random())
        least, yours = (
            sum_of_squares(self.rules, g, secrets) for g in (best, self.rows[turn].guess)
        )
        gain = "ruled out more codes, on average"
        return Comparison(best if least < yours else None, gain, yours <= least * CLOSE)


def mastermind(rng: random.Random) -> CodeBreaking:
    return CodeBreaking(GAMES["mastermind"], _MASTERMIND_GUESSES, rng)


def describe_codes(rules: CodeGame) -> str:
    span = f"from {rules.symbols[0]} to {rules.symbols[-1]}"
    if rules.repeats:
        return f"{rules.length} digits {span}, which may repeat"
    return f"{rules.length} different digits" + ("" if rules.leading_zero else ", the first not 0")


def read_code(rules: CodeGame, text: str) -> str:
    code = strip_separators(text)
    if not rules.is_code(code):
        raise InvalidEntryError(f"A code is {describe_codes(rules)}.")
    return code
