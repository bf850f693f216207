"""The worked examples and pictures of the warmer/colder lesson, for any range of numbers."""

import random
from html import escape
from itertools import count

from guesskit.arena.rules import warmth
from guesskit.given.warmer_colder import HIGHEST, LOWEST

_INK, _GREY = "#1f2937", "#64748b"
_COLOURS = {"Warmer": "#c2410c", "Colder": "#1d4ed8", "Same Distance": "#6d28d9"}


def spot(twentieths):
    """A number in the range, from spot(1) near its low end to spot(20) near its high end."""
    return LOWEST - 1 + twentieths * ((HIGHEST - LOWEST + 1) // 20)


SECRET = spot(12)
GUESSES = [spot(4), spot(10), spot(14), spot(19)]
SAMPLE_ENTRIES = [spot(5), "ten", spot(15), HIGHEST + 1, spot(15), spot(20), spot(13)]
SAMPLE_SEED = next(s for s in count() if random.Random(s).randint(LOWEST, HIGHEST) == spot(13))


def fitting(*guesses):
    """The numbers that fit every hint, when these guesses are made at SECRET."""
    turns = list(zip(guesses[1:], guesses, strict=False))
    numbers = range(LOWEST, HIGHEST + 1)
    return [n for n in numbers if all(warmth(*t, n) == warmth(*t, SECRET) for t in turns)]


def distance_picture():
    """Each guess of the worked example, its distance from the secret, and its hint."""
    left, right, axis = 110, 510, 236
    secret_x = _x(SECRET, left, right)
    parts = [_axis(left, right, axis), _line(secret_x, 40, secret_x, axis + 6, _INK, "4 4")]
    parts.append(_text(secret_x, 30, f"secret: {SECRET}", weight="bold"))
    for turn, guess in enumerate(GUESSES):
        y, x = 72 + 44 * turn, _x(guess, left, right)
        hint = warmth(guess, GUESSES[turn - 1], SECRET) if turn else "no hint yet"
        colour = _COLOURS.get(hint, _GREY)
        parts.append(_text(20, y + 5, f"guess {guess}", anchor="start"))
        parts.append(_line(x, y, secret_x, y, colour, width=3))
        parts.append(f'<circle cx="{x}" cy="{y}" r="6" fill="{colour}"/>')
        side, anchor = (-8, "end") if guess < SECRET else (8, "start")
        parts.append(_text(secret_x + side, y - 11, f"{abs(guess - SECRET)} away", colour, anchor))
        parts.append(_text(548, y + 5, hint, colour, "start", "bold"))
    return _svg(276, parts)


def split_picture():
    """How the first two guesses of the worked example cut the range at their halfway point."""
    left, right, axis = 40, 640, 150
    previous, guess = GUESSES[:2]
    half = (previous + guess) // 2
    cut = _x(half, left, right)
    parts = []
    for hint, start, end, fill, numbers in [
        ("Colder", left, cut - 3, "#dbeafe", f"{LOWEST} to {half - 1}"),
        ("Warmer", cut + 3, right, "#ffedd5", f"{half + 1} to {HIGHEST}"),
    ]:
        parts.append(f'<rect x="{start}" y="62" width="{end - start}" height="76" fill="{fill}"/>')
        parts.append(_text((start + end) / 2, 94, hint, _COLOURS[hint], weight="bold"))
        parts.append(_text((start + end) / 2, 116, f"the secret is {numbers}"))
    tie = _COLOURS["Same Distance"]
    parts.append(_line(cut, 42, cut, axis, tie, "4 4"))
    parts.append(_text(cut, 32, f"Same Distance: the secret is {half}", tie, weight="bold"))
    parts.append(_axis(left, right, axis))
    for number, label in [(previous, "previous guess"), (guess, "guess")]:
        x = _x(number, left, right)
        parts.append(f'<circle cx="{x}" cy="{axis}" r="6" fill="{_INK}"/>')
        parts.append(_text(x, axis + 24, number, weight="bold") + _text(x, axis + 44, label))
    return _svg(212, parts)


def index_picture(items):
    """A list, with each item's index from the front and from the back."""
    parts = [_text(24, 37, "from the front", _GREY, "start")]
    parts.append(_text(24, 121, "from the back", _GREY, "start"))
    for index, item in enumerate(items):
        x = 210 + 126 * index
        parts.append(
            f'<rect x="{x - 60}" y="50" width="120" height="46" rx="6" fill="#fff" '
            f'stroke="{_INK}"/>'
        )
        parts.append(_text(x, 78, f'"{item}"'))
        parts.append(_text(x, 37, index, _COLOURS["Colder"], weight="bold"))
        parts.append(_text(x, 121, index - len(items), _COLOURS["Warmer"], weight="bold"))
    return _svg(144, parts)


def _x(number, left, right):
    return round(left + (right - left) * (number - LOWEST) / (HIGHEST - LOWEST))


def _axis(left, right, y):
    ends = _text(left, y + 24, LOWEST, _GREY) + _text(right, y + 24, HIGHEST, _GREY)
    return f'<path d="M{left} {y - 5}v10v-5H{right}v-5v10" fill="none" stroke="{_GREY}"/>{ends}'


def _line(x1, y1, x2, y2, colour, dashes="none", width=1.5):
    return (
        f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}" '
        f'stroke-dasharray="{dashes}"/>'
    )


def _text(x, y, words, colour=_INK, anchor="middle", weight="normal"):
    return (
        f'<text x="{x}" y="{y}" fill="{colour}" text-anchor="{anchor}" font-weight="{weight}">'
        f"{escape(str(words))}</text>"
    )


def _svg(height, parts):
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{height}" '
        f'viewBox="0 0 680 {height}" font-family="Helvetica, Arial, sans-serif" font-size="15">'
        f'<rect x="1" y="1" width="678" height="{height - 2}" rx="10" fill="#f8fafc" '
        f'stroke="#cbd5e1"/>{"".join(parts)}</svg>'
    )
