"""Work out how a student is shown a repair: their own code, the marked lines, and the words.

Every repair here has come from `visible_repair`, so it does not hold the fix.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from guesskit._util.words import join_names
from guesskit.results.records import ExerciseResult, Repair, RepairedLine, Trace, TracedFunction
from guesskit.results.repairs import visible_repair

LINE, EXPRESSION = 1, 2  # These are the levels of detail at which a repair can be shown.
_REWRITE = (
    "No small change was found that makes this right.",
    "The smallest one found is a rewrite of most of your code, so no line is marked. Work through"
    " the failing case by hand, and compare your steps with what your code does.",
)

_VERBS = {  # Each action has its words for the start of a sentence, and for after "to".
    "change": ("Changing", "change"),
    "delete": ("Removing", "remove"),
    "move": ("Moving", "move"),
    "add": ("Adding code after", "add code after"),
}
_SHORT_DEFINITION, _LINES_AROUND = 14, 3
_ENOUGH_TO_COMPARE = 100


class ListedLine(NamedTuple):
    """One line of a listing. Its `number` is None where lines are left out or are missing."""

    number: int | None
    text: str
    is_marked: bool = False
    columns: tuple[int, int] | None = None  # the slice of `text` to underline


class Listing(NamedTuple):
    """The student's code around the marked lines of one cell or file."""

    title: str  # such as "In cell 12:", or "" for a script
    lines: list[ListedLine]


_MISSING = ListedLine(None, "(code is missing here)", is_marked=True)


def levels(result: ExerciseResult) -> int:
    """Return the finest level of detail at which a result's repair can be shown, or 0."""
    if not (repair := visible_repair(result)):
        return 0
    return EXPRESSION if any(map(_columns, repair.lines)) else LINE


def sentences(repair: Repair) -> list[str]:
    """Say which lines have to change, and what is wrong with each, where that is known."""
    if repair.is_rewrite:
        return list(_REWRITE)
    is_spread = len({_source_of(line.place) for line in repair.lines}) > 1
    remarks = [_remark(line, is_spread) for line in repair.lines if line.remark]
    if remarks and len(repair.lines) == 1:
        return remarks
    changes = []
    for action, verbs in _VERBS.items():
        lines = [line for line in repair.lines if line.action == action]
        if numbered := [line for line in lines if line.line > 0]:
            changes.append([f"{verb} {_name(numbered, is_spread)}" for verb in verbs])
        if len(numbered) < len(lines):
            changes.append(["Adding code at the top", "add code at the top"])
    if len(changes) == 1:
        return [f"{changes[0][0]} is enough.", *remarks]
    return [f"It is enough {join_names(f'to {words}' for _, words in changes)}.", *remarks]


def _remark(line: RepairedLine, is_spread: bool) -> str:
    name = _name([line], is_spread)
    where = f"After {name}" if line.action == "add" else name.replace("line", "Line", 1)
    return f"{where if line.line > 0 else 'At the top'}: {line.remark}."


def _name(lines: list[RepairedLine], is_spread: bool) -> str:
    """Name lines as in "lines 2 to 4 and 7". With `is_spread`, also say where they are."""
    by_source = defaultdict(set)
    for line in lines:
        by_source[_source_of(line.place)].add(line.line)
    names = []
    for source, numbers in by_source.items():
        parts: list[str] = []
        for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
            run = [str(number) for _, number in pairs]
            parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
        where = f" of {source}" if is_spread and source else ""
        names.append(f"{'lines' if len(numbers) > 1 else 'line'} {join_names(parts)}{where}")
    return join_names(names)


def _source_of(place: str) -> str:
    """Return the cell or file that a place is in: "cell 12" for "cell 12, line 3"."""
    return re.sub(r"^line \d+( of |$)|, line \d+$", "", place)


def _columns(line: RepairedLine) -> tuple[int, int] | None:
    """Return the part of a line that has to change, unless that says no more than the line does."""
    part = line.text[slice(*line.columns)].strip() if line.columns else ""
    return line.columns if line.action == "change" and part not in ("", line.text.strip()) else None


def listings(repair: Repair, level: int = LINE) -> Iterator[Listing]:
    """Yield the code around the marked lines, for each cell or file that has any.

    At the level `EXPRESSION`, the part of each line that has to change is given too.
    """
    by_source = defaultdict(list)
    for mark in repair.lines:
        by_source[_source_of(mark.place)].append(mark)
    for source, marks in by_source.items():
        texts, kept = dict[int, str](), set[int]()
        for mark in marks:
            excerpt = repair.code[mark.excerpt]
            texts |= enumerate(excerpt.lines, excerpt.first)
            reach = _LINES_AROUND if len(excerpt.lines) > _SHORT_DEFINITION else _SHORT_DEFINITION
            kept |= {excerpt.first, *range(mark.line - reach, mark.line + reach + 1)}
        kept &= texts.keys()
        kept |= {n for n in texts if {n - 1, n + 1} <= kept}  # "..." would save no room here.
        changed = {mark.line: mark for mark in marks if mark.action != "add"}
        added = {mark.line for mark in marks if mark.action == "add"}
        lines = [_MISSING] if 0 in added else []
        for number in sorted(kept):
            change = changed.get(number)
            columns = _columns(change) if change and level >= EXPRESSION else None
            lines.append(ListedLine(number, texts[number], bool(change), columns))
            lines += [_MISSING] if number in added else []
            if number + 1 not in kept and number < max(texts):
                lines.append(ListedLine(None, "..."))
        yield Listing(f"In {source}:" if source else "", lines)


def first_step(trace: Trace, repair: Repair | None) -> int:
    """Return the step at which to open a trace: the last time that a marked line runs.

    The last time is nearest to the wrong answer. If no marked line runs, as with an `else:` or a
    branch that is not taken, the step is that of the nearest line above it in its function.
    """
    found = [
        (mark.line - step.line, order, -index)
        for order, mark in enumerate(repair.lines if repair else ())
        for index, step in enumerate(trace.steps)
        if step.line <= mark.line and _has_line(trace.functions[step.function], mark)
    ]
    return -min(found)[2] if found else trace.start


def _has_line(function: TracedFunction, mark: RepairedLine) -> bool:
    """Return whether a traced function has a marked line. A trace cuts very long lines short."""
    text = dict(enumerate(function.lines, function.first)).get(mark.line, "").strip()
    return bool(text) and text[:_ENOUGH_TO_COMPARE] == mark.text.strip()[:_ENOUGH_TO_COMPARE]
