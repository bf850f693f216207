"""The records that the gradebook stores as JSON. Renaming a field needs a migration.

A *listing* is a roster, or the senders in a download. A *row* is one student in one listing.
Hand-ins and decisions belong to rows, so they follow when a later roster shows who is who.

A `HandIn` is all the files that one sender has in one download. It has a `HandInEntry` for each
stage among those files, and an entry has a `StoredCopy` for each file that may be that stage's.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from guesskit.results.records import Doubt

# These kinds of id may occur in any system, and the most reliable is first. An LMS's own kind is
# more reliable still. `id` is an id of unknown kind, such as a folder's name.
ID_KINDS = ("username", "email", "number", "id")
LTI_ID = "lti"  # the kind of id with which a student signs in from an LMS
OWNERLESS = "file"  # the kind of id of a file whose name does not show its owner
THE_CLASS = 0  # the row of a decision about the whole class
WHOLE = ""  # the exercise of a decision about a whole stage
NO_STAGE = ""  # the stage of a file that cannot be placed in any


@dataclass(frozen=True)
class Student:
    """A student as one roster or download describes them."""

    key: str
    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # by kind
    group: str = ""  # the group on a roster, which is a *team* once it hands in work together
    group_id: str = ""  # Two groups may have the same name.

    @property
    def label(self) -> str:
        return f"{self.name} ({self.key})" if self.name and self.name != self.key else self.key


@dataclass(frozen=True)
class Person(Student):
    """A student as all the listings together describe them. `key` is unique in the class."""

    rows: list[int] = field(default_factory=list)  # the rows that name this person
    teams: list[int] = field(default_factory=list)  # the rows that name a team of theirs
    # These rows of `teams` are only a guess. For example, Canvas files a team's work under one
    # member's id, so Ana's file may be her whole group's work, or hers alone.
    guessed: list[int] = field(default_factory=list)
    # These are, by assignment, the ids valid only there, such as Moodle's participant numbers.
    aliases: dict[str, list[str]] = field(default_factory=dict)
    team_names: dict[str, str] = field(default_factory=dict)  # by assignment
    rosters: list[int] = field(default_factory=list)  # the rosters that list this person
    renamed: list[int] = field(default_factory=list)  # rows with their id, but another name
    may_be: list[str] = field(default_factory=list)  # the keys of others who may be this person
    doubt: Doubt | None = None  # why it is unclear who this is
    # In these assignments, they share a folder with the other students who are in no group.
    ungrouped: list[str] = field(default_factory=list)
    is_distinct: bool = False  # The instructor has said that they are not somebody else.

    @property
    def all_rows(self) -> list[int]:
        return self.rows + self.teams


def rows_of(people: Iterable[Person]) -> set[int]:
    """Return the rows that name these people or their teams."""
    return {row for person in people for row in person.all_rows}


@dataclass(frozen=True)
class Listing:
    """A list of distinct people: a roster, or the senders of one assignment's download.

    If `week1.zip` is downloaded again and graded from the same path, it adds to the same listing.
    """

    path: str  # the download's path, or the roster's file name
    assignment: str | None  # the name of the assignment's last stage, if that is known
    system: str = ""  # the LMS or other system that it came from, if any
    is_roster: bool = False
    scoped: str = ""  # the kind of id, such as "moodle", that is valid in this assignment only
    unrecognised: bool = False  # Its files lay in an LMS's download, without the LMS's names.
    marks_all_late: bool = False  # The LMS marks all late work, so unmarked work is on time.
    teams_under_member: bool = False  # A team's work is filed under one member's id.
    digest: str = ""  # of a roster's rows
    is_server: bool = False  # It stands for the course server, and has no rows of its own.

    @property
    def name(self) -> str:
        """Return the roster's or download's file name. For `week1.zip/7`, that is `week1.zip`."""
        path = PurePath(self.path)
        return path.parent.name if path.parent.suffix == ".zip" else path.name

    @property
    def title(self) -> str:
        """Return what was taken as the start of Blackboard's file names, such as `Week 1_`."""
        is_titled = self.system and not self.is_roster and self.path.endswith("_")
        return PurePath(self.path).name if is_titled else ""


@dataclass(frozen=True)
class RosterStatus:
    """What a roster says about a student's work for its assignment."""

    submitted: str | None = None
    unclear_time: str = ""  # the text of a time of hand-in that could not be read
    marked_late: bool = False
    draft: bool = False  # The student uploaded work, but did not submit it.
    extended: str = ""  # the deadline of the student's extension, as text
    due: str = ""  # the LMS's deadline for this student, which may be everybody's
    class_due: str = ""  # the LMS's deadline for the class, if the roster shows it
    due_unknown: bool = False  # The student may have an override that could not be read.
    # The LMS says that the work is late by at least the first and at most the second of these
    # numbers of seconds. They are 0 if it calls the work on time, and absent if it does not say.
    late_by: list[int] = field(default_factory=list)
    # The roster shows that the LMS has a deadline, though it may not show when that is.
    has_deadline: bool = False
    lms_deducts: bool = False  # The LMS takes points off for lateness itself.
    excused: bool = False  # The LMS has the student as excused.
    pulled: bool = False  # It came straight from the LMS, so it replaces what earlier rosters said.
    reopened: bool = False  # The student has a new attempt, in which there is no work yet.


@dataclass(frozen=True)
class ListingRow:
    """One student in one listing. Only a roster's row may have a status."""

    listing: int
    student: Student
    status: RosterStatus | None = None


@dataclass(frozen=True)
class StoredDownload:
    """One run of `guesskit grade` on a download, with the options that it was given."""

    listing: int
    at: str
    by: str
    stages: dict[str, int]  # how many senders have work for each stage
    own: list[str]  # the stages that the download is for; other work only came with it
    roster: int | None = None  # the listing of the roster that was given with it
    timed: bool = False  # The download or that roster has times of hand-in.
    teams: bool | None = None  # from --teams or --no-teams
    id_kind: str = ""  # from --ids


def downloaded_stages(downloads: Iterable[StoredDownload]) -> set[str]:
    """Return the stages that these downloads are for."""
    return {stage for download in downloads for stage in download.own}


@dataclass(frozen=True)
class HandIn:
    """All the files that one sender has in one download, for any number of stages."""

    download: int
    row: int  # who sent it
    manifest: str  # the key of the stored list of its files


@dataclass(frozen=True)
class StoredCopy:
    """One file in a hand-in, which may be the copy that counts."""

    file: str
    source_digest: str  # of its cells or, if it could not be read, of its bytes
    notes: list[str] = field(default_factory=list)  # what the reader had to repair
    damaged: bool = False
    blank: bool = False  # It is an untouched starter.
    submitted: str | None = None
    marked_late: bool = False
    serial: list[int] = field(default_factory=list)  # It grows with each upload to the LMS.
    other_rules: list[list[str]] = field(default_factory=list)  # name, its value, the course's
    files: str = ""  # the digest of the files beside it, if there are any
    program: str = ""  # the key that it is stored and graded under, if it could be read
    other_stages: list[str] = field(default_factory=list)  # It may be meant for one of these.
    unclear_time: str = ""
    parts: dict[str, str] = field(default_factory=dict)  # the stage of each file that it imports
    absent: list[str] = field(default_factory=list)  # those of `parts` that were not beside it
    former_keys: list[str] = field(default_factory=list)  # what `program` was when read before

    @property
    def content(self) -> str:
        """Return what identifies the work. Running the cells again does not change it."""
        return self.source_digest + self.files


@dataclass(frozen=True)
class HandInEntry:
    """One stage's work in a hand-in or, without a stage, one file that could not be graded.

    Entries are found again from the stored files when the course changes.
    """

    stage: str | None
    latest: list[StoredCopy]  # the latest copy, or several if their order is unknown
    earlier: list[StoredCopy] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on files that were not graded
    doubts: list[Doubt] = field(default_factory=list)
    named_for: str | None = None  # the stage that an unreadable file seems to be for
    is_main: bool = True  # The file is for this stage, and does not just repeat some of it.
    is_wrong_file: bool = False  # The file could not be graded, and certainly has no work.

    @property
    def is_real_work(self) -> bool:
        return bool(self.stage) and not all(copy.blank for copy in self.latest)


# "item" defines a rubric's item, and "rubric" applies one. "line" is a comment on a line of code,
# and "similarity" is a verdict on a pair of similar hand-ins. "nobody_late" says that the class's
# work without a time is on time, in the hand-ins up to the number `until`. "close" lets
# feedback show the hidden cases. "identity" says whether the rows `row` and `to` are one person.
# "extra_attempts" lets a student hand in on the course server more often than its limit says.
# "request" is a student's regrade request, and "answer" is a marker's answer to one.
DecisionKind = Literal[
    "score", "comment", "late_days", "accept", "attempt", "excuse", "move", "undo",
    "item", "rubric", "line", "similarity", "nobody_late", "close", "identity", "request", "answer",
    "extra_attempts",
]  # fmt: skip
# This says how a decision was made: on a page of the marking app, with its Undo, or with its Redo.
# It is empty for a decision that a command made.
AppAction = Literal["", "mark", "undo", "redo"]


@dataclass(frozen=True)
class Decision:
    """A manual change. A later decision supersedes or undoes it, but never overwrites it."""

    row: int  # whom it is about
    stage: str
    kind: DecisionKind
    details: dict[str, Any] = field(default_factory=dict)  # such as {"exercise": "f", "score": 3}
    to: int | None = None  # the row that a "move" gives work to; without one, it withdraws it
    work_digest: str = ""  # of the work and the points as they were when it was made
    by: str = ""
    at: str = ""
    why: str = ""
    number: int = 0  # All the decisions of one command have the same number.
    action: AppAction = ""


# An "untimed" score is shown as final, but is not exported until its lateness is known.
ReportedState = Literal["final", "untimed", "held", "excused", "gone"]


@dataclass(frozen=True)
class ReportedScore:
    """A score as it was shown to the instructor, who may have uploaded it."""

    row: int
    stage: str
    state: ReportedState
    score: float | None
    max_score: float
    at: str = ""

    @property
    def final_points(self) -> tuple[float | None, float] | None:
        """Return the score and its maximum if they were shown as final, and otherwise None."""
        return (self.score, self.max_score) if self.state in ("final", "untimed") else None
