import json
import multiprocessing
from types import SimpleNamespace

import pytest

from command_server import run_module
from guesskit.checking import workers
from guesskit.instructor import result_cache
from instructor import weeks
from instructor.desk import Desk
from instructor.made_up import Notebooks


def preload_workers(patch):
    """Workers fork from a process that has done their imports. The real command spawns them."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            ["guesskit.checking.grade", "guesskit.instructor.grade_class"]
        )
        patch.setattr(workers, "multiprocessing", SimpleNamespace(get_context=lambda _: context))


@pytest.fixture
def preloaded_workers(monkeypatch):
    preload_workers(monkeypatch)


@pytest.fixture(scope="session")
def notebooks(course):
    return Notebooks(course)


@pytest.fixture(scope="session")
def guesskit():
    """Run the real command. It seeks no repairs, which have tests of their own."""

    def run(*arguments, code=0, **options):
        arguments += ("--no-repairs",) if arguments[0] in ("grade", "regrade") else ()
        done = run_module("guesskit", *arguments, **options)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def results():
    """Return a function that reads a folder's results.json by student, one entry for each."""

    def read(out):
        submissions = json.loads((out / "results.json").read_bytes())["submissions"]
        by_student = {submission["student"]: submission for submission in submissions}
        assert len(by_student) == len(submissions)
        return by_student

    return read


@pytest.fixture(scope="session")
def known_results(tmp_path_factory):
    """Return a `grade_jobs` that knows the real grader's result for each of `weeks.work`."""
    with pytest.MonkeyPatch.context() as patch:
        preload_workers(patch)
        return weeks.grade_each_program_once(tmp_path_factory.mktemp("weeks"))


@pytest.fixture
def graded_before(known_results, preloaded_workers, monkeypatch):
    """A program is really graded once, for all the tests that play a term."""
    monkeypatch.setattr(result_cache, "grade_jobs", known_results)


@pytest.fixture
def desk(graded_before, tmp_path):
    return Desk(tmp_path)
