"""Hold the arguments and answers of a batch of calls, and give fair bounds for random counts."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.values import parts_of, value_key
from guesskit.runtime import encoding

Size = tuple[int, int, float]

_MIN_FOR_COLUMNS = 500
_HUGE = 1e20
_SHOWN_AS_TEXT = {"bytes", "bytearray", "complex", "Decimal", "Fraction"}
# Each use of `fair_range` fails a right solution with at most this probability.
FALSE_ALARM = 1e-7


class call(tuple[Any, ...]):
    """Use this for a case that has keyword arguments, as in `call("a b", sep="-")`."""

    named: dict[str, Any]

    def __new__(cls, /, *arguments: Any, **named: Any) -> "call":
        case = super().__new__(cls, arguments)
        case.named = named
        return case

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)  # Without this, a copy would get all the arguments as its first.


def named_in(case: tuple[Any, ...]) -> dict[str, Any]:
    return case.named if isinstance(case, call) else {}


def values_of(case: tuple[Any, ...]) -> list[Any]:
    """Return a case's positional arguments, followed by the values of its keyword arguments."""
    return [*case, *named_in(case).values()]


def size_of(value: Any) -> Size:
    """Return a key that sorts values, or whole cases, by how much there is to read.

    Its first part counts the items at every depth, and a long text or number counts as several.
    The second counts their characters, and the third adds up how far the numbers are from zero.
    """
    kind = type(value)
    if kind is str:
        is_readable = value.isascii() and value.isprintable()
        return 1 + len(value) // 4 + (not is_readable), len(value), 0
    if kind is int or kind is float:
        if not abs(value) < _HUGE:  # NaN ends up here too.
            return 6, 20, _HUGE
        return 1 + len(repr(abs(value))) // 5, len(repr(value)), abs(value)
    if kind is call:
        value = values_of(value)
    elif kind is not list and kind is not tuple:
        name, value = parts_of(value)
        if name in ("", "object"):
            if type(value) in (int, float, str):  # It was one of NumPy's scalars.
                return size_of(value)
            return size_of(str(value)) if type(value).__name__ in _SHOWN_AS_TEXT else (1, 0, 0)
        value = value.items() if name == "dictionary" else value
    return _total(map(size_of, value))


def _total(sizes: Iterable[Size]) -> Size:
    items, length, distance = 1, 0, 0.0
    for size in sizes:
        items, length, distance = items + size[0], length + size[1], distance + size[2]
    return items, length, distance


class CaseSource(ABC):
    """This stands for cases that are only known while a test runs, as a strategy's are."""

    @abstractmethod
    def as_cases(self) -> "Cases": ...


class Cases:
    """This holds a tuple of arguments for each of many calls.

    Checks accept a plain list too, but a `Cases` is packed only once for all students.
    """

    draw_more: Callable[[int], list[tuple[Any, ...]]] | None = None  # A strategy's cases have it.

    def __new__(cls, cases: Any) -> Any:
        return cases if isinstance(cases, CaseSource) else super().__new__(cls)

    def __init__(self, cases: Iterable[tuple[Any, ...]]) -> None:
        if type(cases).__module__.startswith("hypothesis."):
            raise GuesskitError(
                "A strategy must be made in the stage's checks.py, so that its cases can be stored."
            )
        self.items = list(cases)
        self._sizes: dict[int, Size] = {}  # by `id`, since cases often share their arguments
        if not self.items:
            raise TypeError("a check needs at least one case")
        if not {tuple, call}.issuperset(map(type, self.items)):
            raise GuesskitError(
                "Each of a check's cases must be a tuple of arguments. "
                "For a function of one argument, write `[(3,), (4,)]`."
            )

    @classmethod
    def of(cls, cases: Iterable[tuple[Any, ...]]) -> "Cases":
        if isinstance(cases, CaseSource):
            return cases.as_cases()
        return cases if isinstance(cases, Cases) else cls(cases)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.items)

    def smallest(self, numbers: Sequence[int]) -> int:
        """Return the number of the smallest of these cases.

        Of cases that are equally long to read, the first is chosen, as the author ordered them.
        """
        sizes = self._sizes

        def size(number: int) -> tuple[int, int]:
            if (found := sizes.get(id(case := self.items[number]))) is None:
                parts = values_of(case)
                sizes.update({id(part): size_of(part) for part in parts if id(part) not in sizes})
                found = sizes[id(case)] = _total([sizes[id(part)] for part in parts])
            return found[:2]

        with suppress(RecursionError):  # An argument contains itself.
            return min(numbers, key=size)
        return numbers[0]

    @cached_property
    def is_plain(self) -> bool:
        """Return whether `marshal`, which is far quicker than `encode`, can pack the calls."""
        is_even = len(set(map(len, self.items))) == 1 and call not in set(map(type, self.items))
        return is_even and encoding.is_plain([*chain.from_iterable(self.items)])

    @cached_property
    def packed(self) -> bytes:
        return encoding.marshalled(self.items) or b""

    @cached_property
    def compact(self) -> bytes:
        """Pack the calls' arguments, by column if there are many calls.

        Use this form only when the arguments are not inspected after the calls.
        """
        if len(self.items) > _MIN_FOR_COLUMNS and self.items[0]:
            return encoding.pack_in_columns(self.items)
        return self.packed

    @cached_property
    def positions(self) -> dict[str, int]:
        return {value_key(case): position for position, case in enumerate(self.items)}


@dataclass(frozen=True)
class Answers:
    """These are the answers to a batch of calls. `index` has each case's place in `distinct`."""

    distinct: Sequence[Any]
    index: Sequence[int]

    def __getitem__(self, case: int) -> Any:
        return self.distinct[self.index[case]]


@cache
def fair_range(draws: int, chance: float, counts: int) -> range:
    """Return how often an event of this `chance` may plausibly occur in independent `draws`.

    `counts` is how many such counts the check tests. The binomial tails are summed exactly, and by
    the union bound fair counts all lie in the range, except with probability `FALSE_ALARM`.
    """
    share = FALSE_ALARM / (2 * counts)

    def probability(hits: int) -> float:
        ways = math.lgamma(draws + 1) - math.lgamma(hits + 1) - math.lgamma(draws - hits + 1)
        return math.exp(ways + hits * math.log(chance) + (draws - hits) * math.log1p(-chance))

    def edge(inwards: range) -> int:
        tail = 0.0
        return next(hits for hits in inwards if (tail := tail + probability(hits)) > share)

    return range(edge(range(draws + 1)), edge(range(draws, -1, -1)) + 1)


def drawn_once(
    draw: Callable[[random.Random], Iterable[tuple[Any, ...]]],
) -> Callable[[random.Random], Cases]:
    """Cache a function that makes cases from `rng` alone, so that all students share its cases."""
    made: dict[object, tuple[Cases, Any]] = {}

    def cases(rng: random.Random) -> Cases:
        if (before := rng.getstate()) not in made:
            made[before] = Cases(draw(rng)), rng.getstate()
        found, after = made[before]
        rng.setstate(after)
        return found

    return cases
