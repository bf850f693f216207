"""Record the calls that a rule makes of a function, and how it compares their answers."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from guesskit.checking.api.values import same


@dataclass(frozen=True)
class Matcher:
    """This says when an answer counts as the reference's. Its fields are the options of `agrees`.

    Where a rule judges an answer by itself, as with `assert`, the matcher is only a guess.
    """

    on: Callable[[Any], Any] | None = None
    by: Callable[..., Any] | None = None
    printed: Callable[[str], Any] | None = None  # It picks the part of the output that counts.
    unchanged: bool = False
    any_sequence: bool = False
    is_guess: bool = False
    note: str = ""

    def accepts(
        self, case: tuple[Any, ...], got: Any, expected: Any, printed: tuple[str, str] = ("", "")
    ) -> bool:
        """Return whether `got` is as good as `expected`. `printed` has the output of each."""
        try:
            if self.printed and not same(*map(self.printed, printed)):
                return False
            if self.by:
                got, expected = self.by(got, *case), self.by(expected, *case)
            elif self.on:
                got, expected = self.on(got), self.on(expected)
        except Exception:  # The author's function was not written for this answer or this call.
            return False
        return same(got, expected, any_sequence=self.any_sequence)

    @property
    def key(self) -> Hashable:
        """Return a key that is equal for matchers that look at the same part of an answer."""
        return *map(_function_key, (self.on, self.by, self.printed)), self.is_guess


def _function_key(function: Any) -> Hashable:
    """Return a key that is equal for two functions with the same code and no captured values."""
    code = getattr(function, "__code__", None)
    if code is None or function.__closure__ or function.__defaults__:
        return id(function)
    return code.co_code, code.co_consts, code.co_names


@dataclass(frozen=True)
class RuleCalls:
    """These calls of an exercise's function were made together, by one test of the author's."""

    test: str  # the test's key
    cases: Sequence[tuple[Any, ...]]
    matcher: Matcher
    # If the cases came from a strategy, this draws up to so many others. It needs Hypothesis.
    draw_more: Callable[[int], list[tuple[Any, ...]]] | None = None
