"""The checks' end of a line to student code. This kind runs it in the student's own kernel."""

import linecache
from collections.abc import Collection
from typing import Any, Protocol

from guesskit.runtime.runner import Ask, Message, Runner
from guesskit.runtime.state import reachable_names


class Lost(Exception):
    """The process that ran student code is gone. `problem` says how."""

    def __init__(self, problem: Message) -> None:
        self.problem = problem


class Connection(Protocol):
    def request(self, message: Message, answer: Ask | None = None) -> Message:
        """Send a request. `answer` takes the questions of an interactive game."""

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        """Where a line of a traceback is for the student, and its text."""

    def depends_on(self) -> Collection[str]:
        """The global names that the exercise may use."""

    def close(self) -> object: ...


class InProcess:
    def __init__(self, namespace: dict[str, Any], exercise: str) -> None:
        self._runner, self._exercise = Runner(namespace), exercise

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        self._runner.ask = answer or (lambda question: None)
        return self._runner.handle(message)

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        owner = "your cell" if function.startswith("<") else f"the cell that defines {function}"
        return f"line {line} of {owner}", linecache.getline(file, line).strip()

    def depends_on(self) -> Collection[str]:
        return reachable_names(self._runner.namespace, self._exercise)

    def close(self) -> None:
        """There is no process to end."""
