"""Stop student code that runs too long, even inside `while True: try: ... except: pass`.

The watchdog looks at the running code a few times a second, by one of three kinds of tick.
"""

import _thread
import functools
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any, NoReturn

from guesskit.runtime.scope import StudentScope

# A browser has no processor clock; nothing else runs on its thread anyway.
clock = time.monotonic if sys.platform == "emscripten" else time.process_time
Tick = Callable[[FrameType | None], None]
TICK_SECONDS = 0.02
_LINES_PER_TICK = 2000


class Stop(BaseException):
    """Unwinds student code. `Watchdog.stopped` says why."""


class _Tripwire(functools.partial[None]):
    """A frame's trace function that sets itself up again when it is thrown away.

    Python switches tracing off when a trace function raises, and then drops the function. Without
    this, the second of two nested `try` statements could still swallow a `Stop`.
    """

    when_dropped: Callable[[], None]

    def __del__(self) -> None:
        self.when_dropped()


class Watchdog:
    def __init__(self, scope: StudentScope) -> None:
        self.calls = 0  # the runner counts each call here; the time limit is for one call
        self.stopped: dict[str, Any] | None = None
        self.overran = False  # a call has passed its limit, though it may not have been stopped
        self.paused = False  # while our own code is talking to the checks
        self.on_tick: Callable[[], None] = lambda: None
        self.scope = scope
        self._outside: set[FrameType] = set()
        self._tripped = False

    @contextmanager
    def watching(
        self, call_seconds: float, total_seconds: float, grace: float = 1
    ) -> Iterator[None]:
        """Stop code that is still running at `grace` times one of these limits."""
        self.call_seconds, self._total_seconds, self._grace = call_seconds, total_seconds, grace
        self._seen_call, self.overran = -1, False
        self._started = self._call_started = self._last_tick = clock()
        self._outside = set(_stack(sys._getframe()))  # in a kernel: the cell that calls check()
        with ticking(self._tick, self.scope):
            self._usual_trace = sys.gettrace()
            try:
                yield
            finally:
                self.release()
                self._outside = set()

    def start_call(self, seconds: float) -> None:
        """A new call, which may take this long."""
        self.calls += 1
        self.call_seconds = seconds

    def exclude_time(self, seconds: float) -> None:
        """Leave out of the limits some time that the grader's own code has taken."""
        self._started += seconds
        self._call_started += seconds

    def student_frames(self, frame: FrameType | None = None) -> list[FrameType]:
        """The student's frames that are running now, innermost first."""
        frames = _stack(frame or sys._getframe())
        return [f for f in frames if f not in self._outside and self.scope.owns(f.f_globals)]

    def stop(self, kind: str, frame: FrameType | None = None, **details: object) -> NoReturn:
        if self.stopped is None:
            frames = self.student_frames(frame)
            stack = [[f.f_code.co_filename, f.f_lineno or 0, f.f_code.co_name] for f in frames[:20]]
            self.stopped = {"kind": kind, "stack": stack, **details}
        self._trip()

    def release(self) -> dict[str, Any] | None:
        """Let student code run again. Returns why it was stopped, if it was."""
        stopped, self.stopped, self._tripped = self.stopped, None, False
        if stopped:
            sys.settrace(self._usual_trace)
        return stopped

    def _tick(self, frame: FrameType | None) -> None:
        self.on_tick()
        now = clock()
        if self._seen_call != self.calls:  # no tick comes during one long built-in call
            self._seen_call, self._call_started = self.calls, self._last_tick
        self._last_tick = now
        of_call = (now - self._call_started) / self.call_seconds
        share = max(of_call, (now - self._started) / self._total_seconds)
        if share > 1 and not self.paused:
            self.overran = True
            if share > self._grace and self.student_frames(frame):
                self.stop("time" if of_call > self._grace else "slow", frame)

    def _trip(self) -> NoReturn:
        self._arm()
        self._tripped = True
        raise Stop

    def _arm(self) -> None:
        """Make every further line of the student's running functions raise `Stop`."""
        self._tripped = False
        for frame in self.student_frames():
            wire = _Tripwire(self._on_event)
            wire.when_dropped = self._arm_again
            frame.f_trace = wire
        sys.settrace(lambda *_: None)

    def _arm_again(self) -> None:
        if self._tripped and sys.gettrace() is None:
            self._arm()
            self._tripped = True

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "line" and self.stopped:
            raise Stop


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def ticking(tick: Tick, scope: StudentScope) -> AbstractContextManager[None]:
    """Call `tick` with the running frame, in the cheapest way that works here."""
    if sys.platform == "emscripten" or threading.current_thread() is not threading.main_thread():
        return by_tracing(tick, scope)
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
def by_tracing(tick: Tick, scope: StudentScope) -> Iterator[None]:
    """For a browser, which has no signals and no threads. It slows the student's lines down."""
    lines = 0

    def on_line(frame: FrameType, event: str, argument: object) -> None:
        nonlocal lines
        lines += 1
        if not lines % _LINES_PER_TICK:
            tick(frame)

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        return on_line if scope.owns(frame.f_globals) else None

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
