"""check() in a real kernel, for work that is not a function in a cell."""

import json
import shutil

import nbformat
import pytest
import yaml

from course_kit import make_course, release
from guesskit.course.load import load_course
from learner import type_in
from notebooks.test_in_a_kernel import run, run_cells

pytestmark = pytest.mark.slow


def released(course, name, folder):
    example = load_course(course.folder / "examples" / name)
    release(example, folder)
    return example.reference_file(example.graded_stages[0])


def test_a_written_answer_and_questions(course, tmp_path):
    released(course, "searching", tmp_path)
    path = tmp_path / "searching.ipynb"
    type_in(path, "needs", 'needs = "a"')
    type_in(path, "most_looks", 'most_looks = "ten"')
    path.write_text(path.read_text("utf-8").replace("*double-click here", "Unsorted"), "utf-8")
    said = run(nbformat.reads(json.dumps(json.loads(path.read_bytes())), 4), tmp_path)[-1]
    assert "• needs" in said
    assert "should be a number" in said
    assert "• when_linear" in said


def test_a_module_and_a_program_are_read_as_they_are_saved(course, tmp_path):
    for name in ("bank", "coins"):
        solution = released(course, name, tmp_path / name)
        shutil.copy(solution, tmp_path / name / "solved.txt")
        exercise = "Account" if name == "bank" else name
        cells = [f"from guesskit import check\ncheck('{exercise}')"] * 2
        cells.insert(1, f"import shutil\nshutil.copy('solved.txt', '{name}.py')")
        before, _, after = run_cells(tmp_path / name, *cells)
        assert f"The saved {name}.py has no answer yet" in before
        assert "6 of 6 points" in after


def test_answers_tell_the_stage_before_a_cell_that_any_lesson_may_have(course, tmp_path):
    folder = shutil.copytree(course.folder / "examples" / "searching", tmp_path / "course")
    settings = yaml.safe_load((folder / "course.yaml").read_text("utf-8"))
    checks = '@exercise("f")\ndef test_f(student):\n  "One."\n  assert student.f() == 1'
    make_course(folder, {"f": 1}, "def f():\n    return 1", checks)
    settings["stages"] += yaml.safe_load((folder / "course.yaml").read_text("utf-8"))["stages"]
    (folder / "course.yaml").write_text(yaml.safe_dump(settings), "utf-8")
    release(load_course(folder), tmp_path / "work")
    cells = "from guesskit import check", "def f():\n    return 1", "check()"
    assert "One: 1 of 1 point" in run_cells(tmp_path / "work", *cells)[-1]
