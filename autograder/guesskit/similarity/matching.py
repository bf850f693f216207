"""Find the works that are alike as a whole, in one long passage, or in just one function.

For whole works, a fingerprint that k of n works contain has the weight log(n / k), so a rare one
weighs more. The *evidence* for a pair is the weight that both works have in common. Their *share*
is that evidence divided by the weight of the lighter work.

For one function, the class itself tells how likely two people are to write it alike. Of those who
wrote the same *prefix* (a run without its last token), what share continued with the same token?
The negative logarithms of these chances, the *surprises*, add up along the function. So what
everyone writes alike counts for nothing, and an odd choice counts once.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from guesskit.similarity import fingerprints
from guesskit.similarity.fingerprints import Fingerprints

Ids = NDArray[np.int32]  # Each id is the position of a fingerprint in `FingerprintIndex.known`.

# A work is compared in full only with the few others that hold most of its rarest fingerprints.
# These limits keep the cost of finding those others the same for a class of any size.
_MAX_VOTES, _MAX_HOLDERS, _CANDIDATES = 8192, 512, 4
# A smaller class counts as this large, because being held by all of its students says little.
_MIN_CLASS = 10

# A pair is reported only if it shares this many fingerprints (ten lines) that the course lacks.
_MIN_SHARED = 80
# A long passage needs this much evidence, and this many times that of a usual closest pair.
_PASSAGE_EVIDENCE, _PASSAGE_TIMES = 400, 3
# A work with this share of the reference is a copy of it, however many other works have it too.
_SHARE_OF_REFERENCE = 0.9

# A function is reported if chance would give such a pair in fewer than one class in this many.
_ODDS = 15
_MIN_CLASS_FOR_ODDS = 30  # A smaller class says little of what is usual, so it needs as much.
_UNSEEN_CHANCE = 0.8  # This is the chance of a token after a prefix that nobody else wrote.
_MISSING_PENALTY = 1.0  # Each fingerprint that the other work lacks takes off this much surprise.


@dataclass(frozen=True)
class Similarity:
    """A measure of what two works share. Each is given by its index, and None is the reference."""

    work: int
    other: int | None
    share: float
    evidence: float
    length: int  # They share this many fingerprints.
    part: int | None = None  # If only one function of `work` matches, this is its index.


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
        self.size = max(len(works), _MIN_CLASS)

    def ids(self, prints: Fingerprints) -> Ids:
        return np.searchsorted(self.known, prints).astype(np.int32)

    def shared(self, own: Ids, other: int | None) -> Ids:
        """Return those of the fingerprints that the other work has too. None is the reference."""
        theirs = self.works[self.reference if other is None else other]
        return np.intersect1d(own, theirs, assume_unique=True)

    def candidates(self, work: int, own: Ids) -> list[int]:
        """Return the few works, other than `work`, that have most of its rarest fingerprints."""
        shared = own[self.counts[own] > 1]
        rarest = shared[np.argsort(self.counts[shared], kind="stable")]
        sizes = np.minimum(self.counts[rarest], _MAX_HOLDERS)
        affordable = np.cumsum(sizes) <= _MAX_VOTES
        rarest, sizes = rarest[affordable], sizes[affordable]
        # This lists the first `size` holders of each fingerprint, one fingerprint after another.
        shifts = np.repeat(self.starts[rarest] - (np.cumsum(sizes) - sizes), sizes)
        met = self.holders[np.arange(len(shifts)) + shifts]
        others, votes = np.unique(met[(met != work) & (met != self.reference)], return_counts=True)
        return [int(other) for other in others[np.argsort(-votes, kind="stable")[:_CANDIDATES]]]


class FingerprintWeights:
    """The weight of each fingerprint, for comparing whole works. The last work is the reference."""

    def __init__(self, works: Sequence[Fingerprints]) -> None:
        self.index = index = FingerprintIndex(works)
        # Adding 1 keeps every weight above zero. A fingerprint that is shared has two holders.
        self.weights = np.log((index.size + 1) / np.maximum(index.counts, 2))
        self.totals = [float(self.weights[work].sum()) for work in index.works]

    def closest(self, work: int) -> list[Similarity]:
        candidates = self.index.candidates(work, self.index.works[work])
        return [self.compare(min(work, other), max(work, other)) for other in candidates]

    def compare(self, work: int, other: int | None) -> Similarity:
        shared = self.index.shared(self.index.works[work], other)
        evidence = float(self.weights[shared].sum())
        lighter = min(self.totals[work], self.totals[-1 if other is None else other])
        return Similarity(work, other, evidence / lighter if lighter else 0, evidence, len(shared))


def find_similar_works(weights: FingerprintWeights) -> list[Similarity]:
    """Return the copies of the reference and then the similar pairs, each from the closest down."""
    *works, reference = weights.index.works
    closest = [weights.closest(work) for work in range(len(works))]
    usual = statistics.median([max((m.evidence for m in ms), default=0) for ms in closest] or [0])
    passage = max(_PASSAGE_EVIDENCE, _PASSAGE_TIMES * usual)
    size = max(len(works), _MIN_CLASS)
    # A larger class has closer pairs by chance: up to 64% among 30 works, and 80% among 5,000.
    share = min(0.53 + 0.032 * math.log(size), 0.9)
    # Among thousands, the few short functions of an unfinished work can weigh 200 by chance.
    evidence = max(200, 28 * math.log(size))

    def unusual(match: Similarity) -> bool:
        whole = match.share >= share and match.evidence >= evidence
        return match.length >= _MIN_SHARED and (whole or match.evidence >= passage)

    whole_reference = max(_MIN_SHARED, _SHARE_OF_REFERENCE * len(reference))
    against_reference = (weights.compare(work, None) for work in range(len(works)))
    copies = [m for m in against_reference if unusual(m) or m.length >= whole_reference]
    pairs = {match for matches in closest for match in matches if unusual(match)}
    return sorted(
        [*copies, *pairs],
        key=lambda m: (m.other is not None, -m.share, -m.evidence, m.work, m.other),
    )


def find_similar_functions(
    works: Sequence[Sequence[Fingerprints]], reference: Sequence[Fingerprints], given: Fingerprints
) -> list[Similarity]:
    """Return the functions that were probably copied, those from the reference first."""
    surprises = _Surprises([*works, reference], given)
    found = [
        match
        for work, functions in enumerate(works)
        for part, prints in enumerate(functions)
        for match in surprises.matches(work, part, surprises.index.ids(prints))
    ]
    return sorted(found, key=lambda m: (m.other is not None, -m.evidence, m.work, m.other))


class _Surprises:
    """A table of how unlikely it is that two works share each fingerprint by chance."""

    def __init__(self, works: Sequence[Sequence[Fingerprints]], given: Fingerprints) -> None:
        self.index = index = FingerprintIndex([fingerprints.union(work) for work in works])
        _, prefix_hashes = np.unique(fingerprints.prefix_hashes(index.known), return_inverse=True)
        # The two works that are compared are left out of the counts of what is usual.
        with_run = np.maximum(index.counts - 2, 0)
        with_prefix = np.maximum(np.bincount(prefix_hashes, index.counts)[prefix_hashes] - 2, 0)
        self.is_own = ~np.isin(index.known, given)
        self.values = np.log((with_prefix + 1) / (with_run + _UNSEEN_CHANCE)) * self.is_own
        self.threshold = math.log(_ODDS * math.comb(max(index.size, _MIN_CLASS_FOR_ODDS), 2))

    def matches(self, work: int, part: int, own: Ids) -> Iterator[Similarity]:
        if not self.is_convincing(own, own[self.index.counts[own] > 1]):
            return  # Even a work with all the fingerprints that anyone shares would not do.
        for other in [None, *self.index.candidates(work, own)]:
            if self.is_convincing(own, shared := self.index.shared(own, other)):
                length = self.length(shared)
                share = length / self.length(own)
                yield Similarity(work, other, share, self.evidence(own, shared), length, part)

    def is_convincing(self, own: Ids, shared: Ids) -> bool:
        return self.length(shared) >= _MIN_SHARED and self.evidence(own, shared) >= self.threshold

    def evidence(self, own: Ids, shared: Ids) -> float:
        return float(self.values[shared].sum()) - _MISSING_PENALTY * (len(own) - len(shared))

    def length(self, ids: Ids) -> int:
        return int(np.count_nonzero(self.is_own[ids]))
