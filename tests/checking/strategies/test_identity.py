"""A strategy's digest changes with the strategy, and with nothing else."""

import pytest

from guesskit.checking.strategies.identity import strategy_digest
from guesskit.checking.strategies.loading import run_public_checks

CHECKS = '''
from functools import cache
from operator import itemgetter
from hypothesis import strategies as st

LIMIT, WORDS, UNUSED = 5, {"ant", "bee", "cow"}, 1

@cache
def is_short(text):
    """Say whether it is short."""
    return len(f"{text:>2}") < LIMIT

def longer_than(least):
    return lambda text: len(text) > least

@st.composite
def pairs(draw, gap=2):
    word = draw(st.sampled_from(sorted(WORDS)).filter(is_short))
    return word, [draw(st.integers(0, n)) for n in range(gap)]

S = pairs() | st.text().filter(longer_than(1)).map("-".join).map(lambda a: a * 2).map(lambda b: b)
S |= st.from_type(list[int | None]).filter(len).map(itemgetter(0))
'''


def digest_of(text, folder):
    (path := folder / "checks.py").write_text(text, encoding="utf-8")
    return strategy_digest(run_public_checks(path).S)


def test_the_digest_is_the_one_that_stored_cases_hold(tmp_path):
    assert digest_of(CHECKS, tmp_path) == "3bcc424bfa60fe85"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("5, {", "6, {"),
        ('"cow"', '"cat"'),
        ("< LIMIT", "<= LIMIT"),
        ("than(1)", "than(2)"),
        ("gap=2", "gap=3"),
        ("integers(0", "integers(1"),
        ('"-".join', '"+".join'),
        ("a * 2", "a * 3"),
        ("int | None", "str | None"),
        ("itemgetter(0)", "itemgetter(-1)"),
        ("b: b", "b: b[1:]"),
        ("st.text()", "st.text(max_size=9)"),
    ],
)
def test_a_change_of_meaning_changes_it(tmp_path, old, new):
    assert digest_of(CHECKS.replace(old, new), tmp_path) != digest_of(CHECKS, tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("}, 1", "}, 2"),
        ('"ant", "bee"', "'bee', 'ant'"),
        ("Say whether", "Tell whether"),
        ("(text):", "(text) -> bool:  # A comment."),
        (".map(lambda b", ".map(\n    lambda b"),
        ("from hypothesis import strategies as st", "\n\nimport hypothesis.strategies as st"),
    ],
)
def test_other_changes_keep_it(tmp_path, old, new):
    assert old in CHECKS
    assert digest_of(CHECKS.replace(old, new), tmp_path) == digest_of(CHECKS, tmp_path)
