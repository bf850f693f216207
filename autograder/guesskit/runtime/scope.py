"""Tell which running code is the student's, look at its variables, and put them back.

The student's code is the program itself, and the modules in its folder.
"""

import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import islice, takewhile
from types import FrameType, FunctionType, ModuleType
from typing import Any

Namespace = dict[str, Any]
Message = dict[str, Any]  # This is a request of the checks, a reply, or a part of one.
_ABSENT = object()
_HOLD_NOTHING = {str, int, float, bool, type(None), tuple, FunctionType, ModuleType}
_MOST_VARIABLES = 60
_MOST_ITEMS, _LONGEST = 10, 100


class StudentScope:
    def __init__(self, namespace: Namespace, folder: str = "") -> None:
        self.namespace, self.folder = namespace, folder
        self.scripts: list[Namespace] = []  # what `%run` has run
        self.last_preloaded = ""  # No module up to this one in `sys.modules` is the student's.
        self._modules: dict[str, Namespace] = {}
        self._modules_seen = 0

    def owns(self, names: Namespace) -> bool:
        """Whether these are the global names of a piece of the student's code."""
        if names is self.namespace:
            return True
        name, file = names.get("__name__"), names.get("__file__")
        if not (self.folder and type(name) is str and type(file) is str):
            return False
        if not (self.scripts or file.startswith(self.folder)):
            return False
        # A library is no module of the student's, even if its environment lies in the folder.
        top = self.folder + os.sep + name.partition(".")[0]
        is_module = file.startswith((f"{top}.py", top + os.sep)) and not name.startswith("guesskit")
        return is_module or any(names is script for script in self.scripts)

    def modules(self) -> dict[str, Namespace]:
        if self.folder and self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            # In a fork, merely looking at a module makes the system copy its pages of memory.
            names = list(takewhile(self.last_preloaded.__ne__, reversed(sys.modules)))
            loaded = ((n, getattr(sys.modules.get(n), "__dict__", {})) for n in reversed(names))
            self._modules = {n: v for n, v in loaded if v is not self.namespace and self.owns(v)}
        return self._modules

    def namespaces(self) -> list[Namespace]:
        return [self.namespace, *self.scripts, *self.modules().values()]

    def owns_type_of(self, value: object) -> bool:
        module = type(value).__module__
        is_own = module == "__main__" or module in self.modules()
        return is_own and type(getattr(value, "__dict__", 0)) is dict

    def forget_modules(self) -> None:
        for name in self.modules():
            sys.modules.pop(name, None)
        self._modules, self._modules_seen = {}, 0
        self.scripts.clear()


class GlobalsSnapshot:
    """The values of some global names, and the contents of those that are containers."""

    def __init__(self, scope: StudentScope, names: Collection[str]) -> None:
        self._home = scope
        self._values = [
            (namespace, name, namespace.get(name, _ABSENT))
            for namespace in scope.namespaces()
            for name in names
        ]
        self._contents: list[tuple[Any, Any]] = []
        self._attributes: list[tuple[type, str, object]] = []
        for _, _, value in self._values:
            if value is not _ABSENT and type(value) not in _HOLD_NOTHING:
                self._keep(value, depth=2)

    def _keep(self, value: object, depth: int) -> None:
        if isinstance(value, type) and value.__module__ in ("__main__", *self._home.modules()):
            for name, inner in vars(value).items():
                if type(inner) in (int, float, str, list, dict, set) and name[0] + name[-1] != "__":
                    self._attributes.append((value, name, inner))
                    self._keep(inner, 0)
        held = vars(value) if self._home.owns_type_of(value) else value
        if isinstance(held, list | dict | set):
            self._contents.append((held, held.copy()))
            if depth and isinstance(held, dict) and len(held) < _MOST_VARIABLES:
                for inner in held.values():
                    self._keep(inner, depth - 1)

    def restore(self) -> None:
        for namespace, name, value in self._values:
            if value is _ABSENT:
                namespace.pop(name, None)
            else:
                namespace[name] = value
        for owner, name, value in self._attributes:
            if vars(owner).get(name) is not value:
                setattr(owner, name, value)
        for held, content in self._contents:
            held.clear()
            (held.extend if isinstance(held, list) else held.update)(content)


def visible_variables(
    scope: StudentScope, frames: list[FrameType], global_names: Collection[str]
) -> dict[str, str]:
    """The small plain values that running functions can see, as text, by name.

    A string stands in quotes, to tell "18" from 18. Nothing in it is escaped, as it is searched.
    """
    scopes = [dict(f.f_locals) for f in frames[:5] if f.f_locals is not f.f_globals]
    for namespace in scope.namespaces():
        scopes.append({name: namespace[name] for name in global_names if name in namespace})
    for value in [
        v for variables in scopes for v in variables.values() if type(v) not in _HOLD_NOTHING
    ]:
        held = vars(value) if scope.owns_type_of(value) else value
        if type(held) is dict and len(held) < _MOST_VARIABLES:
            scopes.append(held)
    seen: dict[str, str] = {}
    for variables in scopes:
        for name, value in variables.items():
            if len(seen) < _MOST_VARIABLES and type(name) is str and _is_small(value):
                seen.setdefault(name, f'"{value}"' if type(value) is str else str(value))
    return seen


def safe_repr(value: Any, scope: StudentScope, depth: int = 2) -> str:
    """A value as short Python source. No code of the student's is run for it."""
    kind = type(value)
    if kind is str:
        return json.dumps(value[:60] + "..." * (len(value) > 60), ensure_ascii=False)
    if kind in (bool, float, range, type(None)) or (kind is int and abs(value) < 10**30):
        return repr(value)
    if kind in (list, tuple, set, frozenset, dict, Counter, defaultdict):
        is_mapping, most = isinstance(value, dict), _MOST_ITEMS if depth else 0
        items = [
            ": ".join(
                safe_repr(part, scope, depth - 1) for part in (item if is_mapping else [item])
            )
            for item in islice(value.items() if is_mapping else value, most)
        ]
        while len(items) > 1 and sum(map(len, items)) > _LONGEST:
            items.pop()
        items += [f"... {len(value):,} in all"] * (len(value) > len(items))
        ends = "[]" if kind is list else "()" if kind is tuple else "{}"
        text = ends[0] + ", ".join(items) + "," * (kind is tuple and len(value) == 1) + ends[1]
        return "set()" if kind is set and not value else text
    if depth and scope.owns_type_of(value):
        parts = (f"{k}={safe_repr(v, scope, depth - 1)}" for k, v in islice(vars(value).items(), 6))
        return f"{kind.__name__}({', '.join(parts)})"
    return f"<a {kind.__name__}>"


def _is_small(value: Any) -> bool:
    if type(value) in (list, tuple):
        return len(value) <= 12 and all(type(v) in (int, str) and _is_small(v) for v in value)
    if type(value) is str:
        return len(value) <= 80
    return type(value) is int and abs(value) < 10**12
