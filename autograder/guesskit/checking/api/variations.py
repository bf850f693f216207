"""Make new calls of a function from the calls that an author wrote.

A *trait* is a fact about a call's arguments, such as "the list has a repeated item", as traits.py
finds them. A *careful* variation has only traits that the author's calls have. A *bold* variation
also has a trait that the author may have forgotten, but none that their calls rule out.
"""

import random
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from operator import itemgetter
from typing import Any

from guesskit.checking.api.cases import call, named_in, size_of
from guesskit.checking.api.traits import (
    COLLECTIONS,
    EMPTY,
    LARGER,
    MOST_ITEMS,
    NOT_ASCENDING,
    NOT_DESCENDING,
    NUMBERS,
    REPEATS,
    SAME_RECORD,
    Call,
    CaseTraits,
    Part,
    Trait,
    items_of,
    key_of,
)
from guesskit.runtime.encoding import marshalled

Arguments = tuple[Any, ...]

_MOST_CASES = 120  # No more of the author's cases than this are studied.
_LARGEST_START = 80
_MOST_DEPARTURES = 2
_TRIES_FOR_EACH_CALL = 8
_MOST_TINY_TRIES = 1000
_MOST_MISSES = 80  # After this many tries in a row, there is probably no other call to make.
# Above this number, two equal ints are different objects, which exposes a misuse of `is`. Code
# that uses a number such as 999 for infinity fails there too.
_FAR = 1000


def vary(cases: Sequence[Arguments], count: int, *, bold: bool = False) -> list[Arguments]:
    """Return up to `count` new calls that are like `cases`, with the smallest first.

    The calls keep what all the cases have in common, except that a collection may be empty. With
    `bold`, each call departs from that in one or two ways instead, but keeps the types and
    what looks like a precondition. The same arguments always give the same calls. The calls may
    share parts with the cases.
    """
    return Variations(cases).make(count, bold=bold)


def _by_place(case: Arguments) -> Call:
    return {**dict(enumerate(case)), **named_in(case)}  # type: ignore[dict-item]


def _as_case(values: Call) -> Arguments:
    plain = tuple(value for place, value in values.items() if type(place) is int)
    named = {place: value for place, value in values.items() if type(place) is str}
    return call(*plain, **named) if named else plain


def _identity(case: Arguments) -> Hashable:
    """Return a key that is equal for equal calls. `marshal` is far quicker, where it works."""
    return (type(case) is tuple and marshalled(case)) or key_of(_by_place(case))


def _pattern(case: Arguments) -> Hashable:
    """Return a key that is equal for calls of one shape, whose values compare in the same ways."""
    numbers, others = list[Any](), dict[Hashable, int]()

    def shape(value: Any) -> Hashable:
        if type(value) in COLLECTIONS:
            return type(value), *map(shape, items_of(value))
        if type(value) in NUMBERS:
            numbers.append(value)
            return None
        return others.setdefault(key_of(value), len(others))

    shapes = shape(list(_by_place(case).values()))
    return shapes, *(sum(other < number for other in numbers) for number in numbers)


def _sample(cases: Sequence[Arguments]) -> list[Call]:
    """Return the first cases and a sample of the rest."""
    chosen, half = list(cases), _MOST_CASES // 2
    if len(chosen) > _MOST_CASES:
        chosen[half:] = random.Random(0).sample(chosen[half:], half)
    return list(map(_by_place, chosen))


class Variations:
    """This knows what an author's calls of one function have in common, and makes more calls."""

    def __init__(self, cases: Sequence[Arguments], others: Sequence[Arguments] = ()) -> None:
        """Study the `cases`. The `others` are further calls, which are compared in other ways."""
        self._cases, self._others, self._studied = cases, others, _sample(cases)
        self.traits, self._verdicts = CaseTraits(self._studied), dict[Trait, bool]()

    def may_depart(self, trait: Trait) -> bool:
        """Return whether a bold call may have a trait: no call has it, and none rules it out."""
        if trait not in self._verdicts:
            studies = [self.traits, self._whole]
            is_new = not any(trait in one.seen or one.rules_out(trait) for one in studies)
            self._verdicts[trait] = is_new
        return self._verdicts[trait]

    @cached_property
    def _whole(self) -> CaseTraits:
        return CaseTraits(self._studied + _sample(self._others)) if self._others else self.traits

    def departures(self, case: Arguments) -> frozenset[Trait]:
        """Return the traits of a varied call that none of the author's calls has."""
        return frozenset(self.traits.traits_of(_by_place(case))) - self.traits.seen

    def make(self, count: int, *, bold: bool = False) -> list[Arguments]:
        """Return up to `count` new calls, as `vary` describes them."""
        if not self.traits.parts:
            return []
        # Tiny inputs expose many bugs, so up to half of the calls are tiny ones with distinct
        # patterns.
        tiny = self._draw(_Maker(self, bold, is_tiny=True), min(5 * count, _MOST_TINY_TRIES))
        by_pattern = {_pattern(case): case for case in sorted(tiny, key=size_of, reverse=True)}
        made = {_identity(c): c for c in sorted(by_pattern.values(), key=size_of)[: count // 2]}
        for case in self._draw(_Maker(self, bold), count * _TRIES_FOR_EACH_CALL):
            if len(made) >= count:
                break
            made.setdefault(_identity(case), case)
        return sorted(made.values(), key=size_of)

    def _draw(self, maker: "_Maker", tries: int) -> Iterator[Arguments]:
        """Yield the maker's new calls: the bold ones if it is bold, and else the careful ones."""
        known, starts, misses = set(self._known), list(self._starts), 0
        for _ in range(tries):
            if (misses := misses + 1) > _MOST_MISSES:
                return
            try:
                values = maker.call_like(maker.rng.choice(starts))
            except TypeError:  # An item cannot be put in a set.
                continue
            if (key := _identity(case := _as_case(values))) in known:
                continue
            known.add(key)
            traits = set(self.traits.traits_of(values)) - self.traits.seen
            if not (new := {trait for trait in traits if trait.fact != EMPTY}):
                starts.append(values)
            is_wanted = bool(new) == maker.bold and len(new) <= _MOST_DEPARTURES
            if is_wanted and all(map(self.may_depart, new)):
                misses = 0
                yield case

    @cached_property
    def _known(self) -> set[Hashable]:
        return set(map(_identity, self._cases))

    @cached_property
    def _starts(self) -> list[Call]:
        """Return the small calls of the author's, which are edited to make new ones."""
        sizes = sorted((size_of([*one.values()]), n) for n, one in enumerate(self._studied))
        small = [n for size, n in sizes[: _MOST_CASES // 2] if size[0] <= _LARGEST_START]
        return [self._studied[n] for n in small or [sizes[0][1]]]


class _Maker:
    """This draws random arguments that resemble the author's. Their traits are checked later."""

    def __init__(self, variations: Variations, bold: bool, is_tiny: bool = False) -> None:
        self.parts, self.seen = variations.traits.parts, variations.traits.seen
        self.may_depart, self.bold = variations.may_depart, bold
        self.rng, self._is_tiny = random.Random(int(bold)), is_tiny
        self._used: list[tuple[Part, Any]] = []  # These numbers and words are in the call so far.
        self._tie_chance = 0.0
        self._share_words = cache(lambda one, other: not {*one.words}.isdisjoint(other.words))
        self._avoided: dict[Trait, bool] = {}  # This is decided once for each call.
        self._is_far = False  # The items of this call's collections are large numbers.

    def call_like(self, start: Call) -> Call:
        """Return a call that has new values for all arguments, or edits some of `start`'s."""
        rng, values = self.rng, dict(start)
        self._avoided, self._is_far = {}, self.bold and not self._is_tiny and rng.random() < 0.1
        self._used, self._tie_chance = [], 0.6 if self._is_far else rng.choice([0, 0.2, 0.4, 0.6])
        places = rng.sample(list(start), len(start))
        if self._is_tiny or rng.random() < 0.6:
            for place in places:
                values[place] = self._new(self.parts[place])
        else:
            for place in places[: rng.choice([1, 1, 2])]:
                self._used = [(self.parts[p], v) for p, v in values.items() if p != place]
                values[place] = self._edit(self.parts[place], values[place])
        return values

    def _keeps(self, part: Part, fact: str) -> bool:
        """Decide whether the next value avoids a trait, because the author's values all do."""
        if (trait := Trait(part.name, fact)) not in self._avoided:
            departs = self.bold and self.may_depart(trait) and self.rng.random() < 0.4
            self._avoided[trait] = trait not in self.seen and not departs
        return self._avoided[trait]

    def _new(self, part: Part) -> Any:
        rng = self.rng
        like = rng.choice(part.values)
        if type(like) in NUMBERS and part.numbers:
            value = self._number(part, type(like))
        elif type(like) is str and part.has_words:
            ties = (v for p, v in self._used if type(v) is str and self._share_words(p, part))
            is_tied = (first := next(ties, None)) is not None and rng.random() < self._tie_chance
            value = rng.choice([first, *ties] if is_tied else part.words)
        elif type(like) is str:
            if " " in like or not like.isalnum() or rng.random() < 0.5:
                return self._edit(part, like)
            letters = rng.sample(part.letters, min(len(part.letters), rng.randint(2, 8)))
            return "".join(rng.choices(letters, k=self._length(part)))
        elif type(like) in COLLECTIONS and part.fields:
            fields = {key: self._new(field) for key, field in part.fields.items()}
            return fields if type(like) is dict else type(like)(fields.values())
        elif type(like) in COLLECTIONS and part.item:
            length = self._length(part)
            is_distinct = self._keeps(part, SAME_RECORD if part.item.fields else REPEATS)
            items: dict[Hashable, Any] = {}
            for attempt in range(4 * length):
                if len(items) < length:
                    item = self._new(part.item)
                    items[key_of(item) if is_distinct else attempt] = item
            return self._collect(part, type(like), list(items.values()))
        else:
            return rng.random() < 0.5 if type(like) is bool else like
        self._used.append((part, value))
        return value

    def _length(self, part: Part) -> int:
        lengths = (
            [0, 1, 1, 2, 2, 2, 3, 3] if self._is_tiny else [0, 1, 2, 3, 3, 4, 4, 4, 5, 5, 6, 8]
        )
        return part.length or min(self.rng.choice(lengths), part.longest + 3)

    def _number(self, part: Part, kind: type) -> Any:
        for _ in range(5):
            value = self._any_number(part)
            if not abs(value) < 1e300:
                break
            if kind is float and self.rng.random() < 0.4:
                value += self.rng.choice([0.5, 0.25])
            value = round(float(value), 6) if kind is float else int(value)
            facts = [fact for fact in part.facts(value) if not (self._is_far and fact == LARGER)]
            if not any(self._keeps(part, fact) for fact in facts):
                return value
        return self.rng.choice(part.numbers)

    def _any_number(self, part: Part) -> Any:
        rng = self.rng
        ties = [value for _, value in self._used if type(value) in NUMBERS]
        if ties and rng.random() < self._tie_chance:
            return rng.choice(ties) + rng.choice([0, 0, 0, 0, -1, 1])
        if self._is_far and part.is_inner:
            return _FAR + rng.randint(1, 9)
        if (way := rng.random()) < 0.5:
            return rng.randint(0, 5) if way < 0.35 else rng.randint(-5, 12)
        if way < 0.8:
            return rng.choice(part.numbers) + rng.choice([0, 0, -1, 1])
        return rng.randint(int(min(part.numbers)), int(max(part.numbers)))

    def _collect(self, part: Part, kind: type, items: list[Any]) -> Any:
        """Return a collection of the items, in order if the author's all are."""
        with suppress(TypeError, ValueError):
            columns = part.item.fields.items() if part.item else ()
            for key, one in [*columns, (None, part)] if kind in (list, tuple) else ():
                by = None if key is None else itemgetter(key)
                if self._keeps(one, NOT_ASCENDING):
                    items = sorted(items, key=by)
                elif self._keeps(one, NOT_DESCENDING):
                    items = sorted(items, key=by, reverse=True)
        return kind(items)

    def _edit(self, part: Part, value: Any) -> Any:
        rng, kind = self.rng, type(value)
        if kind is str and not part.has_words:
            if " " in value and rng.random() < 0.6:
                words = [word for text in part.words for word in text.split()[:MOST_ITEMS]]
                return " ".join(self._edit_row(value.split(" "), rng.choice(words or [""])))
            letters = [*part.letters, *(" aA0-" if self.bold or not part.letters else "")]
            return "".join(self._edit_row(value, rng.choice(letters)))
        if kind in COLLECTIONS and part.fields:
            key, edited = rng.choice(list(part.fields)), value.copy() if kind is dict else [*value]
            edited[key] = self._edit(part.fields[key], value[key])
            return kind(edited)
        if kind in COLLECTIONS and part.item:
            items = items_of(value)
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
