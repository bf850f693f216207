"""Find the strategy for shapes in a row with the fewest guesses in total, by branch and bound."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations

from guesskit.arena.scorers.shapes import shape_marks

Orders = tuple[str, ...]  # Each order is a string of the shapes' first letters.


def all_orders(letters: Sequence[str]) -> Orders:
    return tuple("".join(order) for order in permutations(letters))


def best_order(secrets: Orders) -> str:
    """Return the guess that finds these secrets in the fewest guesses in total."""
    return _best(secrets)[0]


def total_guesses(guess: str, secrets: Orders) -> int:
    """Return the guesses needed to find every secret, with this guess first and then best play."""
    return len(secrets) + sum(_best(part)[1] for part in _parts(guess, secrets))


def guesses_needed(secrets: Orders) -> list[int]:
    """Return how many guesses best play takes for each secret, fewest first."""
    guess = best_order(secrets)
    later = [count + 1 for part in _parts(guess, secrets) for count in guesses_needed(part)]
    return sorted([1, *later] if guess in secrets else later)


@lru_cache(maxsize=4096)
def _best(secrets: Orders) -> tuple[str, int]:
    """Return the best guess for these secrets, and the total number of guesses with it."""
    best, least = secrets[0], total_guesses(secrets[0], secrets)
    orders = all_orders(sorted(best))
    if len(secrets) == len(orders):
        return best, least  # All openings are equally good, as only the shapes' names differ.
    for guess in (*secrets, *orders):
        # One secret at most is found at once, and none if the guess is not among them.
        if least <= 2 * len(secrets) - (1 if guess in secrets else 0):
            break
        parts = _parts(guess, secrets)
        if secrets not in parts and len(secrets) + sum(2 * len(p) - 1 for p in parts) < least:
            total = total_guesses(guess, secrets)
            if total < least:
                best, least = guess, total
    return best, least


def _parts(guess: str, secrets: Orders) -> list[Orders]:
    """Group the secrets by the marks that they give a guess, leaving out the guess itself."""
    parts: dict[tuple[str, ...], list[str]] = {}
    for secret in secrets:
        if secret != guess:
            parts.setdefault(tuple(shape_marks(guess, secret)), []).append(secret)
    return [tuple(part) for part in parts.values()]
