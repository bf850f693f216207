"""Guesses that are bound to be equally good, so that only the lowest of them need be tried.

Reordering the places and renaming the symbols changes no score. If it also leaves every past guess
as it was, and turns codes into codes, it maps the remaining secrets onto themselves.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, permutations

import numpy as np

from guesskit.arena.space import CodeSpace, Numbers

_MOST_ORDERS = 720  # any subset of the symmetries is sound, and more would cost more than they save

Symmetry = tuple[tuple[int, ...], list[int]]  # where each place takes its peg from; the new names


def unused_symbols(space: CodeSpace, guesses: Sequence[int]) -> tuple[int, ...]:
    """The symbols that nothing has told apart yet."""
    used = {s for guess in guesses for s in space.codes[guess]}
    if not space.game.leading_zero:
        used.add("0")
    return tuple(i for i, symbol in enumerate(space.game.symbols) if symbol not in used)


def place_symmetries(space: CodeSpace, guesses: Sequence[int]) -> Iterator[Symmetry]:
    """Each order of the places that some renaming of the used symbols undoes in all the guesses."""
    game = space.game
    rows = space.pegs[list(guesses)].tolist()
    zero = -1 if game.leading_zero else game.symbols.find("0")
    for order in islice(permutations(range(game.length)), _MOST_ORDERS):
        if zero >= 0 and order[0] != 0:
            return
        pairs = {(row[source], row[place]) for row in rows for place, source in enumerate(order)}
        names = dict(pairs)
        if len(names) == len(pairs) and names.get(zero, zero) == zero:
            yield order, [names.get(s, s) for s in range(len(game.symbols))]


@lru_cache(maxsize=1024)
def lowest_namings(space: CodeSpace, alike: tuple[int, ...]) -> Numbers:
    """The codes that bring in these interchangeable symbols in order."""
    rank = np.zeros(len(space.game.symbols), np.uint8)
    rank[list(alike)] = range(1, len(alike) + 1)
    highest = np.zeros(len(space.codes), np.uint8)
    in_order = np.ones(len(space.codes), np.bool_)
    for ranks in rank.take(space.pegs.T):
        in_order &= ranks <= highest + 1
        np.maximum(highest, ranks, out=highest)
    return np.flatnonzero(in_order)


def distinct_guesses(space: CodeSpace, guesses: Sequence[int]) -> Numbers:
    """Codes in order, among them the lowest of every group of equally good next guesses."""
    kept = lowest_namings(space, unused_symbols(space, guesses))
    weights = len(space.game.symbols) ** np.arange(space.game.length)[::-1]
    for order, names in islice(place_symmetries(space, guesses), 1, None):
        pegs = space.pegs[kept]
        kept = kept[np.take(names, pegs[:, order]) @ weights >= pegs @ weights]
    return kept
