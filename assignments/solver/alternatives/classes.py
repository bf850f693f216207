"""Classes: Piles and Solver objects, SystemRandom, tuples, and a strategy by entropy."""

import math
import random
from collections import defaultdict
from fractions import Fraction

from guesskit.given import solver as kit

CHANCE = random.SystemRandom()


class Piles:
    def __init__(self, guess, candidates):
        self.piles = defaultdict(list)
        for code in candidates:
            self.piles[kit.score_guess(guess, code)].append(code)

    def sizes(self):
        return {score: len(pile) for score, pile in sorted(self.piles.items())}

    def entropy(self):
        total = sum(self.sizes().values())
        return -sum(n / total * math.log2(n / total) for n in self.sizes().values())


def filter_candidates(candidates, guess, score):
    return tuple(Piles(guess, candidates).piles[tuple(score)])


def partition(guess, candidates):
    return Piles(guess, candidates).sizes()


def random_guess(candidates):
    return CHANCE.choice(candidates)


def expected_remaining(guess, candidates):
    sizes = partition(guess, candidates).values()
    return float(Fraction(sum(n**2 for n in sizes), sum(sizes)))


def expected_remaining_examples():
    pool = [c[: kit.CODE_LENGTH] for c in "1234 1243 1324 2143 5678 6789 9876".split()]
    chance = random.Random(5)
    examples = []
    for number in range(20):
        guess, codes = pool[number % 7], chance.sample(pool, 3 + number % 5)
        piles = Piles(guess, codes).piles.values()
        examples.append((guess, codes, sum(len(pile) ** 2 for pile in piles) / len(codes)))
    return examples


def best_guess(candidates, codes):
    remaining = set(candidates)
    ranked = sorted((expected_remaining(c, candidates), c not in remaining, c) for c in codes)
    return ranked[0][-1]


def find_mistakes(history, secret):
    honest = {i for i, turn in enumerate(history) if kit.score_guess(turn[0], secret) == turn[1]}
    return tuple(sorted(set(range(len(history))) - honest))


class Contradiction(Exception):
    pass


class Solver:
    def __init__(self):
        self.candidates = kit.all_codes()
        self.turn = 0

    def ask(self):
        while True:
            try:
                plus, minus = kit.parse_score(input("score> "))
                return plus, minus
            except TypeError:
                print("Type signs such as +-, or two numbers such as 1 1.")

    def step(self):
        self.turn += 1
        guess = random_guess(self.candidates)
        print(f"[turn {self.turn}, {len(self.candidates)} candidates] GUESS: {guess}")
        score = self.ask()
        if score == (kit.CODE_LENGTH, 0):
            return guess
        self.candidates = list(filter_candidates(self.candidates, guess, score))
        if not self.candidates:
            raise Contradiction("NO CODE gives those scores.")
        return None


def solver_game():
    solver = Solver()
    try:
        while (found := solver.step()) is None:
            pass
    except Contradiction as error:
        print(error)
        return None
    print(f"Solved: {found}")
    return found


def choose_guess(candidates):
    return max(candidates[:60], key=lambda code: Piles(code, candidates).entropy())
