"""Read, parse and run a course's own files, with errors that name the file and the line."""

import ast
import traceback
from pathlib import Path
from types import CodeType, ModuleType

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.text import decode
from guesskit.course.locate import PACK_FILE

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)


def read_text(path: Path) -> str:
    """Return the text of a course's file. guesskit writes a pack, so its files are UTF-8."""
    is_in_pack = any((folder / PACK_FILE).exists() for folder in path.parents[:2])
    return decode(read_bytes(path), "utf-8-sig" if is_in_pack else None)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise error_at(path, None, f"cannot be read ({error.strerror}).") from None


def parse(path: Path) -> ast.Module:
    try:
        return parsing.parse(read_text(path), str(path))
    except SyntaxError as error:
        raise error_at(path, error.lineno, f"syntax error: {error.msg}.") from None


def run_into(
    module: ModuleType, path: Path, code: ast.Module | CodeType | None = None
) -> ModuleType:
    """Run a course file, or `code` made from it, in a module. No bytecode is left behind."""
    module.__file__ = str(path)
    try:
        if not isinstance(code, CodeType):
            code = compile(code or parse(path), str(path), "exec")
        exec(code, vars(module))
    except Exception as error:
        raise failure_in(path, error) from None
    return module


def failure_in(path: Path, error: BaseException) -> GuesskitError:
    """Return an exception as a user's error, at the innermost line of `path` in its traceback."""
    if isinstance(error, GuesskitError):
        return error
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError):
        is_own = (path.parent / f"{error.name}.py").exists()
        own_fix = "Students do not get that file. Move its code here, or into conftest.py."
        message += f". {own_fix if is_own else 'Install it, and list it under `packages`.'}"
    return error_at(path, frames[-1].lineno if frames else None, message)


def functions(tree: ast.Module) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


def first_line(node: ast.stmt) -> int:
    """Return the line on which a statement starts, counting its decorators."""
    return min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", []))])


def decorator(node: ast.FunctionDef | ast.ClassDef, name: str) -> ast.expr | None:
    """Return a definition's decorator `@name`, `@name(...)` or `@pytest.mark.name(...)`, if any."""
    for candidate in node.decorator_list:
        target = candidate.func if isinstance(candidate, ast.Call) else candidate
        if ast.unparse(target).rpartition(".")[2] == name:
            return candidate
    return None


def bound_by(node: ast.stmt) -> set[str]:
    """Return the global names that a statement defines or assigns. Imported names do not count."""
    if isinstance(node, DEFINITIONS):
        return {node.name}
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
    targets = (inner.target for inner in ast.walk(node) if isinstance(inner, ast.comprehension))
    own = {name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)}
    return {name.id for name in names if isinstance(name.ctx, ast.Store)} - own


def is_stub(node: ast.stmt) -> bool:
    """Tell whether a node holds only docstrings, `...`, `pass` or `raise NotImplementedError`."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return all(map(is_stub, node.body))
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
    return False
