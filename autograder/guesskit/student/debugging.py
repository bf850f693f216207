"""Help a student to debug a function: try its step checks, or record a call line by line."""

import builtins
import inspect
import random
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from linecache import getlines
from types import ModuleType
from typing import Any

from guesskit.checking.api.link import Link
from guesskit.checking.api.student_code import StudentCode
from guesskit.checking.backends.in_process import KernelConnection
from guesskit.checking.backends.kernel import history
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import RecordedReference
from guesskit.course import source
from guesskit.course.given import given_modules, load_given
from guesskit.course.lessons.step_checks import STEPS_FILE
from guesskit.course.model import Course, Exercise, Stage
from guesskit.feedback.reruns import trace_from
from guesskit.reports.notebook import StepReport
from guesskit.results.records import Evidence, Trace
from guesskit.runtime.protocol import RunLimits
from guesskit.runtime.runner import Runner
from guesskit.runtime.tracing import Tracer
from guesskit.runtime.watchdog import Stop


def try_steps(
    pack: Course, stage: Stage, name: str, last: int, namespace: dict[str, Any]
) -> StepReport:
    """Run a function's step checks up to number `last`, and stop at the first that fails."""
    exercise = next((e for e in stage.exercises if e.name == name), Exercise(name, 0))
    reference, ran = RecordedReference(pack, stage), history(namespace)
    names = ran.graph.involved(name) if name in ran.graph.bound else None
    connection = KernelConnection(namespace, ran, reference, names)
    link = Link(connection, stage, exercise, pack.limits_for(exercise), reference)
    passed, failure = 0, None
    with given_modules(pack), closing(link):
        steps = source.run_into(ModuleType("steps"), pack.stage_file(stage, STEPS_FILE)).STEPS[name]
        checks = source.run_into(ModuleType("checks"), pack.stage_file(stage, "checks.py"))
        for step in steps[:last]:
            link.begin(step.__name__, hidden=False)
            try:
                step(StudentCode(link), checks)
            except AssertionError as err:
                failure = err.evidence if isinstance(err, Failure) else Evidence(reason=str(err))
                break
            finally:
                link.end()
            passed += 1
    rules = vars(load_given(pack, stage))
    titles = [" ".join((inspect.getdoc(step) or "").split()).format_map(rules) for step in steps]
    return StepReport(name, titles, passed, failure, name in stage.exercise_names)


def exercises_used(stage: Stage, name: str, namespace: dict[str, Any]) -> list[str]:
    """Return the stage's other exercises on which the student's function `name` depends."""
    involved = history(namespace).graph.involved(name)
    return [other for other in stage.exercise_names if other in involved and other != name]


def record_call(
    function: Callable[..., object], arguments: tuple[Any, ...], named: dict[str, Any]
) -> tuple[Trace | None, str]:
    """Call a function and return its trace, with a sentence to show if the call did not finish."""
    runner = Runner(getattr(function, "__globals__", {}))
    env, ask, real = runner.env, builtins.input, sys.stdout
    tracer, ending = Tracer(runner.scope, env), ""

    def keyboard(prompt: str) -> str:
        """Show what was printed and let the student type, with the time limit paused."""
        real.write(env.stdout.take())
        screen, sys.stdout = sys.stdout, real
        runner.watchdog.paused = True
        try:
            entry = ask(prompt)
        finally:
            sys.stdout, runner.watchdog.paused = screen, False
        env.stdout.write(prompt)
        env.stdout.take()
        return entry

    env.keyboard, env.seeder.uses_real_clock = keyboard, True
    seed = random.SystemRandom().getrandbits(30)
    env.clear(100_000)
    with runner.running(RunLimits()), tracer.recording(), suppress(SystemExit):
        env.seeder.start(seed)
        try:
            function(*arguments, **named)
        except (Stop, KeyboardInterrupt):
            ending = "It had not ended, so it was stopped."
        except Exception as error:
            ending = f"It stopped with `{type(error).__name__}: {error}`."
    return trace_from(tracer.record(), getlines, lambda *_: ("", "")), ending
