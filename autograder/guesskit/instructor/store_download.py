"""Record a download in the gradebook.

`keep_files` stores each hand-in as it came, and `read_all` finds its entries from the stored files.
Then `store` records which assignment the download is, who sent what, and its roster.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from guesskit._util.digests import digest
from guesskit.course.model import Course
from guesskit.gradebook.people.linking import identify_people
from guesskit.gradebook.people.roster import Roster, download_listing, put_roster
from guesskit.gradebook.scoring.term_total import common_stages
from guesskit.gradebook.scoring.which_copy_counts import Attempt, choose_within_hand_in
from guesskit.gradebook.storage.blobs import BlobStore, code_json, files_digest
from guesskit.gradebook.storage.records import (
    OWNERLESS,
    HandIn,
    HandInEntry,
    Listing,
    StoredCopy,
    StoredDownload,
    Student,
)
from guesskit.gradebook.storage.store import Gradebook, now
from guesskit.instructor.result_cache import ResultCache
from guesskit.intake import download as intake
from guesskit.intake import files, limits
from guesskit.intake.copies import (
    CopyFinder,
    ProgramFile,
    StageCopy,
    UnreadFile,
    changed_rules,
    notebooks_first,
)
from guesskit.intake.files import File, Unreadable, unreadable_file
from guesskit.intake.given_data import GivenData
from guesskit.intake.layouts import PLAIN, Upload
from guesskit.intake.stages import FoundStage, choose_stages, stages_to_try
from guesskit.integrations.systems import lms_named
from guesskit.results.reasons import format_note
from guesskit.results.records import ExerciseResult
from guesskit.sandbox.guards import require_containment


@dataclass(frozen=True)
class _HandIn:
    key: str
    work: Any
    programs: list[ProgramFile]
    failures: list[UnreadFile]


def _keep(contents: BlobStore, uploads: list[Upload], only: Collection[str]) -> str:
    """Store a hand-in and return its digest. If there are too many files, keep notebooks first."""
    files = []
    for place, upload in enumerate(notebooks_first(uploads)):
        try:
            is_kept = place < limits.FILES
            stored = {"digest": contents.put_original(upload.file.read())} if is_kept else {}
        except Unreadable as error:
            stored = {"cause": str(error)}
        time = upload.time.isoformat() if upload.time else None
        about = {name: getattr(upload, name) for name in ("student", "original", "serial", "late")}
        about |= {"path": upload.file.path, "time": time, "unclear_time": upload.unclear_time}
        files.append(about | stored)
    return contents.put_work({"files": files, "stage": " ".join(only) or None})


def kept_uploads(contents: BlobStore, work: Any) -> list[Upload]:
    return [
        Upload(
            File(file["path"], partial(contents.original, file["digest"]))
            if "digest" in file
            else unreadable_file(file["path"], file.get("cause", "")),
            file["student"],
            original=file["original"],
            time=datetime.fromisoformat(file["time"]) if file["time"] else None,
            serial=tuple(file["serial"]),
            late=file["late"],
            unclear_time=file["unclear_time"],
        )
        for file in work["files"]
    ]


def read_all(gradings: ResultCache, works: Collection[str]) -> None:
    """Find the entries of each hand-in that was not yet read with the course as it is.

    A hand-in with a file whose stage shows only when it is run waits until all are read.
    """
    course, book, contents = gradings.course, gradings.book, gradings.book.blobs
    contents.flush()
    under, before = digest(repr(gradings.prints)), contents.read_under()
    current = (None,) if gradings.force else (None, under)
    waiting = [work for work in works if before.get(work, "") not in current]
    if not waiting:
        return
    require_containment()
    finder, unsettled = CopyFinder(course), []

    def store(hand_in: _HandIn, stages: list[list[FoundStage]]) -> None:
        copies, failures = finder.copies(list(zip(hand_in.programs, stages, strict=True)))
        old = book.readings([hand_in.key]).get(hand_in.key, [])
        record = partial(_candidate, course, contents, hand_in.work, old)
        failures = hand_in.failures + failures
        entries = choose_within_hand_in(course, copies, failures, _only(hand_in.work), record)
        contents.put_reading(hand_in.key, under, entries)

    for done, key in enumerate(waiting, start=1):
        work = contents.work(key)
        hand_in = _HandIn(key, work, *finder.read(kept_uploads(contents, work), _only(work)))
        if any(file.clues.needs_facts or file.clues.is_starter for file in hand_in.programs):
            unsettled.append(hand_in)
        else:
            store(hand_in, [file.clues.named for file in hand_in.programs])
        gradings.progress("Reading", done, len(waiting))
    files = [file for hand_in in unsettled for file in hand_in.programs]
    decided = iter(_settle(files, gradings))
    for hand_in in unsettled:
        store(hand_in, [next(decided) for _ in hand_in.programs])
    contents.flush()


def _only(work: Any) -> list[str]:
    """Return the stages that `--stage` named when the work was stored."""
    return str(work["stage"] or "").split()


def _settle(files: list[ProgramFile], gradings: ResultCache) -> list[list[FoundStage]]:
    """Grade the files as their candidate stages, a round at a time, and decide from the results."""
    course, contents = gradings.course, gradings.book.blobs
    needs_facts = any(file.clues.needs_facts for file in files)
    facts = {stage.name: gradings.facts(stage) for stage in course.graded_stages if needs_facts}
    results: list[dict[str, list[ExerciseResult]]] = [{} for _ in files]
    while trials := [
        (own, (stage.name, contents.put_program(file.cells_for(stage), file.work.files)))
        for file, own in zip(files, results, strict=True)
        for stage in stages_to_try(file.clues, facts, own)
    ]:
        gradings.grade(wanted for _, wanted in trials)
        for own, (name, key) in trials:
            own[name] = contents.results(name, key)
    return [choose_stages(file.clues, facts, own) for file, own in zip(files, results, strict=True)]


def _candidate(
    course: Course,
    contents: BlobStore,
    kept: Any,
    old: list[HandInEntry],
    copy: StageCopy | UnreadFile,
) -> StoredCopy:
    """Store a copy's program, and describe it. `old` is the hand-in's last reading."""
    upload = copy.upload
    timed = StoredCopy(
        copy.path,
        "",
        submitted=upload.time.isoformat() if upload.time else None,
        marked_late=upload.late,
        serial=list(upload.serial),
        unclear_time=upload.unclear_time,
    )
    if isinstance(copy, UnreadFile):
        path = upload.file.path
        data = next(one.get("digest", path) for one in kept["files"] if one["path"] == path)
        return replace(timed, code=digest(data + copy.path.removeprefix(path)))
    work, key = copy.work, contents.put_program(copy.work.cells, copy.work.files)
    before = [c for entry in old if entry.stage == copy.stage for c in entry.candidates]
    before = [c for c in before if c.file == copy.path] or before
    return replace(
        timed,
        code=digest(code_json(work.cells)),
        notes=work.notes,
        damaged=work.damaged,
        blank=not copy.written,
        other_rules=changed_rules(course, course.stage(copy.stage), work.cells),
        files=files_digest(work.files),
        program=key,
        other_stages=list(copy.rivals),
        parts=work.parts,
        absent=[path for path in work.parts if path not in work.files],
        former_keys=sorted({k for c in before for k in (c.program, *c.former_keys)} - {key}),
    )


@dataclass(frozen=True)
class Part:
    """What a download holds of one assignment, or the late files beside that."""

    place: str
    system: str
    stray: bool
    works: list[tuple[Student, str]]  # each sender, and the digest of their files


@dataclass(frozen=True)
class Given:
    """What the instructor said with the download."""

    by: str
    stages: list[str]  # from `--stage`
    roster: Roster | None = None
    teams: bool | None = None
    id_kind: str = ""


def keep_files(
    course: Course,
    contents: BlobStore,
    download: intake.SortedDownload,
    path: Path,
    stages: list[str],
) -> list[Part]:
    given_data = GivenData(course)
    groups: dict[tuple[bool, str], dict[str, list[Upload]]] = defaultdict(lambda: defaultdict(list))
    for key, uploads in download.uploads.items():
        for upload in uploads:
            groups[upload.stray, upload.assignment][key].append(upload)
    parts = []
    for (stray, label), senders in sorted(groups.items()):
        system = PLAIN if stray else download.system
        named = []
        for own in senders.values():
            work = _keep(contents, given_data.removed_from(own), stages)
            named.append((_sender(own, system, work), work))
        parts.append(Part(str(path.resolve() / label), system, stray, named))
    return parts


def store(course: Course, book: Gradebook, parts: list[Part], given: Given) -> list[str]:
    """Within a transaction, once the files are read. Returns notes on the download."""
    notes, stages = [], list[str]()
    readings = book.readings([work for part in parts for _, work in part.works])
    found = [(part, [e for _, work in part.works for e in readings[work]]) for part in parts]
    # With `--stage`, a download's folders for other assignments are passed over.
    wanted = [(part, entries) for part, entries in found if part.stray or _is_wanted(entries)]
    for part, entries in wanted or found:
        counts = Counter(e.stage for e in entries if e.stage and e.is_real_work)
        counts = counts or Counter(entry.stage for entry in entries if entry.stage)
        own = _own_stages(course, part, entries, counts, given.stages)
        own = stages = stages if part.stray and stages else own
        assignment = course.handed_in_with(own[-1])[-1] if own else None
        roster = put_roster(book, given.roster, assignment) if given.roster else None
        is_timed = any(copy.submitted for entry in entries for copy in entry.candidates)
        if given.roster and not part.stray:
            is_timed |= any(m.status and m.status.submitted for m in given.roster.members)
        listing = download_listing(part.place, assignment, part.system, lms_named(part.system))
        listing = replace(listing, stray=part.stray)
        number = book.put_listing(listing)
        download = StoredDownload(
            number, now(), given.by, dict(counts), own, roster, is_timed, given.teams, given.id_kind
        )
        notes += _append(book, part, listing, download)
        if given.roster and _is_of_others(given.roster, part, listing.scoped):
            notes.append(format_note("other_roster", file=given.roster.sheet.path.name))
    book.set_people(identify_people(book.listings(), book.listed(), book.downloads().values()))
    return notes


def _is_wanted(entries: list[HandInEntry]) -> bool:
    return any(entry.stage for entry in entries) or all(entry.is_main for entry in entries)


def _is_of_others(roster: Roster, part: Part, kind: str) -> bool:
    listed = {member.student.ids.get(kind) for member in roster.members} - {None}
    has_teams = any(member.student.group for member in roster.members)
    sent = {sender.ids.get(kind) for sender, _ in part.works}
    return bool(listed) and not has_teams and listed.isdisjoint(sent)


def _append(book: Gradebook, part: Part, listing: Listing, download: StoredDownload) -> list[str]:
    """Store each hand-in, unless the same files and roster were the last from this path."""
    rows = book.put_listed(download.listing, ((sender, None) for sender, _ in part.works))
    downloads, listings = book.downloads(), book.listings()
    here = {n for n, old in downloads.items() if listings[old.listing].place == listing.place}
    before = book.hand_ins(downloads=here)
    listed = book.listed({hand_in.row for hand_in in before.values()})
    last = {listed[hand_in.row].student.key: hand_in for hand_in in before.values()}
    new = [
        (row, work)
        for row, (sender, work) in zip(rows, part.works, strict=True)
        if not (old := last.get(sender.key))
        or (old.row, old.work) != (row, work)
        or download.roster not in (None, downloads[old.download].roster)
    ]
    if new or download.teams is not None or download.id_kind:
        number = book.put_download(download)
        for row, work in new:
            book.put_hand_in(HandIn(number, row, work))
    keys = {sender.key for sender, _ in part.works}
    gone = [
        listed[old.row].student.label
        for key, old in last.items()
        if key not in keys and downloads[old.download].listing == download.listing
    ]
    return [format_note("gone", files=gone, file=listing.name)] if gone else []


def _own_stages(
    course: Course, part: Part, entries: list[HandInEntry], counts: Counter[str], asked: list[str]
) -> list[str]:
    """Return the stages that a download is for, in the course's order.

    A system's download is for the assignment of the last stage that most students have, since a
    week may repeat earlier ones, and for others that are due with it. An instructor's own folder,
    or one for which `--stage` names several, may hold any number.
    """
    common = common_stages(counts) or [e.named_for for e in entries if e.named_for] or asked
    stages = [stage for stage in course.graded_stages if stage.name in common]
    whole = common_stages(Counter(e.stage for e in entries if e.stage and e.is_main))
    dues = [course.assignment_of(stage).due for stage in stages]
    own = stages[-1:] + [
        stage
        for stage, due in zip(stages, dues, strict=True)
        if stage.name in whole and (asked or part.system == PLAIN or (due and due == dues[-1]))
    ]
    names = {name for stage in own for name in course.handed_in_with(stage.name)}
    return [s.name for s in course.graded_stages if s.name in names and s.name in (asked or names)]


def _sender(uploads: list[Upload], system: str, work: str) -> Student:
    first, lms = uploads[0], lms_named(system)
    name = next((upload.name for upload in uploads if upload.name), "")
    if first.ownerless:  # its name may be another file's in the next download
        return Student(first.student, ids={OWNERLESS: work})
    if lms and (first.student.isdigit() or not lms.ids_are_per_assignment):
        return Student(first.student, name, {lms.id_kind: first.student, **first.ids}, first.team)
    return Student(first.student, name, dict(first.ids) or {"id": first.student}, first.team)


def attempt_files(contents: BlobStore, attempt: Attempt) -> dict[str, bytes]:
    """Return the files that came with an attempt, by path, with zips opened."""
    uploads = kept_uploads(contents, contents.work(attempt.submission.work))
    found = (pair for upload in uploads for pair in files.unpack_file(upload.file))
    return {file.path: data for file, data in found if isinstance(data, bytes)}


def uploaded_file(contents: BlobStore, attempt: Attempt) -> tuple[str, bytes] | None:
    """Its path in the download, and its bytes: a zip, if it was in one. None if it was not kept."""
    for file in (contents.work(attempt.submission.work))["files"]:
        if "digest" in file and f"{attempt.copy.file}/".startswith(f"{file['path']}/"):
            return file["path"], contents.original(file["digest"])
    return None
