"""Global state: plain loops, module-level variables, and exit() at the end."""

import random

from guesskit.given.solver import *

remaining = []
turns = 0


def filter_candidates(candidates, guess, score):
    kept = []
    for i in range(len(candidates)):
        plus, minus = score_guess(guess, candidates[i])
        if plus == score[0] and minus == score[1]:
            kept.append(candidates[i])
    return kept


def partition(guess, candidates):
    table = {}
    for code in candidates:
        score = score_guess(guess, code)
        if score in table:
            table[score] = table[score] + 1
        else:
            table[score] = 1
    return table


def random_guess(candidates):
    return candidates[random.randint(0, len(candidates) - 1)]


def expected_remaining(guess, candidates):
    table = partition(guess, candidates)
    total = 0
    for score in table:
        chance = table[score] / len(candidates)
        total = total + chance * table[score]
    return total


def expected_remaining_examples():
    a = "1234"[:CODE_LENGTH]
    b = "1243"[:CODE_LENGTH]
    d = "2143"[:CODE_LENGTH]
    x = "5678"[:CODE_LENGTH]
    y = "6789"[:CODE_LENGTH]
    z = "9876"[:CODE_LENGTH]
    return [
        [a, [z], 1 / 1],
        [a, [a], 1 / 1],
        [a, [x, y, z], 9 / 3],
        [a, [a, x, y], 5 / 3],
        [a, [a, x, y, z], 10 / 4],
        [a, [b, x, y, z], 10 / 4],
        [a, [d, x, y], 5 / 3],
        [a, [a, b, d], 3 / 3],
        [a, [x, a, y, b, z], 11 / 5],
        [a, [a, b, d, x, y, z], 12 / 6],
        [x, [a, b, d, x, y], 11 / 5],
    ]


def best_guess(candidates, codes):
    best = None
    best_value = len(candidates) + 1
    for code in codes:
        value = expected_remaining(code, candidates)
        if value < best_value:
            best = code
            best_value = value
    return best


def find_mistakes(history, secret):
    mistakes = []
    i = 0
    while i < len(history):
        if score_guess(history[i][0], secret) != history[i][1]:
            mistakes.append(i)
        i = i + 1
    return mistakes


def solver_game():
    global remaining, turns
    random.seed()
    remaining = all_codes()
    turns = 0
    print("Think of a code with", CODE_LENGTH, "digits")
    while True:
        guess = random_guess(remaining)
        turns = turns + 1
        score = None
        while score is None:
            print("Guess: " + guess)
            print("Enter the score")
            score = parse_score(input())
        if score == (CODE_LENGTH, 0):
            print("I won in", turns, "guesses")
            exit()
        remaining = filter_candidates(remaining, guess, score)
        if len(remaining) == 0:
            print("No code matches your answers")
            exit()
        print(len(remaining), "codes left")


def choose_guess(candidates):
    if len(candidates) > 100:
        return candidates[0]
    best = candidates[0]
    smallest = len(candidates) + 1
    for code in candidates:
        biggest_pile = max(partition(code, candidates).values())
        if biggest_pile < smallest:
            best = code
            smallest = biggest_pile
    return best
