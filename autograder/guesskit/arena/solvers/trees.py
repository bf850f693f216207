"""Store a strategy as a decision tree: a guess, and for each score the tree from there on."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from guesskit.arena.games import game_name
from guesskit.arena.scorers.codes import CodeGame, Score, peg_score

TREE_FORMAT = 1
SHIPPED = Path(__file__).parent / "best"

Turn = tuple[str, Score]


class Tree(NamedTuple):
    guess: str
    next: dict[Score, "Tree"]  # The winning score has no branch.


def guess_after(tree: Tree, turns: Sequence[Turn]) -> str | None:
    """Return the tree's next guess, or None if these turns have left it."""
    for guess, score in turns:
        if guess != tree.guess or score not in tree.next:
            return None
        tree = tree.next[score]
    return tree.guess


def guesses_needed(tree: Tree, secrets: Sequence[str]) -> list[int]:
    """Play the tree against each secret, and return how many guesses each game takes."""
    needed = []
    for secret in secrets:
        node, count = tree, 1
        while node.guess != secret:
            node, count = node.next[peg_score(node.guess, secret)], count + 1
        needed.append(count)
    return needed


def tree_json(tree: Tree) -> str:
    return json.dumps({"format": TREE_FORMAT, **_to_data(tree)}, separators=(",", ":")) + "\n"


@lru_cache(maxsize=4)
def shipped_tree(game: CodeGame) -> Tree | None:
    """Return the best strategy known for a standard game, or None for any other rules."""
    name = game_name(game)
    if name is None:
        return None
    return _from_data(json.loads((SHIPPED / f"{name}.json").read_text(encoding="utf-8")))


def _to_data(tree: Tree) -> dict[str, Any]:
    branches = {f"{plus},{minus}": _to_data(t) for (plus, minus), t in sorted(tree.next.items())}
    return {"guess": tree.guess, "next": branches}


def _from_data(data: dict[str, Any]) -> Tree:
    branches = {}
    for key, branch in data["next"].items():
        plus, minus = key.split(",")
        branches[int(plus), int(minus)] = _from_data(branch)
    return Tree(data["guess"], branches)
