"""Comprehensions: terse code, with unlabelled output."""

import random
from collections import Counter
from itertools import permutations

from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES

DIGITS = "0123456789"


def is_valid_code(code):
    return len(code) == len({c for c in code if c in DIGITS}) == CODE_LENGTH and code[0] != "0"


def all_codes():
    return ["".join(p) for p in permutations(DIGITS, CODE_LENGTH) if p[0] != "0"]


def score_guess(guess, secret):
    plus = sum(g == s for g, s in zip(guess, secret))
    return plus, len(set(guess) & set(secret)) - plus


def format_score(plus, minus):
    return "".join(sign * n for sign, n in [("+", plus), ("-", minus)])


def guess_it_game():
    secret, used = random.choice(all_codes()), 0
    while used < MAX_GUESSES:
        guess = input("> ").strip()
        if not is_valid_code(guess):
            print("Not a code.")
            continue
        used += 1
        print(format_score(*score_guess(guess, secret)) or "nothing")
        if guess == secret:
            print(f"Cracked in {used}.")
            return
    print(f"It was {secret}.")


def score_pegs(guess, secret):
    black = sum(g == s for g, s in zip(guess, secret))
    return black, sum((Counter(guess) & Counter(secret)).values()) - black


def score_pegs_examples():
    rows = "GGGG RGBY 10,GGYG YGBR 11,BBRR RBBB 12,YGGB BYYY 02,RRRB BRRR 22,RRGG GGRR 04"
    rows += ",RRGG RRGG 40,RRBB GGYY 00,RGGG BRRR 01,RRGB YYRR 02"
    return [
        [*pair, (int(score[0]), int(score[1]))]
        for a, b, score in (row.split() for row in rows.split(","))
        for pair in [(a, b), (b, a)]
    ]
