"""Put one exercise's starter back among a file's cells, and change nothing else."""

import ast
import re
import textwrap

from guesskit.course import source
from guesskit.errors import error_at
from guesskit.learning.documents import Block, Document, program_of
from guesskit.program.syntax import parse_cell


def with_starter(document: Document, name: str, starter: str) -> list[Block]:
    """The starter stands in place of the first definition. The others go, or they would win."""
    blocks, placed = [], False
    for block in document.blocks:
        lines = block.source.split("\n")
        spans = _definitions(block.source, name) if block.is_code else []
        for span in reversed(spans):
            indent = lines[span.start].removesuffix(lines[span.start].lstrip())
            is_first = not placed and span is spans[0]
            lines[span] = [textwrap.indent(starter, indent)] if is_first else []
        placed = placed or bool(spans)
        text = "\n".join(lines)
        if text == block.source:
            blocks.append(block)
        elif text.strip() or block.stored.get("metadata"):  # nbgrader needs its cells
            blocks.append(block.with_source(text))
    if not placed:
        call = re.compile(rf"^check\(\s*[\"']?{name}\b", re.MULTILINE)
        checks = (i for i, block in enumerate(blocks) if call.search(block.source))
        blocks.insert(next(checks, len(blocks)), document.new_block(starter))
    if name in program_of(blocks).written:
        message = (
            f"`{name}` is defined inside other code, which is not safe to change. "
            "Delete that definition yourself, and run this again."
        )
        raise error_at(document.path, None, message)
    return blocks


def _definitions(text: str, name: str) -> list[slice]:
    """The lines of each definition in a cell, also of one that has a syntax error."""
    lines = text.split("\n")
    nodes, broken = parse_cell(text)
    ends = {}  # by the index of the first line
    if any(name in part.names for part in broken):
        heading = re.compile(rf"(?i:def|class)\s+{name}\b")
        ends = {i: _end_of_broken(lines, i) for i, line in enumerate(lines) if heading.match(line)}
    for node in nodes:
        alone = sum(other.lineno == node.lineno for other in nodes) == 1
        if _defines(node, name) and alone:
            end = max(node.end_lineno or 0, ends.pop(node.lineno - 1, 0))
            ends[source.first_line(node) - 1] = _end_of_body(lines, node.lineno - 1, end)
    return [slice(start, end) for start, end in sorted(ends.items())]


def _defines(node: ast.stmt, name: str) -> bool:
    match node:
        case ast.FunctionDef(defined) | ast.ClassDef(defined) | ast.Assign([ast.Name(defined)]):
            return defined == name
    return False


def _end_of_body(lines: list[str], heading: int, end: int) -> int:
    """Past the comments, and the lines that Python could not read, that are indented under it."""
    for index in range(end, len(lines)):
        if _depth(lines[index]) > _depth(lines[heading]) and lines[index].strip():
            end = index + 1
        elif lines[index].strip():
            break
    return end


def _end_of_broken(lines: list[str], heading: int) -> int:
    end = heading + 1
    for index in range(end, len(lines)):
        if re.match(r"\s+\S|[)\]}]|(?:return|else|elif)\b", lines[index]):
            end = index + 1
        elif lines[index].strip() and not re.match(r"#(?! %%)", lines[index]):
            break
    return end


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
