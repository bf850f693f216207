"""Leave out the only statements that are known to be safe to leave out.

They are the lesson's own unchanged experiments, and calls of guesskit's notebook functions. Even
these stay if the student's own code can see what they do.
"""

from collections.abc import Collection, Iterable

from guesskit.course.handout import digest
from guesskit.program.program import Program
from guesskit.program.statements import Statement

_REACH_OUTSIDE = {"open", "Path", "get_ipython", "os", "sys"}


def students_own(program: Program, lesson: Collection[str]) -> list[Statement]:
    """The statements that are neither the lesson's, by their digests, nor use guesskit's tools."""
    tools = _tools(program.statements)
    given = {cell for cell in program.cells if digest(cell.source) in lesson}
    return [
        statement
        for statement in program.statements
        if program.cell_of(statement) not in given
        and digest(statement.text) not in lesson
        and not (statement.names.reads | statement.binds) & tools
        and not ("guesskit" in statement.names.reads and "given" not in statement.names.attributes)
    ]


def without_experiments(
    program: Program, own: Collection[Statement], exercises: Iterable[str]
) -> Program:
    graph, kept = program.graph, set(own)
    kept |= {s for s in program.statements if s.names.reads & _REACH_OUTSIDE}
    others = [s for s in program.statements if s not in kept]
    needed = {"*", *exercises}.union(*map(graph.reads, set(graph.statements) - set(others)))
    while True:
        if needed & {"globals", "eval", "exec"}:
            needed |= graph.bound
        more = [s for s in others if s not in kept and graph.direct_effects(s) & needed]
        if not more:
            return program.only(s for s in program.statements if s in kept)
        kept.update(more)
        needed.update(*map(graph.reads, more))


def _tools(statements: Iterable[Statement]) -> set[str]:
    """The names of `check`, the boards and the rest, unless the student gave them another use."""
    ours, others = set[str](), set[str]()
    for statement in statements:
        imported = [name.split(".") for name in statement.names.imports]
        is_tool = any(parts[0] == "guesskit" and parts[1:2] != ["given"] for parts in imported)
        (ours if is_tool else others).update(statement.binds)
    return ours - others - {"*", "guesskit"}
