"""Accept or refuse a student's files, and store them with their receipt in one transaction.

From that moment the work is the student's latest, and its score is held until it has been graded.
"""

import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import partial

from guesskit._util.digests import digest
from guesskit._util.words import join_names
from guesskit.course.model import Assignment, Course, Stage, unknown_name
from guesskit.gradebook.scoring.deadlines import Deadlines
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.gradebook.storage.records import (
    HandIn,
    HandInEntry,
    Listing,
    Person,
    StoredCopy,
    StoredDownload,
)
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.store_download import store_uploads
from guesskit.intake.companion_files import GivenData
from guesskit.intake.files import File, clean_path, is_clutter
from guesskit.intake.layouts import Upload
from guesskit.intake.limits import MB
from guesskit.web.jobs.messages import FIRST_KINDS
from guesskit.web.server.hand_ins.standing import Standing, is_open, standing_of
from guesskit.web.server.hand_ins.which_assignment import find_possible_stages, stages_by_name
from guesskit.web.server.links import holds_link
from guesskit.web.server.refusals import MOST_BYTES, MOST_FILES, TOO_LARGE, TOO_MANY, Refusal
from guesskit.web.server.site import Visitor

_LONGEST_PATH = 250
_NONE_OPEN = "No assignment is open yet."
_SERVER = "course server"  # Reports show this where they would name a download.


def accept(
    visitor: Visitor, name: str, sent: Iterable[tuple[str, bytes]], now: datetime | None = None
) -> Receipt:
    """Store a hand-in for the assignment with this name, or else the one that the files show.

    The receipt is returned once everything is on disk. If the last hand-in had the same files, its
    receipt is returned, so a student who got no reply can send them again without using an attempt.
    """
    now = (now or datetime.now(UTC)).replace(microsecond=0)  # Only the demo gives a time.
    book, course = visitor.book, visitor.course
    if wait := visitor.site.hand_in_rate.use(visitor.person.key):
        raise Refusal(f"That is too many hand-ins in a minute. Wait {wait} seconds.", 429, wait)
    files = _checked_files(sent)
    for path, data in files.items():
        refuse_link(visitor, path, data)
    assignment = _choose_assignment(course, name, files, now)
    team = visitor.team(assignment)
    digests = {path: digest(data, 64) for path, data in files.items()}
    with book.writing():
        scorer = visitor.new_scorer(*(person for person, _ in team))
        standings = [standing_of(book, scorer, person, assignment, now) for person, _ in team]
        earlier = [standing.receipts[-1] for standing in standings if standing.receipts]
        members = zip(team, standings, strict=True)
        if all(_is_repeat(scorer, person, own, digests) for (person, _), own in members):
            return earlier[0]
        for standing in (standing for standing in standings if standing.refusal):
            whom = "" if standing is standings[0] else " for one of your team"
            raise Refusal(f"{assignment.title} cannot be handed in{whom}. {standing.refusal}", 409)
        if wait := visitor.site.hand_in_volume.use(visitor.person.key, _tenths_of_mb(files)):
            message = "You have sent too much data today. Clear your outputs, and try again."
            raise Refusal(message, 429, wait)
        # The times must show the order, even within a second or after the clock is put back.
        later = (datetime.fromisoformat(r.at) + timedelta(microseconds=1) for r in earlier)
        at, number = max([now, *later]), book.receipts.next_number()
        manifest = _store_files(book, course, assignment, files, at, f"receipt {number}")
        rows, download = [row for _, row in team], _download_record(book, course, assignment, at)
        for row in rows:
            book.put_hand_in(HandIn(download, row, manifest))
        receipt = Receipt(
            number, assignment.name, rows, at.isoformat(), digests, manifest, [*FIRST_KINDS]
        )
        book.receipts.put(receipt)
    visitor.site.wake_up.set()
    return receipt


def _tenths_of_mb(files: dict[str, bytes]) -> int:
    """Return the files' size in tenths of a megabyte. A smaller hand-in counts as 0."""
    return sum(map(len, files.values())) * 10 // MB


def refuse_link(visitor: Visitor, place: str, data: bytes) -> None:
    """Refuse to store the student's link where teammates, markers and reports would show it."""
    if holds_link(visitor.book, visitor.person, data):
        risk = "whoever reads it there could act as you"
        raise Refusal(f"Your link is written in {place}, and {risk}. Delete it, and try again.")


def which_assignment(course: Course, sent: Iterable[tuple[str, bytes]]) -> Assignment:
    """Return the assignment that `accept` would take these files for, and store nothing."""
    return _choose_assignment(course, "", _checked_files(sent), datetime.now(UTC))


def _is_repeat(scorer: Scorer, person: Person, standing: Standing, files: dict[str, str]) -> bool:
    """Return whether a person's last hand-in had these files, and is still their latest work.

    It is no longer their latest if the instructor has withdrawn it, or has graded a download of
    theirs since.
    """
    if not standing.receipts or standing.receipts[-1].files != files:
        return False
    parts, manifest = standing.assignment.stages, standing.receipts[-1].manifest
    own = [one for one in scorer.submissions.of(person) if one.stage in parts and not one.came_with]
    return bool(own) and own[-1].manifest == manifest


def _checked_files(sent: Iterable[tuple[str, bytes]]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, data in sent:
        # Cleaning takes long for a very long name, which is refused anyway.
        path = clean_path(name) if len(name) <= 10 * _LONGEST_PATH else name[: _LONGEST_PATH + 1]
        if not path or any(map(is_clutter, path.split("/"))):
            continue
        is_odd = any(unicodedata.category(one) in ("Cc", "Zl", "Zp") for one in path)
        if len(path) > _LONGEST_PATH or is_odd:
            raise Refusal(f"The name {path[:40]!r} is too long or has odd characters. Rename it.")
        if files.setdefault(path, data) != data:
            raise Refusal(f"Two files are called {path}. Hand in only the one that should count.")
    if len(files) > MOST_FILES:
        raise Refusal(TOO_MANY, 413)
    if sum(map(len, files.values())) > MOST_BYTES:
        raise Refusal(TOO_LARGE, 413)
    if not any(files.values()):
        raise Refusal("There is nothing to hand in: no file was sent, or it is empty.")
    return files


def _choose_assignment(
    course: Course, name: str, files: dict[str, bytes], now: datetime
) -> Assignment:
    """Return the assignment that the files are for. Refuse work that is plainly another one's.

    Without a name, the student is asked for one unless the files leave no doubt.
    """
    choices = [one for one in course.assignments if is_open(course, one, now)]
    named = [one for one in choices if name in (one.name, *one.stages)]
    if not choices or (name and not named):
        names = [one.name for one in choices]
        raise Refusal(
            unknown_name("open assignment", name[:80], names) if names else _NONE_OPEN, 404
        )
    wanted = next(iter(named or choices)) if named or len(choices) == 1 else None
    if wanted and wanted in _assignments(course, stages_by_name(course, files)):
        return wanted  # This is the usual case, and needs no file to be read.
    possible = find_possible_stages(course, files, wanted.stages if wanted else [])
    certain, likely = _assignments(course, possible.only or []), _assignments(course, possible.main)
    if certain and not any(one in choices for one in certain):
        raise Refusal("This looks like work for an assignment that is not open yet.", 409)
    if wanted and certain and wanted not in certain:
        other = next(one for one in (*likely, *certain) if one in choices)
        raise Refusal(f"This looks like work for {other.title}, and not for {wanted.title}.", 409)
    if wanted or (len(likely) == 1 and likely[0] in choices):
        return wanted or likely[0]
    offered = join_names([one.name for one in choices], "or", code=True)
    raise Refusal(f"The files do not show which assignment they are for. Choose {offered}.", 409)


def _assignments(course: Course, stages: list[Stage]) -> list[Assignment]:
    return list({one.name: one for one in map(course.assignment_of, stages)}.values())


def _store_files(
    book: Gradebook,
    course: Course,
    assignment: Assignment,
    files: dict[str, bytes],
    at: datetime,
    folder: str,
) -> str:
    """Store the files, and return their manifest's key.

    Each part gets a placeholder entry that has no program. That keeps the part's score held until a
    worker has read the files.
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


def _download_record(book: Gradebook, course: Course, assignment: Assignment, at: datetime) -> int:
    """Return the number of the stored download that all of an assignment's hand-ins belong to.

    Every hand-in in the gradebook belongs to a download, so the server makes one for this purpose.
    """
    parts = course.graded_parts(assignment)
    listing = book.put_listing(Listing(_SERVER, parts[-1], is_server=True))
    for number, download in book.downloads().items():
        if (download.listing, download.own) == (listing, parts):
            return number
    counts = dict.fromkeys(parts, 1)
    return book.put_download(
        StoredDownload(listing, at.isoformat(), _SERVER, counts, parts, timed=True)
    )
