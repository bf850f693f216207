"""Provide the one-line cells of the lessons. Each takes a game's rules as its arguments.

If ipywidgets, matplotlib or NumPy is missing, a cell shows plain text instead. Each function
imports what it needs, so that a release can leave out the games of later lessons.
"""

import random
from collections.abc import Callable, Sequence

from guesskit._util.play_button import player_has_asked
from guesskit.arena.play.game import Game, play_by_typing


def play_warmer_colder(
    lowest: int, highest: int, max_attempts: int, *, seed: int | None = None, typed: bool = False
) -> None:
    """Show a board for warmer or colder. `typed=True` plays it with input() instead."""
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
    """Show a board for shapes in a row. `typed=True` plays it with input() instead."""
    from guesskit.arena.play.shapes import Shapes

    _play(lambda rng: Shapes(shape_names, max_guesses, max_warnings, rng), seed, typed)


def play_guess_it(
    code_length: int, max_guesses: int, *, seed: int | None = None, typed: bool = False
) -> None:
    """Show a board for Guess-It. `typed=True` plays it with input() instead."""
    from guesskit.arena.play.codes import CodeBreaking
    from guesskit.arena.scorers.codes import CodeGame

    _play(lambda rng: CodeBreaking(CodeGame(code_length), max_guesses, rng), seed, typed)


def play_mastermind(*, seed: int | None = None, typed: bool = False) -> None:
    """Show a board for Mastermind. `typed=True` plays it with input() instead."""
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
    from guesskit.arena.solvers.warmer_colder import best_opening

    print(f"Attempts  Best play wins (of {highest - lowest + 1:,} secrets)")
    for attempts in range(max(max_attempts - 2, 1), max_attempts + 2):
        best = best_opening(lowest, highest, attempts)
        wins = f"{best.wins:,}" if best.proved else f"at least {best.wins:,}"
        note = f"   <- this game, opening with {best.guess}" if attempts == max_attempts else ""
        print(f"{attempts:>8}  {wins:>14}{note}")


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
    from guesskit.arena.comparisons import referee_and_compare
    from guesskit.arena.scorers.codes import CodeGame

    referee_and_compare(choose_guess, CodeGame(code_length), max_guesses, seconds)


def _play(new_game: Callable[[random.Random], Game], seed: int | None, typed: bool) -> None:
    """Show a board for a game, or play it with input() if `typed`."""
    rng = random.Random(seed)
    if typed:
        if player_has_asked((game := new_game(rng)).title):
            play_by_typing(game)
        return
    try:
        from IPython.display import display

        from guesskit.arena.play.panel import Panel
    except ImportError:
        print(_text_without_board(new_game(rng)))
        return
    panel = Panel(lambda: new_game(rng))
    note = {"text/html": panel.note, "text/plain": _text_without_board(panel.game)}
    display(note, panel.view(), raw=True)  # type: ignore[no-untyped-call]


def _text_without_board(game: Game) -> str:
    return (
        f"{game.title}\n{game.instructions}\n\nThe board needs ipywidgets and a running notebook. "
        "To play by typing, add the argument typed=True to the call above, and run it again."
    )
