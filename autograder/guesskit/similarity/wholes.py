"""Find the works that are alike as a whole, or in a long passage.

A fingerprint that k of n works hold weighs log(n / k): its surprise. Two works' evidence is the
weight that they have in common, and their share is that over the weight of the lighter one.
"""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from guesskit.similarity.fingerprints import Prints
from guesskit.similarity.index import SMALLEST_CLASS, Index
from guesskit.similarity.records import Match

# Fewer common fingerprints than this, about ten lines, are never reported.
LEAST_LENGTH = 80
# Alike as a whole: the share of `_telling_share`, with at least this much evidence.
WHOLE_EVIDENCE = 200
# Alike in one long passage: this much evidence, and this many times a usual closest pair's.
PASSAGE_EVIDENCE, PASSAGE_TIMES = 400, 3
# Holding this much of the reference is a copy of it, however many others hold it too.
WHOLE_REFERENCE = 0.9


class Weights:
    """What each fingerprint weighs. The last work is the reference."""

    def __init__(self, works: Sequence[Prints]) -> None:
        self.index = index = Index(works)
        # One more than the class, so that nothing weighs zero; and to be shared takes two.
        self.weights = np.log((index.size + 1) / np.maximum(index.counts, 2))
        self.totals = [float(self.weights[work].sum()) for work in index.works]

    def closest(self, work: int) -> list[Match]:
        likeliest = self.index.likeliest(work, self.index.works[work])
        return [self.compare(min(work, other), max(work, other)) for other in likeliest]

    def compare(self, work: int, other: int | None) -> Match:
        shared = self.index.shared(self.index.works[work], other)
        evidence = float(self.weights[shared].sum())
        lighter = min(self.totals[work], self.totals[-1 if other is None else other])
        return Match(work, other, evidence / lighter if lighter else 0, evidence, len(shared))


def unusual_matches(weights: Weights) -> list[Match]:
    """Copies of the reference, then pairs of works, each with the closest first."""
    *works, reference = weights.index.works
    closest = [weights.closest(work) for work in range(len(works))]
    usual = statistics.median([max((m.evidence for m in ms), default=0) for ms in closest] or [0])
    passage = max(PASSAGE_EVIDENCE, PASSAGE_TIMES * usual)
    size = max(len(works), SMALLEST_CLASS)
    share, evidence = _telling_share(size), _telling_evidence(size)

    def unusual(match: Match) -> bool:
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
