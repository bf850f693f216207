"""Look at a student's variables, and put the global ones back as they were."""

from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

_ABSENT = object()
_MOST_VARIABLES = 60


def reachable_names(namespace: dict[str, Any], name: str) -> set[str]:
    """The names that a function mentions, and those that the functions among them mention."""
    names: set[str] = set()
    waiting = [name]
    while waiting:
        current = waiting.pop()
        if current not in names:
            names.add(current)
            for function in _functions_of(namespace.get(current), namespace):
                waiting += _mentioned(function.__code__)
    return names


def _functions_of(value: object, namespace: dict[str, Any]) -> list[FunctionType]:
    members = [value]
    if isinstance(value, type) or _is_students_object(value):
        members += vars(value if isinstance(value, type) else type(value)).values()
    members += [getattr(m, "__wrapped__", None) for m in members if callable(m)]
    return [m for m in members if isinstance(m, FunctionType) and m.__globals__ is namespace]


def _mentioned(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _mentioned(constant)


def _is_students_object(value: object) -> bool:
    return type(value).__module__ == "__main__" and type(getattr(value, "__dict__", 0)) is dict


class Snapshot:
    """The values of some global names, and the contents of those that are containers."""

    def __init__(self, namespace: dict[str, Any], names: Iterable[str]) -> None:
        self._namespace = namespace
        self._values = {name: namespace.get(name, _ABSENT) for name in names}
        self._contents: list[tuple[Any, Any]] = []
        for value in self._values.values():
            self._keep(value, depth=2)

    def _keep(self, value: object, depth: int) -> None:
        held = vars(value) if _is_students_object(value) else value
        if isinstance(held, list | dict | set):
            self._contents.append((held, held.copy()))
            if depth and isinstance(held, dict) and len(held) < _MOST_VARIABLES:
                for inner in held.values():
                    self._keep(inner, depth - 1)

    def restore(self) -> None:
        for name, value in self._values.items():
            if value is _ABSENT:
                self._namespace.pop(name, None)
            else:
                self._namespace[name] = value
        for held, content in self._contents:
            held.clear()
            (held.extend if isinstance(held, list) else held.update)(content)


def peek(frames: list[FrameType], global_names: Iterable[str]) -> dict[str, str]:
    """The small plain values that running functions can see, as text, by name.

    A string stands in quotes, to tell "18" from 18. Nothing in it is escaped, as it is searched.
    """
    if not frames:
        return {}
    scopes = [dict(frame.f_locals) for frame in frames[:5]]
    scopes.append({name: frames[0].f_globals.get(name) for name in sorted(global_names)})
    for value in [value for scope in scopes for value in scope.values()]:
        held = vars(value) if _is_students_object(value) else value
        if type(held) is dict and len(held) < _MOST_VARIABLES:
            scopes.append(held)
    seen: dict[str, str] = {}
    for scope in scopes:
        for name, value in scope.items():
            if len(seen) < _MOST_VARIABLES and type(name) is str and _is_small(value):
                seen.setdefault(name, f'"{value}"' if type(value) is str else str(value))
    return seen


def _is_small(value: Any) -> bool:
    if type(value) in (list, tuple):
        return len(value) <= 12 and all(type(v) in (int, str) and _is_small(v) for v in value)
    if type(value) is str:
        return len(value) <= 80
    return type(value) is int and abs(value) < 10**12
