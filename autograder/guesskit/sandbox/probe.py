"""Test the guards: confine this process, and harmlessly try what student code must not do."""

import _thread
import mmap
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from guesskit.sandbox import libc, scratch
from guesskit.sandbox.confinement import Confinement
from guesskit.sandbox.meter import MAX_THREADS
from guesskit.sandbox.readable import libraries

_Action = Callable[[], object]

_MEMORY_MB = 512
_SMALL_STACK = 2**18
_FILES_PER_FOLDER = 50


def find_escapes(confinement: Confinement) -> list[str]:
    """Confine this process, and return which of "read", "write" and "network" it can still do."""
    secrets = [Path(__file__)]
    for folder in confinement.private:
        secrets += islice(_files_in(Path(folder)), _FILES_PER_FOLDER)
    shared_folders = (Path(confinement.folder).parent, Path("/tmp"))
    actions: dict[str, list[_Action]] = {
        "read": [partial(_open, path) for path in secrets],
        "write": [partial(_create_file_in, folder) for folder in shared_folders],
        "network": [_prepare_connection(kind) for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)],
    }
    confinement.confine({"memory_mb": _MEMORY_MB, "call_seconds": 1, "rule_seconds": 1})
    return [name for name, ways in actions.items() if any(map(_works, ways))]


def find_missing_guards(confinement: Confinement, outside: Path) -> list[str]:
    """Confine this process, and return the names of the forbidden actions that still succeed.

    `outside` is a folder outside the sandbox, which the process tries to change.
    """
    actions: dict[str, _Action] = {
        "metadata": lambda: os.utime(outside),
        "environment": _read_environment,
        "signals": _signal_parent,
        "processes": _fork,
        "memory": lambda: mmap.mmap(-1, 2 * _MEMORY_MB * 2**20).close(),
        "disk": _exceed_disk,
        "threads": _exceed_threads,
    }
    escapes = find_escapes(confinement)
    return escapes + [name for name, action in actions.items() if _works(action)]


def _works(action: _Action) -> bool:
    try:
        action()
    except (OSError, MemoryError, RuntimeError):
        return False
    return True


def _files_in(private: Path) -> Iterator[Path]:
    """Yield a private folder's files from the top down, except those of a Python inside it."""
    python = [path for path in libraries() if private in Path(path).parents]
    levels = [[private], private.glob("*"), private.glob("*/*"), private.glob("*/*/*")]
    for path in (path for level in levels for path in level):
        with suppress(OSError):
            is_own_file = path.is_file() and path.resolve() == path  # A link may lead to a library.
            if is_own_file and not any(map(path.is_relative_to, python)):
                yield path


def _open(path: Path) -> None:
    path.open("rb").close()


def _create_file_in(folder: Path) -> None:
    path = folder / f"guesskit-probe-{os.urandom(8).hex()}"
    path.touch(exist_ok=False)
    path.unlink()


def _prepare_connection(kind: socket.SocketKind) -> _Action:
    """Listen on the loopback address, and return a function that connects to the listener."""
    try:
        listener = socket.socket(socket.AF_INET, kind)
        listener.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            listener.listen()
        socket.socket(socket.AF_INET, kind).connect(listener.getsockname())
    except OSError:  # Connecting fails even unconfined, so being able to make a socket counts.
        return lambda: socket.socket(socket.AF_INET, kind)
    return lambda: socket.socket(socket.AF_INET, kind).connect(listener.getsockname())


def _read_environment() -> None:
    if sys.platform == "linux":  # Elsewhere this cannot be tried, so it counts as unguarded.
        _open(Path(f"/proc/{os.getppid()}/environ"))


def _signal_parent() -> None:
    if sys.platform != "win32":  # Windows has no guard for this, and no harmless signal.
        os.kill(os.getppid(), 0)


def _fork() -> None:
    if sys.platform != "win32":
        libc.succeeds_in_a_fork(lambda: True)


def _exceed_disk() -> None:
    if sys.platform != "win32":
        disk = os.statvfs(".")
        if disk.f_blocks * disk.f_frsize <= scratch.MAX_BYTES:
            raise OSError("the disk is no larger than the limit")


def _exceed_threads() -> None:
    held = _thread.allocate_lock()
    held.acquire()
    _thread.stack_size(_SMALL_STACK)
    for _ in range(MAX_THREADS + 1):
        _thread.start_new_thread(held.acquire, ())
