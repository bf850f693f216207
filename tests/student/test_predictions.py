"""A prediction is checked before its answer shows, and is nothing to grading."""

import json
import re

import pytest

from grader_kit import grade
from guesskit._util.errors import GuesskitError
from guesskit.checking.doubts import nothing_graded_doubts
from guesskit.course.lessons.predictions import Prediction, prediction_field, reply_to
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.selection import student_statements
from learner import HELPER, RIGHT_HINT, sources


def test_every_prediction_waits_for_an_attempt_and_takes_its_answer(course, folder, lesson):
    for stage in course.settings.stages:
        path = folder / "course_pack" / stage.name / "predictions.json"
        known = json.loads(path.read_bytes())["predictions"]
        cells = [text for text in sources(folder / stage.notebook) if text.startswith("predict(")]
        assert len(cells) == len(known) > 0
        assert "Show the answer" not in "".join(sources(folder / stage.notebook))
        for cell, found in zip(cells, known.values(), strict=True):
            assert re.fullmatch("No prediction yet.*\n", lesson(cell))
            assert lesson(cell.replace('""', repr(" ".join(found["answer"])))).startswith("✓ Right")


CHOICE = Prediction(["B"], ["an error", "`None`"], False, "Because.")
NUMBER = Prediction(["4536"], [], False, "Because.")
PAIR = Prediction(["1", "0"], [], False, "Because.")
TRUTHS = Prediction(["True", "False"], [], False, "Because.")
FRUIT = Prediction(["melon", "fig"], [], True, "Because.")


@pytest.mark.parametrize(
    ("prediction", "right", "wrong", "no_attempt"),
    [
        (CHOICE, ["b", " B. ", "none"], ["A", "An error"], ["", "C", "a b", "?"]),
        (NUMBER, ["4536", "4,536", "4536.0"], ["-1"], ["many", "1 2", "²"]),
        (PAIR, ["(1, 0)", "1,0"], ["0 1"], ["10", "1 0 0"]),
        (TRUTHS, ["true, FALSE"], ["True True"], ["T F", "True"]),
        (FRUIT, ["fig and melon", "['melon', 'fig']"], ["fig", "fig melon apple"], [" , "]),
    ],
)
def test_the_form_of_an_answer_is_free(prediction, right, wrong, no_attempt):
    assert all(re.match(r"(?s)\*\*✓.*Because", reply_to(prediction, text)) for text in right)
    assert all(re.match(r"(?s)\*\*✗.*Because", reply_to(prediction, text)) for text in wrong)
    assert not any(re.search("✓|✗|Because", reply_to(prediction, text)) for text in no_attempt)


def test_values_may_be_typed_as_python(lesson):
    assert "✓" in lesson("predict('third_run', 6)")
    assert "✓" in lesson("predict('same_letters', False, True, False)")
    with pytest.raises(GuesskitError, match="second pair of quotes"):
        lesson("predict('6', '')")


def test_an_authors_slips_are_refused():
    prediction = prediction_field({})
    prediction("first", 1)
    for arguments in [("first", 2), ("two words", 1), ("blank", []), ("lost", "c", ["a", "b"])]:
        with pytest.raises(ValueError, match=r"name of its own|nobody could|exactly one"):
            prediction(*arguments)


TYPED = [
    "from guesskit import check, predict, puzzle",
    'predict("medals", gold)',
    'predict("medals", input())',
    'predict("medals", ""gold" silver")',
    'predict("medals", "gold)',
    'puzzle("narrow", "2 1")\ncheck("ask_for_guess")\ncheck("number_guessing_game", step=2)',
]


@pytest.mark.slow
def test_grading_takes_no_notice_of_what_was_typed(course):
    plain = grade(course, "warmer_colder", HELPER, RIGHT_HINT, only=["get_hint", "narrow"])
    typed = grade(course, "warmer_colder", HELPER, RIGHT_HINT, *TYPED, only=["get_hint", "narrow"])
    assert typed == plain and typed["get_hint"].status == "passed"

    program = read_program(Cell(number, text) for number, text in enumerate(TYPED, start=1))
    assert student_statements(program, ()) == []
    assert nothing_graded_doubts(program, [], []) == []
