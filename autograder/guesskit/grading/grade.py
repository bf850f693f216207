"""`guesskit grade`: from a download to the reports, by way of the gradebook."""

import base64
from dataclasses import dataclass
from pathlib import Path

from guesskit.checking.leaderboard import boards_of
from guesskit.course.model import Course, unknown
from guesskit.errors import GuesskitError
from guesskit.gradebook import downloads
from guesskit.gradebook.entries import Entry
from guesskit.gradebook.late import Deadlines
from guesskit.gradebook.matching import Matches, match
from guesskit.gradebook.roster import Roster, read_roster
from guesskit.gradebook.store import GRADEBOOK_FILE, Gradebook, open_gradebook
from guesskit.gradebook.students import Student
from guesskit.grading import entries as intake
from guesskit.grading.gradings import Gradings, Progress
from guesskit.grading.leaderboard import measure_all
from guesskit.grading.publish import publish
from guesskit.intake.download import open_download
from guesskit.integrations.systems import LAYOUTS, LMSS, lms_named
from guesskit.reports.changes import changed_scores
from guesskit.reports.class_report import ClassReport
from guesskit.reports.files import GRADES_FILE, RESULTS_FILE


@dataclass(frozen=True)
class Run:
    report: ClassReport
    system: str  # the layout that the download turned out to have
    graded: int  # distinct pieces of code that were run
    reused: int  # and those whose results were already there
    changed: list[str]  # a line for each final score of the last run that no longer stands


def grade(
    course: Course,
    path: Path,
    out: Path,
    *,
    stage: str | None = None,
    roster: Path | None = None,
    workers: int | None = None,
    made_up: bool = False,
    leaderboard: bool = False,
    progress: Progress = lambda *_: None,
) -> Run:
    """Grade what is at `path`, and write the gradebook and the reports to `out`."""
    if stage and stage not in (names := [s.name for s in course.graded_stages]):
        raise GuesskitError(unknown("graded stage", stage, names))
    chosen = [course.stage(stage)] if stage else course.graded_stages
    boards = boards_of(course, chosen) if leaderboard else []
    _refuse_other_folder(path, out)
    listed = read_roster(roster, LMSS) if roster else None
    ours = {p.resolve() for p in (out, roster) if p}

    def skip(inside: Path) -> bool:
        is_ours = inside.name in {p.name for p in ours} and inside.resolve() in ours
        return is_ours or _holds_results(inside)

    with (
        open_download(course, path, LAYOUTS, skip) as download,
        open_gradebook(out, create=True) as book,
    ):
        students = intake.students_in(download)
        listed, notices = _roster_to_use(book, listed, students)
        matches = match(students, listed) if listed else Matches()
        gradings = Gradings(course, book, path, workers, progress)
        reader = intake.Intake(course, book, download, _source(path), gradings.play)
        entries = _read_all(reader, gradings, students, matches, stage, progress)
        entries = downloads.with_main_stage(entries, from_lms=bool(lms_named(download.system)))
        kept = downloads.merged(book.entries(), entries, stage)
        if earlier := sum(entry.source != _source(path) for entry in kept):
            notices.append(f"Results from other downloads are kept in this folder: {earlier:,}.")
        book.set_entries(kept)
        book.put_students(intake.with_roster(s, matches.members.get(s.key, [])) for s in students)
        _note_roster(book, listed, matches, entries, kept)
        Deadlines(course, list(book.students().values()))  # refuses an unclear extension early
        book.set_fact("notices", notices)
        book.set_fact("course", str(course.folder))
        book.set_fact("made_up", made_up)
        book.set_fact("state", "read")
        book.commit()
        standing = [e for e in downloads.standing(kept) if e.stage in {s.name for s in chosen}]
        wanted = {(e.stage, c.key) for e in standing for c in e.candidates if e.stage}
        gradings.grade(wanted)
        graded, reused = len(wanted & gradings.new), len(wanted - gradings.new)
        measure_all(course, book, boards, workers, progress)
        progress("Writing reports", 0, 1)
        before = book.grades()
        report = publish(course, book)
        changed = changed_scores(before, book.grades(), book.students())
        progress("Writing reports", 1, 1)
    return Run(report, download.system, graded, reused, changed)


def _source(path: Path) -> str:
    return str(path.resolve())


def _holds_results(folder: Path) -> bool:
    try:
        return all((folder / name).is_file() for name in (GRADEBOOK_FILE, RESULTS_FILE))
    except OSError:  # reported when the folder is listed
        return False


def _refuse_other_folder(path: Path, out: Path) -> None:
    if out.resolve() == path.resolve():
        raise GuesskitError("--out is the submissions' own folder. Choose another.")
    for name in ("index.html", "feedback", GRADES_FILE, RESULTS_FILE):
        if (out / name).exists() and not (out / GRADEBOOK_FILE).exists():
            raise GuesskitError(
                f"{out / name} exists, without a {GRADEBOOK_FILE}, and would be overwritten. "
                "Choose another --out folder."
            )


def _roster_to_use(
    book: Gradebook, given: Roster | None, students: list[Student]
) -> tuple[Roster | None, list[str]]:
    """The roster is remembered: its times and ids must not vanish when the option is left off."""
    if given:
        book.set_fact("roster", [given.sheet.path.name, base64.b64encode(given.data).decode()])
        return given, []
    if stored := book.fact("roster"):
        roster = read_roster(Path(stored[0]), LMSS, base64.b64decode(stored[1]))
        if match(students, roster).members:
            return roster, [f"The roster is {stored[0]}, as it was given to an earlier run."]
    return None, []


def _note_roster(
    book: Gradebook, roster: Roster | None, matches: Matches, new: list[Entry], kept: list[Entry]
) -> None:
    """Who is missing, and which files match nobody."""
    missing = []
    if roster:
        known, stages = book.students(), {entry.meant_for for entry in new}
        others = {e.student for e in kept if e.meant_for in stages} - {e.student for e in new}
        present = matches.lines() | matches.in_doubt
        present |= match([known[key] for key in sorted(others)], roster).lines()
        missing = [member.student for member in roster.members if member.row.line not in present]
        with_work = {entry.student for entry in kept}
        book.put_students(student for student in missing if student.key not in with_work)
    book.set_fact("missing", [[student.key, student.name] for student in missing])
    unmatched = [entry for entry in new if entry.student in matches.unmatched]
    lines = (f"{entry.file}: {matches.unmatched[entry.student]}" for entry in unmatched)
    book.set_fact("unmatched", list(dict.fromkeys(lines)))


def _read_all(
    reader: intake.Intake,
    gradings: Gradings,
    students: list[Student],
    matches: Matches,
    stage: str | None,
    progress: Progress,
) -> list[Entry]:
    """A file whose stage shows only when it is played is read again once it has been."""
    found: dict[str, list[Entry]] = {}
    while waiting := [student.key for student in students if student.key not in found]:
        gradings.unplayed.clear()
        for done, student in enumerate(waiting, start=1):
            asked = len(gradings.unplayed)
            entries = reader.entries(student, matches, stage)
            if len(gradings.unplayed) == asked:
                found[student] = entries
            progress("Reading", done, len(waiting))
        gradings.grade(gradings.unplayed)
    return [entry for student in students for entry in found[student.key]]
