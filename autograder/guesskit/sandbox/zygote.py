"""A clean process that never sees checks, solutions or grades. Every child forks from it."""

import gc
import os
import shutil
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from guesskit.sandbox import libc, probe
from guesskit.sandbox.confinement import Confinement
from guesskit.sandbox.linux.privileges import adopt_orphans

# What a child does with its two ends of the channel.
Serve = Callable[[int, int, Confinement], None]

# Imported once here, so that no child pays for them.
_COMMON_MODULES = ("collections", "copy", "itertools", "math", "statistics", "string", "typing")
# These get stand-ins only if they are loaded before student code starts.
_SWAPPED_MODULES = ("getpass", "subprocess")


def serve_once(serve: Serve) -> None:
    """Where there is no fork: be the child, on standard input and output."""
    incoming, outgoing = os.dup(0), os.dup(1)
    if sys.platform == "win32":
        import msvcrt

        for descriptor in (incoming, outgoing):
            msvcrt.setmode(descriptor, os.O_BINARY)
    confinement = _prepare()
    serve(incoming, outgoing, confinement)
    os._exit(0)


def report() -> None:
    """Print the names of the guards that a child lacks here."""
    outgoing, outside = os.dup(1), Path(sys.argv[2])
    os.write(outgoing, " ".join(probe.unguarded(_prepare(), outside)).encode())
    os._exit(0)


def serve_forks(serve: Serve, warm_up: Callable[[], None], *libraries: str) -> None:
    """Answer each of the checking process's commands with a number.

    b"P" probes whether a child would be contained. b"F" forks a child to serve the socket that
    comes with it, and answers with its pid. b"K" ends that child, and answers with its status.
    """
    control = socket.socket(fileno=os.dup(0))
    confinement = _prepare(is_zygote=True)
    for name in _COMMON_MODULES:
        import_module(name)
    for name in libraries:
        with suppress(ImportError):  # the student's own import will say so
            import_module(name)
    shutil.rmtree(os.environ["MPLCONFIGDIR"], ignore_errors=True)  # its list of fonts
    warm_up()
    if sys.platform == "linux":
        adopt_orphans()
    gc.freeze()
    child = 0
    with suppress(OSError):
        while True:
            command, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if command == b"P":
                is_contained = libc.succeeds_in_a_fork(lambda: not probe.escapes(confinement))
                control.sendall(is_contained.to_bytes(4, "big"))
            elif command == b"F":
                child = _fork(control, descriptors[0], confinement, serve)
                control.sendall(child.to_bytes(4, "big", signed=True))
            elif command == b"K":
                status, child = _end(child), 0
                control.sendall(status.to_bytes(4, "big", signed=True))
                confinement.renew()
            else:
                break
    if child:
        _end(child)
    confinement.close()  # here too, in case the checking process was killed
    os._exit(0)


def _prepare(is_zygote: bool = False) -> Confinement:
    folder, *private = sys.argv[1:]
    del sys.argv[1:]
    for name in _SWAPPED_MODULES:
        import_module(name)
    confinement = Confinement(folder, private, is_zygote)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
    return confinement


def _fork(control: socket.socket, descriptor: int, confinement: Confinement, serve: Serve) -> int:
    child = os.fork()
    if child == 0:
        try:
            control.close()
            os.setsid()
            serve(descriptor, descriptor, confinement)
        finally:
            os._exit(1)
    os.close(descriptor)
    return child


def _end(child: int) -> int:
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-child, 0)  # its fork, if it had one
    _end_strays()
    return os.waitstatus_to_exitcode(status)


def _end_strays() -> None:
    """Without seccomp a child can start processes. Those that left its group were adopted here."""
    with suppress(ChildProcessError):
        while sys.platform == "linux":
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for record in Path("/proc").glob("[0-9]*/stat"):
                with suppress(OSError, IndexError):  # it has just ended
                    if int(record.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(record.parent.name), signal.SIGKILL)
