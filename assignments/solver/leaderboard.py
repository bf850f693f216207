"""The open challenge, for `--leaderboard`: `choose_guess` plays against every secret."""

from itertools import count

from guesskit.arena.referee import referee
from guesskit.arena.rules import CodeGame
from guesskit.checks import fail
from guesskit.given.solver import CODE_LENGTH, MAX_GUESSES

TITLE = "Mean guesses"
EXERCISE = "choose_guess"
LOWEST_WINS = True


def measure(student):
    seeds = count()  # one seed for all calls would repeat one random choice
    failures = []

    def choose(candidates):
        try:
            return student.choose_guess.answers([(candidates,)], seed=next(seeds))[0]
        except AssertionError as failure:  # an error or a timeout, already put into words
            failures.append(str(failure))
            raise

    verdict = referee(choose, CodeGame(CODE_LENGTH), MAX_GUESSES)
    if verdict.problem:
        fail(failures[0] if failures else verdict.problem)
    return verdict.mean
