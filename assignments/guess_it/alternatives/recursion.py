"""Recursion: every loop is a call, and the game reseeds from the clock."""

import random
import time

from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES

DIGITS = "0123456789"


def different_digits(text):
    if text == "":
        return True
    return text[0] in DIGITS and text[0] not in text[1:] and different_digits(text[1:])


def is_valid_code(code):
    return len(code) == CODE_LENGTH and not code.startswith("0") and different_digits(code)


def all_codes(start=""):
    if len(start) == CODE_LENGTH:
        return [start]
    choices = DIGITS if start else DIGITS[1:]
    return [code for d in reversed(choices) if d not in start for code in all_codes(start + d)]


def score_guess(guess, secret, place=0):
    if place == len(guess):
        return [0, 0]
    plus, minus = score_guess(guess, secret, place + 1)
    if guess[place] == secret[place]:
        return [plus + 1, minus]
    return [plus, minus + 1] if guess[place] in secret else [plus, minus]


def format_score(plus, minus):
    if plus > 0:
        return "+" + format_score(plus - 1, minus)
    if minus > 0:
        return "-" + format_score(0, minus - 1)
    return ""


def draw():
    code = str(random.randrange(10 ** (CODE_LENGTH - 1), 10**CODE_LENGTH))
    return code if is_valid_code(code) else draw()


def turn(secret, number):
    if number > MAX_GUESSES:
        print("You lose. My code:", secret)
        return
    guess = input(f"Guess {number} of {MAX_GUESSES}: ").strip()
    if not is_valid_code(guess):
        print(f"A code is {CODE_LENGTH} different digits - and it cannot start with 0.")
        turn(secret, number)
        return
    print("score:", format_score(*score_guess(guess, secret)))
    if guess == secret:
        print("You win. Guesses used:", number)
    else:
        turn(secret, number + 1)


def guess_it_game():
    random.seed(time.time_ns())
    turn(draw(), 1)


def pairs(guess, secret):
    if not guess:
        return 0
    if guess[0] in secret:
        return 1 + pairs(guess[1:], secret.replace(guess[0], "", 1))
    return pairs(guess[1:], secret)


def score_pegs(guess, secret):
    for i in range(len(guess)):
        if guess[i] == secret[i]:
            black, white = score_pegs(guess[:i] + guess[i + 1 :], secret[:i] + secret[i + 1 :])
            return black + 1, white
    return 0, pairs(guess, secret)


def score_pegs_examples():
    return (
        ("AAAA", "ABCD", (1, 0)),
        ("ABCD", "AAAA", (1, 0)),
        ("AABB", "BBAA", (0, 4)),
        ("AABB", "ABAB", (2, 2)),
        ("AABC", "DAEF", (1, 0)),
        ("DAEF", "AABC", (1, 0)),
        ("AABC", "DEAF", (0, 1)),
        ("DEAF", "AABC", (0, 1)),
        ("AAAB", "ABBB", (2, 0)),
        ("AABC", "ADAE", (1, 1)),
        ("ABCD", "DCBA", (0, 4)),
        ("ABBA", "ABBA", (4, 0)),
        ("AABB", "CCDD", (0, 0)),
        ("BCAA", "AADA", (1, 1)),
    )
