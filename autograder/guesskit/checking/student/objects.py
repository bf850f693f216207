"""Objects and iterators, made fit to compare without asking them whether they are right."""

from contextlib import suppress
from typing import Any

from guesskit.checking.student.handles import IteratorHandle, drained, held, is_handle
from guesskit.runtime.wire import Opaque

_MOST_DEPTH = 6


def as_data(value: Any, keep: bool = False) -> Any:
    """An iterator as a list. Unless it is to `keep` them, other objects as what equals nothing."""
    if type(value) is IteratorHandle:
        return as_data(drained(value), keep)
    if is_handle(value):
        return value if keep else Opaque(held(value).description)
    if type(value) in (list, tuple):
        return type(value)(as_data(item, keep) for item in value)
    if type(value) is dict:
        return {key: as_data(item, keep) for key, item in value.items()}
    return value


def holds_objects(value: Any) -> bool:
    if type(value) is dict:
        return holds_objects(list(value.values()))
    return any(map(holds_objects, value)) if type(value) in (list, tuple) else is_handle(value)


def attributes_like(got: Any, right: Any, depth: int = _MOST_DEPTH) -> tuple[Any, Any]:
    """Both, with each of the reference's objects and its counterpart as their public attributes."""
    if is_handle(right) and is_handle(got) and depth:
        names = held(right).asker.use("fields", "", right)
        theirs = {}
        for name in names:
            with suppress(AttributeError):
                theirs[name] = getattr(got, name)
        if names:
            return attributes_like(
                theirs, {name: getattr(right, name) for name in names}, depth - 1
            )
    if type(right) is dict and type(got) is dict and got.keys() == right.keys():
        pairs = {key: attributes_like(got[key], right[key], depth) for key in right}
        return {key: pair[0] for key, pair in pairs.items()}, {k: p[1] for k, p in pairs.items()}
    if type(right) in (list, tuple) and type(got) in (list, tuple) and len(got) == len(right):
        items = [attributes_like(*pair, depth) for pair in zip(got, right, strict=True)]
        return [pair[0] for pair in items], [pair[1] for pair in items]
    return as_data(got), as_data(right)
