"""Let a check use an object that stays in the student's process, through a handle.

A student's object can claim to equal anything, so comparing a handle with a plain value never
passes. A check that means to test that comparison calls the method: `money.__eq__(5)`.
"""

import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.values import Described, show
from guesskit.runtime import encoding
from guesskit.runtime.objects import MAX_DRAINED

if TYPE_CHECKING:
    from guesskit.checking.api.remote import RemoteCode

_ENDLESS = "It gives too many items, or never ends."
_MAX_TAKEN = 20_000  # A check may take this many of an iterator's items one at a time.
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


@dataclass
class HandleState:
    """This holds what a check knows of an object, because a handle forwards its attributes."""

    remote: "RemoteCode"
    process: int  # This many processes had been lost when the object was made.
    number: int
    kind: str  # The kind is "class", "iterator" or "object".
    description: str
    label: str = ""  # Messages refer to the object by this text.
    is_made: bool = False  # The check made it from a class, and so knows that it is an object.
    taken: int = 0
    drained: list[Any] | None = None  # An iterator gave these when it was asked for all its items.
    rest: deque[Any] | None = None  # The check has not yet taken these of the drained items.
    error: Exception | None = None  # The iterator raised this as it was drained.


def state_of(handle: "Handle") -> HandleState:
    return object.__getattribute__(handle, "_guesskit_state")  # type: ignore[no-any-return]


def is_handle(value: object) -> bool:
    return issubclass(type(value), Handle)


def source_of(value: object) -> str:
    """Write a value for a message. A handle is written as the code that made it."""
    return (is_handle(value) and state_of(value).label) or show(value)  # type: ignore[arg-type]


class Handle(Described):
    """A handle forwards attributes, calls and operators to an object in the student's process."""

    __slots__ = ("_guesskit_state",)

    def __init__(self, state: HandleState) -> None:
        object.__setattr__(self, "_guesskit_state", state)

    def _guesskit_description(self) -> str:
        return state_of(self).description

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__" or name.startswith("_guesskit"):
            return object.__getattribute__(self, name)
        if name.startswith(_NOT_FORWARDED) or _is_describing():
            raise AttributeError(name)
        return state_of(self).remote.use("getattr", f"{source_of(self)}.{name}", self, name)

    def __setattr__(self, name: str, value: object) -> None:
        text = f"{source_of(self)}.{name} = {source_of(value)}"
        state_of(self).remote.use("setattr", text, self, name, value)

    def __delattr__(self, name: str) -> None:
        state_of(self).remote.use("delattr", f"del {source_of(self)}.{name}", self, name)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        remote = state_of(self).remote
        text = remote.format_call(source_of(self), arguments, named)
        return remote.use("call", text, self, *arguments, **named)

    def __repr__(self) -> str:
        return show(self) if _is_describing() else str(_ask(self, "repr", "repr({})"))

    def __str__(self) -> str:
        return show(self) if _is_describing() else str(_ask(self, "str", "str({})"))

    def __len__(self) -> int:
        if _is_describing():
            raise TypeError
        # `list(handle)` reserves this many places, so a huge length could exhaust the memory.
        return min(int(_ask(self, "len", "len({})")), 100 * encoding.MAX_ITEMS)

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
        return self.__enter__()  # Like every attribute, this is the object's own.

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        bases = kind.__mro__ if kind else ()
        built_in = next((base for base in bases if base.__module__ == "builtins"), None)
        return self.__exit__(built_in, None, None)

    def __new__(cls, *state: Any) -> "Handle":
        if len(state) != 1:  # Python is making a class with a handle for its base.
            raise GuesskitError(
                "A check cannot subclass student code. Ask students for the subclass."
            )
        return super().__new__(cls)

    def __instancecheck__(self, value: object) -> bool:
        return is_handle(value) and bool(_ask(value, "isinstance", "isinstance({}, {})", self))

    def __subclasscheck__(self, kind: object) -> bool:
        return is_handle(kind) and bool(_ask(kind, "issubclass", "issubclass({}, {})", self))


class IteratorHandle(Handle):
    """This handle stands for an iterator, and fetches its items one by one.

    It can also act as a list, but only in an exercise whose reference returns iterators too.
    """

    __slots__ = ()

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        state = state_of(self)
        if state.rest is not None:
            if state.rest:
                return state.rest.popleft()
            raise state.error or StopIteration
        state.taken += 1
        if state.taken > _MAX_TAKEN:
            reason = f"It has given {_MAX_TAKEN:,} items, and does not end."
            state.remote.refuse(source_of(self), reason)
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


def drain(iterator: Any) -> list[Any]:
    """Return all that an iterator has left, or the first `MAX_DRAINED` items of an endless one."""
    state = state_of(iterator)
    if state.rest is None:
        state.rest = deque()
        try:
            items = _ask(iterator, "drain", "list({})")
        except Exception as error:  # `list` hides a TypeError from `len`, so `next` raises it.
            state.error = error
        else:
            if type(items) is not list:
                state.remote.refuse(source_of(iterator), _ENDLESS)
            state.drained, state.rest = items, deque(items)
    if state.error:
        raise state.error
    return list(state.drained or ())


def _all_of(iterator: Any) -> list[Any]:
    if len(items := drain(iterator)) >= MAX_DRAINED:
        state_of(iterator).remote.refuse(source_of(iterator), _ENDLESS)
    return items


def _as_a_list(iterator: Any) -> list[Any]:
    if not state_of(iterator).remote.link.lists_iterators:
        raise TypeError("it is a generator, which has no length and no indexes")
    return _all_of(iterator)


def _is_describing() -> bool:
    """Tell whether the handle's caller is pytest or a library that only wants to show it."""
    return str(sys._getframe(2).f_globals.get("__name__")).startswith(_DESCRIBERS)


def _ask(handle: Any, action: str, form: str, *others: Any) -> Any:
    """Perform an action on a handle. `form` writes it as source, with `{}` for each operand."""
    text = form.format(*map(source_of, (handle, *others)))
    return state_of(handle).remote.use(action, text, handle, *others)


def _equality(handle: Handle, action: str, other: object) -> Any:
    """Compare a handle with `==` or `!=`. A student's object never equals a plain value."""
    state, form = state_of(handle), "{} == {}" if action == "eq" else "{} != {}"
    if _is_describing():
        return (handle is other) == (action == "eq")
    if is_handle(other) and state_of(other).remote is state.remote:  # type: ignore[arg-type]
        return _ask(handle, action, form, other)
    if state.kind == "iterator" and state.remote.link.lists_iterators:
        theirs = _all_of(other) if type(other) is IteratorHandle else other
        return (_all_of(handle) == theirs) == (action == "eq")
    is_asked = state.is_made and not is_handle(other) and _is_data(other)
    if is_asked and bool(_ask(handle, action, form, other)) == (action == "eq"):
        _refuse_plain(handle, form.format(source_of(handle), show(other)), action)
    return action == "ne"


def _is_data(value: object) -> bool:
    return "opaque" not in repr(encoding.encode(value))


def _refuse_plain(handle: Handle, text: str, method: str) -> NoReturn:
    reason = f"It is {state_of(handle).description}, where the check needs a plain value."
    state_of(handle).remote.refuse(text, reason, f"To test just that, call its `__{method}__`.")


def _operator(action: str, sign: str, method: str) -> Callable[[Handle, Any], Any]:
    """Return a handle's method for a binary operator.

    With a plain value as the other operand, the result must be an object too, because a plain
    result such as 0 from `answer - 5` would be the student's to make up.
    """
    is_reflected = method == f"r{action}"

    def operate(handle: Handle, other: Any) -> Any:
        left, right = (other, handle) if is_reflected else (handle, other)
        state, text = state_of(handle), f"{source_of(left)} {sign} {source_of(right)}"
        if not is_handle(other) and (action in _ORDER or not state.is_made):
            _refuse_plain(handle, text, method)
        result = state.remote.use(action, text, left, right)
        if is_handle(result):
            state_of(result).is_made |= state.is_made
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
