"""The arguments of `guesskit play` and `guesskit solve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.options import CourseOption, flag, option

commands = typer.Typer()

# These repeat the arena's names, because importing the arena would make --help slow.
Level = Literal["random", "lookahead", "best"]
Strategy = Literal["random", "first", "minimax", "expected", "parts", "entropy", "best"]


@commands.command()
def play(
    game: Annotated[
        Literal["warmer-colder", "shapes", "guess-it", "mastermind"],
        typer.Argument(help="The game to play."),
    ],
    duel: Annotated[bool, flag("--duel", "At guess-it, the computer guesses yours too.")] = False,
    level: Annotated[
        Level | None, typer.Option(help="How well the computer plays the duel. Default: best.")
    ] = None,
    seed: Annotated[int | None, option("N", "The same number gives the same secret.")] = None,
    course: CourseOption = None,
) -> None:
    """Play a game in the terminal."""
    _require_arena()
    from guesskit.arena.commands import play_game
    from guesskit.student.folder import load_game_rules

    if (duel or level) and game != "guess-it":
        raise GuesskitError("The duel is played at guess-it: guesskit play guess-it --duel")
    play_game(game, load_game_rules(game, course), level or ("best" if duel else None), seed)


@commands.command()
def solve(
    game: Annotated[
        Literal["guess-it", "bulls-and-cows", "mastermind"],
        typer.Option(help="The game. Other options change its rules."),
    ] = "guess-it",
    strategy: Annotated[Strategy, typer.Option(help="How to choose each guess.")] = "expected",
    length: Annotated[int | None, option("N", "How many symbols a code has.")] = None,
    symbols: Annotated[
        str | None, option("N|TEXT", "The symbols to choose from, such as RGBY, or their number.")
    ] = None,
    repeats: Annotated[bool | None, typer.Option(help="Whether a symbol may repeat.")] = None,
    leading_zero: Annotated[bool | None, typer.Option(help="Whether 0 may come first.")] = None,
    seed: Annotated[int, option("N", "The seed for the random strategy.")] = 0,
    as_json: Annotated[bool, flag("--json", "Print the result as JSON.")] = False,
    plot: Annotated[Path | None, option("FILE", "Save the histogram: .png, .svg or .pdf.")] = None,
    tree: Annotated[Path | None, option("FILE", "Save the whole strategy as JSON.")] = None,
) -> None:
    """Play a strategy against every secret of a code game."""
    _require_arena()
    from guesskit.arena.commands import solve_game

    rules = {"length": length, "symbols": symbols, "repeats": repeats, "leading_zero": leading_zero}
    solve_game(game, rules, strategy, seed, as_json, plot, tree)


def _require_arena() -> None:
    if not find_spec("guesskit.arena"):
        raise GuesskitError("Your lessons have no game so far. A game comes with its lesson.")
