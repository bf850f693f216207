"""`guesskit pull`: fetch each assignment's roster and work, and grade them as a download."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.words import count_of
from guesskit.course.model import Course
from guesskit.gradebook.outdated import refuse_renamed
from guesskit.gradebook.people.roster import Roster, RosterMember
from guesskit.gradebook.people.sheets import Sheet, SheetRow
from guesskit.gradebook.scoring.deadlines import Deadlines, is_same_minute
from guesskit.gradebook.storage.database import as_json
from guesskit.gradebook.storage.records import RosterStatus, Student
from guesskit.gradebook.storage.store import now
from guesskit.instructor.grade_class import GradingRun, grade_and_report, recording
from guesskit.instructor.result_cache import Progress, ResultCache
from guesskit.instructor.store_download import Batch, DownloadRecorder, store_files
from guesskit.intake import limits
from guesskit.intake.download import SortedDownload
from guesskit.intake.files import File, clean_path, is_clutter, unreadable_file
from guesskit.intake.layouts import Upload
from guesskit.integrations.online.assignments import MatchedAssignment
from guesskit.integrations.online.client import (
    LmsClient,
    LmsFile,
    LmsStudent,
    LmsSubmission,
    Refused,
)
from guesskit.integrations.online.memory import Memory, PulledAssignment, as_text
from guesskit.integrations.systems import lms_named

_NO_TEAM = "students in no team"  # the sender of files that the LMS shows for all of them


@dataclass
class FetchedAssignment:
    """One assignment's roster and work, whose files are stored but not yet recorded."""

    match: MatchedAssignment
    pulled: PulledAssignment
    summary: str
    at: str  # when the LMS was asked
    roster: Roster | None = None  # It is None if there is nothing new to record.
    batches: list[Batch] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # a line for each file that did not come
    notes: list[str] = field(default_factory=list)


def fetch(
    course: Course, memory: Memory, client: LmsClient, match: MatchedAssignment, progress: Progress
) -> FetchedAssignment:
    """Read an assignment from the LMS, and store the files that are new."""
    theirs, before = match.theirs, memory.pulled(match.theirs.id) or PulledAssignment()
    at, students = now(), {student.id: student for student in client.students()}
    found = [one for one in client.submissions(theirs) if one.student in students]
    found.sort(key=lambda one: one.student)
    if not any(one.attempts for one in found) and not before.stamps and not _is_due(course, match):
        return FetchedAssignment(match, before, "Nobody has handed in yet.", at)

    stamps = {one.student: memory.stamp(theirs, one) for one in found}
    members = [_member(memory, match, students[one.student], one) for one in found]
    listed = [(m.student, m.status, one.team) for m, one in zip(members, found, strict=True)]
    state = digest(as_json([match.stages, stamps, listed]))
    store = _FileStore(memory, client, theirs.id, before)
    is_new = [any(store.lacks(f) for a in one.attempts for f in a.files) for one in found]
    handed_in = sum(bool(one.attempts) for one in found)
    summary = f"{handed_in:,} of {count_of(len(found), 'student')} handed in"
    summary += f", {sum(is_new):,} with new work." if any(is_new) else ", with nothing new."
    notes = [one.why_due_unknown for one in found if one.why_due_unknown]
    if state == before.digest:
        return FetchedAssignment(match, before, summary, at, notes=notes)

    deadlines, uploads = Deadlines(course, []), dict[str, list[Upload]]()
    for done, one in enumerate(found, start=1):
        if own := list(_uploads(store, deadlines, students[one.student], one)):
            uploads[own[0].student] = own
        progress(f"Fetching {match.ours.name}", done, len(found))
    download = SortedDownload(client.system, uploads)
    stored = store_files(course, memory.book.blobs, download, Path(), [])
    hand_ins = [hand_in for batch in stored for hand_in in batch.hand_ins]
    batch = Batch(match.listing_path, client.system, False, hand_ins, tuple(match.stages))
    header = SheetRow(0, [], "")
    sheet = Sheet(Path(f"{client.system}'s class list"), header, [], ",", "utf-8", False)
    roster = Roster(sheet, lms_named(client.system), {}, members)
    pulled = PulledAssignment(stamps, store.digests, "" if store.failures else state)
    return FetchedAssignment(match, pulled, summary, at, roster, [batch], store.failures, notes)


def grade_fetched(
    course: Course,
    memory: Memory,
    fetched: Sequence[FetchedAssignment],
    workers: int | None,
    repairs: bool,
    progress: Progress,
) -> GradingRun:
    """Record what was fetched, grade all that has no result yet, and write the reports."""
    book = memory.book
    new = [one for one in fetched if one.roster]
    with closing(ResultCache(course, book, [], workers, progress)) as cache:
        refuse_renamed(course, book)
        recorders = (DownloadRecorder(course, book, [], one.roster, False, "") for one in new)
        with recording(cache, list(zip(recorders, (one.batches for one in new), strict=True))):
            for one in new:
                memory.set_pulled(one.match.theirs.id, one.pulled)
            # The time is stored even if nothing is new, because it shows that no more work had come
            # in by then. That matters once a student's deadline has passed.
            seen = {s: one.at for one in fetched if one.pulled.stamps for s in one.match.stages}
            book.set_meta("fetched", book.meta("fetched", {}) | seen)
        return grade_and_report(cache, [], [], repairs)


def policy_notes(course: Course, matches: Sequence[MatchedAssignment]) -> Iterator[str]:
    """Tell the instructor of each setting in the LMS that changes how work is graded."""
    deadlines = Deadlines(course, [])
    for match in matches:
        ours, theirs = deadlines.due(None, match.stages[0]), match.theirs.due
        if theirs and not is_same_minute(ours, theirs):
            here = f"at {deadlines.in_words(ours)}" if ours else "has no deadline"
            yield (
                f"`{match.ours.name}` is due at {deadlines.in_words(theirs)} in {match.system}, "
                f"but {here} in course.yaml. Late work is held until they agree."
            )
        if match.theirs.is_anonymous:
            yield (
                f"{match.system} hides whose work is whose in `{match.theirs.name}`, but the "
                "reports here do not. To mark it without names, give `review` --hide-names."
            )
    if deadlines.lateness_costs and any(m.theirs.deducts_for_lateness for m in matches):
        yield (
            f"{matches[0].system} takes points off late work itself, so the late policy in "
            "course.yaml is not applied. To use that one, turn the other off and pull again."
        )


def _is_due(course: Course, match: MatchedAssignment) -> bool:
    due = Deadlines(course, []).due(None, match.stages[0])
    return bool(due and due < datetime.now(UTC))


def _member(
    memory: Memory, match: MatchedAssignment, student: LmsStudent, one: LmsSubmission
) -> RosterMember:
    """Return a student's row on the assignment's roster."""
    theirs = match.theirs
    due, class_due = as_text(one.due), as_text(theirs.due)
    status = RosterStatus(
        draft=bool(one.attempts) and one.attempts[-1].is_draft,
        extended=due if class_due and due > class_due else "",
        due=due,
        pulled=True,
        class_due=class_due,
        due_unknown=not one.is_due_known,
        lms_deducts=theirs.deducts_for_lateness,
        excused=memory.is_excused_by_others(theirs.id, one),
    )
    group = _NO_TEAM if one.is_owner_unknown else ""  # The shared work may then be theirs.
    listed = Student(student.id, student.name, dict(student.ids), group=group)
    return RosterMember(listed, SheetRow(0, [], ""), status)


class _FileStore:
    """This downloads each file once, and stores it so that an interrupted pull can resume."""

    def __init__(
        self, memory: Memory, client: LmsClient, assignment: str, before: PulledAssignment
    ) -> None:
        self._memory, self._client, self._blobs = memory, client, memory.book.blobs
        self._assignment, self._before = assignment, before
        self.digests = dict(before.files)
        self.failures: list[str] = []

    def lacks(self, file: LmsFile) -> bool:
        return file.version not in self.digests and file.size <= limits.FILE_BYTES

    def fetch(self, files: list[LmsFile], folder: str, owner: str) -> list[File]:
        """Return an attempt's files.

        If the LMS refuses one of them, they are all marked as unreadable, so that the score is
        held.
        """
        paths = [f"{folder}/{clean_path(file.name)}" for file in files]
        try:
            for file in filter(self.lacks, files):
                self._download(file)
        except Refused as error:
            self.failures.append(f"{owner}: {error}")
            reason = f"It could not be fetched from {self._client.system}."
            return [unreadable_file(path, reason) for path in paths]
        return [
            File(path, partial(self._blobs.original, self.digests.get(file.version, "")), file.size)
            for path, file in zip(paths, files, strict=True)
        ]

    def _download(self, file: LmsFile) -> None:
        data = self._client.download(file) if file.content is None else file.content
        if len(data) != file.size:
            raise Refused(f"{file.name} came with {len(data):,} bytes, and not {file.size:,}.")
        self.digests[file.version] = self._blobs.put_original(data)
        with self._memory.book.writing():
            self._blobs.flush()
            self._memory.set_pulled(self._assignment, replace(self._before, files=self.digests))


def _uploads(
    store: _FileStore, deadlines: Deadlines, student: LmsStudent, one: LmsSubmission
) -> Iterator[Upload]:
    """Yield the files of all a student's attempts.

    A team's files have the same paths for each of its members.
    """
    folder = f"team {one.team.id}" if one.team else student.id
    if one.is_owner_unknown:
        folder, upload = _NO_TEAM, partial(Upload, student=_NO_TEAM, ownerless=True)
    else:
        team = one.team.name if one.team else ""
        upload = partial(Upload, student=student.id, name=student.name, ids=student.ids, team=team)
    for number, attempt in enumerate(one.attempts, start=1):
        listed = [f for f in attempt.files if not any(map(is_clutter, f.name.split("/")))]
        files = store.fetch(listed, f"{folder}/attempt {number}", student.name)
        time = deadlines.in_zone(attempt.time)
        for file, theirs in zip(files, listed, strict=True):
            yield upload(
                file, original=theirs.original or file.name, time=time, serial=theirs.serial
            )
