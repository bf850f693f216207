"""What student code finds around it in a check: a screen, a keyboard, and no pauses."""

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
from types import FrameType, SimpleNamespace

from guesskit.runtime.seeding import Seeder, Swap
from guesskit.runtime.watchdog import Watchdog

_ABSENT = object()


class Screen(io.TextIOBase):
    """Collects what one call prints, and stops a call that prints without end."""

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
        text = "".join(self.pieces)
        self.pieces.clear()
        return text

    def reconfigure(self, **settings: object) -> None:
        """There is nothing to configure."""

    def close(self) -> None:
        """It stays open for the next call."""


class Stdin(io.TextIOBase):
    """Standard input, whose lines are typed at the keyboard."""

    encoding = "utf-8"

    def __init__(self, keyboard: Callable[[], str]) -> None:
        self._keyboard = keyboard

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        try:
            return self._keyboard() + "\n"
        except EOFError:
            return ""

    def read(self, size: int | None = -1, /) -> str:
        return "".join(iter(self.readline, ""))


class StudentEnvironment:
    def __init__(self, watchdog: Watchdog) -> None:
        self.stdout = Screen(watchdog)
        self.stderr = Screen(watchdog)
        self.seeder = Seeder(watchdog)
        self.keyboard: Callable[[str], str] = lambda prompt: watchdog.stop("input", prompt=prompt)
        self.on_entry: Callable[[str], None] | None = None  # told of what is typed
        self.commands: list[object] = []  # those for `os.system` whose effect may be missed
        self.restores_random = True  # A kernel's own draws go on afterwards. A child has none.
        self._watchdog = watchdog

    def clear(self, room: int) -> None:
        for screen in (self.stdout, self.stderr):
            screen.pieces.clear()
            screen.room = room

    @contextmanager
    def installed(self, is_game: bool = False) -> Iterator[None]:
        swaps = self._swaps() + self.seeder.swaps(is_game)
        owned = [(owner, name, vars(owner).get(name, _ABSENT)) for owner, name, _ in swaps]
        # `from time import sleep` has made a second name for the original.
        stand_ins = {id(old): swap[2] for (*_, old), swap in zip(owned, swaps, strict=True)}
        namespaces = self._watchdog.scope.namespaces()
        renamed = [(d, n, v) for d in namespaces for n, v in d.items() if id(v) in stand_ins]
        for name in ("exit", "quit"):  # in a kernel, these shut the kernel down
            if _is_ipythons(value := namespaces[0].get(name)):
                renamed.append((namespaces[0], name, value))
        state = random.getstate() if self.restores_random else None
        try:
            for owner, name, stand_in in swaps:
                setattr(owner, name, stand_in)
            for namespace, name, value in renamed:
                namespace[name] = stand_ins.get(id(value), sys.exit)
            yield
        finally:
            for owner, name, original in owned:
                if original is _ABSENT:
                    delattr(owner, name)
                else:
                    setattr(owner, name, original)
            for namespace, name, value in renamed:
                namespace[name] = value
            if state:
                random.setstate(state)

    def _swaps(self) -> list[Swap]:
        swaps: list[Swap] = [
            (sys, "stdout", self.stdout),
            (sys, "stderr", self.stderr),
            (sys, "stdin", Stdin(self._input)),
            (builtins, "input", self._input),
            (builtins, "display", display),
            (builtins, "exit", sys.exit),
            (builtins, "quit", sys.exit),
            (builtins, "breakpoint", do_nothing),
            (time, "sleep", time.sleep if self.seeder.uses_real_clock else do_nothing),
            (os, "system", self._system),
        ]
        if module := sys.modules.get("IPython.display"):
            swaps += [(module, "clear_output", do_nothing), (module, "display", display)]
        if module := sys.modules.get("asyncio"):
            swaps.append((module, "sleep", _without_pause(module.sleep)))
        if module := sys.modules.get("matplotlib.pyplot"):
            swaps += [(module, "show", _show_figures), (module, "pause", do_nothing)]
        if module := sys.modules.get("getpass"):
            swaps.append((module, "getpass", self._input))
        if module := sys.modules.get("subprocess"):
            swaps += [(module, n, _unless_clearing(getattr(module, n))) for n in ("run", "call")]
        return swaps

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
        own = self._watchdog.student_frames(frame) if frame else ()
        is_awaited = any(one.f_code.co_flags & inspect.CO_COROUTINE for one in own)
        return _Awaitable(entry) if is_awaited else entry


class _Awaitable(str):
    """An entry for `await input()`, as browser kernels have needed, and for plain `input()`."""

    def __await__(self) -> Generator[None, None, str]:
        yield from ()
        return str(self)


def run_if_coroutine(value: object) -> object:
    """Run a coroutine to its end. Any other value is finished already."""
    if not inspect.iscoroutine(value):
        return value
    if (asyncio := sys.modules.get("asyncio")) and not asyncio._get_running_loop():
        return asyncio.run(value)
    try:
        while True:
            value.send(None)
    except StopIteration as end:
        return end.value


def _without_pause(sleep: Callable[..., object]) -> Callable[..., object]:
    return lambda delay, result=None: sleep(0, result)


def do_nothing(*args: object, **kwargs: object) -> None:
    """Stands in for a pause, or for clearing the screen."""


def _show_figures(*args: object, **kwargs: object) -> None:
    """As in a notebook, what is drawn next goes into a new figure."""
    sys.modules["matplotlib.pyplot"].close("all")


def display(*shown: object, **options: object) -> None:
    """IPython's display(), as text. HTML and Markdown objects keep theirs in `data`."""
    for item in shown:
        data = getattr(item, "data", None)
        print(re.sub(r"<[^<>]*>", " ", data) if isinstance(data, str) else item)


def _unless_clearing(run: Callable[..., object]) -> Callable[..., object]:
    def stand_in(command: object, *args: object, **kwargs: object) -> object:
        clears = re.fullmatch(r"\W*(clear|cls)\W*", str(command))
        return 0 if clears else run(command, *args, **kwargs)

    return stand_in


def _is_ipythons(value: object) -> bool:
    return type(value).__module__.startswith(("IPython", "ipykernel", "pyodide_kernel"))
