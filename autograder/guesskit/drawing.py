"""Draw the SVG pictures in a stage's figures.py, so that all lessons share one look."""

from collections.abc import Iterable
from html import escape

__all__ = ["INK", "canvas", "caption"]

INK = "#1f2937"


def canvas(height: int, parts: Iterable[str], width: int = 680) -> str:
    """Return a picture of these SVG parts on a light card, which also suits a dark theme."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="15">'
        f'<rect x="1" y="1" width="{width - 2}" height="{height - 2}" rx="10" fill="#f8fafc" '
        f'stroke="#cbd5e1"/>{"".join(parts)}</svg>'
    )


def caption(
    x: float, y: float, words: object, colour: str = INK, anchor: str = "middle", **font: object
) -> str:
    """Return the SVG for a line of text. `font` takes `size`, `weight`, `family` and `style`."""
    look = "".join(f' font-{name}="{escape(str(value))}"' for name, value in font.items())
    return (
        f'<text x="{x}" y="{y}" fill="{colour}" text-anchor="{anchor}" xml:space="preserve"{look}>'
        f"{escape(str(words))}</text>"
    )
