"""Write a board's text box and buttons as HTML. `controls.js` makes them work in the browser.

The controls of ipywidgets do not suit a game. Its text box keeps every key from the notebook,
Ctrl+S included, and only the kernel can empty or focus it, which loses the keys typed meanwhile.
"""

from functools import cache
from html import escape
from importlib.resources import files

from guesskit.arena.play.board import shape_class
from guesskit.arena.play.game import Game


def shape_keys_html(game: Game) -> str:
    """Return a button for each shape, which types that shape's letter."""
    keys = [
        _button(name, "type", name[0], f"gk-arena-key {shape_class(index, name)}", game.over)
        for index, name in enumerate(game.shape_names)
    ]
    return _row(*keys) if keys else ""


def prompt_html(game: Game, name: str) -> str:
    """Return the label of the text box on the board that `name` identifies."""
    return f'<label for="{name}-entry">{escape("Game over" if game.over else game.prompt)}</label>'


def entry_html(game: Game, name: str) -> str:
    """Return the text box with its buttons. It must never be drawn again, or typing is lost."""
    box = (
        f'<input id="{name}-entry" class="gk-arena-entry" type="text" autocomplete="off" '
        'autocapitalize="off" spellcheck="false">'
    )
    undo = _button("Undo", "line", "undo") if game.levels else ""
    return _row(box, _button("Enter", "submit", look="mod-primary"), undo)


def options_html(game: Game) -> str:
    # A dropdown would not work for the level, because the notebook takes the arrow keys for itself.
    level = _button(f"Level: {game.level}", "level") if game.levels else ""
    return _row(_button("Coach", "line", "coach"), _button("New game", "new"), level)


def _button(label: str, action: str, text: str = "", look: str = "", disabled: bool = False) -> str:
    return (
        f'<button type="button" class="jupyter-button {look}" data-action="{action}" '
        f'data-text="{escape(text)}"{" disabled" * disabled}>{escape(label)}</button>'
    )


def _row(*controls: str) -> str:
    # A widget's HTML runs no script elements, but it does run handlers.
    handlers = f'onkeydown="{_script()}" onclick="this.onkeydown(event)"'
    return f'<div class="gk-arena-row" {handlers}>{"".join(controls)}</div>'


@cache
def _script() -> str:
    return escape(files(__package__).joinpath("controls.js").read_text(encoding="utf-8"))
