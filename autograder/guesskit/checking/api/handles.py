"""A handle stands in a check for an object that stays in the student's process.

The object's own answer to "are you this value?" is the student's to make up, so a comparison with a
plain value never passes. A check that means to test it calls the method: `money.__eq__(5)`. For the
same reason, `Comparison` compares objects by their attributes and iterators by their items.
"""

import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.values import SEQUENCES, Described, IteratorItems, parts_of, same, show
from guesskit.runtime import encoding
from guesskit.runtime.encoding import ATOMS, Opaque
from guesskit.runtime.objects import MOST_DRAINED

if TYPE_CHECKING:
    from guesskit.checking.api.remote import RemoteCode

_ENDLESS = "It gives too many items, or never ends."
_MOST_TAKEN = 20_000  # items of one iterator, one at a time
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
_ARITHMETIC |= {"pow": "**", "matmul": "@", "and": "&", "or": "|", "xor": "^"}
_ARITHMETIC |= {"lshift": "<<", "rshift": ">>"}
_ORDER = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FORMS = {"neg": "-{}", "pos": "+{}", "invert": "~{}", "getitem": "{}[{}]", "delitem": "del {}[{}]"}
_FORMS |= {"setitem": "{}[{}] = {}", "abs": "abs({})", "format": "format({}, {})"}
_FORMS |= {name: f"{name}({{}})" for name in ("int", "float", "bool", "reversed", "dir")}
_NOT_FORWARDED = ("__array", "_pytest", "__wrapped__", "__mro_entries__")
# These modules look at a value only to describe it, which must run no student code.
_OF_PYTEST = ("_io", "_code", "assertion", "python_api", "approx", "compat")
_DESCRIBERS = ("reprlib", "pprint", "dataclasses", *(f"_pytest.{name}" for name in _OF_PYTEST))
_ABSENT = Opaque("nothing")
_SPECIAL: dict[str, Callable[[Any], Any]] = {"__repr__": repr, "__iter__": iter}


@dataclass
class HandleState:
    asker: "RemoteCode"
    number: int
    kind: str  # "class", "iterator" or "object"
    description: str
    process: int
    label: str = ""  # how a message spells it
    is_made: bool = False  # the check made it from a class, and so knows that it is an object
    taken: int = 0
    rest: deque[Any] | None = None  # of an iterator, once all of it has been taken
    drained: list[Any] | None = None
    error: Exception | None = None


def state_of(handle: "Handle") -> HandleState:
    return object.__getattribute__(handle, "_guesskit_held")  # type: ignore[no-any-return]


def is_handle(value: object) -> bool:
    return issubclass(type(value), Handle)


def source_of(value: object) -> str:
    return (is_handle(value) and state_of(value).label) or show(value)  # type: ignore[arg-type]


class Handle(Described):
    __slots__ = ("_guesskit_held",)

    def __init__(self, about: HandleState) -> None:
        object.__setattr__(self, "_guesskit_held", about)

    def _guesskit_description(self) -> str:
        return state_of(self).description

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__" or name.startswith("_guesskit"):
            return object.__getattribute__(self, name)
        if name.startswith(_NOT_FORWARDED) or _is_describing():
            raise AttributeError(name)
        return state_of(self).asker.use("getattr", f"{source_of(self)}.{name}", self, name)

    def __setattr__(self, name: str, value: object) -> None:
        state_of(self).asker.use(
            "setattr", f"{source_of(self)}.{name} = {source_of(value)}", self, name, value
        )

    def __delattr__(self, name: str) -> None:
        state_of(self).asker.use("delattr", f"del {source_of(self)}.{name}", self, name)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return state_of(self).asker.call(self, source_of(self), arguments, named)

    def __repr__(self) -> str:
        return show(self) if _is_describing() else str(_ask(self, "repr", "repr({})"))

    def __str__(self) -> str:
        return show(self) if _is_describing() else str(_ask(self, "str", "str({})"))

    def __len__(self) -> int:
        if _is_describing():
            raise TypeError
        return min(
            int(_ask(self, "len", "len({})")), 100 * encoding.MOST_ITEMS
        )  # `list` makes room

    def __iter__(self) -> Any:
        if _is_describing():
            raise TypeError
        return _ask(self, "iter", "iter({})")

    def __round__(self, *digits: int) -> Any:
        return _ask(self, "round", "round({})", *digits)

    def __eq__(self, other: object) -> Any:
        return _equality(self, "eq", other)

    def __ne__(self, other: object) -> Any:
        return _equality(self, "ne", other)

    def __hash__(self) -> int:
        return int(_ask(self, "hash", "hash({})"))

    def __contains__(self, item: object) -> bool:
        if state_of(self).is_made or is_handle(item):
            return bool(_ask(self, "contains", "{1} in {0}", item))
        return any(own == item for own in self)

    def __enter__(self) -> Any:
        return self.__enter__()  # the object's own, as every attribute is

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        bases = kind.__mro__ if kind else ()
        built_in = next((base for base in bases if base.__module__ == "builtins"), None)
        return self.__exit__(built_in, None, None)

    def __new__(cls, *about: Any) -> "Handle":
        if len(about) != 1:  # Python is making a class with a handle for its base
            raise GuesskitError(
                "A check cannot subclass student code. Ask students for the subclass."
            )
        return super().__new__(cls)

    def __instancecheck__(self, value: object) -> bool:
        return is_handle(value) and bool(_ask(value, "isinstance", "isinstance({}, {})", self))

    def __subclasscheck__(self, kind: object) -> bool:
        return is_handle(kind) and bool(_ask(kind, "issubclass", "issubclass({}, {})", self))


class IteratorHandle(Handle):
    """Stands for an iterator in the student's process, and fetches its items one by one.

    The handle acts as a list only where the reference gives one too.
    """

    __slots__ = ()

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        about = state_of(self)
        if about.rest is not None:
            if about.rest:
                return about.rest.popleft()
            raise about.error or StopIteration
        about.taken += 1
        if about.taken > _MOST_TAKEN:
            reason = f"It has given {_MOST_TAKEN:,} items, and does not end."
            about.asker.refuse(source_of(self), reason)
        return _ask(self, "next", "next({})")

    def __length_hint__(self) -> int:
        """Fetch all the items at once and count them. `list()` calls this before iterating."""
        return 0 if _is_describing() else len(_all_of(self))

    def __len__(self) -> int:
        if _is_describing():
            raise TypeError
        return len(_as_a_list(self))

    def __getitem__(self, index: Any) -> Any:
        return _as_a_list(self)[index]

    def __bool__(self) -> bool:
        return True


def drained(iterator: Any) -> list[Any]:
    """Return all that an iterator has left, or the first very many items of an endless one."""
    about = state_of(iterator)
    if about.rest is None:
        about.rest = deque()
        try:
            items = _ask(iterator, "drain", "list({})")
        except Exception as error:  # `list` overlooks a TypeError from `len`, but not from `next`
            about.error = error
        else:
            if type(items) is not list:
                about.asker.refuse(source_of(iterator), _ENDLESS)
            about.drained, about.rest = items, deque(items)
    if about.error:
        raise about.error
    return list(about.drained or ())


def _all_of(iterator: Any) -> list[Any]:
    if len(items := drained(iterator)) >= MOST_DRAINED:
        state_of(iterator).asker.refuse(source_of(iterator), _ENDLESS)
    return items


def _as_a_list(iterator: Any) -> list[Any]:
    if not state_of(iterator).asker.link.lists_iterators:
        raise TypeError("it is a generator, which has no length and no indexes")
    return _all_of(iterator)


def _is_describing() -> bool:
    return str(sys._getframe(2).f_globals.get("__name__")).startswith(_DESCRIBERS)


def _ask(handle: Any, action: str, form: str, *others: Any) -> Any:
    text = form.format(*map(source_of, (handle, *others)))
    return state_of(handle).asker.use(action, text, handle, *others)


def _equality(handle: Handle, action: str, other: object) -> Any:
    about, form = state_of(handle), "{} == {}" if action == "eq" else "{} != {}"
    if _is_describing():
        return (handle is other) == (action == "eq")
    if is_handle(other) and state_of(other).asker is about.asker:  # type: ignore[arg-type]
        return _ask(handle, action, form, other)
    if about.kind == "iterator" and about.asker.link.lists_iterators:
        theirs = _all_of(other) if type(other) is IteratorHandle else other
        return (_all_of(handle) == theirs) == (action == "eq")
    is_asked = about.is_made and not is_handle(other) and _is_data(other)
    if is_asked and bool(_ask(handle, action, form, other)) == (action == "eq"):
        _refuse_plain(handle, form.format(source_of(handle), show(other)), action)
    return action == "ne"


def _is_data(value: object) -> bool:
    return "opaque" not in repr(encoding.encode(value))


def _refuse_plain(handle: Handle, text: str, method: str) -> NoReturn:
    reason = f"It is {state_of(handle).description}, whose own word on a plain value is not taken."
    state_of(handle).asker.refuse(text, reason, f"To test just that, call its `__{method}__`.")


def _operator(action: str, sign: str, method: str) -> Callable[[Handle, Any], Any]:
    is_reflected = method == f"r{action}"

    def operate(handle: Handle, other: Any) -> Any:
        left, right = (other, handle) if is_reflected else (handle, other)
        about, text = state_of(handle), f"{source_of(left)} {sign} {source_of(right)}"
        if not is_handle(other) and (action in _ORDER or not about.is_made):
            _refuse_plain(handle, text, method)
        result = about.asker.use(action, text, left, right)
        if is_handle(result):
            state_of(result).is_made |= about.is_made
        elif not is_handle(other):
            _refuse_plain(handle, text, method)
        return result

    return operate


def _forwarded(action: str, form: str) -> Callable[..., Any]:
    return lambda handle, *others: _ask(handle, action, form, *others)


for _action, _sign in (_ARITHMETIC | _ORDER).items():
    setattr(Handle, f"__{_action}__", _operator(_action, _sign, _action))
for _action, _sign in _ARITHMETIC.items():
    setattr(Handle, f"__r{_action}__", _operator(_action, _sign, f"r{_action}"))
    setattr(Handle, f"__i{_action}__", _operator(f"i{_action}", f"{_sign}=", f"i{_action}"))
for _action, _form in _FORMS.items():
    setattr(Handle, f"__{_action}__", _forwarded(_action, _form))


@dataclass(frozen=True)
class Difference:
    path: str  # from the answer to the part that differs, such as `[1].x`
    got: Any
    expected: Any
    is_private: bool = False  # the student was free to name and use that attribute otherwise

    def __str__(self) -> str:
        part = f"answer{self.path if len(self.path) < 80 else '...' + self.path[-60:]}"
        found = "is missing" if self.got is _ABSENT else f"is {show(self.got)}"
        return f"`{part}` {found}, and should be {show(self.expected)}."


def holds_objects(value: Any, iterators: bool = True) -> bool:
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
        return IteratorItems(map(with_items, drained(value)))
    if type(value) is dict:
        return {key: with_items(item) for key, item in value.items()}
    is_row = type(value) in (list, tuple) and not ATOMS.issuperset(map(type, value))
    return type(value)(map(with_items, value)) if is_row else value


class Comparison:
    """Compares a student's objects with the reference's, by the attributes of the latter."""

    def __init__(self, any_sequence: bool) -> None:
        self.any_sequence = any_sequence
        # Each is fetched once, so that a pack has recorded all that any comparison needs.
        self._objects: dict[int, Any] = {}
        self._fields = cache(lambda key: _fields_of(self._objects[key]))
        self._attribute = cache(lambda key, name: _attribute_of(self._objects[key], name))

    def difference(self, got: Any, expected: Any) -> Difference | None:
        if type(got) in ATOMS and type(expected) in ATOMS:
            return None if same(got, expected) else Difference("", got, expected)
        waiting, seen = [Difference("", got, expected)], set[tuple[int, int]]()
        while waiting:  # a loop, because a linked list may be too long for recursion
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
        self._objects |= {id(got): got, id(right): right}
        names = self._fields(id(right))
        if not names:
            is_alike = is_handle(got) and state_of(got).description == state_of(right).description
            return [] if is_alike else None
        if not is_handle(got) and not (isinstance(got, tuple) and hasattr(got, "_fields")):
            return None
        return [
            (f".{n}", self._attribute(id(got), n), self._attribute(id(right), n)) for n in names
        ]


def _fields_of(right: Any) -> list[str]:
    if (names := state_of(right).asker.use("fields", "", right)) is None:
        raise GuesskitError(
            f"`agrees` has no way to compare the reference's answer, {state_of(right).description}."
            " Say what to compare with `on=`, as in `on=lambda answer: answer(3)`."
        )
    return list(names)


def _attribute_of(value: Any, name: str) -> Any:
    try:
        return _SPECIAL[name](value) if name in _SPECIAL else getattr(value, name)
    except (AttributeError, TypeError):
        return _ABSENT
