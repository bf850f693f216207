"""List the small edits of one line. Each undoes a slip that beginners often make.

An edit is the line's new text with a cost, from 1 for the commonest slips to about 4. The costs
only set the order in which edits are tried. A cost of 9 puts an edit that hardly fits last.
"""

import ast
import difflib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from guesskit.feedback.repair.draft import parse_line
from guesskit.feedback.repair.variables import Vocabulary, names_in
from guesskit.program.names import BUILT_IN

Options = Iterator[tuple[str, float]]

COMPARISONS: dict[type, str] = {
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not"},
}
_OTHER_COMPARISONS = {  # The likeliest is first.
    "<": ("<=", ">", "!=", "==", ">="),
    "<=": ("<", ">=", ">", "==", "!="),
    ">": (">=", "<", "!=", "==", "<="),
    ">=": (">", "<=", "<", "==", "!="),
    "==": ("!=", "<=", ">=", "in", "<", ">"),
    "!=": ("==", "<", ">", "not in", "<=", ">="),
    "in": ("not in", "=="),
    "not in": ("in", "!="),
    "is": ("==", "is not"),
    "is not": ("!=", "is"),
}
_OPERATORS: dict[type, tuple[str, ...]] = {  # An operator's own sign is first.
    ast.Add: ("+", "-", "*"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "+", "/", "//"),
    ast.Div: ("/", "//", "*", "%"),
    ast.FloorDiv: ("//", "/", "%", "*"),
    ast.Mod: ("%", "//", "/"),
    ast.Pow: ("**", "*"),
    ast.BitAnd: ("&", "and", "|"),
    ast.BitOr: ("|", "or", "&"),
    ast.BitXor: ("^", "!="),
}
_CONFUSED = [  # A beginner may use one name of a group in place of another.
    *(("min", "max"), ("any", "all"), ("sum", "len"), ("int", "float", "round", "str")),
    *(("list", "tuple", "set", "sorted"), ("sorted", "reversed"), ("floor", "ceil")),
    *(("append", "extend", "add"), ("remove", "pop", "discard"), ("sort", "reverse")),
    *(("index", "count", "find"), ("lower", "upper"), ("strip", "lstrip", "rstrip")),
    *(("startswith", "endswith"), ("keys", "values", "items"), ("split", "splitlines")),
    *(("isdigit", "isalpha", "isalnum"), ("randint", "randrange"), ("sample", "choices")),
    *(("permutations", "combinations", "product"), ("range", "enumerate")),
]
# Each wrapper is a pattern to put round a value, with the cost of that edit.
_WRAPPERS = [("int({})", 2), ("str({})", 2.2), ("list({})", 2.2), ("len({})", 2.4), ("abs({})", 2)]
_WRAPPERS += [("tuple({})", 2.8), ("float({})", 3), ("sorted({})", 3), ("set({})", 3.2)]
_WRAPPERS += [("[{}]", 2.6), ("({},)", 3), ("{}[0]", 2.8), ("{}[1]", 2.8), ("{}[-1]", 3.2)]
_WRAPPERS += [("{}[::-1]", 3), ("{}[1:]", 3.4), ("{}[:-1]", 3.4), ("{}.lower()", 3.2)]
_WRAPPERS += [("{}.upper()", 3.4), ("{}.strip()", 3.2)]
_ITERABLES = ["range({})", "range(len({}))", "enumerate({})", "{}[:]", "{}.items()", "{}.values()"]
_ATOMS = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.List, ast.ListComp, ast.JoinedStr)
_VALUES = (*_ATOMS[:-1], ast.BinOp, ast.Tuple, ast.GeneratorExp)
RESULTS = ("0", "True", "False", "1", "-1", "[]", "''", "None")  # A new `return` may give these.


@lru_cache(maxsize=2**11)
def edits_of_line(text: str, words: Vocabulary) -> list[tuple[str, float]]:
    """Return each new text of a line once, with its lowest cost."""
    found: dict[str, float] = {}
    if statement := parse_line(text):
        for new, cost in _LineEditor(text, words).edits(statement):
            found[new] = min(cost, found.get(new, cost))
    elif text.startswith("except "):
        found["except Exception:"] = 2
    found.pop(text, None)
    return list(found.items())


class _LineEditor:
    """This lists the edits of one line by replacing parts of its text."""

    def __init__(self, text: str, words: Vocabulary) -> None:
        self.text, self.words = text, words

    def source(self, node: Any) -> str:
        return self.text[node.col_offset : node.end_col_offset]

    def operand(self, node: ast.expr) -> str:
        """Return a node's source, in brackets unless it is safe next to any operator."""
        return self.source(node) if isinstance(node, _ATOMS) else f"({self.source(node)})"

    def edits(self, statement: ast.stmt) -> Options:
        yield from self._of_statement(statement)
        waiting: list[tuple[ast.AST, ast.AST]] = [(statement, statement)]
        while waiting:
            node, parent = waiting.pop()
            if isinstance(node, ast.expr) and not isinstance(parent, ast.JoinedStr):
                before, after = self.text[: node.col_offset], self.text[node.end_col_offset :]
                for new, cost in self._of_expression(node, parent):
                    yield f"{before}{new}{after}", cost
            waiting += [(child, node) for child in ast.iter_child_nodes(node)]

    def _of_statement(self, statement: ast.stmt) -> Options:
        text, source, words = self.text, self.source, self.words
        match statement:
            case ast.Return(value):
                yield from ((f"return {result}", 2.5) for result in self._simple_values())
                if value:
                    yield from ((f"print({source(value)})", 3), (source(value), 3))
                yield from (("break", 2.5), ("continue", 2.5))
            case ast.Break() | ast.Continue() | ast.Pass():
                yield from (("break", 1.5), ("continue", 1.5), ("return", 2))
                yield from ((f"return {result}", 3) for result in self._simple_values())
            case ast.Expr(ast.Call(ast.Name("print"), [_, *_] as values)):
                is_message = any(isinstance(one, ast.JoinedStr) for one in values) or values[1:]
                yield f"return {', '.join(map(source, values))}", 2.2 if is_message else 1
                yield "return None", 4
            case ast.Expr(ast.Compare(left, [ast.Eq()], [right])):
                yield f"{source(left)} = {source(right)}", 1
            case ast.Expr(value):
                yield from ((f"return {text}", 1.5), (f"print({text})", 2.5))
                passed = value.args if isinstance(value, ast.Call) else []
                if len(given := [one.id for one in passed if isinstance(one, ast.Name)]) > 1:
                    yield f"{', '.join(given)} = {text}", 1.5
                for name in words.variables:
                    yield f"{name} = {text}", 1.5 if name in names_in(text).reads else 3
            case ast.Assign([target], value):
                yield f"{source(target)} += {source(value)}", 1.5
                yield f"{source(target)} -= {source(value)}", 3
                yield f"{source(target)}.append({source(value)})", 2.5
                yield f"{source(target)} = {source(target)}.copy()", 4
                yield from ((source(value), 1.5), (f"return {source(value)}", 3))
                yield from ((f"{source(target)} = {new}", 3) for new in self._simple_values())
                if isinstance(target, ast.Name):
                    yield f"self.{text}", 1.5 if "self" in words.parameters else 9
            case ast.AugAssign(target, operator, value):
                signs = [f"{sign}=" for sign in _OPERATORS.get(type(operator), ())[1:]]
                for sign in ("=", *signs):
                    yield f"{source(target)} {sign} {source(value)}", 1.5
                yield f"{source(target)}.append({source(value)})", 2
                yield f"{source(target)} = {self.operand(value)} + {source(target)}", 2.5
            case ast.If(test) | ast.While(test):
                own = text.partition(" ")[0]
                for keyword in {"if": ("elif", "while"), "elif": ("if",), "while": ("if",)}[own]:
                    yield f"{keyword} {source(test)}:", 2
                yield "else:", 2.5 if own == "elif" else 9
                for name in words.parameters:
                    yield f"{own} len({name}) == 0 or {self.operand(test)}:", 2.8
                    yield f"{own} len({name}) > 0 and {self.operand(test)}:", 3
                    yield f"{own} len({name}) == 0:", 3
            case ast.For(target, items):
                for wrapper in _ITERABLES:
                    yield f"for {source(target)} in {wrapper.format(self.operand(items))}:", 1.8
            case ast.FunctionDef(name, arguments) if not arguments.defaults:
                names = [argument.arg for argument in arguments.args]
                yield from ((f"def {name}({', '.join(new)}):", 2) for new in _swapped(names))
                yield f"def {name}({', '.join(['self', *names])}):", 9 if "self" in names else 3

    def _simple_values(self) -> list[str]:
        words = self.words
        return [*RESULTS, *words.variables, *(f"len({name})" for name in words.parameters)]

    def _of_expression(self, node: ast.expr, parent: ast.AST) -> Options:
        """Yield new texts for an expression: those for its kind, and those that fit any value."""
        own = self.operand(node)
        is_called = isinstance(parent, ast.Call) and parent.func is node
        if (
            isinstance(parent, ast.BinOp)
            and isinstance(parent.op, ast.Pow)
            and parent.right is node
        ):
            # A larger exponent could make one operation take hours, so it only changes by one.
            yield from ((f"({own} + 1)", 2), (f"({own} - 1)", 2))
            return
        yield from self._of_kind(node, is_called)
        if getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp):
            yield f"(not {own})", 1.8
        elif isinstance(parent, ast.Return):
            yield f"(not {own})", 2.5
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if (
            is_called
            or not is_read
            or isinstance(parent, ast.Expr)
            or not isinstance(node, _VALUES)
        ):
            return
        is_bound = isinstance(parent, ast.Subscript | ast.Slice) or self._is_range(parent)
        yield f"({own} - 1)", 1.3 if is_bound else 2
        # A beginner seldom means an index beyond the end, so `len(...) + 1` costs more.
        yield f"({own} + 1)", 3.5 if own.startswith("len(") else 1.3 if is_bound else 2
        yield from ((wrapper.format(own), cost) for wrapper, cost in _WRAPPERS)
        if isinstance(parent, ast.Assign | ast.Return):
            yield f"{own}.copy()", 2
            yield f"''.join({own})", 3
        if isinstance(node, ast.Name | ast.Attribute):
            yield f"{own}()", 1.5 if isinstance(node, ast.Attribute) else 3.5
        if isinstance(node, ast.Name):
            others = [name for name in self.words.variables if name != node.id]
            yield from ((f"{name}[{own}]", 3.2) for name in others)
            yield from ((f"{own}[{name}]", 3.2) for name in others)
            yield from ((f"({name} - {own})", 2.6) for name in others if name.isupper())
        else:
            yield from ((name, 3.5) for name in self.words.variables)

    def _is_range(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and self.source(node.func) == "range"

    def _of_kind(self, node: ast.expr, is_called: bool) -> Options:
        """Yield new texts that depend on the kind of expression, such as another operator."""
        source, operand, words = self.source, self.operand, self.words
        match node:
            case ast.Compare(left, operators, rights):
                parts = [operand(left)]
                for operator, right in zip(operators, rights, strict=True):
                    parts += [COMPARISONS[type(operator)], operand(right)]
                for place in range(1, len(parts), 2):
                    for rank, sign in enumerate(_OTHER_COMPARISONS[parts[place]]):
                        yield " ".join([*parts[:place], sign, *parts[place + 1 :]]), 1 + rank / 4
                if parts[1].endswith("in"):
                    yield " ".join(parts[::-1]), 2
                if len(parts) > 3:
                    yield from ((" ".join(part), 2.5) for part in (parts[:3], parts[2:]))
            case ast.BoolOp(operator, values):
                word, other = (" and ", " or ")[:: 1 if isinstance(operator, ast.And) else -1]
                parts = list(map(operand, values))
                yield f"({other.join(parts)})", 1.2
                yield from ((word.join(new), 1.8) for new in _swapped(parts))
                yield from ((word.join(new), 2) for new in _shortened(parts))
                if isinstance(first := values[0], ast.Compare):  # as in `x == 1 or 2`
                    start = f"{operand(first.left)} {COMPARISONS[type(first.ops[0])]} "
                    yield word.join([parts[0], *(start + part for part in parts[1:])]), 1.5
            case ast.BinOp(left, operator, right):
                sign, *others = _OPERATORS.get(type(operator), ("",))
                if isinstance(operator, ast.Mult | ast.BitXor) and source(right) in ("2", "3"):
                    others.append("**")
                for rank, new in enumerate(others):
                    yield f"({operand(left)} {new} {operand(right)})", 1.3 + rank / 3
                if sign not in ("", "**"):
                    yield f"({operand(right)} {sign} {operand(left)})", 1.8
                yield operand(left), 1.2 if source(right) == "1" else 2.2
                yield operand(right), 2.5
                if sign in ("+", "-") and isinstance(right, ast.BinOp):  # as in `a + b / 2`
                    yield (
                        f"({operand(left)} {sign} {operand(right.left)})"
                        + self.text[right.left.end_col_offset : right.end_col_offset],
                        1.8,
                    )
            case ast.UnaryOp(_, inner):
                yield operand(inner), 1.5
            case ast.IfExp(test, one, other):
                yield f"{operand(other)} if {operand(test)} else {operand(one)}", 1.5
            case ast.Constant(value):
                yield from self._of_constant(value)
            case ast.Name(name):
                yield from self._of_name(name, is_called)
            case ast.Attribute(owner, name):
                others = _confused_with(name) if is_called else [*words.attributes]
                yield from ((f"{operand(owner)}.{other}", 1.6) for other in others)
                for other in difflib.get_close_matches(name, _METHODS, 2):
                    yield f"{operand(owner)}.{other}", 2.5
                if not is_called:
                    yield from ((operand(owner), 2.5), (name, 2.5))
            case ast.Call():
                yield from self._of_call(node)
            case ast.Subscript(items, index):
                yield from ((operand(items), 2), (f"{operand(items)}({source(index)})", 2))
                if isinstance(index, ast.Slice):
                    bounds = [source(b) if b else "" for b in (index.lower, index.upper)]
                    for new in (f"{bounds[0]}:", f":{bounds[1]}", f"{bounds[1]}:{bounds[0]}"):
                        yield f"{operand(items)}[{new}]", 2.2
                else:
                    yield from ((operand(index), 2.4), (f"{operand(items)}[:{source(index)}]", 3))
            case ast.Tuple(items) | ast.List(items):
                parts = list(map(source, items))
                brackets = ("[{}]", "({},)" if parts else "()")
                own, other = brackets[:: 1 if isinstance(node, ast.List) else -1]
                yield other.format(", ".join(parts)), 1.5
                yield from ((own.format(", ".join(new)), 1.6) for new in _swapped(parts))
                yield from ((own.format(", ".join(new)), 2.8) for new in _shortened(parts) if new)
                if len(parts) == 1:
                    yield operand(items[0]), 2
                elif not parts:
                    yield from ((empty, 2.5) for empty in ("0", "''", "{}", "set()"))
            case ast.GeneratorExp() | ast.SetComp():
                yield f"[{source(node)[1:-1]}]", 2

    def _of_constant(self, value: object) -> Options:
        words = self.words
        if isinstance(value, bool):
            yield repr(not value), 1.3
        elif isinstance(value, int | float):
            yield from ((f"({value + step})", 1.3) for step in (1, -1))
            yield from ((new, 2.2) for new in ("0", "1", "(-1)", f"(-{value})", repr(str(value))))
            yield from ((new, 2.6) for new in words.constants if new[0].isdigit())
            yield from ((name, 2.8) for name in words.variables)
            yield from ((f"len({name})", 3.2) for name in words.parameters)
        elif isinstance(value, str) and len(value) < 30:
            cost = 3.5 if re.search(r"\b(?:print|input)\(", self.text) else 1.8
            yield from ((new, cost) for new in words.constants if not new[0].isdigit())
            cased = value.lower(), value.upper(), value.title(), value.strip()
            yield from ((repr(new), cost + 0.4) for new in cased)
            if re.fullmatch(r"[1-9]\d*|0|True|False|None", value) or value in words.variables:
                yield value, 1.3
        elif value is None:
            yield from ((new, 2) for new in self._simple_values())
        if isinstance(value, str) and "{" in value:
            yield f"f{value!r}", 1.2

    def _of_name(self, name: str, is_called: bool) -> Options:
        words = self.words
        is_unset = name not in words.known and name not in BUILT_IN
        if is_unset:
            alike = difflib.get_close_matches(name, sorted(words.known | BUILT_IN), 3, 0.5)
            yield from ((other, 1) for other in alike)
            yield from ((repr(name), 2.5), (f"self.{name}", 1.2))
            yield from ((f"{module}.{name}", 2) for module in ("math", "random"))
        if is_called:
            yield from ((other, 1.6) for other in _confused_with(name))
            return
        yield from ((other, 1.2 if is_unset else 1.8) for other in words.variables)
        yield from ((other, 3.2) for other in ("0", "1"))
        if name in words.attributes:
            yield f"self.{name}", 1.5

    def _of_call(self, node: ast.Call) -> Options:
        function, name = self.operand(node.func), self.source(node.func).rpartition(".")[2]
        parts = list(map(self.source, [*node.args, *node.keywords]))
        calls = [(new, 1.6) for new in _swapped(parts)] + [(new, 2.2) for new in _shortened(parts)]
        if name in ("sort", "sorted"):
            calls.append(([*parts, "reverse=True"], 1.5))
        elif name in ("range", "enumerate"):
            calls.append((["1", *parts] if name == "range" else [*parts, "1"], 1.5))
            calls.append(([*parts, "-1"], 2.5))
        elif name in self.words.known:
            calls += [([*parts, variable], 2.6) for variable in self.words.variables]
        more = 2 if name == "print" else 0
        yield from ((f"{function}({', '.join(new)})", cost + more) for new, cost in calls)
        if len(node.args) == 1:
            yield self.operand(node.args[0]), 2
            yield f"{function}[{parts[0]}]", 2
        if isinstance(node.func, ast.Attribute):
            owner = self.operand(node.func.value)
            yield owner, 2.2
            if name in ("sort", "reverse"):  # These return None.
                yield (
                    f"sorted({', '.join([owner, *parts])})" if name == "sort" else f"{owner}[::-1]",
                    1.5,
                )
            elif name == "append" and parts:
                yield f"{owner}.insert(0, {parts[0]})", 2.5


_METHODS = sorted(
    {name for kind in (str, list, dict, set) for name in vars(kind) if name[0] != "_"}
)


def _confused_with(name: str) -> list[str]:
    return [other for group in _CONFUSED if name in group for other in group]


def _swapped(parts: list[str]) -> Iterator[list[str]]:
    """Yield the parts with each pair swapped, unless there are many."""
    for last in range(len(parts) if len(parts) < 6 else 0):
        for first in range(last):
            new = parts.copy()
            new[first], new[last] = new[last], new[first]
            yield new


def _shortened(parts: list[str]) -> Iterator[list[str]]:
    """Yield the parts with each one left out, unless there are many."""
    return (parts[:n] + parts[n + 1 :] for n in range(len(parts) if len(parts) < 6 else 0))
