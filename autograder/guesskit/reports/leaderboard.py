"""A stage's leaderboard, as the reports show it."""

from collections.abc import Mapping
from dataclasses import dataclass

_DECIMALS = 4  # students who show the same number share a place


@dataclass(frozen=True)
class Leaderboard:
    stage: str
    title: str
    lowest_wins: bool
    places: list[tuple[int, str, float]]  # the place, the student and the number, the best first
    unranked: list[tuple[str, str]]  # the student, and why

    def shown(self, value: float) -> str:
        return f"{value:,.{0 if value.is_integer() else _DECIMALS}f}"


def ranked(
    stage: str, title: str, lowest_wins: bool, measured: Mapping[str, float | str]
) -> Leaderboard:
    """`measured` holds each student's number, or why there is none."""
    students = sorted(measured.items())
    numbers = [(s, round(n, _DECIMALS)) for s, n in students if not isinstance(n, str)]
    numbers.sort(key=lambda pair: pair[1], reverse=not lowest_wins)
    first_with: dict[float, int] = {}
    places = [(first_with.setdefault(n, at), s, n) for at, (s, n) in enumerate(numbers, start=1)]
    unranked = [(student, why) for student, why in students if isinstance(why, str)]
    return Leaderboard(stage, title, lowest_wins, places, unranked)
