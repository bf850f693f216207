"""A text box that hands over its line when Enter is pressed, and only then."""

import asyncio
from collections.abc import Callable
from typing import Any

import ipywidgets

_GRACE_SECONDS = 0.3
_CAN_MOVE_THE_FOCUS = hasattr(ipywidgets.Text, "focus")  # since ipywidgets 8; Colab has 7


class Entry:
    """On Enter the browser sends "submit", and straight after it the text, if that has changed.

    It also sends the text when the box loses the focus, which must not play a half-typed guess.
    (Sending each keystroke would not do: on a slow link "submit" overtakes the last ones.)
    """

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self.box = ipywidgets.Text(continuous_update=False)
        self._on_line = on_line
        self._waiting: asyncio.TimerHandle | None = None
        self.box.on_msg(self._on_message)
        self.box.observe(self._on_text, names="value")

    def focus(self) -> None:
        if _CAN_MOVE_THE_FOCUS:
            self.box.focus()

    def blur(self) -> None:
        if _CAN_MOVE_THE_FOCUS:
            self.box.blur()

    def submit(self) -> None:
        if self._waiting:
            self._waiting.cancel()
            self._waiting = None
        line, self.box.value = self.box.value, ""
        if line.strip():  # a stray Enter must not cost a warning, or count as a score
            self._on_line(line)

    def _on_message(self, box: object, content: dict[str, Any], buffers: object) -> None:
        if content.get("event") == "submit" and not self._waiting:
            self._waiting = asyncio.get_running_loop().call_later(_GRACE_SECONDS, self.submit)

    def _on_text(self, change: object) -> None:
        if self._waiting:
            self.submit()
