"""Best play at the two small games."""

from collections import Counter
from functools import cache

import pytest

from guesskit.arena.rules import warmth
from guesskit.arena.solvers import shapes, warmer_colder
from guesskit.arena.solvers.warmer_colder import Planner, best_opening


def wins_by_trying_everything(numbers, attempts):
    @cache
    def wins(secrets, guessed, previous, left):
        if left == 0 or not secrets:
            return 0
        return max(after(g, secrets, guessed, previous, left) for g in set(numbers) - guessed)

    def after(guess, secrets, guessed, previous, left):
        parts = {}
        for secret in set(secrets) - {guess}:
            hint = None if previous is None else warmth(guess, previous, secret)
            parts.setdefault(hint, set()).add(secret)
        later = [wins(frozenset(p), guessed | {guess}, guess, left - 1) for p in parts.values()]
        return (guess in secrets) + sum(later)

    return {g: after(g, frozenset(numbers), frozenset(), None, attempts) for g in numbers}


@pytest.mark.slow
def test_warmer_colder_needs_eight_attempts_to_win_always():
    outlooks = [best_opening(1, 100, attempts) for attempts in (5, 6, 7, 8)]
    assert [outlook.wins for outlook in outlooks] == [22, 44, 80, 100]
    assert all(outlook.proved for outlook in outlooks)
    assert best_opening(11, 110, 7).guess == outlooks[2].guess + 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lowest", "highest", "attempts"), [(1, 5, 1), (0, 6, 2), (1, 9, 3), (5, 17, 4), (1, 11, 5)]
)
def test_every_opening_is_valued_as_plain_recursion_values_it(lowest, highest, attempts):
    numbers = range(lowest, highest + 1)
    expected = wins_by_trying_everything(numbers, attempts)
    planner = Planner(lowest, highest)
    assert {g: planner.outlook(numbers, [], attempts, g).wins for g in numbers} == expected
    assert planner.outlook(numbers, [], attempts).wins == max(expected.values())


@pytest.mark.parametrize("searched_range", [200, 0], ids=["exact", "greedy"])
def test_following_the_planner_wins_what_it_promises_without_a_repeat(monkeypatch, searched_range):
    monkeypatch.setattr(warmer_colder, "_MAX_SEARCHED_RANGE", searched_range)
    planner, won = Planner(1, 50), 0
    for secret in range(1, 51):
        secrets, guessed = list(range(1, 51)), []
        while len(guessed) < 6 and secret not in guessed:
            guess = planner.outlook(secrets, guessed, 6 - len(guessed)).guess
            assert guess not in guessed
            if guessed:
                hint = warmth(guess, guessed[-1], secret)
                secrets = [s for s in secrets if warmth(guess, guessed[-1], s) == hint]
            secrets = [s for s in secrets if s != guess]
            guessed.append(guess)
        won += secret in guessed
    assert won == planner.outlook(range(1, 51), [], 6).wins


def test_a_search_that_is_cut_short_does_not_claim_a_proof(monkeypatch):
    monkeypatch.setattr(warmer_colder, "_MAX_GUESSES_TRIED", 100)
    outlook = Planner(1, 100).outlook(range(1, 101), [], 7)
    assert not outlook.proved
    assert 50 < outlook.wins <= 80


def test_a_large_range_gets_a_figure_that_is_not_claimed_to_be_the_best():
    outlook = best_opening(1, 1000, 11)
    assert not outlook.proved
    assert 750 < outlook.wins < 1000


def test_shapes_take_274_guesses():
    needed = shapes.guesses_needed(shapes.all_orders("ctsrp"))
    assert Counter(needed) == {1: 1, 2: 84, 3: 35}
    assert shapes.total_guesses("prstc", shapes.all_orders("ctsrp")) == 274
