"""The strategies for code games, by name. NumPy is imported only for those that look ahead."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from guesskit._util.errors import GuesskitError
from guesskit.arena.games import GAMES
from guesskit.arena.scorers.codes import CodeGame, Score, distinct_score, peg_score
from guesskit.arena.solvers.trees import Tree, Turn, guess_after, shipped_tree

# The grader holds these exercises if they call or copy these functions.
EXERCISES = {
    "fitting": ["filter_candidates"],
    "split": ["partition"],
    "sum_of_squares": ["expected_remaining"],
}
LOOKAHEADS = ("minimax", "expected", "parts", "entropy")
STRATEGIES = ("random", "first", *LOOKAHEADS, "best")

_PLAIN_SCORINGS = 300_000  # what one move may cost without NumPy


def scorer(game: CodeGame) -> Callable[[str, str], Score]:
    return peg_score if game.repeats else distinct_score


def fitting(game: CodeGame, turns: Sequence[Turn]) -> list[str]:
    """The codes that would have given every one of these scores."""
    codes, score_of = game.codes(), scorer(game)
    for guess, score in turns:
        codes = [code for code in codes if score_of(guess, code) == score]
    return codes


def split(game: CodeGame, guess: str, secrets: Sequence[str]) -> dict[Score, list[str]]:
    """The secrets that the guess leaves after each score, the win left out."""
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
    """The strategy's guess after these turns, which at least one code must fit.

    Where `best` has no tree, or the turns have left it, it looks ahead by entropy.
    """
    if strategy == "best":
        tree = shipped_tree(game)
        return (tree and guess_after(tree, turns)) or next_guess(game, "entropy", turns, rng)
    if strategy not in LOOKAHEADS:
        secrets = fitting(game, turns)
        return rng.choice(secrets) if strategy == "random" else secrets[0]
    try:
        from guesskit.arena.solvers.lookahead import lookahead_guess
    except ImportError:
        return _plain_lookahead(game, fitting(game, turns))
    return lookahead_guess(game, strategy, turns)


def whole_tree(game: CodeGame, strategy: str, seed: int = 0) -> Tree:
    """The strategy in full. `random` draws once for each position, from the seed."""
    if strategy == "best":
        if tree := shipped_tree(game):
            return tree
        raise GuesskitError(
            f"There is a `best` strategy only for the usual rules of {', '.join(GAMES)}. "
            "For these rules, try `entropy`."
        )
    if strategy in LOOKAHEADS:
        from guesskit.arena.solvers.lookahead import lookahead_tree

        return lookahead_tree(game, strategy)
    rng = random.Random(seed)

    def grow(secrets: list[str]) -> Tree:
        guess = rng.choice(secrets) if strategy == "random" else secrets[0]
        return Tree(guess, {s: grow(part) for s, part in split(game, guess, secrets).items()})

    return grow(game.codes())


def _plain_lookahead(game: CodeGame, secrets: list[str]) -> str:
    """The least expected class among as many codes as plain Python can try in a moment."""
    room = max(_PLAIN_SCORINGS // len(secrets), 1)
    spreads = (codes[:: len(codes) // room + 1] for codes in (secrets, game.codes()))
    guesses = (guess for spread in spreads for guess in spread)
    return min(guesses, key=lambda guess: sum_of_squares(game, guess, secrets))
