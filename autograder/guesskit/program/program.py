"""A hand-in as a list of statements. Work is found by name, never by a cell's metadata."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from guesskit._util.text import decode
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.graph import INPUT_NAMES, NameGraph
from guesskit.program.statements import (
    Statement,
    file_name,
    modules_started_by,
    read_cell,
    written_modules,
)
from guesskit.program.syntax import BrokenCode


def own_modules(statements: list[Statement], files: Files) -> dict[str, Cell]:
    """Each module that these statements reach, directly or through another, by its path."""
    texts = dict(written_modules(statements))
    paths = {*texts, *(path for path in files if path.endswith(".py"))}
    found: dict[str, Cell] = {}
    waiting = list(statements) if paths else []
    while waiting:
        for path in sorted(
            modules_started_by(waiting.pop(), paths, in_functions=True) - found.keys()
        ):
            found[path] = Cell(0, texts[path] if path in texts else decode(files[path]), file=path)
            waiting += read_cell(found[path].source)[0]
    return found


# What stands under these magics is Python, but binds nothing in the notebook.
_HIDING_MAGIC = re.compile(r"\A(\s*)%%(?:writefile|file|timeit)\b.*")


@dataclass(frozen=True)
class Program:
    statements: list[Statement]
    broken: list[tuple[Cell, BrokenCode]]
    cells: list[Cell]  # its code cells
    files: Files
    modules: dict[str, Cell]  # the student's own, by path

    @cached_property
    def graph(self) -> NameGraph:
        return NameGraph(
            self.statements, {p: read_cell(c.source)[0] for p, c in self.modules.items()}
        )

    @property
    def is_script(self) -> bool:
        return not any(cell.number for cell in self.cells)

    @cached_property
    def functions(self) -> set[str]:
        """Every function that it defines, or would but for a syntax error."""
        return self.written.union(*(s.functions for s in self._everywhere))

    @cached_property
    def written(self) -> set[str]:
        """Those of its functions that are more than a starter."""
        real = [s.functions for s in self._everywhere if not s.blank]
        return set[str]().union(*real, *(broken.names for _, broken in self.broken))

    @cached_property
    def classes(self) -> set[str]:
        return {s.node.name for s in self._everywhere if isinstance(s.node, ast.ClassDef)}

    @cached_property
    def answered(self) -> set[str]:
        """All that it binds to more than a starter: functions, classes and variables."""
        real = [s.binds for s in self._everywhere if not s.blank and s.kind != "import"]
        return self.written.union(*real)

    @property
    def may_ask(self) -> bool:
        """Whether any of its code, run or not, asks for input."""
        scopes = (scope for statement in self._everywhere for scope in statement.scopes)
        return any(INPUT_NAMES & (scope.reads | scope.attributes) for scope in scopes)

    @cached_property
    def libraries(self) -> set[str]:
        """The top name of everything that it imports, anywhere."""
        scopes = (scope for statement in self._everywhere for scope in statement.scopes)
        return {name.partition(".")[0] for scope in scopes for name in scope.imports}

    @cached_property
    def _everywhere(self) -> list[Statement]:
        return self.statements + [s for c in self.modules.values() for s in read_cell(c.source)[0]]

    @cached_property
    def _cells(self) -> dict[str, Cell]:
        return {file_name(cell.source): cell for cell in (*self.modules.values(), *self.cells)}

    def cell_of(self, statement: Statement) -> Cell:
        return self._cells.get(statement.code.co_filename) or Cell(0, "")

    def place(self, file: str, line: int) -> tuple[str, str]:
        """Where a traceback's line is for the student, and its text."""
        cell = self.cell_named(file)
        return place_in(cell, line) if cell else ("", "")

    def cell_named(self, file: str) -> Cell | None:
        paths = [
            path for path in self.modules if f"/{file}".replace("\\", "/").endswith(f"/{path}")
        ]
        return self.modules[max(paths, key=len)] if paths else self._cells.get(file)

    def place_of(self, statement: Statement) -> tuple[str, str]:
        return self.place(statement.code.co_filename, statement.line)

    def only(self, statements: Iterable[Statement]) -> "Program":
        return replace(self, statements=list(statements))


def read_program(cells: Iterable[Cell], files: Files = NO_FILES) -> Program:
    """A starter never replaces real work, so one that would is left out.

    A slip in typing a lesson's prediction is no fault in the program.
    """
    code = [cell for cell in cells if cell.is_code]
    statements = [statement for cell in code for statement in read_cell(cell.source)[0]]
    modules = own_modules(statements, files)
    broken = [(c, part) for c in (*code, *modules.values()) for part in read_cell(c.source)[1]]
    if any("guesskit.predict" in statement.names.imports for statement in statements):
        broken = [(c, p) for c, p in broken if not place_in(c, p.line)[1].startswith("predict(")]
    whole = Program(statements, broken, code, files, modules)

    def is_replaced(starter: Statement) -> bool:
        return bool(starter.binds & (whole.written if starter.functions else whole.answered))

    return whole.only(s for s in statements if not (s.blank and is_replaced(s)))


def without_hiding_magic(cell: Cell) -> Cell:
    """The cell without a first line of `%%writefile` or `%%timeit`."""
    text, found = _HIDING_MAGIC.subn(r"\1", cell.source)
    return replace(cell, source=text) if found else cell


def place_in(cell: Cell, line: int) -> tuple[str, str]:
    lines = cell.source.split("\n")
    text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    where = cell.file or (f"cell {cell.number}" if cell.number else "")
    return f"{where}, line {line}" if where else f"line {line}", text


class ValueOrigins:
    def __init__(self, program: Program) -> None:
        self._graph = program.graph
        # A game that was played leaves its variables behind, and the checks start it afresh.
        self._statements = [s for s in program.statements if s.binds or not self._graph.asks(s)]
        self._before = cache(self._origin)

    def of(self, name: str) -> int:
        """A digest of the statements that made its value, and of the values that they read."""
        return self._before(name, len(self._statements))

    def _origin(self, name: str, end: int) -> int:
        steps: list[object] = []
        for position in reversed(range(end)):
            statement = self._statements[position]
            if name in self._graph.effects(statement):
                inputs = [self._before(read, position) for read in self._inputs(statement, name)]
                steps.append((statement.meaning, *inputs))
                if name in statement.binds and name not in statement.names.reads:
                    break
        return hash(tuple(dict.fromkeys(steps)))  # to run a cell again is to change nothing

    def _inputs(self, statement: Statement, name: str) -> list[str]:
        return sorted((statement.names.reads | self._graph.called_by(statement)) - {name})
