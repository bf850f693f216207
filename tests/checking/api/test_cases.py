import copy
import random
from fractions import Fraction

import numpy as np
import pytest

from guesskit.checking.api.cases import size_of
from guesskit.checks import Cases, call, drawn_once


def test_cases_that_are_drawn_once_follow_the_generator():
    def draw(rng):
        return [(rng.random(),)]

    kept, plain, first, second = drawn_once(draw), *(random.Random(1) for _ in range(3))
    made = [kept(first), kept(first)]
    assert [cases.items for cases in made] == [draw(plain), draw(plain)]
    assert [id(kept(second)), id(kept(second))] == list(map(id, made))


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ([9, 9], [0, 0, 0]),
        ([0, 1], [10**18]),
        (1, -1),
        (0.5, 0.123456789),
        (10**9, 10**5000),
        (1.0, float("nan")),
        ("ab", "abc"),
        ("ab", "\0"),
        ({1: 2}, {1: [2, 3]}),
        (np.zeros(2), np.zeros((2, 2))),
        (np.int64(1), np.int64(20)),
        (Fraction(1, 2), Fraction(355, 113)),
        (call(1, by=[]), call(1, by=[1])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_sizes(small, large):
    assert size_of(small) < size_of(large)
    assert Cases([(large,), (small,), (small,)]).smallest([0, 1, 2]) == 1


def test_equally_long_cases_keep_the_authors_order():
    assert size_of((2,)) < size_of((3,))
    assert Cases([(10,), (3,), (2,)]).smallest([0, 1, 2]) == 1


def test_a_copy_of_a_case_has_the_same_arguments():
    copied = copy.deepcopy(call([1], 2, by=[3]))
    assert (copied, copied.named) == (([1], 2), {"by": [3]})
