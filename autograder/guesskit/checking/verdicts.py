"""What it means for the student that a check raised something, in a beginner's words."""

import ast
import hashlib
import re
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from guesskit.checking import explain
from guesskit.checking.failure import Failure
from guesskit.checking.student.handles import is_handle
from guesskit.checking.student.link import NOTHING, Turn
from guesskit.checking.student.mirror import Mirror
from guesskit.checking.student.raised import failure_behind
from guesskit.checking.values import clean, differences, same, show
from guesskit.course import source
from guesskit.results.records import Evidence

Comparison = tuple[str, Any, Any]  # the last one that pytest explained: its sign, and both sides

_SHOULD = {"==": "", "is": "", "!=": "anything but ", "is not": "anything but ", "<": "less than "}
_SHOULD |= {"<=": "at most ", ">": "more than ", ">=": "at least ", "in": "one of "}
_SHOULD["not in"] = "none of "
_TURNED = {"==": "==", "is": "is", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
# The reference passes the same check, so these come of an answer of another kind than it needs.
_OF_A_WRONG_KIND = (TypeError, AttributeError, LookupError, ValueError, StopIteration)


def failure_of(raised: BaseException, turn: Turn, compared: Comparison | None) -> Failure:
    if isinstance(raised, Failure):
        return raised
    if failure := failure_behind(raised):
        return failure
    shown, text = turn.last_call, str(raised)
    if isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
        failure = Failure(replace(shown, reason=f"The check could not be made. {text}".strip()))
        failure.is_skip = True
        return failure
    if isinstance(raised, pytest.fail.Exception):
        if found := re.match(r"DID NOT RAISE\W*(?:<class '(?:\w+\.)*)?(\w+)'?>?$", text):
            text = f"It should raise `{found[1]}` here, but it does not."
        shown = replace(shown, reason=text.replace("DID NOT RAISE", "It should raise"))
    elif isinstance(raised, AssertionError):
        shown = _about_assert(raised, turn, compared)
    elif isinstance(raised, FileNotFoundError) and (name := _in_tmp_path(raised, turn)):
        shown = replace(shown, reason=f"It should write the file `{name}`, but there is none.")
    elif isinstance(raised, _OF_A_WRONG_KIND) and turn.last_value is not NOTHING:
        shown = replace(shown, reason=_about_kind(raised, turn))
    else:  # the check may have a bug that the reference does not meet
        reason = f"The check could not work with this answer ({type(raised).__name__}: {text})."
        failure = Failure(replace(shown, reason=reason), status="error", undecided=True)
        for frame in traceback.extract_tb(raised.__traceback__)[-1:]:
            failure.advice = f"That is at line {frame.lineno} of {Path(frame.filename).name}."
        return failure
    if turn.mirror:
        shown = replace(shown, rows=[*_written(turn.mirror), *shown.rows])
    return Failure(shown, hashlib.sha256(repr(turn.last_call.rows).encode()).hexdigest()[:12])


def _written(mirror: Mirror) -> list[tuple[str, str]]:
    texts = {name: data[:300].decode(errors="replace") for name, data in mirror.written.items()}
    return [(f"wrote {n}", show(text)) for n, text in texts.items() if "\0" not in text][:2]


def _shown(value: Any) -> str:
    """An object as its own `repr` has it, if it has one."""
    with suppress(Exception):
        if is_handle(value) and " at 0x" not in (text := clean(repr(value))):
            return text[:200]
    return show(value)


def _about_kind(raised: BaseException, turn: Turn) -> str:
    if turn.last_value is None and "NoneType" in str(raised):
        return explain.about_mismatch(None, "", dict(turn.last_call.rows).get("printed", ""))
    if isinstance(raised, KeyError):
        return (
            f"The answer has nothing under the key {show(raised.args[0] if raised.args else '')}."
        )
    if isinstance(raised, StopIteration | IndexError):
        return "The answer has too few items."
    return f"The answer is not of the kind that is asked for ({type(raised).__name__}: {raised})."


def _in_tmp_path(raised: FileNotFoundError, turn: Turn) -> str:
    path = Path(str(raised.filename))
    is_inside = turn.mirror and path.is_relative_to(turn.mirror.path)
    return path.relative_to(turn.mirror.path).as_posix() if turn.mirror and is_inside else ""


def _about_assert(raised: AssertionError, turn: Turn, compared: Comparison | None) -> Evidence:
    shown, text = turn.last_call, str(raised)
    if found := re.match(r"Regex pattern did not match.*?[Rr]egex: (.*?)\n", text, re.DOTALL):
        return replace(shown, reason=f"The error's message should match {found[1]}.")
    node = _assert_behind(raised)
    if node is None or node.msg:  # its author has given it words
        words = re.split(r"(?:^|\n)assert ", text)[0] if node else text
        return replace(shown, reason=words.replace("\n  ", "\n").strip()[:1000])
    test = node.test
    if compared and isinstance(test, ast.Compare):
        return _about_comparison(test, turn, *compared)
    if turn.hidden:
        return replace(shown, reason="That breaks this rule.")
    is_negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
    spelt = _spelt(test.operand if isinstance(test, ast.UnaryOp) and is_negated else test)
    where = re.findall(r"where (\w+) = ([^<\n]+)$", text, re.MULTILINE)[:1]
    values = "".join(f" Here, `{part}` is `{value}`." for value, part in where if part != spelt)
    return replace(
        shown, reason=f"`{spelt}` should be {'false' if is_negated else 'true'}.{values}"
    )


def _about_comparison(test: ast.Compare, turn: Turn, sign: str, left: Any, right: Any) -> Evidence:
    shown, node = turn.last_call, test.left if len(test.ops) == 1 else None
    is_constant = node is not None and not any(isinstance(n, ast.Name) for n in ast.walk(node))
    is_turned = _is_answer(right, turn) and not _is_answer(left, turn)
    if sign in _TURNED and (is_turned or is_constant):
        sign, left, right = _TURNED[sign], right, left
        node = test.comparators[0] if node else None
    elif sign in ("in", "not in") and (is_turned or is_constant or isinstance(right, str)):
        rows = shown.rows if is_turned else [*shown.rows, ("looked in", show(right))]
        should = "should" if sign == "in" else "should not"
        return replace(shown, rows=rows, reason=f"It {should} contain {show(left)}.")
    wanted = getattr(right, "expected", right) if type(right).__name__[:6] == "Approx" else right
    expected = "about " * (wanted is not right) + _SHOULD[sign] + _shown(wanted)
    rows, is_answer = list(shown.rows), _is_answer(left, turn)
    if is_handle(left):
        rows = [("gave", _shown(left))]
    elif not is_answer:
        is_told = node is not None and not turn.hidden and len(_spelt(node)) <= 30
        rows = [row for row in rows if row != ("returned", "None")]
        rows.append((_spelt(node) if node and is_told else "found", show(left)))
    rows.append(("expected", expected))
    reason = ""
    if sign in ("==", "is"):
        printed = dict(shown.rows).get("printed", "")
        reason = (
            explain.about_mismatch(left, wanted, printed)
            if left is not None or (is_answer and "returned" in dict(rows))
            else ""
        )
        reason = reason or explain.about_parts(left, wanted) * (wanted is right)
        rows += differences(left, wanted)
    return replace(shown, rows=rows, reason=reason)


def _is_answer(value: Any, turn: Turn) -> bool:
    last = turn.last_value
    return value is last or (type(value) is type(last) in (int, float, str) and same(value, last))


def _assert_behind(raised: AssertionError) -> ast.Assert | None:
    frame = traceback.extract_tb(raised.__traceback__)[-1]
    with suppress(Exception):
        nodes = ast.walk(source.parse(Path(frame.filename)))
        for node in nodes:
            if isinstance(node, ast.Assert) and node.lineno <= (frame.lineno or 0) <= (
                node.end_lineno or 0
            ):
                return node
    return None


def _spelt(node: ast.AST) -> str:
    return re.sub(r"\bstudent\.", "", ast.unparse(node))
