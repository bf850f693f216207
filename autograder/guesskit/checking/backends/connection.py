"""The checks' end of a line to student code."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from guesskit.program.program import Program, read_program
from guesskit.program.readings import Reading
from guesskit.program.selection import statements_to_rerun
from guesskit.program.statements import Statement
from guesskit.runtime.runner import Ask, Message


class ProcessLost(Exception):
    """The process that ran student code is gone. `problem` says how."""

    def __init__(self, problem: Message) -> None:
        self.problem = problem


class Connection(ABC):
    @abstractmethod
    def request(self, message: Message, answer: Ask | None = None) -> Message:
        """Send a request. `answer` takes the questions of an interactive game."""

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        """Return where a line of a traceback is for the student, and its text."""
        return self.program().place(file, line)

    def program(self) -> Program:
        """Return the code that is being tried."""
        return read_program([])

    def depends_on(self) -> Collection[str]:
        """Return the global names that the exercise may use."""
        return ()

    def close(self) -> None:  # noqa: B027
        """End any process that only this exercise uses."""


def as_run(
    message: Message,
    reading: Reading,
    statements: Sequence[Statement],
    steps: Sequence[Message],
    afresh: bool,
) -> Message:
    """Turn a "play" request into a "run" request for `statements`. Leave others unchanged.

    Each step is marked with whether its statement asks for input and is part of the game.
    """
    if message["op"] != "play":
        return message
    marked = [
        {**step, "asks": reading.program.graph.asks(s), "in_game": s in reading.game}
        for s, step in zip(statements, steps, strict=True)
    ]
    return {**message, "op": "run", "steps": marked, "afresh": afresh}


def with_steps(message: Message, line: Connection) -> Message:
    """Add the code that a request needs: the whole program, or what must read a file again."""
    if files := message.get("reread"):
        program = line.program()
        statements = statements_to_rerun(program, files, line.depends_on())
        names = set[str]().union(*map(program.graph.effects, statements))
        return {**message, "reread": [[statement.code for statement in statements], sorted(names)]}
    if message["op"] != "program":
        return message
    return {**message, "steps": [statement.code for statement in line.program().statements]}
