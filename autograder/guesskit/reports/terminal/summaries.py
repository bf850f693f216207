"""What `grade` and `export` say in the terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from guesskit.course.locate import bundled_folder
from guesskit.course.model import Course
from guesskit.gradebook.scoring.reported import ScoreChange
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.lms_upload import FilledUpload
from guesskit.reports.wording import (
    count,
    is_final,
    number,
    points,
    reasons_to_look,
    submission_label,
)
from guesskit.sandbox.guards import missing_guards

_LISTED = 10  # lines of a list that the class page has in full


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = [progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()]
    with progress.Progress(
        "{task.description}",
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=total)
            bars.update(tasks[step], completed=done)

        yield show


def opening_lines(course: Course) -> Iterator[str]:
    is_default = course.folder == bundled_folder().resolve()
    where = "guesskit's default course" if is_default else course.folder
    yield f"Course: {course.settings.title} ({where})"
    yield from (f"Warning: {sentence}" for sentence in missing_guards())


def ran_line(graded: int, reused: int) -> str:
    kept = f", and kept the results of {reused:,}" if reused else ""
    return f"Ran {count(graded, 'distinct file')}{kept}."


def class_lines(report: ClassReport, out: Path) -> Iterator[str]:
    for stage in report.stages:
        results = [result for result in report.results if result.stage == stage.name]
        if scores := [result.score for result in results if is_final(result)]:
            middle = points(median(scores), stage.points)
            yield f"  {stage.title}: {len(scores):,} graded, median {middle}"
    to_look_at = sorted(filter(reasons_to_look, report.results), key=is_final)
    reasons = [f"{submission_label(result)}: {reasons_to_look(result)[0]}" for result in to_look_at]
    yield from section("For a person to look at", reasons, _LISTED)
    yield from section("Students with a stage missing", report.missing, _LISTED)
    yield from section("Files that match nobody", report.unmatched, _LISTED)
    yield from section("Totals that may lack some work", report.unsure_totals, _LISTED)
    yield from section("Final scores that the last grading changed", report.moves)
    yield from section("Notes", report.notes)
    yield ""
    if any(e.by_hand and e.needs_review for result in to_look_at for e in result.exercises):
        yield f"To mark an answer: guesskit adjust {out} STUDENT --exercise NAME --score N"
    if to_look_at:
        yield f"To settle one: guesskit adjust {out} STUDENT --accept (or --score N)"
        yield review_line(out)
    yield f"Class page: {out / 'index.html'}"


def review_line(out: Path) -> str:
    return f"To read and mark their work in the browser: guesskit review {out}"


def export_lines(filled: FilledUpload, path: Path, system: str) -> Iterator[str]:
    unit = f"out of {number(filled.out_of)}" if filled.out_of else "as raw points"
    yield f"Filled in {count(filled.written, 'grade')} under `{filled.column}`, {unit}."
    yield from filled.notes
    yield from section("Left as they were, until `guesskit adjust` settles them", filled.waiting)
    yield from section("Left as they were, with no work for them", filled.no_work)
    yield from section(f"Left as they were, because {system} has locked them", filled.locked)
    yield from section("Left as they were, because they are excused", filled.excused)
    yield from section("Work that is unmatched, and so not exported", filled.unmatched)
    yield from section("Filled in, but worth a look before you upload", filled.flagged)
    yield from section("Grades that replace another", filled.replaced)
    yield from section("Sums that count 0 for a stage that was not handed in", filled.partial)
    yield ""
    yield f"Upload to {system}: {path}"


def section(title: str, lines: Sequence[str], most: int | None = None) -> Iterator[str]:
    if lines:
        yield ""
        yield f"{title} ({len(lines):,}):"
        yield from (f"  {line}" for line in lines[:most])
    if most and len(lines) > most:
        yield f"  and {len(lines) - most:,} more, on the class page"


_FATES = {"held": "now waits for a person", "excused": "is excused", "gone": "is no longer theirs"}


def score_change_line(move: ScoreChange) -> str:
    old, new = move.old.score or 0, move.new.score or 0
    change = _FATES.get(move.new.state) or f"becomes {number(new)} ({round(new - old, 2) + 0:+g})"
    if move.new.state == "final" and move.old.max_score != move.new.max_score:
        change += f", out of {number(move.new.max_score)} in place of {number(move.old.max_score)}"
    if move.new.state == "held" and move.new.score is not None and new < old:
        change += f", and would fall to {number(new)}"
    return f"{move.person.label}, {move.old.stage}: {number(old)} {change}"
