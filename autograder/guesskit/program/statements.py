"""Split a cell into compiled statements, each with the global names that it reads and changes."""

import __future__

import ast
import dis
import hashlib
import inspect
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Literal

from guesskit.program.blank import is_blank
from guesskit.program.syntax import Broken, broken_by, parse_cell

_MUTATORS = {"append", "extend", "insert", "pop", "popitem", "remove", "add", "discard"}
_MUTATORS |= {"update", "setdefault", "sort", "reverse", "clear"}
_KEEP_ARGUMENTS = _MUTATORS | {"print", "display", "help", "check", "hint", "ready", "play_my"}
_READS = {dis.opmap["LOAD_GLOBAL"], dis.opmap["LOAD_NAME"]}
_WRITES = {dis.opmap["STORE_GLOBAL"], dis.opmap["STORE_NAME"]}
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]


@dataclass(frozen=True, eq=False)
class Statement:
    kind: Literal["import", "definition", "action"]
    code: CodeType
    line: int
    binds: frozenset[str]  # the names that it gives a value; "*" for `import *`
    reads: frozenset[str]  # now, or when a function in it is called
    changes: frozenset[str]  # likewise: objects changed in place, and `global` assignments
    functions: frozenset[str]  # those of `binds` that are written as functions
    blank: bool = False  # an untouched starter
    literal: str = ""  # of `NAME = 7`, the value as Python would write it

    @property
    def module(self) -> list[str]:
        """The parts of the dotted name that an import takes from. Else one empty part."""
        return self.code.co_names[0].split(".") if self.kind == "import" else [""]


def file_name(source: str) -> str:
    """What tracebacks call a cell. It depends on the text alone, so that a class shares cells."""
    digest = hashlib.blake2s(source.encode(errors="replace"), digest_size=8).hexdigest()
    return f"<cell {digest}>"


@lru_cache(maxsize=1024)
def read_cell(source: str) -> tuple[list[Statement], list[Broken]]:
    nodes, broken = parse_cell(source)
    name = file_name(source)
    statements = []
    for node in (part for whole in nodes for part in _split(whole)):
        try:
            statements.append(_statement(node, name))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            broken.append(broken_by(error, source.split("\n")[node.lineno - 1], node.lineno))
    return statements, broken


def _split(node: ast.stmt) -> Iterator[ast.stmt]:
    """Parts that can each fail, or be left out, alone."""
    match node:
        case ast.Import(names):
            yield from (ast.copy_location(ast.Import([alias]), node) for alias in names)
        case ast.ImportFrom(module, names, level):
            for alias in names:
                yield ast.copy_location(ast.ImportFrom(module, [alias], level), node)
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), body):
            yield from (part for inner in body for part in _split(inner))
        case _:
            yield node


def _statement(node: ast.stmt, name: str) -> Statement:
    # Annotations are never evaluated: a wrong one is no reason to lose a function.
    flags = __future__.annotations.compiler_flag
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code = compile(ast.Module([node], []), name, "exec", flags, dont_inherit=True)
    reads, binds = _global_names(code)
    changes: set[str] = set()
    for inner in _nested(code):
        inner_reads, inner_writes = _global_names(inner)
        reads |= inner_reads
        if inner.co_flags & inspect.CO_OPTIMIZED:  # a function, not a class body
            changes |= inner_writes
    changes |= _changed_in_place(node) & reads

    kind: Literal["import", "definition", "action"] = "action"
    functions, blank = set(), False
    match node:
        case ast.Import() | ast.ImportFrom():
            kind = "import"
            binds = binds or {"*"}
        case ast.FunctionDef(defined):
            kind, functions = "definition", {defined}
            blank = any(c.co_name == defined and is_blank(c) for c in _nested(code))
        case ast.ClassDef() | ast.AsyncFunctionDef():
            kind = "definition"
        case ast.Assign(value=ast.Lambda()):
            kind, functions = "definition", binds
        case ast.Assign(value=ast.Name() | ast.Attribute()):
            functions = binds
        case _:
            functions = binds & {inner.co_name for inner in _nested(code)}
    names = frozenset(binds), frozenset(reads), frozenset(changes), frozenset(functions)
    return Statement(kind, code, node.lineno, *names, blank, _literal(node))


def _literal(node: ast.stmt) -> str:
    match node:
        case ast.Assign([ast.Name(name)], value) if name.isupper():
            with suppress(ValueError, TypeError):
                return repr(ast.literal_eval(value))
    return ""


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _global_names(code: CodeType) -> tuple[set[str], set[str]]:
    """The global names that one code object reads, and writes. `dis` is 20 times slower."""
    reads, writes, high = set(), set(), 0
    for operation, low in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if operation in _READS:
            reads.add(code.co_names[(high | low) >> (operation == _LOAD_GLOBAL)])
        elif operation in _WRITES:
            writes.add(code.co_names[high | low])
        high = (high | low) << 8 if operation == dis.EXTENDED_ARG else 0
    return reads, writes


def _changed_in_place(statement: ast.stmt) -> set[str]:
    """Names whose object may change: `a[0] = 1`, `a.append(1)`, `a.setup()`, `shuffle(a)`."""
    changed: list[ast.expr] = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Subscript | ast.Attribute):
            if not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in _MUTATORS:
                changed.append(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            call = node.value
            if isinstance(call.func, ast.Attribute):
                changed.append(call.func)
            called = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
            if called not in _KEEP_ARGUMENTS:
                changed += call.args
    names = set()
    for target in changed:
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            names.add(target.id)
    return names
