"""`guesskit export canvas|moodle|blackboard|d2l` puts the grades into the LMS's own file.

That file may also show which assignment it is for, and whether the LMS has newer work.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course.model import Course, unknown_name
from guesskit.gradebook.outdated import recorded_course, refuse_outdated, refuse_unfinished
from guesskit.gradebook.people.linking import UPLOAD, identify_people
from guesskit.gradebook.people.roster import Roster, read_roster, roster_listing
from guesskit.gradebook.scoring import term_total
from guesskit.gradebook.scoring.reported import reported_scores
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.scoring.term_total import Grade, Grades, TotalFormula
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.records import ListingRow, Person, RosterStatus
from guesskit.gradebook.storage.store import Gradebook, Records
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.integrations.systems import LMSS, lms_named
from guesskit.reports.exports import lms_upload
from guesskit.reports.exports.feedback_files import summary_lines
from guesskit.reports.exports.score_files import GRADES_FILE, RESULTS_FILE, TERM_FILE, write_report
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
    provisional: bool = False,
    total: bool = False,
    course_folder: Path | None = None,
) -> tuple[Path, lms_upload.FilledUpload]:
    """Write a copy of the LMS's `gradebook` file with one column filled in.

    Return the copy's path, and what was filled in. The keywords are the options of `guesskit
    export`. If the course is gone, the scores that were last reported are used.
    """
    lms, is_term = lms_named(system), total and not stages
    assert lms, "there is a command only for each LMS that is listed"
    with open_folder(results) as book:
        refuse_unfinished(book)
        has_course = total or course_folder or recorded_course(book)
        course = load_graded_course(book, course_folder) if has_course else None
        records = book.records()
        stages = choose_stages_to_export(course, records, stages, None if total else _OR_A_SUM)
        roster = read_roster(gradebook, LMSS)
        lms_upload.upload_format(roster, lms)
        people = _match_roster(course, records, roster, stages)
        if course:
            scorer = Scorer(course, records, people, book.blobs)
            students = [scorer.score(person) for person in people]
            refuse_outdated(course, book, students, stages)
            grades = _current_grades(scorer, students, stages, "comments" in roster.columns)
        else:
            grades = _reported_grades(book, people)
    if course and is_term:
        so_far = term_total.assigned_stages(course, records.downloads.values(), grades)
        _refuse_ungraded(course, so_far, {grade.stage for own in grades.values() for grade in own})
        stages = so_far or stages
    formula = term_total.sum_formula(course, stages) if course else TotalFormula({})
    known = (g for own in grades.values() for g in own if g.stage in stages)
    points = formula.points | {grade.stage: grade.max_score for grade in known if grade.max_score}
    formula, notes = replace(formula, points=points), [] if course else [_UNCHECKED]
    if course and total:
        formula = term_total.term_formula(course, formula)
        notes.append(explain_formula(course, formula))
    options = lms_upload.UploadOptions(lms, formula, column, scale, provisional)
    filled = lms_upload.fill_upload(roster, options, people, grades)
    filled.notes += notes
    suffix = ".csv" if roster.sheet.is_workbook else gradebook.suffix or ".csv"
    out = out or results / f"{system.lower()}-upload{suffix}"
    own_files = (results / name for name in (GRADEBOOK_FILE, RESULTS_FILE, GRADES_FILE, TERM_FILE))
    if out.resolve() in [path.resolve() for path in (gradebook, *own_files)]:
        raise GuesskitError(f"{out} would be overwritten. Give --out another file.")
    write_report(out, [filled.data])
    return out, filled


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
                "download first, or name the other parts with --stage."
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
    return identify_people(records.listings, records.listed, records.downloads.values())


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


def _current_grades(
    scorer: Scorer, students: list[StudentScores], stages: list[str], takes_comments: bool
) -> Grades:
    """Return everyone's grades. One is held if the LMS's file shows that it is out of date."""
    course, records, grades = scorer.course, scorer.records, dict(grades_of(students))
    parts = course.handed_in_with(records.listings[UPLOAD].assignment or "")
    for student in students:
        own = grades[student.person.key]
        if takes_comments and _assignment_parts(course, stages):
            lines = tuple(_comment(course, student, stages))
            own = [replace(grade, feedback=lines) for grade in own]
        if set(parts) & set(stages) and _lms_has_news(records, student, parts):
            own = [replace(g, why_held=format_note("news")) if g.stage in parts else g for g in own]
        grades[student.person.key] = own
    return grades


def _comment(course: Course, student: StudentScores, stages: list[str]) -> Iterator[str]:
    grade = assignment_grades(course, student).get(stages[0])
    if grade and set(stages) == set(course.handed_in_with(stages[0])):
        yield from grade.lines()
    for score in student.stages:
        if score.result.stage in stages and not score.result.excused:
            title = course.stage(score.stage).title
            yield from summary_lines(title, score.for_student(), is_part=bool(grade))


def _lms_has_news(records: Records, student: StudentScores, parts: Collection[str]) -> bool:
    """Return whether the LMS's file shows a newer hand-in, or a new deadline for late work."""
    kind = records.listings[UPLOAD].scoped
    rows = [records.listed[row] for row in student.person.rows if row in records.listed]
    fresh = next((one for one in rows if one.listing == UPLOAD), None)
    if not (fresh and fresh.status and kind):
        return False
    known = [
        one.status or RosterStatus()
        for one in rows
        if (listing := records.listings[one.listing]).is_roster and listing.assignment in parts
        if one is not fresh and one.student.ids.get(kind) == fresh.student.ids.get(kind)
    ]
    if known and (fresh.status.submitted or "") > max(old.submitted or "" for old in known):
        return True
    is_late = any(score.result.late_days for score in student.stages if score.stage in parts)
    deadlines = {text for old in known for text in (old.extended, old.due)}
    return is_late and bool({fresh.status.extended, fresh.status.due} - deadlines - {""})


def _reported_grades(book: Gradebook, people: list[Person]) -> Grades:
    """Return everyone's grades as they were last reported, which needs no course."""
    reported = book.reported()
    grades: dict[str, list[Grade]] = {person.key: [] for person in people}
    for person in people:
        for last in {score.stage: score for score in reported_scores(person, reported)}.values():
            why_held = "It waits for a person." if last.state == "held" else ""
            grade = Grade(last.stage, last.score, last.max_score or None, why_held)
            if last.state != "gone":
                grades[person.key].append(replace(grade, excused=last.state == "excused"))
    return grades
