"""Turn values into JSON data and back, so that the checks never run what student code has made.

A value of Python's, NumPy's or pandas' own types is sent as a copy of the same type, under a tag
that names the type: `(1, 2)` becomes `{"tuple": [1, 2]}`. Any other object stays in its process,
and a reference to it is sent. The plain arguments of a batch of calls are marshalled instead.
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
from guesskit.runtime.array_encoding import TooLarge

MAX_ITEMS = 200_000
MAX_DEPTH = 100
ATOMS = frozenset({str, int, float, bool, type(None)})
PRINTABLE_BITS = 14_000  # Python refuses to write a much larger integer in decimal.
_NESTED = frozenset({list, dict})
LONGEST_TEXT = 1_000_000
_MUTABLE = (list, dict, set, deque, bytearray)
_MOMENTS = (datetime.datetime, datetime.date, datetime.time)
_MAPPINGS = (ChainMap, UserDict, MappingProxyType)
_VIEWS = ("dict_keys", "dict_values", "dict_items", "odict_keys", "odict_values", "odict_items")


@dataclass(frozen=True, eq=False)
class Opaque:
    """This stands for a value that could not be sent between processes, and equals nothing."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}>"


def describe(value: object) -> str:
    """Say in words what kind of thing a value is, for a message that cannot show the value."""
    if value is ...:
        return "the three dots, ..."
    if callable(value) and type(name := getattr(value, "__name__", None)) is str:
        return f"the {'class' if isinstance(value, type) else 'function'} {name} itself, not called"
    if type(value) in (list, tuple, dict, set, str, int) or array_encoding.is_table(value):
        return f"a {type(value).__name__} that is too large, or endless"
    return f"an object of type {type(value).__name__}"


def encode(
    value: object,
    stays: Callable[[object], bool] = lambda value: False,
    refer: Callable[[object], Any] = lambda value: {"opaque": describe(value)},
) -> Any:
    """Convert a value to data that can be written as JSON, and that `decode` can rebuild.

    `refer` encodes a reference to whatever is not copied: an object that is not data, a part other
    than a plain tuple for which `stays` returns True, or the whole value if it is too large.
    """
    try:
        return _Encoder(stays, refer).encode(value)
    except (TooLarge, RecursionError):
        return refer(value)


class _Encoder:
    """An encoder walks one value, and raises `TooLarge` at too many items or too many levels."""

    def __init__(self, stays: Callable[[object], bool], refer: Callable[[object], Any]) -> None:
        self._stays, self._refer = stays, refer
        self._items_left, self._levels_left = MAX_ITEMS, MAX_DEPTH

    def encode(self, value: Any) -> Any:
        kind = type(value)  # `isinstance` would believe the value's own `__class__`.
        if kind is tuple:
            return {"tuple": self._items(value)}
        if value is None or kind is bool or kind is float:
            return value
        if kind is not str and kind is not int and self._stays(value):
            return self._refer(value)
        if kind is list or kind is dict:
            return self._items(value) if kind is list else {"dict": self._items(value.items())}
        if issubclass(kind, str):
            if str.__len__(value) > LONGEST_TEXT:
                raise TooLarge
            return str.__str__(value)
        if issubclass(kind, int):
            if (bits := int.bit_length(value)) > 4 * LONGEST_TEXT:
                raise TooLarge
            return int.__int__(value) if bits <= PRINTABLE_BITS else {"int": hex(value)}
        found = _library_value(value, self.encode) or self._collection(value)
        if found is None and issubclass(kind, float):
            return float.__float__(value)
        return self._refer(value) if found is None else found

    def _items(self, parts: Iterable[Any]) -> list[Any]:
        items = list(parts)
        self._items_left -= len(items)
        if self._items_left < 0 or not self._levels_left:
            raise TooLarge
        if _are_short_atoms(items):
            return items
        self._levels_left -= 1
        items = list(map(self.encode, items))
        self._levels_left += 1
        return items

    def _collection(self, value: Any) -> Any:
        """Encode a collection by its contents, so that a subclass's own `__eq__` is never used."""
        kind, items = type(value), self._items
        if issubclass(kind, list):
            return items(list.__iter__(value))
        if issubclass(kind, tuple):
            fields, parts = getattr(kind, "_fields", None), items(tuple.__iter__(value))
            if type(fields) is tuple and _are_short_atoms(fields):
                return {"named": [kind.__name__, list(fields), parts]}
            return {"tuple": parts}
        if issubclass(kind, defaultdict):
            return {"defaultdict": [self.encode(value.default_factory), items(dict.items(value))]}
        if issubclass(kind, OrderedDict):
            return {"ordered": items(OrderedDict.items(value))}
        if issubclass(kind, dict) or kind in _MAPPINGS:
            pairs = dict.items(value) if issubclass(kind, dict) else value.items()
            return {"counter" if issubclass(kind, Counter) else "dict": items(pairs)}
        if issubclass(kind, set):
            return {"mutable_set": sorted(items(set.__iter__(value)), key=repr)}
        if issubclass(kind, frozenset):
            return {"frozenset": sorted(items(frozenset.__iter__(value)), key=repr)}
        if issubclass(kind, deque):
            parts = items(value)
            return {"deque": parts} if value.maxlen is None else {"ring": [parts, value.maxlen]}
        if kind.__name__ in _VIEWS and kind.__module__ == "builtins":
            return {kind.__name__.partition("_")[2]: items(value)}
        return None


def _library_value(value: Any, inner: Callable[[Any], Any]) -> Any:
    """Encode a value of the standard library, NumPy or pandas. Return None for any other."""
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


def _are_short_atoms(items: Iterable[Any]) -> bool:
    """Return whether every item is a string or an integer short enough to go into JSON as is."""
    for item in items:
        if type(item) is str:
            if len(item) > LONGEST_TEXT:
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

    Return None if `marshal` refuses it. The bytes can be trusted only if the value `is_plain`,
    because `marshal` would store an array as its raw bytes.
    """
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        return None


def can_change(value: object) -> bool:
    """Tell whether a call may change this argument in place, so that its copy must change too."""
    if (kind := type(value)) is tuple or kind in ATOMS:
        return False
    return issubclass(kind, _MUTABLE) or kind is random.Random or array_encoding.can_change(value)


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
    if "e" in text.lower():  # `Fraction` would work out all the digits of 1e999999999.
        raise ValueError(text)
    return import_module("fractions").Fraction(text)


def _range(parts: list[int]) -> range | Opaque:
    """Build a range from `parts`, or return an `Opaque` placeholder if the range is too large.

    A check may turn the range into a list, and a huge list would exhaust the grader's memory.
    """
    made = range(*parts)
    return Opaque("a range that is too large") if made[50 * MAX_ITEMS :] else made


def _random(state: tuple[Any, ...]) -> random.Random:
    made = random.Random(0)
    made.setstate(state)
    return made


_MAKERS: dict[str, Callable[[Any], Any]] = {
    "frozenset": frozenset,
    "mutable_set": set,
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


def decode(data: Any, resolve: Callable[[str, Any], Any] | None = None) -> Any:
    """Rebuild an encoded value. `resolve(tag, content)` gives what a reference stands for."""
    if type(data) is list:
        if _NESTED.isdisjoint(map(type, data)):
            return data.copy()
        return [decode(item, resolve) if type(item) in _NESTED else item for item in data]
    if type(data) is not dict:
        return data
    [(kind, content)] = data.items()
    if kind == "tuple" and type(content) is list:  # Each key and item of a dictionary comes here.
        return tuple([decode(item, resolve) if type(item) in _NESTED else item for item in content])
    if kind == "opaque":
        return Opaque(str(content)[:200])
    if resolve and kind not in _MAKERS:
        return resolve(kind, content)
    make, content = _MAKERS[kind], decode(content, resolve)
    try:
        return make(content)
    except (TypeError, ArithmeticError):  # A key may be one that only its own type could hash.
        return Opaque(f"a {'set' if kind.endswith('set') else kind} of unusual objects")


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
    """Return the cases that `marshalled` or `pack_in_columns` packed. No two share a list."""
    was_on = gc.isenabled()
    gc.disable()  # Otherwise the collector would walk a large batch many times as it grows.
    try:
        content = marshal.loads(batch)
    finally:
        if was_on:
            gc.enable()
    if isinstance(content, list):
        return content
    makers = list(map(_maker_of, content[0]))
    columns = [map(operator.call, map(makers.__getitem__, column)) for column in content[1]]
    return zip(*columns, strict=True)


def _maker_of(packed: bytes) -> Callable[[], Any]:
    """Return a quick function that gives a marshalled value, as a new copy if it can change."""
    value = marshal.loads(packed)
    if type(value) in ATOMS:
        return repeat(value).__next__
    if type(value) is list and ATOMS.issuperset(map(type, value)):
        return value.copy
    return partial(marshal.loads, packed)
