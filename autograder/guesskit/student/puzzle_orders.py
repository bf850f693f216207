"""List the ways to finish the start of a puzzle's order, the likeliest to be right first."""

import heapq
import re
from collections.abc import Iterator, Sequence

_CLAUSE = re.compile(r"\s*(elif|else|except|finally)\b")
_MOST_PARTIAL_ORDERS = 5000


def completions(lines: Sequence[str], fixed: set[int], start: list[int]) -> Iterator[list[int]]:
    """Yield whole orders that begin with `start`, and whose indentation Python may accept.

    `lines` is a solution, and an order is a list of its indexes. Those in `fixed` keep their place.
    Orders come sooner the more often they go on as the solution would.
    """
    blocks = _Blocks(lines)
    waiting = [(0, 0, start)]
    for _ in range(_MOST_PARTIAL_ORDERS):
        if not waiting:
            return
        departures, _length, order = heapq.heappop(waiting)
        place = len(order)
        if place == len(lines):
            yield order
            continue
        end = min((index for index in fixed if index >= place), default=len(lines))
        left = [index for index in range(end) if index not in order] if end > place else [place]
        choices: dict[str, int] = {}  # Of several equal lines, one is enough to try.
        for index in blocks.next_lines(order, left):
            choices.setdefault(lines[index], index)
        for rank, index in enumerate(choices.values()):
            heapq.heappush(waiting, (departures + bool(rank), -place, [*order, index]))


class _Blocks:
    """Knows which of a solution's lines open a block, and which block each line belongs to."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._indents = [len(line) - len(line.lstrip()) for line in lines]
        self._is_clause = [bool(_CLAUSE.match(line)) for line in lines]
        following = [*self._indents[1:], 0]
        self._opens = [a < b for a, b in zip(self._indents, following, strict=True)]
        # A clause such as `else` belongs to the `if` before it.
        self._owners = [
            next(reversed(self._still_open(self._open_after(range(index)), index)), None)
            for index in range(len(lines))
        ]

    def next_lines(self, order: list[int], left: list[int]) -> list[int]:
        """Return those of `left` that may follow `order`, with the innermost block's own first."""
        if not order:
            return left
        headers, last = self._open_after(order), order[-1]

        def fits(index: int) -> bool:
            indent = self._indents[index]
            if self._opens[last]:
                return indent > self._indents[last] and not self._is_clause[index]
            if self._is_clause[index]:
                return any(self._indents[header] == indent for header in headers)
            return indent <= self._indents[last]

        def rank(index: int) -> tuple[int, int]:
            owner = self._owners[index]
            return -headers.index(owner) if owner in headers else 1, index

        return sorted(filter(fits, left), key=rank)

    def _open_after(self, order: Sequence[int]) -> list[int]:
        """Return the lines whose blocks are open after these lines, the outermost first."""
        headers: list[int] = []
        for index in order:
            headers = self._still_open(headers, index) + [index] * self._opens[index]
        return headers

    def _still_open(self, headers: list[int], index: int) -> list[int]:
        limit = self._indents[index] + self._is_clause[index]
        return [header for header in headers if self._indents[header] < limit]
