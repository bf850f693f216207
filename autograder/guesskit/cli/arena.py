"""`guesskit play` and `guesskit solve` turn their arguments into a game of the arena."""

import io
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.options import CourseOption, flag, option

commands = typer.Typer()

# These repeat the arena's names, because importing the arena would make --help slow.
Level = Literal["random", "lookahead", "best"]
Strategy = Literal["random", "first", "minimax", "expected", "parts", "entropy", "best"]

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_RULES_OF_GAME = {
    "warmer-colder": ["lowest", "highest", "max_attempts"],
    "shapes": ["shape_names", "max_guesses", "max_warnings"],
    "guess-it": ["code_length", "max_guesses"],
}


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
    from guesskit.arena import cells

    if (duel or level) and game != "guess-it":
        raise GuesskitError("The duel is played at guess-it: guesskit play guess-it --duel")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # Then a stray byte is only an invalid guess.
    options: dict[str, Any] = {"seed": seed, "typed": True}
    if game == "warmer-colder":
        cells.play_warmer_colder(*_rules(game, course), **options)
    elif game == "shapes":
        cells.play_shapes(*_rules(game, course), **options)
    elif game == "mastermind":
        cells.play_mastermind(**options)
    elif duel or level:
        code_length, max_guesses = _rules(game, course)
        cells.play_duel(code_length, max_guesses, level or "best", **options)
    else:
        cells.play_guess_it(*_rules(game, course), **options)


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
    from guesskit.arena.comparisons import StrategyResult
    from guesskit.arena.games import GAMES, parse_symbols, validate_game
    from guesskit.arena.strategies import build_tree, guesses_needed, tree_json

    if plot and plot.suffix.lower() not in _PICTURE_SUFFIXES:
        raise GuesskitError(f"The name {plot} should end in one of {', '.join(_PICTURE_SUFFIXES)}.")
    for path in (plot, tree):
        if path and not path.parent.is_dir():
            raise GuesskitError(f"Cannot write {path}: there is no folder {path.parent}.")
    given: dict[str, Any] = {"length": length, "repeats": repeats, "leading_zero": leading_zero}
    if symbols is not None:
        given["symbols"] = parse_symbols(symbols, GAMES[game])
    changes = {name: value for name, value in given.items() if value is not None}
    rules = validate_game(GAMES[game]._replace(**changes))

    decision_tree = build_tree(rules, strategy, seed)
    result = StrategyResult(rules, strategy, guesses_needed(decision_tree, rules.codes()))
    print(result.json() if as_json else result.text())
    try:
        if tree:
            tree.write_bytes(tree_json(decision_tree).encode())
        if plot:
            from guesskit.arena.plots import histogram_figure

            histogram_figure({strategy: result.needed}, result.heading).savefig(plot, dpi=144)
    except OSError as error:
        raise GuesskitError(f"Cannot write {error.filename or 'it'}: {error.strerror}.") from None


def _require_arena() -> None:
    if not find_spec("guesskit.arena"):
        raise GuesskitError("Your lessons have no game so far. A game comes with its lesson.")


def _rules(game: str, folder: Path | None) -> list[Any]:
    """Return a game's rules from the stage that has them all, whatever that stage is called."""
    from guesskit.course.locate import nearest_course
    from guesskit.student.folder import load_student_course

    # A course's source comes before its pack, which may be older than its rules.
    course = load_student_course(folder or nearest_course(), Path.cwd())
    names = _RULES_OF_GAME[game]
    for stage in sorted(course.settings.stages, key=lambda s: s.name != game.replace("-", "_")):
        if all(name in stage.rules for name in names):
            return [stage.rules[name] for name in names]
    if course.is_pack:
        raise GuesskitError(f"The game {game} comes with a later lesson, if your course has it.")
    raise GuesskitError(f"To play {game}, a stage needs the rules `{'`, `'.join(names)}`.")
