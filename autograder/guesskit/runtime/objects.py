"""The objects that a check holds handles to, and what it can ask of them."""

import builtins
import inspect
import io
import operator
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import islice
from typing import Any

from guesskit.runtime import figures, wire

Message = dict[str, Any]

_BUILT_INS = ["getattr", "setattr", "delattr", "repr", "str", "format", "len", "bool", "hash"]
_BUILT_INS += ["iter", "reversed", "next", "int", "float", "round", "divmod", "dir"]
ACTIONS: dict[str, Callable[..., Any]] = {
    **{name.rstrip("_"): getattr(operator, name) for name in operator.__all__},
    **{name: getattr(builtins, name) for name in _BUILT_INS},
    # By the real type: an object's `__class__` and a class's `__instancecheck__` may say anything.
    "isinstance": lambda value, kind: kind in type.mro(type(value)),
    "issubclass": lambda one, kind: isinstance(one, type) and kind in type.mro(one),
    "drain": lambda items: list(islice(items, wire.MOST_ITEMS + 1)),
    "fields": lambda value: [name for name in _attributes(value) if not name.startswith("_")],
    "plots": figures.plots_of,
}
_PLAIN_TYPES = (str, int, float, list, tuple, dict)


class Objects:
    def __init__(self, consult: Callable[[Message], Any], find: Callable[[str], object]) -> None:
        self._consult, self._find = consult, find
        self._held: list[object] = []
        self._references: dict[int, Message] = {}  # by the id of each of those
        self.outline: Message = {"libraries": (), "classes": (), "written": ()}

    def encode(self, value: object, lazily: bool = False) -> Any:
        """With `lazily`, an iterator stays here, and the check takes its items one by one."""
        if lazily and isinstance(value, Iterator):
            return self.refer(value)
        return wire.encode(value, wire.Crossing(self.outline["libraries"], self._stays, self.refer))

    def exactly(self, argument: object) -> Any:
        return wire.encode(argument, wire.Crossing(wire.LIBRARIES, self._stays, self.refer))

    def decode(self, data: Any) -> Any:
        return wire.decode(data, self._resolve)

    def refer(self, value: object) -> Message:
        if issubclass(type(value), type) and issubclass(value, BaseException):  # type: ignore[arg-type]
            return {"error_class": self.error_class(value)}  # type: ignore[arg-type]
        if issubclass(type(value), type) and _is_built_in(value):
            return {"built_in": value.__name__}  # type: ignore[attr-defined]
        return self._handle(value)

    def error_class(self, kind: type) -> Any:
        """A built-in one's name. Else its number and name, its own bases, and one built-in base."""
        if _is_built_in(kind):
            return kind.__name__
        errors = [base for base in type.mro(kind) if issubclass(base, BaseException)]
        own = [base for base in kind.__bases__ if base in errors and not _is_built_in(base)]
        bases = [*own, next(filter(_is_built_in, errors))]
        return [self._handle(kind)["handle"][0], kind.__name__, list(map(self.error_class, bases))]

    def _handle(self, value: object) -> Message:
        if id(value) not in self._references:
            kind = "class" if issubclass(type(value), type) else "object"
            kind = "iterator" if issubclass(type(value), Iterator) else kind
            self._hold(value, {"handle": [len(self._held), kind, wire.describe(value)]})
        return self._references[id(value)]

    def _hold(self, value: object, reference: Message) -> None:
        self._held.append(value)
        self._references[id(value)] = reference

    def _stays(self, value: object) -> bool:
        """Whether it is an object to the checks, though it could be read as data."""
        if (kind := type(value)) in _PLAIN_TYPES:
            return False
        if id(value) in self._references or issubclass(kind, io.IOBase):
            return True
        names = {base.__name__ for base in type.mro(kind) if base.__module__ != "builtins"}
        return not names.isdisjoint(self.outline["classes"]) or (
            issubclass(kind, Enum) and not issubclass(kind, int | str)
        )

    def _resolve(self, kind: str, content: Any) -> Any:
        if kind == "handle":
            return self._held[content]
        if kind == "name":
            return self._find(content)
        if kind == "iterator":
            return iter(self.decode(content), object())
        return getattr(builtins, content) if kind == "built_in" else self._callback(*content)

    def _callback(self, number: int, name: str) -> Callable[..., object]:
        def callback(*arguments: object, **named: object) -> object:
            encoded = [[self.encode(value, True) for value in arguments], self.encode(named)]
            answer = self._consult({"callback": number, "arguments": encoded})
            if "raises" in answer:
                error = getattr(builtins, answer["raises"])(answer["message"])
                error._from_callback = answer["number"]
                raise error
            return self.decode(answer["value"])

        callback.__name__ = callback.__qualname__ = name
        self._hold(callback, {"callback": number})
        return callback


def _is_built_in(kind: Any) -> bool:
    return getattr(builtins, kind.__name__, None) is kind and kind.__module__ == "builtins"


def _attributes(value: object) -> list[str]:
    slots = [n for n, slot in vars(type(value)).items() if inspect.ismemberdescriptor(slot)]
    return [*getattr(value, "_fields", ()), *getattr(value, "__dict__", ()), *slots]
