"""Compare a student's values with the expected ones, and write values out for messages."""

import cmath
import json
import math
import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePath
from typing import Any

from guesskit.runtime.array_encoding import generator_state
from guesskit.runtime.encoding import ATOMS, PRINTABLE_BITS

# With `any_sequence=True`, a value of one of these kinds may stand for any other.
SEQUENCES = ("list", "tuple", "array", "generator", "range", "deque", "view of a dictionary")
_MAX_ITEMS, _MAX_TEXT = 12, 200
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1bc")


class Described:
    """`show` describes an object of this class in words, because `repr` would run student code."""

    __slots__ = ()

    def _guesskit_description(self) -> str:
        raise NotImplementedError


class IteratorItems(list[Any]):
    """This list holds the items that a generator, or any other iterator, has given."""


_CONTAINERS: dict[type, str] = {IteratorItems: "generator", list: "list", tuple: "tuple"}
_CONTAINERS |= {dict: "dictionary", set: "set", frozenset: "set"}
_BUILT_IN_KINDS = dict.fromkeys(ATOMS, "") | _CONTAINERS


def same(got: Any, expected: Any, tolerance: float = 1e-9, any_sequence: bool = False) -> bool:
    """Return whether two values have the same kind and contents, with floats within `tolerance`."""
    if type(got) in ATOMS and type(expected) in ATOMS:
        return _same_scalar(got, expected, tolerance)
    (kind, got), (wanted, expected) = parts_of(got), parts_of(expected)
    if kind != wanted and not (any_sequence and kind in SEQUENCES and wanted in SEQUENCES):
        return False
    if kind == "dictionary":
        keys = {value_key(key): key for key in got} if got.keys() != expected.keys() else None
        if len(got) != len(expected) or (keys and keys.keys() != set(map(value_key, expected))):
            return False
        got = [got[keys[value_key(key)] if keys else key] for key in expected]
        expected = list(expected.values())
    elif kind == "set":
        return bool(got == expected) or value_key(got) == value_key(expected)
    elif kind in ("object", ""):
        return not kind and _same_scalar(got, expected, tolerance)
    if len(got) != len(expected):
        return False
    if ATOMS.issuperset(map(type, (*got, *expected))) and [*got] == [*expected]:
        return True
    return all(same(*pair, tolerance, any_sequence) for pair in zip(got, expected, strict=True))


def _same_scalar(got: Any, expected: Any, tolerance: float) -> bool:
    if got == expected or (got != got and expected != expected):  # Two NaNs count as equal.
        return True
    if float in (kinds := (type(got), type(expected))) or complex in kinds:
        with suppress(TypeError, OverflowError):
            return cmath.isclose(got, expected, rel_tol=1e-9, abs_tol=tolerance)
    return False


def parts_of(value: Any) -> tuple[str, Any]:
    """Return a value's kind, such as "list" or "" for a scalar, and its parts as built-in data."""
    kind = type(value)
    if kind in _BUILT_IN_KINDS:
        return _BUILT_IN_KINDS[kind], value
    if issubclass(kind, Described):
        return "object", value
    for base, name in _CONTAINERS.items():
        if issubclass(kind, base):
            return name, value
    if kind.__name__ in ("dict_keys", "dict_values", "dict_items", "range", "deque"):
        return "view of a dictionary" if "_" in kind.__name__ else kind.__name__, list(value)
    if kind is random.Random or generator_state(value):
        return "random generator", [generator_state(value) or value.getstate()]
    if kind.__name__ in ("NAType", "NaTType") or (kind.__name__ == "Decimal" and value.is_nan()):
        return "", math.nan
    if kind.__name__ == "DataFrame":
        rows = [_column(row) for row in value.itertuples(index=False)]
        return "frame", [_column(value.columns), _column(value.index), rows]
    if kind.__name__ == "Series":
        return "series", [_column(value.index), _column(value)]
    if kind.__module__.startswith(("numpy", "pandas")) and hasattr(value, "tolist"):
        plain = value.tolist()
        return "array" if type(plain) is list else "", plain
    return "", value


def _column(values: Any) -> list[Any]:
    """Return the values as a list with NaN for `None`, since pandas treats both as missing."""
    return [math.nan if value is None else value for value in values]


def value_key(value: Any) -> str:
    """Return a text by which to sort or group values. A list and a tuple may share a key."""
    if type(value) is str or (type(value) is int and value.bit_length() <= PRINTABLE_BITS):
        return repr(value)
    kind, value = parts_of(value)
    if kind == "dictionary":
        return f"{{{','.join(sorted(map(value_key, value.items())))}}}"
    if kind == "set":
        return f"<{','.join(sorted(map(value_key, value)))}>"
    if kind not in ("", "object"):
        return f"[{','.join(_keys(value))}]"
    if type(value) is float:
        return f"{value + 0:.9g}"
    if isinstance(value, int) and not kind:
        return str(int(value)) if value.bit_length() <= PRINTABLE_BITS else hex(value)
    return show(value) if kind else repr(value)


def as_list(value: Any) -> Any:
    """Convert a tuple, array, generator or other sequence to a list. Leave other values alone."""
    if issubclass(type(value), Iterator):
        return list(value)
    kind, items = parts_of(value)
    return list(items) if kind in SEQUENCES else value


def any_order(items: Any) -> list[str]:
    """Return sorted keys for a collection's items, so that `agrees(on=any_order)` ignores order."""
    if not issubclass(type(items := as_list(items)), list | set | frozenset):
        raise TypeError("not a collection")
    return sorted(_keys(items))


def _keys(items: Collection[Any]) -> Iterator[str]:
    return map(repr if {str}.issuperset(map(type, items)) else value_key, items)


def show(value: Any) -> str:
    """Return a value as Python source, shortened if it is long."""
    if type(value) is int and value.bit_length() > PRINTABLE_BITS:
        return f"<a number of about {value.bit_length() * math.log10(2):,.0f} digits>"
    if type(value) is IteratorItems:
        return f"<a generator of {show(list(value))}>"
    if isinstance(value, str):
        cut = f"{value[:_MAX_TEXT]}..." if len(value) > _MAX_TEXT else value
        return json.dumps(clean(cut, colours=True), ensure_ascii=False)
    if isinstance(value, dict):
        return "{" + _join((f"{show(k)}: {show(v)}" for k, v in value.items()), len(value)) + "}"
    if isinstance(value, set | frozenset):
        items = _join(map(show, sorted(value, key=value_key)), len(value))
        return "{" + items + "}" if value else "set()"
    if isinstance(value, list):
        return f"[{_join(map(show, value), len(value))}]"
    if isinstance(value, tuple):
        items = _join(map(show, value), len(value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if issubclass(type(value), Described):
        return f"<{value._guesskit_description()}>"
    if isinstance(value, PurePath):
        return f"Path({show(value.as_posix())})"
    if isinstance(value, Iterator):
        return "<an iterator>"
    if type(value) is random.Random or generator_state(value):
        return "<a random generator>"
    if callable(value):
        name = str(getattr(value, "__name__", ""))
        return name if name.isidentifier() else "<a function>"
    if type(value).__name__ == "ndarray":
        return f"array({show(value.tolist())})"
    if type(value).__name__ in ("DataFrame", "Series"):
        return clean(value.to_string(max_rows=8))[: 4 * _MAX_TEXT]
    if type(value).__module__ == "numpy" and hasattr(value, "item"):
        value = value.item()
    return clean(repr(value)[:_MAX_TEXT])


def _join(texts: Iterable[str], total: int) -> str:
    """Join as many of a collection's `total` items as fit, and count them if some are left out."""
    shown = list(islice(texts, _MAX_ITEMS + 2))
    while len(shown) > 1 and sum(map(len, shown)) > _MAX_TEXT:
        shown.pop()
    if len(shown) < total:
        shown = [*shown[:_MAX_ITEMS], f"... {total:,} in all"]
    return ", ".join(shown)


def literal(value: Any) -> str:
    """Return a value as Python source, in full. Anything but plain data is only shown."""
    kind = type(value)
    if kind is str and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    if kind is float and not math.isfinite(value):
        return f'float("{value}")'
    if kind is dict:
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if kind in (set, frozenset):
        items = "{" + ", ".join(sorted(map(literal, value))) + "}" if value else ""
        return items if items and kind is set else f"{kind.__name__}({items})"
    if kind in (list, tuple):
        items = ", ".join(map(literal, value))
        return f"[{items}]" if kind is list else f"({items}{',' * (len(value) == 1)})"
    return repr(value) if kind is str else show(value)


def show_call(name: str, arguments: Sequence[Any]) -> str:
    return f"{name}({', '.join(map(show, arguments))})"


def differences(got: Any, expected: Any) -> list[tuple[str, str]]:
    """Return message rows for an array's wrong shape, or a long list's missing and extra items."""
    kinds = (list, tuple, set, frozenset)
    is_array = type(expected).__name__ == "ndarray"
    if is_array and getattr(got, "shape", expected.shape) != expected.shape:
        return [("shape", f"{got.shape}, where {expected.shape} is expected")]
    if not (isinstance(got, kinds) and isinstance(expected, kinds)) or len(expected) <= 6:
        return []
    by_key = {value_key(item): item for item in (*got, *expected)}
    have, want = Counter(map(value_key, got)), Counter(map(value_key, expected))
    rows = [("missing", want - have), ("extra", have - want)]
    return [(label, show([by_key[key] for key in keys])) for label, keys in rows if keys]


def clean(text: str, colours: bool = False) -> str:
    """Make text from student code safe to save as UTF-8. Drop colour codes, unless `colours`."""
    if not colours and "\x1b" in text:
        text = _COLOUR_CODES.sub("", text)
    return text if text.isascii() else text.encode(errors="replace").decode()
