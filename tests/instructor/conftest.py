import json
import subprocess
import sys
from itertools import product

import pytest

from guesskit.checking import workers
from guesskit.gradebook.fingerprint import course_digest
from guesskit.instructor import result_cache
from guesskit.instructor.grade_class import grade
from instructor import weeks
from instructor.desk import Desk
from instructor.made_up import Notebooks, write_folder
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


@pytest.fixture(scope="session")
def known_results(tmp_path_factory):
    """What the real grader gives each program of `weeks.work`, by the course's fingerprint."""
    folder, known = tmp_path_factory.mktemp("weeks"), {}

    def grade_jobs(course, jobs, *options):
        jobs = list(jobs)
        prints = {j.stage: course_digest(course, course.stage(j.stage)) for j in jobs}
        new = [job for job in jobs if (prints[job.stage], job.key) not in known]
        for job, results in workers.grade_jobs(course, new, *options) if new else ():
            known[prints[job.stage], job.key] = results
        return ((job, known[prints[job.stage], job.key]) for job in jobs)

    files = {
        f"{week}-{level}-{repeats}.py": weeks.work(week, level, repeats)
        for week, level, repeats in product((1, 2, 3, 4), range(1, 6), (False, True))
    }
    with pytest.MonkeyPatch.context() as patch:
        preload_workers(patch)
        patch.setattr(result_cache, "grade_jobs", grade_jobs)
        for harder in ((), (1,)):
            course = weeks.write_course(folder / "course", 4, harder=harder)
            grade(course, write_folder(folder / "class", files), folder / "out")
    return grade_jobs


@pytest.fixture
def graded_before(known_results, monkeypatch):
    """A program is really graded once, for all the tests that play a term."""
    monkeypatch.setattr(result_cache, "grade_jobs", known_results)


@pytest.fixture
def desk(graded_before, tmp_path):
    return Desk(tmp_path)
