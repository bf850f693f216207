"""Search for a `best` tree again: `python -m guesskit.arena.search GAME FILE`."""

from importlib.util import find_spec
from pathlib import Path
from time import process_time
from typing import Annotated

import typer

from guesskit.arena.games import GAMES
from guesskit.arena.strategies import guesses_needed, tree_json

# Each game has a limit on its guesses, and the width and trust that find its shipped tree.
_SETTINGS = {
    "guess-it": (7, 200, 0.8),
    "bulls-and-cows": (7, 200, 0.8),
    "mastermind": (6, 20, 0.0),
}


def main(
    game: Annotated[str, typer.Argument(help=", ".join(_SETTINGS))],
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write the tree.")],
    width: Annotated[int | None, typer.Option(min=1, help="Guesses tried at a position.")] = None,
    trust: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Assume at least this share of a position's usual cost."),
    ] = None,
) -> None:
    """Search for a strategy with few guesses in total. The defaults find the shipped tree."""
    if game not in _SETTINGS:
        raise typer.BadParameter(f"choose a game from {', '.join(_SETTINGS)}.")
    if not file.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {file.parent}.")
    if find_spec("numba") is None:
        raise typer.BadParameter("the search needs Numba. Install guesskit[search].")
    from guesskit.arena.search.driver import search_tree

    turns, usual_width, usual_trust = _SETTINGS[game]
    trust = usual_trust if trust is None else trust
    tree = search_tree(GAMES[game], turns, width or usual_width, trust)
    file.write_text(tree_json(tree), encoding="utf-8")
    needed = guesses_needed(tree, GAMES[game].codes())
    print(f"{sum(needed):,} guesses, {max(needed)} at worst, in {process_time():.0f} s of CPU time")


if __name__ == "__main__":
    typer.run(main)
