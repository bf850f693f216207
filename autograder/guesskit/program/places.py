"""Line a notebook up with its lesson, by the cells' text and order alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from guesskit.course.handout import digest
from guesskit.course.lesson_cells import LessonCell, without_pictures
from guesskit.program.cells import Cell
from guesskit.program.statements import read_cell

_ALIKE, _SURELY_A_COPY = 0.5, 0.8  # shares of two cells' words
_SAME = 1.5
_THE_INSTRUCTORS = ("test", "locked")


@dataclass(frozen=True)
class Step:
    """A cell to run: the student's, or the instructor's in place of the student's copy."""

    cell: Cell
    exercise: str = ""  # if it is a test
    is_given: bool = False
    is_guessed: bool = False  # it may belong before or after another of the student's cells


class Places:
    def __init__(self, lesson: Sequence[LessonCell], cells: Sequence[Cell]) -> None:
        self._lesson, self._cells = lesson, cells
        self._digests = [digest(without_pictures(cell.source)) for cell in cells]
        self._own_words = [_words(without_pictures(cell.source)) for cell in cells]
        self._likeness = [self._row(given) for given in lesson]
        self._pairs = _in_order(self._likeness)  # a lesson's cell, and the student's copy of it
        self._of_the_lesson = {digest(given.text) for given in lesson}

    def answer(self, exercise: str) -> list[Cell]:
        """What the student wrote where the lesson left room for it."""
        index = next(i for i, given in enumerate(self._lesson) if given.role[1] == exercise)
        is_task = self._lesson[index].role[0] == "task"
        before = max((i for i in self._pairs if i < index + is_task), default=-1)
        after = min((i for i in self._pairs if i > index), default=len(self._lesson))
        start, end = self._pairs.get(before, -1) + 1, self._pairs.get(after, len(self._cells))
        follows_an_answer = before >= 0 and self._lesson[before].role[0] == "answer"
        start = self._pairs.get(index, start) if follows_an_answer else start
        has_code = any(self._lesson[i].is_code for i in range(before + 1, after) if i != index)
        is_for_text = has_code and not self._lesson[index].is_code  # that code is another's answer
        found = [j for j in range(start, end) if not (is_for_text and self._cells[j].is_code)]
        if before >= 0 and not (follows_an_answer or self._lesson[before].is_code):
            found = list(filter(self._is_new, found)) or [start - 1]  # typed under the question
        return [self._cells[j] for j in found if self._is_new(j)]

    def steps(self) -> list[Step]:
        """The student's code cells, with the instructor's where the lesson has them."""
        given = [
            i for i, c in enumerate(self._lesson) if c.is_code and c.role[0] in _THE_INSTRUCTORS
        ]
        texts = {digest(self._lesson[i].text) for i in given if self._lesson[i].text.strip()}
        copies = {j for j, text in enumerate(self._digests) if text in texts}
        spare = sorted(copies - set(self._pairs.values()))
        placed: list[tuple[float, int, Step]] = []
        for index in given:
            moved = [j for j in spare if self._likeness[index][j] == _SAME]
            at, is_guessed = self._place_of(index, moved, copies)
            spare = [j for j in spare if j != at]
            number = self._cells[int(at)].number if at == int(at) else 0
            lesson = self._lesson[index]
            placed.append(
                (at, index, Step(Cell(number, lesson.text), lesson.role[1], True, is_guessed))
            )
        own = [(j, -1, Step(c)) for j, c in enumerate(self._cells) if c.is_code and j not in copies]
        return [step for *_, step in sorted([*own, *placed], key=lambda entry: entry[:2])]

    def _place_of(self, index: int, moved: list[int], copies: set[int]) -> tuple[float, bool]:
        """Where an instructor's cell goes, and whether that is a guess. Notes its copy."""
        if index in self._pairs:
            at = self._pairs[index]
            more = _bound(self._cells[at].source) - _bound(self._lesson[index].text)
            if more and self._likeness[index][at] < _SURELY_A_COPY:  # it may be an answer
                return at, True
            copies.add(at)
            return at, False
        if moved:
            return moved[0], False
        after = min((i for i in self._pairs if i > index), default=len(self._lesson))
        later = self._lesson[index + 1 : after]
        is_guessed = any(c.is_code and c.role[0] not in _THE_INSTRUCTORS for c in later)
        return self._pairs.get(after, len(self._cells)) - 0.5, is_guessed or not self._pairs

    def _is_new(self, place: int) -> bool:
        return (
            bool(self._cells[place].source.strip())
            and self._digests[place] not in self._of_the_lesson
        )

    def _row(self, given: LessonCell) -> list[float]:
        words, text, row = _words(given.text), digest(given.text), []
        for cell, own, own_text in zip(self._cells, self._own_words, self._digests, strict=True):
            # An answer, or a starter, keeps some of the lesson's words and adds many.
            is_open = given.role[0] not in _THE_INSTRUCTORS and len(words) > 3
            shared = len(words & own) / max(len(words | own), 1)
            shared = max(shared, 0.9 * len(words & own) / len(words)) if is_open else shared
            is_alike = cell.is_code == given.is_code and shared >= _ALIKE
            row.append(_SAME if own_text == text and words else shared * is_alike)
        return row


def lesson_share(lesson: Sequence[LessonCell], cells: Sequence[Cell]) -> tuple[float, int]:
    """The share of the lesson's wording that a file holds unchanged, and how much that is."""
    held = {digest(without_pictures(cell.source)) for cell in cells}
    kept = [c for c in lesson if c.role[0] != "answer" and (c.role[0] or not c.is_code)]
    sizes = {digest(c.text): min(len(_words(c.text)), 20) for c in kept}
    found = [size for text, size in sizes.items() if text in held]
    return sum(found) / max(sum(sizes.values()), 1), sum(found)


def _in_order(likeness: list[list[float]]) -> dict[int, int]:
    """The pairs, none crossing another, that are together the most alike."""
    width = len(likeness[0]) if likeness else 0
    best = [[0.0] * (width + 1) for _ in range(len(likeness) + 1)]
    for i in reversed(range(len(likeness))):
        for j in reversed(range(width)):
            best[i][j] = max(best[i + 1][j], best[i][j + 1], likeness[i][j] + best[i + 1][j + 1])
    pairs, i, j = {}, 0, 0
    while i < len(likeness) and j < width:
        if likeness[i][j] and best[i][j] == likeness[i][j] + best[i + 1][j + 1]:
            pairs[i], i, j = j, i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            i += 1
        else:
            j += 1
    return pairs


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _bound(code: str) -> set[str]:
    return {name for statement in read_cell(code)[0] for name in statement.binds}
