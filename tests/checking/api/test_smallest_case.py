"""A helper that takes cases shows the smallest one that fails, and no score depends on that."""

import pytest

from course_kit import check_in_memory, grade_all, make_course, release

pytestmark = pytest.mark.slow

RIGHT = "def total(xs):\n    print(len(xs))\n    return sum(xs)\n"
CHECKS = """
CASES = [([5, 6, 7, 8],), ([900, 4],), ([3, 4],), ([],), ([4, 3],)]

@exercise("total")
def test_starts(student):
    "It can be called."
    student.total([])

@exercise("total")
def test_agrees(student):
    "agrees"
    student.total.agrees(CASES, printed=True)

@exercise("total", after="test_agrees")
def test_again(student):
    "again"
    student.total.agrees(CASES, printed=True)

@exercise("total")
def test_answers(student):
    "answers"
    student.total.answers(CASES)

@exercise("total")
def test_keeps(student):
    "keeps"
    student.total.keeps(CASES)
"""
MISTAKES = '''
from guesskit.checks import mistake

@mistake("total")
def drops_the_first(xs):
    """It leaves out the first number."""
    print(len(xs))
    return sum(xs[1:])
'''
WORK = {
    "wrong": RIGHT.replace("sum(xs)", "sum(xs) - sum(xs[:1])"),
    "prints": RIGHT.replace("len(xs)", "2 * len(xs)"),
    "changes": RIGHT.replace("    return", "    xs.reverse()\n    return"),
    "raises": RIGHT.replace("sum(xs)", "xs[9] if xs else 0"),
    "both": RIGHT.replace("sum(xs)", "xs[2] if xs else 0"),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smallest")
    return make_course(folder, {"total": 5}, RIGHT, CHECKS, {"mistakes.py": MISTAKES})


@pytest.fixture(scope="module")
def graded(course):
    return {name: results["total"] for name, results in grade_all(course, WORK).items()}


@pytest.mark.parametrize(
    ("work", "rule"),
    [("wrong", "agrees"), ("prints", "agrees"), ("changes", "keeps"), ("raises", "answers")],
)
def test_the_smallest_case_is_shown(graded, work, rule):
    [evidence] = [one.evidence for one in graded[work].rules if one.title == rule]
    assert evidence.call == "total([3, 4])"


def test_an_error_is_not_explained_with_the_values_of_another_call(graded):
    assert "IndexError" in graded["raises"].evidence.reason
    assert "5, 6" not in graded["raises"].evidence.reason


def test_the_first_failing_case_still_decides_whether_a_rule_keeps_its_points(graded):
    """The first case is a wrong answer, which `after` forgives. The shown one is a crash."""
    assert graded["both"].status == "error"
    assert [rule.score for rule in graded["both"].rules] == [1, 0, 1, 0, 1]


def test_a_known_mistake_is_named_in_grading_and_in_check(course, graded, tmp_path):
    checked = check_in_memory(release(course, tmp_path), WORK["wrong"])["total"]
    assert checked.evidence.call == "total([3, 4])"
    assert checked.mistake == graded["wrong"].mistake == "drops-the-first"
