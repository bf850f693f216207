"""Find the reasons why a lost point may not be the student's fault. Each one holds the score."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from guesskit.checking.api.values import clean
from guesskit.checking.backends.child_process import LoadResult
from guesskit.program.names import BUILT_IN
from guesskit.program.program import Program, place_in
from guesskit.program.readings import Reading, is_bare_call
from guesskit.program.statements import Statement
from guesskit.program.syntax import magic_of
from guesskit.results.reasons import describe_doubt
from guesskit.results.records import Doubt, ExerciseResult
from guesskit.runtime.protocol import Problem

_MAX_DOUBTS = _MAX_NAMES = 3
_MIN_LINES = 3  # A file with fewer lines of the student's own has no real code.
_NOT_FOR_STUDENTS = ("unmarked", "no_answer", "unclear_answer", "odd_test_cell", "beat_the_test")


def doubt_at(code: str, place: tuple[str, str], **facts: object) -> Doubt:
    """Return a doubt about one line. `place` says where the line is, and gives its text."""
    return Doubt(code, facts, place[0], clean(place[1])[:120])


def unset_name_doubts(
    reading: Reading, loaded: LoadResult, exercise: str, passed_in: Collection[str]
) -> list[Doubt]:
    """Return a doubt for each statement that grading cut short and that the exercise needs.

    The exercise needs a statement if the statement sets a name that the exercise uses. The names in
    `passed_in` do not count, because the checks set those themselves.
    """
    program, graph = reading.program, reading.program.graph
    involved = reading.involved(exercise).difference(passed_in)
    unknown = involved - graph.bound - BUILT_IN - {"*"}
    definition = loaded.definitions.get(exercise)
    if not (definition and definition.state == "written") and not reading.game:
        unknown |= {exercise}
    causes = {s: ("lacks", what) for s, what in loaded.missed.items()}
    causes |= {s: cause for s, p in loaded.problems.items() if (cause := grading_cause_of(p))}
    found = []
    for statement in program.statements:
        if statement not in causes:
            continue
        effects, asks = graph.effects(statement), causes[statement][0] == "asked_for_input"
        called = graph.called_by(statement) if asks else statement.names.calls
        if is_bare_call(statement) and exercise in called:
            continue  # It is a leftover call, and the checks make their own.
        if names := (effects & involved) - {"*"} | (unknown if "*" in effects else set()):
            found.append(unset_name_doubt(causes[statement], program.place_of(statement), names))
    return found[:_MAX_DOUBTS]


def unset_name_doubt(cause: tuple[str, str], place: tuple[str, str], names: set[str]) -> Doubt:
    """Return the doubt that a line would have set these names, if it had not met `cause`."""
    code, what = cause
    detail = {"what": what} if what else {}
    return doubt_at(code, place, names=sorted(names)[:_MAX_NAMES], **detail)


def grading_cause_of(problem: Problem) -> tuple[str, str] | None:
    """Return a doubt's code and detail if grading caused a problem, as by forbidding something.

    Return None if the problem is an ordinary bug in the student's code.
    """
    if problem.kind != "error":
        return "asked_for_input" if problem.kind == "input" else "was_stopped", ""
    if what := problem.lacks:
        return "lacks", clean(what)[:120]
    return ("met_a_guard", "") if problem.guard else None


def saved_pass_doubts(program: Program, result: ExerciseResult) -> list[Doubt]:
    """Return a doubt if saved `check()` output shows a pass, but a visible rule now fails."""
    if result.rules and all(rule.status == "passed" for rule in result.rules if not rule.hidden):
        return []
    cells = [cell for cell in program.cells if result.name in cell.passes]
    return [Doubt("passed_when_saved", place=f"cell {cell.number}") for cell in cells[-1:]]


def nothing_graded_doubts(
    program: Program, own: Sequence[Statement], results: Sequence[ExerciseResult]
) -> list[Doubt]:
    """Return a doubt if the student wrote real code, but no exercise was found in it."""
    if any(result.status != "missing" for result in results):
        return []
    real = [s for s in own if s.kind != "import" and not s.blank and not s.literal]
    lines = sum((s.text + magic_of(s.node)[2]).count("\n") + 1 for s in real)
    if real and (lines >= _MIN_LINES or any(s.functions for s in real)):
        longest = max(real, key=lambda statement: len(statement.text))
        return [doubt_at("nothing_graded", program.place_of(longest))]
    return [doubt_at("nothing_graded", place_in(c, part.line)) for c, part in program.broken[:1]]


def doubts_as_notes(result: ExerciseResult) -> ExerciseResult:
    """Turn doubts into notes, for a student who can still put them right before handing in.

    Those in `_NOT_FOR_STUDENTS` are dropped. Only "undecided" ones stay, and hold the result.
    """
    undecided = [doubt for doubt in result.doubts if doubt.code == "undecided"]
    told = [d for d in result.doubts if d not in undecided and d.code not in _NOT_FOR_STUDENTS]
    notes = result.notes + [describe_doubt(doubt, result.name) for doubt in told]
    return replace(result, notes=notes, needs_review=bool(undecided), doubts=undecided)
