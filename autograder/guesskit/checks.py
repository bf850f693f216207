"""A course's checks.py and mistakes.py import these names. docs/checks.md explains them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pytest

from guesskit.checking.api.cases import Cases, call, drawn_once, fair_range
from guesskit.checking.api.dialogue import Dialogue
from guesskit.checking.api.drawn_plots import plots_in
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.questions import grade_examples
from guesskit.checking.api.values import any_order, as_list, show
from guesskit.checking.failure import Failure, fail
from guesskit.games.replies import numbers, words
from guesskit.games.secret_finder import Puzzle
from guesskit.games.secret_game import SecretGame
from guesskit.games.side_questions import side_questions_of
from guesskit.runtime.play import ASKS_NAME, SIDE_QUESTIONS
from guesskit.runtime.protocol import Plan

__all__ = [
    "ASKS_NAME",
    "SIDE_QUESTIONS",
    "Cases",
    "Dialogue",
    "Failure",
    "Plan",
    "Puzzle",
    "SecretGame",
    "StudentFunction",
    "any_order",
    "as_list",
    "call",
    "drawn_once",
    "exercise",
    "fail",
    "fair_range",
    "grade_examples",
    "hidden",
    "mistake",
    "numbers",
    "plots_in",
    "show",
    "side_questions_of",
    "words",
]

F = TypeVar("F")


def exercise(
    name: str, weight: float = 1, after: str | Sequence[str] = (), further: bool = False
) -> pytest.MarkDecorator:
    """Mark a test as one rule of an exercise. Its docstring is what the student reads.

    `after` names earlier tests. If this one fails with the same message as one of them, it keeps
    its points. A `further` test earns nothing, and only helps to tell known mistakes apart.
    """
    if not isinstance(name, str):
        raise TypeError('write @exercise("name"), with the name in quotes.')
    earlier = [after] if isinstance(after, str) else after
    return pytest.mark.exercise(name, weight=weight, after=earlier, further=further)


class _Hidden(pytest.MarkDecorator):
    """This mark keeps tests out of the students' pack. `@hidden()` works like `@hidden`."""

    def __init__(self) -> None:
        """Leave the mark to be looked up on use, when guesskit's plugin has registered it."""

    @property
    def mark(self) -> pytest.Mark:  # type: ignore[override]
        return pytest.mark.hidden.mark

    def __call__(self, test: Any = None) -> Any:  # type: ignore[override]
        return self if test is None else super().__call__(test)


hidden = _Hidden()


def mistake(exercise: str, *, exposed_by: str = "") -> Callable[[F], F]:
    """Mark a function as a wrong solution of an exercise. Its docstring explains the mistake."""
    return lambda function: function
