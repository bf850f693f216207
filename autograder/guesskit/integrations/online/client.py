"""Define what `pull` and `push` need from an LMS, and the records that its client returns.

A client only translates. What to grade, hold, send or leave alone is decided in `pull.py` and
`push.py`, in the same way for every LMS. Every id is text, and every time has a zone.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from guesskit._util.errors import GuesskitError


class LmsError(GuesskitError):
    """The LMS could not be reached, or did not do what was asked."""


class Refused(LmsError):
    """The LMS answered, and refused this one request. Other requests may still work."""


class TokenRefused(LmsError):
    """The token is wrong, has expired or was withdrawn."""

    def __init__(self, site: str) -> None:
        super().__init__(
            f"{site} does not accept the token. It may have expired. Make a new one there, and "
            "run this command again with --new-token, or with the token in GUESSKIT_TOKEN."
        )


@dataclass(frozen=True)
class LmsStudent:
    """A student who is enrolled in the course."""

    id: str  # the LMS's id for the user, which is the same in every assignment
    name: str  # as the LMS's gradebook export writes it
    # This has the student's ids by kind. The first entry is the LMS's own id, which equals `id`.
    # The others are `username`, `email` and `number`, if the instructor may see them.
    ids: Mapping[str, str]


@dataclass(frozen=True)
class LmsAssignment:
    """An assignment as the LMS has it."""

    id: str
    name: str
    max_points: float | None
    due: datetime | None = None  # the deadline of students who have no override or extension
    deducts_for_lateness: bool = False  # The LMS takes its own penalty off a grade that it is sent.
    is_anonymous: bool = False  # The LMS hides from markers whose work is whose.
    has_work: bool = True  # It is False if the LMS says that nobody has handed in a file or text.
    takes_comment: bool = True
    takes_file: bool = True
    # Each of these is empty, or is a whole sentence for the instructor.
    cannot_push: str = ""  # why it cannot take grades, and what to do about that
    after_push: str = ""  # what is left to do before students see their grades


@dataclass(frozen=True)
class LmsFile:
    """A file that the LMS holds."""

    name: str  # It may begin with folders, as in `data/words.txt`.
    version: str  # It is unique on the site, and changes whenever the file's content may have.
    size: int
    url: str = field(default="", compare=False, repr=False)  # It never holds the token.
    content: bytes | None = field(default=None, repr=False)  # typed-in text, which has no address
    # This is the `Upload.serial` that the file would have in the LMS's zip of submissions.
    serial: tuple[int, ...] = ()
    original: str = ""  # the name that the student gave it, if the LMS has changed that


@dataclass(frozen=True)
class LmsAttempt:
    """What a student or their team handed in at one time."""

    number: int
    time: datetime
    files: tuple[LmsFile, ...]
    is_draft: bool = False  # The files were uploaded, but have not been submitted.


@dataclass(frozen=True)
class LmsTeam:
    id: str
    name: str


@dataclass(frozen=True)
class LmsSubmission:
    """One student's work for one assignment. Each member of a team has the team's attempts."""

    student: str
    attempts: tuple[LmsAttempt, ...] = ()  # those that have files, oldest first
    team: LmsTeam | None = None  # only if the assignment is handed in by teams
    due: datetime | None = None  # this student's deadline, with any override and extension
    is_due_known: bool = True  # It is False if an override may exist that could not be read.
    why_due_unknown: str = ""  # a sentence on what to do about that, if anything can be done
    is_excused: bool = False
    is_reopened: bool = False  # A new attempt is open, and has no files yet.
    is_owner_unknown: bool = False  # Students in no team share these attempts, as on Moodle.
    # The LMS also gives these teammates any grade that is sent for this student.
    graded_with: tuple[str, ...] = ()


@dataclass(frozen=True)
class LmsGrade:
    """What the LMS now holds for one student, on their latest attempt.

    *Our comment* is the text that `LmsClient.send` wrote, as `lms_comment.py` marks it. *Our
    file* is the one that it sent with that. Other comments and files are not reported, because
    `send` leaves them as they are.
    """

    student: str
    # This changes whenever the student hands in again, or a new attempt is opened for them.
    attempt: str = ""
    score: float | None = None  # as it was entered, before any penalty of the LMS's own
    deducted: float = 0  # what the LMS takes off that score for lateness
    is_outdated: bool = False  # The LMS shows the work as ungraded, since it came after the score.
    is_automatic: bool = False  # The LMS gave the score by itself, for work that was missing.
    is_excused: bool = False
    locked: str = ""  # a sentence that says why the grade cannot be changed, if it cannot
    comment: str = ""  # our comment as plain text; its white space may differ from what was sent
    file: LmsFile | None = None  # our file
    # If this is true, the LMS may have our comment and our file, but does not show them now.
    is_feedback_hidden: bool = False
    # Sending new feedback would remove these things, such as files that other people added.
    at_risk: tuple[str, ...] = ()
    # This is whatever else the client's own `send` needs, such as the rest of a comment field.
    details: object = field(default=None, compare=False, repr=False)


FILE_NAME = "feedback.html"


@dataclass(frozen=True)
class GradeChange:
    """What to change for one student. A field that is None stays as it is in the LMS."""

    score: float | None = None
    excuse: bool = False  # It is only set for a client whose `can_excuse` is true.
    # If the comment or the file has to change, both are given, unless the assignment takes only one
    # of them.
    comment: str | None = None  # plain text with line breaks, to replace our comment
    file: bytes | None = field(default=None, repr=False)  # to replace our file, as `FILE_NAME`


class LmsClient(Protocol):
    """One course on one site. A client is made as `Client(session, course_id)`, with no request.

    Its methods raise `TokenRefused`, `Refused` or another `LmsError`, and never a library's error.
    """

    system: str  # the name of its `Lms` in `integrations/systems.py`
    can_excuse: bool

    def title(self) -> str:
        """Return the course's name. Raise `Refused` if the user cannot grade in this course."""

    def students(self) -> list[LmsStudent]:
        """Return the students who are enrolled now, without teachers or test students."""

    def assignments(self) -> list[LmsAssignment]: ...

    def submissions(self, assignment: LmsAssignment) -> list[LmsSubmission]:
        """Return a record for each student who has the assignment, even if they sent nothing."""

    def download(self, file: LmsFile) -> bytes:
        """Return the content of a file that has a `url`."""

    def grades(self, assignment: LmsAssignment, students: Collection[str]) -> list[LmsGrade]:
        """Read these students' grades afresh. Leave out a student who lacks the assignment."""

    def send(self, assignment: LmsAssignment, present: LmsGrade, change: GradeChange) -> None:
        """Change one student's grade and feedback. `present` was read just before.

        Other people's comments and files must stay, except for those in `present.at_risk`. This
        method need not check the result, because the caller reads it back. If the method is
        interrupted at any request, then reading the grade and calling it again must complete the
        change.
        """
