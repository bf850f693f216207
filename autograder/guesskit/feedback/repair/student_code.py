"""Pick the statements that an exercise needs, and remember where each of their lines stands."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from guesskit.course.model import Exercise
from guesskit.feedback.repair.draft import Draft, Line, draft_of, read_lines
from guesskit.feedback.repair.variables import names_in
from guesskit.program.cells import Cell
from guesskit.program.graph import NameGraph
from guesskit.program.program import Program
from guesskit.program.readings import Reading
from guesskit.program.statements import Statement


class Place(NamedTuple):
    """This says where a line of a draft is written: on lines `first` to `last` of a cell."""

    cell: Cell
    statement: Statement
    first: int
    last: int


def statements_for(reading: Reading, exercise: Exercise) -> list[Statement]:
    """Return the statements that an exercise may depend on. A test cell may need any definition."""
    program, graph = reading.program, reading.program.graph
    if exercise.kind == "program":
        return [statement for statement in program.statements if not statement.magic]
    if exercise.kind == "cell":
        return [s for s in program.statements if s.kind != "action" or s.literal]
    names = reading.involved(exercise.name).union(*map(graph.involved, exercise.uses))
    return statements_using(program, names, reading.game)


def statements_using(
    program: Program, names: Collection[str], game: Collection[Statement] = ()
) -> list[Statement]:
    """Return the statements that set or change these names, and those of `game`, as one program.

    A module's statements follow the imports, so that they replace what was imported from it.
    """
    graph = program.graph
    needed = {s for s in graph.affecting(names) if not graph.asks(s)}.union(game)
    # The checks of a solution with other names may need what the lesson imports.
    needed |= {s for s in program.statements if s.kind == "import" and _is_given(s)}
    in_modules = [s for s in graph.statements[len(program.statements) :] if not s.is_main_only]
    imports = [s for s in program.statements if s.kind == "import"] if in_modules else []
    ordered = dict.fromkeys([*imports, *in_modules, *program.statements])
    kept = [statement for statement in ordered if statement in needed and not statement.magic]
    kept = [s for number, s in enumerate(kept) if not _is_replaced(s, kept[number + 1 :])]
    return list(_without_repeated_imports(graph, kept))


def _without_repeated_imports(graph: NameGraph, statements: list[Statement]) -> Iterator[Statement]:
    """Leave out each import that would give its names the values that they already have."""
    imported: dict[str, str] = {}  # Each name has the text of the import that has set it.
    for statement in statements:
        effects = graph.effects(statement)
        text = ast.unparse(statement.node) if statement.kind == "import" else ""
        if "*" in effects:
            imported.clear()
        elif text and all(imported.get(name) == text for name in effects):
            continue
        imported |= dict.fromkeys(effects, text)
        yield statement


def statements_of_others(
    reading: Reading, own: Collection[str], others: Collection[str]
) -> set[Statement]:
    """Return the statements that make the `others` exercises, and what only those need.

    `own` names the exercises that are being repaired.
    """
    graph = reading.program.graph
    found = {s for s in graph.statements if s.binds.intersection(others)} - reading.game
    if reading.game or not graph.bound.issuperset(own):
        return found  # Without a definition to start from, any other statement may be needed.
    theirs = graph.with_dependencies(others) - graph.with_dependencies(own, stop_at=others)
    return found | {s for s in graph.affecting(theirs) if graph.effects(s) <= theirs}


def _is_given(statement: Statement) -> bool:
    """Return whether a statement imports from `guesskit.given`."""
    return any(name.startswith("guesskit.given") for name in statement.names.imports)


def _is_replaced(definition: Statement, later: list[Statement]) -> bool:
    """Return whether a definition is made again before any statement can have used it."""
    for statement in later if definition.kind == "definition" else ():
        if statement.kind == "definition" and statement.binds == definition.binds:
            return True
        if statement.kind == "action" and statement.names.calls:
            break
    return False


class StudentCode:
    """This is a draft of some statements. The origin of each line is its index in `draft`."""

    def __init__(
        self,
        program: Program,
        statements: Iterable[Statement],
        given: Collection[Statement] = (),
        helpers: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        """Read the `statements`. No repair may change a `given` one, or a top-level import.

        `helpers` has right code for other exercises, by name. It replaces the student's, and makes
        up the first `helper_lines` of the draft. `fixed` has the origins of all the lines that may
        not change.
        """
        lines: list[tuple[int, str]] = []
        self.places: dict[int, Place] = {}  # The lines that may change are listed by origin.
        right = [draft_of(text) for text in helpers.values()]
        replaced = {
            names_in(line.text).defines for draft in right for line in draft if not line.depth
        }
        lines += [line[:2] for draft in right for line in draft]
        self.helper_lines = len(lines)
        for statement in statements:
            is_variable = statement.kind == "action"
            if not statement.binds.isdisjoint(helpers if is_variable else replaced):
                continue
            cell = program.cell_of(statement)
            may_change = cell.source and statement.kind != "import" and statement not in given
            for line in read_lines(statement.node, cell.source.split("\n")):
                if may_change:
                    self.places[len(lines)] = Place(cell, statement, line.first, line.last)
                lines.append(line[:2])
        self.draft: Draft = tuple(Line(*line, origin) for origin, line in enumerate(lines))
        self.fixed = frozenset(range(len(lines))).difference(self.places)
