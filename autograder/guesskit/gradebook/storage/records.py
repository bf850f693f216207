"""What the gradebook is told. Each record is appended, and never changed."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from guesskit.results.records import Doubt

# The kinds of id that any system may use, surest first. A system's own kind is surer than these.
# `id` is one of no known kind, such as a folder's name.
ID_KINDS = ("username", "email", "number", "id")


OWNERLESS = "file"  # in place of a kind: a file whose name says nothing of whose it is


@dataclass(frozen=True)
class Student:
    key: str
    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # by kind
    group: str = ""
    group_id: str = ""  # two groups may have one name

    @property
    def label(self) -> str:
        return f"{self.name} ({self.key})" if self.name and self.name != self.key else self.key


@dataclass(frozen=True)
class Person(Student):
    """Its key is unique in the class. Its `ids` hold in every assignment."""

    rows: list[int] = field(default_factory=list)  # of listings, that name this person
    teams: list[int] = field(default_factory=list)  # rows that name a team of theirs
    guessed: list[int] = field(default_factory=list)  # those of `teams` that may be no team
    aliases: dict[str, list[str]] = field(default_factory=dict)  # other ids, by assignment
    team_names: dict[str, str] = field(default_factory=dict)  # by assignment
    rosters: list[int] = field(default_factory=list)
    renamed: list[int] = field(default_factory=list)  # rows that have the id, but another name
    may_be: list[str] = field(default_factory=list)  # the keys of others who may be this person
    doubt: Doubt | None = None  # about who it is

    @property
    def all_rows(self) -> list[int]:
        return self.rows + self.teams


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
class RosterStatus:
    """What a roster says of a student's work for its assignment."""

    submitted: str | None = None
    unclear_time: str = ""
    marked_late: bool = False
    draft: bool = False
    extended: str = ""  # the student's own deadline, as far as it could be read
    due: str = ""  # the LMS's deadline for this student, which may be everybody's


@dataclass(frozen=True)
class ListingRow:
    """A row of a listing. Work and decisions belong to rows; a person is a set of rows."""

    listing: int
    student: Student
    status: RosterStatus | None = None


@dataclass(frozen=True)
class StoredDownload:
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


DecisionKind = Literal[
    "score", "comment", "late_days", "accept", "attempt", "excuse", "move", "undo",
    "item", "rubric", "line", "likeness",  # a rubric's item is set, or applied; a pair is judged
]  # fmt: skip
THE_CLASS = 0  # in place of a row


@dataclass(frozen=True)
class Decision:
    row: int  # whom it is about
    stage: str
    kind: DecisionKind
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
class ReportedScore:
    """A score as the instructor was told it."""

    row: int
    stage: str
    state: Literal["final", "held", "excused", "gone"]
    score: float | None
    max_score: float
    at: str = ""


@dataclass(frozen=True)
class StoredCopy:
    """A copy that may be the one that counts."""

    file: str
    code: str  # its code's digest
    notes: list[str] = field(default_factory=list)  # what the reader had to repair
    damaged: bool = False
    blank: bool = False  # an untouched starter
    submitted: str | None = None
    marked_late: bool = False
    serial: list[int] = field(default_factory=list)  # grows with each upload to the LMS
    other_rules: list[list[str]] = field(default_factory=list)  # name, its value, the course's
    files: str = ""  # a digest of the files beside it, if there are any
    program: str = ""  # a digest of all that bears on its grade, if that is more than its code
    other_stages: list[str] = field(default_factory=list)  # it may be meant for one of these
    unclear_time: str = ""
    parts: dict[str, str] = field(default_factory=dict)  # the stage of each part that it imports
    absent: list[str] = field(default_factory=list)  # those of them that did not lie beside it
    former_keys: list[str] = field(default_factory=list)  # from earlier readings of its hand-in

    @property
    def key(self) -> str:
        """What it is stored and graded under."""
        return self.program or self.code

    @property
    def content(self) -> str:
        """Running the cells again makes no other work of it."""
        return self.code + self.files


@dataclass(frozen=True)
class HandInEntry:
    """One stage's work in a hand-in, or one file that could not be graded."""

    stage: str | None
    candidates: list[StoredCopy]  # several where no order is known; without a stage, the file
    earlier: list[StoredCopy] = field(default_factory=list)  # the hand-in's other attempts
    notes: list[str] = field(default_factory=list)  # the reader's, on files that it passed over
    doubts: list[Doubt] = field(default_factory=list)
    named_for: str | None = None  # the stage that an unread file seems to be for
    is_main: bool = True  # the file is this stage's, and does not just repeat some of it

    @property
    def is_real_work(self) -> bool:
        return bool(self.stage) and not all(candidate.blank for candidate in self.candidates)


def entry_from_dict(data: dict[str, Any]) -> HandInEntry:
    parts: dict[str, Any] = {
        "candidates": [StoredCopy(**c) for c in data["candidates"]],
        "earlier": [StoredCopy(**c) for c in data.get("earlier", ())],
        "doubts": [Doubt(**doubt) for doubt in data.get("doubts", ())],
    }
    return HandInEntry(**(data | parts))
