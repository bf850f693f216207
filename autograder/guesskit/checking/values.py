"""Compare values as a fair marker would, and write them as a student would."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePath
from typing import Any

from guesskit.runtime.batches import ATOMS

_BUILT_IN = ATOMS | {list, tuple, dict}
_AS_THEY_ARE = frozenset({str, int})  # their `repr` is their token
_MOST_SHOWN = 12
_LONGEST_SHOWN = 200
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1bc")


class Described:
    """What is shown by its description, since its `repr` would run student code."""

    __slots__ = ()

    def _guesskit_description(self) -> str:
        raise NotImplementedError


def same(got: Any, expected: Any, tolerance: float = 1e-9) -> bool:
    """Equality in which a tuple or an array may stand for a list, and floats may be rounded."""
    if type(got) not in _BUILT_IN or type(expected) not in _BUILT_IN:
        if _is_described(got) or _is_described(expected):
            return False
        got, expected = _as_built_in(got), _as_built_in(expected)
    if isinstance(expected, list | tuple):
        return (
            isinstance(got, list | tuple)
            and len(got) == len(expected)
            and (
                _are_equal_atoms(got, expected)
                or all(map(same, got, expected, [tolerance] * len(got)))
            )
        )
    if isinstance(expected, dict):
        return (
            isinstance(got, dict)
            and got.keys() == expected.keys()
            and all(same(got[key], value, tolerance) for key, value in expected.items())
        )
    if isinstance(got, int | float) and isinstance(expected, int | float) and got != expected:
        if got != got and expected != expected:  # both are missing values
            return True
        is_inexact = float in (type(got), type(expected)) and max(abs(got), abs(expected)) < 1e300
        return is_inexact and math.isclose(got, expected, rel_tol=1e-9, abs_tol=tolerance)
    return not isinstance(got, list | tuple | dict) and bool(got == expected)


def _are_equal_atoms(got: Any, expected: Any) -> bool:
    return ATOMS.issuperset(map(type, (*got, *expected))) and got == expected


def _is_described(value: Any) -> bool:
    return issubclass(type(value), Described)


def _as_built_in(value: Any) -> Any:
    """A frame is its columns, its index and its rows."""
    match type(value).__name__:
        case "DataFrame":
            rows = [list(row) for row in value.itertuples(index=False)]
            return {"columns": value.columns.tolist(), "index": value.index.tolist(), "rows": rows}
        case "Series":
            return {"index": value.index.tolist(), "values": value.tolist()}
        case "Fraction" | "Decimal":
            return float(value)
        case "NAType" | "NaTType":
            return math.nan
        case "deque":
            return list(value)
    return (
        value.tolist()
        if type(value).__module__.startswith(("numpy", "pandas")) and hasattr(value, "tolist")
        else value
    )


def token(value: Any) -> str:
    """Text that is equal for values that are the `same`."""
    if type(value) in _AS_THEY_ARE:
        return repr(value)
    if type(value) not in _BUILT_IN:
        if _is_described(value):
            return show(value)
        value = _as_built_in(value)
    if isinstance(value, list | tuple):
        return f"[{','.join(_tokens(value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(sorted(map(token, value.items())))}}}"
    if isinstance(value, set | frozenset):
        return f"<{','.join(sorted(map(token, value)))}>"
    if isinstance(value, float):
        return f"{value + 0:.9g}"
    return repr(int(value) if isinstance(value, bool) else value)


def any_order(items: Any) -> list[str]:
    """For `agrees(on=...)`: a collection whose order is not promised."""
    if not isinstance(items, list | tuple | set | frozenset):
        raise TypeError("not a collection")
    return sorted(_tokens(items))


def _tokens(items: Collection[Any]) -> Iterator[str]:
    return map(repr if _AS_THEY_ARE.issuperset(map(type, items)) else token, items)


def show(value: Any) -> str:
    """A value as Python source, shortened if it is long."""
    if isinstance(value, str):
        cut = value[:_LONGEST_SHOWN] + "..." * (len(value) > _LONGEST_SHOWN)
        return json.dumps(clean(cut, colours=True), ensure_ascii=False)
    if isinstance(value, dict):
        pairs = list(value.items())[: _MOST_SHOWN + 2]
        return "{" + _listed([f"{show(k)}: {show(v)}" for k, v in pairs], len(value)) + "}"
    if isinstance(value, set | frozenset):
        ordered = sorted(value, key=token)[: _MOST_SHOWN + 2]
        return "{" + _listed([show(v) for v in ordered], len(value)) + "}" if value else "set()"
    if isinstance(value, list | tuple):
        inner = _listed([show(item) for item in value[: _MOST_SHOWN + 2]], len(value))
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
    if _is_described(value):
        return f"<{value._guesskit_description()}>"
    if isinstance(value, PurePath):
        return f"Path({show(value.as_posix())})"
    if isinstance(value, Iterator):
        return "<an iterator>"
    if callable(value):
        name = str(getattr(value, "__name__", ""))
        return name if name.isidentifier() else "<a function>"
    if type(value).__name__ == "ndarray":
        return f"array({show(value.tolist())})"
    if type(value).__name__ in ("DataFrame", "Series"):
        return clean(value.to_string(max_rows=8))[: 4 * _LONGEST_SHOWN]
    return clean(
        repr(
            value.item() if type(value).__module__ == "numpy" and hasattr(value, "item") else value
        )[:_LONGEST_SHOWN]
    )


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
    if (
        type(expected).__name__ == "ndarray"
        and getattr(got, "shape", expected.shape) != expected.shape
    ):
        return [("shape", f"{got.shape}, where {expected.shape} is expected")]
    if not (isinstance(got, kinds) and isinstance(expected, kinds)) or len(expected) <= 6:
        return []
    by_token = {token(item): item for item in (*got, *expected)}
    have, want = Counter(map(token, got)), Counter(map(token, expected))
    rows = [("missing", want - have), ("extra", have - want)]
    return [(label, show([by_token[key] for key in keys])) for label, keys in rows if keys]


def clean(text: str, colours: bool = False) -> str:
    """Text from student code that any file can hold, without its colour codes."""
    if not colours and "\x1b" in text:
        text = _COLOUR_CODES.sub("", text)
    return text if text.isascii() else text.encode(errors="replace").decode()
