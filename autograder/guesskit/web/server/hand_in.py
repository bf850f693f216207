"""Accept or refuse a student's files, and store them with their receipt in one transaction.

From that moment the work is the student's latest, and its score is held until it has been graded.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.course.model import Assignment, Course, unknown_name
from guesskit.gradebook.scoring.deadlines import Deadlines
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.gradebook.storage.records import (
    HandIn,
    HandInEntry,
    Listing,
    StoredCopy,
    StoredDownload,
    rows_of,
)
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.store_download import store_uploads
from guesskit.intake.companion_files import GivenData
from guesskit.intake.files import File, Unreadable, clean_path, is_clutter
from guesskit.intake.layouts import Upload
from guesskit.intake.limits import MB
from guesskit.intake.readers import Work, read_notebook
from guesskit.intake.stages import guess_stage, read_clues
from guesskit.program.cells import Cell
from guesskit.web.jobs.messages import FIRST_KINDS
from guesskit.web.server.site import Visitor
from guesskit.web.server.standing import is_open, standing_of

MOST_BYTES, MOST_FILES = 20 * MB, 200  # in one hand-in
TOO_LARGE = (
    f"A hand-in may have at most {MOST_BYTES // MB} MB. "
    "Clearing a notebook's outputs makes it smaller."
)
_LONGEST_PATH = 250
_MOST_READ = 5  # At most this many files are read to tell which assignment they are for.
_MOST_CODE = 100_000  # They may have this many characters of code in all.
_SERVER = "course server"  # Reports show this where they would name a download.


class Refusal(Exception):
    """Something that a student asked for is refused. The message is for that student."""

    def __init__(self, message: str, status: int = 400, wait: int = 0) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait  # `wait` is the number of seconds until it may work.


def accept(
    visitor: Visitor, name: str, sent: Iterable[tuple[str, bytes]], now: datetime | None = None
) -> Receipt:
    """Store a hand-in for the assignment with this name, or else the one that the files show.

    The receipt is returned once all is on disk. If the last hand-in had the same files, its receipt
    is returned, so a student who got no reply can send them again without using an attempt.
    """
    now = (now or datetime.now(UTC)).replace(microsecond=0)  # Only the demo gives a time.
    book, course, class_list = visitor.book, visitor.course, visitor.class_list
    if wait := visitor.site.hand_in_rate.use(visitor.person.key):
        raise Refusal(f"That is too many hand-ins in a minute. Wait {wait} seconds.", 429, wait)
    files = _checked_files(sent)
    assignment = _choose_assignment(course, name, files, now)
    team = class_list.team(book, visitor.person, course, assignment)
    digests = {path: digest(data, 64) for path, data in files.items()}
    with book.writing():
        records = book.records(rows_of(person for person, _ in team))
        scorer = Scorer(course, records, class_list.people, book.blobs)
        standings = [standing_of(book, scorer, person, assignment, now) for person, _ in team]
        earlier = [standing.receipts[-1] for standing in standings if standing.receipts]
        if earlier == earlier[:1] * len(team) != [] and earlier[0].files == digests:
            return earlier[0]
        for standing in (standing for standing in standings if standing.refusal):
            whom = "" if standing is standings[0] else " for one of your team"
            raise Refusal(f"{assignment.title} cannot be handed in{whom}. {standing.refusal}", 409)
        # The times must show the order, even within a second or after the clock is put back.
        later = (datetime.fromisoformat(r.at) + timedelta(microseconds=1) for r in earlier)
        at, number = max([now, *later]), book.receipts.next_number()
        manifest = _store_files(book, course, assignment, files, at, f"receipt {number}")
        rows, download = [row for _, row in team], _download(book, course, assignment, at)
        for row in rows:
            book.put_hand_in(HandIn(download, row, manifest))
        receipt = Receipt(
            number, assignment.name, rows, at.isoformat(), digests, manifest, [*FIRST_KINDS]
        )
        book.receipts.put(receipt)
    visitor.site.wake_up.set()
    return receipt


def which_assignment(course: Course, sent: Iterable[tuple[str, bytes]]) -> Assignment:
    """Return the assignment that `accept` would take these files for, and store nothing."""
    return _choose_assignment(course, "", _checked_files(sent), datetime.now(UTC))


def _checked_files(sent: Iterable[tuple[str, bytes]]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, data in sent:
        path = clean_path(name)
        if not path or any(map(is_clutter, path.split("/"))):
            continue
        if len(path) > _LONGEST_PATH or not path.isprintable():
            raise Refusal(f"The name {path[:40]!r} is too long or has odd characters. Rename it.")
        if files.setdefault(path, data) != data:
            raise Refusal(f"Two files are called {path}. Hand in only the one that should count.")
    if len(files) > MOST_FILES:
        raise Refusal(f"A hand-in may have at most {MOST_FILES} files.", 413)
    if sum(map(len, files.values())) > MOST_BYTES:
        raise Refusal(TOO_LARGE, 413)
    if not any(files.values()):
        raise Refusal("There is nothing to hand in: no file was sent, or it is empty.")
    return files


def _choose_assignment(
    course: Course, name: str, files: dict[str, bytes], now: datetime
) -> Assignment:
    """Return the assignment that the files are for. Refuse work that is plainly another one's."""
    choices = {one.name: one for one in course.assignments if is_open(course, one, now)}
    by_part = {part: one for one in choices.values() for part in one.stages} | choices
    if not choices or (name and name not in by_part):
        raise Refusal(unknown_name("open assignment", name[:80], [*choices]), 404)
    if len(choices) == 1 == len(course.assignments):
        return next(iter(choices.values()))
    found = _assignments_in(course, files, by_part[name].stages if name else [])
    if name and (not found or by_part[name] in found):
        return by_part[name]
    if closed := [one for one in found if one.name not in choices]:
        raise Refusal(f"This looks like work for {closed[0].title}, which is not open yet.", 409)
    if name:
        wanted = by_part[name].title
        raise Refusal(f"This looks like work for {found[0].title}, and not for {wanted}.", 409)
    if len(found) == 1 or len(choices) == 1:
        return next(iter(found or choices.values()))
    names = join_names([one.name for one in found or choices.values()], "or", code=True)
    raise Refusal(f"The files do not show which assignment they are for. Choose {names}.", 409)


def _assignments_in(
    course: Course, files: dict[str, bytes], expected: list[str]
) -> list[Assignment]:
    """Return the assignments that the files' contents or names clearly show. No code is run."""
    stages, room = [], _MOST_CODE
    for path in [path for path in files if path.endswith((".ipynb", ".py"))][:_MOST_READ]:
        with suppress(Unreadable, GuesskitError, ValueError, RecursionError):
            work = _read_plainly(path, files[path])
            if (room := room - sum(len(c.source) if c.is_code else 100 for c in work.cells)) < 0:
                break
            clues = read_clues(course, work, expected)
            if clues.named and not clues.needs_facts:
                stages.append(clues.named[0].stage)
    if not (stages or expected):
        stages = [stage for path in files if (stage := guess_stage(course, path, path))]
    graded = (course.assignment_of(stage) for stage in stages if stage.exercises)
    return list({assignment.name: assignment for assignment in graded}.values())


def _read_plainly(path: str, data: bytes) -> Work:
    """Read a file as what its name says. Raise ValueError for a notebook that is not valid JSON.

    A PDF or a damaged notebook may take a minute to read, so only a worker does that.
    """
    text = data.decode("utf-8-sig", errors="replace")
    if path.endswith(".py"):
        return Work([Cell(0, text)])
    json.loads(text, strict=False)
    return read_notebook(text)


def _store_files(
    book: Gradebook,
    course: Course,
    assignment: Assignment,
    files: dict[str, bytes],
    at: datetime,
    folder: str,
) -> str:
    """Store the files, and return their manifest's key.

    Until a worker has read them, each part has an entry without a program, which holds its score.
    """
    parts, time = course.graded_parts(assignment), Deadlines(course, []).in_zone(at)
    uploads = [
        Upload(File(f"{folder}/{path}", partial(bytes, data), len(data)), folder, "", path, time)
        for path, data in files.items()
    ]
    if not any(upload.file.suffix == ".zip" for upload in uploads):  # Only a worker opens a zip.
        uploads = GivenData(course).remove_from(uploads)
    manifest = store_uploads(book.blobs, uploads, parts)
    unread = StoredCopy(uploads[0].file.path, manifest, submitted=time.isoformat())
    book.blobs.put_entries(manifest, "", [HandInEntry(part, [unread]) for part in parts])
    book.blobs.flush()
    return manifest


def _download(book: Gradebook, course: Course, assignment: Assignment, at: datetime) -> int:
    """Return the number of the record that stands for all of an assignment's hand-ins here."""
    parts = course.graded_parts(assignment)
    listing = book.put_listing(Listing(_SERVER, parts[-1], is_server=True))
    for number, download in book.downloads().items():
        if (download.listing, download.own) == (listing, parts):
            return number
    counts = dict.fromkeys(parts, 1)
    return book.put_download(
        StoredDownload(listing, at.isoformat(), _SERVER, counts, parts, timed=True)
    )
