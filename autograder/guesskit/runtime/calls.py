"""Call student code. A single action and a batch of calls go through the same loop."""

import inspect
import marshal
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from types import CoroutineType, FunctionType
from typing import TYPE_CHECKING, Any

from guesskit.program.blank import is_blank
from guesskit.runtime import encoding
from guesskit.runtime.environment import run_if_coroutine
from guesskit.runtime.objects import ACTIONS, ObjectTable
from guesskit.runtime.problems import error_key, problem_from
from guesskit.runtime.protocol import (
    Action,
    ActionReply,
    BatchReply,
    CallBatch,
    Outcome,
    Problem,
    Request,
)
from guesskit.runtime.scope import GlobalsSnapshot

if TYPE_CHECKING:
    from guesskit.runtime.runner import Runner

Callee = Callable[..., object]

_MAX_PRINTED = 300
_MAX_CHANGES = 20


class CannotCall(BaseException):
    """A function is absent, blank or has the wrong parameters.

    This is not an `Exception`, so that no `except` clause of a check can hide it.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def perform_action(runner: "Runner", request: Action) -> ActionReply:
    """Look up a name, make one call or apply an operator, and note the arguments that changed."""
    objects, reply, given = runner.objects, ActionReply(), list[Any]()

    def look_up(name: str, must_be_callable: bool) -> list[object]:
        value = runner.look_up(name, must_be_callable)
        is_function = callable(value) and not isinstance(value, type)
        return [] if is_function else [value]  # A check calls a function by its name.

    def decode_arguments() -> list[Any]:
        return objects.decode([*request.arguments, *request.named.values()])  # type: ignore[no-any-return]

    def act() -> object:
        given.extend(decode_arguments())
        count = len(request.arguments)
        arguments, named = given[:count], dict(zip(request.named, given[count:], strict=True))
        runner.watchdog.calls += 1  # The clock restarts, as decoding may have imported a library.
        if request.action in ("call", "draw"):
            name = request.arguments[0].get("name")
            arguments[0] = _prepare(runner, request, name, arguments[0], count - 1, named)
        on_names: dict[str, Callee] = {"look_up": look_up, "bind": runner.bind}
        on_names["has"] = lambda name: bool(runner.values_of(name))
        value = (on_names.get(request.action) or ACTIONS[request.action])(*arguments, **named)
        if encoding.can_change(value):
            reply.is_argument = next((i for i, one in enumerate(given) if one is value), None)
        return value

    [outcome] = _call_within_rule(runner, request, act, [()]).outcomes
    reply.value, reply.printed, reply.problem = outcome.value, outcome.printed, outcome.problem
    if any(map(encoding.can_change, given)):
        reply.changed = _changed_arguments([decode_arguments()], [given], objects).get("0", {})
    return reply


def call_batch(runner: "Runner", request: CallBatch) -> BatchReply:
    """Call a function on each of a batch's cases."""
    keywords, prepared = iter(request.keywords or ()), dict[object, Callee]()

    def decode_cases() -> Iterable[Any]:
        cases = encoding.unpack_cases(request.cases)
        return list(map(runner.objects.decode, cases)) if request.keywords else cases

    def prepare(count: int, named: tuple[str, ...]) -> Callee:
        if (count, named) not in prepared:
            function = runner.look_up(request.name)
            prepared[count, named] = _prepare(runner, request, request.name, function, count, named)
        return prepared[count, named]

    def call(*values: Any) -> object:
        named = tuple(next(keywords, ()))
        count = len(values) - len(named)
        by_name = dict(zip(named, values[count:], strict=True))
        return prepare(count, named)(*values[:count], **by_name)

    function, cases = call, decode_cases()
    if not request.keywords:
        with suppress(CannotCall):  # `call` will raise it again, where it becomes an outcome.
            function = prepare(request.count, ())
    reply = _call_within_rule(runner, request, function, cases)
    if request.watch and (request.keywords or encoding.marshalled(cases) != request.cases):
        reply.changed = _changed_arguments(decode_cases(), cases, runner.objects)
    return reply


def _call_within_rule(
    runner: "Runner", request: Action | CallBatch, function: Callee, cases: Iterable[Any]
) -> BatchReply:
    """Make the calls so that their changes to global variables last until the rule ends."""
    if not runner.snapshots:
        passed = (name for names in request.or_globals.values() for name in names if name)
        runner.snapshots.append(GlobalsSnapshot(runner.scope, {*request.names, *passed}))
    env = runner.env
    if runner.is_running:  # The call that a callback has interrupted must not notice this one.
        printed, random_state = env.stdout.take(), env.seeder.get_state()
        reply = _call_each(runner, request, function, cases)
        env.seeder.set_state(random_state)
        env.stdout.write(printed)
        return reply
    with runner.calling(request.limits, request.can_type):
        env.seeder.start(request.seed)
        return _call_each(runner, request, function, cases)


def _call_each(
    runner: "Runner", request: Action | CallBatch, function: Callee, cases: Iterable[Any]
) -> BatchReply:
    """Call the function on each case, with a seed and a time limit for each call.

    A call that had to be stopped is the last. Much of grading's time is spent in this loop.
    """
    outcomes: list[Outcome] = []
    index: list[int] = []
    known: dict[object, int] = {}  # It has the index of each outcome that can be recognised.
    watchdog, env, room = runner.watchdog, runner.env, request.limits.output_kb * 1000
    stdout, stderr, next_call = env.stdout, env.stderr.pieces, env.seeder.next_call
    keeps_printed = isinstance(request, Action) or request.printed
    reseeds = isinstance(request, Action) or not request.one_seed
    dumps, shared = marshal.dumps, False
    # An edit may make a list that holds itself, on which only the newer format of `marshal` ends.
    form = marshal.version if runner.trials.has_begun else 2
    value: Any = None
    key: object
    for seed, case in enumerate(cases, start=request.seed):
        watchdog.calls += 1
        if reseeds:
            next_call(seed)
        try:
            previous, value = value, function(*case)
            if type(value) is CoroutineType:
                value = run_if_coroutine(value)
            if value is previous and type(value) is list:
                shared = True
            try:
                key = dumps(value, form)  # This is `encoding.marshalled`, without one more call.
            except ValueError:
                key = None if stdout.pieces else _named_tuple_key(value, runner.objects)
            if stdout.pieces and key and (keeps_printed or value is None):
                key = key, "".join(stdout.pieces)
            if key in known and stdout.room == room and not (stderr or watchdog.stopped):
                index.append(known[key])  # Most answers have come before.
                continue
            if key not in known:
                outcome = Outcome(runner.objects.encode(value))
                is_exact = type(key) is _NamedTupleKey or encoding.is_plain(value)
                key = key if key and is_exact else None
        except KeyboardInterrupt:
            raise
        except CannotCall as refusal:
            key, outcome = None, Outcome(problem=refusal.problem)
        except BaseException as error:
            key = None if watchdog.stopped else error_key(error, runner.scope)
            if key not in known and not watchdog.stopped:
                outcome = Outcome(problem=_describe_error(error, runner))
        if watchdog.stopped:  # Student code may have caught the exception that stopped it.
            key, outcome = None, Outcome(problem=watchdog.release())
        if key in known:
            index.append(known[key])
        else:
            if stdout.pieces:
                printed = stdout.take()
                outcome.printed = printed if keeps_printed else printed[-_MAX_PRINTED:]
            if key is not None:
                known[key] = len(outcomes)
            index.append(len(outcomes))
            outcomes.append(outcome)
            problem = outcome.problem
            if problem and (
                problem.kind != "error" or problem.type in ("RecursionError", "SystemExit")
            ):
                break
        if stdout.room != room or stderr:
            env.clear(room)
    return BatchReply(outcomes, index, shared)


class _NamedTupleKey(tuple[type, bytes]):
    """This holds a named tuple's class and its marshalled items."""


def _named_tuple_key(value: Any, objects: ObjectTable) -> _NamedTupleKey | None:
    """Return a key for a named tuple of simple values that is sent as a copy, or else None."""
    kind = type(value)
    if type(kind) is not type or kind.__bases__ != (tuple,) or kind.__name__ in objects.classes:
        return None
    items = [*tuple.__iter__(value)]
    if not encoding.ATOMS.issuperset(map(type, items)):
        return None
    return _NamedTupleKey((kind, marshal.dumps(items, 2)))


def _describe_error(error: BaseException, runner: "Runner") -> Problem:
    """Describe an exception in enough detail for the check to raise it again."""
    problem, objects = problem_from(error, runner.scope), runner.objects
    if isinstance(error, Exception) and problem.kind == "error":
        problem.from_callback = vars(error).get("_from_callback")
        problem.error_class, problem.args = objects.encode_error_class(type(error)), []
        problem.object = objects.refer(error)
        with suppress(BaseException):  # This runs student code, which may fail or be stopped.
            problem.text, problem.args = str(error)[:10_000], objects.encode([*error.args])
        problem.message = problem.message or problem.text[:300]
    return problem


def _changed_arguments(
    before: Iterable[Any], after: Iterable[Any], objects: ObjectTable
) -> dict[str, dict[str, Any]]:
    """Return the arguments that the calls have changed, by case and then by position."""
    changed: dict[str, dict[str, Any]] = {}
    for number, (old, new) in enumerate(zip(before, after, strict=True)):
        for place, argument in enumerate(new):
            if encoding.can_change(argument):
                now = objects.encode(argument)
                if repr(now) != repr(objects.encode(old[place])):
                    changed.setdefault(str(number), {})[str(place)] = now
        if len(changed) == _MAX_CHANGES:
            break
    return changed


def _prepare(
    runner: "Runner",
    request: Action | CallBatch,
    name: str,
    function: Callee,
    count: int,
    named: Iterable[str],
) -> Callee:
    """Return the function to call with `count` positional arguments and the keywords `named`.

    Raise `CannotCall` if the function is a blank starter, or if the arguments do not fit it.
    """
    if name in request.or_globals and not named:
        return allow_globals(runner, request, name, function, count)
    fits = not named and count in _argument_counts(function)
    signature = None if fits else signature_of(function)
    code = getattr(inspect.unwrap(function), "__code__", None) if fits or signature else None
    if code and code.co_qualname in runner.starters and is_blank(code):
        raise CannotCall(Problem("starter", _place_of(function), name=code.co_qualname))
    try:
        if signature:
            signature.bind(*range(count), **dict.fromkeys(named))
    except TypeError:
        raise CannotCall(wrong_signature(function, count, named)) from None
    return function


def allow_globals(
    runner: "Runner", request: Request[Any], name: str, function: Callee, count: int
) -> Callee:
    """Return the function, or a wrapper that also sets global variables from its arguments.

    The course lets a student read those arguments from globals, in this function or in a helper.
    Raise `CannotCall` if the function lacks a parameter that cannot be a global variable.
    """
    or_globals = request.or_globals[name]
    positions = range(count) if accepts(function, count) else own_positions(function, or_globals)
    if positions is None:
        raise CannotCall(wrong_signature(function, count))
    # A helper that reads the globals needs them, even if this function takes every argument.
    if all(accepts(runner.find_function(n), len(names)) for n, names in request.or_globals.items()):
        return function
    own = getattr(function, "__globals__", {})
    namespace = own if runner.scope.owns(own) else runner.scope.namespace

    def call(*arguments: object) -> object:
        for global_name, value in zip(or_globals, arguments, strict=True):
            if global_name:
                namespace[global_name] = value
        return function(*[arguments[i] for i in positions])

    return call


def own_positions(function: object, or_globals: Sequence[str | None]) -> Sequence[int] | None:
    """Return the positions of the arguments that a function takes, if it reads the rest as globals.

    Return None if it takes them all, or lacks one that cannot be a global variable.
    """
    if (signature := signature_of(function)) is None:
        return None
    names = list(signature.parameters)
    positions = [or_globals.index(n) if n in or_globals else i for i, n in enumerate(names)]
    required = {i for i, name in enumerate(or_globals) if name is None}
    return positions if len(names) < len(or_globals) and required <= set(positions) else None


def signature_of(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def accepts(function: object, count: int) -> bool:
    """Tell whether the function's signature, if known, allows `count` positional arguments."""
    if counts := _argument_counts(function):
        return count in counts
    signature = signature_of(function)
    try:
        return signature is None or bool(signature.bind(*range(count)))
    except TypeError:
        return False


def _argument_counts(function: object) -> range:
    """Return the numbers of arguments that a plain function takes. Any other gets an empty range.

    This shortcut spares the commonest calls the cost of `inspect.signature`.
    """
    if type(function) is not FunctionType or vars(function):
        return range(0)
    code = function.__code__
    if code.co_kwonlyargcount or code.co_flags & inspect.CO_VARARGS:
        return range(0)
    return range(code.co_argcount - len(function.__defaults__ or ()), code.co_argcount + 1)


def wrong_signature(function: Callee, count: int, named: Iterable[str] = ()) -> Problem:
    signature = signature_of(function)
    takes = list(signature.parameters) if signature else []
    return Problem("signature", _place_of(function), takes=takes, given=count, named=list(named))


def _place_of(function: Callee) -> list[tuple[str, int, str]]:
    """Return a stack that points at the function's `def` line, if it has one."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return [(code.co_filename, code.co_firstlineno, code.co_name)] if code else []
