"""Three ways to get a look at running code a few times a second."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

from guesskit.runtime.home import Home

Tick = Callable[[FrameType | None], None]
TICK_SECONDS = 0.02
_LINES_PER_TICK = 2000


def ticking(tick: Tick, home: Home) -> AbstractContextManager[None]:
    """Call `tick` with the running frame, in the cheapest way that works here."""
    if sys.platform == "emscripten" or threading.current_thread() is not threading.main_thread():
        return by_tracing(tick, home)
    return by_timer(tick) if hasattr(signal, "setitimer") else by_thread(tick)


@contextmanager
def by_timer(tick: Tick) -> Iterator[None]:
    previous = signal.signal(signal.SIGPROF, lambda _, frame: tick(frame))
    signal.setitimer(signal.ITIMER_PROF, TICK_SECONDS, TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous or signal.SIG_DFL)


@contextmanager
def by_thread(tick: Tick) -> Iterator[None]:
    """For Windows: a thread makes the main thread run a signal handler. No signal is sent."""
    finished = threading.Event()

    def knock() -> None:
        while not finished.wait(TICK_SECONDS):
            _thread.interrupt_main(signal.SIGABRT)

    previous = signal.signal(signal.SIGABRT, lambda _, frame: tick(frame))
    thread = threading.Thread(target=knock, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        signal.signal(signal.SIGABRT, previous or signal.SIG_DFL)


@contextmanager
def by_tracing(tick: Tick, home: Home) -> Iterator[None]:
    """For a browser, which has no signals and no threads. It slows the student's lines down."""
    lines = 0

    def on_line(frame: FrameType, event: str, argument: object) -> None:
        nonlocal lines
        lines += 1
        if not lines % _LINES_PER_TICK:
            tick(frame)

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        return on_line if home.owns(frame.f_globals) else None

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
