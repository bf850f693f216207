"""Serve the checking process's requests in a sandboxed child. A clean Python starts here."""

import faulthandler
import gc
import math
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from guesskit.runtime import encoding, fake_modules, protocol
from guesskit.runtime.loading import load_program
from guesskit.runtime.play import ASKS_NAME, SIDE_QUESTIONS
from guesskit.runtime.protocol import Load, Play, Reply, Request, Started, StepStarted
from guesskit.runtime.runner import Runner
from guesskit.runtime.workdir import FolderSnapshot, write_files
from guesskit.sandbox import channel, libc, zygote
from guesskit.sandbox.confinement import Confinement
from guesskit.sandbox.linux.privileges import die_with_parent
from guesskit.sandbox.workarounds import refused_calls

# A kernel allows 3,000 once it has completed a word. The rest is for the grader's own calls.
_DEEPEST_RECURSION = 3200
_GRACE_SECONDS = 1.0
_WALL_FACTOR = 5  # Windows's timer runs by the clock, and a busy machine must fail nobody.
_WARM_UP_ROUNDS = 20  # This many rounds are enough for Python to specialise the bytecode.
_WARM_UP_CODE = """
import random
def game():
    while int(input("Number: ")) != random.randint(1, 9):
        print("No.")
def function(items):
    return random.sample(items, 2), {}
"""


def serve_once() -> None:
    """Serve the checking process as its only child, on a system without `fork`."""
    zygote.serve_once(serve)


def serve_zygotes() -> None:
    """Fork a zygote whenever the checking process asks. Each child of a zygote runs `serve`."""
    zygote.serve_zygotes(serve, _warm_up)


class _Pipe:
    """A pipe is the child's end of its connection to the checking process."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def receive(self) -> Any:
        return protocol.unpack(channel.receive(lambda size: os.read(self.incoming, size)))

    def send(self, message: object) -> None:
        self.send_bytes(protocol.write_message(message))

    def send_bytes(self, payload: bytes) -> None:
        channel.send(lambda data: os.write(self.outgoing, data), payload)


def serve(incoming: int, outgoing: int, confinement: Confinement) -> None:
    """Answer requests until the checking process hangs up. The first is the program to load."""
    gc.enable()
    pipe = _Pipe(incoming, outgoing)
    main = sys.modules["__main__"] = ModuleType("__main__")
    runner = Runner(vars(main), confinement.folder)

    def ask(question: protocol.Question) -> Any:
        pipe.send(question)
        while isinstance(answer := pipe.receive(), Request):  # A callback uses student code.
            pipe.send(runner.handle(answer))
        return answer

    def announce(index: int) -> None:
        if request.steps[index].may_crash:
            pipe.send(StepStarted(index))
        runner.watchdog.on_tick = _start_hard_timeout(runner.watchdog.call_seconds, outgoing)

    runner.answerer = ask
    with suppress(EOFError, BrokenPipeError):
        request = pipe.receive()
        try:
            _set_up(runner, request, confinement, outgoing)
        except Exception as error:
            pipe.send(Started(f"{type(error).__name__}: {error}"))
            return
        pipe.send(Started())
        began = time.process_time()
        with runner.running(replace(request.limits, rule_seconds=math.inf)):
            runner.env.seeder.start(0)
            reply: Reply = load_program(runner, request, announce)
        folder = FolderSnapshot(confinement.folder)
        runner.restore_folder = folder.restore
        while True:
            if not hasattr(signal, "setitimer"):  # A timer of processor time pauses by itself.
                faulthandler.cancel_dump_traceback_later()
            reply.took = time.process_time() - began
            reply.refused = bool(refused_calls or runner.env.commands)
            pipe.send(reply)
            if isinstance(request, Load) and request.forks and (own := _make_copies(pipe, folder)):
                pipe.incoming = pipe.outgoing = own
            request, began = pipe.receive(), time.process_time()
            limits, steps = request.limits, request.steps if isinstance(request, Play) else None
            seconds = max([limits.call_seconds, *(step.seconds for step in steps or ())])
            runner.watchdog.on_tick = _start_hard_timeout(
                seconds * limits.timeout_factor, pipe.outgoing
            )
            reply = runner.handle(request)


def _set_up(runner: Runner, request: Load, confinement: Confinement, outgoing: int) -> None:
    """Install the given module, the files and the lent helpers, and switch the guards on."""
    given = ModuleType(request.given_name)
    exec(request.given_code, vars(given))
    for name in request.libraries:  # A library gets its stand-ins only if it is loaded by now.
        with suppress(ImportError):
            import_module(name)
    fake_modules.install(given, fake_modules.FakeShell(runner.scope))
    runner.scope.last_preloaded, runner.env.restores_random = given.__name__, False
    for name, path in request.linked_files.items():
        confinement.link(name, path)
    confinement.confine(vars(request.limits), outgoing if request.forks else None)
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    write_files(confinement.folder, {**request.given_files, **request.own_files})
    runner.given_files, runner.starters = request.given_files, request.starters
    runner.objects.classes = [name for name, kind in request.exercises.items() if kind == "class"]
    runner.lending.helpers = request.lent
    if request.is_script:
        sys.argv = [str(Path(confinement.folder, "program.py"))]
        runner.scope.namespace["__file__"] = sys.argv[0]
    # The folder goes where Python or IPython puts it. The grader's own modules are loaded already.
    libraries = [i for i, path in enumerate(sys.path) if path.endswith("-packages")]
    place = 0 if request.is_script else min(libraries, default=len(sys.path))
    sys.path.insert(place, confinement.folder)


def _make_copies(pipe: _Pipe, folder: FolderSnapshot) -> int | None:
    """Fork and reap copies of this process on command, until an ordinary request arrives.

    In a copy, return the descriptor of its own socket. In the original process, return None.
    """
    control, copy = socket.socket(fileno=pipe.incoming), 0
    gc.freeze()  # Otherwise the copy's garbage collector would write to every page.
    while control.recv(1, socket.MSG_PEEK) in (channel.FORK, channel.REAP):
        command, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if command == channel.REAP:
            pipe.send_bytes(b"%d" % os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1]))
            continue
        folder.restore()
        if (copy := libc.fork()) == 0:
            control.close()
            die_with_parent()
            os.write(descriptors[0], b".")
            return descriptors[0]
        os.close(descriptors[0])
    control.detach()
    return None


def _start_hard_timeout(seconds: float, outgoing: int) -> Callable[[], None]:
    """End this process if it gets stuck in one built-in call, such as `sum(range(10**12))`.

    Python cannot interrupt such a call, so the timer runs outside Python. Return a function that
    restarts the timer, for the watchdog to call at each tick.
    """
    last = -_GRACE_SECONDS

    def restart() -> None:
        nonlocal last
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds + _GRACE_SECONDS)
        elif time.monotonic() - last > _GRACE_SECONDS:  # Each restart makes a new thread.
            wait, last = _WALL_FACTOR * (seconds + _GRACE_SECONDS), time.monotonic()
            faulthandler.dump_traceback_later(wait, file=outgoing, exit=True)

    restart()
    return restart


def _warm_up() -> None:
    """Use a runner before any child is forked, so that no child has to fill Python's caches."""
    runner, code = Runner({"__name__": "warm_up"}), compile(_WARM_UP_CODE, "", "exec")
    load = Load([protocol.CodeStep(code, 60)], {"game": "function"}, "", code, total_seconds=60)
    requests = [
        Play([protocol.Plan(["0"])], "game", [*SIDE_QUESTIONS, ASKS_NAME], names=["game"]),
        protocol.CallBatch("function", encoding.marshalled([([1, 2],)] * 3) or b"", 1),
        protocol.Action("call", [{"name": "function"}, [1, 2]], reset=True, names=["game"]),
    ]
    for _ in range(_WARM_UP_ROUNDS):
        with runner.running(load.limits):
            load_program(runner, load, lambda index: None)
        for request in requests:
            protocol.write_message(runner.handle(protocol.unpack(protocol.pack(request))))
