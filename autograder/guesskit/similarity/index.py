"""Who holds each fingerprint, and so who may be close to some code, at a cost that is bounded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from guesskit.similarity.fingerprints import Prints

Ids = NDArray[np.int32]  # fingerprints, as places in `Index.known`

# Code meets the other holders of its rarest fingerprints, and is compared in full with those
# that it meets most. These bound its cost, whatever the size of the class.
_MOST_MEETINGS, _MOST_HOLDERS, _CANDIDATES = 8192, 512, 4
SMALLEST_CLASS = 10  # in a smaller one, being held by all says little


class Index:
    """The last work is the reference."""

    def __init__(self, works: Sequence[Prints]) -> None:
        everything = np.concatenate(works)
        self.known, self.counts = np.unique(everything, return_counts=True)
        owners = np.repeat(np.arange(len(works), dtype=np.int32), [len(work) for work in works])
        self.holders = owners[np.argsort(everything, kind="stable")]
        self.starts = np.cumsum(self.counts) - self.counts
        self.works = [self.ids(work) for work in works]
        self.reference = len(works) - 1
        self.size = max(len(works), SMALLEST_CLASS)

    def ids(self, prints: Prints) -> Ids:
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
