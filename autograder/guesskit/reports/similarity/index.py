"""Find the close pairs among many sets of fingerprints, in time that grows with their number."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from guesskit.reports.similarity.fingerprints import Prints

# A pair needs this much weight in common: as much as this many tokens that nobody else has.
LEAST_EVIDENCE = 100
# Its share must be above the class's usual closest share by SPREADS, but within these bounds.
LEAST_SHARE, SURE_SHARE, SPREADS = 0.5, 0.85, 4
# Holding this much of the reference is a copy of it, however many others hold it too.
WHOLE_REFERENCE = 0.9

# Each work looks up its rarest fingerprints, takes a few holders of each, and is compared in full
# with those that turn up most. These three bound its cost, whatever the size of the class.
_PROBES, _HOLDERS, _CANDIDATES = 96, 8, 4


@dataclass(frozen=True)
class Match:
    work: int
    other: int | None  # None: the reference
    share: float
    evidence: float


def unusual_matches(works: Sequence[Prints], reference: Prints) -> list[Match]:
    """Copies of the reference, then pairs of works, each with the closest first."""
    index = _Index([*works, reference])
    closest = [index.closest(work) for work in range(len(works))]
    bar = _bar([max(m.share for m in matches) for matches in closest if matches])

    def unusual(match: Match) -> bool:
        return match.evidence >= LEAST_EVIDENCE and match.share >= bar

    copies = []
    for work, prints in enumerate(works):
        match = index.compare(work, None)
        held = len(np.intersect1d(prints, reference, assume_unique=True))
        if unusual(match):
            copies.append(match)
        elif held >= max(LEAST_EVIDENCE, WHOLE_REFERENCE * len(reference)):
            copies.append(Match(work, None, held / len(reference), held))
    pairs = {match for matches in closest for match in matches if unusual(match)}
    return sorted(
        [*copies, *pairs],
        key=lambda m: (m.other is not None, -m.share, -m.evidence, m.work, m.other),
    )


def _bar(closest_shares: list[float]) -> float:
    """The share that stands out in this class. The bigger a class, the closer its chance pairs."""
    if not closest_shares:
        return LEAST_SHARE
    usual = statistics.median(closest_shares)
    spread = statistics.median(abs(share - usual) for share in closest_shares)
    return min(max(usual + SPREADS * spread, LEAST_SHARE), SURE_SHARE)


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
        self.weights = _weights(self.counts, len(works))
        self.totals = [float(self.weights[work].sum()) for work in self.works]

    def closest(self, work: int) -> list[Match]:
        own = self.works[work]
        shared = own[self.counts[own] > 1]
        probes = shared[np.argsort(self.counts[shared], kind="stable")[:_PROBES]]
        places = self.starts[probes, None] + np.arange(_HOLDERS)
        met = self.holders[places[np.arange(_HOLDERS) < self.counts[probes, None]]]
        others, votes = np.unique(met[(met != work) & (met != self.reference)], return_counts=True)
        likeliest = others[np.argsort(-votes, kind="stable")[:_CANDIDATES]]
        return [self.compare(*sorted((work, int(other)))) for other in likeliest]

    def compare(self, work: int, other: int | None) -> Match:
        second = self.reference if other is None else other
        shared = np.intersect1d(self.works[work], self.works[second], assume_unique=True)
        evidence = float(self.weights[shared].sum())
        shorter = min(self.totals[work], self.totals[second])
        return Match(work, other, evidence / shorter if shorter else 0, evidence)


def _weights(counts: NDArray[np.intp], works: int) -> NDArray[np.float64]:
    """1 for a fingerprint that two works hold at most, falling to 0 for one that all hold."""
    size = max(works, 10)  # in a tiny class, being held by all says little
    return np.asarray(np.log(size / np.maximum(counts, 2)) / np.log(size / 2))
