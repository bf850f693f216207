"""Draw a game as HTML. Every mark is a sign or a word as well as a colour."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import count
from math import cos, pi, sin

from guesskit.arena.play.game import FOUND, BoardRow, Game, InvalidGuess

_FILLS = ["#bfdbfe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe", "#fed7aa"]
# Each answer has a sign, and a class in style.css.
_MARKS = {
    "correct": ("✓", "good"),
    "adjacent": ("↔", "near"),
    "wrong": ("✗", "bad"),
    "invalid": ("!", "bad"),
    "Warmer": ("▲", "near"),
    "Colder": ("▼", "cold"),
    "Same Distance": ("=", "plain"),
    FOUND: ("✓", "good"),
}
_MAX_TYPED = 30  # A row shows this many characters of an invalid guess.
# The notebook saves the note, but not the widget after it, whose place then holds an error.
_HIDE_LOST_WIDGET = (
    ".jp-OutputArea-child:has(.gk-arena-note) + .jp-OutputArea-child:not(:has(.gk-arena))"
    "{display:none}"
)
# The cell may use names from the cells above it, which a new kernel does not know.
_CATCH_UP = (
    "If that gives a <code>NameError</code>, first run the cells above it "
    "(Run → Run All Above Selected Cell)."
)

Outline = list[tuple[float, float]]


def note_html(game: Game, name: str) -> str:
    """Return the line that replaces a board in a reopened notebook. `name` identifies the board."""
    return (
        f'<style>{_HIDE_LOST_WIDGET}</style><div class="gk-arena-note {name}">'
        f"<b>{escape(game.title)}</b>: run this cell to play. {_CATCH_UP} "
        "If no board appears, add <code>typed=True</code> to the call.</div>"
    )


def cover_html(name: str) -> str:
    """Return HTML that hides a live board's note, and says to rerun it once the kernel has gone."""
    return (
        f"<style>.{name}{{display:none}} .jp-OutputArea-child:has(.{name}){{display:none}}</style>"
        '<div class="gk-arena-stopped"><b>This board has stopped. Run this cell to play.</b> '
        f"{_CATCH_UP}</div>"
    )


def heading_html(game: Game) -> str:
    style = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    legend = ""
    if game.shape_names:
        signs = [f"{_MARKS[word][0]}&nbsp;{word}" for word in ("correct", "adjacent", "wrong")]
        legend = f"<div>{' · '.join(signs)}</div>"
        for index, name in enumerate(game.shape_names):
            corners = ",".join(f"{x:.1f}% {y:.1f}%" for x, y in _outline(name))
            style += (
                f".{shape_class(index, name)}::before"
                f"{{clip-path:polygon({corners});background:{_fill(index)}}}"
            )
    return (
        f'<style>{style}</style><div class="gk-arena-title">{escape(game.title)}</div>'
        f'<div class="gk-arena-rules">{_text_html(game.instructions)}{legend}</div>'
    )


def shape_class(index: int, name: str) -> str:
    """Return the CSS class of the button for a shape."""
    return f"gk-arena-key-{index}-{name.encode().hex()}"


def boards_html(game: Game) -> str:
    boards = []
    for heading, rows in game.boards().items():
        lines = "".join(_list_items(game, rows))
        boards.append(
            f'<div class="gk-arena-board"><div class="gk-arena-heading">{escape(heading)}</div>'
            f"""<ol>{lines or '<li class="gk-arena-none">None yet</li>'}</ol></div>"""
        )
    return f'<div class="gk-arena-boards">{"".join(boards)}</div>'


def message_html(lines: list[str]) -> str:
    text = "".join(f"<div>{_text_html(line)}</div>" for line in lines)
    return f'<div class="gk-arena-message" role="status">{text}</div>'


def _list_items(game: Game, rows: Sequence[BoardRow | InvalidGuess]) -> Iterator[str]:
    """Yield a board's rows. Only those that used a guess are numbered, as in the prompt."""
    turns = count(1)
    for row in rows:
        turn = next(turns) if row.used_a_guess else ""
        content = _row(game, row) if isinstance(row, BoardRow) else _invalid_row(row)
        yield f'<li><span class="gk-arena-turn">{turn}</span>{content}</li>'


def _invalid_row(row: InvalidGuess) -> str:
    typed = row.typed if len(row.typed) <= _MAX_TYPED else f"{row.typed[:_MAX_TYPED]}…"
    return (
        f'<span class="gk-arena-invalid"><code>{escape(typed)}</code> '
        f"{_mark('invalid')} {escape(row.reason)}</span>"
    )


def _row(game: Game, row: BoardRow) -> str:
    if game.shape_names:
        return "".join(
            f'<span class="gk-arena-shape">{_shape(game, letter)}{_mark(mark)}</span>'
            for letter, mark in zip(row.guess, row.answer.split(), strict=True)
        )
    if game.numbers:
        share = game.numbers.index(int(row.guess)) / max(len(game.numbers) - 1, 1)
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


def _shape(game: Game, letter: str) -> str:
    index, name = next((i, name) for i, name in enumerate(game.shape_names) if name[0] == letter)
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in _outline(name))
    return (
        f'<svg viewBox="-2 -2 104 104" role="img" aria-label="{escape(name)}">'
        f'<polygon points="{corners}" fill="{_fill(index)}"/>'
        f'<text x="50" y="62">{escape(letter)}</text></svg>'
    )


def _fill(index: int) -> str:
    return _FILLS[index % len(_FILLS)]


def _mark(words: str) -> str:
    sign, look = _MARKS.get(words, ("", "plain"))
    return (
        f'<span class="gk-arena-mark gk-arena-{look}">{sign} '
        f'<span class="gk-arena-word">{escape(words)}</span></span>'
    )


def _text_html(text: str) -> str:
    """Escape a text as HTML, and turn `backticks` into code."""
    parts = escape(text).split("`")
    return "".join(f"<code>{part}</code>" if i % 2 else part for i, part in enumerate(parts))


def _polygon(corners: int, across: float = 48, up: float = 48, dent: float = 1) -> Outline:
    """Return corners on an ellipse, from the top. Every second one is pulled in by `dent`."""
    points = []
    for corner in range(corners):
        angle, reach = 2 * pi * corner / corners, dent if corner % 2 else 1
        points.append((50 + across * reach * sin(angle), 50 - up * reach * cos(angle)))
    return points


def _box(across: float, up: float) -> Outline:
    return [(50 + x * across, 50 + y * up) for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]


_OUTLINES: dict[str, Outline] = {
    "circle": _polygon(48, 42, 42),
    "oval": _polygon(48, 49, 32),
    "ellipse": _polygon(48, 49, 32),
    "triangle": [(50, 2), (98, 84), (2, 84)],
    "square": _box(37, 37),
    "rectangle": _box(49, 27),
    "diamond": _polygon(4, 42),
    "kite": [(50, 2), (88, 38), (50, 98), (12, 38)],
    "pentagon": _polygon(5),
    "hexagon": _polygon(6),
    "heptagon": _polygon(7),
    "octagon": _polygon(8),
    "star": _polygon(10, 50, 50, dent=0.55),
}
_BADGE = _polygon(24, 46, 46, dent=0.85)


def _outline(name: str) -> Outline:
    """Return a shape's corners in a square of 100 by 100. An unknown name gets a lettered badge."""
    return _OUTLINES.get(name, _BADGE)
