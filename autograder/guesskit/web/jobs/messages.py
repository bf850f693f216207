"""Define what the server and its workers send each other.

A worker reports its `Status` every second, with the replies to the jobs that it has finished. The
server answers with an `Order`: first a `Welcome`, and then jobs to run or to stop.

A hand-in needs up to five jobs. Two of them use the pack alone, and the student sees their results:

- `public` runs the public rules.
- `line` then looks for the line to change in each failing exercise.

The others use the whole course, and do what `guesskit grade` does with a download:

- `read` finds each stage's work in the files.
- `grade` then scores the programs that may count.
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
# Jobs with the pack and jobs with the course never share a lane. These are the two kinds of lane.
WITH_PACK, WITH_COURSE = "pack", "course"


@dataclass(frozen=True)
class JobProgram:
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
    version: str  # See `CourseVersion.identity`.
    assignment: str
    manifest: str = ""  # the JSON of the list of the hand-in's files
    # These are the manifests of earlier hand-ins whose parts this one may import, newest first.
    earlier: list[str] = field(default_factory=list)
    originals: list[str] = field(default_factory=list)  # the manifests' files, in base64
    public: PublicResult | None = None
    programs: list[JobProgram] = field(default_factory=list)
    is_slow: bool = False  # It is expected to take long, so it runs at the lowest priority.


@dataclass(frozen=True)
class Reply:
    """This says how a job has ended.

    A job is `refused` if the worker or the course is at fault, and has `failed` if the hand-in may
    be. It is `dropped` if nothing is at fault, as when the course is edited. The `cause` is for the
    instructor, and never for the student.
    """

    id: str
    state: Literal["done", "dropped", "refused", "failed"]
    cause: str = ""
    public: PublicResult | None = None
    entries: list[HandInEntry] = field(default_factory=list)
    # These are the programs that the entries name, as `BlobStore.dump_programs` gives them.
    program_texts: list[str] = field(default_factory=list)
    program_files: list[str] = field(default_factory=list)
    programs: list[JobProgram] = field(default_factory=list)


@dataclass(frozen=True)
class Welcome:
    """This tells a worker what the server grades with."""

    session: str  # It is random, and new at each start of the server and each change of the course.
    description: dict[str, str]  # See `CourseVersion.description`.
    assignments: list[str]  # Hand-ins are expected for these, so build their packs in this order.


@dataclass(frozen=True)
class Order:
    """This is a message from the server to one worker. The worker obeys each `id` only once."""

    id: str
    welcome: Welcome | None = None
    job: QueuedJob | None = None
    stop: list[str] = field(default_factory=list)  # the ids of jobs that are no longer wanted


@dataclass(frozen=True)
class Status:
    """This is a message from a worker to the server.

    The server ignores it unless it has the current `session`, and a higher `number` than the last.
    """

    worker: str  # This id is random, and new at each start.
    number: int
    name: str  # what error messages call it
    session: str
    version: str  # See `CourseVersion.identity`.
    lanes: dict[str, int]  # how many jobs of each kind it can run at once; empty as it stops
    problem: str = ""  # why it can run no job, or cannot build a release
    built: list[str] = field(default_factory=list)  # the assignments whose packs it has
    running: list[str] = field(default_factory=list)  # the ids of its jobs
    long: list[str] = field(default_factory=list)  # the ids of its jobs that have taken long
    replies: list[Reply] = field(default_factory=list)


def lane_for(kind: str) -> str:
    return WITH_PACK if kind in PACK_KINDS else WITH_COURSE


def to_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def to_bytes(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def files_as_text(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: to_text(data) for path, data in files.items()}


def files_as_bytes(files: Mapping[str, str]) -> dict[str, bytes]:
    return {path: to_bytes(text) for path, text in files.items()}
