"""Many helpers: one small function a step, generators, and a strategy that tries outsiders."""

import secrets
import statistics

from guesskit.given.solver import CODE_LENGTH, all_codes, parse_score, score_guess


def fits(code, guess, score):
    return list(score_guess(code, guess)) == list(score)


def fitting(candidates, guess, score):
    for code in candidates:
        if fits(code, guess, score):
            yield code


def filter_candidates(candidates, guess, score):
    return sorted(fitting(candidates, guess, score), reverse=True)


def scores_of(guess, candidates):
    return [score_guess(guess, code) for code in candidates]


def partition(guess, candidates):
    scores = scores_of(guess, candidates)
    return {score: scores.count(score) for score in set(scores)}


def random_guess(candidates):
    return candidates[secrets.randbelow(len(candidates))]


def expected_remaining(guess, candidates):
    sizes = list(partition(guess, candidates).values())
    return statistics.fmean(sizes, weights=sizes)


def code_number(index):
    return ["1234", "1243", "1324", "2143", "5678", "6789", "9876"][int(index)][:CODE_LENGTH]


def example(guess_index, indexes):
    guess, codes = code_number(guess_index), [code_number(i) for i in indexes]
    scores = scores_of(guess, codes)
    return [guess, codes, sum(scores.count(score) for score in scores) / len(codes)]


def expected_remaining_examples():
    groups = ["0123456", "12456", "0456", "345", "0123", "012345"]
    return [example(index, group) for index in (0, 2, 5) for group in groups]


def values_of(candidates, codes):
    return [expected_remaining(code, candidates) for code in codes]


def best_guess(candidates, codes):
    values = values_of(candidates, codes)
    lowest = min(values)
    return secrets.choice([code for code, value in zip(codes, values) if value == lowest])


def wrong_turns(history, secret):
    for index, (guess, score) in enumerate(history):
        if not fits(secret, guess, score):
            yield index


def find_mistakes(history, secret):
    return list(wrong_turns(history, secret))


def ask_for_score(guess):
    score = parse_score(input(f"Guess: {guess}\nHow did I do? "))
    while score is None:
        score = parse_score(input("I did not follow. How did I do? "))
    return score


def is_win(score):
    return score[0] == CODE_LENGTH


def solver_game():
    candidates = all_codes()
    while len(candidates) > 0:
        guess = random_guess(candidates)
        score = ask_for_score(guess)
        if is_win(score):
            print("Thank you for the game.")
            break
        candidates = filter_candidates(candidates, guess, score)
    else:
        print("Hmm, no code fits. Did you slip?")


def pile_count(guess, candidates):
    return len(partition(guess, candidates))


def choose_guess(candidates):
    options = list(candidates[:30]) + all_codes()[::97]
    return max(options, key=lambda code: pile_count(code, candidates))
