"""Shuffle a solution's lines for a student to put back in order, and judge their order.

Any order that passes the exercise's checks is right.
"""

import ast
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError
from guesskit.course.given import given_modules, load_given
from guesskit.course.lessons.starters import load_solution
from guesskit.course.model import Course
from guesskit.reports.notebook.outputs import PuzzleLine, PuzzleView
from guesskit.results.records import Evidence, ExerciseResult

_FEWEST_LINES = 3

Grade = Callable[[dict[str, Any]], ExerciseResult]  # the exercise, as a namespace holds it


@dataclass(frozen=True)
class Piece:
    """A piece is one line of code, or one statement that is spread over several."""

    text: str
    number: int = 0  # 0: it is given, and stays in its place


@dataclass(frozen=True)
class LinePuzzle:
    solved: list[Piece]

    @property
    def order(self) -> list[int]:
        return [piece.number for piece in self.solved if piece.number]

    def arranged(self, order: list[int]) -> list[Piece]:
        """Return the puzzle's lines with the movable ones in `order` and the fixed ones in place.

        The result ends at the last line that `order` places.
        """
        by_number, waiting = {piece.number: piece for piece in self.solved}, list(order)
        pieces = []
        for piece in self.solved:
            if not waiting:
                break
            pieces.append(by_number[waiting.pop(0)] if piece.number else piece)
        return pieces

    def without(self, placed: list[int]) -> list[Piece]:
        """Return the lines left to place, shuffled, each under the first line of its function."""
        shuffled = self.arranged(sorted(self.order))
        left = [piece for piece in shuffled if piece.number not in placed]
        followers = [*left[1:], Piece("")]
        return [a for a, b in zip(left, followers, strict=True) if a.number or b.number]

    def read_order(self, typed: object) -> list[int]:
        order = [int(number) for number in re.findall(r"[0-9]{1,9}", str(typed))]
        if re.search(r"[^\W\d]", str(typed)):
            raise GuesskitError('Give only the lines\' numbers, with spaces between: "3 1 2".')
        for number in order:
            if number not in self.order:
                last = len(self.order)
                raise GuesskitError(
                    f"There is no line {number}. Use 1 to {last}, with spaces between them."
                )
            if order.count(number) > 1:
                raise GuesskitError(f"Line {number} is there twice. Use each line once.")
        return order

    def right_start(self, order: list[int]) -> int:
        """Count the right lines before the first wrong one.

        Two lines with the same text are right in either order.
        """
        texts = {piece.number: piece.text for piece in self.solved}
        same = [texts[a] == texts[b] for a, b in zip(order, self.order, strict=False)]
        return [*same, False].index(False)


def puzzle_from(code: str) -> LinePuzzle | None:
    """Make a puzzle that is the same for every student, or None if there are too few lines."""
    pieces: list[Piece] = []
    chance = random.Random(code)
    for is_body, group in groupby(_lines(code), lambda line: line.startswith(" ")):
        lines, first = list(group), sum(bool(piece.number) for piece in pieces) + 1
        numbers = _shuffled(first, len(lines), chance) if is_body else [0] * len(lines)
        pieces += map(Piece, lines, numbers)
    puzzle = LinePuzzle(pieces)
    return puzzle if len(puzzle.order) >= _FEWEST_LINES else None


def _shuffled(first: int, count: int, chance: random.Random) -> list[int]:
    """Only `random()` is sure to give the same numbers in every version of Python."""
    numbers = list(range(first, first + count))
    mixed = sorted(numbers, key=lambda _: chance.random())
    return mixed[::-1] if mixed == numbers else mixed


def _lines(code: str) -> list[str]:
    """Return the lines without docstrings, comments and blanks, whose place nobody could tell."""
    lines = dict(enumerate(code.split("\n"), start=1))
    for node in ast.walk(parsing.parse(code)):
        if isinstance(node, ast.stmt):
            _gather(lines, node)
    return [text for text in lines.values() if text.strip()[:1] not in ("", "#")]


def _gather(lines: dict[int, str], node: ast.stmt) -> None:
    """Make one entry of a statement, or of the head of a block."""
    body = getattr(node, "body", None) or [case.pattern for case in getattr(node, "cases", [])]
    end = body[0].lineno - 1 if body else node.end_lineno or node.lineno
    parts = [lines.pop(number) for number in range(node.lineno + 1, end + 1) if number in lines]
    if node.lineno in lines:
        code = [part for part in parts if not (body and part.strip()[:1] in ("", "#"))]
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        lines[node.lineno] = "" if is_docstring else "\n".join([lines[node.lineno], *code])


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


def _rows(pieces: list[Piece]) -> list[PuzzleLine]:
    return [(piece.number, piece.text) for piece in pieces]


def _namespace(pack: Course, name: str, code: str) -> dict[str, Any]:
    """Run `code` as the solution to exercise `name`, along with the stage's other solutions.

    The code runs in a new namespace, so the student's own definitions are not changed.
    """
    stage = pack.exercise(name)[0]
    namespace = {**vars(load_given(pack, stage)), "__name__": "__main__"}
    with given_modules(pack):
        for other in stage.exercise_names:
            if found := load_solution(pack, other):
                exec(found.imports, namespace)
                exec(compile(code if other == name else found.code, "<puzzle>", "exec"), namespace)
    return namespace
