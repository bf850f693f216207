"""Remember the grade files that were exported for upload to a column of an LMS.

guesskit cannot know whether the instructor uploaded such a file. But the history shows which of the
LMS's grades came from guesskit, and whether a file from the LMS is too old to contain them.
"""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from guesskit.gradebook.storage.store import Gradebook


@dataclass(frozen=True)
class WrittenRow:
    """What an upload set for one student."""

    old: str  # the grade that it replaced
    new: str
    comment: str = ""  # a digest of our comment


@dataclass(frozen=True)
class WrittenUpload:
    """One upload that was written. Its students are known by their ids in the LMS's file."""

    at: float  # in seconds since 1970
    source: str  # a digest of the LMS's file that it was made from
    column: str
    stages: list[str]
    rows: dict[str, WrittenRow] = field(default_factory=dict)
    reopened: list[str] = field(default_factory=list)  # These students had a new, empty attempt.
    last_listing: int = 0  # A roster with a higher number was graded after this upload.


def load_uploads(book: Gradebook, system: str) -> list[WrittenUpload]:
    """Return the uploads that were written for an LMS, oldest first."""
    return TypeAdapter(list[WrittenUpload]).validate_python(book.meta(f"uploads {system}", []))


def store_uploads(book: Gradebook, system: str, uploads: list[WrittenUpload]) -> None:
    with suppress(sqlite3.OperationalError):  # A folder that is read-only can still be exported.
        book.set_meta(f"uploads {system}", uploads)
