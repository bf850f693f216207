"""Export the games' scoring functions. In a release, each one arrives with its game's lesson."""

# ruff: noqa: F401
from contextlib import suppress

from guesskit.arena import NotReleasedError

with suppress(NotReleasedError):
    from guesskit.arena.scorers.warmer_colder import warmth
with suppress(NotReleasedError):
    from guesskit.arena.scorers.shapes import shape_marks
with suppress(NotReleasedError):
    from guesskit.arena.scorers.codes import (
        CodeGame,
        Score,
        distinct_score,
        format_score,
        parse_score,
        peg_score,
    )

_NAMES = "warmth shape_marks CodeGame Score distinct_score format_score parse_score peg_score"
__all__ = [name for name in _NAMES.split() if name in globals()]


def __getattr__(name: str) -> None:
    if name in _NAMES.split():
        raise NotReleasedError(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
