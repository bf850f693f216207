"""Say where a changed line differs, and what is wrong with it, without giving the fix away.

Every word of a remark is written here or comes from the student's own line. A remark is made only
if the proven repair shows it to be true.
"""

import ast
import re
from collections.abc import Collection, Iterator
from typing import Any

from guesskit.feedback.repair.draft import (
    ADDED,
    LOOPS,
    Draft,
    Line,
    block_end,
    headers_above,
    keyword_of,
    parse_line,
)
from guesskit.feedback.repair.variables import bound_in, names_in
from guesskit.program.names import BUILT_IN

_EQUAL_CASE = [{ast.Lt, ast.LtE}, {ast.Gt, ast.GtE}]
_REVERSED = [{ast.Lt, ast.Gt}, {ast.LtE, ast.GtE}]
_OPPOSITE = [{ast.Eq, ast.NotEq}, {ast.In, ast.NotIn}, {ast.Is, ast.IsNot}]
_OPPOSITE += [{ast.Lt, ast.GtE}, {ast.Gt, ast.LtE}]
_TYPES = ("int", "float", "str")
_RETURN_NONE = ("append", "extend", "insert", "remove", "sort", "reverse", "add", "shuffle")
_GOES_ON = {  # This has the remark for each bare statement that a repair may add.
    "break": "the loop goes on at a point where its work is done",
    "continue": "the rest of the loop's body runs in a case in which it should not",
    "return": "the function goes on at a point where its work is done",
}
_LONGEST_QUOTE = 40


def smallest_difference(old: Any, new: Any, is_atom_enough: bool = True) -> tuple[Any, Any]:
    """Return the smallest pair of nodes that holds every difference between two lines.

    Unless `is_atom_enough`, the old node is more than a single name or constant.
    """
    if type(old) is not type(new) or isinstance(getattr(old, "op", None), ast.USub):
        return old, new
    differing = []
    for (_, own), (_, other) in zip(ast.iter_fields(old), ast.iter_fields(new), strict=True):
        is_even = isinstance(own, list) and len(own) == len(other)
        pairs = zip(own, other, strict=True) if is_even else [(own, other)]
        differing += [pair for pair in pairs if _dump(pair[0]) != _dump(pair[1])]
    if len(differing) != 1 or not all(hasattr(node, "col_offset") for node in differing[0]):
        return old, new
    is_enough = is_atom_enough or not isinstance(differing[0][0], ast.Name | ast.Constant)
    return smallest_difference(*differing[0], is_atom_enough) if is_enough else (old, new)


def _dump(value: Any) -> object:
    if isinstance(value, list):
        return list(map(_dump, value))
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)


def remark_on_change(old_text: str, new_text: str, known: Collection[str]) -> str:
    """Return a clause about a line that has to change, or an empty text.

    `known` has the names that the student's code gives a value.
    """
    statement, repaired = parse_line(old_text), parse_line(new_text)
    if not (statement and repaired):
        return ""
    old, new = smallest_difference(statement, repaired)
    unset = names_in(old_text).reads - {*known, *BUILT_IN, *names_in(old_text).sets}
    if gone := sorted(unset - names_in(new_text).reads):
        return f"{_quote(gone[0])} has no value here"
    is_test = old is getattr(statement, "test", None)
    if is_test and isinstance(new, ast.BoolOp) and _dump(old) in map(_dump, new.values):
        amount = "few" if isinstance(new.op, ast.Or) else "many"
        return f"the condition is true in too {amount} cases"
    if {ast.unparse(old), ast.unparse(new)} == {"0", "-1"} and f"[{ast.unparse(old)}]" in old_text:
        return "it takes the item at the wrong end"
    if isinstance(statement, ast.For) and isinstance(repaired, ast.For):
        return _on_range(statement, repaired) or next(_on_nodes(old, new), "")
    return next(_on_nodes(old, new), "")


def _on_range(loop: ast.For, repaired: ast.For) -> str:
    """Return a clause about a loop whose `range` is off by one at one end, or an empty text."""
    match loop.iter, repaired.iter:
        case ast.Call(ast.Name("range"), [*own]), ast.Call(ast.Name("range"), [*right]) if {
            len(own),
            len(right),
        } <= {1, 2} and _dump(loop.target) == _dump(repaired.target):
            own, right = ([ast.Constant(0), *bounds][-2:] for bounds in (own, right))
            return {
                (0, 1): "the loop stops one item too early",
                (0, -1): "the loop goes one item too far",
                (1, 0): "the loop starts one item too early",
                (-1, 0): "the loop starts one item too late",
            }.get((_step(own[0], right[0]), _step(own[1], right[1])), "")
    return ""


def _step(old: Any, new: Any) -> int:
    """Return by how much the new expression exceeds the old one, or 99 if that is not known."""

    def split(node: Any) -> tuple[object, int]:
        match node:
            case ast.Constant(value) if type(value) is int:
                return None, value
            case ast.UnaryOp(ast.USub(), ast.Constant(value)) if type(value) is int:
                return None, -value
            case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(value)) if type(value) is int:
                rest, number = split(left)
                return rest, number + (value if isinstance(node.op, ast.Add) else -value)
        return _dump(node), 0

    (rest, number), (new_rest, new_number) = split(old), split(new)
    return new_number - number if rest == new_rest else 99


def _on_nodes(old: Any, new: Any) -> Iterator[str]:
    """Yield the remarks that are true where `new` must replace `old`. The first is the best."""
    own = _quote(ast.unparse(old)) if isinstance(old, ast.expr) else ""
    if own and abs(step := _step(old, new)) == 1:
        yield f"{own} is one too {'small' if step > 0 else 'large'} here"
    match old, new:
        case ast.Compare(), ast.Compare() if _has_same_parts(old, new, "left", "comparators"):
            pairs = [{type(a), type(b)} for a, b in zip(old.ops, new.ops, strict=True)]
            if all(pair in _EQUAL_CASE or len(pair) == 1 for pair in pairs):
                yield "the comparison gives the wrong result when its two sides are equal"
            elif pairs[0] in _REVERSED and len(pairs) == 1:
                yield "the comparison is the wrong way round"
            elif pairs[0] in _OPPOSITE and len(pairs) == 1:
                yield "the condition is the opposite of what is needed"
            yield "the right things are compared, but in the wrong way"
        case ast.BoolOp(), ast.BoolOp() if _has_same_parts(old, new, "values"):
            yield "each condition is right, but they are joined in the wrong way"
        case ast.BinOp() | ast.AugAssign(), _ if _has_same_parts(
            old, new, *set(old._fields) - {"op"}
        ):
            yield "the calculation uses the right values, but the wrong operator"
        case ast.Name(), ast.Name() if old.id not in BUILT_IN:
            yield f"{own} is the wrong variable here"
        case ast.Expr(ast.Call(ast.Name("print"), printed)), ast.Return(value) if _dump(
            getattr(value, "elts", 0)
        ) == _dump(printed) or [_dump(value)] == _dump(printed):
            yield "it prints its answer, so the caller never gets it"
        case ast.Expr(ast.Compare(ops=[ast.Eq()])), ast.Assign():
            yield "it only compares two values, and changes nothing"
        case ast.Expr(value), ast.Assign() | ast.Return() if _dump(value) == _dump(new.value):
            yield "its result is thrown away"
        case ast.Assign(value=ast.Call(ast.Attribute(attr=name))), ast.Expr() if (
            name in _RETURN_NONE and _dump(old.value) == _dump(new.value)
        ):
            yield f"`{name}` returns None, so that is what the variable then holds"
        case ast.Assign([target]), ast.AugAssign() if _has_same_parts(old, new, "value"):
            yield f"it throws away the earlier value of {_quote(ast.unparse(target))}"
        case ast.Return(None), ast.Return():
            yield "it returns no value"
    match old, new:
        case _, ast.UnaryOp(ast.Not(), inner) if _dump(inner) == _dump(old):
            yield "the condition is the opposite of what is needed"
        case ast.UnaryOp(ast.Not(), inner), _ if _dump(inner) == _dump(new):
            yield "the condition is the opposite of what is needed"
        case _, ast.Call(ast.Name(name), [inner]) if name in _TYPES and _dump(inner) == _dump(old):
            yield f"{own} is not the right type of value here"
        case _, ast.Call(ast.Attribute(inner, "copy"), []) if _dump(inner) == _dump(old):
            yield f"this is {own} itself, so a change to one is a change to both"
        case _, ast.Call(inner, []) if _dump(inner) == _dump(old):
            yield f"{own} is named, but never called"
    if own and type(old) is type(new):
        order, right = ([ast.dump(n) for n in ast.iter_child_nodes(node)] for node in (old, new))
        if order != right and sorted(order) == sorted(right):
            yield f"{own} has the right parts, but in the wrong order"


def _has_same_parts(old: Any, new: Any, *fields: str) -> bool:
    """Return whether two nodes are equal in all these fields."""
    return all(_dump(getattr(old, name)) == _dump(getattr(new, name, ...)) for name in fields)


def remark_on_move(own: Draft, draft: Draft, index: int) -> str:
    """Return a clause about the line that has moved to `index` in the repaired draft."""
    line = draft[index]
    before = {own[n].origin: own[n] for n in headers_above(own, line.origin)}
    after = {draft[n].origin: draft[n] for n in headers_above(draft, index)}
    left, entered = (
        [keyword_of(one[origin].text) for origin in one.keys() - other.keys()]
        for one, other in ((before, after), (after, before))
    )
    leaves_loop, enters_loop = (not set(LOOPS).isdisjoint(words) for words in (left, entered))
    if leaves_loop and not enters_loop:
        if keyword_of(line.text) == "return":
            return "it is inside the loop, so it can end the function before the loop is done"
        return "it is inside the loop, so it runs more often than it should"
    if enters_loop and not leaves_loop and ADDED not in after:
        return "it is outside the loop, so it runs less often than it should"
    if left and not entered:
        return "it runs only in some of the cases in which it is needed"
    return (
        "it also runs in cases in which it should not"
        if entered and not (left or enters_loop)
        else ""
    )


def remark_on_addition(own: Draft, draft: Draft, index: int, added: list[Line]) -> str:
    """Return a clause about the `added` lines, which start at `index` in the repaired draft."""
    text, headers, known = added[0].text, headers_above(draft, index), bound_in(own)
    function = next((n for n in headers if keyword_of(draft[n].text) == "def"), None)
    is_last = (
        function == headers[0] and block_end(draft, headers[0]) == index + 1 if headers else False
    )
    if is_last and text.startswith("return ") and len(added) == 1:
        return "the function can reach its end without returning a value"
    empty = re.fullmatch(r"if (?:len\((\w+)\) == 0|(\w+) == \[\]):", text)
    if empty and function is not None and len(added) == 2:
        name = next(filter(None, empty.groups()))
        if name in names_in(draft[function].text).sets:
            return f"the code does not handle an empty `{name}`"
    if (
        len(added) == 1
        and (counter := re.fullmatch(r"(\w+) [+-]= 1", text))
        and counter[1] in known
    ):
        return f"`{counter[1]}` stays the same at a point where it has to change"
    if len(added) == 1 and text.startswith("global ") and text[7:] in known:
        return f"the function makes a `{text[7:]}` of its own, apart from the one outside it"
    if len(added) == 1 and text in _GOES_ON:
        return _GOES_ON[text]
    own_reads = {name for line in own for name in names_in(line.text).reads}
    for name in (*names_in(text).sets, *names_in(text).imports):
        if name in own_reads and name not in known and len(added) == 1:
            return f"`{name}` is used, but never gets a value"
    return ""


def _quote(code: str) -> str:
    """Put code in backticks. Return a stand-in phrase if it is long or holds a backtick."""
    return f"`{code}`" if len(code) <= _LONGEST_QUOTE and "`" not in code else "a part of it"
