"""Run a hand-in from the top in a child process, and give each exercise a copy of that process."""

import ast
import math
import signal
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from guesskit._util.errors import GuesskitError
from guesskit.checking.backends.connection import Connection, ProcessLost, game_step
from guesskit.course.model import Exercise
from guesskit.program.program import Program
from guesskit.program.readings import Reading
from guesskit.program.statements import Statement
from guesskit.runtime import protocol
from guesskit.runtime.protocol import (
    Answerer,
    CodeStep,
    Definition,
    Garbled,
    HelperMessage,
    Load,
    Play,
    Problem,
    R,
    Request,
    RunLimits,
)
from guesskit.sandbox import kills
from guesskit.sandbox.channel import HardTimeout
from guesskit.sandbox.child import ChildProcess
from guesskit.sandbox.launcher import Launcher
from guesskit.sandbox.meter import OverQuota, Stalled

if TYPE_CHECKING:
    from guesskit.checking.reference.lender import LentHelpers

_TIME_SIGNALS = {-getattr(signal, name, -99) for name in ("SIGVTALRM", "SIGXCPU")}
# The child's own timers say where the code was, so they get the first chance to stop it.
_GRACE_SECONDS = 1
_PRELOADED = {"guesskit", "collections", "itertools", "math", "random"}  # Every child has these.
_GET_STAND_INS = {"asyncio": "asyncio", "matplotlib": "matplotlib.pyplot"}
# A statement that sets something up, and all statements together, get this many `call_seconds`.
_SETUP_STATEMENT, _WHOLE_SETUP = 5, 15
# The statements before a game's first draw run only once for all its games, if they take this long.
_WORTH_A_FORK = 0.02


@dataclass
class ProcessSetup:
    """All the processes of one hand-in share these settings and this time budget."""

    launcher: Launcher
    given_name: str
    given_code: CodeType
    limits: RunLimits
    exercises: dict[str, str]  # Each exercise that is a global name is listed with its kind.
    starters: list[str]  # These functions and classes count as unwritten while they are blank.
    libraries: set[str]  # The reference and given.py import these modules.
    given_files: dict[str, bytes]
    linked_files: dict[str, Path]  # These given files are too large to copy.
    budget: float = math.inf  # The hand-in may use this much processor time.
    spent: float = 0
    # This counts the calls that "overran" their limit, and those that the sandbox "refused".
    events: Counter[str] = field(default_factory=Counter)
    stopped: set[Statement] = field(default_factory=set)  # These timed out, so they get less time.
    fatal: dict[Statement, Problem] = field(default_factory=dict)  # These killed a process.

    def seconds_for(self, program: Program, statement: Statement) -> float:
        """Return the time limit of one of the program's top-level statements."""
        if statement.kind == "import":
            return self.limits.rule_seconds
        sets_up = program.graph.effects(statement)
        return self.limits.call_seconds * (_SETUP_STATEMENT if sets_up else 1)


@dataclass(frozen=True)
class LoadResult:
    """This says what came of running the program, by statement. `LoadReply` has the details."""

    problems: dict[Statement, Problem]
    missed: dict[Statement, str]
    definitions: dict[str, Definition]
    settled: list[Statement]
    settled_seconds: float


class LoadedProgram:
    """This runs a program in a child when it is first needed, and again if the child is lost."""

    def __init__(
        self,
        setup: ProcessSetup,
        program: Program,
        lent: "LentHelpers | None" = None,
        *,
        forks: bool = False,
        measure: bool = False,
        whole: Program | None = None,
    ) -> None:
        """Prepare to run `program`, which may be the first part of `whole`.

        With `forks`, each exercise gets a copy of one process. `measure` is passed on to `Load`.
        """
        self.setup, self.program, self.lent = setup, program, lent
        self._forks, self._measure, self._whole = forks, measure, whole or program
        self._fatal = {} if lent else setup.fatal  # A lent helper may cure a fatal statement.
        self._child: ChildProcess | None = None  # This child has only loaded the program.
        self._running_step: int | None = None
        self.last_load: LoadResult | None = None

    def loaded(self) -> LoadResult:
        """Return what came of running the program, and run it first if necessary."""
        while self.last_load is None:
            self._load()
        return self.last_load

    def take_process(self) -> ChildProcess:
        """Return a process that has just run the program. The caller must end it."""
        while True:
            while self._child is None or self._child.status is not None:
                self._load()
            if not (self._forks and self._child.can_fork):
                child, self._child = self._child, None
                return child
            if copy := self._child.fork():
                return copy
            self._forks = False

    def exchange(
        self, child: ChildProcess, request: Request[R], answer: Answerer | None = None
    ) -> R:
        """Send a request, and answer the child's questions until it replies.

        If the child dies, hangs or sends nonsense, end it and raise `ProcessLost`.
        """
        setup, limits, took = self.setup, request.limits, math.inf
        if setup.spent >= setup.budget:
            raise self._end(child, "budget")
        idle = limits.call_seconds * limits.timeout_factor + _GRACE_SECONDS
        busy = limits.rule_seconds * limits.timeout_factor + idle
        busy += request.total_seconds if isinstance(request, Load) else 0
        allowance = idle, min(busy, setup.budget - setup.spent)
        child.allow(*allowance)
        try:
            try:
                child.send(protocol.pack(request))
                if isinstance(request, Load):
                    self._await_start(child, request)
                    child.allow(*allowance)  # Starting Python takes none of the student's time.
                reply = self._await_reply(child, request, answer, busy)
                took = reply.took
            except HardTimeout:
                took = idle
                raise Stalled from None
            finally:
                setup.spent += child.meter.used(took)
        except Stalled as stalled:
            kind = "time" if stalled.measure == "processor" else "stalled"
            raise self._end(child, "budget" if setup.spent >= setup.budget else kind) from None
        except OverQuota:
            raise self._end(child, "quota") from None
        except (EOFError, OSError):
            raise self._end(child, "crash") from None
        except Garbled:
            raise self._end(child, "garbled") from None
        setup.events["overran"] += reply.overran
        setup.events["refused"] += reply.refused
        return reply

    def _await_start(self, child: ChildProcess, request: Load) -> None:
        if request.forks:
            child.receive_gate()
        if error := protocol.read_message(child.receive()).error:
            child.end()  # This is not the student's fault, so it must not become a grade.
            raise GuesskitError(
                f"The sandbox with {request.given_name} could not be set up: {error}"
            )

    def _await_reply(
        self, child: ChildProcess, request: Request[R], answer: Answerer | None, most: float
    ) -> R:
        """Answer the child's questions, for at most `most` seconds in all, and return its reply."""
        expected = protocol.reply_type(request)
        answering = 0.0  # The child's own timers miss the time in lent helpers and callbacks.
        while True:
            message = protocol.read_message(child.receive())
            # A `HelperMessage` with an action is a question, and one without is a reply.
            if type(message) is expected and not getattr(message, "action", ""):
                return message
            if isinstance(message, protocol.StepStarted):
                self._running_step = message.index
                continue
            started = time.monotonic()
            outgoing = protocol.pack(self._answer(child, message, answer, request.limits))
            answering += time.monotonic() - started
            if answering > most:
                raise Stalled
            child.send(outgoing)

    def _answer(
        self, child: ChildProcess, question: object, answer: Answerer | None, limits: RunLimits
    ) -> Any:
        def ask_student(message: HelperMessage) -> HelperMessage:
            return self.exchange(child, protocol.ServeHelper(message, limits=limits), answer)

        if not isinstance(question, protocol.Question):
            raise Garbled
        try:
            if isinstance(question, HelperMessage) and self.lent:
                return self.lent.relay(question, limits, ask_student)
            return answer(question) if answer else None
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Garbled from None

    def _end(self, child: ChildProcess, kind: str) -> ProcessLost:
        """End the child, and return the exception that says why."""
        kind = "time" if child.end() in _TIME_SIGNALS and kind != "budget" else kind
        if kind == "crash" and child.status in kills.STATUSES:
            kills.note_kill()
        return ProcessLost(Problem(kind, seconds=self.setup.budget))

    def _load(self) -> None:
        """Run the program in a new child. If a statement ends it, leave that one out next time."""
        setup, fatal, self._child, self._running_step = self.setup, self._fatal, None, None
        statements = [s for s in self.program.statements if s not in fatal]
        libraries = self._whole.libraries.union(setup.libraries)
        child = setup.launcher.start(libraries, [*setup.linked_files.values()])
        files, given = self.program.files.items(), setup.given_files
        request = Load(
            self._steps_of(statements),
            setup.exercises,
            setup.given_name,
            setup.given_code,
            total_seconds=setup.limits.call_seconds * _WHOLE_SETUP,
            limits=setup.limits,
            starters=setup.starters,
            given_files=given,
            own_files={name: data for name, data in files if data is not given.get(name)},
            linked_files={name: str(path) for name, path in setup.linked_files.items()},
            libraries=[module for name, module in _GET_STAND_INS.items() if name in libraries],
            lent=self.lent.helpers if self.lent else (),
            is_script=self.program.is_script,
            measure=self._measure,
            forks=self._forks and child.sends_gate,
        )
        try:
            reply = self.exchange(child, request)
            problems = {statements[index]: problem for index, problem in reply.problems}
            definitions = {name: reply.definitions[name] for name in setup.exercises}
        except ProcessLost as lost:
            if lost.problem.kind == "budget" or self._running_step not in range(len(statements)):
                raise
            fatal[statements[self._running_step or 0]] = lost.problem
            return
        except LookupError:
            raise self._end(child, "garbled") from None
        if not self.lent:
            setup.stopped |= {s for s, problem in problems.items() if problem.kind == "time"}
        problems.update({s: fatal[s] for s in self.program.statements if s in fatal})
        missed = {s: what for s, what in zip(statements, reply.missed, strict=False) if what}
        settled = statements[: reply.settled], reply.settled_seconds
        self._child, self.last_load = child, LoadResult(problems, missed, definitions, *settled)

    def _steps_of(self, statements: list[Statement]) -> list[CodeStep]:
        setup, steps = self.setup, list[CodeStep]()
        for cell, group in groupby(statements, self.program.cell_of):
            first = len(steps)
            for statement in group:
                seconds = setup.seconds_for(self.program, statement)
                if statement in setup.stopped:
                    seconds = setup.limits.call_seconds / (1 if self.lent else 4)
                binds = sorted(statement.binds)
                steps.append(CodeStep(statement.code, seconds, binds, _may_crash(statement)))
            if cell.number:
                steps[first].cell, steps[-1].ends_cell = cell.source, True
                steps[-1].code = statement.value_code or statement.code
        return steps


@lru_cache(maxsize=4096)  # Hand-ins with the same cell share its statements.
def _may_crash(statement: Statement) -> bool:
    """Tell whether a statement could kill its process. A plain `def` or a safe import cannot."""
    node = statement.node
    if isinstance(node, ast.FunctionDef):
        defaults = [*node.args.defaults, *node.args.kw_defaults]
        return bool(statement.names.calls or node.decorator_list or defaults)
    if isinstance(node, ast.Import | ast.ImportFrom):
        return not _PRELOADED.issuperset(name.partition(".")[0] for name in statement.names.imports)
    return True


class ChildConnection(Connection):
    """This connects one exercise to a process of its own, and replaces the process if it dies."""

    def __init__(self, source: LoadedProgram, reading: Reading, names: Collection[str]) -> None:
        """Prepare a connection for an exercise that may use the global names in `names`."""
        self.source, self.reading, self._names = source, reading, sorted(names)
        self._program = reading.program
        self._child: ChildProcess | None = None

    def request(self, request: Request[R], answer: Answerer | None = None) -> R:
        if self._child is None or self._child.status is not None:
            self._child = self.source.take_process()
        self._add_code(request)
        return self.source.exchange(self._child, request, answer)

    def describe(self, exercise: Exercise, limits: RunLimits) -> Definition:
        return self.source.loaded().definitions[exercise.name]

    @property
    def is_alive(self) -> bool:
        return self._child is not None and self._child.status is None

    def loaded(self) -> LoadResult | None:
        """Return what came of running the program, if it has run."""
        return self.source.last_load

    def close(self) -> None:
        if self._child:
            self._child.end()


class EmptyChildConnection(ChildConnection):
    """This connects to a child that has run none of the hand-in, to run it whole or by cells."""

    def __init__(self, setup: ProcessSetup, reading: Reading, state: str) -> None:
        empty = LoadedProgram(setup, reading.program.only([]), whole=reading.program)
        super().__init__(empty, reading, reading.involved(""))
        self._state = state

    def describe(self, exercise: Exercise, limits: RunLimits) -> Definition:
        return Definition(self._state)


class WholeGameConnection(ChildConnection):
    """This connects to a program that is itself the game, and reruns it for each dialogue."""

    def __init__(
        self,
        setup: ProcessSetup,
        reading: Reading,
        exercise: str,
        lent: "LentHelpers | None",
        first: LoadResult,
    ) -> None:
        """Prepare the game. `first` is what came of running the whole hand-in from the top."""
        program = reading.program
        hopeless = {s for s in (*setup.stopped, *setup.fatal) if not program.graph.asks(s)}
        statements = [s for s in program.statements if lent or s not in hopeless]
        settled = set(first.settled) if first.settled_seconds >= _WORTH_A_FORK else set()
        shared = next((i for i, s in enumerate(statements) if s not in settled), len(statements))
        before = program.only(statements[:shared])
        source = LoadedProgram(setup, before, lent, forks=bool(shared), whole=program)
        super().__init__(source, reading, reading.involved(exercise))
        rest, self._forks_each_game = statements[shared:], bool(shared)
        steps = (game_step(reading, s, setup.seconds_for(program, s)) for s in rest)
        self._steps = protocol.RepeatedSteps(steps)
        own = {s: problem for s, problem in first.problems.items() if s in program.statements}
        self._first = replace(first, problems={s: own[s] for s in own if own[s].kind != "input"})

    def request(self, request: Any, answer: Answerer | None = None) -> Any:
        if type(request) is not Play:
            return super().request(request, answer)
        if not self._forks_each_game:
            return super().request(replace(request, steps=self._steps, afresh=True), answer)
        reply = protocol.PlayReply([])
        for plan in request.plans:
            last = super().request(replace(request, steps=self._steps, plans=[plan]), answer)
            reply = replace(last, games=reply.games + last.games)
            self.close()
            if reply.games[-1].ending == "stopped":
                break
        return reply

    def describe(self, exercise: Exercise, limits: RunLimits) -> Definition:
        return Definition("written")

    def loaded(self) -> LoadResult:
        return self._first
