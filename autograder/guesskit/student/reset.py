"""Put one exercise's starter back in a student's file, for `guesskit reset`."""

import ast
import re
import textwrap
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course import source
from guesskit.course.lessons.starters import starter_code
from guesskit.course.lessons.summary import load_summary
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
    """Back up the file that holds an exercise, and replace the answer in it with the starter."""
    place = place or working_folder(None)
    course = load_student_course(chosen, place if place.is_dir() else place.parent)
    stage, exercise = course.exercise(name)
    if exercise.kind not in NAMED:
        raise GuesskitError(f"`{name}` has no starter of its own to put back.")
    if course.is_pack:
        starter = load_summary(course, stage).starters[name]
    else:
        starter = starter_code(course, stage, name)
    document = read_document(_file_with(name, course, place) if place.is_dir() else place)
    stages = [found.stage for found in stages_in(course, read_file(course, document.path).cells)]
    if stages and stage not in stages:
        raise error_at(document.path, None, f"this is not the lesson of `{name}`.")
    cells = with_starter(document, name, starter)
    if cells == document.cells:
        say(f"`{name}` is still its starter in {document.path}, as last saved. Nothing changed.")
        return
    backup = rewrite(document, cells)
    say(f"`{name}` is back to its starter in {document.path}. The rest is as it was.")
    say(f"Your earlier version is in {backup}")
    if document.notebook:
        say(RELOAD)


def _file_with(name: str, course: Course, folder: Path) -> Path:
    """Return the one file in a student's folder in which an exercise is to be reset."""
    stage, _ = course.exercise(name)
    for path in (folder / stage.student_path(module) for module in stage.modules):
        if path.suffix == ".py" and path.is_file():
            program = program_of(read_document(path).cells)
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
    """Return a document's cells with the starter in place of the first definition of `name`.

    Any later definitions are deleted, since running them would replace the starter.
    """
    cells, placed = [], False
    for cell in document.cells:
        lines = cell.source.split("\n")
        spans = _definitions(cell.source, name) if cell.is_code else []
        for span in reversed(spans):
            indent = lines[span.start].removesuffix(lines[span.start].lstrip())
            is_first = not placed and span is spans[0]
            lines[span] = [textwrap.indent(starter, indent)] if is_first else []
        placed = placed or bool(spans)
        text = "\n".join(lines)
        if text == cell.source:
            cells.append(cell)
        elif text.strip() or cell.stored.get("metadata"):  # nbgrader needs its marked cells.
            cells.append(cell.with_source(text))
    if not placed:
        call = re.compile(rf"^check\(\s*[\"']?{name}\b", re.MULTILINE)
        checks = (i for i, cell in enumerate(cells) if call.search(cell.source))
        cells.insert(next(checks, len(cells)), document.new_cell(starter))
    if name in program_of(cells).written:
        message = (
            f"`{name}` is defined inside other code, which is not safe to change. "
            "Delete that definition yourself, and run this again."
        )
        raise error_at(document.path, None, message)
    return cells


def _definitions(text: str, name: str) -> list[slice]:
    """Return the range of lines of each definition of `name` in a cell, even a broken one."""
    lines = text.split("\n")
    nodes, broken = parse_cell(text)
    ends = {}  # Each key is the index of a definition's first line.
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
    """Return a definition's `end`, moved past any further lines that are indented under it."""
    for index in range(end, len(lines)):
        if _depth(lines[index]) > _depth(lines[heading]) and lines[index].strip():
            end = index + 1
        elif lines[index].strip():
            break
    return end


def _end_of_broken(lines: list[str], heading: int) -> int:
    """Return where a definition with a syntax error ends, going by the look of its lines."""
    end = heading + 1
    for index in range(end, len(lines)):
        if re.match(r"\s+\S|[)\]}]|(?:return|else|elif)\b", lines[index]):
            end = index + 1
        elif lines[index].strip() and not re.match(r"#(?! %%)", lines[index]):
            break
    return end


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
