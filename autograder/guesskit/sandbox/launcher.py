"""Start child processes, by forking them from a zygote or, without `fork`, by spawning them."""

import copy
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from guesskit.course.locate import bundled_folder
from guesskit.sandbox import channel, guards, kills, scratch
from guesskit.sandbox.child import ChildProcess, start_python

_ENTRY = "guesskit.runtime.child"
# These libraries take longer to import than a stage takes to grade. So each combination of them
# gets its own zygote, which imports these modules in advance.
SLOW_IMPORTS = {"numpy": "numpy.random", "pandas": "pandas", "matplotlib": "matplotlib.pyplot"}


class Launcher:
    """A launcher starts the children of one checking process, one at a time."""

    def __init__(
        self, fork: bool | None = None, private: Iterable[Path] = (), *, lazy: bool = False
    ) -> None:
        """Prepare children that cannot read `private`, even if it lies among Python's libraries.

        Unless `lazy`, the first zygote starts now, to warm up while the checks are collected.
        """
        self._fork = hasattr(os, "fork") if fork is None else fork
        self._private = tuple(str(path.resolve()) for path in (*private, bundled_folder()))
        self._zygotes: dict[tuple[str, ...], _Zygote] = {}  # The key lists its heavy modules.
        self._child: ChildProcess | None = None
        self._maker, self._owns_maker = _ZygoteMaker(self._private), True
        if self._fork and not lazy:
            self._zygotes[()] = _Zygote(self._maker, ())

    def another(self) -> "Launcher":
        """Return a second launcher, so that two children can run at once. Close it first."""
        other = copy.copy(self)
        other._zygotes, other._child, other._owns_maker = {}, None, False  # noqa: SLF001
        return other

    def start(self, libraries: Collection[str] = (), readable: Sequence[Path] = ()) -> ChildProcess:
        """End the last child, and start a new one for code that imports `libraries`.

        `readable` lists the files that the child will put in its folder with `Confinement.link`.
        Raise GuesskitError if the child would not be contained, unless that has been allowed.
        """
        if self._child:
            self._child.end()
        try:
            self._child = self._start(libraries)
        except (EOFError, ConnectionError):  # A new zygote has ended before its first answer.
            kills.note_kill()
            raise
        self._child.quota = scratch.quota(readable)
        return self._child

    def _start(self, libraries: Collection[str]) -> ChildProcess:
        if not self._fork:
            guards.require_containment(private=self._private)
            return _spawn(self._private)
        heavy = [module for name, module in SLOW_IMPORTS.items() if name in libraries]
        modules = tuple(dict.fromkeys([SLOW_IMPORTS["numpy"], *heavy] if heavy else []))
        # The guesskit modules that a stage's given.py imports are loaded for that stage alone.
        modules += tuple(sorted(name for name in libraries if name.startswith("guesskit.")))
        if modules in self._zygotes:
            with suppress(OSError, EOFError):
                return self._zygotes[modules].fork()
            self._zygotes.pop(modules).close()
        self._zygotes[modules] = _Zygote(self._maker, modules)
        return self._zygotes[modules].fork()

    def close(self) -> None:
        if self._child:
            self._child.end()
        while self._zygotes:
            self._zygotes.popitem()[1].close()
        if self._owns_maker:
            self._maker.close()


class _ZygoteMaker:
    """This starts one clean Python, and forks zygotes from it, so that none repeats its imports."""

    def __init__(self, private: tuple[str, ...]) -> None:
        self.private = private
        self._process: subprocess.Popen[bytes] | None = None

    def make(self, folder: str, modules: tuple[str, ...]) -> socket.socket:
        """Start a zygote, and return its socket. If it fails to start, the other end is closed."""
        if not self._process or self._process.poll() is not None:
            self.close()
            self._control, theirs = socket.socketpair()
            with theirs:
                entry = f"{_ENTRY}.serve_zygotes"
                self._process = start_python(entry, self.private, theirs.fileno())
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            socket.send_fds(self._control, [b"Z"], [theirs.fileno()])
            channel.send(self._control.send, marshal.dumps((os.fsencode(folder), modules)))
        return ours

    def close(self) -> None:
        """End the process, which first waits for its zygotes to end."""
        if self._process:
            self._control.close()
            self._process.communicate()
            self._process = None


class _Zygote:
    """The checking process's handle on a zygote. `zygote._serve_forks` explains the commands."""

    def __init__(self, maker: _ZygoteMaker, modules: tuple[str, ...]) -> None:
        self._folder, self._private, self._passed_probe = scratch.create(), maker.private, False
        self._control = maker.make(self._folder, modules)

    def fork(self) -> ChildProcess:
        if not (self._passed_probe or guards.is_uncontained_allowed()):
            self._control.sendall(b"P")
            if not self._read_reply():
                raise guards.refusal_error(self._private)
            self._passed_probe = True
        if scratch.is_used(self._folder):  # With namespaces, the zygote replaces it instead.
            scratch.empty(self._folder)
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._control, [b"F"], [theirs.fileno()])
            pid = self._read_reply()
        except BaseException:
            ours.close()
            raise

        def end() -> int:
            with ours, suppress(OSError, EOFError):
                self._control.sendall(b"K")
                return self._read_reply()
            with suppress(OSError):  # The zygote has gone, but a fork of the child may remain.
                os.killpg(pid, signal.SIGKILL)
            return -signal.SIGKILL

        return ChildProcess(pid, self._folder, ours, end)

    def close(self) -> None:
        with self._control, suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
            while self._control.recv(4):  # The zygote's end closes when it has cleaned up.
                pass
        scratch.remove(self._folder)

    def _read_reply(self) -> int:
        data = self._control.recv(4, socket.MSG_WAITALL)
        if len(data) < 4:
            raise EOFError
        return int.from_bytes(data, "big", signed=True)


def _spawn(private: Sequence[str]) -> ChildProcess:
    """Start a child as a new Python that talks through pipes, for a system without `fork`."""
    folder = scratch.create()
    process = start_python(f"{_ENTRY}.serve_once", [folder, *private], subprocess.PIPE)
    assert process.stdin and process.stdout

    def end() -> int:
        with process:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
        scratch.remove(folder)
        return process.returncode

    return ChildProcess(process.pid, folder, (process.stdout.fileno(), process.stdin.fileno()), end)
