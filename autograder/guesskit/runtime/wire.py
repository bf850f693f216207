"""Values as plain data, so that nothing which student code made is ever run by the checks."""

import datetime
import numbers
from collections import Counter, deque, namedtuple
from collections.abc import Callable, Collection, Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from guesskit.runtime import tables

MOST_ITEMS = 200_000
MOST_DEPTH = 40
# Their values cross as themselves where a stage imports them, and else as lists and floats.
LIBRARIES = frozenset({"numpy", "pandas", "fractions", "decimal", "deque"})
_NESTED = frozenset({list, dict})
_LONGEST_TEXT = 1_000_000
_BIGGEST_INT_BITS = 14_000  # Python does not print many more
_MOMENTS = (datetime.datetime, datetime.date, datetime.time)

Resolve = Callable[[str, Any], Any]  # from a reference's kind and content to what it stands for


@dataclass(frozen=True, eq=False)
class Opaque:
    """Stands for a value that is not plain data. It equals nothing."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}>"


class _TooLarge(Exception):
    pass


def describe(value: object) -> str:
    if value is ...:
        return "the three dots, ..."
    if callable(value) and type(name := getattr(value, "__name__", None)) is str:
        return f"the {'class' if isinstance(value, type) else 'function'} {name} itself, not called"
    return f"an object of type {type(value).__name__}"


@dataclass(frozen=True)
class Crossing:
    """How values cross. What is no data, and what `stays`, crosses as what `refer` makes of it."""

    libraries: Collection[str] = ()
    stays: Callable[[object], bool] | None = None
    refer: Callable[[object], Any] = lambda value: {"opaque": describe(value)}


PLAIN, EXACT = Crossing(), Crossing(LIBRARIES)


def encode(value: object, crossing: Crossing = PLAIN) -> Any:
    """A value in a form that JSON keeps. This may run student code, such as a generator."""
    try:
        return _encode(value, MOST_DEPTH, [MOST_ITEMS], crossing)
    except (_TooLarge, tables.TooLarge):
        return {"opaque": f"a {type(value).__name__} that is too large, or endless"}


def _encode(value: Any, depth: int, budget: list[int], crossing: Crossing) -> Any:
    kind = type(value)  # `isinstance` would believe the value's own `__class__`
    if kind is list and depth and len(value) <= budget[0] and _is_plain(value):
        budget[0] -= len(value)
        return value.copy()
    if kind is tuple and depth and len(value) <= budget[0] and _is_plain(value):
        budget[0] -= len(value)
        return {"tuple": list(value)}
    if value is None or value is True or value is False:
        return value
    if crossing.stays and crossing.stays(value):
        return crossing.refer(value)
    if issubclass(kind, str):
        if str.__len__(value) > _LONGEST_TEXT:
            raise _TooLarge
        return str.__str__(value)
    if issubclass(kind, int):
        if int.bit_length(value) > _BIGGEST_INT_BITS:
            raise _TooLarge
        return int.__int__(value)
    if not depth:
        raise _TooLarge
    if kind not in (list, tuple, dict, float):
        found = _special(value, crossing, lambda inner: _encode(inner, depth - 1, budget, crossing))
        if found is not ...:
            return found
    if issubclass(kind, numbers.Number):
        return float(value)
    if not issubclass(kind, Iterable) or issubclass(kind, type):
        return crossing.refer(value)
    items = list(islice(value.items() if issubclass(kind, Mapping) else value, budget[0] + 1))
    budget[0] -= len(items)
    if budget[0] < 0:
        raise _TooLarge
    encoded = [_encode(item, depth - 1, budget, crossing) for item in items]
    return encoded if kind is list else _tagged(kind, encoded, crossing)


def _special(value: Any, crossing: Crossing, inner: Callable[[Any], Any]) -> Any:
    """The standard library's own kinds of data, and NumPy's and pandas'. Else `...`."""
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if library in ("numpy", "pandas"):
        found = tables.encode(value, library in crossing.libraries, inner)
        if found is not ...:
            return found
    if library in ("fractions", "decimal") and library in crossing.libraries:
        return {library: str(value)}
    if issubclass(kind, bytes | bytearray):
        return {"bytes": inner(bytes(memoryview(value)).decode("latin-1"))}
    if issubclass(kind, complex):
        return {"complex": [float(value.real), float(value.imag)]}
    if issubclass(kind, PurePath):
        return {"path": inner(value.as_posix())}
    if issubclass(kind, datetime.timedelta):
        return {"timedelta": inner([value.days, value.seconds, value.microseconds])}
    for moment in _MOMENTS:
        if issubclass(kind, moment):
            return {moment.__name__: moment.isoformat(value)}
    return ...


def _tagged(kind: type, items: list[Any], crossing: Crossing) -> Any:
    if issubclass(kind, Mapping):
        return {"counter" if issubclass(kind, Counter) else "dict": items}
    if issubclass(kind, tuple):
        fields = getattr(kind, "_fields", None)
        is_named = type(fields) is tuple and _is_plain(list(fields))
        return {"named": [kind.__name__, [*fields], items]} if is_named else {"tuple": items}  # type: ignore[misc]
    if issubclass(kind, deque) and "deque" in crossing.libraries:
        return {"deque": items}
    # A dictionary's keys() is a set that has an order, which the student may rely on.
    if issubclass(kind, AbstractSet) and not hasattr(kind, "__reversed__"):
        return {"open_set" if issubclass(kind, set) else "set": items}
    return items


def _is_plain(items: Iterable[Any]) -> bool:
    """Whether it holds only what JSON keeps as it is: the commonest case, and a quick one."""
    for item in items:
        if type(item) is str:
            if len(item) > _LONGEST_TEXT:
                return False
        elif type(item) is not int or item.bit_length() > _BIGGEST_INT_BITS:
            return False
    return True


def _named_tuple(content: list[Any]) -> tuple[Any, ...]:
    name, fields, items = content
    try:
        return _named_tuple_class(name, *fields[:255])._make(items)  # type: ignore[no-any-return]
    except (TypeError, ValueError):
        return tuple(items)


@lru_cache(maxsize=64)
def _named_tuple_class(name: str, *fields: str) -> Any:
    return namedtuple(name, fields, rename=True)


def _exact_number(library: str, kind: str) -> Callable[[str], Any]:
    def make(text: str) -> Any:
        if library == "fractions" and "e" in text.lower():  # 1e999999999 would be worked out
            raise ValueError(text)
        return getattr(import_module(library), kind)(text)

    return make


_MAKERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": frozenset,
    "open_set": set,
    "dict": dict,
    "counter": lambda pairs: Counter(dict(pairs)),
    "deque": deque,
    "named": _named_tuple,
    "fractions": _exact_number("fractions", "Fraction"),
    "decimal": _exact_number("decimal", "Decimal"),
    "bytes": lambda text: text.encode("latin-1"),
    "complex": lambda parts: complex(*parts),
    "path": Path,
    "timedelta": lambda parts: datetime.timedelta(*parts),
    **{moment.__name__: moment.fromisoformat for moment in _MOMENTS},
    **tables.MAKERS,
}


def decode(data: Any, resolve: Resolve | None = None, open_sets: bool = True) -> Any:
    """Without `open_sets`, every set is a frozenset."""
    if isinstance(data, list):
        if _NESTED.isdisjoint(map(type, data)):
            return data.copy()
        return [decode(i, resolve, open_sets) if type(i) in _NESTED else i for i in data]
    if not isinstance(data, dict):
        return data
    [(kind, content)] = data.items()
    if kind == "opaque":
        return Opaque(str(content)[:200])
    if resolve and kind not in _MAKERS:
        return resolve(kind, content)
    make = _MAKERS["set" if kind == "open_set" and not open_sets else kind]
    content = decode(content, resolve, open_sets)
    try:
        return make(content)
    except (TypeError, ArithmeticError):  # such as a key that only its own type could hash
        return Opaque(f"a {kind.removeprefix('open_')} of unusual objects")
