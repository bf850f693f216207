"""Explain an error or a wrong answer in plain words, at the student's own line."""

import builtins
import math
import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from itertools import dropwhile, pairwise
from typing import Any

from guesskit._util.words import count_of, join_names
from guesskit.checking.api.values import clean, parts_of, same, show
from guesskit.checking.failure import Failure
from guesskit.results.records import Doubt, Evidence, Status
from guesskit.runtime.protocol import Problem

# Given a frame's file, line and function, this returns its place and the code on that line.
Locate = Callable[[str, int, str], tuple[str, str]]

LimitValues = Mapping[str, float]  # It has the fields of `RunLimits`, by name.
_MODULES = {"random": random, "math": math, "time": time}
_MAX_CALLERS, _MAX_VALUES = 2, 3
_LONGEST_CODE = 200
_TIMEOUTS = ("time", "slow", "stalled", "output", "budget")
_NOT_THE_CALLERS_FAULT = ("NameError", "UnboundLocalError", "SystemExit")
_CAPITALS = "Only the capital letters differ, and they matter."
_USE_RETURN = "Only `return` hands a value back."
WHY_NONE = "Either the function ended without reaching a `return`, or it returned `None`."
_STOPPED = {
    "time": "Your code was still running after {call_seconds:g} s, so it was stopped. Look for a"
    " loop whose condition never becomes false.",
    "stalled": "Your code did not answer in time, so it was stopped. It may have been waiting.",
    "slow": "Your code is too slow: together, this rule's calls took over {rule_seconds:g} s.",
    "output": "Your code printed more than {output_kb:,} kB in one call, so it was stopped."
    " Look for a loop that never ends.",
    "memory": "Your code ran out of memory. Look for a loop that keeps growing a list or a string.",
    "input": "Your code called `input()`. This function should work from its arguments alone. Only"
    " the game asks the player.",
    "more_input": "Your code called `input()` again, but the check had nothing more to type.",
    "quota": "Your code wrote too much to disk or started too many threads, so it was stopped.",
    "crash": "Your code made Python itself stop, so there is no answer.",
    "budget": "This was not run to its end, because your file as a whole has used up its time.",
    "garbled": "Your code interfered with the grader, so there is no answer.",
}
# The advice is that of the first key that matches an error's text, such as "KeyError: 'a'".
_ADVICE = {
    "UnboundLocalError:": "A variable is read before this function has given it a value.",
    "TypeError:.*(concatenate str|'str' and '(int|float)'|'(int|float)' and 'str')": "This line"
    " mixes text and a number. `input()` always gives text, `int()` makes a number of it, and"
    " `str()` makes text of a number.",
    "(Type|Attribute)Error:.*NoneType": "A value here is `None`. A function gives back `None` when"
    " it reaches no `return`, and so do `shuffle`, `sort` and `append`.",
    "TypeError:.*indices must be integers.*str": "The index in square brackets is text, but it must"
    " be a whole number. If it comes from a loop: `for x in items` gives the items themselves, and"
    " `range` gives positions.",
    "TypeError:.*positional argument": "This call has more or fewer arguments than the function's"
    " `def` line lists.",
    "TypeError:.*not callable": "Round brackets call a function, but this is not a function.",
    "TypeError:.*unhashable type: 'list": "A list cannot be a dictionary's key or a set's item."
    " A tuple can.",
    "ValueError:.*invalid literal for int": "`int()` was given text that is not a whole number.",
    "ValueError:.*unpack": "The number of values differs from the number of names before the `=`.",
    "IndexError:": "An index is past the end. The last index is the length minus 1.",
    "KeyError:": "The dictionary does not have that key yet.",
    "ZeroDivisionError:": "This line divides by zero.",
    "RecursionError:": "The function keeps calling itself and never stops.",
    "SystemExit:": "`exit()` ends the whole program. `return` ends only the function.",
}


def failure_from(problem: Problem, shown: Evidence, locate: Locate, limits: LimitValues) -> Failure:
    """Turn a problem in the call or game that `shown` describes into a rule's failure.

    The failure has a doubt, which holds the score, if grading may have caused the problem.
    """
    # Code that `eval` or a dataclass has made has frames, but no line that a student can find.
    stack = list(dropwhile(lambda frame: not locate(*frame)[1], problem.stack))
    if len(stack) < len(problem.stack):
        problem = replace(problem, stack=stack, values={})
    place, code = locate(*stack[0]) if stack else (shown.place, shown.code)
    code = clean(code)[:_LONGEST_CODE]
    parts = [describe_problem(problem, limits, code)]
    parts += describe_values(problem, code) + _callers(problem, locate)
    evidence = replace(shown, reason=" ".join(parts), place=place, code=code)
    status: Status = "timeout" if problem.kind in _TIMEOUTS else "error"
    symptom = problem.type if problem.kind == "error" else None
    return Failure(evidence, symptom, status=status, doubt=_doubt(problem, evidence))


def describe_values(problem: Problem, code: str) -> list[str]:
    """Say what values the variables on the failing line had."""
    read = re.sub(r"""#.*|(?<![f\w])(["']).*?\1|^\s*\w+\s*=(?!=)""", "", code)
    names = dict.fromkeys(re.findall(r"(?<![\w.])\w+", read))
    told = [f"`{n}` is `{clean(problem.values[n])[:140]}`" for n in names if n in problem.values]
    told = [words for words in told if "is `<a " not in words][:_MAX_VALUES]
    return [f"At that moment, {join_names(told)}."] if told else []


def _doubt(problem: Problem, evidence: Evidence) -> Doubt | None:
    """Return a doubt if the same call may work on the student's own computer."""
    place, line = evidence.place, evidence.code
    if problem.kind == "budget":
        return Doubt("over_budget", {"seconds": problem.seconds})
    if problem.kind == "stalled":
        return Doubt("stalled")
    if what := problem.lacks:
        file = what.split("`")[1] if what.startswith("the file") else None
        if file is not None and re.search(rf"(?<![\w./]){re.escape(file)}", evidence.call):
            return None  # The check named a missing file on purpose, to see what the code does.
        return Doubt("call_lacks", {"what": clean(what)[:120]}, place, line)
    is_guard = problem.kind == "error" and problem.guard
    return Doubt("call_met_a_guard", {}, place, line) if is_guard else None


def describe_statement(problem: Problem, limits: LimitValues) -> str:
    """Say why a statement outside any function did not finish."""
    if problem.kind == "input":
        return "It asks for input, and nobody types when a file is graded."
    if problem.kind == "time":
        return "It did not finish in time, so it was stopped."
    return describe_problem(problem, limits)


def _callers(problem: Problem, locate: Locate) -> list[str]:
    """Name the lines that called a failing helper, because they may have passed a wrong value."""
    sentences: list[str] = []
    for (_, _, helper), caller in pairwise(problem.stack):
        if helper.startswith("<") or helper == caller[2]:  # Skip comprehensions and recursion.
            continue
        place, code = locate(*caller)
        if code:
            name, code = clean(helper)[:_LONGEST_CODE], clean(code)[:_LONGEST_CODE]
            sentences.append(f"`{name}` was called from {place}: `{code}`.")
    sentences = list(dict.fromkeys(sentences))[:_MAX_CALLERS]
    if sentences and problem.kind == "error" and problem.type not in _NOT_THE_CALLERS_FAULT:
        sentences.append("The cause may be a value that is passed there.")
    return sentences


def may_lack_memory(said: str) -> bool:
    """Return whether an explanation may mean a lack of memory, which can look like a crash."""
    return _STOPPED["memory"] in said or _STOPPED["crash"] in said


def describe_problem(problem: Problem, limits: LimitValues, code: str = "") -> str:
    """Say what stopped a student's code, with advice. `code` is the failing line, if known."""
    kind = problem.kind
    if kind == "absent":
        return f"Nothing in the file is called `{clean(problem.name)}`."
    if kind == "starter":
        return f"`{clean(problem.name)}` is not written yet."
    if kind == "signature":
        takes = problem.takes
        given = count_of(problem.given, "argument") if problem.given else "no arguments"
        listed = f" (`{clean(', '.join(takes))}`)" if takes else ""
        named = "".join(f" and `{clean(name)}=`" for name in problem.named)
        return (
            f"Your function is called with {given}{named}, but your `def` line lists"
            f" {len(takes) or 'none'}{listed}. Keep the `def` line that the lesson gave you."
        )
    if kind != "error":
        return _STOPPED.get(kind, _STOPPED["garbled"]).format_map(limits)
    message = clean(problem.message)
    error = f"{clean(problem.type)}: {message}" if message else clean(problem.type)
    advice = _hidden_name(problem.type, message, code) or _advice(problem, message)
    return f"Python stopped with `{error}`. {advice}".strip()


def _hidden_name(error: str, message: str, code: str) -> str:
    """Give advice if a line needs a module or a function whose name a variable has taken."""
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
    found = re.search(r"object has no attribute '(\w+)'", message)
    if error == "AttributeError" and found:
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
        return f"Nothing is called `{name}`. Is it spelt right, and is it defined or imported?"
    error = f"{problem.type}: {message}"
    return next((text for key, text in _ADVICE.items() if re.match(key, error, re.DOTALL)), "")


def describe_mismatch(got: Any, expected: Any, printed: str) -> str:
    """Say what is obvious about a wrong answer, whatever caused it. Often this returns ""."""
    if got is None and printed:
        return f"It printed something and returned `None`. {_USE_RETURN}"
    is_unlike = _kind(got) != _kind(expected) and str(got) != str(expected)
    if is_unlike and _spells_out(printed, expected):
        return f"It prints the answer, but returns something else. {_USE_RETURN}"
    if got is None:
        why = WHY_NONE
        if isinstance(expected, list):
            why += " `append`, `sort` and `shuffle` change their list, and their result is `None`."
        return why
    if isinstance(got, str) != isinstance(expected, str) and str(got) == str(expected):
        kinds = ("text in quotes", "a value without quotes")
        have, want = kinds if isinstance(got, str) else kinds[::-1]
        return f"It looks right, but it is {have}, where {want} is needed."
    if same(got, expected, any_sequence=True):
        return _describe_container_types(got, expected)
    if show(got) != show(expected) and show(got).lower() == show(expected).lower():
        return _CAPITALS
    is_pair = isinstance(got, list | tuple) and isinstance(expected, tuple) and len(got) == 2
    return "The two values are swapped." if is_pair and same(tuple(got[::-1]), expected) else ""


def describe_text_difference(got: str, expected: str) -> str:
    """Say where two long texts, or two of several lines, first differ."""
    if got != expected and got.lower() == expected.lower():
        return _CAPITALS
    if got != expected and "".join(got.split()) == "".join(expected.split()):
        return "Only the spaces or the line breaks differ, and they matter."
    own, right = got.split("\n"), expected.split("\n")
    for number, (line, wanted) in enumerate(zip(own, right, strict=False), start=1):
        if line.rstrip() != wanted.rstrip() and len(right) > 1:
            return f"Line {number} is the first that differs: it should be {show(wanted)}."
    has_wrong_length = got and len(right) > 1 and len(own) != len(right)
    return f"It has {len(own)} lines, and should have {len(right)}." if has_wrong_length else ""


def describe_difference(got: Any, expected: Any) -> str:
    """Say where two collections first differ."""
    if isinstance(got, str) and isinstance(expected, str):
        return describe_text_difference(got, expected)
    if isinstance(got, dict) and isinstance(expected, dict):
        for key in expected:
            if key not in got:
                return f"The key {show(key)} is missing."
            if not same(got[key], expected[key]):
                return f"At the key {show(key)} it has {show(got[key])}, not {show(expected[key])}."
        extra = [key for key in got if key not in expected]
        return f"The key {show(extra[0])} should not be there." if extra else ""
    if not (isinstance(got, list | tuple) and isinstance(expected, list | tuple)):
        return ""
    if len(got) != len(expected):
        return f"Its length is {len(got)}, and should be {len(expected)}."
    for index, (item, wanted) in enumerate(zip(got, expected, strict=True)):
        if not same(item, wanted):
            return f"At index {index} it has {show(item)}, not {show(wanted)}."
    return _describe_container_types(got, expected)


def _describe_container_types(got: Any, expected: Any) -> str:
    """Name the first two sequences of different kinds, in values that are otherwise the same."""
    (kind, own), (wanted, right) = parts_of(got), parts_of(expected)
    if kind != wanted:
        have, want = (f"an {name}" if name == "array" else f"a {name}" for name in (kind, wanted))
        return f"It has the right items, but in {have}, where {want} is needed."
    if kind == "dictionary":
        own, right = [own.get(key) for key in right], right.values()
    pairs = zip(own, right, strict=False) if kind not in ("", "object", "set") else ()
    return next((_describe_container_types(*pair) for pair in pairs if not same(*pair)), "")


def _spells_out(printed: str, value: Any) -> bool:
    """Return whether the printed text has the value's words and numbers, in their order."""
    wanted, said = re.findall(r"\w+", str(value)), iter(re.findall(r"\w+", printed))
    return bool(wanted) and all(word in said for word in wanted)


def _kind(value: Any) -> type:
    return list if isinstance(value, tuple) else type(value)
