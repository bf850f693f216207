"""Define the results of the search for similar work. Reports import these without NumPy."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CodeLine:
    text: str
    shared: bool


@dataclass(frozen=True)
class Passage:
    """One function from each work of a pair, or the top-level code of one cell from each."""

    left: list[CodeLine]
    right: list[CodeLine]


@dataclass(frozen=True)
class SimilarPair:
    """Two works that are unusually alike. If `other` is None, the second is the reference.

    A pair may be reported for one `function` of the student's, where "" means top-level code.
    `function_share` then says how much of it the other has too, and `passages` begins with it.
    """

    stage: str
    student: str
    other: str | None
    share: float  # The other has this share, from 0 to 1, of the shorter work's distinctive code.
    group_size: int = 2  # Pairs link this many students together, these two included.
    passages: list[Passage] = field(default_factory=list)  # Only the first pairs have any.
    function: str | None = None
    function_share: float | None = None
