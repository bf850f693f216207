"""Record student code line by line, with its variables and what is printed and typed.

A long run is shortened. Each line is recorded at most 8 times in a call, and each function at most
8 times between two typed lines. Of the steps that remain, the first and the last ones are kept.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any

from guesskit.runtime.environment import StudentEnvironment
from guesskit.runtime.problems import stack_entry
from guesskit.runtime.protocol import RecordedFunction, RecordedStep, RecordedTrace
from guesskit.runtime.scope import StudentScope, safe_repr

_MAX_REPEATS, _FIRST_STEPS, _LAST_STEPS = 8, 40, 200
_MAX_VARIABLES, _MAX_PRINTED = 20, 2000
_COMPREHENSIONS = ("comp>", "expr>")


class Tracer:
    """A tracer records the steps of the student code that runs inside `recording()`."""

    def __init__(self, scope: StudentScope, env: StudentEnvironment) -> None:
        self._scope, self._env = scope, env
        self._calls, self._has_skipped = 0, False
        self._functions: dict[tuple[str, int, str], RecordedFunction] = {}
        self.restart()

    def restart(self) -> None:
        """Forget the steps so far. When several games are played, only the last is recorded."""
        self._steps: list[RecordedStep] = []
        self._output: list[list[str]] = []
        self._printed = ""
        self._repeats: dict[object, int] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        stdout, self._outer_trace = self._env.stdout, sys.gettrace()
        write = stdout.write

        def tee(text: str) -> int:
            self._printed = (self._printed + text)[-_MAX_PRINTED:]
            return write(text)

        vars(stdout)["write"], self._env.on_entry = tee, self._on_entry
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(self._outer_trace)
            del vars(stdout)["write"]
            self._env.on_entry = None

    def record(self) -> RecordedTrace:
        return RecordedTrace(list(self._functions.values()), self._steps, self._flush_output())

    def _flush_output(self) -> list[list[str]]:
        if self._printed:
            self._output.append([self._printed])
            self._printed = ""
        return self._output

    def _on_entry(self, entry: str) -> None:
        self._output.append([self._printed, entry])
        self._printed = ""
        self._repeats.clear()

    def _should_record(self, key: object) -> bool:
        """Count one more run of a line or a function, and return whether it is within the limit."""
        if (repeats := self._repeats.get(key, 0)) == _MAX_REPEATS:
            self._has_skipped = True
            return False
        self._repeats[key] = repeats + 1
        return True

    def _on_call(self, frame: FrameType, event: Any, argument: object) -> Any:
        # In a browser the watchdog is a trace function too, so it must still get every event.
        outer, code = self._outer_trace and self._outer_trace(frame, event, argument), frame.f_code
        is_wanted = self._scope.owns(frame.f_globals) and not code.co_name.endswith(_COMPREHENSIONS)
        if not (is_wanted and self._should_record(code)):
            return outer
        self._calls += 1
        call, is_raising = self._calls, False

        def on_line(frame: FrameType, event: Any, argument: Any) -> Any:
            nonlocal is_raising
            if outer:
                outer(frame, event, argument)
            if event == "line":
                is_raising = False
                if self._should_record((call, frame.f_lineno)):
                    self._add_step(frame, call)
            elif event == "exception":
                is_raising = True
                if issubclass(argument[0], Exception) and argument[0] is not StopIteration:
                    self._add_step(frame, call, raises=argument[0].__name__)
            elif event == "return" and not is_raising and code.co_name != "<module>":
                self._add_step(frame, call, returns=safe_repr(argument, self._scope))
            return on_line

        return on_line

    def _add_step(
        self, frame: FrameType, call: int, returns: str | None = None, raises: str | None = None
    ) -> None:
        code = frame.f_code
        if (key := (code.co_filename, code.co_firstlineno, code.co_name)) not in self._functions:
            lines = [line for *_, line in code.co_lines() if line] or [code.co_firstlineno]
            self._functions[key] = RecordedFunction(key[0], code.co_name, min(lines), max(lines))
        line = frame.f_lineno or stack_entry(frame, frame.f_lasti)[1]
        place = [*self._functions].index(key), call, line
        state = self._variables(frame), len(self._flush_output()), self._has_skipped
        self._steps.append(RecordedStep(*place, *state, returns, raises))
        self._has_skipped = False
        if len(self._steps) > _FIRST_STEPS + _LAST_STEPS:
            del self._steps[_FIRST_STEPS]
            self._steps[_FIRST_STEPS].skipped = True

    def _variables(self, frame: FrameType) -> dict[str, str]:
        """Return a frame's locals and the globals that it uses, without constants and functions."""
        names = frame.f_globals
        used = {n: names[n] for n in frame.f_code.co_names if n in names and not n.isupper()}
        local = {} if frame.f_locals is names else frame.f_locals
        values = [
            (name, value)
            for name, value in {**local, **used, **local}.items()  # Locals come first, and win.
            if not (callable(value) or type(value) is ModuleType or name.startswith("__"))
        ]
        return {name: safe_repr(value, self._scope) for name, value in values[:_MAX_VARIABLES]}
