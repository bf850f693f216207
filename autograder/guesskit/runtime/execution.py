"""Run notebook cells as a Jupyter kernel does, with its history of inputs and outputs."""

import builtins
import inspect
import linecache
import os
import re
import sys
from types import CodeType, SimpleNamespace
from typing import TYPE_CHECKING

from guesskit.program.syntax import CAPTURE
from guesskit.runtime import figures
from guesskit.runtime.cheat_detector import detector_of
from guesskit.runtime.environment import run_if_coroutine
from guesskit.runtime.problems import problem_from
from guesskit.runtime.protocol import CellReply, RunCell
from guesskit.runtime.scope import Namespace

if TYPE_CHECKING:
    from guesskit.runtime.runner import Runner

_MAX_SHOWN = 2000
_LAST_VALUES = ("_", "__", "___")
_DISPLAYED: list[object] = []  # The running cell has displayed these.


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
    """Do what a kernel does after a cell has run: add its value, unless None, to `Out` and `_`."""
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
    figures.show(value)
    figures.show_all()


def remember_source(file: str, text: str) -> None:
    """Let tracebacks and `inspect.getsource` find a cell's lines."""
    linecache.cache[file] = len(text), None, f"{text}\n".splitlines(keepends=True), file


def run_cell(runner: "Runner", request: RunCell) -> CellReply:
    """Run one cell. Its random draws go on from where the previous cell's ended."""
    seeder = runner.env.seeder
    seeder.uses_real_clock = True
    with runner.calling(request.limits):
        if runner.random_state:
            seeder.set_state(runner.random_state)
        else:
            seeder.start(0)
        with figures.recording(request.keeps_figures) as shown:
            reply = _run_cell(runner, request)
        reply.figures = shown
        runner.random_state = seeder.get_state()
    return reply


def _run_cell(runner: "Runner", request: RunCell) -> CellReply:
    scope, watchdog, names = runner.scope, runner.watchdog, runner.scope.namespace
    text, pieces, reply, value = request.text, request.code, CellReply(), None
    remember_source(request.file, text)
    begin_cell(names, "" if request.hides_text else text)
    history, number = names["_ih"], len(names["_ih"]) - 1
    _DISPLAYED.clear()
    for module in filter(None, [builtins, sys.modules.get("IPython.display")]):
        vars(module)["display"] = _display  # `StudentEnvironment` puts the usual one back.
    if request.watch:
        os.environ["NBGRADER_EXECUTION"] = "autograde"
        pieces = list(map(detector_of(scope).bind, pieces)) if request.is_test else pieces
        detector_of(scope).begin(request.file, request.watch)
    try:
        for code in pieces:
            value = run_code(code, names)
        if value is not None and request.is_test:
            reply.result = repr(value)[:_MAX_SHOWN]
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        reply.problem = watchdog.release() or problem_from(error, scope)
    reply.problem = watchdog.release() or reply.problem
    errors = runner.env.stderr.take()
    if request.watch:
        reply.findings = detector_of(scope).end()
        remember_source(request.file, text)
    if request.hides_text:
        history[number:], names[f"_i{number}"] = [text], text
    if capture := CAPTURE.match(text):
        errors = _capture(capture, names, runner.env.stdout.take(), errors)
    end_cell(names, value)
    reply.errors = errors[-_MAX_SHOWN:]
    return reply


def _display(*shown: object, **options: object) -> None:
    """Keep what a cell displays. As in a kernel, it does not go to `sys.stdout`."""
    _DISPLAYED.extend(shown)
    for value in shown:
        figures.show(value)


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
    """This stands in for the object that IPython's `%%capture` makes."""

    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)

    __call__ = show

    def __str__(self) -> str:
        return str(self.stdout)
