"""Make mutants, which are copies of the reference solution with one small change each.

The operators are the usual ones of mutation testing. Its libraries (mutmut, cosmic-ray) rewrite a
project on disk and drive its test suite; here each mutant has to be a submission's text, and must
keep its name when the lines around it change.
"""

import ast
import copy
from collections import Counter
from collections.abc import Iterator

from guesskit._util import parsing
from guesskit.course.model import Course, Stage
from guesskit.course.reference import whole_reference

Definition = ast.FunctionDef | ast.ClassDef

_COMPARISONS: dict[type[ast.cmpop], list[type[ast.cmpop]]] = {
    ast.Lt: [ast.LtE, ast.Gt, ast.GtE, ast.Eq],
    ast.LtE: [ast.Lt, ast.Gt, ast.GtE, ast.Eq],
    ast.Gt: [ast.GtE, ast.Lt, ast.LtE, ast.Eq],
    ast.GtE: [ast.Gt, ast.Lt, ast.LtE, ast.Eq],
    ast.Eq: [ast.NotEq, ast.Lt, ast.Gt],
    ast.NotEq: [ast.Eq, ast.Lt, ast.Gt],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
_ARITHMETIC: dict[type[ast.operator], list[type[ast.operator]]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add, ast.Mult],
    ast.Mult: [ast.Add, ast.FloorDiv],
    ast.Div: [ast.FloorDiv, ast.Mult],
    ast.FloorDiv: [ast.Mod, ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
}
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}
_WRAPPERS = {"abs", "set", "sorted", "list", "str", "int"}
_CLEANERS = {"lower", "upper", "strip", "replace"}


def make_mutants(course: Course, stage: Stage) -> Iterator[tuple[str, str, str]]:
    """Yield the name, the exercise and the source of each mutant of a stage's reference solution.

    A helper function's mutants count for the next exercise in the file.
    A name has the form "function: the line before -> the line after".
    """
    if stage.of_kind("cell"):
        return
    tree = parsing.parse(whole_reference(course, stage))
    waiting: list[Definition] = []
    for function in (node for node in tree.body if isinstance(node, Definition)):
        waiting.append(function)
        if function.name not in stage.exercise_names:
            continue
        # A list of examples is data: most changes to it make other good examples.
        for changed in waiting if not function.name.endswith("_examples") else []:
            before = ast.unparse(changed)
            seen: Counter[str] = Counter()
            for after in dict.fromkeys(_variants(changed)):
                name = f"{changed.name}: {_difference(before, after)}"
                seen[name] += 1
                body = [after if node is changed else ast.unparse(node) for node in tree.body]
                yield name + " again" * (seen[name] - 1), function.name, "\n".join(body)
        waiting = []


def _variants(function: Definition) -> Iterator[str]:
    """Yield the text of a definition once for each small change that can be made to it."""
    original = ast.unparse(function)
    tree = parsing.parse(original)
    for parent, field, index, node in list(_places(tree.body[0])):
        for replacement in _replacements(node):
            _put(parent, field, index, replacement)
            if (text := ast.unparse(ast.fix_missing_locations(tree))) != original:
                yield text
            _put(parent, field, index, node)


def _places(parent: ast.AST) -> Iterator[tuple[ast.AST, str, int | None, ast.AST]]:
    """Yield `(parent, field, index, node)` for each syntax node that a mutant may change."""
    for field, value in ast.iter_fields(parent):
        if isinstance(parent, Definition) and field != "body":
            continue
        for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(node, ast.AST) and not _is_wording(node):
                yield parent, field, index, node
                yield from _places(node)


def _is_wording(node: ast.AST) -> bool:
    """Tell whether a node is a docstring, a `print` or an `input`, which students word freely."""
    match node:
        case ast.Expr(ast.Constant()):
            return True
        case ast.Expr(ast.Call(ast.Name(name))) | ast.Call(ast.Name(name)):
            return name in ("print", "input")
    return False


def _put(parent: ast.AST, field: str, index: int | None, node: ast.AST) -> None:
    if index is None:
        setattr(parent, field, node)
    else:
        getattr(parent, field)[index] = node


def _changed(node: ast.AST, **fields: object) -> ast.AST:
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield each slightly different node that a mutant may have in place of this one."""
    match node:
        case ast.cmpop():
            yield from (kind() for kind in _COMPARISONS[type(node)])
        case ast.operator():
            yield from (kind() for kind in _ARITHMETIC.get(type(node), []))
        case ast.BoolOp(operator, values):
            yield ast.BoolOp(ast.And() if isinstance(operator, ast.Or) else ast.Or(), values)
            yield from values
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + step) for step in (1, -1))
        case ast.Constant(str(value)):
            yield ast.Constant(f"X{value}")
        case ast.Name(name, ast.Load()) if name.isupper():
            yield from (ast.BinOp(node, step, ast.Constant(1)) for step in (ast.Add(), ast.Sub()))
        case ast.Name(name, ast.Load()) if name in _OPPOSITES:
            yield ast.Name(_OPPOSITES[name], ast.Load())
        case ast.Tuple([first, second]):
            yield _changed(node, elts=[second, first])
        case ast.Call(ast.Name(name), [only]) if name in _WRAPPERS:
            yield only
        case ast.Call(function, arguments):
            if isinstance(function, ast.Attribute) and function.attr in _CLEANERS:
                yield function.value
            if len(arguments) >= 2:
                yield _changed(node, args=[arguments[1], arguments[0], *arguments[2:]])
        case ast.If(test) | ast.While(test):
            yield _changed(node, test=ast.UnaryOp(ast.Not(), test))
            yield from (_changed(node, test=ast.Constant(value)) for value in (True, False))
        case ast.For(iter=items):
            for cut in (ast.Slice(ast.Constant(1)), ast.Slice(None, ast.Constant(-1))):
                as_list = ast.Call(ast.Name("list", ast.Load()), [items], [])
                yield _changed(node, iter=ast.Subscript(as_list, cut, ast.Load()))
        case ast.Return() | ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Break():
            yield ast.Pass()


def _difference(before: str, after: str) -> str:
    """Describe the first line that differs between two texts, as "old -> new"."""
    pairs = zip(before.split("\n"), after.split("\n"), strict=False)
    old, new = next((old, new) for old, new in pairs if old != new)
    return f"{old.strip()} -> {new.strip()}"
