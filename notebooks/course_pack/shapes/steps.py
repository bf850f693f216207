"""Ungraded checks for each step of the game. A step's docstring is what students read."""

from functools import partial

from guesskit.arena.rules import shape_marks
from guesskit.checks import words
from guesskit.given.shapes import SHAPES
from guesskit.steps import first_reply


def greeting(student, checks):
    """The game asks for the player's name, and prints it."""
    game = student.shape_game.play([checks.NAME])
    if not game.typed:
        game.fail(0, "The first `input()` should ask for the player's name.")
    if not words(game.last, checks.NAME):
        if game.is_over:
            game.fail(1, f"The player is called {checks.NAME}, but the game never prints that.")
        checks.test_name(student)  # a finished game may keep the name for its last message


def one_turn(student, checks):
    """It draws a secret, takes one guess, and prints its marks."""
    parts = slice(len(SHAPES)), slice(-len(SHAPES), None)
    parsers = [partial(checks.marks_in, part=part) for part in parts]
    first_reply(student.shape_game, checks.PUZZLE, "Marks", shape_marks, parsers, " ".join)


def more_turns(student, checks):
    """It goes on until the guess is right, or all {MAX_GUESSES} guesses are used."""
    checks.test_guesses(student)
    checks.test_win(student)
    checks.test_game_marks(student)


def endings(student, checks):
    """Both endings print the arrangement, and a win prints the number of attempts."""
    checks.test_win_message(student)
    checks.test_loss(student)
    checks.test_last_guess(student)


def invalid_guesses(student, checks):
    """An invalid guess costs a warning or, when none is left, a guess."""
    checks.test_warnings(student)
    checks.test_warnings_run_out(student)


STEPS = {"shape_game": [greeting, one_turn, more_turns, endings, invalid_guesses]}
