"""Find answers that are not in an ordinary code cell: in a text cell, or under `%%writefile`."""

import re
from dataclasses import replace
from functools import cache

from guesskit.course.model import Course
from guesskit.intake.documents import code_blocks, defined_name
from guesskit.intake.readers import Work
from guesskit.intake.stages import answered_exercises
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.statements import written_modules


class TextAnswers:
    """Counts an answer that was typed in a Markdown or raw cell, if no code cell has one."""

    def __init__(self, course: Course) -> None:
        self._course = course
        self._names = course.exercise_names
        self._definition = re.compile(rf"def\s+(?:{'|'.join(sorted(self._names))})\s*\(")
        self._lesson = cache(self._lesson_without_spaces)

    def add_to(self, work: Work) -> Work:
        """Return the work with each text cell that holds such an answer turned into code."""
        suspects = [c for c in work.cells if not c.is_code and self._definition.search(c.source)]
        if not suspects:
            return work
        unanswered = self._names - answered_exercises(self._course, work.cells)
        cells, notes = list(work.cells), list(work.notes)
        for cell in suspects:
            blocks = {defined_name(block): block for block in code_blocks(cell.source).values()}
            answers = {n for n in unanswered if n in blocks and not self._is_example(n, blocks[n])}
            as_code = Cell(cell.number, _only_code(cell.source, without=self._names - answers))
            if answers and (answers := answers & answered_exercises(self._course, [as_code])):
                cells[cells.index(cell)] = as_code
                names = ", ".join(f"`{name}`" for name in sorted(answers))
                notes.append(
                    f"Cell {cell.number} holds {names}, but is a text cell, which Jupyter does "
                    "not run. It was graded as code."
                )
        return replace(work, cells=cells, notes=notes)

    def _is_example(self, exercise: str, code: str) -> bool:
        """Return whether the lesson itself shows this code. A pack holds no lessons to look in."""
        return not self._course.is_pack and "".join(code.split()) in self._lesson(exercise)

    def _lesson_without_spaces(self, exercise: str) -> str:
        from guesskit.course.lessons.render import lesson_text

        stage, _ = self._course.exercise(exercise)
        return "".join(lesson_text(self._course, stage).split())


def _only_code(text: str, without: set[str]) -> str:
    """Blank out the prose, and the definitions named in `without`. Lines keep their numbers."""
    lines: list[str] = []
    for start, block in code_blocks(text).items():
        if defined_name(block) not in without:
            lines += [""] * (start - len(lines)) + block.split("\n")
    return "\n".join(lines)


def unwrap_writefile(course: Course, work: Work) -> Work:
    """If a notebook only writes one stage's .py file, as its Colab lesson does, return that file.

    The notebook's other cells are the student's experiments. Any other work is returned unchanged.
    """
    stages = [stage for stage in course.graded_stages if not stage.notebook]
    if not (stages and any("%%writefile" in cell.source for cell in work.cells)):
        return work
    program = read_program(work.cells)
    texts = written_modules(program.statements)
    written = [stage.module for stage in stages if stage.module in texts]
    exercises = course.exercise_names
    if len(written) != 1 or exercises & (program.functions | program.classes):
        return work
    cells, name = [Cell(0, texts.pop(written[0]))], f"{work.name.rpartition('/')[0]}/{written[0]}"
    files = {path: code.encode() for path, code in texts.items()}
    return replace(work, cells=cells, files=files, name=name)
