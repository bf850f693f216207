"""A backend for Hypothesis that makes small choices, so that any strategy gives small values.

A backend makes the choices from which a strategy builds a value, so each value is valid. This uses
Hypothesis's interface for backends, which is the reason for the upper bound on that package.
"""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

_NAME = "guesskit-small"
# For each value, one of these numbers limits how far its choices may be from the simplest choice.
_REACHES = (1, 1, 1, 2, 2, 2, 3, 3, 5, 10, 30, 100, 1000)
# It also has one of these limits on the chance that a collection gets another item.
_GROWTH = (0.5, 0.5, 0.65, 0.65, 0.8, 0.9)
_READABLE = "abcA1 dB0,-.xyzZ9"


@contextmanager
def small_backend(rng: random.Random) -> Iterator[str]:
    """Register the backend inside the block, and yield its name for `settings(backend=...)`."""
    SmallChoices.rng, AVAILABLE_PROVIDERS[_NAME] = rng, f"{__name__}.{SmallChoices.__name__}"
    try:
        yield _NAME
    finally:
        del AVAILABLE_PROVIDERS[_NAME]


class SmallChoices(PrimitiveProvider):
    """This makes small random choices for Hypothesis.

    Hypothesis creates the instances itself, so the random generator is a class attribute.
    """

    rng: ClassVar[random.Random]

    @contextmanager
    def per_test_case_context_manager(self) -> Iterator[None]:
        self._reach, self._growth = self.rng.choice(_REACHES), self.rng.choice(_GROWTH)
        self._is_signed = self.rng.random() < 0.3
        # Most texts use the first few letters. Others use a few of any kind, such as "a A".
        self._letters = list(_READABLE)
        if self.rng.random() < 0.4:
            self._letters.insert(1, self._letters.pop(self.rng.randrange(1, len(_READABLE))))
        yield

    def draw_boolean(self, p: float = 0.5) -> bool:
        return p >= 1 or self.rng.random() < min(p, self._growth)

    def draw_integer(
        self, min_value: int | None = None, max_value: int | None = None, **hints: Any
    ) -> int:
        low: Any = -math.inf if min_value is None else min_value
        high: Any = math.inf if max_value is None else max_value
        simplest = min(max(hints.get("shrink_towards", 0), low), high)
        below = self._reach if self._is_signed or simplest == high else 0
        return self.rng.randint(max(low, simplest - below), min(high, simplest + self._reach))

    def draw_float(
        self, *, min_value: float = -math.inf, max_value: float = math.inf, **limits: Any
    ) -> float:
        """Return a whole number if one is allowed, or else one with few digits."""
        for parts in (self.rng.choice([1, 1, 2, 10]), 10, 1000):
            low, high = max(min_value, -1e15) * parts, min(max_value, 1e15) * parts
            if low <= high and math.ceil(low) <= math.floor(high):
                value = self.draw_integer(math.ceil(low), math.floor(high)) / parts
                is_too_small = 0 < abs(value) < limits["smallest_nonzero_magnitude"]
                if min_value < value < max_value and not is_too_small:
                    return value
                if value in (min_value, max_value):  # This keeps the sign of a bound of -0.0.
                    return min_value if value == min_value else max_value
        return min(min_value, max_value, key=abs)

    def draw_string(self, intervals: Any, *, min_size: int = 0, max_size: float = math.inf) -> str:
        others = (chr(intervals[place]) for place in range(min(len(intervals), 60)))
        letters = [letter for letter in self._letters if letter in intervals]
        letters += [one for one in others if one not in letters and one.isprintable()]
        letters = letters[: self._reach + 1] or [chr(code) for code in intervals[:1]]
        return "".join(
            self.rng.choices(letters, k=self._length(min_size, max_size) * bool(letters))
        )

    def draw_bytes(self, min_size: int = 0, max_size: float = math.inf) -> bytes:
        return bytes(self.draw_integer(0, 255) for _ in range(self._length(min_size, max_size)))

    def _length(self, least: int, most: float) -> int:
        while least < most and self.rng.random() < self._growth:
            least += 1
        return least
