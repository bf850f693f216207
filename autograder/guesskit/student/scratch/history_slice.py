"""Pick from a kernel's history the statements that are needed to define an exercise again."""

import ast

from guesskit.program.program import Program
from guesskit.program.statements import Statement


def slice_of(history: Program, name: str) -> Program:
    """Return the statements that must run again to define `name` and everything that it uses.

    Drafts that were replaced are left out, unless a variable was computed with one. So are magics,
    and statements that ask for input.
    """
    statements, graph = history.statements, history.graph
    kept, seen, waiting = set[int](), set[tuple[str, int]](), [(name, len(statements))]
    waiting.append(("*", len(statements)))  # A star import may bind any name.
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        one, end = wanted
        affecting = graph.affecting([one])
        for position in reversed(range(end) if affecting else ()):
            statement = statements[position]
            if statement not in affecting or statement.magic or graph.asks(statement):
                continue
            kept.add(position)
            waiting += [(read, position) for read in statement.names.reads - {one}]
            # A function reads its names when it is called, which may be long after its definition.
            waiting += [(read, end) for scope in statement.scopes[1:] for read in scope.reads]
            if _replaces(statement, one):
                break
    return history.only(statements[position] for position in sorted(kept))


def _replaces(statement: Statement, name: str) -> bool:
    """Return whether a statement gives a name a value that does not depend on its earlier one."""
    is_plain = statement.kind != "action" or isinstance(statement.node, ast.Assign | ast.AnnAssign)
    return is_plain and name != "*" and name in statement.binds - statement.names.reads


def replaced_statements(program: Program) -> list[Statement]:
    """Return the statements whose names a later statement defines again.

    They are old drafts, which the student can probably no longer see in a cell.
    """
    statements = program.statements
    return [
        statement
        for position, statement in enumerate(statements)
        if any(_replaces(later, n) for later in statements[position + 1 :] for n in statement.binds)
    ]
