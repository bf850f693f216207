"""Connect the checks to a notebook's code that runs in the same process as they do."""

import linecache
import os
import shutil
import sys
from collections.abc import Callable, Collection
from contextlib import nullcontext
from pathlib import Path

from guesskit.checking.backends.connection import Connection, with_steps
from guesskit.checking.reference.answers import ReferenceAnswers
from guesskit.course.data_files import TemporaryFolder, working_in
from guesskit.program.program import Program
from guesskit.runtime.folder import replace_data_files
from guesskit.runtime.runner import Ask, Message, Runner
from guesskit.runtime.scope import Namespace

_MOST_COPIED, _LARGEST_COPIED = 200, 2**21


class KernelConnection(Connection):
    """Where files matter, the code works in a copy, so that a check changes none of a student's."""

    is_alive = True

    def __init__(
        self,
        namespace: Namespace,
        program: Callable[[], Program],
        reference_answers: ReferenceAnswers,
        names: Collection[str] | None = None,
    ) -> None:
        """`names` are those that the exercise depends on. Without them, all may be."""
        self._program, self._folder, self._linked = program, Path.cwd(), reference_answers.linked
        self._runner = runner = Runner(namespace, str(self._folder))
        runner.given, runner.written = reference_answers.given, reference_answers.written
        runner.objects.classes = reference_answers.classes
        self._names = sorted(names or (name for name in namespace if not name.startswith("_")))
        self._copy: TemporaryFolder | None = None

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        runner, outer = self._runner, self._runner.ask
        if not self._copy and (runner.given or "files" in message):
            self._work_in_a_copy()
        runner.ask = answer or (lambda question: None)
        try:
            with working_in(self._copy.path) if self._copy else nullcontext():
                return runner.handle({**with_steps(message, self), "names": self._names})
        finally:
            runner.ask = outer

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        if file.startswith("<cell ") and (found := self.program().place(file, line))[0]:
            return found
        owner = "your cell" if function.startswith("<") else f"the cell that defines {function}"
        if Path(file).is_file() and Path(file).is_relative_to(self._folder):
            owner = Path(file).name
        return f"line {line} of {owner}", linecache.getline(file, line).strip()

    def program(self) -> Program:
        return self._program()

    def depends_on(self) -> Collection[str]:
        return self._names

    def close(self) -> None:
        self._runner.reset()
        if self._copy:
            self._copy.close()
            self._copy, self._runner.restore_folder = None, lambda: None

    def _work_in_a_copy(self) -> None:
        paths = sorted(self._folder.glob("*"))
        paths = [p for p in paths if p.suffix != ".ipynb" and p.is_file() and p.name[0] != "."]
        small = [path for path in paths[:_MOST_COPIED] if path.stat().st_size < _LARGEST_COPIED]
        files = {**{path.name: path.read_bytes() for path in small}, **self._runner.given}
        self._copy = copy = TemporaryFolder(files)
        for name, path in self._linked.items():
            (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
            (copy.path / name).unlink(missing_ok=True)
            (shutil.copyfile if sys.platform == "win32" else os.symlink)(path, copy.path / name)
        self._runner.working_folder = str(copy.path)
        self._runner.restore_folder = lambda: replace_data_files(copy.path, files)
