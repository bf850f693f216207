"""Where a game may be, in a program that has no function of the game's name."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations, groupby, islice

from guesskit.program.cells import Cell
from guesskit.program.names import Function
from guesskit.program.program import Program
from guesskit.program.readings import Reading, is_bare_call
from guesskit.program.statements import Statement, read_cell

_MOST_GAMES = 8
_CHANCE = {"random", "secrets", "numpy"}
_LONGEST_EXPERIMENT = 20  # lines


def whole_games(program: Program, own: Collection[Statement]) -> list[Reading]:
    """The likeliest first: all of it, each cell that asks for input, each function that does."""
    graph = program.graph
    asking = [s for s in program.statements if s in own and graph.asks(s)]
    cells = [list(group) for _, group in groupby(asking, program.cell_of)]
    parts = [asking, *(_with_what_it_needs(program, part, asking) for part in reversed(cells))]
    calls = [s for s in asking if is_bare_call(s)]
    parts += [[call] for call in reversed(calls)] if len(calls) > 1 else []
    found = [_from_statements(program, part) for part in dict.fromkeys(map(tuple, parts)) if part]
    return [*found, *islice(_from_functions(program, own), _MOST_GAMES)][:_MOST_GAMES]


def is_experiment(reading: Reading) -> bool:
    """Whether it is short and draws nothing by chance, like a first try of `input()`."""
    graph, reached = reading.program.graph, reading.involved("")
    parts = {s for s in graph.affecting(reached) if s.kind != "import"} | reading.game
    imports = {
        name for s in graph.affecting(reached) for name in s.names.imports if s.binds & reached
    }
    draws = any(name.partition(".")[0] in _CHANCE for name in imports | reached)
    code = re.sub(r'(?s)""".*?"""|#[^\n]*', "", "\n".join(s.text for s in parts))
    return not draws and sum(bool(line.strip()) for line in code.split("\n")) <= _LONGEST_EXPERIMENT


def are_unrelated(one: Reading, other: Reading) -> bool:
    """Whether each asks for input through code that the other never runs."""

    def asking(reading: Reading) -> set[object]:
        graph = reading.program.graph
        called = set[str]().union(*map(graph.called_by, reading.game))
        functions = filter(graph.function_asks, called & reading.program.functions)
        return {*functions, *(s for s in reading.game if "input" in s.names.calls)}

    return bool(asking(one) - asking(other) and asking(other) - asking(one))


def may_hold_two_games(program: Program) -> bool:
    games = [g for g in whole_games(program, set(program.statements)) if not is_experiment(g)]
    return any(are_unrelated(*pair) for pair in combinations(games, 2))


def _with_what_it_needs(
    program: Program, part: list[Statement], asking: list[Statement]
) -> list[Statement]:
    """With the earlier questions whose answers it uses, such as the player's name."""
    graph, cell = program.graph, program.cell_of(part[0])
    here = [s for s in program.statements if program.cell_of(s) is cell]
    quiet = [s for s in program.statements if s in here or s not in asking]
    missing = graph.reached(set[str]().union(*map(graph.reads, here)))
    missing -= set[str]().union(*map(graph.effects, quiet))
    return [s for s in asking[: asking.index(part[0])] if graph.effects(s) & missing] + part


def _from_statements(program: Program, asking: Collection[Statement]) -> Reading:
    """Up to the cell of the last of these, and then what goes on from their results."""
    graph, cells = program.graph, {program.cell_of(s) for s in asking}
    statements = [s for s in program.statements if s in asking or not graph.asks(s)]
    end = max(i for i, s in enumerate(statements) if program.cell_of(s) in cells) + 1
    steps, later = statements[:end], statements[end:]
    game = {s for s in steps if program.cell_of(s) in cells}
    results = set[str]().union(*map(graph.effects, asking))
    ending = [s for s in later if s.kind == "action" and s.names.reads & results]
    # What only a later cell defines was run before the game, or the game would not have worked.
    needed = graph.reached(set[str]().union(*map(graph.reads, game)))
    needed -= set[str]().union(*map(graph.effects, steps))
    early = [s for s in later if s not in ending and s.binds & needed]
    first = next(s for s in steps if s in asking)
    start = next(i for i, s in enumerate(steps) if program.cell_of(s) in cells)
    ordered = program.only([*steps[:start], *early, *steps[start:], *ending])
    call = first.text.strip() if len(asking) == 1 and is_bare_call(first) else ""
    return Reading(ordered, "game", program.place_of(first), call[:80], frozenset(game))


def _from_functions(program: Program, own: Collection[Statement]) -> Iterator[Reading]:
    graph = program.graph
    mine = [s for s in graph.statements if s in own or program.cell_of(s).file]
    found = [(s, f) for s in reversed(mine) for f in _callable_alone(s)]
    found = [(s, f) for s, f in found if graph.function_asks(f.name)]

    def callers(function: Function) -> int:
        return sum(function.name in graph.called_from([other.name]) for _, other in found)

    quiet = [s for s in program.statements if not graph.asks(s)]
    for statement, function in sorted(found, key=lambda pair: callers(pair[1])):
        call = f"{function.owner}().{function.name}()" if function.owner else f"{function.name}()"
        steps = _starting(call, function, program.cell_of(statement))
        place = program.place(statement.code.co_filename, function.line)
        yield Reading(program.only(quiet + steps), "game", place, call, frozenset(steps))


def _callable_alone(statement: Statement) -> Iterable[Function]:
    functions = statement.names.functions
    needs_settings = {f.owner for f in functions if f.name == "__init__" and f.needs_arguments}
    for function in functions:
        is_reachable = (function.owner or function.name) in statement.binds - needs_settings
        if is_reachable and not function.needs_arguments and not function.name.startswith("__"):
            yield function


def _starting(call: str, function: Function, cell: Cell) -> list[Statement]:
    """The statements of a call that the student did not write."""
    module = cell.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    first = f"from {module} import {function.owner or function.name}\n" if module else ""
    return read_cell(first + "await " * function.is_async + call)[0]
