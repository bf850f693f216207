from datetime import datetime, timedelta

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.course.pack import settings_json
from guesskit.gradebook.scoring.deadlines import Deadline, Deadlines
from guesskit.gradebook.storage.records import Student

ZONE = "timezone: America/New_York\n"
STUDENTS = [Student("1", "Ana Sample", {"username": "ana1"}), Student("2", "Ana Sample")]


def course_with(folder, due, settings):
    path, line = folder / "course.yaml", "    notebook: 02_shapes.ipynb\n"
    text = path.read_text(encoding="utf-8").replace(line, f"{line}    due: {due}\n")
    path.write_text(text + settings, encoding="utf-8")
    return load_course(folder)


@pytest.mark.parametrize(
    ("due", "submitted", "days"),
    [
        ("2026-09-24 23:59", "2026-09-24 23:59", 0),
        ("2026-09-24 23:59", "2026-09-25 00:04", 0),  # within the grace
        ("2026-09-24 23:59", "2026-09-25 00:04:01", 1),
        ("2026-09-24 23:59", "2026-09-25 23:59", 1),
        ("2026-09-24 23:59", "2026-09-26 00:00", 2),
        ("2026-09-24 23:59", "2026-09-25 03:00Z", 0),
        ("2026-09-24", "2026-09-24 23:59:59", 0),
        ("2026-09-24 12:00:00+02:00", "2026-09-24 07:00", 1),
        ("2026-10-31 12:00", "2026-11-01 11:30", 2),  # the clocks went back: 24.5 hours
    ],
)
def test_days_late(course_copy, due, submitted, days):
    policy = "late: {percent_per_day: 10, grace_minutes: 5}"
    deadlines = Deadlines(course_with(course_copy, due, ZONE + policy), [])
    time = datetime.fromisoformat(submitted)
    assert deadlines.days_late(time, deadlines.due("1", "shapes")) == days


@pytest.mark.parametrize(
    ("policy", "penalties"),
    [
        ("", [0, 0, 0, 0]),
        ("late: {percent_per_day: 40}", [0, 6, 12, 15]),
        ("late: {percent_per_day: 10, zero_after_days: 2}", [0, 1.5, 3, 15]),
    ],
)
def test_penalties(course_copy, policy, penalties):
    deadlines = Deadlines(course_with(course_copy, "2026-09-24", ZONE + policy), [])
    assert [deadlines.penalty(15, days) for days in range(4)] == penalties


def extension(student, stage="shapes"):
    return f"{ZONE}extensions:\n  - {{student: {student}, stage: {stage}, due: 2026-10-01}}\n"


def test_an_extension_is_for_one_student_and_stays_out_of_the_student_pack(course_copy):
    course = course_with(course_copy, "2026-09-24", extension("ANA1"))
    deadlines = Deadlines(course, STUDENTS)
    assert (deadlines.due("1", "shapes") - deadlines.due("2", "shapes")).days == 7
    assert "ANA1" not in settings_json(course)
    assert Deadlines(course, []).notices == ["The extension for `ANA1` matches no student."]


@pytest.mark.parametrize(
    ("due", "settings", "message"),
    [
        ("2026-09-24", "", "has no time zone"),
        ("next Friday", ZONE, "`due` should be a time such as"),
        ("2026-09-24", "timezone: Eastern", "`timezone` should be a time zone"),
        ("2026-09-24", ZONE + "late: {percent: 5}", "Did you mean `percent_per_day`"),
        ("2026-09-24", extension("ana1", "shape"), "Did you mean `shapes`"),
        ("2026-09-24", extension("01005"), "Put it in quotes, so that it is not read"),
        ("2026-09-24", extension("Ana Sample"), r"fits Ana Sample \(1\), Ana Sample \(2\)"),
    ],
)
def test_bad_settings_name_their_line(course_copy, due, settings, message):
    with pytest.raises(GuesskitError, match=rf"course.yaml, line \d+: .*{message}"):
        Deadlines(course_with(course_copy, due, settings), STUDENTS)


def test_a_share_written_for_a_percentage_gets_a_notice(course_copy):
    course = course_with(course_copy, "2026-09-24", ZONE + "late: {percent_per_day: 0.1}")
    assert Deadlines(course, []).notices[0].endswith("For 10%, write 10.")


@pytest.mark.parametrize(
    ("settings", "own", "days"),
    [
        ("", {}, 0),
        ("late: {percent_per_day: 10}", {}, 9),
        ("late: {percent_per_day: 30, free_days: 2}", {}, 5),
        ("late: {percent_per_day: 10, zero_after_days: 2}", {}, 2),
        ("late: {percent_per_day: 100, grace_minutes: 720}", {}, 0.5),
        ("late: {percent_per_day: 0}", {}, None),
        ("extensions: [{student: unknown, stage: shapes, due: 2026-10-01}]", {}, 7),
        ("", {"is_unknown": True}, None),
        ("", {"unclear_extension": "soon"}, None),
    ],
)
def test_when_a_stage_closes(course_copy, settings, own, days):
    deadlines = Deadlines(course_with(course_copy, "2026-09-24", ZONE + settings), STUDENTS)
    due = deadlines.due(None, "shapes")
    closes = deadlines.closing_time("shapes", [Deadline(due, **own)])
    assert (closes and (closes - due) / timedelta(days=1)) == days
    assert deadlines.closing_time("solver", []) is None
