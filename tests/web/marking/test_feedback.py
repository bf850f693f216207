"""`guesskit export feedback`: each system's zip, and what a student finds in it."""

import json
import zipfile

import nbformat
import pytest

from commands import adjust
from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.render import notebook_json
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.adjust import open_recorder
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.grade_class import grade
from instructor import weeks
from instructor.made_up import entry_name, people
from web.marking.essay_class import HALF, ON_TIME, notebook, write_course

pytestmark = pytest.mark.slow


def entries(returned):
    with zipfile.ZipFile(returned.path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize(
    ("system", "wanted"),
    [
        ("canvas", "{sent}"),
        ("moodle", "{folder}/feedback.html"),
        ("d2l", "{folder}/feedback.html"),
        ("nbgrader", "feedback/u1001_s/ps1/sums.html"),
        ("plain", "u1001_s/feedback.html"),
    ],
)
def test_the_zip_is_named_as_its_system_takes_it_back(tmp_path, system, wanted):
    course, out = write_course(tmp_path / "course"), tmp_path / "out"
    marked, held = everyone = people(2)
    work = notebook(notebook_json(course, course.stage("sums")), HALF)
    files = {entry_name(system, who, "sums.ipynb", ON_TIME): work for who in everyone}
    if system == "nbgrader":
        files |= {entry_name(system, who, "timestamp.txt"): f"{ON_TIME} UTC" for who in everyone}
    report = grade(course, weeks.saved(tmp_path / "class.zip", files), out).report
    with open_recorder(out) as recorder:  # Some of these downloads have no times.
        recorder.say_nobody_is_late()
    with pytest.raises(GuesskitError, match="no feedback"):
        export_feedback(out)
    key = next(r.student for r in report.results if "1001" in r.student)
    adjust(out, key, Adjustment(exercise="why", score=2, comment="Say ```more``` <b>."))

    [returned] = export_feedback(out, ["sums"])

    sent = entry_name(system, marked, "sums.ipynb", ON_TIME)
    ((name, text),) = [pair for pair in entries(returned).items() if not pair[0].endswith(".txt")]
    assert name == wanted.format(sent=sent, folder=sent.partition("/")[0])
    assert len(returned.held) == 1 and str(held.number) in returned.held[0]
    assert "5 of 10 points" in text and "total([])" in text and "never_shown" not in text
    assert str(held.number) not in text
    if system == "canvas":
        nbformat.validate(nbformat.reads(text, 4))
        first, *others = json.loads(text)["cells"]
        assert others == json.loads(work)["cells"]
        assert "````text\n" in first["source"] and "Say ```more``` <b>." in "".join(first["source"])


def test_a_page_has_the_code_each_rules_points_and_the_times_of_a_late_penalty(office):
    office.a.question("why", 3).add_items((2, "Half the reason")).press("1")
    office.a.work(3).press("Comment on cell 2, line 2", text="And if not?")
    pages = entries(*export_feedback(office.out, course_folder=office.course))
    page = pages["Sample3 Madeup3_3_assignsubmission_file/feedback.html"].replace("&nbsp;", " ")
    assert (
        "+2: Half the reason" in page
        and '<code>    if xs:</code><p class="said">And if not?' in page
    )
    assert "3 of 3" in page and "0 of 3" in page
    assert "due at 2026-09-17 23:59 UTC, and you handed it in at 2026-09-19 21:59" in page
    for name, text in pages.items():
        assert text.count("Madeup") == text.count(name.split("_")[0])


def test_work_that_came_under_anothers_name_goes_back_without_that_name(office):
    office.a.work(20).press("w").work(5).press("g", to="20").work(20).press("s", score=7)
    ((name, page),) = entries(*export_feedback(office.out, course_folder=office.course)).items()
    assert name.startswith("Sample20 ") and "7 of 10" in page and "Sample5" not in page
