"""The widget: a board, the last message, and the controls, round any match."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets

from guesskit.arena.play.duel import LEVELS, Duel
from guesskit.arena.play.match import Match
from guesskit.arena.play.shapes import Shapes
from guesskit.arena.widgets.board import boards_html, heading_html, message_html, shape_class
from guesskit.arena.widgets.entry import Entry


class Panel:
    def __init__(self, new_match: Callable[[], Match]) -> None:
        self._new_match = new_match
        self.match = new_match()
        self._heading, self._boards, self._message = (ipywidgets.HTML() for _ in range(3))
        self._entry = Entry(self._enter)

        enter = self._button("Enter", self._entry.submit, button_style="primary")
        moves = [self._entry.box, enter]
        others = [self._button("Coach", self._coach), self._button("New game", self._restart)]
        keys = []
        if isinstance(self.match, Shapes):
            keys = [self._key(index, name) for index, name in enumerate(self.match.names.values())]
        if isinstance(self.match, Duel):
            moves.append(self._button("Undo", partial(self._enter, "undo")))
            self._level = ipywidgets.Dropdown(
                options=list(LEVELS), value=self.match.level, description="Level"
            )
            self._level.observe(lambda change: self._set_level(), names="value")
            others.append(self._level)
        self._moves = moves + keys
        rows = [
            ipywidgets.HBox(row).add_class("gk-arena-controls")
            for row in (keys, moves, others)
            if row
        ]
        self.widget = ipywidgets.VBox([self._heading, self._boards, self._message, *rows])
        self.widget.add_class("gk-arena")
        self._show([])

    def _button(self, label: str, action: Callable[[], None], **looks: str) -> Any:
        def click(button: object) -> None:
            action()
            self._entry.box.focus()

        button = ipywidgets.Button(description=label, **looks)
        button.on_click(click)
        return button

    def _key(self, index: int, name: str) -> Any:
        """A button that types a shape."""

        def type_letter() -> None:
            self._entry.box.value += name[0]

        key = self._button(name, type_letter)
        return key.add_class("gk-arena-key").add_class(shape_class(index, name))

    def _enter(self, line: str) -> None:
        self._show(self.match.enter(line))

    def _coach(self) -> None:
        self._show(["The coach is thinking…"])
        self._show(self.match.coach())

    def _restart(self) -> None:
        self.match = self._new_match()
        self._entry.box.value = ""
        self._set_level()

    def _set_level(self) -> None:
        if isinstance(self.match, Duel):
            self.match.level = self._level.value
        self._show([])

    def _show(self, lines: list[str]) -> None:
        self._heading.value = heading_html(self.match)
        self._boards.value = boards_html(self.match)
        self._message.value = message_html(lines)
        self._entry.box.description = "Game over" if self.match.over else self.match.prompt
        for control in self._moves:
            control.disabled = self.match.over
