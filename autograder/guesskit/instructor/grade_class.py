"""`guesskit grade` and `regrade`: store a download, grade it, report, and then seek repairs."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.checking.leaderboard import LeaderboardSettings, load_leaderboards
from guesskit.course.model import Course, unknown_name
from guesskit.gradebook.outdated import (
    deadlines_digest,
    refuse_renamed,
    remember_scores_under_marks,
)
from guesskit.gradebook.people.roster import read_roster
from guesskit.gradebook.scoring.scores import CountingPrograms, Scorer
from guesskit.gradebook.scoring.which_copy_counts import Attempt, Candidates
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.migrations.to_version_4 import migrate_digests
from guesskit.gradebook.storage.records import ID_KINDS
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import write_reports
from guesskit.instructor.result_cache import Progress, ResultCache
from guesskit.instructor.store_download import (
    Batch,
    DownloadRecorder,
    sort_into_stages,
    store_files,
)
from guesskit.intake.download import open_download
from guesskit.integrations.systems import LAYOUTS, LMSS
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.score_files import GRADES_FILE, RESULTS_FILE, TERM_FILE
from guesskit.reports.terminal.summaries import ran_line


@dataclass(frozen=True)
class GradingRun:
    """The outcome of `guesskit grade` or `regrade`."""

    report: ClassReport
    graded: int  # how many distinct programs were run
    reused: int  # how many already had results
    system: str = ""  # the download's layout; empty for a regrade
    is_interrupted: bool = False  # Ctrl+C stopped the search for repairs.

    def headline(self) -> str:
        ran = ran_line(self.graded, self.reused)
        if not self.system:
            return ran if self.report.score_changes else f"{ran} No final score changed."
        students = count_of(len({result.student for result in self.report.results}), "student")
        return f"{students} ({self.system} layout). {ran}"


def grade(
    course: Course,
    path: Path,
    out: Path,
    *,
    stages: Sequence[str] = (),
    roster: Path | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    made_up: bool = False,
    leaderboard: bool = False,
    repairs: bool = False,
    plots: bool = True,
    teams: bool | None = None,
    ids: str | None = None,
    progress: Progress = lambda *_: None,
) -> GradingRun:
    """Add the download at `path` to the gradebook in `out`, grade it, and write the reports.

    If `stages` names any stages or assignments, work for the others is left out. `made_up` labels
    the reports as a demo's. Without `plots`, no plot is drawn again for a marker. The other
    keywords are the options of `guesskit grade`.
    """
    only = stage_names(course, stages)
    boards = _leaderboards(course, only) if leaderboard else []
    id_kinds = list(dict.fromkeys([*ID_KINDS[:-1], *(lms.id_kind for lms in LMSS)]))
    if ids and ids not in id_kinds:
        raise GuesskitError(unknown_name("kind of id", ids, id_kinds))
    if out.resolve() == path.resolve():
        raise GuesskitError("--out is the submissions' own folder. Choose another.")
    refuse_to_overwrite(out)
    class_list = read_roster(roster, LMSS, encoding=encoding) if roster else None
    excluded = {p.resolve() for p in (out, roster) if p}
    with (
        open_download(course, path, LAYOUTS, partial(_is_excluded, excluded)) as download,
        open_folder(out, create=True) as book,
        closing(ResultCache(course, book, [path], workers, progress)) as cache,
    ):
        refuse_renamed(course, book)
        _mark_unfinished(book, path, True)
        batches = store_files(course, book.blobs, download, path, only)
        recorder = DownloadRecorder(course, book, only, class_list, teams, ids or "")
        with recording(cache, [(recorder, batches)]):
            book.set_meta("made_up", made_up)
            _mark_unfinished(book, path, False)
        run = grade_and_report(cache, only, boards, repairs, plots)
        return replace(run, system=download.system)


@contextmanager
def recording(
    cache: ResultCache, downloads: Sequence[tuple[DownloadRecorder, list[Batch]]]
) -> Iterator[None]:
    """Read and record downloads whose files are stored. The block runs in the same transaction."""
    book, batches = cache.book, [batch for _, own in downloads for batch in own]
    remember_scores_under_marks(cache.course, book)
    sort_into_stages(cache, dict.fromkeys(key for one in batches for _, key in one.hand_ins))
    with book.writing():
        notes = [note for recorder, own in downloads for note in recorder.record(own)]
        book.set_meta("notices", notes)
        book.set_meta("course", str(cache.course.folder))
        yield


def regrade(
    course: Course,
    out: Path,
    *,
    stages: Sequence[str] = (),
    force: bool = False,
    repairs: bool = False,
    workers: int | None = None,
    progress: Progress = lambda *_: None,
) -> GradingRun:
    """Grade the stored work by the course as it is now. With `force`, reuse no stored result."""
    only = stage_names(course, stages)
    with (
        open_folder(out) as book,
        closing(ResultCache(course, book, [], workers, progress, force)) as cache,
    ):
        refuse_renamed(course, book)
        boards = _leaderboards(course, only) if book.meta("leaderboards") else []
        entries = book.records().entries.items()
        keys = [key for key, found in entries if not only or any(e.stage in only for e in found)]
        remember_scores_under_marks(course, book)
        sort_into_stages(cache, keys)
        with book.writing():
            paths = filter(None, book.meta("unfinished", []))
            lost = [f"The run on {path} did not finish. Grade it again." for path in paths]
            book.set_meta("notices", lost)
            book.set_meta("course", str(course.folder))
            book.set_meta("unfinished", [])
        return grade_and_report(cache, only, boards, repairs)


def grade_and_report(
    cache: ResultCache,
    only: list[str],
    boards: list[LeaderboardSettings],
    repairs: bool,
    plots: bool = True,
) -> GradingRun:
    """Grade every program that may count towards a score, and write the reports.

    Repairs come after all that, so that stopping their search leaves a finished run.
    """
    course, book, people = cache.course, cache.book, cache.book.people()
    programs = Scorer(course, book.records(), people, book.blobs).counting_programs(people, only)
    outdated = {
        attempt.submission.manifest
        for (stage, key), attempts in programs.items()
        if book.blobs.grading_fingerprint(stage, key) not in (None, "", cache.fingerprints[stage])
        for attempt, _ in attempts
    }
    if outdated and not cache.force:  # What is read from a file depends on the course too.
        sort_into_stages(cache, outdated)
        scorer = Scorer(course, book.records(), people, book.blobs)
        programs = scorer.counting_programs(people, only)
    cache.grade(programs, {key: _former_keys(*attempts[0]) for key, attempts in programs.items()})
    cache.measure(boards, programs)
    if plots:
        cache.draw(programs)
    migrate_digests(book, course)
    cache.progress("Writing reports", 0, 1)
    report = write_reports(course, book, after_run=cache.fingerprints)
    book.set_meta("deadlines", deadlines_digest(course))
    cache.progress("Writing reports", 1, 1)
    run = GradingRun(report, len(programs.keys() & cache.new), len(programs.keys() - cache.new))
    return _add_repairs(run, cache, programs) if repairs else run


def _add_repairs(run: GradingRun, cache: ResultCache, programs: CountingPrograms) -> GradingRun:
    """Seek the repairs that are missing, if any are, and write the reports again with them."""
    from guesskit.instructor.class_repairs import ClassRepairs  # It imports pytest, which is slow.

    book, search = cache.book, ClassRepairs(cache, programs)
    if not search.missing:
        return run
    try:
        notes = search.seek()
    except KeyboardInterrupt:
        run = replace(run, is_interrupted=True)
        notes = [
            "The search for repairs was interrupted. Every grade is stored. "
            f"To find the other repairs, run `guesskit regrade {book.folder}`."
        ]
    cache.close()
    with book.writing():
        book.set_meta("notices", book.meta("notices", []) + notes)
    return replace(run, report=write_reports(cache.course, book))


def _former_keys(attempt: Attempt, candidates: Candidates) -> list[str]:
    """Return the other keys that the same code has had, in this hand-in or an earlier one."""
    copies = (copy for one in candidates.submissions for copy in one.copies)
    same = [copy for copy in copies if copy.source_digest == attempt.copy.source_digest]
    return [key for copy in reversed(same) for key in (copy.program, *copy.former_keys)]


def stage_names(course: Course, names: Sequence[str]) -> list[str]:
    """Return the graded stages that `--stage` options name, and refuse a stage with no exercise."""
    graded = [stage.name for stage in course.graded_stages]
    for name in names:
        if not any(stage.exercises for stage in course.stages_named([name])):
            raise GuesskitError(unknown_name("graded stage", name, graded))
    return [stage.name for stage in course.stages_named(names) if stage.name in graded]


def _leaderboards(course: Course, only: list[str]) -> list[LeaderboardSettings]:
    return list(load_leaderboards(course, course.stages_named(only) or course.graded_stages))


def _mark_unfinished(book: Gradebook, path: Path, is_running: bool) -> None:
    """Note whether a download is still being stored, so that no export leaves its work out."""
    with book.writing():
        others = [p for p in book.meta("unfinished", []) if p and p != str(path.resolve())]
        book.set_meta("unfinished", [*others, str(path.resolve())] if is_running else others)


def _is_excluded(excluded: set[Path], path: Path) -> bool:
    """Return whether a path in a download is among the `excluded`, or is a folder of results."""
    if path.name in {one.name for one in excluded} and path.resolve() in excluded:
        return True
    with suppress(OSError):  # Listing the folder will report the error.
        return (path / GRADEBOOK_FILE).is_file() and (path / RESULTS_FILE).is_file()
    return False


def refuse_to_overwrite(out: Path) -> None:
    for name in ("index.html", "feedback", GRADES_FILE, RESULTS_FILE, TERM_FILE):
        if (out / name).exists() and not (out / GRADEBOOK_FILE).exists():
            raise GuesskitError(
                f"{out / name} exists, without a {GRADEBOOK_FILE}, and would be overwritten. "
                "Choose another --out folder."
            )
