"""The shortcut that counts a function's parameters agrees with Python."""

from contextlib import suppress
from functools import partial

import pytest

from guesskit.runtime.calls import accepts

FUNCTIONS = [
    lambda: 0,
    lambda a, b: 0,
    lambda a, b=0, c=0: 0,
    lambda a, /, b=0: 0,
    lambda a, *rest: 0,
    lambda a, **named: 0,
    lambda a, *, b: 0,
    lambda a, *, b=0: 0,
    partial(lambda a, b: 0, 0),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_accepts_the_arguments_that_it_can_be_called_with(function):
    possible = []
    for count in range(6):
        with suppress(TypeError):
            function(*range(count))
            possible.append(count)
    assert [count for count in range(6) if accepts(function, count)] == possible
