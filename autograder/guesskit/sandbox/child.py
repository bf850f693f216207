"""Start a clean Python, and exchange messages with a child process within time limits."""

import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from guesskit.sandbox import channel, scratch
from guesskit.sandbox.meter import Meter, OverQuota, Stalled, count_threads

if TYPE_CHECKING:
    from guesskit.sandbox.linux.seccomp import ForkGate

T = TypeVar("T")

_PACKAGE_ROOT = str(Path(__file__).resolve().parents[2])
# Collecting garbage would add a quarter to the imports' time. A child switches it on again.
_BOOT = (
    "import gc, sys; gc.disable(); sys.path.insert(0, sys.argv.pop());"
    " import {} as m; del sys.path[0]; m.{}()"
)
_FORK_SECONDS, _DEADLINE_POLL_SECONDS = 2.0, 0.25
_CREDENTIALS = struct.Struct("iII")  # It holds the sender's process, user and group ids.


def start_python(entry: str, paths: Sequence[str], stdin: int) -> subprocess.Popen[bytes]:
    """Run the function with the dotted name `entry` in a new Python, which inherits no secrets."""
    # The instructor's environment stays out, and a fixed seed gives sets one order in every run.
    environment = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}
    environment["MALLOC_ARENA_MAX"] = "1"  # Else each thread reserves 64 MB of the memory limit.
    needed = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
    environment |= {name: os.environ[name] for name in needed if name in os.environ}
    boot = _BOOT.format(*entry.rsplit(".", 1))
    return subprocess.Popen(
        [sys.executable, "-P", "-c", boot, *paths, _PACKAGE_ROOT],
        stdin=stdin,
        stdout=subprocess.PIPE,
        env=environment,
        bufsize=0,
        start_new_session=True,
    )


class ChildProcess:
    """The checking process's handle on a child. Every wait for the child obeys its `meter`."""

    def __init__(
        self,
        pid: int,
        folder: str,
        connection: socket.socket | tuple[int, int],
        end: Callable[[], int],
        gate: "ForkGate | None" = None,
    ) -> None:
        """Take charge of a child. `connection` is a socket, or the pipes from it and to it.

        `end` kills the child and returns its exit status.
        """
        self._pid, self._folder, self._end, self._gate = pid, folder, end, gate
        self._socket = connection if isinstance(connection, socket.socket) else None
        pipes = connection if isinstance(connection, tuple) else (connection.fileno(),) * 2
        self._incoming, self._outgoing = pipes
        self.quota = scratch.quota()
        self.status: int | None = None  # It is None until the end, and negative for a signal.
        self.sends_gate = bool(
            sys.platform == "linux" and self._socket and hasattr(socket, "SO_PASSCRED")
        )
        self._fork: ChildProcess | None = None
        self._owns_gate = False
        self._is_awaited, self._has_ended = False, threading.Event()
        if sys.platform == "win32":
            threading.Thread(target=self._end_when_late, daemon=True).start()
        else:
            os.set_blocking(self._outgoing, False)

    def allow(self, idle_seconds: float, busy_seconds: float) -> None:
        """Begin a request, in which the child may sleep and compute for this many seconds."""
        self.meter = Meter(self._pid, self._folder, self.quota, idle_seconds, busy_seconds)

    def send(self, payload: bytes) -> None:
        def write(data: memoryview) -> int:
            if sys.platform != "win32":
                with suppress(BlockingIOError):  # Write without waiting, as there is usually room.
                    return os.write(self._outgoing, data)
            return self._when_ready(self._outgoing, lambda: os.write(self._outgoing, data), True)

        channel.send(write, payload)

    def receive(self) -> bytes:
        def read(size: int) -> bytes:
            if self._socket and size > 4:  # A message's body usually arrives with its length.
                with suppress(BlockingIOError):
                    return os.read(self._incoming, size)
            return self._when_ready(self._incoming, lambda: os.read(self._incoming, size))

        return channel.receive(read)

    def receive_gate(self) -> None:
        """Take over the `ForkGate` that the child sends as it is confined, if it has one."""
        from guesskit.sandbox.linux.seccomp import ForkGate

        assert self._socket
        peek = partial(self._socket.recv, 1, socket.MSG_PEEK)
        if self._when_ready(self._incoming, peek) == channel.GATE:
            for descriptor in socket.recv_fds(self._socket, 1, 1)[1]:
                self._gate, self._owns_gate = ForkGate(descriptor), True

    @property
    def can_fork(self) -> bool:
        """Return whether the child may be forked.

        It needs a `ForkGate`, and only one thread, since a fork would lose the others.
        """
        return self._owns_gate and count_threads(self._pid) == 1

    def fork(self) -> "ChildProcess | None":
        """Have the child fork, and return the copy. If that fails, end it and return None."""
        assert self._gate and self._socket and sys.platform == "linux"
        if self._fork:
            self._fork.end()
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError, Stalled, OverQuota):
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            self.allow(_FORK_SECONDS, _FORK_SECONDS)
            self._gate.may_fork = True
            socket.send_fds(self._socket, [channel.FORK], [theirs.fileno()])
            theirs.close()
            room = socket.CMSG_SPACE(_CREDENTIALS.size)
            greeting, extra, _, _ = self._when_ready(ours.fileno(), lambda: ours.recvmsg(1, room))
            self._gate.may_fork = False
            # The kernel names the sender, so the copy cannot get another process metered instead.
            pid = _CREDENTIALS.unpack(extra[0][2])[0] if greeting and extra else self._pid
            if pid != self._pid and os.getpgid(pid) == self._pid:
                self._fork = ChildProcess(
                    pid, self._folder, ours, lambda: self._end_fork(pid, ours), self._gate
                )
                self._fork.quota = self.quota
                return self._fork
        ours.close()
        self.end()
        return None

    def end(self) -> int:
        """Kill the child if it is still running, and return its exit status."""
        if self.status is None:
            self.status = -1
            self._has_ended.set()
            if self._fork:
                self._fork.end()
            self.status = self._end()
            if self._gate and self._owns_gate:
                os.close(self._gate.descriptor)
                self._owns_gate = False
        return self.status

    def _end_fork(self, pid: int, connection: socket.socket) -> int:
        """Kill the child's fork, and return the exit status that the child collects from it."""
        assert sys.platform != "win32"
        connection.close()
        self._fork = None
        with suppress(OSError, EOFError, ValueError, channel.HardTimeout, Stalled, OverQuota):
            if os.getpgid(pid) == self._pid:
                os.kill(pid, signal.SIGKILL)
            if self.status is None:
                self.allow(_FORK_SECONDS, _FORK_SECONDS)
                os.write(self._outgoing, channel.REAP)
                return int(self.receive())
        self.end()
        return -signal.SIGKILL

    def _when_ready(self, descriptor: int, act: Callable[[], T], writing: bool = False) -> T:
        """Call `act` once the descriptor is ready. Meanwhile, enforce the child's limits."""
        if sys.platform == "win32":
            return self._block_until_deadline(act)
        watched = select.poll()
        watched.register(descriptor, select.POLLOUT if writing else select.POLLIN)
        if self._gate:
            watched.register(self._gate.descriptor, select.POLLIN)
        while True:
            pause = self.meter.seconds_to_next_check()
            asleep = not pause and self.meter.check_limits()
            events = dict(watched.poll(pause * 1000))
            if descriptor in events:
                return act()
            if self._gate and events.get(self._gate.descriptor, 0) & select.POLLIN:
                self._gate.answer(self._pid)
            if asleep:
                self.meter.charge_sleep()

    def _block_until_deadline(self, act: Callable[[], T]) -> T:
        """Call `act` and let it block, because Windows cannot poll a pipe."""
        if not self.meter.seconds_to_next_check():
            self.meter.check_limits()
        self._is_awaited = True
        try:
            return act()
        finally:
            self._is_awaited = False
            if time.monotonic() >= self.meter.deadline:
                raise Stalled("clock")

    def _end_when_late(self) -> None:
        """Kill the child at its deadline. On Windows nothing else can wake a blocked read."""
        while not self._has_ended.wait(_DEADLINE_POLL_SECONDS):
            if self._is_awaited and time.monotonic() >= self.meter.deadline:
                with suppress(OSError):
                    os.kill(self._pid, signal.SIGTERM)
                return
