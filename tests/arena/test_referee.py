"""The referee of the open challenge."""

from itertools import count

import pytest

from guesskit.arena.referee import referee
from guesskit.arena.rules import CodeGame


def test_the_first_candidate_scores_its_known_total_even_if_it_empties_its_list():
    def choose(candidates):
        first = candidates[0]
        candidates.clear()
        return first

    verdict = referee(choose, CodeGame(), 10)
    assert (verdict.problem, len(verdict.needed), max(verdict.needed)) == (None, 4536, 9)
    assert verdict.mean == 24813 / 4536


@pytest.mark.parametrize(
    ("choose", "problem"),
    [
        (lambda codes: None, "Given 648 candidates, it returned None, which is not a code."),
        (lambda codes: 123, "it returned 123, which is not a code"),
        (lambda codes: "012", "it returned '012', which is not a code"),
        (lambda codes: codes[1], "it raised IndexError: list index out of range"),
        (lambda codes: "123", "did not find the secret"),
    ],
)
def test_a_faulty_strategy_gets_a_reason_and_no_mean(choose, problem):
    verdict = referee(choose, CodeGame(3), 10)
    assert problem in verdict.problem
    assert verdict.mean is None


def test_the_last_allowed_guess_may_win():
    assert referee(min, CodeGame(), 9).problem is None
    assert "in 8 guesses" in referee(min, CodeGame(), 8).problem


def test_the_budget_covers_all_calls_together():
    verdict = referee(min, CodeGame(3), 10, seconds=5, clock=count().__next__)
    assert verdict.problem.startswith("The 5 seconds ran out with 5 of 648 secrets found")
    assert verdict.mean is None
