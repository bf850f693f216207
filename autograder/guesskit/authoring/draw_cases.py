"""Bring each stage's drawn_cases.json up to date with the strategies in its checks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import error_at
from guesskit._util.words import count_of
from guesskit.checking.grade import open_grader
from guesskit.checking.strategies.loading import imports_hypothesis
from guesskit.checking.strategies.stand_in import Recipe
from guesskit.checking.strategies.stored import Key, StoredCases, draw, file_text
from guesskit.course import source
from guesskit.course.model import Course, Stage


def draw_cases(course: Course, again: Callable[[Key], bool] = lambda key: False) -> list[str]:
    """Draw the cases that are missing, and those for which `again` is true. Drop unused ones.

    Return a line for the author about each new list of cases. If the reference fails a check, no
    file is changed.
    """
    lines = []
    for stage in course.graded_stages:
        if not _has_strategies(course, stage):
            _save(StoredCases(course.stage_file(stage, "checks.py")))
            continue
        drawn: list[Key] = []
        stored = _find_strategies(course, stage, partial(_draw, course, again, drawn))
        name = f"assignments/{stage.name}/{stored.path.name}"
        for key in drawn:
            entry = stored.used[key]
            cases, test = count_of(len(entry.written), "case"), entry.test.partition(" ")[2]
            lines.append(f"Drew {cases} for `{test}`, and stored them in {name}.")
        _save(stored)
    return lines


def require_drawn(course: Course, stages: Sequence[Stage]) -> None:
    """Raise an error if any strategy of these stages lacks its cases, in a hidden test too."""
    for stage in stages:
        if stage.exercises and _has_strategies(course, stage):
            _find_strategies(course, stage, None)


def _has_strategies(course: Course, stage: Stage) -> bool:
    return imports_hypothesis(course.stage_file(stage, "checks.py"))


def _find_strategies(course: Course, stage: Stage, drawer: Any) -> StoredCases:
    """Run a stage's checks on the reference, so that each of them asks for its cases."""
    with open_grader(course, stages=[stage]) as grader:
        unused = StoredCases(course.stage_file(stage, "checks.py"))  # The file may have no test.
        stored = grader.checks.stored_cases.get(stage.name, unused)
        stored.draw = drawer
        grader.verify(stage)
        if any(exercise.dropped for exercise in stage.exercises):
            grader.public().verify(stage)  # Students can still check a dropped exercise.
        return stored


def _draw(
    course: Course,
    again: Callable[[Key], bool],
    drawn: list[Key],
    recipe: Recipe,
    key: Key,
    before: list[Any] | None,
) -> list[Any]:
    """Return a strategy's cases: those from `before`, or new ones. Note new ones in `drawn`."""
    if before and not again(key):
        return before
    drawn.append(key)
    seed = course.settings.seed if key.hidden else "public"
    return draw(recipe, key.max_examples, f"{seed} {key.strategy} {before}")


def _save(stored: StoredCases) -> None:
    path, text = stored.path, file_text(stored.used.items())
    try:
        if not stored.used:
            if path.exists():
                path.unlink()
        elif not path.exists() or source.read_text(path) != text:
            write_atomically(path, [text.encode()], durable=True)
    except OSError as error:
        raise error_at(path, None, f"cannot be written ({error.strerror}).") from None
