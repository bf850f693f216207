"""Find one function that two works share, however different the rest of them is.

The class itself tells how likely a function is to be written twice: of those who wrote the same
lead-in, how many went on with the same token? The surprises, -log(chance), add up along the
function. So what everyone writes alike counts for nothing, and an odd choice counts once.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from guesskit.similarity import fingerprints
from guesskit.similarity.fingerprints import Prints
from guesskit.similarity.index import Ids, Index
from guesskit.similarity.records import Match

LEAST_LENGTH = 80  # fingerprints in common, besides the course's own
# The chance of a likeness, times the number of pairs in the class, must be under one in this.
ODDS = 15
_LEAST_CLASS = 30  # a smaller class says little of what is usual, and needs as much evidence
_UNSEEN = 0.8  # the chance of a token after a lead-in that nobody else wrote
_MISSING = 1.0  # the surprise that is taken off for each fingerprint that the other work lacks


def unusual_matches(
    works: Sequence[Sequence[Prints]], reference: Sequence[Prints], given: Prints
) -> list[Match]:
    """Each work is a list of functions. Copies from the reference come first, then the closest."""
    chances = _Chances([*works, reference], given)
    found = [
        match
        for work, functions in enumerate(works)
        for part, prints in enumerate(functions)
        for match in chances.matches(work, part, chances.index.ids(prints))
    ]
    return sorted(found, key=lambda m: (m.other is not None, -m.evidence, m.work, m.other))


class _Chances:
    """How surprising it is that two works hold each fingerprint."""

    def __init__(self, works: Sequence[Sequence[Prints]], given: Prints) -> None:
        self.index = index = Index([fingerprints.distinct(work) for work in works])
        _, lead_ins = np.unique(fingerprints.lead_ins(index.known), return_inverse=True)
        # The two who are compared are no witnesses to what is usual.
        went_on = np.maximum(index.counts - 2, 0)
        led_in = np.maximum(np.bincount(lead_ins, index.counts)[lead_ins] - 2, 0)
        self.is_own = ~np.isin(index.known, given)
        self.surprises = np.log((led_in + 1) / (went_on + _UNSEEN)) * self.is_own
        self.telling = math.log(ODDS * math.comb(max(index.size, _LEAST_CLASS), 2))

    def matches(self, work: int, part: int, own: Ids) -> Iterator[Match]:
        if not self.is_telling(own, own[self.index.counts[own] > 1]):
            return  # even if one work held all that anyone does
        for other in [None, *self.index.likeliest(work, own)]:
            if self.is_telling(own, shared := self.index.shared(own, other)):
                length = self.length(shared)
                share = length / self.length(own)
                yield Match(work, other, share, self.evidence(own, shared), length, part)

    def is_telling(self, own: Ids, shared: Ids) -> bool:
        return self.length(shared) >= LEAST_LENGTH and self.evidence(own, shared) >= self.telling

    def evidence(self, own: Ids, shared: Ids) -> float:
        return float(self.surprises[shared].sum()) - _MISSING * (len(own) - len(shared))

    def length(self, ids: Ids) -> int:
        return int(np.count_nonzero(self.is_own[ids]))
