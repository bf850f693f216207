"""Turn whatever a check raises, such as a bare `assert`, into a failure in a beginner's words."""

import ast
import re
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from guesskit._util.digests import digest
from guesskit.checking.api.handles import is_handle
from guesskit.checking.api.link import NOTHING, TestState
from guesskit.checking.api.remote import failure_behind
from guesskit.checking.api.values import clean, differences, same, show
from guesskit.checking.failure import Failure
from guesskit.checking.pytest_internals import unwrap_approx
from guesskit.course import source
from guesskit.feedback import explain
from guesskit.results.records import Evidence

FailedComparison = tuple[str, Any, Any]  # an operator, and the values on its two sides

_EXPECTED = {"==": "", "is": "", "!=": "anything but ", "is not": "anything but ", "in": "one of "}
_EXPECTED |= {"<": "less than ", "<=": "at most ", ">": "more than ", ">=": "at least "}
_EXPECTED |= {"not in": "none of "}
_MIRRORED = {"==": "==", "is": "is", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
# The reference passes the same check, so these errors mean that the answer has the wrong type.
_WRONG_TYPE = (TypeError, AttributeError, LookupError, ValueError, StopIteration)


def explain_exception(
    raised: BaseException, test: TestState, compared: FailedComparison | None
) -> Failure:
    """Explain an exception from a check. `compared` is the last comparison that pytest saw fail."""
    if failure := raised if isinstance(raised, Failure) else failure_behind(raised):
        return failure
    shown, text = test.last_call, str(raised)
    if isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
        failure = Failure(replace(shown, reason=f"The check could not be made. {text}".strip()))
        failure.is_skip = True
        return failure
    if isinstance(raised, pytest.fail.Exception):
        if found := re.match(r"DID NOT RAISE\W*(?:<class '(?:\w+\.)*)?(\w+)'?>?$", text):
            text = f"It should raise `{found[1]}` here, but it does not."
        shown = replace(shown, reason=text.replace("DID NOT RAISE", "It should raise"))
    elif isinstance(raised, AssertionError):
        shown = _explain_assert(raised, test, compared)
    elif name := _unwritten_file(raised, test):
        shown = replace(shown, reason=f"It should write the file `{name}`, but there is none.")
    elif isinstance(raised, _WRONG_TYPE) and test.last_value is not NOTHING:
        shown = replace(shown, reason=_explain_wrong_type(raised, test))
    else:  # The check itself may have a bug that the reference does not trigger.
        reason = f"The check could not work with this answer ({type(raised).__name__}: {text})."
        failure = Failure(replace(shown, reason=reason), status="error", undecided=True)
        for frame in traceback.extract_tb(raised.__traceback__)[-1:]:
            failure.advice = f"That is at line {frame.lineno} of {Path(frame.filename).name}."
        return failure
    if test.tmp_dir:
        texts = {n: data[:300].decode(errors="replace") for n, data in test.tmp_dir.written.items()}
        files = [(f"wrote {name}", show(text)) for name, text in texts.items() if "\0" not in text]
        shown = replace(shown, rows=[*files[:2], *shown.rows])
    return Failure(shown, digest(repr(test.last_call.rows), 12))


def _unwritten_file(raised: BaseException, test: TestState) -> str:
    """Return the name of the file that the check could not find in `tmp_path`, if there is one."""
    if isinstance(raised, FileNotFoundError) and test.tmp_dir:
        with suppress(ValueError):
            return Path(str(raised.filename)).relative_to(test.tmp_dir.path).as_posix()
    return ""


def _explain_wrong_type(raised: BaseException, test: TestState) -> str:
    if test.last_value is None and "NoneType" in str(raised):
        return explain.describe_mismatch(None, "", dict(test.last_call.rows).get("printed", ""))
    if isinstance(raised, KeyError):
        key = raised.args[0] if raised.args else ""
        return f"The answer has nothing under the key {show(key)}."
    if isinstance(raised, StopIteration | IndexError):
        return "The answer has too few items."
    return f"The answer is not of the kind that is asked for ({type(raised).__name__}: {raised})."


def _explain_assert(
    raised: AssertionError, test: TestState, compared: FailedComparison | None
) -> Evidence:
    shown, text = test.last_call, str(raised)
    if found := re.match(r"Regex pattern did not match.*?[Rr]egex: (.*?)\n", text, re.DOTALL):
        return replace(shown, reason=f"The error's message should match {found[1]}.")
    node = _find_assert(raised)
    if node is None or node.msg:  # The check's author has written a message.
        message = re.split(r"(?:^|\n)assert ", text)[0] if node else text
        return replace(shown, reason=message.replace("\n  ", "\n").strip()[:1000])
    if compared and isinstance(node.test, ast.Compare):
        return _explain_comparison(node.test, test, *compared)
    if test.hidden:
        return replace(shown, reason="That breaks this rule.")
    code, truth = _source_of(node.test), "true"
    if isinstance(node.test, ast.UnaryOp) and isinstance(node.test.op, ast.Not):
        code, truth = _source_of(node.test.operand), "false"
    reason = f"`{code}` should be {truth}."
    if (where := re.search(r"where (\w+) = ([^<\n]+)$", text, re.MULTILINE)) and where[2] != code:
        reason += f" Here, `{where[2]}` is `{where[1]}`."
    return replace(shown, reason=reason)


def _explain_comparison(
    comparison: ast.Compare, test: TestState, operator: str, left: Any, right: Any
) -> Evidence:
    """Show a failed comparison as the student's value and the expected one, in that order."""
    shown, node = test.last_call, comparison.left if len(comparison.ops) == 1 else None
    is_constant = node is not None and not any(isinstance(n, ast.Name) for n in ast.walk(node))
    is_reversed = _is_answer(right, test) and not _is_answer(left, test)
    if operator in _MIRRORED and (is_reversed or is_constant):
        operator, left, right = _MIRRORED[operator], right, left
        node = comparison.comparators[0] if node else None
    elif operator in ("in", "not in") and (is_reversed or is_constant or isinstance(right, str)):
        rows = shown.rows if is_reversed else [*shown.rows, ("looked in", show(right))]
        should = "should" if operator == "in" else "should not"
        return replace(shown, rows=rows, reason=f"It {should} contain {show(left)}.")
    rows, is_answer, wanted = list(shown.rows), _is_answer(left, test), unwrap_approx(right)
    if is_handle(left):
        rows = [("gave", _show(left))]
    elif not is_answer:
        code = _source_of(node) if node and not test.hidden else ""
        rows = [row for row in rows if row != ("returned", "None")]
        rows.append((code if 0 < len(code) <= 30 else "found", show(left)))
    about = "" if wanted is right else "about "
    rows.append(("expected", about + _EXPECTED[operator] + _show(wanted)))
    reason = ""
    if operator in ("==", "is"):
        if left is not None or (is_answer and "returned" in dict(rows)):
            reason = explain.describe_mismatch(left, wanted, dict(shown.rows).get("printed", ""))
        if not reason and not about:
            reason = explain.describe_difference(left, wanted)
        rows += differences(left, wanted)
    return replace(shown, rows=rows, reason=reason)


def _show(value: Any) -> str:
    """Return a value as text. A student's object uses its own `repr`, if it has one."""
    with suppress(Exception):
        if is_handle(value) and " at 0x" not in (text := clean(repr(value))):
            return text[:200]
    return show(value)


def _is_answer(value: Any, test: TestState) -> bool:
    """Return whether a value is what the last call of the student's code returned."""
    last = test.last_value
    return value is last or (type(value) is type(last) in (int, float, str) and same(value, last))


def _find_assert(raised: AssertionError) -> ast.Assert | None:
    frame = traceback.extract_tb(raised.__traceback__)[-1]
    line = frame.lineno or 0
    with suppress(Exception):
        for node in ast.walk(source.parse(Path(frame.filename))):
            if isinstance(node, ast.Assert) and node.lineno <= line <= (node.end_lineno or 0):
                return node
    return None


def _source_of(node: ast.AST) -> str:
    return re.sub(r"\bstudent\.", "", ast.unparse(node))
