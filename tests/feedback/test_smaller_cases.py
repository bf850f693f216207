"""After grading, a failing student may be shown a smaller case than the author's."""

import ast
from dataclasses import replace

import pytest

from course_kit import make_course
from guesskit.checking.grade import open_grader
from guesskit.feedback.smaller_cases import show_smaller_cases
from guesskit.program.cells import Cell
from guesskit.results.records import Repair

pytestmark = pytest.mark.slow

RIGHT = "def place(x, row):\n    return len([item for item in row if item < x])\n"
TIES_AFTER = RIGHT.replace("<", "<=")
SHOWN = "place(17, [-5, 3, 8, 17, 25, 42])"
CHECKS = """
@exercise("place")
def test_place(student):
    "It finds the place."
    cases = [(17, [-5, 3, 8, 17, 25, 42]), (0, [2, 3, 7, 12]), (20, [5, 10, 11])]
    student.place.agrees(cases, note="(counted from 0)")
"""
CLASS = [f"{RIGHT}# {number}" for number in range(5)]


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """Return a function that grades some code, and returns its result before and after the step."""
    course = make_course(tmp_path_factory.mktemp("course"), {"place": 1}, RIGHT, CHECKS)
    [stage] = course.graded_stages

    def run(code, solutions=CLASS, repaired=""):
        [old] = grader.grade(stage, cells := [Cell(0, code)])
        old = replace(old, repair=Repair([], [], source=repaired) if repaired else None)
        return old, *show_smaller_cases(grader, stage, cells, {}, [old], {"place": solutions})

    with open_grader(course) as grader:
        yield run


def arguments(result):
    return ast.literal_eval(result.evidence.call.removeprefix("place"))


def test_only_the_case_and_its_steps_change(shown):
    old, new = shown(TIES_AFTER)
    x, row = arguments(new)
    assert (old.evidence.call, row) == (SHOWN, [x])
    assert new.evidence.rows == [("returned", "1"), ("expected", "0 (counted from 0)")]
    assert new.evidence.trace.steps[0].changed == {"x": str(x), "row": str(row)}
    assert new.rules[0].evidence == new.evidence
    rules = [replace(new.rules[0], evidence=old.evidence)]
    assert replace(new, evidence=old.evidence, rules=rules) == old


def test_the_authors_case_stays_if_too_few_have_passed(shown):
    assert shown(TIES_AFTER, CLASS[:4])[1].evidence.call == SHOWN


def test_a_call_on_which_the_class_differs_is_not_shown(shown):
    needs_two = RIGHT.replace("    return", "    assert len(row) > 1\n    return")
    _, new = shown(TIES_AFTER, [*CLASS, needs_two])
    assert len(arguments(new)[1]) == 2


def test_the_smaller_case_fails_in_the_same_way(shown):
    _, new = shown(TIES_AFTER.replace("    return", "    row[1]\n    return"))
    assert len(arguments(new)[1]) == 2
    assert new.evidence.rows[0][0] == "returned"


def test_the_repair_puts_the_smaller_case_right(shown):
    second_bug = "    if len(row) == 1:\n        return 9\n    return"
    code, repaired = (text.replace("    return", second_bug) for text in (TIES_AFTER, RIGHT))
    assert len(arguments(shown(code)[1])[1]) == 1
    assert len(arguments(shown(code, repaired=repaired)[1])[1]) == 2
