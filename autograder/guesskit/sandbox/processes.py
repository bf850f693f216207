"""Start and end child processes: forked from the zygote, or spawned where there is no fork."""

import os
import select
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Protocol

from guesskit.sandbox import channel

_PACKAGE_ROOT = str(Path(__file__).resolve().parents[2])
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv.pop()); from guesskit.sandbox import zygote;"
    "del sys.path[0]; zygote.{}()"
)
_POLL_SECONDS = 0.25


class Stalled(Exception):
    """The child neither answered nor ended in time."""


class Child(Protocol):
    def send(self, payload: bytes) -> None: ...

    def receive(self, idle_seconds: float, most_seconds: float) -> bytes:
        """The next message. Time in which the child waits for a processor is not idle."""

    def end(self) -> int:
        """Kill it if need be. Returns its exit status; a signal is negative."""


class Processes:
    """The source of children for one checking process, one child at a time."""

    def __init__(self, fork: bool | None = None) -> None:
        self._fork = hasattr(os, "fork") if fork is None else fork
        self._zygote: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        if self._fork:
            self._start_zygote()  # now, so that it warms up while the checks are collected

    def start(self) -> Child:
        if not self._fork:
            return _Spawned()
        try:
            return _Forked(self._zygote[1] if self._zygote else self._start_zygote())
        except (OSError, EOFError):
            self.close()
            return _Forked(self._start_zygote())

    def close(self) -> None:
        if self._zygote:
            (process, control), self._zygote = self._zygote, None
            control.close()
            process.wait()

    def _start_zygote(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            self._zygote = _python("serve_forks", theirs.fileno(), subprocess.DEVNULL), ours
        return ours


def _python(entry: str, stdin: int, stdout: int) -> subprocess.Popen[bytes]:
    # Nothing of the instructor's environment, and one order for sets in every grading.
    environment = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}
    needed = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
    environment |= {name: os.environ[name] for name in needed if name in os.environ}
    command = [sys.executable, "-P", "-c", _BOOT.format(entry), _PACKAGE_ROOT]
    return subprocess.Popen(
        command, stdin=stdin, stdout=stdout, env=environment, bufsize=0, start_new_session=True
    )


class _Forked:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._socket, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(control, [b"F"], [theirs.fileno()])
        self._pid = self._number()

    def send(self, payload: bytes) -> None:
        self._socket.settimeout(60)
        self._socket.sendall(len(payload).to_bytes(4, "big") + payload)

    def receive(self, idle_seconds: float, most_seconds: float) -> bytes:
        deadline, idle = time.monotonic() + most_seconds, 0.0

        def read(size: int) -> bytes:
            nonlocal idle
            while not select.select([self._socket], [], [], _POLL_SECONDS)[0]:
                idle += _POLL_SECONDS * self._is_asleep()
                if idle > idle_seconds or time.monotonic() > deadline:
                    raise Stalled
            return self._socket.recv(size)

        return channel.receive(read)

    def end(self) -> int:
        try:
            self._control.sendall(b"K")
            return self._number()
        except (OSError, EOFError):
            return 1
        finally:
            self._socket.close()

    def _is_asleep(self) -> bool:
        try:
            status = Path(f"/proc/{self._pid}/stat").read_bytes()
        except OSError:
            return False
        return status.rpartition(b")")[2].split()[0] in (b"S", b"T")

    def _number(self) -> int:
        data = self._control.recv(4, socket.MSG_WAITALL)
        if len(data) < 4:
            raise EOFError
        return int.from_bytes(data, "big", signed=True)


class _Spawned:
    def __init__(self) -> None:
        self._process = _python("serve_once", subprocess.PIPE, subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._in, self._out = self._process.stdin, self._process.stdout

    def send(self, payload: bytes) -> None:
        channel.send(self._in.fileno(), payload)

    def receive(self, idle_seconds: float, most_seconds: float) -> bytes:
        timer = threading.Timer(most_seconds, self._process.kill)
        deadline = time.monotonic() + most_seconds
        timer.start()
        try:
            return channel.receive(self._out.read)
        except EOFError:
            if time.monotonic() >= deadline:
                raise Stalled from None
            raise
        finally:
            timer.cancel()

    def end(self) -> int:
        self._process.kill()
        self._in.close()
        self._out.close()
        return self._process.wait()
