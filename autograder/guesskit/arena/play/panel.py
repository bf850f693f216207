"""Show a game in a notebook as a widget, with its board, the last message and the controls."""

import json
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import ipywidgets

from guesskit.arena.play.board import boards_html, cover_html, heading_html, message_html, note_html
from guesskit.arena.play.controls import entry_html, options_html, prompt_html, shape_keys_html
from guesskit.arena.play.game import COACH_WORDS, Game

_NEW_GAME = "new"


class Panel:
    """The notebook widget for a game: its board, the last message, a text box and buttons."""

    def __init__(self, new_game: Callable[[], Game]) -> None:
        self._new_game = new_game
        self.game = new_game()
        self._name = f"gk-arena-{uuid4().hex}"
        self.note = note_html(self.game, self._name)
        self._heading, self._boards, self._message = (ipywidgets.HTML() for _ in range(3))
        self._keys, self._prompt, self._options = (ipywidgets.HTML() for _ in range(3))
        entry = ipywidgets.HBox([self._prompt, ipywidgets.HTML(entry_html(self.game, self._name))])
        controls = [
            row.add_class("gk-arena-controls") for row in (self._keys, entry, self._options)
        ]
        # The browser keeps the list of all moves so far in this hidden box, as JSON.
        moves = ipywidgets.Text("[]", layout={"display": "none"}).add_class("gk-arena-moves")
        moves.observe(self._play_new_moves, names="value")
        cover = ipywidgets.HTML(cover_html(self._name))
        parts = [self._heading, self._boards, self._message, *controls, moves, cover]
        self.widget = ipywidgets.VBox(parts).add_class("gk-arena")
        self._show([])

    def view(self) -> dict[str, Any]:
        """Return the widget's display data. Colab's ipywidgets 7 has no method for this."""
        model = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {"application/vnd.jupyter.widget-view+json": model, "text/plain": ""}

    def _play_new_moves(self, change: dict[str, str]) -> None:
        played = len(json.loads(change["old"]))
        for action, text in json.loads(change["new"])[played:]:
            if action == "line":
                self._enter(text)
            elif action == "level":
                self._next_level()
            else:
                self._restart()

    def _enter(self, line: str) -> None:
        word = line.strip().lower()
        if self.game.over and word == _NEW_GAME:
            self._restart()
            return
        if word in COACH_WORDS:
            self._show(["The coach is thinking…"])
        self._show(self.game.enter(line))

    def _restart(self) -> None:
        before, self.game = self.game, self._new_game()
        self.game.level = before.level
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
        self._keys.value = shape_keys_html(self.game)
        self._prompt.value = prompt_html(self.game, self._name)
        self._options.value = options_html(self.game)
