"""Run a notebook cell by cell, with the instructor's test cells at their places in it."""

import ast
import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from types import CodeType

from guesskit.checking import explain, missing
from guesskit.checking.connection import Lost
from guesskit.checking.doubts import cause_of, doubt_at
from guesskit.checking.in_process import InProcess
from guesskit.checking.remote import InChild
from guesskit.checking.student.notebook import HIDDEN_CELL
from guesskit.course.model import Exercise, Stage
from guesskit.program.cells import Cell
from guesskit.program.places import Places, Step
from guesskit.program.program import Program, place_in
from guesskit.program.statements import file_name, read_cell
from guesskit.program.syntax import parse_cell
from guesskit.results.records import Doubt, Evidence, ExerciseResult
from guesskit.runtime.runner import Ask, Message

_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_CAPTURE = re.compile(r"\s*%%capture(?: +--[\w-]+)* *(\w*)")


class InOrder:
    """All of a notebook's test cells share it, and so share one process and its variables."""

    def __init__(self, line: InChild | InProcess, steps: list[Step]) -> None:
        self._line, self._steps = line, steps
        self._cells = [step.cell for step in steps]  # as they run: a check may give other code
        self._next = 0
        self._problems: dict[int, Message] = {}
        self._fatal: set[int] = set()
        self._after_hidden = False
        self.notes: list[str] = []  # on the last test

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        if message["op"] == "describe":
            return {"state": "written"}
        if message["op"] != "cell":
            return self._line.request(message, answer)
        at = next(i for i, step in enumerate(self._steps) if step.exercise == message["exercise"])
        if message["code"] is not None:
            self._cells[at] = Cell(self._cells[at].number, message["code"].strip("\n"))
        if at < self._next:
            self._line.close()
            self._next = 0
        while self._next < at or (self._next and not self._line.is_alive):
            self._next *= self._line.is_alive  # a new process starts from the top
            if self._next < at:
                self._run(message)
        self._after_hidden |= message["hidden"]
        reply = {"errors": "", **self._run(message), "after_hidden": self._after_hidden}
        return {**reply, "doubt": self._look_back(at, message["limits"])}

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        cell = next((cell for cell in self._cells if file_name(cell.source) == file), None)
        return place_in(cell, line) if cell else self._line.place(file, line, function)

    def program(self) -> Program:
        return self._line.program()

    def depends_on(self) -> Collection[str]:
        return ()

    def close(self) -> None:
        """The next test cell goes on from here."""

    def _run(self, message: Message) -> Message:
        index, text = self._next, self._cells[self._next].source
        self._next += 1
        steps = _compiled(text, bool(self._steps[index].exercise))
        if index in self._fatal:
            return {"problem": self._problems[index]}
        try:
            request = {"op": "cell", "source": [file_name(text), text], "limits": message["limits"]}
            found = _CAPTURE.match(text)
            request["capture"] = found and [found[1], "no-stderr" not in found[0]]
            is_broken = isinstance(steps, dict)
            reply = self._line.request({**request, "steps": [] if is_broken else steps})
            reply = {"problem": steps} if is_broken else reply
        except Lost as lost:
            if lost.problem["kind"] == "budget":
                raise
            self._fatal.add(index)
            reply = {"problem": lost.problem}
        self._problems[index] = reply.get("problem") or {}
        return reply

    def _has_stopped(self, index: int) -> bool:
        """Not a test, nor an instructor's line that grading cannot run for the reference either."""
        step, problem = self._steps[index], self._problems[index]
        if not problem or step.exercise:
            return False
        return not (step.is_given and problem.get("guard") and len(problem["stack"]) == 1)

    def _look_back(self, at: int, limits: Message) -> Doubt | None:
        """Note the cells above that stopped before they had set something that the test needs."""
        self.notes, doubt = [], None
        if not (earlier := list(filter(self._has_stopped, range(at)))):
            return Doubt("unsure_place") if self._steps[at].is_guessed else None
        graph = self.program().graph
        needed = graph.reached(
            name for s in read_cell(self._cells[at].source)[0] for name in s.reads
        )
        for index in earlier:
            cell, problem = self._cells[index], self._problems[index]
            statements, broken = read_cell(cell.source)
            stopped = problem["stack"][-1][1] if problem["stack"] and not broken else 0
            statements = [s for s in statements if (s.node.end_lineno or 0) >= stopped]
            names = set[str]().union(*map(graph.effects, statements), *(b.names for b in broken))
            if names := (names & needed) - {"*"} or names & {"*"}:
                place = self.place(*problem["stack"][-1]) if problem["stack"] else place_in(cell, 1)
                evidence = Evidence(
                    reason=explain.about_statement(problem, limits),
                    place=place[0],
                    code=place[1][:200],
                )
                self.notes.append(missing.as_note("A cell that it needs stopped at", evidence))
                if cause := cause_of(problem):
                    what = {"what": cause[1]} if cause[1] else {}
                    doubt = doubt_at(cause[0], place, names=sorted(names)[:3], **what)
        if self._after_hidden:
            self.notes, doubt = [], doubt and Doubt("undecided")
        return doubt or (Doubt("unsure_place") if self._steps[at].is_guessed else None)


@lru_cache(maxsize=1024)
def _compiled(text: str, has_value: bool) -> list[CodeType] | Message:
    """Its code, and apart from that the expression whose value it shows. Or its syntax error."""
    (nodes, broken), name = parse_cell(text), file_name(text)
    line, message = (broken[0].line, broken[0].message) if broken else (1, "")
    last = nodes[-1] if nodes and has_value and not text.rstrip().endswith(";") else None
    trees: list[ast.Module | ast.Expression] = [ast.Module(nodes, [])]
    if isinstance(last, ast.Expr):
        trees = [ast.Module(nodes[:-1], []), ast.Expression(last.value)]
    try:
        with warnings.catch_warnings(action="ignore"):
            modes = zip(trees, ("exec", "eval"), strict=False)
            steps = [compile(tree, name, mode, _FLAGS, dont_inherit=True) for tree, mode in modes]
        if not broken:
            return steps
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, message = getattr(error, "lineno", None) or 1, getattr(error, "msg", "too deep")
    return {
        "kind": "error",
        "type": "SyntaxError",
        "message": message,
        "stack": [[name, line, "<module>"]],
    }


def in_notebook_order(stage: Stage, places: Places | None) -> list[Exercise]:
    order = [step.exercise for step in places.steps()] if places else stage.exercise_names
    tests = [exercise for exercise in stage.of_kind("cell") if exercise.name in order]
    return sorted(tests, key=lambda exercise: order.index(exercise.name))


def with_visible_cause(result: ExerciseResult, visible: ExerciseResult) -> ExerciseResult:
    """Once a hidden cell has run, nothing from that process is shown. A run without any may be."""
    if not (result.evidence and result.evidence.reason == HIDDEN_CELL and visible.evidence):
        return result
    rules = [replace(rule, evidence=visible.evidence) for rule in result.rules]
    return replace(result, evidence=visible.evidence, notes=visible.notes, rules=rules)
