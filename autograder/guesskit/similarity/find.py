"""From a class's cells to the pairs that a person may want to look at."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from guesskit.course import source
from guesskit.course.lessons import lesson_text
from guesskit.course.model import Course, Stage
from guesskit.course.reference import reference_text
from guesskit.intake.read import read_work
from guesskit.program.cells import Cell
from guesskit.similarity import fingerprints, tokens
from guesskit.similarity.fingerprints import RUN, Prints
from guesskit.similarity.index import Match, unusual_matches
from guesskit.similarity.records import CodeLine, Passage, SimilarPair

SHOWN_PAIRS = 30  # in each stage, those that get their code side by side
MOST_CODE = 100_000  # characters of a cell that are read
MOST_TOKENS = 10_000  # of a submission, that are compared
_MOST_LINES, _MOST_COLUMNS = 200, 300  # of a function, that are shown

_FENCED = re.compile(r"^ *```[^\n]*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)

CellsOf = Callable[[str, str], Sequence[Cell]]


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
    reader = _Reader(course)
    return [
        pair
        for stage in stages
        for pair in _stage_pairs(reader, stage, sorted(students[stage.name]), cells_of)
    ]


class _Reader:
    """Reads code, leaving out what the course itself gave to the students."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.names = {name for stage in course.graded_stages for name in stage.exercise_names}
        given = [code for stage in course.settings.stages for code in _given_code(course, stage)]
        self.given = fingerprints.of_all(map(tokens.whole, given), self.names)

    def functions(self, stage: Stage, cells: Sequence[Cell]) -> list[tokens.Function]:
        elsewhere = self.names.difference(stage.exercise_names)
        found, room = [], MOST_TOKENS
        for cell in cells:
            for function in tokens.functions(cell.source[:MOST_CODE]) if cell.is_code else []:
                if function.name not in elsewhere and len(function.tokens) <= room:
                    found.append(function)
                    room -= len(function.tokens)
        return found

    def reference(self, stage: Stage) -> list[tokens.Function]:
        return self.functions(stage, [Cell(0, reference_text(self.course, stage))])

    def prints(self, functions: list[tokens.Function]) -> Prints:
        found = fingerprints.of_all(functions, self.names)
        return np.setdiff1d(found, self.given, assume_unique=True)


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


def _stage_pairs(
    reader: _Reader, stage: Stage, students: list[str], cells_of: CellsOf
) -> Iterator[SimilarPair]:
    def functions(student: str | None) -> list[tokens.Function]:
        if student is None:
            return reader.reference(stage)
        return reader.functions(stage, cells_of(student, stage.name))

    works = [reader.prints(functions(student)) for student in students]
    matches = unusual_matches(works, reader.prints(functions(None)))
    for rank, (match, group_size) in enumerate(_links(matches)):
        other = None if match.other is None else students[match.other]
        pair = SimilarPair(stage.name, students[match.work], other, match.share, group_size)
        if rank < SHOWN_PAIRS:
            passages = _passages(reader, functions(pair.student), functions(other))
            pair = replace(pair, passages=passages)
        yield pair


def _links(matches: list[Match]) -> list[tuple[Match, int]]:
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


def _passages(
    reader: _Reader, left: list[tokens.Function], right: list[tokens.Function]
) -> list[Passage]:
    """Each function beside the one most like it, with the longest likeness first."""
    theirs = [set(reader.prints([function]).tolist()) for function in right]
    found = []
    for function in left:
        own = set(reader.prints([function]).tolist())
        overlaps = [own & prints for prints in theirs]
        if shared := max(overlaps, key=len, default=None):
            twin = right[overlaps.index(shared)]
            passage = Passage(_marked(reader, function, shared), _marked(reader, twin, shared))
            found.append((len(shared), passage))
    return [passage for _, passage in sorted(found, key=lambda item: -item[0])]


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_COLUMNS else f"{text[:_MOST_COLUMNS]}…"


def _marked(reader: _Reader, function: tokens.Function, shared: set[int]) -> list[CodeLine]:
    """The function's lines. One is marked if most of its tokens lie in a shared run."""
    covered = set[int]()
    for start, fingerprint in enumerate(fingerprints.in_order(function, reader.names).tolist()):
        if fingerprint in shared:
            covered.update(range(start, start + RUN))
    in_all, in_runs = Counter(function.lines), Counter(function.lines[place] for place in covered)
    return [
        CodeLine(_clipped(text), 2 * in_runs[line] > in_all[line])
        for line, text in enumerate(function.source[:_MOST_LINES])
    ]
