"""In a confined process: try, harmlessly, each thing that student code must not be able to do."""

import _thread
import mmap
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from guesskit.sandbox import scratch
from guesskit.sandbox.confinement import MOST_THREADS, Confinement

_MEMORY_MB = 512
_SMALL_STACK = 2**18


def unguarded(confinement: Confinement, outside: Path) -> list[str]:
    """Confine this process, and name what still works. `outside` is an empty private folder."""
    confinement.confine({"memory_mb": _MEMORY_MB, "call_seconds": 1, "rule_seconds": 1})
    attempts: dict[str, Callable[[], object]] = {
        "read": lambda: Path(__file__).read_bytes(),
        "write": lambda: (outside / "probe").write_bytes(b""),
        "metadata": lambda: os.utime(outside),
        "network": lambda: socket.socket(socket.AF_INET, socket.SOCK_DGRAM).close(),
        "environment": _read_environment,
        "signals": _signal_parent,
        "processes": _fork,
        "memory": lambda: mmap.mmap(-1, 2 * _MEMORY_MB * 2**20).close(),
        "disk": _exceed_disk,
        "threads": _exceed_threads,
    }
    return [name for name, attempt in attempts.items() if _works(attempt)]


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except (OSError, MemoryError, RuntimeError):
        return False
    return True


def _read_environment() -> None:
    if sys.platform == "linux":  # elsewhere nothing guards it
        Path(f"/proc/{os.getppid()}/environ").open("rb").close()


def _signal_parent() -> None:
    if sys.platform != "win32":  # there nothing guards it, and no signal is harmless
        os.kill(os.getppid(), 0)


def _fork() -> None:
    if sys.platform != "win32":
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)


def _exceed_disk() -> None:
    if sys.platform != "win32":
        disk = os.statvfs(".")
        if disk.f_blocks * disk.f_frsize <= scratch.MOST_BYTES:
            raise OSError("the disk is no larger than the limit")


def _exceed_threads() -> None:
    held = _thread.allocate_lock()
    held.acquire()
    _thread.stack_size(_SMALL_STACK)
    for _ in range(MOST_THREADS + 1):
        _thread.start_new_thread(held.acquire, ())
