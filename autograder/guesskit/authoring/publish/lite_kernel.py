"""Adapt the browser site's kernel, which cannot be interrupted, to a beginner's mistakes.

The site runs this file as each kernel starts. It keeps a cell's output from freezing the page, and
lets the stop button end a waiting input(). It imports nothing of guesskit's, to start quickly.
"""

import builtins
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

INTERRUPT = (
    "\x03guesskit:interrupt"  # lite_extension/static/interrupt.js answers input() with this.
)
MOST_LINES, MOST_CHARACTERS = 10_000, 500_000
_LINES_PER_OUTPUT = 20  # A display, or a change between stdout and stderr, counts as this many.
_SECONDS_UNSEEN = 3  # A cell may go on printing for this long after it has reached a limit.
# The page can draw this many messages at once, and then this many in each second.
_BURST, _PER_SECOND = 200, 20

_CUT = "\nThis cell has printed too much for the page, so the rest is not shown.\n"
_STOPPED = "The cell went on printing, so it was stopped. Look for a loop that never ends."

Send = Callable[..., object]


class Interrupt(KeyboardInterrupt):
    """IPython shows this interrupt with the student's last line, and none of the kernel's."""

    def _render_traceback_(self) -> list[str]:
        frames = traceback.extract_tb(self.__traceback__)
        own = [frame for frame in frames if "site-packages" not in frame.filename]
        lines = [f"----> {frame.lineno} {frame.line}" for frame in own[-1:]]
        return [*lines, f"KeyboardInterrupt: {self}"]


class CellOutput:
    """Passes one cell's output on to the page, no faster and no more than the page can draw."""

    def __init__(self, send_text: Send) -> None:
        self._send_text = send_text
        self._allowance, self._checked = float(_BURST), time.monotonic()
        self._stream = "stdout"
        self._unsent: list[str] = []
        self._lines = self._characters = 0
        self._cut_at: float | None = None

    def write(self, stream: str, text: str) -> None:
        """Send printed text, or keep it to be joined with the next if the page needs time."""
        if not self._has_room():
            return
        if stream != self._stream:
            self.flush()
            self._stream = stream
            self._lines += _LINES_PER_OUTPUT
        lines = text[: MOST_CHARACTERS - self._characters].split("\n")
        shown = "\n".join(lines[: max(MOST_LINES - self._lines, 0) + 1])
        self._unsent.append(shown)
        self._lines += len(lines) - 1
        self._characters += len(text)
        if shown != text:
            self._has_room()
        elif self._take_turn():
            self.flush()

    def display(self, send: Send, *content: object) -> None:
        if self._has_room():
            self._lines += _LINES_PER_OUTPUT
            self.update(send, *content)

    def update(self, send: Send, *content: object) -> None:
        """Send a message that cannot be joined with others, as soon as the page has time."""
        while not self._take_turn():
            time.sleep(1 / _PER_SECOND)
        self.flush()
        send(*content)

    def clear(self, send: Send, *content: object) -> None:
        self.update(send, *content)
        self._lines, self._characters, self._cut_at = 0, 0, None

    def ask(self, ask: Callable[..., str], *prompt: object) -> str:
        self.flush()
        if (answer := ask(*prompt)) == INTERRUPT:
            raise Interrupt("Interrupted by user")  # These are ipykernel's words.
        if isinstance(answer, str):  # A person has answered, and must see what comes next.
            self._lines, self._characters, self._cut_at = 0, 0, None
        return answer

    def flush(self) -> None:
        text, self._unsent = "".join(self._unsent), []
        if text:
            self._send_text(self._stream, text)

    def _has_room(self) -> bool:
        """Return whether more output may be shown. Stop a cell that prints on and on unseen."""
        if self._lines < MOST_LINES and self._characters < MOST_CHARACTERS:
            return True
        if self._cut_at is None:
            self.flush()
            self._send_text("stderr", _CUT)
            self._cut_at = time.monotonic()
        elif time.monotonic() - self._cut_at > _SECONDS_UNSEEN:
            self._cut_at = time.monotonic()  # Code that handles the interrupt may print too.
            self._send_text("stderr", f"{_STOPPED}\n")  # A game catches the interrupt.
            raise Interrupt(_STOPPED)
        return False

    def _take_turn(self) -> bool:
        now = time.monotonic()
        self._allowance = min(_BURST, self._allowance + (now - self._checked) * _PER_SECOND)
        self._checked = now
        if self._allowance < 1:
            return False
        self._allowance -= 1
        return True


def install(shell: Any) -> None:
    """Put a `CellOutput` between each cell and the page."""
    output: CellOutput | None = None

    def before_cell(*_: object) -> None:
        nonlocal output
        kernel, displays = sys.modules["pyodide_kernel"], shell.display_pub
        # The kernel sets these callbacks anew for each cell, but not for a cell within a cell.
        if isinstance(displays.display_data_callback, partial):
            return
        output = CellOutput(kernel.stdout_stream.publish_stream_callback)
        kernel.stdout_stream.publish_stream_callback = output.write
        kernel.stderr_stream.publish_stream_callback = output.write
        for owner, name, wrapper in [
            (displays, "display_data_callback", output.display),
            (displays, "update_display_data_callback", output.update),
            (displays, "clear_output_callback", output.clear),
            (shell.displayhook, "publish_execution_result", output.update),
            (builtins, "input", output.ask),
            (shell, "getpass", output.ask),
        ]:
            setattr(owner, name, partial(wrapper, getattr(owner, name)))

    def after_cell(*_: object) -> None:
        if output:
            output.flush()

    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)
