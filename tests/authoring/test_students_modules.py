"""A module that students write is graded, never released solved, and never overwritten."""

import pytest
import yaml
from nbclient import NotebookClient
from nbformat import v4

from commands import nbgrader
from course_kit import HEAD, grade_all, release
from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import released_files
from guesskit.course.data_files import given_files, reference_modules, write
from guesskit.course.load import load_course
from guesskit.course.pack import load_pack
from learner import command

pytestmark = pytest.mark.slow

MEAN = 'def mean(xs):\n    """Return the mean."""\n    return sum(xs) / len(xs)\n'
STARTER = 'def mean(xs):\n    """Return the mean."""\n    ...\n'
CHECKS = """
@exercise("mean")
def test_mean(student):
    "It is the mean."
    student.mean.agrees([([1, 2],), ([4, 5, 9],)])
"""
IN_FILES = "assignments/lab/files/stats.py"
SOLVED_APART = {
    "reference_solution/lab.py": "from stats import mean\n",
    "reference_solution/lab/stats.py": MEAN,
}


def lab(folder, files=(), cell="from stats import mean", **stage):
    entry = {"name": "lab", "title": "Lab", "notebook": "lab.ipynb", **stage}
    entry["exercises"] = [{"name": "mean", "points": 1}]
    cells = [f"from guesskit import check\n{cell}", 'check("mean")']
    lesson = "# Lab\n" + "".join(f"\n```python\n{text}\n```\n" for text in cells)
    texts = {
        "course.yaml": yaml.safe_dump({"format": 1, "title": "Lab", "stages": [entry]}),
        "reference_solution/lab.py": MEAN,
        "assignments/lab/lesson.md": lesson,
        "assignments/lab/checks.py": HEAD + CHECKS,
    }
    write(texts | dict(files), folder)
    return load_course(folder)


@pytest.mark.parametrize(
    ("cell", "files", "modules"),
    [
        ("from stats import mean", {}, ["stats.py"]),
        ("%load_ext autoreload\nimport stats as s\ns.mean([1])", {}, ["stats.py"]),
        ("from stats import *", {IN_FILES: STARTER}, ["stats.py"]),
        ("from mine.stats import mean", {}, ["mine/stats.py"]),
        ("from stats import *", {IN_FILES: "LIMIT = 3"}, []),
        ("from stats import median", {IN_FILES: "median = max"}, []),
        ("from statistics import mean", {}, []),
        ("from numpy import mean", {}, []),
        ('from stats import mean\n{{ starter("mean") }}', {IN_FILES: MEAN}, []),
    ],
)
def test_the_lesson_shows_whose_a_module_is(tmp_path, cell, files, modules):
    course = lab(tmp_path, files, cell)
    [stage] = course.graded_stages
    assert stage.modules == modules
    assert ("stats.py" in given_files(course, stage)) == bool(files and not modules)


@pytest.mark.parametrize("files", [{}, {IN_FILES: STARTER}, {IN_FILES: STARTER, **SOLVED_APART}])
def test_the_students_own_copy_is_graded(tmp_path, files):
    course = lab(tmp_path / "course", files)
    hand_ins = {
        name: ("from stats import mean", {"stats.py": text.encode()})
        for name, text in {"right": MEAN, "wrong": MEAN.replace("/", "//")}.items()
    }
    pack = release(course, tmp_path / "release")
    for graded_with in (course, pack):
        results = grade_all(graded_with, hand_ins)
        assert [results[name]["mean"].score for name in hand_ins] == [1, 0]
    assert (tmp_path / "release/stats.py").is_file() == bool(files)
    released = [path for path in (tmp_path / "release").rglob("*") if path.is_file()]
    assert not [path for path in released if b"sum(xs)" in path.read_bytes()]


@pytest.mark.parametrize(
    "text",
    [
        MEAN,
        "def mean(values):\n    return sum(values) * 1.0 / len(values)\n",
        "def mean(xs):\n    ### BEGIN SOLUTION\n    return 0\n    ### END SOLUTION\n",
    ],
)
def test_a_solved_module_is_not_released(tmp_path, text):
    with pytest.raises(GuesskitError, match=r"stats\.py: students get this file, and it holds a"):
        release(lab(tmp_path / "course", {IN_FILES: text}), tmp_path / "release")


def test_a_starter_with_a_bug_to_find_is_released(tmp_path):
    release(lab(tmp_path / "course", {IN_FILES: MEAN.replace("/", "//")}), tmp_path / "release")
    assert "//" in (tmp_path / "release/stats.py").read_text("utf-8")


def test_the_reference_must_import_what_its_module_solves(tmp_path):
    with pytest.raises(GuesskitError, match="must import `mean` from its module"):
        lab(tmp_path, SOLVED_APART | {"reference_solution/lab.py": ""})


def test_the_audit_changes_the_solved_module(tmp_path, capsys):
    lab(tmp_path, {IN_FILES: STARTER, **SOLVED_APART})
    options = ["--course", tmp_path, "--workers", 1]
    status, said = command(capsys, "audit", "--stage", "lab", "--stage", "lab", *options)
    assert status == 0, said
    assert int(said.partition("Mutants are caught")[2].split()[0]) > 0


def test_start_update_and_reset_keep_a_students_module(tmp_path, capsys, monkeypatch):
    own, work = tmp_path / "course", tmp_path / "work"
    lab(tmp_path / "first", {IN_FILES: STARTER, **SOLVED_APART})
    assert command(capsys, "init", own, "--course", tmp_path / "first")[0] == 0
    command(capsys, "start", work, "--no-open", "--course", own)
    assert (work / "stats.py").read_text("utf-8") == STARTER
    write({"stats.py": (mine := f"{MEAN}\n\ndef spare():\n    return 1\n")}, work)
    lab(own, {IN_FILES: f"# Newer.\n{STARTER}", **SOLVED_APART}, "from stats import mean  # new")
    command(capsys, "build", "--course", own)
    monkeypatch.chdir(work)
    for words in (["start", "--no-open"], ["update"], ["check"]):
        assert command(capsys, *words)[0] == 0
        assert (work / "stats.py").read_text("utf-8") == mine
    assert "# new" in (work / "lab.ipynb").read_text("utf-8")
    assert command(capsys, "reset", "mean")[0] == 0
    text = (work / "stats.py").read_text("utf-8")
    assert "sum(xs)" not in text and "def mean(xs)" in text and "def spare()" in text
    [backup] = (work / "course_pack/backups").glob("stats*")
    assert backup.read_text("utf-8") == mine


def test_check_in_a_kernel_sees_the_saved_module(tmp_path):
    release(lab(tmp_path / "course", {IN_FILES: STARTER}), work := tmp_path / "work")
    cells = ["from guesskit import check\nfrom stats import mean", 'check("mean")']
    for text in (MEAN.replace("/", "//"), MEAN):
        cells += [f"open('stats.py', 'w').write({text!r})", 'check("mean")']
    notebook = v4.new_notebook(cells=list(map(v4.new_code_cell, cells)))
    NotebookClient(notebook, resources={"metadata": {"path": str(work)}}).execute()
    said = [cell.outputs[0].data["text/plain"] for cell in notebook.cells[1::2]]
    assert ["1 of 1" in text for text in said] == [False, False, True], said
    assert "returned" in said[1]


def two_parts(folder):
    """The second part imports the first, and its exercise uses the first's."""
    stages = [
        {"name": "a", "title": "A", "file": "a.py", "exercises": [{"name": "mean", "points": 1}]},
        {"name": "b", "title": "B", "file": "b.py"},
    ]
    stages[1]["exercises"] = [{"name": "twice", "points": 1, "uses": ["mean"]}]
    settings = {"format": 1, "title": "T", "stages": stages}
    texts = {
        "reference_solution/a.py": MEAN,
        "reference_solution/b.py": "from a import mean\ndef twice(xs):\n    return 2 * mean(xs)\n",
        "assignments/a/checks.py": HEAD + CHECKS,
        "assignments/b/checks.py": HEAD + CHECKS.replace("mean", "twice"),
        "assignments/b/files/a.py": MEAN,
        "assignments/set/files/shared.txt": "for both",
    }
    texts |= {f"assignments/{name}/lesson.md": "# Write it" for name in "ab"}
    write(texts | {"course.yaml": yaml.safe_dump(settings)}, folder)
    with pytest.raises(GuesskitError, match="no earlier exercise `mean`"):
        load_course(folder)
    settings["assignments"] = [{"name": "set", "stages": ["a", "b"]}]
    write({"course.yaml": yaml.safe_dump(settings)}, folder)
    return load_course(folder)


def test_a_part_is_the_module_of_a_later_part(tmp_path):
    course = two_parts(tmp_path / "course")
    assert reference_modules(course, course.stage("b")) == {"a.py": MEAN.encode()}
    pack = release(course, tmp_path / "release")
    for found in (course, pack):
        assert list(given_files(found, found.stage("b"))) == ["shared.txt"]
    assert "sum(xs)" not in (tmp_path / "release/a.py").read_text("utf-8")


def test_parts_can_be_released_one_at_a_time(tmp_path, capsys, monkeypatch):
    course = two_parts(tmp_path / "course")
    for name in "ab":
        write(released_files(course, [course.stage(name)]), tmp_path / name)
    assert not (tmp_path / "b/a.py").exists()
    write({"a.py": MEAN}, tmp_path / "a")
    monkeypatch.chdir(tmp_path / "a")
    assert command(capsys, "update", "--course", tmp_path / "b")[0] == 0
    assert [a.stages for a in load_pack(tmp_path / "a/course_pack").assignments] == [["a", "b"]]
    for folder in (tmp_path / "a", tmp_path / "b"):
        write({"a.py": MEAN, "b.py": course.reference_file(course.stage("b"))}, folder)
        status, said = command(capsys, "check", folder / "b.py")
        assert status == 0, said


def test_nbgrader_grades_an_exported_module_and_leaves_it_alone(tmp_path, capsys):
    from nbgrader.api import Gradebook

    lab(own := tmp_path / "course", {IN_FILES: STARTER})
    with (own / "course.yaml").open("a", encoding="utf-8") as file:
        file.write("assignments: [{name: week1, stages: [lab]}]\n")
    theirs = tmp_path / "nb"
    assert command(capsys, "export", "nbgrader", theirs, "--course", own)[0] == 0
    nbgrader(theirs, "generate_assignment", "week1")
    released = theirs / "release/week1/lab.ipynb"
    write({"lab.ipynb": released, "stats.py": MEAN}, theirs / "submitted/ada/week1")
    nbgrader(theirs, "autograde", "week1")
    with Gradebook(f"sqlite:///{theirs / 'gradebook.db'}") as book:
        assert book.find_submission("week1", "ada").score == 1
