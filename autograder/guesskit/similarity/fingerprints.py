"""Hash each run of tokens so that renaming leaves the hash alone."""

import builtins
import keyword
import zlib
from collections.abc import Container, Iterable

import numpy as np
from numpy.typing import NDArray

from guesskit.similarity.tokens import Function

RUN = 12  # tokens in a fingerprint: a line or two

Prints = NDArray[np.uint32]

_FIXED = frozenset([*keyword.kwlist, *dir(builtins)])
_OFFSETS = np.arange(RUN)
_MULTIPLIERS = np.cumprod(np.full(RUN, 0x9E3779B97F4A7C15, dtype=np.uint64))


def in_order(function: Function, course_names: Container[str]) -> Prints:
    """The fingerprint of the run that starts at each token.

    A name that the student chose counts only as the distance back to its last use within the run.
    So `a = a + b` matches `x = x + y`, and not `x = y + z`.
    """
    tokens = function.tokens
    if len(tokens) < RUN:
        return np.empty(0, np.uint32)
    codes, last_use = [], dict[str, int]()
    for place, token in enumerate(tokens):
        fixed = token in _FIXED or token in course_names or tokens[place - 1] == "."
        if tokens[place - 1] in "(," and tokens[place + 1 : place + 2] == ["="]:
            codes.append(0)  # a keyword argument, perhaps, and so no use of a variable
        elif token.isidentifier() and not fixed:
            codes.append(min(place - last_use.get(token, -RUN), RUN))
            last_use[token] = place
        else:
            codes.append(RUN + 1 + zlib.crc32(token.encode(errors="replace")))
    runs = np.array(codes)[np.arange(len(codes) - RUN + 1)[:, None] + _OFFSETS]
    runs[(runs <= RUN) & (runs > _OFFSETS)] = 0
    hashes = runs.astype(np.uint64) @ _MULTIPLIERS
    return np.asarray(hashes >> np.uint64(32), dtype=np.uint32)


def of_all(functions: Iterable[Function], course_names: Container[str]) -> Prints:
    """The functions' distinct fingerprints, sorted. The order of the functions plays no part."""
    each = [in_order(function, course_names) for function in functions]
    return np.unique(np.concatenate([np.empty(0, np.uint32), *each]))
