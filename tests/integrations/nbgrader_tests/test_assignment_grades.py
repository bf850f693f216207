"""An assignment of two notebooks under the real nbgrader: its grades, and the sandbox's refusal."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from nbgrader.api import Gradebook
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import default
from traitlets.config import Config

from commands import nbgrader, run
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.grade_class import grade
from guesskit.integrations.nbgrader import grades as nbgrader_grades
from sandbox.containment_driver import take_away
from sandbox.small_course import write

pytestmark = pytest.mark.slow

LESSON = '# A part\n\n```python\n{{ starter("NAME") }}\n```\n\n```python\ncheck("NAME")\n```\n'
CHECKS = '''
from guesskit.checks import exercise

@exercise("NAME")
def test_it(student):
    """It gives the right number."""
    student.NAME.agrees([(1,), (4,)])
'''
SOLUTION = 'def NAME(x):\n    """Return a number."""\n    return x + 1\n'
SETTINGS = """
format: 1
title: Parts
timezone: UTC
late: {percent_per_day: 10}
assignments:
  - {name: ps1, stages: [a, b], due: 2026-09-24 12:00}
stages:
  - {name: a, title: A, notebook: a.ipynb, exercises: [{name: first, points: 4}]}
  - {name: b, title: B, notebook: b.ipynb, exercises: [{name: second, points: 6}]}
"""
PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    """The course, and in it an nbgrader course to which Ada has handed in right work, late."""
    folder, files = tmp_path_factory.mktemp("course"), {"course.yaml": SETTINGS}
    for stage, name in {"a": "first", "b": "second"}.items():
        files[f"assignments/{stage}/lesson.md"] = LESSON.replace("NAME", name)
        files[f"assignments/{stage}/checks.py"] = CHECKS.replace("NAME", name)
        files[f"reference_solution/{stage}.py"] = SOLUTION.replace("NAME", name)
    write(folder, files)
    said = run("guesskit", "export", "nbgrader", "theirs", "--stage", "ps1", cwd=folder)
    assert "nbgrader generate_assignment ps1" in said
    nbgrader(folder / "theirs", "generate_assignment", "ps1")
    work = shutil.copytree(folder / "theirs/source/ps1", folder / "theirs/submitted/ada/ps1")
    (work / "timestamp.txt").write_text("2026-09-25 11:00:00.000000 UTC", encoding="utf-8")
    return folder


def test_each_part_reaches_its_assignment_with_its_share_of_the_penalty(collected):
    run("guesskit", "grade", "theirs/submitted", "--out", "out", "--no-repairs", cwd=collected)
    run("guesskit", "export", "nbgrader-grades", "out", "theirs", cwd=collected)
    with Gradebook(f"sqlite:///{collected / 'theirs/gradebook.db'}") as book:
        submission = book.find_submission("ps1", "ada")
        assert {part.name: part.score for part in submission.notebooks} == {"a": 4, "b": 6}
        assert submission.late_submission_penalty == pytest.approx(1)


def test_autograde_runs_no_notebook_without_the_sandbox_or_consent(collected):
    def autograde(**consent):
        return subprocess.run(
            [sys.executable, "-m", "nbgrader", "autograde", "ps1", "--notebook", "a"],
            cwd=collected / "theirs",
            env=os.environ | PATH | consent,
            preexec_fn=partial(take_away, ["landlock"]),
            capture_output=True,
            encoding="utf-8",
        )

    refused, notebook = autograde(), collected / "theirs/autograded/ada/ps1/a.ipynb"
    assert (refused.returncode, notebook.exists()) == (1, False)
    assert "GUESSKIT_UNCONTAINED=1" in refused.stderr
    assert autograde(GUESSKIT_UNCONTAINED="1").returncode == 0
    assert '"score": 4.0' in notebook.read_text(encoding="utf-8")


def test_scores_that_a_changed_course_has_outdated_are_refused(collected, tmp_path):
    folder = shutil.copytree(collected, tmp_path / "course")
    course = load_course(folder)
    grade(course, folder / "theirs/submitted", tmp_path / "out", workers=1)
    before, settings = (folder / "theirs/gradebook.db").read_bytes(), folder / "course.yaml"
    for change, message in [
        (("points: 4", "points: 5"), "have changed since it was graded"),
        (("per_day: 10", "per_day: 20"), "moves a final score"),
    ]:
        settings.write_text(SETTINGS.replace(*change), encoding="utf-8")
        with pytest.raises(GuesskitError, match=message):
            nbgrader_grades.export(tmp_path / "out", folder / "theirs")
    assert (folder / "theirs/gradebook.db").read_bytes() == before


def test_nbgrader_releases_our_feedback_and_the_student_fetches_it(collected, tmp_path):
    theirs, home = tmp_path / "theirs", tmp_path / "home"
    shutil.copytree(collected / "theirs/source/ps1", home / "ps1")
    shutil.copytree(collected / "theirs/submitted", theirs / "submitted")  # Ada has no secret.
    shutil.copytree(home / "ps1", tmp_path / "exchange/c/outbound/ps1")
    (tmp_path / "exchange/c/inbound").mkdir()
    shutil.copy(collected / "theirs/gradebook.db", theirs)
    settings = Config(
        Exchange={"root": str(tmp_path / "exchange"), "cache": str(tmp_path / "cache")},
        CourseDirectory={"course_id": "c", "assignment_id": "ps1", "root": str(theirs)},
    )
    settings.Exchange.assignment_dir = str(home)

    def exchange(step):
        course = CourseDirectory(config=settings)
        step(
            coursedir=course, authenticator=Authenticator(config=settings), config=settings
        ).start()

    exchange(default.ExchangeSubmit)
    exchange(default.ExchangeCollect)
    grade(load_course(collected), theirs / "submitted", tmp_path / "out", workers=1)
    [returned] = export_feedback(tmp_path / "out")
    shutil.unpack_archive(returned.path, theirs)
    exchange(default.ExchangeReleaseFeedback)
    exchange(default.ExchangeFetchFeedback)

    fetched = {path.name: path.read_bytes() for path in home.glob("ps1/feedback/*/*.html")}
    [own] = [folder / "ps1" for folder in theirs.glob("feedback/*") if folder.name != "ada"]
    assert fetched == {name: (own / name).read_bytes() for name in ("a.html", "b.html")}
    submitted = theirs / "submitted" / own.parent.name / "ps1"
    assert (own / "timestamp.txt").read_bytes() == (submitted / "timestamp.txt").read_bytes()
    assert [line.partition(":")[0] for line in returned.unsure] == ["ada"]
