"""Make chance repeatable, however the student uses `random`, reseeding included."""

import os
import random
import struct
import sys
import time
from typing import Any

from guesskit.runtime.watchdog import Watchdog

Swap = tuple[object, str, object]  # owner, attribute, stand-in

_SHARED: Any = random._inst  # the generator behind random.randint() and the rest
_seed = random.Random.seed
_below = random.Random._randbelow  # type: ignore[attr-defined]
_fraction, _bits = random.random, random.getrandbits
_time_ns = time.time_ns
_WORDS = struct.Struct("625I")  # the state of `random`
# Only the first draws are steered, so that "draw again until it is valid" still ends.
_STEERED_DRAWS = 12


class Seeder:
    def __init__(self, watchdog: Watchdog) -> None:
        self.draws: list[int] = []  # how many outcomes each of the first draws had; 0: very many
        self._home, self._watchdog = watchdog.scope, watchdog
        self._steer: str | None = None
        self._entropy = random.Random(0)
        self._start = self._children = 0
        self._waiting_seed: int | None = None
        self._is_game = False
        self.uses_real_clock = False

    def start(self, seed: int, steer: str | None = None) -> None:
        """Begin a repeatable run. `steer` makes the first draws the "low"est or "high"est."""
        self.next_call(seed)
        self._apply_seed()
        self._steer, self.draws = steer, []
        namespaces = self._home.namespaces() if self._is_game else []
        for value in [value for names in namespaces for value in names.values()]:
            if type(value) is random.Random:
                _seed(value, self._next_seed())
            elif type(value).__module__ == "numpy.random._generator":
                bits = value.bit_generator
                bits.state = type(bits)(self._next_seed()).state

    def next_call(self, seed: int) -> None:
        """Set the random seed for the next call of student code.

        Seeding takes longer than most calls, so `random` is not seeded until its first use.
        """
        if self._waiting_seed is None:
            _SHARED.getrandbits, _SHARED.gauss_next = self._getrandbits, None
        self._start = self._waiting_seed = seed
        self._children = 0
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].mtrand._rand.seed(seed % 2**32)

    def get_state(self) -> list[Any]:
        """Return all that decides the next draws, so that another process can go on from it."""
        version, words, gauss = self._getstate()
        state = [version, _WORDS.pack(*words).hex(), gauss, self._start, self._children]
        if numpy := sys.modules.get("numpy.random"):
            name, keys, *rest = numpy.get_state()
            state += [name, keys.tobytes().hex(), *rest]
        return state

    def set_state(self, state: list[Any]) -> None:
        version, words, gauss, self._start, self._children, *legacy = state
        self._setstate((version, _WORDS.unpack(bytes.fromhex(words)), gauss))
        if legacy and (numpy := sys.modules.get("numpy.random")):
            name, keys, *rest = legacy
            numpy.set_state((name, memoryview(bytes.fromhex(keys)).cast("I").tolist(), *rest))

    def swaps(self, is_game: bool) -> list[Swap]:
        """Return the replacements for random and clock functions that make a run repeatable.

        In a game, draws can be forced to their lowest or highest outcome, and a seed that the
        student sets counts only if it is a constant in the code.
        """
        self._is_game = is_game

        def seed_any(generator: random.Random, a: Any = None, version: int = 2) -> None:
            _seed(generator, a if self._is_fixed(a) else self._next_seed())

        def below(generator: random.Random, outcomes: int) -> int:
            if self._is_steered(outcomes):
                return 0 if self._steer == "low" else outcomes - 1
            return int(_below(generator, outcomes))

        swaps: list[Swap] = [
            (random, "seed", self._seed_shared),
            (random.Random, "seed", seed_any),
            *((owner, "random", self._fraction) for owner in (random, _SHARED)),
            *((owner, "getrandbits", self._getrandbits) for owner in (random, _SHARED)),
            (random, "getstate", self._getstate),
            (random, "setstate", self._setstate),
            (random, "_urandom", self._urandom),
            (os, "urandom", self._urandom),
            (time, "time", lambda: self._now_ns() / 1e9),
            (time, "time_ns", lambda: self._now_ns()),
        ]
        if "numpy.random" in sys.modules:
            swaps.append((sys.modules["numpy.random"], "seed", self._seed_numpy))
        if is_game:
            swaps.append((random.Random, "_randbelow", below))
        return swaps

    def _is_steered(self, outcomes: int) -> bool:
        if len(self.draws) == _STEERED_DRAWS:
            return False
        self.draws.append(outcomes)
        return self._steer is not None

    def _apply_seed(self) -> None:
        if self._waiting_seed is not None:
            _seed(_SHARED, self._waiting_seed)
            self._waiting_seed, _SHARED.getrandbits = None, _bits

    def _fraction(self) -> float:
        if self._is_game and self._is_steered(0):
            return 0.0 if self._steer == "low" else 1 - 1e-9
        self._apply_seed()
        return _fraction()

    def _getrandbits(self, count: int, /) -> int:
        self._apply_seed()
        return _bits(count)

    def _getstate(self) -> Any:
        self._apply_seed()
        return _SHARED.getstate()

    def _setstate(self, state: Any) -> None:
        _SHARED.setstate(state)
        self._waiting_seed = None

    def _seed_shared(self, a: Any = None, version: int = 2) -> None:
        if self._is_fixed(a):
            _seed(_SHARED, a)
            self._steer = self._waiting_seed = None

    def _seed_numpy(self, seed: Any = None) -> None:
        if self._is_fixed(seed):
            sys.modules["numpy.random"].mtrand._rand.seed(seed)

    def _is_fixed(self, seed: object) -> bool:
        """Tell whether a seed that student code sets should count."""
        if seed is None or not self._is_game:
            return seed is not None
        if type(seed) not in (int, str):
            return False
        for frame in self._watchdog.student_frames()[:1]:
            constants = (frame.f_globals.get(n) for n in frame.f_code.co_names if n.isupper())
            return seed in frame.f_code.co_consts or any(value is seed for value in constants)
        return False

    def _now_ns(self) -> int:
        """For student code the clock follows the seed too, since a secret can be made from it."""
        if self.uses_real_clock or not self._home.owns(sys._getframe(2).f_globals):
            return _time_ns()
        self._children += 1
        return 1_700_000_000 * 10**9 + self._start * 37_123_456_789 + self._children * 310_007_919

    def _next_seed(self) -> int:
        self._children += 1
        return self._start * 1_000_003 + self._children

    def _urandom(self, size: int) -> bytes:
        _seed(self._entropy, self._next_seed())
        return self._entropy.randbytes(size)
