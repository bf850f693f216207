"""Make new calls of a function from the calls that an author wrote.

A trait is a fact about one call, such as "argument 2 is not in ascending order". A trait that none
of the author's calls has is a departure. It may break a precondition, or it may be just what the
author forgot. The calls alone cannot tell which, so only bold variations have departures.
"""

import math
import random
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from guesskit.checking.api.cases import call, named_in

Arguments = tuple[Any, ...]

_COLLECTIONS = list, tuple, set, frozenset, dict
_NUMBERS = int, float
_MOST_CASES = 120  # No more of the author's cases than this are studied.
_MOST_ITEMS = 40  # No more of a collection's items than this are studied.
_MOST_DEPARTURES = 2
_TRIES_FOR_EACH_CALL = 8

EMPTY = "is empty"
REPEATS = "has a repeated item"
NOT_ASCENDING = "is not in ascending order"
NOT_DESCENDING = "is not in descending order"


class Trait(NamedTuple):
    """A trait is a fact about one part of a call. Together, its two texts make a sentence."""

    part: str
    fact: str

    def __str__(self) -> str:
        return f"{self.part} {self.fact}"


def vary(cases: Sequence[Arguments], count: int, *, bold: bool = False) -> list[Arguments]:
    """Return up to `count` new calls that are like `cases`, with the smallest first.

    The calls keep what all the cases have in common, except that a collection may be empty. With
    `bold`, each call departs from that in one or two ways instead, but still keeps the types. The
    same arguments always give the same calls. The calls may share parts with the cases.
    """
    return Variations(cases).make(count, bold=bold)


def size_of(value: Any) -> tuple[int, float]:
    """Return a key that sorts small values first: by their items, and then by their numbers."""
    if type(value) in _NUMBERS:
        return 1, min(abs(value), 1e9) + (value < 0) / 2 if value == value else 1e9
    if type(value) is str:
        return 1 + len(value) // 4, len(value)
    if isinstance(value, _COLLECTIONS):
        parts = [*value, *named_in(value).values()] if isinstance(value, call) else _items(value)
        sizes = list(map(size_of, parts))
        return 1 + sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    return 1, 0


def _items(value: Any) -> list[Any]:
    """Return a collection's items in an order that is the same in every process."""
    if isinstance(value, dict):
        return list(value.items())
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)


def _key(value: Any) -> Hashable:
    """Return a key that is equal for equal data. Any other object is equal only to itself."""
    kind = type(value)
    if kind in (int, float, str, bool, bytes) or value is None:
        return (kind, value) if kind in (bool, float) else value
    return (kind, *map(_key, _items(value))) if kind in _COLLECTIONS else (kind, id(value))


def _by_place(case: Arguments) -> dict[int | str, Any]:
    return {**dict(enumerate(case)), **named_in(case)}  # type: ignore[dict-item]


def _shape(text: str) -> str:
    """Return a text's layout, such as `9-9-9` for a date."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


class _Part:
    """This is one argument, or a part of one, with the values that the author gave it."""

    def __init__(self, name: str, values: list[Any], is_inner: bool = False) -> None:
        self.name, self.values = name, values
        distinct = list({_key(value): value for value in values}.values())
        self.numbers = [v for v in distinct if type(v) in _NUMBERS and abs(v) < math.inf]
        self.largest = max(map(abs, self.numbers), default=0)
        self.words = [v for v in distinct if type(v) is str]
        # A word is used whole, as the name of a month is. Any other text is edited.
        is_reused = 2 * len(self.words) <= len(values) and all(map(str.isalpha, self.words))
        self.has_words = is_inner or (is_reused and len(self.words) <= 12)
        self.letters = sorted({letter for text in self.words for letter in text[:_MOST_ITEMS]})
        shapes = set(map(_shape, self.words))
        self.shape = shapes.pop() if len(shapes) == 1 and len(self.words) > 1 else None

        groups = [v for v in distinct if type(v) in _COLLECTIONS]
        lengths = [len(v) for v in groups or self.words]
        self.longest = max(lengths, default=0)
        is_even = len(set(lengths)) == 1 and self.longest > 0
        self.length = self.longest if is_even and len(lengths) > 2 else None
        # A record has fields that mean different things. Other collections have like items.
        self.fields: dict[Any, _Part] = {}
        if groups and is_even and self.longest <= 8:
            for key in _field_keys(groups, is_inner):
                field = f"field {key + 1 if type(key) is int else repr(key)} of {name}"
                self.fields[key] = _Part(field, [group[key] for group in groups], True)
        items = [] if self.fields else [x for v in groups for x in _items(v)[:_MOST_ITEMS]]
        self.item = _Part(f"an item of {name}", items, True) if items else None

    def traits(self, value: Any) -> Iterator[Trait]:
        """Yield the traits of one value of this part, and of the parts within it."""
        yield from (Trait(self.name, fact) for fact in self._facts(value))
        if type(value) not in _COLLECTIONS:
            return
        for key, field in self.fields.items():
            yield from field.traits(value[key])
        if self.item:
            for item in (items := _items(value)[:_MOST_ITEMS]):
                yield from self.item.traits(item)
            for key, field in self.item.fields.items():
                column = [item[key] for item in items if type(item) in _COLLECTIONS]
                yield from (Trait(field.name, f"{fact} down the list") for fact in _order(column))

    def _facts(self, value: Any) -> Iterator[str]:
        kind = type(value)
        if kind in _NUMBERS:
            yield "is negative" if value < 0 else "is positive" if value else "is zero"
            if abs(value) > max(self.largest, 9 if self.largest > 1 else 0):
                yield "is larger than in any case"
        elif kind in _COLLECTIONS or (kind is str and not self.has_words):
            if not value:
                yield EMPTY
            elif self.length and len(value) != self.length:
                yield f"does not have the length {self.length}"
            if kind is str:
                yield from self._text_facts(value[: _MOST_ITEMS * 5])
            elif kind in (list, tuple):
                yield from _order(value)
                if rows := {len(row) for row in value if type(row) is list}:
                    yield from ["has rows of different lengths"] * (len(rows) > 1)
                    yield from ["is not square"] * (rows != {len(value)})

    def _text_facts(self, text: str) -> Iterator[str]:
        kinds = {"a capital": str.isupper, "a small letter": str.islower, "a digit": str.isdigit}
        yield from (f"has {name}" for name, test in kinds.items() if any(map(test, text)))
        yield from (f"has {mark!r}" for mark in set(text) if not mark.isalnum())
        if len(set(text)) < len(text):
            yield "has a repeated character"
        if text != " ".join(text.split()):
            yield "has extra spaces"
        if text and self.shape and _shape(text) != self.shape:
            yield "has another layout"


def _field_keys(groups: list[Any], is_inner: bool) -> list[Any]:
    """Return the keys of the fields, if these collections of one length are records."""
    first = groups[0]
    if all(type(group) is dict and group.keys() == first.keys() for group in groups):
        return list(first) if len(groups) > 1 and all(type(key) is str for key in first) else []
    if not all(type(group) in (list, tuple) for group in groups):
        return []
    is_mixed = all(len({type(x) in _NUMBERS or type(x) for x in group}) > 1 for group in groups)
    are_tuples = all(type(group) is tuple for group in groups) and (is_inner or len(groups) > 2)
    return list(range(len(first))) if is_mixed or (are_tuples and len(first) <= 4) else []


def _order(items: Sequence[Any]) -> Iterator[str]:
    if len(set(map(_key, items))) < len(items):
        yield REPEATS
    if all(type(item) in (int, float, str, tuple, list) for item in items):
        with suppress(TypeError, ValueError):
            yield from [NOT_ASCENDING] * any(a > b for a, b in pairwise(items))
            yield from [NOT_DESCENDING] * any(a < b for a, b in pairwise(items))


def _atoms(value: Any) -> set[Hashable]:
    if type(value) not in _COLLECTIONS:
        return {_key(value)}
    return {atom for item in _items(value) for atom in _atoms(item)}


def _relations(one: Any, other: Any) -> Iterator[str]:
    """Yield the facts about how one argument stands to another."""
    is_sized = [type(value) in (*_COLLECTIONS, str) for value in (one, other)]
    if type(one) in _NUMBERS and type(other) in _NUMBERS:
        yield from ["is greater than"] * (one > other)
    elif type(one) is int and is_sized[1]:
        yield from ["is no index of"] * (one >= len(other))
        yield from ["is greater than the length of"] * (one > len(other))
    elif all(is_sized) and (type(one) is str) == (type(other) is str):
        yield from ["is longer than"] * (len(one) > len(other))
    if type(other) in _COLLECTIONS and not _atoms(one) <= _atoms(other):
        yield "has an item that is not in" if type(one) in _COLLECTIONS else "is not in"


class Variations:
    """This knows what an author's calls of one function have in common, and makes more calls."""

    def __init__(self, cases: Sequence[Arguments]) -> None:
        self._cases = cases
        studied = list(cases)
        if len(studied) > _MOST_CASES:
            half = _MOST_CASES // 2
            studied[half:] = random.Random(0).sample(studied[half:], half)
        self._studied = list(map(_by_place, studied))
        self.parts: dict[int | str, _Part] = {}
        for place in dict.fromkeys(place for case in self._studied for place in case):
            name = f"argument {place + 1 if type(place) is int else place}"
            self.parts[place] = _Part(name, [c[place] for c in self._studied if place in c])
        for part, other in permutations(self.parts.values(), 2):
            inner = [other.item, *other.item.fields.values()] if other.item else []
            if any(len(word) > 1 and word in one.words for one in inner for word in part.words):
                part.has_words = True  # The text is looked up among the other argument's items.
        self.seen = {trait for case in self._studied for trait in self._traits(case)}

    def departures(self, case: Arguments) -> frozenset[Trait]:
        """Return the traits of a varied call that none of the author's calls has."""
        return frozenset(self._traits(_by_place(case))) - self.seen

    def make(self, count: int, *, bold: bool = False) -> list[Arguments]:
        """Return up to `count` new calls, as `vary` describes them."""
        if not self.parts:
            return []
        maker, made = _Maker(self, bold), list[Arguments]()
        known = {_key(_by_place(case)) for case in self._cases}
        starts = sorted(self._studied, key=size_of)[: _MOST_CASES // 2]
        starts = [case for case in starts if size_of(case)[0] <= 200] or starts[:1]
        for _ in range(count * _TRIES_FOR_EACH_CALL):
            try:
                values = maker.call_like(maker.rng.choice(starts))
            except TypeError:  # An item cannot be put in a set.
                continue
            if (key := _key(values)) in known:
                continue
            known.add(key)
            new = set(self._traits(values)) - self.seen
            if all(trait.fact == EMPTY for trait in new):
                starts.append(values)
                is_wanted = not bold
            else:
                is_wanted = bold and len(new) <= _MOST_DEPARTURES
            if is_wanted:
                plain = tuple(value for place, value in values.items() if type(place) is int)
                named = {place: value for place, value in values.items() if type(place) is str}
                made.append(call(*plain, **named) if named else plain)
                if len(made) == count:
                    break
        return sorted(made, key=size_of)

    def _traits(self, case: dict[int | str, Any]) -> Iterator[Trait]:
        for place, value in case.items():
            yield from self.parts[place].traits(value)
        for one, other in permutations(case, 2):
            for fact in _relations(case[one], case[other]):
                yield Trait(self.parts[one].name, f"{fact} {self.parts[other].name}")


class _Maker:
    """This draws values that are likely to suit a part. Their traits are checked afterwards."""

    def __init__(self, variations: Variations, bold: bool) -> None:
        self.parts, self.seen, self.bold = variations.parts, variations.seen, bold
        self.rng = random.Random(int(bold))
        self._used: list[tuple[_Part, Any]] = []  # These numbers and words are in the call so far.
        self._tie_chance = 0.0

    def call_like(self, start: dict[int | str, Any]) -> dict[int | str, Any]:
        """Return a call that has new values for all arguments, or edits some of `start`'s."""
        rng, values = self.rng, dict(start)
        self._used, self._tie_chance = [], rng.choice([0, 0.2, 0.4, 0.6])
        places = rng.sample(list(start), len(start))
        if rng.random() < 0.6:
            for place in places:
                values[place] = self._new(self.parts[place])
        else:
            for place in places[: rng.choice([1, 1, 2])]:
                self._used = [(self.parts[p], v) for p, v in values.items() if p != place]
                values[place] = self._edit(self.parts[place], values[place])
        return values

    def _keeps(self, part: _Part, fact: str) -> bool:
        """Decide whether the next value avoids a trait, because the author's values all do."""
        return (part.name, fact) not in self.seen and not (self.bold and self.rng.random() < 0.4)

    def _new(self, part: _Part) -> Any:
        rng = self.rng
        like = rng.choice(part.values)
        if type(like) in _NUMBERS and part.numbers:
            value = self._number(part, type(like))
        elif type(like) is str and part.has_words:
            ties = [v for p, v in self._used if type(v) is str and {*p.words} & {*part.words}]
            value = rng.choice(ties if ties and rng.random() < self._tie_chance else part.words)
        elif type(like) is str:
            if " " in like or not like.isalnum() or rng.random() < 0.5:
                return self._edit(part, like)
            letters = rng.sample(part.letters, min(len(part.letters), rng.randint(2, 8)))
            return "".join(rng.choices(letters, k=self._length(part)))
        elif type(like) in _COLLECTIONS and part.fields:
            fields = {key: self._new(field) for key, field in part.fields.items()}
            return fields if type(like) is dict else type(like)(fields.values())
        elif type(like) in _COLLECTIONS and part.item:
            length, is_distinct = self._length(part), self._keeps(part, REPEATS)
            items: dict[Hashable, Any] = {}
            for attempt in range(4 * length):
                if len(items) < length:
                    item = self._new(part.item)
                    items[_key(item) if is_distinct else attempt] = item
            return self._collect(part, type(like), list(items.values()))
        else:
            return rng.random() < 0.5 if type(like) is bool else like
        self._used.append((part, value))
        return value

    def _length(self, part: _Part) -> int:
        if part.length and not (self.bold and self.rng.random() < 0.2):
            return part.length
        return min(self.rng.choice([0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8]), part.longest + 2)

    def _number(self, part: _Part, kind: type) -> Any:
        rng = self.rng
        ties = [value for _, value in self._used if type(value) in _NUMBERS]
        if ties and rng.random() < self._tie_chance:
            value = rng.choice(ties) + rng.choice([0, 0, 0, 0, -1, 1])
        elif (way := rng.random()) < 0.5:
            value = rng.randint(0, 5) if way < 0.4 else rng.randint(-3, 9)
        elif way < 0.8:
            value = rng.choice(part.numbers) + rng.choice([0, 0, -1, 1])
        else:
            value = rng.randint(int(min(part.numbers)), int(max(part.numbers)))
        if not abs(value) < 1e300:
            return rng.choice(part.numbers)
        if value < 0 and self._keeps(part, "is negative"):
            value = -value
        if value == 0 and self._keeps(part, "is zero"):
            value = 1
        if value > 0 and self._keeps(part, "is positive"):
            value = -value
        return round(value + rng.choice([0.0, 0.0, 0.5]), 6) if kind is float else int(value)

    def _collect(self, part: _Part, kind: type, items: list[Any]) -> Any:
        """Return a collection of the items, in order if the author's all are."""
        with suppress(TypeError, ValueError):
            if kind in (list, tuple) and self._keeps(part, NOT_ASCENDING):
                items = sorted(items)
            elif kind in (list, tuple) and self._keeps(part, NOT_DESCENDING):
                items = sorted(items, reverse=True)
        return kind(items)

    def _edit(self, part: _Part, value: Any) -> Any:
        rng, kind = self.rng, type(value)
        if kind is str and not part.has_words:
            if " " in value and rng.random() < 0.6:
                words = [word for text in part.words for word in text.split()[:_MOST_ITEMS]]
                return " ".join(self._edit_row(value.split(" "), rng.choice(words or [""])))
            letters = [*part.letters, *(" aA0-" if self.bold or not part.letters else "")]
            return "".join(self._edit_row(value, rng.choice(letters)))
        if kind in _COLLECTIONS and part.fields:
            key, edited = rng.choice(list(part.fields)), value.copy() if kind is dict else [*value]
            edited[key] = self._edit(part.fields[key], value[key])
            return kind(edited)
        if kind in _COLLECTIONS and part.item:
            items = _items(value)
            if items and rng.random() < 0.3:
                place = rng.randrange(len(items))
                items[place] = self._edit(part.item, items[place])
                return self._collect(part, kind, items)
            return self._collect(part, kind, self._edit_row(items, self._new(part.item)))
        return self._new(part)

    def _edit_row(self, row: Iterable[Any], new: Any) -> list[Any]:
        """Return the items with one dropped, repeated, moved or added, or only a run of them."""
        rng, items = self.rng, list(row)
        if not items:
            return [new]
        one, other = rng.randrange(len(items)), rng.randrange(len(items))
        match (
            "cut" if len(items) > 20 else rng.choice(["cut", "drop", "repeat", "swap", "add", ""])
        ):
            case "cut":
                return items[one : one + rng.randint(0, 6)]
            case "drop":
                del items[one]
            case "repeat":
                items.insert(other, items[one])
            case "swap":
                items[one], items[other] = items[other], items[one]
            case "add":
                items.insert(rng.randint(0, len(items)), new)
            case _:
                items[one] = new
        return items
