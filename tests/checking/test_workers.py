"""A job that goes wrong costs no other job its result, and no worker outlives its run."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from checking.worker_tasks import CountsItsCopies, identify, obey
from course_kit import make_course
from guesskit._util.errors import GuesskitError
from guesskit.checking.workers import WorkerPool, run_in_parallel

pytestmark = pytest.mark.slow

CHECKS = '@exercise("f")\ndef test_f(student):\n    "f"\n    assert student.f()'
KILLED_MIDWAY = """
import os, pickle, signal, sys
from checking.worker_tasks import obey
from guesskit.checking.workers import run_in_parallel

for _ in run_in_parallel(pickle.load(sys.stdin.buffer), obey, ["a", "hang"], 1, max):
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def run(tmp_path):
    course = make_course(tmp_path, {"f": 1}, "def f(): return 1", CHECKS)
    before = set(multiprocessing.active_children())
    yield lambda jobs, count: dict(run_in_parallel(course, obey, jobs, count, lambda _, why: why))
    assert set(multiprocessing.active_children()) <= before


def test_a_crash_or_a_kill_costs_only_that_job(run):
    assert run(["raise", "a", "die", "b"], 1) == {
        "raise": "ValueError: odd file",
        "a": "A",
        "die": "its process was killed",
        "b": "B",
    }


def test_a_worker_lasts_from_task_to_task_and_is_sent_each_task_once(tmp_path):
    course = make_course(tmp_path, {"f": 1}, "def f(): return 1", CHECKS)
    first, second = CountsItsCopies(), CountsItsCopies()
    with closing(WorkerPool(course, 1)) as pool:
        runs = [dict(pool.run(partial(identify, data), "abc", max)) for data in (first, second)]
    assert runs[0] == runs[1] and isinstance(runs[0]["c"], int)
    assert (first.copies, second.copies) == (1, 1)


def test_a_worker_that_starts_early_verifies_the_stages_that_are_named_later(tmp_path):
    course = make_course(tmp_path, {"f": 1}, "def f(): return 0", CHECKS)
    with closing(WorkerPool(course, 1)) as pool:
        pool.start()
        pool.stages = course.graded_stages
        with pytest.raises(GuesskitError, match="the reference fails"):
            list(pool.run(obey, ["a"], max))


def test_a_fault_in_the_course_stops_even_a_busy_worker(run):
    with pytest.raises(GuesskitError, match="The course is at fault"):
        run(["hang", "bad course"], 2)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL.")
def test_a_killed_run_leaves_no_worker_and_no_warning(tmp_path):
    course = make_course(tmp_path, {"f": 1}, "def f(): return 1", CHECKS)
    ended = subprocess.run(  # It returns only when every worker has closed its output.
        [sys.executable, "-c", KILLED_MIDWAY],
        input=pickle.dumps(course),
        cwd=Path(__file__).parents[1],
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert (ended.returncode, ended.stderr) == (-signal.SIGKILL, b"")
