"""Set two works' functions side by side, with the lines that match marked."""

from collections import Counter

from guesskit.similarity import fingerprints
from guesskit.similarity.fingerprints import RUN
from guesskit.similarity.reader import Reader
from guesskit.similarity.records import CodeLine, Passage
from guesskit.similarity.tokens import Function

_MOST_LINES, _MOST_COLUMNS = 200, 300  # of a function, that are shown


def side_by_side(
    reader: Reader, left: list[Function], right: list[Function], first: int | None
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


def _marked(reader: Reader, function: Function, shared: set[int]) -> list[CodeLine]:
    """The function's lines. One is marked if most of its tokens lie in a shared run."""
    covered = set[int]()
    in_order = fingerprints.inner(fingerprints.with_edges(function, reader.names))
    for start, fingerprint in enumerate(in_order.tolist()):
        if fingerprint in shared:
            covered.update(range(start, start + RUN))
    in_all, in_runs = Counter(function.lines), Counter(function.lines[place] for place in covered)
    return [
        CodeLine(_clipped(text), 2 * in_runs[line] > in_all[line])
        for line, text in enumerate(function.source[:_MOST_LINES])
    ]
