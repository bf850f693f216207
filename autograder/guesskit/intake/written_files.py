"""Take a notebook that only writes a stage's file, as its Colab lesson does, for that file."""

from dataclasses import replace

from guesskit.course.model import Course
from guesskit.intake.work import Work
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.statements import written_modules


def as_the_file_it_writes(course: Course, work: Work) -> Work:
    """Its other cells are the student's trials. Any other work comes back as it is."""
    stages = [stage for stage in course.graded_stages if not stage.notebook]
    if not (stages and any("%%writefile" in cell.source for cell in work.cells)):
        return work
    program = read_program(work.cells)
    texts = dict(written_modules(program.statements))
    written = [stage for stage in stages if stage.module in texts]
    answers = {name for stage in course.graded_stages for name in stage.exercise_names}
    if len(written) != 1 or answers & (program.functions | program.classes):
        return work
    text = texts.pop(name := written[0].module)
    others = {path: code.encode() for path, code in texts.items()}
    return replace(
        work, cells=[Cell(0, text)], files=others, name=f"{work.name.rpartition('/')[0]}/{name}"
    )
