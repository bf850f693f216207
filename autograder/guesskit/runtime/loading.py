"""Run the student's program from the top, so that each of its statements fails alone."""

import builtins
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from guesskit.runtime.execution import begin_cell, end_cell
from guesskit.runtime.problems import describe_file, problem_from
from guesskit.runtime.protocol import CodeStep, Load, LoadReply, Problem
from guesskit.runtime.runner import Runner
from guesskit.runtime.scope import Namespace, StudentScope
from guesskit.runtime.watchdog import clock

_MORE_OUTPUT = 10  # A statement may print far more than a call, such as a table of all codes.
_MAX_KEPT_OUTPUT = 20_000  # A game's transcript begins with at most this many characters.
_PATH_MODULES = ("pathlib", "genericpath")


def load_program(runner: Runner, request: Load, announce: Callable[[int], None]) -> LoadReply:
    """Run the request's steps, and report what failed and which exercises are written.

    `announce` is called with each step's index before it runs. A step that lacked a name is run
    again if a later step defines that name.
    """
    steps, limits, namespace = request.steps, request.limits, runner.scope.namespace
    watchdog, env = runner.watchdog, runner.env
    problems: dict[int, Problem] = {}
    missed, started, printed = [""] * len(steps), clock(), list[str]()
    env.keyboard = lambda prompt: watchdog.stop("input")

    def run(index: int) -> None:
        step, left = steps[index], request.total_seconds - (clock() - started)
        watchdog.start_call(min(step.seconds, max(left, limits.call_seconds / 4)))
        announce(index)
        env.clear(limits.output_kb * 1000 * _MORE_OUTPUT)
        misses.clear()
        problem = value = None
        if step.cell is not None:
            begin_cell(namespace, step.cell)
        try:
            value = runner.run_statement(step.code)
        except BaseException as error:
            problem = watchdog.release() or problem_from(error, runner.scope)
        if step.ends_cell:
            end_cell(namespace, value)
        problems.pop(index, None)
        if problem := watchdog.release() or problem:
            problems[index] = problem
        elif misses:
            missed[index] = misses[0]
        printed.append(env.stdout.take()[-_MAX_KEPT_OUTPUT:])
        for name in request.exercises:
            if callable(function := namespace.get(name)):
                runner.remembered[name] = function

    with _noting_misses(runner.scope) as misses:
        runner.lending.install()
        settled, settled_seconds = 0, 0.0
        random_state = env.seeder.get_state() if request.measure else None
        for index in range(len(steps)):
            run(index)
            asked = index in problems and problems[index].kind == "input"
            is_measured = request.measure and settled == index
            if is_measured and not asked and env.seeder.get_state() == random_state:
                settled, settled_seconds = index + 1, clock() - started
        # A statement may stand above what it needs, if the student ran the cells in another order.
        for _ in range(len(problems)):
            for index in _steps_to_retry(steps, problems, namespace):
                run(index)
    runner.load_output = "".join(printed)[-_MAX_KEPT_OUTPUT:]
    definitions = {name: runner.describe(name, kind) for name, kind in request.exercises.items()}
    return LoadReply(list(problems.items()), missed, definitions, settled, settled_seconds)


def _steps_to_retry(
    steps: list[CodeStep], problems: dict[int, Problem], defined: Namespace
) -> list[int]:
    """List the steps that lacked a name which exists now, unless a later step has replaced them."""

    def is_replaced(index: int) -> bool:
        later = [step for i, step in enumerate(steps) if i > index and i not in problems]
        return any(set(steps[index].binds) & set(step.binds) for step in later)

    return [i for i, problem in problems.items() if problem.name in defined and not is_replaced(i)]


@contextmanager
def _noting_misses(scope: StudentScope) -> Iterator[list[str]]:
    """Note the files and packages that student code looks for in vain, even if it goes on."""
    misses: list[str] = []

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
                    misses.append(describe_file(error.filename, scope))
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
