"""Note which of a kernel's cells fail, and where. IPython's own history holds only their text."""

import builtins
import traceback
from dataclasses import dataclass
from typing import Any

from guesskit._util.parsing import parse

Namespace = dict[str, Any]

# The log is one of the notebook's variables, so that `%reset` clears it with the others.
_LOG = "_guesskit_cell_log"


@dataclass(frozen=True)
class CellRun:
    """One run of a notebook's cell."""

    text: str  # as the student typed it
    cell_id: str | None = None  # It stays the same as the cell is edited. Some editors send none.
    error: str = ""  # the type of the exception, if the cell failed
    message: str = ""
    line: int = 0  # the cell's own line that failed
    is_unreadable: bool = False  # It has a syntax error, so none of it has run.

    def has_run(self, line: int) -> bool:
        """Tell whether the cell got past a statement that ends on this line."""
        return not self.error or (not self.is_unreadable and line < self.line)


def cell_log(namespace: Namespace) -> dict[int, CellRun]:
    """Return the runs that have been noted, by the number that Jupyter shows beside the cell."""
    return namespace.get(_LOG, {})  # type: ignore[no-any-return]


def start_log() -> None:
    """Note every cell from now on, if this is IPython. Of earlier cells, note what is known."""
    shell: Any = getattr(builtins, "get_ipython", lambda: None)()
    if not hasattr(shell, "events"):
        return

    def note_last_cell() -> None:
        result = shell.last_execution_result
        if result and result.execution_count and result.info.store_history:
            log = shell.user_ns.setdefault(_LOG, {})
            if result.execution_count not in log:
                log[result.execution_count] = _run_from(result, shell.user_ns)

    note_last_cell()
    for count, text in enumerate(shell.user_ns.get("_ih", [])):
        try:
            parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            shell.user_ns.setdefault(_LOG, {}).setdefault(count, _unreadable(text, None, error))
    # The browser's kernel sends no event after a cell that has an `await`.
    for event in ("pre_execute", "post_execute"):
        shell.events.register(event, note_last_cell)


def _run_from(result: Any, namespace: Namespace) -> CellRun:
    text, cell_id = result.info.raw_cell, getattr(result.info, "cell_id", None)
    if result.error_before_exec is not None:
        return _unreadable(text, cell_id, result.error_before_exec)
    if (error := result.error_in_exec) is None:
        return CellRun(text, cell_id)
    frames = [(f, n) for f, n in traceback.walk_tb(error.__traceback__) if f.f_globals is namespace]
    line = frames[0][1] if frames else 1
    if text.lstrip().startswith("%%"):  # The magic runs the rest of the cell as code of its own.
        if isinstance(error, SyntaxError) and len(frames) < 2:
            return _unreadable(text, cell_id, error)
        line = 1 + sum(number for _, number in frames[1:2])
    return CellRun(text, cell_id, type(error).__name__, _message(error), _skipped(text) + line)


def _unreadable(text: str, cell_id: str | None, error: BaseException) -> CellRun:
    line = _skipped(text) + text.lstrip().startswith("%%") + (getattr(error, "lineno", None) or 1)
    message = getattr(error, "msg", None) or _message(error)
    return CellRun(text, cell_id, type(error).__name__, message, line, is_unreadable=True)


def _skipped(text: str) -> int:
    """Count the empty lines at the top of a cell, which IPython leaves out of its line numbers."""
    return text[: len(text) - len(text.lstrip())].count("\n")


def _message(error: BaseException) -> str:
    # This also copes with an exception whose `__str__` fails.
    return traceback.format_exception_only(error)[0].partition(": ")[2].partition("\n")[0][:200]
