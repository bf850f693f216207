"""Chatty: a legend, colours, traces, pauses, a cleared screen and a history board."""

import random
import time

from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS

COLOURS = {"Warmer": "\033[91m", "Colder": "\033[94m", "Same Distance": "\033[93m"}
RESET = "\033[0m"


def get_hint(guess, previous_guess, secret_number):
    print("DEBUG comparing", guess, "with", previous_guess)
    if abs(secret_number - guess) > abs(secret_number - previous_guess):
        return "Colder"
    elif abs(secret_number - guess) == abs(secret_number - previous_guess):
        return "Same Distance"
    else:
        return "Warmer"


def get_hint_examples():
    text = """
        4 2 8 W, 2 4 8 C, 10 17 8 W, 17 10 8 C, 9 0 8 W, 0 9 8 C, 7 19 8 W, 19 7 8 C, 8 9 8 W,
        9 8 8 C, 3 13 8 S, 13 3 8 S, 7 9 8 S, 14 1 8 W, 1 14 8 C, 1 2 0 W, 17 18 19 C
    """
    words = {"W": "Warmer", "C": "Colder", "S": "Same Distance"}
    examples = []
    for row in text.split(","):
        *numbers, letter = row.split()
        examples.append([LOWEST + int(n) for n in numbers] + [words[letter]])
    print("Made", len(examples), "examples")
    return examples


def is_valid_guess(guess, guessed_numbers):
    print("DEBUG checking", guess, "against", guessed_numbers)
    if guess in guessed_numbers:
        return False
    return not (guess > HIGHEST or guess < LOWEST)


def number_guessing_game():
    print("\033[2J\033[H" + "=" * 40)
    print("🔥 WARMER OR COLDER 🧊")
    print(f"Find my number ({LOWEST} to {HIGHEST}) in {MAX_ATTEMPTS} attempts.")
    print("  Warmer        = closer than last time")
    print("  Colder        = further than last time")
    print("  Same Distance = neither")
    input("Press Enter to continue...")
    secret = LOWEST + int(random.random() * (HIGHEST - LOWEST + 1))
    guesses = []
    board = []
    while True:
        print("Lives:", "♥" * (MAX_ATTEMPTS - len(guesses)))
        try:
            guess = int(input("\033[1mYour guess ➜ \033[0m"))
        except ValueError:
            print("🤔 That is no number. It's free, try again!")
            continue
        if not is_valid_guess(guess, guesses):
            print("🚫 Not allowed. It's free, try again!")
            continue
        guesses.append(guess)
        print("Thinking", end="", flush=True)
        for _ in range(3):
            time.sleep(0.4)
            print(".", end="", flush=True)
        print("\033[2J\033[H")
        if guess == secret:
            print(f"🎉 YES! You found it in \033[92m{len(guesses)}{RESET} attempts! 🎉")
            return
        word = ""
        if len(guesses) >= 2:
            word = get_hint(guess, guesses[-2], secret)
            print(f"Hint: {COLOURS[word]}{word}{RESET}")
        board.append(f"| {len(guesses):>2} | {guess:>4} | {word:<13} |")
        print("Your game so far", *board, sep="\n")
        if len(guesses) == MAX_ATTEMPTS:
            time.sleep(2)
            print(f"💀 Out of lives! The secret was \033[91m{secret}{RESET}.")
            return


def narrow(candidates, guess, previous_guess, hint):
    left = []
    for i in range(len(candidates)):
        if hint == get_hint(guess, previous_guess, candidates[i]):
            left = left + [candidates[i]]
    print(len(left), "of", len(candidates), "are left")
    return left
