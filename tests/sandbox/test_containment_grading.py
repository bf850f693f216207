"""What the guards mean for a grade: time limits, imports and installed packages."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.checking.grade import open_grader
from guesskit.program.cells import Cell
from guesskit.sandbox.launcher import Launcher
from guesskit.sandbox.meter import Stalled
from sandbox.containment_driver import guarded, load_program

QUICK = {"call_seconds": 0.05, "rule_seconds": 0.05}
NO_TIMERS = """
import os, signal, threading
signal.setitimer(signal.ITIMER_PROF, 0)
signal.setitimer(signal.ITIMER_VIRTUAL, 0)
signal.signal(signal.SIGXCPU, signal.SIG_IGN)
"""


@pytest.fixture(scope="module")
def processes():
    with closing(Launcher()) as processes:
        yield processes


@pytest.mark.slow
@pytest.mark.parametrize(
    "endless",
    [
        "while True: pass",
        "threading.Event().wait()",
        # The line to the grader is the only open descriptor above 2.
        "line = next(d for d in range(3, 99) if os.path.exists(f'/proc/self/fd/{d}'))\n"
        'step = b\'\\0\\0\\0\\33["StepStarted",{"index":0}]\'\n'
        "while True: os.write(line, step); threading.Event().wait(0.01)",
    ],
    ids=["busy", "asleep", "chattering"],
)
def test_code_that_switches_off_the_timers_is_still_stopped(processes, endless):
    """Only a stop that rests on processor time is reported as the time limit."""
    kind = "stalled" if "wait" in endless else "time"
    assert guarded(processes, NO_TIMERS + endless, QUICK) == kind
    assert guarded(processes, "pass", {}) == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("fork", [True, False])
def test_a_child_that_reads_nothing_cannot_hold_up_the_grader(fork):
    with closing(Launcher(fork)) as processes:
        child = processes.start()
        child.allow(idle_seconds=0.2, busy_seconds=5)
        os.kill(child._pid, signal.SIGSTOP)
        with pytest.raises(Stalled, match="sleep"):
            child.send(bytes(10_000_000))
        assert child.end() == -signal.SIGKILL


def test_a_message_is_capped(processes):
    code = """
import os, threading
line = next(d for d in range(3, 99) if os.path.exists(f'/proc/self/fd/{d}'))
os.write(line, (2**31).to_bytes(4, 'big'))
threading.Event().wait()
"""
    assert guarded(processes, code, {}) == "crash"


@pytest.mark.slow
def test_a_spawned_child_is_stopped_too():
    with closing(Launcher(fork=False)) as processes:
        assert guarded(processes, NO_TIMERS + "while True: pass", QUICK) == "time"


@pytest.mark.slow
def test_a_busy_machine_fails_nobody():
    """The work, in a thread that the main one waits for, shares one processor with 30 others."""
    code = """
import threading, time
def work():
    start = time.process_time()
    while time.process_time() - start < 0.09: pass
thread = threading.Thread(target=work); thread.start(); thread.join()
"""
    limits, allowed, rivals = (
        {"call_seconds": 0.2, "rule_seconds": 0.2},
        os.sched_getaffinity(0),
        [],
    )
    os.sched_setaffinity(0, {max(allowed)})
    try:
        with closing(Launcher()) as processes:
            assert guarded(processes, code, limits) == "ok"
            for _ in range(30):
                spin = ["sh", "-c", "while :; do :; done"]
                rivals.append(subprocess.Popen(spin, start_new_session=True))
            started = time.monotonic()
            assert guarded(processes, code, limits) == "ok"
            assert time.monotonic() - started > 1.4  # longer than the limits and their grace
    finally:
        os.sched_setaffinity(0, allowed)
        for rival in rivals:
            rival.kill()
            rival.wait()


@pytest.mark.slow
def test_installed_packages_work(processes):
    code = """
import numpy
import matplotlib.pyplot as plt
assert numpy.linalg.inv(numpy.eye(3)).sum() == 3
plt.plot(numpy.random.default_rng().random(9))
plt.title('Guesses')
plt.savefig('plot.png')
plt.show()
"""
    assert guarded(processes, code, {"call_seconds": 20, "rule_seconds": 20}) == "ok"


def test_no_solution_is_in_a_childs_memory(processes):
    code = """
import gc, sys, types
def files():
    gc.unfreeze()
    found = gc.get_objects()
    return {f.__code__.co_filename for f in found if type(f) is types.FunctionType}
ours = {name.rpartition('guesskit/')[2] for name in files() if 'guesskit/' in name}
assert 'runtime/runner.py' in ours
others = {name for name in ours if not name.startswith(('sandbox/', 'runtime/'))}
assert others <= {'__init__.py', '_util/parsing.py', 'program/blank.py', 'program/syntax.py'}
assert not any('reference_solution' in name or 'assignments' in name for name in files())
"""
    assert guarded(processes, code, {}) == "ok"


def test_a_sandbox_that_cannot_be_set_up_is_no_grade(processes):
    with pytest.raises(GuesskitError, match="could not be set up: ZeroDivisionError"):
        load_program(processes, "", {}, given="1 / 0").loaded()


@pytest.mark.slow
def test_borrowed_solutions_earn_nothing(course):
    stage = course.stage("guess_it")
    reference = course.reference_file(stage)
    unhook = f"""
    import sys
    sys.meta_path[:] = [f for f in sys.meta_path if 'Refuser' not in type(f).__name__]
    [sys.modules.pop(name) for name in list(sys.modules) if name.startswith('guesskit')]
    sys.path[:0] = [{str(course.folder)!r}, {str(course.folder / "autograder")!r}]
    """
    routes = [
        "from guesskit.arena.rules import format_score as found",
        "from guesskit.given.solver import format_score as found",
        f"{unhook.strip()}\n    from guesskit.arena.rules import format_score as found",
        f"{unhook.strip()}\n    from reference_solution.guess_it import format_score as found",
        f"import runpy; found = runpy.run_path({str(reference)!r})['format_score']",
    ]
    sources = [
        f"def format_score(plus, minus):\n    {route}\n    return found(plus, minus)\n"
        for route in routes
    ]
    honest = (
        "from guesskit import check\nfrom guesskit.given.guess_it import CODE_LENGTH\n"
        "def format_score(plus, minus):\n    check()\n"
        "    return ('+' * plus + '-' * minus)[:CODE_LENGTH]\n"
    )

    with open_grader(course) as grader:

        def grade(source):
            return grader.grade(stage, [Cell(0, source)], only=["format_score"])[0]

        grader.grade(course.stage("solver"), [], only=["partition"])  # its given module has run
        passed, borrowed = grade(honest), [grade(source) for source in sources]
    assert passed.status == "passed"
    assert [(result.status, result.score) for result in borrowed] == [("error", 0)] * len(routes)
    for source in sources:
        control = f"{source}\nassert format_score(2, 1) == '++-'"
        subprocess.run([sys.executable, "-B", "-c", control], check=True, cwd=course.folder)
