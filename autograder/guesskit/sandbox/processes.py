"""Start and end child processes: forked from the zygote, or spawned where there is no fork."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from guesskit.course.locate import bundled_folder
from guesskit.sandbox import channel, scratch
from guesskit.sandbox.meter import Meter, Stalled

T = TypeVar("T")

_PACKAGE_ROOT = str(Path(__file__).resolve().parents[2])
_ENTRY = "guesskit.runtime.entry"
_PLAIN, _WITH_NUMPY = f"{_ENTRY}.serve_forks", f"{_ENTRY}.serve_forks_with_numpy"
_BOOT = "import sys; sys.path.insert(0, sys.argv.pop()); import {} as m; del sys.path[0]; m.{}()"


class Child:
    """A running child. No exchange with it can outlast the allowance of the current request."""

    def __init__(
        self, pid: int, folder: str, incoming: int, outgoing: int, end: Callable[[], int]
    ) -> None:
        self.end = end  # kills it if need be, and returns its exit status; a signal is negative
        self._pid, self._folder, self._incoming, self._outgoing = pid, folder, incoming, outgoing
        if sys.platform != "win32":
            os.set_blocking(outgoing, False)

    def allow(self, idle_seconds: float, busy_seconds: float) -> None:
        """Begin a request: this long asleep, and this much processor time."""
        self._meter = Meter(self._pid, self._folder, idle_seconds, busy_seconds)

    def send(self, payload: bytes) -> None:
        def write(data: memoryview) -> int:
            return self._when_ready([], [self._outgoing], lambda: os.write(self._outgoing, data))

        channel.send(write, payload)

    def receive(self) -> bytes:
        def read(size: int) -> bytes:
            return self._when_ready([self._incoming], [], lambda: os.read(self._incoming, size))

        return channel.receive(read)

    def _when_ready(self, reading: list[int], writing: list[int], act: Callable[[], T]) -> T:
        if sys.platform == "win32":  # where select() does not take pipes
            return self._by_deadline(act)
        while True:
            pause = self._meter.until_next_look()
            asleep = not pause and self._meter.look()
            if any(select.select(reading, writing, [], pause)):
                return act()
            if asleep:
                self._meter.charge_sleep()

    def _by_deadline(self, act: Callable[[], T]) -> T:
        self._meter.look()
        left = self._meter.deadline - time.monotonic()
        timer = threading.Timer(left, os.kill, (self._pid, signal.SIGTERM))
        timer.start()
        try:
            return act()
        finally:
            timer.cancel()
            if time.monotonic() >= self._meter.deadline:
                raise Stalled


class Processes:
    """The source of children for one checking process, one child at a time."""

    def __init__(self, fork: bool | None = None, private: Iterable[Path] = ()) -> None:
        """Student code must not read `private`, even if it lies among Python's libraries."""
        self._fork = hasattr(os, "fork") if fork is None else fork
        self._private = [str(path.resolve()) for path in (*private, bundled_folder())]
        self._zygotes: dict[str, _Zygote] = {}  # by the function that it runs
        if self._fork:  # now, so that it warms up while the checks are collected
            self._zygotes[_PLAIN] = _Zygote(_PLAIN, self._private)

    def start(self, with_numpy: bool = False) -> Child:
        """NumPy takes longer to import than a stage takes to grade, so it has its own zygote."""
        if not self._fork:
            return _spawn(self._private)
        entry = _WITH_NUMPY if with_numpy else _PLAIN
        if entry in self._zygotes:
            with suppress(OSError, EOFError):
                return self._zygotes[entry].fork()
            self._zygotes.pop(entry).close()
        self._zygotes[entry] = _Zygote(entry, self._private)
        return self._zygotes[entry].fork()

    def close(self) -> None:
        while self._zygotes:
            self._zygotes.popitem()[1].close()


def start_python(
    entry: str, folder: str, private: Sequence[str], stdin: int
) -> subprocess.Popen[bytes]:
    """Run a function, given by its dotted name, in a new, clean Python."""
    # Nothing of the instructor's environment, and one order for sets in every grading.
    environment = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}
    environment["MALLOC_ARENA_MAX"] = "1"  # or each thread reserves 64 MB of the memory limit
    needed = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
    environment |= {name: os.environ[name] for name in needed if name in os.environ}
    boot = _BOOT.format(*entry.rsplit(".", 1))
    return subprocess.Popen(
        [sys.executable, "-P", "-c", boot, folder, *private, _PACKAGE_ROOT],
        stdin=stdin,
        stdout=subprocess.PIPE,
        env=environment,
        bufsize=0,
        start_new_session=True,
    )


class _Zygote:
    def __init__(self, entry: str, private: Sequence[str]) -> None:
        self._folder = scratch.create()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = start_python(entry, self._folder, private, theirs.fileno())

    def fork(self) -> Child:
        if scratch.is_used(self._folder):  # only where the zygote could not mount a disk over it
            scratch.empty(self._folder)
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._control, [b"F"], [theirs.fileno()])
            pid = self._number()
        except BaseException:
            ours.close()
            raise

        def end() -> int:
            with ours, suppress(OSError, EOFError):
                self._control.sendall(b"K")
                return self._number()
            return 1

        return Child(pid, self._folder, ours.fileno(), ours.fileno(), end)

    def close(self) -> None:
        self._control.close()
        self._process.communicate()
        scratch.remove(self._folder)

    def _number(self) -> int:
        data = self._control.recv(4, socket.MSG_WAITALL)
        if len(data) < 4:
            raise EOFError
        return int.from_bytes(data, "big", signed=True)


def _spawn(private: Sequence[str]) -> Child:
    folder = scratch.create()
    process = start_python(f"{_ENTRY}.serve_once", folder, private, subprocess.PIPE)
    assert process.stdin and process.stdout

    def end() -> int:
        with process:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
        scratch.remove(folder)
        return process.returncode

    return Child(process.pid, folder, process.stdout.fileno(), process.stdin.fileno(), end)
