"""Start a game that waits in input() only when the player asks, so that Run All goes past it.

A kernel is not told whether a cell was run alone or by Run All. But Run All never runs one cell
twice in a row, so that is how a player asks. The Play button runs its cell as often as it takes.
"""

import builtins
from dataclasses import dataclass
from html import escape
from typing import Any

_AGAIN = "To play, run this cell again."
_TWICE = "To play, run this cell twice in a row."
# The button presses Ctrl+Enter, which only JupyterLab's cells are known to obey. It stays hidden
# elsewhere, and also in a notebook that is not trusted, which loses both its style and its script.
_BUTTON = """\
<style>.jp-Cell .gk-play { display: inline-block !important; margin-right: 12px; }</style>
<button class="gk-play jp-mod-styled jp-mod-accept" style="display: none; cursor: pointer" onclick="
  const cell = this.closest('.jp-Cell');
  const keys = {key: 'Enter', keyCode: 13, ctrlKey: true, bubbles: true, cancelable: true};
  cell.focus();
  for (let run = 0; run < RUNS; run++) cell.dispatchEvent(new KeyboardEvent('keydown', keys));
">▶ Play</button>"""


@dataclass
class _LastRun:
    """The last run of a cell that holds a game."""

    count: int = -2  # This is the kernel's count of the cells that it has run.
    cell: object = None
    plays: bool = False


_last = _LastRun()


def player_has_asked(title: str) -> bool:
    """Return whether a game should start now. If it should not, show how to start it."""
    shell: Any = getattr(builtins, "get_ipython", lambda: None)()
    if not hasattr(shell, "kernel"):
        return True  # A script or a terminal has no Run All.
    if shell.execution_count != _last.count:
        cell = _running_cell(shell.kernel)
        _last.plays = (shell.execution_count, cell) == (_last.count + 1, _last.cell)
        _last.count, _last.cell = shell.execution_count, cell
        if not _last.plays:
            _offer(shell, title)
    return _last.plays


def _running_cell(kernel: Any) -> object:
    """Return the running cell's id, or its code if the notebook sends no id."""
    request = kernel.get_parent()
    about, code = request.get("metadata", {}), request.get("content", {}).get("code")
    return about.get("cellId") or about.get("colab", {}).get("cell_id") or code


def _offer(shell: Any, title: str) -> None:
    """Show the Play button, and change it once another cell has been run."""
    from IPython.display import DisplayHandle

    def content(advice: str, runs: int) -> dict[str, str]:
        button = _BUTTON.replace("RUNS", str(runs))
        html = f"<p>{button}<b>{escape(title)}</b> is ready. {advice}</p>"
        return {"text/plain": f"{title} is ready. {advice}", "text/html": html}

    def on_next_cell(*_: object) -> None:
        shell.events.unregister("pre_run_cell", on_next_cell)
        if _running_cell(shell.kernel) != _last.cell:
            shown.update(content(_TWICE, 2), raw=True)

    shown: Any = DisplayHandle()  # type: ignore[no-untyped-call]
    shown.display(content(_AGAIN, 1), raw=True)
    shell.events.register("pre_run_cell", on_next_cell)
