"""Run a hand-in from the top in a child process, and give each exercise a copy of that process.

`ChildConnection` is the line to one exercise's own process, which is replaced if it dies.
"""

import json
import marshal
import math
import signal
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from guesskit._util.errors import GuesskitError
from guesskit.checking.backends.connection import Connection, ProcessLost, as_run, with_steps
from guesskit.program.program import Program
from guesskit.program.readings import Reading
from guesskit.program.statements import Statement
from guesskit.runtime.runner import Ask, Message
from guesskit.sandbox.channel import Stuck
from guesskit.sandbox.child import ChildProcess
from guesskit.sandbox.launcher import Launcher
from guesskit.sandbox.meter import OverQuota, Stalled

if TYPE_CHECKING:
    from guesskit.checking.reference.lender import LentHelpers

_TIME_SIGNALS = {-getattr(signal, name, -99) for name in ("SIGVTALRM", "SIGXCPU")}
# The child's own timers say where the code was, so they get the first chance to stop it.
_GRACE_SECONDS = 1
_SWAPPED = {"asyncio": "asyncio", "matplotlib": "matplotlib.pyplot"}  # they get stand-ins
# In multiples of `call_seconds`: a statement that sets something up, and all statements together.
_SETUP_STATEMENT, _WHOLE_SETUP = 5, 15
# What comes before a game's first draw is shared between its dialogues, if it takes this long.
_WORTH_A_FORK = 0.02


@dataclass
class ProcessSetup:
    """What all of one hand-in's processes share."""

    processes: Launcher
    given_name: str
    given_code: CodeType
    limits: Message
    exercises: dict[str, str]  # those that are names, each with its kind
    written: list[str]  # the functions and classes that are starters while they are blank
    libraries: set[str]  # those that the reference imports, whose values a check may pass
    given_files: dict[str, bytes]
    linked_files: dict[str, Path]  # the given files that are too large to copy
    budget: float = math.inf  # seconds of processor time
    spent: float = 0
    # How often a call "overran" its limit, and how often the sandbox "refused" a process.
    events: Counter[str] = field(default_factory=Counter)
    stopped: set[Statement] = field(default_factory=set)  # they get little time when run again
    fatal: dict[Statement, Message] = field(default_factory=dict)  # they ended a process


@dataclass(frozen=True)
class LoadResult:
    """What came of running the program."""

    problems: dict[Statement, Message]
    missed: dict[Statement, str]  # a file or a package that it looked for, and went on without
    states: dict[str, Message]  # by exercise
    settled: list[Statement]  # its first statements, before any draw or `input()`
    settled_seconds: float


def step_of(program: Program, statement: Statement, limits: Message) -> Message:
    seconds = limits["call_seconds"] * (_SETUP_STATEMENT if program.graph.effects(statement) else 1)
    seconds = limits["rule_seconds"] if statement.kind == "import" else seconds
    return {"code": statement.code, "binds": sorted(statement.binds), "seconds": seconds}


class LoadedProgram:
    def __init__(
        self,
        setup: ProcessSetup,
        program: Program,
        lending: "LentHelpers | None" = None,
        *,
        forks: bool = False,
        measure: bool = False,
        whole: Program | None = None,
    ) -> None:
        """`measure` finds what is settled. `whole` is all that will run, if `program` is not."""
        self.setup, self.program, self._lending = setup, program, lending
        self._forks, self._measure, self._whole = forks, measure, whole or program
        # With a right helper put in, a statement that was fatal may work.
        self._fatal = {} if lending else setup.fatal
        self._child: ChildProcess | None = None  # it has loaded the program, and done nothing else
        self._step: int | None = None
        self.last_load: LoadResult | None = None

    def loaded(self) -> LoadResult:
        while self.last_load is None:
            self._load()
        return self.last_load

    def lease(self) -> ChildProcess:
        """Return a process in the state that the program left. The caller must end it."""
        while True:
            while self._child is None or self._child.status is not None:
                self._load()
            if not (self._forks and self._child.can_fork):
                child, self._child = self._child, None
                return child
            if copy := self._child.fork():
                return copy
            self._forks = False

    def exchange(self, child: ChildProcess, message: Message, answer: Ask | None = None) -> Message:
        """Send a request, and answer the child's questions until it replies."""
        setup, limits = self.setup, message["limits"]
        if setup.spent >= setup.budget:
            raise self._lose(child, "budget")
        grace = limits.get("grace", 1)
        idle = limits["call_seconds"] * grace + _GRACE_SECONDS
        busy = limits["rule_seconds"] * grace + idle + message.get("setup_seconds", 0)
        allow = partial(child.allow, idle, min(busy, setup.budget - setup.spent))
        allow()
        took = math.inf
        try:
            try:
                child.send(marshal.dumps(message))
                if message["op"] == "load":
                    self._await_start(child, message)
                    allow()  # starting Python is no time of the student's
                reply = self._converse(child, message, answer, busy)
                took = said if type(said := reply.pop("took", None)) is float else took
                setup.events.update(name for name in ("overran", "refused") if reply.get(name))
                return reply
            except Stuck:
                took = idle
                raise Stalled from None
            finally:
                setup.spent += child.meter.used(took)
        except Stalled as stalled:
            kind = "time" if stalled.measure == "processor" else "stalled"
            raise self._lose(child, "budget" if setup.spent >= setup.budget else kind) from None
        except OverQuota:
            raise self._lose(child, "quota") from None
        except (EOFError, OSError):
            raise self._lose(child, "crash") from None
        except _Garbled:
            raise self._lose(child, "garbled") from None

    def _load(self) -> None:
        setup, fatal, self._child, self._step = self.setup, self._fatal, None, None
        statements = [s for s in self.program.statements if s not in fatal]
        libraries = self._whole.libraries.union(setup.libraries)
        child = setup.processes.start(libraries, [*setup.linked_files.values()])
        files, given = self.program.files.items(), setup.given_files
        request = {
            "op": "load",
            "steps": self._steps_of(statements),
            "files": {name: data for name, data in files if data is not given.get(name)},
            "given_files": given,
            "linked_files": {name: str(path) for name, path in setup.linked_files.items()},
            "written": setup.written,
            "is_script": self.program.is_script,
            "libraries": [_SWAPPED[name] for name in sorted(libraries & _SWAPPED.keys())],
            "exercises": dict(setup.exercises),
            "lent": self._lending.forms if self._lending else {},
            "given_name": setup.given_name,
            "given_code": setup.given_code,
            "limits": setup.limits,
            "setup_seconds": setup.limits["call_seconds"] * _WHOLE_SETUP,
            "measure": self._measure,
            "gate": self._forks and child.sends_gate,
        }
        try:
            loaded = _read_reply(self.exchange(child, request), statements, setup.exercises)
        except ProcessLost as lost:
            if lost.problem["kind"] == "budget" or self._step not in range(len(statements)):
                raise
            fatal[statements[self._step or 0]] = lost.problem
            return
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self._lose(child, "garbled") from None
        if not self._lending:
            setup.stopped |= {s for s, p in loaded.problems.items() if p["kind"] == "time"}
        loaded.problems.update({s: fatal[s] for s in self.program.statements if s in fatal})
        self._child, self.last_load = child, loaded

    def _steps_of(self, statements: list[Statement]) -> list[Message]:
        program, limits, steps = self.program, self.setup.limits, []
        for cell, group in groupby(statements, program.cell_of):
            own = [(statement, step_of(program, statement, limits)) for statement in group]
            for statement, step in own:
                if statement in self.setup.stopped:
                    step["seconds"] = limits["call_seconds"] / (1 if self._lending else 4)
                steps.append(step)
            if cell.number:
                (_, first), (statement, last) = own[0], own[-1]
                first["cell"] = cell.source
                last |= {"ends_cell": True, "code": statement.value_code or statement.code}
        return steps

    def _await_start(self, child: ChildProcess, message: Message) -> None:
        if message.get("gate"):
            child.receive_gate()
        if (first := _receive(child))[0] != "ready":
            child.end()  # no fault of the student's, so it must not become a grade
            name = self.setup.given_name
            raise GuesskitError(f"The sandbox with {name} could not be set up: {first[1]}")

    def _converse(
        self, child: ChildProcess, message: Message, answer: Ask | None, most: float
    ) -> Message:
        answering = 0.0  # in lent helpers and callbacks, which the child's own timers do not see
        while True:
            match _receive(child):
                case "step", int(index):
                    self._step = index
                case "reply", dict(reply):
                    return reply
                case "ask", dict(question):
                    started = time.monotonic()
                    outgoing = marshal.dumps(self._answer(child, question, answer, message))
                    answering += time.monotonic() - started
                    if answering > most:
                        raise Stalled
                    child.send(outgoing)
                case _:
                    raise _Garbled

    def _answer(
        self, child: ChildProcess, question: Message, answer: Ask | None, request: Message
    ) -> Any:
        def back(asked: Message) -> Any:
            nested = {"op": "lend", "limits": request["limits"], "stage": asked["stage"]}
            return self.exchange(child, {**nested, "message": asked["relay"]}, answer)["message"]

        try:
            if "relay" in question and self._lending:
                return self._lending.relay(question, request["limits"], back)
            return answer(question) if answer else None
        except (LookupError, TypeError, ValueError):
            raise _Garbled from None

    def _lose(self, child: ChildProcess, kind: str) -> ProcessLost:
        kind = "time" if child.end() in _TIME_SIGNALS and kind != "budget" else kind
        return ProcessLost({"kind": kind, "stack": [], "seconds": self.setup.budget})


class _Garbled(Exception):
    """The child sent what is no message of ours."""


def _receive(child: ChildProcess) -> tuple[str, object]:
    try:
        [(kind, content)] = json.loads(child.receive()).items()
    except (ValueError, AttributeError, RecursionError):
        raise _Garbled from None
    return kind, content


def _read_reply(
    reply: Message, statements: list[Statement], exercises: dict[str, str]
) -> LoadResult:
    """Student code may have written the reply, so each part is made to be of its kind."""
    problems = {
        statements[int(i)]: {**p, "kind": str(p["kind"])} for i, p in reply["problems"].items()
    }
    missed = {statements[int(i)]: str(what) for i, what in reply["missed"].items()}
    states = {name: dict(reply["states"][name]) for name in exercises}
    count, seconds = reply["settled"]
    return LoadResult(problems, missed, states, statements[: int(count)], float(seconds))


class ChildConnection(Connection):
    def __init__(self, host: LoadedProgram, reading: Reading, names: Collection[str]) -> None:
        """Prepare a connection for an exercise that may use the global names in `names`."""
        self.host, self.reading, self._names = host, reading, sorted(names)
        self._child: ChildProcess | None = None

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        if message["op"] == "describe":
            return self.host.loaded().states[message["name"]]
        if self._child is None or self._child.status is not None:
            self._child = self.host.lease()
        request = {**with_steps(message, self), "names": self._names}
        return self.host.exchange(self._child, request, answer)

    @property
    def is_alive(self) -> bool:
        return self._child is not None and self._child.status is None

    def program(self) -> Program:
        return self.reading.program

    def loaded(self) -> LoadResult | None:
        return self.host.last_load

    def depends_on(self) -> Collection[str]:
        return self._names

    def close(self) -> None:
        if self._child:
            self._child.end()


class EmptyChildConnection(ChildConnection):
    """None of the hand-in has run in it: it is for whole programs, and for a notebook's cells."""

    def __init__(self, setup: ProcessSetup, reading: Reading, state: str) -> None:
        program = reading.program
        host = LoadedProgram(setup, program.only([]), whole=program)
        super().__init__(host, reading, reading.involved(""))
        self._state = state

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        is_asking = message["op"] == "describe"
        return {"state": self._state} if is_asking else super().request(message, answer)


class WholeGameConnection(ChildConnection):
    """The program is the game, so it is run again for each dialogue."""

    def __init__(
        self,
        setup: ProcessSetup,
        reading: Reading,
        exercise: str,
        lending: "LentHelpers | None",
        first: LoadResult,
    ) -> None:
        """`first` came of running the whole hand-in from the top."""
        program, graph = reading.program, reading.program.graph
        hopeless = {s for s in (*setup.stopped, *setup.fatal) if not graph.asks(s)}
        statements = [s for s in program.statements if lending or s not in hopeless]
        settled = set(first.settled) if first.settled_seconds >= _WORTH_A_FORK else set()
        shared = next((i for i, s in enumerate(statements) if s not in settled), len(statements))
        before = program.only(statements[:shared])
        host = LoadedProgram(setup, before, lending, forks=bool(shared), whole=program)
        super().__init__(host, reading, reading.involved(exercise))
        self._steps = [step_of(program, s, setup.limits) for s in statements[shared:]]
        self._statements, self._afresh = statements[shared:], not shared
        own = {s: problem for s, problem in first.problems.items() if s in program.statements}
        self._first = replace(first, problems={s: own[s] for s in own if own[s]["kind"] != "input"})

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        if message["op"] == "describe":
            return {"state": "written"}
        run = as_run(message, self.reading, self._statements, self._steps, self._afresh)
        if self._afresh or message["op"] != "play":
            return super().request(run, answer)
        games: list[Message] = []
        reply: Message = {}
        for plan in marshal.loads(message["plans"]):
            reply = super().request({**run, "plans": marshal.dumps([plan])}, answer)
            games += reply["games"]
            self.close()
            if games[-1]["ending"] == "stopped":
                break
        return {**reply, "games": games}

    def loaded(self) -> LoadResult:
        return self._first
