"""What the search for similar work reports."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class CodeLine:
    text: str
    shared: bool


@dataclass(frozen=True)
class Passage:
    """A function from each side of a pair."""

    left: list[CodeLine]
    right: list[CodeLine]


@dataclass(frozen=True)
class SimilarPair:
    stage: str
    student: str
    other: str | None  # None: the reference solution
    share: float  # how much of the shorter one's distinctive code the other has too, from 0 to 1
    group_size: int = 2  # the students whom pairs link with these, themselves included
    passages: list[Passage] = field(default_factory=list)  # only the first pairs have them


def pair_from_dict(data: dict[str, Any]) -> SimilarPair:
    """The inverse of `dataclasses.asdict`."""
    passages = [
        Passage(*([CodeLine(**line) for line in passage[side]] for side in ("left", "right")))
        for passage in data["passages"]
    ]
    return SimilarPair(**{**data, "passages": passages})
