"""Tell an untouched starter from real work, by its syntax tree.

At run time there is only a function's code object. Its source is then read from its file or its
kernel. A sandbox has no source for a hand-in's cells, so they are marked when they are compiled.
"""

import ast
import linecache
from functools import lru_cache
from types import CodeType, FunctionType

from guesskit._util.parsing import parse

_MARK = "guesskit: this function is blank"
_LONGEST_BLANK = 64  # No blank function compiles to more bytes, so most need no closer look.


@lru_cache(maxsize=1024)
def is_blank(code: CodeType) -> bool:
    """Return whether a function has only a docstring, `...`, `pass` or a `NotImplementedError`."""
    if len(code.co_code) > _LONGEST_BLANK:
        return False
    if _MARK in code.co_consts:
        return True
    linecache.checkcache(code.co_filename)
    try:
        return _is_blank_in(parse("".join(linecache.getlines(code.co_filename))), code)
    except (SyntaxError, ValueError, RecursionError):
        return False


def mark_blanks(code: CodeType, tree: ast.AST) -> CodeType:
    """Return the code compiled from `tree`, with a constant added to each blank function in it."""
    constants = list(code.co_consts)
    for index, inner in enumerate(constants):
        if isinstance(inner, CodeType):
            constants[index] = inner = mark_blanks(inner, tree)
            is_comprehension = ".0" in inner.co_varnames
            may_be_blank = len(inner.co_code) <= _LONGEST_BLANK and not is_comprehension
            if may_be_blank and _is_blank_in(tree, inner):
                constants[index] = inner.replace(co_consts=(*inner.co_consts, _MARK))
    return code.replace(co_consts=tuple(constants))


def _is_blank_in(tree: ast.AST, code: CodeType) -> bool:
    """Find the definition of `code` in a tree, and return whether it does nothing."""
    body: list[ast.stmt] | None = None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first_line = (node.decorator_list[0] if node.decorator_list else node).lineno
            body = node.body if first_line == code.co_firstlineno else body
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            body = [ast.Return(node.body)] if node.lineno == code.co_firstlineno else body
    match [line for line in body or () if not does_nothing(line)]:
        case [] | [ast.Return(None), *_]:
            return body is not None
        case [ast.Return(ast.Constant(value)), *_]:
            return value in (None, ...)
        case [ast.Raise(), *_]:
            return code.co_names == ("NotImplementedError",)
    return False


def does_nothing(node: ast.stmt) -> bool:
    """Return whether a statement is `pass`, or a bare constant such as a docstring or `...`."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def is_blank_class(kind: object) -> bool:
    """Return whether a class has nothing but a docstring and blank methods."""
    members = [
        getattr(member, "fget", None) or getattr(member, "__func__", member)
        for name, member in getattr(kind, "__dict__", {}).items()
        if not name.startswith("__") or callable(member) or name == "__dataclass_fields__"
    ]
    return all(
        is_blank(member.__code__) if isinstance(member, FunctionType) else member in (None, {})
        for member in members
        if getattr(member, "__module__", None) not in ("dataclasses", "builtins")
    )
