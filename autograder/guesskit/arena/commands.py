"""Carry out `guesskit play` and `guesskit solve`.

Every release that has a game has this module, so each function imports only what it needs.
"""

import io
import sys
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def play_game(game: str, rules: dict[str, Any], duel_level: str | None, seed: int | None) -> None:
    """Play a game by typing, with the course's `rules`. Given a level, play the duel instead."""
    from guesskit.arena import cells

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # Then a stray byte is only an invalid guess.
    if duel_level:
        cells.play_duel(**rules, level=duel_level, seed=seed, typed=True)
    else:
        getattr(cells, f"play_{game.replace('-', '_')}")(**rules, seed=seed, typed=True)


def solve_game(
    game: str,
    changes: dict[str, Any],
    strategy: str,
    seed: int,
    as_json: bool,
    plot: Path | None,
    tree: Path | None,
) -> None:
    """Play a strategy against every secret, print the result, and save any `plot` or `tree`.

    `changes` replaces the game's usual rules. A value of None leaves that rule as it is.
    """
    from guesskit.arena.comparisons import StrategyResult
    from guesskit.arena.games import GAMES, parse_symbols, validate_game
    from guesskit.arena.strategies import build_tree, guesses_needed, tree_json

    if plot and plot.suffix.lower() not in _PICTURE_SUFFIXES:
        raise GuesskitError(f"The name {plot} should end in one of {', '.join(_PICTURE_SUFFIXES)}.")
    for path in (plot, tree):
        if path and not path.parent.is_dir():
            raise GuesskitError(f"Cannot write {path}: there is no folder {path.parent}.")
    changes = {name: value for name, value in changes.items() if value is not None}
    if "symbols" in changes:
        changes["symbols"] = parse_symbols(changes["symbols"], GAMES[game])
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
