"""Many helpers: one small function a step, hints in sentences, a secret from `secrets`."""

import secrets

from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS


def gap(a, b):
    return max(a, b) - min(a, b)


def is_closer(a, b, target):
    return gap(a, target) < gap(b, target)


def get_hint(guess, previous_guess, secret_number):
    if is_closer(guess, previous_guess, secret_number):
        return "Warmer"
    if is_closer(previous_guess, guess, secret_number):
        return "Colder"
    return "Same Distance"


def example(now, before, word):
    middle = LOWEST + 10
    return [middle + now, middle + before, middle, word]


def get_hint_examples():
    examples = []
    for near, far in [(1, 2), (-1, -2), (3, -4), (-3, 4), (0, 9), (0, -1), (8, -10), (-2, 9)]:
        examples.append(example(near, far, "Warmer"))
        examples.append(example(far, near, "Colder"))
    for step in [1, -1, 9, -6]:
        examples.append(example(step, -step, "Same Distance"))
    return examples


def in_range(number):
    return number >= LOWEST and number <= HIGHEST


def is_new(number, numbers):
    return numbers.count(number) == 0


def is_valid_guess(guess, guessed_numbers):
    return in_range(guess) and is_new(guess, guessed_numbers)


def draw_secret():
    return LOWEST + secrets.randbelow(HIGHEST - LOWEST + 1)


def read_number():
    text = input("What do you think it is? ")
    while not text.strip().isdecimal():
        text = input("I need a whole number. What do you think it is? ")
    return int(text)


def ask_for_guess(guessed_numbers):
    number = read_number()
    while not is_valid_guess(number, guessed_numbers):
        print("That one is not allowed.")
        number = read_number()
    return number


def say_hint(guesses, secret):
    sentences = {
        "Warmer": "You're getting warmer!",
        "Colder": "Brr, you're getting colder.",
        "Same Distance": "That is the same distance away as before.",
    }
    print(sentences[get_hint(guesses[-1], guesses[-2], secret)])


def say_win(count):
    print(f"Well done, that took you {count} {'try' if count == 1 else 'tries'}.")


def say_loss(secret):
    print(f"All {MAX_ATTEMPTS} tries are gone. I was thinking of {secret}.")


def number_guessing_game():
    secret = draw_secret()
    guesses = []
    for count in range(1, MAX_ATTEMPTS + 1):
        guesses.append(ask_for_guess(guesses))
        if guesses[-1] == secret:
            say_win(count)
            break
        if count >= 2:
            say_hint(guesses, secret)
    else:
        say_loss(secret)


def narrow(candidates, guess, previous_guess, hint):
    kept = []
    for number in candidates:
        if get_hint(guess, previous_guess, number) == hint:
            kept.insert(0, number)
    return kept
