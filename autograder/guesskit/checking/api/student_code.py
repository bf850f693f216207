"""The `student` and `reference` fixtures give a check access to that code's global names."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, TypeVar

from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.handles import is_handle, state_of
from guesskit.checking.api.link import Link
from guesskit.checking.api.programs import StudentProgram
from guesskit.checking.api.values import show
from guesskit.results.records import Evidence

T = TypeVar("T")


class StudentCode:
    """`student.get_hint` is the student's function, class or variable of that name."""

    _link: Link

    def __init__(self, link: Link) -> None:
        vars(self)["_link"] = link

    def __repr__(self) -> str:
        return "student"

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Return `make()`. The exercise's rules share the result, so it is made once per key."""
        return self._link.once(key, make)

    def __contains__(self, name: str) -> bool:
        return bool(self._link.remote.use("has", name, name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_pytest")):
            raise AttributeError(name)
        return _look_up(self._link, name)

    def __setattr__(self, name: str, value: object) -> None:
        """Set one of the student's global variables until the rule ends."""
        self._link.remote.use("bind", name, name, value)

    def __delattr__(self, name: str) -> None:
        """Do nothing. `monkeypatch` calls this to undo itself, but ending the rule does that."""


class Reference:
    """`reference.get_hint` is the solution's function. A pack has only its recorded answers."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def __repr__(self) -> str:
        return "reference"

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_pytest")):
            raise AttributeError(name)
        return _look_up(self._link.reference, name)


def _look_up(link: Link, name: str) -> Any:
    """Return the function, program or value that a name stands for in the linked code."""
    link.asked_for.add(name)
    kind = next((e.kind for e in link.stage.exercises if e.name == name), None)
    if kind == "function":
        return StudentFunction(link, name)
    if kind == "program" or (kind is None and name == PurePosixPath(link.stage.file).stem):
        return StudentProgram(link, name)
    found = link.remote.use("look_up", name, name, kind == "class")
    if isinstance(found, list) and not found:  # The reply is [] for a function, else [value].
        return StudentFunction(link, name)
    with link.reading_reply(Evidence(name), fatal=True):
        [value] = found
    if is_handle(value):
        state_of(value).label = name
    if not isinstance(value, type) and not (is_handle(value) and state_of(value).kind == "class"):
        story = "\n".join([*link.test.earlier_calls, name])
        link.test.show(Evidence(story, [("is", show(value))]), value)
    return value
