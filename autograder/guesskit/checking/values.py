"""Compare values as a fair marker would, and write them as a student would."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

_MOST_SHOWN = 12
_LONGEST_SHOWN = 200
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1bc")


def same(got: Any, expected: Any, tolerance: float = 1e-9) -> bool:
    """Equality in which a tuple may stand for a list, and floats may differ by rounding."""
    if isinstance(expected, list | tuple):
        return (
            isinstance(got, list | tuple)
            and len(got) == len(expected)
            and (got == expected or all(map(same, got, expected, [tolerance] * len(got))))
        )
    if isinstance(expected, dict) and isinstance(got, dict) and got.keys() == expected.keys():
        return all(same(got[key], value, tolerance) for key, value in expected.items())
    if isinstance(got, int | float) and isinstance(expected, int | float) and got != expected:
        is_inexact = float in (type(got), type(expected)) and max(abs(got), abs(expected)) < 1e300
        return is_inexact and math.isclose(got, expected, rel_tol=1e-9, abs_tol=tolerance)
    return bool(got == expected)


def token(value: Any) -> str:
    """Text that is equal for values that are the `same`."""
    if isinstance(value, list | tuple):
        return f"[{','.join([token(item) for item in value])}]"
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
    return sorted(map(token, items))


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
