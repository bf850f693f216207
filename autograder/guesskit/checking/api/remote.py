"""Perform single actions in student code, so that it seems to run in the check's own process.

An action is a look-up, a call, an attribute or an operator. What the code prints is printed here,
the arguments that it changes are changed here, and its exception is raised again here.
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
from typing import TYPE_CHECKING, Any, NoReturn

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.cases import Cases, call
from guesskit.checking.api.handles import (
    Handle,
    HandleState,
    IteratorHandle,
    is_handle,
    source_of,
    state_of,
)
from guesskit.checking.api.values import clean, show
from guesskit.checking.failure import Failure
from guesskit.results.records import Evidence
from guesskit.runtime import encoding, protocol
from guesskit.runtime.protocol import Action, ActionReply, CallbackAnswer, Encoded, Problem, R

if TYPE_CHECKING:
    from guesskit.checking.api.link import Link

_MAX_SHOWN_CALLS = 10
_CHANGING_ACTIONS = ("call", "setattr", "delattr", "setitem", "delitem")
_UNSHOWN_ACTIONS = ("look_up", "has", "bind", "iter")
_FAILURE = "_guesskit_failure"


@dataclass(frozen=True)
class GlobalName:
    """This stands for whatever student code has bound to a global name."""

    name: str


class RemoteCode:
    """This acts on student code for one link, and keeps that link's handles and callbacks."""

    def __init__(self, link: "Link") -> None:
        self.link = link
        self.handles: dict[tuple[int, int], Handle] = {}  # The key is a process and a number.
        self._callbacks: list[Callable[..., Any]] = []
        self._callback_errors: list[Exception] = []
        self._error_classes: dict[int, type[BaseException]] = {}
        self._last_action = ""
        self._usual_input = builtins.input

    def use(self, action: str, text: str, /, *arguments: Any, **named: Any) -> Any:
        """Perform an action whose source is `text`, and return its value or raise its error."""
        test, shown = self.link.test, self._evidence(text)
        reply, given = self.attempt(action, text, arguments, named), [*arguments, *named.values()]
        sys.stdout.write(reply.printed)
        if self.link.is_verifying and action == "call" and not reply.problem:
            self._note_call(*arguments, **named)
        for place, now in reply.changed.items():
            original = given[int(place)]
            test.undo.append(partial(encoding.overwrite, original, _copy_of(original)))
            encoding.overwrite(original, now)
        if reply.problem:
            error = self._rebuild_error(reply.problem, shown)
            if not isinstance(error, StopIteration) or action != "next":
                raised = f"{type(error).__name__}: {error}".removesuffix(": ")
                test.last_call = replace(shown, rows=[("raised", raised[:300])])
                if test.earlier_calls and action in _CHANGING_ACTIONS:
                    test.earlier_calls.append(text)
            raise error
        value = reply.value if reply.is_argument is None else given[reply.is_argument]
        self._note_action(action, text, arguments, value, reply.printed)
        return value

    def attempt(
        self, action: str, text: str, arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> ActionReply:
        """Perform an action, and return its reply with the values decoded.

        An exception from student code is part of the reply. Any other problem fails the rule.
        """
        link, shown, given = self.link, self._evidence(text), [*arguments, *named.values()]
        encoded = list(map(self.encode, arguments)), {k: self.encode(v) for k, v in named.items()}
        request, self._last_action = Action(action, *encoded, seed=link.test.calls), action
        if action == "call":
            link.test.calls += 1
            is_alone = isinstance(arguments[0], GlobalName) and not link.test.earlier_calls
            if is_alone and not (self._patched_input() or any(map(_is_live, given[1:]))):
                link.allow_rerun(shown, partial(self.attempt, action, text, arguments, named))
        reply = self.send(request, shown)
        if reply.problem and not reply.problem.error_class:
            link.stop(link.failure(reply.problem, shown))
        with link.reading_reply(shown, fatal=True):
            decoded = {place: self.decode(now) for place, now in reply.changed.items()}
            changed = {i: now for i, now in decoded.items() if _can_become(given[int(i)], now)}
            if (place := reply.is_argument) is None:
                value = self.decode(reply.value)
            else:
                value = changed.get(str(place), given[place])
        return replace(reply, value=value, printed=clean(reply.printed), changed=changed)

    def send(self, request: protocol.Request[R], shown: Evidence) -> R:
        """Send a request during which student code may use the check's keyboard and callbacks."""
        keyboard = self._patched_input()
        request.can_type = bool(keyboard)
        return self.link.send(request, shown, partial(self._answer, keyboard))

    def refuse(self, text: str, reason: str, advice: str = "") -> NoReturn:
        """Fail the rule with a reason why the expression `text` has no usable value."""
        failure = Failure(replace(self._evidence(text), reason=reason), "no plain value")
        failure.advice = advice
        self.link.stop(failure)

    def format_call(self, name: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> str:
        """Write a call as source, with each path as student code would see it."""
        convert = self.link.to_student_path
        parts = [source_of(convert(argument)) for argument in arguments]
        parts += [f"{key}={source_of(convert(value))}" for key, value in named.items()]
        return f"{name}({', '.join(parts)})"

    def _note_call(self, function: Any, /, *arguments: Any, **named: Any) -> None:
        """Record a copy of a call's arguments as they were passed, if they are all plain data."""
        if not isinstance(function, GlobalName) or self._patched_input():
            return
        with suppress(RecursionError):  # An argument contains itself.
            if encoding.is_plain([*arguments, *named.values()]):
                arguments, named = copy.deepcopy((arguments, named))
                case = call(*arguments, **named) if named else arguments
                self.link.note_calls(function.name, Cases([case]))

    def _note_action(
        self, action: str, text: str, arguments: tuple[Any, ...], value: Any, printed: str
    ) -> None:
        """Record an action so that a failure can show it, and name any object that it has made."""
        test = self.link.test
        if is_handle(value) and not (state := state_of(value)).label:
            kind = re.fullmatch(r"an object of type (\w+)", state.description)
            if kind and action == "call" and state.kind == "object":
                state.is_made = is_handle(arguments[0]) and state_of(arguments[0]).kind == "class"
                taken = {line.partition(" = ")[0] for line in test.earlier_calls}
                name = kind[1].lower()
                names = chain([name], (f"{name}{number}" for number in count(2)))
                state.label = next(free for free in names if free not in taken)
                test.earlier_calls.append(f"{state.label} = {text}")
                test.show(Evidence("\n".join(test.earlier_calls[-_MAX_SHOWN_CALLS:])), value)
                return
            state.label = source_of(arguments[0]) if action == "iter" else text
        is_method = is_handle(value) and action == "getattr"
        if action in _UNSHOWN_ACTIONS or is_method:
            return
        rows = [("printed", printed.strip()[-300:])] if value is None and printed.strip() else []
        rows.append(({"getattr": "is", "call": "returned"}.get(action, "gave"), show(value)))
        test.show(replace(self._evidence(text), rows=rows), value)
        if action in _CHANGING_ACTIONS and (test.earlier_calls or any(map(is_handle, arguments))):
            test.earlier_calls.append(text)

    def _evidence(self, text: str) -> Evidence:
        calls = self.link.test.earlier_calls
        if len(calls) > _MAX_SHOWN_CALLS:
            calls = [*calls[:3], "...", *calls[4 - _MAX_SHOWN_CALLS :]]
        return Evidence("\n".join([*calls, text]))

    def encode(self, value: Any) -> Encoded:
        return encoding.encode(self.link.to_student_path(value), _is_no_data, self._refer)

    def decode(self, data: Encoded) -> Any:
        return encoding.decode(data, self._resolve)

    def _refer(self, value: Any) -> Encoded:
        """Encode a reference to an argument that cannot be sent as a copy."""
        if is_handle(value):
            if state_of(value).remote is not self:
                raise GuesskitError(
                    "A check passes the reference's object to student code, or the other way round."
                )
            if state_of(value).process != self.link.lost_processes:
                reason = "It is gone, because an earlier call had to be stopped."
                self.refuse(source_of(value), reason)
            return {"handle": state_of(value).number}
        if isinstance(value, GlobalName):
            return {"name": value.name}
        if isinstance(value, Iterator):
            return {"iterator": self._refer(partial(next, value))}
        for number, kind in self._error_classes.items():
            if kind is value:
                return {"handle": number}
        name = str(getattr(value, "__name__", "function"))
        if getattr(builtins, name, None) is value:
            return {"built_in": name}
        if not callable(value):
            raise GuesskitError(
                f"A check passes {encoding.describe(value)} to student code. Only data, functions"
                " and student code's own objects can be passed."
            )
        if not any(value is known for known in self._callbacks):
            self._callbacks.append(value)
        return {"callback": [next(i for i, f in enumerate(self._callbacks) if f is value), name]}

    def _resolve(self, kind: str, content: Any) -> Any:
        """Return what a reference in a reply stands for."""
        if kind == "callback":
            return self._callbacks[content]
        if kind == "error_class":
            return self._error_class(content)
        if kind == "built_in":
            return value if isinstance(value := getattr(builtins, content), type) else None
        number, what, description = content
        self.link.saw_iterator |= what == "iterator" and self._last_action != "iter"
        if (key := (self.link.lost_processes, int(number))) not in self.handles:
            state = HandleState(self, *key, str(what), clean(description)[:200])
            self.handles[key] = (IteratorHandle if what == "iterator" else Handle)(state)
        return self.handles[key]

    def _patched_input(self) -> Callable[[str], str] | None:
        """Return a function that reads input, if the check has patched `input` or `sys.stdin`."""
        if builtins.input is not self._usual_input:
            return builtins.input
        if isinstance(stdin := sys.stdin, io.StringIO):
            return lambda prompt: next(stdin).removesuffix("\n")
        return None

    def _answer(self, keyboard: Callable[[str], str] | None, question: Any) -> object:
        if isinstance(question, protocol.InputQuestion):
            with suppress(StopIteration, IndexError):  # The check has nothing more to type.
                return str(keyboard(question.prompt)) if keyboard else None
            return None
        function = self._callbacks[question.number]
        arguments, named = self.decode([question.arguments, question.named])
        try:
            return CallbackAnswer(self.encode(function(*arguments, **named)))
        except GuesskitError:
            raise
        except Exception as error:
            kind = next(base for base in type(error).__mro__ if base.__module__ == "builtins")
            self._callback_errors.append(error)
            return CallbackAnswer(None, kind.__name__, str(error), len(self._callback_errors) - 1)

    def _rebuild_error(self, problem: Problem, shown: Evidence) -> BaseException:
        """Return an exception like the student's, which fails the rule unless it is caught."""
        with self.link.reading_reply(shown, fatal=True):
            kind, original = self._error_class(problem.error_class), self.decode(problem.object)
            if not issubclass(kind, Exception):
                raise TypeError(kind)
            if problem.from_callback is None:
                error = _make_error(kind, clean(problem.text), self.decode(problem.args), original)
            else:  # Student code has let the check's own exception through.
                error = self._callback_errors[problem.from_callback]
        vars(error)[_FAILURE] = self.link.failure(problem, shown)
        return error

    def _error_class(self, encoded: Any) -> type[BaseException]:
        """Return a class that stands for one of the student's, so that `pytest.raises` works."""
        if isinstance(encoded, str):
            kind = getattr(builtins, encoded)
            if not issubclass(kind, BaseException):
                raise TypeError(encoded)
            return Exception if issubclass(kind, BaseExceptionGroup) else kind
        number, name, bases = encoded
        if number not in self._error_classes:
            *own, built_in = map(self._error_class, bases)
            parents = own if any(issubclass(base, built_in) for base in own) else [*own, built_in]
            self._error_classes[number] = _subclass(clean(name), *parents)
        return self._error_classes[number]


def _is_no_data(value: object) -> bool:
    return is_handle(value) or callable(value) or isinstance(value, GlobalName | Iterator)


def _is_live(argument: Any) -> bool:
    """Tell whether an argument will have changed or gone once its test has ended."""
    return is_handle(argument) or callable(argument) or hasattr(argument, "__next__")


def _copy_of(value: Any) -> Any:
    """Return a shallow copy, or a deep copy of a NumPy generator so that no state is shared."""
    return copy.deepcopy(value) if hasattr(value, "bit_generator") else copy.copy(value)


def _can_become(original: object, now: object) -> bool:
    return encoding.can_change(now) and issubclass(type(original), type(now))


def failure_behind(error: BaseException | None) -> Failure | None:
    """Return the failure for an exception of student code's, or None for any other exception."""
    return vars(error).get(_FAILURE) if error is not None else None


def _make_error(kind: type[Exception], text: str, args: Any, original: Any) -> BaseException:
    """Make an exception whose `str` is `text`. Other attributes are fetched from `original`."""
    if kind.__module__ == "builtins":
        with suppress(Exception):
            if type(built := kind(*args)) is kind and str(built) == text:
                return built
        kind = _subclass(kind.__name__, kind)
    error = kind.__new__(kind)
    error.args = tuple(args) if isinstance(args, list) else (text,)
    vars(error).update(_guesskit_text=text, _guesskit_original=original)
    return error


def _subclass(name: str, *parents: type[BaseException]) -> Any:
    def text(error: BaseException) -> str:
        return str(vars(error).get("_guesskit_text", BaseException.__str__(error)))

    def attribute(error: BaseException, name: str) -> Any:
        if name.startswith("_") or "_guesskit_original" not in vars(error):
            raise AttributeError(name)
        return getattr(vars(error)["_guesskit_original"], name)

    return type(name, parents, {"__str__": text, "__getattr__": attribute, "__module__": "student"})
