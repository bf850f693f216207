"""More cases of the kinds in courses/: variables, cells, given modules and parts."""

import csv
from textwrap import dedent

import pytest

from commands import run_here
from course_kit import grade_all, make_course
from guesskit.program.cells import Cell

pytestmark = pytest.mark.slow

LESSON = "".join(
    f'```python\n{{{{ starter("{name}") }}}}\n```\n\n```python\ncheck("{name}")\n```\n\n'
    for name in ("total", "pick", "last")
)
CHECKS = """
    @exercise("total")
    def test_total(student):
        "Ten."
        assert student.total == 10

    @exercise("last")
    def test_last(student):
        "Seven."
        assert student.last == 7
"""
CHECK = 'check("total")'
# The cells, and whether `total` earns its point for good.
NOTEBOOKS = {
    "right at its check": (["total = 10", CHECK, "total = 3\nlast = 7"], True),
    "right at the end": (["total = 1", CHECK, "last = 7", "total = 10"], True),
    "checked in its own cell": (["total = 10\ncheck('total')\ntotal += 1", "last = 7"], True),
    "its check is deleted": (["total = 10", "total = 3\nlast = 7"], True),
    "checked again at the end": (["total = 10", CHECK, "del total", "last = 7", CHECK], True),
    "right only in between": (["total = 1", CHECK, "total = 10", "total = 3\nlast = 7"], False),
    "never right": (["total = 1", CHECK, "total = 3\nlast = 7"], False),
}


def cells(*texts):
    return [Cell(n, text) for n, text in enumerate(["from guesskit import check", *texts], start=1)]


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    exercises = {"total": 1, "pick": {"points": 1, "choices": ["a", "b"]}, "last": 1}
    reference, lesson = "total = 10\npick = 'a'\nlast = 7", {"lesson.md": LESSON}
    course = make_course(tmp_path_factory.mktemp("variables"), exercises, reference, CHECKS, lesson)
    hand_ins = {name: cells(*texts) for name, (texts, _) in NOTEBOOKS.items()}
    hand_ins["two choices"] = cells("pick = 'a'", 'check("pick")', "pick = 'b'")
    hand_ins["last value"] = cells("3 + 4", "5;", "x = 1", "last = _")
    return grade_all(course, hand_ins)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_variable_counts_at_its_check_or_at_the_end(variables, name):
    result = variables[name]["total"]
    assert result.score == NOTEBOOKS[name][1]
    assert not (result.score and result.needs_review)


@pytest.mark.parametrize("call", ['check("last", "total")', "guesskit.check('total')", "check()"])
def test_the_lesson_may_check_a_variable_in_any_way(tmp_path, call):
    lesson = {"lesson.md": LESSON.replace(CHECK, call)}
    exercises = {"total": 1, "pick": {"points": 1, "choices": ["a", "b"]}, "last": 1}
    course = make_course(tmp_path, exercises, "total = 10\npick = 'a'\nlast = 7", CHECKS, lesson)
    result = grade_all(course, {"reused": cells("total = 10", call, "total = 3")})["reused"][
        "total"
    ]
    assert (result.score, result.needs_review) == (1, False)


def test_a_choice_gets_no_second_chance(variables):
    assert variables["two choices"]["pick"].score == 0


def test_an_underscore_is_the_last_value_that_a_cell_showed(variables):
    assert variables["last value"]["last"].status == "passed"


def test_a_changed_copy_of_a_given_module_holds_what_it_would_earn(tmp_path):
    checks = '@exercise("f")\ndef test_f(student):\n    "Four."\n    assert student.f() == 4'
    reference = "import tools\ndef f():\n    return 2 * tools.two()"
    course = make_course(
        tmp_path, {"f": 1}, reference, checks, {"files/tools.py": "two = lambda: 2"}
    )
    changed = {"tools.py": b"two = lambda: 9\nfour = lambda: 4"}
    hand_ins = {"needs it": ("import tools\ndef f(): return tools.four()", changed)}
    graded = grade_all(course, hand_ins | {"does not": (reference, changed)})
    assert [doubt.code for doubt in graded["needs it"]["f"].doubts] == ["own_module"]
    assert (graded["does not"]["f"].score, graded["does not"]["f"].needs_review) == (1, False)


PARTS = {
    "ps1a": ("double", "def double(x):\n    return 2 * x\n"),
    "ps1b": (
        "quadruple",
        "from ps1a import double\ndef quadruple(x):\n    return double(double(x))\n",
    ),
    "ps1c": ("octuple", "import ps1b\ndef octuple(x):\n    return 2 * ps1b.quadruple(x)\n"),
}
SETTINGS = """
    format: 1
    title: Problem sets
    timezone: UTC
    late: {percent_per_day: 10, free_days: 1}
    assignments: [{name: ps1, stages: [ps1a, ps1b, ps1c], due: "2026-09-24 23:59"}]
    stages:
      - {name: ps1a, title: A, file: ps1a.py, exercises: [{name: double, points: 10}]}
      - {name: ps1b, title: B, file: ps1b.py,
         exercises: [{name: quadruple, points: 10, uses: [double]}]}
      - {name: ps1c, title: C, file: ps1c.py,
         exercises: [{name: octuple, points: 10, uses: [quadruple]}]}
"""
# Made-up students: the day of September on which each hands in, one change, and the total.
STUDENTS = {
    "right": (24, ("", ""), "30"),
    "onebug": (24, ("return 2 * x", "return 3 * x"), "20"),
    "twodays": (26, ("", ""), "27"),
    "lastbug": (25, ("2 * ps1b", "3 * ps1b"), "20"),
}


def test_three_scripts_go_from_init_to_one_column(tmp_path):
    run_here("init", "--empty", "course", cwd=tmp_path)
    files = {"course/course.yaml": dedent(SETTINGS)}
    for stage, (name, code) in PARTS.items():
        check = f'def test_it(student):\n    "Right."\n    student.{name}.agrees([(1,), (5,)])\n'
        folder = f"course/assignments/{stage}"
        files[f"{folder}/checks.py"] = (
            f'from guesskit.checks import *\n@exercise("{name}")\n{check}'
        )
        files[f"{folder}/lesson.md"] = f"Write `{name}`.\n"
        files[f"course/reference_solution/{stage}.py"] = code
        for student, (day, change, _) in STUDENTS.items():
            files[f"submitted/{student}/ps1/{stage}.py"] = code.replace(*change)
            files[f"submitted/{student}/ps1/timestamp.txt"] = f"2026-09-{day} 12:00:00.000000 UTC"
    rows = "".join(f"{student},{n},{student},A,\n" for n, student in enumerate(STUDENTS))
    head = "Student,ID,SIS Login ID,Section,PS1 (7)\nPoints Possible,,,,30\n"
    for name, text in {**files, "canvas.csv": head + rows}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")

    run_here("release", "--course", "course", "--stage", "ps1", "--out", "ps1.zip", cwd=tmp_path)
    run_here(
        "grade", "submitted", "--course", "course", "--out", "out", "--no-repairs", cwd=tmp_path
    )
    run_here("export", "canvas", "out", "canvas.csv", "--column", "PS1", cwd=tmp_path)

    with (tmp_path / "out/canvas-upload.csv").open(encoding="utf-8-sig") as file:
        totals = {row["SIS Login ID"]: row["PS1 (7)"] for row in csv.DictReader(file) if row["ID"]}
    assert totals == {student: total for student, (*_, total) in STUDENTS.items()}
