"""Work out which statements of a program depend on which, through their global names."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property

from guesskit.program.names import BUILT_IN, FunctionInfo, NameUsage, with_aliases
from guesskit.program.statements import Statement, modules_started_by, script_run_by

_LOOKS_UP_BY_TEXT = {"globals", "eval", "exec", "vars", "locals"}
INPUT_NAMES = {"input", "getpass", "stdin"}
_BINDING_MAGICS = {"run", "reset", "reset_selective", "xdel", "store", "pylab"}


class NameGraph:
    """The dependencies among a program's names. Those in the student's modules count too."""

    def __init__(self, statements: list[Statement], modules: dict[str, list[Statement]]) -> None:
        self._modules = modules
        self._in_modules = {name for part in modules.values() for s in part for name in s.binds}
        self.statements = statements + [s for part in modules.values() for s in part]
        self._functions: dict[str, list[FunctionInfo]] = defaultdict(list)  # by the name to call
        self._aliases = {pair for s in self.statements for pair in s.names.aliases}
        for statement in self.statements:
            for function in statement.names.functions:
                callers = {function.name} if function.name else statement.binds
                for name in {function.owner} if function.name == "__init__" else callers:
                    self._functions[name].append(function)
        self.bound = {name for statement in self.statements for name in statement.binds}
        self._immutable = self.bound.difference(
            *(s.binds for s in self.statements if not _binds_immutable(s))
        )
        self.effects, self.asks = cache(self._effects), cache(self._asks)
        self.involved, self._needed_for = cache(self._involved), cache(self._direct_needs)

    @cached_property
    def _affecting(self) -> dict[str, list[Statement]]:
        """Map each name to the statements that affect that name.

        The map is built on demand, because many graphs are only asked which names they bind.
        """
        found = defaultdict(list)
        for statement in self.statements:
            for name in self.effects(statement):
                found[name].append(statement)
        return found

    def affecting(self, names: Iterable[str]) -> set[Statement]:
        """Return the statements that may bind or change any of these names."""
        return {statement for name in names for statement in self._affecting.get(name, ())}

    def reads(self, statement: Statement) -> set[str]:
        """Return the names that a statement reads, counting those in the student's modules."""
        if not self._in_modules:
            return statement.reads
        return statement.reads.union(*(s.attributes & self._in_modules for s in statement.scopes))

    def with_dependencies(self, names: Iterable[str], stop_at: Collection[str] = ()) -> set[str]:
        """Return these names, and every name that their values may depend on.

        The dependencies of the names in `stop_at` are not followed.
        """
        return closure([*names, "*"], lambda n: () if n in stop_at else self._needed_for(n))

    def called_by(self, statement: Statement) -> set[str]:
        """Return the names that a statement may call, directly or indirectly."""
        names = statement.names
        handed_on = {name for called, name in names.passes if called not in self._functions}
        handed_on |= {name for _, name in names.passes} & self._functions.keys()
        return self.called_from(names.calls | handed_on | (names.attributes & INPUT_NAMES))

    def called_from(self, names: Iterable[str]) -> set[str]:
        """Return these functions' names, and every name that a call of them may reach."""

        def mentioned_in(name: str) -> Iterable[str]:
            scopes = [function.names for function in self._functions.get(name, ())]
            same = {other for alias, other in self._aliases if alias == name}
            return same.union(*(s.reads | s.calls | (s.attributes & INPUT_NAMES) for s in scopes))

        return closure(names, mentioned_in)

    def function_asks(self, name: str) -> bool:
        """Return whether a call of this function may ask for input."""
        return bool(self.called_from([name]) & INPUT_NAMES)

    def direct_effects(self, statement: Statement) -> set[str]:
        """Return the names that a statement binds or changes, with aliases of the changed ones.

        What the functions that it calls may change is left out.
        """
        return statement.binds | self._with_aliases(statement.names.changes)

    def _direct_needs(self, name: str) -> Collection[str]:
        if name in _LOOKS_UP_BY_TEXT:
            return self._affecting
        # Playing a game touches many names, but does not make them depend on each other.
        sources = [s for s in self._affecting.get(name, ()) if not self._is_play(s)]
        return set[str]().union(*map(self.reads, sources))

    def _involved(self, name: str) -> frozenset[str]:
        return frozenset(self.with_dependencies([name]))

    def _effects(self, statement: Statement) -> set[str]:
        """Return the names that running a statement may bind or change. "*" means any name."""
        if statement.magic in _BINDING_MAGICS:
            return {"*"}
        names = statement.names
        if not (names.calls or names.changes or names.attributes):  # Most definitions end here.
            return names.binds
        called = self.called_by(statement)
        scopes = [names, *(f.names for n in called for f in self._functions.get(n, ()))]
        changed = set[str]().union(*map(self._changed, scopes))
        # Code that reads a file may depend on any other code that has opened one.
        return self._with_aliases(changed).union(
            called & {"open"}, *(scope.binds for scope in scopes)
        )

    def _changed(self, scope: NameUsage) -> set[str]:
        def may_change(called: str) -> bool:
            return any(function.changes_arguments for function in self._functions.get(called, ()))

        return scope.changes | {name for called, name in scope.passes if may_change(called)}

    def _with_aliases(self, changed: set[str]) -> set[str]:
        """Return the mutable names among `changed`, and the names that share their objects."""
        if not (changed := changed - self._immutable):
            return changed
        unshared = self._immutable | (BUILT_IN - self.bound)
        return with_aliases(changed, (pair for pair in self._aliases if unshared.isdisjoint(pair)))

    def _asks(self, statement: Statement) -> bool:
        """Return whether running a statement may ask for input."""
        paths = modules_started_by(statement, self._modules) if self._modules else ()
        started = [s for path in paths for s in self._modules[path]]
        started = [s for s in started if script_run_by(statement) or not s.is_main_only]
        return any(self.called_by(s) & INPUT_NAMES for s in (statement, *started))

    def _is_play(self, statement: Statement) -> bool:
        return not isinstance(statement.node, ast.Assign) and self.asks(statement)


def _binds_immutable(statement: Statement) -> bool:
    """Return whether a statement binds a constant, a function or a module."""
    match statement.node:
        case ast.Assign(value=ast.Constant()) | ast.FunctionDef() | ast.Import():
            return True
    return False


def closure(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    """Return the `start` names, and all that can be reached from them by repeating `step`."""
    found, waiting = set[str](), list(start)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += step(name)
    return found
