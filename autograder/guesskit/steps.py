"""A course's steps.py imports these helpers, to check a game that is only partly written."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.values import show
from guesskit.checking.failure import Failure
from guesskit.games.first_turn import first_reply, first_turns
from guesskit.results.records import Evidence

__all__ = ["first_reply", "first_turns", "returns_after_typing"]


def returns_after_typing(
    function: StudentFunction,
    arguments: tuple[Any, ...],
    entries: Sequence[str],
    expected: Any,
    why: str,
) -> None:
    """Require a call to read exactly these entries, return `expected` and not change arguments."""
    remote, waiting, typed = function.link.remote, list(entries), list[str]()
    again = partial(returns_after_typing, function, deepcopy(arguments), entries, expected, why)

    def keyboard(prompt: str = "") -> str:
        typed.append(waiting.pop(0))
        return typed[-1]

    call = remote.format_call(function.name, arguments, {})
    function.link.allow_rerun(Evidence(call), again)
    try:
        with patch("builtins.input", keyboard):
            found = remote.attempt("call", call, (function, *arguments), {})
    except Failure as failure:
        evidence = replace(failure.evidence, rows=[_typed_row(typed), *failure.evidence.rows])
        raise Failure(evidence) from None
    if found.problem:
        raise function.link.failure(found.problem, Evidence(call, [_typed_row(typed)]))
    rows = [_typed_row(typed), ("returned", show(found.value))]
    if waiting or type(found.value) is not type(expected) or found.value != expected:
        if not waiting:
            rows.append(("expected", show(expected)))
        raise Failure(Evidence(call, rows, reason=why if typed else "It never calls `input()`."))
    if found.changed:
        reason = "The call changed its argument. Leave that to the caller."
        raise Failure(Evidence(call, rows, reason=reason))


def _typed_row(typed: list[str]) -> tuple[str, str]:
    return "typed", ", then ".join(entry or "an empty line" for entry in typed) or "nothing"
