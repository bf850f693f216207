"""Stand in for the `hypothesis` package inside a checks.py."""

import builtins
import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, NamedTuple

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.cases import Cases, CaseSource, size_of
from guesskit.checking.failure import fail

if TYPE_CHECKING:
    from guesskit.checking.strategies.stored import StoredCases

# A use of one of these names from Hypothesis is only recorded in a `Recipe`. The names in
# `_ACTIONS` are carried out by the stand-in.
_RECORDED = {"strategies", "extra", "provisional", "HealthCheck", "Phase", "Verbosity"}
_REFUSED = {"example", "register_type_strategy", "register_profile", "load_profile"}


class Call(NamedTuple):
    arguments: tuple[Any, ...]
    named: dict[str, Any]


class Recipe(CaseSource):
    """A recipe is an expression that begins with `hypothesis`, such as a strategy.

    Each of its steps is an attribute's name or a call. `line` is where checks.py made it.
    """

    def __init__(self, stored: "StoredCases", steps: tuple[str | Call, ...] = ()) -> None:
        self.stored, self.steps = stored, steps
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != str(stored.checks_file):
            frame = frame.f_back
        self.line: int | None = frame and frame.f_lineno
        self.digest = ""  # `StoredCases` works it out on first use.

    def __getattr__(self, name: str) -> "Recipe":
        if name == "__all__":
            raise self._error("write `from hypothesis import strategies as st`, without a `*`.")
        if name.startswith(("_", "pytest")):  # pytest looks at every global name of a checks.py.
            raise AttributeError(name)
        if name in _REFUSED if self.steps else name not in {*_RECORDED, *_ACTIONS}:
            usable = "strategies, `given`, `@example`, `settings` and `assume`"
            raise self._error(f"a check cannot use Hypothesis's `{name}`. It can use {usable}.")
        return Recipe(self.stored, (*self.steps, name))

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        match self.steps:
            case (str(name),) if name in _ACTIONS:
                return _ACTIONS[name](self, *arguments, **named)
        return Recipe(self.stored, (*self.steps, Call(arguments, named)))

    def __or__(self, other: Any) -> "Recipe":
        return Recipe(self.stored, ("strategies", "one_of", Call((self, other), {})))

    def __getitem__(self, kind: Any) -> "Recipe":
        return self  # This is an annotation, such as `st.SearchStrategy[int]`.

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        # A recipe without a call, such as `HealthCheck`, is not a strategy.
        is_strategy = any(isinstance(step, Call) for step in self.steps)
        return map(copy.deepcopy, self.as_cases() if is_strategy else ())

    def as_cases(self) -> Cases:
        return self.stored.cases_of(self)

    def _error(self, message: str) -> GuesskitError:
        return error_at(self.stored.checks_file, Recipe(self.stored).line, message)


def builtins_with_stand_in(stored: "StoredCases") -> dict[str, Any]:
    """Return the built-in names for a module in which `import hypothesis` gives the stand-in."""

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        top, *inner = name.split(".")
        if top != "hypothesis" or level:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = root = Recipe(stored)
        for part in inner:
            module = getattr(module, part)
        return module if fromlist else root

    return {**vars(builtins), "__import__": import_}


class _Rejected(BaseException):
    """A test's `assume` has ruled out the current case."""


def _given(root: Recipe, /, *strategies: Any, **by_name: Any) -> Callable[[Any], Any]:
    """Return a decorator that runs a test on each stored case, from the smallest up."""
    stored, line = root.stored, Recipe(root.stored).line

    def decorate(test: Any) -> Any:
        parameters = inspect.signature(test).parameters
        names = [p for p in parameters if p in by_name] or list(parameters)[-len(strategies) :]

        def in_order(what: str, values: Call) -> tuple[Any, ...]:
            """Return the arguments of `given` or `example` in the order of the parameters."""
            if not values.named and len(values.arguments) == len(names) > 0:
                return values.arguments
            if not values.arguments and values.named.keys() == set(names) != set():
                return tuple(values.named[name] for name in names)
            fix = "Give one argument for each drawn parameter, either all by name or all in order."
            message = f"`{what}` does not fit the parameters of `{test.__name__}`. {fix}"
            raise error_at(stored.checks_file, line, message)

        parts = in_order("given", Call(strategies, by_name))
        recipe = Recipe(stored, ("strategies", "tuples", Call(parts, {})))
        recipe.line = line

        examples = vars(test).setdefault("examples", [])  # Every wrapper shares this list.

        @wraps(test)
        def run(*fixtures: Any, **named: Any) -> None:
            with stored.counting(getattr(run, "max_examples", None)):
                cases = recipe.as_cases().items
            if examples:
                cases = sorted([in_order("example", one) for one in examples] + cases, key=size_of)
            tried = 0
            for case in cases:
                stored.begin_case()
                with suppress(_Rejected):
                    test(*fixtures, **named, **dict(zip(names, copy.deepcopy(case), strict=True)))
                    tried += 1
            if not tried:
                fail("No case meets the conditions of this check, so it could not be made.")

        rest = [parameter for name, parameter in parameters.items() if name not in names]
        vars(run)["__signature__"] = inspect.Signature(rest)  # pytest takes these for fixtures.
        return run

    return decorate


def _example(root: Recipe, /, *arguments: Any, **named: Any) -> Callable[[Any], Any]:
    def decorate(test: Any) -> Any:
        vars(test).setdefault("examples", []).append(Call(arguments, named))
        return test

    return decorate


def _settings(
    root: Recipe, /, *parent: Any, max_examples: int | None = None, **ignored: Any
) -> Callable[[Any], Any]:
    """Return a decorator that sets how many cases each strategy of a test has."""
    if max_examples is not None and not (type(max_examples) is int and max_examples > 0):
        raise ValueError("`max_examples` must be a whole number above 0.")

    def decorate(test: Any) -> Any:
        @wraps(test)
        def run(*arguments: Any, **named: Any) -> Any:
            with root.stored.counting(max_examples):
                return test(*arguments, **named)

        vars(run)["max_examples"] = max_examples  # A `given` above this decorator reads it.
        return run

    return decorate


def _assume(root: Recipe, condition: object = False) -> bool:
    if not condition:
        raise _Rejected
    return True


def _ignore(result: Any, /, *arguments: Any, **named: Any) -> Any:
    return result


_ACTIONS: dict[str, Callable[..., Any]] = {
    "given": _given,
    "example": _example,
    "settings": _settings,
    "assume": _assume,
    "reject": _assume,
    "seed": partial(_ignore, lambda test: test),
    **dict.fromkeys(("note", "event", "target"), partial(_ignore, None)),
}
