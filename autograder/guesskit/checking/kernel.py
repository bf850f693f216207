"""Grade the namespace of a running notebook, in its own process."""

import inspect
import linecache
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from guesskit.checking import missing
from guesskit.checking.connection import Connection, as_run
from guesskit.course.handout import lesson_digests
from guesskit.course.model import Course, Exercise, Stage
from guesskit.program.cells import Cell
from guesskit.program.experiments import students_own, without_experiments
from guesskit.program.program import Program, read_program
from guesskit.program.readings import Reading
from guesskit.program.statements import read_cell
from guesskit.program.syntax import magic_of
from guesskit.program.whole_games import whole_games
from guesskit.results.records import Doubt, Evidence, ExerciseResult
from guesskit.runtime.magics import Shell
from guesskit.runtime.runner import Ask, Message, Runner

Namespace = dict[str, Any]


def history(namespace: Namespace) -> Program:
    """What a kernel or a script has run, in order."""
    script = "".join(linecache.getlines(str(namespace.get("__file__", ""))))
    ran = [text for text in namespace.get("_ih") or [script] if isinstance(text, str)]
    program = read_program(Cell(number, text) for number, text in enumerate(ran))
    return program.only(s for cell in program.cells for s in read_cell(cell.source)[0])


def _standing(program: Program) -> Program:
    """Without the definitions that have since been replaced."""
    last = {name: s for s in program.statements for name in s.binds if s.kind == "definition"}
    kept = set(last.values())
    return program.only(s for s in program.statements if s.kind != "definition" or s in kept)


class InProcess:
    def __init__(self, namespace: Namespace, names: Collection[str] | None = None) -> None:
        """`names` are those that the exercise depends on. Without them, all may be."""
        self._runner = Runner(namespace, str(Path.cwd()))
        self._names = sorted(names or (name for name in namespace if not name.startswith("_")))

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        self._runner.ask = answer or (lambda question: None)
        return self._runner.handle({**message, "names": self._names})

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        owner = "your cell" if function.startswith("<") else f"the cell that defines {function}"
        if Path(file).is_relative_to(Path.cwd()) and Path(file).is_file():
            owner = Path(file).name
        return f"line {line} of {owner}", linecache.getline(file, line).strip()

    def depends_on(self) -> Collection[str]:
        return self._names

    def close(self) -> None:
        """There is no process to end."""


class WholeGameInProcess(InProcess):
    """It runs in a namespace of its own, so the notebook's variables stay as they are."""

    def __init__(self, reading: Reading, exercise: str) -> None:
        super().__init__({"__name__": "__main__"}, reading.involved(exercise))
        shell = Shell(self._runner.home)
        shell.user_ns["get_ipython"] = lambda: shell
        self._reading = reading

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        if message["op"] == "describe":
            return {"state": "written"}
        # The kernel has written its files and changed its folder already.
        statements = [
            s for s in self._reading.program.statements if magic_of(s.node)[0] in ("", "run")
        ]
        steps = [{"code": s.code, "seconds": message["limits"]["rule_seconds"]} for s in statements]
        return super().request(as_run(message, self._reading, statements, steps, True), answer)

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        return self._reading.program.place(file, line)


class KernelSubject:
    def __init__(
        self,
        course: Course,
        stage: Stage,
        namespace: Namespace,
        saved: Callable[[], Program | None],
    ) -> None:
        """`saved` reads the notebook's file, if it can be found."""
        self._course, self._stage, self._namespace, self._saved = course, stage, namespace, saved

    @cached_property
    def reading(self) -> Reading:
        return Reading(_standing(history(self._namespace)))

    def connect(self, exercise: Exercise, reading: Reading, lent: Sequence[Exercise]) -> InProcess:
        if reading.game:
            return WholeGameInProcess(reading, exercise.name)
        is_known = exercise.name in reading.program.graph.bound
        return InProcess(self._namespace, reading.involved(exercise.name) if is_known else None)

    def whole_games(self) -> list[Reading]:
        """From the saved file: a kernel's history holds every draft, and has lost the cells."""
        program = self._saved() or self.reading.program
        own = students_own(program, lesson_digests(self._course, self._stage))
        return whole_games(without_experiments(program, own, []), own)

    def unwritten(self, exercise: Exercise, state: str, line: Connection) -> ExerciseResult:
        name = exercise.name
        if state == "overwritten":
            reason = (
                f"A line `{name} = ...` has replaced your function with a value. Give that variable"
                " another name, and run the function's cell again."
            )
            return missing.broken(exercise, Evidence(reason=reason))
        others = {n for n, value in self._namespace.items() if inspect.isfunction(value)}
        others -= {name for s in self._course.graded_stages for name in s.exercise_names}
        result = missing.not_written(exercise, others, absent=False)
        if state == "absent" and not result.notes:
            return replace(result, notes=[f"Run the cell that defines `{name}`, then check again."])
        return result

    def notes(self, exercise: Exercise, line: Connection) -> list[str]:
        return []

    def doubts(self, exercise: Exercise, line: Connection) -> list[Doubt]:
        return []
