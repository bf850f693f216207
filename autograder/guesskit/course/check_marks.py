"""Read which exercises a checks.py covers, and refuse a check that could never fail or run."""

import ast
from collections.abc import Iterator
from pathlib import Path

from guesskit.course import source
from guesskit.errors import error_at


def publicly_checked(path: Path) -> set[object]:
    checked: set[object] = set()
    seen = set()
    for function in source.parse(path).body:
        if not isinstance(function, ast.FunctionDef):
            continue
        if function.name in seen:
            message = f"`{function.name}` is defined twice, so the first never runs. Rename one."
            raise error_at(path, function.lineno, message)
        if not (mark := source.decorator(function, "exercise")):
            continue
        seen.add(function.name)
        _refuse_idle(path, function)
        if isinstance(mark, ast.Call) and not source.decorator(function, "hidden"):
            checked |= {arg.value for arg in mark.args if isinstance(arg, ast.Constant)}
    return checked


def _refuse_idle(path: Path, check: ast.FunctionDef) -> None:
    if not check.name.startswith("test"):
        message = f"pytest would not run `{check.name}`. Call it `test_{check.name}`."
        raise error_at(path, check.lineno, message)
    for node in _own_nodes(check):
        match node:
            case ast.Return(ast.Constant(None) | None):
                pass
            case ast.Return() | ast.Expr(ast.Compare()):
                message = "nothing looks at this line's value. To fail a check, write `assert`."
                raise error_at(path, node.lineno, message)


def _own_nodes(parent: ast.AST) -> Iterator[ast.AST]:
    """What is in a function, outside the functions that it defines."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.FunctionDef):
            yield node
            yield from _own_nodes(node)
