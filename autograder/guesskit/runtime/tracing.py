"""Record student code line by line: the variables that change, and what is printed and typed.

A long run is cut to what matters. A line is recorded only so often in one call, a function only so
often between two entries, and of what is left the beginning and the end are kept.
"""

import sys
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any

from guesskit.runtime.environment import StudentEnvironment
from guesskit.runtime.scope import StudentScope, safe_repr

_TIMES_A_LINE, _TIMES_A_FUNCTION = 8, 8
_FIRST, _LAST = 40, 200
_MOST_VARIABLES, _MOST_PRINTED = 20, 2000


class Tracer:
    def __init__(self, scope: StudentScope, env: StudentEnvironment) -> None:
        self._home, self._env = scope, env
        self._first: list[dict[str, Any]] = []
        self._last: deque[dict[str, Any]] = deque()
        self._output: list[list[str]] = []  # each piece: what was printed, and then typed
        self._printed = ""
        self._times: Counter[object] = Counter()
        self._calls, self._has_skipped = 0, False
        self._functions: dict[tuple[str, int, str], list[Any]] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        screen, self._usual = self._env.stdout, sys.gettrace()
        write = screen.write

        def tee(text: str) -> int:
            self._printed = (self._printed + text)[-_MOST_PRINTED:]
            return write(text)

        vars(screen)["write"], self._env.on_entry = tee, self._on_entry
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(self._usual)
            del vars(screen)["write"]
            self._env.on_entry = None

    def restart(self) -> None:
        """Only the last of several games is wanted."""
        self._first, self._last, self._output, self._printed = [], deque(), [], ""
        self._times.clear()

    def record(self) -> dict[str, Any]:
        steps = [*self._first, *self._last]
        used = {step["function"] for step in steps}
        functions = {str(n): f for n, f in enumerate(self._functions.values()) if n in used}
        return {"steps": steps, "functions": functions, "output": self._pieces()}

    def _pieces(self) -> list[list[str]]:
        if self._printed:
            self._output.append([self._printed])
            self._printed = ""
        return self._output

    def _on_entry(self, entry: str) -> None:
        self._output.append([self._printed, entry])
        self._printed = ""
        self._times.clear()

    def _on_call(self, frame: FrameType, event: Any, argument: object) -> Any:
        usual, code = self._usual and self._usual(frame, event, argument), frame.f_code
        if not self._home.owns(frame.f_globals) or code.co_name.endswith(("comp>", "expr>")):
            return usual
        self._times[code] += 1
        if self._times[code] > _TIMES_A_FUNCTION:
            self._has_skipped = True
            return usual
        self._calls += 1
        call, is_raising = self._calls, False

        def on_line(frame: FrameType, event: Any, argument: Any) -> Any:
            nonlocal is_raising
            if usual:
                usual(frame, event, argument)
            if event == "line":
                is_raising = False
                self._times[call, frame.f_lineno] += 1
                if self._times[call, frame.f_lineno] > _TIMES_A_LINE:
                    self._has_skipped = True
                else:
                    self._add(frame, call)
            elif event == "exception":
                is_raising = True
                if issubclass(argument[0], Exception) and argument[0] is not StopIteration:
                    self._add(frame, call, raises=argument[0].__name__)
            elif event == "return" and not is_raising and code.co_name != "<module>":
                self._add(frame, call, returns=safe_repr(argument, self._home))
            return on_line

        return on_line

    def _add(self, frame: FrameType, call: int, **ending: str) -> None:
        code = frame.f_code
        if (key := (code.co_filename, code.co_firstlineno, code.co_name)) not in self._functions:
            lines = [line for *_, line in code.co_lines() if line] or [code.co_firstlineno]
            self._functions[key] = [code.co_filename, code.co_name, min(lines), max(lines)]
        step = {
            "function": [*self._functions].index(key),
            "call": call,
            "line": frame.f_lineno or 0,
            "variables": self._variables(frame),
            "output": len(self._pieces()),
            "skipped": self._has_skipped,
        }
        self._has_skipped = False
        (self._first if len(self._first) < _FIRST else self._last).append(step | ending)
        if len(self._last) > _LAST:
            self._last.popleft()
            self._last[0]["skipped"] = True

    def _variables(self, frame: FrameType) -> dict[str, str]:
        """Its own, and the global ones that it names. Constants and functions are left out."""
        names = frame.f_globals
        used = {n: names[n] for n in frame.f_code.co_names if n in names and not n.isupper()}
        own = {} if frame.f_locals is names else frame.f_locals
        values = [
            (name, value)
            for name, value in {**own, **used, **own}.items()
            if not (callable(value) or type(value) is ModuleType or name.startswith("__"))
        ]
        return {name: safe_repr(value, self._home) for name, value in values[:_MOST_VARIABLES]}
