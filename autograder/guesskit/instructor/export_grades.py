"""`guesskit export canvas|moodle|blackboard|d2l` puts the grades into the LMS's own file.

That file may also show which assignment it is for, and whether the LMS has newer work.
"""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.words import join_names
from guesskit.course.model import Course, unknown_name
from guesskit.gradebook.outdated import recorded_course, refuse_outdated, refuse_unfinished
from guesskit.gradebook.people.linking import UPLOAD, identify_people
from guesskit.gradebook.people.roster import Roster, read_roster, roster_listing
from guesskit.gradebook.scoring import term_total
from guesskit.gradebook.scoring.deadlines import Deadlines, is_same_minute
from guesskit.gradebook.scoring.due_stages import DueStages
from guesskit.gradebook.scoring.reported import reported_scores
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.scoring.term_total import Grade, Grades, TotalFormula
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.records import ListingRow, Person, RosterStatus
from guesskit.gradebook.storage.store import Gradebook, Records
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.intake.times import read_time
from guesskit.integrations.systems import LMSS, lms_named
from guesskit.reports.exports import lms_upload
from guesskit.reports.exports.feedback_files import summary_lines
from guesskit.reports.exports.score_files import GRADES_FILE, RESULTS_FILE, TERM_FILE, write_report
from guesskit.reports.exports.upload_history import WrittenUpload, load_uploads, store_uploads
from guesskit.reports.totals import assignment_grades, explain_formula, grades_of
from guesskit.results.reasons import format_note

_OR_A_SUM = "; repeat it to export their sum, or give --total for the term's"
_UNCHECKED = "The course was not found, so these scores are not checked against it. Give --course."


def export_grades(
    system: str,
    results: Path,
    gradebook: Path,
    *,
    out: Path | None = None,
    column: str | None = None,
    stages: list[str] | None = None,
    scale: bool | None = None,
    cap: bool = False,
    not_uploaded: bool = False,
    provisional: bool = False,
    total: bool = False,
    encoding: str | None = None,
    course_folder: Path | None = None,
) -> tuple[Path, lms_upload.FilledUpload]:
    """Write the rows of the LMS's `gradebook` file whose grade or comment changes.

    Return the new file's path, and what was filled in. The keywords are the options of `guesskit
    export`. If the course is gone, the scores that were last reported are used.
    """
    lms, started = lms_named(system), time.time()
    assert lms, "there is a command only for each LMS that is listed"
    with open_folder(results) as book:
        refuse_unfinished(book)
        has_course = total or course_folder or recorded_course(book)
        course = load_graded_course(book, course_folder) if has_course else None
        records, is_term = book.records(), total and not stages
        stages = choose_stages_to_export(course, records, stages, None if total else _OR_A_SUM)
        roster = read_roster(gradebook, LMSS, encoding=encoding)
        last_listing = max(records.listings, default=0)
        upload = lms_upload.upload_format(roster, lms)
        people = _match_roster(course, records, roster, stages)
        parts = _assignment_parts(course, stages)
        if not (total or column):
            _refuse_other_ids(records, roster, parts)
        if course:
            grades, formula = grades_to_export(course, book, records, people, stages, is_term)
        else:
            grades = _reported_grades(book, people)
            formula = _with_known_points(TotalFormula({}), grades, stages)
        notes = [] if course else [_UNCHECKED]
        notes += _unreleased_notes(course, records, formula) if course else []
        if course and total:
            formula = formula if is_term else term_total.term_formula(course, formula, True)
            notes.append(explain_formula(course, formula))

        uploads, source = load_uploads(book, system), digest(repr(roster.sheet.rows))
        saved = gradebook.stat().st_mtime
        same_source = [one for one in uploads if one.source == source]
        unseen = [one for one in same_source if one.at > saved]
        if not_uploaded:
            uploads, unseen, same_source = [one for one in uploads if one not in unseen], [], []
        work = [] if is_term else stages
        earlier = [one for one in uploads if one.stages == work]
        options = lms_upload.UploadOptions(
            lms, formula, column, scale, provisional, cap, earlier, unseen
        )
        filled = lms_upload.fill_upload(roster, options, people, grades)
        filled.notes += roster.notes + notes
        if filled.outdated and upload.skips_newer_grades:
            raise error_at(gradebook, None, _used_twice(system, filled.outdated))
        if upload.skips_newer_grades:
            filled.notes += _if_copied(system, roster, filled, same_source)
        # Every Moodle worksheet's column has the same heading, so there the heading says nothing.
        if not lms.scoped_id_kind and (note := _note_on_used_column(filled.column, work, uploads)):
            if not column:
                raise error_at(gradebook, None, f"{note} If it is right, give it as --column.")
            filled.notes.append(note)

        suffix = ".csv" if roster.sheet.is_workbook else gradebook.suffix or ".csv"
        out = _checked_path(out or results / f"{system.lower()}-upload{suffix}", results, gradebook)
        write_report(out, [filled.data])
        reopened = [m.student.key for m in roster.members if m.status and m.status.reopened]
        written = WrittenUpload(
            started, source, filled.column, work, filled.rows, reopened, last_listing
        )
        store_uploads(book, system, [*uploads, written])
        _store_deadlines(book, roster, parts)
    return out, filled


def _unreleased_notes(course: Course, records: Records, formula: TotalFormula) -> list[str]:
    unreleased = DueStages(Deadlines(course, []), records).unreleased.intersection(formula.points)
    names = (one.name for one in course.assignments if unreleased.intersection(one.stages))
    return [] if formula.is_term else [format_note("not_released", name=name) for name in names]


def _store_deadlines(book: Gradebook, roster: Roster, parts: list[str]) -> None:
    """Save in the gradebook the deadlines and extensions that the LMS's file shows.

    The file may show an extension that was granted after grading. Feedback must not show a hidden
    case until that has passed too.
    """
    statuses = [member.status for member in roster.members if member.status]
    texts = sorted({text for one in statuses for text in (one.extended, one.due) if text})
    if statuses:
        with suppress(sqlite3.OperationalError), book.writing():  # The folder may be read-only.
            stored = book.meta("exported_deadlines", {})
            book.set_meta("exported_deadlines", stored | dict.fromkeys(parts, texts))


def grades_to_export(
    course: Course,
    book: Gradebook,
    records: Records,
    people: list[Person],
    stages: list[str],
    total: bool = False,
) -> tuple[Grades, TotalFormula]:
    """Return everyone's grades with their comments, and the formula that adds up the `stages`.

    With `total`, the formula is that of the term so far. Raise an error if a score is outdated.
    """
    scorer = Scorer(course, records, people, book.blobs)
    students = [scorer.score(person) for person in people]
    # The server may receive a hand-in at any moment. That holds one grade, not the whole export.
    refuse_outdated(course, book, list(map(_without_new_work, students)), stages)
    grades = dict(current_grades(scorer, students, stages))
    for person in people:
        for stage in _still_extended(scorer, person, stages):
            why, own = format_note("still_extended", stage=stage), grades[person.key]
            grades[person.key] = [replace(g, why_held=why) if g.stage == stage else g for g in own]
    if total:
        so_far = term_total.assigned_stages(course, records.downloads.values(), grades)
        _refuse_ungraded(course, so_far, {grade.stage for own in grades.values() for grade in own})
        stages = so_far or stages
    formula = formula_for(course, grades, stages)
    return grades, term_total.term_formula(course, formula) if total else formula


def _without_new_work(student: StudentScores) -> StudentScores:
    """Leave out the scores that are held because the course server has yet to grade their work."""
    stages = [score for score in student.stages if not (score.is_from_server and score.awaits_run)]
    return replace(student, stages=stages)


def formula_for(course: Course, grades: Grades, stages: list[str]) -> TotalFormula:
    """Return the formula that adds up these stages, each out of what it was graded out of."""
    return _with_known_points(term_total.sum_formula(course, stages), grades, stages)


def _with_known_points(formula: TotalFormula, grades: Grades, stages: list[str]) -> TotalFormula:
    known = (g for own in grades.values() for g in own if g.stage in stages and g.max_score)
    return replace(formula, points=formula.points | {g.stage: g.max_score or 0 for g in known})


def _used_twice(system: str, students: list[str]) -> str:
    return (
        "this file was used for an earlier export, which had other results for "
        f"{join_names(students, limit=3)}. Once that is uploaded, {system} skips their rows in "
        "any older file. Download it again. If you never uploaded that export, add --not-uploaded."
    )


def _if_copied(
    system: str, roster: Roster, filled: lms_upload.FilledUpload, earlier: list[WrittenUpload]
) -> Iterator[str]:
    """Name those whom the LMS skips if this file is a copy of the one that `earlier` came from.

    It is not refused, because a new download has the same content if nothing was uploaded.
    """
    changed = {
        k for one in earlier for k, row in one.rows.items() if row != filled.rows.get(k, row)
    }
    if names := [one.student.label for one in roster.members if one.student.key in changed]:
        yield (
            "This file has the same content as the one for an earlier export, which had other "
            f"results for {join_names(names, limit=3)}. If you uploaded that export, {system} will "
            "skip them in this one. Then download the file again, and repeat this export."
        )


def _note_on_used_column(column: str, work: list[str], uploads: list[WrittenUpload]) -> str:
    """Return a warning if an earlier export filled this column with other grades, or else "".

    `work` lists the stages that are being exported now. It is empty for the term's total.
    """
    for other in (one.stages for one in uploads if one.column == column and one.rows):
        if other != work and set(other).isdisjoint(work):
            what = join_names(other, code=True) if other else "the term's total"
            return (
                f"An earlier export filled `{column}` with the grades for {what}, and this upload "
                "would replace them. If that is the wrong column, export the gradebook again, and "
                "choose another with --column."
            )
    return ""


def _checked_path(out: Path, results: Path, gradebook: Path) -> Path:
    """Return the upload's path. Refuse that of the LMS's file, or of one of the results."""
    own_files = (results / name for name in (GRADEBOOK_FILE, RESULTS_FILE, GRADES_FILE, TERM_FILE))
    if out.resolve() in [path.resolve() for path in (gradebook, *own_files)]:
        raise GuesskitError(f"{out} would be overwritten. Give --out another file.")
    return out


def choose_stages_to_export(
    course: Course | None, records: Records, chosen: list[str] | None, advice: str | None
) -> list[str]:
    """Return the `chosen` stages or assignments as stages, or else those of the only assignment.

    If nothing is chosen and several assignments are graded, raise an error whose message ends with
    `advice`. But if `advice` is None, return every graded stage.
    """
    sent = {
        (h.row, e.stage) for h in records.hand_ins.values() for e in records.entries[h.manifest]
    }
    counts = Counter(stage for _, stage in sent if stage)
    counts.update({d.stage: 0 for d in records.decisions.values() if d.kind == "score"})
    graded = [s.name for s in course.graded_stages if s.name in counts] if course else [*counts]
    if not graded:
        raise GuesskitError("Nothing could be graded, so there is nothing to export.")
    if not chosen and advice is None:
        return graded
    assignments = {name: [name] for name in graded}
    if course:
        found = (course.assignment_of(course.stage(name)) for name in graded)
        assignments = {one.name: course.handed_in_with(one.stages[0]) for one in found}
    if not chosen and len(assignments) > 1:
        listed = ", ".join(f"{n} ({max(counts[s] for s in own)})" for n, own in assignments.items())
        raise GuesskitError(
            f"The results hold several assignments: {listed}. Choose with --stage{advice}."
        )
    meanings = {name: [name] for name in graded} | assignments
    for name in chosen or []:
        if name not in meanings:
            raise GuesskitError(unknown_name("graded stage", name, list(meanings)))
    stages = list(dict.fromkeys(s for name in chosen or assignments for s in meanings[name]))
    if course:
        _refuse_ungraded(course, stages, graded)
    return stages


def _refuse_ungraded(course: Course, stages: list[str], graded: Collection[str]) -> None:
    """Refuse a part that nobody has work for, since the whole class would score 0 on it."""
    for stage in stages:
        if stage not in graded:
            assignment = course.assignment_of(course.stage(stage)).name
            raise GuesskitError(
                f"Nobody has work for `{stage}`, which is a part of `{assignment}`. Grade its "
                "download first, if it has one, or name the other parts with --stage."
            )


def _assignment_parts(course: Course | None, stages: list[str]) -> list[str]:
    """Return all the parts of the stages' assignment, or [] if they are of several assignments."""
    parts = course.handed_in_with(stages[0]) if course else stages[:1]
    return parts if set(stages) <= set(parts) else []


def _match_roster(
    course: Course | None, records: Records, roster: Roster, stages: list[str]
) -> list[Person]:
    """Add the LMS's file to `records` as one more roster, and return who is who with it.

    Raise an error if the file's ids show that it is for another assignment.
    """
    parts = _assignment_parts(course, stages)
    downloads = (d for d in records.downloads.values() if d.stages.keys() & stages)
    assignments = {records.listings[download.listing].assignment for download in downloads}
    if by_ids := _assignments_by_ids(records, roster):
        if parts and assignments.isdisjoint(by_ids):
            message = f"this file is for `{min(by_ids)}`, not for `{stages[0]}`."
            raise error_at(roster.sheet.path, None, message)
        assignments = assignments & by_ids or {*by_ids}
    if own := [part for part in parts if part in assignments]:
        assignments = {own[-1]}
    assignment = assignments.pop() if len(assignments) == 1 else None
    records.listings[UPLOAD] = roster_listing(roster, assignment)
    for member in roster.members:
        records.listed[-member.row.line] = ListingRow(UPLOAD, member.student, member.status)
    stored = records.downloads.values(), records.decisions, records.hand_ins.values()
    return identify_people(records.listings, records.listed, *stored)


def _refuse_other_ids(records: Records, roster: Roster, parts: list[str]) -> None:
    """Raise an error if a Moodle worksheet belongs to another assignment than these `parts`.

    Moodle gives each student a new participant number in each assignment. So the same names with
    other numbers show that it is the wrong worksheet, even if its assignment is not graded yet.
    """
    kind, known = records.listings[UPLOAD].scoped, defaultdict(set)
    for one in records.listed.values():
        is_own = one.listing != UPLOAD and records.listings[one.listing].assignment in parts
        if is_own and one.student.name and kind in one.student.ids:
            known[one.student.name].add(one.student.ids[kind])
    both = [member.student for member in roster.members if member.student.name in known]
    is_same_class = 2 * len(both) > min(len(known), len(roster.members))
    if is_same_class and not any(one.ids.get(kind) in known[one.name] for one in both):
        message = (
            f"this file is not for `{parts[0]}`, because its students have other participant "
            "numbers there. To put the grades into this other assignment anyway, name its column "
            "for grades with --column."
        )
        raise error_at(roster.sheet.path, None, message)


def _assignments_by_ids(records: Records, roster: Roster) -> set[str]:
    """Return the graded assignments in which most of this roster's ids and names appear.

    This sent only for an LMS, such as Moodle, that gives students new ids in each assignment.
    """
    if not (kind := roster_listing(roster, None).scoped):
        return set()
    rows = {(member.student.ids.get(kind), member.student.name) for member in roster.members}
    found = {
        (records.listings[one.listing].assignment, row)
        for one in records.listed.values()
        if (row := (one.student.ids.get(kind), one.student.name)) in rows
    }
    counts = Counter(assignment for assignment, _ in found)
    return {name for name, count in counts.items() if name and 2 * count > len(rows)}


def current_grades(scorer: Scorer, students: list[StudentScores], stages: list[str]) -> Grades:
    """Return everyone's grades. One is held if the LMS's file shows that it is out of date."""
    course, records, grades = scorer.course, scorer.records, dict(grades_of(students))
    upload = records.listings.get(UPLOAD)
    parts = course.handed_in_with(upload.assignment or "") if upload else []
    newer_data = _with_newer_lms_data(scorer, students, parts) if set(parts) & set(stages) else {}
    for student in students:
        own = grades[student.person.key]
        if _assignment_parts(course, stages):
            lines = tuple(_comment(course, student, stages))
            own = [replace(grade, feedback=lines) for grade in own]
        if why := newer_data.get(student.person.key):
            own = [replace(g, why_held=format_note(why)) if g.stage in parts else g for g in own]
        grades[student.person.key] = own
    return grades


def _still_extended(scorer: Scorer, person: Person, stages: list[str]) -> list[str]:
    """Return the released stages for which the course server still takes this student's work."""
    released = scorer.due_stages.on_server.intersection(stages, scorer.stages_closed_by_hand)
    return [s for s in released if not scorer.is_released(person, [s], datetime.now(UTC))]


def _comment(course: Course, student: StudentScores, stages: list[str]) -> Iterator[str]:
    grade = assignment_grades(course, student).get(stages[0])
    if grade and set(stages) == set(course.handed_in_with(stages[0])):
        yield from grade.lines()
    for score in student.stages:
        if score.result.stage in stages and not score.result.excused:
            title = course.stage(score.stage).title
            yield from summary_lines(title, score.for_student(), is_part=bool(grade))


def _with_newer_lms_data(
    scorer: Scorer, students: list[StudentScores], parts: list[str]
) -> dict[str, str]:
    """Find the students for whom the LMS's file shows a newer hand-in or a new deadline.

    A new deadline matters only for late work. Return the code of the note that explains each case,
    by the student's key.
    """
    statuses = [(one, *pair) for one in students if (pair := _statuses(scorer, one, parts))]
    shift = _change_of_zone([(fresh, known[-1]) for _, fresh, known in statuses if known])

    def unshifted(text: str | None) -> datetime | str | None:
        return moment - shift if (moment := read_time(text or "")) else text

    found = {}
    for student, fresh, known in statuses:
        late = [s for s in student.stages if s.stage in parts and s.result.late_days]
        handed_in = datetime.fromisoformat(fresh.submitted) - shift if fresh.submitted else None
        last = max((old.submitted or "" for old in known), default=None)
        if handed_in and last is not None and handed_in.isoformat() > last:
            found[student.person.key] = "news"
        elif late and all(score.is_from_server for score in late):
            if _gives_more_time(scorer, student.person, late[0].stage, fresh):
                found[student.person.key] = "lms_extension"
        elif late:
            old = {read_time(text) or text for one in known for text in (one.extended, one.due)}
            if {unshifted(text) for text in (fresh.extended, fresh.due) if text} - old:
                found[student.person.key] = "news"
    return found


def _gives_more_time(scorer: Scorer, person: Person, stage: str, status: RosterStatus) -> bool:
    """Return whether the LMS's deadline for a student is later than ours, or cannot be read."""
    ours, theirs = scorer.deadlines_of(person)[stage].due, scorer.deadlines.lms_deadline(status)
    if not (ours and theirs):
        return bool(status.extended or status.due)
    return theirs > ours and not is_same_minute(ours, theirs)


def _statuses(
    scorer: Scorer, student: StudentScores, parts: Collection[str]
) -> tuple[RosterStatus, list[RosterStatus]] | None:
    """Return a student's status in the LMS's file, and those in the rosters that were graded."""
    records = scorer.records
    kind = records.listings[UPLOAD].scoped
    rows = [records.listed[row] for row in sorted(student.person.rows) if row in records.listed]
    fresh = next((one for one in rows if one.listing == UPLOAD), None)
    if not (fresh and fresh.status and kind):
        return None
    graded = [
        one
        for one in rows
        if (listing := records.listings[one.listing]).is_roster and listing.assignment in parts
        if one is not fresh
    ]
    if graded and (last := graded[-1].status) and last.pulled:
        return fresh.status, [_as_on_worksheet(scorer, student.person, parts, last)]
    own = (one for one in graded if one.student.ids.get(kind) == fresh.student.ids.get(kind))
    return fresh.status, [one.status or RosterStatus() for one in own]


def _as_on_worksheet(
    scorer: Scorer, person: Person, parts: Collection[str], pulled: RosterStatus
) -> RosterStatus:
    """Return what a worksheet in the course's zone would have said at the time of the last pull."""

    def on_clock(text: str | None) -> str:
        time = scorer.deadlines.in_zone(datetime.fromisoformat(text)) if text else None
        return f"{time:%Y-%m-%dT%H:%M}:00" if time else ""

    sent = (s for s in scorer.submissions.sent(person) if s.listing.assignment in parts)
    times = (on_clock(copy.submitted) for one in sent for copy in one.copies)
    due, class_due = on_clock(pulled.due), on_clock(pulled.class_due)
    return RosterStatus(submitted=max(times, default=None), extended=due, due=class_due)


def _change_of_zone(pairs: list[tuple[RosterStatus, RosterStatus]]) -> timedelta:
    """Return how far the clock of the new statuses is ahead of that of the old ones.

    Each teacher's worksheet is in the zone of their own profile. If most of the times, and at least
    three, have moved by the same quarter hours, then the zone has changed and the work has not.
    """
    times = {(new.submitted, old.submitted) for new, old in pairs}
    read = [[datetime.fromisoformat(t) for t in pair if t] for pair in times if all(pair)]
    moves = Counter(new.replace(tzinfo=None) - old.replace(tzinfo=None) for new, old in read)
    for move, count in moves.most_common(1):
        is_zone = abs(move) < timedelta(days=1) and not move % timedelta(minutes=15)
        if is_zone and count >= 3 and 2 * count > len(read):
            return move
    return timedelta()


def _reported_grades(book: Gradebook, people: list[Person]) -> Grades:
    """Return everyone's grades as they were last reported, which needs no course."""
    reported = book.reported()
    grades: dict[str, list[Grade]] = {person.key: [] for person in people}
    for person in people:
        for last in {score.stage: score for score in reported_scores(person, reported)}.values():
            why_held = "It waits for a person." if last.state == "held" else ""
            if is_untimed := last.state == "untimed":
                why_held = format_note("not_exported_untimed", stage=last.stage)
            most = last.max_score or None
            grade = Grade(last.stage, last.score, most, why_held, is_untimed=is_untimed)
            if last.state != "gone":
                grades[person.key].append(replace(grade, excused=last.state == "excused"))
    return grades
