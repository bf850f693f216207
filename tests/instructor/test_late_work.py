"""Lateness is charged by the true deadline, and nothing waives it without a word."""

import csv
import shutil
from dataclasses import replace
from datetime import UTC, timedelta

import pytest

from commands import run_here
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.people.roster import read_roster
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.records import RosterStatus
from guesskit.instructor import grade_class
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.folder import open_folder
from guesskit.web.marking.issues import find_issues, resolutions_of
from instructor.weeks import (
    LATE,
    canvas_book,
    due,
    handed_in,
    moodle_file,
    moodle_time,
    table,
    work,
    worksheet,
)

pytestmark = pytest.mark.slow

BOOK = canvas_book([["Ann Sample", 11, 1], ["Bo Example", 12, 2]])
HOUR = 3600


def scorer_and_people(desk):
    with open_folder(desk.out) as book:
        people = book.people()
        yield Scorer(desk.course, book.records(), people, book.blobs), people


def buttons(desk, week=1):
    """Return what the marking app offers for the first student's issues."""
    for scorer, people in scorer_and_people(desk):
        scores, stage = scorer.score(people[0]), f"week{week}"
    return [r.label for i in find_issues(scores, stage) for r in resolutions_of(i, scores, stage)]


def test_only_late_days_settle_work_that_is_marked_late(desk, capsys):
    desk.grade({"sampleann_LATE_11_1_a.py": work(1, 5), "examplebo_12_2_a.py": work(1, 5)})
    desk.adjust("11", accept=True)
    assert "--late-days N" in capsys.readouterr().out
    desk.adjust("11", exercise="lab_1", score=8)
    assert desk.scores() == {"sampleann": "marked_late", "examplebo": 10}
    assert buttons(desk) == ["It was on time", "1 day late", "2 days late"]
    desk.adjust("11", late_days=2)
    assert desk.scores()["sampleann"] == 6.4
    desk.adjust("11", score=7)
    assert "no late penalty is taken off" in capsys.readouterr().out


def test_late_days_do_not_pass_to_later_work_when_it_is_accepted(desk):
    desk.grade({"sampleann_LATE_11_1_a.py": work(1, 2)})
    desk.adjust("11", late_days=0)
    desk.grade({"sampleann_LATE_11_2_a.py": work(1, 5)})
    desk.adjust("11", accept=True)
    assert desk.scores() == {"sampleann": "late_days_outdated"}
    desk.adjust("11", late_days=3)
    assert desk.scores() == {"sampleann": 7}


def test_late_days_are_asked_again_after_an_extension(desk):
    desk.grade({"sampleann_LATE_11_1_a.py": work(1, 5), "examplebo_LATE_12_2_a.py": work(1, 5)})
    desk.adjust("11", late_days=2)
    desk.adjust("12", late_days=0)
    later = (f"{{student: '{n}', stage: week1, due: {due(1) + timedelta(1)}}}" for n in (11, 12))
    desk.set_course(f"late: {{percent_per_day: 10}}\nextensions: [{', '.join(later)}]\n")
    desk.regrade()
    desk.adjust("11", accept=True)
    assert desk.scores() == {"sampleann": "deadline_moved", "examplebo": 10}
    desk.adjust("11", late_days=1)
    assert desk.scores()["sampleann"] == 9


def test_accepting_work_that_came_with_the_next_week_does_not_make_it_on_time(desk):
    desk.grade({"examplebo_12_1_a.py": work(1, 5)})
    others = {"examplebo_12_2_a.py": work(2, 5), "fictiefcy_13_3_a.py": work(2, 4)}
    desk.grade({"sampleann_11_4_a.py": work(1, 5), **others}, name="week2.zip")
    desk.adjust("11", accept=True)
    assert desk.scores()["sampleann"] == "no_time"


def test_accepting_spends_no_free_days_that_earlier_work_may_need(desk):
    desk.set_course("late: {percent_per_day: 10, free_days: 1}\n")
    for week in (1, 2):
        desk.grade({f"sampleann_LATE_11_{week}_a.py": work(week, 5)})
    desk.adjust("11", stage="week2", late_days=1, accept=True)
    desk.adjust("11", stage="week2", accept=True)
    assert (desk.scores(2), buttons(desk, 2)) == ({"sampleann": "free_days"}, [])
    desk.adjust("11", stage="week1", late_days=1)
    assert desk.scores(2) == {"sampleann": 9}


def test_a_remark_that_was_accepted_holds_once_lateness_costs(desk):
    desk.set_course("")
    desk.grade({"sampleann_LATE_11_1_a.py": work(1, 5)})
    assert desk.adjust("11", accept=True).results[0].review == []
    desk.set_course()
    desk.regrade()
    assert desk.scores() == {"sampleann": "marked_late"}


def test_a_score_for_one_part_does_not_make_the_others_on_time(desk):
    desk.set_course(
        "late: {percent_per_day: 10}\nassignments: [{name: ps, stages: [week1, week2]}]\n",
        dues={2: due(1)},
    )
    desk.grade({"sampleann_11_1_a.py": work(1, 5), "sampleann_LATE_11_2_b.py": work(2, 5)})
    desk.adjust("11", stage="week2", score=4)
    desk.adjust("11", stage="week1", accept=True)
    assert desk.scores(1) == {"sampleann": "part_may_be_late"}
    desk.adjust("11", late_days=1)
    assert (desk.scores(1), desk.scores(2)) == ({"sampleann": 9}, {"sampleann": 4})


def test_nothing_without_a_time_is_exported_until_nobody_is_late(desk):
    def exported(**options):
        return desk.export("Canvas", BOOK, not_uploaded=True, **options).written

    def say_nobody_is_late():
        run_here("adjust", "out", "--nobody-late", cwd=desk.folder)

    desk.grade({"11.py": work(1, 5), "12.py": work(1, 4)})
    assert desk.scores() == {"11": 10, "12": 8}
    assert (exported(), exported(provisional=True)) == (0, 0)
    with pytest.raises(GuesskitError, match="--stage week1 --nobody-late"):
        export_feedback(desk.out)
    say_nobody_is_late()
    say_nobody_is_late()
    assert desk.uploaded("Canvas", BOOK, not_uploaded=True) == ["10", "8"]
    desk.grade({"11.py": work(1, 5), "12.py": work(1, 5)})
    assert exported() == 1  # The new work may be late.
    run_here("undo", "out", 1, cwd=desk.folder)
    assert exported() == 0
    desk.grade(
        {"11.py": work(1, 5), "12.py": work(1, 5)},
        table(["ID", "Submitted"], [11, handed_in(1)], [12, handed_in(1, 2)]),
    )
    assert desk.uploaded("Canvas", BOOK, not_uploaded=True) == ["10", "8"]


def test_work_without_a_time_is_not_exported_when_the_course_is_gone(desk):
    desk.grade({"11.py": work(1, 5), "12.py": work(1, 4)})
    desk.adjust("12", late_days=1)
    shutil.rmtree(desk.course.folder)
    filled = desk.export("Canvas", BOOK, provisional=True)
    assert filled.written == 1 and "no time of hand-in" in filled.held[0]


def test_work_that_is_graded_before_its_deadline_needs_no_time(desk):
    extension = "extensions: [{student: '11', stage: week1, due: 2999-01-01}]\n"
    desk.set_course("late: {percent_per_day: 10}\n" + extension)
    desk.grade({"11.py": work(1, 5), "12.py": work(1, 4)})
    filled = desk.export("Canvas", BOOK)
    assert filled.written == 1 and "Bo Example" in filled.held[0]


def utc(days=0, seconds=0):
    """Return a time that is this long after the first week's deadline, as an LMS gives it."""
    return (due(1).replace(tzinfo=UTC) + timedelta(days, seconds)).isoformat()


def pulled(submitted, **fields):
    return RosterStatus(submitted, **{"due": utc(), "class_due": utc(), "pulled": True} | fields)


def grade_with_statuses(desk, monkeypatch, files, statuses):
    """Grade the files with a roster that has the given status for each name."""

    def read(*arguments, **options):
        roster = read_roster(*arguments, **options)
        members = [replace(m, status=statuses[m.student.key]) for m in roster.members]
        return replace(roster, members=members)

    monkeypatch.setattr(grade_class, "read_roster", read)
    desk.grade(files, table(["ID"], *([name] for name in statuses)))


@pytest.fixture
def grade_with(desk, monkeypatch):
    """Grade full marks for each name, with a roster that has the given status for it."""

    def grade(**statuses):
        files = {f"{name}.py": work(1, 5) for name in statuses if statuses[name].submitted}
        grade_with_statuses(desk, monkeypatch, files, statuses)
        return desk.scores()

    return grade


def test_each_thing_that_an_lms_can_say_about_time(grade_with):
    clock = f"{due(1) + timedelta(hours=6):%Y-%m-%dT%H:%M}"  # It is on time, six zones to the east.
    cases = {
        "late": (pulled(utc(1, 60)), 8),
        "extended": (pulled(utc(3), due=utc(2), extended=utc(2)), 9),
        "earlier_section": (pulled(utc(-1), due=utc(-2)), 9),
        "last_seconds": (pulled(utc(0, 30), due=utc(0, 59), class_due=utc(0, 59)), 10),
        "none_in_the_lms": (pulled(utc(1), due="", class_due=""), 9),
        "none_for_them": (pulled(utc(1), due=""), "unknown_override"),
        "unread_late": (pulled(utc(1), due_unknown=True), "unknown_override"),
        "unread_in_time": (pulled(utc(-1), due_unknown=True), 10),
        "lms_later": (pulled(utc(1), due=utc(2), class_due=utc(2)), "deadline_differs"),
        "lms_earlier": (pulled(utc(-1), due=utc(-2), class_due=utc(-2)), "deadline_differs"),
        "before_both": (pulled(utc(-3), due=utc(-2), class_due=utc(-2)), 10),
        "own_is_later": (pulled(utc(4), due=utc(5), class_due=utc(2)), 10),
        "lms_deducts": (pulled(utc(2), lms_deducts=True), 10),
        "agrees": (RosterStatus(utc(1, HOUR), late_by=[25 * HOUR, 26 * HOUR]), 8),
        "east": (RosterStatus(clock, late_by=[0, 0]), "lms_disagrees"),
        "west": (RosterStatus(utc(0, -HOUR), late_by=[2 * HOUR, 3 * HOUR]), "lms_disagrees"),
        "marked_only": (RosterStatus(utc(0, -HOUR), marked_late=True), "lms_disagrees"),
        "no_deadline": (RosterStatus(utc(3), late_by=[0, 0]), 7),
        "has_one": (
            RosterStatus(utc(3), late_by=[0, 0], has_deadline=True),
            "lms_disagrees",
        ),
    }
    scores = grade_with(**{name: status for name, (status, _) in cases.items()})
    assert scores == {name: expected for name, (_, expected) in cases.items()}


def moodle_round(desk, ahead, has_due_column, **work_and_hours_late):
    """Grade a Moodle download, with a worksheet whose clock is some hours ahead of the course's."""
    rows, files = [], {}
    for number, (name, (level, hours)) in enumerate(work_and_hours_late.items(), start=1):
        late = f" - {hours} hours 5 mins late" if hours >= 0 else ""
        time = due(1) + timedelta(hours=hours + ahead, minutes=5)
        rows.append({"id": number, "name": name, "time": time, "status": "Submitted" + late})
        files[moodle_file(name, number)] = work(1, level)
    header, *lines = csv.reader(worksheet(rows).splitlines())
    if has_due_column:
        header[4:4] = "Allow submissions from", "Due date", "Cut-off date"
        for line in lines:
            line[4:4] = "-", moodle_time(due(1) + timedelta(hours=ahead)), "-"
    return desk.grade(files, table(header, *lines))


@pytest.mark.parametrize(("ahead", "has_due_column"), [(6, False), (6, True), (-3, False)])
def test_a_worksheet_in_the_right_zone_settles_one_in_another(desk, ahead, has_due_column):
    others = {"Ann": (5, -1), "Bo": (5, 2)}
    moodle_round(desk, ahead, has_due_column, **others, Cy=(2, -5))
    code = "worksheet_differs" if has_due_column else "lms_disagrees"
    assert desk.scores()["Ann" if ahead > 0 else "Bo"] == code
    run = moodle_round(desk, 0, has_due_column, **others, Cy=(4, -3))
    assert desk.scores() == {"Ann": 10, "Bo": 9, "Cy": 8}
    assert [result.review for result in run.report.results] == [[]] * 3


def test_the_newest_pull_says_what_the_deadline_is(grade_with):
    extended = pulled(utc(2), due=utc(2), extended=utc(2))
    found = [grade_with(ann=status)["ann"] for status in (pulled(utc(2)), extended) * 2]
    assert found == [8, 10, 8, 10]


@pytest.mark.parametrize(("hours_ahead", "is_held"), [(0, False), (6, True)])
def test_a_worksheet_cannot_move_a_pulled_deadline(desk, grade_with, hours_ahead, is_held):
    time = utc(1, 2 * HOUR)
    assert grade_with(ann=pulled(time, due=utc(1), extended=utc(1))) == {"ann": 9}
    shown = RosterStatus(time, due=utc(1, hours_ahead * HOUR), class_due=utc(0, hours_ahead * HOUR))
    assert grade_with(ann=shown) == {"ann": "worksheet_differs" if is_held else 9}


def test_the_penalty_of_the_lms_is_the_only_one(desk, grade_with):
    extension = "extensions: [{student: bo, stage: week1, due: 2026-12-01}]\n"
    desk.set_course("late: {percent_per_day: 10, free_days: 1}\n" + extension, weeks=1)
    late, excused = pulled(utc(3), lms_deducts=True), pulled(None, excused=True)
    assert grade_with(ann=late, bo=late, cy=excused) == {"ann": 10, "bo": "lms_deducts_anyway"}
    ann, _, cy = desk.term().values()
    assert ann.free_days == 0 and "take the total from there" in ann.total.why_held
    assert cy.cells == {"week1": "excused"}


def grade_pulled(desk, monkeypatch, files, time):
    """Grade Ann's files as they are pulled from an LMS that deducts for lateness."""
    grade_with_statuses(desk, monkeypatch, files, {"ann": pulled(time, lms_deducts=True)})


def test_a_part_that_was_on_time_gets_no_second_penalty(desk, monkeypatch):
    parts = "assignments: [{name: set, stages: [week1, week2]}]\n"
    desk.set_course(LATE + parts, dues={2: due(1)}, weeks=2)
    first = {"ann/a.py": work(1, 5), "ann/b.py": work(2, 2), "bo/a.py": work(1, 5)}
    grade_pulled(desk, monkeypatch, first, utc(-1))
    grade_pulled(desk, monkeypatch, {"ann/b.py": work(2, 5), "bo/a.py": work(1, 5)}, utc(2))
    assert desk.scores(1)["ann"] == desk.scores(2)["ann"] == 10


def test_an_earlier_attempt_is_held_if_the_lms_deducts_for_a_later_one(desk, monkeypatch):
    desk.set_course(weeks=1)
    grade_pulled(desk, monkeypatch, {"ann.py": work(1, 5)}, utc(-1))
    grade_pulled(desk, monkeypatch, {"ann.py": work(1, 2)}, utc(2))
    desk.adjust("ann", attempt=1)
    assert desk.scores() == {"ann": "lms_deducts_anyway"}


def test_an_extension_never_shortens_a_deadline_that_has_moved(desk):
    extension = f"extensions: [{{student: '11', stage: week1, due: {due(1) + timedelta(1)}}}]\n"
    desk.set_course(LATE + extension, dues={1: due(1) + timedelta(4)})
    times = table(["ID", "Submitted"], [11, handed_in(1, 3)], [12, handed_in(1, 3)])
    desk.grade({"11.py": work(1, 5), "12.py": work(1, 5)}, times)
    assert desk.scores() == {"11": 10, "12": 10}


def test_late_days_do_not_pass_to_work_that_was_on_time(desk):
    desk.grade({"sampleann_11_1_a.py": work(1, 4)})
    desk.grade({"sampleann_LATE_11_3_a.py": work(1, 5)})
    desk.adjust("11", late_days=3)
    desk.adjust("11", attempt=1)
    desk.adjust("11", accept=True)
    assert desk.scores() == {"sampleann": "late_days_outdated"}
    desk.adjust("11", late_days=0)
    assert desk.scores() == {"sampleann": 8}


def test_a_stage_closes_after_the_last_extension_of_somebody_without_work(desk, grade_with):
    grade_with(ann=pulled(utc()), bo=pulled(None, due=utc(4), extended=utc(4)))
    for scorer, _ in scorer_and_people(desk):
        assert scorer.closing_times()["week1"].isoformat() == utc(4 + 9)
