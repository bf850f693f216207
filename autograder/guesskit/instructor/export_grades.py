"""`guesskit export canvas|moodle|blackboard|d2l` puts the grades into the LMS's own file.

That file says more than its names: which assignment it is for, and whether there is newer work.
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
from guesskit.gradebook.scoring.reported import reported_scores
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.scoring.term_total import (
    Grade,
    Grades,
    TotalFormula,
    assigned_stages,
    sum_formula,
    term_formula,
)
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.records import ListingRow, Person, RosterStatus
from guesskit.gradebook.storage.store import Gradebook, Records
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.integrations.systems import LMSS, lms_named
from guesskit.reports.exports.feedback_files import summary_lines
from guesskit.reports.exports.lms_upload import (
    FilledUpload,
    UploadOptions,
    fill_upload,
    upload_format,
)
from guesskit.reports.exports.score_files import GRADES_FILE, RESULTS_FILE, TERM_FILE, write_report
from guesskit.reports.totals import assignment_grades, grades_of, rule_line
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
) -> tuple[Path, FilledUpload]:
    lms = lms_named(system)
    assert lms, "there is a command only for each LMS that is listed"
    with open_folder(results) as book:
        refuse_unfinished(book)
        has_course = total or course_folder or recorded_course(book)
        course, records = (
            load_graded_course(book, course_folder) if has_course else None,
            book.records(),
        )
        is_term = total and not stages
        stages = choose_stages_to_export(course, records, stages, None if total else _OR_A_SUM)
        roster = read_roster(gradebook, LMSS)
        upload_format(roster, lms)
        people = _with_members(records, roster, stages, _one_assignment(course, stages))
        if course:
            grades = _scored(course, book, records, roster, people, stages)
        else:
            grades = _reported(book, people)
    if course and is_term:
        so_far = assigned_stages(course, records.downloads.values(), grades)
        graded = {grade.stage for own in grades.values() for grade in own}
        stages = _with_work(course, so_far, graded) or stages
    rule = sum_formula(course, stages) if course else TotalFormula({})
    known = (g for own in grades.values() for g in own if g.stage in stages)
    rule = replace(rule, points=rule.points | {g.stage: g.max_score for g in known if g.max_score})
    if course and total:
        rule = term_formula(course, rule)
    filled = fill_upload(
        roster, UploadOptions(lms, rule, column, scale, provisional), people, grades
    )
    filled.notes += [rule_line(course, rule)] if course and total else []
    filled.notes += [] if course else [_UNCHECKED]
    suffix = ".csv" if roster.sheet.is_workbook else gradebook.suffix or ".csv"
    out = out or results / f"{system.lower()}-upload{suffix}"
    ours = (results / name for name in (GRADEBOOK_FILE, RESULTS_FILE, GRADES_FILE, TERM_FILE))
    if out.resolve() in [path.resolve() for path in (gradebook, *ours)]:
        raise GuesskitError(f"{out} would be overwritten. Give --out another file.")
    write_report(out, [filled.data])
    return out, filled


def choose_stages_to_export(
    course: Course | None, records: Records, chosen: list[str] | None, advice: str | None
) -> list[str]:
    """Return the stages that `--stage` names, or else those of the only assignment.

    With no `advice` on how to choose among several, return them all.
    """
    works = {(h.row, e.stage) for h in records.hand_ins.values() for e in records.readings[h.work]}
    counts = Counter(stage for _, stage in works if stage)
    counts.update({d.stage: 0 for d in records.decisions.values() if d.kind == "score"})
    graded = [s.name for s in course.graded_stages if s.name in counts] if course else [*counts]
    if not graded:
        raise GuesskitError("Nothing could be graded, so there is nothing to export.")
    assignments = {name: [name] for name in graded}
    if course:
        found = (course.assignment_of(course.stage(name)) for name in graded)
        assignments = {one.name: course.handed_in_with(one.stages[0]) for one in found}
    if not chosen and advice is None:
        return graded
    if not chosen and len(assignments) > 1:
        listed = ", ".join(f"{n} ({max(counts[s] for s in own)})" for n, own in assignments.items())
        raise GuesskitError(
            f"The results hold several assignments: {listed}. Choose with --stage{advice}."
        )
    meanings = {name: [name] for name in graded} | assignments
    for name in chosen or []:
        if name not in meanings:
            raise GuesskitError(unknown_name("graded stage", name, list(meanings)))
    stages = [stage for name in chosen or assignments for stage in meanings[name]]
    return _with_work(course, list(dict.fromkeys(stages)), graded)


def _with_work(course: Course | None, stages: list[str], graded: Collection[str]) -> list[str]:
    """Refuse a part that nobody has work for, since the whole class would score 0 on it."""
    for stage in stages:
        if course and stage not in graded:
            assignment = course.assignment_of(course.stage(stage)).name
            raise GuesskitError(
                f"Nobody has work for `{stage}`, which is a part of `{assignment}`. Grade its "
                "download first, or name the other parts with --stage."
            )
    return stages


def _one_assignment(course: Course | None, stages: list[str]) -> list[str]:
    """Return all the parts of the stages' assignment, or none if they are of several."""
    parts = course.handed_in_with(stages[0]) if course else stages[:1]
    return parts if set(stages) <= set(parts) else []


def _scored(
    course: Course,
    book: Gradebook,
    records: Records,
    roster: Roster,
    people: list[Person],
    stages: list[str],
) -> Grades:
    scorer = Scorer(course, records, people, book.blobs)
    cards = [scorer.score(person) for person in people]
    refuse_outdated(course, book, cards, stages)
    grades = dict(grades_of(cards))
    has_comments = "comments" in roster.columns and _one_assignment(course, stages)
    week = course.handed_in_with(records.listings[UPLOAD].assignment or "")
    for card in cards:
        own = grades[card.person.key]
        if has_comments:
            lines = tuple(_comment(course, card, stages))
            own = [replace(grade, feedback=lines) for grade in own]
        if set(week) & set(stages) and _has_news(records, card, week):
            own = [replace(g, waiting=format_note("news")) if g.stage in week else g for g in own]
        grades[card.person.key] = own
    return grades


def _comment(course: Course, card: StudentScores, stages: list[str]) -> Iterator[str]:
    grade = assignment_grades(course, card).get(stages[0])
    if grade and set(stages) == set(course.handed_in_with(stages[0])):
        yield from grade.lines()
    for scored in card.stages:
        if scored.result.stage in stages and not scored.result.excused:
            title = course.stage(scored.stage).title
            yield from summary_lines(title, scored.for_student(), is_part=bool(grade))


def _reported(book: Gradebook, people: list[Person]) -> Grades:
    reported = book.reported()
    grades: dict[str, list[Grade]] = {person.key: [] for person in people}
    for person in people:
        for stage, last in {
            score.stage: score for score in reported_scores(person, reported)
        }.items():
            waiting = "It waits for a person." if last.state == "held" else ""
            grade = Grade(stage, last.score, last.max_score or None, waiting)
            if last.state != "gone":
                grades[person.key].append(replace(grade, excused=last.state == "excused"))
    return grades


def _with_members(
    records: Records, roster: Roster, stages: list[str], parts: list[str]
) -> list[Person]:
    """Work out who is who, using the LMS's file as an extra roster that is not stored.

    If the `stages` are all of one assignment, `parts` has that assignment's parts.
    """
    listing = roster_listing(roster, _assignment(records, roster, stages, parts))
    records.listings[UPLOAD] = listing
    records.listed.update(
        {-m.row.line: ListingRow(UPLOAD, m.student, m.status) for m in roster.members}
    )
    return identify_people(records.listings, records.listed, records.downloads.values())


def _assignment(
    records: Records, roster: Roster, stages: list[str], parts: list[str]
) -> str | None:
    downloads = (d for d in records.downloads.values() if d.stages.keys() & stages)
    weeks = {records.listings[download.listing].assignment for download in downloads}
    if known := _with_these_ids(records, roster):
        if parts and weeks.isdisjoint(known):
            message = f"this is the file of `{min(known)}`, not of `{stages[0]}`."
            raise error_at(roster.sheet.path, None, message)
        weeks = weeks & known or {*known}
    if own := [part for part in parts if part in weeks]:
        return own[-1]
    return weeks.pop() if len(weeks) == 1 else None


def _with_these_ids(records: Records, roster: Roster) -> set[str]:
    """The assignments that most of its rows are known from, where ids hold for one only."""
    if not (kind := roster_listing(roster, None).scoped):
        return set()
    rows = {(member.student.ids.get(kind), member.student.name) for member in roster.members}
    found = {
        (records.listings[one.listing].assignment, row)
        for one in records.listed.values()
        if (row := (one.student.ids.get(kind), one.student.name)) in rows
    }
    counts = Counter(week for week, _ in found)
    return {week for week, count in counts.items() if week and 2 * count > len(rows)}


def _has_news(records: Records, card: StudentScores, parts: Collection[str]) -> bool:
    """Whether it shows a later hand-in than any roster that was graded, or a later deadline."""
    kind = records.listings[UPLOAD].scoped
    rows = [records.listed[row] for row in card.person.rows if row in records.listed]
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
    is_late = any(scored.result.late_days for scored in card.stages if scored.stage in parts)
    deadlines = {text for old in known for text in (old.extended, old.due)}
    return is_late and bool({fresh.status.extended, fresh.status.due} - deadlines - {""})
