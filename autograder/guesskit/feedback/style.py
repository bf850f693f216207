"""A few remarks on a function's style. They never cost points."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from guesskit.program.program import Program

_MOST = 3
_WITH_BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)
_LEAVES = {ast.Return: "return", ast.Break: "break", ast.Continue: "continue", ast.Raise: "raise"}
# Those that a beginner will want to call. A variable called `id` or `type` harms nobody.
_WANTED = {"abs", "all", "any", "dict", "float", "input", "int", "len", "list", "max", "min"}
_WANTED |= {"print", "range", "round", "set", "sorted", "str", "sum"}


def style_remarks(program: Program, name: str) -> list[str]:
    nodes = (statement.node for statement in reversed(program.statements))
    function = next((n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == name), None)
    return list(_first_remarks(function)) if function else []


@lru_cache(maxsize=1024)  # Hand-ins with the same cell share its syntax tree.
def _first_remarks(function: ast.FunctionDef) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_remarks(function)))[:_MOST]


def _remarks(function: ast.FunctionDef) -> Iterator[str]:
    nodes = list(ast.walk(function))
    statements = [node for node in nodes if isinstance(node, _WITH_BLOCKS)]
    for block in (getattr(node, part, None) for node in statements for part in ("body", "orelse")):
        for line, following in pairwise(block if isinstance(block, list) else ()):
            if (word := _LEAVES.get(type(line))) and not _is_starters(following):
                code = ast.unparse(following).partition("\n")[0][:60]
                yield f"`{code}` never runs, because it stands straight after a `{word}`."
    names = [node for node in nodes if isinstance(node, ast.Name)]
    stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    for hidden in (name for name in stored if name in _WANTED):
        yield f"The variable `{hidden}` hides Python's own `{hidden}()` in this function."
    read = {name.id for name in names if not isinstance(name.ctx, ast.Store)}
    read |= {
        n for node in statements if isinstance(node, ast.Global | ast.Nonlocal) for n in node.names
    }
    targets = (t for node in statements if isinstance(node, ast.Assign) for t in node.targets)
    for name in (t.id for t in targets if isinstance(t, ast.Name)):
        if name not in read and name[0] != "_" and not read & {"locals", "eval", "vars"}:
            yield f"`{name}` is given a value, but nothing uses it."


def _is_starters(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass | ast.Raise) or (
        isinstance(getattr(node, "value", 0), ast.Constant) and isinstance(node, ast.Expr)
    )
