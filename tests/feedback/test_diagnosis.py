"""Help for a bug that no known mistake describes: what the run shows, steps, and style."""

import json
import sys
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from grader_kit import edited, grade_one, reference
from guesskit.reports.class_report import ClassReport
from guesskit.reports.html.pages import StageFeedback, feedback_page
from guesskit.reports.plain_text import exercise_text, trace_text
from guesskit.results.records import SubmissionResult, load_exercise_result
from guesskit.runtime.problems import stack_entry
from guesskit.student.check import check_file

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_grader")]

NOT_WHEN_EMPTY = """
def is_valid_guess(guess, guessed_numbers):
    for earlier in guessed_numbers:
        if earlier == guess:
            return False
    if guess != 7:
        return 1 <= guess <= 100
"""
SCORE = """
def score_guess(guess, secret):
    plus = sum(a == b for a, b in zip(guess, secret))
    minus = len(set(guess) & set(secret)) - plus
    return {}
"""
REMEMBERS = """
kept = []
def filter_candidates(candidates, guess, score):
    from guesskit.given.solver import score_guess
    kept[1:] = [code for code in candidates if score_guess(guess, code) == score]
    return list(kept)
"""


def test_an_answer_that_depends_on_earlier_calls_is_said_to(course):
    result = grade_one(course, "filter_candidates", REMEMBERS)
    assert result.mistake == "seen-depends-on-earlier-calls"
    assert "right when it was made alone" in result.explanation


@pytest.mark.parametrize(
    "answer",
    [
        "plus, minus - (minus == 4)",
        "plus // (4 - plus) * 0 + plus, minus",
        "None if minus == 4 else (plus, minus)",
    ],
)
def test_nothing_is_guessed_from_the_wrong_answers(course, answer):
    result = grade_one(course, "score_guess", SCORE.format(answer))
    assert not result.is_done and (result.mistake, result.explanation) == (None, "")


def test_a_return_before_a_finally_is_not_called_missing(course):
    code = """
    def format_score(plus, minus):
        try:
            return None if plus == 2 else "+" * plus + "-" * minus
        finally:
            plus = 0
    """
    assert grade_one(course, "format_score", code).explanation == ""


def test_every_instruction_of_a_loop_is_at_a_line_that_exists():
    def largest(items, best=0):
        for item in items:
            if item > best:
                best = item
        return sys._getframe()

    frame, code = largest([]), largest.__code__
    lines = {stack_entry(frame, offset)[1] for offset in range(0, len(code.co_code), 2)}
    assert lines == set(range(code.co_firstlineno, code.co_firstlineno + 5))


def test_a_time_limit_in_an_inner_loop_names_one_of_its_lines(impatient):
    code = """
    def format_score(plus, minus):
        items = [0] * 100_000
        while items:
            for item in items:
                if item > plus:
                    plus = item
    """
    result = grade_one(impatient, "format_score", code)
    cases = [rule.evidence for rule in result.rules if rule.evidence]
    assert result.status == "timeout"
    assert all(case.code.startswith(("while", "for", "if", "plus")) for case in cases)


def test_an_error_in_generated_code_is_shown_at_the_students_own_line(course):
    code = """
    def format_score(plus, minus):
        return eval("\\n" * 40 + "plus / 0")
    """
    evidence = grade_one(course, "format_score", code).evidence
    assert evidence.place.endswith("line 2") and evidence.code.startswith("return eval(")


def test_a_call_that_meets_no_return_is_shown_where_it_ends(course):
    result = grade_one(course, "is_valid_guess", NOT_WHEN_EMPTY)
    assert "ends at line 5 (`if guess != 7:`) without reaching a `return`" in result.explanation
    assert not result.evidence.reason
    text = trace_text(result.evidence.trace)
    assert text.startswith("In is_valid_guess:\n          guess = 7\n")
    assert text.endswith("   5  if guess != 7:\n      returns None")
    stored = load_exercise_result(json.loads(json.dumps(asdict(result))))
    assert stored.evidence.trace == result.evidence.trace


def test_an_error_comes_with_the_values_on_its_line(course):
    code = """
    def format_score(plus, minus):
        unused, sign = 0, "+"
        return sign + plus + "minus"
    """
    evidence = grade_one(course, "format_score", code).evidence
    assert 'At that moment, `sign` is `"+"` and `plus` is `' in evidence.reason
    assert "`minus` is" not in evidence.reason and "unused" not in evidence.reason
    assert evidence.trace.steps[evidence.trace.start].raises == "TypeError"


@pytest.mark.parametrize("fork", [True, False])
def test_a_run_without_end_is_cut_and_runs_no_code_of_the_students_to_show_it(impatient, fork):
    code = """
    class Loud:
        def __repr__(self):
            raise SystemExit
    def get_hint(guess, previous_guess, secret_number):
        loud, n, many = Loud(), 0, list(range(10**4))
        while True:
            n += 1
    """
    result = grade_one(impatient, "get_hint", code, fork=fork)
    text = trace_text(result.evidence.trace)
    assert result.status == "timeout" and len(text) < 2000
    assert "loud = Loud()" in text and "9, ... 10,000 in all]" in text and "n = 7" in text


def test_remarks_on_style_cost_nothing(course):
    code = """
    def format_score(plus, minus):
        spare = 1
        str = "+" * plus + "-" * minus
        return str
        print("done")
    """
    result = grade_one(course, "format_score", code)
    assert result.score == result.max_score and len(result.style) == 3
    text = " ".join(exercise_text(result).split())
    assert all(w in text for w in ("`spare` is given", "hides Python's own `str()`", "never runs"))
    assert grade_one(course, "guess_it_game", reference(course, "guess_it")).style == []


def test_a_game_is_stepped_through_by_keyboard_from_its_wrong_turn(course, page, tmp_path):
    edits = ("not text.isdecimal()", "False"), ("Your guess: ", "<img src=x>: ")
    code = edited(reference(course, "warmer_colder"), *edits)
    result = grade_one(course, "number_guessing_game", code)
    whole = SubmissionResult("s1", "warmer_colder", "a.py", [result])
    report = ClassReport("Course", course.graded_stages, [])
    (tmp_path / "page.html").write_bytes(feedback_page(report, [StageFeedback(whole)]))
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.goto((tmp_path / "page.html").as_uri())
    view = page.locator(".gk-steps").first
    view.locator("summary").press("Enter")
    expect(view.get_by_role("status")).to_contain_text("raises ValueError")
    expect(view.locator(".gk-code mark")).to_contain_text("int(text)")
    expect(view.locator("kbd").last).to_have_text("abc")
    slider = view.get_by_role("slider")
    for _ in range(2):
        slider.press("ArrowLeft")
    expect(view.locator("mark").last).to_have_text('text = "abc"   (new)')
    slider.press("Home")
    expect(view.get_by_role("status")).to_contain_text("Step 1 of")
    assert not view.locator("kbd, img").count() and trouble == []


def test_check_names_a_mistake_only_if_it_agrees_on_further_cases(course):
    code = """
    def get_hint(guess, previous_guess, secret_number):
        is_closer = abs(guess - secret_number) < abs(previous_guess - secret_number)
        return "Warmer" if is_closer and guess < {} else "Colder"
    """
    names = [
        grade_one(course, "get_hint", code.format(high), public_only=True).mistake
        for high in (999, 50)
    ]
    assert names[0] == "tie-is-colder" != names[1]


def test_the_terminal_shows_the_steps_on_request(course, tmp_path, capsys):
    (file := tmp_path / "work.py").write_text(NOT_WHEN_EMPTY.replace("7", "100"))
    for steps in (False, True):
        check_file(file, course.folder / "notebooks", steps)
        assert ("   6  if guess != 100:\n      returns None" in capsys.readouterr().out) == steps
