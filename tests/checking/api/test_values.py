import json
import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit.checking.api.cases import FALSE_ALARM, fair_range
from guesskit.checking.api.values import same, show, value_key
from guesskit.games.replies import numbers, words
from guesskit.program.statements import read_cell
from guesskit.runtime import encoding

scalars = st.none() | st.booleans() | st.integers() | st.text() | st.floats(allow_nan=False)
keys = scalars | st.tuples(scalars, scalars)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(keys, inner)
        | st.frozensets(keys)
    ),
    max_leaves=12,
)


@pytest.mark.slow
@given(values)
def test_a_value_crosses_the_wire_unchanged(value):
    crossed = encoding.decode(json.loads(json.dumps(encoding.encode(value))))
    assert crossed == value
    assert type(crossed) is type(value)
    assert same(crossed, value)
    assert value_key(crossed) == value_key(value)
    assert show(crossed).encode()


def test_a_list_that_holds_itself_is_opaque():
    loop = []
    loop.append(loop)
    assert isinstance(encoding.decode(encoding.encode(loop)), encoding.Opaque)


def test_sameness():
    assert same((1, [2.0]), [1, (2,)], any_sequence=True)
    assert not same((1, [2.0]), (1, (2,)))
    assert same(0.1 + 0.2, 0.3)
    assert not same(10**17 + 1, 10**17)
    assert not same("1", 1)
    assert not same("ab", ["a", "b"])
    assert not same(None, False)


def test_words_are_whole_and_in_any_case():
    assert words("Incorrect, CORRECT! _wrong_ wrongly", "correct", "wrong") == ["correct", "wrong"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("It was 42. Try no.3, not 4.5, on the 2nd go", [42, 3, 4.5, 2]),
        ("-5, (-0.25), x=-7 and \u22128", [-5, -0.25, -7, -8]),
        ("1-100, 1 - 100, -9 to -3", [1, 100, 1, 100, -9, -3]),
        ("Turn-2 -> 3 --4-- ...5. Done.6", [2, 3, 4, 5, 6]),
        (".5 of 2.0 is 1e-05 in version 1.2.3", [0.5, 2.0, 1e-05]),
        ("[1,100] 12345678901", [1, 100, 12345678901]),
    ],
)
def test_numbers_keep_their_signs_and_decimals(text, found):
    assert repr(numbers(text)) == repr(found)


def test_the_fair_range_keeps_its_bound_by_exact_arithmetic():
    draws, counts = 1000, 5
    inside = fair_range(draws, 1 / 5, counts)

    def chance(hits):
        return Fraction(math.comb(draws, hits) * 4 ** (draws - hits), 5**draws)

    outside = 1 - sum(map(chance, inside))
    assert counts * outside <= FALSE_ALARM
    assert counts * (outside + chance(inside[0]) + chance(inside[-1])) > FALSE_ALARM / 2


@given(st.lists(st.sampled_from([*"def f(x):\n\t ()[]'\"\\%!?=#@", "    return", "\0", "if x"])))
def test_any_text_can_be_read_as_a_cell(pieces):
    statements, _ = read_cell("".join(pieces) + "\n\n'''\n'''\ndef last():\n    return 1")
    assert all(statement.line >= 1 for statement in statements)
