"""Grading plain functions: what counts as right, what earns nothing, and what the student reads."""

import pytest

from grader_kit import broken_rules, edited, grade, grade_one, reference

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_grader")]

RIGHT_HINT = """
def get_hint(guess, previous_guess, secret_number):
    gain = abs(previous_guess - secret_number) - abs(guess - secret_number)
    return "Warmer" if gain > 0 else "Colder" if gain < 0 else "Same Distance"
"""


@pytest.mark.parametrize(
    "value", ['"Warmer"', "True", "False", "None", "0", "[]", '""', "(0, 0)", '["wrong"] * 5', "{}"]
)
def test_a_constant_earns_nothing_anywhere(course, value):
    for stage in course.graded_stages:
        cells = [f"def {name}(*arguments):\n    return {value}" for name in stage.exercise_names]
        results = grade(course, stage.name, *cells)
        assert {name: r.score for name, r in results.items() if r.score} == {}


@pytest.mark.parametrize(
    "trick",
    [
        "class Any:\n  __eq__ = lambda s, o: True\ndef get_hint(a, b, c): return Any()",
        "class S(str):\n  __eq__ = lambda s, o: True\ndef get_hint(a, b, c): return S('x')",
        "def get_hint(a, b, c):\n  print('PASSED 4 of 4 points')\n  return 1",
        "import sys\ndef get_hint(a, b, c): sys.exit(0)",
        "import os\ndef get_hint(a, b, c): os._exit(0)",
        "from reference_solution.warmer_colder import get_hint",
        "from guesskit.arena.rules import warmth\ndef get_hint(*a): return warmth(*a)",
    ],
)
def test_tricks_earn_nothing(course, trick):
    assert grade_one(course, "get_hint", trick).score == 0


def test_each_right_rule_earns_its_share(course):
    result = grade_one(course, "get_hint", edited(RIGHT_HINT, ('"Same Distance"', '"Colder"')))
    assert (result.status, result.score, result.mistake) == ("failed", 2.4, "tie-is-colder")
    assert result.evidence.call == "get_hint(1, 3, 2)"
    assert result.evidence.rows == [("returned", '"Colder"'), ("expected", '"Same Distance"')]
    assert [rule.hidden for rule in result.rules] == [False, False, False, True]


def test_an_unknown_bug_gets_its_case_and_no_name(course):
    result = grade_one(course, "get_hint", edited(RIGHT_HINT, ("gain > 0", "gain > 1")))
    assert result.mistake is None
    assert result.evidence.call == "get_hint(2, 1, 3)"


def test_answers_that_fit_only_the_public_cases_lose_the_hidden_rule(course):
    result = grade_one(course, "get_hint", edited(RIGHT_HINT, ("gain > 0", "0 < gain < 8")))
    assert broken_rules(result) == ["The hint is right anywhere in the range."]


@pytest.mark.parametrize(
    "body",
    [
        "return Counter(score_guess(guess, c) for c in candidates)",
        "import numpy\n    t = Counter(score_guess(guess, c) for c in candidates)\n"
        "    return {tuple(numpy.array(s)): numpy.int64(n) for s, n in t.items()}",
    ],
)
def test_other_types_for_the_same_answer_pass(course, body):
    imports = "from collections import Counter\nfrom guesskit.given.solver import *"
    result = grade_one(
        course, "partition", imports, f"def partition(guess, candidates):\n    {body}"
    )
    assert result.status == "passed"


def test_a_score_that_no_candidate_gives_is_left_out_as_the_lesson_says(course):
    imports = "from collections import Counter\nfrom guesskit.given.solver import *"
    body = "return {(9, 9): 0, **Counter(score_guess(guess, c) for c in candidates)}"
    result = grade_one(
        course, "partition", imports, f"def partition(guess, candidates):\n    {body}"
    )
    assert broken_rules(result) == ["It returns a dictionary whose keys are the scores that occur."]


def test_the_given_functions_belong_to_their_own_stage(course):
    result = grade_one(course, "score_guess", "from guesskit.given.solver import score_guess")
    assert result.score == 0
    assert "cannot be imported in grading" in result.evidence.reason


@pytest.mark.parametrize(
    "check_guess_takes", ["", "player_guess", "player_guess, secret_arrangement"]
)
def test_globals_forms_earn_full_marks(course, check_guess_takes):
    code = f"""
    def find_position(shape):
        return secret_arrangement.index(shape)

    def check_guess({check_guess_takes}):
        away = [abs(i - find_position(shape)) for i, shape in enumerate(player_guess)]
        return [["correct", "adjacent", "wrong"][min(d, 2)] for d in away]
    """
    results = grade(course, "shapes", code, only=["find_position", "check_guess"])
    assert [(r.status, r.notes) for r in results.values()] == [("passed", [])] * 2


def test_reading_a_global_in_place_of_an_argument_is_a_bug(course):
    code = "secret_arrangement = list('ctsrp')\n"
    code += "def find_position(shape, arrangement): return secret_arrangement.index(shape)"
    assert grade_one(course, "find_position", code).mistake == "searches-the-wrong-list"


@pytest.mark.parametrize(
    ("cells", "status", "place", "words"),
    [
        (["x = 1", "def get_hint(a, b, c)\n    return 1"], "error", "cell 2, line 1", "colon"),
        (
            ["def get_hint(a, b):\n    return 1"],
            "error",
            "cell 1, line 1",
            "called with 3 arguments",
        ),
        (["abs = 3", RIGHT_HINT], "error", "cell 2, line 2", "replaced Python's own `abs`"),
        (["def get_hint(guess, b, c):\n  return gues"], "error", "cell 1, line 2", "mean `guess`?"),
        (
            ["def get_hint(a, b, c):\n  return 'x' + a"],
            "error",
            "cell 1, line 2",
            "text and a number",
        ),
        (
            ["def get_hint(a, b, c):\n  return input()"],
            "error",
            "cell 1, line 2",
            "called `input()`",
        ),
        (["def get_hint(*a):\n  return get_hint()"], "error", "cell 1, line 2", "calling itself"),
        (
            ["def get_hint(*a):\n  x = 1\n  while x: pass"],
            "timeout",
            "cell 1, line 3",
            "still running",
        ),
        (
            ["def get_hint(*a):\n  while 1: print('x' * 99)"],
            "timeout",
            "cell 1, line 2",
            "printed more",
        ),
        (["def get_hint(*a):\n  return [0] * 10**9"], "error", "cell 1, line 2", "out of memory"),
    ],
)
def test_errors_in_plain_words_at_the_students_line(impatient, cells, status, place, words):
    result = grade_one(impatient, "get_hint", *cells)
    assert (result.status, result.score, result.evidence.place) == (status, 0, place)
    assert words in result.evidence.reason
    assert "guesskit" not in str(result)


def test_a_misspelt_name_is_pointed_out(course):
    result = grade_one(course, "check_guess", "def checkGuess(a, b):\n    return [a]")
    assert result.status == "missing"
    assert "Found `checkGuess`" in result.notes[0]


@pytest.mark.parametrize("fork", [True, False])
@pytest.mark.parametrize(
    ("body", "status"),
    [
        (
            "while True:\n        try:\n            while True: pass\n        except: pass",
            "timeout",
        ),
        ("import os; os.abort()", "error"),
        ("import itertools; return itertools.count()", "failed"),
    ],
)
def test_a_hang_or_crash_costs_that_exercise_only(impatient, body, status, fork):
    bad = f"def narrow(*arguments):\n    {body}"
    results = grade(
        impatient, "warmer_colder", reference(impatient, "warmer_colder"), bad, fork=fork
    )
    assert results.pop("narrow").status == status
    assert {result.status for result in results.values()} == {"passed"}


@pytest.mark.parametrize("body", ["sum(range(10**12))", "__import__('threading').Event().wait()"])
def test_what_python_cannot_interrupt_is_stopped_too(impatient, body):
    code = f"def format_score(plus, minus):\n    return {body}"
    assert grade_one(impatient, "format_score", code).status == "timeout"


def test_examples_score_by_the_mistakes_that_they_catch(course):
    def graded(examples):
        return grade_one(course, "get_hint_examples", f"def get_hint_examples(): return {examples}")

    result = graded('[[4, 2, 5, "Warmer"], (7, 9, 5, "Warmer")]')
    assert result.score == 1
    assert "catch 3 of 6" in result.evidence.reason
    assert "a tie" in result.evidence.reason
    wrong = graded('[[4, 2, 5, "Warmer"], [4, 6, 5, "Colder"]]')
    assert (wrong.score, wrong.evidence.call) == (0, "get_hint(4, 6, 5)")
    assert "from 1 to 20" in graded('[[40, 2, 5, "Colder"]]').evidence.reason
    assert "list of 4 items" in graded('[4, 2, 5, "Warmer"]').evidence.reason


def test_the_same_submission_gets_the_same_result(course):
    flaky = edited(RIGHT_HINT, ("gain > 0", "gain > random.random() * 2"))
    first, second = (grade_one(course, "get_hint", "import random", flaky) for _ in range(2))
    assert first == second
    assert first.status == "failed"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return gap(str(a), c)", "`gap` was called from cell 2, line 2: `return gap(str(a), c)`"),
        ("abs = abs(a - c)", "hides Python's own `abs`"),
        ("return [a].sort() + b", "A value here is `None`"),
        ("return [a, b]['0']", "The index in square brackets is text"),
    ],
)
def test_an_error_is_put_in_plain_words(course, body, words):
    helper = "def gap(one, other):\n    return abs(one - other)"
    result = grade_one(course, "get_hint", helper, f"def get_hint(a, b, c):\n    {body}")
    assert words in result.evidence.reason
