"""Play a match with input() and print()."""

import shutil
import textwrap

from guesskit._util.prompts import hide_abandoned_prompt
from guesskit.arena.play.game import Game

_QUIT_WORDS = ("quit", "exit", "q")
_LAST_CHANCE = "Press Enter to finish, or type undo if your last score was a slip"


def play_by_typing(match: Game) -> None:
    """Play until the game ends, or the player leaves by `quit`, Ctrl-C or the end of input."""
    try:
        _say([match.title, match.rules, "Type `coach` for advice, or `quit` to leave.", ""])
        while not match.over or match.repairable:
            text = input(f"{_LAST_CHANCE if match.over else match.prompt}: ").strip()
            if text.lower() in _QUIT_WORDS or (match.over and not text):
                break
            _say(match.enter(text))
    except (KeyboardInterrupt, EOFError) as stop:
        print()
        hide_abandoned_prompt(stop)
    if not match.over:
        print("Bye.")


def _say(lines: list[str]) -> None:
    width = min(max(shutil.get_terminal_size().columns - 1, 20), 100)
    for line in lines:
        print(textwrap.fill(line, width, break_on_hyphens=False))
