"""`guesskit play` and `guesskit solve`."""

import io
import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.options import CourseOption

if TYPE_CHECKING:
    from guesskit.arena.comparisons import StrategyResult


class PlayedGame(StrEnum):
    WARMER_COLDER = "warmer-colder"
    SHAPES = "shapes"
    GUESS_IT = "guess-it"
    MASTERMIND = "mastermind"


class Level(StrEnum):
    RANDOM = "random"
    LOOKAHEAD = "lookahead"
    BEST = "best"


class SolvedGame(StrEnum):
    GUESS_IT = "guess-it"
    BULLS_AND_COWS = "bulls-and-cows"
    MASTERMIND = "mastermind"


class Strategy(StrEnum):
    RANDOM = "random"
    FIRST = "first"
    MINIMAX = "minimax"
    EXPECTED = "expected"
    PARTS = "parts"
    ENTROPY = "entropy"
    BEST = "best"


_PICTURE_KINDS = (".png", ".svg", ".pdf")
_RULES = {
    PlayedGame.WARMER_COLDER: ["lowest", "highest", "max_attempts"],
    PlayedGame.SHAPES: ["shape_names", "max_guesses", "max_warnings"],
    PlayedGame.GUESS_IT: ["code_length", "max_guesses"],
}


def play(
    game: Annotated[PlayedGame, typer.Argument(help="Which game.")],
    duel: Annotated[
        bool, typer.Option("--duel", help="At guess-it: hold a code too, and guess in turn.")
    ] = False,
    level: Annotated[
        Level | None, typer.Option(help="How well the computer plays the duel. Default: best.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Repeat a game.")] = None,
    course: CourseOption = None,
) -> None:
    """Play a game in the terminal."""
    _require_arena()
    from guesskit.arena import cells

    if duel and level is None:
        level = Level.BEST
    if level and game != PlayedGame.GUESS_IT:
        raise GuesskitError("The duel is played at guess-it: guesskit play guess-it --duel")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # a stray byte is only an invalid guess
    options: dict[str, Any] = {"seed": seed, "typed": True}
    if game == PlayedGame.WARMER_COLDER:
        cells.play_warmer_colder(*_rules(game, course), **options)
    elif game == PlayedGame.SHAPES:
        cells.play_shapes(*_rules(game, course), **options)
    elif game == PlayedGame.MASTERMIND:
        cells.play_mastermind(**options)
    elif level:
        code_length, max_guesses = _rules(game, course)
        cells.play_duel(code_length, max_guesses, level, **options)
    else:
        cells.play_guess_it(*_rules(game, course), **options)


def solve(
    game: Annotated[SolvedGame, typer.Option(help="The rules to start from.")] = (
        SolvedGame.GUESS_IT
    ),
    strategy: Annotated[Strategy, typer.Option(help="How to choose each guess.")] = (
        Strategy.EXPECTED
    ),
    length: Annotated[int | None, typer.Option(metavar="N", help="Places in a code.")] = None,
    symbols: Annotated[
        str | None,
        typer.Option(metavar="N|TEXT", help="How many symbols, or the symbols, such as RGBY."),
    ] = None,
    repeats: Annotated[bool | None, typer.Option(help="May a symbol repeat?")] = None,
    leading_zero: Annotated[bool | None, typer.Option(help="May a code start with 0?")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the random strategy.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the histogram: .png, .svg or .pdf.")
    ] = None,
    tree: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the whole strategy as JSON.")
    ] = None,
) -> None:
    """Play a strategy against every secret of a code game."""
    _require_arena()
    from guesskit.arena.comparisons import StrategyResult
    from guesskit.arena.games import GAMES, parse_symbols, validate_game
    from guesskit.arena.solvers.trees import guesses_needed, tree_json
    from guesskit.arena.strategies import whole_tree

    if plot and plot.suffix.lower() not in _PICTURE_KINDS:
        raise GuesskitError(f"The name {plot} should end in one of {', '.join(_PICTURE_KINDS)}.")
    for path in (plot, tree):
        if path and not path.parent.is_dir():
            raise GuesskitError(f"Cannot write {path}: there is no folder {path.parent}.")
    changes: dict[str, Any] = {
        "length": length,
        "symbols": None if symbols is None else parse_symbols(symbols, GAMES[game]),
        "repeats": repeats,
        "leading_zero": leading_zero,
    }
    rules = validate_game(
        GAMES[game]._replace(**{k: v for k, v in changes.items() if v is not None})
    )

    found = whole_tree(rules, strategy.value, seed)
    summary = StrategyResult(rules, strategy.value, guesses_needed(found, rules.codes()))
    print(summary.json() if as_json else summary.text())
    if tree:
        _write(tree, tree_json(found).encode())
    if plot:
        _write(plot, _picture(summary, plot.suffix[1:].lower()))


def _require_arena() -> None:
    if not find_spec("guesskit.arena"):
        raise GuesskitError("Your lessons have no game so far. A game comes with its lesson.")


def _rules(game: PlayedGame, folder: Path | None) -> list[Any]:
    """Return a game's rules from the stage that has them all, whatever that stage is called."""
    from guesskit.course.locate import nearest_course
    from guesskit.student.folder import load_student_course

    # A course's source comes before its pack, which may be older than its rules.
    course, names = load_student_course(folder or nearest_course(), Path.cwd()), _RULES[game]
    for stage in sorted(course.settings.stages, key=lambda s: s.name != game.replace("-", "_")):
        if all(name in stage.rules for name in names):
            return [stage.rules[name] for name in names]
    if course.is_pack:
        raise GuesskitError(f"The game {game} comes with a later lesson, if your course has it.")
    raise GuesskitError(f"To play {game}, a stage needs the rules `{'`, `'.join(names)}`.")


def _picture(summary: "StrategyResult", kind: str) -> bytes:
    from guesskit.arena.plots import histogram_figure

    picture = io.BytesIO()
    figure = histogram_figure({summary.strategy: summary.needed}, summary.heading)
    figure.savefig(picture, format=kind, dpi=144)
    return picture.getvalue()


def _write(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise GuesskitError(f"Cannot write {path}: {error.strerror}.") from None
