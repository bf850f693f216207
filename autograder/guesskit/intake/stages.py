"""Tell from a file's content which stages it holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from guesskit.course import source
from guesskit.course.model import Course, Stage
from guesskit.program.cells import Cell
from guesskit.program.names import spelling
from guesskit.program.program import read_program


@dataclass(frozen=True)
class FoundStage:
    stage: Stage
    written: frozenset[str]  # its exercises that hold real work; none in an untouched starter


def stages_in(course: Course, cells: Sequence[Cell]) -> list[FoundStage]:
    """The stages whose exercises the cells define, the one with the most of them first."""
    program = read_program(cells)
    defined = {spelling(name) for name in program.functions}
    written = {spelling(name) for name in program.written}
    present = {
        stage.name: {name for name in stage.exercise_names if spelling(name) in defined}
        for stage in course.graded_stages
    }
    stages = [stage for stage in course.graded_stages if present[stage.name]]
    if len(stages) > 1:
        # A solver with its own copy of the functions that it was given is still only a solver.
        given = set[str]().union(*(_given_functions(course, stage) for stage in stages))
        stages = [stage for stage in stages if present[stage.name] - given] or stages
    stages.sort(key=lambda stage: -len(present[stage.name]))
    return [
        FoundStage(stage, frozenset(n for n in stage.exercise_names if spelling(n) in written))
        for stage in stages
    ]


def _given_functions(course: Course, stage: Stage) -> set[str]:
    path = course.stage_file(stage, "given.py")
    return set(source.functions(source.parse(path))) if path.exists() else set()
