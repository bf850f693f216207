"""Carry out the checks' requests on student code, in a child process or in a notebook's kernel."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from types import CodeType
from typing import Any, cast

from guesskit.program.blank import is_blank, is_blank_class
from guesskit.runtime import calls, execution, play, protocol, workdir
from guesskit.runtime.environment import StudentEnvironment
from guesskit.runtime.lending import Lending
from guesskit.runtime.objects import ObjectTable
from guesskit.runtime.protocol import Definition, InputQuestion, Problem, R, Request, RunLimits
from guesskit.runtime.scope import GlobalsSnapshot, Namespace, StudentScope
from guesskit.runtime.tracing import Tracer
from guesskit.runtime.trials import TrialRunner
from guesskit.runtime.watchdog import Stop, Watchdog

_HANDLERS: dict[type, Callable[["Runner", Any], Any]] = {
    protocol.Action: calls.perform_action,
    protocol.CallBatch: calls.call_batch,
    protocol.Play: play.play_game,
    protocol.PlayProgram: play.play_program,
    protocol.RunCell: execution.run_cell,
    protocol.ServeHelper: lambda runner, request: runner.lending.serve(request),
    protocol.Rehearse: lambda runner, request: runner.lending.rehearse(request),
    protocol.UseVersion: lambda runner, request: runner.trials.use(request),
    protocol.TryVersions: lambda runner, request: runner.trials.try_each(request),
}


class Runner:
    """A runner holds the student's namespace, and all else that lasts between requests."""

    def __init__(self, namespace: Namespace, own_folder: str = "") -> None:
        self.scope = StudentScope(namespace, own_folder)
        self.watchdog = Watchdog(self.scope)
        self.env = StudentEnvironment(self.watchdog)
        self.lending: Lending = Lending(self)
        self.objects = ObjectTable(self.ask, self.look_up)
        self.trials: TrialRunner = TrialRunner(self)
        self.answerer: protocol.Answerer = lambda question: None
        self.tracer: Tracer | None = None
        self.is_running = False
        self.working_folder = own_folder
        self.given_files: Mapping[str, bytes] = {}
        self.restore_folder: Callable[[], None] = lambda: None
        self.starters: Sequence[str] = ()  # These definitions count as unwritten while blank.
        # A function is kept here so that it can be graded after `all_codes = all_codes()`.
        self.remembered: dict[str, object] = {}
        self.load_output = ""  # The program printed this as it was loaded.
        self.before_first_game: Namespace | None = None
        self.random_state: list[Any] | None = None  # The next cell's draws go on from here.
        self.snapshots: list[GlobalsSnapshot] = []  # Each is restored when the rule ends.
        self._replaced: dict[str, Any] = {}  # A check has bound these functions' names to others.

    def handle(self, request: Request[R]) -> R:
        """Carry out one request, and return its reply."""
        reply: R
        if self.is_running:  # A callback is using student code in the middle of a call.
            self.watchdog.paused = False
            try:
                reply = _HANDLERS[type(request)](self, request)
            finally:
                self.watchdog.paused = True
        else:
            if request.reset:
                self.reset()
            if self.trials.program and isinstance(request, protocol.Play):
                request = cast(Request[R], replace(request, steps=self.trials.program, afresh=True))
            self.tracer = Tracer(self.scope, self.env) if request.trace else None
            files = self._lay_out_files(request)
            reply = _HANDLERS[type(request)](self, request)
            if files is not None:
                reply.files = workdir.changed_files(Path(self.working_folder), files)
            if self.tracer:
                reply.trace, self.tracer = self.tracer.record(), None
            reply.overran = self.watchdog.overran
        reply.holds = bool(self.objects.kept)
        return reply

    def _lay_out_files(self, request: Request[Any]) -> dict[str, bytes] | None:
        """Put a request's files in the working folder, and rerun the statements that read them.

        If the request replaces all the data files, return the files that the folder now holds.
        """
        files = None
        if request.files is not None:
            files = {**self.given_files, **request.hidden_files, **request.files}

        def write() -> None:
            if files is None:
                workdir.write_files(self.working_folder, request.hidden_files)
            else:
                workdir.replace_data_files(Path(self.working_folder), files)

        write()
        if request.rerun:
            names = {*request.names, *(name for step in request.rerun for name in step.binds)}
            self.snapshots.append(GlobalsSnapshot(self.scope, names))
            with self.calling(request.limits):
                self.env.seeder.start(0)
                for step in request.rerun:
                    with suppress(Exception, SystemExit, Stop):
                        self.run_statement(step.code)
                    self.watchdog.release()
            write()  # Those statements may have written files of their own.
        return files

    def reset(self) -> None:
        """Undo what a rule's calls have done to global variables and to files."""
        while self.snapshots:
            self.snapshots.pop().restore()
        self._replaced.clear()
        self.restore_folder()

    @contextmanager
    def running(self, limits: RunLimits, is_game: bool = False) -> Iterator[None]:
        """Capture input and output and enforce the time limits, while student code runs."""
        with (
            self.env.installed(is_game),
            self.watchdog.watching(limits.call_seconds, limits.rule_seconds, limits.timeout_factor),
            self.tracer.recording() if self.tracer else nullcontext(),
        ):
            self.is_running = True
            try:
                yield
            finally:
                self.is_running = False

    def calling(self, limits: RunLimits, can_type: bool = False) -> AbstractContextManager[None]:
        """Prepare to run code that is not a game. `input()` will stop it, unless `can_type`."""

        def keyboard(prompt: str) -> str:
            if not can_type:
                self.watchdog.stop("input")
            if (entry := self.ask(InputQuestion(prompt))) is None:
                self.watchdog.stop("more_input")
            return str(entry)

        self.env.keyboard = keyboard
        self.env.clear(limits.output_kb * 1000)
        return self.running(limits)

    def ask(self, question: protocol.Question) -> Any:
        """Put a question to the checking process, and return its answer."""
        self.watchdog.paused = True
        try:
            return self.answerer(question)
        finally:
            self.watchdog.paused = False

    def run_statement(self, code: CodeType) -> object:
        """Run a top-level statement, and then put back any lent helper that it has replaced."""
        try:
            return execution.run_code(code, self.scope.namespace)
        finally:
            self.lending.install()

    def describe(self, name: str, kind: str = "function") -> Definition:
        """Say whether the student has written an exercise."""
        if kind not in ("function", "class"):
            if not (values := self.values_of(name)):
                return Definition("absent")
            return Definition("blank" if values[0] is ... else "written")
        if (function := self.find_function(name)) is None:
            return Definition("overwritten" if name in self.scope.namespace else "absent")
        if kind == "class":
            is_starter = name in self.starters and is_blank_class(function)
            return Definition("blank" if is_starter else "written")
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code and is_blank(code):
            return Definition("blank")
        return Definition("written", needs_arguments=not calls.accepts(function, 0))

    def values_of(self, name: str) -> list[object]:
        """Return what a name is bound to in the program, and then in each of its modules."""
        return [names[name] for names in self.scope.namespaces() if name in names]

    def find_function(self, name: str) -> Callable[..., object] | None:
        main, *modules = self.scope.namespaces()
        found = [main.get(name), self.remembered.get(name), *(m.get(name) for m in modules)]
        return next(filter(callable, found), None)

    def look_up(self, name: str, must_be_callable: bool = True) -> Any:
        """Return the value of a global name. Raise `CannotCall` if it is absent, or is `...`."""
        if not must_be_callable and (values := self.values_of(name)):
            if values[0] is ...:
                raise calls.CannotCall(Problem("starter", name=name))
            return values[0]
        if (function := self._replaced.get(name) or self.find_function(name)) is None:
            raise calls.CannotCall(Problem("absent", name=name))
        return function

    def bind(self, name: str, value: object) -> None:
        """Bind a global name to a value from the check, until the current rule ends."""
        self.snapshots.append(GlobalsSnapshot(self.scope, [name]))
        self._replaced.setdefault(name, self.find_function(name))
        for names in [n for n in self.scope.namespaces() if name in n] or [self.scope.namespace]:
            names[name] = value
