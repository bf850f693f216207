"""A stage's steps.py: ungraded checks for work that is only partly built."""

import ast
from collections.abc import Callable
from types import ModuleType

from guesskit._util import parsing
from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.model import Course, Stage
from guesskit.course.source import bound_by

STEPS_FILE = "steps.py"
Step = Callable[[object, ModuleType], object]  # given `student`, and the stage's public checks


def step_counts(course: Course, stage: Stage) -> dict[str, int]:
    """How many steps each function has. The file is read, and not run."""
    if not (path := course.stage_file(stage, STEPS_FILE)).is_file():
        return {}
    for node in source.parse(path).body:
        match node:
            case ast.Assign([ast.Name("STEPS")], ast.Dict(keys, values)):
                return {
                    str(key.value): len(steps.elts)
                    for key, steps in zip(keys, values, strict=True)
                    if isinstance(key, ast.Constant) and isinstance(steps, ast.List)
                }
    raise error_at(path, None, 'expected a line such as STEPS = {"my_game": [first, second]}.')


def load_steps(pack: Course, stage: Stage, name: str) -> list[Step]:
    module = source.run_into(ModuleType("steps"), pack.stage_file(stage, STEPS_FILE))
    return list(module.STEPS[name])


def public_steps(course: Course, stage: Stage, public_checks: str) -> str:
    """The file for the pack. What it takes from the checks must be in the pack too."""
    path = course.stage_file(stage, STEPS_FILE)
    body = parsing.parse(public_checks).body
    public = {name for node in body for name in bound_by(node)}
    for node in ast.walk(source.parse(path)):
        match node:
            case ast.Attribute(ast.Name("checks"), name) if name not in public:
                message = f"students' checks.py has no `{name}`. Use a public rule, or drop this."
                raise error_at(path, node.lineno, message)
    return source.read_text(path)
