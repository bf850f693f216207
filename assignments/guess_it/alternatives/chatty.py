"""Chatty: a legend, colours, traces, pauses, a cleared screen and a history board."""

import random
import time

from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES

GREEN, YELLOW, RESET = "\033[32m", "\033[33m", "\033[0m"


def is_valid_code(code):
    if not code.isdecimal() or len(code) != CODE_LENGTH:
        return False
    return code[0] != "0" and len(set(code)) == CODE_LENGTH


def all_codes():
    codes = []
    for number in range(10 ** (CODE_LENGTH - 1), 10**CODE_LENGTH):
        if is_valid_code(f"{number}"):
            codes += [f"{number}"]
    print("DEBUG made the list of codes")
    return codes


def score_guess(guess, secret):
    plus = minus = 0
    for mine, yours in zip(secret, guess):
        if mine == yours:
            plus += 1
        elif yours in secret:
            minus += 1
    print(f"DEBUG plus={plus} minus={minus}")
    return plus, minus


def format_score(plus, minus):
    signs = ["+"] * plus + ["-"] * minus
    return "".join(signs)


def guess_it_game():
    print("\033[2J\033[H+----------------+\n|    GUESS-IT    |\n+----------------+")
    print("  +  right digit, right place")
    print("  -  right digit, other place")
    print(f"So ++- means two in place and one elsewhere. Try {'1234'[:CODE_LENGTH]} first!")
    input("Press Enter to continue...")
    codes = all_codes()
    random.shuffle(codes)
    secret = codes.pop()
    board = []
    while True:
        print("-" * 24)
        guess = input(f"🔢 {MAX_GUESSES - len(board)} to go ➜ ").strip()
        if not is_valid_code(guess):
            print("🚫 That's not a code -- no harm done!")
            continue
        time.sleep(1)
        signs = format_score(*score_guess(guess, secret))
        board.append((guess, signs))
        print("\033[2J\033[H", end="")
        print("Score:", signs.replace("+", GREEN + "+").replace("-", YELLOW + "-") + RESET)
        if guess == secret:
            print(f"🎉 You cracked it in {GREEN}{len(board)}{RESET} guesses!")
            return
        print("+----+------+------+")
        for number, (old, old_signs) in enumerate(board, 1):
            print(f"| {number:>2} | {old:<4} | {old_signs:<4} |")
        print("+----+------+------+")
        if len(board) >= MAX_GUESSES:
            time.sleep(2)
            print(f"💀 The vault stays shut. The code was {YELLOW}{secret}{RESET}.")
            return


def score_pegs(guess, secret):
    black = 0
    spare = {}
    waiting = []
    for g, s in zip(guess, secret):
        if g == s:
            black += 1
        else:
            spare[s] = spare.get(s, 0) + 1
            waiting.append(g)
    print("DEBUG left over:", spare, waiting)
    white = 0
    for g in waiting:
        if spare.get(g, 0) > 0:
            spare[g] -= 1
            white += 1
    return black, white


def score_pegs_examples():
    guesses = ["RRGB", "GRRR", "BGRR", "YBGY"]
    secrets = ["RRGB", "BRYY", "GBRR", "RYBG", "YYYR"]
    examples = []
    for guess in guesses:
        for secret in secrets:
            black = sum(guess[i] == secret[i] for i in range(4))
            total = sum(min(guess.count(c), secret.count(c)) for c in "RGBY")
            print(guess, "against", secret, "->", black, total - black)
            examples.append([guess, secret, (black, total - black)])
    return examples
