"""Cut code into functions, and those into tokens, without comments, layout or wording.

A pattern does this, not Python's parser: code with a syntax error or a `%magic` is compared too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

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
    statement, depth, line, line_start = None, 0, 0, 0
    for match in _TOKEN.finditer(code):
        kind, token = match.lastgroup, match[0]
        # A definition ends the statement before it, even if that left a bracket open.
        if statement and ((kind == "newline" and depth <= 0) or (depth and token in _OPENERS)):
            yield statement
            statement, depth = None, 0
        if kind in (None, "text"):
            statement = statement or _Statement(indent=match.start() - line_start)
            if token in ")]}" and statement.tokens[-1:] == [","]:
                del statement.tokens[-1], statement.lines[-1]  # a formatter's trailing comma
            depth += (token in "([{") - (token in ")]}")
            statement.tokens.append(TEXT if kind else token)
            statement.lines.append(line)
        if kind and "\n" in token:
            line, line_start = line + token.count("\n"), match.end()
    if statement:
        yield statement
