"""The Moodle client, and `pull` and `push` through it, against replies from a real Moodle."""

import io
import shutil
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from werkzeug import Response

from commands import adjust
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor import grade_class
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.reporting import rewrite_reports
from guesskit.integrations.online import commands
from guesskit.integrations.online.client import (
    GradeChange,
    LmsError,
    LmsFile,
    LmsTeam,
    Refused,
    TokenRefused,
)
from guesskit.integrations.online.moodle import MoodleClient
from guesskit.integrations.online.session import SiteSession
from guesskit.reports.exports.lms_comment import comment_text
from instructor.conftest import preload_workers
from instructor.weeks import cells, saved, worksheet
from integrations.online.canvas_stand_in import as_json
from integrations.online.moodle_stand_in import (
    ANA,
    BANK,
    BO,
    DEV,
    ELI,
    FAY,
    GUS,
    RECURSION,
    TOKEN,
    ZOE,
    Moodle,
)

EXAMPLES = Path(__file__).parents[3] / "examples"
COURSE = """\
format: 1
title: Programming 101
timezone: America/New_York
late: {percent_per_day: 10}
stages:
  - name: bank
    title: A bank account
    file: bank.py
    due: 2026-12-20 23:59
    exercises: [{name: Account, points: 6}, {name: transfer, points: 2, uses: [Account]}]
  - name: recursion
    title: Recursion
    notebook: recursion.ipynb
    due: 2026-12-22 23:59
    exercises: [{name: digit_sum, points: 4}, {name: merge, points: 4}]
"""
TEACHERS_WORDS = (
    '<p>See <a href="https://example.edu/notes">my notes</a>, Ana:</p><ul><li>good names</li></ul>'
)
COMMENT_FIELD = "plugindata[assignfeedbackcomments_editor][text]"


def december(day, hour=23, minute=59):
    return datetime(2026, 12, day, hour, minute, tzinfo=ZoneInfo("America/New_York"))


def change_to(score):
    comment = comment_text([f"A bank account: {score} of 8 points"])
    return GradeChange(score, comment=comment, file=b"<p>Feedback</p>")


@pytest.fixture
def moodle():
    yield (site := Moodle())
    site.site.close()
    assert site.unrecorded == []


@pytest.fixture
def connect(moodle):
    with ExitStack() as sessions:

        def connect(course="2", token=TOKEN):
            session = sessions.enter_context(SiteSession(moodle.site.url, token))
            return MoodleClient(session, course)

        yield connect


@pytest.fixture
def settings(moodle, connect):
    """Return a client for the course of unusual settings, and its assignments by name."""
    moodle.play("settings")
    moodle.simulates_saves = False
    client = connect("3")
    return client, {one.name: one for one in client.assignments()}


def submissions(client, index):
    return {one.student: one for one in client.submissions(client.assignments()[index])}


def test_the_class_has_no_teachers_or_suspended_students(connect):
    client = connect()
    assert client.title() == "Programming 101 (made up)"
    students = {one.id: one for one in client.students()}
    assert list(students) == [ANA, BO, ZOE, DEV, ELI, FAY, GUS]
    assert students[ZOE].name == "Zoë Müller"
    assert students[ZOE].ids == {"moodle_user": ZOE, "email": "zoe@example.edu"}
    assert submissions(client, 0).keys() == students.keys()


def test_deadlines_include_extensions_and_both_kinds_of_override(connect):
    found = submissions(connect(), 0)
    days = {ANA: 20, BO: 20, ZOE: 20, DEV: 23, ELI: 24, FAY: 21, GUS: 20}
    assert {key: one.due for key, one in found.items()} == {k: december(d) for k, d in days.items()}
    assert all(one.is_due_known for one in found.values())
    assert [attempt.time for attempt in found[ZOE].attempts] == [december(22, 2, 0)]
    assert found[GUS].attempts == ()


def test_a_filter_on_the_grading_table_hides_overrides(moodle, connect):
    moodle.play("grading_table_filtered")
    found = submissions(connect(), 0)
    assert {key for key, one in found.items() if one.is_due_known} == {DEV, GUS}
    assert "clear its filters" in found[ELI].why_due_unknown


def test_teams_and_the_default_group(connect):
    found = submissions(connect(), 1)
    assert found[ANA].team == found[BO].team == LmsTeam("1", "R&D")
    assert found[ANA].attempts == found[BO].attempts != found[ZOE].attempts
    assert (found[ZOE].due, found[DEV].due) == (december(22), december(23))
    assert {key for key, one in found.items() if one.is_owner_unknown} == {ELI, FAY, GUS}
    assert found[GUS].team is None


def test_a_reopened_submission_keeps_its_earlier_attempts(moodle, connect):
    moodle.play("week2")
    found = submissions(connect(), 0)
    assert [one.time for one in found[BO].attempts] == [december(19, 10, 0), december(28, 10, 0)]
    assert [one.time for one in found[FAY].attempts] == [december(22, 2, 0)]
    assert (found[BO].is_reopened, found[FAY].is_reopened) == (False, True)


def test_drafts_folders_and_online_text(settings):
    client, assignments = settings
    found = {one.student: one for one in client.submissions(assignments["Drafts & text"])}
    assert [found[key].attempts[0].is_draft for key in (ANA, BO)] == [False, True]
    files = found[DEV].attempts[0].files
    assert [file.name for file in files] == ["bank.py", "data/wörter 1.txt", "onlinetext.html"]
    assert [client.download(file) for file in files[:2]] == [b"x = 1", b""]
    assert '<body><p>print("é")</p></body>'.encode() in files[2].content


def test_an_assignments_settings(settings):
    _, assignments = settings
    refused = {name: one.cannot_push for name, one in assignments.items() if one.cannot_push}
    assert refused.keys() == {"Scale", "No grade", "Rubric"}
    assert "Point" in refused["Scale"] and "Simple direct grading" in refused["Rubric"]
    assert [name for name, one in assignments.items() if one.is_anonymous] == ["Blind"]
    assert "reveal" in assignments["Blind"].after_push
    assert "Released" in assignments["Workflow"].after_push


def test_teams_that_are_reopened_until_they_pass_take_no_grades(moodle, connect):
    [key] = [k for k in moodle.replies if k.startswith("mod_assign_get_assignments courseids[0]=2")]
    for one in moodle.replies[key]["reply"]["courses"][0]["assignments"]:
        one["attemptreopenmethod"] = "untilpass"
    alone, by_teams = connect().assignments()
    assert not alone.cannot_push and "Manually" in by_teams.cannot_push


def test_a_save_keeps_the_teachers_feedback_and_reads_as_the_real_one_did(moodle, connect):
    moodle.play("week2")
    client = connect()
    bank = client.assignments()[0]

    def read():
        [grade] = client.grades(bank, [ANA])
        others = [file.name for file in grade.details.other_files]
        return replace(grade, file=None), client.download(grade.file), grade.details.comment, others

    [before] = client.grades(bank, [ANA])
    assert (before.score, before.comment, before.file) == (None, "", None)
    client.send(bank, before, change_to(6.5))
    simulated = read()
    assert moodle.content(moodle.saved(BANK)[ANA]["files"][1]) == b"From the teacher."
    moodle.saved(BANK)[ANA].clear()
    moodle.play("week2_after_one_save")
    assert read() == simulated
    assert simulated[0].score == 6.5 and simulated[2].startswith(TEACHERS_WORDS)


def test_a_grade_alone_leaves_the_comment_and_files(moodle, connect):
    client = connect()
    bank = client.assignments()[0]
    client.send(bank, client.grades(bank, [ANA])[0], GradeChange(0))
    [form] = moodle.saves
    assert (form["grade"], form["applytoall"], form[COMMENT_FIELD]) == ("0", "0", TEACHERS_WORDS)
    assert "plugindata[files_filemanager]" not in form


@pytest.mark.parametrize("score", [8.01, -1])
def test_a_grade_that_moodle_would_drop_is_not_sent(moodle, connect, score):
    client = connect()
    bank = client.assignments()[0]
    with pytest.raises(Refused, match="from 0 to 8"):
        client.send(bank, client.grades(bank, [BO])[0], change_to(score))
    assert moodle.saves == []


def test_locked_overridden_and_reopened_grades_are_not_sent(moodle, settings):
    client, assignments = settings
    moodle.play("settings_without_ampersand")
    grades = client.grades(assignments["Gradebook"], [ANA, BO, ZOE, "999"])
    for grade, word in zip(grades, ["overridden", "locked", "reopened"], strict=True):
        with pytest.raises(Refused, match=word):
            client.send(assignments["Gradebook"], grade, change_to(8))
    assert moodle.saves == []


def test_a_dropped_grade_gets_no_feedback_where_the_gradebook_cannot_be_read(moodle, settings):
    client, assignments = settings  # The `&` in one assignment's name breaks Moodle's report.
    overridden, locked = client.grades(assignments["Gradebook"], [ANA, BO])
    assert "overridden" in overridden.locked
    with pytest.raises(Refused, match="dropped the grade"):
        client.send(assignments["Gradebook"], locked, change_to(8))
    [form] = moodle.saves
    assert form[COMMENT_FIELD] == "" and "plugindata[files_filemanager]" not in form


@pytest.mark.parametrize(
    ("name", "state", "shows_feedback"),
    [
        ("Blind", "", True),
        ("Workflow", "readyforreview", False),
        ("No feedback", "", False),
        ("Until pass", "", True),  # The failing grade opens a new attempt at once.
    ],
)
def test_a_grade_is_read_back_under_each_setting(moodle, settings, name, state, shows_feedback):
    client, assignments = settings
    [before] = client.grades(assignments[name], [ANA])
    assert (before.score, before.locked, before.at_risk) == (None, "", ())
    moodle.play("settings_after_saves")
    change = GradeChange(4.5) if name == "No feedback" else change_to(4.5)
    client.send(assignments[name], before, change)
    form = moodle.saves[-1]
    assert (form["attemptnumber"], form["workflowstate"]) == ("0", state)
    assert (COMMENT_FIELD in form) == (name != "No feedback")
    [after] = client.grades(assignments[name], [ANA])
    assert (after.score, after.attempt) == (4.5, before.attempt)
    assert ("4.5 of 8" in after.comment, bool(after.file)) == (shows_feedback, shows_feedback)


def test_unreleased_feedback_is_at_risk(moodle, settings):
    client, assignments = settings
    [grade] = client.grades(assignments["Workflow"], [BO])
    assert grade.is_feedback_hidden and grade.at_risk
    with pytest.raises(Refused, match="unreleased comment"):
        client.send(assignments["Workflow"], grade, GradeChange(8))
    assert moodle.saves == []


@pytest.mark.parametrize(
    ("recording", "error", "words"),
    [
        ("token_expired", TokenRefused, "expired"),
        ("non_editing_teacher", Refused, "a teacher who can edit"),
        ("maintenance", LmsError, "undergoing maintenance"),
    ],
)
def test_errors_that_come_with_http_200(moodle, connect, recording, error, words):
    moodle.play(recording)
    with pytest.raises(error, match=words) as raised:
        connect().title()
    assert raised.type is error


def test_a_wrong_token_course_or_file(moodle, connect):
    with pytest.raises(TokenRefused):
        connect(token="anothermadeuptoken").title()
    with pytest.raises(Refused, match="no course 99"):
        connect("99").title()
    path = "/webservice/pluginfile.php/22/assignsubmission_file/submission_files/1/gone.py"
    with pytest.raises(Refused, match="could not be found"):
        connect().download(LmsFile("gone.py", "", 5, moodle.site.url + path))


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Response("", 403), "turned off"),
        (Response("<html>Sign in</html>"), "did not answer as Moodle"),
        (as_json({"errorcode": "accessexception"}), "does not allow mod_assign_get_assignments"),
    ],
)
def test_a_site_without_the_web_services(moodle, connect, reply, words):
    moodle.interfere = lambda *_: reply
    with pytest.raises(LmsError, match=words):
        connect().title()


def test_nothing_is_saved_if_a_file_is_not_taken(moodle, connect):
    client = connect()
    bank = client.assignments()[0]
    too_large = as_json([{"errortype": "fileoversized", "error": "It is too large."}])
    moodle.interfere = lambda request, carry_out: too_large if request.files else carry_out()
    with pytest.raises(Refused, match=r"notes\.txt\. It is too large"):
        client.send(bank, client.grades(bank, [ANA])[0], change_to(8))
    assert moodle.saves == []


def assert_files_can_be_exported(out, path):
    """A worksheet gets the pulled grades, but for Bo's, who has handed in again since the pull."""
    results = [r for r in rewrite_reports(out).results if r.stage == "bank"]
    rows = [
        {"id": n, "name": r.name, "time": datetime.fromisoformat(r.submitted)}
        for n, r in enumerate(results, start=5)  # These are also the user ids of other students.
    ]
    rows.sort(key=lambda row: row["name"])
    rows[1]["time"] += timedelta(minutes=5)
    rows[-1]["status"] = "Submitted for grading - 1 day 2 hours late"
    sheet = saved(path, worksheet(rows, 8))
    filled = export_grades("Moodle", out, sheet, stages=["bank"])[1]
    assert cells(filled) == ["8", "", "8", "6.5", "7.2", "6.4"]
    assert "later hand-in" in filled.held[0]
    with pytest.raises(GuesskitError, match="was pulled"):
        export_feedback(out, ["bank"])


@pytest.mark.slow
def test_two_rounds_by_pull_and_push(moodle, tmp_path, monkeypatch):
    preload_workers(monkeypatch)
    course, out = tmp_path / "programming", tmp_path / "results"
    for example in ("bank", "recursion"):
        for part in ("assignments", "reference_solution"):
            shutil.copytree(EXAMPLES / example / part, course / part, dirs_exist_ok=True)
    (course / "course.yaml").write_text(COURSE)

    def run(command, **options):
        with (
            patch.dict("os.environ", GUESSKIT_TOKEN=TOKEN),
            redirect_stdout(printed := io.StringIO()),
        ):
            assert command(out, course_folder=course, **options) == 0
        return printed.getvalue()

    def assert_moodle_has(assignment, scores):
        found = moodle.saved(assignment)
        assert {student: one["grade"] for student, one in found.items()} == scores
        for student, one in found.items():
            assert one["comment"].count("Your result for") == 1
            assert f": {scores[student]} of 8 points" in one["comment"]
            assert f"{scores[student]} of 8".encode() in moodle.content(one["files"][0])

    shown = run(commands.pull, address=f"{moodle.site.url}/course/view.php?id=2", workers=1)
    assert "It may be the work of Fay Fictive (10), Gus Invented (11) or Eli Madeup (9)" in shown
    run(commands.push, yes=True)
    assert_moodle_has(BANK, {ANA: 8, BO: 6, ZOE: 6.4, DEV: 8, ELI: 6.5, FAY: 7.2})
    assert_moodle_has(RECURSION, {ANA: 8, BO: 8, ZOE: 7.2, DEV: 8})
    saves = len(moodle.saves)
    assert "nothing to send" in run(commands.push, yes=True) and len(moodle.saves) == saves
    assert_files_can_be_exported(out, tmp_path / "worksheet.csv")

    # A download in between must not hide the extension that the next pull brings for Zoë.
    zoe = {"id": 108, "name": "Zoë Müller", "email": "zoe@example.edu", "time": december(22, 2, 0)}
    work = (EXAMPLES / "bank/hand_ins/right_transfer_catches/bank.py").read_text()
    download = saved(tmp_path / "bank.zip", {"Zoë Müller_108_assignsubmission_file/bank.py": work})
    roster = saved(tmp_path / "bank.csv", worksheet([zoe], maximum=8))
    grade_class.grade(load_course(course), download, out, roster=roster, workers=1)

    moodle.play("week2")
    moodle.saved(BANK)[ANA]["comment"] += "<p>Come and see me.</p>"
    moodle.saved(BANK)[DEV]["grade"] = 7.0
    run(commands.pull, workers=1)
    adjust(out, "students in no team", Adjustment(give_to=("Eli Madeup",)))
    for student in ("Ana Sample", "Fay Fictive"):
        adjust(out, student, Adjustment(stage="bank", score=7.5))

    def hang_up_after_the_first_save(_, carry_out):
        reply = carry_out()
        return None if len(moodle.saves) == saves + 1 else reply

    moodle.interfere = hang_up_after_the_first_save
    shown = run(commands.push, yes=True)
    assert "Someone has set their grade to 7" in shown and "reopened" in shown
    assert moodle.saved(BANK)[DEV]["grade"] == 7
    moodle.saved(BANK)[DEV]["grade"] = 8
    assert_moodle_has(BANK, {ANA: 7.5, BO: 8, ZOE: 7.2, DEV: 8, ELI: 6.5, FAY: 7.2, GUS: 5.6})
    assert_moodle_has(RECURSION, {ANA: 8, BO: 8, ZOE: 7.2, DEV: 8, ELI: 7})
    ana = moodle.saved(BANK)[ANA]
    assert ana["comment"].startswith(f"{TEACHERS_WORDS}<p>Come and see me.</p><p>Your result")
    assert moodle.content(ana["files"][1]) == b"From the teacher."
    assert not any(TOKEN in request.splitlines()[0] for request in moodle.site.requests)
    assert not any(TOKEN.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())
