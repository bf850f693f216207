"""The worked examples and pictures of the shapes lesson, for any set of shapes."""

import math
import random
from collections import defaultdict
from itertools import count, permutations

from guesskit.arena.rules import shape_marks
from guesskit.drawing import INK, canvas, caption
from guesskit.given.shapes import SHAPE_NAMES, SHAPES

_GREY = "#64748b"
_MARK_COLOURS = {"correct": "#047857", "adjacent": "#b45309", "wrong": "#b91c1c"}
_MARK_DASHES = {"correct": "none", "adjacent": "8 4", "wrong": "2 4"}
_FILLS = ["#bfdbfe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe", "#fed7aa"]
_CORNERS = {"triangle": 3, "diamond": 4, "pentagon": 5, "hexagon": 6, "heptagon": 7, "octagon": 8}
_HALF_SIZES = {"square": (23, 23), "rectangle": (34, 19)}
_RADII = {"circle": (26, 26), "oval": (34, 21), "ellipse": (34, 21)}

NAME_OF = dict(zip(SHAPES, SHAPE_NAMES, strict=True))
ORDERS = [list(order) for order in permutations(SHAPES)]
NOT_A_SHAPE = next(letter for letter in "xzqyjkw" if letter not in SHAPES)

# Guessed as SHAPES, this secret gives all three marks, and has the last shape in the first place.
SECRET = [SHAPES[-1], SHAPES[0], SHAPES[2], SHAPES[1], *SHAPES[3:-1]]
# Another guess at SECRET that gives all three marks.
PRACTICE_GUESS = [SECRET[0], SECRET[3], SECRET[1], SECRET[2], *reversed(SECRET[4:])]


def counted(number, noun):
    """Such as "1 warning" or "3 warnings"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def classes(guess, candidates=ORDERS):
    """The candidates, grouped by the marks that they give this guess, the largest group first."""
    groups = defaultdict(list)
    for candidate in candidates:
        groups[tuple(shape_marks(guess, candidate))].append(candidate)
    return sorted(groups.values(), key=len, reverse=True)


def puzzle():
    """A second guess and a secret: SHAPES leaves the most orders, and that guess leaves one."""
    left = classes(SHAPES)[0]
    return next(
        (guess, group[0])
        for guess in [*left, *ORDERS]
        for group in classes(guess, left)
        if len(group) == 1 and group[0] != guess
    )


def sample_seed(secret):
    """A seed after which the reference's game draws this secret."""
    return next(seed for seed in count() if _drawn(seed) == secret)


def shapes_picture():
    """Each shape, with its letter and its name."""
    parts = []
    for place, shape in enumerate(SHAPES):
        x = 340 + 104 * (place - (len(SHAPES) - 1) / 2)
        parts.append(_shape(shape, x, 52) + caption(x, 106, NAME_OF[shape]))
    return canvas(126, parts)


def marks_picture(guess, secret):
    """A guess under a secret, with each shape joined to its true place and marked."""
    xs = [384 + 94 * (place - (len(SHAPES) - 1) / 2) for place in range(len(SHAPES))]
    labels = {30: "index", 78: "secret", 218: "guess", 272: "mark", 294: "places off"}
    parts = [caption(20, y, label, _GREY, "start") for y, label in labels.items()]
    for place, mark in enumerate(shape_marks(guess, secret)):
        x, home, colour = xs[place], secret.index(guess[place]), _MARK_COLOURS[mark]
        parts.append(
            f'<path d="M{x} 180C{x} 140 {xs[home]} 146 {xs[home]} 104" fill="none" '
            f'stroke="{colour}" stroke-width="2.5" stroke-dasharray="{_MARK_DASHES[mark]}"/>'
        )
        parts.append(caption(x, 30, place, _GREY))
        parts.append(_shape(secret[place], x, 72) + _shape(guess[place], x, 214))
        parts.append(caption(x, 272, mark, colour, weight="bold"))
        parts.append(caption(x, 294, abs(place - home), colour))
    return canvas(314, parts)


def sharing_picture():
    """Two names for one list, beside a name for a copy."""
    parts = []
    for left, title, names in [
        (20, "my_mix = album", [("album", 92), ("my_mix", 92)]),
        (360, "my_mix = list(album)", [("album", 70), ("my_mix", 114)]),
    ]:
        parts.append(caption(left + 150, 32, title, weight="bold"))
        for row, (name, list_y) in enumerate(names):
            y = 70 + 44 * row
            parts.append(caption(left + 62, y + 5, name, anchor="end"))
            parts.append(f'<path d="M{left + 70} {y}L{left + 116} {list_y}" stroke="{INK}"/>')
            parts.append(
                f'<rect x="{left + 116}" y="{list_y - 16}" width="180" height="32" rx="6" '
                f'fill="#fff" stroke="{INK}"/>'
            )
            parts.append(caption(left + 206, list_y + 5, "jazz, folk, rock, soul"))
        outcome = "one list with two names" if names[0][1] == names[1][1] else "two separate lists"
        parts.append(caption(left + 150, 160, outcome, _GREY))
    return canvas(180, [*parts, '<path d="M340 16V164" stroke="#cbd5e1"/>'])


def _drawn(seed):
    order = list(SHAPES)
    random.Random(seed).shuffle(order)
    return order


def _shape(letter, x, y):
    """The shape with its letter on it. A name that has no outline here gets a rounded tile."""
    name = NAME_OF[letter]
    if name in _RADII:
        outline = 'ellipse rx="{}" ry="{}"'.format(*_RADII[name])
    elif name in _CORNERS:
        outline = _polygon([30] * _CORNERS[name])
    elif name == "star":
        outline = _polygon([32, 16] * 5)
    else:
        w, h = _HALF_SIZES.get(name, (26, 26))
        rounding = 0 if name in _HALF_SIZES else 12
        outline = f'rect x="{-w}" y="{-h}" width="{2 * w}" height="{2 * h}" rx="{rounding}"'
    return (
        f'<g transform="translate({x} {y})"><{outline} fill="{_FILLS[SHAPES.index(letter)]}" '
        f'stroke="{INK}" stroke-width="1.5"/>{caption(0, 5, letter, weight="bold")}</g>'
    )


def _polygon(radii):
    step = math.tau / len(radii)
    corners = [(r * math.sin(i * step), -r * math.cos(i * step)) for i, r in enumerate(radii)]
    return 'polygon points="{}"'.format(" ".join(f"{round(x)},{round(y)}" for x, y in corners))
