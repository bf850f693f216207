"""What the gradebook is told. Each record is appended, and never changed."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from guesskit.gradebook.students import Student


@dataclass(frozen=True)
class Listing:
    """Distinct people as a source names them: a roster, or an assignment's downloads at a path."""

    place: str  # the download's path, or the roster's name
    assignment: str | None  # named by its stage
    system: str = ""  # the LMS or other system that it is from, if any
    is_roster: bool = False
    scoped: str = ""  # the kind of id that holds for this assignment only
    stray: bool = False  # files that lay beside a system's own
    marks_late: bool = False  # so work without the mark is on time
    teams_under_member: bool = False  # a team's work stands under one member's id
    digest: str = ""  # of a roster's rows

    @property
    def name(self) -> str:
        """That of the zip, where the place is one of its assignments."""
        path = PurePath(self.place)
        return path.parent.name if path.parent.suffix == ".zip" else path.name


@dataclass(frozen=True)
class Status:
    """What a roster says of a student's work for its assignment."""

    submitted: str | None = None
    unclear_time: str = ""
    marked_late: bool = False
    draft: bool = False
    extended: str = ""  # the student's own deadline, as far as it could be read
    due: str = ""  # the LMS's deadline for this student, which may be everybody's


@dataclass(frozen=True)
class Listed:
    """A row of a listing. Work and decisions belong to rows; a person is a set of rows."""

    listing: int
    student: Student
    status: Status | None = None


@dataclass(frozen=True)
class Download:
    listing: int
    at: str
    by: str
    stages: dict[str, int]  # how many have work for each
    own: list[str]  # those that it is about; other work only came with it
    roster: int | None = None  # the listing that was given with it
    timed: bool = False  # it, or that roster, has times
    teams: bool | None = None  # as the instructor said
    id_kind: str = ""  # of the names of its files, as the instructor said


@dataclass(frozen=True)
class HandIn:
    download: int
    row: int  # who sent it
    work: str  # the digest of its files


Kind = Literal[
    "score", "comment", "late_days", "accept", "attempt", "excuse", "move", "undo",
    "item", "rubric", "line", "likeness",  # a rubric's item is set, or applied; a pair is judged
]  # fmt: skip
THE_CLASS = 0  # in place of a row


@dataclass(frozen=True)
class Decision:
    row: int  # whom it is about
    stage: str
    kind: Kind
    facts: dict[str, Any] = field(default_factory=dict)
    to: int | None = None  # the row that work is moved to; without one it is withdrawn
    basis: str = ""  # the work that it was decided about
    by: str = ""
    at: str = ""
    why: str = ""
    number: int = 0  # shared by all that one command decided


WHOLE = ""  # in place of an exercise: the whole stage
NO_STAGE = ""  # in place of a stage: files of which not even that is known


@dataclass(frozen=True)
class Reported:
    """A score as the instructor was told it."""

    row: int
    stage: str
    state: Literal["final", "held", "excused", "gone"]
    score: float | None
    max_score: float
    at: str = ""
