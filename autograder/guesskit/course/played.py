"""Which of a stage's exercises is its game: the one that its checks play."""

import re
from functools import lru_cache
from pathlib import Path

from guesskit.course import source
from guesskit.course.model import Course, Stage

# Code that earns this share of a game's points is that game, whatever it is called.
FITS = 0.5
_PLAYS = re.compile(r"\bSecretGame\(\s*student\.(\w+)|\bstudent\.(\w+)\.play\(")


def game_of(course: Course, stage: Stage) -> str | None:
    """None if there is none, or if there are several: a whole program could then be either."""
    names = _played(checks_text(course, stage)).intersection(stage.exercise_names)
    return min(names) if len(names) == 1 else None


def main_exercise(course: Course, stage: Stage) -> str | None:
    """The one that a file with none of the stage's names may still be: its game, or its program."""
    programs = [exercise.name for exercise in stage.of_kind("program") if not exercise.dropped]
    return programs[0] if programs else game_of(course, stage)


def names_asked_for(course: Course, stage: Stage) -> frozenset[str]:
    return _asked_for(checks_text(course, stage))


@lru_cache(maxsize=64)
def _asked_for(checks: str) -> frozenset[str]:
    return frozenset(re.findall(r"\bstudent\.(\w+)", checks))


def checks_text(course: Course, stage: Stage) -> str:
    path = course.stage_file(stage, "checks.py")
    return _text(path, path.stat().st_mtime_ns) if path.is_file() else ""


@lru_cache(maxsize=64)
def _played(checks: str) -> frozenset[str]:
    return frozenset(name for pair in _PLAYS.findall(checks) for name in pair)


@lru_cache(maxsize=64)
def _text(path: Path, changed: int) -> str:
    return source.read_text(path)
