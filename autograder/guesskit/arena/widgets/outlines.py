"""The outline of a shape, by its name, as corners in a square of 100 by 100."""

from math import cos, pi, sin

Outline = list[tuple[float, float]]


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


def outline(name: str) -> Outline:
    """A name that has no drawing gets a badge; its letter tells it apart."""
    return _OUTLINES.get(name, _BADGE)
