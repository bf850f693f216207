"""Cut code into functions, and those into tokens, without comments, layout or wording.

A pattern does this, not Python's parser: code with a syntax error or a `%magic` is compared too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from keyword import iskeyword

TEXT = '""'  # stands for any string literal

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
_DEFINITION = re.compile(r"\b(?:def|class)\s")
_SAYS_NOTHING = ([TEXT], ["pass"], ["."] * 3, ["print", "(", ")"], ["print", "(", TEXT, ")"])


@dataclass
class Function:
    """A function or class that stands inside no other. Its first line gives no tokens."""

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
        last, kept = self.tokens[-1] if self.tokens else "", True
        if token in "([{":
            kept = (
                token != "(" or last in (")", "]") or (last.isidentifier() and not iskeyword(last))
            )
            self.brackets.append(kept)
        elif token in ")]}" and self.brackets:
            kept = self.brackets.pop()
            if last == ",":
                del self.tokens[-1], self.lines[-1]
        if kept:
            self.tokens.append(token)
            self.lines.append(line)


@lru_cache(maxsize=256)  # a class shares its lesson's cells
def functions(code: str) -> list[Function]:
    if not _DEFINITION.search(code):
        return []
    source = code.split("\n")
    found: list[Function] = []
    head = None
    for statement in _statements(code):
        if head and statement.indent > head.indent:
            function, top = found[-1], head.lines[0]
            function.source += source[top + len(function.source) : statement.lines[-1] + 1]
            if statement.tokens not in _SAYS_NOTHING:
                function.tokens += statement.tokens
                function.lines += [line - top for line in statement.lines]
        elif statement.tokens[0] in _OPENERS and len(statement.tokens) > 1:
            head = statement
            found.append(Function(head.tokens[1], source[head.lines[0] : head.lines[-1] + 1]))
        else:
            head = None
    return found


def whole(code: str) -> Function:
    """All of the code as if it were one function's body."""
    kept = [s for s in _statements(code) if s.tokens not in _SAYS_NOTHING]
    tokens = [token for statement in kept for token in statement.tokens]
    return Function("", code.split("\n"), tokens, [line for s in kept for line in s.lines])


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
