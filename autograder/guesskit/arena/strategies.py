"""Play the named strategies for code games, and store them as decision trees.

Only the strategies that look ahead import NumPy.
"""

import json
import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.arena.games import GAMES, game_name
from guesskit.arena.scorers.codes import CodeGame, Score, distinct_score, peg_score

# The grader holds these exercises for a person to decide if they call or copy these functions.
EXERCISES = {
    "fitting": ["filter_candidates"],
    "split": ["partition"],
    "sum_of_squares": ["expected_remaining"],
}
LOOKAHEADS = ("minimax", "expected", "parts", "entropy")
STRATEGIES = ("random", "first", *LOOKAHEADS, "best")

_SCORES_WITHOUT_NUMPY = 300_000  # Plain Python computes about this many scores for one move.
TREE_FORMAT = 1
SHIPPED_TREES = Path(__file__).parent / "solvers" / "best"

Turn = tuple[str, Score]


class Tree(NamedTuple):
    """A whole strategy: a guess, and for each score the strategy from there on."""

    guess: str
    next: dict[Score, "Tree"]  # The winning score has no branch.


def scorer(game: CodeGame) -> Callable[[str, str], Score]:
    """Return the quickest scoring function that is right for this game."""
    return peg_score if game.repeats else distinct_score


def fitting(game: CodeGame, turns: Sequence[Turn]) -> list[str]:
    """Return the codes that would have given every one of these scores."""
    codes, score_of = game.codes(), scorer(game)
    for guess, score in turns:
        codes = [code for code in codes if score_of(guess, code) == score]
    return codes


def split(game: CodeGame, guess: str, secrets: Sequence[str]) -> dict[Score, list[str]]:
    """Group the secrets by their score for `guess`, leaving out the guess itself."""
    parts: dict[Score, list[str]] = {}
    score_of = scorer(game)
    for secret in secrets:
        if secret != guess:
            parts.setdefault(score_of(guess, secret), []).append(secret)
    return parts


def sum_of_squares(game: CodeGame, guess: str, secrets: Sequence[str]) -> int:
    """Group the secrets by their score for `guess`, and add up the squares of the group sizes.

    A guess with a lower sum leaves fewer possible secrets on average.
    """
    score_of = scorer(game)
    return sum(size * size for size in Counter(score_of(guess, s) for s in secrets).values())


def next_guess(game: CodeGame, strategy: str, turns: Sequence[Turn], rng: random.Random) -> str:
    """Return the strategy's guess after these turns, which at least one code must fit.

    Where `best` has no tree, or the turns have left it, it looks ahead by entropy.
    """
    if strategy == "best":
        tree = shipped_tree(game)
        return (tree and guess_after(tree, turns)) or next_guess(game, "entropy", turns, rng)
    secrets = fitting(game, turns)
    try:
        return _choose(game, strategy, secrets, [guess for guess, _ in turns], rng)
    except ImportError:
        return _look_ahead_without_numpy(game, secrets)


def build_tree(game: CodeGame, strategy: str, seed: int = 0) -> Tree:
    """Return a strategy's guess in every position. `random` draws once for each, from the seed."""
    if strategy == "best":
        if tree := shipped_tree(game):
            return tree
        raise GuesskitError(
            f"There is a `best` strategy only for the usual rules of {join_names(GAMES)}. "
            "For these rules, try `entropy`."
        )
    rng = random.Random(seed)

    def grow(secrets: list[str], guessed: list[str]) -> Tree:
        guess = _choose(game, strategy, secrets, guessed, rng)
        parts = split(game, guess, secrets)
        return Tree(guess, {score: grow(part, [*guessed, guess]) for score, part in parts.items()})

    return grow(game.codes(), [])


def _choose(
    game: CodeGame, strategy: str, secrets: list[str], guessed: list[str], rng: random.Random
) -> str:
    if strategy == "random":
        return rng.choice(secrets)
    if strategy == "first" or len(secrets) == 1:
        return secrets[0]
    from guesskit.arena.solvers.lookahead import lookahead_guess

    return lookahead_guess(game, strategy, secrets, guessed)


def _look_ahead_without_numpy(game: CodeGame, secrets: list[str]) -> str:
    """Return the guess that leaves the fewest secrets on average, among a sample of the codes."""
    room = max(_SCORES_WITHOUT_NUMPY // len(secrets), 1)
    samples = (codes[:: len(codes) // room + 1] for codes in (secrets, game.codes()))
    guesses = (guess for sample in samples for guess in sample)
    return min(guesses, key=lambda guess: sum_of_squares(game, guess, secrets))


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
    return _from_data(json.loads((SHIPPED_TREES / f"{name}.json").read_text(encoding="utf-8")))


def _to_data(tree: Tree) -> dict[str, Any]:
    branches = {f"{plus},{minus}": _to_data(t) for (plus, minus), t in sorted(tree.next.items())}
    return {"guess": tree.guess, "next": branches}


def _from_data(data: dict[str, Any]) -> Tree:
    branches = {}
    for key, branch in data["next"].items():
        plus, minus = key.split(",")
        branches[int(plus), int(minus)] = _from_data(branch)
    return Tree(data["guess"], branches)
