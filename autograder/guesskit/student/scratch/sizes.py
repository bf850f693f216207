"""Stop edited code before it makes a huge value.

A time limit acts between two steps of Python, so it cannot stop one step such as `10**10**10`,
`sum(range(10**12))` or the copying of a list that holds itself twice. A kernel has no second
process to kill, so the code is rewritten to check its operands and its results.
"""

import ast
import copy
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, islice
from math import prod
from typing import Any, NoReturn

from guesskit._util.parsing import parse
from guesskit.runtime.watchdog import Watchdog

_MAX_ITEMS, _MAX_BITS, _MAX_DEPTH = 300_000, 100_000, 500
_MAX_ITEMS_PER_CALL, _LARGE = 5_000_000, 1000  # Only large values count towards a call's total.
_CONTAINERS = frozenset([list, tuple, dict])
_SEQUENCES = frozenset([list, tuple, str, bytes, bytearray])
_GROWING = {ast.Mult: "*", ast.Pow: "**", ast.LShift: "<<"}

_RETURN_LITTLE = {"abs", "all", "any", "bool", "chr", "float", "input", "isinstance", "len", "max"}
_RETURN_LITTLE |= {"min", "ord", "print", "super"}
_STORE_ARGUMENTS = {"append", "extend", "insert", "setdefault", "update"}
# The time that these functions take grows with a number among their arguments. Each name is listed
# with the largest number that is allowed.
_TAKE_A_COUNT = dict.fromkeys(["comb", "factorial", "perm", "round", "eye", "identity"], 3000)
_TAKE_A_COUNT |= dict.fromkeys(
    ["bytearray", "bytes", "center", "ljust", "rjust", "zfill"], _MAX_ITEMS
)
_TAKE_A_COUNT |= dict.fromkeys(["arange", "choices", "getrandbits", "linspace"], _MAX_ITEMS)
_TAKE_A_COUNT |= dict.fromkeys(["empty", "full", "ones", "zeros"], _MAX_ITEMS)
_LONGEST_REPEATED_TEXT = 200  # `join` and `replace` repeat one text for each part of another.


class SizeGuard:
    """This has the checks that rewritten code calls. They stop it through the watchdog."""

    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog, self._call, self._items = watchdog, -1, 0

    def names(self) -> dict[str, Callable[..., object]]:
        """Return the functions by the names under which the rewritten code must find them."""
        checks = self.value, self.operand, self.apply, self.count
        return {f"__guard_{check.__name__}__": check for check in checks}

    def value(self, value: Any) -> Any:
        """Return a value, or stop the code if the value is too large.

        An iterator from itertools may be endless, so it is wrapped to stop the code after too many
        items.
        """
        kind = type(value)
        if kind is int:
            size = value.bit_length() * _MAX_ITEMS // _MAX_BITS
        elif kind in _CONTAINERS:
            size = _count_items(value)
        elif kind in _SEQUENCES or kind is set:
            size = len(value)
        elif kind is range:
            size = (value.stop - value.start) // value.step
        elif kind.__module__ == "itertools":
            return chain(islice(value, _MAX_ITEMS), self._stop_at_next(value))
        else:
            size = value.size if kind.__name__ == "ndarray" else 0
        if size > _LARGE:
            if self._call != self._watchdog.calls:
                self._call, self._items = self._watchdog.calls, 0
            self._items += size
            if size > _MAX_ITEMS or self._items > _MAX_ITEMS_PER_CALL:
                self._stop()
        return value

    def operand(self, sign: str, left: Any, right: Any) -> Any:
        """Return `right`, unless the result of `left sign right` would be too large."""
        if type(left) is int and type(right) is int:
            bits = left.bit_length()
            if sign == "**":
                bits = (bits - 1) * right
            else:
                bits += right if sign == "<<" else right.bit_length()
            if bits > _MAX_BITS:
                self._stop()
        elif sign == "*":
            items, times = (left, right) if type(left) in _SEQUENCES else (right, left)
            if type(items) in _SEQUENCES and hasattr(times, "__index__"):
                self.count(len(items) * int(times) if times > 0 else 0, _MAX_ITEMS)
        elif sign == "**" and type(left).__name__ == "Fraction":
            self.operand(sign, max(abs(left.numerator), left.denominator), abs(right))
        return right

    def apply(self, sign: str, left: Any, right: Any) -> Any:
        self.operand(sign, left, right)
        result = left * right if sign == "*" else left**right if sign == "**" else left << right
        return result if type(result) in (int, float) else self.value(result)

    def count(self, value: Any, most: int) -> Any:
        """Return a number, a shape or a text, unless it is larger or longer than `most`."""
        size = len(value) if type(value) is str else value if type(value) is int else 0
        if type(value) is tuple and all(type(side) is int for side in value):
            size = prod(value)
        if abs(size) > most:
            self._stop()
        return value

    def _stop_at_next(self, items: Iterator[object]) -> Iterator[object]:
        yield from (self._stop() for _ in items)

    def _stop(self) -> NoReturn:
        self._watchdog.stop("memory")


def _count_items(value: Any) -> int:
    """Count the items in nested containers, and stop once there are too many.

    A container that appears several times is counted each time, as it would be printed each time.
    """
    level, count = [value], 0
    for _ in range(_MAX_DEPTH):
        if (count := count + sum(map(len, level))) > _MAX_ITEMS:
            break
        items = [*chain.from_iterable([v.values() if type(v) is dict else v for v in level])]
        if _CONTAINERS.isdisjoint(map(type, items)):
            return count
        level = [item for item in items if type(item) in _CONTAINERS]
    return _MAX_ITEMS + 1


def guard_statement(node: ast.stmt) -> ast.stmt:
    """Return a copy of a statement with the checks added. Its line numbers stay as they are."""
    return ast.fix_missing_locations(_AddChecks().visit(copy.deepcopy(node)))  # type: ignore[no-any-return]


def guard_text(text: str) -> str:
    """Add the checks to code in which each line is one statement, or the header of a block.

    Most lines are the same in all edited versions, so each is rewritten only once.
    """
    return "\n".join(map(_guard_line, text.split("\n")))


@lru_cache(maxsize=2**13)
def _guard_line(line: str) -> str:
    code = line.lstrip()
    lead = line[: len(line) - len(code)] + "el" * code.startswith("elif ")
    is_header = code.endswith(":")
    try:
        body = parse(line[len(lead) :] + " pass" * is_header).body
    except SyntaxError:  # A line such as `else:` cannot stand alone, and computes nothing.
        return line
    texts = [ast.unparse(ast.fix_missing_locations(_AddChecks().visit(node))) for node in body]
    return lead + "; ".join(text.partition("\n")[0] for text in texts)


def _check(name: str, *arguments: ast.expr | str | int) -> ast.expr:
    nodes = [one if isinstance(one, ast.expr) else ast.Constant(one) for one in arguments]
    return ast.Call(ast.Name(f"__guard_{name}__", ast.Load()), nodes, [])


def _checked(node: ast.expr) -> ast.expr:
    """Check the size of an expression's value, unless it is small or is already checked."""
    match node:
        case ast.Constant() | ast.Compare() | ast.Starred():
            return node
        case ast.Call(ast.Name(name)) if name in _RETURN_LITTLE or name.startswith("__"):
            return node
    return ast.copy_location(_check("value", node), node)


def _unchecked(node: ast.expr) -> ast.expr:
    """Take the check off a range that is only looped over or searched. Any size is safe there."""
    match node:
        case ast.Call(ast.Name("__guard_value__"), [ast.Call(ast.Name("range")) as inner]):
            return inner
    return node


class _AddChecks(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.pattern):
            return node
        super().generic_visit(node)
        match node:
            case ast.BinOp(left, operator, right) if sign := _GROWING.get(type(operator)):
                return ast.copy_location(_check("apply", sign, left, right), node)
            case ast.BinOp(_, ast.Add(), ast.Constant(int() | float())):
                pass
            case ast.BinOp(_, ast.Add()) | ast.BinOp(ast.Constant(str()), ast.Mod()):
                return _checked(node)
            case ast.AugAssign(target, operator, value):
                sign = _GROWING.get(type(operator))
                # The target is read a second time, so that must not call anything.
                if sign and not any(isinstance(part, ast.Call) for part in ast.walk(target)):
                    read = copy.copy(target)
                    read.ctx = ast.Load()
                    node.value = _check("operand", sign, read, value)
                else:
                    node.value = _checked(value)
            case (
                ast.Assign([ast.Subscript(), *_], value)
                | ast.Assign([ast.Name()], ast.List() | ast.Tuple() | ast.Dict() as value)
                | ast.Assign(_, ast.JoinedStr() as value)
                | ast.Return(ast.expr() as value)
                | ast.Starred(value, ast.Load())
            ):
                node.value = _checked(value)
            case ast.Expr(ast.Call(ast.Name("__guard_value__"), [unused])):
                node.value = unused
            case ast.For() | ast.comprehension():
                node.iter = _unchecked(node.iter)
            case ast.Compare(ops=[ast.In() | ast.NotIn()]):
                node.comparators = list(map(_unchecked, node.comparators))
            case ast.Call(ast.Name("pow"), [base, exponent], []):
                return ast.copy_location(_check("apply", "**", base, exponent), node)
            case ast.Call():
                _check_arguments(node)
                return _checked(node)
        return node


def _check_arguments(call: ast.Call) -> None:
    name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")

    def counted(node: ast.expr, most: int) -> ast.expr:
        return node if isinstance(node, ast.Starred) else _check("count", node, most)

    if name in _STORE_ARGUMENTS:
        call.args = list(map(_checked, call.args))
    elif most := _TAKE_A_COUNT.get(name):
        skipped = name == "round"  # Its first argument is the number to round.
        call.args[skipped:] = [counted(node, most) for node in call.args[skipped:]]
        for keyword in call.keywords:
            keyword.value = counted(keyword.value, most)
    elif name == "join" and isinstance(call.func, ast.Attribute):
        call.func.value = counted(call.func.value, _LONGEST_REPEATED_TEXT)
    elif name == "replace":
        call.args[1:2] = [counted(node, _LONGEST_REPEATED_TEXT) for node in call.args[1:2]]
