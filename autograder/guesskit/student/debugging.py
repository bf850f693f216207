"""Record a call of a student's function line by line, for `step_through`."""

import builtins
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from linecache import getlines
from typing import Any

from guesskit.feedback.reruns import trace_from
from guesskit.results.records import Trace
from guesskit.runtime.protocol import RunLimits
from guesskit.runtime.runner import Runner
from guesskit.runtime.tracing import Tracer
from guesskit.runtime.watchdog import Stop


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
