"""Turn values into JSON data and back, so that the checks never run what student code has made.

A value of Python's, NumPy's or pandas' own types crosses as a copy of the same type. Any other
object stays in its process, and a reference to it crosses. The plain arguments of a batch of calls
are marshalled instead, in such a way that no two calls share a list.
"""

import datetime
import gc
import marshal
import operator
import random
from collections import ChainMap, Counter, OrderedDict, UserDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from itertools import repeat
from pathlib import Path, PurePath
from types import MappingProxyType
from typing import Any

from guesskit.runtime import array_encoding

MOST_ITEMS = 200_000
MOST_DEPTH = 100
ATOMS = frozenset({str, int, float, bool, type(None)})
PRINTABLE_BITS = 14_000  # Python refuses to write a much larger integer in decimal
_NESTED = frozenset({list, dict})
_LONGEST_TEXT = 1_000_000
_MOMENTS = (datetime.datetime, datetime.date, datetime.time)
_MAPPINGS = (ChainMap, UserDict, MappingProxyType)
_VIEWS = ("dict_keys", "dict_values", "dict_items", "odict_keys", "odict_values", "odict_items")

Resolve = Callable[[str, Any], Any]  # from a reference's kind and content to what it stands for
Columns = tuple[list[bytes], list[list[int]]]  # each distinct argument, and where it is used


@dataclass(frozen=True, eq=False)
class Opaque:
    """A placeholder for a value that could not be sent between processes. It equals nothing."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}>"


def describe(value: object) -> str:
    if value is ...:
        return "the three dots, ..."
    if callable(value) and type(name := getattr(value, "__name__", None)) is str:
        return f"the {'class' if isinstance(value, type) else 'function'} {name} itself, not called"
    if type(value) in (list, tuple, dict, set, str, int) or array_encoding.is_table(value):
        return f"a {type(value).__name__} that is too large, or endless"
    return f"an object of type {type(value).__name__}"


@dataclass(frozen=True)
class Crossing:
    """Options that say which values `encode` sends as references instead of copies, and how.

    `stays` returns True for data that must stay in its process. `refer` encodes a reference.
    """

    stays: Callable[[object], bool] = lambda value: False
    refer: Callable[[object], Any] = lambda value: {"opaque": describe(value)}


_DATA_ALONE = Crossing()


def encode(value: object, crossing: Crossing = _DATA_ALONE) -> Any:
    """Return a form of the value that JSON keeps. A value that is too large becomes a reference."""
    try:
        return _encode(value, MOST_DEPTH, [MOST_ITEMS], crossing)
    except (array_encoding.TooLarge, RecursionError):
        return crossing.refer(value)


def _encode(value: Any, depth: int, budget: list[int], crossing: Crossing) -> Any:
    kind = type(value)  # `isinstance` would believe the value's own `__class__`
    if value is None or kind is bool or kind is float:
        return value
    if kind is not str and kind is not int and crossing.stays(value):
        return crossing.refer(value)
    if (kind is list or kind is tuple) and _are_short_atoms(value):
        budget[0] -= len(value)
        _spend(budget, not depth)
        return [*value] if kind is list else {"tuple": [*value]}
    if issubclass(kind, str):
        _spend(budget, str.__len__(value) > _LONGEST_TEXT)
        return str.__str__(value)
    if issubclass(kind, int):
        _spend(budget, int.bit_length(value) > 4 * _LONGEST_TEXT)
        value = int.__int__(value)
        return value if value.bit_length() <= PRINTABLE_BITS else {"int": hex(value)}

    def inner(part: Any) -> Any:
        return _encode(part, depth - 1, budget, crossing)

    def items(parts: Any) -> list[Any]:
        budget[0] -= len(parts := list(parts))
        _spend(budget, not depth)
        return list(map(inner, parts))

    if kind is list or kind is tuple:
        return items(value) if kind is list else {"tuple": items(value)}
    found = _library_value(value, inner) or _collection(value, inner, items)
    if found is None and issubclass(kind, float):
        return float.__float__(value)
    return crossing.refer(value) if found is None else found


def _spend(budget: list[int], is_over: bool) -> None:
    if is_over or budget[0] < 0:
        raise array_encoding.TooLarge


def _library_value(value: Any, inner: Callable[[Any], Any]) -> Any:
    """Encode one of the standard library's values, or NumPy's or pandas'. Else return None."""
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if library in ("numpy", "pandas"):
        return array_encoding.encode(value, inner)
    if library in ("fractions", "decimal") and kind.__name__ in ("Fraction", "Decimal"):
        return {library: str(value)}
    if issubclass(kind, bytes | bytearray):
        name = "bytes" if issubclass(kind, bytes) else "bytearray"
        return {name: inner(bytes(memoryview(value)).decode("latin-1"))}
    if kind is complex:
        return {"complex": [value.real, value.imag]}
    if kind is range:
        return {"range": inner([value.start, value.stop, value.step])}
    if kind is random.Random:
        return {"random": inner(value.getstate())}
    if issubclass(kind, PurePath):
        return {"path": inner(value.as_posix())}
    if issubclass(kind, datetime.timedelta):
        return {"timedelta": inner([value.days, value.seconds, value.microseconds])}
    moment = next((moment for moment in _MOMENTS if issubclass(kind, moment)), None)
    return moment and {moment.__name__: moment.isoformat(value)}


def _collection(value: Any, inner: Callable[[Any], Any], items: Callable[[Any], list[Any]]) -> Any:
    """Encode a collection by its contents, so that a subclass's own `__eq__` is never used."""
    kind = type(value)
    if issubclass(kind, list):
        return items(list.__iter__(value))
    if issubclass(kind, tuple):
        fields, parts = getattr(kind, "_fields", None), items(tuple.__iter__(value))
        is_named = type(fields) is tuple and _are_short_atoms(fields)
        return {"named": [kind.__name__, [*fields], parts]} if is_named else {"tuple": parts}  # type: ignore[misc]
    if issubclass(kind, defaultdict):
        return {"defaultdict": [inner(value.default_factory), items(dict.items(value))]}
    if issubclass(kind, OrderedDict):
        return {"ordered": items(OrderedDict.items(value))}
    if issubclass(kind, dict) or kind in _MAPPINGS:
        pairs = dict.items(value) if issubclass(kind, dict) else value.items()
        return {"counter" if issubclass(kind, Counter) else "dict": items(pairs)}
    if issubclass(kind, set | frozenset):
        base: Any = set if issubclass(kind, set) else frozenset
        return {"open_set" if base is set else "set": sorted(items(base.__iter__(value)), key=repr)}
    if issubclass(kind, deque):
        parts = items(value)
        return {"deque": parts} if value.maxlen is None else {"ring": [parts, value.maxlen]}
    if kind.__name__ in _VIEWS and kind.__module__ == "builtins":
        return {kind.__name__.partition("_")[2]: items(value)}
    return None


def _are_short_atoms(items: Iterable[Any]) -> bool:
    """Return whether every item is a string or an integer short enough to go into JSON as is."""
    for item in items:
        if type(item) is str:
            if len(item) > _LONGEST_TEXT:
                return False
        elif type(item) is not int or item.bit_length() > PRINTABLE_BITS:
            return False
    return True


def is_plain(value: Any) -> bool:
    """Return whether a value is made only of built-in types that `marshal` preserves.

    The value must not contain itself.
    """
    if (kind := type(value)) not in (list, tuple, dict, set, frozenset):
        return kind in ATOMS
    parts = [*value, *value.values()] if kind is dict else value
    return ATOMS.issuperset(map(type, parts)) or all(map(is_plain, parts))


def marshalled(value: Any) -> bytes | None:
    """Marshal a value so that equal values give equal bytes, and no part is shared.

    That holds only if it `is_plain`, because `marshal` takes an array for its bytes.
    """
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        return None


def can_change(value: object) -> bool:
    """Tell whether a call may change this argument in place, so that its copy must change too."""
    is_collection = issubclass(type(value), list | dict | set | deque | bytearray)
    return is_collection or type(value) is random.Random or array_encoding.can_change(value)


def overwrite(original: Any, now: Any) -> None:
    """Give an object the contents of its changed copy."""
    if type(original) is random.Random:
        original.setstate(now.getstate())
    elif array_encoding.can_change(original):
        array_encoding.overwrite(original, now)
    else:
        original.clear()
        (getattr(original, "extend", None) or original.update)(now)


def _named_tuple(content: list[Any]) -> tuple[Any, ...]:
    name, fields, items = content
    try:
        return _named_tuple_class(name, *fields[:255])._make(items)  # type: ignore[no-any-return]
    except (TypeError, ValueError):
        return tuple(items)


@lru_cache(maxsize=64)
def _named_tuple_class(name: str, *fields: str) -> Any:
    return namedtuple(name, fields, rename=True)


def _fraction(text: str) -> Any:
    if "e" in text.lower():  # 1e999999999 would be worked out
        raise ValueError(text)
    return import_module("fractions").Fraction(text)


def _range(parts: list[int]) -> range | Opaque:
    """Build a range from `parts`, or return an `Opaque` placeholder if the range is too large.

    A check may turn the range into a list, and a huge list would exhaust the grader's memory.
    """
    made = range(*parts)
    return Opaque("a range that is too large") if made[50 * MOST_ITEMS :] else made


def _random(state: tuple[Any, ...]) -> random.Random:
    made = random.Random(0)
    made.setstate(state)
    return made


_MAKERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": frozenset,
    "open_set": set,
    "dict": dict,
    "ordered": OrderedDict,
    "counter": lambda pairs: Counter(dict(pairs)),
    "defaultdict": lambda parts: defaultdict(parts[0] if callable(parts[0]) else None, parts[1]),
    "keys": lambda keys: dict.fromkeys(keys).keys(),
    "values": lambda values: dict(enumerate(values)).values(),
    "items": lambda pairs: dict(pairs).items(),
    "deque": deque,
    "ring": lambda parts: deque(*parts),
    "named": _named_tuple,
    "range": _range,
    "int": lambda digits: int(digits, 16),
    "fractions": _fraction,
    "decimal": lambda text: import_module("decimal").Decimal(text),
    "bytes": lambda text: text.encode("latin-1"),
    "bytearray": lambda text: bytearray(text, "latin-1"),
    "complex": lambda parts: complex(*parts),
    "random": _random,
    "path": Path,
    "timedelta": lambda parts: datetime.timedelta(*parts),
    **{moment.__name__: moment.fromisoformat for moment in _MOMENTS},
    **array_encoding.MAKERS,
}


def decode(data: Any, resolve: Resolve | None = None) -> Any:
    if isinstance(data, list):
        if _NESTED.isdisjoint(map(type, data)):
            return data.copy()
        return [decode(item, resolve) if type(item) in _NESTED else item for item in data]
    if not isinstance(data, dict):
        return data
    [(kind, content)] = data.items()
    if kind == "opaque":
        return Opaque(str(content)[:200])
    if resolve and kind not in _MAKERS:
        return resolve(kind, content)
    make, content = _MAKERS[kind], decode(content, resolve)
    try:
        return make(content)
    except (TypeError, ArithmeticError):  # such as a key that only its own type could hash
        return Opaque(f"a {kind.removeprefix('open_')} of unusual objects")


def pack_in_columns(cases: Sequence[tuple[Any, ...]]) -> bytes:
    """Marshal cases as one column per argument, storing each distinct value only once.

    All cases must have the same number of arguments, and at least one.
    """
    places: dict[bytes | None, int] = {}
    columns = [
        [places.setdefault(marshalled(argument), len(places)) for argument in column]
        for column in zip(*cases, strict=True)
    ]
    return marshal.dumps((list(places), columns), 2)


def unpack_cases(batch: bytes) -> Iterable[Any]:
    """Return a batch's cases. From columns, each case is made only when it is reached."""
    was_on = gc.isenabled()
    gc.disable()  # or the collector would walk through a large batch many times as it grows
    try:
        content: list[Any] | Columns = marshal.loads(batch)
    finally:
        if was_on:
            gc.enable()
    if isinstance(content, list):
        return content
    makers = list(map(_maker_of, content[0]))
    columns = [map(operator.call, map(makers.__getitem__, column)) for column in content[1]]
    return zip(*columns, strict=True)


def _maker_of(packed: bytes) -> Callable[[], Any]:
    """A quick way to get a marshalled value again and again, new each time if it can change."""
    value = marshal.loads(packed)
    if type(value) in ATOMS:
        return repeat(value).__next__
    if type(value) is list and ATOMS.issuperset(map(type, value)):
        return value.copy
    return partial(marshal.loads, packed)
