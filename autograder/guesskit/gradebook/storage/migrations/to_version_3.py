"""Convert a gradebook of version 1 or 2 to version 3.

Those versions kept one entry for each copy, but not its files; only the last state of the manual
changes; and each reason for holding a score as a sentence. The records are written with today's
field names, which `to_version_4` then leaves as they are.
"""

import base64
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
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
from guesskit.results.records import Doubt, load_exercise_result

_REPLACED = " (as it was before)"  # It followed the path of a download that had been overwritten.
_TABLES = ("students", "entries", "changes", "grades", "gradings")
_EXERCISE = r"`(?P<exercise>\w+)`"
# This is how the sentence of each reason began. Any other was a reader's note on a damaged file.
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
    "undecided": rf"The checks could not decide {_EXERCISE}",
    "asked_for_input": rf"{_EXERCISE} fails, .* That line asks for input",
    "was_stopped": rf"{_EXERCISE} fails, .* That line had to be stopped",
    "met_a_guard": rf"{_EXERCISE} fails, .* That line does something",
    "lacks": rf"{_EXERCISE} fails, .* That line needs",
    "unlent_helper": rf"{_EXERCISE} fails, and so does",
    "unsure_place": rf"{_EXERCISE} fails, and its place",
    "call_met_a_guard": rf"{_EXERCISE} does something",
    "call_lacks": rf"{_EXERCISE} needs",
    "run_order": rf"{_EXERCISE} would earn .*? points with the cells",
    "defined_twice": rf"{_EXERCISE} would earn .*? points with the other",
    "side_effect": rf"{_EXERCISE} would earn .*? points without",
    "under_a_magic": rf"{_EXERCISE} would earn .*? points if",
    "passed_when_saved": rf"Output saved in .* shows that {_EXERCISE}",
    "over_budget": rf"{_EXERCISE} was cut short",
    "unsure_game": rf"The code from .* was taken as {_EXERCISE}, but",
    "unsure_wording": rf"The code from .* was taken as {_EXERCISE}, and",
    "two_games": rf"Two pieces of code may be {_EXERCISE}",
    "no_answer": rf"{_EXERCISE} is marked by hand",
    "unclear_answer": rf"{_EXERCISE} is .*, which the checks cannot read",
    "odd_test_cell": rf"The test cell {_EXERCISE}",
}


def convert(book: Gradebook, systems: Sequence[Lms]) -> None:
    """Replace the old tables with new ones, within the caller's transaction."""
    db = book.db
    old = {name: db.execute(f"SELECT * FROM {name} ORDER BY rowid").fetchall() for name in _TABLES}
    for name in _TABLES:
        db.execute(f"DROP TABLE {name}")
    create_tables(db)
    for stage, code, course, data in old["gradings"]:
        book.blobs.put_grading(stage, code, course, map(load_exercise_result, json.loads(data)))
    students = {key: Student(**json.loads(data)) for key, data in old["students"]}
    entries = [json.loads(data) for _, data in old["entries"]]
    rows = _put_hand_ins(book, entries, students, systems)
    if roster := book.meta("roster"):  # Only the last was kept. Its times are in the entries.
        with suppress(GuesskitError):  # The students are known without it.
            found = read_roster(Path(roster[0]), systems, base64.b64decode(roster[1]))
            put_roster(book, found, _assignment(entries[-1]) if entries else None)
    last = max(book.listings(), default=0)

    def row_of(key: str, stage: str | None) -> int:
        if not rows[key]:  # The student was on a roster, and handed nothing in.
            listing = replace(book.listings()[last], path="", is_roster=True, digest=key)
            rows[key][None] = book.put_rows(book.put_listing(listing), [(students[key], None)])[0]
        return rows[key].get(stage) or next(iter(rows[key].values()))

    for key, stage, data in old["changes"]:
        if decisions := list(_decisions(json.loads(data), stage)):
            book.put_decisions([replace(d, row=row_of(key, stage)) for d in decisions], "", "", "")
    book.put_reported(
        ReportedScore(row_of(key, meant), meant or "", "held" if waiting else "final", score, most)
        for key, _, score, most, waiting, meant, _ in old["grades"]
    )
    book.set_people(identify_people(book.listings(), book.listed(), book.downloads().values()))
    book.set_meta("unfinished", [] if book.meta("state") == "reported" else [""])
    db.execute("DELETE FROM facts WHERE name IN ('state', 'missing', 'unmatched', 'notices')")
    book.blobs.flush()


def _put_hand_ins(
    book: Gradebook, entries: list[Any], students: dict[str, Student], systems: Sequence[Lms]
) -> dict[str, dict[str | None, int]]:
    """Store the old entries as downloads and hand-ins. Return each student's rows by stage."""
    sources: dict[tuple[str, str, str | None], list[Any]] = defaultdict(list)
    for entry in entries:
        path = entry["source"].removesuffix(_REPLACED)
        sources[path, entry["system"], _assignment(entry)].append(entry)
    rows: dict[str, dict[str | None, int]] = defaultdict(dict)
    for (path, system, week), found in sources.items():
        lms = next((lms for lms in systems if lms.name == system), None)
        listing = book.put_listing(download_listing(path, week, system, lms))
        stages = Counter(entry["stage"] for entry in found if entry["stage"])
        timed = any(c["submitted"] for entry in found for c in entry["candidates"])
        download = book.put_download(
            StoredDownload(listing, "", "", stages, [week] if week else [], timed=timed)
        )
        by_student = defaultdict(list)
        for entry in found:
            by_student[entry["student"]].append(entry)
        numbers = book.put_rows(listing, ((students[key], None) for key in by_student))
        for (key, own), row in zip(by_student.items(), numbers, strict=True):
            manifest = digest(json.dumps(own))
            book.blobs.put_entries(manifest, "", list(map(_entry, own)))
            book.put_hand_in(HandIn(download, row, manifest))
            rows[key] |= {entry["meant_for"]: row for entry in own if not entry["came_with"]}
            rows[key].setdefault(own[0]["meant_for"], row)
    return rows


def _assignment(entry: dict[str, str | None]) -> str | None:
    return entry["came_with"] or entry["meant_for"]


def _entry(old: Any) -> HandInEntry:
    if not old["stage"]:  # The file's bytes were not kept, so its path stands for their digest.
        file = StoredCopy(old["file"], old["file"])
        return HandInEntry(None, [file], notes=old["notes"], named_for=old["meant_for"])
    setting = r"`(\w+) = (.*?)` where the course has `(.*?)`"
    copies = []
    for copy in map(dict, old["candidates"]):
        copy["other_rules"] = re.findall(setting, copy["other_rules"])
        copies.append(StoredCopy(source_digest=copy.pop("code"), **copy))
    doubts = [doubt for text in old["doubts"] if (doubt := _doubt(text)).code != "later_unread"]
    return HandInEntry(old["stage"], copies, notes=old["notes"], doubts=doubts)


def _decisions(old: Any, stage: str) -> Iterator[Decision]:
    """Yield the decisions that lead to one stage's old manual changes. The caller sets the row."""
    accept = Decision(0, stage, "accept", work_digest=old["basis"])
    for name in sorted({*old["scores"], *old["comments"]}):
        about = {} if name == WHOLE else {"exercise": name}
        if name in old["scores"]:
            yield replace(accept, kind="score", details=about | {"score": old["scores"][name]})
        if name in old["comments"]:
            yield replace(accept, kind="comment", details=about | {"text": old["comments"][name]})
    if old["late_days"] is not None:
        yield replace(accept, kind="late_days", details={"days": old["late_days"]})
    if old["accepted"] and stage:
        reasons = [f"{d.code} {d.facts.get('exercise', '')}" for d in map(_doubt, old["accepted"])]
        yield replace(accept, details={"reasons": reasons})
    elif old["accepted"]:
        files = [text.partition(" could not be graded. ")[0] for text in old["accepted"]]
        yield replace(accept, details={"files": files})


def _doubt(sentence: str) -> Doubt:
    for code, pattern in _REASONS.items():
        if match := re.match(pattern, sentence, re.DOTALL):
            return Doubt(code, match.groupdict())
    return Doubt("damaged", {"cause": sentence})
