"""Do one thing that a check asks for: look up a name, make a call, use an operator."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from guesskit.program.blank import is_blank
from guesskit.runtime import calls, figures, wire
from guesskit.runtime.objects import ACTIONS, Message, Objects
from guesskit.runtime.problems import Problem, problem_from
from guesskit.runtime.surroundings import finish
from guesskit.runtime.watchdog import Watchdog

_CHANGEABLE = ("list", "dict", "set", "deque", "Counter", "ndarray", "DataFrame", "Series")
_MAKE_ITERATORS = ("iter", "reversed")


class Refused(BaseException):
    """What a check asks for cannot be tried. No `except` of the check's may hide that."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def use(request: Message, objects: Objects, watchdog: Watchdog, **actions: Any) -> Message:
    """The value or the problem, and each argument that is no longer what it was."""
    action, given, before = request["action"], list[Any](), dict[int, Any]()
    reply: Message
    try:
        arguments, named = objects.decode(request["arguments"]), objects.decode(request["named"])
        given = [*arguments, *named.values()]
        before = {
            i: objects.exactly(a) for i, a in enumerate(given) if type(a).__name__ in _CHANGEABLE
        }
        if action in ("call", "draw"):
            arguments[0] = actions["adapt"](arguments[0], len(arguments) - 1, named)
            _refuse_to_call(arguments[0], arguments[1:], named, objects.outline["written"])
        act = _call if action == "call" else _draw if action == "draw" else None
        value = (act or actions.get(action) or ACTIONS[action])(*arguments, **named)
        if same := [index for index in before if given[index] is value]:
            reply = {"is_argument": same[0]}
        elif action == "call" and isinstance(arguments[0], type) and not _is_data(value):
            reply = {"value": objects.refer(value)}
        else:
            reply = {"value": objects.encode(value, request["lazily"] or action in _MAKE_ITERATORS)}
    except KeyboardInterrupt:
        raise
    except Refused as refused:
        reply = {"problem": refused.problem}
    except BaseException as error:
        reply = {"problem": watchdog.release() or _raised(error, objects, watchdog)}
    if stopped := watchdog.release():  # student code may have caught what stopped it
        return {"problem": stopped}
    after = {index: objects.exactly(given[index]) for index in before}
    return {
        **reply,
        "changed": {str(i): now for i, now in after.items() if repr(now) != repr(before[i])},
    }


def _call(function: Callable[..., object], /, *arguments: object, **named: object) -> object:
    return finish(function(*arguments, **named))


def _draw(function: Callable[..., object], /, *arguments: object, **named: object) -> object:
    with figures.collecting_figures() as made:
        value = function(*arguments, **named)
        return figures.plots_of(made()) or (
            figures.plots_of(value) if hasattr(value, "axes") else []
        )


def _is_data(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in ("builtins", "collections", *wire.LIBRARIES)


def _refuse_to_call(
    function: Any, arguments: list[Any], named: Message, written: list[str]
) -> None:
    if not (signature := calls.parameters(function) if callable(function) else None):
        return
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code and code.co_qualname in written and is_blank(code):
        place = [code.co_filename, code.co_firstlineno, code.co_name]
        raise Refused({"kind": "starter", "stack": [place], "name": code.co_qualname})
    try:
        signature.bind(*arguments, **named)
    except TypeError:
        raise Refused(
            {**calls.wrong_signature(function, len(arguments)), "named": [*named]}
        ) from None


def _raised(error: BaseException, objects: Objects, watchdog: Watchdog) -> Problem:
    problem = problem_from(error, watchdog.home)
    if isinstance(error, Exception) and problem["kind"] == "error":
        problem["from_callback"] = vars(error).get("_from_callback")
        problem |= {"class": objects.error_class(type(error)), "text": "", "values": []}
        problem["object"] = objects.refer(error)
        with suppress(BaseException):  # this runs student code, which may fail or be stopped
            problem["text"], problem["values"] = str(error)[:10_000], objects.encode([*error.args])
        problem["message"] = problem["message"] or problem["text"][:300]
    return problem
