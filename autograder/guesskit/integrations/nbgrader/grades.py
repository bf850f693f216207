"""`guesskit export nbgrader-grades`: the reported grades, in nbgrader's own gradebook."""

import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit.gradebook.outdated import recorded_course, refuse_unfinished
from guesskit.gradebook.storage.records import Person
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.instructor.reporting import write_reports
from guesskit.integrations.nbgrader import cell_score, graded_id
from guesskit.reports.exports.score_files import RESULTS_FILE
from guesskit.reports.wording import line_comment, rubric_item
from guesskit.results.records import LineComment

DATABASE_FILE = "gradebook.db"

_Submission = dict[str, Any]  # as results.json has it


@dataclass
class Written:
    final: int = 0
    waiting: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)


def export(
    results: Path, folder: Path, provisional: bool = False, course_folder: Path | None = None
) -> Written:
    """Write scores, comments, times and late penalties. No manual field of nbgrader's changes."""
    with open_folder(results) as book:
        refuse_unfinished(book)
        assignment_of: dict[str, str] = {}
        if course_folder or recorded_course(book):
            write_reports(course := load_graded_course(book, course_folder), book, strict=True)
            assignment_of = {stage: a.name for a in course.assignments for stage in a.stages}
        people = {person.key: person for person in book.people()}
        submissions = _submissions(results / RESULTS_FILE)
    path = folder / DATABASE_FILE
    if not path.is_file():
        raise GuesskitError(f"{path} does not exist. Run `nbgrader generate_assignment` there.")
    try:
        from nbgrader.api import Gradebook
        from sqlalchemy.exc import DatabaseError, SAWarning
    except ImportError:
        raise GuesskitError("This needs nbgrader. Install it: pip install nbgrader") from None
    try:
        with (
            warnings.catch_warnings(action="ignore", category=SAWarning),  # about nbgrader's code
            Gradebook(f"sqlite:///{path.resolve().as_posix()}") as theirs,
        ):
            return _write_all(theirs, folder, submissions, people, assignment_of, provisional)
    except DatabaseError as error:
        raise error_at(path, None, f"nbgrader cannot use this file ({error.orig}).") from None


def _submissions(path: Path) -> list[_Submission]:
    try:
        return list(json.loads(path.read_bytes())["submissions"])
    except (OSError, ValueError, LookupError):
        raise error_at(path, None, "cannot be read. Run `guesskit grade` again.") from None


def _write_all(
    theirs: Any,
    folder: Path,
    submissions: list[_Submission],
    people: dict[str, Person],
    assignment_of: dict[str, str],
    provisional: bool,
) -> Written:
    written, assignments = Written(), {each.name: each for each in theirs.assignments}
    students = {student.id for student in theirs.students}
    students |= {path.name for path in (folder / "submitted").glob("*")}
    unread = {(s["student"], s.get("meant_for")): s for s in submissions if not s["stage"]}
    wanted = []
    for submission in submissions:
        stage = submission["stage"]
        person = people.get(submission["student"])
        student = _their_id(person, stage, students) or submission["student"]
        held, submission = _why_held(submission, unread), submission | {"student": student}
        # A course that was exported before its stages were grouped has one assignment for each.
        assignment = assignments.get(assignment_of.get(stage)) or assignments.get(stage)
        if stage is None:
            written.left_out.append(f"{student}: {submission['file']} could not be graded.")
        elif assignment is None:
            written.left_out.append(f"{student}, {stage}: nbgrader has no such assignment.")
        elif student not in students:
            written.left_out.append(f"{student}, {stage}: nbgrader knows no such student.")
        elif submission.get("excused"):
            written.left_out.append(f"{student}, {stage}: the student is excused.")
        elif held and not provisional:
            written.waiting.append(f"{student}, {stage}: {held}")
        elif any(c["exercise"] is None and c["score"] is not None for c in submission["manual"]):
            reason = f"its score of {submission['score']:g} was set by hand, for the whole stage."
            written.left_out.append(f"{student}, {stage}: {reason} Enter it in nbgrader.")
        else:  # all are matched before the first is written
            wanted.append((submission, _notebook_for(assignment, submission)))
    wanted.sort(key=lambda pair: pair[0]["submitted"] or "")  # the latest part dates the whole
    for submission, notebook in wanted:
        label = f"{submission['student']}, {submission['stage']}"
        written.overruled += [f"{label}: {name}" for name in _write(theirs, submission, notebook)]
        if submission["final"]:
            written.final += 1
        else:
            written.waiting.append(f"{label}: {' '.join(submission['review'])}")
    return written


def _their_id(person: Person | None, stage: str | None, students: set[str]) -> str | None:
    """The name of this stage's folder, if the work came in one; else any id that nbgrader has."""
    if not person:
        return None
    ids = [*person.aliases.get(stage or "", ()), person.key, person.ids.get("username", "")]
    return next((one for one in ids if one in students), None)


def _why_held(submission: _Submission, unread: dict[tuple[str, str | None], _Submission]) -> str:
    """A file that could not be graded may hold what the graded one lacks."""
    if not submission["final"]:
        return " ".join(submission["review"])
    student, stage = submission["student"], submission["stage"]
    file = unread.get((student, stage)) or unread.get((student, None))
    is_open = file and submission["score"] < submission["max_score"]
    return f"{file['file']} could not be graded." if file and is_open else ""


def _notebook_for(assignment: Any, submission: _Submission) -> Any:
    points = {graded_id(e["name"]): e["max_score"] for e in submission["exercises"]}
    for notebook in assignment.notebooks:
        cells = (*notebook.grade_cells, *notebook.task_cells)
        if points.items() <= {(cell.name, cell.max_score) for cell in cells}:
            return notebook
    raise GuesskitError(
        f"nbgrader's `{assignment.name}` has other exercises or points than were graded. Export "
        "the course again, and run `nbgrader generate_assignment --force`. Nothing was written."
    )


def _write(theirs: Any, submission: _Submission, notebook: Any) -> Iterator[str]:
    """Yields the exercises in which a manual grade of nbgrader's counts instead."""
    from nbgrader.api import MissingEntry
    from nbgrader.utils import parse_utc

    student, final = submission["student"], submission["final"]
    where = notebook.name, notebook.assignment.name, student
    time = {"timestamp": parse_utc(submission["submitted"])} if submission["submitted"] else {}
    theirs.update_or_create_student(student)
    theirs.update_or_create_submission(notebook.assignment.name, student, **time)
    for place, exercise in enumerate(submission["exercises"]):
        name = exercise["name"]
        grade = theirs.find_grade(graded_id(name), *where)
        score = cell_score(exercise["score"], exercise["max_score"])
        grade.auto_score = score if final or score else None  # None is not an earned zero
        if grade.manual_score is None:
            grade.needs_manual_grade = not final
        else:
            yield name
        about = (name, None) if place == 0 else (name,)
        changes = [change for change in submission["manual"] if change["exercise"] in about]
        remarks = [rubric_item(*item) for change in changes for item in change.get("items", ())]
        remarks += [change["comment"] for change in changes]
        if place == 0:
            remarks += [line_comment(LineComment(**c)) for c in submission.get("lines", ())]
        text = "\n\n".join(filter(None, [exercise["message"], *remarks]))
        with suppress(MissingEntry):  # an exercise in a students' module has no solution cell
            cell = graded_id(name) if exercise.get("by_hand") else name
            theirs.find_comment(cell, *where).auto_comment = text
    whole = theirs.find_submission_notebook(*where)
    whole.late_submission_penalty = submission["late_penalty"] or None
    theirs.db.commit()
