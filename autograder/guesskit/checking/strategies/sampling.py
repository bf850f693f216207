"""Draw one strategy's cases with Hypothesis. Some are its usual draws, and the rest are small.

Hypothesis shrinks a failure by drawing from the same strategy with simpler choices. A student's
failure is not known yet, so those simpler cases are drawn now, at every size. The smallest one that
fails is shown later.
"""

import builtins
import json
import random
import tempfile
from collections import Counter
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import CellType, FunctionType, ModuleType
from typing import Any

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Unsatisfiable

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.cases import call, size_of
from guesskit.checking.strategies.identity import is_from_checks
from guesskit.checking.strategies.small_choices import small_backend
from guesskit.checking.strategies.stand_in import Call, Recipe
from guesskit.checking.strategies.stored import written

_TRIES_FOR_EACH_SMALL_CASE = 5


def sample(recipe: Recipe, count: int, seed: str) -> list[Any]:
    """Return up to `count` different cases, from the smallest up, in the form that is stored."""
    with tempfile.TemporaryDirectory() as folder:
        set_hypothesis_home_dir(folder)  # Otherwise it would leave a .hypothesis folder behind.
        try:
            return _choose(_Rebuilder().rebuild(recipe), count, random.Random(seed))
        except GuesskitError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, Unsatisfiable):
                cause = "its filters reject every value"
            message = f"no cases can be drawn from this strategy ({cause})."
            raise error_at(recipe.stored.checks_file, recipe.line, message) from None
        finally:
            set_hypothesis_home_dir(None)


def _choose(strategy: Any, count: int, rng: random.Random) -> list[Any]:
    """Take a third of the cases from Hypothesis's own draws, and then the commonest small ones."""
    usual, small = _values(strategy, count, rng, "hypothesis"), []
    with suppress(Unsatisfiable), small_backend(rng) as backend:
        small = _values(strategy, len(usual) * _TRIES_FOR_EACH_SMALL_CASE * 2 // 3, rng, backend)
    are_cases = all(type(value) in (tuple, call) for value in (*usual, *small))
    cases = {}

    def note(value: Any) -> str:
        case = value if are_cases else (value,)
        cases[text := json.dumps(written(case))] = case
        return text

    first, *others = map(note, usual)
    rng.shuffle(others)  # Hypothesis begins with its simplest value, and then with similar ones.
    common = [text for text, _ in Counter(map(note, small)).most_common()]
    chosen = list(dict.fromkeys([first, *others[: count // 3], *common, *others]))[:count]
    return [json.loads(text) for text in sorted(chosen, key=lambda text: size_of(cases[text]))]


def _values(strategy: Any, count: int, rng: random.Random, backend: str) -> list[Any]:
    values: list[Any] = []

    @hypothesis.seed(rng.getrandbits(64))
    @hypothesis.settings(
        max_examples=count,
        backend=backend,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(value: Any) -> None:
        values.append(value)

    collect()
    return values


class _Rebuilder:
    """This builds the real Hypothesis strategy from a recipe.

    A function of checks.py, such as a `composite`, is copied so that it sees the real Hypothesis.
    """

    def __init__(self) -> None:
        self._made: dict[int, Any] = {}

    def rebuild(self, value: Any) -> Any:
        kind = type(value)
        if id(value) in self._made:
            return self._made[id(value)]
        if kind is Recipe:
            return self._made.setdefault(id(value), self._follow(value))
        if is_from_checks(value):
            return self._function(value)
        if kind is partial:
            return partial(*self.rebuild((value.func, *value.args)), **self.rebuild(value.keywords))
        if kind is dict:
            return {key: self.rebuild(item) for key, item in value.items()}
        return kind(map(self.rebuild, value)) if kind in (list, tuple) else value

    def _follow(self, recipe: Recipe) -> Any:
        found: Any = hypothesis
        for step in recipe.steps:
            if isinstance(step, Call):
                found = found(*self.rebuild(step.arguments), **self.rebuild(step.named))
                continue
            if isinstance(found, ModuleType) and step not in dir(found):
                _import_if_there(f"{found.__name__}.{step}")
            found = getattr(found, step)
        return found

    def _function(self, function: Any) -> Any:
        cells = tuple(CellType() for _ in function.__closure__ or ())
        scope = _RebuiltGlobals(function.__globals__, self)
        made = FunctionType(function.__code__, scope, function.__name__, None, cells)
        self._made[id(function)] = made
        made.__defaults__ = self.rebuild(function.__defaults__)
        made.__kwdefaults__ = self.rebuild(function.__kwdefaults__)
        made.__annotations__ = self.rebuild(function.__annotations__)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.rebuild(original.cell_contents)
        return made


class _RebuiltGlobals(dict[str, Any]):
    """This rebuilds each global name on first use, since a strategy may refer to itself."""

    def __init__(self, original: dict[str, Any], rebuilder: _Rebuilder) -> None:
        super().__init__(__builtins__=vars(builtins), __name__=original["__name__"])
        self._original, self._rebuilder = original, rebuilder

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, self._rebuilder.rebuild(self._original[name]))


def _import_if_there(name: str) -> None:
    try:
        import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:  # It is there, but needs a package that is not installed.
            raise
