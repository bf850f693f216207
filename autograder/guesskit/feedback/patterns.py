"""Say what an exercise's failures share, where no known mistake explains them.

Each sentence is worked out from the calls that were tried, and is true of all of them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

from guesskit.checking.api.cases import Observation
from guesskit.checking.api.values import same, show, value_key

_FEW = 3  # calls, below which anything is shared by chance
_RIGHT = "In the calls that were tried, it is right except"
_PLACES = ("first", "second", "third")


@dataclass(frozen=True)
class Pattern:
    name: str
    sentence: str


def named(*words: str) -> str:
    """No known mistake is called so: its name is a function's."""
    return "seen-" + "-".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))[:70]


def pattern_of(seen: Sequence[Observation], parameters: Sequence[str]) -> Pattern | None:
    wrong = [one for one in seen if one.is_wrong]
    right = [one for one in seen if not one.is_wrong]
    if not wrong:
        return None
    how, when = next(_ways(wrong), None), _condition(wrong, right, parameters)
    if how and when:
        return Pattern(named(how[0]), f"{_RIGHT} when {when}. Then it {how[1]}.")
    if when:
        return Pattern(named("only when", when), f"{_RIGHT} when {when}.")
    if how and right:
        return Pattern(named(how[0]), f"In each call that it got wrong, it {how[1]}.")
    return how and Pattern(named(how[0]), f"In every call that was tried, it {how[1]}.")


def _ways(wrong: Sequence[Observation]) -> Iterator[tuple[str, str]]:
    """A name, and words that follow "it"."""
    if errors := {one.error for one in wrong} - {""}:
        if len(errors) == 1 and all(one.error for one in wrong):
            yield f"stops with {min(errors)}", f"stops with `{min(errors)}`"
        return
    if all(one.got is None for one in wrong):
        yield "returns nothing", "returns nothing, which Python shows as `None`"
    for place in range(len(wrong[0].arguments)) if len(wrong) >= _FEW else ():
        if all(same((one.got,), one.arguments[place : place + 1]) for one in wrong):
            yield "returns its argument", "gives back one of its arguments, unchanged"
    yield from ways_of([(one.got, one.expected) for one in wrong])


def ways_of(pairs: Sequence[tuple[Any, Any]]) -> Iterator[tuple[str, str]]:
    """Of what was given, and what was expected. The most telling come first."""
    if not pairs:
        return
    is_varied = len(pairs) >= _FEW and len({value_key(expected) for _, expected in pairs[:200]}) > 1
    if is_varied and all(same(got, pairs[0][0]) for got, _ in pairs):
        yield "same answer", f"gives `{show(pairs[0][0])}`"
    yield from _of_wholes(pairs)
    for place, word in enumerate(_PLACES):
        yield from _one_part(pairs, place, word)
    yield from _of_collections(pairs)


def _of_wholes(pairs: Sequence[tuple[Any, Any]]) -> Iterator[tuple[str, str]]:
    first, wanted = pairs[0]
    if all(_is_number(got) and _is_number(expected) for got, expected in pairs):
        yield from _of_numbers(pairs)
        return
    kinds = {(_kind(got), _kind(expected)) for got, expected in pairs}
    if len(kinds) == 1 and _kind(first) != _kind(wanted):
        yield "wrong kind", f"gives {_kind(first)} where {_kind(wanted)} is needed"
    if all(show(got).lower() == show(expected).lower() for got, expected in pairs):
        if show(first) != show(wanted):
            yield "capital letters", "differs only in capital letters, which count"
    elif all(type(got) is type(e) and type(e) in (str, bool) for got, e in pairs):
        swaps = sorted({(show(got), show(expected)) for got, expected in pairs})
        if len(swaps) == 1 and (len(pairs) >= _FEW or type(first) is bool):
            yield "{} for {}".format(*swaps[0]), "gives `{}` where `{}` is right".format(*swaps[0])
        elif len(swaps) == 2 and swaps[0] == swaps[1][::-1]:
            words = "gives `{}` where `{}` is right, and the other way round".format(*swaps[0])
            yield "two answers swapped", words
    are_rows = all(isinstance(v, list | tuple | str) for pair in pairs for v in pair)
    if are_rows and len(pairs) >= _FEW and all(same(g[::-1], e) for g, e in pairs):
        yield "reversed", "gives the right values in the opposite order"


def _of_numbers(pairs: Sequence[tuple[Any, Any]]) -> Iterator[tuple[str, str]]:
    gap = pairs[0][0] - pairs[0][1]
    if len(pairs) < _FEW:
        return
    if all(same(got - expected, gap) for got, expected in pairs):
        words = f"{'one' if abs(gap) == 1 else f'{abs(gap):g}'} too {'high' if gap > 0 else 'low'}"
        yield words, f"is {words}"
    elif all(got == expected // 1 for got, expected in pairs):
        yield "rounded down", "gives the right answer rounded down"
    elif any(all(got == round(e, digits) for got, e in pairs) for digits in range(5)):
        yield "rounded", "gives the right answer rounded"
    elif all(got > expected for got, expected in pairs):
        yield "too high", "is too high"
    elif all(got < expected for got, expected in pairs):
        yield "too low", "is too low"


def _one_part(pairs: Sequence[tuple[Any, Any]], place: int, word: str) -> Iterator[tuple[str, str]]:
    def is_alone_wrong(got: Any, expected: Any) -> bool:
        is_alike = isinstance(got, list | tuple) and type(expected) is tuple
        if not (is_alike and place < len(got) == len(expected)):
            return False
        return all(
            same(*pair) != (i == place) for i, pair in enumerate(zip(got, expected, strict=True))
        )

    if all(is_alone_wrong(*pair) for pair in pairs):
        name, words = next(_of_wholes([(g[place], e[place]) for g, e in pairs]), ("wrong", ""))
        words = words if words.startswith("is ") else "is wrong"
        yield (
            f"{word} value {name}",
            f"has only its {word} value wrong" + f": that {words}" * (words != "is wrong"),
        )


def _of_collections(pairs: Sequence[tuple[Any, Any]]) -> Iterator[tuple[str, str]]:
    if not all(isinstance(got, type(e)) and type(e) in (list, dict, str) for got, e in pairs):
        return
    if type(pairs[0][1]) is str:
        pairs = [(list(got), list(expected)) for got, expected in pairs]
    if type(pairs[0][1]) is dict:
        if all(
            isinstance(g, dict) and isinstance(e, dict) and g.keys() == e.keys() for g, e in pairs
        ):
            yield "values wrong", "has the right keys, but a wrong value under some"
        else:
            yield from ((f"keys {n}", f"{w.replace('items', 'keys')}") for n, w in _of_items(pairs))
        return
    yield from _of_items(pairs)
    if all(len(got) == len(expected) for got, expected in pairs) and len(pairs) >= _FEW:
        apart = [
            (i, len(g), g[i], e[i]) for g, e in pairs for i in range(len(g)) if not same(g[i], e[i])
        ]
        for name, words in _of_wholes([(got, expected) for *_, got, expected in apart]):
            yield f"items {name}", f"{words}, at some places"
        for word, places in (("first", lambda n: [0]), ("last", lambda n: [n - 1])):
            if all(i in places(length) for i, length, *_ in apart):
                yield f"{word} item wrong", f"has only its {word} item wrong"


def _of_items(pairs: Sequence[tuple[Any, Any]]) -> Iterator[tuple[str, str]]:
    def always(test: Callable[[Counter[str], Counter[str]], bool]) -> bool:
        return all(test(Counter(map(value_key, g)), Counter(map(value_key, e))) for g, e in pairs)

    if all(not got for got, _ in pairs):
        yield "empty", "gives an empty answer"
    elif always(lambda got, expected: got == expected):
        yield "wrong order", "has the right items in the wrong order"
    elif always(lambda got, expected: got < expected):
        yield "items missing", "leaves out some items that belong"
    elif always(lambda got, expected: got.keys() == expected.keys() and got > expected):
        yield "items repeated", "has some items more often than it should"
    elif always(lambda got, expected: got > expected):
        yield "extra items", "has all the items that belong, and some that do not"


def _condition(
    wrong: Sequence[Observation], right: Sequence[Observation], parameters: Sequence[str]
) -> str:
    """The narrowest that every wrong call meets, if it sets most of the right ones apart."""
    if len(right) < _FEW:
        return ""
    best, fewest = "", len(right) / 2
    is_a_verdict = len({value_key(one.expected) for one in right[:200]}) <= _FEW
    for words, holds in _conditions(wrong[0], parameters, is_a_verdict):
        if all(_is_so(holds, one) for one in wrong):
            others = sum(_is_so(holds, one) for one in right)
            # One or two wrong calls share much by chance, unless it is theirs alone.
            if others < fewest and (len(wrong) >= _FEW or not others) and others <= 2 * len(wrong):
                best, fewest = words, others
    return best


def _conditions(
    sample: Observation, parameters: Sequence[str], is_a_verdict: bool
) -> Iterator[tuple[str, Callable[[Observation], bool]]]:
    names = [f"`{name}`" for name in parameters[: len(sample.arguments)]]
    if is_a_verdict or not sample.expected:
        wanted = sample.expected
        yield f"the answer should be `{show(wanted)}`", lambda o: same(o.expected, wanted)
    for i, name in enumerate(names):
        for words, test in _of_one(sample.arguments[i]):
            yield f"{name} {words}", partial(_of_arguments, test, [i])
    for i, j in combinations(range(len(names)), 2):
        for words, relation in _OF_TWO.items():
            yield words.format(names[i], names[j]), partial(_of_arguments, relation, [i, j])


def _of_arguments(test: Callable[..., bool], places: list[int], one: Observation) -> bool:
    return test(*(one.arguments[place] for place in places))


def _of_one(sample: Any) -> Iterator[tuple[str, Callable[[Any], bool]]]:
    yield "is empty", lambda value: len(value) == 0
    yield "has the same item twice", lambda value: len({*map(value_key, value)}) < len(value)
    if isinstance(sample, str):
        yield "has a capital letter", lambda text: text != text.lower()
        yield "has a space", lambda text: " " in text
        yield "has a comma", lambda text: "," in text
        yield "has something that is no digit", lambda text: not text.isdecimal()
        yield "begins with `0`", lambda text: text[0] == "0"
        yield "has a `0`", lambda text: "0" in text
    if isinstance(sample, str | list):
        yield "has more than one item", lambda value: len(value) > 1
        yield f"has length {len(sample)}", lambda value: len(value) == len(sample)
    if _is_number(sample):
        yield "is negative", lambda number: number < 0
    if type(sample) in (int, str, bool):
        yield f"is `{show(sample)}`", lambda value: same(value, sample)


_OF_TWO: dict[str, Callable[[Any, Any], bool]] = {
    "{} equals {}": same,
    "{} is less than {}": lambda a, b: _is_number(a) and a < b,
    "{} is more than {}": lambda a, b: _is_number(a) and a > b,
    "{} is in {}": lambda a, b: isinstance(b, list) and a in b,
    "{1} is in {0}": lambda a, b: isinstance(a, list) and b in a,
    "{} is not in {}": lambda a, b: isinstance(b, list) and not isinstance(a, list) and a not in b,
    "{1} is not in {0}": lambda a, b: (
        isinstance(a, list) and not isinstance(b, list) and b not in a
    ),
}


def _is_so(test: Callable[[Observation], bool], one: Observation) -> bool:
    try:
        return test(one) is True
    except (TypeError, LookupError, AttributeError, ValueError):  # it is not of that kind
        return False


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _kind(value: Any) -> str:
    kinds = {str: "text", bool: "`True` or `False`", int: "a number", float: "a number"}
    kinds |= {list: "a list", tuple: "a tuple", dict: "a dictionary"}
    return "`None`" if value is None else kinds.get(type(value), f"a `{type(value).__name__}`")
