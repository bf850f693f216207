"""Global state: flags and counters at module level, and exit() at the end."""

import random

from guesskit.given.warmer_colder import *

secret = 0
attempts_left = 0
last = None
tried = []


def get_hint(guess, previous_guess, secret_number):
    new = guess - secret_number
    if new < 0:
        new = -new
    old = previous_guess - secret_number
    if old < 0:
        old = -old
    if new < old:
        answer = "Warmer"
    elif new > old:
        answer = "Colder"
    else:
        answer = "Same Distance"
    return answer


def get_hint_examples():
    z = LOWEST
    return [
        [z + 5, z + 1, z + 14, "Warmer"],
        [z + 1, z + 5, z + 14, "Colder"],
        [z + 12, z + 18, z + 3, "Warmer"],
        [z + 18, z + 12, z + 3, "Colder"],
        [z + 11, z + 2, z + 9, "Warmer"],
        [z + 2, z + 11, z + 9, "Colder"],
        [z + 8, z + 19, z + 9, "Warmer"],
        [z + 19, z + 8, z + 9, "Colder"],
        [z + 4, z + 14, z + 9, "Same Distance"],
        [z + 14, z + 4, z + 9, "Same Distance"],
        [z + 9, z + 10, z + 9, "Warmer"],
        [z + 10, z + 9, z + 9, "Colder"],
        [z + 5, z + 14, z + 9, "Warmer"],
        [z + 14, z + 5, z + 9, "Colder"],
        [z, z + 19, z + 10, "Colder"],
        [z + 19, z, z + 10, "Warmer"],
    ]


def is_valid_guess(guess, guessed_numbers):
    if guess < LOWEST or guess > HIGHEST:
        return False
    for number in guessed_numbers:
        if number == guess:
            return False
    return True


def reset():
    global secret, attempts_left, last, tried
    random.seed()
    secret = random.randint(LOWEST, HIGHEST)
    attempts_left = MAX_ATTEMPTS
    last = None
    tried = []


def number_guessing_game():
    global attempts_left, last
    reset()
    print("I am thinking of a number between", LOWEST, "and", HIGHEST)
    won = False
    while attempts_left > 0 and not won:
        print("You have", attempts_left, "attempts left")
        print("Enter a number:")
        entry = input().strip()
        if not entry.isdigit():
            print("Incorrect input, that is not a number")
        elif not is_valid_guess(int(entry), tried):
            print("Incorrect input, you cannot use that number")
        else:
            guess = int(entry)
            tried.append(guess)
            attempts_left = attempts_left - 1
            if guess == secret:
                won = True
            elif last is None:
                print("Incorrect")
            else:
                print("Incorrect. Hint: " + get_hint(guess, last, secret))
            last = guess
    if won:
        print("Correct! The number was", secret, "and you needed", len(tried), "attempts")
    else:
        print("Game over! The number was", secret)
    exit()


def narrow(candidates, guess, previous_guess, hint):
    kept = list(candidates)
    for number in candidates:
        if get_hint(guess, previous_guess, number) != hint:
            kept.remove(number)
    return kept
