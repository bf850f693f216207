"""Seeded, valid input for each of the five Refactory questions.

A model wrote these generators from each question's statement, tests and reference, without sight
of the submissions, the repair search or `audit --class`. Do not tune those two against this file.
"""

import calendar
import random
from collections.abc import Callable, Iterator

Call = tuple[str, tuple]  # a function's name, and its arguments
ROUNDS = 300


def integers(rng: random.Random, count: int) -> list[int]:
    """Return integers from a range that is sometimes narrow, so that values often repeat."""
    low, high = rng.choice([(0, 3), (1, 9), (-5, 5), (-20, -1), (-100, 100), (0, 1000)])
    return [rng.randint(low, high) for _ in range(count)]


def sequential_search(rng: random.Random) -> Iterator[Call]:
    """The sequence is a sorted list or tuple, and the value need not be in it."""
    value, *items = integers(rng, rng.randint(1, 9))
    if items and rng.random() < 0.5:
        value = rng.choice(items) + rng.choice([-1, 0, 0, 1])
    yield "search", (value, rng.choice([list, tuple])(sorted(items)))


def unique_dates(rng: random.Random) -> Iterator[Call]:
    """The birthdays are one or more different dates. The day or month may be in none of them."""
    months = rng.sample(calendar.month_name[1:], rng.randint(2, 5))
    days = [str(day) for day in rng.sample(range(1, 29), rng.randint(2, 7))]
    dates = [(month, day) for month in months for day in days]
    birthdays = rng.sample(dates, rng.randint(1, min(10, len(dates))))
    if rng.random() < 0.5:
        birthdays.sort(key=lambda date: (list(calendar.month_name).index(date[0]), int(date[1])))
    yield "unique_day", (rng.choice(days), tuple(birthdays))
    yield "unique_month", (rng.choice(months), tuple(birthdays))
    yield "contains_unique_day", (rng.choice(months), tuple(birthdays))


def duplicate_elimination(rng: random.Random) -> Iterator[Call]:
    """The list holds integers, as in every example, and any of them may repeat."""
    yield "remove_extras", (integers(rng, rng.randint(0, 10)),)


def sorting_tuples(rng: random.Random) -> Iterator[Call]:
    """No two people have the same age."""
    ages = rng.sample(range(1, 100), rng.randint(0, 9))
    yield "sort_age", ([(rng.choice("MF"), age) for age in ages],)


def top_k(rng: random.Random) -> Iterator[Call]:
    """The list has at least `k` integers."""
    items = integers(rng, rng.randint(0, 10))
    yield "top_k", (items, rng.randint(0, len(items)))


GENERATORS: dict[int, Callable[[random.Random], Iterator[Call]]] = {
    1: sequential_search,
    2: unique_dates,
    3: duplicate_elimination,
    4: sorting_tuples,
    5: top_k,
}


def valid_calls(question: int) -> list[Call]:
    """Return the same calls for a question every time."""
    rng = random.Random(question)
    return [call for _ in range(ROUNDS) for call in GENERATORS[question](rng)]
