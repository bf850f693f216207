"""Say what an exercise's wrong answers have in common, when no known mistake explains them.

Each sentence is worked out from the calls that were tried, and is true of all of them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from guesskit.checking.api.cases import Observation
from guesskit.checking.api.values import same, show, value_key

Pairs = Sequence[tuple[Any, Any]]  # Each pair has a wrong answer, and the one that was expected.
Condition = Callable[[Observation], bool]

_ENOUGH = 3  # Fewer calls than this may have anything in common by chance.
_KINDS = {str: "text", bool: "`True` or `False`", int: "a number", float: "a number"}
_KINDS |= {list: "a list", tuple: "a tuple", dict: "a dictionary"}
_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "equals": same,
    "is less than": lambda a, b: _is_number(a) and a < b,
    "is more than": lambda a, b: _is_number(a) and a > b,
    "is in": lambda a, b: isinstance(b, list) and a in b,
    "is not in": lambda a, b: isinstance(b, list) and not isinstance(a, list) and a not in b,
}


class Pattern(NamedTuple):
    """A pattern is what some wrong answers have in common, with a short name and in full words."""

    name: str
    words: str

    @property
    def slug(self) -> str:
        """Return the name under which reports count the pattern. No known mistake has this name."""
        return "seen-" + "-".join(re.findall(r"[a-z0-9]+", self.name.lower()))[:70]


def pattern_of(calls: Sequence[Observation], parameters: Sequence[str]) -> Pattern | None:
    """Say in a sentence how the wrong calls are wrong, and for which arguments."""
    wrong, right = [c for c in calls if c.is_wrong], [c for c in calls if not c.is_wrong]
    if not wrong:
        return None
    how = next(_patterns_in_calls(wrong), None)
    if when := _narrowest_condition(wrong, right, parameters):
        words = f"Your code is right in the calls that were tried, except when {when}."
        if how:
            return Pattern(how.name, f"{words} Then it {how.words}.")
        return Pattern(f"only when {when}", words)
    which = "failing call" if right else "call that was tried"
    return how and Pattern(how.name, f"In every {which}, your code {how.words}.")


def _patterns_in_calls(wrong: Sequence[Observation]) -> Iterator[Pattern]:
    if errors := {call.error for call in wrong} - {""}:
        if len(errors) == 1 and all(call.error for call in wrong):
            yield Pattern(f"stops with {min(errors)}", f"stops with `{min(errors)}`")
        return
    if all(call.got is None for call in wrong):
        yield Pattern("returns nothing", "returns nothing, which Python shows as `None`")
    for index in range(len(wrong[0].arguments)) if len(wrong) >= _ENOUGH else ():
        if all(same((call.got,), call.arguments[index : index + 1]) for call in wrong):
            yield Pattern("returns its argument", "gives back one of its arguments, unchanged")
    yield from patterns_in_answers([(call.got, call.expected) for call in wrong])


def patterns_in_answers(pairs: Pairs) -> Iterator[Pattern]:
    """Yield what these wrong answers share, the most telling first, in words that follow "it"."""
    if not pairs:
        return
    is_varied = len(pairs) >= _ENOUGH and len({value_key(wanted) for _, wanted in pairs[:200]}) > 1
    if is_varied and all(same(got, pairs[0][0]) for got, _ in pairs):
        yield Pattern("same answer", f"gives `{show(pairs[0][0])}`")
    yield from _in_whole_values(pairs)
    yield from _in_tuples(pairs)
    if all(isinstance(got, type(e)) and type(e) in (list, dict, str) for got, e in pairs):
        yield from _in_dictionaries(pairs) if type(pairs[0][1]) is dict else _in_sequences(pairs)


def _in_whole_values(pairs: Pairs) -> Iterator[Pattern]:
    (first, wanted), is_enough = pairs[0], len(pairs) >= _ENOUGH
    if all(_is_number(got) and _is_number(expected) for got, expected in pairs):
        yield from _in_numbers(pairs) if is_enough else ()
        return
    if len({(_kind(g), _kind(e)) for g, e in pairs}) == 1 and _kind(first) != _kind(wanted):
        yield Pattern("wrong kind", f"gives {_kind(first)} where {_kind(wanted)} is needed")
    if all(show(got).lower() == show(expected).lower() for got, expected in pairs):
        if show(first) != show(wanted):
            yield Pattern("capital letters", "is right except for its capital letters")
    elif all(type(got) is type(e) and type(e) in (str, bool) for got, e in pairs):
        swap, *others = sorted({(show(got), show(expected)) for got, expected in pairs})
        words = f"gives `{swap[0]}` where `{swap[1]}` is right"
        if not others and (is_enough or type(first) is bool):
            yield Pattern(" for ".join(swap), words)
        elif others == [swap[::-1]]:
            yield Pattern("two answers swapped", f"{words}, and the other way round")
    are_sequences = all(isinstance(value, list | tuple | str) for pair in pairs for value in pair)
    if are_sequences and is_enough and all(same(got[::-1], e) for got, e in pairs):
        yield Pattern("reversed", "gives the right values in the opposite order")


def _in_numbers(pairs: Pairs) -> Iterator[Pattern]:
    gap = pairs[0][0] - pairs[0][1]
    direction = "too high" if gap > 0 else "too low"
    if all(same(got - expected, gap) for got, expected in pairs):
        size = "one" if abs(gap) == 1 else f"{abs(gap):g}"
        yield Pattern(f"{size} {direction}", f"is {size} {direction}")
    elif all(got == expected // 1 for got, expected in pairs):
        yield Pattern("rounded down", "gives the right answer rounded down")
    elif any(all(got == round(e, digits) for got, e in pairs) for digits in range(5)):
        yield Pattern("rounded", "gives the right answer rounded")
    elif all(got > e for got, e in pairs) or all(got < e for got, e in pairs):
        yield Pattern(direction, f"is {direction}")


def _in_tuples(pairs: Pairs) -> Iterator[Pattern]:
    """Yield a pattern if the answers are tuples that are always wrong in the same one place."""
    fit = (isinstance(g, list | tuple) and type(e) is tuple and len(g) == len(e) for g, e in pairs)
    if not all(fit):
        return
    for index, word in enumerate(["first", "second", "third"]):
        if all(_wrong_indices(got, expected) == [index] for got, expected in pairs):
            values = [(got[index], expected[index]) for got, expected in pairs]
            name, words = next(_in_whole_values(values), ("wrong", ""))
            detail = f": it {words}" if words.startswith("is ") else ""
            yield Pattern(f"{word} value {name}", f"has only its {word} value wrong{detail}")


def _in_dictionaries(pairs: Pairs) -> Iterator[Pattern]:
    if all(isinstance(e, dict) and got.keys() == e.keys() for got, e in pairs):
        yield Pattern("values wrong", "has the right keys, but some of their values are wrong")
    else:
        for name, words in _in_members(pairs):
            yield Pattern(f"keys {name}", words.replace("items", "keys"))


def _in_sequences(pairs: Pairs) -> Iterator[Pattern]:
    pairs = [(list(got), list(expected)) for got, expected in pairs]
    yield from _in_members(pairs)
    if len(pairs) < _ENOUGH or any(len(got) != len(expected) for got, expected in pairs):
        return
    if wrong := [(i, got, e) for got, e in pairs for i in _wrong_indices(got, e)]:
        for name, words in _in_whole_values([(got[i], e[i]) for i, got, e in wrong]):
            yield Pattern(f"items {name}", f"{words}, at some places")
        if all(i == 0 for i, _, _ in wrong):
            yield Pattern("first item wrong", "has only its first item wrong")
        if all(i == len(got) - 1 for i, got, _ in wrong):
            yield Pattern("last item wrong", "has only its last item wrong")


def _in_members(pairs: Pairs) -> Iterator[Pattern]:
    """Compare which items the answers have, and how often, whatever their order."""

    def always(test: Callable[[Counter[str], Counter[str]], bool]) -> bool:
        return all(test(Counter(map(value_key, g)), Counter(map(value_key, e))) for g, e in pairs)

    if all(not got for got, _ in pairs):
        yield Pattern("empty", "gives an empty answer")
    elif always(lambda got, expected: got == expected):
        yield Pattern("wrong order", "has the right items in the wrong order")
    elif always(lambda got, expected: got < expected):
        yield Pattern("items missing", "leaves out some items that belong")
    elif always(lambda got, expected: got.keys() == expected.keys() and got > expected):
        yield Pattern("items repeated", "has some items more often than it should")
    elif always(lambda got, expected: got > expected):
        yield Pattern("extra items", "has all the items that belong, and some that do not")


def _wrong_indices(got: Sequence[Any], expected: Sequence[Any]) -> list[int]:
    return [index for index, item in enumerate(got) if not same(item, expected[index])]


def _narrowest_condition(
    wrong: Sequence[Observation], right: Sequence[Observation], parameters: Sequence[str]
) -> str:
    """Describe a condition that every wrong call meets, and as few right calls as possible."""
    if len(right) < _ENOUGH:
        return ""
    best, fewest = "", len(right) / 2
    has_few_answers = len({value_key(call.expected) for call in right[:200]}) <= _ENOUGH
    for words, condition in _conditions(wrong[0], parameters, has_few_answers):
        if all(_holds(condition, call) for call in wrong):
            others = sum(_holds(condition, call) for call in right)
            # One or two wrong calls meet many conditions by chance, so no right call may meet it.
            if others < fewest and others <= (2 * len(wrong) if len(wrong) >= _ENOUGH else 0):
                best, fewest = words, others
    return best


def _conditions(
    sample: Observation, parameters: Sequence[str], has_few_answers: bool
) -> Iterator[tuple[str, Condition]]:
    """Yield conditions that may single out calls like the `sample`, each with its description."""

    def on_arguments(test: Callable[..., bool], *indices: int) -> Condition:
        return lambda call: test(*(call.arguments[index] for index in indices))

    names, wanted = [f"`{name}`" for name in parameters[: len(sample.arguments)]], sample.expected
    if has_few_answers or not wanted:
        yield f"the answer should be `{show(wanted)}`", lambda call: same(call.expected, wanted)
    for index, name in enumerate(names):
        for words, test in _properties(sample.arguments[index]):
            yield f"{name} {words}", on_arguments(test, index)
    for pair in combinations(range(len(names)), 2):
        for i, j in (pair, pair[::-1]):
            for words, relation in _RELATIONS.items():
                yield f"{names[i]} {words} {names[j]}", on_arguments(relation, i, j)


def _properties(sample: Any) -> Iterator[tuple[str, Callable[[Any], bool]]]:
    yield "is empty", lambda value: len(value) == 0
    yield "has the same item twice", lambda value: len({*map(value_key, value)}) < len(value)
    if isinstance(sample, str):
        yield "has a capital letter", lambda text: text != text.lower()
        yield "has a space", lambda text: " " in text
        yield "has a comma", lambda text: "," in text
        yield "has something that is not a digit", lambda text: not text.isdecimal()
        yield "begins with `0`", lambda text: text[0] == "0"
        yield "has a `0`", lambda text: "0" in text
    if isinstance(sample, str | list):
        yield "has more than one item", lambda value: len(value) > 1
        yield f"has length {len(sample)}", lambda value: len(value) == len(sample)
    if _is_number(sample):
        yield "is negative", lambda number: number < 0
    if type(sample) in (int, str, bool):
        yield f"is `{show(sample)}`", lambda value: same(value, sample)


def _holds(condition: Condition, call: Observation) -> bool:
    try:
        return condition(call) is True
    except (TypeError, LookupError, AttributeError, ValueError):
        return False  # The condition makes no sense for arguments of this type.


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _kind(value: Any) -> str:
    return "`None`" if value is None else _KINDS.get(type(value), f"a `{type(value).__name__}`")
