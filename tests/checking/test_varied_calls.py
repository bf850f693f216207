"""Solutions are tried on calls that the rules do not make."""

import pickle

import pytest

from course_kit import make_course
from guesskit.checking.api.variations import Variations
from guesskit.checking.grade import open_grader
from guesskit.checking.varied_calls import agreed_calls, author_calls, varied_calls

pytestmark = pytest.mark.slow

REFERENCE = """
import random

def place(x, row):
    return sum(item < x for item in row)

def evens(row):
    return [n for n in row if n % 2 == 0]

def mean(row):
    return sum(row) / len(row)

def pick(row):
    return random.choice(row * 1000) + random.random()
"""
CHECKS = """
@exercise("place")
def test_place(student):
    "It finds the place."
    student.place.agrees([(4, [1, 5, 9]), (0, [2, 3, 7, 12]), (20, [5, 10]), (3, [1, 2, 4, 6, 8])])

@exercise("evens")
def test_evens(student):
    "It finds the even numbers, in any order."
    cases = [([4, 1, 2],), ([3, 8, 8, 6],)]
    student.evens.agrees(cases, on=any_order, unchanged=True, any_sequence=True)

@exercise("mean")
def test_mean(student):
    "It is the mean."
    assert student.mean([1, 2, 6]) == 3
    with pytest.raises(ZeroDivisionError):
        student.mean([])

@exercise("pick")
def test_pick(student):
    "It is near an item."
    assert student.pick([1, 2]) < 3
"""
PLACE = "def place(x, row):\n    return len([a for a in row if a < x])\n"
TIES_AFTER = "def place(x, row):\n    return len([a for a in row if a <= x])\n"


@pytest.fixture(scope="module")
def grader(tmp_path_factory):
    points = dict.fromkeys(["place", "evens", "mean", "pick"], 1)
    folder, limits = tmp_path_factory.mktemp("course"), {"call_seconds": 0.03}
    with open_grader(make_course(folder, points, REFERENCE, CHECKS, limits=limits)) as grader:
        yield grader


def wrong_calls(grader, name, text):
    stage, exercise = grader.course.exercise(name)
    calls = varied_calls(grader, stage, exercise)
    [made] = calls.varied(120, False)
    found = calls.wrong_answers(grader.prepare_solution(stage, text), [made])
    return found and {repr(made.cases[n]): outcome for n, outcome in found[0].items()}


def test_the_authors_calls_come_with_answers_and_the_way_to_compare_them(grader):
    [evens] = author_calls(grader, *grader.course.exercise("evens"))
    assert [answer.value for answer in evens.answers] == [[4, 2], [8, 8, 6]]
    assert evens.matcher.accepts(evens.cases[0], (2, 4), [4, 2])
    assert not evens.matcher.accepts(evens.cases[0], [2], [4, 2])
    [mean] = author_calls(grader, *grader.course.exercise("mean"))
    assert (mean.cases, mean.matcher.is_guess) == ([([1, 2, 6],)], True)


def test_calls_that_raise_or_are_random_on_the_reference_are_left_out(grader):
    [mean] = agreed_calls(grader, *grader.course.exercise("mean"), [])
    assert len(mean.cases) > 20
    assert [a.value for a in mean.answers] == [sum(row) / len(row) for (row,) in mean.cases]
    assert agreed_calls(grader, *grader.course.exercise("pick"), []) == []


def test_a_call_is_agreed_only_if_nearly_all_solutions_give_the_references_answer(grader):
    place = grader.course.exercise("place")

    def has_ties(right, others, for_repairs=False):
        texts = [f"{text}# {n}" for n, text in enumerate([PLACE] * right + [TIES_AFTER] * others)]
        sets = agreed_calls(grader, *place, texts)
        sets = sets if for_repairs else varied_calls(grader, *place).agreed(sets, texts)
        return any(x in row for calls in sets for x, row in calls.cases)

    assert has_ties(9, 1)
    assert not has_ties(8, 2)
    # A call that no student is shown, and that only ranks repairs, needs three quarters.
    assert has_ties(8, 2, for_repairs=True)
    assert not has_ties(7, 3, for_repairs=True)


def test_another_worker_neither_varies_the_calls_nor_runs_the_solutions_again(grader, monkeypatch):
    place, texts = grader.course.exercise("place"), [f"{PLACE}# {n}" for n in range(5)]
    first = agreed_calls(grader, *place, texts)
    with open_grader(grader.course) as other:
        other.learnt = pickle.loads(pickle.dumps(grader.learnt))
        monkeypatch.delattr(Variations, "make")
        monkeypatch.setattr(other, "prepare_solution", None)
        second = agreed_calls(other, *place, texts)
    assert first and [calls.cases for calls in second] == [calls.cases for calls in first]


def test_answers_are_compared_as_the_rule_does(grader):
    backwards = "def evens(row):\n    yield from (n for n in row[::-1] if n % 2 == 0)"
    assert wrong_calls(grader, "evens", backwards) == {}
    adds = "def evens(row):\n    row += [1] * (not row)\n    return [n for n in row if n % 2 == 0]"
    assert list(wrong_calls(grader, "evens", adds)) == ["([],)"]
    assert wrong_calls(grader, "evens", "def evens(row):\n    return []") is None


@pytest.mark.parametrize("trouble", ["while True: pass", "__import__('os')._exit(1)"])
def test_the_calls_go_on_after_a_hang_or_a_crash(grader, trouble):
    text = f"def evens(row):\n    if not row:\n        {trouble}\n"
    text += "    return [n for n in row if n % 2 == 0] if len(row) != 2 else None"
    wrong = wrong_calls(grader, "evens", text)
    assert wrong.pop("([],)").problem.kind in ("time", "crash")
    assert wrong
    assert all(call.count(",") == 2 for call in wrong)
