"""A class's answers decide which new calls are reported, and gaps.json holds the report."""

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.authoring.audit.gaps import Findings, find_gaps
from guesskit.authoring.audit.gaps_file import Gap, GapReport, read_gaps, write_gaps
from guesskit.authoring.audit.new_calls import Answer, NewCall
from guesskit.checking.api.traits import EMPTY, REPEATS, SAME_RECORD, Trait

WRONG = Answer("returned 1")


def poll(*rows, size=20, kind="varied", answer=lambda student: WRONG, named=()):
    """Each row has a call's text, which is as large as it is long, who differs, and its traits."""
    calls, answers = {}, {student: {} for student in range(size)}
    for text, students, *facts in rows:
        traits = frozenset(Trait("argument 1", fact) for fact in facts)
        calls[text] = NewCall(text, (len(text), 0, 0), traits, "0", "", "", 1, kind)
        for student in students:
            answers[student][text] = answer(student)
    return find_gaps(calls, answers, named)


def test_a_few_small_calls_expose_everyone():
    rows = ("a", [1]), ("bb", [1, 2]), ("ccc", [1, 2]), ("dddd", [3]), ("e", [3], REPEATS)
    assert poll(*rows) == Findings(["bb", "dddd"])
    assert poll(*rows, named=[1, 2]) == Findings(["dddd"])


def test_a_departure_is_trusted_only_if_few_differ_on_all_its_calls():
    assert poll(("a", [1, 2], REPEATS), ("b", [3, 4], REPEATS)).gaps == ["a", "b"]
    rows = ("a", [1, 2], REPEATS), ("b", [3, 4, 5], REPEATS), ("c", [6], REPEATS, EMPTY)
    assert poll(*rows) == Findings(divided=["b"])


def test_students_with_a_known_bug_do_not_count_against_a_departure():
    assert poll(("a", range(6)), ("b", range(7), REPEATS)).gaps == ["a", "b"]


def test_a_repeated_record_names_nobody():
    assert poll(("a", [1], SAME_RECORD)) == Findings(divided=["a"])


def test_a_divided_class_names_nobody_of_either_side_unless_a_strategy_gave_the_call():
    rows = ("a", range(10)), ("b", [1, 2]), ("c", [15])
    assert poll(*rows) == Findings(["c"], divided=["a"])
    assert poll(*rows, kind="drawn") == Findings(["a", "c"])


def test_a_dispute_needs_the_class_to_agree():
    assert poll(("a", range(18)), ("b", [1])) == Findings(["b"], disputes=["a"])
    assert poll(("a", range(18)), answer=lambda n: Answer(str(n))) == Findings(divided=["a"])


def test_refusing_an_unusual_call_is_no_bug():
    assert poll(("a", [1], EMPTY), answer=lambda _: Answer("raised", True)) == Findings()


def test_a_small_class_is_asked_only_about_usual_calls():
    assert poll(("a", [0]), ("b", [1], REPEATS), size=3) == Findings(["a"], divided=["b"])
    assert poll(("a", [0]), size=1) == Findings(divided=["a"])


def test_a_report_is_read_back(tmp_path):
    assert read_gaps(tmp_path) is None
    write_gaps(tmp_path, report := GapReport([Gap("f", 'f("é")', ["ann"], points=0.5)]))
    assert read_gaps(tmp_path) == report


@pytest.mark.parametrize("text", ["", "[]", "7", '{"format": 1}', '{"format": 2, "gaps": []}'])
def test_a_broken_or_newer_file_gets_a_clear_error(tmp_path, text):
    (tmp_path / "gaps.json").write_text(text)
    with pytest.raises(GuesskitError, match=r"gaps\.json.*audit --class"):
        read_gaps(tmp_path)
