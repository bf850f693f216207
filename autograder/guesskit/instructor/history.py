"""`guesskit history`: gather one student's attempts, scores and manual changes."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course.model import Course
from guesskit.gradebook.outdated import changed_stages, penalties_are_outdated
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.scoring.reported import reported_scores
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.scoring.term_total import (
    assigned_stages,
    compute_total,
    sum_formula,
    term_formula,
)
from guesskit.gradebook.scoring.which_copy_counts import Attempt, list_attempts
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.records import NO_STAGE, THE_CLASS, Decision, Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.reports.terminal.history import History, history_lines
from guesskit.reports.totals import assignment_grades, grades_of


def history(
    out: Path,
    student: str,
    names: Sequence[str] = (),
    files: Path | None = None,
    course_folder: Path | None = None,
) -> Iterator[str]:
    """Yield the lines of a student's or team's history, for the stages in `names` or for all.

    If `files` is given, also write each attempt's files into that folder.
    """
    with open_folder(out) as book:
        course, people = load_graded_course(book, course_folder), book.people()
        stages = [stage.name for stage in course.stages_named(names)]
        parts = {part for stage in stages for part in course.handed_in_with(stage)}
        for index, person in enumerate(find_people(student, people, parts)):
            found = gather_history(course, book, people, person, stages)
            if index:
                yield ""
            yield from history_lines(found)
            for name in changed_stages(course, [found.scores], found.stages):
                yield f"`{name}` has changed since it was graded. Run `guesskit regrade {out}`."
            if penalties_are_outdated(course, book):
                yield f"A late penalty is out of date. Run `guesskit regrade {out}`."
            if files and not index:
                yield ""
                for name, attempts in found.attempts.items():
                    for one in attempts:
                        folder = files / f"{name if name != NO_STAGE else 'unknown'}-{one.number}"
                        yield _write_attempt(book.blobs, one, folder)


def gather_history(
    course: Course, book: Gradebook, people: list[Person], person: Person, only: Collection[str]
) -> History:
    """Return one person's history, for the stages in `only` or else for all of them."""
    records = book.records(person.all_rows)
    scorer = Scorer(course, records, people, book.blobs)
    scores, submissions = scorer.score(person), scorer.submissions.of(person)
    decisions = _own_decisions(person, records.decisions)
    assigned = assigned_stages(course, records.downloads.values(), grades_of([scores]))
    seen = {*assigned, *(a.stage for a in submissions), *(d.stage for d in decisions.values())}
    order = dict.fromkeys([*(s.name for s in course.graded_stages), *sorted(seen)])
    stages = [name for name in order if name in seen and (not only or name in only)]
    attempts = {name: list_attempts(scorer.submissions.ever(person, name)) for name in stages}
    kept = {(one.stage, copy.content) for one in submissions for copy in one.copies}
    named = (d for d in decisions.values() if d.kind in ("move", "similarity", "identity"))
    rows = {row for d in named for row in (d.row, d.to, d.details.get("other"))}
    labels = {row: p.label for p in (people if rows else ()) for row in p.rows if row in rows}
    formula = term_formula(course, sum_formula(course, assigned))
    has_term = len(formula.assignments) > 1 and not only
    term = compute_total(grades_of([scores])[person.key], formula) if has_term else None
    reported = reported_scores(person, book.reported(person.rows))
    grades = assignment_grades(course, scores)
    return History(scores, stages, attempts, kept, decisions, reported, labels, term, grades)


def _own_decisions(person: Person, decisions: dict[int, Decision]) -> dict[int, Decision]:
    """Return the decisions about a person, and the edits to the rubric items that they got."""
    own = {k: d for k, d in decisions.items() if d.row not in (THE_CLASS, *person.guessed)}
    items = {d.details["item"] for d in own.values() if d.kind == "rubric"}
    for key, decision in decisions.items():
        is_theirs = decision.details.get("item") in items or decision.details.get("of") in own
        if decision.row == THE_CLASS and is_theirs:
            own[key] = decision
    return dict(sorted(own.items()))


def _write_attempt(blobs: BlobStore, attempt: Attempt, folder: Path) -> str:
    """Write an attempt's files as they came, and return a line that says so.

    A gradebook of version 1 or 2 kept only the code, which no migration can make up for, so for its
    attempts only the code is written.
    """
    if listed := blobs.manifest(attempt.submission.manifest)["files"]:
        kept = (file for file in listed if "digest" in file)
        files = {file["path"]: blobs.original(file["digest"]) for file in kept}
        line = f"Wrote {folder}"
    else:
        cells = blobs.cells(attempt.copy.program) if attempt.submission.entry.stage else []
        code = "\n\n".join(cell.source for cell in cells if cell.is_code)
        files = {"code.py": code.encode(errors="replace")}
        download = attempt.submission.listing.path
        line = f"Wrote only the code to {folder}. For the files, grade {download} again."
    for name, data in files.items():
        path = folder / re.sub(r'[\x00-\x1f:*?"<>|]', "_", name)
        try:
            if path.exists() and path.read_bytes() != data:
                raise GuesskitError(f"{path} would be overwritten. Give --files another folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        except OSError as error:
            raise error_at(path, None, f"cannot be written ({error.strerror}).") from None
    return line
