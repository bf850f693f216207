"""Turn a repaired draft into a `Repair`: positions for the student, and a diff for the marker."""

import ast
import difflib
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from guesskit._util.digests import digest
from guesskit._util.parsing import parse
from guesskit.feedback.repair import remarks
from guesskit.feedback.repair.draft import (
    ADDED,
    Draft,
    Line,
    draft_of,
    headers_above,
    keyword_of,
    lines_in_place,
    parse_line,
    text_of,
    tidy,
    tokens_of,
    top_level,
    with_passes,
)
from guesskit.feedback.repair.student_code import Place, StudentCode
from guesskit.feedback.repair.variables import bound_in, names_in, variables_of
from guesskit.program.program import place_in
from guesskit.program.syntax import PARSE_ERRORS
from guesskit.results.records import CodeExcerpt, Repair, RepairedLine

_MOST_SUMMARISED = 3  # A summary names this many changes, and only counts the rest.


@dataclass(frozen=True)
class _Change:
    """This is a change at one of the student's lines. Added lines come after that line."""

    action: Literal["change", "add", "delete", "move"]
    origin: int
    new: Sequence[Line] = ()
    remark: str = ""
    within: str = ""  # These keywords begin the blocks round an added or moved line: "if for def".


def describe_repair(code: StudentCode, draft: Draft, is_rewrite: bool, is_program: bool) -> Repair:
    """Describe the change from the student's code to `draft`."""
    draft = tuple(
        line if line in code.draft else line._replace(text=tidy(line.text)) for line in draft
    )
    draft = _with_moves(code.draft, draft)
    changes = sorted(
        _changes(code, draft), key=lambda change: (change.origin, change.action == "add")
    )
    statements = list(dict.fromkeys(code.places[change.origin].statement for change in changes))
    firsts = {place.statement: place for place in reversed(code.places.values())}
    lines = [
        _repaired_line(code, change, statements.index(code.places[change.origin].statement))
        for change in changes
    ]
    parts = [(part, _write(code, part)) for part in top_level(draft)]
    words = [_summary(code.draft, change) for change in changes]
    placed = [(*one, change.within) for one, change in zip(words, changes, strict=True)]
    return Repair(
        lines,
        [_excerpt(firsts[statement]) for statement in statements],
        is_rewrite,
        source=source_of(code, draft, is_program),
        diff="".join(_diff(code, parts)),
        summary="" if is_rewrite else _join(words),
        key="" if is_rewrite else _key(placed, variables_of([*code.draft, *draft])),
    )


def _with_moves(own: Draft, draft: Draft) -> Draft:
    """Let a line that became `pass` count as deleted, and one that is added again as moved."""
    lines = [line for line in draft if line.text != "pass" or line in own]
    gone = {line.text: line.origin for line in own if all(n.origin != line.origin for n in lines)}
    return tuple(
        line._replace(origin=gone.pop(line.text, ADDED)) if line.origin == ADDED else line
        for line in lines
    )


def _changes(code: StudentCode, draft: Draft) -> Iterator[_Change]:
    """Yield the deletions and additions, and then the changes and moves of lines that remain."""
    own, in_place, known = code.draft, lines_in_place(draft), bound_in(code.draft)
    if any(name == "*" for name in known):  # Any name may have been imported.
        known |= {name for line in own for name in names_in(line.text).reads}
    index_of = {line.origin: index for index, line in enumerate(draft)}
    own_done = done = 0
    for origin, index in [*in_place.items(), (len(own), len(draft))]:
        deleted = [line for line in own[own_done:origin] if line.origin not in index_of]
        added = [line for line in draft[done:index] if line.origin == ADDED]
        for number, line in enumerate(deleted):
            new = added[number : number + 1] if number + 1 < len(deleted) else added[number:]
            yield _Change("change" if new else "delete", line.origin, new)
        if added and not deleted and code.places:
            before = max((n for n in code.places if n < max(own_done, 1)), default=min(code.places))
            remark = remarks.remark_on_addition(own, draft, draft.index(added[0], done), added)
            yield _Change("add", before, added, remark, _blocks_round(draft, added[0], done))
        own_done, done = origin + 1, index + 1
    for index, line in enumerate(draft):
        if line.origin not in code.places:
            continue
        old, is_moved = own[line.origin], line.origin not in in_place
        if line.text != old.text:
            remark = "" if is_moved else remarks.remark_on_change(old.text, line.text, known)
            yield _Change("change", line.origin, [line], remark)
        elif is_moved or line.depth != old.depth:
            remark = remarks.remark_on_move(own, draft, index)
            yield _Change("move", line.origin, [line], remark, _blocks_round(draft, line, index))


def _blocks_round(draft: Draft, line: Line, start: int) -> str:
    """Return the keywords of the blocks round a line, innermost first. Seek it from `start` on."""
    return " ".join(
        keyword_of(draft[n].text) for n in headers_above(draft, draft.index(line, start))
    )


def _repaired_line(code: StudentCode, change: _Change, excerpt: int) -> RepairedLine:
    """Return what the student sees of a change. `excerpt` is an index into `Repair.code`."""
    place, columns = code.places[change.origin], None
    number = place.last if change.action == "add" else place.first
    if change.action == "change" and (node := _changed_node(code, change)):
        number = node.lineno
    text = place.cell.source.split("\n")[number - 1].rstrip()
    if change.action == "change" and node and node.end_lineno == number:
        with suppress(UnicodeError):  # Python counts columns in bytes.
            start, end = (
                len(text.encode()[:n].decode()) for n in (node.col_offset, node.end_col_offset)
            )
            columns = start, end
    remark = change.remark if _quotes_own_code(code, change.remark) else ""
    where, cell = place_in(place.cell, number)[0], place.cell.number or None
    return RepairedLine(cell, number, text, where, change.action, remark, columns, excerpt)


def _quotes_own_code(code: StudentCode, remark: str) -> bool:
    """Return whether a remark quotes only words that stand in the student's own lines."""
    own = {token for origin in code.places for token in tokens_of(code.draft[origin].text)}
    return all(own.issuperset(tokens_of(quoted)) for quoted in remark.split("`")[1::2])


def _changed_node(code: StudentCode, change: _Change) -> ast.expr | None:
    """Return the one expression of the student's own source that has to change, if there is one."""
    place, old = code.places[change.origin], parse_line(code.draft[change.origin].text)
    if not (old and len(change.new) == 1 and (new := parse_line(change.new[0].text))):
        return None
    node = remarks.smallest_difference(old, new)[0]
    if not isinstance(node, ast.expr):
        return None
    # The student's layout may differ, so the node is found by its rank among equal ones.
    wanted = ast.dump(node)
    own, written = (
        sorted(
            (n for n in ast.walk(tree) if isinstance(n, ast.expr) and ast.dump(n) == wanted),
            key=_position,
        )
        for tree in (old, place.statement.node)
    )
    written = [one for one in written if place.first <= one.lineno <= place.last]
    if len(own) != len(written):
        return None
    found = written[own.index(node)]
    with suppress(*PARSE_ERRORS, IndexError):  # A magic or an f-string may shift the columns.
        segment = ast.get_source_segment(place.cell.source, found)
        if ast.unparse(parse(f"({segment})")) == ast.unparse(parse(f"({ast.unparse(node)})")):
            return found
    return None


def _position(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _excerpt(first: Place) -> CodeExcerpt:
    """Return the student's own text of a top-level statement, given the place of its first line."""
    lines = first.cell.source.split("\n")[first.first - 1 : first.statement.node.end_lineno]
    return CodeExcerpt(
        place_in(first.cell, first.first)[0], first.first, [t.rstrip() for t in lines]
    )


def _write(code: StudentCode, part: Draft) -> list[str]:
    """Write a top-level statement with the student's own layout and comments, where that works."""
    written, indents = list[str](), [""]
    with suppress(*PARSE_ERRORS, IndexError):
        for line in with_passes(part):
            place, own = code.places.get(line.origin), code.draft[line.origin]
            source = place.cell.source.split("\n") if place else []
            own_lines = source[place.first - 1 : place.last] if place else [""]
            own_indent = re.split(r"\S", own_lines[0])[0]
            if line.depth == len(indents):
                unit = "\t" if "\t" in indents[-1] else "    "
                fits = own.depth == line.depth and len(own_indent) > len(indents[-1])
                indents.append(own_indent if place and fits else indents[-1] + unit)
            del indents[line.depth + 1 :]
            if place and (above := code.places.get(line.origin - 1)) and line is not part[0]:
                written += source[above.last : place.first - 1]  # These are comments, or empty.
            if place and line.text == own.text:
                written += [indents[-1] + own_lines[0].lstrip(), *own_lines[1:]]
            else:
                written.append(indents[-1] + line.text)
        if text_of(draft_of("\n".join(written))) == text_of(part):
            return [text.rstrip() for text in written]
    return text_of(part).splitlines()


def source_of(code: StudentCode, draft: Draft, is_program: bool) -> str:
    """Return the code that applies a repair when it runs after the student's code.

    It has the replaced helpers, the changed statements, and the statements that use their values.
    For a program, it has every statement.
    """
    own, changed, texts = top_level(code.draft), set[str](), []
    for part in top_level(draft):
        reads = {name for line in part for name in names_in(line.text).reads}
        is_helper = 0 <= part[0].origin < code.helper_lines
        is_stale = not changed.isdisjoint(reads) and not part[0].text.startswith("def ")
        if is_program or is_helper or is_stale or part not in own:
            texts.append("\n".join(_write(code, part)) + "\n")
        if is_helper or part not in own or not changed.isdisjoint(reads):
            changed |= bound_in(line for line in part if not line.depth)
    return ("" if is_program else "\n\n").join(texts)


def _diff(code: StudentCode, parts: list[tuple[Draft, list[str]]]) -> Iterator[str]:
    """Yield a unified diff with one hunk for each changed statement, numbered as in its cell."""
    new = {part[0].origin: lines for part, lines in parts}
    for part, lines in parts:
        if part[0].origin == ADDED:
            yield from (f"@@ -0,0 +1,{len(lines)} @@\n", *(f"+{text}\n" for text in lines))
    unchanged = {part for part, _ in parts}
    for part in top_level(code.draft):
        if part not in unchanged and (place := code.places.get(part[0].origin)):
            old, lines = _excerpt(place).lines, new.get(part[0].origin, [])
            old = textwrap.dedent("\n".join(old)).split("\n")
            yield f"@@ -{place.first},{len(old)} +{place.first},{len(lines)} @@\n"
            whole = [*difflib.unified_diff(old, lines, n=len(old), lineterm="")][3:]
            yield from (f"{text}\n" for text in whole)


def _summary(own: Draft, change: _Change) -> tuple[str, ...]:
    """Return the words for a change. Every second item is code."""
    old, new = own[change.origin].text, " ".join(line.text for line in change.new)
    if change.action == "change":
        one, other = parse_line(old), len(change.new) == 1 and parse_line(new)
        pair = remarks.smallest_difference(one, other, False) if one and other else ()
        if pair and all(isinstance(node, ast.expr) for node in pair):
            old, new = map(ast.unparse, pair)
        return "", old, " becomes ", new
    return {"add": ("add ", new), "delete": ("delete ", old), "move": ("move ", old)}[change.action]


def _join(summaries: list[tuple[str, ...]]) -> str:
    texts = ["".join(f"`{w}`" if n % 2 else w for n, w in enumerate(words)) for words in summaries]
    more = len(texts) - _MOST_SUMMARISED
    return "; ".join(texts[:_MOST_SUMMARISED]) + (f"; and {more} more" if more > 0 else "")


def _key(summaries: list[tuple[str, ...]], variables: list[str]) -> str:
    """Return a digest that is equal for repairs which differ only in their variables' names."""
    numbers: dict[str, int] = {}
    tokens = [token for words in summaries for text in words if text for token in tokens_of(text)]
    return digest(
        repr([numbers.setdefault(t, len(numbers)) if t in variables else t for t in tokens]), 16
    )
