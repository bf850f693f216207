"""The `source` fixture checks how code is written. It reads the syntax tree, and runs nothing."""

import ast
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NoReturn

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.checking.api.link import Link
from guesskit.checking.api.values import clean
from guesskit.checking.failure import Failure
from guesskit.course.source import DEFINITIONS, FUNCTIONS
from guesskit.program.helpers import CodePart, HelperSearch
from guesskit.results.records import Evidence

_SYNTAX: dict[str, tuple[type, ...]] = {
    "for": (ast.For, ast.AsyncFor, ast.comprehension),
    "while": (ast.While,),
    "comprehension": (ast.comprehension,),
    "if": (ast.If, ast.IfExp),
    "yield": (ast.Yield, ast.YieldFrom),
    "import": (ast.Import, ast.ImportFrom),
    **{kind.__name__.lower(): (kind,) for kind in (ast.Lambda, ast.Try, ast.With, ast.Global)},
    **{kind.__name__.lower(): (kind,) for kind in (ast.Break, ast.Continue, ast.Raise, ast.Match)},
}
# Code that uses one of these can call a function without naming it.
_HIDE_NAMES = ("eval", "exec", "__builtins__", "builtins", "__import__")


class Source:
    """This is an exercise's code with the student's helpers that it uses. `tree` is its node."""

    def __init__(self, link: Link, name: str) -> None:
        program, (owner, _, method) = link.connection.program(), name.partition(".")
        self._program, self._name, self._exercises = program, name, link.stage.exercise_names
        given_modules = {path for path in program.modules if path in link.reference_answers.given}
        own = [s for s in program.graph.statements if program.cell_of(s).file not in given_modules]
        self._unsure, self._shadowed = list[CodePart](), set[str]()
        if any(e.name == name for e in link.stage.of_kind("program")):
            self._parts: list[CodePart] = [(statement, statement.node) for statement in own]
            self.tree: ast.AST = ast.Module([s.node for s in program.statements], [])
            return
        binders = [statement for statement in own if owner in statement.binds]
        found = [(s, node) for s in binders for node in _definitions(s.node, owner, method)]
        if not found:
            link.stop(Failure(Evidence(reason=f"No line of the file defines `{name}`."), "absent"))
        self.tree = found[-1][1]
        is_function = isinstance(self.tree, DEFINITIONS)
        start: list[CodePart] = found[-1:] if is_function else [(s, s.node) for s in binders]
        # A helper that is listed under `uses` has rules of its own, so it is left out.
        helpers = HelperSearch(program, start, given_modules, link.exercise.uses)
        self._parts, self._unsure, self._shadowed = helpers.parts, helpers.unsure, helpers.shadowed

    def uses(self, name: str) -> bool:
        """Return whether the code uses this function, method, module or keyword."""
        if not (is_used := any(self._uses_of(name))):
            self._hold_if_unsure(name)
        return is_used

    def must_use(self, *names: str) -> None:
        """Fail unless the code uses at least one of these names."""
        if not any(found for name in names for found in self._uses_of(name)):
            self._hold_if_unsure(*names)
            listed = join_names(names, "or", code=True)
            self._fail(self._parts[0], f"`{self._name}` should use {listed}.", "unused")

    def must_not_use(self, *names: str) -> None:
        for name in names:
            for found in self._uses_of(name):
                reason = f"This uses `{name}`, which `{self._name}` must not use."
                self._fail(found, reason, name)
        self._hold_if_unsure(*names)
        for found in (found for name in _HIDE_NAMES for found in self._uses_of(name)):
            self._fail(found, "The check cannot tell what this line uses.", None)

    def must_not_loop(self) -> None:
        for found in (*self._uses_of("for"), *self._uses_of("while")):
            self._fail(found, f"This is a loop, and `{self._name}` must not use one.", "loop")

    def must_recurse(self) -> None:
        """Fail unless the function or one of its helpers calls itself, directly or indirectly."""
        try:
            TopologicalSorter({name: _called(node) for name, node in self._functions()}).prepare()
        except CycleError:
            return
        self._fail(self._parts[0], f"`{self._name}` should call itself, and never does.", "flat")

    def must_have_docstring(self) -> None:
        can_have_one = isinstance(self.tree, (*DEFINITIONS, ast.Module))
        if not (can_have_one and (ast.get_docstring(self.tree) or "").strip()):  # type: ignore[arg-type]
            reason = f"`{self._name}` has no docstring. Start it with a text in triple quotes."
            self._fail(self._parts[0], reason, "no docstring")

    def _hold_if_unsure(self, *names: str) -> None:
        """Leave the rule to a person if a star import may hide a use of one of these modules."""
        for found in self._unsure:
            if set(names) & set(str(getattr(found[1], "module", "")).split(".")):
                reason = f"The check cannot tell whether `{self._name}` uses this import."
                self._fail(found, reason, None)

    def _nodes(self) -> Iterator[CodePart]:
        return ((statement, inner) for statement, node in self._parts for inner in ast.walk(node))

    def _functions(self) -> Iterator[tuple[str, ast.AST]]:
        for _, node in self._nodes():
            match node:
                case ast.FunctionDef(name) | ast.Assign([ast.Name(name)], ast.Lambda()):
                    yield name, node

    def _uses_of(self, name: str) -> Iterator[CodePart]:
        if not name.isidentifier():
            raise GuesskitError(f"A check asks about `{name}`. Give one word, such as `sort`.")
        # A `sort` that the student defines is not Python's `sort`, unless it is an exercise.
        is_no_exercise = name not in self._exercises
        is_own = is_no_exercise and any(own == name for own, _ in self._functions())
        is_shadowed = is_no_exercise and name in self._shadowed
        for statement, node in self._nodes():
            match node:
                case ast.Name(used, ast.Load()) if used == name:  # A local variable does not count.
                    is_use = name in statement.reads and not (is_own or is_shadowed)
                case ast.Attribute(attr=used) | ast.alias(used) | ast.ImportFrom(str(used)):
                    is_use = name in used.split(".") and not is_own
                case ast.Call(called, [*_, ast.Constant(str(used))]):
                    looks_up = ast.unparse(called).endswith(("getattr", "import_module"))
                    is_use = looks_up and name in used.split(".")
                case _:
                    is_use = False
            if isinstance(node, _SYNTAX.get(name, ())) or is_use:
                yield statement, node

    def _fail(self, found: CodePart, reason: str, symptom: str | None) -> NoReturn:
        """Fail at this node. Without a symptom the check is unsure, so a person decides."""
        statement, node = found
        line = getattr(getattr(node, "target", node), "lineno", statement.line)
        place, code = self._program.place(statement.code.co_filename, line)
        evidence = Evidence(reason=reason, place=place, code=clean(code)[:200])
        raise Failure(evidence, symptom, undecided=symptom is None)


def _definitions(node: ast.stmt, name: str, method: str) -> list[ast.AST]:
    """Return the `def` or `class` of this name in a statement, or that class's `method`."""
    for inner in ast.walk(node):
        if isinstance(inner, DEFINITIONS) and inner.name == name:
            methods = [member for member in inner.body if getattr(member, "name", "") == method]
            return [*methods] if method else [inner]
    return [] if method else [node]


def _called(function: ast.AST) -> set[str]:
    """Return the names that a function calls or passes as arguments, as in `map(depth, items)`.

    A call of `super().f()` does not count as a call of `f`.
    """
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    targets = [call.func for call in calls if not ast.unparse(call.func).startswith("super(")]
    targets += [given for call in calls for given in call.args if isinstance(given, ast.Name)]
    parameters = function.args.args if isinstance(function, FUNCTIONS) else []
    is_method = bool(parameters) and parameters[0].arg == "self"
    return {
        target.id if isinstance(target, ast.Name) else target.attr
        for target in targets
        if isinstance(target, ast.Name) or (isinstance(target, ast.Attribute) and is_method)
    }
