"""What is being graded: a file, run in child processes, or the namespace of a running notebook."""

import inspect
from collections.abc import Sequence
from dataclasses import asdict, replace
from types import CodeType
from typing import Any, Protocol

from guesskit.checking import explain, missing
from guesskit.checking.connection import Connection, InProcess
from guesskit.checking.lender import Lender
from guesskit.checking.remote import InChild, Lending, Setup
from guesskit.course.given import module_name
from guesskit.course.model import Course, Exercise, Stage
from guesskit.program.cells import Cell
from guesskit.program.program import Slicer, for_stage
from guesskit.results.records import Evidence, ExerciseResult
from guesskit.sandbox.processes import Processes

_MOST_NOTES = 3


class Subject(Protocol):
    def connect(self, exercise: Exercise, lent: Sequence[Exercise] = ()) -> Connection: ...

    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        """The result for a function that is "absent", "blank" or "overwritten"."""

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
        """What else went wrong in the code that a failed exercise depends on."""


class FileSubject:
    def __init__(
        self,
        course: Course,
        stage: Stage,
        cells: Sequence[Cell],
        given: CodeType,
        processes: Processes,
        lender: Lender | None,
    ) -> None:
        self._exercises = {name for s in course.graded_stages for name in s.exercise_names}
        self._program = for_stage(course, stage, cells)
        self._slicer = Slicer(self._program)
        self._setup = Setup(self._program, module_name(stage), given)
        self._course, self._processes, self._lender = course, processes, lender

    def connect(self, exercise: Exercise, lent: Sequence[Exercise] = ()) -> InChild:
        forms = {helper.name: {"or_globals": helper.or_globals} for helper in lent}

        def answer(question: dict[str, Any]) -> bytes | None:
            if self._lender is None or str(question["helper"]) not in forms:
                return None
            return self._lender.answer(question, limits.call_seconds)

        needed, limits = self._slicer.slice(exercise.name), self._course.limits_for(exercise)
        lending = Lending(forms, answer) if lent else None
        return InChild(self._processes, self._setup, exercise.name, needed, asdict(limits), lending)

    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        name = exercise.name
        if evidence := missing.syntax_errors(self._program, [name]).get(name):
            return missing.broken(exercise, evidence)
        if state != "blank" and (problems := self._load_problems(exercise, line)):
            return missing.broken(exercise, problems[-1])
        others = self._program.written - self._exercises
        return missing.not_written(exercise, others, absent=state != "blank")

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
        errors = missing.syntax_errors(self._program, line.depends_on())
        notes = [
            missing.as_note(f"`{name}` has a syntax error in", e) for name, e in errors.items()
        ]
        problems = self._load_problems(exercise, line)
        notes += [missing.as_note("A line that it may need failed:", e) for e in problems]
        return notes[:_MOST_NOTES]

    def _load_problems(self, exercise: Exercise, line: Connection) -> list[Evidence]:
        assert isinstance(line, InChild)
        limits = asdict(self._course.limits_for(exercise))
        found = []
        for statement, problem in line.load_problems.items():
            place, code = self._program.place(statement.code.co_filename, statement.line)
            try:
                reason = explain.describe(problem, limits)
            except (LookupError, TypeError, ValueError, AttributeError):  # the child made it up
                reason = explain.describe({"kind": "garbled"}, limits)
            found.append(Evidence(reason=reason, place=place, code=code[:200]))
        return found


class KernelSubject:
    def __init__(self, course: Course, namespace: dict[str, Any]) -> None:
        self._exercises = {name for s in course.graded_stages for name in s.exercise_names}
        self._namespace = namespace

    def connect(self, exercise: Exercise, lent: Sequence[Exercise] = ()) -> InProcess:
        return InProcess(self._namespace, exercise.name)

    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        name = exercise.name
        if state == "overwritten":
            reason = (
                f"A line `{name} = ...` has replaced your function with a value. Give that variable"
                " another name, and run the function's cell again."
            )
            return missing.broken(exercise, Evidence(reason=reason))
        others = [n for n, value in self._namespace.items() if inspect.isfunction(value)]
        result = missing.not_written(exercise, set(others) - self._exercises, absent=False)
        if state == "absent" and not result.notes:
            return replace(result, notes=[f"Run the cell that defines `{name}`, then check again."])
        return result

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
        return []
