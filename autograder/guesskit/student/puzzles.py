"""Shuffle a solution's lines for a student to put back in order, and judge their order.

Any order that passes the exercise's checks is right, and so is the start of such an order.
"""

import ast
import random
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError
from guesskit.course.given import given_modules, load_given
from guesskit.course.lessons.starters import load_solution
from guesskit.course.model import Course
from guesskit.reports.notebook import PuzzleView
from guesskit.results.records import Evidence, ExerciseResult
from guesskit.student.puzzle_orders import completions

_FEWEST_LINES = 3
# The search for a right way to finish an order tries this many, and more while it has time.
_FEWEST_TRIES, _SEARCH_SECONDS = 3, 1.5

Grade = Callable[[dict[str, Any]], list[ExerciseResult]]


class Piece(NamedTuple):
    """A piece is one line of code, or one statement that is spread over several."""

    number: int  # A piece with the number 0 is given, and stays in its place.
    text: str


@dataclass(frozen=True)
class LinePuzzle:
    """A solution's lines in their right order, each with the number that the student sees."""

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
        followers = [*left[1:], Piece(0, "")]
        return [a for a, b in zip(left, followers, strict=True) if a.number or b.number]

    def read_order(self, typed: str) -> list[int]:
        """Return the line numbers that a student typed. Refuse unknown and repeated ones."""
        order = [int(number) for number in re.findall(r"[0-9]{1,9}", typed)]
        if re.search(r"[^\W\d]", typed):
            raise GuesskitError('Give only the lines\' numbers, with spaces between: "3 1 2".')
        for number in order:
            if number not in self.order:
                fix = f"Use 1 to {len(self.order)}, with spaces between them."
                raise GuesskitError(f"There is no line {number}. {fix}")
            if order.count(number) > 1:
                raise GuesskitError(f"Line {number} is there twice. Use each line once.")
        return order

    def same_start(self, order: list[int], other: list[int]) -> int:
        """Count how many lines match at the start of two arrangements of the puzzle."""
        texts = {piece.number: piece.text for piece in self.solved}
        same = [texts[a] == texts[b] for a, b in zip(order, other, strict=False)]
        return [*same, False].index(False)

    def completions(self, start: list[int]) -> Iterator[list[int]]:
        """Yield whole orders that begin with `start` and that Python can read, likeliest first."""
        fixed = {index for index, piece in enumerate(self.solved) if not piece.number}
        places = {piece.number: index for index, piece in enumerate(self.solved)}
        begun = [places[p.number] if p.number else i for i, p in enumerate(self.arranged(start))]
        for indexes in completions([piece.text for piece in self.solved], fixed, begun):
            try:
                compile("\n".join(self.solved[i].text for i in indexes), "<puzzle>", "exec")
            except SyntaxError:
                continue
            yield [self.solved[index].number for index in indexes if index not in fixed]


def make_puzzle(code: str) -> LinePuzzle | None:
    """Make a puzzle that is the same for every student, or None if there are too few lines."""
    pieces: list[Piece] = []
    rng = random.Random(code)
    for is_body, group in groupby(_lines(code), lambda line: line.startswith(" ")):
        lines, first = list(group), sum(bool(piece.number) for piece in pieces) + 1
        numbers = _shuffled(first, len(lines), rng) if is_body else [0] * len(lines)
        pieces += map(Piece, numbers, lines)
    puzzle = LinePuzzle(pieces)
    return puzzle if len(puzzle.order) >= _FEWEST_LINES else None


def _shuffled(first: int, count: int, rng: random.Random) -> list[int]:
    """Shuffle `count` numbers from `first` up, in the same way in every version of Python."""
    numbers = list(range(first, first + count))
    mixed = sorted(numbers, key=lambda _: rng.random())
    return mixed[::-1] if mixed == numbers else mixed


def _lines(code: str) -> list[str]:
    """Split a solution into a puzzle's lines, leaving out docstrings, comments and blanks."""
    lines = dict(enumerate(code.split("\n"), start=1))
    for node in ast.walk(parsing.parse(code)):
        if isinstance(node, ast.stmt):
            _join_lines(lines, node)
    return [text for text in lines.values() if text.strip()[:1] not in ("", "#")]


def _join_lines(lines: dict[int, str], node: ast.stmt) -> None:
    """Join the lines of a statement, or of a block's header, into the entry of its first line."""
    body = getattr(node, "body", None) or [case.pattern for case in getattr(node, "cases", [])]
    end = body[0].lineno - 1 if body else node.end_lineno or node.lineno
    parts = [lines.pop(number) for number in range(node.lineno + 1, end + 1) if number in lines]
    if node.lineno in lines:
        code = [part for part in parts if not (body and part.strip()[:1] in ("", "#"))]
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        lines[node.lineno] = "" if is_docstring else "\n".join([lines[node.lineno], *code])


def judge_order(
    pack: Course, name: str, puzzle: LinePuzzle, order: list[int], grade: Grade
) -> PuzzleView:
    """Judge a student's order of the lines, or the start of one, by running the checks."""

    @cache
    def failure_of(*whole: int) -> Evidence | None:
        return _failure(pack, name, puzzle.arranged(list(whole)), grade)

    placed, left = puzzle.arranged(order), puzzle.without(order)
    view = PuzzleView(name, [*placed], [*left], len(order))
    if puzzle.same_start(order, puzzle.order) == len(order):
        return view
    if not left and not failure_of(*order):
        return view
    right = _right_start(puzzle, order, lambda whole: not failure_of(*whole))
    return replace(view, right_start=right, failure=None if left else failure_of(*order))


def _right_start(puzzle: LinePuzzle, order: list[int], passes: Callable[[list[int]], bool]) -> int:
    """Count the lines at the start of `order` with which some order that passes begins."""
    known = puzzle.order
    while (right := puzzle.same_start(order, known)) < len(order):
        deadline = time.monotonic() + _SEARCH_SECONDS
        for tried, known in enumerate(puzzle.completions(order[: right + 1]), start=1):
            if passes(known):
                break
            if tried >= _FEWEST_TRIES and time.monotonic() > deadline:
                return right
        else:
            return right
    return right


def _failure(pack: Course, name: str, placed: list[Piece], grade: Grade) -> Evidence | None:
    """Run the checks on a whole order. Return what goes wrong, or None if they pass."""
    code = "\n".join(piece.text for piece in placed)
    try:
        [result] = grade(_namespace(pack, name, code))
    except SyntaxError as error:
        numbers = [piece.number for piece in placed for _ in piece.text.split("\n")]
        number = numbers[min(error.lineno or 1, len(numbers)) - 1]
        near = f", near line {number}" if number else ""
        reason = f"Python cannot read this order{near}. Look at how far each line is indented."
        return Evidence(reason=reason)
    if result.status == "passed":
        return None
    failure = result.evidence or Evidence(reason="In this order, the checks do not pass.")
    return replace(failure, place="", code="", replay="")


def _namespace(pack: Course, name: str, code: str) -> dict[str, Any]:
    """Run a stage's solutions in a new namespace, with `code` in place of exercise `name`."""
    stage = pack.exercise(name)[0]
    namespace = {**vars(load_given(pack, stage)), "__name__": "__main__"}
    with given_modules(pack):
        for other in stage.exercise_names:
            if found := load_solution(pack, other):
                exec(found.imports, namespace)
                exec(compile(code if other == name else found.code, "<puzzle>", "exec"), namespace)
    return namespace
