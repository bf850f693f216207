"""`guesskit push`, against the Canvas stand-in."""

import json
import shutil
from copy import deepcopy
from datetime import datetime
from itertools import count

import pytest
from filelock import FileLock
from werkzeug import Response

from commands import adjust, run_here
from course_kit import make_course
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.adjust import open_recorder
from guesskit.integrations.online import commands, session
from instructor import weeks
from integrations.online.canvas_stand_in import TOKEN, as_json
from integrations.online.canvas_week import ANA, BO, CY, DI, ED, LAB

pytestmark = pytest.mark.slow


def pulled(week, **levels):
    for name, level in levels.items():
        week.hand_in({"ana": ANA, "bo": BO, "cy": CY, "di": DI, "ed": ED}[name], level)
    return week.pull()


def assert_shows(canvas, student, points):
    """Assert that a student has one comment and one page of ours, and that both have the score."""
    [comment] = [text for text in canvas.comments(LAB, student) if "[guesskit" in text]
    [page] = canvas.feedback(LAB, student)
    assert comment.startswith(f"Your result for Week 1: {points} of 10 points")
    assert f"{points} of 10" in page


def test_a_week_with_a_regrade(week, canvas, monkeypatch, capsys):
    week.enrol(DI)
    week.hand_in(BO, 4, days_late=1)
    week.hand_in(CY, 1)
    canvas.hand_in(LAB, CY, canvas.state.assignments[LAB]["due_at"], {"photo.png": b"\x89PNG"})
    canvas.comment(LAB, ANA, "Your result for this is good.")
    pulled(week, ana=5)
    shown = week.push("no")
    assert "Week 1, out of 10: 2 to change" in shown and "Example, Bo (102): 7.2" in shown
    assert "Held until" in shown and "No work from them (1):\n  Specimen, Di" in shown
    assert canvas.writes == 0
    assert week.push(yes=False) and (week.status, canvas.writes) == (1, 0)
    assert week.push("yes").count("Type yes or no") == 1
    assert canvas.scores(LAB) == {ANA: 10, BO: 7.2}
    writes, canvas.upload_status = canvas.writes, 201
    monkeypatch.setenv("GUESSKIT_TOKEN", TOKEN)
    run_here("pull", "out", "--course", "course", "--no-repairs", cwd=week.folder)
    assert "nothing to send" in week.push() and canvas.writes == writes

    week.adjust(str(BO), score=9, comment="It is a <class 'int'> &amp; that is right.")
    week.adjust(str(CY), accept=True)
    adjust(week.out, str(DI), Adjustment(score=0), stages=["week1"])
    monkeypatch.setenv("GUESSKIT_TOKEN", TOKEN)
    run_here("push", "out", "--yes", "--stage", "week1", cwd=week.folder)
    assert "Example, Bo (102): 7.2 becomes 9" in capsys.readouterr().out
    assert canvas.scores(LAB) == {ANA: 10, BO: 9, CY: 2, DI: 0}
    for student, points in canvas.scores(LAB).items():
        assert_shows(canvas, student, f"{points:g}")
    assert canvas.comments(LAB, ANA)[0] == "Your result for this is good."
    assert "Example" not in canvas.feedback(LAB, ANA)[0]
    files = [path.read_bytes() for path in week.out.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in files)
    assert not any(TOKEN in request for request in canvas.store.requests)


def test_nothing_of_anybody_elses_is_overwritten_unless_the_answer_says_so(week, canvas):
    pulled(week, ana=1, bo=1, cy=1, di=1, ed=1)
    canvas.grade(LAB, ED, 2)  # This is the same grade as ours, and still not ours.
    week.push()
    canvas.grade(LAB, ANA, 3)
    canvas.grade(LAB, BO, None)
    canvas.submission(LAB, CY).comments[0]["comment"] += " Come and see me."
    canvas.submission(LAB, DI).comments.clear()
    writes = canvas.writes
    assert "3 already right" in week.push() and canvas.writes == writes
    for student in (ANA, BO, CY, DI):
        week.adjust(str(student), score=10)
    week.hand_in(ED, 5, days_late=1 / 24)
    week.pull()
    shown = week.push()
    assert "1. Sample, Ana (101), Week 1: Someone has set their grade to 3." in shown
    assert "removed their grade" in shown and "The comment there was edited" in shown
    week.push("yes")
    assert canvas.writes == writes
    week.push("overwrite 6", "overwrite 1, 3")
    assert canvas.scores(LAB) == {ANA: 10, CY: 10, DI: 2, ED: 2}
    week.push("overwrite")
    assert canvas.scores(LAB) == dict.fromkeys((ANA, BO, CY, DI, ED), 10)
    for student in canvas.scores(LAB):
        assert_shows(canvas, student, 10)


def test_what_changes_in_canvas_after_the_pull_or_the_question_is_left_alone(
    week, canvas, monkeypatch
):
    pulled(week, ana=1, bo=2, cy=3, di=4, ed=5)
    week.hand_in(ANA, 5, days_late=1)
    canvas.override(LAB, canvas.state.assignments[LAB]["due_at"].replace(day=30), student=BO)

    def think_it_over(_):
        week.hand_in(CY, 5, days_late=1)
        canvas.grade(LAB, DI, 1)
        return "yes"

    monkeypatch.setattr(commands, "_ask", think_it_over)
    shown = week.push(yes=False)
    assert "since the last pull, so run `guesskit pull` (2)" in shown and week.status == 1
    assert canvas.scores(LAB) == {DI: 1, ED: 10}
    week.pull()
    week.push()
    assert canvas.scores(LAB) == {ANA: 9, BO: 4, CY: 9, DI: 1, ED: 10}


def test_new_work_with_the_same_score_no_longer_needs_grading_in_canvas(week, canvas):
    pulled(week, ana=5)
    week.push()
    pulled(week, ana=5)
    assert "1 to change" in week.push() and canvas.submission(LAB, ANA).graded_attempts == 2
    assert "nothing to send" in week.push()


def test_parts_that_came_in_two_attempts_get_one_grade_and_one_page(week, canvas):
    parts = "assignments: [{name: both, title: Week 1, stages: [week1, week2], due: %s}]\n"
    week.set_course(weeks.LATE + parts % "2026-09-17 23:59", weeks=2, dues={1: None, 2: None})
    canvas.state.assignments[LAB]["points_possible"] = 20
    week.hand_in(ANA, 5)
    canvas.hand_in(LAB, ANA, weeks.handed_in(1, 1), {"two.py": weeks.work(2, 3)})
    pulled(week, bo=4)
    assert "Nothing came for `week2`, which counts 0" in week.push()
    assert canvas.scores(LAB) == {ANA: 14.4, BO: 8}
    [comment], [page] = canvas.comments(LAB, ANA), canvas.feedback(LAB, ANA)
    assert "14.4 of 20" in comment and "lab_1" in page and "lab_2" in page


def test_a_hidden_case_is_sent_only_when_no_classmate_has_time_left(week, canvas):
    checks = """
        @exercise("double")
        def test_small(student):
            "It doubles 1."
            student.double.agrees([(1,)])

        @hidden
        @exercise("double")
        def test_large(student):
            "It doubles a large number."
            student.double.agrees([(7331,)])
    """
    reference = 'def double(n):\n    """Double it."""\n    return n * 2\n'
    stage = {"title": "Week 1", "due": "2026-09-17 23:59"}
    week.course = make_course(
        week.folder / "own", {"double": 10}, reference, checks, stage=stage, timezone="UTC"
    )
    week.enrol(ANA, BO)
    canvas.hand_in(LAB, ANA, weeks.handed_in(1), {"a.py": "def double(n):\n    return n + 1\n"})
    week.pull(repairs=True, workers=1)
    [result] = json.loads((week.out / "results.json").read_bytes())["submissions"]
    assert result["exercises"][0]["repair"]["lines"][0]["line"] == 2
    canvas.override(LAB, datetime(2099, 1, 1), student=BO)
    assert "a classmate may have more time" in week.push() and canvas.writes == 0
    week.pull()
    assert "guesskit close" in week.push() and canvas.scores(LAB) == {ANA: 5}
    [page] = canvas.feedback(LAB, ANA)
    assert "You will see its failing case" in " ".join(page.split())
    assert "7331" not in page + "".join(canvas.comments(LAB, ANA)) and "14662" not in page
    run_here("close", "out", "--stage", "one", cwd=week.folder)
    assert "5 stays, and the feedback changes" in week.push()
    [page] = canvas.feedback(LAB, ANA)
    assert "7331" in page


def test_two_pushes_do_not_run_at_once(week, canvas):
    pulled(week, ana=5)
    with FileLock(week.out / ".lms.lock"), pytest.raises(GuesskitError, match="Another pull or"):
        week.push()
    assert canvas.writes == 0


def test_a_grade_that_is_dropped_or_refused_is_reported_and_the_rest_are_sent(week, canvas):
    pulled(week, ana=1, bo=2, cy=3, di=4)
    canvas.state.closed.add(BO)

    def drop(request, carry_out):
        key = {str(ANA): "submission[posted_grade]", str(CY): "comment[text_comment]"}
        return as_json({}) if key.get(request.path[-3:]) in request.form else carry_out()

    usual, canvas.interfere = canvas.interfere, drop
    shown = week.push()
    assert "Canvas was sent 2, but now has no grade" in shown and "not authorized" in shown
    assert "but not the feedback" in shown and "Sent 1 change" in shown and week.status == 1
    assert canvas.comments(LAB, BO) == []
    canvas.interfere, canvas.state.closed = usual, set()
    week.push()
    assert canvas.scores(LAB) == {ANA: 2, BO: 4, CY: 6, DI: 8}
    assert_shows(canvas, CY, 6)


def test_only_one_penalty_applies_and_canvass_own_zero_is_replaced(week, canvas):
    canvas.state.late_policy = {
        **{"late_submission_deduction_enabled": True, "late_submission_deduction": 25},
        **{"missing_submission_deduction_enabled": True, "missing_submission_deduction": 100},
    }
    for student in (ANA, BO, CY):
        week.hand_in(student, 5, days_late=1)
    canvas.grade(LAB, ANA, 0, by=None)
    canvas.grade(LAB, BO, 0)
    assert "the late policy in course.yaml is not applied" in week.pull()
    week.adjust(str(CY), late_days=2)
    assert "Sample, Ana (101), Week 1: 10 counts as 7.5" in week.push()
    assert canvas.scores(LAB) == {ANA: 7.5, BO: 0, CY: 7.5}
    canvas.state.late_policy = None
    assert "run `guesskit pull` (3)" in week.push()
    week.pull()
    week.push()
    assert canvas.scores(LAB) == {ANA: 9, BO: 0, CY: 8}


def test_scores_are_converted_to_canvass_maximum_unless_told_not_to_be(week, canvas):
    canvas.state.assignments[LAB] |= {"points_possible": 25, "post_manually": True}
    pulled(week, ana=3)
    shown = week.push()
    assert "so scores are converted" in shown and "`Post grades`" in shown
    assert canvas.scores(LAB) == {ANA: 15} and "that is 15 of 25" in canvas.comments(LAB, ANA)[0]
    week.push(scale=False)
    assert "nothing to send" in week.push() and canvas.scores(LAB) == {ANA: 6}
    canvas.state.assignments[LAB]["points_possible"] = 5
    assert "6 is above the maximum" in week.push()
    canvas.state.assignments[LAB] |= {"points_possible": 10, "anonymize_students": True}
    week.adjust(str(ANA), score=1)
    assert "Ana" not in week.push("no")
    for unfit in ({"moderated_grading": True}, {"grading_type": "pass_fail"}):
        canvas.state.assignments[LAB] |= unfit
        assert "nothing can be sent" in week.push() and canvas.scores(LAB) == {ANA: 6}


def test_an_excuse_on_either_side_stands_until_it_is_taken_back(week, canvas):
    week.enrol(CY)
    canvas.excuse(LAB, BO)
    pulled(week, ana=3, bo=4)
    week.push()
    assert canvas.scores(LAB) == {ANA: 6, BO: "EX"}
    excuse = week.adjust(str(ANA), excuse=True)
    week.adjust(str(CY), excuse=True)
    week.push()
    assert canvas.scores(LAB) == {ANA: "EX", BO: "EX", CY: "EX"}
    assert "Excused" in canvas.comments(LAB, ANA)[0] and not canvas.comments(LAB, CY)
    week.pull()
    assert "nothing to send" in week.push()
    week.undo(excuse)
    canvas.grade(LAB, BO, None)
    week.push()
    assert canvas.scores(LAB) == {ANA: 6, CY: "EX"}
    week.pull()
    week.push()
    assert canvas.scores(LAB) == {ANA: 6, BO: 8, CY: "EX"}


def test_a_teams_one_grade_is_sent_only_if_it_is_right_for_every_member(week, canvas):
    week.enrol(ANA, BO, CY, DI, ED)
    canvas.state.assignments[LAB]["group_category_id"] = 3
    canvas.state.groups = {11: ("R&D", [ANA, BO]), 12: ("R&D", [CY, DI])}
    canvas.override(LAB, canvas.state.assignments[LAB]["due_at"].replace(day=30), group=11)
    week.hand_in(BO, 5, days_late=2)
    pulled(week, cy=3, ed=1)
    canvas.grade(LAB, DI, 7)
    canvas.submission(LAB, CY).score = None
    assert "Someone has set the grade of teammate Specimen, Di (104) to 7" in week.push()
    assert canvas.scores(LAB) == {ANA: 10, BO: 10, DI: 7, ED: 2} and week.status == 0
    week.push("overwrite")
    assert canvas.scores(LAB) == {ANA: 10, BO: 10, CY: 6, DI: 6, ED: 2}

    canvas.state.groups[12][1].append(ED)
    week.adjust(str(CY), score=9)
    week.adjust(str(DI), score=9)
    assert "The same grade would go to Dummy, Ed" in week.push()
    assert canvas.scores(LAB)[CY] == 6
    canvas.state.assignments[LAB]["grade_group_students_individually"] = True
    week.push()
    assert canvas.scores(LAB) == {ANA: 10, BO: 10, CY: 9, DI: 9, ED: 2}
    for student, points in canvas.scores(LAB).items():
        assert_shows(canvas, student, f"{points:g}")


def test_a_teams_grade_does_not_overwrite_that_of_a_member_who_has_left(week, canvas):
    week.enrol(ANA)
    week.enrol(BO, is_active=False)
    canvas.state.assignments[LAB]["group_category_id"] = 3
    canvas.state.groups = {11: ("Pair", [ANA, BO])}
    canvas.submission(LAB, BO).score = 3
    pulled(week, ana=5)
    assert "the grade of teammate user 102 to 3" in week.push()
    assert canvas.scores(LAB) == {BO: 3}


def test_a_push_goes_on_after_a_failure_at_any_request(week, canvas, monkeypatch):
    """Each request in turn is lost, or is carried out and its reply lost. Then the site is down."""
    monkeypatch.setattr(session, "TRIES", 1)
    pulled(week, ana=1)
    week.push()
    week.hand_in(ANA, 5, days_late=1)
    week.pull()
    before, usual = deepcopy(canvas.state), canvas.interfere
    shutil.copy(week.out / "gradebook.sqlite", week.folder)

    def reset():
        canvas.state = deepcopy(before)
        shutil.copy(week.folder / "gradebook.sqlite", week.out)

    methods = []
    canvas.interfere = lambda request, carry_out: methods.append(request.method) or carry_out()
    week.push()
    cases = [(n, False) for n in range(len(methods))]
    cases += [(n, True) for n, method in enumerate(methods) if method != "GET"]
    assert len(cases) > 18
    for failing, is_carried_out in cases:
        numbers = count()

        def fail(_, carry_out, failing=failing, is_carried_out=is_carried_out, numbers=numbers):
            if (number := next(numbers)) < failing:
                return carry_out()
            if number == failing and is_carried_out:
                carry_out()
            return None if number % 2 else Response(status=503)

        reset()
        canvas.interfere = fail
        try:
            assert "again to go on" in week.push() and week.status == 1
        except GuesskitError as error:
            assert "127.0.0.1" in str(error)
        canvas.interfere = usual
        assert "unless you say to overwrite" not in week.push() and week.status == 0
        assert canvas.scores(LAB) == {ANA: 9}
        assert_shows(canvas, ANA, 9)


def test_a_pulled_team_is_marked_together(week):
    week.enrol(ANA, BO, CY)
    week.canvas.state.assignments[LAB]["group_category_id"] = 3
    week.canvas.state.groups = {11: ("Pair", [ANA, BO]), 12: ("Pair", [CY])}
    pulled(week, ana=2, cy=2)
    with open_recorder(week.out) as recorder:
        recorder.adjust(str(BO), Adjustment(score=7), team=True)
    week.push()
    assert week.canvas.scores(LAB) == {ANA: 7, BO: 7, CY: 4}
