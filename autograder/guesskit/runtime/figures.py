"""Describe what student code has drawn with matplotlib as plain data."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any


def plots_of(drawn: Any) -> list[dict[str, Any]]:
    """Describe each set of axes in a figure, in some axes, or in a collection of either."""
    if isinstance(drawn, Iterable):
        return [plot for part in drawn for plot in plots_of(part)]
    every = drawn.axes if hasattr(drawn, "savefig") else [drawn]
    return [_plot(axes) for axes in every if axes.get_label() != "<colorbar>"]


def drawn_by(
    function: Callable[..., Any], /, *arguments: Any, **named: Any
) -> list[dict[str, Any]]:
    """Return the plots that a call makes, even if it shows or closes them."""
    pyplot: Any = sys.modules.get("matplotlib.pyplot") or import_module("matplotlib.pyplot")
    usual = pyplot.show, pyplot.close, pyplot.clf
    pyplot.close("all")  # Otherwise `plt.plot` would add to an earlier figure.
    pyplot.show = pyplot.close = pyplot.clf = lambda *arguments, **named: pyplot.figure()
    try:
        value = function(*arguments, **named)
        made = plots_of(map(pyplot.figure, pyplot.get_fignums()))
        return made or (plots_of(value) if hasattr(value, "axes") else [])
    finally:
        pyplot.show, pyplot.close, pyplot.clf = usual
        pyplot.close("all")


def _plot(axes: Any) -> dict[str, Any]:
    legend = axes.get_legend() or next(iter(axes.figure.legends), None)
    titles = [axes.get_title(place) for place in ("center", "left", "right")]
    scatters = [c for c in axes.collections if type(c).__name__ == "PathCollection"]
    bars = [c for c in axes.containers if type(c).__name__ == "BarContainer"]
    return {
        "title": next(filter(None, titles), axes.figure.get_suptitle()),
        "xlabel": axes.get_xlabel(),
        "ylabel": axes.get_ylabel(),
        "legend": [text.get_text() for text in legend.get_texts()] if legend else [],
        "xticks": [text.get_text() for text in axes.get_xticklabels()],
        "yticks": [text.get_text() for text in axes.get_yticklabels()],
        "series": [
            *(
                _series(_kind(line), line, line.get_xdata(), line.get_ydata())
                for line in axes.lines
                if line.get_transform() == axes.transData  # This leaves out `axhline` and the like.
            ),
            *(_series("points", dots, *dots.get_offsets().T) for dots in scatters),
            *map(_bars, bars),
        ],
    }


def _kind(line: Any) -> str:
    return "points" if line.get_linestyle() == "None" else "line"


def _bars(bars: Any) -> dict[str, Any]:
    across = int(bars.orientation == "horizontal")
    return _series("bars", bars, [bar.get_center()[across] for bar in bars], bars.datavalues)


def _series(kind: str, artist: Any, x: Any, y: Any) -> dict[str, Any]:
    label, array = str(artist.get_label()), sys.modules["numpy"].asarray
    label = "" if label.startswith("_") else label
    return {"kind": kind, "label": label, "x": array(x).tolist(), "y": array(y).tolist()}
