"""Write the class page, and a feedback page for each student that can be sent to them alone."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import error_at
from guesskit.reports.class_report import ClassReport, once_for_each, summarise
from guesskit.reports.html.templating import environment
from guesskit.reports.student_work import CodeListing, SavedCell
from guesskit.reports.totals import AssignmentGrade
from guesskit.reports.wording import is_final, reasons_to_look
from guesskit.results.records import SubmissionResult


@dataclass
class Stamps:
    by_page: dict[str, str]  # what it was made from, with its file's size and time

    def is_current(self, path: Path, made_from: str) -> bool:
        return path.name in self.by_page and self.by_page[path.name] == _stamp(path, made_from)

    def note(self, path: Path, made_from: str) -> None:
        self.by_page[path.name] = _stamp(path, made_from)


def made_from(report: ClassReport, results: Sequence[tuple[SubmissionResult, object]]) -> str:
    """Return a digest of the results and report details that a page is made from.

    Each result is paired with a key that stands for everything else shown beside that result.
    """
    facts: list[object] = [_maker(), report.title, report.made_up]
    for result, code in results:
        exercises = list(map(_exercise_digest, result.exercises))
        facts += [vars(result) | {"exercises": exercises}, code, report.stage_title(result.stage)]
    return _digest(facts)


def _stamp(path: Path, made_from: str) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{made_from} {status.st_size} {status.st_mtime_ns}"


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="surrogatepass")).hexdigest()[:24]


_exercise_digest = once_for_each(_digest)


@cache
def _maker() -> str:
    """Another guesskit may write another page."""
    folder = Path(__file__).parent
    paths = sorted([*folder.glob("*.py"), *folder.glob("templates/*")])
    return _digest([path.read_bytes() for path in paths])


_PLAIN_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9_]+(?:-[a-z0-9_]+)*")
_LONGEST_NAME = 48
_OUR_MARK = b'<meta name="generator" content="guesskit">'


@dataclass(frozen=True)
class StageFeedback:
    """What a student sees of one stage. The costly parts are read only if the page is written."""

    result: SubmissionResult
    assignment: AssignmentGrade | None = None  # if the stage is one of several parts
    work_key: str = ""  # It changes if the listings or the answers do.
    listings: Callable[[], list[CodeListing]] = list
    answers: Callable[[], dict[str, list[SavedCell]]] = dict  # their saved output, by exercise


def write_pages(
    report: ClassReport,
    out: Path,
    view_of: Callable[[SubmissionResult], StageFeedback] = StageFeedback,
    stamps: Stamps | None = None,
) -> None:
    """Write `index.html` and `feedback/`, and remove our pages of students who are gone."""
    stamps = stamps or Stamps({})
    order: dict[str | None, int] = {stage.name: place for place, stage in enumerate(report.stages)}
    results = sorted(
        report.results,
        key=lambda r: ((r.name or r.student).casefold(), r.student, order.get(r.stage, len(order))),
    )
    students: dict[str, list[SubmissionResult]] = defaultdict(list)
    for result in results:
        students[result.student].append(result)
    paths = {student: feedback_path(student) for student in students}
    try:
        (out / "feedback").mkdir(parents=True, exist_ok=True)
        _remove_stale(out / "feedback", {out / path for path in paths.values()})
        for student, own in students.items():
            path, views = out / paths[student], list(map(view_of, own))
            source = made_from(report, [(v.result, (v.assignment, v.work_key)) for v in views])
            if not stamps.is_current(path, source):
                write_atomically(path, [feedback_page(report, views)])
                stamps.note(path, source)
        write_atomically(out / "index.html", map(str.encode, _class_page(report, results, paths)))
    except OSError as error:
        message = f"the pages cannot be written ({error.strerror}). Fix that, and run again."
        raise error_at(Path(error.filename or out), None, message) from None


def feedback_page(report: ClassReport, views: list[StageFeedback]) -> bytes:
    """Render a student's feedback page as HTML.

    The parts of an assignment are shown together, at the position of the first part.
    """
    groups: dict[object, list[StageFeedback]] = defaultdict(list)
    for place, view in enumerate(views):
        groups[view.assignment.name if view.assignment else place].append(view)
    page = environment().get_template("feedback.html")
    return page.render(report=report, views=list(chain(*groups.values()))).encode()


def feedback_path(student: str) -> str:
    """Where a student's page is, from the output folder. No other student has a say in it.

    An id that is not a safe file name everywhere, or that has capitals (which some file systems
    do not tell apart), is simplified and gets a digest after "--".
    """
    if len(student) <= _LONGEST_NAME and _PLAIN_NAME.fullmatch(student):
        return f"feedback/{student}.html"
    letters = unicodedata.normalize("NFKD", student).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9_]+", letters))[:_LONGEST_NAME] or "student"
    digest = hashlib.sha256(student.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"feedback/{slug}--{digest}.html"


def _class_page(
    report: ClassReport, results: list[SubmissionResult], paths: dict[str, str]
) -> Iterable[str]:
    summaries = [summarise(stage, results) for stage in report.stages]
    context = {
        "report": report,
        "results": results,
        "paths": paths,
        "names": _distinct_names(results),
        "to_look_at": sorted(filter(reasons_to_look, results), key=is_final),
        "summaries": [summary for summary in summaries if summary.scores or summary.waiting],
    }
    return environment().get_template("class.html").generate(context)


def _distinct_names(results: list[SubmissionResult]) -> dict[str, str]:
    """Each student's name, with their id if another student has that name too."""
    names = {r.student: r.student for r in results} | {r.student: r.name for r in results if r.name}
    bearers = defaultdict(list)
    for student, name in names.items():
        bearers[name].append(student)
    return {s: name if len(bearers[name]) == 1 else f"{name} ({s})" for s, name in names.items()}


def _remove_stale(folder: Path, current: set[Path]) -> None:
    """An old page would show an old grade. Files that we did not write stay."""
    for path in set(folder.glob("*.html")) - current:
        if path.is_file():
            with path.open("rb") as file:
                ours = _OUR_MARK in file.read(400)
            if ours:
                path.unlink()
