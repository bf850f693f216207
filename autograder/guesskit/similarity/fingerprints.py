"""Hash each run of tokens so that renaming leaves the hash alone."""

import builtins
import keyword
import re
import zlib
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from keyword import iskeyword

import numpy as np
from numpy.typing import NDArray

TEXT = '""'  # stands for any string literal
TOP_LEVEL = ""  # the name of a cell's code that is in no function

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
_SAYS_NOTHING = ([TEXT], ["pass"], ["."] * 3, ["print", "(", ")"], ["print", "(", TEXT, ")"])


@dataclass
class CodeUnit:
    """A function or class that stands inside no other, or a cell's code outside all of them.

    The first line of a definition gives no tokens.
    """

    name: str
    source: list[str] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # for each token, its index in `source`


@dataclass
class _Statement:
    indent: int
    tokens: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    brackets: list[bool] = field(default_factory=list)  # for each open one, whether it was kept

    def add(self, token: str, line: int) -> None:
        """Leave out what a formatter may add: a trailing comma, or parentheses that only group."""
        last, kept = self.tokens[-1] if self.tokens else "", token != "async"
        if token in "([{":
            is_call = last in (")", "]") or (last.isidentifier() and not iskeyword(last))
            kept = token != "(" or is_call
            self.brackets.append(kept)
        elif token in ")]}" and self.brackets:
            kept = self.brackets.pop()
            if last == ",":
                del self.tokens[-1], self.lines[-1]
        if kept:
            self.tokens.append(token)
            self.lines.append(line)


@lru_cache(maxsize=256)  # a class shares its lesson's cells
def code_units(code: str) -> list[CodeUnit]:
    """The definitions, and then the top-level code if there is any besides imports."""
    source = code.split("\n")
    definitions: list[list[_Statement]] = []
    top_level, head = [], None
    for statement in _statements(code):
        if head and statement.indent > head.indent:
            definitions[-1].append(statement)
        elif statement.tokens[0] in _OPENERS and len(statement.tokens) > 1:
            definitions.append([head := statement])
        else:
            head = None
            top_level += [statement] if statement.tokens[0] not in _IMPORTS else []
    found = [_definition(source, *statements) for statements in definitions]
    return [*found, _top_level(source, top_level)] if top_level else found


def _definition(source: list[str], head: _Statement, *body: _Statement) -> CodeUnit:
    shown = range(head.lines[0], (head, *body)[-1].lines[-1] + 1)
    return _function(head.tokens[1], source, shown, body)


def _top_level(source: list[str], body: list[_Statement]) -> CodeUnit:
    shown = {line for s in body for line in range(s.lines[0], s.lines[-1] + 1)}
    return _function(TOP_LEVEL, source, sorted(shown), body)


def _function(
    name: str, source: list[str], shown: Sequence[int], body: Iterable[_Statement]
) -> CodeUnit:
    places = {line: place for place, line in enumerate(shown)}
    function = CodeUnit(name, [source[line] for line in shown])
    for statement in body:
        if statement.tokens not in _SAYS_NOTHING:
            function.tokens += statement.tokens
            function.lines += [places[line] for line in statement.lines]
    return function


def as_one_unit(code: str) -> CodeUnit:
    """All of the code as if it were one function's body."""
    source = code.split("\n")
    return _function(TOP_LEVEL, source, range(len(source)), _statements(code))


def _statements(code: str) -> Iterator[_Statement]:
    statement, line, line_start = None, 0, 0
    for match in _TOKEN.finditer(code):
        kind, token = match.lastgroup, match[0]
        # A definition ends the statement before it, even if that left a bracket open.
        if statement and (token in _OPENERS if statement.brackets else kind == "newline"):
            yield from [statement] if statement.tokens else []
            statement = None
        if kind in (None, "text"):
            statement = statement or _Statement(indent=match.start() - line_start)
            statement.add(TEXT if kind else token, line)
        if kind and "\n" in token:
            line, line_start = line + token.count("\n"), match.end()
    if statement and statement.tokens:
        yield statement


RUN_LENGTH = 12  # tokens in a fingerprint: a line or two

# A fingerprint's low bits stand for the run's last token, and the rest for the tokens before it.
Fingerprints = NDArray[np.uint64]
_LAST_BITS = np.uint64(20)

_FIXED = frozenset([*keyword.kwlist, *dir(builtins)])
_EDGE = [RUN_LENGTH + 1] * (RUN_LENGTH - 1)  # the codes of what lies before and after a function
_OFFSETS = np.arange(RUN_LENGTH)
_MULTIPLIERS = np.cumprod(np.full(RUN_LENGTH - 1, 0x9E3779B97F4A7C15, dtype=np.uint64))


def fingerprint_unit(function: CodeUnit, course_names: Container[str]) -> Fingerprints:
    """The fingerprint of each run in order, from those that overhang the function's two ends."""
    codes = np.array(_EDGE + _codes(function.tokens, course_names) + _EDGE)
    runs = codes[np.arange(len(codes) - RUN_LENGTH + 1)[:, None] + _OFFSETS].astype(np.uint64)
    runs[(runs <= RUN_LENGTH) & (runs > _OFFSETS)] = 0
    before, last = runs[:, :-1] @ _MULTIPLIERS, runs[:, -1] % (1 << _LAST_BITS)
    return np.asarray(before >> _LAST_BITS << _LAST_BITS | last, dtype=np.uint64)


def without_edges(prints: Fingerprints) -> Fingerprints:
    """Of `with_edges`, the runs that lie within the function: one starts at each token."""
    return prints[len(_EDGE) : -len(_EDGE)]


def lead_ins(prints: Fingerprints) -> Fingerprints:
    """A hash of each run without its last token. Sorted fingerprints give sorted hashes."""
    return prints >> _LAST_BITS


def union(each: Iterable[Fingerprints]) -> Fingerprints:
    """All of these fingerprints, sorted and once each."""
    return np.unique(np.concatenate([np.empty(0, np.uint64), *each]))


def _codes(tokens: list[str], course_names: Container[str]) -> list[int]:
    """A name that the student chose counts only as the distance back to its last use in a run.

    So `a = a + b` matches `x = x + y`, and not `x = y + z`.
    """
    codes, last_use = [], dict[str, int]()
    for place, token in enumerate(tokens):
        fixed = token in _FIXED or token in course_names or tokens[place - 1] == "."
        if tokens[place - 1] in "(," and tokens[place + 1 : place + 2] == ["="]:
            codes.append(0)  # a keyword argument, perhaps, and so no use of a variable
        elif token.isidentifier() and not fixed:
            codes.append(min(place - last_use.get(token, -RUN_LENGTH), RUN_LENGTH))
            last_use[token] = place
        else:
            codes.append(RUN_LENGTH + 2 + zlib.crc32(token.encode(errors="replace")))
    return codes
