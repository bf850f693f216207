"""Comprehensions: terse code, a Counter, and unlabelled output."""

import random
from collections import Counter

from guesskit.given.solver import CODE_LENGTH, all_codes, parse_score, score_guess


def filter_candidates(candidates, guess, score):
    return [c for c in candidates if score_guess(guess, c) == score]


def partition(guess, candidates):
    return Counter(score_guess(guess, c) for c in candidates)


def random_guess(candidates):
    return random.sample(candidates, 1)[0]


def expected_remaining(guess, candidates):
    return sum(n * n for n in partition(guess, candidates).values()) / len(candidates)


def expected_remaining_examples():
    pool = [c[:CODE_LENGTH] for c in ["1234", "1243", "1324", "2143", "5678", "6789", "9876"]]
    return [
        [g, cs, sum(score_guess(g, a) == score_guess(g, b) for a in cs for b in cs) / len(cs)]
        for g in pool[::2]
        for cs in (pool, pool[1:], pool[:5], pool[3:], pool[4:])
    ]


def best_guess(candidates, codes):
    return min(codes, key=lambda code: expected_remaining(code, candidates))


def find_mistakes(history, secret):
    return [i for i, (guess, score) in enumerate(history) if score_guess(guess, secret) != score]


def solver_game():
    left = all_codes()
    while left:
        guess = random_guess(left)
        print(f"Is it {guess}?")
        while (score := parse_score(input("> "))) is None:
            print("Pardon?")
        if score == (CODE_LENGTH, 0):
            print("Got it!")
            return
        left = filter_candidates(left, guess, score)
    print("no code fits")


def choose_guess(candidates):
    return best_guess(candidates, candidates[:: len(candidates) // 30 + 1])
