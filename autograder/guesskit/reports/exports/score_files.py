"""results.json, for programs, and grades.csv, for spreadsheets."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import error_at
from guesskit.reports import plain_text
from guesskit.reports.class_report import ClassReport, once_for_each
from guesskit.reports.html.pages import feedback_path
from guesskit.reports.markup import one_line
from guesskit.reports.totals import TermRow, TermView
from guesskit.reports.wording import is_final, known_score
from guesskit.results.reasons import open_doubts
from guesskit.results.records import ExerciseResult, SubmissionResult

RESULTS_FORMAT = 1
RESULTS_FILE, GRADES_FILE, TERM_FILE = "results.json", "grades.csv", "term.csv"
_COLUMNS = [
    *("student", "name", "stage", "score", "max_score", "status", "provisional_score"),
    *("late_days", "late_penalty", "file", "review"),
]


def write_files(report: ClassReport, out: Path) -> None:
    rows = report.term.rows if report.term else []
    write_report(out / RESULTS_FILE, (part.encode() for part in _results_json(report, rows)))
    _write_table(out / GRADES_FILE, _grades_table(report, rows))
    if report.term:
        _write_table(out / TERM_FILE, _term_table(report.term))


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # All quoted, because where spreadsheets split at semicolons, one in a name would start a cell.
    csv.writer(out := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    text = out.getvalue()  # Excel needs the mark to read anything but ASCII
    write_report(path, [text.encode("ascii" if text.isascii() else "utf-8-sig")])


def write_report(path: Path, parts: Iterable[bytes]) -> None:
    """A file that the instructor may have open in a spreadsheet."""
    try:
        write_atomically(path, parts)
    except OSError as error:
        advice = "Close it if a spreadsheet has it open, or make room, and run again."
        raise error_at(path, None, f"cannot be written ({error.strerror}). {advice}") from None


def number(value: float) -> str:
    return f"{value + 0:.2f}".rstrip("0").rstrip(".")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name or a file's name for a formula."""
    cell = one_line(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _status(result: SubmissionResult) -> str:
    if result.excused:
        return "excused"
    return "graded" if is_final(result) else "provisional" if result.stage else "not graded"


def _results_json(report: ClassReport, rows: Sequence[TermRow]) -> Iterator[str]:
    """A submission to a line, so that a class of any size is written in little memory."""
    columns = report.term.rule.assignments if report.term else {}
    head = {
        "format": RESULTS_FORMAT,
        "course": report.title,
        "notes": list(report.notes),
        "missing_guards": list(report.missing_guards),
        "missing": [
            {"student": r.person.key, "name": r.person.name, "stages": r.missing}
            for r in rows
            if r.missing
        ],
        "unmatched": list(report.unmatched),
        "assignments": {name: list(own.points) for name, own in columns.items()},
    }
    yield json.dumps(head, indent=1).removesuffix("\n}") + ',\n "submissions": ['
    for index, result in enumerate(report.results):
        yield f"{',' if index else ''}\n  {_submission_json(result)}"
    yield '\n ],\n "term": ['
    for index, row in enumerate(rows):
        yield f"{',' if index else ''}\n  {json.dumps(_total(row))}"
    yield "\n ]\n}\n"


def _total(row: TermRow) -> dict[str, object]:
    return {
        "student": row.person.key,
        "name": row.person.name,
        "ids": row.person.ids,
        "total": row.total.score,
        "final": not row.total.waiting,
        "dropped": row.total.dropped,
        "free_days": row.free_days,
        "assignments": row.cells,
    }


def _submission_json(result: SubmissionResult) -> str:
    about = {
        "student": result.student,
        "name": result.name,
        "stage": result.stage,
        "file": result.file,
        "score": known_score(result),
        "max_score": result.max_score if result.stage else None,
        "final": is_final(result),
        "notes": result.notes,
        "review": result.review,
        "doubts": [asdict(doubt) for doubt in result.doubts],
        "submitted": result.submitted,
        "late_days": result.late_days,
        "late_penalty": result.late_penalty,
        "free_days": result.free_days,
        "excused": result.excused,
        "meant_for": result.meant_for,
        "remarks": [asdict(doubt) for doubt in result.remarks],
        "manual": [asdict(change) for change in result.manual],
        "due": result.due,
        "lines": [asdict(comment) for comment in result.lines],
        "feedback": feedback_path(result.student),
    }
    exercises = ", ".join(map(_exercise_json, result.exercises))
    return f'{json.dumps(about).removesuffix("}")}, "exercises": [{exercises}]}}'


@once_for_each
def _exercise_json(result: ExerciseResult) -> str:
    rule_fields = ("title", "status", "score", "max_score", "hidden", "excused_by")
    about = {
        "name": result.name,
        "status": result.status,
        "score": result.score,
        "max_score": result.max_score,
        "extra": result.extra,
        "by_hand": result.by_hand,
        "answer": result.answer,
        "mistake": result.mistake,
        "message": plain_text.exercise_text(result),
        "needs_review": result.needs_review,
        "doubts": [asdict(doubt) for doubt in open_doubts(result)],
        "rules": [{name: getattr(rule, name) for name in rule_fields} for rule in result.rules],
    }
    return json.dumps(about)


def _grades_table(report: ClassReport, rows: Sequence[TermRow]) -> Iterator[list[str]]:
    graded = {exercise.name for result in report.results for exercise in result.exercises}
    names = [name for stage in report.stages for name in stage.exercise_names if name in graded]
    yield _COLUMNS + names
    for result in report.results:
        score, final = known_score(result), is_final(result)
        row = {
            "student": as_text(result.student),
            "name": as_text(result.name),
            "stage": result.stage or "",
            "score" if final else "provisional_score": "" if score is None else number(score),
            "max_score": number(result.max_score) if result.stage else "",
            "status": _status(result),
            "late_days": str(result.late_days or ""),
            "late_penalty": number(result.late_penalty) if result.late_penalty else "",
            "file": as_text(result.file),
            "review": as_text(" ".join(result.review)),
        }
        has_marking = any(e.by_hand for e in result.exercises)
        known = (
            e for e in result.exercises if final or e.score or (has_marking and not e.needs_review)
        )
        scores = {e.name: number(e.score) for e in known}
        yield [row.get(c, "") for c in _COLUMNS] + [scores.get(n, "") for n in names]
    for own in rows:
        who = {"student": as_text(own.person.key), "name": as_text(own.person.name)}
        for stage in own.missing:
            row = who | {"stage": stage, "status": "missing"}
            yield [row.get(column, "") for column in _COLUMNS] + [""] * len(names)


def _term_table(term: TermView) -> Iterator[Sequence[object]]:
    yield ["student", "name", *term.rule.assignments, "total", "dropped", "free_days", "review"]
    for row in term.rows:
        cells = [cell if isinstance(cell, str) else number(cell) for cell in row.cells.values()]
        total = dropped = ""
        if not row.total.waiting and row.total.score is not None:
            total, dropped = number(row.total.score or 0), " ".join(row.total.dropped)
        who = as_text(row.person.key), as_text(row.person.name)
        yield [*who, *cells, total, dropped, row.free_days, as_text(row.total.waiting)]
