"""Convert a gradebook of version 3 to version 4, which has one way to compute each digest.

Version 3 stored programs in two forms. It took a course's digest in two ways, which both depended
on the order of dataclass fields. Decisions that came from version 1 or 2 had digests of their own.
Some fields of the stored records had other names.
"""

import json
import re
import sqlite3
from dataclasses import replace
from typing import Any

from guesskit._util.digests import digest
from guesskit.course.lessons.summary import layout_of, needs_layout
from guesskit.course.model import Course, Stage
from guesskit.gradebook import fingerprint
from guesskit.gradebook.scoring.holds import reason_key
from guesskit.gradebook.scoring.scores import PersonScorer, Scorer
from guesskit.gradebook.storage.blobs import program_json
from guesskit.gradebook.storage.database import as_json
from guesskit.gradebook.storage.records import rows_of
from guesskit.gradebook.storage.store import Gradebook
from guesskit.program.cells import Cell

_OLD = "old:"  # This prefix marks a stored fingerprint until `migrate_digests` has converted it.
_LIMITS = ("call_seconds", "rule_seconds", "memory_mb", "output_kb")
_FIRST_FIELDS = ("name", "points", "uses", "or_globals", "call_seconds")  # of an exercise
_NEW_FIELDS = {"kind": "function", "choices": [], "tolerance": 0, "extra": False, "dropped": False}
_CELL_FIELDS = ("is_code", "text", "tags")
_NEW_NAMES = {  # of the fields in each table's records
    "listings": {"place": "path", "stray": "unrecognised", "marks_late": "marks_all_late"},
    "decisions": {"facts": "details", "basis": "work_digest"},
}


def convert(book: Gradebook) -> None:
    """Convert all that does not depend on the course, and mark the rest for `migrate_digests`."""
    db = book.db
    _rename_fields(db)
    _convert_programs(db)
    if not book.meta("shares_free_days"):
        book.set_meta("separate_free_days", True)
    book.set_meta("score_changes", book.meta("moves", []))
    db.execute("DELETE FROM facts WHERE name IN ('shares_free_days', 'moves')")
    # A hand-in from version 1 or 2 has no files, and its entries have no fingerprint.
    no_files = as_json({"files": [], "stage": None})
    db.execute("INSERT OR IGNORE INTO works SELECT work, ? FROM hand_ins", [no_files])
    db.execute("UPDATE readings SET course = '' WHERE course IS NULL")
    db.execute("UPDATE gradings SET course = ? || course WHERE course != ''", [_OLD])
    decisions = book.decisions()
    # A decision from version 1 or 2 has no time. A copy of it, made when work was moved, has one.
    old = {d.work_digest for d in decisions.values() if d.work_digest and not d.at}
    book.set_meta("old_decisions", [key for key, d in decisions.items() if d.work_digest in old])


def _rename_fields(db: sqlite3.Connection) -> None:
    for table, names in _NEW_NAMES.items():
        for key, text in db.execute(f"SELECT id, data FROM {table}").fetchall():
            record = _renamed(json.loads(text), names)
            if record.get("kind") == "likeness":
                record["kind"] = "similarity"
            db.execute(f"UPDATE {table} SET data = ? WHERE id = ?", [as_json(record), key])
    for key, text in db.execute("SELECT work, data FROM readings").fetchall():
        entries = [_renamed(entry, {"candidates": "latest"}) for entry in json.loads(text)]
        for entry in entries:
            for name in entry.keys() & {"latest", "earlier"}:
                entry[name] = [_renamed(copy, {"code": "source_digest"}) for copy in entry[name]]
        db.execute("UPDATE readings SET data = ? WHERE work = ?", [as_json(entries), key])


def _renamed(record: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in record.items()}


def _convert_programs(db: sqlite3.Connection) -> None:
    """Store each program in the current form, and replace its key wherever that is used."""
    keys = {}
    for (key,) in db.execute("SELECT digest FROM code").fetchall():
        [(text,)] = db.execute("SELECT data FROM code WHERE digest = ?", [key]).fetchall()
        text = program_json(*_read_program(json.loads(text)))
        keys[key] = digest(text)
        update = "UPDATE OR REPLACE code SET digest = ?, data = ? WHERE digest = ?"
        db.execute(update, [keys[key], text, key])

    def with_new_keys(text: str) -> str:
        return re.sub(r"\b[0-9a-f]{32}\b", lambda old: keys.get(old[0], old[0]), text)

    db.create_function("with_new_keys", 1, with_new_keys)
    db.execute("UPDATE OR REPLACE gradings SET code = with_new_keys(code)")
    db.execute("UPDATE facts SET data = with_new_keys(data) WHERE name LIKE 'measured %'")
    for work, text in db.execute("SELECT work, data FROM readings").fetchall():
        entries = json.loads(text)
        for entry in (entry for entry in entries if entry["stage"]):
            for copy in entry["latest"] + entry.get("earlier", []):
                copy["program"] = with_new_keys(copy.get("program") or copy["source_digest"])
                copy["former_keys"] = list(map(with_new_keys, copy.get("former_keys", [])))
        db.execute("UPDATE readings SET data = ? WHERE work = ?", [as_json(entries), work])


def _read_program(data: Any) -> tuple[list[Cell], dict[str, str]]:
    if isinstance(data, list):
        return [Cell(*row) for row in data], {}
    prose = data.get("text", ())
    cells = [Cell(n, source, n not in prose, *rest) for n, source, *rest in data["cells"]]
    return cells, data["files"]


def migrate_digests(book: Gradebook, course: Course) -> None:
    """Convert the old digests that were taken of this course, so that no score becomes outdated.

    Any other digest is left for a later call, since the course may yet be put back as it was.
    """
    db, stages = book.db, {stage.name: stage for stage in course.graded_stages}
    query = "SELECT DISTINCT stage, course FROM gradings WHERE course LIKE ?"
    for name, stored in db.execute(query, [f"{_OLD}%"]).fetchall():
        old, rest = stored.removeprefix(_OLD).split(" ", 1)
        # Fingerprints with the first kind of digest have Python's version next, as in `(3, 11)`.
        old_digest = _first_digest if rest.startswith("(3, ") else _second_digest
        if name in stages and old == old_digest(course, stages[name]):
            new = f"{fingerprint.course_digest(course, stages[name])} {rest}"
            update = "UPDATE gradings SET course = ? WHERE stage = ? AND course = ?"
            db.execute(update, [new, name, stored])
    if waiting := set(book.meta("old_decisions", [])):
        _convert_decisions(book, course, waiting)


def _convert_decisions(book: Gradebook, course: Course, waiting: set[int]) -> None:
    """Give new digests to those decisions from version 1 or 2 that are about the work that counts.

    Such a decision was about the code alone, and accepted a reason whatever its details were. It
    keeps waiting until its download is graded again, which adds the files beside that code.
    """
    old = {key: decision for key, decision in book.decisions().items() if key in waiting}
    rows, people = {decision.row for decision in old.values()}, book.people()
    concerned = [person for person in people if rows.intersection(person.all_rows)]
    records = book.records(rows_of(concerned))
    scorer, new, done = Scorer(course, records, people, book.blobs), dict(old), set()
    for person in concerned:
        candidates, scores = PersonScorer(scorer, person).candidates, scorer.score(person).stages
        for key, decision in ((k, d) for k, d in old.items() if d.row in person.all_rows):
            stage, details = decision.stage, dict(decision.details)
            attempts = candidates[stage].attempts if stage in candidates else []
            work = [
                sorted(one.copy.source_digest for one in attempts),
                scorer.points.get(stage, []),
            ]
            if decision.work_digest not in (digest(repr(work)), digest(repr([2, *work]))):
                continue
            if accepted := details.get("reasons"):  # Each lacks the digest that a new key ends in.
                own = [score for score in scores if score.stage == stage]
                keys = [key for s in own for key in (*s.reasons, *map(reason_key, s.result.doubts))]
                same = (key for key in keys if key.rpartition(" ")[0] in accepted)
                details["reasons"] = sorted({*accepted, *same})
            current = scorer.digest_work(stage, attempts)
            new[key] = replace(decision, work_digest=current, details=details)
            if all(book.blobs.manifest(one.submission.manifest)["files"] for one in attempts):
                done.add(key)
    if done or new != old:
        with book.writing():
            updates = ((as_json(decision), key) for key, decision in new.items())
            book.db.executemany("UPDATE decisions SET data = ? WHERE id = ?", updates)
            book.set_meta("old_decisions", sorted(waiting - done))


def _first_digest(course: Course, stage: Stage) -> str:
    """Return the course's digest as it was taken until early in version 3."""
    stages, files = [stage], []
    for one in stages:
        files += (own := fingerprint.stage_files(course, one))
        code = b"\n".join(path.read_bytes() for path in own if path.suffix == ".py")
        lines = " ".join(re.findall(r"(?m)^ *(?:from|import) .*", code.decode(errors="replace")))
        words = re.findall(r"\w+", lines)
        stages += [s for s in course.settings.stages if s.name in words and s not in stages]

    def old_fields(exercise: object) -> dict[str, object]:
        fields = _pick(exercise, *_FIRST_FIELDS, *_NEW_FIELDS).items()
        return {name: value for name, value in fields if value != _NEW_FIELDS.get(name, ...)}

    inputs = {
        "seed": course.settings.seed,
        "limits": _pick(course.settings.limits, *_LIMITS),
        "stages": [[s.name, s.rules, list(map(old_fields, s.exercises))] for s in stages],
        "files": fingerprint.digest_files(course.folder, files),
        "shared": fingerprint.digest_files(course.folder, fingerprint.shared_files(course)),
    }
    if needs_layout(stage):
        inputs["layout"] = _old_repr("LessonCell", layout_of(course, stage), *_CELL_FIELDS)
    return digest(json.dumps(inputs, default=str))


def _second_digest(course: Course, stage: Stage) -> str:
    """Return the course's digest as it was taken later in version 3."""
    seed, limits, stages, files, modules, layout = fingerprint.course_inputs(course, stage)
    fields = (*_FIRST_FIELDS, *_NEW_FIELDS)
    stages = [[*rest, _old_repr("Exercise", exercises, *fields)] for *rest, exercises in stages]
    layout = _old_repr("LessonCell", layout, *_CELL_FIELDS)
    inputs = [seed, _pick(limits, *_LIMITS), stages, files, modules, layout]
    return digest(json.dumps(inputs, default=str))


def _pick(record: object, *names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names}


def _old_repr(kind: str, records: list[Any], *names: str) -> str:
    """Return the `repr` that a list of dataclasses had when they had exactly these fields."""
    fields = (", ".join(f"{name}={getattr(one, name)!r}" for name in names) for one in records)
    return "[" + ", ".join(f"{kind}({text})" for text in fields) + "]"
