"""Count an answer that was typed in a Markdown or raw cell, where no code cell has one."""

import re
from dataclasses import replace

from guesskit.course.model import Course
from guesskit.intake.documents import code_blocks, defined_name, only_code
from guesskit.intake.readers import Work
from guesskit.intake.stages import stages_in
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.statements import written_modules


class TextAnswers:
    """Keeps the lessons' own examples at hand, because they are nobody's answer."""

    def __init__(self, course: Course) -> None:
        self._course = course
        self._names = {name for stage in course.graded_stages for name in stage.exercise_names}
        self._definition = re.compile(rf"def\s+(?:{'|'.join(sorted(self._names))})\s*\(")
        self._lessons: dict[str, str] = {}

    def added_to(self, work: Work) -> Work:
        suspects = [c for c in work.cells if not c.is_code and self._definition.search(c.source)]
        if not suspects:
            return work
        in_code = self._written(work.cells)
        cells, notes = list(work.cells), list(work.notes)
        for cell in suspects:
            blocks = {defined_name(block): block for block in code_blocks(cell.source).values()}
            wanted = {name for name in self._names - in_code if name in blocks}
            answers = {name for name in wanted if not self._is_example(name, blocks[name])}
            as_code = Cell(cell.number, only_code(cell.source, without=self._names - answers))
            if answers and (answers := answers & self._written([as_code])):
                cells[cells.index(cell)] = as_code
                names = ", ".join(f"`{name}`" for name in sorted(answers))
                notes.append(
                    f"Cell {cell.number} holds {names}, but is a text cell, which Jupyter does "
                    "not run. It was graded as code."
                )
        return replace(work, cells=cells, notes=notes)

    def _written(self, cells: list[Cell]) -> set[str]:
        return {name for found in stages_in(self._course, cells) for name in found.written}

    def _is_example(self, name: str, block: str) -> bool:
        if self._course.is_pack:  # a pack holds no lessons
            return False
        from guesskit.course.lessons.render import lesson_text

        stage, _ = self._course.exercise(name)
        if stage.name not in self._lessons:
            self._lessons[stage.name] = "".join(lesson_text(self._course, stage).split())
        return "".join(block.split()) in self._lessons[stage.name]


def unwrap_writefile(course: Course, work: Work) -> Work:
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
