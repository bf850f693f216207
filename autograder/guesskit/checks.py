"""What a course's checks.py and mistakes.py import."""

from collections.abc import Callable
from typing import TypeVar

import pytest

from guesskit.checking.cases import Cases
from guesskit.checking.examples import grade_examples
from guesskit.checking.failure import fail
from guesskit.checking.odds import fair_range
from guesskit.checking.values import any_order
from guesskit.games.reading import numbers, words
from guesskit.games.secret_finder import Puzzle
from guesskit.games.secret_game import SecretGame

__all__ = [
    "Cases",
    "Puzzle",
    "SecretGame",
    "any_order",
    "exercise",
    "fail",
    "fair_range",
    "grade_examples",
    "hidden",
    "mistake",
    "numbers",
    "words",
]

F = TypeVar("F")


def exercise(name: str, weight: float = 1) -> pytest.MarkDecorator:
    """Mark a test as one rule of an exercise. Its docstring is what the student reads."""
    return pytest.mark.exercise(name, weight=weight)


def hidden(test: Callable[..., None]) -> object:
    """Keep a rule out of the student pack."""
    return pytest.mark.hidden(test)


def mistake(exercise: str, *, exposed_by: str = "") -> Callable[[F], F]:
    """Mark a function as a wrong solution of an exercise. Its docstring explains the mistake."""
    return lambda function: function
