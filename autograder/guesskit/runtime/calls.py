"""Call student code, or play it as a game.

One call and a batch of calls both go through `call_each`. `play_once` types a plan's entries, and
keeps what the game prints between them.
"""

import inspect
import marshal
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from types import CoroutineType, FunctionType
from typing import Any

from guesskit.program.blank import is_blank
from guesskit.runtime import encoding
from guesskit.runtime.environment import StudentEnvironment, run_if_coroutine
from guesskit.runtime.objects import Objects
from guesskit.runtime.problems import Problem, problem_from, sameness
from guesskit.runtime.scope import Message, visible_variables
from guesskit.runtime.watchdog import Watchdog

_MOST_PRINTED = 300
_MOST_CHANGES = 20
_MOST_SIDE_QUESTIONS = 40


class Refused(BaseException):
    """What a check asks for cannot be tried. No `except` of the check's may hide that."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def call_each(
    function: Callable[..., object],
    cases: Iterable[Sequence[Any]],
    request: Message,
    objects: Objects,
    env: StudentEnvironment,
    watchdog: Watchdog,
) -> Message:
    """Return each distinct outcome once, and for each case the index of its outcome.

    Each call has its own seed and its own time limit. A call that had to be stopped is the last.
    """
    outcomes: list[Message] = []
    known: dict[object, int] = {}
    index: list[int] = []
    screen, errors, chance = env.stdout, env.stderr.pieces, env.seeder
    room, keeps_printed = request["limits"]["output_kb"] * 1000, request.get("printed")
    next_call, dumps, reseeds = chance.next_call, marshal.dumps, not request.get("one_seed")
    value: Any = None
    shared = False
    for seed, case in enumerate(cases, start=request["seed"]):
        watchdog.calls += 1
        if reseeds:
            next_call(seed)
        key: object
        try:
            previous, value = value, function(*case)
            if type(value) is CoroutineType:
                value = run_if_coroutine(value)
            if value is previous and type(value) is list:
                shared = True
            try:
                key = dumps(value, 2)  # This is `wire.flat`, without the cost of a further call.
            except ValueError:
                key = None
            if screen.pieces and key and (keeps_printed or value is None):
                key = key, "".join(screen.pieces)
            if key in known and screen.room == room and not (errors or watchdog.stopped):
                index.append(known[key])  # the commonest case: an answer that has come before
                continue
            if key not in known:
                outcome = {"value": objects.encode(value)}
                key = key if key and encoding.is_plain(value) else None
        except KeyboardInterrupt:
            raise
        except Refused as refused:
            key, outcome = None, {"problem": refused.problem}
        except BaseException as error:
            key = None if watchdog.stopped else sameness(error, watchdog.scope)
            if key not in known and not watchdog.stopped:
                outcome = {"problem": _raised(error, objects, watchdog)}
        if watchdog.stopped:  # student code may have caught what stopped it
            key, outcome = None, {"problem": watchdog.release()}
        if key in known:
            index.append(known[key])
        else:
            if screen.pieces:
                printed = screen.take()
                outcome["printed"] = printed if keeps_printed else printed[-_MOST_PRINTED:]
            if key is not None:
                known[key] = len(outcomes)
            index.append(len(outcomes))
            outcomes.append(outcome)
            if (problem := outcome.get("problem")) and _ends_the_batch(problem):
                break
        if screen.room != room or errors:
            env.clear(room)
    return {"outcomes": outcomes, "index": index, "shared": shared}


def _ends_the_batch(problem: Problem) -> bool:
    return bool(problem["kind"] != "error" or problem["type"] in ("RecursionError", "SystemExit"))


def _raised(error: BaseException, objects: Objects, watchdog: Watchdog) -> Problem:
    problem = problem_from(error, watchdog.scope)
    if isinstance(error, Exception) and problem["kind"] == "error":
        problem["from_callback"] = vars(error).get("_from_callback")
        problem |= {"class": objects.error_class(type(error)), "text": "", "args": []}
        problem["object"] = objects.refer(error)
        with suppress(BaseException):  # this runs student code, which may fail or be stopped
            problem["text"], problem["args"] = str(error)[:10_000], objects.encode([*error.args])
        problem["message"] = problem["message"] or problem["text"][:300]
    return problem


def changed_arguments(before: Iterable[Any], after: Iterable[Any], objects: Objects) -> Message:
    """Return the arguments that the calls have changed, by case and then by place."""
    changed: Message = {}
    for number, (old, new) in enumerate(zip(before, after, strict=True)):
        places = [place for place, argument in enumerate(new) if encoding.can_change(argument)]
        for place, now in ((place, objects.encode(new[place])) for place in places):
            if repr(now) != repr(objects.encode(old[place])):
                changed.setdefault(str(number), {})[str(place)] = now
        if len(changed) == _MOST_CHANGES:
            break
    return changed


def refuse_to_call(function: Any, count: int, named: Iterable[str], written: Sequence[str]) -> None:
    """Raise `Refused` if the function is still blank or the arguments do not fit its signature.

    Only a function named in `written` is refused for being blank starter code.
    """
    fits = not named and _takes_exactly(function, count)
    signature = parameters(function) if callable(function) and not fits else None
    if not (fits or signature):
        return
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code and code.co_qualname in written and is_blank(code):
        place = [code.co_filename, code.co_firstlineno, code.co_name]
        raise Refused({"kind": "starter", "stack": [place], "name": code.co_qualname})
    try:
        if signature:
            signature.bind(*range(count), **dict.fromkeys(named))
    except TypeError:
        raise Refused({**wrong_signature(function, count), "named": [*named]}) from None


def _takes_exactly(function: object, count: int) -> bool:
    """Tell whether a plain function has `count` positional parameters and no keyword-only ones.

    This shortcut spares the commonest calls the cost of `inspect.signature`.
    """
    if type(function) is not FunctionType or vars(function):
        return False
    return function.__code__.co_argcount == count and not function.__code__.co_kwonlyargcount


def parameters(function: Callable[..., object]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def accepts(function: object, count: int) -> bool:
    """Tell whether the function's signature, if known, allows `count` positional arguments."""
    if _takes_exactly(function, count):
        return True
    signature = parameters(function) if callable(function) else None
    try:
        return signature is None or bool(signature.bind(*range(count)))
    except TypeError:
        return False


def wrong_signature(function: Callable[..., object], count: int) -> Problem:
    signature = parameters(function)
    code = getattr(inspect.unwrap(function), "__code__", None)
    return {
        "kind": "signature",
        "stack": [[code.co_filename, code.co_firstlineno, code.co_name]] if code else [],
        "takes": list(signature.parameters) if signature else [],
        "given": count,
    }


def passed_positions(
    function: Callable[..., object], or_globals: Sequence[str | None]
) -> list[int] | None:
    """Which arguments a function takes itself, when globals stand in for the others."""
    signature = parameters(function)
    if signature is None:
        return None
    names = list(signature.parameters)
    positions = [or_globals.index(n) if n in or_globals else i for i, n in enumerate(names)]
    required = {i for i, name in enumerate(or_globals) if name is None}
    return positions if len(names) < len(or_globals) and required <= set(positions) else None


def through_globals(
    function: Callable[..., object],
    namespace: dict[str, Any],
    or_globals: Sequence[str | None],
    positions: Sequence[int],
) -> Callable[..., object]:
    def call(*arguments: object) -> object:
        for name, value in zip(or_globals, arguments, strict=True):
            if name:
                namespace[name] = value
        return function(*[arguments[i] for i in positions])

    return call


def play_once(
    start: Callable[[Message], object],
    plan: Message,
    request: Message,
    env: StudentEnvironment,
    watchdog: Watchdog,
    consult: Callable[[Message], Any],
) -> Message:
    """`start` runs the game, and is given the record of it, which grows as it is played."""
    screen, game = env.stdout, _no_turns()
    waiting, known = list(plan["entries"]), tuple(map(tuple, request["side_questions"]))
    side_questions = answered = 0  # `answered`: the pieces on the screen that are dealt with

    def keyboard(prompt: str) -> str:
        nonlocal side_questions, answered
        question = prompt if prompt.strip(" >:") else "".join(screen.pieces[answered:][-4:])
        question = question.rstrip().rpartition("\n")[2][-300:]
        screen.write(prompt)
        may_be_aside = side_questions < _MOST_SIDE_QUESTIONS and not (waiting and plan["literal"])
        if may_be_aside and (answer := _side_answer(question, known)) is not None:
            side_questions += 1
            screen.write(f"{answer}\n")
            answered = len(screen.pieces)
            game["keys"].append(answer)
            return str(answer)
        if plan["ends_input"] and not waiting:
            raise EOFError("EOF when reading a line")
        game["printed"].append(screen.take())
        game["prompts"].append(prompt)
        answered = 0
        entry = waiting.pop(0) if waiting else None
        if entry is None and plan["interactive"]:
            entry = consult({"printed": game["printed"][-1], "prompt": prompt})
        if entry is None:
            frames = watchdog.student_frames()
            game["variables"] = visible_variables(watchdog.scope, frames, request["names"])
            watchdog.stop("asking")
        game["typed"].append(entry)
        game["keys"].append(entry)
        return str(entry)

    env.keyboard = keyboard
    env.clear(request["limits"]["output_kb"] * 1000)
    env.seeder.start(plan["seed"], plan["steer"])
    watchdog.start_call(request["limits"]["call_seconds"])
    problem = None
    try:
        run_if_coroutine(start(game))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        problem = watchdog.release()
        if problem is None and not isinstance(error, SystemExit):
            problem = problem_from(error, watchdog.scope)
            problem = None if game["typed"] and _is_leftover(problem) else problem
    problem = watchdog.release() or problem
    if len(game["printed"]) == len(game["typed"]):
        game["printed"].append(screen.take())
    kind = problem["kind"] if problem else "finished"
    ending = kind if kind in ("finished", "asking", "error") else "stopped"
    return {**game, "ending": ending, "problem": problem, "draws": env.seeder.draws}


@lru_cache(maxsize=200)
def _side_answer(question: str, known: tuple[tuple[str, str], ...]) -> str | None:
    return next((answer for pattern, answer in known if re.search(pattern, question)), None)


def unplayed(problem: Message) -> Message:
    return {**_no_turns(), "printed": [""], "draws": [], "ending": "stopped", "problem": problem}


def _is_leftover(problem: Message) -> bool:
    """Whether the game has ended in its starter's `raise NotImplementedError`."""
    functions = [name for _, _, name in problem["stack"] if name != "<module>"]
    return problem["type"] == "NotImplementedError" and len(functions) <= 1


def _no_turns() -> Message:
    """`keys` is all that was typed: the entries in `typed`, and the answers to side questions."""
    return {"printed": [], "prompts": [], "typed": [], "keys": [], "variables": {}}
