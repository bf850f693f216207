"""Play the named strategies for code games. Only those that look ahead import NumPy."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.arena.games import GAMES
from guesskit.arena.scorers.codes import CodeGame, Score, distinct_score, peg_score
from guesskit.arena.solvers.trees import Tree, Turn, guess_after, shipped_tree

# The grader holds these exercises for a person to decide if they call or copy these functions.
EXERCISES = {
    "fitting": ["filter_candidates"],
    "split": ["partition"],
    "sum_of_squares": ["expected_remaining"],
}
LOOKAHEADS = ("minimax", "expected", "parts", "entropy")
STRATEGIES = ("random", "first", *LOOKAHEADS, "best")

_SCORES_WITHOUT_NUMPY = 300_000  # Plain Python computes about this many scores for one move.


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


def whole_tree(game: CodeGame, strategy: str, seed: int = 0) -> Tree:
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
