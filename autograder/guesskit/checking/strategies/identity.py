"""Compute a strategy's digest, which changes when the strategy does and at no other time.

The digest covers the strategy's arguments, the source of the functions among them, and the values
that those functions use. It must be equal in every version of Python, and in a pack's copy of
checks.py, so it ignores layout, comments and docstrings. Do not change how it is computed, because
every course's drawn_cases.json has such digests as its keys.
"""

import ast
import dis
import json
import re
from collections.abc import Callable, Iterator
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType, UnionType
from typing import Any, Union, get_args, get_origin

from guesskit._util.digests import digest
from guesskit.checking.api.remote import GlobalName
from guesskit.checking.strategies.stand_in import Recipe
from guesskit.course import source
from guesskit.course.data_files import FILES
from guesskit.runtime import encoding

MARKER = "@mark_source"  # No code can use this global name for anything else.
_SOURCE = "__guesskit_source__"
_IGNORED = {"ctx", "kind", "returns"}
_GIVEN = "guesskit.given."


def with_marked_sources(tree: ast.Module) -> ast.Module:
    """Change a file so that each of its functions and classes carries a digest of its source."""
    _MarkSources().visit(tree)
    return tree


class _MarkSources(ast.NodeTransformer):
    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        marker = self._marker(node)
        self.generic_visit(node)
        return ast.copy_location(ast.Call(marker, [node], []), node)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.ClassDef) -> ast.AST:
        # The decorators are left out of the digest.
        decorators, node.decorator_list = node.decorator_list, []
        marker = self._marker(node)
        self.generic_visit(node)
        node.decorator_list = [*map(self.visit, decorators), marker]
        return node

    visit_ClassDef = visit_FunctionDef

    def _marker(self, node: ast.AST) -> ast.expr:
        marker = ast.Call(ast.Name(MARKER, ast.Load()), [ast.Constant(_source_digest(node))], [])
        for part in ast.walk(marker):
            ast.copy_location(part, node)
        return marker


def mark_source(text: str) -> Callable[[Any], Any]:
    """Return the decorator that a file with marked sources calls by the name `MARKER`."""

    def mark(made: Any) -> Any:
        setattr(made, _SOURCE, text)
        return made

    return mark


def is_from_checks(value: Any) -> bool:
    """Return whether a value is a function that was written in a checks.py."""
    return type(value) is FunctionType and _SOURCE in vars(value) and MARKER in value.__globals__


def strategy_digest(recipe: Recipe) -> str:
    return digest(json.dumps(_Describer(recipe.stored.checks_file).describe(recipe)), 16)


def _source_digest(node: ast.AST) -> str:
    return digest(json.dumps(_outline(node)), 16)


def _outline(node: Any) -> Any:
    """Return a syntax tree as lists, without the empty fields that differ between versions."""
    if isinstance(node, ast.JoinedStr):  # Some versions put empty texts among its parts.
        return ["f", *(_outline(one) for one in node.values if getattr(one, "value", one) != "")]
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = [(name, value) for name, value in ast.iter_fields(node) if name not in _IGNORED]
    kept = [[name, _outline(value)] for name, value in fields if value not in (None, [])]
    return [type(node).__name__, *sorted(kept)]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _without_address(value: object) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))


@lru_cache(maxsize=256)
def _globals_read(code: CodeType) -> frozenset[str]:
    own = (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    inner = (_globals_read(one) for one in code.co_consts if isinstance(one, CodeType))
    return frozenset(filter(str.isidentifier, own)).union(*inner)


class _Describer:
    """This turns a strategy, and all that it refers to, into data for JSON."""

    def __init__(self, checks_file: Path) -> None:
        self._stage = checks_file.parent
        self._open: list[int] = []  # These values are being described, and may contain themselves.

    def describe(self, value: Any) -> Any:
        if type(value) in encoding.ATOMS:
            return encoding.encode(value)
        if id(value) in self._open:
            return ["again", self._open.index(id(value))]
        self._open.append(id(value))
        parts = [self.describe(part) for part in self._parts(value)]
        self._open.pop()
        return sorted(parts, key=json.dumps) if type(value) in (set, frozenset) else parts

    def _parts(self, value: Any) -> Iterator[Any]:
        """Yield the parts that identify a value. No attribute of student code is looked up."""
        kind = type(value)
        if kind is Recipe:
            yield from ("hypothesis", *value.steps)
        elif issubclass(kind, list | tuple | set | frozenset | dict):
            yield kind.__name__
            yield from value.items() if issubclass(kind, dict) else value
        elif is_from_checks(value):
            yield from (vars(value)[_SOURCE], value.__defaults__, value.__kwdefaults__)
            names, scope = sorted(_globals_read(value.__code__)), value.__globals__
            yield from ((name, scope[name]) for name in names if name in scope)
            cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
            yield from ((name, cell.cell_contents) for name, cell in sorted(cells))
        elif issubclass(kind, type) and _SOURCE in vars(value):
            yield from (vars(value)[_SOURCE], *filter(is_from_checks, vars(value).values()))
        elif kind is ModuleType:
            yield from (value.__name__, *self._own_module(vars(value)))
        elif kind is partial:
            yield from (value.func, value.args, value.keywords)
        elif kind is re.Pattern:
            yield from (value.pattern, value.flags)
        elif issubclass(kind, Enum):
            yield from (kind, value.name)
        elif kind.__module__.startswith("guesskit.checking"):  # It is a fixture, like `reference`.
            yield vars(value).get("name") if isinstance(value, GlobalName) else None
        elif _SOURCE in vars(kind):
            yield from (kind, getattr(value, "__dict__", None))
        elif origin := get_origin(value):  # It is a type for `from_type`, such as `list[int]`.
            yield from (None if origin in (Union, UnionType) else origin, *get_args(value))
        elif callable(value) and hasattr(value, "__name__"):
            yield from self._function_parts(value)
        else:
            yield json.dumps(encoding.encode(value, refer=_without_address))

    def _function_parts(self, value: Any) -> Iterator[Any]:
        """Yield a library function's name. Its module's name may differ between versions."""
        yield value.__name__
        if is_from_checks(inner := getattr(value, "__wrapped__", None)):
            yield inner
        if type(value) in (MethodType, BuiltinMethodType):
            yield None if type(value.__self__) is ModuleType else value.__self__
        yield from self._own_module(getattr(value, "__globals__", {}))

    def _own_module(self, scope: dict[str, Any]) -> Iterator[Any]:
        """Yield a digest of a module's source, if the course gives that module to students.

        For a stage's given.py, also yield the values of its upper-case constants.
        """
        name = str(scope.get("__name__"))
        if name.startswith(_GIVEN):
            yield sorted((n, v) for n, v in scope.items() if n.isupper() and encoding.is_plain(v))
            path = self._stage.with_name(name.removeprefix(_GIVEN)) / "given.py"
        else:
            path = self._stage / FILES / f"{name}.py"
        if path.is_file():
            yield _source_digest(source.parse(path))
