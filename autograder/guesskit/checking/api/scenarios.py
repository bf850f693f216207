"""Make new scenarios from the ways in which an author's tests make and use objects.

A scenario is a few statements, such as `account = student.Account("Ann", 3)`,
`account.withdraw(3)` and `account.balance`. It uses only operations that the tests use.
"""

import builtins
import keyword
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

from guesskit.checking.api.cases import call, named_in
from guesskit.checking.api.rule_calls import Matcher, RuleCalls
from guesskit.checking.api.values import literal, same, show
from guesskit.checking.api.variations import Arguments, vary
from guesskit.runtime import encoding
from guesskit.runtime.protocol import Action, ActionReply

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "eq": "==", "ne": "!="}
_SIGNS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FORMS = {name: f"({{}} {sign} {{}})" for name, sign in _SIGNS.items()}
_FORMS |= {name: f"{name}({{}})" for name in ("str", "repr", "len", "bool", "abs", "int", "float")}
_FORMS |= {"getitem": "{}[{}]", "contains": "({1} in {0})", "neg": "-{}"}
_VARIATIONS = 15  # Each operation gets this many new sets of arguments.


class Step(NamedTuple):
    """A step is one statement of a scenario. Cases hold it as a plain tuple."""

    variable: str  # If this name is not empty, the object that the step returns is assigned to it.
    expression: str
    errors: tuple[str, ...]  # The tests expect these exceptions of this operation.

    def __str__(self) -> str:
        return f"{self.variable} = {self.expression}" if self.variable else self.expression


@dataclass(frozen=True)
class ScenarioMatcher(Matcher):
    """This compares scenarios step by step.

    A step's value is not compared if the reference gives None or an object there.
    """

    def accepts(self, case: Arguments, got: Any, expected: Any, printed: Any = None) -> bool:
        return not self.difference(case, got, expected)

    def difference(self, case: Arguments, got: Any, expected: Any) -> str:
        """Describe the first step that goes wrong. An exception that no test expects is wrong."""
        try:
            for step, own, right in zip(steps_of(case), got, expected, strict=True):
                if right[0] == "raises":
                    is_right = own[0] == "raises" and right[1][0] in set(own[1]) & set(step.errors)
                else:
                    is_right = own[0] == "gives" and (
                        not _is_compared(right) or same(_value(own), _value(right))
                    )
                if not is_right:
                    return f"`{step.expression}` {describe_step(own)}"
        except (LookupError, TypeError, ValueError):
            return "it stopped early"
        return ""

    def summary(self, case: Arguments, expected: Any) -> str:
        """List what the reference gives or raises, at each step that is compared."""
        pairs = zip(steps_of(case), expected, strict=True)
        shown = ((s, right) for s, right in pairs if right[0] == "raises" or _is_compared(right))
        return "; ".join(f"`{step.expression}` {describe_step(right)}" for step, right in shown)

    def as_test(self, case: Arguments, expected: Any) -> Iterator[str]:
        """Yield the lines of a test that runs a scenario, and expects the reference's outcomes."""
        for step, right in zip(steps_of(case), expected, strict=True):
            if right[0] == "raises":
                owner = "" if hasattr(builtins, name := right[1][0]) else "student."
                yield from (f"with pytest.raises({owner}{name}):", f"    {step.expression}")
            elif _is_compared(right):
                value = literal(_value(right))
                value = f"pytest.approx({value})" if type(_value(right)) is float else value
                yield f"assert {step.expression} == {value}"
            else:
                yield str(step)


def steps_of(case: Arguments) -> list[Step]:
    return [Step(*step) for step in case[0]]


def describe_step(outcome: Sequence[Any]) -> str:
    return f"raised {outcome[1][0]}" if outcome[0] == "raises" else f"gave {show(_value(outcome))}"


def _value(outcome: Sequence[Any]) -> Any:
    return encoding.decode(outcome[1])


def _is_compared(right: Sequence[Any]) -> bool:
    return right[1] is not None and encoding.is_plain(_value(right))


@dataclass(frozen=True)
class _Kind:
    """This stands, among an operation's arguments, for any object of one class."""

    name: str


_kind = cache(_Kind)  # `vary` takes two objects to be equal only if they are the same.


@dataclass(frozen=True)
class _Object:
    number: int
    kind: _Kind


@dataclass(frozen=True)
class _Callee:
    """This is a function or class of the student's, or with an `owner` one of its methods."""

    name: str
    owner: _Object | None = None


@dataclass
class _Operation:
    """This is one thing that the tests do with objects, with the arguments that they use."""

    # The form has a `{}` for each operand. For a call, it is the text before the parentheses.
    form: str
    is_call: bool
    cases: list[Arguments] = field(default_factory=list)
    refused: list[Arguments] = field(
        default_factory=list
    )  # The reference raises an error on these.
    errors: set[str] = field(default_factory=set)
    makes: _Kind | None = None
    has_value: bool = False

    def step(self, variable: str, texts: list[str], named: Mapping[str, Any]) -> Step:
        expression = self.form.format(*texts)
        if self.is_call:
            rest = [*texts["{}" in self.form :], *(f"{k}={literal(v)}" for k, v in named.items())]
            expression += f"({', '.join(rest)})"
        return Step(variable, expression, tuple(sorted(self.errors)))


class _Unusable(Exception):
    """A scenario cannot express this action of a test."""


class Scenarios:
    """This learns how an exercise's tests use objects, and makes new scenarios in that way."""

    def __init__(self, actions: Mapping[str, Sequence[tuple[Action, ActionReply]]]) -> None:
        """Study the actions, which are listed by test, with the reference's replies."""
        self.matcher = ScenarioMatcher()
        self._operations: dict[object, _Operation] = {}
        self._known: dict[int, _Object | _Callee] = {}  # by the number of a handle
        self.own: list[RuleCalls] = []  # the tests' own scenarios, as far as they can be expressed
        for test, made in actions.items():
            variables, steps = dict[int, str](), list[Step]()
            with suppress(_Unusable):
                for request, reply in made:
                    steps += self._study(request, reply, variables)
            if variables:
                self.own.append(RuleCalls(test, [(tuple(map(tuple, steps)),)], self.matcher))

    def _study(self, request: Action, reply: ActionReply, variables: dict[int, str]) -> list[Step]:
        """Learn from one action, and return its step if it is one."""
        first, *rest = given = encoding.decode(request.arguments, self._resolve)
        named = {key: encoding.decode(v, self._resolve) for key, v in request.named.items()}
        value = reply.value[0] if request.action == "look_up" and reply.value else reply.value
        handle: Any = value.get("handle") if type(value) is dict else None
        if request.action in ("look_up", "has", "isinstance"):
            self._known |= {handle[0]: _Callee(first)} if handle else {}
            return []
        if request.action == "getattr" and handle:
            is_own = isinstance(first, _Object)
            name = rest[0] if is_own else f"{first.name}.{rest[0]}"
            self._known.setdefault(handle[0], _Callee(name, first if is_own else None))
            return []
        if request.action == "call" and isinstance(first, _Callee):
            form = f"{{}}.{first.name}" if first.owner else f"student.{first.name}"
            given = [first.owner, *rest] if first.owner else rest
        elif request.action == "getattr" and isinstance(first, _Object):
            form, given = f"{{}}.{rest[0]}", [first]
        elif not (form := _FORMS.get(request.action, "")):
            raise _Unusable
        objects = [one for one in given if isinstance(one, _Object)]
        data = [*(one for one in given if not isinstance(one, _Object)), *named.values()]
        if not encoding.is_plain(data) or any(one.number not in variables for one in objects):
            raise _Unusable

        new = _Operation(form, request.action == "call")
        operation = self._operations.setdefault((form, *(one.kind for one in objects)), new)
        case = tuple(one.kind if isinstance(one, _Object) else one for one in given)
        cases = operation.refused if reply.problem else operation.cases
        cases.append(call(*case, **named) if named else case)
        operation.errors |= {reply.problem.type} if reply.problem else set()
        operation.has_value |= value is not None and not handle
        texts = [variables[x.number] if isinstance(x, _Object) else literal(x) for x in given]
        variable = ""
        made = handle and re.fullmatch(r"an object of type (\w+)", handle[2])
        if made and handle[1] == "object" and handle[0] not in variables:
            operation.makes = _kind(made[1])
            self._known[handle[0]] = _Object(handle[0], operation.makes)
            variable = variables[handle[0]] = _new_name(made[1], [*variables.values()])
        return [operation.step(variable, texts, named)]

    def _resolve(self, tag: str, content: Any) -> object:
        if tag == "name":
            return _Callee(content)
        if tag != "handle" or content not in self._known:
            raise _Unusable
        return self._known[content]

    def make(self, most: int) -> list[Arguments]:
        """Return up to `most` scenarios, with the shortest first. They are always the same."""
        writer = _Writer(list(self._operations.values()))
        made: dict[str, Arguments] = {}
        for _ in range(3 * most if self.own else 0):
            with suppress(_Unusable):
                steps = writer.write()
                made["\n".join(map(str, steps))] = (tuple(map(tuple, steps)),)
            if len(made) == most:
                break
        return [made[text] for text in sorted(made, key=len)]


class _Writer:
    """This writes random scenarios."""

    def __init__(self, operations: list[_Operation]) -> None:
        self._rng, self._operations = random.Random(0), operations
        self._arguments = {
            id(one): [*one.cases, *one.refused, *vary(one.cases, _VARIATIONS)] for one in operations
        }
        # An attribute, `len` and the like change nothing, so every scenario ends with them all.
        self._views = [
            one
            for one in operations
            if not (one.is_call or one.makes or one.refused) and len(one.cases[0]) == 1
        ]
        self._variables: dict[str, _Kind] = {}
        self._steps: list[Step] = []

    def write(self) -> list[Step]:
        rng, self._variables, self._steps = self._rng, {}, []
        changes = [one for one in self._operations if one not in self._views]
        for _ in range(rng.choice([1, 1, 2, 2, 3, 4, 6])):
            self._add(rng.choice(changes))
        if questions := [one for one in changes if one.has_value]:
            self._add(rng.choice(questions))
        for variable, kind in self._variables.items():
            views = (one for one in self._views if one.cases[0][0] is kind)
            self._steps += [one.step("", [variable], {}) for one in views]
        return self._steps

    def _add(self, operation: _Operation) -> str:
        """Add a step, after any that make its objects. Return the variable that it sets, if any."""
        case, texts = self._rng.choice(self._arguments[id(operation)]), list[str]()
        for value in case:
            texts.append(self._object(value, texts) if isinstance(value, _Kind) else literal(value))
        variable = ""
        if operation.makes:
            variable = _new_name(operation.makes.name, list(self._variables))
            self._variables[variable] = operation.makes
        self._steps.append(operation.step(variable, texts, named_in(case)))
        return variable

    def _object(self, kind: _Kind, taken: list[str]) -> str:
        """Return a variable with an object of this kind, and make one if none is free."""
        if free := [
            name for name, own in self._variables.items() if own is kind and name not in taken
        ]:
            return self._rng.choice(free)
        makers = [one for one in self._operations if one.makes is kind]
        if not (makers := [m for m in makers if _Kind not in map(type, m.cases[0])]):
            raise _Unusable
        return self._add(self._rng.choice(makers))


def _new_name(class_name: str, taken: list[str]) -> str:
    stem = class_name.lower()
    stem = (
        f"my_{stem}"
        if stem == "student" or keyword.iskeyword(stem) or stem in vars(builtins)
        else stem
    )
    return next(n for n in chain([stem], (f"{stem}{i}" for i in count(2))) if n not in taken)
