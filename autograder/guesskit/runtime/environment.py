"""Replace the terminal for student code: capture its output, type its input and skip its pauses."""

import builtins
import inspect
import io
import os
import random
import re
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType, SimpleNamespace

from guesskit.runtime import figures
from guesskit.runtime.seeding import Patch, Seeder
from guesskit.runtime.watchdog import Watchdog

_ABSENT = object()
_KERNEL_MODULES = ("IPython", "ipykernel", "pyodide_kernel")


class CapturedOutput(io.TextIOBase):
    """This stream collects what a call prints, and stops the call after `room` characters."""

    encoding = "utf-8"

    def __init__(self, watchdog: Watchdog) -> None:
        self.pieces: list[str] = []
        self.room = 0
        self._watchdog = watchdog
        self.buffer = SimpleNamespace(
            write=lambda data: self.write(bytes(data).decode(errors="replace")), flush=self.flush
        )

    def write(self, text: str) -> int:
        self.room -= len(text) or 1
        if self.room < 0:
            self._watchdog.stop("output")
        self.pieces.append(text)
        return len(text)

    def take(self) -> str:
        """Return what has been printed, and forget it."""
        text = "".join(self.pieces)
        self.pieces.clear()
        return text

    def reconfigure(self, **settings: object) -> None:
        """Ignore the settings. Some programs call this method of the real `sys.stdout`."""

    def close(self) -> None:
        """Leave the stream open, because the next call needs it."""


class _Stdin(io.TextIOBase):
    """This stream replaces `sys.stdin`. It gets each line from a function like `input`."""

    encoding = "utf-8"

    def __init__(self, read_line: Callable[[], str]) -> None:
        self._read_line = read_line

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        try:
            return self._read_line() + "\n"
        except EOFError:
            return ""

    def read(self, size: int | None = -1, /) -> str:
        return "".join(iter(self.readline, ""))


class StudentEnvironment:
    """This holds the output, keyboard and random numbers that student code gets as it runs."""

    def __init__(self, watchdog: Watchdog) -> None:
        self.stdout, self.stderr = CapturedOutput(watchdog), CapturedOutput(watchdog)
        self.seeder = Seeder(watchdog)
        self.keyboard: Callable[[str], str] = lambda prompt: watchdog.stop("input")
        self.on_entry: Callable[[str], None] | None = None  # It is called with each typed line.
        self.commands: list[object] = []  # These `os.system` commands were skipped, and may matter.
        self.restores_random = True  # A student's kernel goes on using `random` after a check.
        self._watchdog = watchdog
        self._usual_patches: list[Patch] = [
            (sys, "stdout", self.stdout),
            (sys, "stderr", self.stderr),
            (builtins, "input", self._input),
            (builtins, "display", display),
            (builtins, "breakpoint", do_nothing),
            (os, "system", self._system),
        ]

    def clear(self, room: int) -> None:
        """Forget all output, and allow `room` more characters on each stream."""
        for stream in (self.stdout, self.stderr):
            stream.pieces.clear()
            stream.room = room

    @contextmanager
    def installed(self, is_game: bool = False) -> Iterator[None]:
        """Patch input, output, pauses and random numbers while the `with` block runs."""
        patches = self._patches() + self.seeder.patches(is_game)
        saved, by_original = [], {}
        for owner, name, replacement in patches:
            saved.append((owner, name, original := owner.__dict__.get(name, _ABSENT)))
            by_original[id(original)] = replacement
        # After `from time import sleep`, the student has an alias that must be patched too.
        namespaces, aliases = self._watchdog.scope.namespaces(), []
        for namespace in namespaces:
            if not by_original.keys().isdisjoint(map(id, namespace.values())):
                aliases += [(namespace, n, v) for n, v in namespace.items() if id(v) in by_original]
        for name in ("exit", "quit"):  # A kernel's own `exit` would shut the kernel down.
            if type(value := namespaces[0].get(name)).__module__.startswith(_KERNEL_MODULES):
                aliases.append((namespaces[0], name, value))
        random_state = random.getstate() if self.restores_random else None
        try:
            for owner, name, replacement in patches:
                setattr(owner, name, replacement)
            for namespace, name, value in aliases:
                namespace[name] = by_original.get(id(value), sys.exit)
            yield
        finally:
            for owner, name, original in saved:
                if original is _ABSENT:
                    delattr(owner, name)
                else:
                    setattr(owner, name, original)
            for namespace, name, value in aliases:
                namespace[name] = value
            if random_state:
                random.setstate(random_state)

    def _patches(self) -> list[Patch]:
        patches: list[Patch] = [
            *self._usual_patches,
            (sys, "stdin", _Stdin(self._input)),  # Student code may have closed the last one.
            (builtins, "exit", sys.exit),
            (builtins, "quit", sys.exit),
            (time, "sleep", time.sleep if self.seeder.uses_real_clock else do_nothing),
        ]
        if module := sys.modules.get("IPython.display"):
            patches += [(module, "clear_output", do_nothing), (module, "display", display)]
        if module := sys.modules.get("asyncio"):
            sleep = module.sleep
            patches.append((module, "sleep", lambda delay, result=None: sleep(0, result)))
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            # As in a notebook, whatever is drawn after `show()` goes into a new figure.
            patches.append((pyplot, "show", figures.show_all))
            patches.append((pyplot, "pause", do_nothing))
        if module := sys.modules.get("getpass"):
            patches.append((module, "getpass", self._input))
        if module := sys.modules.get("subprocess"):
            patches.append((module, "run", _skipping_clear(module.run)))
            patches.append((module, "call", _skipping_clear(module.call)))
        return patches

    def _system(self, command: object) -> int:
        if not re.match(r"\W*($|(clear|cls|pause|color|title|pip)\b)", str(command)):
            self.commands.append(command)
        return 0

    def _input(self, prompt: object = "") -> str:
        entry = self.keyboard(str(prompt))
        if self.on_entry:
            self.on_entry(entry)
        frame: FrameType | None = sys._getframe(1)
        while frame and not frame.f_code.co_flags & inspect.CO_COROUTINE:
            frame = frame.f_back
        if not frame:
            return entry
        callers = self._watchdog.student_frames(frame)
        is_async = any(caller.f_code.co_flags & inspect.CO_COROUTINE for caller in callers)
        return _AwaitableText(entry) if is_async else entry


class _AwaitableText(str):
    """This typed line also works in `await input()`, which some browser kernels require."""

    def __await__(self) -> Generator[None, None, str]:
        yield from ()
        return str(self)


def run_if_coroutine(value: object) -> object:
    """Run a coroutine to its end and return its result. Return any other value unchanged."""
    if not inspect.iscoroutine(value):
        return value
    if (asyncio := sys.modules.get("asyncio")) and not asyncio._get_running_loop():
        return asyncio.run(value)
    try:
        while True:
            value.send(None)
    except StopIteration as end:
        return end.value


def do_nothing(*args: object, **kwargs: object) -> None:
    pass


def display(*items: object, **options: object) -> None:
    """Print the items in place of IPython's `display`. HTML and Markdown lose their tags."""
    for item in items:
        data = getattr(item, "data", None)
        print(re.sub(r"<[^<>]*>", " ", data) if isinstance(data, str) else item)


@cache
def _skipping_clear(run: Callable[..., object]) -> Callable[..., object]:
    """Wrap a function of `subprocess` so that it ignores a command to clear the terminal."""

    def wrapper(command: object, *args: object, **kwargs: object) -> object:
        clears = re.fullmatch(r"\W*(clear|cls)\W*", str(command))
        return 0 if clears else run(command, *args, **kwargs)

    return wrapper
