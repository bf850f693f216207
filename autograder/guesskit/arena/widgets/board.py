"""A match as HTML. Every mark is a sign or a word as well as a colour."""

from html import escape
from importlib.resources import files

from guesskit.arena.play.match import Match, Row
from guesskit.arena.play.shapes import Shapes
from guesskit.arena.play.warmer_colder import FOUND, WarmerColder
from guesskit.arena.widgets.outlines import outline

_FILLS = ["#bfdbfe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe", "#fed7aa"]
# For each answer in words: its sign, and its class in style.css.
_MARKS = {
    "correct": ("✓", "good"),
    "adjacent": ("↔", "near"),
    "wrong": ("✗", "bad"),
    "Warmer": ("▲", "near"),
    "Colder": ("▼", "cold"),
    "Same Distance": ("=", "plain"),
    FOUND: ("✓", "good"),
}


def heading_html(match: Match) -> str:
    style = (files("guesskit.arena.widgets") / "style.css").read_text(encoding="utf-8")
    if isinstance(match, Shapes):
        for index, name in enumerate(match.names.values()):
            corners = ",".join(f"{x:.1f}% {y:.1f}%" for x, y in outline(name))
            style += (
                f".{shape_class(index, name)}::before"
                f"{{clip-path:polygon({corners});background:{_fill(index)}}}"
            )
    return (
        f'<style>{style}</style><div class="gk-arena-title">{escape(match.title)}</div>'
        f'<div class="gk-arena-rules">{_marked_up(match.rules)}</div>'
    )


def shape_class(index: int, name: str) -> str:
    """The class of a button that shows this shape."""
    return f"gk-arena-key-{index}-{name.encode().hex()}"


def boards_html(match: Match) -> str:
    boards = []
    for heading, rows in match.boards().items():
        lines = "".join(
            f'<li><span class="gk-arena-turn">{number}</span>{_row(match, row)}</li>'
            for number, row in enumerate(rows, 1)
        )
        boards.append(
            f'<div class="gk-arena-board"><div class="gk-arena-heading">{escape(heading)}</div>'
            f"""<ol>{lines or '<li class="gk-arena-none">None yet</li>'}</ol></div>"""
        )
    return f'<div class="gk-arena-boards">{"".join(boards)}</div>'


def message_html(lines: list[str]) -> str:
    text = "".join(f"<div>{_marked_up(line)}</div>" for line in lines)
    return f'<div class="gk-arena-message" role="status">{text}</div>'


def _row(match: Match, row: Row) -> str:
    if isinstance(match, Shapes):
        return "".join(
            f'<span class="gk-arena-shape">{_shape(match, letter)}{_mark(mark)}</span>'
            for letter, mark in zip(row.guess, row.answer.split(), strict=True)
        )
    if isinstance(match, WarmerColder):
        share = (int(row.guess) - match.lowest) / max(match.highest - match.lowest, 1)
        return (
            f'<span class="gk-arena-tile gk-arena-number">{escape(row.guess)}</span>'
            f'<span class="gk-arena-line"><i style="left:{share:.1%}"></i></span>'
            f"{_mark(row.answer)}"
        )
    tiles = "".join(f'<span class="gk-arena-tile">{escape(digit)}</span>' for digit in row.guess)
    pegs = "".join(
        f'<span class="gk-arena-peg gk-arena-{"good" if sign == "+" else "near"}">'
        f"{'+' if sign == '+' else '−'}</span>"
        for sign in row.answer
    )
    return f'{tiles}<span class="gk-arena-score">{pegs or _mark("no match")}</span>'


def _shape(match: Shapes, letter: str) -> str:
    name = match.names[letter]
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in outline(name))
    return (
        f'<svg viewBox="-2 -2 104 104" role="img" aria-label="{escape(name)}">'
        f'<polygon points="{corners}" fill="{_fill(list(match.names).index(letter))}"/>'
        f'<text x="50" y="62">{escape(letter)}</text></svg>'
    )


def _fill(index: int) -> str:
    return _FILLS[index % len(_FILLS)]


def _mark(words: str) -> str:
    sign, look = _MARKS.get(words, ("", "plain"))
    return f'<span class="gk-arena-mark gk-arena-{look}">{sign} {escape(words)}</span>'


def _marked_up(text: str) -> str:
    """Text as HTML, with `backticks` as code."""
    parts = escape(text).split("`")
    return "".join(f"<code>{part}</code>" if i % 2 else part for i, part in enumerate(parts))
