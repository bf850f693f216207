"""Load and run a stage's optional leaderboard.py. It ranks one exercise, and changes no grade."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.workers import Job
from guesskit.course import source
from guesskit.course.given import given_modules
from guesskit.course.model import Course, Stage, unknown_name

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader

BOARD_FILE = "leaderboard.py"

Measured = float | str  # a number, or why there is none


@dataclass(frozen=True)
class LeaderboardSettings:
    """This holds the settings and the `measure` function from a stage's leaderboard.py."""

    stage: str
    title: str
    exercise: str
    lowest_wins: bool
    measure: Callable[[Any], object]


def load_leaderboards(course: Course, stages: Sequence[Stage]) -> list[LeaderboardSettings]:
    """Return the leaderboards of these stages. Raise an error if none of them has one."""
    found = [_load(course, s) for s in stages if course.stage_file(s, BOARD_FILE).is_file()]
    if not found:
        names = ", ".join(stage.name for stage in stages)
        raise GuesskitError(
            f"--leaderboard needs a stage with a {BOARD_FILE}. None is in: {names}."
        )
    return found


def _load(course: Course, stage: Stage) -> LeaderboardSettings:
    path = course.stage_file(stage, BOARD_FILE)
    with given_modules(course):
        names = vars(source.run_into(ModuleType("leaderboard"), path))
    title, exercise, lowest = (names.get(name) for name in ("TITLE", "EXERCISE", "LOWEST_WINS"))
    texts = isinstance(title, str) and isinstance(exercise, str)
    if not (texts and isinstance(lowest, bool) and callable(names.get("measure"))):
        needs = "TITLE and EXERCISE (text), LOWEST_WINS (True or False) and measure(student)"
        raise error_at(path, None, f"it must define {needs}.")
    if exercise not in stage.exercise_names:
        raise error_at(path, None, unknown_name("exercise", str(exercise), stage.exercise_names))
    return LeaderboardSettings(stage.name, str(title), str(exercise), lowest, names["measure"])


def measure(grader: "Grader", job: Job) -> Measured:
    """Measure one hand-in, as a task for `run_in_parallel`. No helper is lent to it."""
    from guesskit.checking.api.student_code import StudentCode

    stage = grader.course.stage(job.stage)
    board = _load(grader.course, stage)
    grader.end_other_assignments(stage)
    code = grader.prepare_hand_in(stage, job.cells, job.files, budget=False)
    with grader.link(stage, code, grader.course.exercise(board.exercise)[1]) as link:
        if code.unwritten_failure(link):
            return f"`{board.exercise}` is not written, or cannot be run."
        try:
            value = board.measure(StudentCode(link))
        except AssertionError as failure:  # It comes from `fail`, or from a call that went wrong.
            return str(failure) or "It does not qualify."
    if isinstance(value, int | float) and math.isfinite(value):
        return float(value)
    return f"{BOARD_FILE} gave {value!r:.60} for it, which is not a number."
