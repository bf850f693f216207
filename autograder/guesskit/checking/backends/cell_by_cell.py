"""Run a notebook cell by cell, with the instructor's test cells at their places in it."""

from dataclasses import replace
from functools import lru_cache

from guesskit.checking.api.nbgrader_cells import (
    HIDDEN_CELL,
    Instrumenter,
    orders_for,
    tool_names,
    words_in,
)
from guesskit.checking.backends.child_process import ChildConnection
from guesskit.checking.backends.connection import Connection, ProcessLost
from guesskit.checking.backends.in_process import KernelConnection
from guesskit.checking.doubts import cause_of, doubt_at
from guesskit.course.model import Exercise, Stage
from guesskit.feedback import explain, missing
from guesskit.program.alignment import CellToRun, LessonAlignment
from guesskit.program.cells import Cell, Files
from guesskit.program.program import Program, place_in
from guesskit.program.statements import file_name, read_cell
from guesskit.program.syntax import compile_cell
from guesskit.results.records import Doubt, Evidence, ExerciseResult
from guesskit.runtime.runner import Ask, Message

_SHOWN_VALUES = {"_", "__", "___", "Out"}
_BY_THE_CLOCK = ("time", "slow", "stalled")


class NotebookConnection(Connection):
    """All of a notebook's test cells share it, and so share one process and its variables.

    Closing it ends nothing, because the next test cell goes on from there.
    """

    def __init__(self, line: ChildConnection | KernelConnection, steps: list[CellToRun]) -> None:
        self._line, self._steps = line, steps
        self._cells = [step.cell for step in steps]  # as they run: a check may give other code
        self._given = [file_name(s.cell.source) for s in steps if s.is_given or s.is_unchanged]
        self._next = 0
        self._problems: dict[int, Message] = {}
        self._hidden_files: dict[int, Files] = {}  # They stay once their test cell has run.
        self._fatal: set[int] = set()
        self._after_hidden = self._is_probed = False
        self.notes: list[str] = []  # on the last test

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        if message["op"] == "describe":
            return {"state": "written"}
        if message["op"] == "tool_names":
            return {"tool_names": tool_names(self._steps)}
        if message["op"] != "cell":
            return self._line.request(message, answer)
        at = next(i for i, step in enumerate(self._steps) if step.exercise == message["exercise"])
        if message["code"] is not None:
            self._cells[at] = Cell(self._cells[at].number, message["code"].strip("\n"))
        self._after_hidden |= message["hidden"]
        self._hidden_files[at] = message.get("hidden_files", {})
        was_probed, reply = self._is_probed, self._run_up_to(at, message)
        if was_probed and (reply.get("problem") or reply.get("errors") or "result" in reply):
            # A probe of an earlier test's objects may have changed them, so try again without.
            reply = self._run_up_to(at, message)
        self._is_probed |= bool(reply.get("has_probed"))
        reply = {"errors": "", **reply, "after_hidden": self._after_hidden}
        return {**reply, "doubt": self._look_back(at, message["limits"])}

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        cell = next((cell for cell in self._cells if file_name(cell.source) == file), None)
        return place_in(cell, line) if cell else self._line.place(file, line, function)

    def program(self) -> Program:
        return self._line.program()

    def _run_up_to(self, at: int, message: Message) -> Message:
        if at < self._next:
            self._line.close()
            self._next, self._is_probed = 0, False
        while self._next < at or (self._next and not self._line.is_alive):
            if not self._line.is_alive:  # a new process starts from the top
                self._next, self._is_probed = 0, False
            if self._next < at:
                self._run(message)
        return self._run(message, is_judged=True)

    def _run(self, message: Message, is_judged: bool = False) -> Message:
        index, text = self._next, self._cells[self._next].source
        self._next += 1
        if index in self._fatal:
            return {"problem": self._problems[index]}
        modules = message["given_modules"]  # None: the tests are not watched
        request = _request_for(text, bool(self._steps[index].exercise), modules is not None)
        if modules is not None:
            test = orders_for(text) if is_judged else None
            request = {**request, "watch": {"cells": self._given, "modules": modules, "test": test}}
        rest = {"limits": message["limits"], "hidden_files": self._hidden_files.get(index, {})}
        try:
            reply = self._line.request({**request, **rest})
            reply = {"problem": request["problem"]} if "problem" in request else reply
        except ProcessLost as lost:
            if lost.problem["kind"] == "budget":
                raise
            self._fatal.add(index)
            reply = {"problem": lost.problem}
        self._problems[index] = reply.get("problem") or {}
        return reply

    def _has_stopped(self, index: int) -> bool:
        """Return whether a cell ended early, in a way that may fail a later test.

        A test that merely fails has not, nor has an instructor's line that meets a guard.
        """
        step, problem = self._steps[index], self._problems[index]
        if not problem or step.exercise:
            return problem.get("kind") in _BY_THE_CLOCK
        return not (step.is_given and problem.get("guard") and len(problem["stack"]) == 1)

    def _look_back(self, at: int, limits: Message) -> Doubt | None:
        """Note the cells above that stopped before they had set something that the test needs."""
        self.notes, doubt = [], None
        guess = Doubt("unsure_place") if self._steps[at].is_guessed else None
        if not (earlier := list(filter(self._has_stopped, range(at)))):
            return guess
        graph = self.program().graph
        test = read_cell(self._cells[at].source)[0]
        needed = graph.reached(name for statement in test for name in statement.reads)
        for index in earlier:
            cell, problem = self._cells[index], self._problems[index]
            statements, broken = read_cell(cell.source)
            stopped = problem["stack"][-1][1] if problem["stack"] and not broken else 0
            statements = [s for s in statements if (s.node.end_lineno or 0) >= stopped]
            names = set[str]().union(*map(graph.effects, statements), *(b.names for b in broken))
            names |= _SHOWN_VALUES
            if names := (names & needed) - {"*"} or names & {"*"}:
                place = self.place(*problem["stack"][-1]) if problem["stack"] else place_in(cell, 1)
                reason = explain.about_statement(problem, limits)
                evidence = Evidence(reason=reason, place=place[0], code=place[1][:200])
                self.notes.append(missing.as_note("A cell that it needs stopped at", evidence))
                if cause := cause_of(problem):
                    what = {"what": cause[1]} if cause[1] else {}
                    doubt = doubt_at(cause[0], place, names=sorted(names)[:3], **what)
            if problem["kind"] in _BY_THE_CLOCK and not self._steps[index].exercise:
                doubt = doubt or Doubt("undecided")  # It may have set more than its names show.
        if self._after_hidden:
            self.notes, doubt = [], doubt and Doubt("undecided")
        return doubt or guess


@lru_cache(maxsize=1024)
def _request_for(text: str, is_test: bool, is_watched: bool) -> Message:
    """Return the request that runs a cell. It has a `problem` if the cell has a syntax error."""
    name = file_name(text)
    request: Message = {"op": "cell", "source": [name, text], "steps": [], "is_test": is_test}
    try:
        if is_test and is_watched:
            # Student code could read a running test's text in `In`.
            request["hides_text"] = not words_in(text) & {"In", "_ih"}
            return {**request, "steps": compile_cell(text, name, Instrumenter(text).visit)}
        return {**request, "steps": compile_cell(text, name)}
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, message = getattr(error, "lineno", None) or 1, getattr(error, "msg", "too deep")
        problem = {"kind": "error", "type": "SyntaxError", "message": message}
        return {**request, "problem": {**problem, "stack": [[name, line, "<module>"]]}}


def in_notebook_order(stage: Stage, places: LessonAlignment | None) -> list[Exercise]:
    order = [step.exercise for step in places.steps()] if places else stage.exercise_names
    tests = [exercise for exercise in stage.of_kind("cell") if exercise.name in order]
    return sorted(tests, key=lambda exercise: order.index(exercise.name))


def with_visible_cause(result: ExerciseResult, visible: ExerciseResult) -> ExerciseResult:
    """Once a hidden cell has run, nothing from that process is shown. A run without any may be."""
    if not (result.evidence and result.evidence.reason == HIDDEN_CELL and visible.evidence):
        return result
    rules = [replace(rule, evidence=visible.evidence) for rule in result.rules]
    return replace(result, evidence=visible.evidence, notes=visible.notes, rules=rules)
