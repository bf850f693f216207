"""What `guesskit grade` and `guesskit export` print while they run and when they finish."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from guesskit._util.words import count_of, format_number
from guesskit.course.locate import bundled_folder
from guesskit.course.model import Course
from guesskit.gradebook.scoring.reported import ScoreChange
from guesskit.reports import wording
from guesskit.reports.class_report import ClassReport, common_repairs
from guesskit.reports.exports.lms_upload import FilledUpload
from guesskit.reports.wording import is_final, points, reasons_to_look
from guesskit.sandbox.guards import missing_guards

_LISTED = 10  # A longer list is cut short, because the class page has it in full.
_REPAIRS_LISTED = 5
_STATES = {"held": "now waits for a person", "excused": "is excused", "gone": "is no longer theirs"}


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function `show(step, done, total)` that draws a bar for each step of a run."""
    from rich import progress
    from rich.console import Console

    console, tasks = Console(stderr=True), dict[str, progress.TaskID]()
    columns = [progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()]
    bars = progress.Progress(
        "{task.description}",
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )

    def show(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step, total=total)
        bars.update(tasks[step], completed=done)

    with bars:
        yield show


def opening_lines(course: Course) -> Iterator[str]:
    """Say which course is used, and warn of each sandbox guard that this machine lacks."""
    is_default = course.folder == bundled_folder().resolve()
    where = "guesskit's default course" if is_default else course.folder
    yield f"Course: {course.settings.title} ({where})"
    yield from (f"Warning: {sentence}" for sentence in missing_guards())


def ran_line(graded: int, reused: int) -> str:
    kept = f", and kept the results of {reused:,}" if reused else ""
    return f"Ran {count_of(graded, 'distinct file')}{kept}."


def class_lines(report: ClassReport, out: Path) -> Iterator[str]:
    """Summarise a graded class: each stage's median, what needs a person, and what to run next."""
    for stage in report.stages:
        if scores := [r.score for r in report.results if r.stage == stage.name and is_final(r)]:
            middle = points(median(scores), stage.points)
            yield f"  {stage.title}: {len(scores):,} graded, median {middle}"
    yield from _repair_lines(report)
    to_look_at = sorted(filter(reasons_to_look, report.results), key=is_final)
    reasons = [f"{wording.submission_label(r)}: {reasons_to_look(r)[0]}" for r in to_look_at]
    yield from section("For a person to look at", reasons, _LISTED)
    yield from section("Students with a stage missing", report.missing, _LISTED)
    yield from section("Files that match no student", report.unmatched, _LISTED)
    yield from section("Totals that may be missing some work", report.unsure_totals, _LISTED)
    yield from question_lines(report.questions, out, _LISTED)
    yield from section("Final scores that the last grading changed", report.score_changes)
    yield from section("Notes", [*report.notes, *report.withheld])
    yield ""
    if any(e.by_hand and e.needs_review for result in to_look_at for e in result.exercises):
        yield f"To mark an answer: guesskit adjust {out} STUDENT --exercise NAME --score N"
    if late := list(filter(wording.waits_for_late_days, to_look_at)):
        yield late_days_line(out)
    if len(to_look_at) > len(late):
        yield f"To settle a held score: guesskit adjust {out} STUDENT --accept (or --score N)"
    if to_look_at:
        yield review_line(out)
    yield f"Class page: {out / 'index.html'}"


def question_lines(questions: Sequence[str], out: Path, limit: int | None = None) -> Iterator[str]:
    """List the open questions about who is who, and say how to answer one."""
    yield from section("Who is who", questions, limit)
    if questions:
        yield f"  To answer: guesskit people {out} STUDENT --same-as OTHER (or --different)"


def _repair_lines(report: ClassReport) -> Iterator[str]:
    """List the commonest repairs, of those that several students with final scores need."""
    shared = [one for one in common_repairs(filter(is_final, report.results)) if one.students[1:]]
    if shared:
        yield from ["", "To teach again, the commonest repairs:"]
    for one in shared[:_REPAIRS_LISTED]:
        yield f"  {count_of(len(one.students), 'student')}, {one.exercise}: {one.example.summary}"


def late_days_line(out: Path) -> str:
    return f"To settle work that may be late: guesskit adjust {out} STUDENT --late-days N"


def review_line(out: Path) -> str:
    return f"To read and mark their work in the browser: guesskit review {out}"


def score_change_line(changed: ScoreChange) -> str:
    """Describe how a final score has changed. The old score may already be in the LMS."""
    old, new = changed.old.score or 0, changed.new.score or 0
    difference = round(new - old, 2) + 0  # Adding 0 turns -0.0 into 0.0.
    change = _STATES.get(changed.new.state) or f"becomes {format_number(new)} ({difference:+g})"
    if changed.new.final_points and changed.old.max_score != changed.new.max_score:
        change += f", out of {format_number(changed.new.max_score)}"
        change += f" instead of {format_number(changed.old.max_score)}"
    if changed.new.state == "held" and changed.new.score is not None and new < old:
        change += f", and would fall to {format_number(new)}"
    return f"{changed.person.label}, {changed.old.stage}: {format_number(old)} {change}"


def export_lines(filled: FilledUpload, path: Path, system: str) -> Iterator[str]:
    """Summarise a grade upload, and list every student who was left out or needs a look."""
    unit = f"out of {format_number(filled.out_of)}" if filled.out_of else "as raw points"
    yield f"Filled in {count_of(filled.written, 'grade')} under `{filled.column}`, {unit}."
    if filled.unchanged:
        yield f"{system} already has {count_of(filled.unchanged, 'other grade')}."
    yield from filled.notes
    yield from section("Not filled in until you settle them with `guesskit adjust`", filled.held)
    yield from section("Not filled in, because there is no work from them", filled.no_work)
    yield from section(f"Not filled in, because {system} has locked them", filled.locked)
    reopened = "Not filled in, because their attempt was reopened and has no work yet"
    yield from section(reopened, filled.reopened)
    yield from section("Not filled in, because they are excused", filled.excused)
    changed = f"Grades that were changed in {system} after your last upload, and stay as they are"
    yield from section(changed, filled.changed_there)
    yield from section("Not exported, because the work is unmatched", filled.unmatched)
    yield from section("Filled in, but worth a look before you upload", filled.flagged)
    yield from section("Grades that replace an earlier grade", filled.replaced)
    yield from section("Grades that are cut down to the maximum", filled.capped)
    flattened = f"Comments from {system} that keep their words, but lose any links and formatting"
    yield from section(flattened, filled.flattened)
    yield from section("Sums that count 0 for a stage that was not handed in", filled.partial)
    yield ""
    if filled.written:
        yield f"Upload to {system}: {path}"
        yield from numbered(filled.steps)
    else:
        yield f"There is nothing to upload to {system}."


def numbered(steps: Sequence[str]) -> Iterator[str]:
    return (f"  {number}. {step}" for number, step in enumerate(steps, start=1))


def section(title: str, lines: Sequence[str], limit: int | None = None) -> Iterator[str]:
    """Yield a titled list of at most `limit` lines, or nothing if there are no lines."""
    if lines:
        yield from ["", f"{title} ({len(lines):,}):", *(f"  {line}" for line in lines[:limit])]
    if limit and len(lines) > limit:
        yield f"  and {len(lines) - limit:,} more, on the class page"
