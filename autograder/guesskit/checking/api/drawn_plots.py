"""Give a check the data and labels of the matplotlib figures that student code draws."""

from dataclasses import dataclass
from typing import Any

from guesskit.checking.api.handles import is_handle, source_of, state_of
from guesskit.checking.api.link import Link
from guesskit.checking.failure import Failure
from guesskit.results.records import Evidence


@dataclass(frozen=True)
class Series:
    """A series is one line, one set of points or one set of bars in a plot."""

    kind: str  # It is "line", "points" or "bars".
    label: str
    x: list[Any]  # For bars, `x` has their positions and `y` their lengths.
    y: list[Any]


@dataclass(frozen=True)
class Plot:
    """A plot holds the labels and data of one set of axes."""

    title: str
    xlabel: str
    ylabel: str
    legend: list[str]
    xticks: list[str]
    yticks: list[str]
    series: list[Series]


def plots_from(link: Link, data: Any, text: str) -> list[Plot]:
    """Build plots from `data`, which is student code's description of what it has drawn.

    Empty plots are dropped. If none is left, the rule fails, and shows the call in `text`.
    """
    with link.reading_reply(Evidence(text)):
        plots = [Plot(**{**p, "series": [Series(**s) for s in p["series"]]}) for p in data]
    if not (plots := [plot for plot in plots if plot.series]):
        reason = "It draws no line, points or bars with matplotlib."
        raise Failure(Evidence(text, reason=reason), "no plot")
    link.test.show(Evidence(text))
    return plots


def plots_in(figure: Any) -> list[Plot]:
    """Return the plots of a figure, or of axes, that student code has made."""
    first: Any = figure if is_handle(figure) else next(iter(getattr(figure, "flat", figure)), None)
    if not is_handle(first):
        raise TypeError("plots_in needs a figure or axes that student code has made")
    remote = state_of(first).remote
    return plots_from(remote.link, remote.use("plots", source_of(first), figure), source_of(first))
