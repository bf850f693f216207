"""Look one step ahead: try every code at once, and take the one that splits the secrets best.

Ties go to a code that may still be the secret, and then to the lowest.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guesskit.arena.scorers.codes import CodeGame
from guesskit.arena.solvers.code_space import (
    Bytes,
    CodeSpace,
    Numbers,
    code_space,
    distinct_guesses,
    lowest_namings,
    unused_symbols,
)
from guesskit.arena.solvers.trees import Tree, Turn

_WORTH_SYMMETRY = 100  # with fewer secrets, finding the places' symmetries costs more than it saves

Array = NDArray[Any]

_BLOCK_BYTES = 1 << 18  # scores are counted in blocks that stay in the processor's cache
_TIE = 1e-7


def lookahead_guess(game: CodeGame, strategy: str, turns: Sequence[Turn]) -> str:
    """The strategy's guess after these turns, which at least one code must fit."""
    space = code_space(game)
    guesses = [space.number[guess] for guess, _ in turns]
    secrets = space.everything
    for guess, (_, score) in zip(guesses, turns, strict=True):
        secrets = secrets[space.scores_of(guess, secrets) == space.pack(score)]
    [choice] = _plain_choices(space, [secrets.tolist()])
    return space.codes[_best_of_all(space, strategy, secrets, guesses) if choice < 0 else choice]


def lookahead_tree(game: CodeGame, strategy: str) -> Tree:
    """The whole strategy. It grows a level at a time, so that small positions share array calls."""
    space = code_space(game)
    top: dict[Any, Tree] = {}
    level: list[tuple[list[int], list[int], dict[Any, Tree], Any]] = [
        (space.everything.tolist(), [], top, None)
    ]
    scores = [space.unpack(packed) for packed in range(space.win)]
    while level:
        sets = [secrets for secrets, *_ in level]
        chosen = [
            _best_of_all(space, strategy, np.array(secrets), guesses) if guess < 0 else guess
            for guess, (secrets, guesses, *_) in zip(
                _plain_choices(space, sets), level, strict=True
            )
        ]
        answers = iter(
            space.scores_of(
                np.repeat(chosen, [len(secrets) for secrets in sets]),
                np.array([secret for secrets in sets for secret in secrets]),
            ).tolist()
        )
        parents, level = level, []
        for guess, (secrets, guesses, home, key) in zip(chosen, parents, strict=True):
            home[key] = node = Tree(space.codes[guess], {})
            parts: dict[int, list[int]] = {}
            for secret, answer in zip(secrets, answers, strict=False):
                if secret != guess:
                    parts.setdefault(answer, []).append(secret)
            for answer, part in parts.items():
                if len(part) == 1:
                    node.next[scores[answer]] = Tree(space.codes[part[0]], {})
                else:
                    level.append((part, [*guesses, guess], node.next, scores[answer]))
    return top[None]


def _plain_choices(space: CodeSpace, sets: list[list[int]]) -> list[int]:
    """For each set, its lowest member that tells all the others apart, or -1. None does better."""
    choices = [secrets[0] if len(secrets) <= 2 else -1 for secrets in sets]
    by_size: dict[int, list[int]] = {}
    for index, secrets in enumerate(sets):
        if 2 < len(secrets) <= len(space.misses) + 1:
            by_size.setdefault(len(secrets), []).append(index)
    for indexes in by_size.values():
        members = np.array([sets[index] for index in indexes])
        scores = np.sort(space.scores_of(members[:, :, None], members[:, None, :]))
        perfect = (scores[:, :, 1:] != scores[:, :, :-1]).all(axis=2)
        lowest = members[np.arange(len(members)), perfect.argmax(axis=1)]
        for index, guess in zip(indexes, np.where(perfect.any(axis=1), lowest, -1), strict=True):
            choices[index] = int(guess)
    return choices


def _best_of_all(space: CodeSpace, strategy: str, secrets: Numbers, guesses: list[int]) -> int:
    if len(secrets) >= _WORTH_SYMMETRY:
        options = distinct_guesses(space, guesses)
        terms = space.terms.take(options, axis=1)
    else:
        options, terms = _options_naming(space, unused_symbols(space, guesses))
    tied = options.take(_best_splits(space, strategy, secrets, terms))
    remaining = secrets.take(secrets.searchsorted(tied), mode="clip") == tied
    return int(tied[remaining.argmax()])


@lru_cache(maxsize=64)
def _options_naming(space: CodeSpace, unused: tuple[int, ...]) -> tuple[Numbers, Bytes]:
    if len(unused) < 2:
        return space.everything, space.terms
    options = lowest_namings(space, unused)
    return options, space.terms.take(options, axis=1)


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


def _best_splits(space: CodeSpace, strategy: str, secrets: Numbers, terms: Bytes) -> Numbers:
    """Return which guesses in `terms`, some columns of `space.terms`, tie for the best split.

    Each strategy makes one cost least, and has two ways to it that rank guesses alike. With many
    secrets, it starts from how many give each score. With few, it is cheaper to compare them in
    pairs, and start from each one's number of *twins*: the earlier secrets with the same score.
    """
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
