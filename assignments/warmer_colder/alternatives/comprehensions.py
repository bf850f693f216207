"""Comprehensions: terse code, with unlabelled output."""

from random import choice

from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS


def get_hint(guess, previous_guess, secret_number):
    now, before = [abs(n - secret_number) for n in (guess, previous_guess)]
    return ["Same Distance", "Warmer", "Colder"][(now < before) - (now > before)]


def get_hint_examples():
    closer_first = [(8, 2, 10), (12, 18, 10), (11, 3, 10), (9, 17, 10), (10, 11, 10), (1, 19, 0)]
    closer_first += [(15, 4, 10), (18, 17, 19)]
    ties = [(7, 13, 10), (13, 7, 10), (0, 2, 1), (19, 1, 10)]
    rows = [(a, b, s, "Warmer") for a, b, s in closer_first]
    rows += [(b, a, s, "Colder") for a, b, s in closer_first]
    rows += [(a, b, s, "Same Distance") for a, b, s in ties]
    return [[LOWEST + a, LOWEST + b, LOWEST + s, word] for a, b, s, word in rows]


def is_valid_guess(guess, guessed_numbers):
    return guess in range(LOWEST, HIGHEST + 1) and all(guess != old for old in guessed_numbers)


def number_guessing_game():
    secret = choice([n for n in range(LOWEST, HIGHEST + 1)])
    seen = []
    while len(seen) < MAX_ATTEMPTS:
        text = input("> ").strip()
        if not (text.isdecimal() and is_valid_guess(int(text), seen)):
            print("Nope, try another.")
            continue
        seen += [int(text)]
        if seen[-1] == secret:
            print(f"Got it in {len(seen)}!")
            return
        if len(seen) > 1:
            print(get_hint(seen[-1], seen[-2], secret).lower() + "...")
    print(f"It was {secret}.")


def narrow(candidates, guess, previous_guess, hint):
    return [c for c in candidates if get_hint(guess, previous_guess, c) == hint]
