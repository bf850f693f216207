"""Call the C library where Python has no function of its own."""

import ctypes
import functools
import os
from collections.abc import Callable


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    """Call a function of the C library, and raise OSError if it returns -1."""
    wide = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result: int = getattr(_library(), function)(*wide)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def fork() -> int:
    """Fork as `os.fork` does. The caller must have only one Python thread.

    `os.fork` also runs hooks that clean up after other threads. They would have nothing to do, but
    each page of memory that they touch would have to be copied.
    """
    return call("fork")


def succeeds_in_a_fork(action: Callable[[], bool]) -> bool:
    """Try an action that cannot be undone in a forked process, and return whether it succeeded."""
    if (trial := os.fork()) == 0:
        try:
            os._exit(0 if action() else 1)
        finally:
            os._exit(1)
    return os.waitpid(trial, 0)[1] == 0
