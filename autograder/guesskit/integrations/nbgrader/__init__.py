"""nbgrader: an exported course, its graded cells, its submitted folder, and its gradebook."""

SCORE_TYPE = "application/vnd.guesskit.score+json"


COURSE_FOLDER = "guesskit_course"  # beside source/, so nbgrader never releases it


MODULES_FILE = "students_modules.json"  # in that folder: what autograde must not overwrite


GRADED_PREFIX = "check-"


def graded_id(exercise: str) -> str:
    """An exercise's graded cell. Its solution cell, which takes comments, has its plain name."""
    return GRADED_PREFIX + exercise


def cell_score(score: float, points: float) -> float:
    """nbgrader gives full marks for less than 0, and fails a whole submission for a hair over."""
    return float(min(max(score, 0), points))
