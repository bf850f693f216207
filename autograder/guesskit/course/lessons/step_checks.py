"""Read a stage's steps.py, which has ungraded checks for work that is only partly built."""

import ast

from guesskit._util import parsing
from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.model import Course, Stage

STEPS_FILE = "steps.py"


def step_counts(course: Course, stage: Stage) -> dict[str, int]:
    """Return how many steps each function in a stage's steps.py has, without running the file."""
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


def stage_with_steps(course: Course, name: str) -> Stage | None:
    """Return the stage whose steps.py has steps for the function `name`, if there is one."""
    return next((s for s in course.graded_stages if name in step_counts(course, s)), None)


def public_steps(course: Course, stage: Stage, public_checks: str) -> str:
    """Return the text of steps.py for the pack. Refuse it if it uses a check that is hidden."""
    path = course.stage_file(stage, STEPS_FILE)
    public = {name for node in parsing.parse(public_checks).body for name in source.bound_by(node)}
    for node in ast.walk(source.parse(path)):
        match node:
            case ast.Attribute(ast.Name("checks"), name) if name not in public:
                message = f"students' checks.py has no `{name}`. Use a public rule, or drop this."
                raise error_at(path, node.lineno, message)
    return source.read_text(path)
