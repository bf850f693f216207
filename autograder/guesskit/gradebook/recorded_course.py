"""Keep an output folder to the course that it was graded with, and notice when that changes."""

from pathlib import Path

from guesskit.course.locate import COURSE_FILE, DEFAULT_COURSE, bundled_folder, nearest_course
from guesskit.course.model import Course
from guesskit.errors import GuesskitError
from guesskit.gradebook.downloads import standing
from guesskit.gradebook.entries import digest
from guesskit.gradebook.fingerprint import fingerprint, is_same_course
from guesskit.gradebook.store import GRADEBOOK_FILE, Gradebook, open_gradebook


def recorded_course(book: Gradebook) -> Path | None:
    """The folder of the course that was last used here, unless it is gone."""
    if not (recorded := book.fact("course")):
        return None
    if (Path(recorded) / COURSE_FILE).is_file():
        return Path(recorded)
    return bundled_folder() if Path(recorded).name == DEFAULT_COURSE else None


def course_for(out: Path, chosen: Path | None) -> Path | None:
    """The course to grade with. A change of directory must not regrade a class by other rules."""
    if chosen or not (out / GRADEBOOK_FILE).is_file():
        return chosen
    with open_gradebook(out) as book:
        path, recorded, nearest = book.fact("course"), recorded_course(book), nearest_course()
    if recorded and nearest and recorded.resolve() != nearest.resolve():
        raise GuesskitError(
            f"{out} was graded with the course in {recorded}, but the nearest one is in {nearest}. "
            "Say which to use with --course."
        )
    if path and not recorded and not nearest:
        raise GuesskitError(f"The course is no longer in {path}. Give --course.")
    return recorded or nearest


def deadlines_digest(course: Course) -> str:
    settings = course.settings
    dues = [(stage.name, stage.due) for stage in settings.stages if stage.due]
    return digest(repr([dues, settings.timezone, settings.late, settings.extensions]))


def refuse_changed_course(course: Course, book: Gradebook, stages: list[str] | None = None) -> None:
    """Scores must be those of the course as it is now: of `stages`, or else of all."""
    prints = {stage.name: fingerprint(course, stage) for stage in course.graded_stages}
    under = book.graded_under()
    for entry in standing(book.entries()):
        if entry.stage in prints and entry.stage in (stages or prints):
            graded = filter(None, (under.get((entry.stage, c.code)) for c in entry.candidates))
            if not all(is_same_course(old, prints[entry.stage]) for old in graded):
                raise GuesskitError(
                    f"The checks, rules or points of `{entry.stage}` have changed since it was "
                    "graded. Run `guesskit grade` again."
                )
    if book.fact("deadlines") not in (None, deadlines_digest(course)):
        raise GuesskitError(
            "The deadlines, extensions or late policy have changed since the last run. "
            "Run `guesskit grade` again."
        )
