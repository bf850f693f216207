"""Define the connection through which a check reaches student code, wherever that code runs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from guesskit.course.model import Exercise
from guesskit.program.alignment import CellToRun
from guesskit.program.program import Program, read_program
from guesskit.program.readings import Reading
from guesskit.program.selection import statements_to_rerun
from guesskit.program.statements import Statement
from guesskit.results.records import Doubt
from guesskit.runtime.protocol import (
    Answerer,
    CellReply,
    CodeStep,
    Definition,
    PlayProgram,
    Problem,
    R,
    Request,
    RunLimits,
)


class ProcessLost(Exception):
    """The process that ran student code is gone. `problem` says why."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


@dataclass
class TestCellReply(CellReply):
    """This is a test cell's reply, with what is known of the cells that ran before it."""

    after_hidden: bool = False  # A hidden cell has run in the process, so its output is hidden.
    doubt: Doubt | None = None
    steps: Sequence[CellToRun] = ()  # The notebook has these cells, in the order in which they run.


@dataclass
class RunTestCell(Request[TestCellReply]):
    """Run a notebook up to an exercise's test cell. A `NotebookConnection` does so cell by cell."""

    exercise: str
    code: str | None  # This code runs in place of the test cell's own.
    hidden: bool
    given_modules: list[str] | None  # If this is None, the test is not watched for cheating.


class Connection(ABC):
    """A connection carries the requests of one exercise's checks to student code."""

    _program: Program = read_program([])
    _names: Collection[str] = ()

    @abstractmethod
    def request(self, request: Request[R], answer: Answerer | None = None) -> R:
        """Send a request and return its reply. `answer` answers any questions before it."""

    def describe(self, exercise: Exercise, limits: RunLimits) -> Definition:
        """Say whether the student has written the exercise."""
        return Definition("written")

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        """Return where the student finds a line of a traceback, and the line's text."""
        return self._program.place(file, line)

    def program(self) -> Program:
        """Return the code that is being checked."""
        return self._program

    def depends_on(self) -> Collection[str]:
        """Return the global names that the exercise may use."""
        return self._names

    def close(self) -> None:  # noqa: B027
        """End any process that only this exercise uses."""

    def _add_code(self, request: Request[Any]) -> None:
        """Add to a request the exercise's names, and any of the program's code that it must run."""
        request.names = list(self._names)
        if request.reread:
            statements = statements_to_rerun(self._program, request.reread, self._names)
            effects = self._program.graph.effects
            request.rerun = [CodeStep(s.code, binds=sorted(effects(s))) for s in statements]
        elif isinstance(request, PlayProgram):
            request.steps = [CodeStep(statement.code) for statement in self._program.statements]


def game_step(reading: Reading, statement: Statement, seconds: float) -> CodeStep:
    """Return the step that runs one statement of a program that is played as a game."""
    asks = reading.program.graph.asks(statement)
    return CodeStep(statement.code, seconds, asks=asks, in_game=statement in reading.game)
