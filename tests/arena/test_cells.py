"""The lessons' one-line cells, with and without the libraries that a browser may lack."""

import subprocess
import sys

import pytest

from guesskit.arena import cells
from guesskit.arena.plots import histogram_figure, histogram_text

pytestmark = pytest.mark.slow

EVERY_CELL = """
import sys
sys.modules.update(dict.fromkeys(["numpy", "matplotlib", "ipywidgets", "numba"]))
from guesskit.arena.cells import *

play_warmer_colder(1, 50, 6)
play_shapes(["circle", "triangle", "square", "hexagon", "moon", "blob"], 5, 2)
play_guess_it(3, 10)
play_mastermind()
play_duel(3, 10)
show_best_warmer_colder(1, 50, 6)
show_best_shapes("ctsrph")
show_strategies(4)
referee_my(min, 3, 10)
print("no input so far")
play_duel(4, 10, "lookahead", seed=1, typed=True)
"""


def test_every_cell_goes_on_without_the_compiled_libraries():
    done = subprocess.run(
        [sys.executable, "-c", EVERY_CELL],
        input="1234\n+\ncoach\n",
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr) == (0, "")
    shown, typed = done.stdout.split("no input so far")
    assert shown.count("typed=True") == 5
    assert "41   <- this game" in shown
    assert "all 720 orders" in shown
    assert "first       24,813   5.470      9" in shown
    assert "NumPy is not installed: minimax, expected, parts and entropy." in shown
    assert "yours: mean" in shown
    assert "no `best` strategy" in shown
    assert "Your scores leave me" in typed


def test_the_referee_shows_the_rivals_and_hides_tracing_prints(capsys):
    cells.referee_my(lambda codes: print("trace") or codes[0], 4, 10)
    shown = capsys.readouterr().out
    assert "24,813 guesses in total" in shown
    assert all(f"{name}: mean 5." in shown for name in ("yours", "random", "expected", "best"))
    assert "trace" not in shown


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer signal")
def test_the_referee_ends_a_call_that_never_returns(capsys):
    def endless(codes):
        while True:
            codes.reverse()

    cells.referee_my(endless, 3, 10, seconds=0.2)
    assert "The 0.2 seconds ran out with 0 of 648" in capsys.readouterr().out


def test_histograms_show_shares_and_means():
    series = {"a $1$": [1, 3, 3, 3], "none": []}
    [axes] = histogram_figure(series).axes
    assert sorted(bar.get_height() for bar in axes.patches) == [0.25, 0.75]
    assert axes.figure.legends[0].get_texts()[0].get_text() == r"a \$1\$: mean 2.500"
    assert histogram_text(series).splitlines()[1:4] == [
        "   1       1 " + "#" * 14,
        "   2       0",
        "   3       3 " + "#" * 40,
    ]
