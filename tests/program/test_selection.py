"""Work is found by name, whatever else the notebook holds."""

import re

import pytest

from grader_kit import grade, grade_one, reference
from guesskit.course.lessons.render import notebook_json
from guesskit.course.lessons.summary import lesson_digests
from guesskit.intake.readers import read_work
from guesskit.intake.stages import stages_in
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.selection import student_statements, without_experiments
from guesskit.reports.plain_text import exercise_text

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_grader")]

RIGHT = "def format_score(plus, minus):\n    return PLUS * plus + '-' * minus"
SIGN = "PLUS = '+'"
STARTER = 'def format_score(plus, minus):\n    """Doc."""\n    ...'


@pytest.mark.parametrize(
    "cells",
    [
        [RIGHT, SIGN],
        [SIGN, RIGHT, STARTER],
        [SIGN, "def format_score(p, m): return 1", RIGHT],
        [SIGN, RIGHT, "def format_score(plus, minus:\n    oops"],
        [SIGN, RIGHT, "format_score = format_score(1, 2)"],
        ["PLUS = make()", "def make(): return '+'", RIGHT],
        ["PLUS = later", "PLUS = '+'", "later = 'x'", RIGHT],
        ["import not_installed, string\nPLUS = string.punctuation[10]", RIGHT],
        ["def setup():\n    global PLUS\n    PLUS = '+'", "setup()", RIGHT],
        ["SIGNS = []\nfor s in '+-':\n    SIGNS.append(s)\nPLUS = SIGNS[0]", RIGHT],
        [f"%pip install x\n!ls\n{SIGN}\nlen?", f"%%time\n{RIGHT}"],
        [SIGN, f"get_ipython().run_cell_magic('time', '', {RIGHT!r})"],
        [f'print "hello"\ntext = """\nnot code\n"""\n{SIGN}\nx = (\n{RIGHT}'],
        [SIGN, RIGHT.replace("    ", "\xa0" * 4)],
        [f"if __name__ == '__main__':\n    input()\n    {SIGN}\n    exit()", RIGHT],
        [SIGN, "while True: pass", "import os; os._exit(1)", RIGHT],
        [SIGN, "PLUS = __import__('os')._exit(1)", RIGHT],
        [SIGN, "while True: PLUS = '+'", RIGHT],
        [SIGN, RIGHT.replace("plus, minus)", "plus: Undefined, minus)")],
        ["from guesskit import check, hint", SIGN, RIGHT, "check('format_score')"],
        ["format_score = lambda plus, minus: '+' * plus + '-' * minus", STARTER],
    ],
)
def test_the_right_function_is_found(impatient, cells):
    result = grade_one(impatient, "format_score", *cells)
    assert result.status == "passed", result


def test_a_failed_line_that_the_function_needs_is_named(course):
    result = grade_one(course, "format_score", "from signs import PLUS", RIGHT)
    assert "cell 1, line 1" in exercise_text(result)
    assert "the package `signs`" in exercise_text(result)
    result = grade_one(course, "format_score", "PLUS = '+'[1]", RIGHT)
    assert "cell 1, line 1" in result.notes[0] and "IndexError" in result.notes[0]


def test_each_stage_of_one_file_keeps_its_own_constants(course):
    shapes = reference(course, "shapes").replace("from guesskit", "#") + "\nMAX_WARNINGS = 3"
    guess_it = reference(course, "guess_it").replace("from guesskit", "#")
    cells = ["SHAPES = list('ctsrp'); MAX_GUESSES = 5; MAX_WARNINGS = 3", shapes]
    cells += ["CODE_LENGTH = 4; MAX_GUESSES = 10", guess_it]
    for stage in ("shapes", "guess_it"):
        assert {r.status for r in grade(course, stage, *cells).values()} == {"passed"}


def test_a_solver_with_its_own_scorer_is_only_a_solver(course):
    cells = [Cell(1, "def score_guess(a, b): return a"), Cell(2, reference(course, "solver"))]
    assert [found.stage.name for found in stages_in(course, cells)] == ["solver"]


def test_no_exercise_depends_on_a_lessons_boards_or_experiments(course):
    for stage in course.graded_stages:
        work = read_work(stage.notebook, notebook_json(course, stage, solved=True).encode())
        program = read_program(work.cells)
        own = student_statements(program, lesson_digests(course, stage))
        run = without_experiments(program, own, stage.exercise_names)
        lines = [program.place_of(s)[1] for s in run.statements]
        assert [line for line in lines if re.search(r"arena|ready|play_|show_|check\(", line)] == []
