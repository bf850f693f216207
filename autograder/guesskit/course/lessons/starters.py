"""What students get of an exercise in the reference, and what stands in its place once solved."""

import ast
import json
from dataclasses import dataclass

from guesskit._util import parsing
from guesskit.course import source
from guesskit.course.data_files import starter_files
from guesskit.course.model import BY_HAND, NAMED, Course, Stage, unknown_name
from guesskit.course.pack import read_versioned
from guesskit.course.reference import imports_of, reference_tree, whole_reference
from guesskit.course.source import FUNCTIONS, bound_by

STARTER_BODY = "    ...  # Replace the three dots with your code."
_PROGRAM_STARTER = "# Write your program here."

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def starter_code(course: Course, stage: Stage, name: str, docstring: bool = True) -> str:
    """The reference's `def` or `class` lines and docstrings, with bodies to replace."""
    exercise = stage.exercises[stage.exercise_names.index(name)]
    if exercise.kind not in NAMED:
        return _PROGRAM_STARTER if exercise.kind == "program" else ""
    text = whole_reference(course, stage)
    lines = text.split("\n")
    node = [node for node in parsing.parse(text).body if name in bound_by(node)][-1]
    if isinstance(node, FUNCTIONS):
        return "\n".join([*_head(node, lines, node.lineno, docstring), STARTER_BODY])
    if not isinstance(node, ast.ClassDef):
        choices = ", ".join(f'"{choice}"' for choice in exercise.choices)
        what = f"your choice, from {choices}" if choices else "your answer"
        return f"{name} = ...  # Replace the three dots with {what}."
    parts = ["\n".join(_head(node, lines, source.first_line(node), docstring))]
    for method in node.body:
        if isinstance(method, FUNCTIONS) and (method.name[0] != "_" or method.name[-2:] == "__"):
            head = _head(method, lines, source.first_line(method), docstring)
            parts.append("\n".join([*head, " " * method.col_offset + STARTER_BODY]))
    return "\n\n".join(parts) if parts[1:] else f"{parts[0]}\n{STARTER_BODY}"


def starter_file(course: Course, stage: Stage) -> str:
    """The stage's `file` as students get it: the one in files/, else made of the starters."""
    if own := starter_files(course, stage).get(stage.module):
        return source.read_text(own)
    top = [f'"""{text}"""'] if (text := ast.get_docstring(reference_tree(course, stage))) else []
    if not stage.of_kind("program") and (imports := imports_of(course, stage)):
        top.append(imports)
    starters = dict.fromkeys(starter_code(course, stage, name) for name in stage.exercise_names)
    return "\n\n\n".join(filter(None, ["\n\n".join(top), *starters])) + "\n"


def solution_code(course: Course, stage: Stage, name: str) -> str:
    """The reference's definition, after all that it sets up since the exercise before it."""
    kind = stage.exercises[stage.exercise_names.index(name)].kind
    text = whole_reference(course, stage)
    if kind not in NAMED:
        return "" if kind in (*BY_HAND, "cell") else text.strip()
    lines, body = text.split("\n"), parsing.parse(text).body
    last = {bound: node for node in body for bound in bound_by(node)}
    pieces: list[str] = []
    for node in body:
        is_setup = bool(bound_by(node)) or (kind == "variable" and not isinstance(node, ast.Expr))
        if is_setup:
            pieces.append("\n".join(lines[source.first_line(node) - 1 : node.end_lineno]))
        if node is last[name]:
            break
        if any(last.get(other) is node for other in stage.exercise_names):
            pieces = []
    return ("\n" if kind == "variable" else "\n\n\n").join(pieces)


def _head(node: Definition, lines: list[str], start: int, docstring: bool) -> list[str]:
    first = node.body[0]
    end = source.first_line(first) - 1
    end = first.end_lineno or end if docstring and ast.get_docstring(node) else end
    head = [line for line in lines[start - 1 : end] if not line.lstrip().startswith("#")]
    if first.lineno == node.lineno:  # all on one line
        header = lines[node.lineno - 1].encode()[: first.col_offset].decode().rstrip()
        head = [*lines[start - 1 : node.lineno - 1], header]
    return "\n".join(head).rstrip().split("\n")


SOLUTIONS_FORMAT = 1
SOLUTIONS_FILE = "solutions.json"


@dataclass(frozen=True)
class Solution:
    code: str
    why: str  # empty where the course has no note on it
    imports: str = ""  # the reference's, which the code needs in order to run


def solutions_json(course: Course, stage: Stage) -> str:
    notes = _notes(course, stage)
    solutions = {
        name: {"code": code, "why": notes.get(name, "")}
        for name in stage.exercise_names
        if (code := solution_code(course, stage, name))
    }
    imports = imports_of(course, stage) if solutions else ""
    data = {"format": SOLUTIONS_FORMAT, "solutions": solutions, "imports": imports}
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def load_solution(pack: Course, name: str) -> Solution | None:
    path = pack.stage_file(pack.exercise(name)[0], SOLUTIONS_FILE)
    if not path.is_file():
        return None
    data = read_versioned(path, SOLUTIONS_FORMAT, solutions=dict)
    found = data["solutions"].get(name)
    imports = data.get("imports", "import random")  # all that the first release's solutions need
    return Solution(found["code"], found["why"], imports) if found else None


def _notes(course: Course, stage: Stage) -> dict[str, str]:
    """From notes.yaml: why each solution is written as it is."""
    from guesskit.course.yaml_file import YamlFile

    path = course.stage_file(stage, "notes.yaml")
    if not path.exists():
        return {}
    file = YamlFile(path)
    notes = {} if file.data is None else file.data
    if not isinstance(notes, dict):
        raise file.error((), "expected an exercise's name, then a note on its solution.")
    for name, note in notes.items():
        if name not in stage.exercise_names:
            raise file.error([name], unknown_name("exercise", str(name), stage.exercise_names))
        if not isinstance(note, str):
            raise file.error([name], "expected text. Start it with `>-`, on the line of the name.")
    return {name: note.strip() for name, note in notes.items()}
