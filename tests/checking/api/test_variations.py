"""New calls are made from an author's cases."""

import copy
from itertools import pairwise, permutations, product

import pytest

from guesskit.checking.api.cases import call, size_of
from guesskit.checking.api.variations import Variations, vary

SORTED = [(4, [1, 4, 9]), (0, [2, 3, 7, 12]), (20, [5, 10])]
PEOPLE = [([("Ann", 31), ("Bo", 25), ("Cy", 40)], "Bo"), ([("Di", 19), ("Ann", 52)], "Di")]
ORDERS = [(list("abcde"), 1), (list("badec"), 2), (list("edcab"), 5)]
ODD = [
    [()],
    [(None,), (True,)],
    [("",)],
    [([],)],
    [({"a": 1, "b": 2},), ({},)],
    [({"name": "Ann", "age": 3},), ({"name": "Bo", "age": 5},)],
    [({1, 2}, frozenset("ab"))],
    [(float("nan"), float("inf")), (1.5, 10**400)],
    [([1, "a", None, [2, (3,)]],), (7,), ("text",)],
    [(len, object(), b"x", 3)],
    [(1,), (1, 2), call(1, sep="-")],
    [(list(range(5000)),)],
    [([[1, 2], [3, 4]],), ([[5]],)],
    [([("a", 1), None, "xy"],), ([("b", 2)],)],
]


def is_falling(rows):
    return all(one[1] >= other[1] for one, other in pairwise(rows))


def test_calls_are_new_distinct_repeatable_and_small_first():
    made = vary(SORTED, 80)
    assert len({*map(repr, made)} - {*map(repr, SORTED)}) == 80
    assert made == vary(SORTED, 80) == sorted(made, key=size_of)


def test_careful_calls_keep_order_distinctness_and_signs():
    made = vary(SORTED, 150)
    assert all(row == sorted(set(row)) and min([x + 1, *row]) > 0 for x, row in made)
    assert {0, 1} <= {len(row) for _, row in made}
    assert any(row and x == row[-1] for x, row in made)


def test_every_place_of_a_number_in_a_tiny_row_is_tried():
    made = vary([*SORTED, (7, (1, 7, 8))], 120)
    places = {(type(row), len(row), sum(a < x for a in row), x in row) for x, row in made}
    for kind, length in product([list, tuple], [1, 2]):
        assert {(kind, length, n, True) for n in range(length)} <= places
        assert {(kind, length, n, False) for n in range(length + 1)} <= places


def test_bold_calls_depart_and_say_how():
    variations = Variations(SORTED)
    made = variations.make(150, bold=True)
    assert all(1 <= len(variations.departures(case)) <= 2 for case in made)
    tied = next(c for c in made if c[1] == sorted(c[1]) != sorted(set(c[1])))
    assert "argument 2 has a repeated item" in map(str, variations.departures(tied))
    assert any(min(row) > 1000 and x in row for x, row in made if row)


@pytest.mark.parametrize(
    ("cases", "holds"),
    [
        (SORTED, lambda x, row: row == sorted(row) and x >= 0),
        ([(["ant", "bee", "cat", "dog", "eel"],)], lambda words: words == sorted(words)),
        ([([("b", 9), ("a", 7), ("d", 4), ("c", 2), ("e", 1)],)], is_falling),
        ([([1, 2], [4, 3]), ([3], [1]), ([5, 1, 2], [2, 2, 1])], lambda a, b: len(a) == len(b)),
        (ORDERS, lambda row, _: sorted(row) == ["a", "b", "c", "d", "e"]),
        ([(n, word) for n in range(5) for word in ("No change", "Up!")], lambda _, w: w[0] in "NU"),
        ([("1203",), ("5678",), ("9041",)], lambda code: len(code) == 4 and code.isdigit()),
        ([(n, [2, 1]) for n in range(18, 90, 2)], lambda age, _: 18 <= age <= 88),
    ],
)
def test_even_bold_calls_keep_what_the_cases_cannot_share_by_chance(cases, holds):
    made = vary(cases, 100, bold=True)
    assert len(made) > 5
    assert all(holds(*case) for case in made)


def test_a_bold_call_has_no_trait_that_is_compared_in_another_way():
    cases = [([3, 1],), ([2, 5, 4],)]

    def has_repeats(others):
        made = Variations(cases, others).make(60, bold=True)
        return any(len(set(row)) < len(row) for (row,) in made)

    assert has_repeats([([1, 2],)])
    assert not has_repeats([([2, 2],)])


def test_an_order_that_may_be_chance_is_tried():
    assert any(row != sorted(row) for (row,) in vary([([1, 2, 4],), ([3, 5],)], 40, bold=True))


def test_careful_numbers_stay_in_the_range_of_the_cases():
    made = vary([(1, 1990), (6, 2024), (3, 2000)], 60)
    assert all(1 <= die <= 6 and 1990 <= year <= 2024 for die, year in made)


def test_records_keep_their_fields_and_a_key_stays_among_them():
    made = vary(PEOPLE, 60)
    assert len(made) == 60
    for people, name in made:
        assert all((type(who), type(age)) == (str, int) for who, age in people)
        assert [who for who, _ in people].count(name) == 1


def test_relations_between_arguments_are_kept():
    assert all(low <= high for low, high in vary([(1, 5), (2, 30), (7, 8)], 50))
    assert all(len(a) == len(b) for a, b in vary([([1, 2], [4, 3]), ([3], [1])], 50))
    assert all(0 <= n < len(row) for row, n in vary([([5, 2, 8], 2), ([1, 1], 0)], 50))


def test_orders_of_the_same_items_stay_orders():
    orders = [list(order) for order in permutations(["sun", "moon", "star", "sky", "sea"])]
    made = vary(list(zip(orders[::17], orders[3::13], strict=False)), 30)
    assert len(made) == 30
    assert all(one in orders and other in orders for one, other in made)


def test_a_text_keeps_its_layout_and_keywords_stay_keywords():
    made = vary([call("2020-01-31", sep="-"), call("1999-12-05", sep="-")], 20)
    assert len(made) == 20
    assert all(case[0].count("-") == 2 and set(case.named) == {"sep"} for case in made)


@pytest.mark.parametrize("cases", ODD, ids=range(len(ODD)))
def test_any_cases_can_be_varied_and_are_left_as_they_were(cases):
    before = repr(cases)
    made = vary(cases, 10) + vary(copy.copy(cases), 10, bold=True)
    assert {*map(len, made)} <= {*map(len, cases)}
    assert repr(cases) == before
