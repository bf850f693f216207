"""Grade the namespace of a running notebook, in its own process."""

import inspect
import linecache
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.text import decode_python
from guesskit.checking.backends.cell_by_cell import NotebookConnection
from guesskit.checking.backends.cell_log import CellRun, cell_log
from guesskit.checking.backends.connection import Connection
from guesskit.checking.backends.in_process import KernelConnection, SavedCodeConnection
from guesskit.checking.code_under_test import CodeUnderTest
from guesskit.checking.reference.answers import ReferenceAnswers
from guesskit.checking.reference.lender import LentHelpers
from guesskit.course.lessons.summary import layout_of, lesson_digests
from guesskit.course.model import Course, Exercise, Stage
from guesskit.feedback import missing
from guesskit.program.alignment import LessonAlignment
from guesskit.program.cells import Cell, Files
from guesskit.program.program import Program, read_program
from guesskit.program.readings import Reading, game_readings
from guesskit.program.selection import student_statements, without_experiments
from guesskit.program.statements import Statement, read_cell
from guesskit.results.records import Evidence, ExerciseResult
from guesskit.runtime.scope import Namespace

Saved = tuple[list[Cell], Files]  # These are a notebook's cells, and the files that it uses.


def history(namespace: Namespace) -> Program:
    """Return all that a kernel or a script has run so far, in order, as a program."""
    script = "".join(linecache.getlines(str(namespace.get("__file__", ""))))
    ran = [text for text in namespace.get("_ih") or [script] if isinstance(text, str)]
    program = read_program(Cell(number, text) for number, text in enumerate(ran))
    log = cell_log(namespace)
    return program.only(
        s for c in program.cells for s in statements_run(c.source, log.get(c.number))
    )


def statements_run(text: str, run: CellRun | None) -> list[Statement]:
    """Return the statements of a cell in a kernel's history that ran to their end."""
    statements = read_cell(text)[0]
    if not (run and run.error):
        return statements
    # The history has IPython's translation of the cell, whose lines may have other numbers.
    return statements[: sum(run.has_run(s.node.end_lineno or 0) for s in read_cell(run.text)[0])]


def _without_old_definitions(program: Program) -> Program:
    last = {name: s for s in program.statements for name in s.binds if s.kind == "definition"}
    kept = set(last.values())
    return program.only(s for s in program.statements if s.kind != "definition" or s in kept)


def _saved_module(name: str) -> Reading | None:
    if not Path(name).is_file():
        return None
    files = {path.name: path.read_bytes() for path in Path().glob("*.py")}
    module = Cell(0, decode_python(Path(name).read_bytes()), file=name)
    return Reading(read_program([module], files))


class KernelCode(CodeUnderTest):
    """This is a student's work as `check()` finds it: a running notebook, and its files."""

    def __init__(
        self,
        course: Course,
        stage: Stage,
        namespace: Namespace,
        reference: ReferenceAnswers,
        saved: Callable[[], Saved | None],
    ) -> None:
        """Take a running notebook's namespace. `saved` reads its file, if that can be found."""
        self._course, self._stage, self._namespace = course, stage, namespace
        self._reference, self._saved = reference, cache(saved)
        self.events = Counter[str]()
        self._is_a_file = bool(stage.file) and not str(namespace.get("__file__")).endswith(".py")

    @cached_property
    def reading(self) -> Reading:  # type: ignore[override]
        if self._is_a_file and (saved := _saved_module(self._stage.module)):
            return saved
        return Reading(_without_old_definitions(history(self._namespace)))

    def align_with_lesson(self) -> LessonAlignment | None:
        layout = layout_of(self._course, self._stage)
        return LessonAlignment(layout, saved[0]) if layout and (saved := self._saved()) else None

    @cached_property
    def _test_cells(self) -> NotebookConnection:
        if not (alignment := self.align_with_lesson()):
            raise GuesskitError(
                "check() reads this notebook's file, and found none. Save it first."
            )
        inner = SavedCodeConnection(self._whole(), "", self._reference)
        return NotebookConnection(inner, alignment.steps())

    def connect(self, exercise: Exercise, reading: Reading, lent: LentHelpers | None) -> Connection:
        name, reference = exercise.name, self._reference
        if exercise.kind == "cell":
            return self._test_cells
        if saved := self.saved_reading(exercise, reading):
            return SavedCodeConnection(saved, name, reference)
        names = reading.involved(name) if name in reading.program.graph.bound else None
        return KernelConnection(self._namespace, reading.program, reference, names)

    def saved_reading(self, exercise: Exercise, reading: Reading) -> Reading | None:
        """Return the saved code in which an exercise is checked, or None if the kernel's is."""
        name = exercise.name
        if exercise.kind == "program":
            return self._whole()
        is_in_module = name in reading.program.graph.bound and reading.program.is_script
        if reading.game or (self._is_a_file and is_in_module):
            return reading
        for saved in filter(None, map(_saved_module, self._stage.modules)):
            if name in saved.program.graph.bound and name not in reading.program.written:
                return saved
        return None

    def possible_games(self) -> list[Reading]:
        program = self._whole().program
        return game_readings(program, student_statements(program, self._lesson))

    @cached_property
    def _lesson(self) -> frozenset[str]:
        return lesson_digests(self._course, self._stage)

    def _whole(self) -> Reading:
        """Read the whole notebook from its file, because a kernel's history holds every draft."""
        saved = None if self._is_a_file else self._saved()
        program = read_program(*saved) if saved else self.reading.program
        return Reading(without_experiments(program, student_statements(program, self._lesson), []))

    def explain_unwritten(
        self, exercise: Exercise, state: str, connection: Connection
    ) -> ExerciseResult:
        name = exercise.name
        if exercise.kind == "program":
            return missing.empty_program_result(exercise, connection.program())
        if self._is_a_file and (found := missing.syntax_errors(self.reading.program, [name])):
            return missing.error_result(exercise, found[name])
        if state == "overwritten":
            reason = (
                f"A line `{name} = ...` has replaced your function with a value. Give that variable"
                " another name, and run the function's cell again."
            )
            return missing.error_result(exercise, Evidence(reason=reason))
        others = {n for n, value in self._namespace.items() if inspect.isfunction(value)}
        others -= self._course.exercise_names
        result = missing.unwritten_result(exercise, others, absent=False)
        if state == "absent" and not result.notes:
            files = [self._stage.module] if self._is_a_file else self._stage.modules
            place = f"Define `{name}` in {' or '.join(files)}, save that file"
            place = place if files else f"Run the cell that defines `{name}`"
            return replace(result, notes=[f"{place}, then check again."])
        return result
