"""Go from a class's cells to the pairs that a person may want to look at.

A `Fingerprinter` turns a submission into fingerprints, and knows which of them the course gave out. The
first pairs get their functions side by side, with the lines that match marked.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from guesskit.course import source
from guesskit.course.lessons.render import lesson_text
from guesskit.course.model import Course, Stage
from guesskit.course.reference import reference_text
from guesskit.intake.readers import read_work
from guesskit.program.cells import Cell
from guesskit.similarity import fingerprints
from guesskit.similarity.fingerprints import RUN_LENGTH, CodeUnit, Fingerprints
from guesskit.similarity.matching import Likeness, Weights, function_matches, whole_matches
from guesskit.similarity.records import CodeLine, Passage, SimilarPair

MOST_CODE = 100_000  # characters of a cell that are read
MOST_TOKENS = 10_000  # of a submission, that are compared

_FENCED = re.compile(r"^ *```[^\n]*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)

SHOWN_PAIRS = 30  # in each stage, those that get their code side by side

CellsOf = Callable[[str, str], Sequence[Cell]]
_MOST_LINES, _MOST_COLUMNS = 200, 300  # of a function, that are shown


@dataclass(frozen=True)
class FingerprintedWork:
    """All that is kept of a submission."""

    whole: Fingerprints  # without the course's own
    parts: list[Fingerprints]  # of each function, with its edges
    names: list[str]  # of each function


class Fingerprinter:
    def __init__(self, course: Course) -> None:
        self.course = course
        self.names = {name for stage in course.graded_stages for name in stage.exercise_names}
        given = [
            function
            for stage in course.settings.stages
            for code in _given_code(course, stage)
            for function in (fingerprints.as_one_unit(code), *fingerprints.code_units(code))
        ]
        self.given = fingerprints.union(fingerprints.fingerprint_unit(f, self.names) for f in given)
        self._untouched = {(), *(tuple(function.tokens) for function in given)}

    def functions(self, stage: Stage, cells: Sequence[Cell]) -> list[CodeUnit]:
        """The student's own. Definitions come first, so that data cannot take their room."""
        elsewhere = self.names.difference(stage.exercise_names)
        every = (
            f for c in cells if c.is_code for f in fingerprints.code_units(c.source[:MOST_CODE])
        )
        found, room = [], MOST_TOKENS
        for function in sorted(every, key=lambda function: function.name == fingerprints.TOP_LEVEL):
            if function.name in elsewhere or tuple(function.tokens) in self._untouched:
                continue
            if len(function.tokens) <= room:
                found.append(function)
                room -= len(function.tokens)
        return found

    def reference(self, stage: Stage) -> list[CodeUnit]:
        return self.functions(stage, [Cell(0, reference_text(self.course, stage))])

    def work(self, functions: list[CodeUnit]) -> FingerprintedWork:
        each = [fingerprints.fingerprint_unit(function, self.names) for function in functions]
        whole = fingerprints.union(map(fingerprints.without_edges, each))
        return FingerprintedWork(
            np.setdiff1d(whole, self.given, assume_unique=True),
            [np.unique(prints) for prints in each],
            [function.name for function in functions],
        )


def _given_code(course: Course, stage: Stage) -> Iterator[str]:
    """The stage's given.py, and its lesson's code: starters, cells, and examples in the text."""
    if (given := course.stage_file(stage, "given.py")).exists():
        yield source.read_text(given)
    notebook = course.folder / "notebooks" / stage.notebook
    if not notebook.is_file():
        yield from _FENCED.findall(lesson_text(course, stage))
        return
    for cell in read_work(notebook.name, notebook.read_bytes()).cells:
        yield from [cell.source] if cell.is_code else _FENCED.findall(cell.source)


def find_similar(
    course: Course, submissions: Iterable[tuple[str, str]], cells_of: CellsOf
) -> list[SimilarPair]:
    """The unusually similar pairs among these (student, stage name) submissions.

    `cells_of(student, stage)` is called once for each, and again for the few that are shown. Only
    fingerprints are kept in between. A group of n like submissions gives n - 1 pairs.
    """
    students = defaultdict(set)
    for student, stage_name in submissions:
        students[stage_name].add(student)
    stages = [stage for stage in course.graded_stages if stage.name in students]
    reader = Fingerprinter(course)
    return [
        pair
        for stage in stages
        for pair in _stage_pairs(reader, stage, sorted(students[stage.name]), cells_of)
    ]


def _stage_pairs(
    reader: Fingerprinter, stage: Stage, students: list[str], cells_of: CellsOf
) -> Iterator[SimilarPair]:
    def functions(student: str | None) -> list[CodeUnit]:
        if student is None:
            return reader.reference(stage)
        return reader.functions(stage, cells_of(student, stage.name))

    works = [reader.work(functions(student)) for student in students]
    reference = reader.work(functions(None))
    weights = Weights([work.whole for work in (*works, reference)])
    matches = [
        *whole_matches(weights),
        *function_matches([work.parts for work in works], reference.parts, reader.given),
    ]
    for rank, (match, group_size) in enumerate(_links(matches)):
        student = students[match.work]
        other = None if match.other is None else students[match.other]
        share = weights.compare(match.work, match.other).share
        pair = SimilarPair(stage.name, student, other, share, group_size)
        if match.part is not None:
            name = works[match.work].names[match.part]
            pair = replace(pair, function=name, function_share=match.share)
        if rank < SHOWN_PAIRS:
            passages = _side_by_side(reader, functions(student), functions(other), match.part)
            pair = replace(pair, passages=passages)
        yield pair


def _links(matches: list[Likeness]) -> list[tuple[Likeness, int]]:
    """The matches that join two groups, each with the number of students in its final group.

    Each group's first match comes before any group's second, so that one big group cannot take
    all the places that are shown.
    """
    parents: dict[int | None, int | None] = {}

    def group(work: int | None) -> int | None:
        while (parent := parents.setdefault(work, work)) != work:
            parents[work] = work = parents[parent]
        return work

    links = []
    for match in matches:
        if (first := group(match.work)) != (second := group(match.other)):
            parents[first] = second
            links.append(match)
    sizes = Counter(group(work) for work in list(parents) if work is not None)
    seen = Counter[int | None]()
    turns = {}
    for match in links:
        turns[match] = seen[group(match.work)]
        seen[group(match.work)] += 1
    return [(match, sizes[group(match.work)]) for match in sorted(links, key=turns.__getitem__)]


def _side_by_side(
    reader: Fingerprinter, left: list[CodeUnit], right: list[CodeUnit], first: int | None
) -> list[Passage]:
    """Each function beside the one most like it: `left[first]`, then the longest likeness."""
    theirs = [set(reader.work([function]).whole.tolist()) for function in right]
    found = []
    for place, function in enumerate(left):
        own = set(reader.work([function]).whole.tolist())
        overlaps = [own & prints for prints in theirs]
        if shared := max(overlaps, key=len, default=None):
            twin = right[overlaps.index(shared)]
            passage = Passage(_marked(reader, function, shared), _marked(reader, twin, shared))
            found.append(((place != first, -len(shared)), passage))
    return [passage for _, passage in sorted(found, key=lambda item: item[0])]


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_COLUMNS else f"{text[:_MOST_COLUMNS]}…"


def _marked(reader: Fingerprinter, function: CodeUnit, shared: set[int]) -> list[CodeLine]:
    """The function's lines. One is marked if most of its tokens lie in a shared run."""
    covered = set[int]()
    in_order = fingerprints.without_edges(fingerprints.fingerprint_unit(function, reader.names))
    for start, fingerprint in enumerate(in_order.tolist()):
        if fingerprint in shared:
            covered.update(range(start, start + RUN_LENGTH))
    in_all, in_runs = Counter(function.lines), Counter(function.lines[place] for place in covered)
    return [
        CodeLine(_clipped(text), 2 * in_runs[line] > in_all[line])
        for line, text in enumerate(function.source[:_MOST_LINES])
    ]
