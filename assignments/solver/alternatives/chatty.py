"""Chatty: a legend, colours, traces, pauses, a cleared screen and a history board."""

import random
import time

from guesskit.given.solver import CODE_LENGTH, all_codes, format_score, parse_score, score_guess


def filter_candidates(candidates, guess, score):
    dropped = {code for code in candidates if score_guess(guess, code) != score}
    print(f"DEBUG dropping {len(dropped)} of {len(candidates)}")
    return [code for code in candidates if code not in dropped]


def partition(guess, candidates):
    piles = {}
    for code in candidates:
        piles.setdefault(score_guess(guess, code), []).append(code)
    return dict((score, len(pile)) for score, pile in piles.items())


def random_guess(candidates):
    bag = list(candidates)
    random.shuffle(bag)
    print("🎲 Rolling the dice...")
    return bag[0]


def expected_remaining(guess, candidates):
    total = 0
    for size in partition(guess, candidates).values():
        total += pow(size, 2)
    return total / len(candidates)


def expected_remaining_examples():
    pool = [c[:CODE_LENGTH] for c in ("1234", "1243", "1324", "2143", "5678", "6789", "9876")]
    examples = []
    for guess in pool[:6]:
        for codes in (list(pool), [c for c in pool if c != guess], pool[2:]):
            total = 0
            for secret in codes:
                total += len(
                    [c for c in codes if score_guess(guess, c) == score_guess(guess, secret)]
                )
            print(guess, codes, "->", total, "/", len(codes))
            examples.append([guess, codes, total / len(codes)])
    return examples


def best_guess(candidates, codes):
    champion, record = codes[0], float("inf")
    for code in codes:
        value = expected_remaining(code, candidates)
        if value < record:
            print(f"DEBUG new record {value:.2f} by {code}")
        if value <= record:
            champion, record = code, value
    return champion


def find_mistakes(history, secret):
    wrong = []
    for number, (guess, said) in enumerate(history):
        truth = score_guess(guess, secret)
        print(f"Turn {number}: you said {said}, and the truth is {truth}")
        if said != truth:
            wrong.append(number)
    return wrong


def solver_game():
    print("\033[2J\033[H🤖 THE MIND READER 🤖")
    print(f"Think of a code, such as {'1234'[:CODE_LENGTH]}, and score my guesses:")
    print("  +  right place\n  -  other place\n  0  no match")
    time.sleep(3)
    candidates = all_codes()
    board = []
    while True:
        print("DEBUG first candidates:", candidates[:3])
        guess = random_guess(candidates)
        time.sleep(0.5)
        print(f"Guess: \033[1;36m{guess}\033[0m")
        for number, (old, signs) in enumerate(board, 1):
            print(f"   earlier #{number}  {old}  {signs}")
        score = parse_score(input("Your score ➜ "))
        while score is None:
            print("🤔 I can't read that.")
            score = parse_score(input("Your score ➜ "))
        board.append((guess, format_score(*score)))
        if board[-1][1] == "+" * CODE_LENGTH:
            print(f"🎉 I read your mind in {len(board)} guesses!")
            return
        candidates = filter_candidates(candidates, guess, score)
        if candidates == []:
            print("\033[31m💥 No code\033[0m fits what you told me!")
            return


def choose_guess(candidates):
    shortlist = random.sample(candidates, min(15, len(candidates)))
    print("DEBUG shortlist:", shortlist)
    return best_guess(candidates, shortlist)
