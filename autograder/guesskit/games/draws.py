"""Whether a game can draw every secret, and nothing else: by steering chance, and by many draws."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NoReturn

from guesskit.checking.student.dialogue import Plan
from guesskit.games.secret_finder import SecretFinder

# Right games whose secrets are all equal in this many rounds: at most 1 in 20**6.
ROUNDS_TO_VARY = 7
# A right game misses one of 50 such parts in this many draws less than once in 10**8 times.
LEAST_SHARE, MOST_DRAWS = 0.09, 240
_BATCH = 40
_PART_ONLY = "draws its secret from only a part of the range"


def must_draw_any_secret(finder: SecretFinder, first_seed: int) -> None:
    for seed, steer in ((1, "low"), (1, "high"), (1, None), (2, None)):
        if finder.find(seed, steer) is None:
            _cannot_be_won(finder, seed, steer)
    draws = finder.probe(first_seed).draws
    outcomes, wanted = math.prod(draws), len(finder.puzzle.secrets)
    if draws and 0 < outcomes < wanted:
        # Only if these draws decide the secret, and not, say, a greeting.
        steered = [finder.find(seed, "high") for seed in range(1, ROUNDS_TO_VARY + 1)]
        if len({found and found.secret for found in steered}) == 1:
            reason = f"Your game can draw only {outcomes:,} of the {wanted:,} possible secrets."
            finder.probe(1).fail(0, reason, f"{outcomes} secrets", trait=_PART_ONLY)
    _draws_from_everywhere(finder, draws)


def _draws_from_everywhere(finder: SecretFinder, draws: list[int]) -> None:
    secrets = tuple(finder.puzzle.secrets)
    ends = {found and found.secret for found in (finder.find(1, s) for s in ("low", "high"))}
    spans = ends == {secrets[0], secrets[-1]}
    if math.prod(draws) == len(secrets) and (spans or draws[1:]):
        return
    # One draw of a fraction is steered to the two ends of what it can give.
    places = sorted(secrets.index(end) for end in ends if end) if draws == [0] else []
    inner = set(secrets[places[0] : places[-1] + 1]) if places[1:] and not spans else set()
    unseen, seen = list(large_parts(secrets)), set[str]()
    for start in range(1000, 1000 + MOST_DRAWS, _BATCH):
        drawn = finder.drawn(range(start, start + _BATCH))
        for seed, secret in enumerate(drawn, start):
            if secret is None and finder.find(seed):  # no variable shows it
                return
            if secret is None:
                _cannot_be_won(finder, seed, None)
            seen.add(secret)
        parts = {part for secret in seen for part in parts_of(secret, secrets)}
        unseen = [part for part in unseen if part not in parts]
        if len(seen) == 1 or not (unseen or seen <= inner):  # another rule is about one secret
            return
    where = f"never one {unseen[0]}" if unseen else ""
    where = where or f"always from {secrets[places[0]]} to {secrets[places[-1]]}"
    reason = f"In {MOST_DRAWS} games the secret was {where}. Any secret must be possible."
    finder.probe(1).fail(0, reason, where, trait=_PART_ONLY)


def _cannot_be_won(finder: SecretFinder, seed: int, steer: str | None) -> NoReturn:
    held, loss = finder.held(seed, steer), finder.lose(seed, steer)
    where = steer or "by chance"
    if held is None:  # the cause is unknown, so no symptom claims one
        loss.fail(0, "Nobody can win this game: no valid guess is taken for its secret.")
    for secret in finder.puzzle.valid.intersection(finder.puzzle.mentions(held)):
        refused = finder.play([Plan((secret,), seed, steer)])[0]
        reason = f"The secret is {secret}, but this guess does not win."
        refused.fail(
            1,
            reason,
            f"secret refused, {where}",
            trait="can draw a secret that it does not take as a guess",
        )
    reason = f"Nobody can win this game: its secret is {held}, which is no valid guess."
    loss.fail(0, reason, f"invalid secret, {where}", trait="can draw a secret that is not valid")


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
