"""Recursion: turns and retries are calls, and the game reseeds from the clock."""

import random
import time

from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS


def distance(a, b):
    return distance(b, a) if a < b else a - b


def get_hint(guess, previous_guess, secret_number):
    change = distance(guess, secret_number) - distance(previous_guess, secret_number)
    if change == 0:
        return "Same Distance"
    return "Warmer" if change < 0 else "Colder"


def both_ways(rows):
    if not rows:
        return ()
    near, far, secret = (LOWEST + n for n in rows[0][:3])
    there, back = ("Same Distance", "Same Distance") if rows[0][3] else ("Warmer", "Colder")
    return ((near, far, secret, there), (far, near, secret, back)) + both_ways(rows[1:])


def get_hint_examples():
    return both_ways(
        [
            (5, 1, 14, False),
            (6, 16, 2, False),
            (12, 1, 9, False),
            (7, 19, 9, False),
            (4, 5, 4, False),
            (6, 13, 9, False),
            (19, 0, 10, False),
            (3, 15, 9, True),
            (17, 19, 18, True),
        ]
    )


def is_valid_guess(guess, guessed_numbers):
    if not guessed_numbers:
        return LOWEST <= guess <= HIGHEST
    return guess != guessed_numbers[0] and is_valid_guess(guess, guessed_numbers[1:])


def ask(history):
    try:
        number = int(input(f"Attempt {len(history) + 1} of {MAX_ATTEMPTS}: "))
    except ValueError:
        print("Digits only, please.")
        return ask(history)
    if is_valid_guess(number, history):
        return number
    print(f"{number} is out of range, or you have had it already.")
    return ask(history)


def turn(secret, history):
    if len(history) == MAX_ATTEMPTS:
        print("You lose. My number:", secret)
        return
    number = ask(history)
    if history:
        print("hint:", get_hint(number, history[-1], secret))
    if number == secret:
        print("You win. Attempts used:", len(history) + 1)
    else:
        turn(secret, history + [number])


def number_guessing_game():
    random.seed(time.time())
    turn(random.randrange(LOWEST, HIGHEST + 1), [])


def narrow(candidates, guess, previous_guess, hint):
    if len(candidates) <= 1:
        return [c for c in candidates if get_hint(guess, previous_guess, c) == hint]
    half = len(candidates) // 2
    left = narrow(candidates[:half], guess, previous_guess, hint)
    return left + narrow(candidates[half:], guess, previous_guess, hint)
