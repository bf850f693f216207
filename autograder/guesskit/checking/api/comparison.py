"""Compare a student's answer with the reference's, where either may hold objects or iterators.

An object's own `==` cannot be trusted, so objects are compared by their attributes, and iterators
by their items.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.handles import IteratorHandle, drain, is_handle, state_of
from guesskit.checking.api.link import Link
from guesskit.checking.api.values import SEQUENCES, IteratorItems, parts_of, same, show
from guesskit.runtime.encoding import ATOMS, Opaque

_ABSENT = Opaque("nothing")
_SPECIAL: dict[str, Callable[[Any], Any]] = {"__repr__": repr, "__iter__": iter}


@dataclass(frozen=True)
class Difference:
    """A difference is the part of an answer that does not match the reference's."""

    path: str  # It leads from the answer to the part, as `[1].x` does.
    got: Any
    expected: Any
    is_private: bool = False  # The student was free to name and use that attribute otherwise.

    def __str__(self) -> str:
        part = f"answer{self.path if len(self.path) < 80 else '...' + self.path[-60:]}"
        found = "is missing" if self.got is _ABSENT else f"is {show(self.got)}"
        return f"`{part}` {found}, and should be {show(self.expected)}."


def holds_objects(value: Any, iterators: bool = True) -> bool:
    """Tell whether a value has a handle in it. Iterators count only if `iterators` is True."""
    if type(value) in ATOMS or (type(value) is IteratorHandle and not iterators):
        return False
    kind, parts = parts_of(value)
    if kind in ("", "object"):
        return bool(kind)
    parts = parts.items() if kind == "dictionary" else parts
    are_atoms = ATOMS.issuperset(map(type, parts))
    return not are_atoms and any(holds_objects(part, iterators) for part in parts)


def with_items(value: Any) -> Any:
    """Return the value with each iterator in it replaced by the items that it gives."""
    if type(value) is IteratorHandle:
        return IteratorItems(map(with_items, drain(value)))
    if type(value) is dict:
        return {key: with_items(item) for key, item in value.items()}
    is_row = type(value) in (list, tuple) and not ATOMS.issuperset(map(type, value))
    return type(value)(map(with_items, value)) if is_row else value


class Comparison:
    """This compares a student's answers with the reference's, and objects by their attributes."""

    def __init__(self, link: Link, any_sequence: bool) -> None:
        self._link, self.any_sequence = link, any_sequence
        # Each part is fetched once, so that a pack has recorded all that any comparison needs.
        self._fields: dict[int, list[str]] = {}
        self._fetched: dict[tuple[int, str], tuple[Any, Any]] = {}

    @property
    def has_handles(self) -> bool:
        """Tell whether any answer may hold an object. If none does, comparing is far quicker."""
        return bool(self._link.remote.handles or self._link.reference.remote.handles)

    def difference(self, got: Any, expected: Any) -> Difference | None:
        """Return the first part in which two answers differ, or None if they agree."""
        if not self.has_handles:
            is_same = same(got, expected, any_sequence=self.any_sequence)
            return None if is_same else Difference("", got, expected)
        waiting, seen = [Difference("", got, expected)], set[tuple[int, int]]()
        while waiting:  # A linked list may be too long for recursion.
            pair = waiting.pop()
            if is_handle(pair.expected):
                if (key := (id(pair.got), id(pair.expected))) in seen:
                    continue
                seen.add(key)
            parts = self._parts(with_items(pair.got), with_items(pair.expected))
            if parts is None:
                return pair
            for step, *values in reversed(parts):
                is_private = pair.is_private or (step[:2] == "._" and step[:3] != ".__")
                waiting.append(Difference(pair.path + step, values[0], values[1], is_private))
        return None

    def _parts(self, got: Any, right: Any) -> list[tuple[str, Any, Any]] | None:
        """Return the pairs of parts that must agree, or None if the two differ as a whole."""
        if not holds_objects(right):
            return [] if same(got, right, any_sequence=self.any_sequence) else None
        (kind, own), (wanted, parts) = parts_of(got), parts_of(right)
        if wanted == "object":
            return self._attributes(got, right)
        is_like = kind == wanted or (self.any_sequence and {kind, wanted} <= {*SEQUENCES})
        if not is_like or len(own) != len(parts):
            return None
        if kind == "dictionary" and not holds_objects([*parts]):
            return [(f"[{show(key)}]", own.get(key, _ABSENT), parts[key]) for key in parts]
        if kind in ("dictionary", "set"):
            left, others = ([*(x if kind == "set" else x.items())] for x in (own, parts))
            for other in others:
                places = (n for n, one in enumerate(left) if not self.difference(one, other))
                if (place := next(places, None)) is None:
                    return None
                del left[place]
            return []
        return [(f"[{n}]", *pair) for n, pair in enumerate(zip(own, parts, strict=True))]

    def _attributes(self, got: Any, right: Any) -> list[tuple[str, Any, Any]] | None:
        if id(right) not in self._fields:
            self._fields[id(right)] = _fields_of(right)
        if not (names := self._fields[id(right)]):
            is_alike = is_handle(got) and state_of(got).description == state_of(right).description
            return [] if is_alike else None
        if not is_handle(got) and not (isinstance(got, tuple) and hasattr(got, "_fields")):
            return None
        return [(f".{n}", self._attribute(got, n), self._attribute(right, n)) for n in names]

    def _attribute(self, owner: Any, name: str) -> Any:
        if (key := (id(owner), name)) not in self._fetched:
            try:
                value = _SPECIAL[name](owner) if name in _SPECIAL else getattr(owner, name)
            except (AttributeError, TypeError):
                value = _ABSENT
            self._fetched[key] = value, owner  # The owner is kept so that its id stays its own.
        return self._fetched[key][0]


def _fields_of(right: Any) -> list[str]:
    if (names := state_of(right).remote.use("fields", "", right)) is None:
        raise GuesskitError(
            f"`agrees` has no way to compare the reference's answer, {state_of(right).description}."
            " Say what to compare with `on=`, as in `on=lambda answer: answer(3)`."
        )
    return list(names)
