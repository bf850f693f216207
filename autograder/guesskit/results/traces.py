"""One run of a student's code, step by step."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Function:
    name: str
    place: str  # of its first line
    first: int  # that line's number
    lines: list[str]


@dataclass(frozen=True)
class Step:
    """A line that is about to run; or one that has returned, or raised."""

    function: int  # its place among the trace's
    call: int  # the same for all the steps of one call
    line: int
    changed: dict[str, str]  # the variables that differ from the call's last step
    output: int  # how many pieces there are so far
    skipped: bool = False  # steps before this one are left out
    returns: str | None = None
    raises: str | None = None


@dataclass(frozen=True)
class Trace:
    functions: list[Function]
    steps: list[Step]
    output: list[list[str]]  # each piece: what was printed, and perhaps what was then typed

    @property
    def start(self) -> int:
        """The step to open at: an error that ends it, or else the last entry of a game."""
        if self.steps[-1].raises:
            return min(i for i in range(len(self.steps)) if all(s.raises for s in self.steps[i:]))
        entries = [place for place, piece in enumerate(self.output) if piece[1:]]
        after = (i for i, step in enumerate(self.steps) if entries and step.output > entries[-1])
        return next(after, 0)

    def code(self, step: Step) -> str:
        function = self.functions[step.function]
        return "".join(function.lines[step.line - function.first :][:1]).strip()


def trace_from_dict(data: dict[str, Any]) -> Trace:
    functions = [Function(**function) for function in data["functions"]]
    return Trace(functions, [Step(**step) for step in data["steps"]], data["output"])
