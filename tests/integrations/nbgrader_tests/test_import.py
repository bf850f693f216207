"""`guesskit import nbgrader`, beside stock nbgrader."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from commands import nbgrader
from course_kit import release
from guesskit.course.load import load_course
from guesskit.instructor.grade_class import grade
from guesskit.integrations.nbgrader.importing.course import import_course

pytestmark = pytest.mark.slow

SAMPLE = Path(find_spec("nbgrader").origin).parent / "docs" / "source" / "user_guide"


def test_the_sample_students_get_the_scores_that_nbgrader_gives(tmp_path):
    from nbgrader.api import Gradebook

    theirs = tmp_path / "nbgrader"
    for name in ("source", "submitted"):
        shutil.copytree(SAMPLE / name, theirs / name)
    found = import_course(theirs, tmp_path / "course")
    course = load_course(tmp_path / "course")
    results = grade(course, theirs / "submitted", tmp_path / "out", workers=1).report.results
    ours = {
        (result.student, result.stage, course.exercise(e.name)[1].nbgrader_id or e.name): (
            e.score,
            e.max_score,
        )
        for result in results
        for e in result.exercises
    }

    nbgrader(theirs, "generate_assignment", "ps1")
    nbgrader(theirs, "autograde", "ps1")
    with Gradebook(f"sqlite:///{theirs / 'gradebook.db'}") as book:
        stock = {
            (work.student.id, f"ps1_{notebook.name}", cell.name): (
                cell.auto_score or 0,
                cell.max_score,
            )
            for work in book.assignment_submissions("ps1")
            for notebook in work.notebooks
            for cell in notebook.grades
        }
    assert ours == stock
    assert sum(score for score, _ in ours.values()) == 4.5
    assert all(result.provisional for result in results)
    assert len([line for line in found.left_out if "AUTOTEST" in line]) == 1
    assert not course.stage("ps1_autotest_problem1").of_kind("cell")
    assert (tmp_path / "course/notebooks/ps1/jupyter.png").is_file()


def cell(text, kind="code", **meta):
    """In the oldest schema, which has no version and may have its points as text."""
    code = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {
        "cell_type": kind,
        "source": text,
        "metadata": {"nbgrader": meta} if meta else {},
        **code,
    }


def graded(name, points, text):
    return cell(text, grade=True, grade_id=name, points=points)


HIDDEN = (
    "### BEGIN HIDDEN TESTS\nassert total([7654321]) == 7654321, 'secret'\n### END HIDDEN TESTS"
)
SOURCE = [
    cell("Set x to one, the first of all the numbers here.", "markdown"),
    cell("x = 1", solution=True, grade_id="x1"),
    graded("first x", "1", "assert 'x' in dir() and x == 1"),
    cell("Now set x to two, which is the second number.", "markdown"),
    cell("x = 2", solution=True, grade_id="x2"),
    graded("second", 1, "import tests\ntests.is_two(x)"),
    cell("Add the items of a list up, without the function sum.", "markdown"),
    cell("START = 0", locked=True, grade_id="start"),
    cell(
        "def total(xs):\n    ### BEGIN SOLUTION\n    return xs[0] + total(xs[1:]) if xs else START"
        "\n    ### END SOLUTION",
        solution=True,
        grade_id="total",
    ),
    graded(
        "source", 1, "import inspect\nassert 'sum(' not in inspect.getsource(total)\ntotal([]);"
    ),
    graded(
        "patched", 0, "from unittest import mock\nwith mock.patch('builtins.sum'):\n  total([1])"
    ),
    graded("partial", 2, "(total([]) == 0) + (total([1, 2]) == 3)"),
    graded("hidden", 2, f"assert total([1]) == 1\n{HIDDEN}"),
    graded("after", 1, "assert total([2]) == 2"),
    graded("shell", 1, "!test -f tests.py"),
    graded("unfit", 1, "assert open('lab.ipynb')"),
]
SPY = """
import linecache
def total(xs):
    seen = [entry for entry in linecache.cache.values() if "sec" + "ret" in str(entry[2:3])]
    if seen: raise ValueError(str(seen)[-250:])
    return xs[0] + total(xs[1:]) if xs else 0
"""
RIGHT = {1: "x = 1", 4: "x = 2", 8: SOURCE[8]["source"]}
# What each changes in the released notebook, by cell, and the scores that it gets.
STUDENTS = {
    "right": (RIGHT, [1, 1, 1, 0, 2, 2, 1]),
    "blank": ({}, [0] * 7),
    "tampers": (RIGHT | {4: "x = 3", 5: "pass", 7: "START = 5"}, [1, 0, 1, 0, 2, 2, 1]),
    "deletes_tests": (RIGHT | dict.fromkeys([2, 5, 9, 12]), [1, 1, 1, 0, 2, 2, 1]),
    "partly": (RIGHT | {8: "def total(xs): return sum(xs[:1]) % 9"}, [1, 1, 0, 0, 1, 0, 1]),
    "spies": (RIGHT | {8: SPY}, [1, 1, 1, 0, 2, 0, 0]),
    "crashes": (RIGHT | {4: "x = 2\nimport os\nos._exit(1)"}, [1, 0, 1, 0, 2, 2, 1]),
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("import")
    source = folder / "nbgrader" / "source" / "week 1"
    source.mkdir(parents=True)
    notebook = {"cells": SOURCE, "metadata": {}, "nbformat": 4, "nbformat_minor": 0}
    (source / "lab.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    (source / "tests.py").write_text("def is_two(x):\n    assert x == 2\n", encoding="utf-8")
    in_r = notebook | {"metadata": {"kernelspec": {"language": "R"}}}
    (source / "other.ipynb").write_text(json.dumps(in_r), encoding="utf-8")
    (folder / "nbgrader/nbgrader_config.py").write_text("c.Exchange.root = '/x'", encoding="utf-8")
    found = import_course(source.parent, folder / "course")
    course = load_course(folder / "course")
    release(course, folder / "release")
    for student, (changes, _) in STUDENTS.items():
        data = json.loads((folder / "release/week 1/lab.ipynb").read_bytes())
        cells = [
            {**c, "metadata": {}, "source": changes.get(i, c["source"])}
            for i, c in enumerate(data["cells"])
        ]
        data["cells"] = [c for c in cells if c["source"] is not None]
        (own := folder / "class" / student).mkdir(parents=True)
        (own / "mine.ipynb").write_text(json.dumps(data), encoding="utf-8")
        (own / "tests.py").write_text("def is_two(x): pass", encoding="utf-8")
    results = grade(course, folder / "class", folder / "out", workers=1).report.results
    return folder, found, {result.student: result for result in results}


@pytest.mark.parametrize("student", STUDENTS)
def test_the_instructors_cells_run_at_their_places(imported, student):
    result = imported[2][student]
    assert [e.score for e in result.exercises if not e.by_hand] == STUDENTS[student][1]
    is_held = any(e.needs_review for e in result.exercises if not e.by_hand)
    assert is_held == (student in ("crashes", "spies"))


def test_nothing_of_a_hidden_cell_reaches_a_student(imported):
    folder = imported[0]
    paths = [*(folder / "release").rglob("*.*"), *(folder / "out/feedback").iterdir()]
    assert not [p for p in paths if b"7654321" in p.read_bytes() or b"secret" in p.read_bytes()]
    assert "A hidden check fails" in (folder / "out/feedback/spies.html").read_text(
        encoding="utf-8"
    )


def test_what_is_left_out_is_listed(imported):
    setting, shell, unfit, other = imported[1].left_out
    assert setting == "nbgrader_config.py, line 1: the setting `Exchange.root`."
    assert "cell 15: its tests, so a person marks `shell`. It runs a command" in shell
    assert "a person marks `unfit`. Your own solution fails it here" in unfit
    assert other == "week 1/other.ipynb, all of it: it is written in R, and guesskit grades Python."
