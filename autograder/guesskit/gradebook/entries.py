"""What the gradebook keeps of a submission. Scores are worked out from it afresh each time."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from guesskit.intake.counting import Stamp


@dataclass(frozen=True)
class Candidate:
    """A copy that may be the one that counts."""

    file: str
    code: str  # its code's digest
    notes: list[str] = field(default_factory=list)
    damaged: bool = False
    blank: bool = False  # an untouched starter
    submitted: str | None = None
    marked_late: bool = False
    serial: list[int] = field(default_factory=list)  # grows with each upload to the LMS
    other_rules: str = ""  # a sentence, if it sets the game's constants unlike the course
    files: str = ""  # a digest of the files beside it, if there are any
    program: str = ""  # a digest of all that bears on its grade; none from version 1
    other_stages: list[str] = field(default_factory=list)  # it may be meant for one of these

    @property
    def key(self) -> str:
        """What it is stored and graded under."""
        return self.program or self.code

    @property
    def content(self) -> str:
        """Running the cells again makes no other work of it."""
        return self.code + self.files


@dataclass(frozen=True)
class Entry:
    student: str
    stage: str | None  # None: a file that could not be graded
    file: str
    source: str  # the download that it came from
    system: str
    candidates: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why its score cannot be final
    review: list[str] = field(default_factory=list)  # why to look at it all the same
    meant_for: str | None = None  # its stage; failing that, the one that its download is about
    came_with: str | None = None  # that stage, if it is another: this is another week's work

    @property
    def is_real_work(self) -> bool:
        return any(not candidate.blank for candidate in self.candidates)

    @property
    def stamp(self) -> Stamp:
        time, serial = self.candidates[0].submitted, self.candidates[0].serial
        return Stamp(datetime.fromisoformat(time) if time else None, tuple(serial))

    @property
    def content(self) -> frozenset[str]:
        return frozenset(candidate.content for candidate in self.candidates)


@dataclass(frozen=True)
class Changes:
    """What the instructor has decided about one student's stage."""

    scores: dict[str, float] = field(default_factory=dict)  # by exercise; WHOLE for the stage
    comments: dict[str, str] = field(default_factory=dict)
    late_days: int | None = None
    accepted: list[str] = field(default_factory=list)  # reasons for review that are settled
    basis: str = ""  # the work that all this was decided about


WHOLE = ""  # in place of an exercise: the whole stage
UNREAD = ""  # in place of a stage: the student's files that could not be graded


@dataclass(frozen=True)
class Grade:
    """A result as it was last reported, which is what gets exported."""

    student: str
    stage: str | None
    score: float | None
    max_score: float
    waiting: str  # why it is not final; empty if it is
    meant_for: str | None
    remark: str = ""  # why a final score is still worth a look


def entry_from_dict(data: dict[str, Any]) -> Entry:
    return Entry(**{**data, "candidates": [Candidate(**c) for c in data["candidates"]]})


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
