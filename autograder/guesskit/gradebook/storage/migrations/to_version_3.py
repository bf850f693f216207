"""Bring a gradebook of version 1 or 2 up to date, in one transaction.

Those kept one entry for each copy, the last state of the manual changes, and reasons as sentences.
"""

import base64
import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from guesskit._util.atomic import write_atomically
from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError, error_at
from guesskit.gradebook.lms import Lms
from guesskit.gradebook.people.linking import identify_people
from guesskit.gradebook.people.roster import download_listing, put_roster, read_roster
from guesskit.gradebook.storage.database import create_tables
from guesskit.gradebook.storage.records import (
    WHOLE,
    Decision,
    HandIn,
    HandInEntry,
    ReportedScore,
    StoredCopy,
    StoredDownload,
    Student,
)
from guesskit.gradebook.storage.store import Gradebook
from guesskit.results.reasons import SENTENCES
from guesskit.results.records import Doubt, exercise_from_dict

_REPLACED = " (as it was before)"  # after the path of a download that had been overwritten
_TABLES = ("students", "entries", "changes", "grades", "gradings")
# How each reason began. One that is not here was a reader's note on a damaged file.
_REASONS = {
    "copies_differ": r"Copies differ, and",
    "too_many_copies": r"There are (?P<count>\d+) differing copies; (?P<graded>\d+)",
    "later_attempt": r"A later attempt, (?P<file>.*), could not be graded\. (?P<cause>.*)",
    "later_unread": r"A file from a later download",
    "came_with": r"It came with `",
    "stray_copy": r"Another copy came with `",
    "other_rules": r"The file sets `",
    "two_stages": r"The file may be meant for",
    "blank": r"Only an untouched starter",
    "stray": r"This file is not named as",
    "not_on_roster": r"Nobody in .* matches",
    "whose": r"Lines? \d.* fits? ",
    "no_zone": r"Its time has no zone",
    "no_time": r"It has no time of hand-in",
    "marked_late_extended": r"The LMS marks it as late, .* The student has until",
    "marked_late": r"The LMS marks it as late, but gives no time",
    "late_without_deadline": r"The LMS marks it as late",
}


def migrate(db: sqlite3.Connection, path: Path, version: int, systems: Sequence[Lms]) -> None:
    """Within the caller's transaction. The old file is first copied, whole, beside it."""
    copy = path.with_suffix(f".v{version}.sqlite")
    try:
        write_atomically(copy, [db.serialize()], durable=True)
    except OSError as error:
        message = f"a copy of the gradebook cannot be kept here ({error.strerror}). Fix that first."
        raise error_at(copy, None, message) from None
    old = {name: db.execute(f"SELECT * FROM {name} ORDER BY rowid").fetchall() for name in _TABLES}
    for name in _TABLES:
        db.execute(f"DROP TABLE {name}")
    create_tables(db)
    book = Gradebook(db, path.parent)
    for stage, code, course, data in old["gradings"]:
        book.blobs.put_grading(stage, code, course, map(exercise_from_dict, json.loads(data)))
    students = {key: Student(**json.loads(data)) for key, data in old["students"]}
    entries = [json.loads(data) for _, data in old["entries"]]
    rows = _hand_ins(book, entries, students, systems)
    _roster(book, entries, systems)
    last = max(book.listings(), default=0)

    def row_of(key: str, stage: str | None) -> int:
        if not rows[key]:  # on a roster only
            listing = replace(book.listings()[last], place="", is_roster=True, digest=key)
            rows[key][None] = book.put_listed(book.put_listing(listing), [(students[key], None)])[0]
        return rows[key].get(stage) or next(iter(rows[key].values()))

    for key, stage, data in old["changes"]:
        if decisions := list(_decisions(json.loads(data), Decision(0, stage, "accept"))):
            book.put_decisions([replace(d, row=row_of(key, stage)) for d in decisions], "", "", "")
    book.put_reported(
        ReportedScore(row_of(key, meant), meant or "", "held" if waiting else "final", score, most)
        for key, _, score, most, waiting, meant, _ in old["grades"]
    )
    book.set_people(identify_people(book.listings(), book.listed(), book.downloads().values()))
    book.set_fact("unfinished", [] if book.fact("state") == "reported" else [""])
    db.execute("DELETE FROM facts WHERE name IN ('state', 'missing', 'unmatched', 'notices')")
    book.blobs.flush()


def _hand_ins(
    book: Gradebook, entries: list[Any], students: dict[str, Student], systems: Sequence[Lms]
) -> dict[str, dict[str | None, int]]:
    """Returns each student's rows, by stage."""
    sources: dict[tuple[str, str, str | None], list[Any]] = defaultdict(list)
    for entry in entries:
        week = entry["came_with"] or entry["meant_for"]
        sources[entry["source"].removesuffix(_REPLACED), entry["system"], week].append(entry)
    rows: dict[str, dict[str | None, int]] = defaultdict(dict)
    for (place, system, week), found in sources.items():
        lms = next((lms for lms in systems if lms.name == system), None)
        listing = book.put_listing(download_listing(place, week, system, lms))
        stages = Counter(entry["stage"] for entry in found if entry["stage"])
        timed = any(c["submitted"] for entry in found for c in entry["candidates"])
        download = book.put_download(
            StoredDownload(listing, "", "", stages, [week] if week else [], timed=timed)
        )
        by_student = defaultdict(list)
        for entry in found:
            by_student[entry["student"]].append(entry)
        numbers = book.put_listed(listing, ((students[key], None) for key in by_student))
        for (key, own), row in zip(by_student.items(), numbers, strict=True):
            work = digest(json.dumps(own))
            book.blobs.put_reading(work, None, list(map(_entry, own)))
            book.put_hand_in(HandIn(download, row, work))
            rows[key] |= {entry["meant_for"]: row for entry in own if not entry["came_with"]}
            rows[key].setdefault(own[0]["meant_for"], row)
    return rows


def _roster(book: Gradebook, entries: list[Any], systems: Sequence[Lms]) -> None:
    """The last one was kept. Its times are in the entries already."""
    if stored := book.fact("roster"):
        week = entries[-1]["came_with"] or entries[-1]["meant_for"] if entries else None
        with suppress(GuesskitError):  # its people are known without it
            roster = read_roster(Path(stored[0]), systems, base64.b64decode(stored[1]))
            put_roster(book, roster, week)


def _entry(old: Any) -> HandInEntry:
    setting = r"`(\w+) = (.*?)` where the course has `(.*?)`"
    copies = [
        StoredCopy(**copy | {"other_rules": [*map(list, re.findall(setting, copy["other_rules"]))]})
        for copy in old["candidates"]
    ]
    if not old["stage"]:  # its bytes were not kept, so its name stands for them
        file = StoredCopy(old["file"], old["file"])
        return HandInEntry(None, [file], notes=old["notes"], named_for=old["meant_for"])
    doubts = [doubt for text in old["doubts"] if (doubt := _doubt(text)).code != "later_unread"]
    return HandInEntry(old["stage"], copies, notes=old["notes"], doubts=doubts)


def _decisions(old: Any, about: Decision) -> Iterator[Decision]:
    about = replace(about, basis=old["basis"])
    for name in sorted({*old["scores"], *old["comments"]}):
        of = {} if name == WHOLE else {"exercise": name}
        if name in old["scores"]:
            yield replace(about, kind="score", facts=of | {"score": old["scores"][name]})
        if name in old["comments"]:
            yield replace(about, kind="comment", facts=of | {"text": old["comments"][name]})
    if old["late_days"] is not None:
        yield replace(about, kind="late_days", facts={"days": old["late_days"]})
    if old["accepted"] and about.stage:
        yield replace(about, facts={"reasons": list(map(_key, old["accepted"]))})
    elif old["accepted"]:
        files = [text.partition(" could not be graded. ")[0] for text in old["accepted"]]
        yield replace(about, facts={"files": files})


def _doubt(text: str) -> Doubt:
    for code, pattern in _REASONS.items():
        if match := re.match(pattern, text, re.DOTALL):
            return Doubt(code, match.groupdict())
    return Doubt("damaged", {"cause": text})


def _key(text: str) -> str:
    """As `settling` knows a reason, whatever its facts."""
    for code, sentence in SENTENCES.items():
        parts = re.split(r"(\{.*?\})", sentence)
        fields = {"{exercise}": r"(?P<exercise>.*?)"}
        pattern = "".join(fields.pop(p, ".*") if p[:1] == "{" else re.escape(p) for p in parts)
        if match := re.fullmatch(pattern, text, re.DOTALL):
            return f"{code} {match.groupdict().get('exercise', '')}"
    return f"{_doubt(text).code} "
