"""Draw a match as HTML. Every mark is a sign or a word as well as a colour."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from math import cos, pi, sin

from guesskit.arena.play.game import FOUND, BoardRow, Game, InvalidGuess

_FILLS = ["#bfdbfe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe", "#fed7aa"]
# For each answer in words: its sign, and its class in style.css.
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
_MOST_TYPED = 30  # characters of an invalid guess that its row shows
# The notebook saves the note, but not the widget after it, whose place then holds an error.
_HIDE_LOST_WIDGET = (
    ".jp-OutputArea-child:has(.gk-arena-note) + .jp-OutputArea-child:not(:has(.gk-arena))"
    "{display:none}"
)

Outline = list[tuple[float, float]]


def note_html(match: Game, name: str) -> str:
    """The line that stands for a board in a reopened notebook. `name` is unique to the board."""
    return (
        f'<style>{_HIDE_LOST_WIDGET}</style><div class="gk-arena-note {name}">'
        f"<b>{escape(match.title)}</b>: run this cell to play. "
        "If no board appears, add <code>typed=True</code> to the call.</div>"
    )


def cover_html(name: str) -> str:
    """What a widget holds to hide its note, and to stand in for it once the kernel has gone."""
    return (
        f"<style>.{name}{{display:none}} .jp-OutputArea-child:has(.{name}){{display:none}}</style>"
        '<div class="gk-arena-stopped">This board has stopped. Run this cell to play.</div>'
    )


def heading_html(match: Game) -> str:
    style = (files("guesskit.arena.widgets") / "style.css").read_text(encoding="utf-8")
    legend = ""
    if match.shape_names:
        signs = [f"{_MARKS[word][0]}&nbsp;{word}" for word in ("correct", "adjacent", "wrong")]
        legend = f"<div>{' · '.join(signs)}</div>"
        for index, name in enumerate(match.shape_names):
            corners = ",".join(f"{x:.1f}% {y:.1f}%" for x, y in _outline(name))
            style += (
                f".{shape_class(index, name)}::before"
                f"{{clip-path:polygon({corners});background:{_fill(index)}}}"
            )
    return (
        f'<style>{style}</style><div class="gk-arena-title">{escape(match.title)}</div>'
        f'<div class="gk-arena-rules">{_marked_up(match.rules)}{legend}</div>'
    )


def shape_class(index: int, name: str) -> str:
    """The class of a button that shows this shape."""
    return f"gk-arena-key-{index}-{name.encode().hex()}"


def boards_html(match: Game) -> str:
    boards = []
    for heading, rows in match.boards().items():
        lines = "".join(_lines(match, rows))
        boards.append(
            f'<div class="gk-arena-board"><div class="gk-arena-heading">{escape(heading)}</div>'
            f"""<ol>{lines or '<li class="gk-arena-none">None yet</li>'}</ol></div>"""
        )
    return f'<div class="gk-arena-boards">{"".join(boards)}</div>'


def message_html(lines: list[str]) -> str:
    text = "".join(f"<div>{_marked_up(line)}</div>" for line in lines)
    return f'<div class="gk-arena-message" role="status">{text}</div>'


def _lines(match: Game, rows: Sequence[BoardRow | InvalidGuess]) -> Iterator[str]:
    """Only a row that used a guess has a number, so the numbers agree with the prompt."""
    turn = 0
    for row in rows:
        counts = isinstance(row, BoardRow) or row.used_a_guess
        turn += counts
        content = _row(match, row) if isinstance(row, BoardRow) else _invalid_row(row)
        yield f'<li><span class="gk-arena-turn">{turn if counts else ""}</span>{content}</li>'


def _invalid_row(row: InvalidGuess) -> str:
    typed = row.typed if len(row.typed) <= _MOST_TYPED else f"{row.typed[:_MOST_TYPED]}…"
    return (
        f'<span class="gk-arena-invalid"><code>{escape(typed)}</code> '
        f"{_mark('invalid')} {escape(row.reason)}</span>"
    )


def _row(match: Game, row: BoardRow) -> str:
    if match.shape_names:
        return "".join(
            f'<span class="gk-arena-shape">{_shape(match, letter)}{_mark(mark)}</span>'
            for letter, mark in zip(row.guess, row.answer.split(), strict=True)
        )
    if match.numbers:
        share = match.numbers.index(int(row.guess)) / max(len(match.numbers) - 1, 1)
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


def _shape(match: Game, letter: str) -> str:
    index, name = next((i, name) for i, name in enumerate(match.shape_names) if name[0] == letter)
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


def _marked_up(text: str) -> str:
    """Text as HTML, with `backticks` as code."""
    parts = escape(text).split("`")
    return "".join(f"<code>{part}</code>" if i % 2 else part for i, part in enumerate(parts))


def _round(corners: int, across: float = 48, up: float = 48, dent: float = 1) -> Outline:
    """Corners round the middle, the first at the top. Every other one is pulled in by `dent`."""
    points = []
    for corner in range(corners):
        angle, reach = 2 * pi * corner / corners, dent if corner % 2 else 1
        points.append((50 + across * reach * sin(angle), 50 - up * reach * cos(angle)))
    return points


def _box(across: float, up: float) -> Outline:
    return [(50 + x * across, 50 + y * up) for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]


_OUTLINES: dict[str, Outline] = {
    "circle": _round(48, 42, 42),
    "oval": _round(48, 49, 32),
    "ellipse": _round(48, 49, 32),
    "triangle": [(50, 2), (98, 84), (2, 84)],
    "square": _box(37, 37),
    "rectangle": _box(49, 27),
    "diamond": _round(4, 42),
    "kite": [(50, 2), (88, 38), (50, 98), (12, 38)],
    "pentagon": _round(5),
    "hexagon": _round(6),
    "heptagon": _round(7),
    "octagon": _round(8),
    "star": _round(10, 50, 50, dent=0.55),
}
_BADGE = _round(24, 46, 46, dent=0.85)


def _outline(name: str) -> Outline:
    """Return a shape's corners in a square of 100 by 100. An unknown name gets a lettered badge."""
    return _OUTLINES.get(name, _BADGE)
