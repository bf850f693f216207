"""Choose which statements of a hand-in are run, and which run again when a data file changes."""

import ast
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from guesskit.course.lessons.cells import cell_digest
from guesskit.course.model import Course, Stage
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.program import Program, read_program
from guesskit.program.statements import Statement

_HAVE_OUTSIDE_EFFECTS = {"open", "Path", "get_ipython", "os", "sys"}


def read_for_stage(
    course: Course, stage: Stage, cells: Iterable[Cell], files: Files = NO_FILES
) -> Program:
    """Read a hand-in for one stage.

    If the file goes on to another stage's exercises, the statements after this stage's last
    function are left out where they would bind one of the earlier names again.
    """
    program, own = read_program(cells, files), set(stage.exercise_names)
    statements = program.statements
    last = max((i for i, s in enumerate(statements) if s.functions & own), default=None)
    if last is None:
        return program
    before, after = statements[: last + 1], statements[last + 1 :]
    others = course.exercise_names - own
    if not any(s.functions & others for s in after):
        return program
    taken = set[str]().union(*(s.binds for s in before)) - {"*"}
    return program.only(before + [s for s in after if not s.binds & taken])


def student_statements(program: Program, lesson: Collection[str]) -> list[Statement]:
    """Return the statements that the student wrote, except calls of tools such as `check`.

    `lesson` has the digests of the cells and statements that the lesson came with.
    """
    tools = _tools(program.statements)
    given = {cell for cell in program.cells if cell_digest(cell.source) in lesson}
    return [
        statement
        for statement in program.statements
        if program.cell_of(statement) not in given
        and cell_digest(statement.text) not in lesson
        and not (statement.names.reads | statement.binds) & tools
        and not ("guesskit" in statement.names.reads and "given" not in statement.names.attributes)
    ]


def without_experiments(
    program: Program, own: Collection[Statement], used: Iterable[str]
) -> Program:
    """Leave out each statement that is not the student's `own`, such as a lesson's experiment.

    It stays if it may affect a name that the student's code reads, or a name in `used`.
    """
    graph, kept = program.graph, set(own)
    kept |= {s for s in program.statements if s.names.reads & _HAVE_OUTSIDE_EFFECTS}
    others = [s for s in program.statements if s not in kept]
    needed = {"*", *used}.union(*map(graph.reads, set(graph.statements) - set(others)))
    while True:
        if needed & {"globals", "eval", "exec"}:
            needed |= graph.bound
        more = [s for s in others if s not in kept and graph.direct_effects(s) & needed]
        if not more:
            return program.only(s for s in program.statements if s in kept)
        kept.update(more)
        needed.update(*map(graph.reads, more))


def _tools(statements: Iterable[Statement]) -> set[str]:
    """Return the names imported from guesskit, such as `check`, unless the student reuses them."""
    ours, others = set[str](), set[str]()
    for statement in statements:
        imported = [name.split(".") for name in statement.names.imports]
        is_tool = any(parts[0] == "guesskit" and parts[1:2] != ["given"] for parts in imported)
        (ours if is_tool else others).update(statement.binds)
    return ours - others - {"*", "guesskit"}


def statements_to_rerun(
    program: Program, files: Collection[str], needed: Collection[str]
) -> list[Statement]:
    """Return the statements that set a `needed` name whose value was read from one of `files`."""
    graph, names = program.graph, {PurePosixPath(file).name for file in files}
    naming = {s for s in graph.statements if names & _file_names(s)}
    path_variables = set[str]().union(*(s.binds for s in naming))
    runs = [s for s in program.statements if s.names.calls or s.kind == "action"]
    runs = [s for s in runs if not graph.asks(s) and not s.magic]
    stale: set[str] = set()
    for statement in runs:
        reads = statement.names.reads | graph.called_by(statement)
        is_named = statement in naming and (
            statement.kind == "action" or _names_file_when_defined(statement, names)
        )
        if (statement.names.calls and (is_named or reads & path_variables)) or reads & stale:
            stale |= graph.effects(statement) - {"open", "*"}
    stale &= set(needed)
    return [statement for statement in runs if graph.effects(statement) & stale]


def _file_names(statement: Statement, node: ast.AST | None = None) -> set[str]:
    constants = (n.value for n in ast.walk(node or statement.node) if isinstance(n, ast.Constant))
    return {text.rpartition("/")[2] for text in constants if isinstance(text, str)}


def _names_file_when_defined(definition: Statement, names: set[str]) -> bool:
    """Return whether a file is named in a class's body or a default value, which run at once."""
    node = definition.node
    return bool(names & _file_names(definition, getattr(node, "args", node)))
