"""The worked examples and pictures of the warmer/colder lesson, for any range of numbers."""

import random
from itertools import count

from guesskit.arena.rules import warmth
from guesskit.drawing import INK, canvas, caption
from guesskit.given.warmer_colder import HIGHEST, LOWEST

_GREY = "#64748b"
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
    parts = [_axis(left, right, axis), _line(secret_x, 40, secret_x, axis + 6, INK, "4 4")]
    parts.append(caption(secret_x, 30, f"secret: {SECRET}", weight="bold"))
    for turn, guess in enumerate(GUESSES):
        y, x = 72 + 44 * turn, _x(guess, left, right)
        hint = warmth(guess, GUESSES[turn - 1], SECRET) if turn else "no hint yet"
        colour = _COLOURS.get(hint, _GREY)
        parts.append(caption(20, y + 5, f"guess {guess}", anchor="start"))
        parts.append(_line(x, y, secret_x, y, colour, width=3))
        parts.append(f'<circle cx="{x}" cy="{y}" r="6" fill="{colour}"/>')
        side, anchor = (-8, "end") if guess < SECRET else (8, "start")
        parts.append(
            caption(secret_x + side, y - 11, f"{abs(guess - SECRET)} away", colour, anchor)
        )
        parts.append(caption(548, y + 5, hint, colour, "start", weight="bold"))
    return canvas(276, parts)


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
        parts.append(caption((start + end) / 2, 94, hint, _COLOURS[hint], weight="bold"))
        parts.append(caption((start + end) / 2, 116, f"the secret is {numbers}"))
    tie = _COLOURS["Same Distance"]
    parts.append(_line(cut, 42, cut, axis, tie, "4 4"))
    parts.append(caption(cut, 32, f"Same Distance: the secret is {half}", tie, weight="bold"))
    parts.append(_axis(left, right, axis))
    for number, label in [(previous, "previous guess"), (guess, "guess")]:
        x = _x(number, left, right)
        parts.append(f'<circle cx="{x}" cy="{axis}" r="6" fill="{INK}"/>')
        parts.append(caption(x, axis + 24, number, weight="bold") + caption(x, axis + 44, label))
    return canvas(212, parts)


def index_picture(items):
    """A list, with each item's index from the front and from the back."""
    parts = [caption(24, 37, "from the front", _GREY, "start")]
    parts.append(caption(24, 121, "from the back", _GREY, "start"))
    for index, item in enumerate(items):
        x = 210 + 126 * index
        parts.append(
            f'<rect x="{x - 60}" y="50" width="120" height="46" rx="6" fill="#fff" stroke="{INK}"/>'
        )
        parts.append(caption(x, 78, f'"{item}"'))
        parts.append(caption(x, 37, index, _COLOURS["Colder"], weight="bold"))
        parts.append(caption(x, 121, index - len(items), _COLOURS["Warmer"], weight="bold"))
    return canvas(144, parts)


def _x(number, left, right):
    return round(left + (right - left) * (number - LOWEST) / (HIGHEST - LOWEST))


def _axis(left, right, y):
    ends = caption(left, y + 24, LOWEST, _GREY) + caption(right, y + 24, HIGHEST, _GREY)
    return f'<path d="M{left} {y - 5}v10v-5H{right}v-5v10" fill="none" stroke="{_GREY}"/>{ends}'


def _line(x1, y1, x2, y2, colour, dashes="none", width=1.5):
    return (
        f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}" '
        f'stroke-dasharray="{dashes}"/>'
    )
