"""Parse and compile Python source safely in any thread. Use this in place of `ast.parse`."""

import __future__

import ast
import gc
import threading
import warnings
from types import CodeType
from typing import Any

_LOCK = threading.RLock()


def parse(text: str, file: str = "<unknown>") -> ast.Module:
    """Return the syntax tree of a text, as `ast.parse` does."""
    return _compile(text, file, "exec", ast.PyCF_ONLY_AST)  # type: ignore[no-any-return]


def compile_tree(tree: ast.Module | ast.Expression, file: str, flags: int = 0) -> CodeType:
    """Compile a module's tree for `exec`, or an expression's tree for `eval`."""
    mode = "eval" if isinstance(tree, ast.Expression) else "exec"
    return _compile(tree, file, mode, flags)  # type: ignore[no-any-return]


def compile_text(text: str | ast.Module, file: str) -> CodeType:
    """Compile a module's text or tree for `exec`. Its annotations are never evaluated."""
    return _compile(text, file, "exec", __future__.annotations.compiler_flag)  # type: ignore[no-any-return]


def _compile(source: Any, file: str, mode: str, flags: int) -> Any:
    # Python 3.11 keeps one depth counter for all threads while it builds a tree, and a garbage
    # collection can let another thread in and spoil it (CPython issue 106905).
    with _LOCK:
        # A cell's syntax warnings are not for whoever runs the grader. This filter is left in
        # place, because `catch_warnings` would swap the filters of every thread.
        warnings.filterwarnings("ignore", module="<unknown>|<cell ")
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return compile(source, file, mode, flags, dont_inherit=True)
        finally:
            if was_collecting:
                gc.enable()
