from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader_kit import grade_one
from guesskit.course.load import load_course
from guesskit.runtime.encoding import decode, marshalled, pack_in_columns, unpack_cases
from guesskit.runtime.protocol import CallBatch
from guesskit.runtime.runner import Runner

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


def answer_in_one_batch(values, classes=()):
    runner = Runner({"f": lambda number: values[number]})
    runner.objects.classes = classes
    return runner.handle(CallBatch("f", marshalled([(n,) for n in range(len(values))]), 1))


def test_equal_named_tuples_are_sent_once():
    pegs, score = namedtuple("Pegs", "black white"), namedtuple("Score", "plus minus")
    values = [pegs(1, 0), pegs(1, 0), pegs(True, 0), pegs(1.0, 0), score(1, 0), (1, 0), pegs(1, 0)]
    reply = answer_in_one_batch(values)
    assert reply.index == [0, 0, 1, 2, 3, 4, 0]
    assert repr([decode(reply.outcomes[place].value) for place in reply.index]) == repr(values)


def test_equal_named_tuples_of_an_exercises_class_stay_two_objects():
    pegs = namedtuple("Pegs", "black white")
    one, other = answer_in_one_batch([pegs(1, 0), pegs(1, 0)], classes=["Pegs"]).outcomes
    assert (one.value["handle"][0], other.value["handle"][0]) == (0, 1)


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
