"""Show matplotlib's figures as a notebook does. While they are recorded, each is kept as a PNG."""

import base64
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

MOST_FIGURES = 12  # No more than this many are kept of one cell.
_DOTS_PER_INCH, _LONGEST_SIDE = 100, 1600

# While a recording runs, this has one entry: its PNG pictures, and the figures that they show.
_recordings: list[tuple[list[str], list[object]]] = []


@contextmanager
def recording(is_wanted: bool) -> Iterator[list[str]]:
    """Yield a list that collects each figure shown inside the block, as a PNG in base64.

    If a figure cannot be drawn, its entry is an empty string.
    """
    pictures: list[str] = []
    _recordings[:] = [(pictures, [])] if is_wanted else []
    try:
        yield pictures
    finally:
        _recordings.clear()


def show(value: Any) -> None:
    """Record a value if it is a figure that has something in it, and is not yet recorded."""
    module = sys.modules.get("matplotlib.figure")
    if not (_recordings and module and isinstance(value, module.Figure) and value.get_axes()):
        return
    pictures, figures = _recordings[0]
    if len(pictures) < MOST_FIGURES and value not in figures:
        figures.append(value)
        pictures.append("")
        with suppress(Exception):
            dpi = min(_DOTS_PER_INCH, _LONGEST_SIDE / max(value.get_size_inches()))
            value.savefig(png := io.BytesIO(), format="png", dpi=dpi, bbox_inches="tight")
            pictures[-1] = base64.b64encode(png.getvalue()).decode()


def show_all(*arguments: object, **options: object) -> None:
    """Show the open figures and close them, so that whatever is drawn next gets a new figure."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        for number in pyplot.get_fignums() if _recordings else ():
            show(pyplot.figure(number))
        pyplot.close("all")
