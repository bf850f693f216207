"""One-line cells for lessons. Each takes the rules as arguments, and none waits for input.

Where ipywidgets, matplotlib or NumPy is missing, a cell shows a plain form and goes on. The work is
imported late, so that this module costs nothing, and a release can omit the later lessons' games.
"""

import random
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from guesskit.arena.play.game import Game


def play_warmer_colder(
    lowest: int, highest: int, max_attempts: int, *, seed: int | None = None, typed: bool = False
) -> None:
    """Show a board for the game. `typed=True` plays it with input() instead."""
    from guesskit.arena.play.warmer_colder import WarmerColder

    _play(lambda rng: WarmerColder(lowest, highest, max_attempts, rng), seed, typed)


def play_shapes(
    shape_names: Sequence[str],
    max_guesses: int,
    max_warnings: int,
    *,
    seed: int | None = None,
    typed: bool = False,
) -> None:
    """Show a board for the game. `typed=True` plays it with input() instead."""
    from guesskit.arena.play.shapes import Shapes

    _play(lambda rng: Shapes(shape_names, max_guesses, max_warnings, rng), seed, typed)


def play_guess_it(
    code_length: int, max_guesses: int, *, seed: int | None = None, typed: bool = False
) -> None:
    """Show a board for the game. `typed=True` plays it with input() instead."""
    from guesskit.arena.play.codes import CodeBreaking
    from guesskit.arena.scorers.codes import CodeGame

    _play(lambda rng: CodeBreaking(CodeGame(code_length), max_guesses, rng), seed, typed)


def play_mastermind(*, seed: int | None = None, typed: bool = False) -> None:
    """Show a board for the game. `typed=True` plays it with input() instead."""
    from guesskit.arena.play.codes import mastermind

    _play(mastermind, seed, typed)


def play_duel(
    code_length: int,
    max_guesses: int,
    level: str = "best",
    *,
    seed: int | None = None,
    typed: bool = False,
) -> None:
    """Show a board for the duel at Guess-It. `typed=True` plays it with input() instead."""
    from guesskit.arena.play.duel import Duel
    from guesskit.arena.scorers.codes import CodeGame

    _play(lambda rng: Duel(CodeGame(code_length), max_guesses, level, rng), seed, typed)


def show_best_warmer_colder(lowest: int, highest: int, max_attempts: int) -> None:
    """Print how many secrets best play wins, with this many attempts and with a few others."""
    from guesskit.arena.solvers.openings import warmer_colder_table

    print(warmer_colder_table(lowest, highest, max_attempts))


def show_best_shapes(shapes: Sequence[str]) -> None:
    """Show how many guesses best play needs, over every order of these shapes."""
    from guesskit.arena.plots import show_histograms
    from guesskit.arena.solvers.shapes import all_orders, guesses_needed

    needed = guesses_needed(all_orders([shape[0] for shape in shapes]))
    print(
        f"Best play finds all {len(needed):,} orders with {sum(needed):,} guesses in total, "
        f"and never needs more than {max(needed)}."
    )
    show_histograms({"best play": needed}, "Shapes in a row, over every order")


def show_strategies(code_length: int) -> None:
    """Print what each of the kit's strategies needs, over every secret of Guess-It."""
    from guesskit.arena.comparisons import strategy_table
    from guesskit.arena.scorers.codes import CodeGame

    print(strategy_table(CodeGame(code_length)))


def referee_my(
    choose_guess: Callable[[list[str]], object],
    code_length: int,
    max_guesses: int,
    seconds: float = 60,
) -> None:
    """Play a strategy against every secret of Guess-It, and show it beside the kit's own."""
    from guesskit.arena.comparisons import show_refereed
    from guesskit.arena.scorers.codes import CodeGame

    show_refereed(choose_guess, CodeGame(code_length), max_guesses, seconds)


def _play(new_match: "Callable[[random.Random], Game]", seed: int | None, typed: bool) -> None:
    rng = random.Random(seed)
    if typed:
        from guesskit.arena.play.terminal import play_by_typing

        play_by_typing(new_match(rng))
        return

    def plain(match: "Game") -> str:
        return (
            f"{match.title}\n{match.rules}\n\nThe board needs ipywidgets and a running notebook. "
            "To play by typing, add the argument typed=True to the call above, and run it again."
        )

    try:
        from IPython.display import display

        from guesskit.arena.play.panel import Panel
    except ImportError:
        print(plain(new_match(rng)))
        return
    panel = Panel(lambda: new_match(rng))
    note = {"text/html": panel.note, "text/plain": plain(panel.match)}
    display(note, panel.view(), raw=True)  # type: ignore[no-untyped-call]
