"""Call a student's function on a batch of cases."""

import inspect
import marshal
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from guesskit.runtime import wire
from guesskit.runtime.batches import FLAT, unpacked
from guesskit.runtime.problems import Problem, problem_from, sameness
from guesskit.runtime.surroundings import Surroundings
from guesskit.runtime.watchdog import Watchdog

_MOST_PRINTED = 300
_MOST_CHANGES = 20


def call_batch(
    function: Callable[..., object],
    cases: bytes,
    watchdog: Watchdog,
    around: Surroundings,
    room: int,
    watch_arguments: bool,
) -> dict[str, Any]:
    """Each distinct outcome once, the index of each case's outcome, and changed arguments.

    A call that had to be stopped is the last: `index` is then shorter than the cases.
    """
    arguments = unpacked(cases)
    outcomes: list[dict[str, Any]] = []
    known: dict[object, int] = {}
    index: list[int] = []
    outcome: dict[str, Any]
    screen, errors, dumps = around.screen, around.errors.pieces, marshal.dumps
    printed = screen.pieces
    around.clear(room)
    value: object = None
    shared = False
    for case in arguments:
        watchdog.calls += 1
        try:
            previous, value = value, function(*case)
            if value is previous and type(value) is list:
                shared = True
            try:
                key: object = dumps(value, FLAT)  # type: ignore[arg-type]
            except ValueError:
                key = len(index)
            if value is None and printed:
                key = text = screen.take()[-_MOST_PRINTED:]
                outcome = {"value": None, "printed": text}
            elif key not in known:
                outcome = {"value": wire.encode(value)}
                if printed:  # by the first call that gave this answer
                    outcome["printed"] = screen.take()[-_MOST_PRINTED:]
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            stopped = watchdog.release()
            key = None if stopped else sameness(error, watchdog.home)
            if key not in known:
                problem = stopped or problem_from(error, watchdog.home)
                outcome = {"problem": problem}
                if problem["kind"] != "error" or problem["type"] == "RecursionError":
                    return _reply([*outcomes, outcome], [*index, len(outcomes)], {})
        if key not in known:
            known[key] = len(outcomes)
            outcomes.append(outcome)
        index.append(known[key])
        if screen.room != room or errors:
            around.clear(room)
    changed = _changes(arguments, cases) if watch_arguments else {}
    return {**_reply(outcomes, index, changed), "shared": shared}


def _reply(outcomes: list[Any], index: list[int], changed: dict[str, Any]) -> dict[str, Any]:
    return {"outcomes": outcomes, "index": index, "changed": changed}


def _changes(arguments: Iterable[Any], cases: bytes) -> dict[str, Any]:
    assert isinstance(arguments, list), "watched cases are never sent in columns"
    if flat(arguments) == cases:
        return {}
    pairs = enumerate(zip(arguments, marshal.loads(cases), strict=True))
    changed = [i for i, (after, before) in pairs if flat(after) != flat(before)]
    return {str(i): wire.encode(arguments[i]) for i in changed[:_MOST_CHANGES]}


def flat(value: Any) -> bytes | None:
    try:
        return marshal.dumps(value, FLAT)
    except ValueError:
        return None


def parameters(function: Callable[..., object]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def accepts(function: object, count: int) -> bool:
    """Whether it can be called with this many arguments, as far as its signature shows."""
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
