"""Score a guess at shapes in a row."""

from collections.abc import Sequence

EXERCISES = {"shape_marks": ["check_guess"]}


def shape_marks(guess: Sequence[str], secret: Sequence[str]) -> list[str]:
    """Mark each shape of a guess as "correct", "adjacent" or "wrong", in the guess's order."""
    by_distance = {0: "correct", 1: "adjacent"}
    return [by_distance.get(abs(i - secret.index(s)), "wrong") for i, s in enumerate(guess)]
