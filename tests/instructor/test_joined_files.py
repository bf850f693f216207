"""Assignments with several parts, students' own modules, and their copies of the given data."""

import random
import zipfile
from datetime import timedelta

import pytest
import yaml

from commands import adjust
from course_kit import notebook
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.grade_class import grade, regrade
from guesskit.intake import limits
from guesskit.intake.readers import Work
from guesskit.intake.stages import read_clues
from guesskit.program.cells import Cell
from guesskit.student.check import stages_of
from guesskit.student.folder import lesson_files, read_file
from instructor.made_up import ON_TIME, entry_name, people, write_folder, zipped

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

DOUBLE = "def double(x):\n    return 2 * x\n"
WRONG_DOUBLE = DOUBLE.replace("2 *", "3 *")
QUADRUPLE = "def quadruple(x):\n    return double(double(x))\n"
IMPORTING = f"from ps1a import double\n\n\n{QUADRUPLE}"
SQUARE = "def square(x):\n    return x * x\n"
FUNCTIONS = {"ps1a": "double", "ps1b": "quadruple", "ps2": "square"}
REFERENCES = {
    "ps1a": DOUBLE,
    "ps1b": QUADRUPLE.replace("double(double(x))", "4 * x"),
    "ps2": SQUARE,
}
CHECKS = '''from guesskit.checks import exercise


@exercise("{0}")
def test_{0}(student):
    """It gives the right answers."""
    student.{0}.agrees([(3,), (-1,)])
'''
LATER = ON_TIME + timedelta(hours=1)
ANA, BO, CY, DI = people(4)


def make_course(folder, kind="file", files=(), ps2=(), **settings):
    """Write a course in which `ps1` has two parts, and `ps2` has one."""
    suffix = {"file": "py", "notebook": "ipynb"}[kind]
    stages, texts = [], dict(files)
    for name, function in FUNCTIONS.items():
        exercises = [{"name": function, "points": 10}]
        stages.append(
            {"name": name, "title": name, kind: f"{name}.{suffix}", "exercises": exercises}
        )
        texts.setdefault(f"assignments/{name}/checks.py", CHECKS.format(function))
        texts[f"assignments/{name}/lesson.md"] = (
            f'```python\n{{{{ starter("{function}") }}}}\n```\n'
        )
        texts[f"reference_solution/{name}.py"] = REFERENCES[name]
    stages[-1] |= dict(ps2)
    settings = {"assignments": [{"name": "ps1", "stages": ["ps1a", "ps1b"]}]} | settings
    texts["course.yaml"] = yaml.safe_dump({"format": 1, "title": "T", "stages": stages, **settings})
    return load_course(write_folder(folder / "course", texts))


def scores(run, person):
    """Return a person's scores by stage. A held score is given as its reasons' codes."""
    own = (r for r in run.report.results if r.student in (person.username, str(person.number)))
    return {
        r.stage or f"unread {r.meant_for}": (
            " ".join(d.code for d in r.doubts) if r.provisional else r.score
        )
        for r in own
    }


def graded(course, folder, files, name="in", **options):
    return grade(course, write_folder(folder / name, files), folder / "out", workers=1, **options)


@pytest.mark.parametrize("system", ["canvas", "moodle", "blackboard", "nbgrader"])
def test_a_part_that_another_imports_is_graded_too(tmp_path, system):
    both = {"ps1a.py": DOUBLE, "ps1b.py": IMPORTING}
    backwards = {
        "ps1a.py": "import ps1b\n\n\ndef double(x):\n    return ps1b.quadruple(x) // 2\n",
        "ps1b.py": REFERENCES["ps1b"],
    }
    renamed = {"ps1a-1.py" if system == "canvas" else "ps1a (1).py": DOUBLE, "ps1b.py": IMPORTING}
    handed = {ANA: renamed, BO: {"all.zip": zipped(both)}, CY: backwards}
    files = {entry_name(system, p, name): text for p in handed for name, text in handed[p].items()}
    run = graded(make_course(tmp_path), tmp_path, files)
    assert [scores(run, person) for person in handed] == [{"ps1a": 10, "ps1b": 10}] * 3
    assert not any(result.review or result.notes for result in run.report.results)


def test_a_notebook_runs_another_part_with_that_parts_own_module(tmp_path):
    course = make_course(tmp_path, "notebook")
    files = {
        "ps1a.ipynb": notebook("from tools import TWO", DOUBLE.replace("2", "TWO")),
        "ps1b.ipynb": notebook("%run ps1a.ipynb", QUADRUPLE),
        "tools.py": "TWO = 2",
    }
    run = graded(course, tmp_path, {entry_name("plain", ANA, n): t for n, t in files.items()})
    assert scores(run, ANA) == {"ps1a": 10, "ps1b": 10}
    work = read_file(course, tmp_path / "in" / ANA.username / "ps1b.ipynb")
    assert (work.files.keys(), work.parts) == ({"ps1a.ipynb", "tools.py"}, {"ps1a.ipynb": "ps1a"})


def test_a_part_gets_the_copy_of_the_other_that_counts(tmp_path):
    course = make_course(tmp_path)
    first = {
        entry_name("blackboard", ANA, "ps1a.py"): WRONG_DOUBLE,
        entry_name("blackboard", ANA, "ps1b.py"): IMPORTING,
        entry_name("blackboard", ANA, "ps1a.py", LATER): DOUBLE,
        entry_name("blackboard", BO, "ps1a.py"): WRONG_DOUBLE,
        entry_name("blackboard", BO, "ps1b.py"): IMPORTING,
        entry_name("blackboard", CY, "ps1a.py"): DOUBLE,
    }
    run = graded(course, tmp_path, first)
    assert [scores(run, p) for p in (ANA, BO)] == [{"ps1a": 10, "ps1b": 10}, {"ps1a": 0, "ps1b": 0}]
    second = {
        entry_name("blackboard", BO, "ps1a.py", LATER): DOUBLE,
        entry_name("blackboard", CY, "ps1b.py", LATER): IMPORTING,
    }
    run = graded(course, tmp_path, second, "later")
    assert [scores(run, p) for p in (BO, CY)] == [{"ps1a": 10, "ps1b": 10}] * 2
    results = adjust(tmp_path / "out", BO.username, Adjustment(stage="ps1a", attempt=1)).results
    assert [(result.score, result.provisional) for result in results] == [(0, False)] * len(results)
    assert scores(regrade(course, tmp_path / "out"), BO) == {"ps1a": 0, "ps1b": 0}


def test_a_later_assignment_keeps_the_copy_that_came_with_it(tmp_path):
    course, square = make_course(tmp_path), "def square(x):\n    return x * double(x) // 2\n"
    week = {entry_name("moodle", p, "ps1a.py"): WRONG_DOUBLE for p in (ANA, BO)}
    graded(course, tmp_path, week)
    later = {
        entry_name("moodle", p, "ps2.py"): f"from ps1a import double\n{square}" for p in (ANA, BO)
    }
    later = {name.replace("_assign", "0_assign"): text for name, text in later.items()}
    later[min(later).replace("ps2.py", "ps1a.py")] = DOUBLE
    results = graded(course, tmp_path, later, "later").report.results
    assert [(r.stage, r.score, r.provisional) for r in results] == [
        *[("ps1a", 0, False), ("ps2", 10, False)],
        *[("ps1a", 0, False), ("ps2", 0, False)],
    ]


def test_odd_parts_cost_no_other_part_and_are_never_a_silent_zero(tmp_path):
    handed = {
        ANA: {
            "ps1a.py": DOUBLE,
            "ps1b.py": WRONG_DOUBLE + REFERENCES["ps1b"],
            "try.py": "import ps1a",
        },
        BO: {"ps1a.py": "def twice(x): return 2 * x", "ps1b.py": REFERENCES["ps1b"]},
        DI: {"ps1a.py": DOUBLE, "ps1b.py": ""},
        CY: {"a.py": DOUBLE, "b.py": WRONG_DOUBLE, "ps1b.py": IMPORTING},
    }
    files = {
        entry_name("moodle", p, name): text for p in handed for name, text in handed[p].items()
    }
    run = graded(make_course(tmp_path), tmp_path, files)
    assert scores(run, ANA) == {"ps1a": 10, "ps1b": 10}
    assert scores(run, BO) == {"ps1b": 10, "unread ps1a": "unread"}
    assert scores(run, DI) == {"ps1a": 10, "unread ps1b": "unread"}
    assert scores(run, CY) == {"ps1a": "copies_differ", "ps1b": "unclear_import"}


def test_stage_takes_assignments_and_several_names(tmp_path, guesskit, results):
    course = make_course(tmp_path)
    files = {"ps1/ps1a.py": DOUBLE, "ps1/ps1b.py": IMPORTING, "ps2/ps2.py": SQUARE}
    files = {f"submitted/{ANA.username}/{name}": text for name, text in files.items()}
    run = graded(course, tmp_path, files, stages=["ps1"])
    assert scores(run, ANA) == {"ps1a": 10, "ps1b": 10}
    run = graded(course, tmp_path, files, stages=["ps2", "ps1a"])
    assert scores(run, ANA) == {"ps1a": 10, "ps1b": 10, "ps2": 10}
    assert regrade(course, tmp_path / "out").graded == 0
    said = guesskit(
        "regrade", tmp_path / "out", "--force", "--stage=ps1b", "--stage=ps2", cwd=tmp_path
    )
    assert "2 distinct" in said and "No final score changed." in said
    with pytest.raises(GuesskitError, match="Did you mean `ps1"):
        regrade(course, tmp_path / "out", stages=["ps1", "ps1x"])


def test_a_students_folder_shows_each_part_once(tmp_path):
    course = make_course(tmp_path)
    folder = write_folder(tmp_path / "mine", {"ps1a.py": DOUBLE, "ps1b.py": IMPORTING})
    assert [s.name for s in stages_of(course, read_file(course, folder / "ps1b.py"))] == ["ps1b"]
    found = {(file.path.name, file.stage.name) for file in lesson_files(course, folder)}
    assert found == {("ps1a.py", "ps1a"), ("ps1b.py", "ps1b")}


def test_a_students_module_is_part_of_their_program_and_no_rival(tmp_path):
    files = {"reference_solution/ps2/tools.py": SQUARE}
    late = {"percent_per_day": 10}
    ps2 = {"modules": ["tools.py"], "due": f"{ON_TIME + timedelta(minutes=5):%Y-%m-%d %H:%M}"}
    course = make_course(tmp_path, files=files, ps2=ps2, late=late, timezone="UTC")
    main, wrong = "from tools import square", SQUARE.replace("x * x", "x")
    files = {
        entry_name("d2l", ANA, "ps2.py"): main,
        entry_name("d2l", ANA, "tools.py"): wrong,
        entry_name("d2l", ANA, "tools.py", LATER): SQUARE,
        entry_name("d2l", BO, "ps2.py"): SQUARE,
        entry_name("d2l", BO, "tools.py"): wrong,
        entry_name("d2l", CY, "tools.py"): wrong,
    }
    run = graded(course, tmp_path, files)
    assert [scores(run, p)["ps2"] for p in (ANA, BO, CY)] == [9, 10, "damaged"]
    assert "tools.py came without ps2.py" in run.report.results[2].review[0]
    write_folder(tmp_path / "bo", {"ps2.py": SQUARE, "tools.py": wrong})
    assert read_file(course, tmp_path / "bo/ps2.py").files == {"tools.py": wrong.encode()}


def test_copies_of_the_given_data_are_not_kept_and_count_against_no_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MB)
    monkeypatch.setattr(limits, "FILES", 20)
    data = {f"data/{n}.txt": str(n) for n in range(30)}
    data["big.bin"] = random.Random(0).randbytes(2 * limits.MB)
    course = make_course(tmp_path, files={f"assignments/ps2/files/{n}": d for n, d in data.items()})
    code = "def square(x):\n    return x ** n('own.txt') * n('data/1.txt')\n"
    code += "def n(path):\n    return int(open(path).read())"
    own = data | {"ps2.py": code, "own.txt": "2"}
    inner = zipped({f"work/{name}": text for name, text in own.items()}, zipfile.ZIP_STORED)
    files = {entry_name("moodle", ANA, name): text for name, text in own.items()}
    files[entry_name("moodle", BO, "all.zip")] = inner
    files[entry_name("moodle", CY, "big.bin")] = data["big.bin"]
    (tmp_path / "in.zip").write_bytes(zipped(files))
    run = grade(course, tmp_path / "in.zip", tmp_path / "out", workers=1)
    assert [scores(run, person) for person in (ANA, BO)] == [{"ps2": 10}] * 2
    assert "Only files that the course gave" in run.report.results[2].notes[0]
    assert (tmp_path / "out/gradebook.sqlite").stat().st_size < limits.MB / 2


@pytest.mark.parametrize(
    ("path", "expected", "stages"),
    [
        ("ana/ps1/problem1.ipynb", [], ["ps1_problem1"]),
        ("ana/Problem Set-2/problem1.ipynb", [], ["ps2_problem1"]),
        ("problem1 (1).ipynb", ["ps2_problem1"], ["ps2_problem1"]),
        ("problem1.ipynb", [], ["ps1_problem1", "ps2_problem1"]),
    ],
)
def test_two_assignments_may_have_notebooks_of_one_name(tmp_path, path, expected, stages):
    text, stage_list, files = "Say in your own words why the loop always ends.", [], {}
    for week, title in (("ps1", "ps1"), ("ps2", "Problem Set-2")):
        name = f"{week}_problem1"
        exercises = [{"name": f"why_{week}", "points": 1, "kind": "written"}]
        stage_list.append(
            {
                "name": name,
                "title": title,
                "notebook": f"{week}/problem1.ipynb",
                "exercises": exercises,
            }
        )
        files[f"assignments/{name}/lesson.md"] = (
            f'{text}\n\n```python\nx = 1\n```\n\n{{{{ starter("why_{week}") }}}}\n'
        )
    files["course.yaml"] = yaml.safe_dump({"format": 1, "title": "T", "stages": stage_list})
    course = load_course(write_folder(tmp_path, files))
    work = Work(
        [Cell(1, text, False), Cell(2, "x = 1"), Cell(3, "It counts down.", False)], name=path
    )
    [found] = read_clues(course, work, expected).named
    assert [found.stage.name, *found.other_stages] == stages


def test_a_later_weeks_broken_checks_do_not_stop_a_file_that_asks_for_input(tmp_path):
    unfinished = f"{CHECKS.format('square')}\nCASES = to_be_written()\n"
    course = make_course(tmp_path, files={"assignments/ps2/checks.py": unfinished})
    files = {entry_name("moodle", ANA, "mine.py"): f"{DOUBLE}\nprint(double(int(input())))"}
    assert scores(graded(course, tmp_path, files), ANA) == {"ps1a": 10}


def test_an_absent_part_never_takes_the_place_of_a_standard_module(tmp_path):
    course = make_course(tmp_path, ps2={"file": "statistics.py"})
    folder = write_folder(tmp_path / "mine", {"ps1b.py": f"import statistics\n{IMPORTING}"})
    assert read_file(course, folder / "ps1b.py").parts == {"ps1a.py": "ps1a"}
