"""Ungraded checks for each step of the game. A step's docstring is what students read."""

import re
from collections import Counter

from guesskit.given.warmer_colder import HIGHEST, LOWEST
from guesskit.steps import first_turns, returns_after_typing

EARLIER, GOOD = LOWEST + 4, LOWEST + 11


def reads_a_number(student, checks):
    """It asks for a guess, and returns it as an integer."""
    why = "`input()` gives a string. Turn it into an integer, and return that."
    for guess in (GOOD, LOWEST, HIGHEST):
        returns_after_typing(student.ask_for_guess, ([],), [str(guess)], guess, why)


def refuses_text(student, checks):
    """It asks again, as often as it takes, after text that is no whole number."""
    why = "It should keep asking until it gets a whole number, and return that one."
    for wrong in (["ten"], ["4.5", "", "12x"]):
        returns_after_typing(student.ask_for_guess, ([],), [*wrong, str(GOOD)], GOOD, why)


def refuses_numbers(student, checks):
    """It asks again after a number that is out of range, or was guessed before."""
    why = f"It should keep asking until it gets a new number from {LOWEST} to {HIGHEST}."
    for wrong in ([HIGHEST + 1], [EARLIER], [LOWEST - 1, "ten", EARLIER, "ten"]):
        entries = [str(entry) for entry in [*wrong, GOOD]]
        returns_after_typing(student.ask_for_guess, ([EARLIER],), entries, GOOD, why)


def odd_ones_out(games):
    """The guesses that get a reply like no other's, whatever numbers it holds."""
    replies = [(game.is_over, re.sub(r"\d+", "#", game.reply(1))) for game in games]
    counts = Counter(replies)
    return [
        game.typed[-1] for game, reply in zip(games, replies, strict=True) if counts[reply] == 1
    ]


def one_guess(student, checks):
    """The game draws a secret, takes one guess, and says whether it is right."""
    seen = []
    for seed in range(1, 8):
        games = first_turns(student.number_guessing_game, checks.PUZZLE, checks.PUZZLE.spread, seed)
        if not (winners := odd_ones_out(games)):
            reason = (
                f"The check tried every number from {LOWEST} to {HIGHEST}, and could not tell the"
                " right one by its reply. Compare the guess with the secret, as two integers."
            )
            games[0].fail(1, reason)
        if seen and winners != seen:
            return
        seen = winners
    games[0].fail(0, "Every game has the same secret. Draw it inside the function.")


def more_attempts(student, checks):
    """It goes on until the guess is right, or all {MAX_ATTEMPTS} attempts are used."""
    checks.test_attempts(student)
    checks.test_win(student)


def endings(student, checks):
    """A win prints the number of attempts, and a loss prints the secret."""
    checks.test_win_count(student)
    checks.test_loss(student)
    checks.test_last_attempt(student)


def hints(student, checks):
    """From the second guess on, it prints a hint."""
    checks.test_game_hints(student)


STEPS = {
    "ask_for_guess": [reads_a_number, refuses_text, refuses_numbers],
    "number_guessing_game": [one_guess, more_attempts, endings, hints],
}
