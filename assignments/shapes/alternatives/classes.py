"""Classes: Row and Game objects, SystemRandom, tuples, and sys.exit() at the end."""

import random
import re
import sys
from collections import Counter

from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPES

CHANCE = random.SystemRandom()


class Row:
    def __init__(self, letters):
        self.letters = list(letters)

    def __str__(self):
        return " ".join(self.letters).upper()

    def mark(self, place, shape):
        match abs(find_position(shape, self.letters) - place):
            case 0:
                return "correct"
            case 1:
                return "adjacent"
            case _:
                return "wrong"


def random_arrangement():
    letters = SHAPES.copy()
    CHANCE.shuffle(letters)
    return letters


def find_position(shape, arrangement):
    return {letter: place for place, letter in enumerate(arrangement)}[shape]


def parse_guess(text):
    letters = re.sub(r"[\s,]+", "", text).casefold()
    if Counter(letters) != Counter(SHAPES):
        return None
    return list(letters)


def check_guess(player_guess, secret_arrangement):
    row = Row(secret_arrangement)
    return tuple(row.mark(place, shape) for place, shape in enumerate(player_guess))


def check_guess_examples():
    chance = random.Random(3)
    turned = SHAPES[1:] + SHAPES[:1]
    pairs = [(SHAPES[:], turned), (turned, SHAPES[:]), (turned, turned)]
    while len(pairs) < 20:
        pairs.append((chance.sample(SHAPES, len(SHAPES)), chance.sample(SHAPES, len(SHAPES))))
    words = {0: "correct", 1: "adjacent"}
    return tuple(
        (g, s, tuple(words.get(abs(s.index(x) - i), "wrong") for i, x in enumerate(g)))
        for g, s in pairs
    )


def apply_penalty(warnings_remaining, guesses_remaining):
    if warnings_remaining <= 0:
        return (0, guesses_remaining - 1)
    return (warnings_remaining - 1, guesses_remaining)


class Game:
    def __init__(self, player):
        self.player = player
        self.secret = Row(random_arrangement())
        self.warnings = MAX_WARNINGS
        self.guesses = MAX_GUESSES
        self.won = False

    def take(self, text):
        guess = parse_guess(text)
        if guess is None:
            self.warnings, self.guesses = apply_penalty(self.warnings, self.guesses)
            return f"Something is wrong with that entry. Warnings left: {self.warnings}"
        self.guesses -= 1
        marks = check_guess(guess, self.secret.letters)
        self.won = set(marks) == {"correct"}
        return "MARKS: " + " | ".join(mark.title() for mark in marks)

    def ending(self):
        if self.won:
            used = MAX_GUESSES - self.guesses
            return f"{self.player} wins with {self.secret} on attempt {used} of {MAX_GUESSES}."
        return f"{self.player} loses. Solution: {self.secret}"


def shape_game():
    game = Game(input("Player: ").strip())
    print(f"*** {game.player} against the computer ***")
    while game.guesses > 0 and not game.won:
        print(game.take(input(f"Order the letters {'/'.join(SHAPES)}: ")))
    print(game.ending())
    sys.exit(0)


def possible_arrangements(candidates, guess, marks):
    return tuple(c for c in candidates if tuple(check_guess(guess, c)) == tuple(marks))
