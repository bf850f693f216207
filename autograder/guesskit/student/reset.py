"""`guesskit reset` puts one exercise's starter back in its file, and changes nothing else."""

import ast
import re
import textwrap
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course import source
from guesskit.course.lessons.summary import starter_of
from guesskit.course.model import NAMED, Course
from guesskit.intake.stages import stages_in
from guesskit.program.syntax import parse_cell
from guesskit.student.documents import (
    RELOAD,
    Document,
    DocumentCell,
    program_of,
    read_document,
    rewrite,
)
from guesskit.student.folder import (
    lesson_files,
    load_student_course,
    read_file,
    say,
    working_folder,
)


def reset_exercise(name: str, place: Path | None, chosen: Path | None) -> None:
    place = place or working_folder(None)
    course = load_student_course(chosen, place if place.is_dir() else place.parent)
    starter = starter_of(course, name)
    stage, exercise = course.exercise(name)
    if exercise.kind not in NAMED:
        raise GuesskitError(f"`{name}` has no starter of its own to put back.")
    document = read_document(_file_with(name, course, place) if place.is_dir() else place)
    held = [found.stage for found in stages_in(course, read_file(course, document.path).cells)]
    if held and stage not in held:
        raise error_at(document.path, None, f"this is not the lesson of `{name}`.")
    blocks = with_starter(document, name, starter)
    if blocks == document.blocks:
        say(f"`{name}` is still its starter in {document.path}, as last saved. Nothing changed.")
        return
    backup = rewrite(document, blocks)
    say(f"`{name}` is back to its starter in {document.path}. The rest is as it was.")
    say(f"Your earlier version is in {backup}")
    if document.notebook:
        say(RELOAD)


def _file_with(name: str, course: Course, folder: Path) -> Path:
    stage, _ = course.exercise(name)
    for path in (folder / stage.student_path(module) for module in stage.modules):
        if path.suffix == ".py" and path.is_file():
            program = program_of(read_document(path).blocks)
            if name in program.functions or name in program.graph.bound:
                return path
    files = [file for file in lesson_files(course, folder) if file.stage is stage]
    answered = [file.path for file in files if name in file.written]
    if len(answered) > 1:
        names = " and ".join(path.name for path in answered)
        example = f'guesskit reset {name} "{answered[0]}"'
        raise GuesskitError(f"`{name}` is written in {names}. Say which: {example}")
    if not files:
        advice = "Go to the folder that holds it, or name the file after the exercise."
        raise GuesskitError(f"The lesson of `{name}` is not in {folder.resolve()}. {advice}")
    return answered[0] if answered else files[0].path


def with_starter(document: Document, name: str, starter: str) -> list[DocumentCell]:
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
    """Return the lines of each definition in a cell, also of one that has a syntax error."""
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
    """Move the end past comments and unreadable lines that are indented under the heading."""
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
