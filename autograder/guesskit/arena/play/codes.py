"""Play Guess-It or Mastermind, in which the player looks for the computer's code."""

import random
from importlib.util import find_spec

from guesskit.arena import NotReleasedError
from guesskit.arena.games import GAMES, validate_game
from guesskit.arena.play.game import BoardRow, InvalidEntryError, SoloGame, strip_separators
from guesskit.arena.scorers.codes import CodeGame, format_score, peg_score

SCORING = "A guess scores `+` for each digit in its place, and `-` for each that belongs elsewhere."
_MASTERMIND_GUESSES = 10


class CodeBreaking(SoloGame):
    """A game of Guess-It or Mastermind, in which the computer holds the code."""

    noun = "code"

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

    def _review_guess(self, turn: int, secrets: list[str]) -> list[str]:
        guess = self.rows[turn].guess
        yours = self._describe_split("Your guess", turn, guess, secrets)
        try:
            from guesskit.arena.strategies import next_guess, sum_of_squares
        except NotReleasedError:
            return [yours, "From the solver's lesson on, I also show the best guess."]
        earlier = [(row.guess, peg_score(row.guess, self.secret)) for row in self.rows[:turn]]
        best = next_guess(self.rules, "expected", earlier, random.Random())
        complete = find_spec("numpy") is not None  # Without NumPy, only some codes are tried.
        if sum_of_squares(self.rules, best, secrets) < sum_of_squares(self.rules, guess, secrets):
            label = "The best guess" if complete else "A better guess"
            return [yours, self._describe_split(label, turn, best, secrets)]
        return [yours, "No guess leaves fewer." if complete else "I found none that leaves fewer."]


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
