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

    def choose(candidates):
        return student.choose_guess.answers([(candidates,)], seed=next(seeds))[0]

    verdict = referee(choose, CodeGame(CODE_LENGTH), MAX_GUESSES)
    if verdict.problem:
        fail(verdict.problem)
    return verdict.mean
