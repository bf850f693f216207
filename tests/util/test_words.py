import pytest

from guesskit._util.words import count_of, format_number, join_names


@pytest.mark.parametrize(
    ("names", "joined"), [("", ""), ("a", "a"), ("ab", "a and b"), ("abc", "a, b and c")]
)
def test_names_are_joined_as_in_a_sentence(names, joined):
    assert join_names(list(names)) == joined


def test_names_can_be_alternatives_in_backticks():
    assert join_names(iter("abc"), "or", code=True) == "`a`, `b` or `c`"


def test_names_past_the_limit_are_counted():
    assert join_names(list("abcde"), limit=2) == "a, b and 3 more"
    assert join_names(list("ab"), limit=2) == "a and b"


def test_a_noun_agrees_with_its_amount():
    counts = [count_of(amount, "point") for amount in (0, 1, 1.0, 2.499, 1200)]
    assert counts == ["0 points", "1 point", "1 point", "2.5 points", "1,200 points"]
    assert count_of(2, "guess") == "2 guesses"


def test_a_number_that_rounds_to_zero_has_no_sign():
    assert format_number(-0.001) == "0"


def test_a_large_number_keeps_all_its_digits():
    assert [format_number(value) for value in (12345.67, 100, 0)] == ["12345.67", "100", "0"]
