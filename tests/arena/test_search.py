"""The search for best trees, against plain recursion on games small enough for it."""

import subprocess
import sys
from functools import cache
from math import inf

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.arena.rules import CodeGame
from guesskit.arena.search.driver import search_tree
from guesskit.arena.strategies import SHIPPED_TREES, guesses_needed, split

pytestmark = pytest.mark.slow


def least_total(game, turns):
    codes = game.codes()

    @cache
    def cost(secrets, left):
        if left == 0:
            return inf
        splits = {frozenset(map(tuple, split(game, g, secrets).values())) for g in codes}
        useful = [parts for parts in splits if secrets not in parts]
        return len(secrets) + min(sum(cost(part, left - 1) for part in parts) for parts in useful)

    return cost(tuple(codes), turns)


@pytest.mark.parametrize(
    ("game", "turns"),
    [
        (CodeGame(3, "1234", repeats=True), 5),
        (CodeGame(3, "01234"), 5),
        (CodeGame(3, "01234"), 4),
        (CodeGame(2, "0123456", leading_zero=True), 6),
        (CodeGame(2, "0123456", leading_zero=True), 5),
    ],
)
def test_a_search_that_leaves_nothing_out_is_optimal(game, turns):
    needed = guesses_needed(search_tree(game, turns, width=1000, trust=0), game.codes())
    assert sum(needed) == least_total(game, turns)
    assert max(needed) <= turns


def test_too_few_turns_are_refused():
    with pytest.raises(GuesskitError, match="no strategy that always wins in 2"):
        search_tree(CodeGame(3, "01234"), 2, width=1000, trust=0)


def test_the_command_finds_the_shipped_mastermind_tree_again(tmp_path, capsys):
    from guesskit.arena.search.__main__ import main

    main("mastermind", tmp_path / "tree.json")  # in this process, which has compiled the search
    assert "5,625 guesses, 6 at worst" in capsys.readouterr().out
    assert (tmp_path / "tree.json").read_text("utf-8") == (
        SHIPPED_TREES / "mastermind.json"
    ).read_text("utf-8")


def test_the_command_names_its_games(tmp_path):
    command = [sys.executable, "-m", "guesskit.arena.search", "chess", tmp_path / "tree.json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 2
    assert "guess-it" in done.stderr
