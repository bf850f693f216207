"""Repairs in a class's grading: when they are sought, who sees them, and what they leave alone."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from commands import adjust, contents, run, run_here
from course_kit import notebook
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.grade_class import grade, regrade
from guesskit.integrations.nbgrader.grade_notebook import grade_notebook
from guesskit.reports.terminal.summaries import class_lines
from guesskit.results.records import Repair
from instructor import repair_class as made
from instructor.conftest import preload_workers
from instructor.made_up import write_folder
from instructor.repair_class import BLANK, BORROWER, DONOR, FAR_OFF, MARKERS, SHORT_1, SHORT_2
from web.marking.marker import Office

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

SEARCHES = len(made.EVERYONE) - 1
KILLED_RUN = """
import os
from pathlib import Path
from guesskit.course.load import load_course
from guesskit.instructor.grade_class import grade

def progress(step, done, total):
    if (step, done) == ("Finding repairs", 2):
        os._exit(9)  # like a kill, this leaves no chance to tidy up

course = load_course(Path("course"))
grade(course, Path("canvas.zip"), Path("new"), workers=1, repairs=True, progress=progress)
"""


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    """A folder with the class graded into `out`, and into `plain` with --no-repairs."""
    folder = tmp_path_factory.mktemp("repairs")
    made.write_course(folder)
    made.write_class(folder)
    command = "grade", "canvas.zip", "--course", "course", "--workers", 1, "--out"
    with pytest.MonkeyPatch.context() as patch:
        preload_workers(patch)
        run_here(*command, "out", cwd=folder)
        run_here(*command, "plain", "--no-repairs", cwd=folder)
    return folder


@pytest.fixture
def folder(graded_once, tmp_path):
    return shutil.copytree(graded_once, tmp_path / "copy")


def exercises(out):
    """Return results.json's exercises, by the student's number and the exercise's name."""
    submissions = json.loads((out / "results.json").read_bytes())["submissions"]
    return {(int(s["student"]), e["name"]): e for s in submissions for e in s["exercises"]}


def seek(folder, out, at_step=lambda done: None, **options):
    """Regrade with repairs. Return the run, and how many searches it set out to make."""
    totals = [0]

    def progress(step, done, total):
        if step == "Finding repairs":
            totals.append(total)
            at_step(done)

    course = load_course(folder / "course")
    return regrade(course, folder / out, repairs=True, progress=progress, **options), totals[-1]


def test_results_json_has_each_failing_exercises_lines_and_a_source_that_runs(graded_once):
    found, plain = exercises(graded_once / "out"), exercises(graded_once / "plain")
    repair = found[SHORT_2.number, "total"]["repair"]
    line = {"cell": 2, "line": 4, "text": "    for i in range(len(xs) - 1):"}
    assert repair.keys() == {"lines", "source"} and repair["lines"] == [line]
    exec("\n".join([*made.WORK[SHORT_2], repair["source"]]), namespace := {})
    assert namespace["total"]([3, 4]) == 7
    assert all(("repair" in one) == (one["status"] != "passed") for one in found.values())
    assert {one["repair"] for one in plain.values() if one["status"] != "passed"} == {None}
    for name in ("grades.csv", "term.csv"):
        assert len({(graded_once / out / name).read_bytes() for out in ("out", "plain")}) == 1


def test_later_repairs_are_the_same_with_two_workers_and_leave_marks_in_force(folder):
    office = Office(folder)
    office.out = folder / "plain"
    office.start(["A"])
    adjust(office.out, str(BORROWER.number), Adjustment(exercise="factorial", score=5))
    office.a.question("total", SHORT_1.number)
    before = (office.out / "grades.csv").read_bytes()

    outcome, searches = seek(folder, "plain", workers=2)

    assert (outcome.graded, searches, outcome.report.score_changes) == (0, SEARCHES, [])
    assert (office.out / "grades.csv").read_bytes() == before
    repairs = [
        {key: one.get("repair") for key, one in exercises(folder / out).items()}
        for out in ("plain", "out")
    ]
    assert repairs[0] == repairs[1]
    assert seek(folder, "plain")[1] == 0
    office.a.press("s", score=1)  # This page was made before the search, and the next one after.
    assert office.score(SHORT_1.number) == 7 and office.a.page.select(".diff")


def test_a_kill_or_an_interrupt_loses_no_grade_and_no_finished_search(folder):
    assert subprocess.run([sys.executable, "-c", KILLED_RUN], cwd=folder).returncode == 9
    assert (folder / "new/grades.csv").read_bytes() == (folder / "out/grades.csv").read_bytes()
    assert export_grades("Canvas", folder / "new", folder / "canvas.csv")[1].written == 6

    def interrupt(done):
        if done == 1:
            raise KeyboardInterrupt

    outcome, searches = seek(folder, "new", interrupt, workers=1)
    assert outcome.is_interrupted and searches == SEARCHES - 2
    assert "Every grade is stored" in outcome.report.notes[0]
    outcome, searches = seek(folder, "new", workers=1)
    assert (outcome.graded, searches, outcome.report.notes) == (0, SEARCHES - 3, [])
    assert exercises(folder / "new") == exercises(folder / "out")


def test_a_failed_search_is_reported_and_made_again_with_passing_work_from_before(tmp_path):
    course, out = made.write_course(tmp_path), tmp_path / "out"
    for who in (DONOR, BORROWER):
        grade(course, made.write_class(tmp_path / who.first, everyone=[who])[0], out)
    outcome, _ = seek(tmp_path, "out", lambda done: (tmp_path / "die").touch())
    [note] = outcome.report.notes
    assert "search for repairs failed" in note and "its process was killed" in note
    assert [(r.score, r.provisional) for r in outcome.report.results] == [(10, False), (7, False)]
    (tmp_path / "die").unlink()
    assert seek(tmp_path, "out")[0].report.notes == []
    assert MARKERS[1] in exercises(out)[BORROWER.number, "factorial"]["repair"]["source"]


def test_the_commonest_repair_is_listed_and_its_students_are_marked_together(folder):
    outcome, _ = seek(folder, "out")
    lines = list(class_lines(outcome.report, folder / "out"))
    listed = lines[lines.index("To teach again, the commonest repairs:") + 1 :]
    assert listed[0].startswith("  2 students, total: ") and listed[1] == ""
    page = (folder / "out/index.html").read_text(encoding="utf-8")
    assert '<del data-line="3">-    for i in range(len(numbers) - 1):\n</del><ins>+    for' in page
    assert "only a rewrite was found: 1." in page

    office = Office(folder)
    marker = office.a.open("/teach")
    assert [row.td.text for row in marker.page.select("#repairs-one tbody tr")] == ["2", "1"]
    marker.follow("total").follow("Mark 2 students together")
    assert "- 1" in marker.text(".diff del") and "- 1" not in marker.text(".diff ins")
    assert "whose code needs this repair" in marker.text()
    marker.press("s", score=3)
    scores = [office.score(who.number) for who in (SHORT_1, SHORT_2, FAR_OFF, BLANK)]
    assert scores == [9, 9, 6, 6]
    marker.question("total", FAR_OFF.number)
    assert "only a rewrite" in marker.text("#repairs") and "2 students" not in marker.text()


def test_hidden_names_stay_hidden_in_a_repair_that_came_from_another_student(folder):
    def texts(marker):
        yield marker.work(BORROWER.number, "one").text("#repairs")
        yield marker.question("factorial", BORROWER.number).text("#repairs")
        yield marker.open("/teach").follow("factorial").text()

    office = Office(folder)
    assert all(f"by {DONOR.number}" in text for text in texts(office.a))
    office.start(hide_names=True)
    for text in [*texts(office.a), office.a.open("/teach").text()]:
        assert str(DONOR.number) not in text and "Madeup" not in text


@pytest.mark.parametrize("system", ["Canvas", "Moodle"])
def test_nothing_of_a_passing_submission_reaches_the_student_whom_it_repairs(folder, system):
    out, sheet = folder / "out", folder / f"{system.lower()}.csv"
    if system == "Moodle":
        shutil.rmtree(out)
        download, _ = made.write_class(folder, "moodle", [DONOR, BORROWER])
        grade(load_course(folder / "course"), download, out, roster=sheet, repairs=True)
    office = Office(folder)
    marker = office.a.question("factorial", BORROWER.number)
    assert all(word in marker.text(".diff ins") for word in MARKERS[:-1])
    marker.press("c", text="Look again.").add_items((1, "Nearly")).press("1")
    marker.press("Comment on cell 2, line 1", text="What comes first?")
    given = {
        "offered comments": marker.text(".bank").encode(),
        "preview": marker.work(BORROWER.number, "one").text(".panel").encode(),
    }
    office.results()  # This writes the reports again, with the marks.
    upload, _ = export_grades(system, out, sheet)
    [returned] = export_feedback(out)
    given |= {str(path): path.read_bytes() for path in [upload, *(out / "feedback").iterdir()]}
    given |= contents(returned.path.name, returned.path.read_bytes())
    given["message"] = exercises(out)[BORROWER.number, "factorial"]["message"].encode()

    def files_with(word):
        return [name for name, data in given.items() if word.encode() in data]

    assert len(files_with("What comes first?")) == (5 if system == "Moodle" else 4)
    donors_own = [name for name in given if str(DONOR.number) in name.removeprefix(str(folder))]
    assert len(donors_own) == 2
    for word in MARKERS:
        assert files_with(word) == donors_own, word


@pytest.mark.parametrize("seconds", ["540", "0.01"])
def test_gradescope_shows_only_the_public_rules_line_and_never_waits_too_long(tmp_path, seconds):
    made.write_course(tmp_path / "source")
    settings = {"stages": ["one"], "hidden": "after_published", "leaderboard": False}
    files = {"source/settings.json": json.dumps(settings), "results/results.json": ""}
    # Only the hidden rule shows that line 2 is wrong.
    work = made.UNGUARDED.replace("n + 1", "n").replace(":\n", ":\n    n = abs(n)\n", 1)
    write_folder(tmp_path, files | {"submission/one.py": work + made.TOTAL})
    program = "guesskit.integrations.gradescope.autograder"
    said = run(program, tmp_path, cwd=tmp_path, env=os.environ | {"AUTOGRADER_SECONDS": seconds})
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    [visible] = (test["output"] for test in results["tests"] if test["name"] == "factorial")
    found = results["score"], "ran out of time" in said, re.findall(r"> +(\d+) \|", visible)
    assert found == ((4, True, []) if seconds == "0.01" else (4, False, ["4"]))


def test_nbgraders_kernel_is_told_the_line_and_not_the_fix(graded_once, tmp_path):
    (path := tmp_path / "one.ipynb").write_text(notebook(*made.WORK[SHORT_1]), encoding="utf-8")
    total, _ = grade_notebook(graded_once / "course", path)
    assert [line.place for line in total.repair.lines] == ["cell 1, line 3"]
    assert total.repair == Repair(total.repair.lines, total.repair.code)
