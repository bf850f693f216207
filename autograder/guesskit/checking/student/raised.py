"""An exception of the student's, raised again in the check as its nearest built-in type."""

import builtins
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from guesskit.checking.failure import Failure
from guesskit.checking.values import clean

_FAILURE = "_guesskit_failure"


class ErrorClasses:
    """A class here for each exception class of the student's, so that `raises` can tell them."""

    def __init__(self) -> None:
        self._made: dict[int, type[BaseException]] = {}

    def mirror(self, described: Any) -> type[BaseException]:
        if isinstance(described, str):
            kind = getattr(builtins, described)
            if not issubclass(kind, BaseException):
                raise TypeError(described)
            return Exception if issubclass(kind, BaseExceptionGroup) else kind
        number, name, bases = described
        if number not in self._made:
            *own, built_in = map(self.mirror, bases)
            parents = own if any(issubclass(base, built_in) for base in own) else [*own, built_in]
            self._made[number] = _subclass(clean(name), *parents)
        return self._made[number]

    def number_of(self, kind: object) -> int | None:
        return next((number for number, made in self._made.items() if made is kind), None)


def raised_again(
    kind: type[BaseException],
    text: str,
    values: Any,
    failure: Failure,
    attribute: Callable[[str], Any],
) -> BaseException:
    """`failure` is the rule's, if the check lets it through. `attribute` asks the original."""
    error = None
    with suppress(Exception):
        error = kind(*values) if kind.__module__ == "builtins" else None
    if type(error) is not kind or str(error) != text:
        kind = _subclass(kind.__name__, kind) if kind.__module__ == "builtins" else kind
        error = kind.__new__(kind)
        error.args = tuple(values) if isinstance(values, list) else (text,)
    assert error is not None
    vars(error).update({_FAILURE: failure, "_guesskit_text": text, "_guesskit_ask": attribute})
    return error


def marked(error: Exception, failure: Failure) -> Exception:
    """A callback's own error, which student code has let through."""
    vars(error)[_FAILURE] = failure
    return error


def failure_behind(error: BaseException | None) -> Failure | None:
    """None if the exception is not one of student code's."""
    return vars(error).get(_FAILURE) if error is not None else None


def _subclass(name: str, *parents: type[BaseException]) -> type[BaseException]:
    def text(error: BaseException) -> str:
        return str(vars(error).get("_guesskit_text", BaseException.__str__(error)))

    def attribute(error: BaseException, name: str) -> Any:
        if name.startswith("_") or "_guesskit_ask" not in vars(error):
            raise AttributeError(name)
        return vars(error)["_guesskit_ask"](name)

    return type(name, parents, {"__str__": text, "__getattr__": attribute, "__module__": "student"})
