"""Classes: a Game object with its own random.Random, and exceptions for refusals."""

import random
from dataclasses import dataclass, field
from enum import Enum

from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS


class Hint(Enum):
    WARMER = "Warmer"
    COLDER = "Colder"
    SAME = "Same Distance"


class Refused(Exception):
    pass


def get_hint(guess: int, previous_guess: int, secret_number: int) -> str:
    now = (guess - secret_number) ** 2
    before = (previous_guess - secret_number) ** 2
    if now == before:
        return Hint.SAME.value
    return (Hint.WARMER if now < before else Hint.COLDER).value


def get_hint_examples():
    table = {
        Hint.WARMER: [(3, 0, 6), (9, 15, 6), (7, 0, 6), (5, 19, 6), (6, 7, 6), (10, 1, 6)],
        Hint.COLDER: [(0, 3, 6), (15, 9, 6), (0, 7, 6), (19, 5, 6), (7, 6, 6), (1, 10, 6)],
        Hint.SAME: [(0, 12, 6), (12, 0, 6), (14, 16, 15), (19, 11, 15)],
    }
    return [
        (*(LOWEST + n for n in numbers), kind.value)
        for kind, rows in table.items()
        for numbers in rows
    ]


def is_valid_guess(guess: int, guessed_numbers: list) -> bool:
    return guess in set(range(LOWEST, HIGHEST + 1)) - set(guessed_numbers)


@dataclass
class Game:
    secret: int
    guesses: list = field(default_factory=list)

    @property
    def won(self):
        return self.secret in self.guesses

    @property
    def over(self):
        return self.won or len(self.guesses) >= MAX_ATTEMPTS

    def submit(self, text):
        try:
            number = int(text)
        except ValueError:
            raise Refused(f"{text!r} is not a whole number") from None
        if not is_valid_guess(number, self.guesses):
            raise Refused(f"pick a new number in {LOWEST}-{HIGHEST}")
        self.guesses.append(number)

    def hint(self):
        if len(self.guesses) < 2:
            return None
        return get_hint(self.guesses[-1], self.guesses[-2], self.secret)


def number_guessing_game():
    game = Game(random.Random().randint(LOWEST, HIGHEST))
    while not game.over:
        try:
            game.submit(input(f"[{len(game.guesses) + 1}/{MAX_ATTEMPTS}] Your number? "))
        except Refused as reason:
            print(f"Sorry: {reason}.")
            continue
        if (word := game.hint()) and not game.won:
            print(f"HINT: {word.upper()}")
    if game.won:
        print(f"Solved in {len(game.guesses)}/{MAX_ATTEMPTS} attempts.")
    else:
        print(f"Unlucky! secret={game.secret}")
    return game.won


def narrow(candidates, guess, previous_guess, hint):
    return tuple(filter(lambda n: get_hint(guess, previous_guess, n) == hint, candidates))
