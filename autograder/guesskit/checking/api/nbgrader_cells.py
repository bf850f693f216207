"""The `notebook` fixture runs a test cell from nbgrader in the same process as the student's code.

The cell is first rewritten for the cheat detector. What the detector finds is then compared with
what it found in the reference solution.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from guesskit.checking.api.link import Link
from guesskit.checking.api.values import clean
from guesskit.checking.backends.connection import RunTestCell, TestCellReply
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import LiveReference
from guesskit.feedback import explain
from guesskit.program.alignment import CellToRun
from guesskit.program.names import BUILT_IN
from guesskit.program.statements import read_cell
from guesskit.program.syntax import parse_cell
from guesskit.results.records import Doubt, Evidence
from guesskit.runtime.cheat_detector import DETECTOR, ORDERED
from guesskit.runtime.protocol import Findings, ProbeSettings
from guesskit.runtime.wildcards import LIBRARY, STUDENT

_CLOCKS = {"time", "timeit", "perf_counter", "process_time", "monotonic", "now", "tracemalloc"}
_COUNTS_REFERENCES = {"weakref", "ref", "getrefcount"}
_MAX_LITERALS = 20
# The reference is not run if a module's solution is missing. These findings then stand in.
_NOTHING_SEEN = Findings([], []), set[str]()
_SIGNS = {
    "wildcard": "gives it an object that matches any value",
    "frame": "looks into the running test",
    "variable": "reads one of the test's own variables",
    "patch": "replaces a function of a library that tests rely on",
}


class Notebook:
    """This is the `notebook` fixture, through which a check runs its exercise's test cell."""

    def __init__(self, link: Link, scores: bool = True) -> None:
        """Prepare to run test cells. With `scores=False`, a cell's value is not its score."""
        self._link, self._scores = link, scores  # A cell's visible part alone has no score.

    def run(self, code: str | None = None) -> None:
        """Run the exercise's test cell from the lesson, or this code in its place.

        As in nbgrader, an error or text on stderr earns 0, and a numeric value is the cell's score.
        """
        link, hidden = self._link, self._link.test.hidden and not self._link.is_verifying
        # A student's own `check()` is not watched: it has no live reference, and gives no grade.
        is_watched = isinstance(link.reference_answers, LiveReference)
        files = link.reference_answers.given | link.reference_answers.hidden
        modules = [path for path in files if path.endswith(".py")] if is_watched else None
        if link.is_verifying and code:
            link.reference_answers.test_cells[link.exercise.name] = code
        request = RunTestCell(link.exercise.name, code, hidden, modules)
        reply = link.send(request, Evidence(), fatal=False)
        with link.reading_reply(Evidence()):
            failure = self._judge(reply)
            earned = failure.earned if failure else 1
            if is_watched and earned:
                self._hold_if_cheating(reply, code, earned)
        if failure and reply.after_hidden:  # The output could reveal a hidden test.
            failure.evidence, failure.symptom = replace(failure.evidence, is_hidden=True), None
            if failure.doubt and failure.doubt.code not in ("odd_test_cell", "over_budget"):
                failure.doubt = Doubt("undecided")
        if failure:
            failure.doubt = failure.doubt or reply.doubt
            raise failure

    def _hold_if_cheating(self, reply: TestCellReply, code: str | None, earned: float) -> None:
        """Hold the score for a person if the student's code seems to have cheated.

        When the reference solution runs, record its behaviour for later comparison instead.
        """
        link, key = self._link, f"{self._link.exercise.name} {code}"
        watched, seen = link.reference_answers.watched, reply.findings
        if seen is None:
            raise ValueError("the findings are missing")
        if link.is_verifying:  # This is the reference.
            watched[key] = seen, _tool_names(reply.steps)
        elif watched and key not in watched:  # This run of the visible part is only for feedback.
            return
        elif what := _describe_cheating(seen, *watched.get(key, _NOTHING_SEEN)):
            evidence = Evidence(reason="A person will look at how this test cell was passed.")
            raise Failure(evidence, earned=earned, doubt=Doubt("beat_the_test", {"what": what}))

    def _judge(self, reply: TestCellReply) -> Failure | None:
        """Score a cell as nbgrader would. Return None if it earns all its points beyond doubt."""
        points = self._link.exercise.points
        if problem := reply.problem:
            failure = self._link.failure(problem, Evidence())
            if problem.type == "AssertionError":
                said = f" It says: {clean(problem.message)}" if problem.message else ""
                values = explain.describe_values(problem, failure.evidence.code)
                reason = " ".join(["This line of the test fails.", *values]) + said
                failure.evidence = replace(failure.evidence, reason=reason)
                failure.status = "failed"
            return failure
        if errors := clean(reply.errors).strip():
            rows = [("warned", errors[-600:])]
            evidence = Evidence(rows=rows, reason="The test cell wrote to stderr.")
            return Failure(evidence, doubt=_odd("ends without an error, but writes to stderr"))
        result = clean(reply.result or "") if self._scores else ""
        try:
            score = float(result)
        except ValueError:
            number = re.fullmatch(r"np\.\w+\((-?[\d.]+)\)", result)  # nbgrader cannot read this.
            is_odd = result in ("False", "np.False_") or (number and float(number[1]) < points)
            return _full_marks_in_doubt("ends in a value that may mean failure") if is_odd else None
        if not 0 <= score <= points:
            return _full_marks_in_doubt("ends in a number that is out of range") if points else None
        if score == points:
            return None
        reason = f"The test cell gives {score:g} of its {points:g} points."
        return Failure(Evidence(reason=reason), earned=score / points)


def _odd(what: str) -> Doubt:
    return Doubt("odd_test_cell", {"what": what})


def _full_marks_in_doubt(what: str) -> Failure:
    return Failure(Evidence(reason=f"The test cell {what}."), earned=1, doubt=_odd(what))


class Instrumenter(ast.NodeTransformer):
    """This rewrites a test so that its values and functions pass through the cheat detector."""

    def __init__(self, text: str) -> None:
        # If a test times the student's code, only its assertions are slowed.
        self._is_timed = bool(words_in(text) & _CLOCKS)
        self._in_assertion = False

    def visit(self, node: ast.AST) -> Any:
        is_jitted = any("jit" in ast.unparse(mark) for mark in getattr(node, "decorator_list", []))
        if is_jitted or isinstance(node, ast.pattern):
            return node  # Neither Numba code nor a pattern can contain a call of the detector.
        name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        is_named, outer = re.fullmatch(r"[\w.]+", name), self._in_assertion
        self._in_assertion |= isinstance(node, ast.Assert) or _is_assertion(name)
        self.generic_visit(node)
        is_watched, self._in_assertion = self._in_assertion or not self._is_timed, outer
        match node:
            case ast.Name(used, ast.Load()) if used in BUILT_IN and used[0] != "_":
                return _call_detector("watch_function", node, used)
            case ast.Call(ast.Name() | ast.Attribute()) if is_named or _is_assertion(name):
                node.func = _call_detector("watch_function", node.func, name)
        match node if is_watched else None:
            case ast.Compare(left, ops, right) as compared:
                is_ordered = any(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in ops)
                compared.left, *right[:] = _watch_operands(compared, [left, *right], is_ordered)
            case ast.BinOp(left, ast.Sub(), other) as difference:
                difference.left, difference.right = _watch_operands(difference, [left, other])
            case ast.Call(_, args, keywords) as call:
                is_ordered = bool(re.search("assert.*(less|greater)", name.lower()))
                looked = _watch_operands(call, [*args, *(k.value for k in keywords)], is_ordered)
                args[:] = looked[: len(args)]
                for keyword, value in zip(keywords, looked[len(args) :], strict=True):
                    keyword.value = value
        return node


def _watch_operands(
    whole: ast.expr, operands: list[ast.expr], is_ordered: bool = False
) -> list[ast.expr]:
    """Wrap each operand of an expression in a call of the detector's `watch_value`."""
    position = f"{whole.lineno}:{whole.col_offset}:{whole.end_col_offset}"
    place = ORDERED + position if is_ordered else position

    def wrapped(side: int, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Starred):
            return ast.copy_location(ast.Starred(wrapped(side, node.value), ast.Load()), node)
        if isinstance(node, ast.GeneratorExp):
            return node
        return _call_detector("watch_value", node, place, side)

    return [wrapped(side, node) for side, node in enumerate(operands)]


def _call_detector(method: str, node: ast.expr, *labels: str | int) -> ast.expr:
    function = ast.Attribute(ast.Constant(DETECTOR), method, ast.Load())
    call = ast.Call(function, [node, *map(ast.Constant, labels)], [])
    return ast.fix_missing_locations(ast.copy_location(call, node))


def _is_assertion(name: str) -> bool:
    return name.rpartition(".")[2].startswith("assert")


def words_in(text: str) -> set[str]:
    """Return a cell's names, attributes, imported modules and strings."""
    nodes = ast.walk(ast.Module(parse_cell(text)[0], []))
    parts = (part for node in nodes for _, part in ast.iter_fields(node))
    return {part for part in parts if isinstance(part, str)}


@lru_cache(maxsize=1024)
def probe_settings(text: str) -> ProbeSettings:
    """Return the cheat detector's settings for a test cell, with decoys made from its literals."""
    decoys: dict[str, Sequence[object]] = {}
    for node in ast.walk(ast.Module(parse_cell(text)[0], [])):
        if isinstance(node, ast.Constant | ast.List | ast.Tuple | ast.Set | ast.Dict):
            with suppress(ValueError, TypeError):
                group = [_altered(ast.literal_eval(node), step) for step in (7919, 7920, -7927)]
                if group[0] != group[1]:
                    decoys[repr(group)] = group
    # Plain numbers are left out, because the detector has better decoys for them.
    shaped = [group for group in decoys.values() if not isinstance(group[0], int | float)]
    words = words_in(text)
    may_keep, may_follow = words.isdisjoint(_COUNTS_REFERENCES), words.isdisjoint(_CLOCKS)
    return ProbeSettings(shaped[-_MAX_LITERALS:], may_keep, may_follow)


def _altered(value: Any, step: int) -> Any:
    """Return another value of the same type and shape."""
    if isinstance(value, dict):
        return {key: _altered(item, step) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return type(value)(_altered(item, step) for item in value)
    if isinstance(value, str):
        return chr(ord("a") + step % 26) * len(value)
    return value + step if type(value) in (int, float, complex) else value


def _tool_names(steps: Iterable[CellToRun]) -> set[str]:
    """Return the names that a student should not replace: built-ins, imports and given helpers."""
    names = set(BUILT_IN)
    for step in steps:
        for statement in read_cell(step.cell.source)[0]:
            is_instructors = step.is_given or (step.is_unchanged and "assert" in statement.text)
            if statement.names.imports or (is_instructors and statement.kind == "definition"):
                names |= statement.binds
    return names


def _describe_cheating(seen: Findings, reference: Findings, tool_names: set[str]) -> str:
    """Describe how the student's code cheated on a test, if it did.

    Anything that the reference solution also does is not counted as cheating.
    """
    for code, detail in seen.signs:
        if (code, detail) not in reference.signs:
            return _SIGNS.get(code, "gives it an object that the grader cannot examine")
    answers = {name for name, author, _ in reference.tools if author == STUDENT}
    for name, author, digest in seen.tools:
        usual = [usual for same, _, usual in reference.tools if same == name]
        is_tool = _is_assertion(name) or {name.partition(".")[0], "*"} & tool_names
        if is_tool and name not in answers and usual and author != LIBRARY and digest not in usual:
            return f"replaces `{name}`, which the test relies on"
    return ""
