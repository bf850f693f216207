"""Run the commands that exchange files with nbgrader or Gradescope, and yield what they print."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.authoring.draw_cases import require_drawn
from guesskit.course.load import load_course
from guesskit.integrations.gradescope import autograder as gradescope
from guesskit.integrations.nbgrader import CONFIG_FILE, DATABASE_FILE, grades
from guesskit.integrations.nbgrader import export as nbgrader
from guesskit.integrations.nbgrader.importing.course import REPORT_FILE, import_course
from guesskit.reports.terminal.summaries import section


def import_nbgrader(source: Path, folder: Path) -> Iterator[str]:
    imported = import_course(source, folder)
    yield f"Your course is in {folder.resolve()}. Keep it private: it holds the solutions."
    for stage in imported.stages:
        points = count_of(sum(one["points"] for one in stage["exercises"]), "point")
        by_hand = sum(one["points"] for one in stage["exercises"] if one["kind"] != "cell")
        marked = f", {by_hand:g} of them marked by hand" if by_hand else ""
        yield f"  {stage['name']}: {points}{marked}"
    report = imported.report()
    yield from (line for text in report for line in text.split("\n"))
    yield ""
    if report:
        yield f"This list is also in {REPORT_FILE}."
    yield f"To grade: guesskit grade SUBMITTED --course {folder} --out results"


def export_nbgrader(source: Path | None, names: Sequence[str], folder: Path) -> Iterator[str]:
    course = load_course(source)
    stages = course.stages_named(names) or course.settings.stages
    require_drawn(course, stages)
    is_configured = nbgrader.export(course, folder, stages)
    assignments = list(dict.fromkeys(course.assignment_of(stage).name for stage in stages))
    yield f"Wrote {', '.join(assignments)} to {folder / 'source'}."
    if not is_configured:
        yield f"{folder / CONFIG_FILE} is unchanged. Add these lines at its end:"
        yield from (f"    {line}" for line in nbgrader.CONFIG_LINES)
    yield f"Next, in {folder}: nbgrader generate_assignment {assignments[0]}"


def export_nbgrader_grades(
    results: Path, folder: Path, provisional: bool, source: Path | None
) -> Iterator[str]:
    written = grades.export(results, folder, provisional, source)
    yield f"Wrote {count_of(written.final, 'final grade')} to {folder / DATABASE_FILE}."
    heading = "Left as they were, until `guesskit adjust` settles them"
    if provisional:
        heading = "Written, but marked as needing a manual grade"
    yield from section(heading, written.held)
    yield from section("Manual grades in nbgrader, which still count", written.overruled)
    yield from section("Not written", written.left_out)
    yield from section("Notes", written.notes)


def export_gradescope(
    source: Path | None, names: Sequence[str], out: Path, visibility: str, leaderboard: bool
) -> Iterator[str]:
    course = load_course(source)
    stages = [s for s in course.graded_stages if not names or s in course.stages_named(names)]
    if not stages:
        what = ", ".join(names) or "This course"
        raise GuesskitError(f"{what} has no exercises, so there is nothing to grade.")
    require_drawn(course, stages)
    gradescope.export(course, out, stages, visibility, leaderboard)
    graded, points = ", ".join(s.name for s in stages), sum(s.points for s in stages)
    yield f"Wrote {out}, which grades {graded}. It holds the solutions: keep it from students."
    yield f"Upload it to a programming assignment of {count_of(points, 'point')}."
