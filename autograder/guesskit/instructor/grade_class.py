"""`guesskit grade` and `regrade`: from a download to the reports, by way of the gradebook."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.checking.leaderboard import Leaderboard, load_leaderboards
from guesskit.course.model import Course, unknown_name
from guesskit.gradebook.outdated import deadlines_digest, refuse_renamed
from guesskit.gradebook.people.roster import read_roster
from guesskit.gradebook.scoring.scores import CountingPrograms, Scorer
from guesskit.gradebook.scoring.which_copy_counts import Attempt, Contenders
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.migrations.to_version_4 import migrate_digests
from guesskit.gradebook.storage.records import ID_KINDS
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import marker_name, open_folder
from guesskit.instructor.reporting import write_reports
from guesskit.instructor.result_cache import Progress, ResultCache
from guesskit.instructor.store_download import Given, keep_files, read_all, store
from guesskit.intake.download import open_download
from guesskit.integrations.systems import LAYOUTS, LMSS
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.score_files import GRADES_FILE, RESULTS_FILE, TERM_FILE
from guesskit.reports.terminal.summaries import ran_line


@dataclass(frozen=True)
class GradingRun:
    report: ClassReport
    graded: int  # distinct pieces of code that were run
    reused: int  # and those whose results were already there
    system: str = ""  # the layout that the download turned out to have

    @property
    def changed(self) -> Sequence[str]:
        return self.report.moves

    def headline(self) -> str:
        ran = ran_line(self.graded, self.reused)
        if not self.system:
            return ran if self.changed else f"{ran} No final score moves."
        students = count_of(len({result.student for result in self.report.results}), "student")
        return f"{students} ({self.system} layout). {ran}"


def grade(
    course: Course,
    path: Path,
    out: Path,
    *,
    stages: Sequence[str] = (),
    roster: Path | None = None,
    workers: int | None = None,
    made_up: bool = False,
    leaderboard: bool = False,
    teams: bool | None = None,
    ids: str | None = None,
    progress: Progress = lambda *_: None,
) -> GradingRun:
    """Add what is at `path` to the gradebook in `out`, grade it, and write the reports.

    `stages` are names of stages or assignments. Work for any other stage is then left out.
    """
    asked = _stages_asked_for(course, stages)
    boards = _boards(course, asked) if leaderboard else []
    kinds = list(dict.fromkeys([*ID_KINDS[:-1], *(lms.id_kind for lms in LMSS)]))
    if ids and ids not in kinds:
        raise GuesskitError(unknown_name("kind of id", ids, kinds))
    _refuse_other_folder(path, out)
    given = Given(
        marker_name(), asked, read_roster(roster, LMSS) if roster else None, teams, ids or ""
    )
    ours = {p.resolve() for p in (out, roster) if p}

    def skip(inside: Path) -> bool:
        is_ours = inside.name in {p.name for p in ours} and inside.resolve() in ours
        return is_ours or _holds_results(inside)

    with (
        open_download(course, path, LAYOUTS, skip) as download,
        open_folder(out, create=True) as book,
    ):
        refuse_renamed(course, book)
        _note_unfinished(book, path, True)
        gradings = ResultCache(course, book, [path], workers, progress)
        parts = keep_files(course, book.blobs, download, path, asked)
        works = dict.fromkeys(work for part in parts for _, work in part.works)
        read_all(gradings, works)
        with book.writing():
            book.set_fact("notices", store(course, book, parts, given))
            book.set_fact("course", str(course.folder))
            book.set_fact("made_up", made_up)
            _note_unfinished(book, path, False)
        return replace(_finish(gradings, asked, boards), system=download.system)


def regrade(
    course: Course,
    out: Path,
    *,
    stages: Sequence[str] = (),
    force: bool = False,
    workers: int | None = None,
    progress: Progress = lambda *_: None,
) -> GradingRun:
    """Grade the stored work by the course as it is now. `force` reuses no stored result."""
    asked = _stages_asked_for(course, stages)
    with open_folder(out) as book:
        refuse_renamed(course, book)
        boards = _boards(course, asked) if book.fact("leaderboards") else []
        gradings = ResultCache(course, book, [], workers, progress, force)
        works = [
            work
            for work, entries in book.records().readings.items()
            if not asked or any(entry.stage in asked for entry in entries)
        ]
        read_all(gradings, works)
        with book.writing():
            paths = filter(None, book.fact("unfinished", []))
            lost = [f"The run on {path} did not finish. Grade it again." for path in paths]
            book.set_fact("notices", lost)
            book.set_fact("course", str(course.folder))
            book.set_fact("unfinished", [])
        return _finish(gradings, asked, boards)


def _stages_asked_for(course: Course, names: Sequence[str]) -> list[str]:
    graded = [stage.name for stage in course.graded_stages]
    for name in names:
        if not any(stage.exercises for stage in course.stages_named([name])):
            raise GuesskitError(unknown_name("graded stage", name, graded))
    return [stage.name for stage in course.stages_named(names) if stage.name in graded]


def _boards(course: Course, asked: list[str]) -> list[Leaderboard]:
    return list(
        load_leaderboards(course, [course.stage(name) for name in asked] or course.graded_stages)
    )


def _finish(gradings: ResultCache, asked: list[str], boards: list[Leaderboard]) -> GradingRun:
    course, book, progress = gradings.course, gradings.book, gradings.progress
    wanted = _wanted(course, book, asked)
    outdated = {
        rival.submission.work
        for (stage, code), found in wanted.items()
        if book.blobs.graded_under(stage, code) not in (None, "", gradings.prints[stage])
        for rival, _ in found
    }
    if outdated and not gradings.force:  # what is read in a file depends on the course too
        read_all(gradings, outdated)
        wanted = _wanted(course, book, asked)
    gradings.grade(wanted, {key: _former_keys(*found[0]) for key, found in wanted.items()})
    gradings.measure(boards, wanted)
    migrate_digests(book, course)
    progress("Writing reports", 0, 1)
    report = write_reports(course, book, after_grading=True)
    book.set_fact("deadlines", deadlines_digest(course))
    progress("Writing reports", 1, 1)
    return GradingRun(report, len(wanted.keys() & gradings.new), len(wanted.keys() - gradings.new))


def _wanted(course: Course, book: Gradebook, asked: list[str]) -> CountingPrograms:
    people = book.people()
    return Scorer(course, book.records(), people, book.blobs).counting(people, asked)


def _former_keys(attempt: Attempt, standing: Contenders) -> list[str]:
    """Return the other keys that the same code has had, in this hand-in or an earlier one."""
    same = [c for one in standing.submissions for c in one.copies if c.code == attempt.copy.code]
    return [key for copy in reversed(same) for key in (copy.program, *copy.former_keys)]


def _note_unfinished(book: Gradebook, path: Path, is_running: bool) -> None:
    """Until a download is stored, an export would be of the work before it."""
    with book.writing():
        others = [p for p in book.fact("unfinished", []) if p and p != str(path.resolve())]
        book.set_fact("unfinished", [*others, str(path.resolve())] if is_running else others)


def _holds_results(folder: Path) -> bool:
    try:
        return all((folder / name).is_file() for name in (GRADEBOOK_FILE, RESULTS_FILE))
    except OSError:  # reported when the folder is listed
        return False


def _refuse_other_folder(path: Path, out: Path) -> None:
    if out.resolve() == path.resolve():
        raise GuesskitError("--out is the submissions' own folder. Choose another.")
    for name in ("index.html", "feedback", GRADES_FILE, RESULTS_FILE, TERM_FILE):
        if (out / name).exists() and not (out / GRADEBOOK_FILE).exists():
            raise GuesskitError(
                f"{out / name} exists, without a {GRADEBOOK_FILE}, and would be overwritten. "
                "Choose another --out folder."
            )
