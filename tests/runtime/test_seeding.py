"""A game draws the numbers that Python's own generator gives for its seed."""

import random

import pytest

from guesskit.runtime.protocol import Plan, Play
from guesskit.runtime.runner import Runner


def draws(source):
    source.shuffle(items := list(range(100)))
    return items, source.randint(1, 1), source.randrange(2**70), source.sample(range(64), 9)


@pytest.mark.parametrize("seed", range(3))
def test_a_game_draws_as_python_does(seed):
    runner = Runner({"game": lambda: print(draws(random))})
    [game] = runner.handle(Play([Plan([], seed)], "game")).games
    assert game.printed == [f"{draws(random.Random(seed))}\n"]
