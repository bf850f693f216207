"""Tell which running code is the student's, and read, save and restore its variables.

The student's code is the program itself, the scripts that it runs and the modules in its folder.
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
_ABSENT = object()
_OPAQUE_TYPES = {str, int, float, bool, type(None), tuple, FunctionType, ModuleType}
_MAX_VARIABLES, _MAX_ITEMS, _MAX_TEXT, _MAX_LIST_TEXT = 60, 10, 60, 100
_quoted = json.JSONEncoder(ensure_ascii=False).encode


class StudentScope:
    """A scope holds the global variables of the student's program, scripts and modules."""

    def __init__(self, namespace: Namespace, folder: str = "") -> None:
        self.namespace, self.folder = namespace, folder
        self.scripts: list[Namespace] = []  # These are the globals of the files that `%run` ran.
        self.last_preloaded = ""  # No module up to this one in `sys.modules` is the student's.
        self._modules: dict[str, Namespace] = {}
        self._modules_seen = 0

    def owns(self, names: Namespace) -> bool:
        """Return whether `names` are the global variables of some part of the student's code."""
        if names is self.namespace:
            return True
        name, file = names.get("__name__"), names.get("__file__")
        if not (self.folder and type(name) is str and type(file) is str):
            return False
        if not (self.scripts or file.startswith(self.folder)):
            return False
        # A library is not the student's, even if its virtual environment is inside the folder.
        top = self.folder + os.sep + name.partition(".")[0]
        is_module = file.startswith((f"{top}.py", top + os.sep)) and not name.startswith("guesskit")
        return is_module or any(names is script for script in self.scripts)

    def modules(self) -> dict[str, Namespace]:
        """Return the global variables of each imported module that is the student's, by name."""
        if self.folder and self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            # Skip preloaded modules: in a forked process, touching one copies its memory pages.
            names = list(takewhile(self.last_preloaded.__ne__, reversed(sys.modules)))
            loaded = ((n, getattr(sys.modules.get(n), "__dict__", {})) for n in reversed(names))
            self._modules = {n: v for n, v in loaded if v is not self.namespace and self.owns(v)}
        return self._modules

    def namespaces(self) -> list[Namespace]:
        return [self.namespace, *self.scripts, *self.modules().values()]

    def owns_type_of(self, value: object) -> bool:
        """Return whether the value is an instance of a student's class and has a `__dict__`."""
        module = type(value).__module__
        is_own = module == "__main__" or module in self.modules()
        return is_own and type(getattr(value, "__dict__", 0)) is dict

    def forget_modules(self) -> None:
        """Unload the student's modules, so that the next import runs them again."""
        for name in self.modules():
            sys.modules.pop(name, None)
        self._modules, self._modules_seen = {}, 0
        self.scripts.clear()


class GlobalsSnapshot:
    """A snapshot saves some global variables and their contents, so that they can be restored."""

    def __init__(self, scope: StudentScope, names: Collection[str]) -> None:
        self._scope = scope
        self._values = [
            (n, name, n.get(name, _ABSENT)) for n in scope.namespaces() for name in names
        ]
        self._contents: list[tuple[Any, Any]] = []
        self._class_attributes: list[tuple[type, str, object]] = []
        for _, _, value in self._values:
            if value is not _ABSENT and type(value) not in _OPAQUE_TYPES:
                self._save_contents(value, depth=2)

    def _save_contents(self, value: object, depth: int) -> None:
        if isinstance(value, type) and value.__module__ in ("__main__", *self._scope.modules()):
            for name, inner in vars(value).items():
                if type(inner) in (int, float, str, list, dict, set) and name[0] + name[-1] != "__":
                    self._class_attributes.append((value, name, inner))
                    self._save_contents(inner, 0)
        container = vars(value) if self._scope.owns_type_of(value) else value
        if isinstance(container, list | dict | set):
            self._contents.append((container, container.copy()))
            if depth and isinstance(container, dict) and len(container) < _MAX_VARIABLES:
                for inner in container.values():
                    self._save_contents(inner, depth - 1)

    def restore(self) -> None:
        for namespace, name, value in self._values:
            if value is _ABSENT:
                namespace.pop(name, None)
            else:
                namespace[name] = value
        for owner, name, value in self._class_attributes:
            if vars(owner).get(name) is not value:
                setattr(owner, name, value)
        for container, saved in self._contents:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(saved)


def visible_variables(
    scope: StudentScope, frames: list[FrameType], global_names: Collection[str]
) -> dict[str, str]:
    """Return the small values that the running functions can see, as text, by variable name.

    A string is quoted, to tell "18" from 18. It is not escaped, because checks search the text.
    """
    tables = [dict(f.f_locals) for f in frames[:5] if f.f_locals is not f.f_globals]
    for namespace in scope.namespaces():
        tables.append({name: namespace[name] for name in global_names if name in namespace})
    for value in [v for table in tables for v in table.values() if type(v) not in _OPAQUE_TYPES]:
        inner = vars(value) if scope.owns_type_of(value) else value
        if type(inner) is dict and len(inner) < _MAX_VARIABLES:
            tables.append(inner)
    found: dict[str, str] = {}
    for table in tables:
        for name, value in table.items():
            if len(found) < _MAX_VARIABLES and type(name) is str and _is_small(value):
                found.setdefault(name, f'"{value}"' if type(value) is str else str(value))
    return found


def _is_small(value: Any) -> bool:
    if type(value) in (list, tuple):
        return len(value) <= 12 and all(type(v) in (int, str) and _is_small(v) for v in value)
    return (type(value) is str and len(value) <= 80) or (type(value) is int and abs(value) < 10**12)


def safe_repr(value: Any, scope: StudentScope, depth: int = 2) -> str:
    """Return a value as short Python source, without running any of the student's methods."""
    kind = type(value)
    if kind is str:
        text = f"{value[:_MAX_TEXT]}..." if len(value) > _MAX_TEXT else value
        return _quoted(text)
    if kind in (bool, float, range, type(None)) or (kind is int and abs(value) < 10**30):
        return repr(value)
    if kind is set and not value:
        return "set()"
    if kind in (list, tuple, set, frozenset, dict, Counter, defaultdict):
        entries = value.items() if isinstance(value, dict) else zip(value)
        items, room = list[str](), _MAX_LIST_TEXT
        for entry in islice(entries, _MAX_ITEMS if depth else 0):
            item = ": ".join([safe_repr(part, scope, depth - 1) for part in entry])
            if (room := room - len(item)) < 0 and items:
                break
            items.append(item)
        if len(value) > len(items):
            items.append(f"... {len(value):,} in all")
        text = ", ".join(items)
        if kind is tuple:
            return f"({text},)" if len(value) == 1 else f"({text})"
        return f"[{text}]" if kind is list else f"{{{text}}}"
    if depth and scope.owns_type_of(value):
        parts = (f"{k}={safe_repr(v, scope, depth - 1)}" for k, v in islice(vars(value).items(), 6))
        return f"{kind.__name__}({', '.join(parts)})"
    return f"<a {kind.__name__}>"
