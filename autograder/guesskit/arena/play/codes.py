"""Guess-It and Mastermind, with the computer holding the code."""

import random
from importlib.util import find_spec

from guesskit.arena import NotReleasedError
from guesskit.arena.games import GAMES, validate_game
from guesskit.arena.play.game import BoardRow, InvalidEntryError, SoloGame, squeezed
from guesskit.arena.scorers.codes import CodeGame, format_score, peg_score

SCORING = "A guess scores `+` for each digit in its place, and `-` for each that belongs elsewhere."
_MASTERMIND_GUESSES = 10


class CodeBreaking(SoloGame):
    noun = "code"

    def __init__(self, game: CodeGame, max_guesses: int, rng: random.Random) -> None:
        codes = validate_game(game).codes()
        super().__init__(codes, rng.choice(codes), max_guesses)
        self.game = game
        self.title = "Mastermind" if game.repeats else "Guess-It"

    @property
    def rules(self) -> str:
        return f"Find my code: {describe(self.game)}. {SCORING}"

    def read(self, text: str) -> str:
        return read_code(self.game, text)

    def answer(self, turn: int, guess: str, secret: str) -> str:
        return format_score(*peg_score(guess, secret))

    def _tell(self, row: BoardRow) -> str:
        return f"Score: {row.answer or 'no match'}"

    def _compare(self, turn: int, secrets: list[str]) -> list[str]:
        guess = self.rows[turn].guess
        yours = self._split("Your guess", turn, guess, secrets)
        try:
            from guesskit.arena.strategies import next_guess, sum_of_squares
        except NotReleasedError:
            return [yours, "From the solver's lesson on, I also show the best guess."]
        earlier = [(row.guess, peg_score(row.guess, self.secret)) for row in self.rows[:turn]]
        best = next_guess(self.game, "expected", earlier, random.Random())
        complete = find_spec("numpy") is not None  # without it, the lookahead tries only some codes
        if sum_of_squares(self.game, best, secrets) < sum_of_squares(self.game, guess, secrets):
            label = "The best split" if complete else "A better split"
            return [yours, self._split(label, turn, best, secrets)]
        if len(secrets) == 1 and guess != best:
            return [yours, "Only one code was left, and your guess was not it."]
        return [yours, "No guess leaves fewer." if complete else "I found none that leaves fewer."]


def mastermind(rng: random.Random) -> CodeBreaking:
    return CodeBreaking(GAMES["mastermind"], _MASTERMIND_GUESSES, rng)


def describe(game: CodeGame) -> str:
    span = f"from {game.symbols[0]} to {game.symbols[-1]}"
    if game.repeats:
        return f"{game.length} digits {span}, which may repeat"
    return f"{game.length} different digits" + ("" if game.leading_zero else ", the first not 0")


def read_code(game: CodeGame, text: str) -> str:
    code = squeezed(text)
    if not game.is_code(code):
        raise InvalidEntryError(f"A code is {describe(game)}.")
    return code
