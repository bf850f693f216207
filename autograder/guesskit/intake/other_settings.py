"""Notice a file that was written for other rules, such as last term's notebook."""

from guesskit.course.model import Course, Stage
from guesskit.program.cells import Cell
from guesskit.program.program import for_stage


def other_rules(course: Course, stage: Stage, cells: list[Cell]) -> list[list[str]]:
    """Each constant that the file sets unlike the course: its name, its value and the course's."""
    statements = for_stage(course, stage, cells).statements
    last = {name: statement.literal for statement in statements for name in statement.binds}
    return [
        [name, literal[:80], repr(value)]
        for key, value in stage.rules.items()
        if (literal := last.get(name := key.upper())) and literal != repr(value)
    ]
