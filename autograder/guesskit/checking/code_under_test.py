"""Define the code that the checks run on: a hand-in. backends/kernel.py adds a live notebook."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from guesskit.checking.api.link import Link
from guesskit.checking.backends.cell_by_cell import NotebookConnection
from guesskit.checking.backends.child_process import (
    ChildConnection,
    EmptyChildConnection,
    LoadedProgram,
    ProcessSetup,
    WholeGameConnection,
)
from guesskit.checking.backends.connection import Connection
from guesskit.checking.doubts import unset_name_doubts
from guesskit.checking.failure import Failure
from guesskit.checking.reference.lender import LentHelpers
from guesskit.course.lessons.cells import LessonCell, cell_digest
from guesskit.course.model import Course, Exercise, Stage, StageFacts
from guesskit.feedback import explain, missing
from guesskit.program.alignment import LessonAlignment
from guesskit.program.cells import Cell, Files
from guesskit.program.program import read_program, without_hiding_magic
from guesskit.program.readings import Reading, calls_check, game_readings, readings_up_to_check
from guesskit.program.selection import read_for_stage, student_statements, without_experiments
from guesskit.results.records import Doubt, Evidence, ExerciseResult

_MAX_NOTES = 3


class CodeUnderTest(ABC):
    """The code that is being graded for one stage. It knows how to run each exercise."""

    timeout_factor: float = 1  # A call is stopped at this many times its time limit.
    events: Counter[str]  # These are counted as in `ProcessSetup`.
    reading: Reading  # This is the program, run from the top.

    @abstractmethod
    def connect(self, exercise: Exercise, reading: Reading, lent: LentHelpers | None) -> Connection:
        """Return a connection for calling an exercise, after the statements of `reading` run."""

    @abstractmethod
    def align_with_lesson(self) -> LessonAlignment | None:
        """Match the student's cells with the lesson's, or return None if there is no need."""

    @abstractmethod
    def possible_games(self) -> list[Reading]:
        """Return the parts of the program that may be its game, if no function has that name."""

    @abstractmethod
    def explain_unwritten(
        self, exercise: Exercise, state: str, connection: Connection
    ) -> ExerciseResult:
        """Return the result for an exercise that is "absent", "blank" or "overwritten"."""

    def unwritten_failure(self, link: Link) -> Failure | None:
        """Return a failure that says why the linked exercise is not written, if it is not."""
        if (state := link.describe().state) == "written":
            return None
        result = self.explain_unwritten(link.exercise, state, link.connection)
        reason = " ".join([f"`{link.exercise.name}` is not written.", *result.notes])
        return Failure(result.evidence or Evidence(reason=reason))

    def extend_budget(self, seconds: float) -> None:  # noqa: B027
        """Add `seconds` to the hand-in's budget of processor time, if it has one."""

    @contextmanager
    def outside_budget(self) -> Iterator[None]:
        """Run code whose time must not cost the hand-in anything, since no score depends on it."""
        yield

    def readings_at_check(self, exercise: Exercise) -> list[Reading]:
        """Return the student's program, cut off where the lesson checks this variable.

        A variable that is right there earns its points, even if a later cell changes it.
        """
        return []

    def readings_with_own_modules(self, reading: Reading) -> list[Reading]:
        """Return the program with the student's edited copies of the course's modules, if any."""
        return []

    def notes(self, exercise: Exercise, connection: Connection) -> list[str]:
        """Say what else went wrong in the code that a failed exercise depends on."""
        return connection.notes if isinstance(connection, NotebookConnection) else []

    def doubts(self, exercise: Exercise, connection: Connection) -> list[Doubt]:
        """Return the reasons why grading, and not the student, may have caused a failure."""
        return []


class SubmittedCode(CodeUnderTest):
    """A hand-in, or one of the course's solutions. It runs in sandboxed child processes."""

    def __init__(
        self,
        course: Course,
        stage: Stage,
        cells: Sequence[Cell],
        files: Files,
        setup: ProcessSetup,
        layout: Sequence[LessonCell],
        *,
        forks: bool = False,
        lesson: Collection[str] = (),
        facts: StageFacts | None = None,
    ) -> None:
        """Read the program, and leave out the lesson's experiments.

        `layout` has the lesson's cells, if answers are found by their place, and `lesson` has the
        digests of its code. With `forks`, each exercise gets a copy of one process.
        """
        self._course, self._stage, self._setup, self.events = course, stage, setup, setup.events
        self._files, self._lesson = files, lesson
        self._alignment = LessonAlignment(layout, cells) if layout else None
        copied = {name: data for name, data in files.items() if name not in setup.linked_files}
        self._whole = program = read_for_stage(course, stage, cells, copied | setup.given_files)
        self.own = student_statements(program, lesson)
        if len(self.own) < len(program.statements):
            # A game's lesson has slow experiments, so keep only what the checks are known to use.
            needed = facts.names if facts and facts.game else program.graph.bound
            program = without_experiments(program, self.own, [*stage.exercise_names, *needed])
        self.reading = Reading(program)
        measure = bool(lesson) and program.may_ask
        self._loaded = LoadedProgram(setup, program, forks=forks, measure=measure)

    def extend_budget(self, seconds: float) -> None:
        self._setup.budget += seconds

    @contextmanager
    def outside_budget(self) -> Iterator[None]:
        spent = self._setup.spent
        yield
        self._setup.spent = spent

    def align_with_lesson(self) -> LessonAlignment | None:
        return self._alignment

    @cached_property
    def _notebook(self) -> NotebookConnection:
        """Return the connection that all test cells share, since each builds on those above."""
        assert self._alignment
        child = EmptyChildConnection(self._setup, self.reading, "written")
        return NotebookConnection(child, self._alignment.steps())

    def connect_for_drawing(self) -> Connection:
        """Return a connection to a process that has matplotlib, and has run none of the hand-in."""
        setup = replace(self._setup, libraries={*self._setup.libraries, "matplotlib"})
        return EmptyChildConnection(setup, Reading(self._whole), "written")

    def connect(self, exercise: Exercise, reading: Reading, lent: LentHelpers | None) -> Connection:
        setup, loaded = self._setup, self._loaded
        if exercise.kind == "cell":
            return self._notebook
        if exercise.kind == "program":
            return EmptyChildConnection(setup, reading, missing.program_state(reading.program))
        if reading.game:
            return WholeGameConnection(setup, reading, exercise.name, lent, loaded.loaded())
        if lent or reading is not self.reading:
            loaded = LoadedProgram(setup, reading.program, lent)
        return ChildConnection(loaded, reading, reading.involved(exercise.name))

    def readings_at_check(self, exercise: Exercise) -> list[Reading]:
        name, names = exercise.name, self._stage.exercise_names
        if exercise.kind != "variable":
            return []
        # A call that the student has retyped or deleted counts if the lesson has it too.
        calls = [s for s in self._whole.statements if calls_check(s, name)]
        texts = [f'check("{name}")', f"check('{name}')", *(call.text for call in calls)]
        if not any(cell_digest(text) in self._lesson for text in texts):
            return []
        return readings_up_to_check(self.reading, self._whole, name, names[names.index(name) + 1 :])

    def readings_with_own_modules(self, reading: Reading) -> list[Reading]:
        program, given = reading.program, self._setup.given_files
        modules = {name: data for name, data in self._files.items() if name in program.modules}
        own = {name: data for name, data in modules.items() if given.get(name, data) != data}
        if not own:
            return []
        changed = read_program(program.cells, {**program.files, **own}).only(program.statements)
        return [replace(reading, program=changed, kind="own_module", name=min(own))]

    def possible_games(self) -> list[Reading]:
        program = self.reading.program
        if not self._loaded.last_load:
            return []
        if found := game_readings(program, set(self.own)):
            return found
        # The game may be under `%%writefile`, to be started with `!python game.py`.
        shown = read_program(map(without_hiding_magic, program.cells), program.files)
        own = student_statements(shown, self._lesson)
        return game_readings(without_experiments(shown, own, []), set(own))

    def explain_unwritten(
        self, exercise: Exercise, state: str, connection: Connection
    ) -> ExerciseResult:
        name, program = exercise.name, self.reading.program
        if exercise.kind == "program":
            return missing.empty_program_result(exercise, program)
        if evidence := missing.syntax_errors(program, [name]).get(name):
            return missing.error_result(exercise, evidence)
        if state != "blank" and (problems := self._load_problems(exercise, connection, [name])):
            last = problems[-1]
            if exercise.kind == "choice":
                last = replace(last, reason=f"{last.reason} Put your choice in quotes.")
            return missing.error_result(exercise, last)
        exercises = self._course.exercise_names
        others = program.written if exercise.kind == "function" else program.answered
        return missing.unwritten_result(exercise, others - exercises, absent=state != "blank")

    def notes(self, exercise: Exercise, connection: Connection) -> list[str]:
        if isinstance(connection, NotebookConnection | EmptyChildConnection):
            return super().notes(exercise, connection)[:_MAX_NOTES]
        errors = missing.syntax_errors(self.reading.program, connection.depends_on())
        notes = [missing.as_note(f"`{n}` has a syntax error in", e) for n, e in errors.items()]
        problems = self._load_problems(exercise, connection, connection.depends_on())
        told = {doubt.place for doubt in self.doubts(exercise, connection)}
        problems = [evidence for evidence in problems if evidence.place not in told]
        notes += [missing.as_note("A line that it may need failed:", e) for e in problems]
        return notes[:_MAX_NOTES]

    def doubts(self, exercise: Exercise, connection: Connection) -> list[Doubt]:
        if isinstance(connection, NotebookConnection | EmptyChildConnection):
            return []
        assert isinstance(connection, ChildConnection)
        passed_in = {name for e in self._stage.exercises for name in e.or_globals if name}
        if not (loaded := connection.loaded()):
            return []
        return unset_name_doubts(connection.reading, loaded, exercise.name, passed_in)

    def _load_problems(
        self, exercise: Exercise, connection: Connection, names: Collection[str]
    ) -> list[Evidence]:
        """Describe the failed statements that would have set one of these names."""
        assert isinstance(connection, ChildConnection)
        limits, found = vars(self._course.limits_for(exercise)), []
        program, loaded = connection.reading.program, connection.loaded()
        for statement, problem in loaded.problems.items() if loaded else ():
            is_game = statement in connection.reading.game and statement.kind != "import"
            if program.graph.direct_effects(statement) & {*names, "*"} and not is_game:
                place, code = program.place_of(statement)
                reason = explain.describe_statement(problem, limits)
                found.append(Evidence(reason=reason, place=place, code=code[:200]))
        return found
