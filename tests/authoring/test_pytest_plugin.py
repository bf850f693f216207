import json
from xml.etree import ElementTree

import pytest

from commands import run
from course_kit import make_course
from grader_kit import edited, grade, reference
from guesskit.course.data_files import write
from guesskit.course.lessons.render import notebook_json

pytestmark = pytest.mark.slow


def outcomes(folder, tmp_path, *arguments, status):
    """From the JUnit report: each rule that ran, with its failure's text or None."""
    report = tmp_path / "report.xml"
    options = ["--junitxml", report, "-p", "no:cacheprovider"]
    run("pytest", *arguments, *options, cwd=folder, status=status)
    found = {}
    for case in ElementTree.parse(report).iter("testcase"):
        rule = tuple(item.get("value") for item in case.iter("property"))
        assert rule not in found
        found[rule] = case.findtext("failure")
    return found


def test_the_reference_passes_here(course, tmp_path):
    found = outcomes(course.folder, tmp_path, "assignments/", status=0)
    names = {name for stage in course.graded_stages for name in stage.exercise_names}
    assert {exercise for exercise, _ in found} == names


def test_a_submission_breaks_the_rules_that_it_breaks_in_grading(course, initialised, tmp_path):
    code = edited(reference(course, "warmer_colder"), ("def narrow(", "def narow("))
    code += "\ndef get_hint_examples():\n    while True: pass\n"
    code += "\ndef number_guessing_game():\n    input('Your guess: ')\n"
    (tmp_path / "work.py").write_text(code, encoding="utf-8")
    arguments = ["assignments/", "--submission", tmp_path / "work.py"]
    found = outcomes(initialised, tmp_path, *arguments, status=1)

    graded = grade(course, "warmer_colder", code)
    assert {exercise for exercise, _ in found} == set(graded)
    for name, result in graded.items():
        for rule in result.rules:
            assert (found[name, rule.title] is None) == (rule.status == "passed")
    assert all("is not written" in text for (name, _), text in found.items() if name == "narrow")


def test_one_file_with_k_and_x(course, initialised, tmp_path):
    (tmp_path / "blank.ipynb").write_text(notebook_json(course, course.stage("shapes")), "utf-8")
    arguments = ["assignments/shapes/checks.py", f"--submission={tmp_path / 'blank.ipynb'}"]
    found = outcomes(initialised, tmp_path, *arguments, "-k", "apply_penalty", "-x", status=1)
    assert [exercise for exercise, _ in found] == ["apply_penalty"]


@pytest.mark.parametrize(
    ("code", "said"), [(None, "cannot be read"), ("x = 1", "none of the course's exercises")]
)
def test_a_useless_submission_is_named(initialised, tmp_path, code, said):
    if code:
        (tmp_path / "work.py").write_text(code, encoding="utf-8")
    option = f"--submission={tmp_path / 'work.py'}"
    printed = run("pytest", "assignments", option, cwd=initialised, status=2)
    assert said in printed
    assert "pytest_run.py" not in printed


OTHER_PROJECT = {
    "conftest.py": """
import pytest

def pytest_addoption(parser):
    parser.addoption("--submission")
    parser.addoption("--uncontained")

@pytest.fixture
def student():
    return "Ada"
""",
    "course.yaml": "title: Another kit's course",
    "assignments/one/checks.py": "raise SystemExit('This is no test file.')",
    "assignments/one/files/test_own.py": """
import sys
import pytest

def test_nothing_is_guesskits(request, student, tmp_path):
    assert (request.config.getoption("submission"), student) == ("7", "Ada")
    assert tmp_path.name.startswith("test_nothing")
    assert not [m for m in request.config.getini("markers") if m.startswith(("exercise", "hidden"))]
    with pytest.raises(pytest.FixtureLookupError):
        request.getfixturevalue("reference")
    assert {m for m in sys.modules if "guesskit." in m} == {"guesskit.pytest_plugin"}
""",
}


def test_another_project_is_left_alone(tmp_path):
    write(OTHER_PROJECT, tmp_path, list(OTHER_PROJECT))
    assert "1 passed" in run("pytest", "--submission=7", "--strict-markers", cwd=tmp_path)


IMPORT = "from guesskit.pytest_plugin import *"
LISTING = "pytest_plugins = ['guesskit.pytest_plugin']"
EVERYWHERE = dict.fromkeys(["", "assignments", "assignments/one"], IMPORT)
DOUBLE = """
@exercise("double")
def test_double(student):
    "It doubles."
    assert student.double(2) == 4
"""


@pytest.mark.parametrize(
    ("conftests", "folder", "arguments"),
    [
        ({}, "course", []),
        ({}, "course/assignments/one", ["checks.py::test_double"]),
        ({}, ".", ["course/assignments"]),
        (EVERYWHERE, "course", ["assignments/"]),
        ({"": LISTING, "assignments/one": IMPORT}, "course", ["."]),
        ({"": IMPORT}, "course", ["assignments", "-p", "no:guesskit.pytest_plugin"]),
    ],
)
def test_the_plugin_loads_once_in_a_course(tmp_path, conftests, folder, arguments):
    make_course(tmp_path / "course", {"double": 1}, "def double(n):\n    return 2 * n", DOUBLE)
    for place, text in conftests.items():
        (tmp_path / "course" / place / "conftest.py").write_text(text, encoding="utf-8")
    (tmp_path / "work.py").write_text(
        "from helper import *\ndef double(n): return n + ONE", "utf-8"
    )
    (tmp_path / "helper.py").write_text("ONE = 1", encoding="utf-8")
    options = ["--strict-markers", "--import-mode=importlib", "--submission", tmp_path / "work.py"]
    found = outcomes(tmp_path / folder, tmp_path, *arguments, *options, status=1)
    assert list(found) == [("double", "It doubles.")]
    assert "3" in found["double", "It doubles."]


def test_a_part_runs_with_the_part_that_it_imports(tmp_path):
    stages = [
        {"name": name, "title": name, "file": f"{name}.py", "exercises": [{"name": f, "points": 1}]}
        for name, f in (("first", "add"), ("second", "double"))
    ]
    assignments = [{"name": "set", "stages": ["first", "second"]}]
    settings = {"format": 1, "title": "T", "stages": stages, "assignments": assignments}
    head, add = "from guesskit.checks import exercise\n", "def add(a, b):\n    return a + b"
    double = "from first import add\ndef double(n):\n    return add(n, n)"
    files = {
        "course.yaml": json.dumps(settings),
        "assignments/first/checks.py": head
        + DOUBLE.replace("double", "add").replace("(2)", "(2, 2)"),
        "assignments/second/checks.py": head + DOUBLE,
        **{f"assignments/{name}/lesson.md": "# A lesson" for name in ("first", "second")},
        "reference_solution/first.py": add,
        "reference_solution/second.py": double,
        "work/first.py": add.replace("a + b", "a + b + 1"),
        "work/second.py": double,
    }
    write(files, tmp_path, list(files))
    found = outcomes(tmp_path, tmp_path, "assignments", "--submission=work/second.py", status=1)
    assert list(found) == [("double", "It doubles.")]
    assert "5" in found["double", "It doubles."]
    assert not any(outcomes(tmp_path, tmp_path, "assignments", status=0).values())
