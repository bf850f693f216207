"""Stop student code that runs too long, even inside `while True: try: ... except: pass`.

A timer calls the watchdog at short intervals, and each of those calls is a tick.
"""

import _signal  # type: ignore[import-not-found]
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

from guesskit.runtime.problems import stack_entry
from guesskit.runtime.protocol import Problem
from guesskit.runtime.scope import StudentScope

# A browser cannot measure processor time, but nothing else runs on its thread.
clock = time.monotonic if sys.platform == "emscripten" else time.process_time
Tick = Callable[[FrameType | None], None]
TICK_SECONDS = 0.02
_LINES_PER_TICK = 2000


class Stop(BaseException):
    """The watchdog raises this inside student code to end it. `Watchdog.stopped` says why."""


class _Tripwire(functools.partial[None]):
    """This trace function of a frame installs itself again when Python discards it.

    Python switches tracing off when a trace function raises, and then drops the function. Without
    this, the second of two nested `try` statements could still swallow a `Stop`.
    """

    when_dropped: Callable[[], None]

    def __del__(self) -> None:
        self.when_dropped()


class Watchdog:
    """The watchdog stops student code: at a time limit, or when `stop` is called."""

    def __init__(self, scope: StudentScope) -> None:
        self.calls = 0  # When this count changes, the time limit for a single call starts again.
        self.stopped: Problem | None = None
        self.overran = False  # A call has passed its limit, though it may not have been stopped.
        self.paused = False  # No call is stopped while it waits for an answer from the checks.
        self.on_tick: Callable[[], None] = lambda: None
        self.scope = scope
        self._outer_frames: set[FrameType] = set()
        self._is_armed = False

    @contextmanager
    def watching(
        self, call_seconds: float, total_seconds: float, timeout_factor: float = 1
    ) -> Iterator[None]:
        """Stop code that is still running at `timeout_factor` times one of these limits."""
        self.call_seconds, self._total_seconds, self._timeout_factor = (
            call_seconds,
            total_seconds,
            timeout_factor,
        )
        self._seen_call, self.overran = -1, False
        self._started = self._call_started = self._last_tick = clock()
        # In a kernel, the cell that calls `check()` is student code too, and must keep running.
        self._outer_frames = set(_stack(sys._getframe()))
        with best_timer(self._tick, self.scope):
            self._outer_trace = sys.gettrace()
            try:
                yield
            finally:
                self.release()
                self._outer_frames = set()

    def start_call(self, seconds: float) -> None:
        """Restart the time limit for a single call, and set it to `seconds`."""
        self.calls += 1
        self.call_seconds = seconds

    def exclude_time(self, seconds: float) -> None:
        """Extend the time limits by the time that the grader's own code has taken."""
        self._started += seconds
        self._call_started += seconds

    def student_frames(self, frame: FrameType | None = None) -> list[FrameType]:
        """Return the running frames of student code, innermost first."""
        frames = _stack(frame or sys._getframe())
        return [f for f in frames if f not in self._outer_frames and self.scope.owns(f.f_globals)]

    def stop(self, kind: str, frame: FrameType | None = None) -> NoReturn:
        """Raise `Stop` in student code, and keep the first reason for doing so in `stopped`."""
        if self.stopped is None:
            # Most games end while they wait for input. That is no error, so it needs no traceback.
            frames = [] if kind == "asking" else self.student_frames(frame)
            self.stopped = Problem(kind, [stack_entry(f, f.f_lasti) for f in frames[:20]])
        self._arm()
        raise Stop

    def release(self) -> Problem | None:
        """Let student code run again. Return why it was stopped, or None if it was not."""
        stopped, self.stopped, self._is_armed = self.stopped, None, False
        if stopped:
            sys.settrace(self._outer_trace)
        return stopped

    def _tick(self, frame: FrameType | None) -> None:
        self.on_tick()
        now = clock()
        if self._seen_call != self.calls:  # The call may have begun just after the last tick.
            self._seen_call, self._call_started = self.calls, self._last_tick
        self._last_tick = now
        of_call = (now - self._call_started) / self.call_seconds
        share = max(of_call, (now - self._started) / self._total_seconds)
        if share > 1 and not self.paused:
            self.overran = True
            if share > self._timeout_factor and self.student_frames(frame):
                self.stop("time" if of_call > self._timeout_factor else "slow", frame)

    def _arm(self) -> None:
        """Make every further line of the student's running functions raise `Stop`."""
        self._is_armed = False  # Tripwires that are replaced here must not arm again.
        for frame in self.student_frames():
            wire = _Tripwire(self._on_event)
            wire.when_dropped = self._arm_again
            frame.f_trace = wire
        sys.settrace(lambda *_: None)
        self._is_armed = True

    def _arm_again(self) -> None:
        if self._is_armed and sys.gettrace() is None:
            self._arm()

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "line" and self.stopped:
            raise Stop


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def best_timer(tick: Tick, scope: StudentScope) -> AbstractContextManager[None]:
    """Return the cheapest timer that works here. It calls `tick` with the running frame."""
    if sys.platform == "emscripten" or threading.current_thread() is not threading.main_thread():
        return tracing_timer(tick, scope)
    return signal_timer(tick) if hasattr(signal, "setitimer") else thread_timer(tick)


@contextmanager
def signal_timer(tick: Tick) -> Iterator[None]:
    # `signal.signal` only wraps this function, and is slow because it converts the result to an
    # enum.
    previous = _signal.signal(_signal.SIGPROF, lambda _, frame: tick(frame))
    signal.setitimer(signal.ITIMER_PROF, TICK_SECONDS, TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        _signal.signal(_signal.SIGPROF, previous or _signal.SIG_DFL)


@contextmanager
def thread_timer(tick: Tick) -> Iterator[None]:
    """Call `tick` on Windows, where a second thread makes the main thread run a signal handler."""
    finished = threading.Event()

    def interrupt_regularly() -> None:
        while not finished.wait(TICK_SECONDS):
            _thread.interrupt_main(signal.SIGABRT)

    previous = signal.signal(signal.SIGABRT, lambda _, frame: tick(frame))
    thread = threading.Thread(target=interrupt_regularly, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        signal.signal(signal.SIGABRT, previous or signal.SIG_DFL)


@contextmanager
def tracing_timer(tick: Tick, scope: StudentScope) -> Iterator[None]:
    """Call `tick` every few thousand lines. It is slow, but a browser has no signals or threads."""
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
