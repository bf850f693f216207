"""Hash each run of tokens so that renaming leaves the hash alone."""

import builtins
import keyword
import zlib
from collections.abc import Container, Iterable

import numpy as np
from numpy.typing import NDArray

from guesskit.similarity.tokens import CodeUnit

RUN = 12  # tokens in a fingerprint: a line or two

# A fingerprint's low bits stand for the run's last token, and the rest for the tokens before it.
Fingerprints = NDArray[np.uint64]
_LAST_BITS = np.uint64(20)

_FIXED = frozenset([*keyword.kwlist, *dir(builtins)])
_EDGE = [RUN + 1] * (RUN - 1)  # the codes of what lies before and after a function
_OFFSETS = np.arange(RUN)
_MULTIPLIERS = np.cumprod(np.full(RUN - 1, 0x9E3779B97F4A7C15, dtype=np.uint64))


def with_edges(function: CodeUnit, course_names: Container[str]) -> Fingerprints:
    """The fingerprint of each run in order, from those that overhang the function's two ends."""
    codes = np.array(_EDGE + _codes(function.tokens, course_names) + _EDGE)
    runs = codes[np.arange(len(codes) - RUN + 1)[:, None] + _OFFSETS].astype(np.uint64)
    runs[(runs <= RUN) & (runs > _OFFSETS)] = 0
    before, last = runs[:, :-1] @ _MULTIPLIERS, runs[:, -1] % (1 << _LAST_BITS)
    return np.asarray(before >> _LAST_BITS << _LAST_BITS | last, dtype=np.uint64)


def inner(prints: Fingerprints) -> Fingerprints:
    """Of `with_edges`, the runs that lie within the function: one starts at each token."""
    return prints[len(_EDGE) : -len(_EDGE)]


def lead_ins(prints: Fingerprints) -> Fingerprints:
    """A hash of each run without its last token. Sorted fingerprints give sorted hashes."""
    return prints >> _LAST_BITS


def distinct(each: Iterable[Fingerprints]) -> Fingerprints:
    """All of these fingerprints, sorted and once each."""
    return np.unique(np.concatenate([np.empty(0, np.uint64), *each]))


def _codes(tokens: list[str], course_names: Container[str]) -> list[int]:
    """A name that the student chose counts only as the distance back to its last use in a run.

    So `a = a + b` matches `x = x + y`, and not `x = y + z`.
    """
    codes, last_use = [], dict[str, int]()
    for place, token in enumerate(tokens):
        fixed = token in _FIXED or token in course_names or tokens[place - 1] == "."
        if tokens[place - 1] in "(," and tokens[place + 1 : place + 2] == ["="]:
            codes.append(0)  # a keyword argument, perhaps, and so no use of a variable
        elif token.isidentifier() and not fixed:
            codes.append(min(place - last_use.get(token, -RUN), RUN))
            last_use[token] = place
        else:
            codes.append(RUN + 2 + zlib.crc32(token.encode(errors="replace")))
    return codes
