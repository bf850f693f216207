"""Keep a hand-in's files in the gradebook, and find its entries from there."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from guesskit.course.model import Course
from guesskit.gradebook.contents import Contents
from guesskit.gradebook.entries import Candidate, Entry, digest
from guesskit.gradebook.programs import code_json, files_digest
from guesskit.grading.gradings import Gradings, Progress
from guesskit.intake import limits
from guesskit.intake.attempts import Choice, choose
from guesskit.intake.copies import Copy, CopyFinder
from guesskit.intake.files import File, refused
from guesskit.intake.layouts import Upload
from guesskit.intake.other_settings import other_rules
from guesskit.intake.work import Unreadable


def keep(contents: Contents, uploads: list[Upload], only_stage: str | None) -> str:
    """Returns the work's digest. Past the limit, notebooks are the files to keep."""
    files = []
    for place, upload in enumerate(sorted(uploads, key=lambda u: u.file.suffix != ".ipynb")):
        try:
            is_kept = place < limits.FILES
            stored = {"digest": contents.put_original(upload.file.read())} if is_kept else {}
        except Unreadable as error:
            stored = {"cause": str(error)}
        time = upload.time.isoformat() if upload.time else None
        about = {name: getattr(upload, name) for name in ("student", "original", "serial", "late")}
        about |= {"path": upload.file.path, "time": time, "unclear_time": upload.unclear_time}
        files.append(about | stored)
    return contents.put_work({"files": files, "stage": only_stage})


def kept_uploads(contents: Contents, work: Any) -> list[Upload]:
    return [
        Upload(
            File(file["path"], partial(contents.original, file["digest"]))
            if "digest" in file
            else refused(file["path"], file.get("cause", "")),
            file["student"],
            original=file["original"],
            time=datetime.fromisoformat(file["time"]) if file["time"] else None,
            serial=tuple(file["serial"]),
            late=file["late"],
            unclear_time=file["unclear_time"],
        )
        for file in work["files"]
    ]


def read_all(
    course: Course,
    contents: Contents,
    gradings: Gradings,
    works: Collection[str],
    progress: Progress,
) -> None:
    """Those that were not yet read with the course as it is.

    A file whose stage shows only when it is played is read again once it has been.
    """
    contents.flush()
    under, before = digest(repr(gradings.prints)), contents.read_under()
    finder = CopyFinder(course, gradings.play)
    waiting = [work for work in works if before.get(work, "") not in (under, None)]
    while waiting:
        gradings.unplayed.clear()
        again = []
        for done, key in enumerate(waiting, start=1):
            asked, work = len(gradings.unplayed), contents.work(key)
            choices = choose(finder.read(kept_uploads(contents, work)), work["stage"])
            if len(gradings.unplayed) == asked:
                candidate = partial(_candidate, course, contents)
                contents.put_reading(key, under, [_entry(c, work, candidate) for c in choices])
            else:
                again.append(key)
            progress("Reading", done, len(waiting))
        gradings.grade(gradings.unplayed)
        waiting = again
    contents.flush()


def _entry(choice: Choice, work: Any, candidate: Callable[[Copy], Candidate]) -> Entry:
    if file := choice.unread:
        path = file.upload.file.path
        kept = next(one.get("digest", path) for one in work["files"] if one["path"] == path)
        copy = _timed(
            Candidate(file.path, digest(kept + file.path.removeprefix(path))), file.upload
        )
        return Entry(None, [copy], notes=choice.notes, named_for=work["stage"] or file.named_for)
    copies, earlier = ([*map(candidate, some)] for some in (choice.copies, choice.earlier))
    earlier.sort(key=lambda copy: (copy.submitted or "", copy.serial))
    is_main = any(copy.is_main for copy in choice.copies)
    return Entry(choice.stage, copies, earlier, choice.notes, choice.doubts, is_main=is_main)


def _candidate(course: Course, contents: Contents, copy: Copy) -> Candidate:
    found = Candidate(
        copy.path,
        digest(code_json(copy.cells)),
        copy.notes,
        copy.damaged,
        blank=not copy.written,
        other_rules=other_rules(course, course.stage(copy.stage), copy.cells),
        files=files_digest(copy.files),
        program=contents.put_program(copy.cells, copy.files),
        other_stages=list(copy.rivals),
    )
    return _timed(found, copy.upload)


def _timed(copy: Candidate, upload: Upload) -> Candidate:
    return replace(
        copy,
        submitted=upload.time.isoformat() if upload.time else None,
        marked_late=upload.late,
        serial=list(upload.serial),
        unclear_time=upload.unclear_time,
    )
