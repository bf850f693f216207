"""Write guesskit's grades into nbgrader's gradebook, for `guesskit export nbgrader-grades`."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course.model import Stage
from guesskit.gradebook.outdated import refuse_unfinished
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.records import Person
from guesskit.instructor.closing import withheld_notes
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.instructor.reporting import write_reports
from guesskit.integrations.nbgrader import DATABASE_FILE, GRADED_PREFIX, cell_score
from guesskit.reports import wording
from guesskit.reports.plain_text import exercise_text
from guesskit.results.reasons import format_note
from guesskit.results.records import SubmissionResult


@dataclass
class ExportSummary:
    """Counts the final grades that were written, and has a line for each of the others."""

    final: int = 0
    held: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)  # nbgrader's manual grade counts instead.
    notes: list[str] = field(default_factory=list)


def export(
    out: Path, folder: Path, provisional: bool = False, course_folder: Path | None = None
) -> ExportSummary:
    """Copy scores, comments, times and penalties from `out` to the nbgrader course in `folder`.

    Held scores are written only with `provisional`. nbgrader's manual fields never change.
    """
    with open_folder(out) as book:
        refuse_unfinished(book)
        course = load_graded_course(book, course_folder)
        write_reports(course, book, strict=True)
        people = {person.key: person for person in book.people()}
        scorer = Scorer(course, book.records(), list(people.values()), book.blobs)
        students = list(map(scorer.score, people.values()))
    scores = [score for student in students for score in student.stages]
    summary, to_write = ExportSummary(notes=list(withheld_notes(scorer, students, out))), []
    with _open_nbgrader(folder / DATABASE_FILE) as gradebook:
        assignments = {assignment.name: assignment for assignment in gradebook.assignments}
        # A stage is found by its assignment's name, or by its own if it was exported on its own.
        # An imported assignment has nbgrader's name as its title.
        for own in course.assignments:
            if found := assignments.get(own.name) or assignments.get(own.title):
                assignments |= dict.fromkeys(own.stages, found)
        known = {s.id for s in gradebook.students} | {p.name for p in folder.glob("submitted/*")}
        unreadable = [score.result for score in scores if not score.result.stage]
        for score in scores:
            result = score.result
            student = _nbgrader_id(people[result.student], result.stage, known)
            label = f"{student}, {result.stage}"
            if result.stage is None:
                summary.left_out.append(f"{student}: {result.file} could not be graded.")
            elif result.stage not in assignments:
                summary.left_out.append(f"{label}: nbgrader has no such assignment.")
            elif student not in known:
                summary.left_out.append(f"{label}: nbgrader knows no such student.")
            elif result.excused:
                summary.left_out.append(f"{label}: the student is excused.")
            elif result.untimed:
                why = format_note("not_exported_untimed", stage=result.stage)
                summary.held.append(f"{label}: {why}")
            elif not provisional and (why := _why_held(result, unreadable)):
                summary.held.append(f"{label}: {why}")
            elif wording.whole_score_change(result):
                why = f"its score of {result.score:g} was set by hand, for the whole stage."
                summary.left_out.append(f"{label}: {why} Enter it in nbgrader.")
            else:  # Every notebook is found before any is written, so an error changes nothing.
                cells = _find_cells(assignments[result.stage], course.stage(result.stage), result)
                to_write.append((result, score.for_student(), student, cells))
        # nbgrader keeps one time for a whole assignment, so its latest part is written last.
        to_write.sort(key=lambda one: one[0].submitted or "")
        for result, feedback, student, cells in to_write:
            label = f"{student}, {result.stage}"
            overruled = _write_result(gradebook, feedback, student, cells)
            summary.overruled += [f"{label}: {name}" for name in overruled]
            if wording.is_final(result):
                summary.final += 1
            else:
                summary.held.append(f"{label}: {_why_held(result, [])}")
    return summary


@contextmanager
def _open_nbgrader(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise GuesskitError(f"{path} does not exist. Run `nbgrader generate_assignment` there.")
    try:
        from nbgrader.api import Gradebook
        from sqlalchemy.exc import DatabaseError, SAWarning
    except ImportError:
        raise GuesskitError("This needs nbgrader. Install it: pip install nbgrader") from None
    try:
        with (
            warnings.catch_warnings(action="ignore", category=SAWarning),  # nbgrader causes these.
            Gradebook(f"sqlite:///{path.resolve().as_posix()}") as gradebook,
        ):
            yield gradebook
    except DatabaseError as error:
        raise error_at(path, None, f"nbgrader cannot use this file ({error.orig}).") from None


def _nbgrader_id(person: Person, stage: str | None, known: set[str]) -> str:
    """Return the person's id in nbgrader, preferring the folder that this stage's work came in."""
    ids = [*person.aliases.get(stage or "", ()), person.key, person.ids.get("username", "")]
    return next((one for one in ids if one in known), person.key)


def _why_held(result: SubmissionResult, unreadable: Sequence[SubmissionResult]) -> str:
    """Say why a score must wait, or return "". An unreadable file may hold the missing work."""
    if not wording.is_final(result):
        return " ".join(wording.reasons_to_look(result))
    files = {other.meant_for: other.file for other in unreadable if other.student == result.student}
    file = files.get(result.stage, files.get(None))
    may_earn_more = file is not None and result.score < result.max_score
    return f"{file} could not be graded." if may_earn_more else ""


def _find_cells(assignment: Any, stage: Stage, result: SubmissionResult) -> list[Any]:
    """Return the graded cell of each of a result's exercises, from one notebook with their points.

    A cell has the id that the export gave it, or the one that it had when it was imported.
    """
    ids = {exercise.name: exercise.nbgrader_id for exercise in stage.exercises}
    for notebook in sorted(assignment.notebooks, key=lambda n: n.name != Path(stage.notebook).stem):
        graded = [*notebook.grade_cells, *notebook.task_cells]
        known = {re.sub(r"\W", "_", cell.name): cell for cell in graded}
        known |= {cell.name: cell for cell in graded}
        cells = [
            known.get(GRADED_PREFIX + e.name) or known.get(ids.get(e.name) or e.name)
            for e in result.exercises
        ]
        if [c and c.max_score for c in cells] == [e.max_score for e in result.exercises]:
            return cells
    raise GuesskitError(
        f"nbgrader's `{assignment.name}` has other exercises or points than were graded. Export "
        "the course again, and run `nbgrader generate_assignment --force`. Nothing was written."
    )


def _write_result(book: Any, result: SubmissionResult, student: str, cells: list[Any]) -> list[str]:
    """Write one stage's result. Return the exercises that have a manual grade in nbgrader."""
    from nbgrader.api import MissingEntry
    from nbgrader.utils import parse_utc

    notebook = cells[0].notebook
    where = notebook.name, notebook.assignment.name, student
    final, overruled = wording.is_final(result), []
    time = {"timestamp": parse_utc(result.submitted)} if result.submitted else {}
    book.update_or_create_student(student)
    book.update_or_create_submission(notebook.assignment.name, student, **time)
    for exercise, cell in zip(result.exercises, cells, strict=True):
        grade = book.find_grade(cell.name, *where)
        score = cell_score(exercise.score, exercise.max_score)
        grade.auto_score = score if final or score else None  # A held 0 must not look earned.
        if grade.manual_score is None:
            grade.needs_manual_grade = not final
        else:
            overruled.append(exercise.name)
        is_first = exercise is result.exercises[0]  # It also gets the comments on the whole stage.
        about = (exercise.name, None) if is_first else (exercise.name,)
        changes = [change for change in result.manual if change.exercise in about]
        remarks = [exercise_text(exercise)]
        remarks += [wording.rubric_item(*item) for change in changes for item in change.items]
        remarks += [change.comment for change in changes]
        if is_first:
            remarks += map(wording.line_comment, result.lines)
        with suppress(MissingEntry):  # A test cell, or an exercise in a module, takes no comment.
            answer = cell.name if exercise.by_hand else exercise.name
            book.find_comment(answer, *where).auto_comment = "\n\n".join(filter(None, remarks))
    book.find_submission_notebook(*where).late_submission_penalty = result.late_penalty or None
    book.db.commit()
    return overruled
