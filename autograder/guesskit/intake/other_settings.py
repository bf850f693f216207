"""Notice a file that was written for other rules, such as last term's notebook."""

from guesskit.course.model import Course, Stage
from guesskit.program.cells import Cell
from guesskit.program.program import for_stage


def other_rules(course: Course, stage: Stage, cells: list[Cell]) -> str:
    """A sentence on the constants that the file sets unlike the course. Empty if there are none."""
    statements = for_stage(course, stage, cells).statements
    last = {name: statement.literal for statement in statements for name in statement.binds}
    differing = [
        f"`{name} = {literal[:80]}` where the course has `{value!r}`"
        for key, value in stage.rules.items()
        if (literal := last.get(name := key.upper())) and literal != repr(value)
    ]
    if not differing:
        return ""
    return f"The file sets {', and '.join(differing)}. That may have cost points."
