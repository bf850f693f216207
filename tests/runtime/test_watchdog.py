"""Each way of watching stops an endless loop, and leaves the process as it was."""

import builtins
import marshal
import random
import sys
import time

import pytest

from guesskit.runtime import watchdog
from guesskit.runtime.protocol import CallBatch, RunLimits
from guesskit.runtime.runner import Runner

LIMITS = RunLimits(call_seconds=0.1, rule_seconds=5, output_kb=10)
STUBBORN = """
from time import sleep
calls = []
def inner():
    while True:
        try:
            while True:
                sleep(60)
        except:
            pass
def stubborn():
    calls.append(1)
    while True:
        try:
            inner()
        except BaseException:
            continue
"""
WAYS = {
    "timer": lambda tick, scope: watchdog.signal_timer(tick),
    "thread": lambda tick, scope: watchdog.thread_timer(tick),
    "tracing": watchdog.tracing_timer,
}


@pytest.mark.parametrize("way", [way for way in WAYS if way != "timer" or sys.platform != "win32"])
def test_an_endless_loop_is_stopped_and_nothing_is_left_changed(monkeypatch, way):
    monkeypatch.setattr(watchdog, "best_timer", WAYS[way])
    namespace = {}
    exec(STUBBORN, namespace)
    before = (
        sys.stdout,
        builtins.input,
        time.sleep,
        random.seed,
        sys.gettrace(),
        random.getstate(),
    )
    request = CallBatch("stubborn", marshal.dumps([()]), 0, names=["calls"], limits=LIMITS)

    runner = Runner(namespace)
    reply = runner.handle(request)
    runner.reset()

    problem = reply.outcomes[0].problem
    assert problem.kind == "time"
    assert [function for _, _, function in problem.stack] == ["inner", "stubborn"]
    after = (sys.stdout, builtins.input, time.sleep, random.seed, sys.gettrace(), random.getstate())
    assert after == before
    assert (namespace["calls"], namespace["sleep"]) == ([], time.sleep)
