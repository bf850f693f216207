"""Cut each exercise's starter and its solution out of the reference solution."""

import ast
from dataclasses import dataclass

from guesskit._util import parsing
from guesskit.course import source
from guesskit.course.data_files import starter_files
from guesskit.course.model import BY_HAND, NAMED, Course, Stage
from guesskit.course.pack import SOLUTIONS_FILE, read_stage_file
from guesskit.course.reference import reference_imports, reference_tree, whole_reference
from guesskit.course.source import FUNCTIONS, bound_by

STARTER_BODY = "    ...  # Replace the three dots with your code."
_PROGRAM_STARTER = "# Write your program here."

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Solution:
    code: str
    why: str  # This is the author's note from notes.yaml, and may be empty.
    imports: str = ""  # The code needs these imports of the reference in order to run.


def starter_code(course: Course, stage: Stage, name: str, docstring: bool = True) -> str:
    """Return an exercise's starter: the reference's signatures and docstrings, without bodies."""
    exercise = stage.exercises[stage.exercise_names.index(name)]
    if exercise.kind not in NAMED:
        return _PROGRAM_STARTER if exercise.kind == "program" else ""
    text = whole_reference(course, stage)
    lines = text.split("\n")
    node = [node for node in parsing.parse(text).body if name in bound_by(node)][-1]
    if isinstance(node, FUNCTIONS):
        return f"{_header(node, lines, node.lineno, docstring)}\n{STARTER_BODY}"
    if not isinstance(node, ast.ClassDef):
        choices = ", ".join(f'"{choice}"' for choice in exercise.choices)
        what = f"your choice, from {choices}" if choices else "your answer"
        return f"{name} = ...  # Replace the three dots with {what}."
    parts = [_header(node, lines, source.first_line(node), docstring)]
    for method in node.body:
        if isinstance(method, FUNCTIONS) and (method.name[0] != "_" or method.name[-2:] == "__"):
            header = _header(method, lines, source.first_line(method), docstring)
            parts.append(f"{header}\n{' ' * method.col_offset}{STARTER_BODY}")
    return "\n\n".join(parts) if parts[1:] else f"{parts[0]}\n{STARTER_BODY}"


def _header(node: Definition, lines: list[str], start: int, docstring: bool) -> str:
    """Return a definition's text from line `start` up to its body, without comment lines."""
    first = node.body[0]
    if first.lineno == node.lineno:  # The body is on the line of the signature.
        signature = lines[node.lineno - 1].encode()[: first.col_offset].decode()
        return "\n".join([*lines[start - 1 : node.lineno - 1], signature]).rstrip()
    keeps_first = docstring and ast.get_docstring(node)
    end = first.end_lineno if keeps_first else source.first_line(first) - 1
    return "\n".join(x for x in lines[start - 1 : end] if not x.lstrip().startswith("#")).rstrip()


def starter_file(course: Course, stage: Stage) -> str:
    """Return the stage's `file` as students get it: the copy in files/, or else its starters."""
    if own := starter_files(course, stage).get(stage.module):
        return source.read_text(own)
    top = [f'"""{text}"""'] if (text := ast.get_docstring(reference_tree(course, stage))) else []
    if not stage.of_kind("program") and (imports := reference_imports(course, stage)):
        top.append(imports)
    starters = dict.fromkeys(starter_code(course, stage, name) for name in stage.exercise_names)
    return "\n\n\n".join(filter(None, ["\n\n".join(top), *starters])) + "\n"


def solution_code(course: Course, stage: Stage, name: str) -> str:
    """Return an exercise's definition in the reference, after the helpers that stand before it.

    Whatever the reference defines between the previous exercise and this one counts as a helper.
    """
    kind = stage.exercises[stage.exercise_names.index(name)].kind
    text = whole_reference(course, stage)
    if kind not in NAMED:
        return "" if kind in (*BY_HAND, "cell") else text.strip()
    lines, body = text.split("\n"), parsing.parse(text).body
    last = {bound: node for node in body for bound in bound_by(node)}
    pieces: list[str] = []
    for node in body:
        if bound_by(node) or (kind == "variable" and not isinstance(node, ast.Expr)):
            pieces.append("\n".join(lines[source.first_line(node) - 1 : node.end_lineno]))
        if node is last[name]:
            break
        if any(last.get(other) is node for other in stage.exercise_names):
            pieces = []
    return ("\n" if kind == "variable" else "\n\n\n").join(pieces)


def load_solution(pack: Course, name: str) -> Solution | None:
    """Return an exercise's solution from a pack, or None if the pack was made without it."""
    stage = pack.exercise(name)[0]
    if not pack.stage_file(stage, SOLUTIONS_FILE).is_file():
        return None
    data = read_stage_file(pack, stage, SOLUTIONS_FILE, solutions=dict)
    found = data["solutions"].get(name)
    return Solution(found["code"], found["why"], data["imports"]) if found else None
