"""Run a notebook cell by cell, with the instructor's test cells at their places in it."""

import ast
import textwrap
from dataclasses import replace
from functools import lru_cache
from types import CodeType
from typing import Any

from guesskit.checking.api.nbgrader_cells import Instrumenter, probe_settings, words_in
from guesskit.checking.backends.child_process import ChildConnection
from guesskit.checking.backends.connection import (
    Connection,
    ProcessLost,
    RunTestCell,
    TestCellReply,
)
from guesskit.checking.backends.in_process import KernelConnection
from guesskit.checking.doubts import grading_cause_of, unset_name_doubt
from guesskit.course.model import Exercise, Stage
from guesskit.feedback import explain, missing
from guesskit.program.alignment import CellToRun, LessonAlignment
from guesskit.program.cells import Cell
from guesskit.program.program import place_in
from guesskit.program.statements import file_name, read_cell
from guesskit.program.syntax import PARSE_ERRORS, compile_cell, parse_cell
from guesskit.results.records import Doubt, Evidence, ExerciseResult
from guesskit.runtime.protocol import Answerer, CellReply, Problem, RunCell, RunLimits, Watch

_SHOWN_VALUES = {"_", "__", "___", "Out"}
_BY_THE_CLOCK = ("time", "slow", "stalled")


class NotebookConnection(Connection):
    """This runs all of a notebook's test cells in one process, so that they share its variables.

    Closing the connection ends nothing, because the next test cell goes on from there.
    """

    def __init__(self, inner: ChildConnection | KernelConnection, steps: list[CellToRun]) -> None:
        self._inner, self._steps, self._program = inner, steps, inner.program()
        self._cells = [step.cell for step in steps]  # A check may replace a test cell's code.
        self._given = [file_name(s.cell.source) for s in steps if s.is_given or s.is_unchanged]
        self._next = 0
        self._problems: dict[int, Problem | None] = {}
        self._hidden_files: dict[int, dict[str, bytes]] = {}  # A test's files outlast it.
        self._fatal: set[int] = set()  # These cells have ended a process.
        self._after_hidden = self._is_probed = False
        self.notes: list[str] = []  # These notes are about the last test cell that ran.

    def request(self, request: Any, answer: Answerer | None = None) -> Any:
        if not isinstance(request, RunTestCell):
            return self._inner.request(request, answer)
        at = next(i for i, step in enumerate(self._steps) if step.exercise == request.exercise)
        if request.code is not None:
            self._cells[at] = Cell(self._cells[at].number, request.code.strip("\n"))
        self._after_hidden |= request.hidden
        self._hidden_files[at] = request.hidden_files
        was_probed, reply = self._is_probed, self._run_up_to(at, request)
        if was_probed and (reply.problem or reply.errors or reply.result is not None):
            # The cheat detector's probes may have changed an earlier test's objects, so start over.
            reply = self._run_up_to(at, request)
        self._is_probed |= bool(reply.findings and reply.findings.has_probed)
        doubt, hidden = self._find_stopped_cells(at, request.limits), self._after_hidden
        return TestCellReply(**vars(reply), after_hidden=hidden, doubt=doubt, steps=self._steps)

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        for step, cell in zip(self._steps, self._cells, strict=True):
            if file_name(cell.source) == file and step.exercise:
                return _place_in_test(step.cell, cell, line)
            if file_name(cell.source) == file:
                return place_in(cell, line)
        return self._inner.place(file, line, function)

    def _run_up_to(self, at: int, test: RunTestCell) -> CellReply:
        if at < self._next:
            self._inner.close()
            self._next, self._is_probed = 0, False
        while self._next < at or (self._next and not self._inner.is_alive):
            if not self._inner.is_alive:  # A new process starts from the top.
                self._next, self._is_probed = 0, False
            if self._next < at:
                self._run_next(test)
        return self._run_next(test, is_judged=True)

    def _run_next(self, test: RunTestCell, is_judged: bool = False) -> CellReply:
        index, text = self._next, self._cells[self._next].source
        self._next += 1
        if index in self._fatal:
            return CellReply(self._problems[index])
        is_test, modules = bool(self._steps[index].exercise), test.given_modules
        code, hides_text, syntax_error = _compile(text, is_test and modules is not None)
        request = RunCell(code, file_name(text), text, is_test, hides_text, limits=test.limits)
        request.hidden_files = self._hidden_files.get(index, {})
        if modules is not None:
            request.watch = Watch(self._given, modules, probe_settings(text) if is_judged else None)
        try:
            reply = self._inner.request(request)
            reply = CellReply(syntax_error) if syntax_error else reply
        except ProcessLost as lost:
            if lost.problem.kind == "budget":
                raise
            self._fatal.add(index)
            reply = CellReply(lost.problem)
        self._problems[index] = reply.problem
        return reply

    def _may_fail_later_tests(self, index: int, problem: Problem) -> bool:
        """Tell whether a cell's problem may have left something undone that a later test needs.

        A test that merely fails has not, nor has an instructor's line that meets a guard.
        """
        if (step := self._steps[index]).exercise:
            return problem.kind in _BY_THE_CLOCK
        return not (step.is_given and problem.guard and len(problem.stack) == 1)

    def _find_stopped_cells(self, at: int, limits: RunLimits) -> Doubt | None:
        """Find the cells above a test that stopped before they had set something that it needs.

        Put a note on each in `notes`, and return a doubt if grading may have caused the stop.
        """
        self.notes, doubt = [], None
        guess = Doubt("unsure_place") if self._steps[at].is_guessed else None
        above = ((index, self._problems[index]) for index in range(at))
        if not (earlier := [(i, p) for i, p in above if p and self._may_fail_later_tests(i, p)]):
            return guess
        graph = self._program.graph
        test = read_cell(self._cells[at].source)[0]
        needed = graph.with_dependencies(name for statement in test for name in statement.reads)
        for index, problem in earlier:
            cell = self._cells[index]
            statements, broken = read_cell(cell.source)
            stopped = problem.stack[-1][1] if problem.stack and not broken else 0
            statements = [s for s in statements if (s.node.end_lineno or 0) >= stopped]
            names = set[str]().union(*map(graph.effects, statements), *(b.names for b in broken))
            names |= _SHOWN_VALUES
            if names := (names & needed) - {"*"} or names & {"*"}:
                place = self.place(*problem.stack[-1]) if problem.stack else place_in(cell, 1)
                reason = explain.describe_statement(problem, vars(limits))
                evidence = Evidence(reason=reason, place=place[0], code=place[1][:200])
                self.notes.append(missing.as_note("A cell that it needs stopped at", evidence))
                if cause := grading_cause_of(problem):
                    doubt = unset_name_doubt(cause, place, names)
            if problem.kind in _BY_THE_CLOCK and not self._steps[index].exercise:
                doubt = doubt or Doubt("undecided")  # The cell may have had other effects.
        if self._after_hidden:
            self.notes, doubt = [], doubt and Doubt("undecided")
        return doubt or guess


def _place_in_test(visible: Cell, whole: Cell, line: int) -> tuple[str, str]:
    """Return the place of a test cell's line, and the whole statement that the line belongs to.

    Students have only the `visible` cell, so a hidden line has no number that they could look up.
    """
    (place, code), lines = place_in(whole, line), whole.source.split("\n")
    if place_in(visible, line)[1] != code:
        place = f"the hidden tests of cell {whole.number}" if whole.number else "the hidden tests"
    for node in ast.walk(ast.Module(parse_cell(whole.source)[0], [])):
        if isinstance(node, ast.Assert | ast.Expr) and node.lineno <= line <= (
            node.end_lineno or 0
        ):
            code = textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno]))
    return place, code


@lru_cache(maxsize=1024)
def _compile(text: str, is_watched: bool) -> tuple[list[CodeType], bool, Problem | None]:
    """Return a cell's code, whether its text must be hidden as it runs, and any syntax error."""
    name = file_name(text)
    try:
        if not is_watched:
            return compile_cell(text, name), False, None
        # Student code could read a running test in `In`, so it is hidden unless the test uses `In`.
        hides_text = not words_in(text) & {"In", "_ih"}
        return compile_cell(text, name, Instrumenter(text).visit), hides_text, None
    except PARSE_ERRORS as error:
        stack = [(name, getattr(error, "lineno", None) or 1, "<module>")]
        message = getattr(error, "msg", "too deep")
        return [], False, Problem("error", stack, type="SyntaxError", message=message)


def in_notebook_order(stage: Stage, alignment: LessonAlignment | None) -> list[Exercise]:
    """Return the stage's test cells in the order in which they stand in the student's notebook."""
    order = [step.exercise for step in alignment.steps()] if alignment else stage.exercise_names
    tests = [exercise for exercise in stage.of_kind("cell") if exercise.name in order]
    return sorted(tests, key=lambda exercise: order.index(exercise.name))


def with_visible_cause(result: ExerciseResult, visible: ExerciseResult) -> ExerciseResult:
    """Give a result the feedback from a run without hidden cells, if its own is hidden.

    A hidden rule that fails at another line keeps its own case too.
    """
    if not (result.evidence and result.evidence.is_hidden and visible.evidence):
        return result
    shown, is_same = (
        replace(visible.evidence, is_hidden=False),
        result.evidence.code == visible.evidence.code,
    )
    rules = [replace(r, evidence=shown) if is_same or not r.hidden else r for r in result.rules]
    return replace(result, evidence=shown, notes=visible.notes, rules=rules)
