"""Make student code's random numbers repeatable, even if it reseeds or reads the clock."""

import hashlib
import os
import random
import struct
import sys
import time
from typing import Any

from guesskit.runtime.watchdog import Watchdog

Patch = tuple[object, str, object]  # It is an object, an attribute's name and the replacement.

_SHARED: Any = random._inst  # This generator is behind `random.randint` and the other functions.
_real_seed, _real_random, _real_getrandbits = random.Random.seed, random.random, random.getrandbits
_real_time_ns = time.time_ns
_STATE_FORMAT = struct.Struct("625I")
# Only the first draws are steered, so that a loop that draws until it gets a valid value ends.
_STEERED_DRAWS = 12


class Seeder:
    """The seeder replaces the sources of randomness, and records a game's first draws."""

    def __init__(self, watchdog: Watchdog) -> None:
        # Each of a game's first draws adds its number of possible outcomes, or 0 for a float.
        self.draws: list[int] = []
        self.uses_real_clock = self._is_game = False
        self._watchdog = watchdog
        self._steer: str | None = None
        self._seed = self._derived_count = 0
        self._is_seed_pending = False
        self._patches, self._game_patch = self._make_patches()

    def start(self, seed: int, steer: str | None = None) -> None:
        """Start a repeatable run. `steer` forces a game's first draws to be "low" or "high"."""
        self.next_call(seed)
        self._apply_pending_seed()
        self._steer, self.draws = steer, []
        namespaces = self._watchdog.scope.namespaces() if self._is_game else []
        for value in [value for names in namespaces for value in names.values()]:
            if type(value) is random.Random:
                _real_seed(value, self._derive_seed())
            elif type(value).__module__ == "numpy.random._generator":
                bits = value.bit_generator
                bits.state = type(bits)(self._derive_seed()).state

    def next_call(self, seed: int) -> None:
        """Set the random seed for the next call of student code.

        Seeding takes longer than most calls, so `random` is not seeded until its first use.
        """
        if not self._is_seed_pending:
            _SHARED.getrandbits, _SHARED.gauss_next = self._getrandbits, None
        self._seed, self._derived_count, self._is_seed_pending = seed, 0, True
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].mtrand._rand.seed(seed % 2**32)

    def get_state(self) -> list[Any]:
        """Return all that decides the next draws, as JSON data for `set_state` in any process."""
        version, words, gauss = self._getstate()
        state = [version, _STATE_FORMAT.pack(*words).hex(), gauss, self._seed, self._derived_count]
        if numpy := sys.modules.get("numpy.random"):
            name, keys, *rest = numpy.get_state()
            state += [name, keys.tobytes().hex(), *rest]
        return state

    def set_state(self, state: list[Any]) -> None:
        version, words, gauss, self._seed, self._derived_count, *numpy_state = state
        self._setstate((version, _STATE_FORMAT.unpack(bytes.fromhex(words)), gauss))
        if numpy_state and (numpy := sys.modules.get("numpy.random")):
            name, keys, *rest = numpy_state
            numpy.set_state((name, memoryview(bytes.fromhex(keys)).cast("I").tolist(), *rest))

    def patches(self, is_game: bool) -> list[Patch]:
        """Return the replacements for random and clock functions that make a run repeatable."""
        self._is_game = is_game
        patches = [*self._patches, self._game_patch] if is_game else self._patches
        if "numpy.random" in sys.modules:
            return [*patches, (sys.modules["numpy.random"], "seed", self._seed_numpy)]
        return patches

    def _make_patches(self) -> tuple[list[Patch], Patch]:
        """Return the patches that every run needs, and the one that only a game needs."""

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            _real_seed(generator, a if self._respects_seed(a) else self._derive_seed())

        def randbelow(generator: random.Random, outcomes: int) -> int:
            if len(self.draws) < _STEERED_DRAWS and self._record_draw(outcomes):
                return 0 if self._steer == "low" else outcomes - 1
            # This repeats `random`'s own algorithm. Calling that instead would slow a shuffle by
            # 50%.
            draw, bits = generator.getrandbits, outcomes.bit_length()
            while (number := draw(bits)) >= outcomes:
                pass
            return number

        patches: list[Patch] = [
            (random, "seed", self._seed_shared),
            (random.Random, "seed", seed),
            (random, "random", self._random),
            (_SHARED, "random", self._random),
            (random, "getrandbits", self._getrandbits),
            (_SHARED, "getrandbits", self._getrandbits),
            (random, "getstate", self._getstate),
            (random, "setstate", self._setstate),
            (random, "_urandom", self._urandom),
            (os, "urandom", self._urandom),
            (time, "time", lambda: self._now_ns() / 1e9),
            (time, "time_ns", lambda: self._now_ns()),  # `_now_ns` counts on the lambda's frame.
        ]
        return patches, (random.Random, "_randbelow", randbelow)

    def _record_draw(self, outcomes: int) -> bool:
        """Add a draw to `draws`, and return whether it must be steered."""
        if len(self.draws) == _STEERED_DRAWS:
            return False
        self.draws.append(outcomes)
        return self._steer is not None

    def _apply_pending_seed(self) -> None:
        if self._is_seed_pending:
            _real_seed(_SHARED, self._seed)
            self._is_seed_pending, _SHARED.getrandbits = False, _real_getrandbits

    def _random(self) -> float:
        if self._is_game and self._record_draw(0):
            return 0.0 if self._steer == "low" else 1 - 1e-9
        self._apply_pending_seed()
        return _real_random()

    def _getrandbits(self, count: int, /) -> int:
        self._apply_pending_seed()
        return _real_getrandbits(count)

    def _getstate(self) -> Any:
        self._apply_pending_seed()
        return _SHARED.getstate()

    def _setstate(self, state: Any) -> None:
        _SHARED.setstate(state)
        self._is_seed_pending = False

    def _seed_shared(self, a: Any = None, version: int = 2) -> None:
        if self._respects_seed(a):
            _real_seed(_SHARED, a)
            self._steer, self._is_seed_pending = None, False

    def _seed_numpy(self, seed: Any = None) -> None:
        if self._respects_seed(seed):
            sys.modules["numpy.random"].mtrand._rand.seed(seed)

    def _respects_seed(self, seed: object) -> bool:
        """Return whether to use a seed that student code sets. In a game it must be a constant."""
        if seed is None or not self._is_game:
            return seed is not None
        if type(seed) not in (int, str) or not (frames := self._watchdog.student_frames()):
            return False
        code, names = frames[0].f_code, frames[0].f_globals
        constants = (names.get(name) for name in code.co_names if name.isupper())
        return seed in code.co_consts or any(value is seed for value in constants)

    def _now_ns(self) -> int:
        """Return a time that depends on the seed, since student code may make a secret from it."""
        if self.uses_real_clock or not self._watchdog.scope.owns(sys._getframe(2).f_globals):
            return _real_time_ns()
        self._derived_count += 1
        return 17 * 10**17 + self._seed * 37_123_456_789 + self._derived_count * 310_007_919

    def _derive_seed(self) -> int:
        self._derived_count += 1
        return self._seed * 1_000_003 + self._derived_count

    def _urandom(self, size: int) -> bytes:
        return hashlib.shake_128(b"%d" % self._derive_seed()).digest(size)
