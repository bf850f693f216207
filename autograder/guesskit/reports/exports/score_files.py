"""Write the scores: results.json for programs, and grades.csv and term.csv for spreadsheets."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import error_at
from guesskit._util.words import format_number
from guesskit.reports.class_report import ClassReport, cache_by_identity
from guesskit.reports.html.pages import feedback_path
from guesskit.reports.markup import one_line
from guesskit.reports.plain_text import exercise_text
from guesskit.reports.totals import TermRow, TermView
from guesskit.reports.wording import is_final, known_score
from guesskit.results.reasons import open_doubts
from guesskit.results.records import ExerciseResult, SubmissionResult

RESULTS_FORMAT = 1
RESULTS_FILE, GRADES_FILE, TERM_FILE = "results.json", "grades.csv", "term.csv"
_COLUMNS = ["student", "name", "stage", "score", "max_score", "status", "provisional_score"]
_COLUMNS += ["late_days", "late_penalty", "file", "review"]
# These fields of the result records go into results.json as they are.
_SUBMISSION_FIELDS = ["student", "name", "stage", "meant_for", "file", "notes", "review", "doubts"]
_SUBMISSION_FIELDS += ["remarks", "submitted", "due", "late_days", "late_penalty", "free_days"]
_SUBMISSION_FIELDS += ["excused", "manual", "lines"]
_EXERCISE_FIELDS = ["name", "status", "score", "max_score", "extra", "by_hand", "answer"]
_EXERCISE_FIELDS += ["mistake", "needs_review"]
_RULE_FIELDS = ["title", "status", "score", "max_score", "hidden", "excused_by"]
_REPAIRED_LINE_FIELDS = ["cell", "line", "text"]


def write_files(report: ClassReport, out: Path) -> None:
    """Write results.json, grades.csv and term.csv into the output folder."""
    rows = report.term.rows if report.term else []
    write_report(out / RESULTS_FILE, map(str.encode, _results_json(report, rows)))
    _write_table(out / GRADES_FILE, _grades_table(report, rows))
    if report.term:
        _write_table(out / TERM_FILE, _term_table(report.term))


def write_report(path: Path, parts: Iterable[bytes]) -> None:
    """Write a file, with a clear error if the instructor has it open in a spreadsheet."""
    try:
        write_atomically(path, parts)
    except OSError as error:
        advice = "Close it if a spreadsheet has it open, or make room, and run again."
        raise error_at(path, None, f"cannot be written ({error.strerror}). {advice}") from None


def _results_json(report: ClassReport, rows: Sequence[TermRow]) -> Iterator[str]:
    """Yield results.json one submission at a time, so that a large class needs little memory."""
    assignments = report.term.formula.assignments if report.term else {}
    valid_until = report.term and report.term.valid_until
    head = {
        "format": RESULTS_FORMAT,
        "course": report.title,
        **_fields(report, ["notes", "missing_guards", "unmatched"]),
        "missing": [_who(row) | {"stages": row.missing} for row in rows if row.missing],
        "assignments": {name: list(own.points) for name, own in assignments.items()},
        "term_valid_until": valid_until.isoformat() if valid_until else None,
    }
    yield json.dumps(head, indent=1).removesuffix("\n}") + ',\n "submissions": ['
    for index, result in enumerate(report.results):
        yield f"{',' if index else ''}\n  {_submission_json(result)}"
    yield '\n ],\n "term": [' + ",".join(f"\n  {_total_json(row)}" for row in rows) + "\n ]\n}\n"


def _fields(record: object, names: list[str]) -> dict[str, object]:
    return {name: getattr(record, name) for name in names}


def _who(row: TermRow) -> dict[str, object]:
    return {"student": row.person.key, "name": row.person.name}


def _total_json(row: TermRow) -> str:
    fields = _who(row) | {
        "ids": row.person.ids,
        "total": row.total.score,
        "final": not row.total.why_held,
        "dropped": row.total.dropped,
        "not_due": {name: due.isoformat() for name, due in row.not_due.items()},
        "free_days": row.free_days,
        "assignments": row.cells,
    }
    return json.dumps(fields)


def _submission_json(result: SubmissionResult) -> str:
    fields = _fields(result, _SUBMISSION_FIELDS) | {
        "score": known_score(result),
        "max_score": result.max_score if result.stage else None,
        "final": is_final(result),
        "feedback": feedback_path(result.student),
    }
    exercises = ", ".join(map(_exercise_json, result.exercises))
    return f'{json.dumps(fields, default=asdict).removesuffix("}")}, "exercises": [{exercises}]}}'


@cache_by_identity
def _exercise_json(result: ExerciseResult) -> str:
    fields = _fields(result, _EXERCISE_FIELDS) | {
        "message": exercise_text(result),
        "doubts": open_doubts(result),
        "rules": [_fields(rule, _RULE_FIELDS) for rule in result.rules],
    }
    if not result.is_done:
        fields["repair"] = result.repair and {
            "lines": [_fields(line, _REPAIRED_LINE_FIELDS) for line in result.repair.lines],
            "source": result.repair.source,
        }
    return json.dumps(fields, default=asdict)


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    write_report(path, [csv_bytes(rows)])


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Return a table as a CSV file that any spreadsheet opens."""
    # Every cell is quoted, because some spreadsheets would split a name at a semicolon.
    csv.writer(out := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    text = out.getvalue()  # Excel needs a byte order mark to read anything but ASCII.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name or a file's name for a formula."""
    cell = one_line(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _grades_table(report: ClassReport, rows: Sequence[TermRow]) -> Iterator[list[str]]:
    graded = {exercise.name for result in report.results for exercise in result.exercises}
    names = [name for stage in report.stages for name in stage.exercise_names if name in graded]
    yield _COLUMNS + names
    for result in report.results:
        score, final = known_score(result), is_final(result)
        status = "graded" if final else "provisional" if result.stage else "not graded"
        column = "score" if final else "provisional_score"
        row = {
            "student": as_text(result.student),
            "name": as_text(result.name),
            "stage": result.stage or "",
            column: "" if score is None else format_number(score),
            "max_score": format_number(result.max_score) if result.stage else "",
            "status": "excused" if result.excused else status,
            "late_days": str(result.late_days or ""),
            "late_penalty": format_number(result.late_penalty) if result.late_penalty else "",
            "file": as_text(result.file),
            "review": as_text(" ".join(result.review)),
        }
        # In a held score, an exercise's 0 is left empty. It is shown if the exercise itself is not
        # held and the hand-in has written answers, whose marking is the usual reason to wait.
        has_answers = any(e.by_hand for e in result.exercises)
        scores = {
            e.name: format_number(e.score)
            for e in result.exercises
            if final or e.score or (has_answers and not e.needs_review)
        }
        yield [row.get(c, "") for c in _COLUMNS] + [scores.get(n, "") for n in names]
    for person, stage in ((row.person, stage) for row in rows for stage in row.missing):
        cells = [as_text(person.key), as_text(person.name), stage, "", "", "missing"]
        yield cells + [""] * (len(_COLUMNS) + len(names) - len(cells))


def _term_table(term: TermView) -> Iterator[Sequence[object]]:
    yield ["student", "name", *term.formula.assignments, "total", "dropped", "free_days", "review"]
    for row in term.rows:
        cells = [c if isinstance(c, str) else format_number(c) for c in row.cells.values()]
        total = dropped = ""
        if not row.total.why_held and row.total.score is not None:
            total, dropped = format_number(row.total.score), " ".join(row.total.dropped)
        who = as_text(row.person.key), as_text(row.person.name)
        yield [*who, *cells, total, dropped, row.free_days, as_text(row.remark)]
