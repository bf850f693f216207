"""From a class's cells to the pairs that a person may want to look at."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from guesskit.course.model import Course, Stage
from guesskit.program.cells import Cell
from guesskit.similarity import parts, wholes
from guesskit.similarity.passages import side_by_side
from guesskit.similarity.reader import Reader
from guesskit.similarity.records import Match, SimilarPair
from guesskit.similarity.tokens import Function

SHOWN_PAIRS = 30  # in each stage, those that get their code side by side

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
    reader = Reader(course)
    return [
        pair
        for stage in stages
        for pair in _stage_pairs(reader, stage, sorted(students[stage.name]), cells_of)
    ]


def _stage_pairs(
    reader: Reader, stage: Stage, students: list[str], cells_of: CellsOf
) -> Iterator[SimilarPair]:
    def functions(student: str | None) -> list[Function]:
        if student is None:
            return reader.reference(stage)
        return reader.functions(stage, cells_of(student, stage.name))

    works = [reader.work(functions(student)) for student in students]
    reference = reader.work(functions(None))
    weights = wholes.Weights([work.whole for work in (*works, reference)])
    matches = [
        *wholes.unusual_matches(weights),
        *parts.unusual_matches([work.parts for work in works], reference.parts, reader.given),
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
            passages = side_by_side(reader, functions(student), functions(other), match.part)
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
