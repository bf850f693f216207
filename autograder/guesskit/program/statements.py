"""Split a cell into compiled statements, each of which can fail alone."""

import __future__

import ast
import hashlib
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from posixpath import normpath
from types import CodeType
from typing import Literal

from guesskit._util.parsing import compile_tree, parse
from guesskit.course.source import DEFINITIONS, is_stub
from guesskit.program.blank import is_blank
from guesskit.program.names import NameUsage, names_of
from guesskit.program.syntax import (
    PARSE_ERRORS,
    BrokenCode,
    describe_syntax_error,
    does_nothing,
    magic_of,
    parse_cell,
    shown_expression,
)

# Annotations are never evaluated: a wrong one is no reason to lose a function.
_FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


@dataclass(frozen=True, eq=False)
class Statement:
    """One top-level statement of a cell, compiled on its own."""

    node: ast.stmt
    code: CodeType
    text: str  # the source lines that it spans
    is_main_only: bool = False  # It stood under `if __name__ == "__main__":`.
    value_code: CodeType | None = None  # This returns the value, if a kernel would show it.

    @property
    def line(self) -> int:
        return self.node.lineno

    @cached_property
    def names(self) -> NameUsage:
        try:
            return names_of(self.node)
        except RecursionError:
            return NameUsage(binds={"*"}, reads={"globals"})

    @cached_property
    def scopes(self) -> list[NameUsage]:
        """Return the statement's own names, then the names of each function in the statement."""
        return [self.names, *(function.names for function in self.names.functions)]

    @cached_property
    def magic(self) -> str:
        """Return the name of the IPython magic that the statement came from, if there is one."""
        return magic_of(self.node)[0]

    @cached_property
    def kind(self) -> Literal["import", "definition", "action"]:
        match self.node:
            case ast.Import() | ast.ImportFrom():
                return "import"
            case ast.Assign([ast.Name()], ast.Lambda()):
                return "definition"
        return "definition" if isinstance(self.node, DEFINITIONS) else "action"

    @cached_property
    def binds(self) -> set[str]:
        return {self.node.name} if isinstance(self.node, DEFINITIONS) else self.names.binds

    @cached_property
    def reads(self) -> set[str]:
        """Return the names that the statement reads, including those in its functions."""
        return set[str]().union(*(scope.reads for scope in self.scopes))

    @cached_property
    def functions(self) -> set[str]:
        """Return the names that the statement may bind to functions."""
        match self.node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self.binds
            case ast.Assign(value=ast.Lambda() | ast.Name() | ast.Attribute()):
                return self.binds
        if not any(isinstance(constant, CodeType) for constant in self.code.co_consts):
            return set()
        return self.binds & {function.name for function in self.names.functions}

    @cached_property
    def blank(self) -> bool:
        """Return whether the statement is an untouched starter."""
        match self.node:
            case ast.Assign([ast.Name()], ast.Constant(value)):
                return value is ...
            case ast.ClassDef(body=body):
                return is_stub(self.node) and not isinstance(body[-1], ast.Pass)
        name = self.node.name if isinstance(self.node, ast.FunctionDef) else None
        inner = (c for c in self.code.co_consts if isinstance(c, CodeType) and c.co_name == name)
        return any(map(is_blank, inner))

    @cached_property
    def literal(self) -> str:
        """Return the `repr` of the value in a statement such as `name = 7`, or else ""."""
        match self.node:
            case ast.Assign([ast.Name()], value):
                with suppress(ValueError, TypeError):
                    return repr(ast.literal_eval(value))
        return ""

    @cached_property
    def meaning(self) -> str:
        """Return a text that is equal for statements that differ only in comments and layout."""
        tree = parse(ast.unparse(self.node))  # This makes a copy.
        for node in ast.walk(tree):
            if isinstance(node, (*DEFINITIONS, ast.For, ast.While, ast.If)):
                node.body = [line for line in node.body if not does_nothing(line)]
        return ast.dump(tree)


@lru_cache(maxsize=1024)
def file_name(source: str) -> str:
    """Return a cell's name in tracebacks. Equal cells get equal names, so they can be cached."""
    digest = hashlib.blake2s(source.encode(errors="replace"), digest_size=8).hexdigest()
    return f"<cell {digest}>"


@lru_cache(maxsize=1024)
def read_cell(source: str) -> tuple[list[Statement], list[BrokenCode]]:
    """Return a cell's compiled statements, and the parts of it that have syntax errors."""
    nodes, broken = parse_cell(source)
    name, lines = file_name(source), source.split("\n")
    statements = []
    for node, is_main_only in (part for whole in nodes for part in _split(whole)):
        text = "\n".join(lines[node.lineno - 1 : node.end_lineno])
        try:
            code = compile_tree(ast.Module([node], []), name, _FLAGS)
            statements.append(Statement(node, code, text, is_main_only))
        except PARSE_ERRORS as error:
            broken.append(describe_syntax_error(error, text.partition("\n")[0], node.lineno))
    if statements and not broken and (shown := shown_expression(source, nodes)):
        statements[-1] = replace(statements[-1], value_code=compile_tree(shown, name, _FLAGS))
    return statements, broken


def _split(node: ast.stmt, is_main_only: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """Yield each part of an import or of a `__main__` block, so that it can fail alone."""
    match node:
        case ast.Import() | ast.ImportFrom():
            yield from ((one, is_main_only) for one in single_imports(node))
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            yield from (part for inner in node.body for part in _split(inner, True))
        case _:
            yield node, is_main_only


def single_imports(node: ast.AST) -> list[ast.Import | ast.ImportFrom]:
    """Return an import of several names as one import for each. Any other node has none."""
    match node:
        case ast.Import(names):
            return [ast.copy_location(ast.Import([one]), node) for one in names]
        case ast.ImportFrom(module, names, level):
            return [ast.copy_location(ast.ImportFrom(module, [one], level), node) for one in names]
    return []


def modules_started_by(
    statement: Statement, paths: Iterable[str], in_functions: bool = False
) -> set[str]:
    """Return the `paths` that a statement imports or runs. Any folder may be on `sys.path`."""
    scopes = statement.scopes if in_functions else [statement.names]
    wanted = {script_run_by(statement)}
    for dotted in (name for scope in scopes for name in scope.imports):
        parts = dotted.split(".")
        for stem in ("/".join(parts[:end]) for end in range(1, len(parts) + 1)):
            wanted |= {f"{stem}.py", f"{stem}/__init__.py"}
    return {path for path in paths if any(f"/{path}".endswith(f"/{end}") for end in wanted if end)}


def script_run_by(statement: Statement) -> str:
    """Return the file that a statement passes to `%run`, or else ""."""
    name, line, _ = magic_of(statement.node)
    path = _file_in(line) if name == "run" else ""
    return path if not path or path.endswith((".py", ".ipynb")) else f"{path}.py"


def written_modules(statements: Iterable[Statement]) -> dict[str, str]:
    """Return the final text of each module that `%%writefile` cells write, by its path."""
    texts: dict[str, str] = {}
    for statement in statements:
        name, line, cell = magic_of(statement.node)
        if name in ("writefile", "file") and (path := _file_in(line)).endswith(".py"):
            appends = {"-a", "--append"} & set(line.split())
            texts[path] = texts.get(path, "") + cell if appends else cell
    return texts


def _file_in(line: str) -> str:
    with suppress(ValueError):
        return next((normpath(word) for word in shlex.split(line) if word[:1] != "-"), "")
    return ""
