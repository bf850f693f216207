"""Comprehensions: terse code, with unlabelled output."""

import random

from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPES


def random_arrangement():
    return random.sample(SHAPES, len(SHAPES))


def find_position(shape, arrangement):
    return next(i for i, s in enumerate(arrangement) if s == shape)


def parse_guess(text):
    letters = [c for c in text.lower() if c not in " ,"]
    return letters if sorted(letters) == sorted(SHAPES) else None


def check_guess(player_guess, secret_arrangement):
    gaps = [abs(i - find_position(s, secret_arrangement)) for i, s in enumerate(player_guess)]
    return [("correct", "adjacent", "wrong")[min(gap, 2)] for gap in gaps]


def check_guess_examples():
    turns = [SHAPES[k:] + SHAPES[:k] for k in range(len(SHAPES))]
    odd = [SHAPES[::-1], SHAPES[::2] + SHAPES[1::2], [SHAPES[1], SHAPES[0], *SHAPES[2:]]]
    names = {0: "correct", 1: "adjacent", -1: "adjacent"}
    return [
        [g, s, [names.get(s.index(x) - g.index(x), "wrong") for x in g]]
        for s in (SHAPES[:], SHAPES[1::2] + SHAPES[::2])
        for g in turns + odd
    ]


def apply_penalty(warnings_remaining, guesses_remaining):
    return max(warnings_remaining - 1, 0), guesses_remaining - (warnings_remaining == 0)


def shape_game():
    print(f"Hi {input('Name? ')}!")
    secret, warnings, left = random_arrangement(), MAX_WARNINGS, MAX_GUESSES
    while left:
        guess = parse_guess(input("> "))
        if not guess:
            warnings, left = apply_penalty(warnings, left)
            print("Invalid.")
            continue
        left -= 1
        print(check_guess(guess, secret))
        if guess == secret:
            print("".join(secret), "in", MAX_GUESSES - left)
            return
    print("It was", "".join(secret))


def possible_arrangements(candidates, guess, marks):
    return [c for c in candidates if check_guess(guess, c) == list(marks)]
