"""Keep in the gradebook what `pull` and `push` must remember. That never includes the token."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from filelock import FileLock, Timeout

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError, error_at
from guesskit.gradebook.storage.database import as_json, from_json
from guesskit.gradebook.storage.store import Gradebook
from guesskit.integrations.online.client import LmsAssignment, LmsSubmission

T = TypeVar("T")

EXCUSED = "excused"


@dataclass(frozen=True)
class CourseLink:
    """The course in an LMS that a gradebook belongs to."""

    system: str
    site: str
    course: str


@dataclass(frozen=True)
class PulledAssignment:
    """What the last pull found in one of the LMS's assignments."""

    stamps: dict[str, str] = field(default_factory=dict)  # each student's `Memory.stamp`
    files: dict[str, str] = field(default_factory=dict)  # each stored file's digest, by its version
    # This is a digest of all that the pull recorded. It is empty if a file could not be fetched.
    digest: str = ""


@dataclass(frozen=True)
class SentGrade:
    """This records what we sent for one student, so that a change by someone else is noticed.

    Each list has the values that a push may replace without asking, and "" means no value. A list
    has several values while it is unknown whether the last push arrived. A value that someone else
    entered is listed only after the user has agreed to overwrite it.
    """

    attempt: str = ""
    scores: list[str] = field(default_factory=lambda: [""])  # a number, or `EXCUSED`
    comments: list[str] = field(default_factory=lambda: [""])  # digests
    files: list[str] = field(default_factory=lambda: [""])  # digests
    seen_file: tuple[str, str] = ("", "")  # the version and the digest of the file last read there


def as_text(time: datetime | None) -> str:
    """Return a time as it is stored: in UTC, so that the texts sort as the times do."""
    return time.astimezone(UTC).isoformat() if time else ""


class Memory:
    """This reads and writes what `pull` and `push` remember, by each assignment's id in the LMS."""

    def __init__(self, book: Gradebook) -> None:
        self.book = book

    def link(self) -> CourseLink | None:
        return self._read("lms", CourseLink)

    def set_link(self, link: CourseLink) -> None:
        """Remember the course. Matches that were made for another course are forgotten."""
        if link != self.link():
            with self.book.writing():
                self.book.set_meta("lms", link)
                self.set_matches({})

    def matches(self) -> dict[str, str]:
        """Return our name for each of the LMS's assignments, or "" if it is none of ours."""
        return dict(self.book.meta("lms matches", {}))

    def set_matches(self, matches: dict[str, str]) -> None:
        self.book.set_meta("lms matches", matches)

    def pulled(self, assignment: str) -> PulledAssignment | None:
        return self._read(f"lms pulled {assignment}", PulledAssignment)

    def has_pulled(self, assignment: str) -> bool:
        return bool((self.pulled(assignment) or PulledAssignment()).stamps)

    def set_pulled(self, assignment: str, pulled: PulledAssignment) -> None:
        self.book.set_meta(f"lms pulled {assignment}", pulled)

    def sent(self, assignment: str, student: str) -> SentGrade:
        return self._read(f"lms sent {assignment} {student}", SentGrade) or SentGrade()

    def set_sent(self, assignment: str, student: str, sent: SentGrade) -> None:
        if sent != self.sent(assignment, student):
            self.book.set_meta(f"lms sent {assignment} {student}", sent)

    def is_excused_by_others(self, assignment: str, one: LmsSubmission) -> bool:
        """Return whether the LMS has an excuse that did not come from a push.

        An excuse that we pushed is not read back as the LMS's own. Otherwise, undoing it in the
        gradebook would have no effect.
        """
        return one.is_excused and EXCUSED not in self.sent(assignment, one.student).scores

    def stamp(self, assignment: LmsAssignment, one: LmsSubmission) -> str:
        """Return a digest of the attempts, deadlines and settings that affect a student's score."""
        attempts = [
            (as_text(attempt.time), attempt.is_draft, sorted(f.version for f in attempt.files))
            for attempt in one.attempts
        ]
        deadlines = as_text(assignment.due), as_text(one.due), one.is_due_known
        is_excused = self.is_excused_by_others(assignment.id, one)
        flags = assignment.deducts_for_lateness, one.is_owner_unknown, is_excused
        return digest(as_json([attempts, deadlines, flags]), 16)

    def scales(self, assignment: str) -> bool:
        """Return whether scores are converted to the LMS's maximum for this assignment."""
        return bool(self.book.meta(f"lms scale {assignment}", True))

    def set_scales(self, assignment: str, scales: bool) -> None:
        self.book.set_meta(f"lms scale {assignment}", scales)

    @contextmanager
    def lock_folder(self) -> Iterator[None]:
        """Keep any other pull or push out of this folder, until the block ends."""
        folder = self.book.folder
        try:
            lock = FileLock(folder / ".lms.lock").acquire(timeout=0)
        except Timeout:
            raise GuesskitError(f"Another pull or push is running in {folder}.") from None
        except OSError as error:
            raise error_at(folder, None, f"it cannot be written ({error.strerror}).") from None
        with lock:
            yield

    def _read(self, name: str, kind: type[T]) -> T | None:
        value = self.book.meta(name)
        return None if value is None else from_json(kind, as_json(value))
