"""What a student sees of a repair, in every view of a result."""

from dataclasses import replace

import pytest

from guesskit.integrations.gradescope.results import results_json
from guesskit.reports import marked_code
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.feedback_files import feedback_text
from guesskit.reports.html.pages import StageFeedback, feedback_page
from guesskit.reports.notebook import exercise_output, hint_output, stage_output
from guesskit.reports.plain_text import exercise_text
from guesskit.results.records import (
    CodeExcerpt,
    Evidence,
    ExerciseResult,
    Repair,
    RepairedLine,
    RuleResult,
    SubmissionResult,
    Trace,
    TracedFunction,
    TraceStep,
)
from guesskit.results.repairs import visible_repair

SOURCE = """\
def total(prices):
    amount = 0
    for i in range(len(prices) - 1):
        if prices[i] < 0:
            continue
        else:
            amount += prices[i]
    return amount"""
CODE = SOURCE.split("\n")
RAN = [2, 3, 4, 7, 3, 4, 7, 3, 8]
TRACE = Trace(
    [TracedFunction("total", "cell 4, line 1", 1, CODE)],
    [TraceStep(0, 1, number, {}, 0) for number in RAN],
    [],
)
FIX = {field: f"FIX-{field}" for field in ("source", "diff", "summary", "key")}


def line(number, action="change", **more):
    text = CODE[number - 1] if number else ""
    return RepairedLine(4, number, text, f"cell 4, line {number}", action, **more)


def repaired(*lines, code=CODE, **more):
    repair = Repair(list(lines), [CodeExcerpt("cell 4, line 1", 1, code)], **FIX, **more)
    evidence = Evidence("total([1, 2, 3])", [("returned", "3"), ("expected", "6")], trace=TRACE)
    rules = [RuleResult("It adds", "failed", 0, 1, evidence=evidence)]
    return ExerciseResult("total", "failed", 0, 1, evidence=evidence, rules=rules, repair=repair)


TOO_EARLY = repaired(line(3, remark="the loop stops one item too early", columns=(19, 34)))


def every_view(result, stage):
    whole = SubmissionResult("s1", stage.name, "a.py", [result])
    return [
        *exercise_output(result),
        *stage_output("Sums", [result]),
        *hint_output("total", [], 0, result, marked_code.EXPRESSION),
        feedback_text("Sums", whole),
        feedback_page(ClassReport("Course", [stage], []), [StageFeedback(whole)]).decode(),
        str(results_json([stage], [whole], "visible")),
    ]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([line(7)], "Changing line 7 is enough."),
        ([line(7, remark="it adds too much")], "Line 7: it adds too much."),
        ([line(7, "add")], "Adding code after line 7 is enough."),
        ([line(7, "add", remark="the loop goes on")], "After line 7: the loop goes on."),
        ([line(0, "add")], "Adding code at the top is enough."),
        ([line(4, "delete"), line(5, "delete")], "Removing lines 4 and 5 is enough."),
        ([line(8, "move")], "Moving line 8 is enough."),
        ([line(7), line(2), line(3), line(4)], "Changing lines 2 to 4 and 7 is enough."),
        (
            [line(2, "add"), line(3, remark="it stops early")],
            "It is enough to change line 3 and to add code after line 2. Line 3: it stops early.",
        ),
        (
            [line(3), replace(line(3), place="helpers.py, line 3")],
            "Changing line 3 of cell 4 and line 3 of helpers.py is enough.",
        ),
    ],
)
def test_the_sentences_fit_the_changes(lines, words):
    assert " ".join(marked_code.sentences(Repair(lines, []))) == words


def test_every_view_marks_the_line_and_none_has_the_fix(course):
    for view in every_view(TOO_EARLY, course.graded_stages[0]):
        assert "Line 3: the loop stops one item too early." in view and "for i in range(" in view
        assert "FIX-" not in view


def test_a_rewrite_is_said_and_points_at_nothing(course):
    result = repaired(line(3, remark="it stops early"), is_rewrite=True)
    result = replace(result, evidence=replace(result.evidence, trace=None))
    for view in every_view(result, course.graded_stages[0]):
        assert "rewrite" in view
        assert not any(text in view for text in ("FIX-", "prices", "ine 3", "stops early"))
    assert visible_repair(result) == Repair([], [], is_rewrite=True)


def test_nothing_is_said_of_rewriting_code_that_is_missing_or_cannot_be_read():
    result = repaired(line(1), is_rewrite=True)
    for unwritten in (replace(result, status="missing"), replace(result, status="error", rules=[])):
        assert "rewrite" not in exercise_text(unwritten) and not marked_code.levels(unwritten)


def test_only_a_further_hint_underlines_the_expression():
    first, second = (hint_output("total", [], 2, TOO_EARLY, level).text for level in (1, 2))
    assert "^" not in first + exercise_text(TOO_EARLY) and "to see where in the line" in first
    marked = "    > 3 |     for i in range(len(prices) - 1):\n"
    assert f"{marked}        | {' ' * 19}{'^' * 15}\n" in second and "another hint" in second
    assert marked_code.levels(repaired(line(2, columns=(4, 14)))) == marked_code.LINE


def test_the_underline_allows_for_tabs_and_wide_letters():
    text = '\treturn "李" + x'
    result = repaired(replace(line(2, columns=(14, 15)), text=text), code=[CODE[0], text])
    assert f"| {' ' * 18}^\n" in hint_output("total", [], 0, result, 2).text


def test_a_long_definition_is_cut_to_the_lines_around_the_marks():
    code = [f"line_{number}" for number in range(1, 61)]
    marks = replace(line(1), line=20, text="line_20"), replace(line(1, "add"), line=40)
    [listing] = marked_code.listings(repaired(*marks, code=code).repair)
    numbers = [1, None, *range(17, 24), None, *range(37, 41), None, *range(41, 44), None]
    assert [listed.number for listed in listing.lines] == numbers
    marked = [listed.text for listed in listing.lines if listed.is_marked]
    assert marked == ["line_20", "(code is missing here)"]


def test_two_statements_of_a_script_share_one_listing():
    code = [CodeExcerpt("line 2", 2, ["a = 1"]), CodeExcerpt("line 9", 9, ["print(a)"])]
    marks = [
        RepairedLine(None, c.first, c.lines[0], c.place, excerpt=n) for n, c in enumerate(code)
    ]
    [listing] = marked_code.listings(Repair(marks, code))
    assert [listed.text for listed in listing.lines] == ["a = 1", "...", "print(a)"]


@pytest.mark.parametrize(
    ("lines", "step"),
    [
        ([line(3)], 7),
        ([line(5)], 5),  # This line never runs, so the condition above it is shown.
        ([line(5), line(7)], 6),
        ([replace(line(3), text="x = 1")], 0),  # This is line 3 of another function.
    ],
)
def test_the_steps_open_at_the_last_run_of_a_marked_line(lines, step):
    assert marked_code.first_step(TRACE, Repair(lines, [])) == step


def test_gradescope_shows_a_repair_for_hidden_checks_only_with_them(course):
    stage = course.graded_stages[0]
    rules = [*TOO_EARLY.rules, replace(TOO_EARLY.rules[0], hidden=True)]
    whole = SubmissionResult("s", stage.name, "a.py", [replace(TOO_EARLY, rules=rules)])
    visible, hidden = results_json([stage], [whole], "after_published")["tests"]
    assert "prices" not in visible["output"] and "Line 3" in hidden["output"]
    public = {"total": repaired(line(7)).repair}
    visible, _ = results_json([stage], [whole], "after_published", public)["tests"]
    assert "Changing line 7 is enough" in visible["output"] and "Line 3" not in visible["output"]


def test_a_page_folds_the_expression_and_steps_from_the_marked_line(page):
    page.set_content(exercise_output(TOO_EARLY).html)
    assert page.locator("mark:visible").inner_text().split() == ["3", *CODE[2].split()]
    assert not page.locator("u:visible").count()
    page.get_by_text("Show me where in the line").click()
    assert page.locator("u:visible").inner_text() == "len(prices) - 1"
    page.get_by_text("Step through it").click()
    assert page.get_by_role("status").inner_text() == "Step 8 of 9. Line 3 runs next."
