"""Find the works that are alike: as a whole or in a long passage, or in just one function.

An `FingerprintIndex` tells who may be close to some code, at a cost that is bounded.

In whole works, a fingerprint that k of n works hold weighs log(n / k): its surprise. Two works'
evidence is the weight that they have in common, and their share is that over the lighter's weight.

For one function, the class itself tells how likely it is to be written twice: of those who wrote
the same lead-in, how many went on with the same token? The surprises, -log(chance), add up along
the function. So what everyone writes alike counts for nothing, and an odd choice counts once.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from guesskit.similarity import fingerprints
from guesskit.similarity.fingerprints import Fingerprints

Ids = NDArray[np.int32]  # fingerprints, as places in `Index.known`

# Code meets the other holders of its rarest fingerprints, and is compared in full with those
# that it meets most. These bound its cost, whatever the size of the class.
_MOST_MEETINGS, _MOST_HOLDERS, _CANDIDATES = 8192, 512, 4
SMALLEST_CLASS = 10  # in a smaller one, being held by all says little

# Fewer common fingerprints than this, besides the course's own, are never reported: ten lines.
LEAST_LENGTH = 80
# Alike as a whole: the share of `_telling_share`, with at least this much evidence.
WHOLE_EVIDENCE = 200
# Alike in one long passage: this much evidence, and this many times a usual closest pair's.
PASSAGE_EVIDENCE, PASSAGE_TIMES = 400, 3
# Holding this much of the reference is a copy of it, however many others hold it too.
WHOLE_REFERENCE = 0.9

# The chance of a likeness, times the number of pairs in the class, must be under one in this.
ODDS = 15
_LEAST_CLASS = 30  # a smaller class says little of what is usual, and needs as much evidence
_UNSEEN = 0.8  # the chance of a token after a lead-in that nobody else wrote
_MISSING = 1.0  # the surprise that is taken off for each fingerprint that the other work lacks


@dataclass(frozen=True)
class Likeness:
    """Two works, by their places in the class, before they become a `SimilarPair`."""

    work: int
    other: int | None  # None: the reference
    share: float  # of the whole, or of the part
    evidence: float
    length: int
    part: int | None = None  # the place of `work`'s one function that matches; None: the whole


class FingerprintIndex:
    """An index from each fingerprint to the works containing it. The last work is the reference."""

    def __init__(self, works: Sequence[Fingerprints]) -> None:
        everything = np.concatenate(works)
        self.known, self.counts = np.unique(everything, return_counts=True)
        owners = np.repeat(np.arange(len(works), dtype=np.int32), [len(work) for work in works])
        self.holders = owners[np.argsort(everything, kind="stable")]
        self.starts = np.cumsum(self.counts) - self.counts
        self.works = [self.ids(work) for work in works]
        self.reference = len(works) - 1
        self.size = max(len(works), SMALLEST_CLASS)

    def ids(self, prints: Fingerprints) -> Ids:
        return np.searchsorted(self.known, prints).astype(np.int32)

    def shared(self, own: Ids, other: int | None) -> Ids:
        """Those that the other work holds too. None is the reference."""
        theirs = self.works[self.reference if other is None else other]
        return np.intersect1d(own, theirs, assume_unique=True)

    def likeliest(self, work: int, own: Ids) -> list[int]:
        """The few students, other than `work`, who hold most of the rarest of these."""
        shared = own[self.counts[own] > 1]
        rarest = shared[np.argsort(self.counts[shared], kind="stable")]
        sizes = np.minimum(self.counts[rarest], _MOST_HOLDERS)
        affordable = np.cumsum(sizes) <= _MOST_MEETINGS
        rarest, sizes = rarest[affordable], sizes[affordable]
        # The first `size` holders of each fingerprint, one list after another.
        shifts = np.repeat(self.starts[rarest] - (np.cumsum(sizes) - sizes), sizes)
        met = self.holders[np.arange(len(shifts)) + shifts]
        others, votes = np.unique(met[(met != work) & (met != self.reference)], return_counts=True)
        return [int(other) for other in others[np.argsort(-votes, kind="stable")[:_CANDIDATES]]]


class Weights:
    """What each fingerprint weighs. The last work is the reference."""

    def __init__(self, works: Sequence[Fingerprints]) -> None:
        self.index = index = FingerprintIndex(works)
        # One more than the class, so that nothing weighs zero; and to be shared takes two.
        self.weights = np.log((index.size + 1) / np.maximum(index.counts, 2))
        self.totals = [float(self.weights[work].sum()) for work in index.works]

    def closest(self, work: int) -> list[Likeness]:
        likeliest = self.index.likeliest(work, self.index.works[work])
        return [self.compare(min(work, other), max(work, other)) for other in likeliest]

    def compare(self, work: int, other: int | None) -> Likeness:
        shared = self.index.shared(self.index.works[work], other)
        evidence = float(self.weights[shared].sum())
        lighter = min(self.totals[work], self.totals[-1 if other is None else other])
        return Likeness(work, other, evidence / lighter if lighter else 0, evidence, len(shared))


def whole_matches(weights: Weights) -> list[Likeness]:
    """Copies of the reference, then pairs of works, each with the closest first."""
    *works, reference = weights.index.works
    closest = [weights.closest(work) for work in range(len(works))]
    usual = statistics.median([max((m.evidence for m in ms), default=0) for ms in closest] or [0])
    passage = max(PASSAGE_EVIDENCE, PASSAGE_TIMES * usual)
    size = max(len(works), SMALLEST_CLASS)
    share, evidence = _telling_share(size), _telling_evidence(size)

    def unusual(match: Likeness) -> bool:
        whole = match.share >= share and match.evidence >= evidence
        return match.length >= LEAST_LENGTH and (whole or match.evidence >= passage)

    whole_reference = max(LEAST_LENGTH, WHOLE_REFERENCE * len(reference))
    against_reference = (weights.compare(work, None) for work in range(len(works)))
    copies = [m for m in against_reference if unusual(m) or m.length >= whole_reference]
    pairs = {match for matches in closest for match in matches if unusual(match)}
    return sorted(
        [*copies, *pairs],
        key=lambda m: (m.other is not None, -m.share, -m.evidence, m.work, m.other),
    )


def _telling_share(works: int) -> float:
    """The bigger a class, the closer its chance pairs: 64% among 30 works, 80% among 5,000."""
    return min(0.53 + 0.032 * math.log(works), 0.9)


def _telling_evidence(works: int) -> float:
    """Among thousands, the few short functions of an unfinished work weigh 200 by chance."""
    return max(WHOLE_EVIDENCE, 28 * math.log(works))


def function_matches(
    works: Sequence[Sequence[Fingerprints]], reference: Sequence[Fingerprints], given: Fingerprints
) -> list[Likeness]:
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

    def __init__(self, works: Sequence[Sequence[Fingerprints]], given: Fingerprints) -> None:
        self.index = index = FingerprintIndex([fingerprints.union(work) for work in works])
        _, lead_ins = np.unique(fingerprints.lead_ins(index.known), return_inverse=True)
        # The two who are compared are no witnesses to what is usual.
        went_on = np.maximum(index.counts - 2, 0)
        led_in = np.maximum(np.bincount(lead_ins, index.counts)[lead_ins] - 2, 0)
        self.is_own = ~np.isin(index.known, given)
        self.surprises = np.log((led_in + 1) / (went_on + _UNSEEN)) * self.is_own
        self.telling = math.log(ODDS * math.comb(max(index.size, _LEAST_CLASS), 2))

    def matches(self, work: int, part: int, own: Ids) -> Iterator[Likeness]:
        if not self.is_telling(own, own[self.index.counts[own] > 1]):
            return  # even if one work held all that anyone does
        for other in [None, *self.index.likeliest(work, own)]:
            if self.is_telling(own, shared := self.index.shared(own, other)):
                length = self.length(shared)
                share = length / self.length(own)
                yield Likeness(work, other, share, self.evidence(own, shared), length, part)

    def is_telling(self, own: Ids, shared: Ids) -> bool:
        return self.length(shared) >= LEAST_LENGTH and self.evidence(own, shared) >= self.telling

    def evidence(self, own: Ids, shared: Ids) -> float:
        return float(self.surprises[shared].sum()) - _MISSING * (len(own) - len(shared))

    def length(self, ids: Ids) -> int:
        return int(np.count_nonzero(self.is_own[ids]))
