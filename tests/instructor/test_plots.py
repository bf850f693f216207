"""A plot that a person marks is drawn again from the student's code, or else shown as saved."""

import base64
import io
import json
import re

import pytest
from PIL import Image

from course_kit import make_course, notebook
from guesskit.course.data_files import write
from guesskit.course.lessons.model_answers import model_answer
from guesskit.instructor.grade_class import grade, regrade
from guesskit.reports.exports.feedback_files import embed_feedback
from guesskit.reports.student_work import saved_cells

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
REDRAWN, SAVED = "drawn by running the code again", "shown as it was saved, and was not drawn again"
IMPORT = "import matplotlib.pyplot as plt\n"
FILL = "plt.figure(figsize=(1, 1)).gca().set_facecolor('#{}')\n"
CHECKS = '@exercise("f")\ndef test_f(student):\n    """One."""\n    assert student.f() == 1\n'
# These made-up students have all saved a red picture with their answers.
ANSWERS = {
    "stale": (IMPORT + FILL.format("00ff00"), [GREEN]),
    "shows": (f"{IMPORT}{FILL.format('00ff00')}plt.show()\n{FILL.format('0000ff')}", [GREEN, BLUE]),
    "closes": (f"{IMPORT}{FILL.format('0000ff')}fig = plt.gcf()\nplt.close()\nfig", [BLUE]),
    "raises": (f"{IMPORT}{FILL.format('00ff00')}open('mine.csv')", [RED]),
    "exits": (f"{IMPORT}import os\nos._exit(0)", [RED]),
    "peeks": (f"{IMPORT}{FILL.format('00ff00')}plt.title(open('secret.txt').read())", [RED]),
}


def with_saved_picture(answer):
    Image.new("RGB", (9, 9), RED).save(png := io.BytesIO(), "png")
    data = json.loads(
        notebook("md:# A lesson\n\nAbout chart.", answer, "md:About f.", "def f(): return 1")
    )
    picture = {"image/png": base64.b64encode(png.getvalue()).decode()}
    data["cells"][1]["outputs"] = [{"output_type": "display_data", "data": picture}]
    return json.dumps(data)


def colours(text):
    """Return the colour in the middle of each picture of a page."""
    found = re.findall(r"data:image/png;base64,([\w+/=]+)", text)
    pictures = [Image.open(io.BytesIO(base64.b64decode(one))).convert("RGB") for one in found]
    return [one.getpixel((one.width * 2 // 3, one.height // 3)) for one in pictures]


@pytest.mark.slow
def test_a_plot_is_drawn_again_or_shown_as_saved(tmp_path):
    exercises = {"chart": {"kind": "written", "points": 1}, "f": 1}
    files = {"hidden_files/secret.txt": "7331"}
    course = make_course(tmp_path / "course", exercises, "def f(): return 1", CHECKS, files)
    work = {f"{name}/one.ipynb": with_saved_picture(code) for name, (code, _) in ANSWERS.items()}
    write(work, tmp_path / "class")
    grade(course, tmp_path / "class", tmp_path / "out", workers=1)
    for name, (_, expected) in ANSWERS.items():
        page = (tmp_path / f"out/feedback/{name}.html").read_text(encoding="utf-8")
        assert colours(page) == expected, name
        assert (SAVED in page, REDRAWN in page) == (expected == [RED], expected != [RED]), name
    steps = []
    regrade(course, tmp_path / "out", progress=lambda step, *_: steps.append(step))
    assert "Drawing plots" not in steps


@pytest.mark.slow
def test_a_scripts_plot_is_drawn_for_a_manual_exercise(tmp_path):
    exercises = {"f": 1, "chart": {"kind": "manual", "points": 1}}
    stage = {"notebook": "", "file": "one.py"}
    course = make_course(tmp_path / "course", exercises, "def f(): return 1", CHECKS, stage=stage)
    code = f"{IMPORT}def f(): return 1\nif __name__ == '__main__':\n    {FILL.format('0000ff')}"
    write({"ana/one.py": code}, tmp_path / "class")
    grade(course, tmp_path / "class", tmp_path / "out", workers=1)
    assert colours((tmp_path / "out/feedback/ana.html").read_text(encoding="utf-8")) == [BLUE]


def test_a_feedback_notebook_gets_the_plot():
    Image.new("RGB", (9, 9), GREEN).save(png := io.BytesIO(), "png")
    [drawn] = saved_cells(b"", {2: [png.getvalue()]}).values()
    made = embed_feedback("a.ipynb", notebook("x").encode(), "Good.", b"", [("Yours", drawn)])
    assert colours("".join(json.loads(made)["cells"][0]["source"])) == [GREEN]


def test_a_model_answer_is_the_note_and_the_references_definition(tmp_path):
    exercises = {
        "f": 1,
        "chart": {"kind": "manual", "points": 1},
        "why": {"kind": "written", "points": 1},
    }
    reference = "def f(): return 1\n\ndef chart():\n    draw()\n"
    course = make_course(
        tmp_path, exercises, reference, CHECKS, {"notes.yaml": "chart: It *rises*."}
    )
    found = model_answer(course, course.stage("one"), "chart")
    assert [(c.is_code, c.text) for c in found] == [
        (False, "It *rises*."),
        (True, "def chart():\n    draw()"),
    ]
    assert model_answer(course, course.stage("one"), "why") == []
