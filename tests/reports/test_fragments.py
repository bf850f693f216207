"""check()'s and hint()'s HTML, in Chromium."""

import re

import pytest

from guesskit.reports import markup
from guesskit.reports.html.fragments import stage_html
from guesskit.reports.notebook import exercise_output, hint_output
from reports.made_up_results import (
    BLANK,
    HOSTILE,
    PASSED,
    UNDECIDED,
    WRONG_ANSWER,
    WRONG_TURN,
    saying_everywhere,
)

pytestmark = pytest.mark.slow

STAGE = [PASSED, WRONG_ANSWER, WRONG_TURN, BLANK, UNDECIDED]


@pytest.mark.parametrize("styled", [True, False])
def test_a_stage_reads_with_or_without_its_styles(page, styled):
    html = stage_html("Shapes", STAGE, hints=True)
    page.set_content(html if styled else re.sub(r"(?s)<style>.*?</style>| style=\".*?\"", "", html))
    text = page.inner_text("body")
    assert "  returned   adjacent adjacent adjacent adjacent adjacent\n  should be  adj" in text
    assert re.search("Your guess: ccccc\n+Not valid.   ← goes wrong here\n", text)
    assert 'Next: hint("check_guess")' in text
    assert "Finds" not in text  # what passes is folded
    assert "0 of 3" not in text
    assert page.locator("kbd").all_inner_texts() == ["Sam", "ccccc"]
    assert "find_position" in page.locator("code").all_inner_texts()
    marks = page.locator(".gk-head .gk-mark").evaluate_all("ms => ms.map(m => m.ariaLabel)")
    assert marks == ["passed", "failed", "failed", "to do", "needs review"]


def test_students_text_stays_text(page):
    [result] = saying_everywhere(HOSTILE).exercises
    page.set_content(
        stage_html(HOSTILE, [result], hints=True)
        + exercise_output(result).html
        + hint_output(HOSTILE, [HOSTILE, f"```\n{HOSTILE}\n```"], 2).html
    )
    assert page.locator("img, script, [onclick]").count() == 0
    assert "<img src=x" in page.inner_text("kbd")
    assert "\u202e" not in page.content()


def test_a_hints_outline_keeps_its_shape(page):
    steps = ["Use `a < b`\nfirst.", "Outline:\nfor each\n    add it\n\n```python\nif x:\n  y\n```"]
    page.set_content(hint_output("f", steps, 3).html)
    first, second = page.locator(".gk-hint").all()
    assert first.locator("p").inner_html() == "Use <code>a &lt; b</code>\nfirst."
    assert re.fullmatch(r"Outline:\nfor each\n\s{4}add it", second.locator("p").inner_text())
    assert second.locator("pre").inner_text() == "if x:\n  y\n"


def test_markdown_renders_code_and_lists_and_leaves_the_rest_as_it_was_typed(page):
    typed = "a*b*c __init__ [x](y) ![x](y) <b>x</b> &lt; \\n <http://x> # x"
    page.set_content(markup.paragraphs(f"{typed}\n\n- ``a`b``\n- two"))
    assert page.locator("p").inner_html() == markup.escape(typed)
    assert page.locator("li").all_inner_texts() == ["a`b", "two"]


def test_the_styles_reach_nothing_outside_the_fragment(page):
    page.set_content(f"<p><code>x</code></p><pre>y</pre>{exercise_output(WRONG_ANSWER).html}")
    rules = "[...document.styleSheets[0].cssRules].flatMap(r => r.media ? [...r.cssRules] : r)"
    selectors = page.evaluate(f"{rules}.map(r => r.selectorText)")
    assert all(part.strip().startswith(".gk") for s in selectors for part in s.split(","))
