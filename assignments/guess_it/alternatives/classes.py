"""Classes: named tuples, a Game object with its own random.Random, and a regular expression."""

import random
import re
from collections import namedtuple

from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES

Score = namedtuple("Score", "plus minus")
Pegs = namedtuple("Pegs", "black white")
Example = namedtuple("Example", "guess secret answer")
PATTERN = re.compile(rf"(?!0)(?!.*(.).*\1)[0-9]{{{CODE_LENGTH}}}")


def is_valid_code(code: str) -> bool:
    return PATTERN.fullmatch(code) is not None


def all_codes():
    return tuple(filter(is_valid_code, map(str, range(10**CODE_LENGTH))))


def score_guess(guess: str, secret: str) -> Score:
    places = [secret.find(digit) for digit in guess]
    plus = sum(1 for i, place in enumerate(places) if place == i)
    minus = sum(1 for i, place in enumerate(places) if place not in (i, -1))
    return Score(plus, minus)


def format_score(plus: int, minus: int) -> str:
    return ("+" * plus).ljust(plus + minus, "-")


class Game:
    def __init__(self):
        self.chance = random.Random()
        self.turns = []
        self.secret = "0"
        while self.secret[0] == "0":
            self.secret = "".join(self.chance.sample("0123456789", CODE_LENGTH))

    def read(self):
        while True:
            try:
                text = input(f"[{len(self.turns) + 1}/{MAX_GUESSES}] code> ").strip()
                if not is_valid_code(text):
                    raise ValueError(f"{text!r} is not a {CODE_LENGTH}-digit code")
                return text
            except ValueError as error:
                print(f"Error: {error}")

    def play(self):
        while len(self.turns) < MAX_GUESSES:
            guess = self.read()
            self.turns.append(guess)
            plus, minus = score_guess(guess, self.secret)
            print(f"SCORE: {format_score(plus, minus)}  ({plus} in place, {minus} elsewhere)")
            if guess == self.secret:
                return True
        return False


def guess_it_game():
    game = Game()
    if game.play():
        print(f"Solved in {len(game.turns)}/{MAX_GUESSES} guesses.")
    else:
        print(f"Unlucky! secret={game.secret}")
    return game


def score_pegs(guess: str, secret: str) -> Pegs:
    misses = [(g, s) for g, s in zip(guess, secret) if g != s]
    spare = [s for _, s in misses]
    for colour, _ in misses:
        if colour in spare:
            spare.remove(colour)
    return Pegs(len(guess) - len(misses), len(misses) - len(spare))


def score_pegs_examples():
    answers = {
        Pegs(0, 0): ["1122 3344"],
        Pegs(0, 1): ["1123 4415", "4415 1123", "1222 3111"],
        Pegs(0, 2): ["1123 4411", "1223 3111"],
        Pegs(0, 4): ["1122 2211", "1234 4321"],
        Pegs(1, 0): ["1111 2134", "2134 1111", "1123 4156", "1233 4453"],
        Pegs(1, 1): ["1123 1415", "2212 1234"],
        Pegs(1, 2): ["1122 2111"],
        Pegs(2, 2): ["1112 2111"],
        Pegs(3, 0): ["1112 1111"],
        Pegs(4, 0): ["1221 1221"],
    }
    return [Example(*row.split(), pegs) for pegs, rows in answers.items() for row in rows]
