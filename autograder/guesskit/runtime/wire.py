"""Values as plain data, so that nothing which student code made is ever run by the checks."""

import numbers
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from itertools import islice
from typing import Any

MOST_ITEMS = 200_000
MOST_DEPTH = 40
_LONGEST_TEXT = 1_000_000
_BIGGEST_INT_BITS = 4096
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": frozenset, "dict": dict}


@dataclass(frozen=True, eq=False)
class Opaque:
    """Stands for a value that is not plain data. It equals nothing."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}>"


class _TooLarge(Exception):
    pass


def encode(value: object) -> Any:
    """A value in a form that JSON keeps. This may run student code, such as a generator."""
    try:
        return _encode(value, MOST_DEPTH, [MOST_ITEMS])
    except _TooLarge:
        return {"opaque": f"a {type(value).__name__} that is too large, or endless"}


def _encode(value: Any, depth: int, budget: list[int]) -> Any:
    if type(value) is list and depth and len(value) <= budget[0] and _is_plain(value):
        budget[0] -= len(value)
        return value.copy()
    if value is None or value is True or value is False:
        return value
    if isinstance(value, str):
        if len(value) > _LONGEST_TEXT:
            raise _TooLarge
        return str.__str__(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist") and depth:
        return _encode(value.tolist(), depth - 1, budget)
    if isinstance(value, int):
        if int.bit_length(value) > _BIGGEST_INT_BITS:
            raise _TooLarge
        return int.__int__(value)
    if isinstance(value, numbers.Number) and not isinstance(value, complex):
        return float(value)  # type: ignore[arg-type]
    if not isinstance(value, Iterable) or isinstance(value, bytes | bytearray | type):
        return {"opaque": _describe(value)}
    items = list(islice(value.items() if isinstance(value, Mapping) else value, budget[0] + 1))
    budget[0] -= len(items)
    if budget[0] < 0 or not depth:
        raise _TooLarge
    encoded = [_encode(item, depth - 1, budget) for item in items]
    if isinstance(value, Mapping):
        return {"dict": encoded}
    if isinstance(value, tuple):
        return {"tuple": encoded}
    # A dictionary's keys() is a set that has an order, which the student may rely on.
    is_set = isinstance(value, AbstractSet) and not hasattr(value, "__reversed__")
    return {"set": encoded} if is_set else encoded


def _is_plain(items: list[Any]) -> bool:
    """Whether it holds only what JSON keeps as it is: the commonest case, and a quick one."""
    for item in items:
        if type(item) is str:
            if len(item) > _LONGEST_TEXT:
                return False
        elif type(item) is not int or item.bit_length() > _BIGGEST_INT_BITS:
            return False
    return True


def _describe(value: object) -> str:
    if value is ...:
        return "the three dots, ..."
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        return f"the function {name} itself, not called"
    return f"an object of type {type(value).__name__}"


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [decode(item) if isinstance(item, list | dict) else item for item in data]
    if not isinstance(data, dict):
        return data
    [(kind, content)] = data.items()
    if kind == "opaque":
        return Opaque(str(content)[:200])
    try:
        return _CONTAINERS[kind](decode(content))
    except TypeError:  # a key that was hashable only as the student's own type
        return Opaque(f"a {kind} of unusual objects")
