"""Run code whole, as Python does: a program from its command line, or one cell of a notebook."""

import builtins
import inspect
import linecache
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from guesskit.program.syntax import CAPTURE
from guesskit.runtime.cheat_detector import detector_of
from guesskit.runtime.environment import StudentEnvironment, run_if_coroutine
from guesskit.runtime.problems import problem_from
from guesskit.runtime.scope import Message, Namespace, StudentScope
from guesskit.runtime.watchdog import Watchdog

_MOST_SHOWN = 2000
_LAST_VALUES = ("_", "__", "___")
_DISPLAYED: list[object] = []  # The running cell has displayed these.


@contextmanager
def as_main(scope: StudentScope, argv: list[str]) -> Iterator[None]:
    """Temporarily replace `__main__` and `sys.argv`, and unload the student's modules."""
    main, loaded = ModuleType("__main__"), {name: sys.modules[name] for name in scope.modules()}
    main.__file__ = str(Path(argv[0]).absolute())
    usual = scope.namespace, sys.modules["__main__"], sys.argv
    if "get_ipython" in scope.namespace:
        vars(main)["get_ipython"] = scope.namespace["get_ipython"]
    scope.forget_modules()
    scope.namespace, sys.modules["__main__"], sys.argv = vars(main), main, argv
    try:
        yield
    finally:
        vars(main).clear()  # a file that it left open is closed now, as it would be on exit
        scope.forget_modules()
        scope.namespace, sys.modules["__main__"], sys.argv = usual
        sys.modules.update(loaded)


def run_program(steps: list[Any], scope: StudentScope, game: Message) -> None:
    """Its exit status goes into `game`. As in a terminal, errors show among the output."""
    with redirect_stderr(sys.stdout):
        try:
            for code in steps:
                run_code(code, scope.namespace)
            game["status"] = 0
        except SystemExit as end:
            is_number = end.code is None or isinstance(end.code, int)
            game["status"] = int(end.code or 0) % 256 if is_number else 1
            if not is_number:
                print(end.code)


def run_code(code: CodeType, namespace: Namespace) -> object:
    """Run code that may have a top-level `await`. Return its value, if it is an expression."""
    value = eval(code, namespace)
    return run_if_coroutine(value) if code.co_flags & inspect.CO_COROUTINE else value


def begin_cell(namespace: Namespace, text: str) -> None:
    """Do what a kernel does before a cell runs: add its text to `In`, `_i` and the like."""
    if not isinstance(namespace.get("_ih"), list):
        history, shown = [""], dict[int, object]()
        start = {"In": history, "Out": shown, **dict.fromkeys(_LAST_VALUES, "")}
        namespace.update({**start, **namespace, "_ih": history, "_oh": shown})
        namespace["__builtins__"] = namespace["__builtin__"] = builtins
    history, text = namespace["_ih"], text.rstrip("\n")
    namespace.update(zip(("_i", "_ii", "_iii"), [*history[::-1], "", ""], strict=False))
    namespace[f"_i{len(history)}"] = text
    history.append(text)


def end_cell(namespace: Namespace, value: object) -> None:
    """Record a cell's value in the output history, as a Jupyter kernel does.

    `value` is None if the cell shows no value.
    """
    shown = namespace.setdefault("_oh", {})
    if value is not None and value is not shown:
        last = [*reversed(shown.values()), "", "", ""]
        # Once the user has bound one of these names, a kernel leaves all three alone.
        if all(namespace.get(n, old) is old for n, old in zip(_LAST_VALUES, last, strict=False)):
            namespace.update(zip(_LAST_VALUES, [value, *last], strict=False))
        number = max(len(namespace.get("_ih", ())) - 1, max(shown, default=0) + 1)
        namespace[f"_{number}"] = shown[number] = value
    # The next cell warns afresh, and draws in a figure of its own.
    namespace.pop("__warningregistry__", None)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def remember_source(file: str, text: str) -> None:
    """Let tracebacks and `inspect.getsource` find a cell's lines."""
    linecache.cache[file] = len(text), None, f"{text}\n".splitlines(keepends=True), file


def run_cell(request: Message, env: StudentEnvironment, watchdog: Watchdog) -> Message:
    """Run a cell's steps up to the first error. The last step gives the cell's value."""
    scope, (file, text), steps = watchdog.scope, request["source"], request["steps"]
    names, orders = scope.namespace, request.get("watch")
    remember_source(file, text)
    begin_cell(names, "" if request.get("hides_text") else text)
    history, number = names["_ih"], len(names["_ih"]) - 1
    _DISPLAYED.clear()
    for module in filter(None, [builtins, sys.modules.get("IPython.display")]):
        vars(module)["display"] = _display  # `StudentEnvironment` puts the usual one back.
    if orders:
        os.environ["NBGRADER_EXECUTION"] = "autograde"
        steps = list(map(detector_of(scope).bind, steps)) if request["is_test"] else steps
        detector_of(scope).begin(file, orders)
    reply: Message = {}
    value = None
    try:
        for code in steps:
            value = run_code(code, names)
        if value is not None and request.get("is_test"):
            reply["result"] = repr(value)[:_MOST_SHOWN]
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        reply["problem"] = watchdog.release() or problem_from(error, scope)
    if stopped := watchdog.release():
        reply["problem"] = stopped
    errors = env.stderr.take()
    if orders:
        reply |= detector_of(scope).end()
        remember_source(file, text)
    if request.get("hides_text"):
        history[number:], names[f"_i{number}"] = [text], text
    if capture := CAPTURE.match(text):
        errors = _capture(capture, names, env.stdout.take(), errors)
    end_cell(names, value)
    return {**reply, "errors": errors[-_MOST_SHOWN:]}


def _display(*shown: object, **options: object) -> None:
    """Keep what a cell displays. As in a kernel, it does not go to `sys.stdout`."""
    _DISPLAYED.extend(shown)


def _capture(magic: re.Match[str], names: Namespace, printed: str, errors: str) -> str:
    """Bind the variable of a `%%capture` line. Return the text that still goes to stderr."""
    takes = {part: f"--no-{part}" not in magic[0] for part in ("stdout", "stderr", "display")}
    if magic[1]:
        displayed = _DISPLAYED if takes["display"] else []
        names[magic[1]] = _Captured(
            stdout=printed if takes["stdout"] else "",
            stderr=errors if takes["stderr"] else "",
            outputs=[SimpleNamespace(data={"text/plain": repr(item)}) for item in displayed],
        )
    return "" if takes["stderr"] else errors


class _Captured(SimpleNamespace):
    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)

    __call__ = show

    def __str__(self) -> str:
        return str(self.stdout)
