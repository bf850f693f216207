"""Say why an exercise has no function to check, and what else in the file may be the cause."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches

from guesskit.checking.api.values import clean
from guesskit.course.model import Exercise, Stage
from guesskit.program.cells import Cell
from guesskit.program.names import normalize_name
from guesskit.program.program import Program, place_in
from guesskit.program.statements import read_cell
from guesskit.program.syntax import BrokenCode
from guesskit.results.records import Evidence, ExerciseResult

_SYNTAX_ADVICE = {
    "expected ':'": "A `def`, `if`, `else`, `for` or `while` line ends in a colon.",
    "indent": "Lines of one block must start with the same number of spaces.",
    "never closed": "Each opening bracket needs a closing one.",
    "unterminated": "Text needs a quote mark at both ends.",
    "'=='": "`=` stores a value, and `==` compares two.",
    "invalid character": "Retype that character: it may have come from a word processor.",
}


def unwritten_result(exercise: Exercise, others: Iterable[str], absent: bool) -> ExerciseResult:
    """Return the result of an unwritten exercise, and point out a misspelt name among `others`.

    If there is none, and the exercise is `absent` rather than blank, a note says so.
    """
    notes, kind = [], exercise.kind if exercise.kind in ("function", "class") else "variable"
    if found := find_misspelling(exercise.name, others):
        notes = [f"Found `{found}`, but the {kind} must be called exactly `{exercise.name}`."]
    elif absent:
        notes = [f"There is no {kind} called `{exercise.name}`."]
    return ExerciseResult(exercise.name, "missing", 0, exercise.points, notes=notes)


def find_misspelling(name: str, others: Iterable[str]) -> str | None:
    """Return the one of `others` that is most likely a misspelling of `name`, if any is."""
    by_spelling = {normalize_name(other): other for other in others}
    close = get_close_matches(normalize_name(name), by_spelling, n=1, cutoff=0.85)
    return by_spelling[close[0]] if close else None


def add_kernel_advice(result: ExerciseResult, stage: Stage) -> ExerciseResult:
    """Add a note that an answer looks unwritten until its cell has run without an error."""
    if result.status != "missing" or result.notes:
        return result
    note = (
        "Python has seen only the starter code. Write your answer, run its cell, and check again."
    )
    if result.by_hand or stage.file:
        file = stage.module or "notebook"
        note = f"The saved {file} has no answer yet. Write one, save, and check again."
    return replace(result, notes=[note])


def error_result(exercise: Exercise, evidence: Evidence) -> ExerciseResult:
    return ExerciseResult(exercise.name, "error", 0, exercise.points, evidence=evidence)


def syntax_evidence(cell: Cell, part: BrokenCode) -> Evidence:
    place, code = place_in(cell, part.line)
    return Evidence(reason=syntax_reason(part.message), place=place, code=clean(code)[:200])


def syntax_reason(message: str) -> str:
    """Put the message of a syntax error into a sentence, and add advice if there is any."""
    advice = next((a for key, a in _SYNTAX_ADVICE.items() if key in message), "")
    return f"Python cannot read this line: {clean(message).rstrip('.')}. {advice}".strip()


def syntax_errors(program: Program, names: Collection[str]) -> dict[str, Evidence]:
    """Return, by name, the syntax error that hides or cuts short each of these definitions."""
    found = {}
    for cell, part in program.broken:
        above = [s for s in read_cell(cell.source)[0] if s.line < part.line]
        evidence = syntax_evidence(cell, part)
        assigned = re.findall(r"^(\w+) *=", evidence.code)
        for name in part.names or {*(above[-1].functions if above else ()), *assigned}:
            if name in names:
                found[name] = evidence
    return found


def as_note(opening: str, evidence: Evidence) -> str:
    """Put a failed line's place, code and reason into one sentence that starts with `opening`."""
    code = f" (`{evidence.code}`)" if evidence.code else ""
    return f"{opening} {evidence.place}{code}. {evidence.reason}"


def program_state(program: Program) -> str:
    """Return whether a whole program is "written", "blank", or "broken" by a syntax error."""
    if any(cell.number == 0 for cell, _ in program.broken):
        return "broken"
    does_something = any(s.kind != "import" and s.names.reads for s in program.statements)
    return "written" if does_something else "blank"


def empty_program_result(exercise: Exercise, program: Program) -> ExerciseResult:
    """Return the result of a whole-program exercise whose file does nothing when it is run."""
    if program.broken:
        return error_result(exercise, syntax_evidence(*program.broken[0]))
    never_run = "Your file defines functions, but no line calls one, so nothing happens."
    notes = [never_run] if program.written else []
    return ExerciseResult(exercise.name, "missing", 0, exercise.points, notes=notes)
