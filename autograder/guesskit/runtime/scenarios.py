"""Run a scenario, which is a few statements that make and use student code's objects."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from guesskit.runtime import encoding


def run_scenario(names: Mapping[str, object], steps: Sequence[Sequence[str]]) -> list[list[Any]]:
    """Evaluate each step's expression, and say what it gave or raised.

    A step is a variable, or else "", and an expression in which `student` has the `names`. A value
    is encoded at once, since a later step may change it. An exception has its classes' names.
    """
    scope: dict[str, Any] = {"student": SimpleNamespace(**names)}
    outcomes: list[list[Any]] = []
    for variable, expression in steps:
        try:
            value = eval(expression, scope)  # The checking process has written the expression.
        except Exception as error:
            outcomes.append(["raises", [kind.__name__ for kind in type(error).__mro__]])
            if variable:
                break
        else:
            scope[variable] = value
            outcomes.append(["gives", None if variable else encoding.encode(value)])
    return outcomes
