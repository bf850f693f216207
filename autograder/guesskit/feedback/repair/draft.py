"""Hold code as a flat list of lines, in which an edit is cheap to make and to undo.

A line is one simple statement, or the header of a block, as `ast.unparse` writes it. So comments
and layout never count as a difference.
"""

import ast
import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from guesskit._util.parsing import parse

ADDED = -1  # This is the origin of a line that the student did not write.
LOOPS = ("for", "while")
CONTINUATIONS = ("elif", "else", "except", "finally")  # These continue the statement above them.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\w+|[<>=!+\-*/%]+|\S""")
_BODIES = ("body", "handlers", "orelse", "finalbody", "cases")


class Line(NamedTuple):
    """This is one line of a draft. `depth` counts the blocks that enclose it."""

    depth: int
    text: str
    origin: int = ADDED  # the line's index in the student's own draft


Draft = tuple[Line, ...]


class Edit(NamedTuple):
    """An edit replaces `draft[start:end]` with `lines`. Likelier edits have a lower `cost`."""

    start: int
    end: int
    lines: Sequence[Line]
    cost: float = 1
    size: int = 1  # how many lines it changes


class WrittenLine(NamedTuple):
    """This is a line together with the numbers of the source lines that it spans."""

    depth: int
    text: str
    first: int
    last: int


def read_lines(node: Any, source: Sequence[str], depth: int = 0) -> Iterator[WrittenLine]:
    """Yield the lines of a statement. `source` has the lines of the text that it comes from."""
    if not hasattr(node, "body") and not isinstance(node, ast.Match):
        yield WrittenLine(depth, ast.unparse(node), node.lineno, node.end_lineno)
        return
    for decorator in getattr(node, "decorator_list", ()):
        text = f"@{ast.unparse(decorator)}"
        yield WrittenLine(depth, text, decorator.lineno, decorator.end_lineno)
    yield WrittenLine(depth, _header_of(node), *_header_span(node))
    for inner in [*getattr(node, "body", ()), *getattr(node, "cases", ())]:
        yield from read_lines(inner, source, depth + 1)
    for handler in getattr(node, "handlers", ()):
        yield from read_lines(handler, source, depth)
    for keyword, part in (("else", "orelse"), ("finally", "finalbody")):
        if not (block := getattr(node, part, None)):
            continue
        above = list(enumerate(source[: block[0].lineno], start=1))
        if isinstance(block[0], ast.If) and above and above[-1][1].lstrip().startswith("elif"):
            first, *rest = read_lines(block[0], source, depth)
            yield from (first._replace(text=f"el{first.text}"), *rest)
            continue
        found = (n for n, text in reversed(above) if re.match(rf"\s*{keyword}\s*:", text))
        number = next(found, block[0].lineno)
        yield WrittenLine(depth, f"{keyword}:", number, number)
        for inner in block:
            yield from read_lines(inner, source, depth + 1)


def _header_of(node: Any) -> str:
    header = copy.copy(node)
    for part in (*_BODIES, "decorator_list"):
        if hasattr(header, part):
            setattr(header, part, [])
    return ast.unparse(header).strip()


def _header_span(node: Any) -> tuple[int, int]:
    """Return the numbers of the first and last source lines of a block's header."""
    first = getattr(node, "pattern", node).lineno
    parts = [value for name, value in ast.iter_fields(node) if name not in _BODIES]
    nodes = [one for part in parts for one in (part if isinstance(part, list) else [part])]
    inner = [n for one in nodes if isinstance(one, ast.AST) for n in ast.walk(one)]
    return first, max([first, *(getattr(n, "end_lineno", first) for n in inner)])


def draft_of(text: str) -> Draft:
    """Return the lines of a whole text."""
    source = text.split("\n")
    lines = [line for node in parse(text).body for line in read_lines(node, source)]
    return tuple(Line(line.depth, line.text, origin) for origin, line in enumerate(lines))


def text_of(draft: Sequence[Line]) -> str:
    """Return a draft as Python. A block that has lost all its lines gets a `pass`."""
    return "".join(f"{'    ' * line.depth}{line.text}\n" for line in with_passes(draft))


def with_passes(draft: Sequence[Line]) -> Iterator[Line]:
    """Yield the lines, with a `pass` in each block that is empty."""
    for index, line in enumerate(draft):
        yield line
        if is_header(line) and block_end(draft, index) == index + 1:
            yield Line(line.depth + 1, "pass")


def apply(draft: Draft, edits: Iterable[Edit]) -> Draft:
    """Make edits that do not overlap. They must be in the order of their lines."""
    lines, done = list[Line](), 0
    for edit in edits:
        lines += (*draft[done : edit.start], *edit.lines)
        done = edit.end
    return (*lines, *draft[done:])


def is_header(line: Line) -> bool:
    """Return whether a line begins a block, as `if x:` does."""
    return line.text[-1] == ":"


@lru_cache(maxsize=2**14)
def keyword_of(text: str) -> str:
    """Return the first word or sign of a line, such as `if` or `return`."""
    return tokens_of(text)[0]


@lru_cache(maxsize=2**14)
def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


def does_nothing(line: Line) -> bool:
    """Return whether a line is `pass`, `...` or a docstring."""
    return line.text in ("pass", "...") or (
        line.text[0] in "'\"" and len(tokens_of(line.text)) == 1
    )


def block_end(draft: Sequence[Line], index: int) -> int:
    """Return the index after a line and all the lines that are indented under it."""
    end = index + 1
    while end < len(draft) and draft[end].depth > draft[index].depth:
        end += 1
    return end


def statement_end(draft: Draft, index: int) -> int:
    """Return the index after a whole statement, with its `elif`, `else` and `except` parts."""
    end, depth = block_end(draft, index), draft[index].depth
    while end < len(draft) and draft[end].depth == depth and continues(draft[end]):
        end = block_end(draft, end)
    return end


def continues(line: Line) -> bool:
    """Return whether a line is the `elif`, `else`, `except` or `finally` of a statement."""
    return keyword_of(line.text) in CONTINUATIONS


def headers_above(draft: Draft, index: int, depth: int | None = None) -> list[int]:
    """Return the indexes of the headers that enclose a line, innermost first.

    With `depth`, they enclose a line of that depth which would be inserted at `index`.
    """
    found, depth = [], draft[index].depth if depth is None else depth
    for above in reversed(range(index)):
        if draft[above].depth < depth:
            found.append(above)
            depth = draft[above].depth
    return found


def shifted(lines: Iterable[Line], by: int) -> list[Line]:
    """Return the lines indented by `by` more levels, which may be negative."""
    return [Line(depth + by, text, origin) for depth, text, origin in lines]


def top_level(draft: Draft) -> list[Draft]:
    """Split a draft into its top-level statements."""
    starts = [
        index
        for index, line in enumerate(draft)
        if not (line.depth or continues(line)) and not (index and draft[index - 1].text[0] == "@")
    ]
    return [draft[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]


@lru_cache(maxsize=2**12)
def parse_line(text: str) -> ast.stmt | None:
    """Parse a line on its own, so that the nodes' columns are indexes into `text`.

    Return None for a line that cannot stand alone, such as `else:`.
    """
    whole = re.sub(r"^elif ", "if   ", text) + (" pass" if text[-1] == ":" else "")
    try:
        [statement] = parse(whole).body
    except (SyntaxError, ValueError, RecursionError):
        return None
    if not text.isascii():  # Python counts columns in bytes.
        for node in ast.walk(statement):
            for end in {"col_offset", "end_col_offset"} & vars(node).keys():
                setattr(
                    node, end, len(whole.encode()[: getattr(node, end)].decode(errors="ignore"))
                )
    return None if "\n" in text else statement


def tidy(text: str) -> str:
    """Write an edited line as `ast.unparse` does, without needless brackets."""
    if not (statement := parse_line(text)):
        return text
    return "el" * text.startswith("elif ") + next(read_lines(statement, [])).text


def likeness(one: str, other: str) -> float:
    """Return the share of two lines' words and signs that they have in common, from 0 to 1."""
    left, others = list(tokens_of(one)), tokens_of(other)
    count = len(left) + len(others)
    for token in others:
        if token in left:
            left.remove(token)
    return 2 * (count - len(others) - len(left)) / count


def lines_in_place(draft: Draft) -> dict[int, int]:
    """Return the index of each of the student's lines that has not been moved, by its origin."""
    own = [(line.origin, index) for index, line in enumerate(draft) if line.origin != ADDED]
    if own == sorted(own):
        return dict(own)
    # Each run is the longest sequence of lines that is in its original order and ends at one line.
    runs: list[list[tuple[int, int]]] = [[]]
    for pair in own:
        fitting = [run for run in runs if run[-1:] < [pair]]
        fitting.sort(key=len, reverse=True)
        runs.append([*fitting[0], pair])
    longest = max(runs, key=len)
    return dict(longest)


def edits_between(own: Draft, draft: Draft, whole_blocks: bool = False) -> list[Edit]:
    """Return the edits that turn the student's `own` draft into another, each of one line.

    With `whole_blocks`, a block that is added or deleted is one edit.
    """

    def parts(lines: Draft, start: int, end: int) -> Iterator[tuple[int, int]]:
        while start < end:
            stop = min(end, block_end(lines, start)) if whole_blocks else start + 1
            yield start, stop
            start = stop

    edits, own_done, done = list[Edit](), 0, 0
    for origin, index in [*lines_in_place(draft).items(), (len(own), len(draft))]:
        edits += [Edit(a, b, (), size=b - a) for a, b in parts(own, own_done, origin)]
        edits += [
            Edit(origin, origin, draft[a:b], size=b - a) for a, b in parts(draft, done, index)
        ]
        if origin < len(own) and own[origin] != draft[index]:
            edits.append(Edit(origin, origin + 1, [draft[index]]))
        own_done, done = origin + 1, index + 1
    return edits


def size_of(own: Draft, draft: Draft) -> int:
    """Count the lines that a draft changes, adds or deletes. A moved line counts once."""
    in_place, kept = lines_in_place(draft), {line.origin for line in draft}
    size = own_done = done = 0
    for origin, index in [*in_place.items(), (len(own), len(draft))]:
        deleted = sum(line.origin not in kept for line in own[own_done:origin])
        size += max(deleted, index - done) + (origin < len(own) and own[origin] != draft[index])
        own_done, done = origin + 1, index + 1
    return size
