"""Work out the kind of each of a stage's exercises, and refuse one that cannot be graded.

The lesson, the reference solution and checks.py are read for this, but not run.
"""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from importlib.machinery import PathFinder
from itertools import takewhile
from pathlib import Path, PurePosixPath

from guesskit._util import parsing
from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.data_files import starter_files
from guesskit.course.lessons.summary import code_cells
from guesskit.course.locate import package_names
from guesskit.course.model import (
    BY_HAND,
    NAMED,
    QUESTIONS,
    Course,
    Exercise,
    Kind,
    Stage,
    unknown_name,
)
from guesskit.course.reference import module_file, reference_tree, whole_reference
from guesskit.course.source import FUNCTIONS, bound_by
from guesskit.course.yaml_file import KeyPath, YamlFile


def resolve_exercises(file: YamlFile, place: KeyPath, course: Course, stage: Stage) -> Stage:
    """Return the stage with its exercises' kinds and the modules that students write filled in.

    An exercise that has checks or a starter, but no line in course.yaml, is added as dropped. One
    that cannot be graded is refused, at its line of the list that `place` points to in `file`.
    """
    if not stage.exercises:
        return stage
    lesson = source.read_text(course.lesson_file(stage))
    started = list(dict.fromkeys(re.findall(r"""\bstarter\(\s*\\?["'](\w+)""", lesson)))
    stage = replace(stage, modules=_student_modules(course, stage, started))
    own_tree = reference_tree(course, stage)  # This reports a syntax error at its own line.
    tree = parsing.parse(whole_reference(course, stage)) if stage.modules else own_tree
    solved, checked = _kinds_in(tree), _checked_names(course.stage_file(stage, "checks.py"))
    exercises = [
        replace(e, kind=_kind(stage, e, solved), points=0 if e.dropped else e.points)
        for e in stage.exercises
    ]
    listed = {name for other in course.settings.stages for name in other.exercise_names}
    unlisted = [n for n in solved if (n in checked or n in started) and n not in listed]
    parts = course.parts_of(course.assignment_of(stage))
    earlier_parts = takewhile(lambda part: part.name != stage.name, parts)
    lendable = [name for part in earlier_parts for name in part.exercise_names]
    for index, exercise in enumerate(exercises):
        if fault := _fault(course, stage, exercise, solved, checked):
            raise file.error([*place, index], fault)
        earlier = [*lendable, *stage.exercise_names[:index], *unlisted]
        for helper in exercise.uses:
            if helper not in earlier:
                message = unknown_name("earlier exercise", helper, earlier)
                raise file.error([*place, index, "uses"], message)
        function = source.functions(tree).get(exercise.name)
        if len(exercise.or_globals) not in (0, len(function.args.args) if function else 0):
            message = f"`or_globals` needs one entry for each argument of `{exercise.name}`."
            raise file.error([*place, index, "or_globals"], message)
    for name in unlisted:
        later = list(solved)[list(solved).index(name) :]
        followers = (i for i, e in enumerate(exercises) if e.name in later or name in e.uses)
        position = next(followers, len(exercises))
        exercises.insert(position, Exercise(name, 0, kind=solved[name], dropped=True))
    # A starter whose name resembles that of an exercise with no starter is probably misspelt.
    without_starter = [name for name in stage.exercise_names if name not in started]
    for name in started:
        if name not in (*listed, *unlisted) and not get_close_matches(name, without_starter):
            exercises.append(Exercise(name, 0, kind="written", dropped=True))
    return replace(stage, exercises=exercises)


def _kinds_in(tree: ast.Module) -> dict[str, Kind]:
    """Return each global name in the code, and whether it is a function, class or variable."""
    found: dict[str, Kind] = {}
    for node in tree.body:
        for name in bound_by(node):
            if isinstance(node, FUNCTIONS) or isinstance(getattr(node, "value", None), ast.Lambda):
                found[name] = "function"
            elif isinstance(node, ast.ClassDef):
                found[name] = "class"
            else:
                found.setdefault(name, "variable")
    return found


def _kind(stage: Stage, exercise: Exercise, solved: dict[str, Kind]) -> Kind:
    """Return an exercise's kind: as declared, or else as its settings or the reference show."""
    if exercise.kind != "function":
        return exercise.kind
    if exercise.choices or exercise.tolerance:
        return "choice" if exercise.choices else "number"
    kind = solved.get(exercise.name)
    if exercise.name == PurePosixPath(stage.file).stem and kind in (None, "variable"):
        return "program"
    return kind or "function"


def _fault(
    course: Course, stage: Stage, exercise: Exercise, solved: dict[str, Kind], checked: set[object]
) -> str:
    """Return why an exercise cannot be graded and how to fix that, or "" if it can be."""
    name, kind = exercise.name, exercise.kind
    reference = course.reference_file(stage).relative_to(course.folder).as_posix()
    if kind in ("written", "cell") and not stage.notebook:
        return f"`{name}` needs a cell, so the stage needs a `notebook`. Or write `kind: manual`."
    if kind == "choice" and len(exercise.choices) < 2:
        return f"`{name}` needs its `choices`, such as [a, b, c]."
    if kind not in BY_HAND and not course.reference_file(stage).is_file():
        return f"the stage `{stage.name}` needs the file {reference}. Add it."
    if kind in NAMED and name not in solved:
        opening = f"the exercise `{name}` has no solution."
        if kind in QUESTIONS:
            return f"{opening} Add `{name} = ...` to {reference}."
        fix = f"Add `def {name}(...)`, or a class or variable, to {reference}."
        return f"{opening} {fix} If a person marks it, write `kind: written`."
    if kind in NAMED and stage.modules and not _is_bound(name, reference_tree(course, stage)):
        return f"{reference} must import `{name}` from its module, with `from ... import {name}`."
    if kind not in (*BY_HAND, *QUESTIONS) and not exercise.dropped and not checked & {name, ...}:
        fix = f'Add a test marked @exercise("{name}") to assignments/{stage.name}/checks.py.'
        return f"the exercise `{name}` has no public check. {fix}"
    return ""


def _is_bound(name: str, tree: ast.Module) -> bool:
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    return name in _kinds_in(tree) or any(a.name in (name, "*") for n in imports for a in n.names)


def _student_modules(course: Course, stage: Stage, started: list[str]) -> list[str]:
    """Return the declared modules, and each module from which the lesson imports an exercise.

    The exercises in `started` have a starter in the lesson, so they are not written in a module.
    """
    statements = [node for cell in code_cells(course, stage) for node in _statements(cell)]
    unwritten = set(stage.exercise_names).difference(started, *map(bound_by, statements))
    stage_files = [other.module for other in course.settings.stages]
    found = list(stage.modules)
    for module, names in _imported_names(statements).items():
        file = module_file(module)
        if "*" in names and (given := starter_files(course, stage).get(file)):
            names = set().union(*map(bound_by, _statements(source.read_text(given))))
        is_used = names & unwritten or ("*" in names and unwritten)
        if is_used and file not in (*found, *stage_files) and not _is_library(course, module):
            found.append(file)
    return found


def _statements(cell: str) -> list[ast.stmt]:
    """Parse a cell of a lesson's source, skipping its lines of IPython magic and Jinja."""
    lines = [line for line in cell.split("\n") if not line.startswith(("%", "!", "{{", "{%"))]
    with suppress(SyntaxError):
        return parsing.parse("\n".join(lines)).body
    return []


def _imported_names(statements: list[ast.stmt]) -> dict[str, set[str]]:
    """Return the names that the code takes from each module, by `from` or after a dot."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    taken: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module:
            taken.setdefault(node.module, set()).update(alias.name for alias in node.names)
        for alias in node.names if isinstance(node, ast.Import) else []:
            uses = (use for use in nodes if isinstance(use, ast.Attribute))
            names = {u.attr for u in uses if ast.unparse(u.value) == (alias.asname or alias.name)}
            taken.setdefault(alias.name, set()).update(names)
    return taken


def _is_library(course: Course, module: str) -> bool:
    name = module.partition(".")[0]
    if name in (*sys.stdlib_module_names, "guesskit", *package_names(course.settings.packages)):
        return True
    installed = [folder for folder in sys.path if folder.endswith("-packages")]
    return PathFinder.find_spec(name, installed) is not None


def _checked_names(path: Path) -> set[object]:
    """Return the exercises that checks.py names, with `...` if only a run could tell them all.

    Refuse a file with a check that could never run or never fail.
    """
    if not path.exists():
        return set()
    tree = source.parse(path)
    _refuse_idle_checks(path, tree.body)
    names: set[object] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("exercise") | ast.Attribute(attr="exercise"), [name, *_]):
                names.add(name.value if isinstance(name, ast.Constant) else ...)
    for test in (node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)):
        if test.name.lower().startswith("test") and not source.decorator(test, "exercise"):
            names.add(...)  # It may get the mark under another name, or from another file.
    return names


def _refuse_idle_checks(path: Path, body: list[ast.stmt]) -> None:
    """Refuse a check that pytest would never run, or that compares without `assert`."""
    seen = set()
    for check in body:
        if not isinstance(check, ast.FunctionDef | ast.ClassDef):
            continue
        name, prefix = check.name, "Test" if isinstance(check, ast.ClassDef) else "test"
        is_marked = source.decorator(check, "exercise")
        if is_marked and not name.startswith(prefix):
            better = f"Test{name}" if isinstance(check, ast.ClassDef) else f"test_{name}"
            message = f"pytest would not run `{name}`. Call it `{better}`."
            raise error_at(path, check.lineno, message)
        if isinstance(check, ast.ClassDef):
            _refuse_idle_checks(path, check.body)
        elif name in seen:
            message = f"`{name}` is defined twice, so the first never runs. Rename one."
            raise error_at(path, check.lineno, message)
        elif is_marked or (name.startswith(prefix) and not source.decorator(check, "fixture")):
            seen.add(name)
            for line in _lines_with_unused_values(check):
                message = "nothing looks at this line's value. To fail a check, write `assert`."
                raise error_at(path, line, message)


def _lines_with_unused_values(parent: ast.AST) -> Iterator[int]:
    """Yield each line of a check that returns a value, or makes a comparison and drops it."""
    for node in ast.iter_child_nodes(parent):
        match node:
            case ast.FunctionDef() | ast.Return(ast.Constant(None) | None):
                continue
            case ast.With([first, *_]) if "raises(" in ast.unparse(first):
                continue
            case ast.Return() | ast.Expr(ast.Compare()):
                yield node.lineno
        yield from _lines_with_unused_values(node)
