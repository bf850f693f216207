"""How well each guess splits a set of secrets, for all guesses at once.

Each strategy makes one cost least, and has two ways to it that rank guesses alike. With many
secrets, it starts from how many give each score. With few, it is cheaper to compare them in pairs,
and start from each one's number of *twins*: the earlier secrets that give the same score.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guesskit.arena.space import Bytes, CodeSpace, Numbers

Array = NDArray[Any]

_BLOCK_BYTES = 1 << 18  # scores are counted in blocks that stay in the processor's cache
_TIE = 1e-7


class _Cost(NamedTuple):
    from_counts: Callable[[Array], Array]  # [score, guess]
    from_twins: Callable[[Array], Array]  # [secret, guess]


def _sum_of_squares(counts: Array) -> Array:
    wide: Array = counts.astype(np.uint16 if counts.dtype == np.uint8 else np.uint32)
    wide *= wide
    return _total(wide, wide.dtype)


def _total(rows: Array, dtype: Any) -> Array:
    total: Array = rows.sum(axis=0, dtype=dtype)
    return total


def _bits(most: int) -> Array:
    """For each size of class, the information that finding each of its secrets still takes."""
    sizes = np.arange(most + 1)
    bits: Array = sizes * np.log2(np.maximum(sizes, 1))
    return bits


_BITS_FOR_ONE_MORE = np.diff(_bits(256))


def _bits_from_twins(twins: Array) -> Array:
    # A secret with a twin adds at least 2 bits, which rules most guesses out without a look-up.
    with_twin = _total((twins != 0).view(np.uint8), np.uint8)
    reached = _BITS_FOR_ONE_MORE.take(twins[:, with_twin.argmin()]).sum()
    hopeful = np.flatnonzero(with_twin <= int(reached / 2 + _TIE))
    costs = np.full(twins.shape[1], np.inf)
    costs[hopeful] = _total(_BITS_FOR_ONE_MORE.take(twins.take(hopeful, axis=1)), float)
    return costs


_COSTS = {
    "minimax": _Cost(lambda counts: counts.max(axis=0), lambda twins: twins.max(axis=0)),
    "expected": _Cost(_sum_of_squares, lambda twins: _total(twins, np.uint16)),
    "parts": _Cost(
        lambda counts: _total((counts == 0).view(np.uint8), np.uint8),
        lambda twins: _total((twins != 0).view(np.uint8), np.uint8),
    ),
    "entropy": _Cost(
        lambda counts: _total(_bits(int(counts.max())).take(counts), float), _bits_from_twins
    ),
}


def best_splits(space: CodeSpace, strategy: str, secrets: Numbers, terms: Bytes) -> Numbers:
    """Which of the guesses in `terms`, some columns of `space.terms`, tie for the best split."""
    if len(secrets) <= len(space.misses) * 3 // 2:
        costs = _COSTS[strategy].from_twins(_twins(space.scores(secrets, terms)))
    else:
        costs = _COSTS[strategy].from_counts(_counts(space, secrets, terms))
    least = costs.min()
    return np.flatnonzero(costs <= least + _TIE if costs.dtype.kind == "f" else costs == least)


def _twins(scores: Bytes) -> Bytes:
    twins = np.zeros_like(scores)
    for gap in range(1, len(scores)):
        twins[gap:] += (scores[gap:] == scores[:-gap]).view(np.uint8)
    return twins


def _counts(space: CodeSpace, secrets: Numbers, terms: Bytes) -> Array:
    wanted = np.array([*space.misses, space.win], np.uint8)[:, None]
    step = min(255, max(4, _BLOCK_BYTES // terms.shape[1]))
    counts = np.zeros((len(wanted), terms.shape[1]), np.uint8 if len(secrets) < 256 else np.uint16)
    for start in range(0, len(secrets), step):
        scores = space.scores(secrets[start : start + step], terms)
        hits = scores.reshape(1, -1) == wanted
        counts += hits.view(np.uint8).reshape(-1, *scores.shape).sum(axis=1, dtype=np.uint8)
    return counts
