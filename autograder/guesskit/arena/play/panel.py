"""Show a game in a notebook as a widget, with its board, the last message and the controls."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import ipywidgets

from guesskit.arena.play.board import (
    boards_html,
    cover_html,
    heading_html,
    message_html,
    note_html,
    shape_class,
)
from guesskit.arena.play.game import Game

_NEW_GAME = "new"
_GRACE_SECONDS = 0.3  # After Enter, the box waits this long for its text to arrive.
_CAN_MOVE_THE_FOCUS = hasattr(ipywidgets.Text, "focus")  # Colab has ipywidgets 7, which cannot.


class Panel:
    """The notebook widget for a game: its board, the last message, a text box and buttons."""

    def __init__(self, new_game: Callable[[], Game]) -> None:
        self._new_game = new_game
        self.game = new_game()
        self._heading, self._boards, self._message = (ipywidgets.HTML() for _ in range(3))
        self._entry = EntryBox(self._enter)

        enter = self._button("Enter", self._entry.submit, button_style="primary")
        moves = [self._entry.box, enter]
        others = [self._button("Coach", self._coach), self._button("New game", self._restart)]
        self._shape_buttons = [
            self._shape_button(*shape) for shape in enumerate(self.game.shape_names)
        ]
        if self.game.levels:
            moves.append(self._button("Undo", partial(self._enter, "undo")))
            # A dropdown would not work, because the notebook takes the arrow keys for itself.
            self._level = self._button("Level", self._next_level, tooltip="Change the level")
            others.append(self._level)
        rows = [
            ipywidgets.HBox(row).add_class("gk-arena-controls")
            for row in (self._shape_buttons, moves, others)
            if row
        ]
        name = f"gk-arena-{uuid4().hex}"
        self.note = note_html(self.game, name)
        cover = ipywidgets.HTML(cover_html(name))
        self.widget = ipywidgets.VBox([self._heading, self._boards, self._message, *rows, cover])
        self.widget.add_class("gk-arena")
        self._show([])

    def view(self) -> dict[str, Any]:
        """Return the widget's display data. Colab's ipywidgets 7 has no method for this."""
        model = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {"application/vnd.jupyter.widget-view+json": model, "text/plain": ""}

    def _button(self, label: str, action: Callable[[], None], **looks: str) -> Any:
        def click(button: object) -> None:
            action()
            self._entry.focus()

        button = ipywidgets.Button(description=label, **looks)
        button.on_click(click)
        return button

    def _shape_button(self, index: int, name: str) -> Any:
        """Return a button that types a shape's letter."""

        def type_letter() -> None:
            self._entry.box.value += name[0]

        key = self._button(name, type_letter)
        return key.add_class("gk-arena-key").add_class(shape_class(index, name))

    def _enter(self, line: str) -> None:
        if self.game.over and line.strip().lower() == _NEW_GAME:
            self._restart()
            return
        lines = self.game.enter(line)
        # A new row can push the box out of the window. It scrolls back on gaining the focus.
        self._entry.blur()
        self._show(lines)
        self._entry.focus()

    def _coach(self) -> None:
        self._show(["The coach is thinking…"])
        self._show(self.game.coach())

    def _restart(self) -> None:
        before, self.game = self.game, self._new_game()
        self.game.level = before.level
        self._entry.box.value = ""
        self._show([])

    def _next_level(self) -> None:
        levels = self.game.levels
        self.game.level = levels[(levels.index(self.game.level) + 1) % len(levels)]
        self._show([])

    def _show(self, lines: list[str]) -> None:
        """Redraw the game. The box stays open at the end, or keys would edit the notebook."""
        if self.game.over:
            undo = ", or `undo` if your last score was a mistake" if self.game.can_undo else ""
            lines = [*lines, f"Type `{_NEW_GAME}` for another game{undo}."]
        self._heading.value = heading_html(self.game)
        self._boards.value = boards_html(self.game)
        self._message.value = message_html(lines)
        self._entry.box.description = "Game over" if self.game.over else self.game.prompt
        for key in self._shape_buttons:
            key.disabled = self.game.over
        if self.game.levels:
            self._level.description = f"Level: {self.game.level}"


class EntryBox:
    """This text box hands over its line when Enter is pressed, and only then.

    On Enter the browser sends "submit", and straight after it the text, if that has changed.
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
        if line.strip():  # A stray Enter must not cost a warning, or count as a score.
            self._on_line(line)

    def _on_message(self, box: object, content: dict[str, Any], buffers: object) -> None:
        if content.get("event") == "submit" and not self._waiting:
            self._waiting = asyncio.get_running_loop().call_later(_GRACE_SECONDS, self.submit)

    def _on_text(self, change: object) -> None:
        if self._waiting:
            self.submit()
