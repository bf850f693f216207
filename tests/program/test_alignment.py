"""Test cells and answers are found by text and order, or their place is said to be guessed."""

import pytest

from guesskit.course.lessons.cells import LessonCell
from guesskit.program.alignment import LessonAlignment
from guesskit.program.cells import Cell

STUB, BLANK = "# YOUR CODE HERE\nraise NotImplementedError()", "md:YOUR ANSWER HERE"
TAGS = {2: "test:one", 5: "test:two", 7: "answer:a", 8: "answer:b"}
LESSON = [
    "md:First, one.",
    STUB,
    "assert x == 1",
    "md:Then two.",
    STUB,
    "",
    "md:Why?",
    BLANK,
    BLANK,
]
FIRST, SECOND = [LESSON[0], "x = 1", LESSON[2]], [LESSON[3], "x = 2", ""]
WRITTEN = [LESSON[6], "md:Because.", "md:And so."]


def places(texts):
    lesson = [
        LessonCell(not text.startswith("md:"), text, [TAGS[i]] if i in TAGS else [])
        for i, text in enumerate(LESSON)
    ]
    return LessonAlignment(
        lesson, [Cell(n, t, not t.startswith("md:")) for n, t in enumerate(texts, 1)]
    )


@pytest.mark.parametrize(
    ("texts", "order"),
    [
        ([*FIRST, *SECOND, *WRITTEN], "x = 1|one|x = 2|two"),
        ([*FIRST, "x = 5", *SECOND, "x = 6", *WRITTEN], "x = 1|one|x = 5|x = 2|two|x = 6"),
        ([*SECOND, *WRITTEN, *FIRST], "x = 2|two|x = 1|one"),
        ([*FIRST[:2], *SECOND[:2], *WRITTEN], "x = 1|one|x = 2|two"),
        ([*FIRST[:2], "pass", *SECOND[:2], "# gone", *WRITTEN], "x = 1|one|x = 2|two"),
        ([*FIRST[:2], "# assert x == 1", "", *SECOND, "", *WRITTEN], "x = 1|one|x = 2|two"),
        ([FIRST[0], FIRST[2], *FIRST[1:], *SECOND, *WRITTEN], "x = 1|one?|x = 2|two"),
        ([*FIRST, *SECOND[:2], "x = 6", *WRITTEN], "x = 1|one|x = 2|x = 6|two?"),
        ([FIRST[0], "md:x = 1", FIRST[2], *SECOND, *WRITTEN], "one?|x = 2|two"),
        (["x = 1", "x = 2"], "x = 1|x = 2|one?|two"),
    ],
)
def test_the_order_of_the_cells(texts, order):
    steps = places(texts).steps()
    assert "|".join((s.exercise or s.cell.source) + "?" * s.is_guessed for s in steps) == order


@pytest.mark.parametrize(
    ("written", "first", "second"),
    [
        (WRITTEN, ["md:Because."], ["md:And so."]),
        ([LESSON[6], BLANK, "md:And so."], [], ["md:And so."]),
        ([LESSON[6], BLANK, BLANK], [], []),
        ([*WRITTEN, "md:More."], [*WRITTEN[1:], "md:More."], [*WRITTEN[1:], "md:More."]),
    ],
)
def test_answers_side_by_side(written, first, second):
    found = places([*FIRST, *SECOND, *written])
    assert [[cell.source for cell in found.answer(name)] for name in "ab"] == [first, second]
