"""`guesskit export canvas|moodle|blackboard|d2l`: the grades, in the LMS's own file."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from guesskit.course.model import Course, unknown
from guesskit.errors import GuesskitError
from guesskit.gradebook.database import GRADEBOOK_FILE
from guesskit.gradebook.people import UPLOAD
from guesskit.gradebook.recorded_course import recorded_course, refuse_outdated, refuse_unfinished
from guesskit.gradebook.reported import story
from guesskit.gradebook.roster import Roster, read_roster
from guesskit.gradebook.scores import Scorer
from guesskit.gradebook.store import Gradebook, Records
from guesskit.gradebook.students import Person
from guesskit.gradebook.term import Grade, Grades, Rule, assigned, term_rule
from guesskit.grading.folder import course_of, open_folder
from guesskit.grading.upload_file import has_news, with_members
from guesskit.integrations.systems import LMSS, lms_named
from guesskit.reports.feedback_text import summary_lines
from guesskit.reports.files import GRADES_FILE, RESULTS_FILE, TERM_FILE, write_report
from guesskit.reports.lms import Filled, Wanted, fill, upload_format
from guesskit.reports.term import grades_of, rule_line
from guesskit.results.reasons import note

_OR_A_SUM = "; repeat it to export their sum, or give --total for the term's"
_UNCHECKED = "The course was not found, so these scores are not checked against it. Give --course."


def export(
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
) -> tuple[Path, Filled]:
    lms = lms_named(system)
    assert lms, "there is a command only for each LMS that is listed"
    with open_folder(results) as book:
        refuse_unfinished(book)
        has_course = total or course_folder or recorded_course(book)
        course, records = course_of(book, course_folder) if has_course else None, book.records()
        is_term, stages = (
            total and not stages,
            chosen_stages(course, records, stages, None if total else _OR_A_SUM),
        )
        roster = read_roster(gradebook, LMSS)
        upload_format(roster, lms)
        people = with_members(records, roster, stages)
        grades = (
            _scored(course, book, records, roster, people, stages)
            if course
            else _reported(book, people)
        )
    if course and is_term:
        stages = assigned(course, records.downloads.values(), grades) or stages
    points = {name: course.stage(name).points for name in stages} if course else {}
    points |= {
        g.stage: g.max_score
        for own in grades.values()
        for g in own
        if g.stage in stages and g.max_score
    }
    rule = term_rule(course, points) if course and total else Rule(points)
    filled = fill(roster, Wanted(lms, rule, column, scale, provisional), people, grades)
    filled.notes += [rule_line(course, rule)] if course and total else []
    filled.notes += [] if course else [_UNCHECKED]
    suffix = ".csv" if roster.sheet.is_workbook else gradebook.suffix or ".csv"
    out = out or results / f"{system.lower()}-upload{suffix}"
    ours = (results / name for name in (GRADEBOOK_FILE, RESULTS_FILE, GRADES_FILE, TERM_FILE))
    if out.resolve() in [path.resolve() for path in (gradebook, *ours)]:
        raise GuesskitError(f"{out} would be overwritten. Give --out another file.")
    write_report(out, [filled.data])
    return out, filled


def chosen_stages(
    course: Course | None, records: Records, chosen: list[str] | None, advice: str | None
) -> list[str]:
    """Without a choice, the only one. With no `advice` on how to choose, all of them."""
    works = {(h.row, e.stage) for h in records.hand_ins.values() for e in records.readings[h.work]}
    counts = Counter(stage for _, stage in works if stage)
    counts.update({d.stage: 0 for d in records.decisions.values() if d.kind == "score"})
    graded = [s.name for s in course.graded_stages if s.name in counts] if course else [*counts]
    if not graded:
        raise GuesskitError("Nothing could be graded, so there is nothing to export.")
    for name in chosen or []:
        if name not in graded:
            raise GuesskitError(unknown("graded stage", name, graded))
    if not chosen and advice is not None and len(graded) > 1:
        listed = ", ".join(f"{name} ({counts[name]})" for name in graded)
        raise GuesskitError(
            f"The results hold several stages: {listed}. Choose with --stage{advice}."
        )
    return list(dict.fromkeys(chosen or graded))


def _scored(
    course: Course,
    book: Gradebook,
    records: Records,
    roster: Roster,
    people: list[Person],
    stages: list[str],
) -> Grades:
    scorer = Scorer(course, records, people, book.contents)
    cards = [scorer.card(person) for person in people]
    refuse_outdated(course, book, cards, stages)
    grades = dict(grades_of(cards))
    for card in cards if "comments" in roster.columns and len(stages) == 1 else ():
        title = course.stage(stages[0]).title
        for result in (s.for_student() for s in card.scored if s.result.stage == stages[0]):
            lines = tuple(summary_lines(title, result))
            grades[card.person.key] = [replace(g, feedback=lines) for g in grades[card.person.key]]
    for key in (card.person.key for card in cards if has_news(records, card, stages)):
        week = records.listings[UPLOAD].assignment
        grades[key] = [
            replace(g, waiting=note("news")) if g.stage == week else g for g in grades[key]
        ]
    return grades


def _reported(book: Gradebook, people: list[Person]) -> Grades:
    reported = book.reported()
    return {
        person.key: [
            Grade(
                stage,
                last.score,
                last.max_score or None,
                "It waits for a person." * (last.state == "held"),
                excused=last.state == "excused",
            )
            for stage, last in {score.stage: score for score in story(person, reported)}.items()
            if last.state != "gone"
        ]
        for person in people
    }
