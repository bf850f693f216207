"""What is being graded. This kind is a file, run in child processes; `kernel.py` has the other."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any, Protocol

from guesskit.checking import explain, missing
from guesskit.checking.connection import Connection
from guesskit.checking.doubts import unset_names
from guesskit.checking.host import Host, Lending, Setup
from guesskit.checking.lender import Lender
from guesskit.checking.remote import InChild, WholeGameInChild
from guesskit.course.model import Course, Exercise, Stage
from guesskit.program.experiments import students_own, without_experiments
from guesskit.program.program import Program, read_program, unhidden
from guesskit.program.readings import Reading
from guesskit.program.whole_games import whole_games
from guesskit.results.records import Doubt, Evidence, ExerciseResult

_MOST_NOTES = 3


class Subject(Protocol):
    @property
    def reading(self) -> Reading:
        """The hand-in, run from the top."""

    def connect(
        self, exercise: Exercise, reading: Reading, lent: Sequence[Exercise]
    ) -> Connection: ...

    def whole_games(self) -> list[Reading]:
        """What may be the stage's game, if no function of its name is."""

    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        """The result for a function that is "absent", "blank" or "overwritten"."""

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
        """What else went wrong in the code that a failed exercise depends on."""

    def doubts(self, exercise: Exercise, line: Connection) -> list[Doubt]:
        """Why its failure may be grading's doing, and not the student's."""


class FileSubject:
    def __init__(
        self,
        course: Course,
        stage: Stage,
        program: Program,
        lesson: Collection[str],
        setup: Setup,
        lender: Lender | None,
        forks: bool,
    ) -> None:
        """`lesson` has the digests of the lesson's own code."""
        self._course, self._stage, self._setup, self._lender = course, stage, setup, lender
        self._lesson = lesson
        self.own = students_own(program, lesson)
        if len(self.own) < len(program.statements):
            program = without_experiments(program, self.own, stage.exercise_names)
        self.reading = Reading(program)
        self._host = Host(
            setup, self.reading.program, forks=forks, measure=bool(lesson) and program.may_ask
        )

    def connect(self, exercise: Exercise, reading: Reading, lent: Sequence[Exercise]) -> InChild:
        forms = {helper.name: {"or_globals": helper.or_globals} for helper in lent}

        def answer(question: dict[str, Any]) -> bytes | None:
            if self._lender is None or str(question["helper"]) not in forms:
                return None
            return self._lender.answer(question, self._course.limits_for(exercise).call_seconds)

        lending = Lending(forms, answer) if lent else None
        if reading.game:
            first = self._host.loaded()
            return WholeGameInChild(self._setup, reading, exercise.name, lending, first)
        is_plain = reading is self.reading and not lent
        host = self._host if is_plain else Host(self._setup, reading.program, lending)
        return InChild(host, reading, exercise.name)

    def whole_games(self) -> list[Reading]:
        program = self.reading.program
        if not self._host.last_load:
            return []
        if found := whole_games(program, set(self.own)):
            return found
        shown = read_program(map(unhidden, program.cells), program.files)  # for `!python game.py`
        own = students_own(shown, self._lesson)
        return whole_games(without_experiments(shown, own, []), set(own))

    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        name, program = exercise.name, self.reading.program
        if evidence := missing.syntax_errors(program, [name]).get(name):
            return missing.broken(exercise, evidence)
        if state != "blank" and (problems := self._load_problems(exercise, line, [name])):
            return missing.broken(exercise, problems[-1])
        exercises = {name for s in self._course.graded_stages for name in s.exercise_names}
        return missing.not_written(exercise, program.written - exercises, absent=state != "blank")

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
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
        assert isinstance(line, InChild)
        passed_in = {name for e in self._stage.exercises for name in e.or_globals if name}
        loaded = line.loaded()
        return unset_names(line.reading, loaded, exercise.name, passed_in) if loaded else []

    def _load_problems(
        self, exercise: Exercise, line: Connection, names: Collection[str]
    ) -> list[Evidence]:
        """Of the statements that would have set one of these names."""
        assert isinstance(line, InChild)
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
