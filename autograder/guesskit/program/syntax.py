"""Parse a cell as Jupyter would, and keep the statements before and after a syntax error."""

import ast
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import Any

from guesskit._util.parsing import compile_tree, parse

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)  # Only these nodes can hold statements.
_DEFINITION = re.compile(r"^[ \t]*(?:def|Def|DEF|class)[ \t]+(\w+)", re.MULTILINE)
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_IPYTHON_SYNTAX = re.compile(r"^\s*(?:[%!?]|>>> |In \[)|=\s*[%!]|\?\s*$", re.MULTILINE)
# These magics only wrap ordinary Python.
_WRAPPERS = "time|capture|prun|debug"
_WRAPPING_MAGIC = re.compile(rf"^%%(?:{_WRAPPERS})\b.*|(?<![^\n])%time[ \t]+", re.MULTILINE)
_TIMEIT_OPTIONS = re.compile(r"^(?:\s*-[nrp] ?\d+|\s*-[tcqo]\b)*\s*")
_WITHOUT_PERCENT = re.compile(r"\s*((?:run|cd|time|timeit|reset) +[^\n=]+)\s*")
CAPTURE = re.compile(r"\s*%%capture(?: +--[\w-]+)* *(\w*).*")
_LONGEST_STATEMENT = 200  # This counts unindented lines, such as those of a long string.
# For each piece of a broken cell, so many further pieces are tried on average. Without a limit, a
# file of brackets that are never closed would take hours.
_TRIES_FOR_A_PIECE = 10


@dataclass(frozen=True)
class BrokenCode:
    """A part of a cell that has a syntax error."""

    line: int
    message: str
    names: frozenset[str]  # the functions that it was meant to define


def parse_cell(text: str) -> tuple[list[ast.stmt], list[BrokenCode]]:
    """Return a cell's statements, and the parts of it that have syntax errors."""
    try:
        return _parse(text), []
    except PARSE_ERRORS:
        pass
    text = _as_python(text)
    try:
        return _parse(text), []
    except PARSE_ERRORS:
        return _salvage(text.split("\n"))


def shown_expression(text: str, nodes: list[ast.stmt]) -> ast.Expression | None:
    """Return the last of a cell's statements if a kernel would show its value."""
    if not nodes or not isinstance(last := nodes[-1], ast.Expr) or CAPTURE.match(text):
        return None
    line = "".join(text.split("\n")[(last.end_lineno or 1) - 1 :][:1])
    rest = line.encode(errors="replace")[last.end_col_offset :].partition(b"#")[0]
    return None if rest.rstrip().endswith(b";") else ast.Expression(last.value)


def does_nothing(node: ast.stmt) -> bool:
    """Return whether a statement is `pass`, or a bare constant such as a docstring or `...`."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def compile_cell(
    text: str, file: str, rewrite: Callable[[Any], Any] = lambda tree: tree
) -> list[CodeType]:
    """Compile a whole cell. If it shows a value, the last piece of code returns that."""
    nodes, broken = parse_cell(text)
    if broken:
        raise SyntaxError(broken[0].message, (file, broken[0].line, None, None))
    shown = shown_expression(text, nodes)
    trees = [ast.Module(nodes[:-1], []), shown] if shown else [ast.Module(nodes, [])]
    return [compile_tree(rewrite(tree), file, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT) for tree in trees]


def describe_syntax_error(error: BaseException, text: str, first_line: int) -> BrokenCode:
    """Describe an error that came from compiling `text`, which starts on `first_line`."""
    message = getattr(error, "msg", None) or str(error) or "the code is nested too deeply"
    line = getattr(error, "lineno", None) or first_line
    return BrokenCode(line, message, frozenset(_DEFINITION.findall(text)))


def _parse(text: str, first_line: int = 1) -> list[ast.stmt]:
    tree = parse(text)
    if first_line > 1:
        ast.increment_lineno(tree, first_line - 1)
    return [inner for node in tree.body for inner in _unwrap(node)]


def magic_of(node: ast.stmt) -> tuple[str, str, str]:
    """Return the name, arguments and body of the magic that a statement calls, or empty texts."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr="run_cell_magic" | "run_line_magic"), args)):
            texts = [a.value for a in args if isinstance(a, ast.Constant) and type(a.value) is str]
            name, line, cell = [*texts, "", "", ""][:3]
            return name, line, cell
        case ast.Expr(ast.Call(ast.Attribute(attr="magic"), [ast.Constant(str(text))])):
            return text.partition(" ")[0], text.partition(" ")[2], ""
    return "", "", ""


def _unwrap(node: ast.stmt) -> list[ast.stmt]:
    """Replace a magic such as `%%time` with the code that it runs. `timeit` binds no names."""
    name, line, cell = magic_of(node)
    above = "\n" * (node.lineno - 1)
    if re.fullmatch(_WRAPPERS, name):
        return parse_cell(above + (cell or line))[0]
    if name != "timeit":
        return [node]
    timed = parse(above + "if True:\n    def _timeit(): pass\n    _timeit()").body[0]
    body = parse_cell(f"{above}{_TIMEIT_OPTIONS.sub('', line)}\n{cell}")[0]
    timed.body[0].body += body  # type: ignore[attr-defined]
    return [timed]


def _as_python(text: str) -> str:
    """Translate IPython's syntax into plain Python, and keep each line's number."""
    if bare := _WITHOUT_PERCENT.fullmatch(text):
        text = f"%{bare[1]}"
    # Copying from a web page brings no-break spaces, and a shared indent, which Jupyter ignores.
    text = textwrap.dedent(_WRAPPING_MAGIC.sub("", text.replace("\xa0", " ").replace("\0", "")))
    if not _IPYTHON_SYNTAX.search(text):
        return text
    from IPython.core.inputtransformer2 import TransformerManager

    body = text.lstrip()
    skipped = text[: len(text) - len(body)].count("\n")
    try:
        return "\n" * skipped + str(TransformerManager().transform_cell(body))  # type: ignore[no-untyped-call]
    except Exception:  # The transformer may raise anything on broken code.
        return text


def _salvage(lines: list[str]) -> tuple[list[ast.stmt], list[BrokenCode]]:
    """Parse a cell that has a syntax error, one unindented statement at a time."""
    starts = [0]
    decorated = False
    for index, line in enumerate(lines):
        if _STARTS_STATEMENT.match(line):
            if index and not decorated:
                starts.append(index)
            decorated = line.startswith("@")
    starts.append(len(lines))

    statements: list[ast.stmt] = []
    broken: list[BrokenCode] = []
    piece, tries_left = 0, _TRIES_FOR_A_PIECE * len(starts)
    while piece < len(starts) - 1:
        begin, most = starts[piece], _LONGEST_STATEMENT if tries_left > 0 else 2
        found, tried = _shortest_statement(lines, begin, starts[piece + 1 : piece + most])
        if isinstance(found, BrokenCode):
            broken.append(found)
            piece, tries_left = piece + 1, tries_left - (tried - 1)
        else:
            statements += found
            piece += tried
    return statements, broken


def _shortest_statement(
    lines: list[str], begin: int, ends: list[int]
) -> tuple[list[ast.stmt] | BrokenCode, int]:
    """Parse the lines from `begin` to the first of `ends` that completes a statement.

    Return the statements or the syntax error, and how many of `ends` were tried.
    """
    errors = []
    for used, end in enumerate(ends, start=1):
        text = "\n".join(lines[begin:end])
        try:
            return _parse(text, begin + 1), used
        except PARSE_ERRORS as error:
            errors.append(describe_syntax_error(error, text, 1))
            if not re.search("never closed|triple-quoted|EOF", errors[-1].message):
                break
    # The parser has counted lines from the start of this piece.
    line, message = errors[0].line + begin, errors[0].message
    message = re.sub(r"(?<=\bline )\d+", lambda number: str(int(number[0]) + begin), message)
    return BrokenCode(line, message, errors[0].names), len(errors)
