"""Ungraded checks for each step of the game. A step's docstring is what students read."""

from guesskit.arena.rules import distinct_score, format_score
from guesskit.steps import first_reply


def signs(score):
    return format_score(*score) or "(no signs)"


def one_turn(student, checks):
    """The game draws a secret, takes one guess, and prints its score."""
    game = student.guess_it_game
    first_reply(game, checks.PUZZLE, "Score", distinct_score, checks.SCORE_PARSERS, signs)


def more_turns(student, checks):
    """It goes on until the guess is right, or all {MAX_GUESSES} guesses are used."""
    checks.test_guesses(student)
    checks.test_win(student)
    checks.test_game_scores(student)


def endings(student, checks):
    """A win prints the number of guesses, and a loss prints the secret."""
    checks.test_win_count(student)
    checks.test_loss(student)
    checks.test_last_guess(student)


def bad_entries(student, checks):
    """An entry that is no code is refused, and costs no guess."""
    checks.test_refuses(student)


STEPS = {"guess_it_game": [one_turn, more_turns, endings, bad_entries]}
