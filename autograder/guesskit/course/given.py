"""The `guesskit.given.<stage>` modules: a stage's rules, and whatever its given.py adds."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from guesskit.course import source
from guesskit.course.model import Course, Stage


def module_name(stage: Stage) -> str:
    return f"guesskit.given.{stage.name}"


def given_source(course: Course, stage: Stage) -> str:
    """The module as source text that needs nothing from the course's folder."""
    path = course.stage_file(stage, "given.py")
    text = source.read_text(path) if path.exists() else ""
    constants = "; ".join(f"{key.upper()} = {value!r}" for key, value in stage.rules.items())
    return f"{constants}\n{text}"


def load_given(course: Course, stage: Stage) -> ModuleType:
    module = ModuleType(module_name(stage))
    exec(compile(given_source(course, stage), "<given>", "exec"), vars(module))
    return module


def declared_rules(course: Course, stage: Stage) -> dict[str, str] | None:
    """The type of each rule that given.py declares as `NAME: type`. None without a given.py."""
    path = course.stage_file(stage, "given.py")
    if not path.exists():
        return None
    return {
        node.target.id.lower(): ast.unparse(node.annotation)
        for node in source.parse(path).body
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and not node.value
    }


@contextmanager
def given_modules(course: Course) -> Iterator[None]:
    """While this is open, `guesskit.given.<stage>` is this course's."""
    modules = {module_name(s): load_given(course, s) for s in course.settings.stages}
    before = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(before)
