"""The rules for which copy of a student's work counts, in the order in which they apply.

They hold within a download, across downloads, and in a learner's own folder.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Protocol, TypeVar


@dataclass(frozen=True)
class Stamp:
    """What the LMS says of when something was handed in. A file's own time never counts."""

    time: datetime | None
    serial: tuple[int, ...]
    name: str = ""  # the one that the student gave the file, if it is known


class Answers(Protocol):
    @property
    def is_real_work(self) -> bool:
        """It is more than an untouched starter."""


class Attempt(Protocol):
    @property
    def stamp(self) -> Stamp: ...

    @property
    def content(self) -> Hashable:
        """Equal for two attempts with the same code."""


class Saved(Protocol):
    """A file in a learner's folder."""

    @property
    def written(self) -> frozenset[str]: ...

    @property
    def has_its_name(self) -> bool: ...

    @property
    def saved(self) -> float: ...


T = TypeVar("T")
AnswersT = TypeVar("AnswersT", bound=Answers)
AttemptT = TypeVar("AttemptT", bound=Attempt)
SavedT = TypeVar("SavedT", bound=Saved)


@dataclass(frozen=True)
class Graded(Generic[T]):
    copy: T
    scores: tuple[float, ...]  # by exercise
    damaged: bool = False
    answers: tuple[str, ...] = ()  # that a person is yet to mark

    @property
    def total(self) -> float:
        return round(sum(self.scores), 2)


def real_work(copies: Iterable[AnswersT]) -> list[AnswersT]:
    """Real work comes before a starter, however late the starter is."""
    return [copy for copy in copies if copy.is_real_work]


def is_later(one: Stamp, other: Stamp) -> bool:
    """By time where the two can be compared, else by serial where both have one."""
    if one.time and other.time and bool(one.time.tzinfo) == bool(other.time.tzinfo):
        return one.time > other.time
    # Files with two names may have been uploaded one after the other, in a single attempt.
    return one.name == other.name and bool(other.serial) and one.serial > other.serial


def without_repeats(copies: Sequence[AttemptT]) -> list[AttemptT]:
    """Handing the same code in again makes it no later."""
    return [
        copy
        for copy in copies
        if not any(c.content == copy.content and is_later(copy.stamp, c.stamp) for c in copies)
    ]


def latest(copies: Sequence[AttemptT]) -> list[AttemptT]:
    """Those that nothing is known to come after."""
    last = [c for c in copies if not any(is_later(other.stamp, c.stamp) for other in copies)]
    return last or list(copies)


def by_content(copies: Iterable[AttemptT]) -> list[list[AttemptT]]:
    """Copies with the same code are no rivals. A group for each code."""
    groups: dict[Hashable, list[AttemptT]] = {}
    for copy in copies:
        groups.setdefault(copy.content, []).append(copy)
    return list(groups.values())


def best(graded: Sequence[Graded[T]]) -> Graded[T]:
    """Of copies in no known order the best stands. Of equals, the first that is whole."""
    return max(graded, key=lambda one: (one.total, not one.damaged))


def disputed(graded: Sequence[Graded[T]]) -> list[Graded[T]]:
    """The copies that a person must choose between. Empty if the choice changes no score."""
    # A PDF or a cut-off file that scores less than the notebook beside it is no rival.
    rivals = [one for one in graded if best(graded).damaged or not one.damaged]
    return rivals if len({(one.scores, one.answers) for one in rivals}) > 1 else []


def in_use_first(files: Iterable[SavedT]) -> list[SavedT]:
    """Before any is graded: by the most answers, then the lesson's own name, then the last save."""
    return sorted(files, key=lambda f: (len(f.written), f.has_its_name, f.saved), reverse=True)
