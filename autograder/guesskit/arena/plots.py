"""Draw histograms of how many guesses games took, as a picture or as text."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from io import BytesIO
from math import ceil
from statistics import fmean
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Series = Mapping[str, Sequence[int]]

# A hatch goes with each colour, so that bars can be told apart without colour.
_LOOKS = [
    ("#56b4e9", ""),
    ("#e69f00", "//"),
    ("#4cc3a0", ".."),
    ("#cc79a7", "xx"),
    ("#f0e442", "\\\\"),
    ("#bbbbbb", "--"),
]
_TEXT_BAR_WIDTH = 40


def show_histograms(series: Series, title: str = "") -> None:
    """Show histograms side by side. `series` maps a name to the guesses that each game took."""
    text = histogram_text(series, title)
    ipython = sys.modules.get("IPython")  # A notebook has always imported it.
    if not (ipython and ipython.get_ipython()):
        print(text)
        return
    from IPython.display import display

    try:
        figure = histogram_figure(series, title)
    except ImportError:
        print(f"This chart is drawn as text, because matplotlib is not installed.\n\n{text}")
        return
    picture = BytesIO()
    figure.savefig(picture, format="png", dpi=144)
    display(  # type: ignore[no-untyped-call]
        {"image/png": picture.getvalue(), "text/plain": text},
        metadata={"image/png": {"width": 700}},
        raw=True,
    )


def histogram_figure(series: Series, title: str = "") -> "Figure":
    """Return a bar chart. It shows shares, so that series of different lengths can be compared."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(7.5, 4), layout="constrained", facecolor="white")
    axes = figure.subplots()
    width = 0.8 / max(len(series), 1)
    for index, (name, games) in enumerate(series.items()):
        counts = Counter(games)
        colour, hatch = _LOOKS[index % len(_LOOKS)]
        axes.bar(
            [guesses - 0.4 + (index + 0.5) * width for guesses in counts],
            [count / len(games) for count in counts.values()],
            width,
            label=_label(name, games).replace("$", r"\$"),
            color=colour,
            hatch=hatch,
            edgecolor="#333333",
            linewidth=0.5,
        )
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="Guesses needed", ylabel="Share of games")
    axes.xaxis.set_major_locator(MaxNLocator(20, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    if series:
        figure.legend(frameon=False, loc="outside lower center", ncols=min(len(series), 2))
    return figure


def histogram_text(series: Series, title: str = "") -> str:
    blocks = [title] if title else []
    for name, games in series.items():
        blocks.append("\n".join([_label(name, games), *text_bars(games)]))
    return "\n\n".join(blocks)


def text_bars(games: Sequence[int]) -> list[str]:
    """Return a line for each number of guesses, with how many games took that many and a bar."""
    counts = Counter(games)
    tallest = max(counts.values(), default=0)
    return [
        f"{guesses:>4} {counts[guesses]:>7,} "
        f"{'#' * ceil(counts[guesses] * _TEXT_BAR_WIDTH / tallest)}".rstrip()
        for guesses in range(min(counts, default=1), max(counts, default=0) + 1)
    ]


def _label(name: str, games: Sequence[int]) -> str:
    return f"{name}: mean {fmean(games):.3f}" if len(games) else f"{name}: no games"
