"""Ungraded checks for each step of the game. A step's docstring is what students read."""

import re

from guesskit.given.solver import is_valid_code


def one_turn(student, checks):
    """The game prints a guess, and reads its score."""
    game = student.solver_game.play()
    if game.is_over:
        game.fail(0, "The game ended without asking for a score with `input()`.")
    if not any(map(is_valid_code, re.findall(checks.CODE, game.last))):
        game.fail(
            0, f"The check looked for a line such as `Guess: {checks.FIRST}`, and found none."
        )
    student.solver_game.play([*game.keys, "+-"])


def more_turns(student, checks):
    """It keeps the candidates that fit, and guesses again until the score is all pluses."""
    checks.test_finds_the_code(student)
    checks.test_ends_on_all_pluses(student)


def typing_errors(student, checks):
    """After an entry that is no score, it asks again about the same guess."""
    checks.test_asks_again(student)


def impossible_scores(student, checks):
    """When the scores fit no code, it says `no code`, and ends."""
    checks.test_no_code_fits(student)


STEPS = {"solver_game": [one_turn, more_turns, typing_errors, impossible_scores]}
