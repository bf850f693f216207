"""Homework 1 - number guessing game"""
from random import randint

MAX_ATTEMPTS = 7


def get_hint(guess, previous_guess, secret_number):
    """Compare the new guess with the old one."""
    new = abs(secret_number - guess)
    old = abs(secret_number - previous_guess)
    if new == old:
        return "Same Distance"
    return "Warmer" if new < old else "Colder"


def is_valid_guess(guess, guessed_numbers):
    return 1 <= guess <= 100 and guess not in guessed_numbers


def narrow(candidates, guess, previous_guess, hint):
    return [c for c in candidates if get_hint(guess, previous_guess, c) == hint]


def main():
    secret_number = randint(1, 100)
    guessed = []
    while len(guessed) < MAX_ATTEMPTS:
        try:
            guess = int(input(f"Attempt {len(guessed) + 1}/{MAX_ATTEMPTS}: "))
        except ValueError:
            print("Please type a whole number.")
            continue
        if not is_valid_guess(guess, guessed):
            print("Out of range or already tried.")
            continue
        guessed.append(guess)
        if guess == secret_number:
            print(f"Correct! That took {len(guessed)} attempts.")
            return
        if len(guessed) >= 2:
            print("Hint:", get_hint(guess, guessed[-2], secret_number))
    print(f"No attempts left. The number was {secret_number}.")


if __name__ == "__main__":
    main()
