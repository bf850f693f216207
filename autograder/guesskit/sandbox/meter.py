"""Watch a child from outside, where student code cannot switch the watching off."""

import math
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from guesskit.sandbox import scratch

MAX_THREADS = 64
_LOOK_SECONDS = 0.05
# The wall clock is the last resort, set far enough out that a busy machine fails nobody.
_WALL_FACTOR, _WALL_FACTOR_WITHOUT_METER = 100, 5


class Stalled(Exception):
    """The child neither answered nor ended in time.

    `measure` is the allowance that ran out. A busy machine can use up only the "clock".
    """

    def __init__(self, measure: Literal["processor", "sleep", "clock"] = "clock") -> None:
        super().__init__(measure)
        self.measure = measure


class OverQuota(Exception):
    """The child has more files or threads than it may."""


def is_available() -> bool:
    return processor_seconds(os.getpid()) is not None and bool(thread_states(os.getpid()))


class Meter:
    """One request's allowance. Time in which the child waits for a processor is free."""

    def __init__(
        self, pid: int, folder: str, quota: scratch.Quota, idle_seconds: float, busy_seconds: float
    ) -> None:
        self._pid, self._folder, self._quota = pid, folder, quota
        self._idle_left, self._busy_seconds = idle_seconds, busy_seconds
        self._started = processor_seconds(pid)
        factor = _WALL_FACTOR_WITHOUT_METER if self._started is None else _WALL_FACTOR
        self.deadline = time.monotonic() + factor * busy_seconds
        self._began = time.monotonic()
        self._next_look = self._began + _LOOK_SECONDS

    def used(self, by_its_word: float = math.inf) -> float:
        """Its processor time so far. Where that cannot be read, what it says, or the clock's."""
        if self._started is None:
            return max(0.0, min(time.monotonic() - self._began, by_its_word))
        return (processor_seconds(self._pid) or self._started) - self._started

    def until_next_look(self) -> float:
        return max(0.0, self._next_look - time.monotonic())

    def look(self) -> bool:
        """Raise if the child is over a limit. Returns whether it is asleep."""
        self._next_look = time.monotonic() + _LOOK_SECONDS
        used = (processor_seconds(self._pid) or 0) - (self._started or 0)
        if used > self._busy_seconds:
            raise Stalled("processor")
        if time.monotonic() > self.deadline:
            raise Stalled("clock")
        states = thread_states(self._pid)
        if len(states) > MAX_THREADS or scratch.is_overfull(self._folder, self._quota):
            raise OverQuota
        return bool(states) and not {b"R", b"D"} & set(states)

    def charge_sleep(self) -> None:
        self._idle_left -= _LOOK_SECONDS
        if self._idle_left < 0:
            raise Stalled("sleep")


def processor_seconds(pid: int) -> float | None:
    if sys.platform == "linux" and hasattr(time, "clock_gettime"):
        with suppress(OSError):
            return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(pid) gives
    return None


def thread_states(pid: int) -> list[bytes]:
    """Return the kernel's letter for each thread's state, or none where that cannot be known."""
    states: list[bytes] = []
    if sys.platform != "linux":
        return states
    with suppress(OSError):
        for thread in list(Path(f"/proc/{pid}/task").iterdir())[: MAX_THREADS + 1]:
            with suppress(OSError, IndexError):  # it has just ended
                states.append((thread / "stat").read_bytes().rpartition(b")")[2].split()[0])
    return states
