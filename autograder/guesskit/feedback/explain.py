"""Errors in student code, in plain words, at the student's own line."""

import builtins
import math
import random
import re
import time
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from guesskit.checking.api.values import clean, parts_of, same, show
from guesskit.checking.failure import Failure
from guesskit.results.records import Doubt, Evidence, Status
from guesskit.runtime.protocol import Problem

Locate = Callable[[str, int, str], tuple[str, str]]

_MODULES = {"random": random, "math": math, "time": time}
_MOST_CALLERS, _MOST_VALUES = 2, 3
_LONGEST_CODE = 200
_TIMEOUTS = ("time", "slow", "stalled", "output", "budget")
_NOT_THE_CALLERS_FAULT = ("NameError", "UnboundLocalError", "SystemExit")
_NONE_HERE = (
    "A value here is `None`. That is what a function gives back when it reaches no `return`,"
    " and what `shuffle`, `sort` and `append` give back."
)
_STOPPED = {
    "time": "It was still running after {call_seconds:g} s, so it was stopped. Look for a loop"
    " whose condition never becomes false.",
    "stalled": "It had not answered in time, so it was stopped. It may only have been waiting.",
    "slow": "It is too slow: this rule's calls together took more than {rule_seconds:g} s.",
    "output": "It printed more than {output_kb:,} kB in one call, so it was stopped. Look for a"
    " loop that never ends.",
    "memory": "It ran out of memory. Look for a loop that keeps adding to a list or a string.",
    "input": "It called `input()`. This function should work from its arguments alone; only the"
    " game asks the player.",
    "more_input": "It called `input()` again, after all that the check had to type.",
    "quota": "It wrote too much to disk, or started too many threads, so it was stopped.",
    "crash": "It made Python itself stop, so there is no answer.",
    "budget": "It was not run to its end, because the file as a whole has used up its time.",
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
    ("TypeError", r"NoneType", _NONE_HERE),
    ("AttributeError", r"NoneType", _NONE_HERE),
    (
        "TypeError",
        r"indices must be integers.*str",
        "The index in square brackets is text, but it must be a whole number. If it comes from a"
        " loop: `for x in items` gives the items themselves, and `range` gives positions.",
    ),
    (
        "TypeError",
        r"positional argument",
        "This call gives a function another number of arguments than its `def` line lists.",
    ),
    ("TypeError", r"not callable", "Round brackets call a function, but this is no function."),
    (
        "TypeError",
        r"unhashable type: 'list",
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
    kind = problem.kind
    place, code = locate(*problem.stack[0]) if problem.stack else (shown.place, shown.code)
    code = clean(code)[:_LONGEST_CODE]
    parts = [describe(problem, limits, code), *_values(problem, code), *_callers(problem, locate)]
    reason = " ".join(parts)
    evidence = replace(shown, reason=reason, place=place, code=code)
    status: Status = "timeout" if kind in _TIMEOUTS else "error"
    symptom = problem.type if kind == "error" else None
    doubt = _doubt(problem, shown.call, place, code)
    failure = Failure(evidence, symptom, status=status, doubt=doubt)
    failure.error = clean(str(symptom or ""))[:60]
    return failure


def _values(problem: Problem, code: str) -> list[str]:
    """Tell the values of the variables that the line reads."""
    read = re.sub(r"""#.*|(?<![f\w])(["']).*?\1|^\s*\w+\s*=(?!=)""", "", code)
    values = problem.values
    names = [name for name in dict.fromkeys(re.findall(r"(?<![\w.])\w+", read)) if name in values]
    told = [f"`{name}` is `{clean(str(values[name]))[:140]}`" for name in names]
    told = [words for words in told if "is `<a " not in words][:_MOST_VALUES]
    return [f"At that moment, {' and '.join(told)}."] if told else []


def _doubt(problem: Problem, call: str, place: str, line: str) -> Doubt | None:
    """Return a doubt if the same call may work on the student's own computer."""
    if problem.kind == "budget":
        return Doubt("over_budget", {"seconds": problem.seconds})
    if problem.kind == "stalled":
        return Doubt("stalled")
    if what := problem.lacks:
        file = what.split("`")[1] if what.startswith("the file") else None
        if file is not None and re.search(rf"(?<![\w./]){re.escape(file)}", call):
            return None  # the check named a file that is not there, to see what the code does
        return Doubt("call_lacks", {"what": clean(str(what))[:120]}, place, line)
    is_guard = problem.kind == "error" and problem.guard
    return Doubt("call_met_a_guard", {}, place, line) if is_guard else None


def about_statement(problem: Problem, limits: Any) -> str:
    """Why a statement outside any function did not finish."""
    if problem.kind == "input":
        return "It asks for input, and nobody types when a file is graded."
    if problem.kind == "time":
        return "It did not finish in time, so it was stopped."
    return describe(problem, limits)


def _callers(problem: Problem, locate: Locate) -> list[str]:
    """The lines that led into a helper. A right helper fails too, if it is given a wrong value."""
    sentences: list[str] = []
    stack = problem.stack
    for (_, _, helper), caller in pairwise(stack):
        if helper.startswith("<") or helper == caller[2]:  # a comprehension, or recursion
            continue
        place, code = locate(*caller)
        if code:
            name, code = clean(helper)[:_LONGEST_CODE], clean(code)[:_LONGEST_CODE]
            sentences.append(f"`{name}` was called from {place}: `{code}`.")
    sentences = list(dict.fromkeys(sentences))[:_MOST_CALLERS]
    if sentences and problem.kind == "error" and problem.type not in _NOT_THE_CALLERS_FAULT:
        sentences.append("The cause may be a value that is passed there.")
    return sentences


def may_lack_memory(said: str) -> bool:
    """The kernel ends a process for want of memory without a word, which looks like a crash."""
    return _STOPPED["memory"] in said or _STOPPED["crash"] in said


def describe(problem: Problem, limits: Any, code: str = "") -> str:
    """`code` is the line at which it happened, if that is known."""
    kind = problem.kind
    if kind == "absent":
        return f"Nothing in the file is called `{clean(problem.name)}`."
    if kind == "starter":
        return f"`{clean(problem.name)}` is not written yet."
    if kind == "signature":
        takes, given = problem.takes, problem.given
        listed = f" (`{clean(', '.join(takes))}`)" if takes else ""
        named = "".join(f" and `{clean(name)}=`" for name in problem.named)
        return (
            f"It is called with {_count(given)}{named}, but your `def` line lists"
            f" {len(takes) or 'none'}{listed}. Keep the `def` line that the lesson gave you."
        )
    if kind != "error":
        return _STOPPED.get(kind, _STOPPED["garbled"]).format_map(limits)
    message = clean(problem.message)
    headline = f"Python stopped with `{clean(problem.type)}{': ' * bool(message)}{message}`."
    advice = _hidden_name(problem.type, message, code) or _advice(problem, message)
    return f"{headline} {advice}".strip()


def _hidden_name(error: str, message: str, code: str) -> str:
    """Advice for a line that needs a module or a function, whose name a variable has taken."""
    if error == "UnboundLocalError" and (found := re.search(r"variable '(\w+)'", message)):
        name = found[1]
        is_module = name in _MODULES and re.search(rf"(?<![\w.]){name}\.", code)
        if is_module or re.search(rf"(?<![\w.]){name}\(", code):
            own = "Python's own" if hasattr(builtins, name) else "the function"
            return (
                f"This function gives the name `{name}` a value, as in `{name} = ...`, and that"
                f" hides {'the module' if is_module else own} `{name}` in the whole function."
                " Give your variable another name."
            )
    if error == "AttributeError" and (
        found := re.search(r"object has no attribute '(\w+)'", message)
    ):
        for name, module in _MODULES.items():
            if hasattr(module, found[1]) and re.search(rf"(?<![\w.]){name}\.{found[1]}\b", code):
                return (
                    f"Something else has taken the name of the module `{name}`. Look for a line"
                    f" such as `{name} = ...`, and choose another name there. If that line is"
                    " outside a function, restart the kernel afterwards."
                )
    return ""


def _advice(problem: Problem, message: str) -> str:
    if "not callable" in message and problem.overwritten:
        name = problem.overwritten[0]
        return (
            f"A line `{name} = ...` has replaced Python's own `{name}`. Give your variable another"
            " name. If that line is outside a function, restart the kernel afterwards."
        )
    if problem.type == "NameError" and (name := problem.name):
        known = [other for other in problem.known if other != name]
        if close := get_close_matches(name, known, n=1, cutoff=0.75):
            return f"Nothing is called `{name}`. Did you mean `{close[0]}`?"
        return (
            f"Nothing is called `{name}`: check the spelling, and that it is defined or imported."
        )
    for kind, pattern, advice in _ADVICE:
        if kind == problem.type and re.search(pattern, message):
            return advice
    return ""


def _count(arguments: int) -> str:
    return {0: "no arguments", 1: "1 argument"}.get(arguments, f"{arguments} arguments")


def about_mismatch(got: Any, expected: Any, printed: str) -> str:
    """What is plainly so about a wrong answer, whatever its cause. Often nothing."""
    if got is None and printed:
        return "It printed something and returned `None`. Only `return` hands a value back."
    is_unlike = _kind(got) != _kind(expected) and str(got) != str(expected)
    if is_unlike and _spells_out(printed, expected):
        return "It prints the answer, but returns something else. Only `return` hands a value back."
    if got is None:
        methods = " `append`, `sort` and `shuffle` change their list, and their result is `None`."
        return (
            "Either the function ended without reaching a `return`, or the value that it returned"
            " was `None`." + methods * isinstance(expected, list)
        )
    if isinstance(got, str) != isinstance(expected, str) and str(got) == str(expected):
        kinds = ("text in quotes", "a value without quotes")
        have, want = kinds if isinstance(got, str) else kinds[::-1]
        return f"It looks right, but it is {have}, where {want} is needed."
    if same(got, expected, any_sequence=True):
        return _about_kinds(got, expected)
    if show(got) != show(expected) and show(got).lower() == show(expected).lower():
        return "Only the capital letters differ, and they count."
    is_pair = isinstance(got, list | tuple) and isinstance(expected, tuple) and len(got) == 2
    return "The two values are in the other order." * (is_pair and same(tuple(got[::-1]), expected))


def about_text(got: str, expected: str) -> str:
    """Say where two long texts, or two of several lines, first differ."""
    if got != expected and got.lower() == expected.lower():
        return "Only the capital letters differ, and they count."
    if got != expected and "".join(got.split()) == "".join(expected.split()):
        return "Only the spaces or the ends of lines differ, and they count."
    own, right = got.split("\n"), expected.split("\n")
    for number, (line, wanted) in enumerate(zip(own, right, strict=False), start=1):
        if line.rstrip() != wanted.rstrip() and len(right) > 1:
            return f"Line {number} is the first that differs: it should be {show(wanted)}."
    return f"It has {len(own)} lines, and should have {len(right)}." * (
        len(own) != len(right) > 1 and bool(got)
    )


def about_parts(got: Any, expected: Any) -> str:
    """Say where two collections first differ."""
    if isinstance(got, str) and isinstance(expected, str):
        return about_text(got, expected)
    if isinstance(got, dict) and isinstance(expected, dict):
        for key in expected:
            if key not in got:
                return f"The key {show(key)} is missing."
            if not same(got[key], expected[key]):
                return f"At the key {show(key)} it has {show(got[key])}, not {show(expected[key])}."
        return next(
            (f"The key {show(key)} should not be there." for key in got if key not in expected), ""
        )
    if not (isinstance(got, list | tuple) and isinstance(expected, list | tuple)):
        return ""
    if len(got) != len(expected):
        return f"Its length is {len(got)}, and should be {len(expected)}."
    for index, (item, wanted) in enumerate(zip(got, expected, strict=True)):
        if not same(item, wanted):
            return f"At index {index} it has {show(item)}, not {show(wanted)}."
    return _about_kinds(got, expected)


def _about_kinds(got: Any, expected: Any) -> str:
    """Name the first two sequences of different kinds, in values that are otherwise the same."""
    (kind, own), (wanted, right) = parts_of(got), parts_of(expected)
    if kind != wanted:
        have, want = (f"an {name}" if name == "array" else f"a {name}" for name in (kind, wanted))
        return f"It has the right items, but in {have}, where {want} is needed."
    if kind == "dictionary":
        own, right = [own.get(key) for key in right], right.values()
    pairs = zip(own, right, strict=False) if kind not in ("", "object", "set") else ()
    return next((_about_kinds(*pair) for pair in pairs if not same(*pair)), "")


def _spells_out(printed: str, value: Any) -> bool:
    """Whether the text has the value's words and numbers, in their order."""
    wanted, said = re.findall(r"\w+", str(value)), iter(re.findall(r"\w+", printed))
    return bool(wanted) and all(word in said for word in wanted)


def _kind(value: Any) -> type:
    return list if isinstance(value, tuple) else type(value)
