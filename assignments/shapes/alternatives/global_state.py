"""Global state: find_position(shape) and check_guess() read globals, and the trace stays in."""

import random

from guesskit.given.shapes import *

secret_arrangement = []
player_guess = []
guesses_remaining = MAX_GUESSES
warnings_remaining = MAX_WARNINGS


def random_arrangement():
    row = []
    while len(row) < len(SHAPES):
        shape = SHAPES[random.randint(1, len(SHAPES)) - 1]
        if shape not in row:
            row.append(shape)
    return row


def find_position(shape):
    for i in range(len(secret_arrangement)):
        if secret_arrangement[i] == shape:
            return i
    return -1


def parse_guess(text):
    letters = []
    for character in text:
        if character != " " and character != ",":
            letters.append(character.lower())
    for letter in letters:
        if letter not in SHAPES:
            return None
    if len(letters) != len(SHAPES):
        return None
    for shape in SHAPES:
        if shape not in letters:
            return None
    return letters


def check_guess():
    marks = []
    for i in range(len(player_guess)):
        position = find_position(player_guess[i])
        if position == i:
            marks.append("correct")
        elif position == i - 1 or position == i + 1:
            marks.append("adjacent")
        else:
            marks.append("wrong")
    return marks


def check_guess_examples():
    a, b, c, d = SHAPES[:4]
    rest = SHAPES[4:]
    n = len(SHAPES)
    C, A, W = "correct", "adjacent", "wrong"
    same = [C] * len(rest)
    return [
        [[a, b, c, d] + rest, [a, b, c, d] + rest, [C, C, C, C] + same],
        [[b, a, c, d] + rest, [a, b, c, d] + rest, [A, A, C, C] + same],
        [[c, b, a, d] + rest, [a, b, c, d] + rest, [W, C, W, C] + same],
        [[b, c, a, d] + rest, [a, b, c, d] + rest, [A, A, W, C] + same],
        [[a, b, c, d] + rest, [b, c, a, d] + rest, [W, A, A, C] + same],
        [[d, c, b, a] + rest, [a, b, c, d] + rest, [W, A, A, W] + same],
        [rest + [a, b, d, c], rest + [a, b, c, d], same + [C, C, A, A]],
        [rest + [d, a, c, b], rest + [c, d, b, a], same + [A, W, W, A]],
        [SHAPES[1:] + [a], list(SHAPES), [A] * (n - 1) + [W]],
        [list(SHAPES), SHAPES[1:] + [a], [W] + [A] * (n - 1)],
        [SHAPES[2:] + [a, b], list(SHAPES), [W] * n],
    ]


def apply_penalty(warnings_remaining, guesses_remaining):
    if warnings_remaining > 0:
        warnings_remaining = warnings_remaining - 1
    else:
        guesses_remaining = guesses_remaining - 1
    return warnings_remaining, guesses_remaining


def shape_game():
    global secret_arrangement, player_guess, guesses_remaining, warnings_remaining
    name = input("Please enter your name: ")
    print("Welcome to the game, " + name + "!")
    secret_arrangement = random_arrangement()
    guesses_remaining = MAX_GUESSES
    warnings_remaining = MAX_WARNINGS
    won = False
    while guesses_remaining > 0 and not won:
        print("You have", guesses_remaining, "guesses and", warnings_remaining, "warnings left.")
        player_guess = parse_guess(input("Please enter your guess: "))
        if player_guess is None:
            print("Oops! That is not a valid guess.")
            warnings_remaining, guesses_remaining = apply_penalty(
                warnings_remaining, guesses_remaining
            )
        else:
            guesses_remaining = guesses_remaining - 1
            print("Marks:", check_guess())
            won = player_guess == secret_arrangement
        print("TRACE", player_guess, guesses_remaining, warnings_remaining)
    if won:
        print("Congratulations! The arrangement was", secret_arrangement)
        print("Number of attempts:", MAX_GUESSES - guesses_remaining)
    else:
        print("You ran out of guesses. The arrangement was", secret_arrangement)


def possible_arrangements(candidates, guess, marks):
    global secret_arrangement, player_guess
    saved = secret_arrangement, player_guess
    kept = []
    player_guess = guess
    for secret_arrangement in candidates:
        if check_guess() == list(marks):
            kept.append(secret_arrangement)
    secret_arrangement, player_guess = saved
    return kept
