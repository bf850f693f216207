"""Prepare the compiled search for a game, and build a tree from its answers."""

from itertools import islice, permutations

import numpy as np
from numba import typed, types

from guesskit._util.errors import GuesskitError
from guesskit.arena.scorers.codes import CodeGame
from guesskit.arena.search import kernel
from guesskit.arena.solvers.code_space import CodeSpace, Numbers, code_space
from guesskit.arena.strategies import Tree

_MAX_NAMINGS = 5040  # Any subset of the symmetries is sound, and more would not repay their cost.


def search_tree(game: CodeGame, turns: int, width: int, trust: float) -> Tree:
    """Return the cheapest tree found that never needs more than `turns` guesses.

    At each position it tries the `width` most promising guesses that differ, and assumes that no
    set costs less than `trust` times the usual for its size. With a width of all the codes
    and a trust of 0 nothing is left out, and the tree is optimal.
    """
    space = code_space(game)
    if len(space.codes) > kernel.MAX_CODES or game.length > 4:
        raise GuesskitError(f"The search takes at most {kernel.MAX_CODES:,} codes of length 4.")
    tables = _make_tables(space, width, trust)
    memo = typed.Dict.empty(types.int64, types.UniTuple(types.int64, 2))  # type: ignore[no-untyped-call]

    def follow(guesses: list[int], secrets: Numbers, bound: int) -> tuple[int, Tree]:
        """Return the cost and the tree from the last of these guesses on."""
        symmetries = _symmetries(space, guesses)
        cost, branches = len(secrets), {}
        scores = space.scores_of(guesses[-1], secrets)
        for score in sorted(set(scores.tolist()) - {space.win}):
            part, left = secrets[scores == score], turns - len(guesses)
            part_cost, guess = kernel.solve(tables, memo, part, symmetries, left, bound - cost)
            cost += part_cost
            if cost >= bound:
                return bound, Tree("", {})
            branches[space.unpack(score)] = follow([*guesses, guess], part, kernel.IMPOSSIBLE)[1]
        return cost, Tree(space.codes[guesses[-1]], branches)

    least, best = kernel.IMPOSSIBLE, None
    for opening in _openings(space):
        cost, tree = follow([opening], space.everything, least)
        if cost < least:
            least, best = cost, tree
    if best is None:
        raise GuesskitError(f"The search found no strategy that always wins in {turns} guesses.")
    return best


def _make_tables(space: CodeSpace, width: int, trust: float) -> kernel.SearchTables:
    count = len(space.codes)
    class_of = np.zeros(space.win + 1, np.uint8)
    class_of[space.misses] = range(1, len(space.misses) + 1)
    classes = class_of[space.scores(space.everything)]

    # A tree has room for one win at the first guess, and then that many times more at each level.
    room = [len(space.misses) ** level for level in range(count.bit_length() + 1)]
    depths = np.searchsorted(np.cumsum(room), np.arange(count), side="right") + 1
    floor = np.concatenate([[0], np.cumsum(depths)])
    sizes = np.arange(count + 1)
    usual = np.maximum(
        floor, sizes * (1 + 0.51 * np.log(np.maximum(sizes, 1)))
    )  # This is a rough fit.
    return kernel.SearchTables(
        bits=np.uint16(1) << classes,
        classes=classes,
        class_count=len(space.misses) + 1,
        pegs=space.pegs,
        keys=np.random.default_rng(0).integers(2**62, size=count),
        floor=np.maximum(floor, trust * usual).astype(np.int64),
        estimate=(usual * kernel.ESTIMATE_UNIT).round().astype(np.int32),
        width=width,
    )


def _openings(space: CodeSpace) -> list[int]:
    """Return the first guesses that no symmetry maps to a lower code."""
    symmetries = _symmetries(space, [])
    codes = space.canonical_guesses(space.unused_symbols([])).tolist()
    return [code for code in codes if not kernel.has_lower_equivalent(space.pegs[code], symmetries)]


def _symmetries(space: CodeSpace, guesses: list[int]) -> kernel.Array:
    """Return the ways to reorder places and rename symbols that leave these guesses unchanged.

    Each row lists the place that each place takes its peg from, and then the symbols' new names.
    Such a change keeps all scores, so it turns any next guess into an equally good one.
    """
    game, pegs = space.game, space.pegs[guesses].tolist()
    unused = space.unused_symbols([space.codes[guess] for guess in guesses])
    zero = -1 if game.leading_zero else game.symbols.find("0")
    rows = []
    for order in permutations(range(game.length)):
        pairs = {(code[source], code[place]) for code in pegs for place, source in enumerate(order)}
        names = dict(pairs)
        keeps_codes_valid = zero < 0 or (order[0] == 0 and names.get(zero, zero) == zero)
        if len(names) == len(pairs) and keeps_codes_valid:
            for renamed in islice(permutations(unused), _MAX_NAMINGS):
                names.update(zip(unused, renamed, strict=True))
                rows.append([*order, *(names.get(s, s) for s in range(len(game.symbols)))])
    return np.array(rows, np.int8)
