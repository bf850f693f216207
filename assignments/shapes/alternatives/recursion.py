"""Recursion: every loop is a call, and the marks come on one line each."""

import random

from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPE_NAMES, SHAPES

NAMES = dict(zip(SHAPES, SHAPE_NAMES))


def deal(pile):
    if not pile:
        return []
    i = random.randrange(len(pile))
    return [pile[i]] + deal(pile[:i] + pile[i + 1 :])


def random_arrangement():
    return deal(SHAPES)


def find_position(shape, arrangement):
    return 0 if arrangement[0] == shape else 1 + find_position(shape, arrangement[1:])


def collect(text, found):
    if text == "":
        return found if len(found) == len(SHAPES) else None
    if text[0] not in SHAPES or text[0] in found:
        return None
    return collect(text[1:], found + [text[0]])


def parse_guess(text):
    return collect(text.lower().replace(",", "").replace(" ", ""), [])


def check_guess(player_guess, secret_arrangement, place=0):
    if place == len(player_guess):
        return []
    home = find_position(player_guess[place], secret_arrangement)
    if home == place:
        mark = "correct"
    elif home in (place - 1, place + 1):
        mark = "adjacent"
    else:
        mark = "wrong"
    return [mark] + check_guess(player_guess, secret_arrangement, place + 1)


def orders(pile):
    if not pile:
        return [[]]
    return [[x] + rest for x in pile for rest in orders([y for y in pile if y != x])]


def check_guess_examples():
    every = orders(SHAPES)
    pairs = [(every[i * 37 % len(every)], every[i * i * 11 % len(every)]) for i in range(18)]
    pairs += [(SHAPES[1:] + SHAPES[:1], SHAPES[:]), (SHAPES[:], SHAPES[1:] + SHAPES[:1])]
    words = ["correct", "adjacent"] + ["wrong"] * len(SHAPES)
    return [(g, s, [words[abs(g.index(x) - s.index(x))] for x in g]) for g, s in pairs]


def apply_penalty(warnings_remaining, guesses_remaining):
    if warnings_remaining:
        return [warnings_remaining - 1, guesses_remaining]
    return [0, guesses_remaining - 1]


def show(guess, marks):
    if guess:
        print(f"  {NAMES[guess[0]]} is {marks[0]}")
        show(guess[1:], marks[1:])


def spell(row):
    return ", ".join(NAMES[letter] for letter in row)


def turn(name, secret, warnings, guesses):
    if guesses == 0:
        print(f"Sorry, {name}. The order was {spell(secret)}.")
        return
    guess = parse_guess(input(f"{name}, your order ({guesses} left): "))
    if guess is None:
        print("I cannot use that.")
        turn(name, secret, *apply_penalty(warnings, guesses))
        return
    show(guess, check_guess(guess, secret))
    if guess == secret:
        print(f"Yes, {name}: {spell(secret)}. Attempts: {MAX_GUESSES - guesses + 1}")
    else:
        turn(name, secret, warnings, guesses - 1)


def shape_game():
    random.seed()
    turn(input("Who is playing? "), random_arrangement(), MAX_WARNINGS, MAX_GUESSES)


def possible_arrangements(candidates, guess, marks):
    if len(candidates) <= 1:
        return [c for c in candidates if check_guess(guess, c) == list(marks)]
    evens = possible_arrangements(candidates[::2], guess, marks)
    return evens + possible_arrangements(candidates[1::2], guess, marks)
