"""Put a download into the gradebook, in three steps.

1. `store_files` keeps each hand-in's files as they came.
2. `sort_into_stages` finds each stage's work in those files. A regrade repeats only this step.
3. `DownloadRecorder` records which assignment the download is for, who sent what, and its roster.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from guesskit._util.digests import digest
from guesskit.course.model import Course
from guesskit.gradebook.people.linking import link_people
from guesskit.gradebook.people.roster import Roster, download_listing, put_roster, read_roster
from guesskit.gradebook.scoring.term_total import common_stages
from guesskit.gradebook.scoring.which_copy_counts import Attempt, choose_within_hand_in
from guesskit.gradebook.scoring.worksheet_zones import note_zone
from guesskit.gradebook.storage import records
from guesskit.gradebook.storage.blobs import BlobStore, code_json, files_digest
from guesskit.gradebook.storage.records import HandInEntry, StoredCopy, StoredDownload, Student
from guesskit.gradebook.storage.store import Gradebook, now
from guesskit.instructor.folder import marker_name, open_folder
from guesskit.instructor.result_cache import ResultCache
from guesskit.intake import copies, limits
from guesskit.intake.companion_files import GivenData
from guesskit.intake.copies import CopyFinder, ProgramFile, StageCopy, UnreadFile
from guesskit.intake.download import SortedDownload
from guesskit.intake.files import File, Unreadable, unpack_file, unreadable_file
from guesskit.intake.layouts import PLAIN, Upload
from guesskit.intake.stages import FoundStage, choose_stages, stages_to_try
from guesskit.integrations.systems import LMSS, lms_named
from guesskit.results.reasons import format_note
from guesskit.results.records import ExerciseResult
from guesskit.sandbox.guards import require_containment


@dataclass(frozen=True)
class Batch:
    """A download's hand-ins for one of the LMS's assignments, or the unrecognised files there."""

    path: str
    system: str
    unrecognised: bool
    hand_ins: list[tuple[Student, str]]  # each sender, and the key of their manifest
    stages: tuple[str, ...] = ()  # the stages that it is for, if the instructor has said so


def store_files(
    course: Course, blobs: BlobStore, download: SortedDownload, path: Path, only: list[str]
) -> list[Batch]:
    """Store every hand-in's files, and return the hand-ins in a batch for each assignment."""
    given_data, batches = GivenData(course), []
    groups: dict[tuple[bool, str], dict[object, list[Upload]]] = defaultdict(dict)
    # Moodle numbers its teams and its participants separately, so two folders may share a number.
    by_name = (lms := lms_named(download.system)) and lms.ids_are_per_assignment
    for student, uploads in download.uploads.items():
        for upload in uploads:
            sender = student, by_name and upload.name
            groups[upload.stray, upload.assignment].setdefault(sender, []).append(upload)
    for (unrecognised, assignment), senders in sorted(groups.items()):
        system = PLAIN if unrecognised else download.system
        batch = Batch(str(path.resolve() / assignment), system, unrecognised, [])
        for uploads in senders.values():
            key = store_uploads(blobs, given_data.remove_from(uploads), only)
            batch.hand_ins.append((_sender(uploads, system, key), key))
        batches.append(batch)
    return batches


def _sender(uploads: list[Upload], system: str, key: str) -> Student:
    first, lms = uploads[0], lms_named(system)
    name = next((upload.name for upload in uploads if upload.name), "")
    # Moodle's students with no group share a folder, which has no number.
    is_shared = lms and lms.ids_are_per_assignment and not (first.ids or first.student.isdigit())
    if first.ownerless or is_shared:  # Another student's file may have this name next time.
        return Student(first.student, ids={records.OWNERLESS: key})
    if lms and first.student in first.ids.values():  # The LMS has said what kind of id it is.
        return Student(first.student, name, dict(first.ids), first.team)
    if lms:
        return Student(first.student, name, {lms.id_kind: first.student, **first.ids}, first.team)
    return Student(first.student, name, dict(first.ids) or {"id": first.student}, first.team)


def store_uploads(blobs: BlobStore, uploads: list[Upload], only: Collection[str]) -> str:
    """Store a hand-in's files and its manifest, and return the manifest's key.

    Files beyond the limit on their number are listed but not kept. Notebooks are kept first.
    """
    files = []
    for index, upload in enumerate(copies.notebooks_first(uploads)):
        # The key is a digest of this JSON, so the order of its fields must not change.
        file = {name: getattr(upload, name) for name in ("student", "original", "serial", "late")}
        time = upload.time.isoformat() if upload.time else None
        file |= {"path": upload.file.path, "time": time, "unclear_time": upload.unclear_time}
        try:
            if index < limits.FILES:
                file["digest"] = blobs.put_original(upload.file.read())
        except Unreadable as error:
            file["cause"] = str(error)
        files.append(file)
    return blobs.put_manifest({"files": files, "stage": " ".join(only) or None})


def load_uploads(blobs: BlobStore, key: str) -> list[Upload]:
    """Return a stored hand-in's uploads. Reading one that was not kept raises `Unreadable`."""
    uploads = []
    for stored in blobs.manifest(key)["files"]:
        file = unreadable_file(stored["path"], stored.get("cause", ""))
        if "digest" in stored:
            file = File(stored["path"], partial(blobs.original, stored["digest"]))
        time = datetime.fromisoformat(stored["time"]) if stored["time"] else None
        fields = {name: stored[name] for name in ("student", "original", "late", "unclear_time")}
        uploads.append(Upload(file, time=time, serial=tuple(stored["serial"]), **fields))
    return uploads


def attempt_files(blobs: BlobStore, attempt: Attempt) -> dict[str, bytes]:
    """Return the files that came with an attempt, by path, with zips opened."""
    uploads = load_uploads(blobs, attempt.submission.manifest)
    found = (pair for upload in uploads for pair in unpack_file(upload.file))
    return {file.path: data for file, data in found if isinstance(data, bytes)}


def sort_into_stages(cache: ResultCache, keys: Collection[str]) -> None:
    """Find and store each stage's work in the hand-ins, unless that was done for this course.

    `keys` are their manifests. This may run student code: a file whose names do not show its stage
    is graded as each stage that it may be. All such files are graded together, at the end.
    """
    course, blobs = cache.course, cache.book.blobs
    blobs.flush()
    version, read_with = digest(repr(cache.fingerprints)), blobs.entry_fingerprints()
    outdated = (key for key in keys if cache.force or read_with.get(key) != version)
    # A hand-in without files has nothing to read again, so it keeps the entries that it has.
    if not (unread := [key for key in outdated if blobs.manifest(key)["files"]]):
        return
    require_containment()
    cache.expect(len(unread))
    finder, undecided = CopyFinder(course), []

    def store_entries(
        key: str, files: list[tuple[ProgramFile, list[FoundStage]]], failures: list[UnreadFile]
    ) -> None:
        found, others = finder.copies(files)
        store = partial(_store_copy, cache, key, cache.book.entries([key]).get(key, []))
        entries = choose_within_hand_in(course, found, failures + others, _only(blobs, key), store)
        is_guess = any(file.clues.needs_facts for file, _ in files)
        if found and (is_guess or any(copy.other_stages for copy in found)):
            # The file seems to be for another stage, but may be a poor attempt at the right one.
            entries = [replace(entry, is_wrong_file=False) for entry in entries]
        blobs.put_entries(key, version, entries)

    for done, key in enumerate(unread, start=1):
        files, failures = finder.read(load_uploads(blobs, key), _only(blobs, key))
        if any(file.clues.needs_facts or file.clues.is_starter for file in files):
            undecided.append((key, files, failures))
        else:
            store_entries(key, [(file, file.clues.named) for file in files], failures)
        cache.progress("Reading", done, len(unread))
    stages = iter(_stages_by_grading(cache, [f for _, files, _ in undecided for f in files]))
    for key, files, failures in undecided:
        store_entries(key, [(file, next(stages)) for file in files], failures)
    blobs.flush()


def _only(blobs: BlobStore, key: str) -> list[str]:
    """Return the stages that `--stage` named when a hand-in was stored."""
    return str(blobs.manifest(key)["stage"] or "").split()


def _stages_by_grading(cache: ResultCache, files: list[ProgramFile]) -> list[list[FoundStage]]:
    """Grade the files as their candidate stages, a round at a time, and decide from the results."""
    needs_facts, blobs = any(file.clues.needs_facts for file in files), cache.book.blobs
    facts = {stage.name: cache.facts(stage) for stage in cache.course.graded_stages if needs_facts}
    results: list[dict[str, list[ExerciseResult]]] = [{} for _ in files]
    while trials := [
        (own, (stage.name, blobs.put_program(file.cells_for(stage), file.work.files)))
        for file, own in zip(files, results, strict=True)
        for stage in stages_to_try(file.clues, facts, own)
    ]:
        cache.grade(program for _, program in trials)
        for own, (name, key) in trials:
            own[name] = blobs.results(name, key)
    return [choose_stages(file.clues, facts, own) for file, own in zip(files, results, strict=True)]


def _store_copy(
    cache: ResultCache, manifest: str, old: list[HandInEntry], copy: StageCopy | UnreadFile
) -> StoredCopy:
    """Store a copy's program, and return its record. `old` are the hand-in's entries so far."""
    course, blobs, upload = cache.course, cache.book.blobs, copy.upload
    record = partial(
        StoredCopy,
        copy.path,
        submitted=upload.time.isoformat() if upload.time else None,
        marked_late=upload.late,
        serial=list(upload.serial),
        unclear_time=upload.unclear_time,
    )
    if isinstance(copy, UnreadFile):  # It has no code, so it is identified by its bytes or path.
        path, files = upload.file.path, blobs.manifest(manifest)["files"]
        data = next(file.get("digest", path) for file in files if file["path"] == path)
        return record(source_digest=digest(data + copy.path.removeprefix(path)))
    work, key = copy.work, blobs.put_program(copy.work.cells, copy.work.files)
    before = [c for entry in old if entry.stage == copy.stage for c in entry.latest]
    before = [c for c in before if c.file == copy.path] or before
    return record(
        source_digest=digest(code_json(work.cells)),
        notes=work.notes,
        damaged=work.damaged,
        blank=not copy.written,
        other_rules=copies.changed_rules(course, course.stage(copy.stage), work.cells),
        files=files_digest(work.files),
        program=key,
        other_stages=list(copy.other_stages),
        parts=work.parts,
        absent=[path for path in work.parts if path not in work.files],
        former_keys=sorted({k for c in before for k in (c.program, *c.former_keys)} - {key}),
    )


@dataclass(frozen=True)
class DownloadRecorder:
    """Records a download with the `--stage`, `--roster`, `--teams` and `--ids` given for it."""

    course: Course
    book: Gradebook
    only: list[str]
    roster: Roster | None
    teams: bool | None
    id_kind: str

    def record(self, batches: list[Batch]) -> list[str]:
        """Record the batches, inside the caller's transaction, and return notes on them."""
        book, notes, stages = self.book, [], list[str]()
        stored = book.entries([key for batch in batches for _, key in batch.hand_ins])
        found = [(b, [entry for _, key in b.hand_ins for entry in stored[key]]) for b in batches]
        # With `--stage`, a download's folders for other assignments are passed over.
        wanted = [(b, entries) for b, entries in found if b.unrecognised or _is_wanted(entries)]
        for batch, entries in wanted or found:
            counts = Counter(e.stage for e in entries if e.stage and e.is_real_work)
            counts = counts or Counter(entry.stage for entry in entries if entry.stage)
            if not (batch.unrecognised and stages):  # They go with the batch before them.
                stages = list(batch.stages) or self._stages(batch, entries, counts)
            is_timed = any(copy.submitted for entry in entries for copy in entry.latest)
            notes += self._record_batch(batch, stages, dict(counts), is_timed)
        link_people(book)
        return [*(self.roster.notes if self.roster else ()), *notes]

    def _stages(self, batch: Batch, entries: list[HandInEntry], counts: Counter[str]) -> list[str]:
        """Return the stages that a batch is for, in the course's order.

        A week's work may repeat earlier stages. So an LMS's download is for the last stage that
        most students handed in, its assignment, and any stage with the same deadline. A plain
        folder, or a download for which `--stage` is given, may be for any number of stages.
        """
        course, only = self.course, self.only
        common = common_stages(counts) or [e.named_for for e in entries if e.named_for] or only
        stages = [stage for stage in course.graded_stages if stage.name in common]
        main = common_stages(Counter(e.stage for e in entries if e.stage and e.is_main))
        dues = [course.assignment_of(stage).due for stage in stages]
        own = stages[-1:] + [
            stage
            for stage, due in zip(stages, dues, strict=True)
            if stage.name in main and (only or batch.system == PLAIN or (due and due == dues[-1]))
        ]
        parts = {name for stage in own for name in course.handed_in_with(stage.name)}
        return [s.name for s in course.graded_stages if s.name in parts.intersection(only or parts)]

    def _record_batch(
        self, batch: Batch, stages: list[str], counts: dict[str, int], is_timed: bool
    ) -> list[str]:
        """Store a batch's roster, listing and hand-ins, and return notes for the instructor."""
        book, roster = self.book, self.roster
        assignment = self.course.handed_in_with(stages[-1])[-1] if stages else None
        roster_id = put_roster(book, roster, assignment) if roster else None
        if roster_id:
            note_zone(book, roster_id)
        if roster and not batch.unrecognised:
            is_timed |= any(m.status and m.status.submitted for m in roster.members)
        listing = download_listing(batch.path, assignment, batch.system, lms_named(batch.system))
        number = book.put_listing(replace(listing, unrecognised=batch.unrecognised))
        by = marker_name()
        download = StoredDownload(
            number, now(), by, counts, stages, roster_id, is_timed, self.teams, self.id_kind
        )
        # This is noted even if nothing is new, since it shows that no more work has come.
        book.set_meta("fetched", book.meta("fetched", {}) | dict.fromkeys(stages, download.at))
        notes = []
        if gone := _put_hand_ins(book, batch, download):
            notes.append(format_note("gone", files=gone, file=listing.name))
        if roster and _lists_no_sender(roster, batch, listing.scoped):
            notes.append(format_note("other_roster", file=roster.sheet.path.name))
        return notes


def add_roster(out: Path, path: Path, encoding: str | None) -> list[str]:
    """Store a roster that is for no one assignment, and return any notes on how it was read."""
    roster = read_roster(path, LMSS, encoding=encoding)
    with open_folder(out) as book, book.writing():
        put_roster(book, roster, None)
        link_people(book)
    return roster.notes


def _is_wanted(entries: list[HandInEntry]) -> bool:
    """Return False if these entries hold only work for stages that `--stage` leaves out."""
    return any(entry.stage for entry in entries) or all(entry.is_main for entry in entries)


def _lists_no_sender(roster: Roster, batch: Batch, id_kind: str) -> bool:
    """Return whether a roster has ids of this kind, but none of the senders'.

    A roster with groups is not judged, because a team's work is sent under the team's id.
    """
    listed = {member.student.ids.get(id_kind) for member in roster.members} - {None}
    has_teams = any(member.student.group for member in roster.members)
    sent = {sender.ids.get(id_kind) for sender, _ in batch.hand_ins}
    return bool(listed) and not has_teams and listed.isdisjoint(sent)


def _put_hand_ins(book: Gradebook, batch: Batch, download: StoredDownload) -> list[str]:
    """Store each hand-in, unless the same files and roster were the last stored from this path.

    Return the students who were in this download before, and are no longer in it.
    """
    rows = book.put_rows(download.listing, ((sender, None) for sender, _ in batch.hand_ins))
    downloads, listings = book.downloads(), book.listings()
    here = {n for n, old in downloads.items() if listings[old.listing].path == batch.path}
    before = book.hand_ins(downloads=here)
    listed = book.listed({hand_in.row for hand_in in before.values()})
    last = {listed[hand_in.row].student.key: hand_in for hand_in in before.values()}
    new = [
        (row, key)
        for row, (sender, key) in zip(rows, batch.hand_ins, strict=True)
        if not (old := last.get(sender.key))
        or (old.row, old.manifest) != (row, key)
        or download.roster not in (None, downloads[old.download].roster)
    ]
    if new or download.teams is not None or download.id_kind:
        number = book.put_download(download)
        for row, key in new:
            book.put_hand_in(records.HandIn(number, row, key))
    senders = {sender.key for sender, _ in batch.hand_ins}
    return [
        listed[old.row].student.label
        for sender, old in last.items()
        if sender not in senders and downloads[old.download].listing == download.listing
    ]
