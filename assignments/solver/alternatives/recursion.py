"""Recursion: lists are halved, turns are calls, and ties go to the last code."""

import random
import time

from guesskit.given.solver import CODE_LENGTH, all_codes, parse_score, score_guess


def filter_candidates(candidates, guess, score):
    if len(candidates) <= 8:
        return [code for code in candidates if score_guess(guess, code) == tuple(score)]
    half = len(candidates) // 2
    front = filter_candidates(candidates[:half], guess, score)
    return front + filter_candidates(candidates[half:], guess, score)


def partition(guess, candidates):
    if not candidates:
        return {}
    score = score_guess(guess, candidates[0])
    others = [code for code in candidates if score_guess(guess, code) != score]
    return {**partition(guess, others), score: len(candidates) - len(others)}


def random_guess(candidates):
    index = random.getrandbits(len(candidates).bit_length())
    return candidates[index] if index < len(candidates) else random_guess(candidates)


def squares(sizes):
    return sizes[0] ** 2 + squares(sizes[1:]) if sizes else 0


def expected_remaining(guess, candidates):
    return squares(list(partition(guess, candidates).values())) / len(candidates)


def shrinking(guess, codes):
    if len(codes) < 3:
        return ()
    scores = [score_guess(guess, code) for code in codes]
    answer = sum(map(scores.count, scores)) / len(codes)
    return ((guess, tuple(codes), answer),) + shrinking(guess, codes[1:])


def expected_remaining_examples():
    pool = [c[:CODE_LENGTH] for c in ["1234", "1243", "1324", "2143", "5678", "6789", "9876"]]
    return shrinking(pool[0], pool) + shrinking(pool[4], pool[::-1]) + shrinking(pool[3], pool)


def champion(candidates, codes):
    if len(codes) == 1:
        return expected_remaining(codes[0], candidates), codes[0]
    half = len(codes) // 2
    front, back = champion(candidates, codes[:half]), champion(candidates, codes[half:])
    return front if front[0] < back[0] else back


def best_guess(candidates, codes):
    return champion(candidates, codes)[1]


def find_mistakes(history, secret):
    if not history:
        return []
    guess, score = history[-1]
    earlier = find_mistakes(history[:-1], secret)
    return earlier if score_guess(guess, secret) == tuple(score) else earlier + [len(history) - 1]


def ask(guess):
    score = parse_score(input(f"What does {guess} score? "))
    return ask(guess) if score is None else score


def turn(candidates, number):
    if not candidates:
        print("There is no code with those scores.")
        return
    guess = random_guess(candidates)
    print("guess:", guess)
    score = ask(guess)
    if score[0] == CODE_LENGTH:
        print(f"Your code is {guess}. Turns: {number}")
    else:
        turn(filter_candidates(candidates, guess, score), number + 1)


def solver_game():
    random.seed(time.time())
    turn(all_codes(), 1)


def choose_guess(candidates):
    if len(candidates) > 60:
        return candidates[len(candidates) // 2]
    return best_guess(candidates, candidates)
