"""Judge an order of a puzzle's lines. Any order that passes the exercise's checks is right."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from guesskit.course.given import given_modules, load_given
from guesskit.course.model import Course
from guesskit.course.solutions import load_solution
from guesskit.learning.puzzles import LinePuzzle, Piece
from guesskit.reports.puzzles import PuzzleView, Row
from guesskit.results.records import Evidence, ExerciseResult

Grade = Callable[[dict[str, Any]], ExerciseResult]  # the exercise, as a namespace holds it


def view_of(
    pack: Course, name: str, puzzle: LinePuzzle, order: list[int], grade: Grade
) -> PuzzleView:
    placed, left = puzzle.arranged(order), puzzle.without(order)
    view = PuzzleView(name, _rows(placed), _rows(left), puzzle.right_start(order))
    if left or view.right_start == len(order):
        return view
    code = "\n".join(piece.text for piece in placed)
    try:
        result = grade(_namespace(pack, name, code))
    except SyntaxError as error:
        numbers = [piece.number for piece in placed for _ in piece.text.split("\n")]
        number = numbers[min(error.lineno or 1, len(numbers)) - 1]
        near = f", near line {number}" if number else ""
        reason = f"Python cannot read this order{near}. Look at how far each line is indented."
        return replace(view, failure=Evidence(reason=reason))
    if result.status == "passed":
        return view
    failure = result.evidence or Evidence(reason="In this order, the checks do not pass.")
    return replace(view, failure=replace(failure, place="", code="", replay=""))


def _rows(pieces: list[Piece]) -> list[Row]:
    return [(piece.number, piece.text) for piece in pieces]


def _namespace(pack: Course, name: str, code: str) -> dict[str, Any]:
    """The code among the stage's other solutions, so that it leaves the student's own alone."""
    stage = pack.exercise(name)[0]
    namespace = {**vars(load_given(pack, stage)), "__name__": "__main__"}
    with given_modules(pack):
        for other in stage.exercise_names:
            if found := load_solution(pack, other):
                exec(found.imports, namespace)
                exec(compile(code if other == name else found.code, "<puzzle>", "exec"), namespace)
    return namespace
