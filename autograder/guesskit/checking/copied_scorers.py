"""Detect a hand-in that answers an exercise with guesskit's own code for scoring a guess.

Such a function of the arena is called a scorer, and a hand-in may import it or copy it. The arena
is read as text, because grading imports no game. Each arena module that answers exercises lists
them in `EXERCISES`.
"""

import ast
import builtins
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from guesskit._util import parsing
from guesskit.checking.doubts import doubt_at
from guesskit.course.given import given_source
from guesskit.course.model import Course, Exercise
from guesskit.program.program import Program
from guesskit.program.statements import Statement, read_cell
from guesskit.results.records import Doubt

_ARENA = Path(__file__).parents[1] / "arena"
# A function with fewer syntax nodes, such as `"+" * plus + "-" * minus`, is what anyone writes.
_MIN_NODES = 30


class _Scorer(NamedTuple):
    """A function in the arena that gives away the answer to some exercises."""

    module: str  # the module or package of the arena that holds it
    function: ast.FunctionDef
    exercises: list[str]


def scorer_doubts(course: Course, exercise: Exercise, program: Program) -> list[Doubt]:
    """Return a doubt if the code that an exercise reaches imports or copies a scorer for it."""
    scorers = [scorer for scorer in _scorers() if exercise.name in scorer.exercises]
    reached = program.graph.affecting(program.graph.involved(exercise.name)) if scorers else set()
    statements = [statement for statement in program.graph.statements if statement in reached]
    for scorer in scorers:
        found = _import_of(scorer, statements) or _copy_of(scorer, statements, course, program)
        if found:
            return [doubt_at("kits_scorer", program.place_of(found), name=scorer.function.name)]
    return []


def _import_of(scorer: _Scorer, statements: Sequence[Statement]) -> Statement | None:
    """Return the statement that imports the arena, if the scorer is then taken from it."""
    imports = (s for s in statements if "arena" in s.text and "arena" in _borrowed_words(s))
    if first := next(imports, None):
        own = set[str]().union(*(statement.binds for statement in statements))
        words = set[str]().union(*(_borrowed_words(s) | (s.reads - own) for s in statements))
        # After `import *`, a scorer with the exercise's own name needs no mention at all.
        words |= set(scorer.exercises) - own
        if scorer.function.name in words and words & {"rules", scorer.module}:
            return first
    return None


def _borrowed_words(statement: Statement) -> set[str]:
    """Return the words with which a statement may name something in another module."""
    dotted = []
    for node in ast.walk(statement.node):
        match node:
            case ast.alias(name) | ast.ImportFrom(str(name)) | ast.Attribute(attr=name):
                dotted.append(name)
            case ast.Call(args=args):  # such as import_module("...") or getattr(rules, "...")
                dotted += [str(arg.value) for arg in args if isinstance(arg, ast.Constant)]
    return {word for name in dotted for word in name.split(".")}


def _copy_of(
    scorer: _Scorer, statements: Sequence[Statement], course: Course, program: Program
) -> Statement | None:
    """Return the statement that contains a copy of the scorer's code, or None.

    Code copied from `guesskit.given` is allowed, and does not count.
    """
    for statement in statements:
        for copy in (function for of, function in _copies_in(statement) if of == scorer):
            if _is_distinctive(scorer):
                # A pasted class may hold a method that this exercise never calls.
                is_method = isinstance(statement.node, ast.ClassDef) and copy.name[0] != "_"
                counts = not is_method or any(copy.name in _borrowed_words(s) for s in statements)
            else:  # It counts only if it was pasted whole, together with another scorer.
                others = (of for s in program.graph.statements for of, _ in _copies_in(s))
                is_whole = ast.dump(copy) == ast.dump(scorer.function)
                counts = is_whole and any(map(_is_distinctive, others))
            if counts and not _is_given(statement, course):
                return statement
    return None


def _is_distinctive(scorer: _Scorer) -> bool:
    return sum(1 for line in _body(scorer.function) for _ in ast.walk(line)) >= _MIN_NODES


def _is_given(statement: Statement, course: Course) -> bool:
    sources = (given_source(course, stage) for stage in course.settings.stages)
    return any(statement.meaning == s.meaning for text in sources for s in read_cell(text)[0])


@lru_cache(maxsize=1024)
def _copies_in(statement: Statement) -> list[tuple[_Scorer, ast.FunctionDef]]:
    """Return each function in a statement that ends in a scorer's lines, with that scorer."""
    copies = []
    for function in _functions(statement.node):
        lines = _body(function)
        for scorer in _scorers():
            original = _body(scorer.function)
            if _is_renaming(lines[-len(original) :], original, {}):
                copies.append((scorer, function))
    return copies


def _is_renaming(copy: object, original: object, names: dict[str, str]) -> bool:
    """Return whether two pieces of syntax differ at most in the names of their variables."""
    match copy, original:
        case ast.Name(new), ast.Name(old):
            return new == (old if hasattr(builtins, old) else names.setdefault(old, new))
        case ast.Attribute(ast.Name(), new), ast.Attribute(ast.Name("self"), old):
            return new == names.setdefault(f"self.{old}", new)
        case list(these), list(those) if len(these) == len(those):
            return all(_is_renaming(a, b, names) for a, b in zip(these, those, strict=True))
        case _, ast.AST(_fields=fields) if type(copy) is type(original):
            pairs = ((getattr(copy, field), getattr(original, field)) for field in fields)
            return all(_is_renaming(a, b, names) for a, b in pairs)
    return copy == original


def _body(function: ast.FunctionDef) -> list[ast.stmt]:
    """Return a function's statements, without bare expressions such as docstrings or print()."""
    return [line for line in function.body if not isinstance(line, ast.Expr)]


def _functions(tree: ast.AST) -> Iterator[ast.FunctionDef]:
    """Yield every `def` in `tree`. Expressions cannot contain one, so they are skipped."""
    waiting = [tree]
    for node in waiting:
        if isinstance(node, ast.FunctionDef):
            yield node
        for block in ("body", "handlers", "cases", "orelse", "finalbody"):
            waiting += getattr(node, block, ())


@cache
def _scorers() -> list[_Scorer]:
    """Return the scorers found in the source files of the installed arena.

    A release does not include the scorers of later lessons.
    """
    found = []
    for path in sorted(_ARENA.rglob("*.py")):
        if "\nEXERCISES = " in (text := path.read_text(encoding="utf-8")):
            tree = parsing.parse(text)
            assignments = (node for node in tree.body if isinstance(node, ast.Assign))
            values = {ast.unparse(node.targets[0]): node.value for node in assignments}
            exercises = ast.literal_eval(values["EXERCISES"])
            part = path.relative_to(_ARENA).parts[0].removesuffix(".py")
            functions = (f for f in _functions(tree) if f.name in exercises)
            found += [_Scorer(part, f, exercises[f.name]) for f in functions]
    return found
