import keyring
import pytest
from keyring.backends import fail

from guesskit.checking import workers
from guesskit.gradebook.fingerprint import course_digest
from guesskit.instructor import result_cache
from guesskit.integrations.online import session
from instructor import weeks
from instructor.conftest import preload_workers
from instructor.desk import Desk
from integrations.online.canvas_stand_in import Canvas
from integrations.online.canvas_week import Week


@pytest.fixture(autouse=True)
def _no_waits_or_keyring(monkeypatch):
    """A retry does not wait, and no test touches the keyring of whoever runs it."""
    monkeypatch.setattr(session, "FIRST_WAIT", 0)
    monkeypatch.delenv("GUESSKIT_TOKEN", raising=False)
    keyring.set_keyring(fail.Keyring())


@pytest.fixture(scope="session")
def grade_once(tmp_path_factory):
    """Return a `grade_jobs` that really grades each program, but only the first time."""
    known = {}

    def grade_jobs(course, jobs, *options):
        jobs = [(job, (course_digest(course, course.stage(job.stage)), job.key)) for job in jobs]
        new = [job for job, key in jobs if key not in known]
        for job, results in workers.grade_jobs(course, new, *options) if new else ():
            known[course_digest(course, course.stage(job.stage)), job.key] = results
        return ((job, known[key]) for job, key in jobs)

    with pytest.MonkeyPatch.context() as patch:
        preload_workers(patch)
        patch.setattr(result_cache, "grade_jobs", grade_jobs)
        files = {f"{w}-{n}.py": weeks.work(w, n) for w in (1, 2) for n in range(1, 6)}
        Desk(tmp_path_factory.mktemp("weeks")).grade(files, workers=1)
    return grade_jobs


@pytest.fixture
def canvas():
    yield (site := Canvas())
    site.close()


@pytest.fixture
def week(canvas, grade_once, tmp_path, monkeypatch):
    preload_workers(monkeypatch)
    monkeypatch.setattr(result_cache, "grade_jobs", grade_once)
    return Week(tmp_path, canvas)
