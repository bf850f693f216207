"""Connect the checks to a copy of a kernel's code, which is made by running its statements again.

The copy has its own variables and its own folder, so no edit can reach the student's objects.
"""

import __future__

import ast
import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from guesskit._util.parsing import compile_text, compile_tree
from guesskit.checking.backends.connection import Connection, ProcessLost
from guesskit.checking.backends.in_process import SavedCodeConnection, place_in_kernel
from guesskit.checking.backends.kernel import KernelCode, Saved, history
from guesskit.checking.reference.answers import RecordedReference, ReferenceAnswers
from guesskit.checking.reference.lender import LentHelpers
from guesskit.checking.reference.recording import recorded_facts
from guesskit.course.model import Course, Exercise, Stage
from guesskit.feedback.repair.student_code import statements_for
from guesskit.program.readings import Reading
from guesskit.program.statements import Statement
from guesskit.runtime.protocol import Answerer, Definition, Play, Problem, Request, RunLimits
from guesskit.runtime.runner import Runner
from guesskit.runtime.scope import Namespace
from guesskit.runtime.watchdog import Stop, clock
from guesskit.student.scratch.history_slice import slice_of
from guesskit.student.scratch.side_effects import Confinement
from guesskit.student.scratch.sizes import SizeGuard, guard_statement, guard_text

_FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


class ScratchCode(KernelCode):
    """This is the code in a running notebook. Each connection to it gets a new copy."""

    def __init__(
        self, pack: Course, stage: Stage, namespace: Namespace, saved: Callable[[], Saved | None]
    ) -> None:
        super().__init__(pack, stage, namespace, RecordedReference(pack, stage), saved)
        self.pack, self.stage, self.deadline = pack, stage, float("inf")

    def is_late(self) -> bool:
        return clock() > self.deadline

    @cached_property
    def _history(self) -> Reading:
        return Reading(history(self._namespace))

    def reading_for(self, exercise: Exercise) -> Reading | None:
        """Return the statements that `check()` judges for an exercise, or None if it has none."""
        if saved := self.saved_reading(exercise, self.reading):
            return needed_part(saved, exercise)
        found = Runner(self._namespace).describe(exercise.name, exercise.kind)
        is_game = exercise.name == recorded_facts(self.pack, self.stage).game
        may_be_elsewhere = is_game and (found.state != "written" or found.needs_arguments)
        if may_be_elsewhere and len(games := self.possible_games()) == 1:
            return needed_part(games[0], exercise)
        if found.state != "written":
            return None
        return Reading(slice_of(self._history.program, exercise.name), kind="history")

    def is_as_it_was(self, reading: Reading, name: str, length: int) -> bool:
        """Return whether the code for `name` is the same as after the first `length` cell runs."""
        if reading.kind != "history" or not length:
            return False
        earlier = history({**self._namespace, "_ih": self._namespace["_ih"][:length]})
        return slice_of(earlier, name).statements == reading.program.statements

    def connect(self, exercise: Exercise, reading: Reading, lent: LentHelpers | None) -> Connection:
        needed = set[str]()
        if reading.kind == "history":  # A magic or an `input()` may have given a name its value.
            given = {name for e in self.stage.exercises for name in e.or_globals}
            needed = {*reading.involved(exercise.name)} & self._namespace.keys()
            needed -= {*vars(builtins), *given, "__file__"}
        return ScratchConnection(reading, exercise.name, self._reference, needed, self.is_late)


def needed_part(reading: Reading, exercise: Exercise) -> Reading:
    """Return a reading of saved code with only the statements that an exercise needs."""
    return replace(reading, program=reading.program.only(statements_for(reading, exercise)))


class ScratchConnection(SavedCodeConnection):
    """This runs statements in a new namespace and a copy of the folder, until a deadline."""

    def __init__(
        self,
        reading: Reading,
        exercise: str,
        reference: ReferenceAnswers,
        needed: set[str],
        is_late: Callable[[], bool],
    ) -> None:
        """Prepare the copy. Its statements must define all the `needed` names.

        If they do not, `describe` reports that the exercise is absent.
        """
        super().__init__(reading, exercise, reference)
        self._needed, self._is_late, watchdog = needed, is_late, self._runner.watchdog
        self._runner.scope.last_preloaded = next(reversed(sys.modules))
        self._work_in_a_copy()
        assert self._copy
        self._confinement, self._sizes = Confinement(self._copy.path), SizeGuard(watchdog)
        self._statements = {statement.code: statement for statement in self._program.statements}
        self._runner.trials.compile, watchdog.on_tick = self._compile, self._stop_if_late

    def describe(self, exercise: Exercise, limits: RunLimits) -> Definition:
        """Make the copy. The exercise counts as absent if the copy lacks anything."""
        if exercise.kind == "program" or self._reading.game:
            return super().describe(exercise, limits)
        runner = self._runner
        with self._guarded(), self.in_its_folder(), runner.calling(limits):
            runner.env.seeder.start(0)
            try:
                for statement in self._program.statements:
                    runner.run_statement(_guarded_code(statement))
            except (Exception, SystemExit, Stop):
                return Definition("absent")
        is_whole = self._needed <= runner.scope.namespace.keys()
        return runner.describe(exercise.name, exercise.kind) if is_whole else Definition("absent")

    def request(self, request: Any, answer: Answerer | None = None) -> Any:
        if self._is_late() and not self._runner.is_running:
            raise ProcessLost(Problem("slow"))
        with self._guarded():
            return super().request(request, answer)

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        where, code = super().place(file, line, function)
        if self._reading.kind == "history" and where.startswith("cell "):
            where = place_in_kernel(line, function)
        return where, code

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        # The guards are made built-in names, because a whole program runs in a new namespace each
        # time.
        vars(builtins).update(self._sizes.names())
        with self._confinement.in_force():
            yield

    def _add_code(self, request: Request[Any]) -> None:
        super()._add_code(request)
        for step in (*request.rerun, *(request.steps or () if isinstance(request, Play) else ())):
            if statement := self._statements.get(step.code):
                step.code = _guarded_code(statement)

    def _compile(self, text: str) -> CodeType:
        if self._is_late():  # One request may hold hundreds of versions.
            raise TimeoutError
        return _guarded_version(text)

    def _stop_if_late(self) -> None:
        watchdog = self._runner.watchdog
        if self._is_late() and not watchdog.paused and watchdog.student_frames():
            watchdog.stop("slow")


@lru_cache(maxsize=2**8)
def _guarded_code(statement: Statement) -> CodeType:
    tree = ast.Module([guard_statement(statement.node)], [])
    return compile_tree(tree, statement.code.co_filename, _FLAGS)


@lru_cache(maxsize=2**11)
def _guarded_version(text: str) -> CodeType:
    return compile_text(guard_text(text), "<cell trial>")
