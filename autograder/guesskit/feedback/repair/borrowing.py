"""Make edits from right solutions: align one with the student's draft, or borrow single lines.

The solutions are already written in the student's own names.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from guesskit.feedback.repair.block_edits import DraftEditor
from guesskit.feedback.repair.draft import (
    Draft,
    Edit,
    Line,
    block_end,
    does_nothing,
    is_header,
    keyword_of,
    likeness,
    top_level,
)
from guesskit.feedback.repair.variables import Vocabulary, name_of, names_in
from guesskit.program.names import BUILT_IN

_TESTS = ("if", "elif", "while")
# These limit the borrowed lines that are tried in one place: as a replacement, as a new line, as a
# condition joined to the student's, and as a guard, which is an `if` with one line under it.
_MOST_LINES, _MOST_ADDED, _MOST_CONDITIONS, _MOST_GUARDS = 60, 12, 6, 8
_LAYOUT = str.maketrans("", "", "() ")


def align(own: Draft, fixed: Collection[int], solution: Draft, is_program: bool) -> Draft:
    """Return the solution as an edit of `own`: a line that matches a student's takes its origin.

    Definitions are matched by name. Those of the student's that have no match stay as they are.
    """
    parts = top_level(own)
    if is_program:
        editable = tuple(line for line in own if line.origin not in fixed)
        last = editable[-1].origin if editable else len(own)
        above = [line for line in own[:last] if line.origin in fixed]
        below = [line for line in own[last:] if line.origin in fixed]
        return (*above, *_align_blocks(editable, solution), *below)
    others = {name_of(part) or part[0].text: part for part in top_level(solution)}
    names = [name_of(part) or part[0].text for part in parts]
    lines = [line for name, part in others.items() if name not in names for line in part]
    for number, (name, part) in enumerate(zip(names, parts, strict=True)):
        is_last = name not in names[number + 1 :]
        is_matched = is_last and name in others and part[0].origin not in fixed
        lines += _align_blocks(part, others[name]) if is_matched else part
    return tuple(lines)


def _align_blocks(own: Draft, other: Draft) -> Draft:
    """Match two lists of statements so that the fewest lines change, and blocks match as wholes."""

    @cache
    def best(start: int, end: int, other_start: int, other_end: int) -> tuple[float, Draft]:
        if start < end and does_nothing(own[start]):
            cost, rest = best(start + 1, end, other_start, other_end)
            return cost, (own[start], *rest)
        if start == end or other_start == other_end:
            return end - start + other_end - other_start, other[other_start:other_end]
        line, new = own[start], other[other_start]
        stop, other_stop = block_end(own, start), block_end(other, other_start)
        cost, rest = best(stop, end, other_start, other_end)
        options = [(cost + stop - start, rest)]
        cost, rest = best(start, end, other_stop, other_end)
        options.append((cost + other_stop - other_start, (*other[other_start:other_stop], *rest)))
        if is_header(line) == is_header(new):
            inner_cost, inner = best(start + 1, stop, other_start + 1, other_stop)
            cost, rest = best(stop, end, other_stop, other_end)
            change = line.text != new.text and 1.5 - likeness(line.text, new.text)
            options.append(
                (cost + inner_cost + change, (line._replace(text=new.text), *inner, *rest))
            )
        return min(options, key=lambda option: option[0])

    return best(0, len(own), 0, len(other))[1]


class BorrowedLines:
    """These are the commonest lines of some solutions, to be tried anywhere in a draft."""

    def __init__(self, solutions: Sequence[Draft]) -> None:
        lines = Counter(
            text for draft in solutions for text in dict.fromkeys(n.text for n in draft)
        )
        self._texts = [text for text, _ in lines.most_common() if not names_in(text).defines]
        self._bare = {text.translate(_LAYOUT) for text in lines}
        guards = Counter(
            (f"if {line.text.partition(' ')[2]}", draft[index + 1].text)
            for draft in solutions
            for index, line in enumerate(draft)
            if keyword_of(line.text) in ("if", "elif") and block_end(draft, index) == index + 2
        )
        self._guards = [guard for guard, _ in guards.most_common()]
        self.constants = [
            c for text in self._texts for c in names_in(text).constants if len(c) < 20
        ]

    def has(self, text: str) -> bool:
        """Return whether some solution has this line, apart from spaces and round brackets."""
        return text.translate(_LAYOUT) in self._bare

    def edits(self, editor: DraftEditor) -> Iterator[Edit]:
        """Yield edits that put a borrowed line in place of a line, or add one."""
        usable = cache(lambda words: [t for t in self._texts if _fits(t, words)][:_MOST_LINES])
        for index in editor.lines:
            if (penalty := editor.penalties.get(index)) is not None:
                line = editor.draft[index]
                for text, cost in _replacements(line, usable(editor.words_at(index))):
                    yield Edit(index, index + 1, [line._replace(text=text)], cost + penalty)
                # The line may be right, but only under a condition.
                for test, action in self._guards:
                    if action == line.text and _fits(test, editor.words_at(index)):
                        lines = [Line(line.depth, test), line._replace(depth=line.depth + 1)]
                        yield Edit(index, index + 1, lines, 2.5 + penalty, size=2)
        for slot in editor.slots:
            words, place = editor.words(slot.function), slot.position
            for text in [text for text in usable(words) if text[-1] != ":"][:_MOST_ADDED]:
                if slot.ends_block or keyword_of(text) != "return":
                    yield Edit(place, place, [Line(slot.depth, text)], 3 + slot.penalty)
            guards = [guard for guard in self._guards if all(_fits(text, words) for text in guard)]
            for test, action in guards[:_MOST_GUARDS]:
                lines = [Line(slot.depth, test), Line(slot.depth + 1, action)]
                cost = 2 if editor.starts_function(slot) else 3
                yield Edit(place, place, lines, cost + slot.penalty, size=2)


def _fits(text: str, words: Vocabulary) -> bool:
    """Return whether a line reads only names that have a value."""
    names = names_in(text)
    return not (names.reads - words.known - BUILT_IN).difference(names.sets)


def _replacements(line: Line, texts: Sequence[str]) -> Iterator[tuple[str, float]]:
    """Yield the borrowed texts that could replace a line or extend its condition, with costs."""
    keyword, _, own_test = line.text[:-1].partition(" ")
    if keyword in _TESTS and is_header(line):
        tests = [text[:-1].partition(" ")[2] for text in texts if keyword_of(text) in _TESTS]
        for rank, test in enumerate(tests):
            yield f"{keyword} {test}:", 4 - 1.5 * likeness(own_test, test)
            if rank < _MOST_CONDITIONS:
                yield f"{keyword} ({test}) or ({own_test}):", 3.3
                yield f"{keyword} ({own_test}) and ({test}):", 3.3
    elif line.text == "pass" or not (does_nothing(line) or names_in(line.text).defines):
        for text in texts:
            if keyword_of(text) == keyword if is_header(line) else text[-1] != ":":
                yield text, 4 - 1.5 * likeness(line.text, text)
