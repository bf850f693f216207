"""A batch of calls, and the answers to one."""

import hashlib
import marshal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from guesskit.checking.values import token
from guesskit.errors import GuesskitError
from guesskit.runtime import wire
from guesskit.runtime.batches import ATOMS, FLAT, in_columns

_MANY = 500


class call(tuple[Any, ...]):
    """A case with keyword arguments: `call("a b", sep="-")`."""

    named: dict[str, Any]

    def __new__(cls, /, *arguments: Any, **named: Any) -> "call":
        case = super().__new__(cls, arguments)
        case.named = named
        return case


def named_in(case: tuple[Any, ...]) -> dict[str, Any]:
    return case.named if isinstance(case, call) else {}


class Cases:
    """The arguments of many calls, each a tuple, simplest first.

    A check may pass a plain list. A `Cases` that it keeps is prepared once for the whole class.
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
        """Whether they are built-in data, which marshal keeps. It takes an array for its bytes."""
        try:
            _ = self.packed
        except ValueError:
            return False
        return "numpy" not in sys.modules or not _holds_arrays(self.items)

    @cached_property
    def packed(self) -> bytes:
        return marshal.dumps(self.items, FLAT)

    @cached_property
    def compact(self) -> bytes:
        """For calls after which nobody looks at the arguments."""
        lengths = set(map(len, self.items))
        fits = len(self.items) > _MANY and len(lengths) == 1 and 0 not in lengths
        return in_columns(self.items) if fits else self.packed

    @cached_property
    def name(self) -> str:
        """The same on every machine and version of Python, which `packed` need not be."""
        text = repr(self.items)
        return hashlib.sha256((token(self.items) if "{" in text else text).encode()).hexdigest()[
            :16
        ]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {token(case): position for position, case in enumerate(self.items)}


@dataclass(frozen=True)
class Answers:
    """Each distinct answer once, and for each case which of them it got."""

    distinct: Sequence[Any]
    index: Sequence[int]

    def __getitem__(self, case: int) -> Any:
        return self.distinct[self.index[case]]


def answers_of(function: Callable[..., object], cases: Cases) -> Answers:
    """Call a function of the course's own."""
    distinct: list[Any] = []
    known: dict[str, int] = {}
    index = []
    for case in marshal.loads(cases.packed):
        value = function(*case)
        key = repr(value)
        if key not in known:
            known[key] = len(distinct)
            distinct.append(wire.decode(wire.encode(value)))
        index.append(known[key])
    return Answers(distinct, index)


def _holds_arrays(items: Iterable[Any]) -> bool:
    for item in items:
        if (kind := type(item)) in ATOMS:
            continue
        inner = (
            item.items()
            if kind is dict
            else item
            if kind in (list, tuple, set, frozenset)
            else None
        )
        if kind.__module__ == "numpy" or (inner and _holds_arrays(inner)):
            return True
    return False
