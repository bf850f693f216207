"""A subject is what is graded: here a file that runs in child processes, or else a kernel."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, replace
from functools import cached_property

from guesskit.checking.backends.cell_by_cell import NotebookConnection
from guesskit.checking.backends.child_process import (
    ChildConnection,
    EmptyChildConnection,
    LoadedProgram,
    ProcessSetup,
    WholeGameConnection,
)
from guesskit.checking.backends.connection import Connection
from guesskit.checking.doubts import unset_names
from guesskit.checking.reference.lender import LentHelpers
from guesskit.course.lessons.cells import cell_digest
from guesskit.course.model import Course, Exercise, Stage, StageFacts
from guesskit.feedback import explain, missing
from guesskit.program.alignment import LessonAlignment
from guesskit.program.cells import Files
from guesskit.program.program import Program, read_program, without_hiding_magic
from guesskit.program.readings import Reading, calls_check, game_readings, readings_up_to_check
from guesskit.program.selection import student_statements, without_experiments
from guesskit.results.records import Doubt, Evidence, ExerciseResult

_MOST_NOTES = 3


class CodeUnderTest(ABC):
    grace: float = 1  # A call is stopped at this many times its limit.
    events: Counter[str]  # They are counted as in `ProcessSetup`.
    reading: Reading  # This is the hand-in, run from the top.

    @abstractmethod
    def connect(
        self, exercise: Exercise, reading: Reading, loan: LentHelpers | None
    ) -> Connection: ...

    @abstractmethod
    def places(self) -> LessonAlignment | None:
        """Match the hand-in's cells with the lesson's, if they are needed and can be read."""

    @abstractmethod
    def whole_games(self) -> list[Reading]:
        """Return the readings that may be the stage's game when no function has the game's name."""

    @abstractmethod
    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        """Return the result for a function that is "absent", "blank" or "overwritten"."""

    def excuse(self, seconds: float) -> None:  # noqa: B027
        """Exclude `seconds` of processor time from the subject's time budget, if there is one."""

    def where_checked(self, exercise: Exercise) -> list[Reading]:
        """Return the student's program, cut off where the lesson checks this variable.

        A variable that is right there earns its points, even if a later cell changes it.
        """
        return []

    def with_own_modules(self, reading: Reading) -> list[Reading]:
        """Return the reading with the student's changed copies of given modules, if it has any."""
        return []

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
        """Say what else went wrong in the code that a failed exercise depends on."""
        return line.notes if isinstance(line, NotebookConnection) else []

    def doubts(self, exercise: Exercise, line: Connection) -> list[Doubt]:
        """Say why a failure may be grading's doing, and not the student's."""
        return []


class SubmittedCode(CodeUnderTest):
    def __init__(
        self,
        course: Course,
        stage: Stage,
        program: Program,
        lesson: Collection[str],
        setup: ProcessSetup,
        own_modules: Files,
        places: LessonAlignment | None,
        forks: bool,
        facts: StageFacts,
        grace: float,
    ) -> None:
        """`lesson` has the digests of the lesson's own code."""
        self._course, self._stage, self._setup, self.grace = course, stage, setup, grace
        self._places, self._lesson, self._own_modules = places, lesson, own_modules
        self._whole, self.events = program, setup.events
        self.own = student_statements(program, lesson)
        if len(self.own) < len(program.statements):
            # A game's lesson plays and draws much. Any other's names are all there for the checks.
            asked = facts.names if facts.game else program.graph.bound
            program = without_experiments(program, self.own, [*stage.exercise_names, *asked])
        self.reading = Reading(program)
        self._host = LoadedProgram(
            setup, program, forks=forks, measure=bool(lesson) and program.may_ask
        )

    def excuse(self, seconds: float) -> None:
        self._setup.budget += seconds

    def places(self) -> LessonAlignment | None:
        return self._places

    @cached_property
    def _in_order(self) -> NotebookConnection:
        assert self._places
        return NotebookConnection(
            EmptyChildConnection(self._setup, self.reading, "written"), self._places.steps()
        )

    def connect(self, exercise: Exercise, reading: Reading, loan: LentHelpers | None) -> Connection:
        if exercise.kind == "cell":
            return self._in_order
        if exercise.kind == "program":
            return EmptyChildConnection(
                self._setup, reading, missing.program_state(reading.program)
            )
        if reading.game:
            return WholeGameConnection(
                self._setup, reading, exercise.name, loan, self._host.loaded()
            )
        is_plain = reading is self.reading and not loan
        host = self._host if is_plain else LoadedProgram(self._setup, reading.program, loan)
        return ChildConnection(host, reading, reading.involved(exercise.name))

    def where_checked(self, exercise: Exercise) -> list[Reading]:
        name, names = exercise.name, self._stage.exercise_names
        if exercise.kind != "variable":
            return []
        # A call that the student has retyped or deleted counts if the lesson has it too.
        calls = [s for s in self._whole.statements if calls_check(s, name)]
        texts = [f'check("{name}")', f"check('{name}')", *(call.text for call in calls)]
        if not any(cell_digest(text) in self._lesson for text in texts):
            return []
        return readings_up_to_check(self.reading, self._whole, name, names[names.index(name) + 1 :])

    def with_own_modules(self, reading: Reading) -> list[Reading]:
        program = reading.program
        own = {n: data for n, data in self._own_modules.items() if n in program.modules}
        if not own:
            return []
        changed = read_program(program.cells, {**program.files, **own}).only(program.statements)
        return [replace(reading, program=changed, kind="own_module", name=min(own))]

    def whole_games(self) -> list[Reading]:
        program = self.reading.program
        if not self._host.last_load:
            return []
        if found := game_readings(program, set(self.own)):
            return found
        shown = read_program(
            map(without_hiding_magic, program.cells), program.files
        )  # for `!python game.py`
        own = student_statements(shown, self._lesson)
        return game_readings(without_experiments(shown, own, []), set(own))

    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        name, program = exercise.name, self.reading.program
        if exercise.kind == "program":
            return missing.no_program(exercise, program)
        if evidence := missing.syntax_errors(program, [name]).get(name):
            return missing.broken(exercise, evidence)
        if state != "blank" and (problems := self._load_problems(exercise, line, [name])):
            quotes = " Put your choice in quotes." * (exercise.kind == "choice")
            last = problems[-1]
            return missing.broken(exercise, replace(last, reason=last.reason + quotes))
        exercises = {name for s in self._course.graded_stages for name in s.exercise_names}
        others = program.written if exercise.kind == "function" else program.answered
        return missing.not_written(exercise, others - exercises, absent=state != "blank")

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
        if isinstance(line, NotebookConnection | EmptyChildConnection):
            return super().notes(exercise, line)[:_MOST_NOTES]
        errors = missing.syntax_errors(self.reading.program, line.depends_on())
        notes = [
            missing.as_note(f"`{name}` has a syntax error in", e) for name, e in errors.items()
        ]
        problems = self._load_problems(exercise, line, line.depends_on())
        told = {doubt.place for doubt in self.doubts(exercise, line)}
        problems = [evidence for evidence in problems if evidence.place not in told]
        notes += [missing.as_note("A line that it may need failed:", e) for e in problems]
        return notes[:_MOST_NOTES]

    def doubts(self, exercise: Exercise, line: Connection) -> list[Doubt]:
        if not isinstance(line, ChildConnection) or isinstance(line, EmptyChildConnection):
            return []
        passed_in = {name for e in self._stage.exercises for name in e.or_globals if name}
        loaded = line.loaded()
        return unset_names(line.reading, loaded, exercise.name, passed_in) if loaded else []

    def _load_problems(
        self, exercise: Exercise, line: Connection, names: Collection[str]
    ) -> list[Evidence]:
        """Describe the failed statements that would have set one of these names."""
        assert isinstance(line, ChildConnection)
        limits, found = asdict(self._course.limits_for(exercise)), []
        program, loaded = line.reading.program, line.loaded()
        for statement, problem in loaded.problems.items() if loaded else ():
            if program.graph.direct_effects(statement).isdisjoint({*names, "*"}) or (
                statement in line.reading.game and statement.kind != "import"
            ):
                continue
            place, code = program.place_of(statement)
            try:
                reason = explain.about_statement(problem, limits)
            except (LookupError, TypeError, ValueError, AttributeError):  # the child made it up
                reason = explain.describe({"kind": "garbled"}, limits)
            found.append(Evidence(reason=reason, place=place, code=code[:200]))
        return found
