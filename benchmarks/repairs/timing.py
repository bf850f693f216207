"""Time a call whose work is partly done in sandboxes. This needs Linux."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Seconds(NamedTuple):
    wall: float
    processor: float  # This is the one to read on a busy machine. Its step is 0.01 s.


def timed(call: Callable[[], T]) -> tuple[T, Seconds]:
    ticks, start = processor_ticks(os.getpid()), time.perf_counter()
    result = call()
    wall = time.perf_counter() - start
    ticks = max(processor_ticks(os.getpid()) - ticks, 0)
    return result, Seconds(wall, ticks / os.sysconf("SC_CLK_TCK"))


def processor_ticks(pid: int) -> int:
    """Return the time used by a process, its living descendants and those that they waited for."""
    folder = Path(f"/proc/{pid}")
    try:
        times = (folder / "stat").read_text().rpartition(")")[2].split()[11:15]
        children = " ".join(file.read_text() for file in folder.glob("task/*/children"))
    except OSError:  # It has just ended.
        return 0
    return sum(map(int, times)) + sum(processor_ticks(int(child)) for child in children.split())
