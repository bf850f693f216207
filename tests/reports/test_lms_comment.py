"""Our comment is found again in an LMS's comment box, and a teacher's words there are kept."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit.reports.exports.lms_comment import (
    comment_html,
    comment_text,
    has_our_comment,
    is_up_to_date,
    others_words,
    our_comments,
)

OLD = [
    "Sums: 4.5 of 10 points",
    "1 day late, which costs 0.5 points (due 2026-12-20 23:59 UTC-05:00).",
    "hint: 1 of 1 point",
    "sum_hint: 4 of 9 points",
    "  Your instructor writes: Zoë's `x < 3 & y` is odd.",
]
NEW = ["Sums: 10 of 10 points", "hint: 1 of 1 point", "sum_hint: 9 of 9 points", OLD[-1]]
LINK = '<p>See <a href="https://example.com">this</a>.<br><br>Ask me.</p><p></p>'


def in_worksheet(markup):
    """Return a comment as Moodle's worksheet shows it."""
    return html.unescape(re.sub("<[^>]*>", "", re.sub("</p>|\n", "   ", markup)))


@given(st.lists(st.text(st.sampled_from("a1 \n\t<>&'\"é[]:.\x1b\xa0李;#")), max_size=4))
def test_our_comment_is_taken_out_whatever_it_says(more):
    lines = [*OLD, *more]
    box = f"{LINK}{comment_html(lines)}<p>Well done.</p>"
    assert others_words(box, NEW, is_html=True) == f"{LINK}<p>Well done.</p>"
    assert others_words(in_worksheet(box), NEW).split() == [
        "See",
        "this.Ask",
        "me.",
        "Well",
        "done.",
    ]
    assert is_up_to_date(in_worksheet(box), lines) and not is_up_to_date(in_worksheet(box), NEW)
    assert our_comments(f"Hi. {comment_text(lines)} Bye.") == comment_text(lines)


@pytest.mark.parametrize("after", ["4.5 of 10 points", "4 of 9 points", "is odd.", "]"])
def test_words_written_inside_our_comment_stay(after):
    box = comment_html(OLD).replace(after, f"{after} See me, 3 of 4 times.")
    assert others_words(in_worksheet(box), NEW) == "See me, 3 of 4 times."
    kept = others_words(box, NEW, is_html=True)
    assert kept.replace("<p> ", "<p>") == "<p>See me, 3 of 4 times.</p>"


def test_comments_of_earlier_releases_have_no_checksum_and_are_taken_out_too():
    flat = "Your result for " + "".join(OLD).replace("'", "&#x27;")
    assert (
        others_words(f"Before. {flat} Between.{flat}   After.", NEW) == "Before.  Between. After."
    )
    assert others_words(f"{flat} Bonus: 2 of 2 points", NEW) == "Bonus: 2 of 2 points"
    assert is_up_to_date(flat, OLD) and not is_up_to_date(flat + flat, OLD)


def test_a_teacher_may_use_our_opening_words():
    words = "Your result for this week is good. quiz: 3 of 4"
    assert not has_our_comment(words)
    assert others_words(f"{words}   {comment_text(OLD)}", NEW) == words
    assert others_words(LINK, NEW, is_html=True) == LINK
