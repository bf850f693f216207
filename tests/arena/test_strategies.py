"""Strategies and shipped trees, against figures and a scorer that owe nothing to the arena."""

import json
import random
from collections import Counter
from math import log2

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from guesskit.arena.games import GAMES, code_count
from guesskit.arena.rules import CodeGame
from guesskit.arena.solvers.code_space import code_space
from guesskit.arena.strategies import (
    LOOKAHEADS,
    SHIPPED_TREES,
    build_tree,
    fitting,
    guesses_needed,
    next_guess,
)

TOTALS = {
    "first": [(24813, 9), (28024, 9), (7471, 9)],
    "minimax": [(23924, 7), (27139, 7), (5801, 5)],
    "expected": [(23649, 7), (26551, 7), (5696, 6)],
    "parts": [(23778, 7), (26751, 8), (5668, 6)],
    "entropy": [(23429, 7), (26424, 8), (5722, 6)],
}
FOUR_DIGITS = [f"{number:04}" for number in range(10_000)]
SECRETS = {
    "guess-it": [code for code in FOUR_DIGITS if len(set(code)) == 4 and code >= "1"],
    "bulls-and-cows": [code for code in FOUR_DIGITS if len(set(code)) == 4],
    "mastermind": [code for code in FOUR_DIGITS if set(code) <= set("123456")],
}
small_games = st.builds(
    CodeGame,
    st.integers(1, 4),
    st.sampled_from(["01", "012", "0123", "1234", "B0A", "012345"]),
    st.booleans(),
    st.booleans(),
).filter(lambda game: 0 < len(game.codes()) <= 360)


def score_by_crossing_out(guess, secret):
    unmatched = [(g, s) for g, s in zip(guess, secret, strict=True) if g != s]
    spare = [s for _, s in unmatched]
    for peg, _ in unmatched:
        if peg in spare:
            spare.remove(peg)
    return len(guess) - len(unmatched), len(unmatched) - len(spare)


def lookahead_by_definition(strategy, codes, secrets):
    def rank(guess):
        sizes = Counter(score_by_crossing_out(guess, secret) for secret in secrets).values()
        cost = {
            "minimax": max(sizes),
            "expected": sum(n * n for n in sizes),
            "parts": -len(sizes),
            "entropy": round(sum(n * log2(n) for n in sizes), 7),
        }
        return cost[strategy], guess not in secrets

    return min(codes, key=rank)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", TOTALS)
def test_strategies_reproduce_the_known_totals(strategy):
    games = [guesses_needed(build_tree(GAMES[n], strategy), SECRETS[n]) for n in SECRETS]
    assert [(sum(needed), max(needed)) for needed in games] == TOTALS[strategy]


@pytest.mark.parametrize(
    ("name", "total", "worst"),
    [("guess-it", 23283, 7), ("bulls-and-cows", 26274, 7), ("mastermind", 5625, 6)],
)
def test_each_shipped_tree_finds_every_secret_with_legal_guesses(name, total, worst):
    tree = json.loads((SHIPPED_TREES / f"{name}.json").read_text(encoding="utf-8"))
    legal, needed = set(SECRETS[name]), []
    for secret in SECRETS[name]:
        node, count = tree, 1
        while node["guess"] != secret:
            assert node["guess"] in legal
            node = node["next"]["{},{}".format(*score_by_crossing_out(node["guess"], secret))]
            count += 1
        needed.append(count)
    assert (sum(needed), max(needed)) == (total, worst)


@pytest.mark.slow
def test_random_follows_its_seed_and_averages_about_5_41():
    game = GAMES["guess-it"]
    trees = [build_tree(game, "random", seed) for seed in range(6)]
    assert trees[0] == build_tree(game, "random", 0) != trees[1]
    total = sum(sum(guesses_needed(tree, game.codes())) for tree in trees)
    assert total / 6 / 4536 == pytest.approx(5.41, abs=0.02)


@pytest.mark.slow
@given(small_games, st.randoms())
def test_array_scores_are_the_rules_scores(game, rng):
    space = code_space(game)
    table = space.scores(space.everything)
    assert code_count(game) == len(space.codes)
    secret = rng.randrange(len(table))
    assert [space.unpack(score) for score in table[secret].tolist()] == [
        score_by_crossing_out(guess, space.codes[secret]) for guess in space.codes
    ]


@given(small_games, st.sampled_from(LOOKAHEADS), st.integers(0, 3), st.randoms())
def test_shortcuts_never_change_a_move(game, strategy, played, rng):
    codes = game.codes()
    secret, *guesses = (rng.choice(codes) for _ in range(played + 1))
    turns = [(guess, score_by_crossing_out(guess, secret)) for guess in guesses]
    secrets = fitting(game, turns)
    assume(len(secrets) * len(codes) < 50_000)
    expected = lookahead_by_definition(strategy, codes, secrets)
    assert next_guess(game, strategy, turns, rng) == expected


def test_best_looks_ahead_once_the_turns_have_left_its_tree():
    game, rng = GAMES["guess-it"], random.Random(0)
    tree = build_tree(game, "best")
    assert next_guess(game, "best", [(tree.guess, (0, 1))], rng) == tree.next[0, 1].guess
    elsewhere = [("9876", (1, 1))]
    assert next_guess(game, "best", elsewhere, rng) == next_guess(game, "entropy", elsewhere, rng)
