"""Settle what kind each of a stage's exercises is, and refuse one that cannot be graded.

Its checks.py is read, and not run, for the exercises that it covers. A check that could never run
or fail is refused.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import TypeGuard

from guesskit._util import parsing
from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.lessons.summary import code_cells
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
from guesskit.course.reference import kinds_in, modules_of, reference_tree, whole_reference
from guesskit.course.yaml_file import KeyPath, YamlFile


def with_kinds(file: YamlFile, place: KeyPath, course: Course, stage: Stage) -> Stage:
    """An exercise that has checks or a starter, but no line in course.yaml, is dropped."""
    if not stage.exercises:
        return stage
    started = _started(course, stage)
    stage = replace(stage, modules=modules_of(course, stage, code_cells(course, stage), started))
    own_tree = reference_tree(course, stage)  # this names the line of a syntax error
    tree = parsing.parse(whole_reference(course, stage)) if stage.modules else own_tree
    solved, checked = kinds_in(tree), _checked_names(course.stage_file(stage, "checks.py"))
    exercises = [
        replace(e, kind=_kind(stage, e, solved), points=0 if e.dropped else e.points)
        for e in stage.exercises
    ]
    listed = {name for other in course.settings.stages for name in other.exercise_names}
    parts = course.parts_of(course.assignment_of(stage))
    before = takewhile(lambda part: part.name != stage.name, parts)
    lendable = [name for part in before for name in part.exercise_names]
    unlisted = [n for n in solved if (n in checked or n in started) and n not in listed]
    for index, exercise in enumerate(exercises):
        earlier = [*lendable, *stage.exercise_names[:index], *unlisted]
        if fault := _fault(course, stage, exercise, solved, checked):
            raise file.error([*place, index], fault)
        for helper in exercise.uses:
            if helper not in earlier:
                raise file.error(
                    [*place, index, "uses"], unknown_name("earlier exercise", helper, earlier)
                )
        function = source.functions(tree).get(exercise.name)
        if len(exercise.or_globals) not in (0, len(function.args.args) if function else 0):
            message = f"`or_globals` needs one entry for each argument of `{exercise.name}`."
            raise file.error([*place, index, "or_globals"], message)
    order = list(solved)
    for name in unlisted:
        later = order[order.index(name) :]
        after = (i for i, e in enumerate(exercises) if e.name in later or name in e.uses)
        exercises.insert(
            next(after, len(exercises)), Exercise(name, 0, kind=solved[name], dropped=True)
        )
    # A name like that of an exercise which has no starter is more likely misspelt.
    wanting = [name for name in stage.exercise_names if name not in started]
    for name in started:
        if name not in (*listed, *unlisted) and not get_close_matches(name, wanting):
            exercises.append(Exercise(name, 0, kind="written", dropped=True))
    return replace(stage, exercises=exercises)


def _is_bound(name: str, tree: ast.Module) -> bool:
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    return name in kinds_in(tree) or any(a.name in (name, "*") for n in imports for a in n.names)


def _started(course: Course, stage: Stage) -> list[str]:
    text = source.read_text(course.lesson_file(stage))
    return list(dict.fromkeys(re.findall(r"""\bstarter\(\s*\\?["'](\w+)""", text)))


def _kind(stage: Stage, exercise: Exercise, solved: dict[str, Kind]) -> Kind:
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


def _checked_names(path: Path) -> set[object]:
    """Return the exercises that the checks name. `...` stands for any that only a run can tell."""
    if not path.exists():
        return set()
    tree = source.parse(path)
    _refuse_idle_checks(path, tree)
    for scope in (node for node in tree.body if isinstance(node, ast.ClassDef)):
        if source.decorator(scope, "exercise") and not scope.name.startswith("Test"):
            message = f"pytest would not run `{scope.name}`. Call it `Test{scope.name}`."
            raise error_at(path, scope.lineno, message)
        _refuse_idle_checks(path, scope)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
    marks = [call for call in calls if _last_name(call.func) == "exercise"]
    names = [mark.args[0] for mark in marks]
    found: set[object] = {name.value if isinstance(name, ast.Constant) else ... for name in names}
    # The mark may be used under another name, or come from another file.
    is_marked = (source.decorator(node, "exercise") for node in tree.body if _is_a_test(node))
    return found if all(is_marked) else found | {...}


def _is_a_test(node: ast.stmt) -> TypeGuard[ast.FunctionDef | ast.ClassDef]:
    return isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name.lower().startswith("test")


def _last_name(node: ast.expr) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _refuse_idle_checks(path: Path, scope: ast.Module | ast.ClassDef) -> None:
    seen = set()
    for function in scope.body:
        if not isinstance(function, ast.FunctionDef):
            continue
        if function.name in seen:
            message = f"`{function.name}` is defined twice, so the first never runs. Rename one."
            raise error_at(path, function.lineno, message)
        is_test = function.name.startswith("test") and not source.decorator(function, "fixture")
        if is_test or source.decorator(function, "exercise"):
            seen.add(function.name)
            _refuse_idle(path, function)


def _refuse_idle(path: Path, check: ast.FunctionDef) -> None:
    if not check.name.startswith("test"):
        message = f"pytest would not run `{check.name}`. Call it `test_{check.name}`."
        raise error_at(path, check.lineno, message)
    for node in _own_nodes(check):
        match node:
            case ast.Return(ast.Constant(None) | None):
                pass
            case ast.Return() | ast.Expr(ast.Compare()):
                message = "nothing looks at this line's value. To fail a check, write `assert`."
                raise error_at(path, node.lineno, message)


def _own_nodes(parent: ast.AST) -> Iterator[ast.AST]:
    """Yield a function's nodes, except those in inner functions and under `with raises(...)`."""
    for node in ast.iter_child_nodes(parent):
        expects_an_error = isinstance(node, ast.With) and "raises(" in ast.unparse(node.items[0])
        if not isinstance(node, ast.FunctionDef) and not expects_an_error:
            yield node
            yield from _own_nodes(node)
