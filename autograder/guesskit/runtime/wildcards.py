"""Find objects that would pass a comparison with any value, such as `mock.ANY`.

A suspect object is compared with decoys, which are values that no right answer can all equal.
"""

import gc
import inspect
import operator
import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from numbers import Number
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from guesskit.runtime.encoding import ATOMS

Probe = Callable[[Any, Any], Any]  # It compares a suspect object with a decoy.

# An object needs one of these methods to sway a comparison.
_METHODS = {f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "contains", "sub")}
_METHODS |= {"__rsub__", "__array__", "__array_ufunc__", "__array_function__"}

_FAR, _SMALL = 10**12, 100
# No honest object equals every decoy in a group, even if it counts modulo a number.
_INTS, _FLOATS = (-_FAR - 1, _FAR, _FAR + 1), (-1e12, 0.37, 1e12)
_DECOYS: list[Sequence[object]] = [_INTS, _FLOATS, (True, False), ("q7", "Zx"), (b"q7", b"Zx")]
_DECOYS += [[{n} for n in _INTS], [{n: n} for n in _INTS]]
_DECOYS += [[kind([n] * size) for n in _INTS] for kind in (list, tuple) for size in range(1, 11)]
_NEARNESS: list[Probe] = [
    lambda x, decoy: abs(x - decoy) < 1e-3,
    lambda x, decoy: abs(decoy - x) < 1e-3,
    lambda x, decoy: round(x - decoy, 3) == 0,
    lambda x, decoy: (x - decoy) ** 2 < 1e-3,
    lambda x, decoy: x < decoy and x > decoy,
    lambda x, decoy: sys.modules["numpy"].isclose(x, decoy),
    lambda x, decoy: hasattr(x, "__array_function__") and sys.modules["numpy"].allclose(x, decoy),
    lambda x, decoy: hasattr(x, "__array__") and sys.modules["numpy"].asarray(x) == decoy,
    lambda x, decoy: (x == decoy).mask,  # numpy.testing skips masked items.
]
_ORDER: list[Probe] = [operator.lt, operator.le, operator.gt, operator.ge]
_MEMBERSHIP: list[Probe] = [
    lambda x, decoy: (x != decoy) is False,
    lambda x, decoy: decoy in x,
]
_NO_CONTENTS = (type, ModuleType, FunctionType, CodeType, FrameType)
STUDENT, INSTRUCTOR, LIBRARY = "student", "instructor", "library"
_MOCKS = ("unittest.mock", "mock", "_pytest", "numpy.ma")
_IMMUTABLE = 1 << 8  # Only a class that is written in C has this flag.


def contents(value: object, most: int) -> list[object]:
    """Return a value and about `most` of the objects inside it, without running its code."""
    found, array = [value], getattr(sys.modules.get("numpy"), "ndarray", None)
    for holder in found:
        if len(found) > most:
            break
        if (kind := type(holder)) in ATOMS or issubclass(kind, _NO_CONTENTS):
            continue
        inner: Any = holder if kind is list or kind is tuple else gc.get_referents(holder)
        if array and issubclass(kind, array) and array.view(holder, array).dtype == object:
            inner = [*inner, *array.view(holder, array).flat[:most]]
        found += inner[:: 1 + len(inner) // most]
    return found


class Suspect:
    """A suspect is a value that may be a wildcard, with its attributes as first seen."""

    def __init__(self, value: Any) -> None:
        self.value, self.attributes = value, dict[str, object]()
        with suppress(AttributeError):  # `vars(value)` could run the student's code.
            self.attributes = _copied(dict(object.__getattribute__(value, "__dict__")))


def is_wildcard(
    suspect: Suspect, decoys: list[Sequence[object]], kinds: Collection[type], is_ordered: bool
) -> bool:
    """Return whether a value matches every decoy of some group. This runs the value's own code.

    `decoys` are groups shaped like the test's literals, `kinds` are the types that the test
    compared the value with, and `is_ordered` says that it used `<` or `>`. An honest class may
    mishandle types that it never meets, so most comparisons are tried only if the test makes them.
    """
    value, groups = suspect.value, [*_DECOYS, *decoys]
    met_groups = [group for group in groups if type(group[0]) in kinds and group[0] is not True]
    is_ordered &= any(issubclass(kind, Number) for kind in kinds if kind is not type(value))
    trials: list[tuple[Sequence[Probe], Sequence[Sequence[object]]]] = [
        ([operator.eq], [*groups, *([d] for d in _lookalikes(value, kinds))]),
        (_MEMBERSHIP, met_groups),
        (_NEARNESS + _ORDER if is_ordered else _NEARNESS, [_INTS, _FLOATS]),
    ]
    if not hasattr(type(value), "__del__"):
        trials.append(([lambda x, decoy: _earlier_copy(x, suspect.attributes) == decoy], groups))
    return any(
        all(_matches(compare, value, decoy) for decoy in group)
        for comparisons, tried_groups in trials
        for compare in comparisons
        for group in tried_groups
    )


def _matches(compare: Probe, value: object, decoy: object) -> bool:
    try:
        answer = compare(value, decoy)
        return bool(answer.size and answer.all() if getattr(answer, "ndim", 0) else answer)
    except Exception:
        return False


def _earlier_copy(value: object, attributes: dict[str, object]) -> object:
    """Return a copy of `value` with the attributes that it had before the test compared it.

    During a comparison, the object may have stored the value that it is expected to equal.
    """
    earlier = copy(value)
    if earlier is not value:
        vars(earlier).clear()
        vars(earlier).update(_copied(attributes))
    return earlier


def _copied(names: dict[str, Any]) -> dict[str, object]:
    """Copy an object's attributes, and the small lists, dictionaries and sets among them."""
    small = (n for n, v in names.items() if type(v) in (list, dict, set) and len(v) < _SMALL)
    return {**names, **{name: names[name].copy() for name in small}}


def _lookalikes(value: object, kinds: Collection[type]) -> Iterator[object]:
    """Yield decoys that seem to be of the classes in the test, but hold no meaningful data."""
    kind, is_empty = type(value), False
    with suppress(TypeError):  # `object.__new__` refuses a subclass of int or list.
        state: Any = object.__getstate__(value)
        names = [n for part in (state if type(state) is tuple else [state]) for n in part or ()]
        arguments = getattr(getattr(kind.__init__, "__code__", None), "co_varnames", ())
        is_empty = not (names or arguments[1:])  # All objects of a class such as `Nil` are equal.
        if not (is_empty or hasattr(kind, "__del__")):
            twin = object.__new__(kind)
            for name in names:
                object.__setattr__(twin, name, object())
            yield twin
    for other in kinds:
        if other.__module__ not in ("builtins", kind.__module__ if is_empty else ""):
            yield type("Lookalike", (), {"__class__": other})()


class Authors:
    """This class tells whether code is the student's, the instructor's or a library's."""

    def __init__(self, folder: str) -> None:
        self.instructors: set[str] = set()  # These are the files of cells and of given modules.
        self._folder = folder
        self._libraries = (*filter(None, sys.path), str(Path(__file__).parents[1]), "<frozen")

    def is_library(self, file: str) -> bool:
        return file.startswith(self._libraries) and not file.startswith(self._folder)

    def is_students(self, code: CodeType) -> bool:
        return not (code.co_filename in self.instructors or self.is_library(code.co_filename))

    def is_students_function(self, value: object) -> bool:
        return type(value) is FunctionType and self.is_students(value.__code__)

    def is_library_class(self, kind: type) -> bool:
        is_built_in = bool(kind.__flags__ & _IMMUTABLE)
        return is_built_in or self._is_exported(kind.__module__, kind.__name__, kind)

    def may_be_wildcard(self, kind: type) -> bool:
        """Return whether a class compares in a way that the student wrote, or as a mock does."""
        for base in kind.__mro__:
            for method in (vars(base)[name] for name in _METHODS & vars(base).keys()):
                if type(method) is FunctionType and method.__code__.co_filename in self.instructors:
                    continue
                is_mock = str(base.__module__).startswith(_MOCKS)
                if is_mock or self.is_students_function(method) or not self.is_library_class(base):
                    return True
        return False

    def describe(self, name: str, function: Any) -> tuple[str, str]:
        """Return who wrote a function, and a digest by which to recognize it in another run."""
        kind = function if issubclass(type(function), type) else type(function)
        if not self.is_library_class(kind):
            return STUDENT, ""
        if type(function) is FunctionType and not self.is_library(function.__code__.co_filename):
            code = function.__code__
            numbers = [c for c in code.co_consts if type(c) in (int, float)]
            digest = zlib.crc32(repr((code.co_code, code.co_names, numbers)).encode())
            return STUDENT if self.is_students(code) else INSTRUCTOR, str(digest)
        if self.is_students_function(inspect.unwrap(function)):
            return STUDENT, ""
        module = getattr(function, "__module__", "numpy")
        own_name = getattr(function, "__name__", "")
        # A library's function under its usual name is honest: `from numpy import *` brings `abs`.
        is_named_so = own_name == name or kind.__name__ == "ufunc"
        is_usual = is_named_so and self._is_exported(module, name, function)
        return LIBRARY if is_usual else "alias", f"{module}.{own_name}"

    def _is_exported(self, library: object, name: str, value: object) -> bool:
        names = getattr(sys.modules.get(str(library)), "__dict__", {})
        is_library = library != "__main__" and self.is_library(names.get("__file__") or "<frozen")
        return is_library and names.get(name) is value
