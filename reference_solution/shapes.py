"""Shapes in a row: find the secret order from marks that say how close each shape is."""

import random

from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPES


def random_arrangement():
    """Return a new list of the letters in SHAPES, with every order equally likely."""
    arrangement = list(SHAPES)
    random.shuffle(arrangement)
    return arrangement


def find_position(shape, arrangement):
    """Return the index, counted from 0, at which the shape stands in the arrangement."""
    for position in range(len(arrangement)):
        if arrangement[position] == shape:
            return position


def parse_guess(text):
    """Return the typed guess as a list of lower-case letters, or None if it is invalid."""
    letters = list(text.lower().replace(",", "").replace(" ", ""))
    if sorted(letters) != sorted(SHAPES):
        return None
    return letters


def check_guess(player_guess, secret_arrangement):
    """Return a list with "correct", "adjacent" or "wrong" for each shape of the guess."""
    marks = []
    for position in range(len(player_guess)):
        distance = abs(position - find_position(player_guess[position], secret_arrangement))
        if distance == 0:
            marks.append("correct")
        elif distance == 1:
            marks.append("adjacent")
        else:
            marks.append("wrong")
    return marks


def check_guess_examples():
    """Return a list of examples, each one [player_guess, secret_arrangement, marks]."""
    others = len(SHAPES) - 1
    first_moved_to_end = SHAPES[1:] + SHAPES[:1]
    last_moved_to_front = SHAPES[-1:] + SHAPES[:-1]
    first_and_third_swapped = [SHAPES[2], SHAPES[1], SHAPES[0]] + SHAPES[3:]
    return [
        [first_moved_to_end, SHAPES, ["adjacent"] * others + ["wrong"]],
        [last_moved_to_front, SHAPES, ["wrong"] + ["adjacent"] * others],
        [
            first_and_third_swapped,
            SHAPES,
            ["wrong", "correct", "wrong"] + ["correct"] * (others - 2),
        ],
    ]


def apply_penalty(warnings_remaining, guesses_remaining):
    """Return the pair (warnings_remaining, guesses_remaining) after one invalid guess."""
    if warnings_remaining > 0:
        return warnings_remaining - 1, guesses_remaining
    return warnings_remaining, guesses_remaining - 1


def shape_game():
    """Play one game of shapes in a row, with input() and print()."""
    name = input("What is your name? ")
    secret_arrangement = random_arrangement()
    guesses_remaining = MAX_GUESSES
    warnings_remaining = MAX_WARNINGS
    print(f"Hello, {name}! Find my order of these shapes:", " ".join(SHAPES))

    while guesses_remaining > 0:
        print(f"Guesses left: {guesses_remaining}. Warnings left: {warnings_remaining}.")
        player_guess = parse_guess(input("Your guess: "))
        if player_guess is None:
            print("Please use each shape exactly once.")
            warnings_remaining, guesses_remaining = apply_penalty(
                warnings_remaining, guesses_remaining
            )
        else:
            guesses_remaining -= 1
            print("Marks:", " ".join(check_guess(player_guess, secret_arrangement)))
            if player_guess == secret_arrangement:
                print(f"Well done, {name}! The order is", " ".join(secret_arrangement))
                print("Attempts:", MAX_GUESSES - guesses_remaining)
                return

    print(f"No guesses left, {name}. The order was", " ".join(secret_arrangement))


def possible_arrangements(candidates, guess, marks):
    """Return a new list of the candidates that, as the secret, would have given these marks."""
    remaining = []
    for candidate in candidates:
        if check_guess(guess, candidate) == marks:
            remaining.append(candidate)
    return remaining


if __name__ == "__main__":
    shape_game()
