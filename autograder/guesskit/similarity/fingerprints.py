"""Turn code into fingerprints: a hash for each run of tokens, which renaming does not change.

The tokens leave out comments, layout and the wording of strings. A pattern finds them, and not
Python's parser, so that code with a syntax error or a `%magic` is compared too.
"""

import builtins
import keyword
import re
import zlib
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

TEXT = '""'  # Every string literal becomes this token.
TOP_LEVEL = ""  # This names the unit of a cell's code that is outside any function.

_TOKEN = re.compile(
    r"""
      (?P<newline>\n)
    | (?P<skipped>\#[^\n]*|\\\n|;)
    | (?P<text>[rRbBuUfF]{0,2}(?:
          \"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")?
        | '''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?
        | "(?:[^"\\\n]++|\\.)*+"?
        | '(?:[^'\\\n]++|\\.)*+'?))
    | \w+|[-+*/%<>=!]=|\*\*|//|\S
    """,
    re.VERBOSE | re.DOTALL,
)
_OPENERS = ("def", "class")
_IMPORTS = ("import", "from")
_IGNORED_STATEMENTS = ([TEXT], ["pass"], ["."] * 3, ["print", "(", ")"], ["print", "(", TEXT, ")"])


@dataclass
class CodeUnit:
    """A top-level function or class, or all of a cell's code that is outside those.

    The first line of a definition gives no tokens.
    """

    name: str
    source: list[str] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # It has each token's index in `source`.


@dataclass
class _Statement:
    indent: int
    tokens: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    brackets: list[bool] = field(default_factory=list)  # It says if each open bracket was kept.

    def add(self, token: str, line: int) -> None:
        """Add a token, but no trailing comma or grouping parenthesis, which a formatter may add."""
        last, kept = self.tokens[-1] if self.tokens else "", token != "async"
        if token in "([{":
            is_call = last in (")", "]") or (last.isidentifier() and not keyword.iskeyword(last))
            kept = token != "(" or is_call
            self.brackets.append(kept)
        elif token in ")]}" and self.brackets:
            kept = self.brackets.pop()
            if last == ",":
                del self.tokens[-1], self.lines[-1]
        if kept:
            self.tokens.append(token)
            self.lines.append(line)


@lru_cache(maxsize=256)  # All of a class's notebooks share the lesson's cells.
def split_into_units(code: str) -> list[CodeUnit]:
    """Return a cell's definitions, and then its top-level code if that is more than imports."""
    source = code.split("\n")
    definitions: list[list[_Statement]] = []
    top_level, head = [], None
    for statement in _split_statements(code):
        if head and statement.indent > head.indent:
            definitions[-1].append(statement)
        elif statement.tokens[0] in _OPENERS and len(statement.tokens) > 1:
            definitions.append([head := statement])
        else:
            head = None
            if statement.tokens[0] not in _IMPORTS:
                top_level.append(statement)
    found = [_definition(source, *statements) for statements in definitions]
    return [*found, _top_level(source, top_level)] if top_level else found


def _definition(source: list[str], head: _Statement, *body: _Statement) -> CodeUnit:
    shown = range(head.lines[0], (head, *body)[-1].lines[-1] + 1)
    return _make_unit(head.tokens[1], source, shown, body)


def _top_level(source: list[str], body: list[_Statement]) -> CodeUnit:
    shown = {line for s in body for line in range(s.lines[0], s.lines[-1] + 1)}
    return _make_unit(TOP_LEVEL, source, sorted(shown), body)


def _make_unit(
    name: str, source: list[str], shown: Sequence[int], body: Iterable[_Statement]
) -> CodeUnit:
    places = {line: place for place, line in enumerate(shown)}
    unit = CodeUnit(name, [source[line] for line in shown])
    for statement in body:
        if statement.tokens not in _IGNORED_STATEMENTS:
            unit.tokens += statement.tokens
            unit.lines += [places[line] for line in statement.lines]
    return unit


def as_one_unit(code: str) -> CodeUnit:
    """Return all of the code as one unit, as if it were a function's body."""
    source = code.split("\n")
    return _make_unit(TOP_LEVEL, source, range(len(source)), _split_statements(code))


def _split_statements(code: str) -> Iterator[_Statement]:
    statement, line, line_start = None, 0, 0
    for match in _TOKEN.finditer(code):
        kind, token = match.lastgroup, match[0]
        # A definition ends the statement before it, even if that left a bracket open.
        if statement and (token in _OPENERS if statement.brackets else kind == "newline"):
            if statement.tokens:
                yield statement
            statement = None
        if kind in (None, "text"):
            statement = statement or _Statement(indent=match.start() - line_start)
            statement.add(TEXT if kind else token, line)
        if kind and "\n" in token:
            line, line_start = line + token.count("\n"), match.end()
    if statement and statement.tokens:
        yield statement


RUN_LENGTH = 12  # A fingerprint covers this many tokens, which is a line or two.

# A fingerprint's low bits stand for the run's last token, and the rest for the tokens before it.
Fingerprints = NDArray[np.uint64]
_LAST_BITS = np.uint64(20)

_FIXED = frozenset([*keyword.kwlist, *dir(builtins)])
_EDGE = [RUN_LENGTH + 1] * (RUN_LENGTH - 1)  # These codes pad a unit at both ends.
_OFFSETS = np.arange(RUN_LENGTH)
_MULTIPLIERS = np.cumprod(np.full(RUN_LENGTH - 1, 0x9E3779B97F4A7C15, dtype=np.uint64))


def fingerprint_unit(unit: CodeUnit, course_names: Container[str]) -> Fingerprints:
    """Hash each run of tokens in order, including the runs that overhang the unit's two ends."""
    codes = np.array(_EDGE + _token_codes(unit.tokens, course_names) + _EDGE)
    runs = codes[np.arange(len(codes) - RUN_LENGTH + 1)[:, None] + _OFFSETS].astype(np.uint64)
    runs[(runs <= RUN_LENGTH) & (runs > _OFFSETS)] = 0  # A use before the run does not count.
    before, last = runs[:, :-1] @ _MULTIPLIERS, runs[:, -1] % (1 << _LAST_BITS)
    return np.asarray(before >> _LAST_BITS << _LAST_BITS | last, dtype=np.uint64)


def without_edges(prints: Fingerprints) -> Fingerprints:
    """Drop the runs that overhang a unit's ends, so that the nth run starts at the nth token."""
    return prints[len(_EDGE) : -len(_EDGE)]


def prefix_hashes(prints: Fingerprints) -> Fingerprints:
    """Return, for each fingerprint, the hash of its run of tokens without the last token."""
    return prints >> _LAST_BITS


def union(each: Iterable[Fingerprints]) -> Fingerprints:
    """Return all of these fingerprints, sorted and without repeats."""
    return np.unique(np.concatenate([np.empty(0, np.uint64), *each]))


def _token_codes(tokens: list[str], course_names: Container[str]) -> list[int]:
    """Give each token a number. A name that the student chose gets the distance to its last use.

    So `a = a + b` matches `x = x + y`, and not `x = y + z`.
    """
    codes, last_use = [], dict[str, int]()
    for place, token in enumerate(tokens):
        fixed = token in _FIXED or token in course_names or tokens[place - 1] == "."
        if tokens[place - 1] in "(," and tokens[place + 1 : place + 2] == ["="]:
            codes.append(0)  # This may be a keyword argument, which is not a use of a variable.
        elif token.isidentifier() and not fixed:
            codes.append(min(place - last_use.get(token, -RUN_LENGTH), RUN_LENGTH))
            last_use[token] = place
        else:
            codes.append(RUN_LENGTH + 2 + zlib.crc32(token.encode(errors="replace")))
    return codes
