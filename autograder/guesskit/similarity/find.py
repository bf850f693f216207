"""Find the pairs of submissions in a class that a person should compare, and mark their code."""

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
from guesskit.similarity.fingerprints import (
    RUN_LENGTH,
    TOP_LEVEL,
    CodeUnit,
    Fingerprints,
    as_one_unit,
    fingerprint_unit,
    split_into_units,
    union,
    without_edges,
)
from guesskit.similarity.matching import (
    FingerprintWeights,
    Similarity,
    find_similar_functions,
    find_similar_works,
)
from guesskit.similarity.records import CodeLine, Passage, SimilarPair

_MAX_CELL_CHARACTERS, _MAX_TOKENS = 100_000, 10_000  # No more of a submission is compared.
_SHOWN_PAIRS = 30  # In each stage, this many pairs get their code shown side by side.
_MAX_LINES, _MAX_COLUMNS = 200, 300  # No more of a function is shown.

_FENCED = re.compile(r"^ *```[^\n]*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)

CellsOf = Callable[[str, str], Sequence[Cell]]


@dataclass(frozen=True)
class FingerprintedWork:
    """The fingerprints of a `whole` submission, less the course's own, and of its `parts`."""

    whole: Fingerprints
    parts: list[Fingerprints]
    names: list[str]  # Each part has a name.


class Fingerprinter:
    """A fingerprinter reads the submissions of a course, and knows what code it gave out."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.names = course.exercise_names
        given = [
            function
            for stage in course.settings.stages
            for code in _given_code(course, stage)
            for function in (as_one_unit(code), *split_into_units(code))
        ]
        self.given = union(fingerprint_unit(f, self.names) for f in given)
        self._untouched = {(), *(tuple(function.tokens) for function in given)}

    def own_units(self, stage: Stage, cells: Sequence[Cell]) -> list[CodeUnit]:
        """Return the units that the student wrote for this stage, up to the limit on tokens.

        Definitions come first, so that a long table of data cannot crowd them out.
        """
        elsewhere = self.names.difference(stage.exercise_names)
        every = (
            f for c in cells if c.is_code for f in split_into_units(c.source[:_MAX_CELL_CHARACTERS])
        )
        found, room = [], _MAX_TOKENS
        for function in sorted(every, key=lambda function: function.name == TOP_LEVEL):
            if function.name in elsewhere or tuple(function.tokens) in self._untouched:
                continue
            if len(function.tokens) <= room:
                found.append(function)
                room -= len(function.tokens)
        return found

    def fingerprint(self, functions: list[CodeUnit]) -> FingerprintedWork:
        each = [fingerprint_unit(function, self.names) for function in functions]
        whole = union(map(without_edges, each))
        return FingerprintedWork(
            np.setdiff1d(whole, self.given, assume_unique=True),
            [np.unique(prints) for prints in each],
            [function.name for function in functions],
        )


def _given_code(course: Course, stage: Stage) -> Iterator[str]:
    """Yield the code that a stage gives out: its given.py, and its lesson's cells and examples."""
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
    """Return the unusually similar pairs among these (student, stage name) submissions.

    `cells_of(student, stage)` is called once for each, and again for the few that are shown. Only
    fingerprints are kept in between. A group of n similar submissions gives n - 1 pairs.
    """
    students = defaultdict(set)
    for student, stage_name in submissions:
        students[stage_name].add(student)
    stages = [stage for stage in course.graded_stages if stage.name in students]
    fingerprinter = Fingerprinter(course)
    return [
        pair
        for stage in stages
        for pair in _stage_pairs(fingerprinter, stage, sorted(students[stage.name]), cells_of)
    ]


def _stage_pairs(
    fingerprinter: Fingerprinter, stage: Stage, students: list[str], cells_of: CellsOf
) -> Iterator[SimilarPair]:
    def functions(student: str | None) -> list[CodeUnit]:
        if student is None:
            reference = reference_text(fingerprinter.course, stage)
            return fingerprinter.own_units(stage, [Cell(0, reference)])
        return fingerprinter.own_units(stage, cells_of(student, stage.name))

    works = [fingerprinter.fingerprint(functions(student)) for student in students]
    reference = fingerprinter.fingerprint(functions(None))
    weights = FingerprintWeights([work.whole for work in (*works, reference)])
    matches = [
        *find_similar_works(weights),
        *find_similar_functions(
            [work.parts for work in works], reference.parts, fingerprinter.given
        ),
    ]
    for rank, (match, group_size) in enumerate(_link_groups(matches)):
        student = students[match.work]
        other = None if match.other is None else students[match.other]
        share = weights.compare(match.work, match.other).share
        pair = SimilarPair(stage.name, student, other, share, group_size)
        if match.part is not None:
            name = works[match.work].names[match.part]
            pair = replace(pair, function=name, function_share=match.share)
        if rank < _SHOWN_PAIRS:
            passages = _side_by_side(
                fingerprinter, functions(student), functions(other), match.part
            )
            pair = replace(pair, passages=passages)
        yield pair


def _link_groups(matches: list[Similarity]) -> list[tuple[Similarity, int]]:
    """Group similar works, and return each match that merged two groups, with the final size.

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
    fingerprinter: Fingerprinter, left: list[CodeUnit], right: list[CodeUnit], first: int | None
) -> list[Passage]:
    """Pair each function on the left with the most similar one on the right, and mark both.

    `left[first]` comes first, and the others follow from the longest match down.
    """
    theirs = [set(fingerprinter.fingerprint([function]).whole.tolist()) for function in right]
    found = []
    for place, function in enumerate(left):
        own = set(fingerprinter.fingerprint([function]).whole.tolist())
        overlaps = [own & prints for prints in theirs]
        if shared := max(overlaps, key=len, default=None):
            twin = right[overlaps.index(shared)]
            passage = Passage(
                _mark_shared_lines(fingerprinter, function, shared),
                _mark_shared_lines(fingerprinter, twin, shared),
            )
            found.append(((place != first, -len(shared)), passage))
    return [passage for _, passage in sorted(found, key=lambda item: item[0])]


def _clip(text: str) -> str:
    return text if len(text) <= _MAX_COLUMNS else f"{text[:_MAX_COLUMNS]}…"


def _mark_shared_lines(
    fingerprinter: Fingerprinter, function: CodeUnit, shared: set[int]
) -> list[CodeLine]:
    """Return a unit's lines, and mark those whose tokens mostly lie in shared runs."""
    covered = set[int]()
    in_order = without_edges(fingerprint_unit(function, fingerprinter.names))
    for start, fingerprint in enumerate(in_order.tolist()):
        if fingerprint in shared:
            covered.update(range(start, start + RUN_LENGTH))
    in_all, in_runs = Counter(function.lines), Counter(function.lines[place] for place in covered)
    return [
        CodeLine(_clip(text), 2 * in_runs[line] > in_all[line])
        for line, text in enumerate(function.source[:_MAX_LINES])
    ]
