"""Write the class page, and a feedback page for each student that can be sent to them alone."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

from guesskit._util.atomic import write_atomically
from guesskit._util.digests import digest
from guesskit._util.errors import error_at
from guesskit.reports.class_report import ClassReport, StageSummary, cache_by_identity
from guesskit.reports.html.templating import environment
from guesskit.reports.student_work import NumberedCell, SavedCell
from guesskit.reports.totals import AssignmentGrade
from guesskit.reports.wording import is_final, reasons_to_look
from guesskit.results.records import SubmissionResult

_SAFE_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9_]+(?:-[a-z0-9_]+)*")
_LONGEST_NAME = 48
_GENERATOR_TAG = b'<meta name="generator" content="guesskit">'
_exercise_digest = cache_by_identity(lambda exercise: digest(repr(exercise)))


@dataclass(frozen=True)
class StageFeedback:
    """Holds what a student sees of one stage. Code and output are read only if a page is made."""

    result: SubmissionResult
    assignment: AssignmentGrade | None = None  # This is set if the stage is one of several parts.
    work_key: str = ""  # This changes whenever the listings or the outputs change.
    numbered_cells: Callable[[], list[NumberedCell]] = list
    # This gives the output that a person marks, with labels, as `cells_to_mark` groups it.
    outputs: Callable[[], dict[str, list[tuple[str, SavedCell]]]] = dict


def write_pages(
    report: ClassReport,
    out: Path,
    feedback_of: Callable[[SubmissionResult], StageFeedback] = StageFeedback,
    stamps: dict[str, str] | None = None,
) -> None:
    """Write `index.html` and `feedback/`, and remove the pages of students who are gone.

    `stamps` records what each feedback page was made from, and is updated in place. A page whose
    stamp still holds is not written again.
    """
    stamps = {} if stamps is None else stamps
    order: dict[str | None, int] = {stage.name: index for index, stage in enumerate(report.stages)}
    results = sorted(
        report.results,
        key=lambda r: ((r.name or r.student).casefold(), r.student, order.get(r.stage, len(order))),
    )
    students: dict[str, list[StageFeedback]] = defaultdict(list)
    for result in results:
        students[result.student].append(feedback_of(result))
    paths = {student: feedback_path(student) for student in students}
    try:
        (out / "feedback").mkdir(parents=True, exist_ok=True)
        _remove_stale(out / "feedback", {out / path for path in paths.values()})
        for student, views in students.items():
            path, inputs = out / paths[student], _inputs_digest(report, views)
            if not path.exists() or stamps.get(path.name) != _stamp(path, inputs):
                write_atomically(path, [feedback_page(report, views)])
                stamps[path.name] = _stamp(path, inputs)
        write_atomically(out / "index.html", map(str.encode, _class_page(report, results, paths)))
    except OSError as error:
        message = f"the pages cannot be written ({error.strerror}). Fix that, and run again."
        raise error_at(Path(error.filename or out), None, message) from None


def feedback_page(report: ClassReport, views: list[StageFeedback]) -> bytes:
    """Render a student's page, with the parts of each assignment next to each other."""
    groups: dict[object, list[StageFeedback]] = defaultdict(list)
    for index, view in enumerate(views):
        groups[view.assignment.name if view.assignment else index].append(view)
    page = environment().get_template("feedback.html")
    return page.render(report=report, views=list(chain(*groups.values()))).encode()


def feedback_path(student: str) -> str:
    """Return the path of a student's page in the output folder. It depends on their id alone.

    An id that is not a safe file name everywhere, or that has capitals (which some file systems
    do not tell apart), is simplified and gets a digest after "--".
    """
    if len(student) <= _LONGEST_NAME and _SAFE_NAME.fullmatch(student):
        return f"feedback/{student}.html"
    letters = unicodedata.normalize("NFKD", student).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9_]+", letters))[:_LONGEST_NAME] or "student"
    return f"feedback/{slug}--{digest(student, 12)}.html"


def _class_page(
    report: ClassReport, results: list[SubmissionResult], paths: dict[str, str]
) -> Iterable[str]:
    names = {r.student: r.student for r in results} | {r.student: r.name for r in results if r.name}
    namesakes = Counter(names.values())
    summaries = [StageSummary(stage, results) for stage in report.stages]
    page = environment().get_template("class.html")
    return page.generate(
        report=report,
        results=results,
        paths=paths,
        names={s: name if namesakes[name] == 1 else f"{name} ({s})" for s, name in names.items()},
        to_look_at=sorted(filter(reasons_to_look, results), key=is_final),
        summaries=[summary for summary in summaries if summary.scores or summary.held],
    )


def _remove_stale(folder: Path, current: set[Path]) -> None:
    """Delete old pages, which would show old grades. Files that guesskit did not write stay."""
    for path in filter(Path.is_file, set(folder.glob("*.html")) - current):
        with path.open("rb") as file:
            is_generated = _GENERATOR_TAG in file.read(400)
        if is_generated:
            path.unlink()


def _stamp(page: Path, inputs_digest: str) -> str:
    """Return a text that changes if a page's inputs change, or if someone edits its file."""
    status = page.stat()
    return f"{inputs_digest} {status.st_size} {status.st_mtime_ns}"


def _inputs_digest(report: ClassReport, views: list[StageFeedback]) -> str:
    inputs: list[object] = [_renderer_digest(), report.title, report.made_up]
    for view in views:
        result = vars(view.result) | {"exercises": [*map(_exercise_digest, view.result.exercises)]}
        inputs += [result, view.assignment, view.work_key, report.stage_title(view.result.stage)]
    return digest(repr(inputs))


@cache
def _renderer_digest() -> str:
    """Return a digest of the code and templates that make the pages, which an upgrade changes."""
    reports = Path(__file__).parents[1]
    paths = sorted([*reports.rglob("*.py"), *reports.glob("html/templates/*")])
    return digest("".join(map(digest, paths)))
