"""An old download never undoes a resubmission, and an old mark never hides a mended check."""

import pytest

from guesskit.instructor.reporting import rewrite_reports
from instructor.test_late_work import buttons
from instructor.weeks import handed_in, moodle_file, work, worksheet

pytestmark = pytest.mark.slow

ANN = "Ann Sample"


@pytest.fixture(autouse=True)
def no_late_policy(desk):
    desk.set_course("")


@pytest.mark.parametrize("file", [moodle_file(ANN, 11), "ann/a.py"])
def test_an_old_download_without_times_goes_to_a_person(desk, file):
    def grade(level, name="submissions.zip"):
        desk.grade({file: work(1, level)}, name=name)
        return next(iter(desk.scores().values()))

    assert [grade(2), grade(5), grade(2), grade(5)] == [4, 10, "copies_differ", 10]
    assert [grade(2, "old.zip"), grade(2), grade(3)] == ["copies_differ", "copies_differ", 6]


def test_an_old_download_does_not_become_new_under_the_name_of_the_new_one(desk):
    for level, name in [(5, "new.zip"), (2, "old.zip"), (2, "new.zip")]:
        desk.grade({moodle_file(ANN, 11): work(1, level)}, name=name)
    assert desk.scores() == {ANN: "copies_differ"}


def test_an_old_download_with_its_own_worksheet_changes_nothing_and_with_the_new_one_waits(desk):
    old, new = (worksheet([{"id": 11, "name": ANN, "time": handed_in(1, d)}]) for d in (-2, 0))
    found = []
    for level, roster in [(2, old), (5, new), (2, old), (2, new)]:
        desk.grade({moodle_file(ANN, 11): work(1, level)}, roster)
        found.append(desk.scores()[ANN])
    assert found == [4, 10, 10, "copies_differ"]


def test_an_old_download_does_not_hide_a_resubmission_that_cannot_be_read(desk):
    for content in (work(1, 2), b"\x89PNG\r\n\x1a\n", work(1, 2)):
        desk.grade({moodle_file(ANN, 11): content, moodle_file("Bo Example", 12): work(1, 5)})
    results = rewrite_reports(desk.out).results
    assert [[d.code for d in r.doubts] for r in results] == [["later_unread"], ["unread"], []]


def test_a_mark_is_held_once_the_checks_give_more(desk):
    desk.set_course("", harder=(1,))
    desk.grade({f"{name}.py": work(1, 5) for name in ("ann", "bo", "cy", "di")})
    desk.adjust("ann", exercise="lab_1", score=9)
    desk.adjust("bo", score=9)
    desk.adjust("cy", exercise="lab_1", score=10)
    desk.adjust("di", exercise="lab_1", score=3)
    desk.regrade()
    assert desk.scores() == {"ann": 9, "bo": 9, "cy": 10, "di": 3}

    desk.set_course("")
    assert desk.regrade().report.score_changes[0] == "ann, week1: 9 now waits for a person"
    desk.regrade()
    assert desk.scores() == dict.fromkeys(["ann", "bo", "di"], "mark_overtaken") | {"cy": 10}
    assert "set to 9 by hand when the checks gave 8. They now give 10." in desk.history("ann")
    assert buttons(desk) == ["Keep the mark", "Give lab_1 what the checks give"]

    desk.adjust("ann", exercise="lab_1", undo=True)
    desk.adjust("bo", score=9)
    desk.adjust("di", accept=True)
    desk.regrade()
    assert desk.scores() == {"ann": 10, "bo": 9, "cy": 10, "di": 3}
