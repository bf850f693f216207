"""Hold the arguments and answers of a batch of calls, and give fair bounds for random counts."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any, NamedTuple

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.values import any_order, same, value_key
from guesskit.runtime import encoding

_MIN_FOR_COLUMNS = 500
# Each use of `fair_range` fails a right solution with at most this probability.
FALSE_ALARM = 1e-7


class call(tuple[Any, ...]):
    """Use this for a case that has keyword arguments, as in `call("a b", sep="-")`."""

    named: dict[str, Any]

    def __new__(cls, /, *arguments: Any, **named: Any) -> "call":
        case = super().__new__(cls, arguments)
        case.named = named
        return case


def named_in(case: tuple[Any, ...]) -> dict[str, Any]:
    return case.named if isinstance(case, call) else {}


class Cases:
    """This holds a tuple of arguments for each of many calls, with the simplest first.

    Checks accept a plain list too, but a `Cases` is packed only once for all students.
    """

    def __init__(self, cases: Iterable[tuple[Any, ...]]) -> None:
        self.items = list(cases)
        if not self.items:
            raise TypeError("a check needs at least one case")
        if not {tuple, call}.issuperset(map(type, self.items)):
            raise GuesskitError(
                "Each of a check's cases must be a tuple of arguments. "
                "For a function of one argument, write `[(3,), (4,)]`."
            )

    @classmethod
    def of(cls, cases: Iterable[tuple[Any, ...]]) -> "Cases":
        return cases if isinstance(cases, Cases) else cls(cases)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.items)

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


class Observation(NamedTuple):
    """An observation is one call, with what it returned and what it should have returned."""

    arguments: tuple[Any, ...]
    got: Any
    expected: Any
    error: str  # This is the name of the exception that the call raised, if any.
    is_wrong: bool


@dataclass(frozen=True)
class ComparedBatch:
    """These calls were compared with the reference. They are kept to explain a failure later."""

    cases: Cases
    got: Answers  # Each of these answers is an outcome, with a value or a problem.
    expected: Answers
    wrong: set[tuple[int, int]]  # These pairs of positions in `got` and `expected` disagree.
    view: Callable[..., Any] | None  # It picked the part of each answer that was compared.

    def observations(self) -> Iterator[Observation]:
        """Yield each call, except one whose answer is right only in the part that was compared."""
        is_whole: dict[tuple[int, int], bool] = {}
        pairs = zip(self.got.index, self.expected.index, strict=False)
        for case, pair in zip(self.cases, pairs, strict=False):
            got, expected = self.got.distinct[pair[0]], self.expected.distinct[pair[1]]
            if pair not in self.wrong and pair not in is_whole:
                is_whole[pair] = self.view in (None, any_order) or same(got.value, expected)
            if pair in self.wrong or is_whole[pair]:
                error = (got.problem.type or "an error") if got.problem else ""
                yield Observation(case, got.value, expected, error, pair in self.wrong)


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
