"""Right work is never refused or filed under another assignment, whatever comes with it."""

import re
from datetime import UTC, datetime

import pytest

from course_kit import notebook
from guesskit.course.data_files import write
from guesskit.course.load import load_course
from guesskit.intake import copies
from guesskit.web.server.hand_ins.hand_in import _choose_assignment
from guesskit.web.server.refusals import Refusal
from instructor.made_up import Notebooks, zipped

SETTINGS = """format: 1
title: Three weeks
stages:
  - {name: one, title: One, file: shapes.py,
     exercises: [{name: area, points: 1}, {name: side, points: 1}, {name: angle, points: 1}]}
  - {name: two, title: Two, file: solids.py,
     exercises: [{name: volume, points: 1}, {name: faces, points: 1}]}
  - {name: three, title: Three, file: cash.py, exercises: [{name: cash, points: 1, kind: program}]}
"""
ONE, TWO = (
    "".join(f"def {name}(n):\n    return n\n\n\n" for name in names)
    for names in (["area", "side", "angle"], ["volume", "faces"])
)
THREE = "print(int(input()) // 25)\n"
CHECK = '@exercise("{0}")\ndef test_{0}(student):\n    """It is never run here."""\n'
ASK = "The files do not show which assignment they are for. Choose `one`, `two` or `three`."
# Each has the right assignment, the files, and whether they show it without its name.
RIGHT_WORK = {
    "named": ("two", {"solids.py": TWO}, True),
    "renamed": ("two", {"mine.ipynb": notebook(TWO)}, True),
    "named like an earlier one": ("two", {"shapes.py": TWO}, True),
    "repeats earlier functions": ("two", {"solids.ipynb": notebook(ONE, TWO)}, True),
    "renamed, and repeats them": ("two", {"mine.ipynb": notebook(ONE, TWO)}, False),
    "imports an earlier module": ("two", {"shapes.py": ONE, "w.py": f"import shapes\n{TWO}"}, True),
    "beside an earlier module": ("two", {"shapes.py": ONE, "w.py": TWO}, False),
    "after many files": ("two", {f"{n}.py": ONE for n in range(40)} | {"w.py": TWO}, False),
    "zipped": ("two", {"work.zip": zipped({"a/w.py": TWO, "__MACOSX/._w.py": ONE})}, True),
    "zipped, beside a module": ("two", {"shapes.py": ONE, "w.zip": zipped({"w.py": TWO})}, False),
    "zipped twice": (
        "two",
        {"a.py": ONE, "w.zip": zipped({"v.zip": zipped({"w.py": TWO})})},
        False,
    ),
    "as text, beside a module": ("two", {"shapes.py": ONE, "w.txt": TWO}, False),
    "cut off, beside a module": ("two", {"shapes.py": ONE, "w.ipynb": notebook(TWO)[:20]}, False),
    "with data": ("two", {"w.py": TWO, "data.csv": "a,b\n1,2\n"}, True),
    "a program": ("three", {"Cash (1).py": THREE}, True),
    "a renamed program": ("three", {"w.py": THREE}, False),
    "a program beside a module": ("three", {"shapes.py": ONE, "w.py": THREE}, False),
    "a program with a name in it": (
        "three",
        {"w.py": f"def area(n):\n    return n\n{THREE}"},
        False,
    ),
}


@pytest.fixture(scope="module")
def weeks(tmp_path_factory):
    files = {"course.yaml": SETTINGS}
    for name, code in {"one": ONE, "two": TWO, "three": THREE}.items():
        checks = (CHECK.format(one) for one in re.findall(r"def (\w+)", code) or ["cash"])
        files[f"reference_solution/{name}.py"] = code
        files[f"assignments/{name}/checks.py"] = "from guesskit.checks import exercise\n" + "".join(
            checks
        )
        files[f"assignments/{name}/lesson.md"] = "# A week\n"
    write(files, folder := tmp_path_factory.mktemp("course"))
    return load_course(folder)


def choose(course, name, files):
    data = {path: one.encode() if isinstance(one, str) else one for path, one in files.items()}
    try:
        return _choose_assignment(course, name, data, datetime.now(UTC)).name
    except Refusal as refusal:
        return str(refusal)


@pytest.mark.parametrize("case", RIGHT_WORK)
def test_right_work_is_taken_or_its_assignment_is_asked_for(weeks, case):
    name, files, is_clear = RIGHT_WORK[case]
    assert choose(weeks, name, files) == name
    assert choose(weeks, "", files) == (name if is_clear else ASK)


@pytest.mark.parametrize("files", [{"shapes.py": ONE}, {"w.zip": zipped({"w.py": ONE})}])
def test_work_that_is_plainly_another_assignments_is_refused(weeks, files):
    assert choose(weeks, "two", files) == "This looks like work for One, and not for Two."


@pytest.mark.slow
def test_each_lesson_of_the_default_course_is_known_under_any_name(course):
    for stage in course.graded_stages:
        name = course.assignment_of(stage).name
        for path in (stage.notebook, "Untitled.ipynb"):
            files = {path: Notebooks(course, stage.name).file()}
            assert [choose(course, asked, files) for asked in (name, "")] == [name, name]


def test_a_file_is_not_read_if_it_is_named_right_or_would_be_slow(weeks, monkeypatch):
    monkeypatch.delattr(copies, "read_work")
    assert choose(weeks, "two", {"solids.py": TWO}) == "two"
    long = [{"w.py": ONE * 5000}, {"w.zip": zipped({"w.py": ONE * 100_000})}]
    long += [{"w.ipynb": notebook(ONE)[:-1] + f', "x": {[[]] * 300_000}}}'}]
    for files in [*long, {"w.py": b"%PDF-1.4"}, {"w.ipynb": notebook(ONE)[:-9]}]:
        assert choose(weeks, "two", files) == "two"


@pytest.mark.parametrize("line", ["a = (\n", "!ls\n"])
def test_a_short_file_that_is_slow_to_read_is_left_to_the_workers(weeks, monkeypatch, line):
    assert choose(weeks, "", {"w.py": ONE + line}) == "one"
    monkeypatch.delattr(copies, "read_work")
    files = {"w.py": ONE + line * 1000}
    assert [choose(weeks, name, files) for name in ("two", "")] == ["two", ASK]
