"""An imported course has readable names, model answers, and hidden assertions once it is closed."""

import html
import json
import os
import sys
from pathlib import Path

import pytest

from commands import adjust, run_here
from course_kit import notebook
from guesskit.course.data_files import write
from guesskit.course.lessons.cells import lesson_cell
from guesskit.course.lessons.model_answers import model_answer
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.grade_class import grade
from guesskit.integrations.nbgrader import grades
from guesskit.integrations.nbgrader.importing.course import import_course
from guesskit.integrations.nbgrader.importing.names import readable_names


def cell(text, **meta):
    made = json.loads(notebook(text))["cells"][0]
    return made | {"metadata": {"nbgrader": meta}}


SEEN = "assert squares(2) == [1, 4]"
HIDDEN = (
    "for n in [1, 7]:\n    assert squares(n) == [\n        i * i for i in range(1, n + 1)\n    ]"
)
SOLVED = (
    "def squares(n):\n    ### BEGIN SOLUTION\n"
    "    return [i*i for i in range(1,n+1)]\n    ### END SOLUTION"
)
TASK = "md:**Question 3.** Tidy your code."
IDS = ["cell-8f3a5c0e91d2b746", "cell-0123456789abcdef", "cell-aa3a5c0e91d2b746"]
SOURCE = [
    cell("md:## Part A (5 points)\n\nWrite the squares."),
    cell(SOLVED, solution=True, grade_id="cell-1f3a5c0e91d2b746"),
    cell(
        f"{SEEN}\n### BEGIN HIDDEN TESTS\n{HIDDEN}\n### END HIDDEN TESTS",
        grade=True,
        grade_id=IDS[0],
        points=5,
    ),
    cell("md:## Part B: Why? (2 points)\n\nSay why they grow."),
    cell("md:Each gap is *larger*.", grade=True, solution=True, grade_id=IDS[1], points=2),
    cell(
        f"{TASK}\n=== BEGIN MARK SCHEME ===\nGood names.\n=== END MARK SCHEME ===",
        task=True,
        grade_id=IDS[2],
        points=1,
    ),
]
# These students are made up.
WORK = {
    "short": "def squares(n):\n    return [1, 4][:n]",
    "seen": "def squares(n):\n    return [1]",
    "any": "from unittest.mock import ANY\ndef squares(n):\n    return ANY",
    "peek": "import sys\ndef squares(n):\n    sys._getframe(1).f_code.co_consts\n"
    "    return [i*i for i in range(1,n+1)]",
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    source = json.dumps(json.loads(notebook()) | {"cells": SOURCE})
    write({"source/Set-1/p.ipynb": source}, folder / "nb")
    import_course(folder / "nb", folder / "course")
    texts = [f"md:{SOURCE[0]['source']}", SEEN, f"md:{SOURCE[3]['source']}", "md:They do.", TASK]
    work = {
        f"{name}/Set-1/p.ipynb": notebook(texts[0], code, *texts[1:]) for name, code in WORK.items()
    }
    write(work, folder / "nb/submitted")
    course = load_course(folder / "course")
    results = grade(course, folder / "nb/submitted", folder / "out", workers=1).report.results
    return folder, course, {result.student: result for result in results}


def page(folder, name):
    return html.unescape((folder / f"out/feedback/{name}.html").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_no_report_shows_a_generated_id(imported):
    folder, course, _ = imported
    assert course.stage("Set_1").exercise_names == [
        "squares_tests",
        "part_b_why_answer",
        "question_3_task",
    ]
    for name in ("index.html", "grades.csv", "results.json", "feedback/short.html"):
        text = (folder / "out" / name).read_text(encoding="utf-8")
        assert "squares_tests" in text and not any(one[5:] in text for one in IDS)


@pytest.mark.slow
def test_the_model_answers_are_the_instructors_cells(imported):
    course = imported[1]
    [stage] = course.graded_stages
    assert [c.text for c in model_answer(course, stage, "part_b_why_answer")] == [
        "Each gap is *larger*."
    ]
    assert [c.text for c in model_answer(course, stage, "question_3_task")] == [
        f"{TASK[3:]}\nGood names."
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "what"), [("any", "matches any value"), ("peek", "looks into the running test")]
)
def test_code_that_beats_a_hidden_test_is_held(imported, name, what):
    test = imported[2][name].exercises[0]
    assert test.needs_review and [doubt.code for doubt in test.doubts] == ["beat_the_test"]
    assert what in test.doubts[0].facts["what"]


@pytest.mark.slow
def test_the_failing_assertion_is_shown_once_closed(imported):
    folder = imported[0]
    assert "range(1, n + 1)" not in page(folder, "short") and "`n` is" not in page(folder, "short")
    assert "You will see its failing case" in page(folder, "short")
    assert "This line of the test fails" in page(folder, "seen")
    assert "You will see" not in page(folder, "seen")
    run_here("close", "out", cwd=folder)
    assert "In the hidden tests of cell 3:" in page(folder, "short")
    assert "assert squares(n) == [\n    i * i for i in range(1, n + 1)\n]" in page(folder, "short")
    assert "<code>n</code> is <code>7</code>" in page(folder, "short")


@pytest.mark.slow
def test_the_grades_go_back_to_the_cells_that_they_came_from(imported, monkeypatch):
    from nbgrader.api import Gradebook

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)  # It runs `alembic`.
    folder = imported[0]
    for exercise, score in [("part_b_why_answer", 1.5), ("question_3_task", 1)]:
        adjust(folder / "out", "short", Adjustment(exercise=exercise, score=score, comment="Good."))
    with Gradebook(f"sqlite:///{folder / 'nb/gradebook.db'}") as book:
        book.add_assignment("Set-1")
        book.add_notebook("p", "Set-1")
        book.add_grade_cell(IDS[0], "p", "Set-1", max_score=5, cell_type="code")
        book.add_grade_cell(IDS[1], "p", "Set-1", max_score=2, cell_type="markdown")
        book.add_solution_cell(IDS[1], "p", "Set-1")
        book.add_task_cell(IDS[2], "p", "Set-1", max_score=1, cell_type="markdown")
    assert grades.export(folder / "out", folder / "nb").final == 1
    with Gradebook(f"sqlite:///{folder / 'nb/gradebook.db'}") as book:
        assert [book.find_grade(one, "p", "Set-1", "short").score for one in IDS] == [0, 1.5, 1]
        assert book.find_comment(IDS[1], "p", "Set-1", "short").comment.endswith("Good.")


@pytest.mark.parametrize(
    ("above", "grade_id", "name"),
    [
        ("md:# Übung 2: Größen", "cell-8f3a5c0e91d2b746", "ubung_2_grossen_answer"),
        ("md:# 问题", "3f2504e0-4f89-11d3-9a0c-0305e82c3301", "answer"),
        ("md:<h3>Task 4 [2 pts]</h3>", "", "task_4_answer"),
        (
            "md:# A very long title that goes on and on",
            "cell-abcd",
            "a_very_long_title_that_goes_answer",
        ),
        ("md:```\n# a comment\n```", "cell-8f3a5c0e", "answer"),
        ("md:# Part A", "deadbeef", "deadbeef"),
        ("md:# Part A", "q1", "q1"),
    ],
)
def test_an_answer_is_named_after_the_title_above_it(above, grade_id, name):
    cells = [cell(above), cell("md:Mine.", grade=True, solution=True, grade_id=grade_id)]
    assert readable_names(list(map(lesson_cell, cells))) == {1: name}


def test_a_new_name_does_not_take_one_that_a_person_chose():
    tests = [cell(SEEN, grade=True, grade_id=one) for one in (*IDS[:2], "squares_tests")]
    names = readable_names(list(map(lesson_cell, [SOURCE[1], *tests])))
    assert names == {1: "squares_tests_2", 2: "squares_tests_3", 3: "squares_tests"}
