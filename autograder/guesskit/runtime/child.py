"""Student code runs in this process, which loads a program and answers requests about it.

The program is run from the top, and each of its statements fails alone.
"""

import builtins
import faulthandler
import gc
import io
import json
import marshal
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from guesskit.runtime import execution, fake_modules
from guesskit.runtime.fake_modules import FakeShell
from guesskit.runtime.folder import FolderSnapshot, write_files
from guesskit.runtime.problems import lacking_file, problem_from
from guesskit.runtime.runner import Message, Runner
from guesskit.runtime.watchdog import clock
from guesskit.sandbox import channel
from guesskit.sandbox.confinement import Confinement
from guesskit.sandbox.linux.privileges import die_with_parent
from guesskit.sandbox.workarounds import refused_calls

_dumps = json.JSONEncoder(separators=(",", ":")).encode
# A kernel allows 3,000 once it has completed a word. The rest is for the grader's own calls.
_DEEPEST_RECURSION = 3200
# A statement may print far more than a call, such as a table of all codes.
_MORE_OUTPUT = 10
_MOST_OPENING = 20_000  # characters
_PATH_MODULES = ("pathlib", "genericpath")
_GRACE_SECONDS = 1.0
_WALL_FACTOR = 5  # Windows's timer runs by the clock, and a busy machine must fail nobody


class _Line:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def receive(self) -> Any:
        return marshal.loads(channel.receive(lambda size: os.read(self.incoming, size)))

    def send(self, message: object) -> None:
        channel.send(lambda data: os.write(self.outgoing, data), _dumps(message).encode())

    def ask(self, runner: Runner, question: Message) -> Any:
        """Before it answers, a callback of the check's may make requests of its own."""
        self.send({"ask": question})
        while type(answer := self.receive()) is dict and "op" in answer:
            self.send({"reply": runner.handle(answer)})
        return answer


def serve(incoming: int, outgoing: int, confinement: Confinement) -> None:
    """Answer requests until the checking process hangs up. The first is the program to load."""
    line = _Line(incoming, outgoing)
    main = sys.modules["__main__"] = ModuleType("__main__")
    runner = Runner(vars(main), confinement.folder)
    runner.ask = partial(line.ask, runner)

    def announce(index: int, seconds: float) -> None:
        line.send({"step": index})
        runner.watchdog.on_tick = _hard_timeout(seconds, outgoing)

    with suppress(EOFError, BrokenPipeError):
        request = line.receive()
        try:
            _prepare(runner, request, confinement, outgoing)
        except Exception as error:
            line.send({"unready": f"{type(error).__name__}: {error}"})
            return
        line.send({"ready": True})  # after this, any message may be the student's
        began = time.process_time()
        with runner.running({**request["limits"], "rule_seconds": float("inf")}):
            runner.env.seeder.start(0)
            reply = load(runner, request, announce)
        folder = FolderSnapshot(confinement.folder)
        runner.restore_folder = folder.restore
        while True:
            _pause_hard_timeout()
            took, was_refused = (
                time.process_time() - began,
                bool(refused_calls or runner.env.commands),
            )
            line.send({"reply": {**reply, "took": took, "refused": was_refused}})
            if request.get("gate") and (descriptor := _serve_forks(line, folder)):
                line.incoming = line.outgoing = descriptor
            request, began = line.receive(), time.process_time()
            limits, steps = request["limits"], request["steps"] if request["op"] == "run" else []
            seconds = max([limits["call_seconds"], *(step["seconds"] for step in steps)])
            runner.watchdog.on_tick = _hard_timeout(seconds * limits.get("grace", 1), line.outgoing)
            reply = runner.handle(request)


def _prepare(runner: Runner, request: Message, confinement: Confinement, line: int) -> None:
    given = ModuleType(request["given_name"])
    exec(request["given_code"], vars(given))
    for name in request["libraries"]:  # they get stand-ins only if they are loaded by now
        with suppress(ImportError):
            import_module(name)
    fake_modules.install(given, FakeShell(runner.scope))
    runner.scope.last_preloaded, runner.env.restores_random = given.__name__, False
    for name, path in request["linked_files"].items():
        confinement.link(name, path)
    confinement.confine(request["limits"], line if request["gate"] else None)
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    runner.given = request["given_files"]
    write_files(confinement.folder, {**runner.given, **request["files"]})
    runner.written = request["written"]
    runner.objects.classes = [n for n, kind in request["exercises"].items() if kind == "class"]
    runner.loans.forms = request["lent"]
    if request["is_script"]:
        sys.argv = [str(Path(confinement.folder, "program.py"))]
        runner.scope.namespace["__file__"] = sys.argv[0]
    # Where Python and IPython put it. The grader's own modules are loaded already.
    libraries = [i for i, path in enumerate(sys.path) if path.endswith("-packages")]
    place = 0 if request["is_script"] else min(libraries, default=len(sys.path))
    sys.path.insert(place, confinement.folder)


def _serve_forks(line: _Line, folder: FolderSnapshot) -> int | None:
    """Fork and reap copies of this process on command, until an ordinary request arrives.

    In a forked copy, return the copy's connection. In the original process, return None.
    """
    control, copy = socket.socket(fileno=line.incoming), 0
    gc.freeze()  # or the copy's collector would write to every page
    while control.recv(1, socket.MSG_PEEK) in (channel.FORK, channel.REAP):
        command, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if command == channel.REAP:
            line.send(os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1]))
            continue
        folder.restore()
        if (copy := os.fork()) == 0:
            control.close()
            die_with_parent()
            os.write(descriptors[0], b".")
            return descriptors[0]
        os.close(descriptors[0])
    control.detach()
    return None


def load(runner: Runner, request: Message, announce: Callable[[int, float], None]) -> Message:
    """Run the steps. Returns each one's problem, and what became of the exercises.

    `settled` counts the first steps, which neither drew by chance nor asked for input.
    """
    steps: list[Message] = request["steps"]
    watchdog, env, limits = runner.watchdog, runner.env, request["limits"]
    problems: dict[int, Message] = {}
    missed: dict[int, str] = {}
    started, printed = clock(), list[str]()
    env.keyboard = lambda prompt: watchdog.stop("input")

    def run(index: int) -> None:
        step = steps[index]
        left = request["setup_seconds"] - (clock() - started)
        watchdog.start_call(min(step["seconds"], max(left, limits["call_seconds"] / 4)))
        announce(index, watchdog.call_seconds)  # if it kills this process, the next leaves it out
        env.clear(limits["output_kb"] * 1000 * _MORE_OUTPUT)
        misses.clear()
        problem = value = None
        if "cell" in step:
            execution.begin_cell(runner.scope.namespace, step["cell"])
        try:
            value = runner.run_step(step)
        except BaseException as error:
            problem = watchdog.release() or problem_from(error, runner.scope)
        if step.get("ends_cell"):
            execution.end_cell(runner.scope.namespace, value)
        problems.pop(index, None)
        if problem := watchdog.release() or problem:
            problems[index] = problem
        elif misses:
            missed[index] = misses[0]
        printed.append(env.stdout.take()[-_MOST_OPENING:])
        runner.remember(request["exercises"])

    with _noting_misses(runner) as misses:
        runner.loans.put_in_place()
        settled, settled_seconds = 0, 0.0
        chance = env.seeder.get_state() if request["measure"] else None
        for index in range(len(steps)):
            run(index)
            asked = problems.get(index, {}).get("kind") == "input"
            is_measured = request["measure"] and settled == index
            if is_measured and not asked and env.seeder.get_state() == chance:
                settled, settled_seconds = index + 1, clock() - started
        # A statement may stand above what it needs, if the student ran the cells in another order.
        for _ in range(len(problems)):
            if not (ready := _ready(steps, problems, runner.scope.namespace)):
                break
            for index in ready:
                run(index)
    runner.opening = "".join(printed)[-_MOST_OPENING:]
    return {
        "problems": problems,
        "missed": missed,
        "settled": [settled, settled_seconds],
        "states": {n: runner.describe(n, kind) for n, kind in request["exercises"].items()},
    }


def _ready(steps: list[Message], problems: dict[int, Message], defined: Message) -> list[int]:
    """List the steps that lacked a name which exists now, and that nothing has replaced."""

    def is_replaced(index: int) -> bool:
        later = [step for i, step in enumerate(steps) if i > index and i not in problems]
        return any(set(steps[index]["binds"]) & set(step["binds"]) for step in later)

    return [i for i, p in problems.items() if p.get("name") in defined and not is_replaced(i)]


@contextmanager
def _noting_misses(runner: Runner) -> Iterator[list[str]]:
    """Note the files and packages that student code looks for in vain, even if it goes on."""
    misses: list[str] = []
    scope = runner.scope

    def watched(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            try:
                return function(*arguments, **named)
            except ModuleNotFoundError as error:
                if scope.owns(sys._getframe(1).f_globals):
                    misses.append(f"the package `{error.name}`")
                raise
            except OSError as error:
                frame: FrameType | None = sys._getframe(1)
                while frame and frame.f_globals.get("__name__", "").startswith(_PATH_MODULES):
                    frame = frame.f_back
                if frame and scope.owns(frame.f_globals):
                    misses.append(lacking_file(error.filename, scope))
                raise

        return call

    places = [(builtins, "open"), (io, "open"), (builtins, "__import__"), (os, "stat")]
    originals = [(owner, name, getattr(owner, name)) for owner, name in places]
    for owner, name, original in originals:
        setattr(owner, name, watched(original))
    try:
        yield misses
    finally:
        for owner, name, original in originals:
            setattr(owner, name, original)


def _hard_timeout(seconds: float, line: int) -> Callable[[], None]:
    """End this process if it gets stuck in one built-in call, such as `sum(range(10**12))`.

    Python cannot interrupt that, so this sets a timer outside Python. It returns a function that
    puts the timer off, for each tick of the watchdog. `line` leads to the checking process.
    """
    last = -_GRACE_SECONDS

    def put_off() -> None:
        nonlocal last
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds + _GRACE_SECONDS)
        elif time.monotonic() - last > _GRACE_SECONDS:  # each starts a thread
            wait, last = _WALL_FACTOR * (seconds + _GRACE_SECONDS), time.monotonic()
            faulthandler.dump_traceback_later(wait, file=line, exit=True)

    put_off()
    return put_off


def _pause_hard_timeout() -> None:
    """Stop the timer between requests. One that counts processor time stops by itself."""
    if not hasattr(signal, "setitimer"):
        faulthandler.cancel_dump_traceback_later()
