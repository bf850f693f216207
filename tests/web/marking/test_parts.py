"""A made-up class hands in a notebook with a plot and a script, as two parts of one assignment."""

import base64
import json
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.instructor.folder import open_folder
from guesskit.instructor.grade_class import grade, regrade
from guesskit.results.records import Doubt
from instructor import weeks
from instructor.made_up import write_folder
from web.marking.essay_class import HOSTILE, PNG, SVG
from web.marking.marker import Office

pytestmark = pytest.mark.slow

CHECK = '''from guesskit.checks import exercise


@exercise("{0}")
def test_it(student):
    """It gives 1."""
    assert student.{0}() == 1
'''
STARTER = '# A part\n\n```python\n{{{{ starter("{0}") }}}}\n```\n'
RIGHT = 'def {0}():\n    """Give 1."""\n    return 1\n'
COURSE = {
    "course.yaml": """format: 1
title: Lab
timezone: UTC
late: {percent_per_day: 10}
assignments: [{name: lab1, title: Lab one, stages: [plot, script], due: 2026-09-17}]
stages:
  - name: plot
    title: The plot
    notebook: plot.ipynb
    exercises: [{name: f, points: 2}, {name: chart, kind: written, points: 4}]
  - {name: script, title: The script, file: script.py, exercises: [{name: g, points: 4}]}
""",
    "assignments/plot/lesson.md": STARTER.format("f") + '\nDraw it.\n\n{{ starter("chart") }}\n',
    "assignments/script/lesson.md": "# A script\n\nWrite `g`.\n",
    "assignments/plot/checks.py": CHECK.format("f"),
    "assignments/script/checks.py": CHECK.format("g"),
    "reference_solution/plot.py": RIGHT.format("f"),
    "reference_solution/script.py": RIGHT.format("g"),
}
PICTURE = base64.b64encode(PNG).decode()


def notebook(course, said):
    data = json.loads(notebook_json(course, course.stage("plot")))
    *_, function, _question, answer = data["cells"]
    bundles = [{"image/png": PICTURE}, {"image/svg+xml": SVG}, {"text/html": HOSTILE + said}]
    function |= {"source": RIGHT.format("f"), "outputs": [{"text": "Of another cell"}]}
    answer |= {
        "cell_type": "code",
        "source": "print('drawn')",
        "outputs": [{"data": one} for one in bundles],
    }
    return json.dumps(data)


def grade_class(folder, said="First"):
    """Canvas marks the script of student 1 as late, and gives no times."""
    course = load_course(write_folder(folder / "course", COURSE))
    files = {
        "sampleann_1_11_plot.ipynb": notebook(course, said),
        "sampleann_LATE_1_12_script.py": RIGHT.format("g"),
        "examplebo_2_21_plot.ipynb": notebook(course, "Bo's"),
        "examplebo_2_22_script.py": RIGHT.format("g"),
    }
    grade(course, weeks.saved(folder / "class.zip", files), folder / "out", made_up=True)
    return course


@pytest.fixture
def office(tmp_path):
    grade_class(tmp_path)
    return Office(tmp_path)


def test_feedback_shows_what_was_saved_with_an_answer_and_runs_none_of_it(office, page):
    office.a.question("chart", 1).press("s", score=4)
    office.results()
    path, alerts = office.out / "feedback/1.html", []
    page.on("dialog", alerts.append)
    page.goto(path.as_uri())
    widths = page.eval_on_selector_all(".saved img", "all => all.map(one => one.naturalWidth)")
    assert widths == [1, 40] and not alerts
    assert page.inner_text(".saved pre") == HOSTILE + "First"
    html = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    assert not html("script") and "Of another cell" not in html.text
    grade_class(office.folder, "Second")  # The code is the same, but its output is new.
    assert "Second" in path.read_text(encoding="utf-8")


def test_a_marker_settles_lateness_once_and_excuses_every_part(office):
    assert "script may be later" in office.a.work(1, "plot").text()
    office.a.press("2")
    office.a.question("chart", 1).press("s", score=4)
    assert "Lab one: 9 of 10 points" in office.a.work(1, "plot").follow("The script").text()
    assert "Lab one: Excused" in office.a.work(2, "script").press("x").text()
    assert office.a.open("/finish").text("select[name=stage] option").startswith("Lab one The term")


def test_the_app_can_be_limited_to_some_stages(office):
    office.start(stages=["script"])
    assert "The script" in office.a.text() and "The plot" not in office.a.text()
    office.start(stages=["lab1"])
    assert "The script" in office.a.text() and "The plot" in office.a.text()


def test_a_score_that_fell_on_upgrade_is_listed_and_can_be_kept(office):
    with open_folder(office.out) as book:
        key = office.site.snapshot(book).student("2").graded("script").program
        under, [result] = book.blobs.grading("script", key)
        doubt = Doubt("fell_on_upgrade", {"was": 4, "now": 1})
        fallen = replace(result, score=1, status="failed", needs_review=True, doubts=[doubt])
        book.blobs.put_grading("script", key, under, [fallen])
        book.blobs.flush()
    [line] = regrade(load_course(office.course), office.out).report.score_changes
    assert line.endswith("script: 4 now waits for a person, and would fall to 1")
    assert "Keep the score from before the upgrade 4 of 4" in office.a.work(2, "script").text()
    assert office.a.press("2").work(2, "script").text("#total") == "4 of 4 points"
