"""A submission as a list of statements, and the part of it that one exercise needs.

Work is found by name alone, never by a cell's metadata or position.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from guesskit.course.model import Course, Stage
from guesskit.program.cells import Cell
from guesskit.program.statements import Statement, file_name, read_cell
from guesskit.program.syntax import Broken

_LOOKS_UP_BY_TEXT = {"globals", "eval", "exec", "vars", "locals"}


@dataclass(frozen=True)
class Program:
    statements: list[Statement]
    broken: list[tuple[Cell, Broken]]
    cells: dict[str, Cell]  # by the name that a traceback gives them

    @property
    def functions(self) -> set[str]:
        """Every function that it defines, or would but for a syntax error."""
        return self.written.union(*(s.functions for s in self.statements))

    @property
    def written(self) -> set[str]:
        """Those of its functions that are more than a starter."""
        real = [s.functions for s in self.statements if not s.blank]
        return set[str]().union(*real, *(broken.names for _, broken in self.broken))

    def place(self, file: str, line: int) -> tuple[str, str]:
        """Where a traceback's line is for the student, and its text."""
        return place_in(self.cells[file], line) if file in self.cells else ("", "")


@dataclass(frozen=True)
class Slice:
    statements: list[Statement]
    names: frozenset[str]  # every global name that the exercise may depend on


def read_program(cells: Iterable[Cell]) -> Program:
    statements: list[Statement] = []
    broken: list[tuple[Cell, Broken]] = []
    by_name = {}
    for cell in cells:
        if cell.is_code:
            found, unreadable = read_cell(cell.source)
            statements += found
            broken += [(cell, part) for part in unreadable]
            by_name[file_name(cell.source)] = cell
    real = Program(statements, broken, by_name).written
    return Program([s for s in statements if not (s.blank and s.binds & real)], broken, by_name)


def place_in(cell: Cell, line: int) -> tuple[str, str]:
    lines = cell.source.split("\n")
    text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    return (f"cell {cell.number}, line {line}" if cell.number else f"line {line}"), text


def for_stage(course: Course, stage: Stage, cells: Iterable[Cell]) -> Program:
    """In a file of several stages, keep a later stage from redefining this one's names."""
    program, own = read_program(cells), set(stage.exercise_names)
    others = {name for s in course.graded_stages for name in s.exercise_names} - own
    statements = program.statements
    last = max((i for i, s in enumerate(statements) if s.functions & own), default=-1)
    before, after = statements[: last + 1], statements[last + 1 :]
    if not any(s.functions & others for s in after):
        return program
    taken = set[str]().union(*(s.binds for s in before)) - {"*"}
    kept = before + [s for s in after if not s.binds & taken]
    return Program(kept, program.broken, program.cells)


def _notebook_only(statements: Sequence[Statement]) -> set[str]:
    """Names from guesskit that mark a lesson's boards and experiments, which grading cannot run."""
    ours, others = set[str](), set[str]()
    for statement in statements:
        module = statement.module
        is_tool = len(module) > 1 and module[1] != "given"
        if module[0] == "guesskit" and (is_tool or statement.binds == {"ready"}):
            ours |= statement.binds
        else:
            others |= statement.binds
    return ours - others - {"guesskit"}


class Slicer:
    """Picks the statements that a function may depend on, and leaves out the experiments."""

    def __init__(self, program: Program) -> None:
        self._statements = program.statements
        self._definitions: dict[str, list[Statement]] = {}
        for statement in program.statements:
            if statement.kind == "definition":
                for name in statement.binds:
                    self._definitions.setdefault(name, []).append(statement)
        self._modules = {n for s in program.statements if s.kind == "import" for n in s.binds}
        self._notebook_only = _notebook_only(program.statements)
        self._affecting: dict[str, list[Statement]] = {}
        for statement in program.statements:
            for name in self._effects(statement):
                self._affecting.setdefault(name, []).append(statement)

    def slice(self, name: str) -> Slice:
        names: set[str] = set()
        needed: set[Statement] = set()
        waiting = [name, "*"]
        while waiting:
            current = waiting.pop()
            if current in names:
                continue
            names.add(current)
            if current in _LOOKS_UP_BY_TEXT:
                waiting += self._affecting
            for statement in self._affecting.get(current, ()):
                needed.add(statement)
                waiting += statement.reads
        return Slice([s for s in self._statements if s in needed], frozenset(names))

    def _effects(self, statement: Statement) -> set[str]:
        """The names that running it can affect. "*" stands for all of them."""
        if statement.kind != "action":
            return set(statement.binds)
        if "setrecursionlimit" in statement.code.co_names:
            return {"*"}
        if statement.functions:
            return set(statement.binds)
        if statement.reads & self._notebook_only:
            return set(statement.binds)
        called = self._reached(statement.reads)
        if not statement.binds and any("input" in function.reads for function in called):
            return set()  # it starts a game
        changes = statement.changes.union(*(function.changes for function in called))
        return {*statement.binds, *(changes - self._modules)}

    def _reached(self, names: Iterable[str]) -> Sequence[Statement]:
        reached: list[Statement] = []
        waiting, seen = list(names), set()
        while waiting:
            name = waiting.pop()
            if name not in seen:
                seen.add(name)
                for definition in self._definitions.get(name, ()):
                    reached.append(definition)
                    waiting += definition.reads
        return reached
