"""Parse a cell as Jupyter would, and save what can be saved around a syntax error."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass

_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
_DEFINITION = re.compile(r"^[ \t]*(?:def|Def|DEF|class)[ \t]+(\w+)", re.MULTILINE)
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_IPYTHON_SYNTAX = re.compile(r"^\s*(?:[%!?]|>>> |In \[)|=\s*[%!]|\?\s*$", re.MULTILINE)
# These magics only wrap ordinary Python, which therefore counts.
_WRAPPERS = "time|timeit|capture|prun|debug|writefile"
_WRAPPING_MAGIC = re.compile(rf"^%%(?:{_WRAPPERS})\b.*|(?<![^\n])%time[ \t]+", re.MULTILINE)
_LONGEST_STATEMENT = 200  # in unindented lines, such as those of a long string


@dataclass(frozen=True)
class Broken:
    """Lines that Python cannot read."""

    line: int
    message: str
    names: frozenset[str]  # the functions that they were meant to define


def parse_cell(text: str) -> tuple[list[ast.stmt], list[Broken]]:
    """The cell's statements, with their own line numbers, and the parts that are not Python."""
    try:
        return _parse(text), []
    except _PARSE_ERRORS:
        pass
    text = _as_python(text)
    try:
        return _parse(text), []
    except _PARSE_ERRORS:
        return _salvage(text.split("\n"))


def broken_by(error: BaseException, text: str, first_line: int) -> Broken:
    """Describe an error that came from compiling `text`, which starts on `first_line`."""
    message = getattr(error, "msg", None) or str(error) or "the code is nested too deeply"
    line = getattr(error, "lineno", None) or first_line
    return Broken(line, message, frozenset(_DEFINITION.findall(text)))


def _parse(text: str, first_line: int = 1) -> list[ast.stmt]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        body = ast.parse("\n" * (first_line - 1) + text).body
    return [inner for node in body for inner in _unwrap(node)]


def _unwrap(node: ast.stmt) -> list[ast.stmt]:
    """The code inside `get_ipython().run_cell_magic("time", ...)`, as a .py export writes it."""
    match node:
        case ast.Expr(
            ast.Call(
                ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
                [ast.Constant(str(magic)), *_, ast.Constant(str(body))],
            )
        ) if re.fullmatch(_WRAPPERS, magic):
            return parse_cell("\n" * (node.lineno - 1) + body)[0]
    return [node]


def _as_python(text: str) -> str:
    """IPython's syntax as plain Python, each line still at its own number."""
    # Copying from a web page brings no-break spaces, and a shared indent, which Jupyter ignores.
    text = textwrap.dedent(_WRAPPING_MAGIC.sub("", text.replace("\xa0", " ").replace("\0", "")))
    if not _IPYTHON_SYNTAX.search(text):
        return text
    from IPython.core.inputtransformer2 import TransformerManager

    body = text.lstrip()
    skipped = text[: len(text) - len(body)].count("\n")
    try:
        return "\n" * skipped + str(TransformerManager().transform_cell(body))  # type: ignore[no-untyped-call]
    except Exception:  # the transformer has no defined behaviour on broken code
        return text


def _salvage(lines: list[str]) -> tuple[list[ast.stmt], list[Broken]]:
    starts = [0]
    decorated = False
    for index, line in enumerate(lines):
        if _STARTS_STATEMENT.match(line):
            if index and not decorated:
                starts.append(index)
            decorated = line.startswith("@")
    starts.append(len(lines))

    statements: list[ast.stmt] = []
    broken: list[Broken] = []
    piece = 0
    while piece < len(starts) - 1:
        begin, ends = starts[piece], starts[piece + 1 : piece + _LONGEST_STATEMENT]
        found, used = _shortest_statement(lines, begin, ends)
        if isinstance(found, Broken):
            broken.append(found)
        else:
            statements += found
        piece += used
    return statements, broken


def _shortest_statement(
    lines: list[str], begin: int, ends: list[int]
) -> tuple[list[ast.stmt] | Broken, int]:
    """Parse from `begin` to the first end that closes a statement. Also, how many ends it took."""
    errors = []
    for used, end in enumerate(ends, start=1):
        text = "\n".join(lines[begin:end])
        try:
            return _parse(text, begin + 1), used
        except _PARSE_ERRORS as error:
            errors.append(broken_by(error, text, begin + 1))
            if not re.search("never closed|triple-quoted|EOF", errors[-1].message):
                break
    return errors[0], 1
