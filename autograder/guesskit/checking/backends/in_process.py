"""Connect the checks to a notebook's code, which runs in the same process as they do."""

import linecache
import os
import shutil
import sys
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from guesskit.checking.backends.connection import Connection, game_step
from guesskit.checking.reference.answers import ReferenceAnswers
from guesskit.course.data_files import TemporaryFolder, working_in
from guesskit.course.model import Exercise
from guesskit.feedback import missing
from guesskit.program.program import Program
from guesskit.program.readings import Reading
from guesskit.program.syntax import magic_of
from guesskit.runtime.fake_modules import FakeShell
from guesskit.runtime.protocol import Answerer, Definition, Play, R, Request, RunCell, RunLimits
from guesskit.runtime.runner import Runner
from guesskit.runtime.scope import Namespace
from guesskit.runtime.workdir import replace_data_files

_MAX_COPIED, _LARGEST_COPIED = 200, 2**21


def place_in_kernel(line: int, function: str) -> str:
    """Name a line of a kernel's cell. A kernel does not know where its cells stand."""
    owner = "your cell" if function.startswith("<") else f"the cell that defines {function}"
    return f"line {line} of {owner}"


class KernelConnection(Connection):
    """This connects to a kernel's namespace. Code that uses files works in a copy of the folder."""

    is_alive = True

    def __init__(
        self,
        namespace: Namespace,
        program: Program,
        reference: ReferenceAnswers,
        names: Collection[str] | None = None,
    ) -> None:
        """Prepare for an exercise that may use the global names in `names`, or else all of them."""
        self._program, self._folder, self._linked = program, Path.cwd(), reference.linked
        self._runner = runner = Runner(namespace, str(self._folder))
        runner.given_files, runner.starters = reference.given, reference.starters
        runner.objects.classes = reference.classes
        self._names = sorted(names or (name for name in namespace if not name.startswith("_")))
        self._copy: TemporaryFolder | None = None

    def request(self, request: Request[R], answer: Answerer | None = None) -> R:
        runner, outer = self._runner, self._runner.answerer
        if not self._copy and (runner.given_files or request.files is not None):
            self._work_in_a_copy()
        runner.answerer = answer or (lambda question: None)
        self._add_code(request)
        try:
            with self.in_its_folder():
                return runner.handle(request)
        finally:
            runner.answerer = outer

    def in_its_folder(self) -> AbstractContextManager[None]:
        return working_in(self._copy.path) if self._copy else nullcontext()

    def describe(self, exercise: Exercise, limits: RunLimits) -> Definition:
        return self._runner.describe(exercise.name, exercise.kind)

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        if file.startswith("<cell ") and (found := self._program.place(file, line))[0]:
            return found
        where = place_in_kernel(line, function)
        if Path(file).is_file() and Path(file).is_relative_to(self._folder):
            where = f"line {line} of {Path(file).name}"
        return where, linecache.getline(file, line).strip()

    def close(self) -> None:
        self._runner.reset()
        if self._copy:
            self._copy.close()
            self._copy, self._runner.restore_folder = None, lambda: None

    def _work_in_a_copy(self) -> None:
        paths = sorted(self._folder.glob("*"))
        paths = [p for p in paths if p.suffix != ".ipynb" and p.is_file() and p.name[0] != "."]
        small = [path for path in paths[:_MAX_COPIED] if path.stat().st_size < _LARGEST_COPIED]
        files = {**{path.name: path.read_bytes() for path in small}, **self._runner.given_files}
        self._copy = copy = TemporaryFolder(files)
        for name, path in self._linked.items():
            (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
            (copy.path / name).unlink(missing_ok=True)
            (shutil.copyfile if sys.platform == "win32" else os.symlink)(path, copy.path / name)
        self._runner.working_folder = str(copy.path)
        self._runner.restore_folder = lambda: replace_data_files(copy.path, files)


class SavedCodeConnection(KernelConnection):
    """This runs the student's saved code in a new namespace, apart from the notebook's variables.

    The code may be a whole program, a whole game, a module or a notebook's cells.
    """

    def __init__(self, reading: Reading, exercise: str, reference: ReferenceAnswers) -> None:
        names, self._reading = reading.involved(exercise), reading
        super().__init__({"__name__": "__main__"}, reading.program, reference, names)
        self._runner.scope.forget_modules()  # They will be imported again as they are saved.
        shell = FakeShell(self._runner.scope)
        shell.user_ns["get_ipython"] = lambda: shell

    def request(self, request: Any, answer: Answerer | None = None) -> Any:
        if self._reading.game and type(request) is Play:
            # The kernel has already run the magics that write files or change the folder.
            statements = [s for s in self._program.statements if magic_of(s.node)[0] in ("", "run")]
            steps = [game_step(self._reading, s, request.limits.rule_seconds) for s in statements]
            request = replace(request, steps=steps, afresh=True)
        return super().request(request, answer)

    def describe(self, exercise: Exercise, limits: RunLimits) -> Definition:
        """Say whether the exercise is written. If it is part of a module, run the module first."""
        if exercise.kind == "program":
            return Definition(missing.program_state(self._program))
        if self._reading.game:
            return Definition("written")
        for statement in self._program.statements:
            self.request(RunCell([statement.code], limits=limits))
        self._runner.env.seeder.uses_real_clock = False
        return super().describe(exercise, limits)

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        return self._program.place(file, line)
