"""`guesskit pull`, against the Canvas stand-in."""

from datetime import timedelta

import pytest

from guesskit._util.errors import GuesskitError
from instructor import weeks
from integrations.online.canvas_stand_in import TOKEN, error
from integrations.online.canvas_week import ANA, BO, CY, DI, ED, LAB

pytestmark = pytest.mark.slow


def later(days):
    return weeks.due(1) + timedelta(days=days)


def test_work_is_graded_by_its_true_time_and_each_students_deadline(week, canvas):
    week.enrol(CY, section=2)
    for student in (ANA, BO, CY, DI, ED):
        week.hand_in(student, 5, days_late=0 if student == ANA else 2)
    canvas.override(LAB, later(1), section=2)
    canvas.override(LAB, later(3), student=DI)
    canvas.submission(LAB, ED).late_status = "none"
    assert "Week 1: 5 of 5 students handed in, 5 with new work." in week.pull()
    assert week.points() == {"Ana": 10, "Bo": 8, "Cy": 9, "Di": 10, "Ed": "unknown_override"}
    assert (canvas.writes, week.status) == (0, 0)

    overrides, fetched = list(canvas.state.overrides), len(canvas.store.requests)
    canvas.override(LAB, later(2), student=BO)
    assert "with nothing new" in week.pull(address=None)
    assert week.points()["Bo"] == 10 and len(canvas.store.requests) == fetched
    canvas.state.overrides = overrides
    week.pull(address=None)
    assert week.points()["Bo"] == 8


def test_the_latest_attempt_counts_however_often_one_pulls(week, canvas):
    week.hand_in(ANA, 5)
    week.hand_in(BO, 3)
    week.hand_in(CY, 4)
    week.pull()
    week.hand_in(ANA, 2, days_late=1)
    week.hand_in(BO, 3, days_late=1)  # The same work again is no later.
    canvas.hand_in(LAB, CY, weeks.handed_in(1, 1), "Sorry, see my email.")
    week.pull()
    step_by_step, week.out = week.points(), week.folder / "at once"
    week.pull()
    assert week.points() == step_by_step == {"Ana": 3.6, "Bo": 6, "Cy": "later_attempt"}


def test_late_work_is_held_while_the_deadlines_differ(week, canvas):
    canvas.state.assignments[LAB]["due_at"] = later(1)
    week.hand_in(ANA, 5)
    week.hand_in(BO, 5, days_late=1)
    assert "due at 2026-09-18 23:59 UTC in Canvas, but at 2026-09-17 23:59 UTC" in week.pull()
    assert week.points() == {"Ana": 10, "Bo": "deadline_differs"}
    canvas.state.assignments[LAB]["due_at"] = weeks.due(1) + timedelta(seconds=59)
    assert "in Canvas, but" not in week.pull()
    assert week.points() == {"Ana": 10, "Bo": 9}


def test_a_download_and_a_pull_agree_on_who_is_who_and_what_is_latest(week, canvas):
    week.hand_in(ANA, 5)
    week.hand_in(BO, 3)
    names = {ANA: "sampleana", BO: "examplebo"}
    zipped = {
        f"{names[file['owner']]}_{file['owner']}_{number}_work.py": file["data"]
        for number, file in canvas.state.files.items()
    }
    book = weeks.canvas_book([("Sample, Ana", ANA, f"S{ANA}"), ("Example, Bo", BO, f"S{BO}")])
    week.grade(zipped, book)
    week.hand_in(ANA, 4, days_late=1)
    week.pull()
    assert week.points() == {"Ana": 7.2, "Bo": 6}
    week.grade(zipped, name="old.zip")
    assert week.points() == {"Ana": 7.2, "Bo": 6} and len(week.term()) == 2


def test_assignments_are_matched_by_exact_name_or_asked_about_once(week, canvas):
    for number, name in [(43, "Week 2 (loops)"), (44, "Essay"), (45, "Not yet handed in")]:
        canvas.add_assignment(number, name, weeks.due(2))
    week.hand_in(ANA, 5)
    week.hand_in(ANA, 4, assignment=43, week=2)
    canvas.hand_in(44, ANA, weeks.handed_in(2), {"essay.txt": "Words."})
    assert '--match "Week 2 (loops)=NAME"' in week.pull()
    assert (week.points(1), week.points(2)) == ({"Ana": 10}, {})
    assert week.pull("7", "1", "0").count("Which of the course's assignments is") == 3
    canvas.state.assignments[LAB]["name"] = "Renamed"
    week.hand_in(BO, 1)
    printed = week.pull()
    assert "Which of" not in printed and "--match" not in printed and "Essay" not in printed
    assert (week.points(1), week.points(2)) == ({"Ana": 10, "Bo": 2}, {"Ana": 8})


def test_two_assignments_of_one_name_are_told_apart_by_id(week, canvas):
    canvas.add_assignment(43, "Week 1", weeks.due(1))
    week.hand_in(ANA, 5)
    week.hand_in(ANA, 1, assignment=43)
    for matches, message in [
        ([], 'No assignment matches.*--match "42=NAME"'),
        (["Week 1=week1"], "Give the id: 42 or 43"),
        (["42=wek1"], "week1"),
        (["week1"], "both names"),
    ]:
        with pytest.raises(GuesskitError, match=message):
            week.pull(matches=matches)
    week.pull(matches=["43=week1", "42=none"])
    assert week.points() == {"Ana": 2}
    with pytest.raises(GuesskitError, match="a folder of its own"):
        week.pull(address=f"{canvas.site.url}/courses/6")


def test_a_file_that_does_not_come_holds_the_score_until_it_does(week, canvas):
    week.hand_in(ANA, 1)
    week.hand_in(ANA, 5, days_late=1)
    week.hand_in(BO, 4)
    week.hand_in(CY, 3)
    _, gone, cut, _ = canvas.state.files

    def interfere(request, carry_out):
        reply = error(404, "Gone.") if request.path == f"/{gone}" else carry_out()
        reply.data = reply.data[:20] if request.path == f"/{cut}" else reply.data
        return reply

    usual, canvas.interfere = canvas.interfere, interfere
    assert "Not fetched, so their scores are held" in week.pull() and week.status == 1
    week.push()
    assert canvas.scores(LAB) == {CY: 6}
    canvas.interfere = usual
    week.pull()
    week.push()
    assert canvas.scores(LAB) == {ANA: 9, BO: 8, CY: 6}


def test_a_pull_that_stops_keeps_its_files_and_records_nothing(week, canvas):
    for student in (ANA, BO, CY):
        week.hand_in(student, 5)

    def expire(request, carry_out):
        canvas.token = "expired" if len(canvas.store.requests) == 2 else TOKEN
        return carry_out()

    usual, canvas.interfere = canvas.interfere, expire
    with pytest.raises(GuesskitError, match="may have expired"):
        week.pull()
    with pytest.raises(GuesskitError, match="Nothing has been graded"):
        week.push()
    canvas.interfere, canvas.token = usual, TOKEN
    week.pull(address=None)
    assert week.points() == {"Ana": 10, "Bo": 10, "Cy": 10} and len(canvas.store.requests) == 3


def test_a_file_may_have_any_name(week, canvas):
    week.enrol(ANA, BO)
    work, time = weeks.work(1, 5), weeks.handed_in(1)
    canvas.hand_in(LAB, ANA, time, {"../../<b>wörk\n.py": work, ".DS_Store": "x"})
    canvas.hand_in(LAB, BO, time, {"a.py": work, "a-1.py": work, "big.csv": ""})
    week.pull()
    assert week.points() == {"Ana": 10, "Bo": 10}
    assert sorted(path.name for path in week.folder.iterdir()) == ["course", "out"]
