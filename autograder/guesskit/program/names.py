"""Find what a statement does with global names, from its syntax tree.

The result is used to explain failures and to find where a game starts. It is only an estimate.
"""

import ast
import builtins
from collections.abc import Iterable
from dataclasses import dataclass, field

# Methods that change their object, and library functions that change an argument.
_MUTATORS = {"append", "extend", "insert", "pop", "popitem", "remove", "add", "discard", "update"}
_MUTATORS |= {"setdefault", "sort", "reverse", "clear", "appendleft", "popleft", "subtract"}
_CHANGE_ARGUMENTS = {"shuffle", "heappush", "heappop", "heapify", "insort", "setattr", "next"}
BUILT_IN = frozenset(vars(builtins))


@dataclass
class NameUsage:
    """The names that a statement or a function's body uses, sorted by what it does with them."""

    binds: set[str] = field(default_factory=set)  # assigned or deleted; "*" stands for any name
    reads: set[str] = field(default_factory=set)  # read while it runs
    changes: set[str] = field(default_factory=set)  # names whose objects it changes in place
    calls: set[str] = field(default_factory=set)  # the last part of each name that it calls
    attributes: set[str] = field(default_factory=set)  # the `b` in `a.b` or `from a import b`
    passes: set[tuple[str, str]] = field(default_factory=set)  # (function, argument)
    aliases: set[tuple[str, str]] = field(default_factory=set)  # names that may share an object
    imports: set[str] = field(default_factory=set)  # dotted names
    declared: set[str] = field(default_factory=set)  # names in a `global` statement
    functions: list["FunctionInfo"] = field(default_factory=list)  # defined in it, at any depth


@dataclass(frozen=True)
class FunctionInfo:
    """What is known about a function or a lambda without running it."""

    name: str
    owner: str  # its class, if it is a method
    line: int
    needs_arguments: bool
    changes_arguments: bool
    is_async: bool
    names: NameUsage  # the names in its body, without the local ones
    writes: set[str]  # the globals that it assigns or changes directly, not through an alias


def names_of(node: ast.stmt) -> NameUsage:
    return _Scope([node]).found


def normalize_name(name: str) -> str:
    """Return a spelling that is the same for `check_guess`, `checkGuess` and `CheckGuess`."""
    return name.replace("_", "").lower()


def with_aliases(names: Iterable[str], aliases: Iterable[tuple[str, str]]) -> set[str]:
    """Return these names, and every name that may share an object with one of them."""
    found, pairs = set(names), list(aliases)
    while more := {name for pair in pairs if found.intersection(pair) for name in pair} - found:
        found |= more
    return found


class _Scope:
    """Visits the nodes of one scope, and gathers their names in `found`."""

    def __init__(self, nodes: Iterable[ast.AST], owner: str = "") -> None:
        self.found, self._owner = NameUsage(), owner
        for node in nodes:
            self.visit(node)

    def visit(self, node: ast.AST) -> None:
        _VISITORS.get(type(node), _Scope.generic_visit)(self, node)

    def generic_visit(self, node: ast.AST) -> None:
        for name in node._fields:
            value = getattr(node, name, None)
            for inner in value if type(value) is list else (value,):
                if isinstance(inner, ast.AST) and inner._fields:
                    _VISITORS.get(type(inner), _Scope.generic_visit)(self, inner)

    def visit_Constant(self, node: ast.Constant) -> None:
        """Skip a constant, which has no names."""

    def visit_Name(self, node: ast.Name) -> None:
        (self.found.reads if isinstance(node.ctx, ast.Load) else self.found.binds).add(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        if isinstance(node, ast.Attribute):
            self.found.attributes.add(node.attr)
        if not isinstance(node.ctx, ast.Load):
            self.found.changes |= _roots(node)
        self.generic_visit(node)

    visit_Subscript = visit_Attribute

    def visit_Global(self, node: ast.Global) -> None:
        self.found.declared.update(node.names)

    def visit_Import(self, node: ast.Import) -> None:
        self.found.imports |= {alias.name for alias in node.names}
        self.found.binds |= {alias.asname or alias.name.partition(".")[0] for alias in node.names}

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            self.found.imports.add(f"{node.module or ''}.{alias.name}".lstrip("."))
            self.found.binds.add(alias.asname or alias.name)
            self.found.attributes.add(alias.name)
            self.found.aliases.add((alias.asname or alias.name, alias.name))

    def visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._add_aliases(target, _roots(node.value))
        self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.found.reads |= _roots(node.target)
        self.found.changes |= _roots(node.target)
        self.generic_visit(node)

    def visit_For(self, node: ast.For) -> None:
        sources = {inner.id for inner in ast.walk(node.iter) if isinstance(inner, ast.Name)}
        self._add_aliases(node.target, sources)
        self.generic_visit(node)

    def visit_ExceptHandler(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar) -> None:
        self.found.binds.update(filter(None, [node.name]))
        self.generic_visit(node)

    visit_MatchAs = visit_MatchStar = visit_ExceptHandler

    def visit_Call(self, node: ast.Call) -> None:
        called = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        receiver = _roots(node.func) if isinstance(node.func, ast.Attribute) else set()
        passed = set[str]().union(*map(_roots, [*node.args, *(k.value for k in node.keywords)]))
        self.found.calls.add(called)
        if called in _MUTATORS:
            self.found.changes |= receiver
            self.found.aliases |= {(holder, name) for holder in receiver for name in passed}
        elif called in _CHANGE_ARGUMENTS:
            self.found.changes |= passed
        elif called in ("exec", "globals"):
            self.found.binds.add("*")
        elif receiver or called not in BUILT_IN:
            self.found.passes |= {(called, name) for name in receiver | passed}
        self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.found.binds.add(node.name)
        for decorator in node.decorator_list:
            self.visit(ast.Call(decorator, [], []))
        self._add_function(node.name, node, node.body)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self._add_function("", node, [node.body])

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.found.binds.add(node.name)
        for part in (*node.decorator_list, *node.bases):
            self.visit(part)
        self._absorb(_Scope(node.body, node.name).found)

    def visit_ListComp(self, node: ast.expr) -> None:
        inner = _Scope(ast.iter_child_nodes(node)).found
        self.found.binds |= {n.target.id for n in ast.walk(node) if isinstance(n, ast.NamedExpr)}
        inner.reads -= inner.binds
        self._absorb(inner)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def _absorb(self, inner: NameUsage) -> None:
        """Add the names of an inner scope that runs at once: a class body or a comprehension."""
        for part in ("reads", "changes", "calls", "attributes", "passes", "imports"):
            getattr(self.found, part).update(getattr(inner, part))
        self.found.functions += inner.functions

    def _add_aliases(self, target: ast.expr, sources: set[str]) -> None:
        self.found.aliases |= {(name, other) for name in _roots(target) for other in sources}

    def _add_function(
        self,
        name: str,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda,
        body: Iterable[ast.AST],
    ) -> None:
        args = node.args
        for default in filter(None, [*args.defaults, *args.kw_defaults]):
            self.visit(default)
        positional = [*args.posonlyargs, *args.args]
        parameters = {a.arg for a in (*positional, *args.kwonlyargs, args.vararg, args.kwarg) if a}
        inner = _Scope(body).found
        local = (inner.binds | parameters) - inner.declared - {"*"}
        changed, writes = with_aliases(inner.changes, inner.aliases), inner.changes | inner.binds
        changes_arguments = bool(parameters & (changed | {passed for _, passed in inner.passes}))
        inner.changes = changed - local
        inner.passes = {pair for pair in inner.passes if pair[1] not in local}
        inner.binds -= local
        for scope in (inner, *(nested.names for nested in inner.functions)):
            scope.reads -= local - scope.declared
        needs_arguments = len(positional) - len(args.defaults) > bool(self._owner)
        is_async = isinstance(node, ast.AsyncFunctionDef)
        function = FunctionInfo(
            name,
            self._owner,
            node.lineno,
            needs_arguments,
            changes_arguments,
            is_async,
            inner,
            writes - local,
        )
        self.found.functions += [function, *inner.functions]


# This is quicker than `ast.NodeVisitor`, which looks a method up by its name for every node.
_VISITORS = {getattr(ast, n[6:]): f for n, f in vars(_Scope).items() if n.startswith("visit_")}


def _roots(node: ast.expr) -> set[str]:
    """Return the names whose objects an expression may refer to, such as `a` for `a.b[0]`."""
    match node:
        case ast.Name(name):
            return {name}
        case ast.Attribute(value) | ast.Subscript(value) | ast.Starred(value):
            return _roots(value)
        case ast.Call(ast.Attribute(value, "get" | "setdefault")):
            return _roots(value)
        case ast.Tuple(items) | ast.List(items) | ast.Dict(values=items):
            return set[str]().union(*map(_roots, items))
    return set()
