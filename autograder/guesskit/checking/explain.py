"""Errors in student code, in plain words, at the student's own line."""

import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from guesskit.checking.failure import Failure
from guesskit.checking.results import Evidence, Status
from guesskit.checking.values import clean, same, show
from guesskit.sandbox.problems import Problem

Locate = Callable[[str, int, str], tuple[str, str]]

_STOPPED = {
    "time": "It was still running after {call_seconds:g} s, so it was stopped. Look for a loop"
    " whose condition never becomes false.",
    "slow": "It is too slow: this rule's calls together took more than {rule_seconds:g} s.",
    "output": "It printed more than {output_kb:,} kB in one call, so it was stopped. Look for a"
    " loop that never ends.",
    "memory": "It ran out of memory. Look for a loop that keeps adding to a list or a string.",
    "input": "It called `input()`. This function should work from its arguments alone; only the"
    " game asks the player.",
    "greedy": "It wrote too much to disk, or started too many threads, so it was stopped.",
    "crash": "It made Python itself stop, so there is no answer.",
    "garbled": "It interfered with the grader, so there is no answer.",
}
_ADVICE = [
    ("UnboundLocalError", "", "A variable is read before this function has given it a value."),
    (
        "TypeError",
        r"concatenate str|'str' and '(int|float)'|'(int|float)' and 'str'",
        "This line mixes text and a number. `input()` always gives text, `int()` makes a number"
        " of it, and `str()` makes text of a number.",
    ),
    (
        "TypeError",
        r"NoneType",
        "A value here is `None`. That is what a function gives back when it reaches no `return`,"
        " and what `shuffle`, `sort` and `append` give back.",
    ),
    ("AttributeError", r"NoneType", "A value here is `None`, and nothing can be done with that."),
    (
        "TypeError",
        r"positional argument",
        "This call gives a function another number of arguments than its `def` line lists.",
    ),
    ("TypeError", r"not callable", "Round brackets call a function, but this value is none."),
    (
        "TypeError",
        r"unhashable",
        "A list cannot be a dictionary's key or a set's item. A tuple can.",
    ),
    ("ValueError", r"invalid literal for int", "`int()` was given text that is no whole number."),
    ("ValueError", r"unpack", "There are not as many values as there are names before the `=`."),
    ("IndexError", "", "An index is past the end. The last index is the length minus 1."),
    ("KeyError", "", "The dictionary does not have that key yet."),
    ("ZeroDivisionError", "", "This line divides by zero."),
    ("RecursionError", "", "The function keeps calling itself and never stops."),
    ("SystemExit", "", "`exit()` ends the whole program. `return` ends only the function."),
]


def failure_from(problem: Problem, shown: Evidence, locate: Locate, limits: Any) -> Failure:
    """The failure for a problem that came up in the call or the game that `shown` shows."""
    kind = problem["kind"]
    evidence = replace(shown, reason=describe(problem, limits))
    if problem["stack"]:
        place, code = locate(*problem["stack"][0])
        evidence = replace(evidence, place=place, code=clean(code)[:200])
    status: Status = "timeout" if kind in ("time", "slow", "output") else "error"
    return Failure(evidence, problem["type"] if kind == "error" else None, status=status)


def describe(problem: Problem, limits: Any) -> str:
    kind = problem["kind"]
    if kind == "absent":
        return f"There is no function called `{problem['name']}`."
    if kind == "signature":
        takes, given = problem["takes"], problem["given"]
        listed = f" (`{clean(', '.join(takes))}`)" if takes else ""
        return (
            f"It is called with {_count(given)}, but your `def` line lists {len(takes) or 'none'}"
            f"{listed}. Keep the `def` line that the lesson gave you."
        )
    if kind != "error":
        return _STOPPED[kind].format_map(limits)
    message = clean(str(problem["message"]))
    headline = f"Python stopped with `{clean(problem['type'])}{': ' * bool(message)}{message}`."
    return f"{headline} {_advice(problem, message)}".strip()


def _advice(problem: Problem, message: str) -> str:
    if "not callable" in message and problem.get("overwritten"):
        name = problem["overwritten"][0]
        return (
            f"A line `{name} = ...` has replaced Python's own `{name}`. Give your variable another"
            " name. If that line is outside a function, restart the kernel afterwards."
        )
    if problem["type"] == "NameError" and (name := problem.get("name")):
        known = [other for other in problem["known"] if other != name]
        if close := get_close_matches(name, known, n=1, cutoff=0.75):
            return f"Nothing is called `{name}`. Did you mean `{close[0]}`?"
        return (
            f"Nothing is called `{name}`: check the spelling, and that it is defined or imported."
        )
    for kind, pattern, advice in _ADVICE:
        if kind == problem["type"] and re.search(pattern, message):
            return advice
    return ""


def _count(arguments: int) -> str:
    return {0: "no arguments", 1: "1 argument"}.get(arguments, f"{arguments} arguments")


def about_mismatch(got: Any, expected: Any, printed: str) -> str:
    """What is plainly so about a wrong answer, whatever its cause. Often nothing."""
    if got is None and printed:
        return "It printed something and returned `None`. Only `return` hands a value back."
    if got is None:
        return "`None` is also what a function gives back when it reaches no `return`."
    if isinstance(got, str) != isinstance(expected, str) and str(got) == str(expected):
        kinds = ("text in quotes", "a value without quotes")
        have, want = kinds if isinstance(got, str) else kinds[::-1]
        return f"It looks right, but it is {have}, where {want} is needed."
    if show(got) != show(expected) and show(got).lower() == show(expected).lower():
        return "Only the capital letters differ, and they count."
    is_pair = isinstance(got, list | tuple) and isinstance(expected, tuple) and len(got) == 2
    return "The two values are in the other order." * (is_pair and same(got[::-1], expected))
