"""How far a fair count can stray, so that checks of randomness spare right answers."""

import math
from functools import cache

# The most that one call of `fair_range` adds to the chance of failing a right solution.
FALSE_ALARM = 1e-7


@cache
def fair_range(draws: int, chance: float, counts: int) -> range:
    """Where `counts` counts all lie, except with probability FALSE_ALARM at most.

    Each counts an event of this chance in independent draws. The binomial tails are summed exactly,
    and the union bound covers both tails of every count, however the counts depend on each other.
    """
    share = FALSE_ALARM / (2 * counts)

    def probability(hits: int) -> float:
        ways = math.lgamma(draws + 1) - math.lgamma(hits + 1) - math.lgamma(draws - hits + 1)
        return math.exp(ways + hits * math.log(chance) + (draws - hits) * math.log1p(-chance))

    def edge(inwards: range) -> int:
        tail = 0.0
        return next(hits for hits in inwards if (tail := tail + probability(hits)) > share)

    return range(edge(range(draws + 1)), edge(range(draws, -1, -1)) + 1)
