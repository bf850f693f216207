"""Make the modules `guesskit.given.<stage>`, from a stage's rules and its given.py."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from guesskit.course import source
from guesskit.course.model import Course, Stage


def module_name(stage: Stage) -> str:
    return f"guesskit.given.{stage.name}"


def given_source(course: Course, stage: Stage) -> str:
    """Return the source of a stage's given module: its rules as constants, then its given.py."""
    path = course.stage_file(stage, "given.py")
    text = source.read_text(path) if path.exists() else ""
    constants = "; ".join(f"{key.upper()} = {value!r}" for key, value in stage.rules.items())
    return f"{constants}\n{text}"


def load_given(course: Course, stage: Stage) -> ModuleType:
    """Run a stage's given code and return it as a new module, which is not in `sys.modules`."""
    module = ModuleType(module_name(stage))
    exec(compile(given_source(course, stage), "<given>", "exec"), vars(module))
    return module


@contextmanager
def given_modules(course: Course) -> Iterator[None]:
    """Make `import guesskit.given.<stage>` find this course's modules inside the block."""
    modules = {module_name(s): load_given(course, s) for s in course.settings.stages}
    before = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(before)
