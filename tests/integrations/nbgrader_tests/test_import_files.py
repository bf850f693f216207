"""What `guesskit import nbgrader` makes of assignments, students' modules and hidden data."""

import json
import sqlite3
from contextlib import closing

import pytest

from guesskit.course.data_files import files_in, given_files, hidden_files, write
from guesskit.course.load import load_course
from guesskit.integrations.nbgrader.importing.course import import_course
from learner import command

pytestmark = pytest.mark.slow

RIGHT = "def area(w, h):\n    return w * h\n"
MARKED = "def area(w, h):\n    ### BEGIN SOLUTION\n    return w * h\n    ### END SOLUTION\n"
WRONG = RIGHT.replace("*", "+")
EXCLUDED = 'c.Autograde.exclude_overwriting = {"lab": ["shapes.py"]}'


def notebook(*cells):
    """A cell is code, text that begins with `md:`, or a test as its name and its code."""
    made = []
    for cell in cells:
        name, text = cell if isinstance(cell, tuple) else ("", cell)
        meta = {"nbgrader": {"grade": True, "grade_id": name, "points": 1}} if name else {}
        code = {"cell_type": "code", "outputs": [], "execution_count": None}
        kind = {"cell_type": "markdown"} if text.startswith("md:") else code
        made.append({**kind, "source": text.removeprefix("md:"), "metadata": meta})
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 0})


def imported(tmp_path, files):
    write(files, tmp_path / "nbgrader")
    found = import_course(tmp_path / "nbgrader", tmp_path / "course")
    assert not found.errors
    return found, load_course(tmp_path / "course")


def scores(tmp_path, capsys, files):
    """Grade these files as nbgrader's submitted/. Return each final score by student and test."""
    write(files, tmp_path / "submitted")
    options = ["--course", tmp_path / "course", "--out", tmp_path / "out", "--workers", 1]
    command(capsys, "grade", tmp_path / "submitted", "--no-repairs", *options)
    results = json.loads((tmp_path / "out/results.json").read_bytes())["submissions"]
    return {
        (result["student"], exercise["name"]): exercise["score"]
        for result in results
        for exercise in result["exercises"]
        if not exercise["needs_review"]
    }


def released_text(tmp_path):
    files = files_in(tmp_path / "course/notebooks")
    return "".join(path.read_text("utf-8") for path in files.values())


@pytest.mark.parametrize(
    ("module", "config", "starter"),
    [
        (MARKED, EXCLUDED, "raise NotImplementedError"),
        (MARKED, "", "raise NotImplementedError"),
        (RIGHT, EXCLUDED, "def area(w, h):\n    ..."),
        ("def area(w, h):\n    pass  # Fill this in.\n", EXCLUDED, "Fill this in."),
        (WRONG, EXCLUDED, "w + h"),
        (None, "", None),
    ],
    ids=["marked", "only marked", "solved", "a starter", "a bug to find", "created"],
)
def test_a_students_module_is_graded_and_not_released_solved(
    tmp_path, capsys, module, config, starter
):
    lab = notebook(
        "md:Write shapes.py.", "from shapes import area", ("t", "assert area(2, 3) == 6")
    )
    files = {"nbgrader_config.py": config, "source/lab/lab.ipynb": lab}
    found, course = imported(tmp_path, files | ({"source/lab/shapes.py": module} if module else {}))
    assert (found.left_out, course.stage("lab").modules) == ([], ["shapes.py"])
    assert "w * h" not in released_text(tmp_path)
    path = tmp_path / "course/notebooks/lab/shapes.py"
    assert starter in path.read_text("utf-8") if starter else not path.exists()
    work = {"right/lab/shapes.py": RIGHT, "wrong/lab/shapes.py": WRONG}
    work |= {f"{student}/lab/lab.ipynb": lab for student in ("right", "wrong")}
    assert scores(tmp_path, capsys, work) == {("right", "t"): 1, ("wrong", "t"): 0}


def test_solutions_that_lie_about_are_not_released(tmp_path):
    cells = [f"%%writefile shapes.py\n{MARKED}", ("t", "import shapes\nassert shapes.area(1, 1)")]
    files = {"lab.ipynb": notebook(*cells), "shapes.py": MARKED, "python/lab.py": MARKED}
    found, course = imported(tmp_path, {f"source/lab/{name}": text for name, text in files.items()})
    assert found.left_out == ["lab/python/lab.py: it holds solutions, and no notebook uses it."]
    assert course.stage("lab").modules == []
    assert "w * h" not in released_text(tmp_path)


def test_data_that_only_hidden_tests_read_is_hidden(tmp_path, capsys):
    solution = (
        "import glob\n### BEGIN SOLUTION\nload = lambda n: int(open(f'data/{n}.txt').read())\n"
        "total = sum(int(open(path).read()) for path in glob.glob('parts/*'))\n### END SOLUTION"
    )
    hidden = (
        "### BEGIN HIDDEN TESTS\nassert load(1 + 1) == 7654321 and total == 3\n### END HIDDEN TESTS"
    )
    lab = notebook(solution, ("open", "assert load(1) == 10"), ("closed", hidden))
    data = {"data/1.txt": "10", "data/2.txt": "7654321", "parts/x": "1", "parts/y": "2", "a.md": ""}
    files = {f"source/lab/{name}": text for name, text in (data | {"lab.ipynb": lab}).items()}
    found, course = imported(tmp_path, files)
    assert list(hidden_files(course, course.stage("lab"))) == ["data/2.txt"]
    assert given_files(course, course.stage("lab")).keys() == data.keys() - {"data/2.txt"}
    assert "Only hidden tests read assignments/lab/hidden_files/data/2.txt" in found.notes[-1]
    assert "7654321" not in released_text(tmp_path)
    own = notebook(solution, "assert load(1) == 10", "")
    found = scores(tmp_path, capsys, {"ada/lab/lab.ipynb": own})
    assert found == {("ada", "open"): 1, ("ada", "closed"): 1}


def test_an_assignment_keeps_its_parts_and_its_deadline(tmp_path, capsys):
    first = ("md:The first part is about area.", MARKED, ("one", "assert area(2, 3) == 6"))
    second = ("md:The second builds on it.", "%run part1.ipynb", ("two", "assert area(4, 5) == 20"))
    parts = {"Set-1/part1.ipynb": notebook(*first), "Set-1/part2.ipynb": notebook(*second)}
    files = {f"source/{name}": text for name, text in parts.items()}
    write({"source/Set-1/notes.txt": "for both"}, tmp_path / "nbgrader")
    with closing(sqlite3.connect(tmp_path / "nbgrader/gradebook.db")) as book, book:
        book.execute("CREATE TABLE assignment (name, duedate)")
        book.execute("INSERT INTO assignment VALUES ('Set-1', '2026-09-24 23:59:00.000000')")
    _, course = imported(tmp_path, files)
    [assignment] = course.assignments
    assert (assignment.name, assignment.title) == ("Set_1", "Set-1")
    assert assignment.stages == ["Set_1_part1", "Set_1_part2"]
    assert {stage.due for stage in course.graded_stages} == {"2026-09-24 23:59:00+00:00"}
    assert len(list((tmp_path / "course/assignments").rglob("notes.txt"))) == 1
    work = {f"right/{name}": text for name, text in parts.items()}
    work |= {f"wrong/{name}": text.replace("w * h", "w + h") for name, text in parts.items()}
    found = scores(tmp_path, capsys, work)
    assert found == {(s, t): s == "right" for s in ("right", "wrong") for t in ("one", "two")}
