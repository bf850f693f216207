"""Compare values as a fair marker would, and write them as a student would."""

import cmath
import json
import math
import random
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from guesskit.runtime.array_encoding import generator_state
from guesskit.runtime.encoding import ATOMS, PRINTABLE_BITS

# The kinds of value whose items stand in a row. An author may let one stand for another.
SEQUENCES = ("list", "tuple", "array", "generator", "range", "deque", "view of a dictionary")
_AS_THEY_ARE = frozenset({str})  # their `repr` is their token
_MOST_SHOWN = 12
_LONGEST_SHOWN = 200
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1bc")


class Described:
    """What is shown by its description, since its `repr` would run student code."""

    __slots__ = ()

    def _guesskit_description(self) -> str:
        raise NotImplementedError


class IteratorItems(list[Any]):
    """The items that a generator, or any other iterator, has given."""


def same(got: Any, expected: Any, tolerance: float = 1e-9, any_sequence: bool = False) -> bool:
    """Compare two values by their kinds and their parts. Floats may differ by the tolerance."""
    if type(got) in ATOMS and type(expected) in ATOMS:
        return _same_single(got, expected, tolerance)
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
        return not kind and _same_single(got, expected, tolerance)
    if len(got) != len(expected):
        return False
    if ATOMS.issuperset(map(type, (*got, *expected))) and [*got] == [*expected]:
        return True
    return all(same(*pair, tolerance, any_sequence) for pair in zip(got, expected, strict=True))


def _same_single(got: Any, expected: Any, tolerance: float) -> bool:
    if got == expected or (got != got and expected != expected):  # the latter: both are missing
        return True
    if float in (kinds := (type(got), type(expected))) or complex in kinds:
        with suppress(TypeError, OverflowError):
            return cmath.isclose(got, expected, rel_tol=1e-9, abs_tol=tolerance)
    return False


def parts_of(value: Any) -> tuple[str, Any]:
    """Return a value's kind, and its parts as built-in data. A single value has no kind."""
    kind = type(value)
    if kind in _BUILT_IN_KINDS:
        return _BUILT_IN_KINDS[kind], value
    if issubclass(kind, Described):
        return "object", value
    for base, name in _KINDS:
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


_KINDS: list[tuple[Any, str]] = [(IteratorItems, "generator"), (list, "list"), (tuple, "tuple")]
_KINDS += [(dict, "dictionary"), (set, "set"), (frozenset, "set")]
_BUILT_IN_KINDS = dict.fromkeys(ATOMS, "") | dict(_KINDS)


def _column(values: Any) -> list[Any]:
    """Return the values as a list with NaN for `None`, since pandas treats both as missing."""
    return [math.nan if value is None else value for value in values]


def value_key(value: Any) -> str:
    """Return text that is equal for values that are the `same`, whatever kind of sequence."""
    if type(value) is str or (type(value) is int and value.bit_length() <= PRINTABLE_BITS):
        return repr(value)
    kind, value = parts_of(value)
    if kind == "dictionary":
        return f"{{{','.join(sorted(map(value_key, value.items())))}}}"
    if kind == "set":
        return f"<{','.join(sorted(map(value_key, value)))}>"
    if kind not in ("", "object"):
        return f"[{','.join(_tokens(value))}]"
    if type(value) is float:
        return f"{value + 0:.9g}"
    if isinstance(value, int) and not kind:
        return str(int(value)) if value.bit_length() <= PRINTABLE_BITS else hex(value)
    return show(value) if kind else repr(value)


def as_list(value: Any) -> Any:
    """Return a tuple, an array, a generator or any other sequence as a list, and else the value."""
    if issubclass(type(value), Iterator):
        return list(value)
    kind, items = parts_of(value)
    return list(items) if kind in SEQUENCES else value


def any_order(items: Any) -> list[str]:
    """Return a collection's items as sorted tokens, so that `agrees(on=...)` ignores order."""
    if not issubclass(type(items := as_list(items)), list | set | frozenset):
        raise TypeError("not a collection")
    return sorted(_tokens(items))


def _tokens(items: Collection[Any]) -> Iterator[str]:
    return map(repr if _AS_THEY_ARE.issuperset(map(type, items)) else value_key, items)


def show(value: Any) -> str:
    """A value as Python source, shortened if it is long."""
    if type(value) is int and value.bit_length() > PRINTABLE_BITS:
        return f"<a number of about {value.bit_length() * math.log10(2):,.0f} digits>"
    if type(value) is IteratorItems:
        return f"<a generator of {show(list(value))}>"
    if isinstance(value, str):
        cut = value[:_LONGEST_SHOWN] + "..." * (len(value) > _LONGEST_SHOWN)
        return json.dumps(clean(cut, colours=True), ensure_ascii=False)
    if isinstance(value, dict):
        pairs = list(value.items())[: _MOST_SHOWN + 2]
        return "{" + _listed([f"{show(k)}: {show(v)}" for k, v in pairs], len(value)) + "}"
    if isinstance(value, set | frozenset):
        ordered = sorted(value, key=value_key)[: _MOST_SHOWN + 2]
        return "{" + _listed([show(v) for v in ordered], len(value)) + "}" if value else "set()"
    if isinstance(value, list | tuple):
        inner = _listed([show(item) for item in value[: _MOST_SHOWN + 2]], len(value))
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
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
        return clean(value.to_string(max_rows=8))[: 4 * _LONGEST_SHOWN]
    if type(value).__module__ == "numpy" and hasattr(value, "item"):
        value = value.item()
    return clean(repr(value)[:_LONGEST_SHOWN])


def _listed(shown: list[str], total: int) -> str:
    while len(shown) > 1 and sum(map(len, shown)) > _LONGEST_SHOWN:
        shown.pop()
    if len(shown) < total:
        shown = [*shown[:_MOST_SHOWN], f"... {total:,} in all"]
    return ", ".join(shown)


def show_call(name: str, arguments: Sequence[Any]) -> str:
    return f"{name}({', '.join(map(show, arguments))})"


def differences(got: Any, expected: Any) -> list[tuple[str, str]]:
    """Rows that name what is missing from a long collection, and what should not be in it."""
    kinds = (list, tuple, set, frozenset)
    is_array = type(expected).__name__ == "ndarray"
    if is_array and getattr(got, "shape", expected.shape) != expected.shape:
        return [("shape", f"{got.shape}, where {expected.shape} is expected")]
    if not (isinstance(got, kinds) and isinstance(expected, kinds)) or len(expected) <= 6:
        return []
    by_token = {value_key(item): item for item in (*got, *expected)}
    have, want = Counter(map(value_key, got)), Counter(map(value_key, expected))
    rows = [("missing", want - have), ("extra", have - want)]
    return [(label, show([by_token[key] for key in keys])) for label, keys in rows if keys]


def clean(text: str, colours: bool = False) -> str:
    """Text from student code that any file can hold, without its colour codes."""
    if not colours and "\x1b" in text:
        text = _COLOUR_CODES.sub("", text)
    return text if text.isascii() else text.encode(errors="replace").decode()
