"""Ask one thing at a time of student code: a name, a call, an attribute or an operator.

An exception of the student's is raised again in the check, as its nearest built-in type.
"""

import builtins
import copy
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from typing import Any, NoReturn

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.handles import (
    Handle,
    HandleState,
    IteratorHandle,
    is_handle,
    source_of,
    state_of,
)
from guesskit.checking.api.link import Link, rerun_key
from guesskit.checking.api.values import clean, show
from guesskit.checking.failure import Failure
from guesskit.results.records import Evidence
from guesskit.runtime import encoding
from guesskit.runtime.problems import Problem

_LONGEST_STORY = 10
_CHANGING = ("call", "setattr", "delattr", "setitem", "delitem")
_UNTOLD = ("look_up", "has", "bind", "iter")
_FAILURE = "_guesskit_failure"


@dataclass(frozen=True)
class Named:
    """Stands for whatever student code has bound to a name."""

    name: str


@dataclass(frozen=True)
class Outcome:
    value: Any
    printed: str
    problem: Problem | None = None
    changed: dict[int, Any] | None = None  # by the argument's place, as it is afterwards
    is_argument: int | None = None  # the place of the argument that it returned


class RemoteCode:
    """The check's end of one link's handles and callbacks."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self._handles: dict[tuple[int, int], Handle] = {}
        self._callbacks: list[Callable[..., Any]] = []
        self._errors = ErrorClasses()
        self._callback_errors: list[Exception] = []
        self._action = ""  # the last that was asked for
        self._usual_input = builtins.input
        self._crossing = encoding.Crossing(_is_no_data, self._refer)

    def use(self, action: str, text: str, *arguments: Any) -> Any:
        return self._taken(action, text, arguments, {})

    def call(self, target: Any, text: str, arguments: tuple[Any, ...], named: Any) -> Any:
        return self._taken("call", self.spell(text, arguments, named), (target, *arguments), named)

    def refuse(self, text: str, reason: str, advice: str = "") -> NoReturn:
        failure = Failure(replace(self._evidence(text), reason=reason), "no plain value")
        failure.advice = advice
        self.link.stop(failure)

    def spell(self, name: str, arguments: tuple[Any, ...], named: Any) -> str:
        parts = [source_of(self.link.local(argument)) for argument in arguments]
        parts += [f"{key}={source_of(self.link.local(value))}" for key, value in named.items()]
        return f"{name}({', '.join(parts)})"

    def outcome(self, action: str, text: str, arguments: tuple[Any, ...], named: Any) -> Outcome:
        """Run one action, such as a call, in student code and return the outcome.

        An exception from student code is part of the outcome. Any other problem stops the check.
        """
        link, shown = self.link, self._evidence(text)
        given = [*arguments, *named.values()]
        request = {
            "arguments": [self.encode(argument) for argument in arguments],
            "named": {"dict": [{"tuple": [key, self.encode(v)]} for key, v in named.items()]},
            "seed": link.test.calls,
        }
        link.test.calls += action == "call"
        self._action = action
        keyboard = self.patched_input()
        is_alone = action == "call" and isinstance(arguments[0], Named) and not link.test.story
        if is_alone and not (keyboard or link.tmp_dir or any(map(_is_live, given[1:]))):
            link.reruns[rerun_key(shown)] = partial(self.outcome, action, text, arguments, named)
        with link.reading_reply(shown, fatal=True):
            answer = partial(self.answer, keyboard)
            reply = link.request(answer, op="use", action=action, types=bool(keyboard), **request)
            problem, printed = reply.get("problem"), clean(reply.get("printed", ""))
            if problem and "class" not in problem:
                link.stop(link.failure(problem, shown))
            changed = {int(i): self.decode(now) for i, now in reply.get("changed", {}).items()}
            changed = {i: now for i, now in changed.items() if _can_become(given[i], now)}
            if (place := reply.get("is_argument")) is not None:
                return Outcome(changed.get(place, given[place]), printed, None, changed, place)
            value = self.decode(reply.get("value"))
            return Outcome(value, printed, problem, changed)

    def _taken(self, action: str, text: str, arguments: tuple[Any, ...], named: Any) -> Any:
        """Act as if the code had run here: print, change its arguments, and return or raise."""
        turn, shown = self.link.test, self._evidence(text)
        found = self.outcome(action, text, arguments, named)
        given = [*arguments, *named.values()]
        sys.stdout.write(found.printed)
        for place, now in (found.changed or {}).items():
            turn.undo.append(partial(encoding.overwrite, given[place], _copy_of(given[place])))
            encoding.overwrite(given[place], now)
        if found.problem:
            error = self._raised(found.problem, shown)
            if not isinstance(error, StopIteration) or action != "next":
                raised = f"{type(error).__name__}: {error}".removesuffix(": ")
                turn.last_call = replace(shown, rows=[("raised", raised[:300])])
                turn.story += [text] if turn.story and action in _CHANGING else []
            raise error
        if found.is_argument is not None:
            found = replace(found, value=given[found.is_argument])
        self._tell(action, text, arguments, found)
        return found.value

    def _tell(self, action: str, text: str, arguments: tuple[Any, ...], found: Outcome) -> None:
        turn, value = self.link.test, found.value
        is_new = is_handle(value) and not state_of(value).label
        kind = (
            re.fullmatch(r"an object of type (\w+)", state_of(value).description)
            if is_new
            else None
        )
        if kind and action == "call" and state_of(value).kind == "object":
            state_of(value).is_made = (
                is_handle(arguments[0]) and state_of(arguments[0]).kind == "class"
            )
            state_of(value).label = self._variable_for(kind[1])
            turn.story.append(f"{state_of(value).label} = {text}")
            turn.show(Evidence("\n".join(turn.story[-_LONGEST_STORY:])), value)
            return
        if is_new:
            state_of(value).label = source_of(arguments[0]) if action == "iter" else text
        is_method = is_handle(value) and action == "getattr"
        if action in _UNTOLD or is_method:
            return
        label = "is" if action == "getattr" else "returned" if action == "call" else "gave"
        printed = found.printed.strip() if value is None else ""
        rows = [("printed", printed[-300:])] if printed else []
        turn.show(replace(self._evidence(text), rows=[*rows, (label, show(value))]), value)
        if action in _CHANGING and (turn.story or any(map(is_handle, arguments))):
            turn.story.append(text)

    def _variable_for(self, class_name: str) -> str:
        taken = {line.partition(" = ")[0] for line in self.link.test.story}
        name = class_name.lower()
        numbered = (f"{name}{number}" for number in count(2))
        return next(free for free in chain([name], numbered) if free not in taken)

    def _evidence(self, text: str) -> Evidence:
        story = self.link.test.story
        if len(story) > _LONGEST_STORY:
            story = [*story[:3], "...", *story[4 - _LONGEST_STORY :]]
        return Evidence("\n".join([*story, text]))

    def _raised(self, problem: Problem, shown: Evidence) -> BaseException:
        link = self.link
        with link.reading_reply(shown, fatal=True):
            kind, original = self._errors.mirror(problem["class"]), self.decode(problem["object"])
            if not issubclass(kind, Exception):
                raise TypeError(kind)
            if (number := problem.get("from_callback")) is not None:
                return marked(self._callback_errors[number], link.failure(problem, shown))
            text, values = clean(str(problem["text"])), self.decode(problem.get("args", []))
            return raised_again(
                kind, text, values, link.failure(problem, shown), partial(getattr, original)
            )

    def encode(self, value: Any) -> Any:
        return encoding.encode(self.link.local(value), self._crossing)

    def decode(self, data: Any) -> Any:
        return encoding.decode(data, self._resolve)

    def _refer(self, value: Any) -> Any:
        if is_handle(value):
            if state_of(value).asker is not self:
                raise GuesskitError(
                    "A check passes the reference's object to student code, or back."
                )
            if state_of(value).process != self.link.processes:
                self.refuse(
                    source_of(value), "It is gone, because an earlier call had to be stopped."
                )
            return {"handle": state_of(value).number}
        if isinstance(value, Named):
            return {"name": value.name}
        if isinstance(value, Iterator):
            return {"iterator": self._refer(partial(next, value))}
        if (number := self._errors.number_of(value)) is not None:
            return {"handle": number}
        name = str(getattr(value, "__name__", "function"))
        if getattr(builtins, name, None) is value:
            return {"built_in": name}
        if not callable(value):
            raise GuesskitError(
                f"A check passes {encoding.describe(value)} to student code. Only data, functions and"
                " student code's own objects can be passed."
            )
        if not any(value is known for known in self._callbacks):
            self._callbacks.append(value)
        return {"callback": [next(i for i, f in enumerate(self._callbacks) if f is value), name]}

    def _resolve(self, kind: str, content: Any) -> Any:
        if kind == "callback":
            return self._callbacks[content]
        if kind == "error_class":
            return self._errors.mirror(content)
        if kind == "built_in":
            return value if isinstance(value := getattr(builtins, content), type) else None
        number, what, description = content
        self.link.saw_iterator |= what == "iterator" and self._action != "iter"
        if (key := (self.link.processes, int(number))) not in self._handles:
            about = HandleState(self, key[1], str(what), clean(description)[:200], key[0])
            self._handles[key] = (IteratorHandle if what == "iterator" else Handle)(about)
        return self._handles[key]

    def patched_input(self) -> Callable[[str], str] | None:
        """A check may stand in for the keyboard as any pytest test does."""
        if builtins.input is not self._usual_input:
            return builtins.input
        if isinstance(stdin := sys.stdin, io.StringIO):
            return lambda prompt: next(stdin).removesuffix("\n")
        return None

    def answer(self, keyboard: Callable[[str], str] | None, question: dict[str, Any]) -> Any:
        if "input" in question:
            try:
                return str(keyboard(str(question["input"]))) if keyboard else None
            except (StopIteration, IndexError):
                return None
        function = self._callbacks[question["callback"]]
        arguments, named = self.decode(question["arguments"])
        try:
            return {"value": self.encode(function(*arguments, **named))}
        except GuesskitError:
            raise
        except Exception as error:
            kind = next(base for base in type(error).__mro__ if base.__module__ == "builtins")
            self._callback_errors.append(error)
            number = len(self._callback_errors) - 1
            return {"raises": kind.__name__, "message": str(error), "number": number}


def uses_of(link: Link) -> RemoteCode:
    return link.once(RemoteCode, lambda: RemoteCode(link))


def _is_no_data(value: object) -> bool:
    return is_handle(value) or callable(value) or isinstance(value, Named | Iterator)


def _copy_of(value: Any) -> Any:
    """Return a shallow copy, or a deep copy of a NumPy generator so that no state is shared."""
    return copy.deepcopy(value) if hasattr(value, "bit_generator") else copy.copy(value)


def _can_become(original: object, now: object) -> bool:
    return encoding.can_change(now) and issubclass(type(original), type(now))


def _is_live(argument: Any) -> bool:
    """Whether it will not be the same once its test has ended."""
    return is_handle(argument) or callable(argument) or hasattr(argument, "__next__")


class ErrorClasses:
    """A class here for each exception class of the student's, so that `raises` can tell them."""

    def __init__(self) -> None:
        self._made: dict[int, type[BaseException]] = {}

    def mirror(self, described: Any) -> type[BaseException]:
        if isinstance(described, str):
            kind = getattr(builtins, described)
            if not issubclass(kind, BaseException):
                raise TypeError(described)
            return Exception if issubclass(kind, BaseExceptionGroup) else kind
        number, name, bases = described
        if number not in self._made:
            *own, built_in = map(self.mirror, bases)
            parents = own if any(issubclass(base, built_in) for base in own) else [*own, built_in]
            self._made[number] = _subclass(clean(name), *parents)
        return self._made[number]

    def number_of(self, kind: object) -> int | None:
        return next((number for number, made in self._made.items() if made is kind), None)


def raised_again(
    kind: type[BaseException],
    text: str,
    values: Any,
    failure: Failure,
    attribute: Callable[[str], Any],
) -> BaseException:
    """`failure` is the rule's, if the check lets it through. `attribute` asks the original."""
    error = None
    with suppress(Exception):
        error = kind(*values) if kind.__module__ == "builtins" else None
    if type(error) is not kind or str(error) != text:
        kind = _subclass(kind.__name__, kind) if kind.__module__ == "builtins" else kind
        error = kind.__new__(kind)
        error.args = tuple(values) if isinstance(values, list) else (text,)
    assert error is not None
    vars(error).update({_FAILURE: failure, "_guesskit_text": text, "_guesskit_ask": attribute})
    return error


def marked(error: Exception, failure: Failure) -> Exception:
    """Attach the rule's failure to a callback's own error that student code has let through."""
    vars(error)[_FAILURE] = failure
    return error


def failure_behind(error: BaseException | None) -> Failure | None:
    """None if the exception is not one of student code's."""
    return vars(error).get(_FAILURE) if error is not None else None


def _subclass(name: str, *parents: type[BaseException]) -> type[BaseException]:
    def text(error: BaseException) -> str:
        return str(vars(error).get("_guesskit_text", BaseException.__str__(error)))

    def attribute(error: BaseException, name: str) -> Any:
        if name.startswith("_") or "_guesskit_ask" not in vars(error):
            raise AttributeError(name)
        return vars(error)["_guesskit_ask"](name)

    return type(name, parents, {"__str__": text, "__getattr__": attribute, "__module__": "student"})
