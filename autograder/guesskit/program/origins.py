"""How a name came by its value. Two runs that agree on this agree on the value, chance aside."""

from functools import cache

from guesskit.program.program import Program
from guesskit.program.statements import Statement


class Origins:
    def __init__(self, program: Program) -> None:
        self._graph = program.graph
        # A game that was played leaves its variables behind, and the checks start it afresh.
        self._statements = [s for s in program.statements if s.binds or not self._graph.asks(s)]
        self._before = cache(self._origin)

    def of(self, name: str) -> int:
        """A digest of the statements that made its value, and of the values that they read."""
        return self._before(name, len(self._statements))

    def _origin(self, name: str, end: int) -> int:
        steps: list[object] = []
        for position in reversed(range(end)):
            statement = self._statements[position]
            if name in self._graph.effects(statement):
                inputs = [self._before(read, position) for read in self._inputs(statement, name)]
                steps.append((statement.meaning, *inputs))
                if name in statement.binds and name not in statement.names.reads:
                    break
        return hash(tuple(dict.fromkeys(steps)))  # to run a cell again is to change nothing

    def _inputs(self, statement: Statement, name: str) -> list[str]:
        return sorted((statement.names.reads | self._graph.called_by(statement)) - {name})
