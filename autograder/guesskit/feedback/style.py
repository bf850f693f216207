"""Make a few remarks on the style of a student's function. They never cost points."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from guesskit.program.program import Program

_MOST_REMARKS = 3
_WITH_BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)
_LEAVES = {ast.Return: "return", ast.Break: "break", ast.Continue: "continue", ast.Raise: "raise"}
# A beginner will want to call these. A variable called `id` or `type` does no harm.
_USEFUL_BUILTINS = {"abs", "all", "any", "dict", "float", "input", "int", "len", "list", "max"}
_USEFUL_BUILTINS |= {"min", "print", "range", "round", "set", "sorted", "str", "sum"}


def find_function(program: Program, name: str) -> ast.FunctionDef | None:
    """Return the last top-level definition of a function."""
    nodes = (statement.node for statement in reversed(program.statements))
    return next((n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == name), None)


def style_remarks(program: Program, name: str) -> list[str]:
    function = find_function(program, name)
    return list(_first_remarks(function)) if function else []


@lru_cache(maxsize=1024)  # Hand-ins with the same cell share its syntax tree.
def _first_remarks(function: ast.FunctionDef) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_remarks(function)))[:_MOST_REMARKS]


def _remarks(function: ast.FunctionDef) -> Iterator[str]:
    nodes = list(ast.walk(function))
    statements = [node for node in nodes if isinstance(node, _WITH_BLOCKS)]
    for block in (getattr(node, part, None) for node in statements for part in ("body", "orelse")):
        for line, following in pairwise(block if isinstance(block, list) else ()):
            if (word := _LEAVES.get(type(line))) and not _is_placeholder(following):
                code = ast.unparse(following).partition("\n")[0][:60]
                yield f"`{code}` never runs, because it comes straight after a `{word}`."
    names = [node for node in nodes if isinstance(node, ast.Name)]
    stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    for hidden in (name for name in stored if name in _USEFUL_BUILTINS):
        yield f"The variable `{hidden}` hides Python's own `{hidden}()` in this function."
    read = {name.id for name in names if not isinstance(name.ctx, ast.Store)}
    read.update(*(node.names for node in statements if isinstance(node, ast.Global | ast.Nonlocal)))
    targets = (t for node in statements if isinstance(node, ast.Assign) for t in node.targets)
    for name in (t.id for t in targets if isinstance(t, ast.Name)):
        if name not in read and name[0] != "_" and not read & {"locals", "eval", "vars"}:
            yield f"`{name}` is given a value, but nothing uses it."


def _is_placeholder(node: ast.stmt) -> bool:
    """Return whether a statement may be left over from the starter, such as `pass` or `...`."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass | ast.Raise)
