"""Limit how often one student may do something."""

import math
import threading
import time
from collections import defaultdict, deque


class RateLimit:
    """This allows each key at most `most` uses within any period of `seconds` seconds."""

    def __init__(self, most: int, seconds: float) -> None:
        self.most, self._seconds, self._lock = most, seconds, threading.Lock()
        self._uses: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=self.most))

    def use(self, key: str, count: int = 1) -> int:
        """Count that many uses and return 0, or return how many seconds there are to wait."""
        with self._lock:
            uses, now = self._uses[key], time.monotonic()
            excess = len(uses) + count - self.most
            if excess > 0 and (wait := uses[excess - 1] + self._seconds - now) > 0:
                return math.ceil(wait)
            uses.extend([now] * count)
            return 0
