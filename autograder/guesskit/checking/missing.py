"""Say why an exercise has no function to check, and what else in the file may be the cause."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches

from guesskit.checking.values import clean
from guesskit.course.model import Exercise
from guesskit.program.names import spelling
from guesskit.program.program import Program, place_in
from guesskit.program.statements import read_cell
from guesskit.results.records import Evidence, ExerciseResult

_SYNTAX_ADVICE = {
    "expected ':'": "A `def`, `if`, `else`, `for` or `while` line ends in a colon.",
    "indent": "Lines of one block must start with the same number of spaces.",
    "never closed": "Each opening bracket needs a closing one.",
    "unterminated": "Text needs a quote mark at both ends.",
    "'=='": "`=` stores a value, and `==` compares two.",
    "invalid character": "Retype that character: it may have come from a word processor.",
}


def not_written(exercise: Exercise, others: Iterable[str], absent: bool) -> ExerciseResult:
    """`others` are the student's own functions, among which a misspelt name may be."""
    notes = []
    if found := close_name(exercise.name, others):
        notes = [f"Found `{found}`, but the function must be called exactly `{exercise.name}`."]
    elif absent:
        notes = [f"There is no function called `{exercise.name}`."]
    return ExerciseResult(exercise.name, "missing", 0, exercise.points, notes=notes)


def close_name(name: str, others: Iterable[str]) -> str | None:
    """The one of `others` that is most likely the same name, spelt another way."""
    by_spelling = {spelling(other): other for other in others}
    close = get_close_matches(spelling(name), by_spelling, n=1, cutoff=0.85)
    return by_spelling[close[0]] if close else None


def with_kernel_advice(result: ExerciseResult) -> ExerciseResult:
    """A kernel keeps the starter if the answer's cell was not run, or had a syntax error."""
    if result.status != "missing" or result.notes:
        return result
    note = (
        "Python still has the starter. Once you have written your answer, run its cell, fix any"
        " error that the cell shows, and check again."
    )
    return replace(result, notes=[note])


def broken(exercise: Exercise, evidence: Evidence) -> ExerciseResult:
    return ExerciseResult(exercise.name, "error", 0, exercise.points, evidence=evidence)


def syntax_errors(program: Program, names: Collection[str]) -> dict[str, Evidence]:
    """The syntax error that hides, or cuts short, each of these functions that has one."""
    found = {}
    for cell, part in program.broken:
        place, code = place_in(cell, part.line)
        advice = next((a for key, a in _SYNTAX_ADVICE.items() if key in part.message), "")
        reason = f"Python cannot read this line: {clean(part.message).rstrip('.')}. {advice}"
        above = [s for s in read_cell(cell.source)[0] if s.line < part.line]
        for name in part.names or (above[-1].functions if above else ()):
            if name in names:
                found[name] = Evidence(reason=reason.strip(), place=place, code=clean(code)[:200])
    return found


def as_note(opening: str, evidence: Evidence) -> str:
    code = f" (`{evidence.code}`)" if evidence.code else ""
    return f"{opening} {evidence.place}{code}. {evidence.reason}"
