"""List the small edits of a draft: change, delete, move or add one line or one short block."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from guesskit.feedback.repair.draft import (
    ADDED,
    LOOPS,
    Draft,
    Edit,
    Line,
    block_end,
    continues,
    does_nothing,
    headers_above,
    is_header,
    keyword_of,
    shifted,
    statement_end,
)
from guesskit.feedback.repair.line_edits import RESULTS, edits_of_line
from guesskit.feedback.repair.variables import (
    Vocabulary,
    function_around,
    names_in,
    renamed,
    vocabulary_of,
)
from guesskit.program.names import BUILT_IN

_LONGEST_BLOCK = 4  # One edit deletes at most this many lines, and moves at most twice as many.
_FROM_COLLECTIONS = ("Counter", "OrderedDict", "defaultdict", "deque")
_LEAVES = ("return", "break", "continue", "raise")


class Slot(NamedTuple):
    """A slot is a place for a new line: before the line at `position`, with this depth."""

    position: int
    depth: int
    function: range  # These are the indexes of the function round the slot.
    penalty: float  # This is added to the cost of a new line here.
    is_in_loop: bool
    ends_block: bool


class DraftEditor:
    """This lists edits of the lines that a failing case runs."""

    def __init__(
        self,
        draft: Draft,
        fixed: Collection[int],
        penalties: Mapping[int, float],
        constants: Sequence[str],
    ) -> None:
        """Prepare to edit any line whose origin is not in `fixed`.

        `penalties` has the index of each line that a failing case runs, with an extra cost for
        editing it. An edit may use the `constants`, besides those in the draft.
        """
        self.draft, self.penalties = draft, penalties
        self.lines = [n for n, line in enumerate(draft) if line.origin not in fixed]
        self.words = cache(lambda function: vocabulary_of(draft, function, constants))
        self.slots = list(self._find_slots())

    def words_at(self, index: int) -> Vocabulary:
        return self.words(function_around(self.draft, index))

    def edits(self) -> Iterator[Edit]:
        for index in self.lines:
            if (penalty := self.penalties.get(index)) is not None:
                yield from _with_penalty(self._changes(index), penalty)
                yield from _with_penalty(self._deletions(index), penalty)
            yield from _with_penalty(self._moves(index), 1 if penalty is None else penalty)
        for slot in self.slots:
            yield from _with_penalty(self._additions(slot), slot.penalty)
        yield from self._of_unset_names()

    def _find_slots(self) -> Iterator[Slot]:
        """Yield each place for a new line that a failing case would reach."""
        draft = self.draft
        for index in self.lines:
            line, after = draft[index], draft[index + 1] if index + 1 < len(draft) else Line(0, "_")
            if line.text[0] == "@" or (is_header(line) and does_nothing(after)):
                continue
            lowest = line.depth + 1 if is_header(line) else after.depth + continues(after)
            for depth in range(lowest, line.depth + is_header(line) + 1):
                headers = headers_above(draft, index + 1, depth)
                # This is the line that runs just before the slot, or the block that ends there.
                before = next(n for n in reversed(range(index + 1)) if draft[n].depth <= depth)
                while draft[before].depth == depth and continues(draft[before]):
                    before = next(n for n in reversed(range(before)) if draft[n].depth <= depth)
                has_left = (
                    draft[before].depth == depth and keyword_of(draft[before].text) in _LEAVES
                )
                if before in self.penalties and not has_left:
                    is_in_loop = any(keyword_of(draft[n].text) in LOOPS for n in headers)
                    function = function_around(draft, index + 1, depth)
                    penalty = self.penalties[before]
                    yield Slot(index + 1, depth, function, penalty, is_in_loop, after.depth < depth)

    def _changes(self, index: int) -> Iterator[Edit]:
        depth, text, origin = line = self.draft[index]
        if line.text == "pass" or not does_nothing(line):
            for new, cost in edits_of_line(text, self.words_at(index)):
                yield Edit(index, index + 1, [Line(depth, new, origin)], cost)
        if appends := re.fullmatch(r"(\w+)\.append\((.+)\)", text):
            test = Line(depth, f"if {appends[2]} not in {appends[1]}:")
            yield Edit(index, index + 1, [test, *shifted([line], 1)], 2, size=2)

    def _deletions(self, index: int) -> Iterator[Edit]:
        """Delete a line or a short block, or delete just a header and unindent its block."""
        draft, end = self.draft, block_end(self.draft, index)
        size, line = end - index, draft[index]
        if size > _LONGEST_BLOCK or does_nothing(line) or names_in(line.text).defines:
            return
        if not self._is_all_of_an_else(index, end):
            yield Edit(index, end, (), 1.5 + size / 4, size)
        if size > 1 and statement_end(draft, index) == end:
            yield Edit(index, end, shifted(draft[index + 1 : end], -1), 2, size)

    def _is_all_of_an_else(self, start: int, end: int) -> bool:
        return self.draft[start - 1].text == "else:" and block_end(self.draft, start - 1) == end

    def _moves(self, index: int) -> Iterator[Edit]:
        """Move a statement to each slot of its function. A change of indentation is a move too."""
        draft, line = self.draft, self.draft[index]
        if does_nothing(line) or names_in(line.text).defines or line.text[0] == "@":
            return
        end = block_end(draft, index) if continues(line) else statement_end(draft, index)
        block, function = draft[index:end], function_around(draft, index)
        if continues(line):  # An `else` may belong to the statement round its own.
            yield Edit(index, end, shifted(block, -1), 2.5, len(block))
            return
        if len(block) > 2 * _LONGEST_BLOCK:
            return
        start = index - self._is_all_of_an_else(index, end)
        if headers := headers_above(draft, index):  # The rest of its block may go out with it.
            rest = draft[index : block_end(draft, headers[0])]
            if len(block) < len(rest) <= _LONGEST_BLOCK and index > headers[0] + 1:
                yield Edit(index, index + len(rest), shifted(rest, -1), 2, len(rest))
        for slot in self.slots:
            place, moved = slot.position, shifted(block, slot.depth - line.depth)
            size = len(block) + index - start
            if slot.function != function or (place in (index, end) and slot.depth == line.depth):
                continue
            if place == index:
                yield Edit(start, end, moved, 1.3, size)
            elif place <= start:
                cost = min(1.9 + (start - place) / 8, 3.4)
                yield Edit(place, end, [*moved, *draft[place:start]], cost, size)
            elif place > end:
                cost = min(1.9 + (place - end) / 8, 3.4)
                yield Edit(start, place, [*draft[end:place], *moved], cost, size)
        # The slots just after a `return` are not listed, because nothing there would run.
        after = draft[end] if end < len(draft) else Line(0, "_")
        for depth in range(after.depth + continues(after), line.depth):
            moved = shifted(block, depth - line.depth)
            yield Edit(
                start, end, moved, 1.1 + (line.depth - depth) / 10, len(block) + index - start
            )

    def _additions(self, slot: Slot) -> Iterator[Edit]:
        for text, cost in self._new_lines(slot):
            yield Edit(slot.position, slot.position, [Line(slot.depth, text)], cost)
        if self.starts_function(slot):
            words = self.words(slot.function)
            for name in words.parameters:
                for result in (*RESULTS, name):
                    guard = [f"if len({name}) == 0:", f"return {result}"]
                    lines = [Line(slot.depth + n, text) for n, text in enumerate(guard)]
                    yield Edit(slot.position, slot.position, lines, 2, size=2)

    def starts_function(self, slot: Slot) -> bool:
        """Return whether a slot is at the start of a function's body, after any docstring."""
        above = self.draft[slot.function.start : slot.position]
        is_function = keyword_of(above[0].text) == "def" and slot.depth == above[0].depth + 1
        return is_function and all(map(does_nothing, above[1:]))

    def _new_lines(self, slot: Slot) -> Iterator[tuple[str, float]]:
        """Yield the lines that may be missing at a slot, each with its cost."""
        words, lines = self.words(slot.function), [self.draft[n] for n in slot.function]
        starts = dict(re.findall(r"(?m)^(\w+) = (\d+|\[\]|''|True|False)$", _texts(lines)))
        far = 0 if slot.ends_block else 0.8
        if slot.ends_block:
            results = [*RESULTS, *words.variables, *(f"len({name})" for name in words.variables)]
            is_last = slot.position == slot.function.stop and slot.depth == lines[0].depth + 1
            yield from ((f"return {result}", 1.6 if is_last else 3.4) for result in results)
            yield from (("return", 2), ("break", 1.6), ("continue", 1.7))
        for name, start in starts.items():
            yield f"{name} = {start}", 2.6
            if start.isdigit() and slot.is_in_loop:
                yield from ((f"{name} += 1", 1.8 + far / 2), (f"{name} -= 1", 2.4 + far / 2))
            elif start == "[]":
                others = (other for other in words.variables if other != name)
                yield from ((f"{name}.append({other})", 2.5 + far) for other in others)
            elif start in ("True", "False"):
                yield f"{name} = {start == 'False'}", 2 + far
        for name in words.variables:
            if slot.is_in_loop and name not in words.parameters:
                others = (other for other in words.variables if other != name)
                yield from ((f"{name} = {other}", 3 + far) for other in others)
            if name in names_in(self.draft[slot.position - 1].text).sets:
                yield from ((f"{name} = {kind}({name})", 2.4) for kind in ("int", "list", "str"))
            if (
                slot.position < len(self.draft)
                and self.draft[slot.position].text == f"return {name}"
            ):
                yield from ((f"{name}.reverse()", 2.6), (f"{name}.sort()", 2.6))
            if self.starts_function(slot):
                yield f"global {name}", 2.2
                yield from ((f"{name} = {empty}", 2.2) for empty in ("0", "[]", "None"))
        simple = [line.text for line in lines if not (is_header(line) or does_nothing(line))]
        yield from ((text, 3.2 + far) for text in simple)

    def _of_unset_names(self) -> Iterator[Edit]:
        """Give a value to a name that has none, or replace that name wherever it stands."""
        draft = self.draft
        for function in dict.fromkeys(function_around(draft, index) for index in self.lines):
            words, lines = self.words(function), draft[function.start : function.stop]
            reads = {name for line in lines for name in names_in(line.text).reads}
            for name in sorted(reads - words.known - BUILT_IN):
                for other in words.variables:
                    new = [line._replace(text=renamed(line.text, {name: other})) for line in lines]
                    size = sum(one != two for one, two in zip(lines, new, strict=True))
                    yield Edit(function.start, function.stop, new, 1.4, size)
                for unused in set(words.parameters) - reads:
                    header = lines[0]._replace(text=renamed(lines[0].text, {unused: name}))
                    yield Edit(function.start, function.start + 1, [header], 1.3)
                values = [f"{name} = {empty}" for empty in ("0", "[]", "1", "''", "()")]
                if name in _FROM_COLLECTIONS or name in sys.stdlib_module_names:
                    source = "from collections " if name in _FROM_COLLECTIONS else ""
                    values.append(f"{source}import {name}")
                for slot in [slot for slot in self.slots if slot.function == function][:1]:
                    for text in values:
                        yield Edit(
                            slot.position, slot.position, [Line(slot.depth, text, ADDED)], 1.5
                        )


def _with_penalty(edits: Iterable[Edit], penalty: float) -> Iterator[Edit]:
    return (
        Edit(start, end, lines, cost + penalty, size) for start, end, lines, cost, size in edits
    )


def _texts(lines: Iterable[Line]) -> str:
    return "\n".join(line.text for line in lines)
