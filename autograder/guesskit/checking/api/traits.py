"""Find what an author's calls of a function have in common.

A trait is a fact about one call, such as "argument 2 is not in ascending order". A trait that none
of the author's calls has is a departure. It may break a precondition, or it may be just what the
author forgot. If chance can hardly explain why every call avoids it, it is taken to be ruled out.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Sized
from contextlib import suppress
from itertools import pairwise, permutations
from typing import Any, NamedTuple

Call = dict[int | str, Any]  # It has the arguments by their positions and keywords.

COLLECTIONS = list, tuple, set, frozenset, dict
NUMBERS = int, float
MOST_ITEMS = 40  # No more of a collection's items than this are studied.
_MANY = 30  # This many different calls or values show the whole range that the author means.
_UNLIKELY = 50  # What all cases share by a chance of less than one in this many is meant.

EMPTY = "is empty"
REPEATS = "has a repeated item"
SAME_RECORD = "has the same record twice"
NOT_ASCENDING = "is not in ascending order"
NOT_DESCENDING = "is not in descending order"
NEGATIVE, ZERO = "is negative", "is zero"
LARGER = "is larger than in any case"
_LONGER, _RAGGED, _OTHER_LAYOUT = (
    "is longer than",
    "has rows of different lengths",
    "has another layout",
)
_OTHER_LENGTH, _SAME_LETTER = "has another length", "has a repeated character"


class Trait(NamedTuple):
    """A trait is a fact about one part of a call. Together, its texts make a sentence."""

    part: str
    fact: str
    other: str = ""  # The fact may relate the part to this argument.

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def items_of(value: Any) -> list[Any]:
    """Return a collection's items in an order that is the same in every process."""
    if isinstance(value, dict):
        return list(value.items())
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)


def key_of(value: Any) -> Hashable:
    """Return a key that is equal for equal data. Any other object is equal only to itself."""
    kind: Any = type(value)
    if kind in (int, float, str, bool, bytes) or value is None:
        return (kind, value) if kind in (bool, float) else value
    return (kind, *map(key_of, items_of(value))) if kind in COLLECTIONS else (kind, id(value))


def _shape(text: str) -> str:
    """Return a text's layout, such as `9-9-9` for a date."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


class Part:
    """This is one argument, or a part of one, with the values that the author gave it."""

    def __init__(self, name: str, values: list[Any], is_inner: bool = False) -> None:
        self.name, self.values, self.is_inner = name, values, is_inner
        distinct = list({key_of(value): value for value in values}.values())
        self.count = len(distinct)
        self.numbers = [v for v in distinct if type(v) in NUMBERS and abs(v) < math.inf]
        self.largest = max(map(abs, self.numbers), default=0)
        least = min(map(abs, self.numbers), default=0)
        # Small numbers make small cases, so a least value is kept only if it looks like a limit.
        self.least = least if least >= 100 or (self.count >= _MANY and not is_inner) else 0
        self.words = [v for v in distinct if type(v) is str]
        # A word is used whole, as the name of a month is. Any other text is edited.
        uses = 2 if all(map(str.isalpha, self.words)) else 4
        self.has_words = is_inner or uses * len(self.words) <= min(len(values), uses * 12)
        self.letters = sorted({letter for text in self.words for letter in text[:MOST_ITEMS]})
        shapes = set(map(_shape, self.words))
        self.shape = shapes.pop() if len(shapes) == 1 and len(self.words) > 1 else None

        groups = [v for v in distinct if type(v) in COLLECTIONS]
        lengths = [len(v) for v in groups or self.words]
        self.longest = max(lengths, default=0)
        is_even = len(set(lengths)) == 1 and self.longest > 0
        self.length = self.longest if is_even and len(lengths) > 2 else None
        # A record has fields that mean different things. Other collections have like items.
        self.fields: dict[Any, Part] = {}
        if groups and is_even and self.longest <= 8:
            for key in _field_keys(groups, is_inner):
                field = f"field {key + 1 if type(key) is int else repr(key)} of {name}"
                self.fields[key] = Part(field, [group[key] for group in groups], True)
        items = [] if self.fields else [x for v in groups for x in items_of(v)[:MOST_ITEMS]]
        self.item = Part(f"an item of {name}", items, True) if items else None
        # The author's sequences could have been written in this many orders.
        self.orders = _count_orders([v for v in groups if type(v) in (list, tuple)])
        for key, column in self.item.fields.items() if self.item else ():
            if not column.words:  # Names are often in the order of the alphabet by chance.
                column.orders = _count_orders([_column(group, key) for group in groups])

    def walk(self) -> Iterator["Part"]:
        """Yield this part, and all the parts within it."""
        yield self
        for part in filter(None, [self.item, *self.fields.values()]):
            yield from part.walk()

    def traits(self, value: Any) -> Iterator[Trait]:
        """Yield the traits of one value of this part, and of the parts within it."""
        yield from (Trait(self.name, fact) for fact in self.facts(value))
        if type(value) not in COLLECTIONS:
            return
        for key, field in self.fields.items():
            yield from field.traits(value[key])
        if self.item:
            for item in items_of(value)[:MOST_ITEMS]:
                yield from self.item.traits(item)
            for key, field in self.item.fields.items():
                for fact in _order(_column(value, key)):
                    if fact == REPEATS:
                        yield Trait(field.name, "is the same in two items")
                    elif type(value) in (list, tuple):
                        yield Trait(field.name, fact)

    def facts(self, value: Any) -> Iterator[str]:
        """Yield the facts about one value of this part, without those of the parts within it."""
        kind = type(value)
        if kind in NUMBERS:
            yield NEGATIVE if value < 0 else "is positive" if value else ZERO
            yield from [LARGER] * (abs(value) > self.largest)
            yield from ["is smaller than in any case"] * (abs(value) < self.least)
        elif kind in COLLECTIONS or (kind is str and not self.has_words):
            if self.length and len(value) != self.length:
                yield _OTHER_LENGTH
            elif not value:
                yield EMPTY
            if kind is str:
                yield from self._text_facts(value[: MOST_ITEMS * 5])
            elif kind in (list, tuple):
                repeats = SAME_RECORD if self.item and self.item.fields else REPEATS
                yield from (repeats if fact == REPEATS else fact for fact in _order(value))
                if rows := {len(row) for row in value if type(row) is list}:
                    yield from [_RAGGED] * (len(rows) > 1)
                    yield from ["is not square"] * (rows != {len(value)})

    def _text_facts(self, text: str) -> Iterator[str]:
        kinds = {"a capital": str.isupper, "a small letter": str.islower, "a digit": str.isdigit}
        yield from (f"has {name}" for name, test in kinds.items() if any(map(test, text)))
        yield from (f"has {mark!r}" for mark in set(text) if not mark.isalnum())
        if len(set(text)) < len(text):
            yield _SAME_LETTER
        if text != " ".join(text.split()):
            yield "has extra spaces"
        if self.shape and _shape(text or "a") != self.shape:  # A word may be empty, but no date.
            yield _OTHER_LAYOUT


def _field_keys(groups: list[Any], is_inner: bool) -> list[Any]:
    """Return the keys of the fields, if these collections of one length are records."""
    first = groups[0]
    if all(type(group) is dict and group.keys() == first.keys() for group in groups):
        return list(first) if len(groups) > 1 and all(type(key) is str for key in first) else []
    if not all(type(group) in (list, tuple) for group in groups):
        return []
    is_mixed = all(len({type(x) in NUMBERS or type(x) for x in group}) > 1 for group in groups)
    are_tuples = all(type(group) is tuple for group in groups) and (is_inner or len(groups) > 2)
    return list(range(len(first))) if is_mixed or (are_tuples and len(first) <= 4) else []


def _column(records: Any, key: Any) -> list[Any]:
    return [item[key] for item in items_of(records)[:MOST_ITEMS] if type(item) in COLLECTIONS]


def _count_orders(rows: list[Any]) -> int:
    """Count the ways to put the first few items of each row in an order."""
    ways = 1
    for row in rows:
        counts = Counter(map(key_of, row[:6])).values()
        ways *= math.factorial(sum(counts)) // math.prod(map(math.factorial, counts))
    return ways


def _is_meant_distinct(rows: list[Any], choices: int) -> bool:
    """Return whether rows with so few `choices` of item would hardly avoid repeats by chance."""
    lengths = [len(row) for row in rows if isinstance(row, Sized)]
    chance: float = math.prod(math.perm(choices, n) / choices**n for n in lengths)
    return chance * _UNLIKELY <= 1


def _order(items: Sequence[Any]) -> Iterator[str]:
    if len(set(map(key_of, items))) < len(items):
        yield REPEATS
    if all(type(item) in (int, float, str, tuple, list) for item in items):
        with suppress(TypeError, ValueError):
            yield from [NOT_ASCENDING] * any(a > b for a, b in pairwise(items))
            yield from [NOT_DESCENDING] * any(a < b for a, b in pairwise(items))


def _atoms(value: Any) -> set[Hashable]:
    if type(value) not in COLLECTIONS:
        return {key_of(value)}
    return {atom for item in items_of(value) for atom in _atoms(item)}


def _relations(one: Any, other: Any) -> Iterator[str]:
    """Yield the facts about how one argument stands to another."""
    is_sized = [type(value) in (*COLLECTIONS, str) for value in (one, other)]
    if type(one) in NUMBERS and type(other) in NUMBERS:
        yield from ["is greater than"] * (one > other)
    elif type(one) is int and is_sized[1]:
        yield from ["is no index of"] * (one >= len(other))
        yield from ["is greater than the length of"] * (one > len(other))
    elif all(is_sized) and (type(one) is str) == (type(other) is str):
        yield from [_LONGER] * (len(one) > len(other))
    if type(other) in COLLECTIONS and not _atoms(one) <= _atoms(other):
        yield "has an item that is not in" if type(one) in COLLECTIONS else "is not in"


class CaseTraits:
    """This knows the traits of an author's calls, and which other traits they rule out."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.parts: dict[int | str, Part] = {}
        for place in dict.fromkeys(place for call in calls for place in call):
            name = f"argument {place + 1}" if type(place) is int else f"`{place}`"
            self.parts[place] = Part(name, [call[place] for call in calls if place in call])
        for part, other in permutations(self.parts.values(), 2):
            inner = [other.item, *other.item.fields.values()] if other.item else []
            if any(len(word) > 1 and word in one.words for one in inner for word in part.words):
                part.has_words = True  # The text is looked up among the other argument's items.
        self.seen = {trait for call in calls for trait in self.traits_of(call)}
        self._count = len(set(map(key_of, calls)))
        self._by_name = {one.name: one for part in self.parts.values() for one in part.walk()}

    def traits_of(self, call: Call) -> Iterator[Trait]:
        for place, value in call.items():
            yield from self.parts[place].traits(value)
        for one, other in permutations(call, 2):
            for fact in _relations(call[one], call[other]):
                yield Trait(self.parts[one].name, fact, self.parts[other].name)

    def rules_out(self, trait: Trait) -> bool:
        """Return whether the calls avoid a trait so clearly that it must break a precondition."""
        if trait in self.seen or trait.fact == EMPTY:
            return False
        if trait.fact == _LONGER and Trait(trait.other, _LONGER, trait.part) not in self.seen:
            return self._count > 2  # The two arguments always have the same length.
        if trait.other:
            return 1 << self._count > 2 * _UNLIKELY
        if not (part := self._by_name.get(trait.part)):
            return False
        # Even an author who generates cases often leaves out repeated items and large ones.
        is_often_missed = (trait.fact == REPEATS and not part.length) or (
            trait.fact == LARGER and part.is_inner and part.count >= _MANY
        )
        if self._count >= _MANY and not is_often_missed:
            return True
        if trait.fact == _SAME_LETTER:
            return _is_meant_distinct(part.words, len(part.letters))
        if trait.fact == REPEATS and part.length and part.item:
            return _is_meant_distinct(
                [*{key_of(v): v for v in part.values}.values()], part.item.count
            )
        if trait.fact in (NOT_ASCENDING, NOT_DESCENDING):
            return part.orders >= _UNLIKELY
        if trait.fact == NEGATIVE:  # An author who tries 0 and nothing less has tried the edge.
            return not part.is_inner and Trait(part.name, ZERO) in self.seen
        return trait.fact in (_OTHER_LENGTH, _OTHER_LAYOUT, _RAGGED)
