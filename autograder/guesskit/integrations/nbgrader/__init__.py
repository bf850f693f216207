"""These modules export a course to nbgrader, import one from it, and exchange work and grades."""

SCORE_TYPE = "application/vnd.guesskit.score+json"  # A graded cell's output has this MIME type.
COURSE_FOLDER = "guesskit_course"  # It is outside source/, so nbgrader never releases it.
CONFIG_FILE, DATABASE_FILE = "nbgrader_config.py", "gradebook.db"
MODULES_FILE = "students_modules.json"  # It lists the files that autograde must not overwrite.
GRADED_PREFIX = "check-"  # A graded cell's id is this prefix and its exercise's name.


def cell_score(score: float, points: float) -> float:
    """Clamp a score to the range from 0 to `points`.

    nbgrader gives full marks for a negative score, and refuses a score above `points`.
    """
    return float(min(max(score, 0), points))
