"""Find the close pairs among many sets of fingerprints, in time that grows with their number.

A fingerprint that k of n works hold weighs log(n / k): its surprise. Two works' evidence is the
weight that they have in common, and their share is that over the weight of the lighter one.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from guesskit.similarity.fingerprints import Prints

# Fewer common fingerprints than this, about ten lines, are never reported.
LEAST_LENGTH = 80
# Alike as a whole: the share of `_telling_share`, with this much evidence.
WHOLE_EVIDENCE = 200
# Alike in one long passage: this much evidence, and this many times a usual closest pair's.
PASSAGE_EVIDENCE, PASSAGE_TIMES = 400, 3
# Holding this much of the reference is a copy of it, however many others hold it too.
WHOLE_REFERENCE = 0.9

# Each work meets the other holders of its rarest fingerprints, and is compared in full with those
# that it meets most. These bound its cost, whatever the size of the class.
_MOST_MEETINGS, _MOST_HOLDERS, _CANDIDATES = 8192, 512, 4
_SMALLEST_CLASS = 10  # in a smaller one, being held by all says little


@dataclass(frozen=True)
class Match:
    work: int
    other: int | None  # None: the reference
    share: float
    evidence: float
    length: int


def unusual_matches(works: Sequence[Prints], reference: Prints) -> list[Match]:
    """Copies of the reference, then pairs of works, each with the closest first."""
    index = _Index([*works, reference])
    closest = [index.closest(work) for work in range(len(works))]
    usual = statistics.median([max((m.evidence for m in ms), default=0) for ms in closest] or [0])
    passage = max(PASSAGE_EVIDENCE, PASSAGE_TIMES * usual)

    def unusual(match: Match) -> bool:
        whole = match.share >= _telling_share(len(works)) and match.evidence >= WHOLE_EVIDENCE
        return match.length >= LEAST_LENGTH and (whole or match.evidence >= passage)

    whole_reference = max(LEAST_LENGTH, WHOLE_REFERENCE * len(reference))
    against_reference = (index.compare(work, None) for work in range(len(works)))
    copies = [m for m in against_reference if unusual(m) or m.length >= whole_reference]
    pairs = {match for matches in closest for match in matches if unusual(match)}
    return sorted(
        [*copies, *pairs],
        key=lambda m: (m.other is not None, -m.share, -m.evidence, m.work, m.other),
    )


def _telling_share(works: int) -> float:
    """The bigger a class, the closer its chance pairs: 64% among 30 works, 80% among 5,000."""
    return min(0.53 + 0.032 * math.log(max(works, _SMALLEST_CLASS)), 0.9)


class _Index:
    """Who holds each fingerprint, and what it weighs. The last work is the reference."""

    def __init__(self, works: Sequence[Prints]) -> None:
        everything = np.concatenate(works)
        known, self.counts = np.unique(everything, return_counts=True)
        owners = np.repeat(np.arange(len(works), dtype=np.int32), [len(work) for work in works])
        self.holders = owners[np.argsort(everything, kind="stable")]
        self.starts = np.cumsum(self.counts) - self.counts
        self.works = [np.searchsorted(known, work).astype(np.int32) for work in works]
        self.reference = len(works) - 1
        # One more than the class, so that nothing weighs zero; and to be shared takes two.
        size = max(len(works), _SMALLEST_CLASS) + 1
        self.weights = np.log(size / np.maximum(self.counts, 2))
        self.totals = [float(self.weights[work].sum()) for work in self.works]

    def closest(self, work: int) -> list[Match]:
        own = self.works[work]
        shared = own[self.counts[own] > 1]
        rarest = shared[np.argsort(self.counts[shared], kind="stable")]
        sizes = np.minimum(self.counts[rarest], _MOST_HOLDERS)
        affordable = np.cumsum(sizes) <= _MOST_MEETINGS
        rarest, sizes = rarest[affordable], sizes[affordable]
        # The first `size` holders of each fingerprint, one list after another.
        shifts = np.repeat(self.starts[rarest] - (np.cumsum(sizes) - sizes), sizes)
        met = self.holders[np.arange(len(shifts)) + shifts]
        others, votes = np.unique(met[(met != work) & (met != self.reference)], return_counts=True)
        likeliest = others[np.argsort(-votes, kind="stable")[:_CANDIDATES]].tolist()
        return [self.compare(min(work, other), max(work, other)) for other in likeliest]

    def compare(self, work: int, other: int | None) -> Match:
        second = self.reference if other is None else other
        shared = np.intersect1d(self.works[work], self.works[second], assume_unique=True)
        evidence = float(self.weights[shared].sum())
        lighter = min(self.totals[work], self.totals[second])
        return Match(work, other, evidence / lighter if lighter else 0, evidence, len(shared))
