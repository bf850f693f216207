"""Guess-It: find a code of different digits from pluses and minuses."""

import random

from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES


def is_valid_code(code):
    """Return True if the string is CODE_LENGTH different digits and does not start with 0."""
    if len(code) != CODE_LENGTH or not code.isdecimal():
        return False
    return len(set(code)) == CODE_LENGTH and code[0] != "0"


def all_codes():
    """Return a list that holds every valid code once, as a string."""
    codes = []
    for number in range(10**CODE_LENGTH):
        if is_valid_code(str(number)):
            codes.append(str(number))
    return codes


def score_guess(guess, secret):
    """Return the pair (plus, minus): digits in their place, and digits at another place."""
    plus = 0
    minus = 0
    for guessed_digit, secret_digit in zip(guess, secret):
        if guessed_digit == secret_digit:
            plus += 1
        elif guessed_digit in secret:
            minus += 1
    return plus, minus


def format_score(plus, minus):
    """Return the score as signs, pluses first, such as "++-". No match is ""."""
    return "+" * plus + "-" * minus


def guess_it_game():
    """Play one game of Guess-It, with input() and print(). The computer holds the secret."""
    secret = random.choice(all_codes())
    guesses_used = 0
    print(f"I have a code of {CODE_LENGTH} different digits. You have {MAX_GUESSES} guesses.")

    while guesses_used < MAX_GUESSES:
        guess = input("Your guess: ").strip()
        if not is_valid_code(guess):
            print(f"A code has {CODE_LENGTH} different digits and does not start with 0.")
        else:
            guesses_used += 1
            plus, minus = score_guess(guess, secret)
            print("Score:", format_score(plus, minus))
            if guess == secret:
                print(f"You cracked it! Guesses: {guesses_used}")
                return

    print(f"No guesses left. My code was {secret}.")


def score_pegs(guess, secret):
    """Return Mastermind's pair (black, white) for two strings in which colours may repeat."""
    black = 0
    for guessed_colour, secret_colour in zip(guess, secret):
        if guessed_colour == secret_colour:
            black += 1

    # A colour pairs up as often as it occurs on the side that has fewer of it.
    paired = 0
    for colour in set(guess):
        paired += min(guess.count(colour), secret.count(colour))
    return black, paired - black


def score_pegs_examples():
    """Return a list of examples, each one [guess, secret, (black, white)]."""
    return [
        ["RRGB", "RYYY", (1, 0)],  # a repeat in the guess, one peg in the secret
        ["RYYY", "RRGB", (1, 0)],  # a repeat in the secret, one peg in the guess
        ["RRGG", "GGRR", (0, 4)],  # repeats on both sides
        ["RRGB", "YRYY", (1, 0)],  # the black comes after a peg that could take it
        ["RGBY", "GRYB", (0, 4)],  # no repeats, nothing in its place
    ]


if __name__ == "__main__":
    guess_it_game()
