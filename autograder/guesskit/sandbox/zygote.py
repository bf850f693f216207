"""Run the zygote: a clean process that children fork from, which holds no checks or grades."""

import gc
import marshal
import os
import shutil
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from guesskit.sandbox import channel, libc, probe
from guesskit.sandbox.confinement import Confinement

if sys.platform == "linux":
    from guesskit.sandbox.linux.confinement import LinuxConfinement
    from guesskit.sandbox.linux.privileges import adopt_orphans, kill_orphans
elif sys.platform == "darwin":
    from guesskit.sandbox.macos.seatbelt import MacConfinement

# A child runs such a function, given its incoming and outgoing descriptors.
Serve = Callable[[int, int, Confinement], None]

# The zygote imports these once, so that no child has to.
_COMMON_MODULES = ("collections", "copy", "itertools", "math", "statistics", "string", "typing")
# The runtime can replace functions of these modules only if they are already imported.
_SWAPPED_MODULES = ("getpass", "subprocess")


def serve_once(serve: Serve) -> None:
    """Act as a single child, on standard input and output. This is for systems without `fork`."""
    incoming, outgoing = os.dup(0), os.dup(1)
    if sys.platform == "win32":
        import msvcrt

        for descriptor in (incoming, outgoing):
            msvcrt.setmode(descriptor, os.O_BINARY)
    folder, *private = _start_process()
    serve(incoming, outgoing, _prepare(folder, private))
    os._exit(0)


def report_missing_guards() -> None:
    """Print the names of the guards that a child lacks here."""
    outgoing, (folder, *private) = os.dup(1), _start_process()
    missing = probe.find_missing_guards(_prepare(folder, private), Path(private[0]))
    os.write(outgoing, " ".join(missing).encode())
    os._exit(0)


def serve_zygotes(serve: Serve, warm_up: Callable[[], None]) -> None:
    """Load what every zygote needs, and then fork one whenever the checking process asks.

    A request is the zygote's socket, and then its scratch folder and the libraries to import.
    """
    control, private = socket.socket(fileno=os.dup(0)), _start_process()
    for name in _COMMON_MODULES:
        import_module(name)
    warm_up()
    with suppress(OSError, EOFError):
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            folder, libraries = marshal.loads(channel.receive(control.recv))
            if os.fork() == 0:
                try:
                    control.close()
                    os.setsid()
                    own = socket.socket(fileno=descriptors[0])
                    confinement = _prepare(os.fsdecode(folder), private, is_zygote=True)
                    _serve_forks(own, confinement, serve, libraries)
                finally:
                    os._exit(1)
            os.close(descriptors[0])
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:  # This collects the zygotes that have ended.
                    pass
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _serve_forks(
    control: socket.socket, confinement: Confinement, serve: Serve, libraries: Sequence[str]
) -> None:
    """Run the zygote's loop, which answers each command of the checking process with a number.

    b"P" probes whether a child would be contained. b"F" forks a child to serve the socket that
    comes with it, and answers with its pid. b"K" ends that child, and answers with its status.
    """
    for name in libraries:
        with suppress(ImportError):  # The student's own import will report it.
            import_module(name)
    shutil.rmtree(os.environ["MPLCONFIGDIR"], ignore_errors=True)  # This drops the font cache.
    if sys.platform == "linux":
        adopt_orphans()
    gc.freeze()
    child = 0
    with suppress(OSError):
        while True:
            command, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if command == b"P":
                is_contained = libc.succeeds_in_a_fork(lambda: not probe.find_escapes(confinement))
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
    confinement.close()  # The checking process cannot do this if it was killed.
    os._exit(0)


def _start_process() -> list[str]:
    """Silence the standard streams, and take the paths from the command line."""
    paths = sys.argv[1:]
    del sys.argv[1:]
    for name in _SWAPPED_MODULES:
        import_module(name)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
    return paths


def _prepare(folder: str, private: Sequence[str], is_zygote: bool = False) -> Confinement:
    """Prepare the guards that keep a child in the scratch `folder`, and out of `private`."""
    confinement: Confinement
    if sys.platform == "linux":
        confinement = LinuxConfinement(folder, private, is_zygote)
    elif sys.platform == "darwin":
        confinement = MacConfinement(folder, private)
    else:
        confinement = Confinement(folder, private)
    return confinement


def _fork(control: socket.socket, descriptor: int, confinement: Confinement, serve: Serve) -> int:
    """Fork a child that runs `serve` on the socket `descriptor`, and return its process id."""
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
    """Kill a child and all that it has started, and return its exit status."""
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-child, 0)  # This collects the child's fork, if it had one.
    if sys.platform == "linux":
        kill_orphans()
    return os.waitstatus_to_exitcode(status)
