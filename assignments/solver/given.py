"""What `guesskit.given.solver` holds: the rules, and the functions of the Guess-It stage."""

from functools import cache as _cache

from guesskit.arena import rules as _rules

CODE_LENGTH: int
MAX_GUESSES: int

_GAME = _rules.CodeGame(length=CODE_LENGTH)
_codes = _cache(_GAME.codes)


def is_valid_code(code):
    """Is this text a code?"""
    return _GAME.is_code(code)


def all_codes():
    """A new list of every code, lowest first."""
    return list(_codes())


def score_guess(guess, secret):
    """The pair (plus, minus) that the guess scores against the secret."""
    # Written out, and without enumerate(): the lesson calls this millions of times.
    plus = minus = place = 0
    for digit in guess:
        if digit in secret:
            if digit == secret[place]:
                plus += 1
            else:
                minus += 1
        place += 1  # noqa: SIM113
    return plus, minus


def format_score(plus, minus):
    """The score as signs, such as "++-"."""
    return _rules.format_score(plus, minus)


def parse_score(text):
    """The pair (plus, minus) for text such as "++-" or "2 1", or None if it is no score.

    No match is an empty line, "0" or "0 0".
    """
    return _rules.parse_score(text, CODE_LENGTH)
