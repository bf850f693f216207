"""Pick from a kernel's history the statements that make an exercise as it is now."""

import ast

from guesskit.program.program import Program
from guesskit.program.statements import Statement


def slice_of(history: Program, name: str) -> Program:
    """Return the part of a history which, run again, gives `name` and all it uses their values.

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
    """Tell whether a statement gives a name a value that owes nothing to its earlier one."""
    is_plain = statement.kind != "action" or isinstance(statement.node, ast.Assign | ast.AnnAssign)
    return is_plain and name != "*" and name in statement.binds - statement.names.reads


def replaced_statements(program: Program) -> list[Statement]:
    """Return the statements of a slice that a later one replaces. They are in no cell any more."""
    statements = program.statements
    return [
        statement
        for position, statement in enumerate(statements)
        if any(_replaces(later, n) for later in statements[position + 1 :] for n in statement.binds)
    ]
