"""Run many edited versions of a student's code quickly, in the search for a repair.

A version calls `__step__()` in each loop and before each `return`. An endless loop is therefore
stopped after a fixed number of rounds, on any machine and in a browser. To show which lines run, a
version may also call `__reach__(line)`. It may wrap a function in `__remember__`, so that the
constant list which the function returns is computed only once.
"""

import builtins
import json
import marshal
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import TYPE_CHECKING, Any

from guesskit._util.parsing import compile_text
from guesskit.runtime import calls, encoding, protocol
from guesskit.runtime.objects import ObjectTable
from guesskit.runtime.protocol import (
    CodeStep,
    PlayReply,
    Problem,
    TrialAnswer,
    TrialMeasure,
    TrialReply,
    TryVersions,
    UseVersion,
)
from guesskit.runtime.scope import GlobalsSnapshot
from guesskit.runtime.watchdog import clock

if TYPE_CHECKING:
    from guesskit.runtime.runner import Runner

_Run = Callable[[Any], tuple[object, TrialAnswer]]

STEP, REACH, REMEMBER = "__step__", "__reach__", "__remember__"
# A call's `fault` says what went wrong. It is `STOPPED` if the call hit a limit. It begins with
# `RAISES` if a replayed call raised an error, which the check may have expected.
STOPPED, RAISES = "stopped", "raises "
_MOST_STOPS = 2  # A version is given no more calls once this many have been stopped.
_LONGEST_ANSWER = 200_000  # An answer of more bytes than this is a fault.
# These fields of a reply differ between two runs that behave alike.
_INCIDENTAL = {"took", "overran", "refused", "holds", "trace", "variables"}


class TrialRunner:
    """This loads each edited version in place of the student's code, and runs it."""

    def __init__(self, runner: "Runner") -> None:
        self.program: list[CodeStep] = []  # These steps are played in place of the student's.
        # In a kernel, this is replaced by a function that also adds size checks.
        self.compile: Callable[[str], CodeType] = _compile
        self._runner, self._reached = runner, set[int]()
        self._start: tuple[dict[str, Any], GlobalsSnapshot] | None = None
        self._saved: dict[CodeType, list[Any]] = {}
        self._most_steps = self._steps = self._steps_at_start = self._call = 0

    @property
    def has_begun(self) -> bool:
        return self._start is not None

    def use(self, request: UseVersion) -> TrialReply:
        """Load a version and leave it loaded. The reply has one row, or none if loading fails."""
        self._prepare(request)
        with self._runner.calling(request.limits):
            loads = self._load(request, request.versions[0])
        self._forget_objects()
        return TrialReply([], [[]] if loads else [])

    def try_each(self, request: TryVersions) -> TrialReply:
        """Run the request's calls or replays on each version."""
        self._prepare(request)
        runner, reply, known = self._runner, TrialReply([], []), dict[object, int]()
        limits, first_step = replace(request.limits, call_seconds=request.seconds), self._steps

        def row_of(run: _Run, cases: Any) -> list[int]:
            row, stops = list[int](), 0
            for case in cases:
                key, answer = self._measure(reply, run, case) if request.measures else run(case)
                if (place := known.get(key)) is None:
                    place = known[key] = len(reply.answers)
                    reply.answers.append(replace(answer, value=_encoded(answer.value)))
                row.append(place)
                if answer.fault == STOPPED and (stops := stops + 1) == _MOST_STOPS:
                    break
            return row

        if request.calls:
            with runner.calling(limits):
                for version in request.versions:
                    cases = request.calls if self._load(request, version) else ()
                    reply.rows.append(row_of(lambda call: self._make(request, *call), cases))
        for version in request.versions if request.replays else ():
            with runner.calling(limits):
                replays = request.replays if self._load(request, version) else ()
            reply.rows.append(row_of(lambda packed: self._replay(packed, limits), replays))
        reply.steps = self._steps - first_step
        return reply

    def _measure(self, reply: TrialReply, run: _Run, case: Any) -> tuple[object, TrialAnswer]:
        """Run one case, and add what it did to the reply."""
        env, reached, steps, started = self._runner.env, self._reached, self._steps, clock()
        earlier = set[int]()

        def on_entry(entry: str) -> None:
            earlier.update(reached)
            reached.clear()

        reached.clear()
        env.on_entry = on_entry
        key, answer = run(case)
        env.on_entry, used = None, (self._steps - steps, clock() - started)
        lines = sorted(earlier | reached), sorted(reached)
        reply.measured.append(TrialMeasure(*used, *lines, answer.fault == STOPPED))
        return key, answer

    def _prepare(self, request: UseVersion | TryVersions) -> None:
        """Reset the runner for a request. The first time, save the globals to restore later."""
        scope, self._most_steps = self._runner.scope, request.most_steps
        self._runner.reset()
        # A whole program runs in a new namespace each time, so these are made built-in names.
        vars(builtins).update(
            {STEP: self._step, REACH: self._reached.add, REMEMBER: self._remember}
        )
        self._start = self._start or (dict(scope.namespace), GlobalsSnapshot(scope, request.names))

    def _load(self, request: UseVersion | TryVersions, version: Sequence[str]) -> bool:
        """Undo what the last version did, and load this one. Return whether that works."""
        assert self._start
        runner, (names, contents) = self._runner, self._start
        runner.scope.namespace.clear()
        runner.scope.namespace.update(names)
        contents.restore()
        runner.watchdog.calls += 1
        try:
            codes = list(map(self.compile, version))
            if request.is_program:
                seconds = request.limits.call_seconds
                self.program = [CodeStep(code, seconds, asks=True, in_game=True) for code in codes]
            for code in () if request.is_program else codes:
                runner.run_statement(code)
        except KeyboardInterrupt:
            raise
        except BaseException:
            runner.watchdog.release()
            return False
        return True

    def _step(self) -> None:
        """Count one round of a loop or one `return`, and stop a call that makes too many."""
        watchdog = self._runner.watchdog
        self._steps += 1
        if watchdog.calls != self._call:
            self._call, self._steps_at_start = watchdog.calls, self._steps
        elif self._steps - self._steps_at_start > self._most_steps:
            watchdog.stop("time")

    def _remember(self, function: Callable[[], Any]) -> Callable[[], Any]:
        """Wrap a function with a constant answer, so that a list of plain values is made once."""

        def remembered() -> Any:
            if (saved := self._saved.get(function.__code__)) is not None:
                return saved.copy()
            if type(value := function()) is list and encoding.ATOMS.issuperset(map(type, value)):
                self._saved[function.__code__] = value.copy()
            return value

        return remembered

    def _make(
        self, request: TryVersions, name: str, packed: bytes, seed: int, must_keep: bool
    ) -> tuple[object, TrialAnswer]:
        """Make one call. Return a key that is equal for equal answers, and the answer.

        With `must_keep`, it is a fault to change an argument.
        """
        runner, (arguments, named) = self._runner, marshal.loads(packed)
        env, fault, value = runner.env, "", None
        runner.watchdog.calls += 1
        env.seeder.next_call(seed)
        try:
            function = runner.scope.namespace[name]
            if name in request.or_globals and not named:
                function = calls.allow_globals(runner, request, name, function, len(arguments))
            value = function(*arguments, **named)
            if isinstance(value, Iterator):
                value = list(islice(value, _LONGEST_ANSWER // 10))
            key = _key_of(value)
            if len(key) > _LONGEST_ANSWER:
                fault = "too long"
            elif must_keep and (arguments, named) != marshal.loads(packed):
                fault = "changes an argument"
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            fault = STOPPED if type(error) in (RecursionError, MemoryError) else _describe(error)
        fault = STOPPED if runner.watchdog.stopped and runner.watchdog.release() else fault
        printed = env.stdout.take() if env.stdout.pieces else ""
        if printed or env.stderr.pieces or fault:
            env.clear(request.limits.output_kb * 1000)
        if fault:
            return fault, TrialAnswer(fault=fault)
        return (key, printed), TrialAnswer(value, printed)

    def _replay(
        self, requests: Sequence[bytes], limits: protocol.RunLimits
    ) -> tuple[object, TrialAnswer]:
        """Carry out a check's requests again, and return digests of the replies.

        The first digest covers only how each request ends. The second adds what a player would
        see last, the third all that a player would see, and the fourth a game's variables.
        """
        runner, replies, fault = self._runner, list[Any](), ""
        self._forget_objects()
        for request in map(protocol.unpack, requests):
            request.limits = limits
            try:
                replies.append(runner.handle(request))
            # The request refers to an object that this version has not made.
            except (LookupError, TypeError, ValueError):
                fault = "lacks an object"
                break
        runner.reset()
        games = [game for reply in replies if isinstance(reply, PlayReply) for game in reply.games]
        outcomes = [one for reply in replies for one in getattr(reply, "outcomes", [reply])]
        problems = [getattr(one, "problem", None) for one in (*games, *outcomes)]
        if any(problem and problem.kind not in ("error", "asking") for problem in problems):
            fault = STOPPED
        for problem in (game.problem for game in games if game.ending == "error"):
            fault = fault or (problem.type if problem else "")
        for problem in filter(None, problems[len(games) :]):
            fault = fault or f"{RAISES}{problem.type}"
        endings = problems, [(game.ending, len(game.typed)) for game in games]
        last = [endings, games[-1].printed[-1:]] if games else replies
        digests = list(map(_digest, [endings, last, replies]))
        digests.append(_digest([digests, [game.variables for game in games]]))
        return (*digests, fault), TrialAnswer(digests, fault=fault)

    def _forget_objects(self) -> None:
        """Number the objects from 0 again, as they were when the requests were recorded."""
        runner, classes = self._runner, self._runner.objects.classes
        runner.objects = ObjectTable(runner.ask, runner.look_up)
        runner.objects.classes = classes


@lru_cache(maxsize=2**11)
def _compile(text: str) -> CodeType:
    return compile_text(text, "<cell trial>")


def _key_of(value: Any) -> bytes | str:
    """Return a value as bytes or text, so that answers can be compared and measured."""
    try:
        return marshal.dumps(value)  # This works even for a list that contains itself.
    except ValueError:
        return json.dumps(encoding.encode(value))


def _describe(error: BaseException) -> str:
    message = error.args[0] if error.args and type(error.args[0]) is str else ""
    return f"{type(error).__name__}: {message[:40]}"


def _encoded(value: object) -> Any:
    with suppress(Exception):
        return encoding.encode(value)
    return None


def _digest(value: object) -> int:
    def fields(record: object) -> object:
        if isinstance(record, Problem):
            return record.kind, record.type, record.text
        return [part for name, part in vars(record).items() if name not in _INCIDENTAL]

    return zlib.crc32(json.dumps(value, default=fields, check_circular=False).encode())
