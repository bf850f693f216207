"""Read a hand-in as a list of statements. Work is found by name, never by a cell's metadata."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from guesskit._util.text import decode_python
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

# The code under these magics is Python, but it binds nothing in the notebook.
_HIDING_MAGIC = re.compile(r"\A(\s*)%%(?:writefile|file|timeit)\b.*")


@dataclass(frozen=True)
class Program:
    """The statements of a hand-in that will be run, with its cells, files and modules."""

    statements: list[Statement]
    broken: list[tuple[Cell, BrokenCode]]
    cells: list[Cell]  # only the code cells
    files: Files
    modules: dict[str, Cell]  # the student's own, by path

    @cached_property
    def graph(self) -> NameGraph:
        modules = {path: read_cell(cell.source)[0] for path, cell in self.modules.items()}
        return NameGraph(self.statements, modules)

    @property
    def is_script(self) -> bool:
        return not any(cell.number for cell in self.cells)

    @cached_property
    def functions(self) -> set[str]:
        """Return the names of the program's functions, even those with a syntax error."""
        return self.written.union(*(s.functions for s in self._all_statements))

    @cached_property
    def written(self) -> set[str]:
        """Return the names of the functions that are more than an untouched starter."""
        real = [s.functions for s in self._all_statements if not s.blank]
        return set[str]().union(*real, *(broken.names for _, broken in self.broken))

    @cached_property
    def classes(self) -> set[str]:
        return {s.node.name for s in self._all_statements if isinstance(s.node, ast.ClassDef)}

    @cached_property
    def answered(self) -> set[str]:
        """Return the functions, classes and variables that are more than an untouched starter."""
        real = [s.binds for s in self._all_statements if not s.blank and s.kind != "import"]
        return self.written.union(*real)

    @property
    def may_ask(self) -> bool:
        """Return whether any of the code asks for input, even code that is never called."""
        scopes = (scope for statement in self._all_statements for scope in statement.scopes)
        return any(INPUT_NAMES & (scope.reads | scope.attributes) for scope in scopes)

    @cached_property
    def libraries(self) -> set[str]:
        """Return the top-level name of every package that the program imports."""
        scopes = (scope for statement in self._all_statements for scope in statement.scopes)
        return {name.partition(".")[0] for scope in scopes for name in scope.imports}

    @cached_property
    def _all_statements(self) -> list[Statement]:
        return self.statements + [s for c in self.modules.values() for s in read_cell(c.source)[0]]

    @cached_property
    def _cells(self) -> dict[str, Cell]:
        return {file_name(cell.source): cell for cell in (*self.modules.values(), *self.cells)}

    def cell_of(self, statement: Statement) -> Cell:
        return self._cells.get(statement.code.co_filename) or Cell(0, "")

    def place(self, file: str, line: int) -> tuple[str, str]:
        """Return a traceback line's place, such as "cell 3, line 2", and the text of that line."""
        cell = self.cell_named(file)
        return place_in(cell, line) if cell else ("", "")

    def cell_named(self, file: str) -> Cell | None:
        """Return the cell or module that has this file name in a traceback."""
        full_path = f"/{file}".replace("\\", "/")
        paths = [path for path in self.modules if full_path.endswith(f"/{path}")]
        return self.modules[max(paths, key=len)] if paths else self._cells.get(file)

    def place_of(self, statement: Statement) -> tuple[str, str]:
        return self.place(statement.code.co_filename, statement.line)

    def only(self, statements: Iterable[Statement]) -> "Program":
        """Return the same program with only these statements to run."""
        return replace(self, statements=list(statements))


def read_program(cells: Iterable[Cell], files: Files = NO_FILES) -> Program:
    """Read cells as a program, without any untouched starter that would replace real work.

    A syntax error in a lesson's `predict(...)` line does not count as an error in the program.
    """
    code = [cell for cell in cells if cell.is_code]
    statements = [statement for cell in code for statement in read_cell(cell.source)[0]]
    modules = _own_modules(statements, files)
    broken = [(c, part) for c in (*code, *modules.values()) for part in read_cell(c.source)[1]]
    if any("guesskit.predict" in statement.names.imports for statement in statements):
        broken = [(c, p) for c, p in broken if not place_in(c, p.line)[1].startswith("predict(")]
    whole = Program(statements, broken, code, files, modules)

    def is_replaced(starter: Statement) -> bool:
        return bool(starter.binds & (whole.written if starter.functions else whole.answered))

    return whole.only(s for s in statements if not (s.blank and is_replaced(s)))


def _own_modules(statements: list[Statement], files: Files) -> dict[str, Cell]:
    """Return the student's modules that these statements import or run, directly or not."""
    texts = written_modules(statements)
    paths = {*texts, *(path for path in files if path.endswith(".py"))}
    found: dict[str, Cell] = {}
    waiting = list(statements) if paths else []
    while waiting:
        started = modules_started_by(waiting.pop(), paths, in_functions=True)
        for path in sorted(started - found.keys()):
            text = texts[path] if path in texts else decode_python(files[path])
            found[path] = Cell(0, text, file=path)
            waiting += read_cell(found[path].source)[0]
    return found


def without_hiding_magic(cell: Cell) -> Cell:
    """Return the cell without its first line, if that is `%%writefile` or `%%timeit`."""
    text, found = _HIDING_MAGIC.subn(r"\1", cell.source)
    return replace(cell, source=text) if found else cell


def place_in(cell: Cell, line: int) -> tuple[str, str]:
    """Return a line's place, such as "cell 3, line 2", and the text of that line."""
    lines = cell.source.split("\n")
    text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    where = cell.file or (f"cell {cell.number}" if cell.number else "")
    return f"{where}, line {line}" if where else f"line {line}", text


class ValueOrigins:
    """Traces how a program makes each name's value, so that two programs can be compared."""

    def __init__(self, program: Program) -> None:
        self._graph = program.graph
        # A game that was played leaves its variables behind, and the checks start it afresh.
        self._statements = [s for s in program.statements if s.binds or not self._graph.asks(s)]
        self._before = cache(self._origin)

    def of(self, name: str) -> int:
        """Return a hash of the statements that made a name's value, and of their inputs."""
        return self._before(name, len(self._statements))

    def _origin(self, name: str, end: int) -> int:
        steps: list[object] = []
        for position in reversed(range(end)):
            statement = self._statements[position]
            if name in self._graph.effects(statement):
                reads = (statement.names.reads | self._graph.called_by(statement)) - {name}
                inputs = [self._before(read, position) for read in sorted(reads)]
                steps.append((statement.meaning, *inputs))
                if name in statement.binds and name not in statement.names.reads:
                    break
        return hash(tuple(dict.fromkeys(steps)))  # Running a cell twice counts as once.
