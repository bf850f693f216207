"""Warmer or colder: find the secret number from hints about your last two guesses."""

import random

from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS


def get_hint(guess, previous_guess, secret_number):
    """Compare a guess with the previous one: return "Warmer", "Colder" or "Same Distance"."""
    distance = abs(guess - secret_number)
    previous_distance = abs(previous_guess - secret_number)
    if distance < previous_distance:
        return "Warmer"
    if distance > previous_distance:
        return "Colder"
    return "Same Distance"


def get_hint_examples():
    """Return a list of examples, each one [guess, previous_guess, secret_number, hint]."""
    return [
        [LOWEST + 8, LOWEST + 2, LOWEST + 9, "Warmer"],  # both guesses below the secret
        [LOWEST + 15, LOWEST + 11, LOWEST + 9, "Colder"],  # both above it
        [LOWEST + 11, LOWEST + 7, LOWEST + 9, "Same Distance"],  # a tie, one on each side
        [LOWEST + 10, LOWEST + 4, LOWEST + 9, "Warmer"],  # jumps over it, and lands closer
        [LOWEST + 15, LOWEST + 7, LOWEST + 9, "Colder"],  # jumps over it, and lands further away
    ]


def is_valid_guess(guess, guessed_numbers):
    """Return True if the integer guess is from LOWEST to HIGHEST and was not guessed before."""
    return LOWEST <= guess <= HIGHEST and guess not in guessed_numbers


def ask_for_guess(guessed_numbers):
    """Keep asking until the player types a valid guess, and return it as an integer."""
    while True:
        text = input("Your guess: ").strip()
        if not text.isdecimal():
            print("Please type a whole number.")
        elif not is_valid_guess(int(text), guessed_numbers):
            print(f"Please choose a new number from {LOWEST} to {HIGHEST}.")
        else:
            return int(text)


def number_guessing_game():
    """Play one game of warmer or colder, with input() and print()."""
    secret_number = random.randint(LOWEST, HIGHEST)
    guessed_numbers = []
    print(f"I have a number from {LOWEST} to {HIGHEST}. You have {MAX_ATTEMPTS} attempts.")

    while len(guessed_numbers) < MAX_ATTEMPTS:
        guess = ask_for_guess(guessed_numbers)
        guessed_numbers.append(guess)
        if guess == secret_number:
            print(f"You found it! Attempts: {len(guessed_numbers)}")
            return
        if len(guessed_numbers) == 1:
            print("Not that one.")
        else:
            print("Hint:", get_hint(guess, guessed_numbers[-2], secret_number))

    print(f"No attempts left. My number was {secret_number}.")


def narrow(candidates, guess, previous_guess, hint):
    """Return a new list of the candidates that, as the secret, would have given this hint."""
    remaining = []
    for candidate in candidates:
        if get_hint(guess, previous_guess, candidate) == hint:
            remaining.append(candidate)
    return remaining


if __name__ == "__main__":
    number_guessing_game()
