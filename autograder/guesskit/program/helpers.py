"""Follow the names in an exercise's code to the helpers, aliases and imports behind them."""

import ast
import re
import sys
from collections.abc import Collection
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec

from guesskit.course.source import DEFINITIONS, FUNCTIONS
from guesskit.program.names import BUILT_IN, names_of
from guesskit.program.program import Program
from guesskit.program.statements import Statement, read_cell, script_run_by, single_imports
from guesskit.program.syntax import BLOCKS

CodePart = tuple[Statement, ast.AST]
Chain = tuple[str, ...]  # `np.linalg.norm` is ("np", "linalg", "norm").

_SAFE_PACKAGES = {"numpy", "scipy", "pandas", "sympy", "matplotlib", "pylab"}
_WELL_KNOWN = BUILT_IN | sys.stdlib_module_names | _SAFE_PACKAGES
# Importing one of these does something: it prints, opens a window or starts a program.
_NOT_SAFE = re.compile(r"^(this|antigravity|idlelib|turtledemo)\b|(^|\.)_|test|setup|backends")


class HelperSearch:
    """Collect the helpers, aliases and imports that the code in `start` depends on.

    `parts` holds `start` and the code it reaches. `unsure` holds star imports it may rely on.
    """

    def __init__(
        self,
        program: Program,
        start: list[CodePart],
        given: Collection[str],
        skipped: Collection[str],
    ) -> None:
        """Follow the names in `start`, except the instructor's `given` modules and `skipped`."""
        self.parts, self.unsure = list(start), list[CodePart]()
        self.shadowed: set[str] = set()  # The student has redefined these well-known names.
        self._given, self._skipped = given, skipped
        self._files = {path: read_cell(cell.source)[0] for path, cell in program.modules.items()}
        self._files[""] = program.statements
        self._followed: dict[object, bool] = {}
        for statement, node in start:
            file = next(path for path in ("", *self._files) if statement in self._files[path])
            self._follow_names_in(file, statement, node)

    def _add(self, file: str, statement: Statement, node: ast.AST) -> None:
        if file not in self._given and (statement, node) not in self.parts:
            self.parts.append((statement, node))
            self._follow_names_in(file, statement, node)

    def _follow_names_in(self, file: str, statement: Statement, node: ast.AST) -> None:
        inner = list(ast.walk(node))
        called = {_chain(n.func) for n in inner if isinstance(n, ast.Call)}
        bases = {n.value for n in inner if isinstance(n, ast.Attribute)}
        imports = [one for n in inner for one in single_imports(n)]
        # A function looks its names up when it is called, and any other statement does so at once.
        end = None if statement.names.functions else self._files[file].index(statement)
        for chain in sorted({_chain(n) for n in inner if n not in bases} - {()}):
            if local := [one for one in imports if chain[0] in names_of(one).binds]:
                self._follow_import(local[-1], chain, chain in called)
            elif chain[0] in statement.reads:
                self._follow(file, chain, chain in called, end)
        if isinstance(statement.node, ast.ClassDef) and node is not statement.node:
            mentioned = {getattr(n, "id", None) or getattr(n, "attr", "") for n in inner}
            for method in statement.node.body:
                if isinstance(method, FUNCTIONS) and method.name in mentioned:
                    self._add(file, statement, method)

    def _follow(self, file: str, chain: Chain, is_called: bool, end: int | None = None) -> bool:
        """Add the last statement before `end` that binds a name. Return whether there is one."""
        if (key := (file, chain, is_called, end)) in self._followed or chain[0] in self._skipped:
            return self._followed.get(key, True)
        self._followed[key], stars = False, list[CodePart]()
        statements = reversed(self._files[file][:end])
        self._followed[key] = any(self._binds(file, s, chain, is_called, stars) for s in statements)
        if len(stars) == 1 and not self._followed[key] and chain[0] not in BUILT_IN:
            self._add(file, *stars.pop())  # Nothing else can have bound the name.
        self.unsure += stars
        return self._followed[key]

    def _binds(
        self, file: str, statement: Statement, chain: Chain, is_called: bool, stars: list[CodePart]
    ) -> bool:
        """Add the parts of a statement that bind a name. Put doubtful star imports in `stars`."""
        name, script = chain[0], self._path_of(script_run_by(statement).removesuffix(".py"))
        is_bound = bool(script) and self._follow(script, chain, is_called)
        for node in _at_top_level(statement) if statement.binds & {name, "*"} else ():
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                path = self._path_of(module := node.module or "")
                exports = () if path else _exports(module)
                if exports is None:
                    stars.append((statement, node))
                elif name in exports or (path and self._follow(path, chain, is_called)):
                    if name in BUILT_IN and not path:  # `sum` rarely means NumPy's `sum`.
                        stars.append((statement, node))
                    else:
                        self._add(file, statement, node)
                    is_bound = True
            elif name not in names_of(node).binds:
                continue
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._add(file, statement, node)
                self._follow_import(node, chain, is_called)
                is_bound = True
            else:
                self.shadowed |= {name} & _WELL_KNOWN
                if _is_code(node) or (is_called and len(chain) == 1):
                    self._add(file, statement, node)
                if isinstance(node, ast.Assign) and chain[1:] and (other := _chain(node.value)):
                    end = self._files[file].index(statement)
                    self._follow(file, (*other, *chain[1:]), is_called, end)
                is_bound = True
        return is_bound or name in statement.binds

    def _follow_import(
        self, node: ast.Import | ast.ImportFrom, chain: Chain, is_called: bool
    ) -> None:
        """Follow an imported name into its module, if the student wrote that module."""
        [alias], package = node.names, getattr(node, "module", None) or ""
        is_plain = isinstance(node, ast.Import) and not alias.asname
        imported = chain[:1] if is_plain else alias.name.split(".")
        words = [*filter(None, package.split(".")), *imported, *chain[1:]]
        for cut in reversed(range(1, len(words))):
            if path := self._path_of("/".join(words[:cut])):
                self._follow(path, tuple(words[cut:]), is_called)
                return

    def _path_of(self, module: str) -> str:
        """Return the path of the student's own module of this name, or ""."""
        ends = tuple(f"/{module.replace('.', '/')}{end}" for end in (".py", "/__init__.py", ""))
        return next((p for p in self._files if module and f"/{p}".endswith(ends)), "")


def _chain(node: ast.AST) -> Chain:
    """Return the parts of a dotted name, or nothing if the expression is not one."""
    match node:
        case ast.Name(name, ast.Load()):
            return (name,)
        case ast.Attribute(owner, name) if start := _chain(owner):
            return (*start, name)
        case ast.Subscript(owner):
            return _chain(owner)
    return ()


def _is_code(node: ast.stmt) -> bool:
    """Return whether a statement binds a function, a class or a module, as opposed to data."""
    names = names_of(node)
    is_alias = isinstance(getattr(node, "value", None), ast.Name | ast.Attribute)
    imports = names.calls & {"import_module", "__import__"}
    defines = isinstance(getattr(node, "value", node), (*DEFINITIONS, ast.Lambda))
    return is_alias or defines or bool(imports)


@lru_cache(maxsize=1024)
def _at_top_level(statement: Statement) -> list[ast.stmt]:
    """Flatten a statement into simple statements and definitions, entering blocks such as `if`."""
    found: list[ast.stmt] = []
    waiting: list[ast.AST] = [statement.node]
    for node in waiting:
        inner = [n for n in ast.iter_child_nodes(node) if isinstance(n, BLOCKS)]
        if inner and not isinstance(node, DEFINITIONS):
            waiting += inner
        elif isinstance(node, ast.stmt):
            found += single_imports(node) or [node]
    return found


@cache
def _exports(module: str) -> Collection[str] | None:
    """Return the names that `from module import *` binds, if it is safe to find out."""
    top = module.partition(".")[0]
    if _NOT_SAFE.search(module) or not (top in sys.stdlib_module_names or top in _SAFE_PACKAGES):
        return None
    try:
        # A file of that name may lie in the working folder.
        origin = getattr(find_spec(top), "origin", None) or ""
        if not re.search(rf"^(built-in|frozen|{re.escape(sys.base_prefix)})|-packages", origin):
            return None
        names = vars(import_module(module))
    except Exception:  # It may be missing, or need a display.
        return None
    return set(names.get("__all__") or (name for name in names if name[0] != "_"))
