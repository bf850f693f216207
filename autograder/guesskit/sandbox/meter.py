"""Measure a child's time, threads and files from outside, where student code cannot interfere."""

import math
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from guesskit.sandbox import scratch

MAX_THREADS = 64
_CHECK_SECONDS = 0.05
# The limit on the wall clock is a last resort. It is this many times the processor time that is
# allowed, so that a busy machine fails nobody.
_WALL_FACTOR, _WALL_FACTOR_WITHOUT_METER = 100, 5


class Stalled(Exception):
    """The child neither answered nor ended in time.

    `measure` names the time limit that ran out. Only the "clock" limit can run out because the
    machine is busy.
    """

    def __init__(self, measure: Literal["processor", "sleep", "clock"] = "clock") -> None:
        super().__init__(measure)
        self.measure = measure


class OverQuota(Exception):
    """The child has more files or threads than it may."""


def is_available() -> bool:
    """Return whether this system can measure the processor time and threads of a process."""
    return processor_seconds(os.getpid()) is not None and bool(thread_states(os.getpid()))


class Meter:
    """The limits on one request to a child. Time spent waiting for a processor is not counted."""

    def __init__(
        self, pid: int, folder: str, quota: scratch.Quota, idle_seconds: float, busy_seconds: float
    ) -> None:
        self._pid, self._folder, self._quota = pid, folder, quota
        self._idle_left, self._busy_seconds = idle_seconds, busy_seconds
        self._processor_at_start = processor_seconds(pid)
        factor = _WALL_FACTOR_WITHOUT_METER if self._processor_at_start is None else _WALL_FACTOR
        self._began = time.monotonic()
        self.deadline = self._began + factor * busy_seconds
        self._next_check = self._began + _CHECK_SECONDS

    def used(self, reported: float = math.inf) -> float:
        """Return the processor time that the request has taken so far.

        Where that cannot be measured, return what the child `reported`, up to the time elapsed.
        """
        if self._processor_at_start is None:
            return max(0.0, min(time.monotonic() - self._began, reported))
        return (processor_seconds(self._pid) or self._processor_at_start) - self._processor_at_start

    def seconds_to_next_check(self) -> float:
        return max(0.0, self._next_check - time.monotonic())

    def check_limits(self) -> bool:
        """Raise Stalled or OverQuota if the child is over a limit. Return whether it is asleep."""
        self._next_check = time.monotonic() + _CHECK_SECONDS
        used = (processor_seconds(self._pid) or 0) - (self._processor_at_start or 0)
        if used > self._busy_seconds:
            raise Stalled("processor")
        if time.monotonic() > self.deadline:
            raise Stalled("clock")
        states = thread_states(self._pid)
        if len(states) > MAX_THREADS or scratch.is_overfull(self._folder, self._quota):
            raise OverQuota
        return bool(states) and not {b"R", b"D"} & set(states)

    def charge_sleep(self) -> None:
        """Count the time since the last check as sleep, and raise Stalled if that is too much."""
        self._idle_left -= _CHECK_SECONDS
        if self._idle_left < 0:
            raise Stalled("sleep")


def processor_seconds(pid: int) -> float | None:
    if sys.platform == "linux" and hasattr(time, "clock_gettime"):
        with suppress(OSError):
            return time.clock_gettime(~pid << 3 | 2)  # This is clock_getcpuclockid(pid).
    return None


def count_threads(pid: int) -> int:
    """Return how many threads a process has, or 0 where that cannot be known."""
    try:
        return len(os.listdir(f"/proc/{pid}/task"))  # noqa: PTH208
    except OSError:
        return 0


def thread_states(pid: int) -> list[bytes]:
    """Return the kernel's letter for each thread's state, or none where that cannot be known."""
    states: list[bytes] = []
    if sys.platform != "linux":
        return states
    with suppress(OSError):
        for thread in list(Path(f"/proc/{pid}/task").iterdir())[: MAX_THREADS + 1]:
            with suppress(OSError, IndexError):  # The thread may have just ended.
                states.append((thread / "stat").read_bytes().rpartition(b")")[2].split()[0])
    return states
