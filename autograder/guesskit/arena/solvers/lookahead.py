"""Look one step ahead: try every code at once, and take the one that splits the secrets best.

Ties go to a code that may still be the secret, and then to the lowest code.

Each strategy minimises a cost, which it can compute in two ways that rank the guesses alike. With
many secrets, it counts the secrets that give each score. With few, it is quicker to compare them in
pairs, and to count each secret's *twins*: the earlier secrets that give the same score.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guesskit.arena.scorers.codes import CodeGame
from guesskit.arena.solvers.code_space import Bytes, CodeSpace, Numbers, code_space

Array = NDArray[Any]

_BLOCK_BYTES = 1 << 18  # Scores are counted in blocks that fit into the processor's cache.
_TOLERANCE = 1e-7


def lookahead_guess(
    game: CodeGame, strategy: str, candidates: Sequence[str], guessed: Sequence[str]
) -> str:
    """Return a strategy's next guess, given the codes that still fit and the guesses so far."""
    lowest = candidates[0]
    if len(candidates) <= 2:
        return lowest
    space = code_space(game)
    secrets = np.array([space.number[code] for code in candidates])
    if len(secrets) <= len(space.misses) + 1:
        # No guess does better than a candidate that tells all the others apart.
        table = space.scores_of(secrets[:, None], secrets[None, :]).tolist()
        for code, scores in zip(candidates, table, strict=True):
            if len(set(scores)) == len(scores):
                return code

    guesses, terms = _guesses_and_terms(space, space.unused_symbols(guessed))
    if len(secrets) <= len(space.misses) * 3 // 2:
        costs = _costs_from_twins(strategy, space.scores(secrets, terms))
    else:
        costs = _costs_from_counts(strategy, _count_scores(space, secrets, terms))
    tied = guesses[costs <= costs.min() + (_TOLERANCE if strategy == "entropy" else 0)]
    is_candidate = secrets.take(secrets.searchsorted(tied), mode="clip") == tied
    return space.codes[int(tied[is_candidate.argmax()])]


@lru_cache(maxsize=64)
def _guesses_and_terms(space: CodeSpace, unused: tuple[int, ...]) -> tuple[Numbers, Bytes]:
    """Return the guesses that differ by more than a swap of unused symbols, with their terms."""
    guesses = space.canonical_guesses(unused)
    return guesses, space.terms.take(guesses, axis=1)


def _count_scores(space: CodeSpace, secrets: Numbers, terms: Bytes) -> Array:
    """Return how many secrets give each score, as an array indexed by [score, guess]."""
    wanted = np.array([*space.misses, space.win], np.uint8)[:, None]
    step = min(255, max(4, _BLOCK_BYTES // terms.shape[1]))
    counts = np.zeros((len(wanted), terms.shape[1]), np.uint8 if len(secrets) < 256 else np.uint16)
    for start in range(0, len(secrets), step):
        scores = space.scores(secrets[start : start + step], terms)
        hits = _as_bytes(scores.reshape(1, -1) == wanted)
        counts += hits.reshape(-1, *scores.shape).sum(axis=1, dtype=np.uint8)
    return counts


def _costs_from_counts(strategy: str, counts: Array) -> Any:
    if strategy == "minimax":
        return counts.max(axis=0)
    if strategy == "parts":
        return _as_bytes(counts == 0).sum(axis=0, dtype=np.uint8)
    if strategy == "expected":
        wide: Array = counts.astype(np.uint16 if counts.dtype == np.uint8 else np.uint32)
        return (wide * wide).sum(axis=0, dtype=wide.dtype)
    return _bits(int(counts.max())).take(counts).sum(axis=0)


def _costs_from_twins(strategy: str, scores: Bytes) -> Any:
    twins = np.zeros_like(scores)
    for gap in range(1, len(scores)):
        twins[gap:] += _as_bytes(scores[gap:] == scores[:-gap])
    if strategy == "minimax":
        return twins.max(axis=0)
    if strategy == "expected":
        return twins.sum(axis=0, dtype=np.uint16)
    with_twin = _as_bytes(twins != 0).sum(axis=0, dtype=np.uint8)
    if strategy == "parts":
        return with_twin
    # A secret with a twin adds at least 2 bits, which rules out most guesses without a look-up.
    bits_for_one_more = np.diff(_bits(len(scores)))
    reached = bits_for_one_more.take(twins[:, with_twin.argmin()]).sum()
    hopeful = np.flatnonzero(with_twin <= int(reached / 2 + _TOLERANCE))
    costs = np.full(twins.shape[1], np.inf)
    costs[hopeful] = bits_for_one_more.take(twins.take(hopeful, axis=1)).sum(axis=0)
    return costs


def _as_bytes(flags: Array) -> Bytes:
    """View booleans as bytes, which NumPy adds much faster."""
    return flags.view(np.uint8)


def _bits(largest: int) -> Any:
    """Return, for each size of group, the bits that it takes to find all the group's secrets."""
    sizes = np.arange(largest + 1)
    return sizes * np.log2(np.maximum(sizes, 1))
