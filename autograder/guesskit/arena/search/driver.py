"""Set the search up for a game, and read the tree out of it."""

from itertools import islice, permutations

import numpy as np
from numba import typed, types

from guesskit._util.errors import GuesskitError
from guesskit.arena.scorers.codes import CodeGame
from guesskit.arena.search import kernel
from guesskit.arena.solvers.code_space import (
    CodeSpace,
    Numbers,
    code_space,
    distinct_guesses,
    place_symmetries,
    unused_symbols,
)
from guesskit.arena.solvers.trees import Tree

_MOST_NAMINGS = 5040


def search_tree(game: CodeGame, turns: int, width: int, trust: float) -> Tree:
    """The cheapest tree found that never needs more than `turns` guesses.

    At each position it tries the `width` most promising guesses that differ, and takes no set of
    secrets to cost less than `trust` times the usual for its size. With a width of all the codes
    and a trust of 0 nothing is left out, and the tree is optimal.
    """
    space = code_space(game)
    if len(space.codes) > kernel.MOST_CODES or game.length > 4:
        raise GuesskitError(f"The search takes at most {kernel.MOST_CODES:,} codes of length 4.")
    problem = _problem(space, width, trust)
    memo = typed.Dict.empty(types.int64, types.UniTuple(types.int64, 2))  # type: ignore[no-untyped-call]

    def follow(guesses: list[int], secrets: Numbers, bound: int) -> tuple[int, Tree]:
        """The cost and the tree of making the last of the guesses now."""
        symmetries = _symmetries(space, guesses)
        cost, branches = len(secrets), {}
        for score, part in space.split(guesses[-1], secrets).items():
            left = turns - len(guesses)
            part_cost, guess = kernel.solve(problem, memo, part, symmetries, left, bound - cost)
            cost += part_cost
            if cost >= bound:
                return bound, Tree("", {})
            branches[space.unpack(score)] = follow([*guesses, guess], part, kernel.IMPOSSIBLE)[1]
        return cost, Tree(space.codes[guesses[-1]], branches)

    least, best = kernel.IMPOSSIBLE, None
    for opening in distinct_guesses(space, []).tolist():
        cost, tree = follow([opening], space.everything, least)
        if cost < least:
            least, best = cost, tree
    if best is None:
        raise GuesskitError(f"The search found no strategy that always wins in {turns} guesses.")
    return best


def _problem(space: CodeSpace, width: int, trust: float) -> kernel.SearchTables:
    count = len(space.codes)
    class_of = np.zeros(space.win + 1, np.uint8)
    class_of[space.misses] = range(1, len(space.misses) + 1)
    classes = class_of[space.scores(space.everything)]

    # A tree has room for one win at the first guess, and then that many times more at each level.
    room = [len(space.misses) ** level for level in range(count.bit_length() + 1)]
    depths = np.searchsorted(np.cumsum(room), np.arange(count), side="right") + 1
    floor = np.concatenate([[0], np.cumsum(depths)])
    sizes = np.arange(count + 1)
    usual = np.maximum(floor, sizes * (1 + 0.51 * np.log(np.maximum(sizes, 1))))  # a rough fit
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


def _symmetries(space: CodeSpace, guesses: list[int]) -> kernel.Array:
    unused = unused_symbols(space, guesses)
    rows = []
    for order, names in place_symmetries(space, guesses):
        for renamed in islice(permutations(unused), _MOST_NAMINGS):
            for symbol, name in zip(unused, renamed, strict=True):
                names[symbol] = name
            rows.append([*order, *names])
    return np.array(rows, np.int8)
