import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader_kit import grade_one
from guesskit.course.load import load_course
from guesskit.runtime.encoding import pack_in_columns, unpack_cases

ATOM = st.sampled_from([0, 1, 1.0, True, None, "", "1"])
VALUE = st.recursive(ATOM, lambda inner: st.lists(inner, max_size=2) | st.tuples(inner))


@given(st.lists(st.tuples(VALUE, VALUE), min_size=1))
def test_columns_give_the_same_cases_with_the_same_types(cases):
    assert repr(list(unpack_cases(pack_in_columns(cases)))) == repr(cases)


def test_a_call_that_changes_its_arguments_spoils_no_other():
    for flat, nested in unpack_cases(pack_in_columns([([1], [[1]])] * 3)):
        assert (flat, nested) == ([1], [[1]])
        flat.clear()
        nested[0].clear()


@pytest.mark.slow
def test_a_check_with_pytests_own_tools_is_run_by_pytest(course_copy):
    with (course_copy / "assignments/warmer_colder/checks.py").open("a", encoding="utf-8") as file:
        file.write("""
import pytest

@pytest.fixture
def secret():
    return 7

@exercise("get_hint")
@pytest.mark.parametrize("hint", ["Warmer", "Colder"])
def test_new(student, secret, hint):
    "A new rule."
    assert student.get_hint(6, 1, secret) == hint
""")
    result = grade_one(load_course(course_copy), "get_hint", "def get_hint(*_): return 'Warmer'")
    [rule] = [rule for rule in result.rules if rule.title == "A new rule."]
    assert rule.evidence.rows == [("returned", '"Warmer"'), ("expected", '"Colder"')]
