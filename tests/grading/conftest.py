import json
import subprocess
import sys

import pytest

from grading.made_up import Notebooks
from reuse import preload_workers


@pytest.fixture(autouse=True)
def preloaded_workers(monkeypatch):
    preload_workers(monkeypatch)


@pytest.fixture(scope="session")
def notebooks(course):
    return Notebooks(course)


@pytest.fixture(scope="session")
def guesskit():
    """Run the real command."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "guesskit", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def results():
    """A folder's results.json, by student. Each must have one entry."""

    def read(out):
        submissions = json.loads((out / "results.json").read_bytes())["submissions"]
        by_student = {submission["student"]: submission for submission in submissions}
        assert len(by_student) == len(submissions)
        return by_student

    return read
