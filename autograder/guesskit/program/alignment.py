"""Match a student's notebook with its lesson, by the cells' text and order alone.

A cell that is unchanged and unique is a landmark, wherever it has been moved. The cells that follow
a landmark in the notebook are paired with those that follow it in the lesson. In this module, an
`index` or `i` is a position in the lesson, and a `place` or `j` is one in the notebook.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from guesskit.course.lessons.cells import LessonCell, cell_digest, without_pictures
from guesskit.course.model import Stage
from guesskit.program.cells import Cell
from guesskit.program.statements import read_cell

# The likeness of two cells is the share of their words that they have in common.
_ALIKE, _SURELY_A_COPY, _IDENTICAL = 0.5, 0.8, 1.5
_INSTRUCTOR_ROLES = ("test", "locked")


@dataclass(frozen=True)
class CellToRun:
    """A cell to run: the student's, or the instructor's in place of the student's copy."""

    cell: Cell
    exercise: str = ""  # the exercise's name, if the cell is a test
    is_guessed: bool = False  # It may belong before or after another of the student's cells.
    is_given: bool = False  # It is the instructor's cell.
    is_unchanged: bool = False  # It is the student's cell, but the same as in the lesson.


@dataclass(frozen=True)
class _Section:
    """The cells between one landmark and the next, in both the lesson and the notebook."""

    landmark: int  # its place in the notebook, or -1 for the top
    given: list[int]  # the lesson's cells
    own: list[int]  # the student's cells
    pairs: dict[int, int]  # the student's copy of each lesson cell
    is_intact: bool  # Both have the same number of cells, of the same kinds.


class LessonAlignment:
    """Finds the written answers and test cells in a notebook, which have no name in its code."""

    def __init__(self, lesson: Sequence[LessonCell], cells: Sequence[Cell]) -> None:
        self._lesson, self._cells = lesson, cells
        self._texts = [without_pictures(cell.source) for cell in cells]
        self._digests = list(map(cell_digest, self._texts))
        self._given = [cell_digest(given.text) for given in lesson]
        times = Counter(self._digests), Counter(self._given)
        self._landmarks = {
            index: self._digests.index(text)
            for index, text in enumerate(self._given)
            if times[0][text] == times[1][text] == 1 and lesson[index].text.strip()
        }
        self._sections = {index: self._match_after(index) for index in (-1, *self._landmarks)}

    def answer(self, exercise: str) -> list[Cell]:
        """Return the cells that the student wrote where the lesson left room for an answer."""
        index = next(i for i, given in enumerate(self._lesson) if given.role[1] == exercise)
        section = self._section_at(index)  # If the cell is unchanged, the answer may be below it.
        if section.is_intact and index in section.pairs and not self.is_task(exercise):
            found = [section.pairs[index]]
        else:
            found = self._cells_around(index, section)
        if not any(map(self._is_new, found)) and index and self._is_question(index - 1):
            # The answer may be typed into the question's own cell.
            found = [j for i, j in self._section_at(index - 1).pairs.items() if i == index - 1]
        return [self._cells[j] for j in found if self._is_new(j)]

    def is_task(self, exercise: str) -> bool:
        """Return whether the exercise is a task, whose answer may be anywhere in the notebook."""
        return any(given.role == ("task", exercise) for given in self._lesson)

    def steps(self) -> list[CellToRun]:
        """Return the student's code cells, with the instructor's put where the lesson has them."""
        given = [i for i, c in enumerate(self._lesson) if self._is_instructors(i)]
        texts = {self._given[index] for index in given}
        copies = {j for j, text in enumerate(self._digests) if text in texts}
        placed: list[tuple[float, int, CellToRun]] = []
        for index in given:
            at, is_guessed = self._place_of(index, copies)
            number = self._cells[int(at)].number if at == int(at) else 0
            text, exercise = self._lesson[index].text, self._lesson[index].role[1]
            placed.append((at, index, CellToRun(Cell(number, text), exercise, is_guessed, True)))
        own = [
            (j, -1, CellToRun(cell, is_unchanged=not self._is_new(j)))
            for j, cell in enumerate(self._cells)
            if self._is_student_code(j, copies)
        ]
        return [step for *_, step in sorted([*own, *placed], key=lambda entry: entry[:2])]

    def _section_at(self, index: int) -> _Section:
        """Return the section that follows the last landmark at or above a lesson cell."""
        return self._sections[max(i for i in self._sections if i <= index)]

    def _match_after(self, index: int) -> _Section:
        """Pair up the cells after a landmark: by position if they line up, else by likeness."""
        landmark, taken = self._landmarks.get(index, -1), set(self._landmarks.values())
        end = min((i for i in self._landmarks if i > index), default=len(self._lesson))
        given = list(range(index + 1, end))
        own = [*takewhile(lambda j: j not in taken, range(landmark + 1, len(self._cells)))]
        kinds = [self._lesson[i].is_code for i in given]
        likeness = [[self._likeness(i, j) for j in own] for i in given]
        pairs = {given[i]: own[j] for i, j in _best_pairs(likeness).items()}
        has_empty = not all(self._lesson[i].text.strip() for i in given)
        for kept in (own, [j for j in own if has_empty or self._texts[j].strip()]):
            by_place = dict(zip(given, kept, strict=False))
            agrees = all(by_place.get(i) == j for i, j in pairs.items() if self._texts[j].strip())
            if kinds == [self._cells[j].is_code for j in kept] and agrees:
                return _Section(landmark, given, own, by_place, True)
        return _Section(landmark, given, own, pairs, False)

    def _cells_around(self, index: int, section: _Section) -> list[int]:
        """Return the student's unmatched cells that stand where a lesson cell should be."""
        start = max((j + 1 for i, j in section.pairs.items() if i < index), default=0)
        end = min((j for i, j in section.pairs.items() if i > index), default=len(self._cells))
        others = [self._lesson[i] for i in section.given if i != index and i not in section.pairs]
        theirs = {other.is_code for other in others} - {self._lesson[index].is_code}
        return [j for j in section.own if start <= j < end and self._cells[j].is_code not in theirs]

    def _place_of(self, index: int, copies: set[int]) -> tuple[float, bool]:
        """Return where an instructor's cell goes, and whether that is a guess.

        A place that ends in .5 lies between two cells. If the student has changed their copy of the
        cell, add its place to `copies`.
        """
        text = self._lesson[index].text
        section = self._section_at(index - 1)
        wanted = sum(self._is_starter(i) for i in section.given if i < index)

        def written(end: float) -> int:
            return sum(self._is_student_code(j, copies) for j in section.own if j < end)

        same = [j for j, own in enumerate(self._digests) if own == self._given[index]]
        if same and text.strip() and self._given.count(self._given[index]) == 1:
            at = next((j for j in same if j > section.landmark and written(j) >= wanted), same[-1])
            return at, len(same) > 1 or written(at) < wanted
        if (at := section.pairs.get(index, -1)) >= 0:
            if self._may_be_an_answer(index, at) and self._likeness(index, at) < _SURELY_A_COPY:
                return at, True
            copies.add(at)
            return at, written(at) < wanted
        last = (section.own or [section.landmark])[-1]
        end = min((j for i, j in section.pairs.items() if i > index), default=last + 1)
        empty = [j for j in section.own if self._cells[j].is_code and not self._texts[j].strip()]
        # If all of its tests are hidden, its copy is an empty cell.
        empty = [j for j in empty if not text.strip() and j < end and written(j) >= wanted]
        if empty:
            return empty[0], written(empty[0]) != written(empty[-1])
        later = (i for i in section.given if i > index and section.pairs.get(i, -1) < end)
        return end - 0.5, written(end) != wanted or any(map(self._is_starter, later))

    def _is_question(self, index: int) -> bool:
        return not self._lesson[index].is_code and self._lesson[index].role[0] != "answer"

    def _is_instructors(self, index: int) -> bool:
        return self._lesson[index].is_code and self._lesson[index].role[0] in _INSTRUCTOR_ROLES

    def _is_starter(self, index: int) -> bool:
        given = self._lesson[index]
        return given.is_code and bool(given.text.strip()) and not self._is_instructors(index)

    def _is_student_code(self, place: int, copies: set[int]) -> bool:
        has_code = self._cells[place].is_code and bool(self._texts[place].strip())
        return has_code and place not in copies

    def _is_new(self, place: int) -> bool:
        return bool(self._texts[place].strip()) and self._digests[place] not in self._given

    def _likeness(self, index: int, place: int) -> float:
        given = self._lesson[index]
        if self._digests[place] == self._given[index] and given.text.strip():
            return _IDENTICAL
        likeness = _likeness(given, self._cells[place].is_code, self._texts[place])
        is_doubtful = 0 < likeness < _SURELY_A_COPY and self._is_instructors(index)
        return 0 if is_doubtful and self._may_be_an_answer(index, place) else likeness

    def _may_be_an_answer(self, index: int, place: int) -> bool:
        """Return whether the student's cell sets a name that the lesson's cell does not."""
        return bool(_affected(self._texts[place]) - _affected(self._lesson[index].text))


def cells_to_mark(
    stage: Stage, lesson: Sequence[LessonCell], cells: Sequence[Cell]
) -> dict[str, list[Cell]]:
    """Return the cells of each written answer, by exercise.

    A task or a manual exercise may be answered anywhere. If the stage has one, the student's other
    code cells are listed under "".
    """
    alignment = LessonAlignment(lesson, cells)
    written = [exercise.name for exercise in stage.of_kind("written") if not exercise.dropped]
    found = {name: alignment.answer(name) for name in written}
    if any(map(alignment.is_task, written)) or any(not e.dropped for e in stage.of_kind("manual")):
        own = (step.cell for step in alignment.steps() if not (step.is_given or step.is_unchanged))
        found[""] = [cell for cell in own if not any(cell in one for one in found.values())]
    return found


def lesson_share(
    lesson: Sequence[LessonCell], cells: Sequence[Cell], loosely: bool = False
) -> tuple[float, int]:
    """Return how much of the lesson's text a file contains: as a share, and as a count of words.

    Only unchanged cells count. With `loosely`, changed cells and starters count too.
    """
    texts = [(cell.is_code, without_pictures(cell.source)) for cell in cells]
    present = {cell_digest(text) for _, text in texts}
    kept = [c for c in lesson if c.role[0] != "answer" and (loosely or c.role[0] or not c.is_code)]
    sizes = {cell_digest(cell.text): (cell, min(len(_words(cell.text)), 20)) for cell in kept}
    found = [
        size
        for text, (given, size) in sizes.items()
        if text in present or (loosely and any(_likeness(given, *own) for own in texts))
    ]
    return sum(found) / max(sum(size for _, size in sizes.values()), 1), sum(found)


def _likeness(given: LessonCell, is_code: bool, text: str) -> float:
    words, own = _words(given.text), _words(text)
    shared = len(words & own) / max(len(words | own), 1)
    if given.role[0] not in _INSTRUCTOR_ROLES and len(words) > 3:  # Students may add a lot.
        shared = max(shared, 0.9 * len(words & own) / len(words))
    return shared if is_code == given.is_code and shared >= _ALIKE else 0


def _best_pairs(likeness: list[list[float]]) -> dict[int, int]:
    """Pair lesson cells (rows) with student cells, in order, for the greatest total likeness."""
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


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def _affected(code: str) -> set[str]:
    return {name for s in read_cell(code)[0] for name in s.binds | s.names.changes}
