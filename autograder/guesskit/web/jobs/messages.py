"""Define the jobs that the server sends to workers, and their replies.

A hand-in needs up to five jobs. Two of them use the pack alone, and the student sees their results:

- `public` runs the public rules, and then `line` looks for the line to change.

The others use the whole course, and do what `guesskit grade` does with a download:

- `read` finds each stage's work in the files, and then `grade` scores the programs that may count.
- `extras` then draws the plots that a person marks, and looks for repairs.
"""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from guesskit.gradebook.storage.receipts import PublicResult
from guesskit.gradebook.storage.records import HandInEntry
from guesskit.program.cells import Cell
from guesskit.results.records import ExerciseResult

PUBLIC, LINE, READ, GRADE, EXTRAS = "public", "line", "read", "grade", "extras"
PACK_KINDS, COURSE_KINDS = (PUBLIC, LINE), (READ, GRADE, EXTRAS)  # The most urgent is first.
KINDS = (*PACK_KINDS, *COURSE_KINDS)
FIRST_KINDS = PUBLIC, READ  # A new receipt waits for these.
HEARTBEAT_SECONDS = 1  # A worker reports this often while it runs a job.


@dataclass(frozen=True)
class Program:
    """This is one stored program for one stage. Its files and figures are in base64."""

    stage: str
    key: str
    cells: list[Cell] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    results: list[ExerciseResult] = field(default_factory=list)
    figures: dict[int, list[str]] | None = None  # by cell


@dataclass(frozen=True)
class QueuedJob:
    """This has all that a worker needs for a job, besides the course."""

    id: str  # It is random, and new each time that the job is sent.
    kind: str
    version: str  # See `CourseVersion.digest`.
    assignment: str
    manifest: str = ""  # the JSON of the list of the hand-in's files
    originals: list[str] = field(default_factory=list)  # those files, in base64
    public: PublicResult | None = None
    programs: list[Program] = field(default_factory=list)


@dataclass(frozen=True)
class Reply:
    """This is a worker's report on a job.

    A job is `refused` if the worker or the course is at fault, and has `failed` if the hand-in may
    be. The `cause` is for the instructor, and never for the student.
    """

    id: str
    state: Literal["working", "done", "refused", "failed"]
    cause: str = ""
    public: PublicResult | None = None
    entries: list[HandInEntry] = field(default_factory=list)
    # These are the programs that the entries name, as `BlobStore.dump_programs` gives them.
    program_texts: list[str] = field(default_factory=list)
    program_files: list[str] = field(default_factory=list)
    programs: list[Program] = field(default_factory=list)


def to_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def to_bytes(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def files_as_text(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: to_text(data) for path, data in files.items()}


def files_as_bytes(files: Mapping[str, str]) -> dict[str, bytes]:
    return {path: to_bytes(text) for path, text in files.items()}
