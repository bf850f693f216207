"""Find other ways to run a hand-in than from the top. Each way is called a reading.

They are tried only for an exercise that fails from the top. Some leave statements out or reorder
them. Others take a part of the program as the game, when no function has the game's name.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, groupby, islice

from guesskit.program.cells import Cell
from guesskit.program.names import BUILT_IN, FunctionInfo
from guesskit.program.program import Program, place_in, read_program, without_hiding_magic
from guesskit.program.statements import Statement, read_cell

_MAX_DEFINITIONS = 8
_MAX_GAMES = 8
_RANDOM_MODULES = {"random", "secrets", "numpy"}
_LONGEST_EXPERIMENT = 20  # lines


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to run a hand-in."""

    program: Program  # the statements to run, in order
    kind: str = "from_the_top"  # or "game", or the doubt to raise if this reading earns more
    place: tuple[str, str] = ("", "")  # the line concerned, and its text
    name: str = ""  # the name that is defined twice, or the call that starts the game
    game: frozenset[Statement] = frozenset()  # the statements that are played as the game

    def involved(self, exercise: str) -> frozenset[str]:
        """Return the global names that the exercise may depend on."""
        graph = self.program.graph
        if not self.game:
            return graph.involved(exercise)
        parts = self.game.union(s for s in graph.statements if self.program.cell_of(s).file)
        used = (graph.reads(s) | graph.effects(s) for s in parts if s.kind == "action")
        return frozenset(
            graph.with_dependencies(set[str]().union(*used, *map(graph.called_by, self.game)))
        )


def without_leftover_calls(reading: Reading, exercise: str) -> Reading | None:
    """Leave out top-level calls that ask for input and may change what the exercise uses.

    Such a call stops at its first `input()`, and may leave things half done. Return None if there
    is no such call.
    """
    program = reading.program
    calls = {s for s in program.graph.affecting(reading.involved(exercise)) if is_bare_call(s)}
    if reading.game or not (calls := set(filter(program.graph.asks, calls))):
        return None
    return replace(reading, program=program.only(s for s in program.statements if s not in calls))


def calls_check(statement: Statement, name: str) -> bool:
    """Return whether the statement calls `check` for exercise `name`, or with no arguments."""
    match statement.node:
        case ast.Expr(ast.Call(ast.Name("check") | ast.Attribute(attr="check"), arguments)):
            return not arguments or name in (getattr(one, "value", None) for one in arguments)
    return False


def readings_up_to_check(
    reading: Reading, whole: Program, name: str, later: list[str]
) -> list[Reading]:
    """Return the reading cut off at the first, and at the last, call of `check` on `name`.

    `whole` is the program with those calls still in it. If the student has deleted the call, its
    place is before the answer to one of the `later` exercises.
    """
    statements = whole.statements
    start = next((i for i, s in enumerate(statements) if name in s.binds), len(statements))
    after = list(enumerate(statements))[start:]
    ends = [i for i, statement in after if calls_check(statement, name)]
    if not ends:
        cells = [whole.cell_of(s) for _, s in after if s.binds.intersection(later)]
        ends = [i for i, s in after if cells and whole.cell_of(s) is cells[0]][:1]
    kept = set(reading.program.statements)
    parts = [[s for s in statements[:end] if s in kept] for end in sorted({*ends[:1], *ends[-1:]})]
    return [
        Reading(reading.program.only(part))
        for part in parts
        if len(part) < len(reading.program.statements)
    ]


def is_bare_call(statement: Statement) -> bool:
    """Return whether a statement is an expression on its own, such as `play()`."""
    return isinstance(statement.node, ast.Expr) and not statement.magic


def other_readings(reading: Reading, exercise: str) -> Iterator[Reading]:
    """Yield other ways to run the hand-in that may change an exercise, the likeliest first."""
    program, involved = reading.program, reading.involved(exercise)
    affecting = program.graph.affecting(involved)
    relevant = [s for s in program.statements if s in affecting]
    yield from _in_run_order(reading, relevant)
    # A game's own variables change as it is played. That does not redefine them.
    candidates = [s for s in relevant if not (s in reading.game and s.kind == "action")]
    yield from list(_with_other_definitions(reading, candidates, involved))[:_MAX_DEFINITIONS]
    yield from _without_side_effects(reading, candidates, involved)
    yield from _with_hidden_code(reading, involved)


def _without_side_effects(
    reading: Reading, relevant: list[Statement], involved: Collection[str]
) -> Iterator[Reading]:
    """Yield the program without some top-level statements that may harm the exercise.

    The first leaves out those that seem unrelated. The others also leave out those that hide a
    built-in name, or those that change a value which the exercise uses.
    """
    program = reading.program
    actions = [s for s in program.statements if s.kind == "action" and s not in reading.game]
    hiding = [s for s in actions if s.binds & BUILT_IN.intersection(involved)]
    changing = [s for s in actions if s in relevant and s.binds.isdisjoint(involved)]
    unrelated = [s for s in actions if s not in relevant and (s.names.calls or s.names.changes)]
    for suspects in (unrelated, hiding, changing):
        if suspects:
            left_out = {*suspects, *unrelated}
            kept = program.only(s for s in program.statements if s not in left_out)
            place = program.place_of(suspects[-1])
            yield replace(reading, program=kept, kind="side_effect", place=place)


def _in_run_order(reading: Reading, relevant: list[Statement]) -> Iterator[Reading]:
    """Yield the program in the order of the cells' execution counts, if that order matters."""
    program = reading.program

    def count(statement: Statement) -> int:
        return program.cell_of(statement).count or 0

    ran = sorted(relevant, key=count)
    moved = [one for one, other in zip(ran, relevant, strict=True) if one is not other]
    if moved and not reading.game:
        ordered = program.only(sorted(program.statements, key=count))
        yield Reading(ordered, "run_order", program.place_of(moved[-1]))


def _with_other_definitions(
    reading: Reading, relevant: list[Statement], involved: Collection[str]
) -> Iterator[Reading]:
    """Yield the program once for each earlier definition of a name, without the later ones."""
    program = reading.program
    for position, earlier in reversed(list(enumerate(relevant))):
        for name in sorted(earlier.binds.intersection(involved) - {"*"}):
            later = [s for s in relevant[position + 1 :] if _may_bind(program, s, name)]
            if later and not _imports_given(later[-1]) and later[-1].meaning != earlier.meaning:
                kept = program.only(s for s in program.statements if s is earlier or s not in later)
                place = program.place_of(earlier)
                yield replace(reading, program=kept, kind="defined_twice", place=place, name=name)
                break


def _imports_given(statement: Statement) -> bool:
    """Return whether a statement imports from `guesskit.given`, whose values are always right."""
    return any(name.startswith("guesskit.given.") for name in statement.names.imports)


def _may_bind(program: Program, statement: Statement, name: str) -> bool:
    return name in statement.binds or "*" in program.graph.effects(statement)


def _with_hidden_code(reading: Reading, involved: Collection[str]) -> Iterator[Reading]:
    """Yield the program with the code under `%%writefile` and `%%timeit` run as plain cells."""
    program = reading.program
    for cell in program.cells if not reading.game else ():
        shown = without_hiding_magic(cell)
        if shown is not cell and read_program([shown]).graph.bound.intersection(involved):
            whole = read_program(map(without_hiding_magic, program.cells), program.files)
            left_out = {*read_program(program.cells).statements} - {*program.statements}
            kept = whole.only(s for s in whole.statements if s not in left_out)
            first = cell.source[: cell.source.index("%%")].count("\n") + 1
            yield Reading(kept, "under_a_magic", place_in(cell, first))
            return


def game_readings(program: Program, own: Collection[Statement]) -> list[Reading]:
    """Return the parts of a program that may be its game, the likeliest first.

    They are the whole program, each cell or call that asks for input, and each function that does.
    Only the student's `own` statements count.
    """
    graph = program.graph
    asking = [s for s in program.statements if s in own and graph.asks(s)]
    cells = [list(group) for _, group in groupby(asking, program.cell_of)]
    parts = [asking, *(_with_earlier_prompts(program, part, asking) for part in reversed(cells))]
    calls = [s for s in asking if is_bare_call(s)]
    if len(calls) > 1:
        parts += [[call] for call in reversed(calls)]
    found = [
        _game_of_statements(program, part) for part in dict.fromkeys(map(tuple, parts)) if part
    ]
    return [*found, *islice(_games_of_functions(program, own), _MAX_GAMES)][:_MAX_GAMES]


def is_input_experiment(reading: Reading) -> bool:
    """Return whether a game is short and uses no randomness, like a first try of `input()`."""
    graph, reached = reading.program.graph, reading.involved("")
    affecting = graph.affecting(reached)
    parts = {s for s in affecting if s.kind != "import"} | reading.game
    imports = {name for s in affecting for name in s.names.imports if s.binds & reached}
    draws = any(name.partition(".")[0] in _RANDOM_MODULES for name in imports | reached)
    code = re.sub(r'(?s)""".*?"""|#[^\n]*', "", "\n".join(s.text for s in parts))
    return not draws and sum(bool(line.strip()) for line in code.split("\n")) <= _LONGEST_EXPERIMENT


def are_unrelated(one: Reading, other: Reading) -> bool:
    """Return whether each of two games asks for input through code that the other never runs."""

    def asking(reading: Reading) -> set[object]:
        graph = reading.program.graph
        called = set[str]().union(*map(graph.called_by, reading.game))
        functions = filter(graph.function_asks, called & reading.program.functions)
        return {*functions, *(s for s in reading.game if "input" in s.names.calls)}

    return bool(asking(one) - asking(other) and asking(other) - asking(one))


def may_hold_two_games(program: Program) -> bool:
    """Return whether two unrelated parts of a program may each be a game."""
    readings = game_readings(program, set(program.statements))
    games = [reading for reading in readings if not is_input_experiment(reading)]
    return any(are_unrelated(*pair) for pair in combinations(games, 2))


def _with_earlier_prompts(
    program: Program, part: list[Statement], asking: list[Statement]
) -> list[Statement]:
    """Add to `part` the earlier prompts whose answers it uses, such as the player's name."""
    graph, cell = program.graph, program.cell_of(part[0])
    here = [s for s in program.statements if program.cell_of(s) is cell]
    quiet = [s for s in program.statements if s in here or s not in asking]
    missing = graph.with_dependencies(set[str]().union(*map(graph.reads, here)))
    missing -= set[str]().union(*map(graph.effects, quiet))
    return [s for s in asking[: asking.index(part[0])] if graph.effects(s) & missing] + part


def _game_of_statements(program: Program, asking: Collection[Statement]) -> Reading:
    """Return a program in which the `asking` statements are the game.

    It runs up to the last of their cells, and then runs the later code that uses their results.
    """
    graph, cells = program.graph, {program.cell_of(s) for s in asking}
    statements = [s for s in program.statements if s in asking or not graph.asks(s)]
    end = max(i for i, s in enumerate(statements) if program.cell_of(s) in cells) + 1
    steps, later = statements[:end], statements[end:]
    game = {s for s in steps if program.cell_of(s) in cells}
    results = set[str]().union(*map(graph.effects, asking))
    ending = [s for s in later if s.kind == "action" and s.names.reads & results]
    # If only a later cell defines a name that the game needs, the student ran that cell first.
    needed = graph.with_dependencies(set[str]().union(*map(graph.reads, game)))
    needed -= set[str]().union(*map(graph.effects, steps))
    early = [s for s in later if s not in ending and s.binds & needed]
    first = next(s for s in steps if s in asking)
    start = next(i for i, s in enumerate(steps) if program.cell_of(s) in cells)
    ordered = program.only([*steps[:start], *early, *steps[start:], *ending])
    call = first.text.strip() if len(asking) == 1 and is_bare_call(first) else ""
    return Reading(ordered, "game", program.place_of(first), call[:80], frozenset(game))


def _games_of_functions(program: Program, own: Collection[Statement]) -> Iterator[Reading]:
    """Yield a game for each function that asks for input, those with the fewest callers first."""
    graph = program.graph
    mine = [s for s in graph.statements if s in own or program.cell_of(s).file]
    found = [(s, f) for s in reversed(mine) for f in _callable_alone(s)]
    found = [(s, f) for s, f in found if graph.function_asks(f.name)]

    def callers(function: FunctionInfo) -> int:
        return sum(function.name in graph.called_from([other.name]) for _, other in found)

    quiet = [s for s in program.statements if not graph.asks(s)]
    for statement, function in sorted(found, key=lambda pair: callers(pair[1])):
        call = f"{function.owner}().{function.name}()" if function.owner else f"{function.name}()"
        steps = _compile_call(call, function, program.cell_of(statement))
        place = program.place(statement.code.co_filename, function.line)
        yield Reading(program.only(quiet + steps), "game", place, call, frozenset(steps))


def _callable_alone(statement: Statement) -> Iterable[FunctionInfo]:
    """Yield the functions and methods in a statement that can be called with no arguments."""
    functions = statement.names.functions
    needs_settings = {f.owner for f in functions if f.name == "__init__" and f.needs_arguments}
    for function in functions:
        is_reachable = (function.owner or function.name) in statement.binds - needs_settings
        if is_reachable and not function.needs_arguments and not function.name.startswith("__"):
            yield function


def _compile_call(call: str, function: FunctionInfo, cell: Cell) -> list[Statement]:
    """Return statements that call a student's function, after importing it if necessary."""
    module = cell.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    first = f"from {module} import {function.owner or function.name}\n" if module else ""
    return read_cell(first + (f"await {call}" if function.is_async else call))[0]
