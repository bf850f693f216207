"""Results in a terminal: the plain text, in colour where there is any."""

import sys
from collections.abc import Iterable, Sequence

from guesskit.reports import plain
from guesskit.reports.printable import one_line, printable
from guesskit.results.records import ExerciseResult

__all__ = ["encodable", "one_line", "print_stage", "printable", "say"]

_STYLES = {"title": "bold", "pass": "green", "fail": "bold red", "review": "yellow", "quiet": "dim"}
_IN_ASCII = {
    "✓": "+",
    "✗": "x",
    "○": "-",
    "•": "*",
    "←": "<-",
    "«": "<<",
    "»": ">>",
    "…": "...",
    "−": "-",
}


def print_stage(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(file=sys.stdout, soft_wrap=True, force_jupyter=False)
    width = min(console.width, plain.WIDTH) if console.is_terminal else plain.WIDTH
    for line, part in plain.stage_lines(title, results, hints=hints, width=width):
        console.print(Text(encodable(printable(line), console.encoding), _STYLES.get(part, "")))


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(encodable(one_line(line), sys.stdout.encoding or "utf-8"), flush=True)


def encodable(text: str, encoding: str) -> str:
    """The text in characters that a console with this encoding has."""
    for character, stand_in in _IN_ASCII.items():
        if character in text and not character.encode(encoding, "ignore"):
            text = text.replace(character, stand_in)
    return text.encode(encoding, "backslashreplace").decode(encoding)
