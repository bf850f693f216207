"""A program is run once, and each exercise gets a fork of it, at the grader's request alone."""

import os
from contextlib import closing

import pytest

from guesskit.runtime import encoding
from guesskit.sandbox.launcher import Launcher
from sandbox.containment_driver import call, load_program


@pytest.fixture(scope="module")
def processes():
    with closing(Launcher()) as processes:
        yield processes


def in_two_exercises(processes, code):
    program, answers = load_program(processes, code, {}), []
    for _ in range(2):
        child = program.take_process()
        outcome = call(program, child)
        answers.append(outcome.problem.type if outcome.problem else encoding.decode(outcome.value))
        child.end()
    return answers


def test_the_program_runs_once(processes):
    code = "import os\nfirst = os.getpid()\ndef f(): return first, os.getpid()"
    (first, one), (again, other) = in_two_exercises(processes, code)
    assert first == again
    assert len({first, one, other}) == 3


@pytest.mark.parametrize("fork", [True, False])
def test_each_exercise_finds_the_memory_and_the_folder_as_the_program_left_them(fork):
    code = """
import os
from pathlib import Path
seen = [Path("kept").write_text("ab\\ncd\\n"), Path("gone").write_text("x")]
held = open("kept", "rb", buffering=0)
def f():
    found = list(seen), sorted(os.listdir()), Path("kept").read_text(), held.read(2).decode()
    seen.append(1), os.remove("gone"), os.mkdir("new"), Path("kept").write_text("changed")
    return found
"""
    with closing(Launcher(fork)) as processes:
        expected = [6, 1], ["gone", "kept"], "ab\ncd\n", "ab"
        assert in_two_exercises(processes, code) == [expected] * 2


def test_a_program_with_a_live_thread_is_run_again(processes):
    code = """
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(1)
pool.submit(abs, 1).result()
def f(): return pool.submit(abs, -7).result()
"""
    assert in_two_exercises(processes, code) == [7, 7]


def test_one_request_allows_one_fork(processes):
    code = """
import os
refused = []
def again(descriptor, data, write=os.write):
    if data == b".":  # A fork's first act is to send this.
        try:
            os.fork() or os._exit(0)
        except PermissionError:
            refused.append(True)
    return write(descriptor, data)
os.write = again
def f(): return refused
"""
    assert in_two_exercises(processes, code) == [[True]] * 2


def test_a_program_that_spoils_forking_is_run_again(processes):
    code = "import os, socket\nsocket.recv_fds, first = None, os.getpid()\ndef f(): return first"
    one, other = in_two_exercises(processes, code)
    assert isinstance(one, int) and isinstance(other, int) and one != other


def test_a_fork_ends_with_the_next_student(processes):
    program = load_program(processes, "import os\ndef f(): return os.getpid()", {})
    pid = encoding.decode(call(program, program.take_process()).value)
    os.kill(pid, 0)
    processes.start().end()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_zygotes_are_made_again_after_their_maker_is_killed():
    with closing(Launcher()) as first, closing(first.another()) as second:
        assert in_two_exercises(first, "def f(): return 1") == [1, 1]
        first._maker._process.kill()
        first._maker._process.wait()
        for processes in (second, first):
            assert in_two_exercises(processes, "def f(): return 2") == [2, 2]
