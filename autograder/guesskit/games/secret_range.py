"""Check that a game can draw every valid secret, and no other.

Random draws are first steered to their lowest and highest outcomes. If that does not settle it,
the game is started many times, to see whether a large part of the range never comes up.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NoReturn

from guesskit.games.secret_finder import ROUNDS_TO_VARY, SecretFinder

# A right game misses one of 50 such parts in this many draws less than once in 10**8 times.
LEAST_SHARE, MAX_DRAWS = 0.09, 240
_BATCH = 40
_PART_ONLY = "draws its secret from only a part of the range"


def check_secret_range(finder: SecretFinder, first_seed: int) -> None:
    for seed, steer in ((1, "low"), (1, "high"), (1, None), (2, None)):
        if finder.find(seed, steer) is None:
            _fail_unwinnable(finder, seed, steer)
    draws = finder.start(first_seed).draws
    outcomes, wanted = math.prod(draws), len(finder.puzzle.secrets)
    if draws and 0 < outcomes < wanted:
        # The count matters only if these draws decide the secret, and not, say, a greeting.
        steered = [finder.find(seed, "high") for seed in range(1, ROUNDS_TO_VARY + 1)]
        if len({found and found.secret for found in steered}) == 1:
            reason = f"Your game can draw only {outcomes:,} of the {wanted:,} possible secrets."
            finder.start(1).fail(0, reason, f"{outcomes} secrets", trait=_PART_ONLY)
    _check_many_draws(finder, draws)


def _check_many_draws(finder: SecretFinder, draws: list[int]) -> None:
    secrets = tuple(finder.puzzle.secrets)
    ends = {found and found.secret for found in (finder.find(1, s) for s in ("low", "high"))}
    reaches_ends = ends == {secrets[0], secrets[-1]}
    if math.prod(draws) == len(secrets) and (reaches_ends or len(draws) > 1):
        return
    between: Sequence[str] = ()  # A single `random()` may be confined to these secrets.
    if draws == [0] and len(ends) > 1 and not reaches_ends:
        low, high = sorted(map(secrets.index, ends))
        between = secrets[low : high + 1]
    unseen, seen = _large_parts(secrets), set[str]()
    for start in range(1000, 1000 + MAX_DRAWS, _BATCH):
        for seed, secret in enumerate(finder.read_secrets(range(start, start + _BATCH)), start):
            if secret is None and finder.find(seed):  # No variable shows the secret.
                return
            if secret is None:
                _fail_unwinnable(finder, seed, None)
            seen.add(secret)
        parts = {part for secret in seen for part in _parts_of(secret, secrets)}
        unseen = [part for part in unseen if part not in parts]
        # Another rule charges for a secret that is always the same.
        if len(seen) == 1 or not (unseen or seen.issubset(between)):
            return
    where = f"never one {unseen[0]}" if unseen else f"always from {between[0]} to {between[-1]}"
    reason = f"In {MAX_DRAWS} games the secret was {where}. Any secret must be possible."
    finder.start(1).fail(0, reason, where, trait=_PART_ONLY)


def _fail_unwinnable(finder: SecretFinder, seed: int, steer: str | None) -> NoReturn:
    value = finder.start(seed, steer).variables.get(finder.secret_variable)
    loss, where = finder.lose(seed, steer), steer or "by chance"
    if value is None:  # The cause is unknown, so the failure has no symptom.
        loss.fail(0, "Nobody can win this game: it accepts no valid guess as the right one.")
    for secret in finder.puzzle.secrets_in(value):
        reason = f"The secret is {secret}, but this guess does not win."
        trait = "can draw a secret that it does not take as a guess"
        finder.play([secret], seed, steer).fail(1, reason, f"secret refused, {where}", trait=trait)
    reason = f"Nobody can win this game: its secret is {value}, which is not a valid guess."
    loss.fail(0, reason, f"invalid secret, {where}", trait="can draw a secret that is not valid")


def _parts_of(secret: str, secrets: Sequence[str]) -> list[str]:
    """Describe each part of the range that a secret is in, such as "that ends in 7"."""
    if len(secrets[0]) == len(secrets[-1]):
        return [f"with `{symbol}` in place {place}" for place, symbol in enumerate(secret, start=1)]
    size = math.ceil(len(secrets) / 10)
    tenth = secrets[secrets.index(secret) // size * size :][:size]
    return [f"from {tenth[0]} to {tenth[-1]}", f"that ends in {secret[-1]}"]


@cache
def _large_parts(secrets: tuple[str, ...]) -> list[str]:
    sizes = Counter(part for secret in secrets for part in _parts_of(secret, secrets))
    return [part for part, size in sizes.items() if size >= LEAST_SHARE * len(secrets)]
