"""Whether a game's secrets come from the whole range, by drawing many."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

# A right game misses one of 50 such parts in this many draws less than once in 10**8 times.
LEAST_SHARE, MOST_DRAWS = 0.09, 240


def parts_of(secret: str, secrets: Sequence[str]) -> list[str]:
    """The parts of the range that it lies in, each in words that follow "is never one"."""
    if len({len(secrets[0]), len(secrets[-1])}) == 1:
        return [f"with `{symbol}` in place {place}" for place, symbol in enumerate(secret, start=1)]
    size = -(-len(secrets) // 10)
    tenth = secrets[secrets.index(secret) // size * size :][:size]
    return [f"from {tenth[0]} to {tenth[-1]}", f"that ends in {secret[-1]}"]


@cache
def large_parts(secrets: tuple[str, ...]) -> list[str]:
    sizes = Counter(part for secret in secrets for part in parts_of(secret, secrets))
    return [part for part, size in sizes.items() if size >= LEAST_SHARE * len(secrets)]
