"""Only final, released scores go to the LMS, and each change follows, whatever fails."""

import logging
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import datetime

import pytest
from flask import request

from commands import run
from guesskit.integrations.lti import services
from guesskit.web.server import released
from guesskit.web.server.lti.lti_sync import FETCH_SECONDS
from web.server.lti.campus import Campus
from web.server.lti.stand_in import learner, teacher
from web.server.school import FILES, RIGHT, SETTINGS, SLY, School, sums_notebook, write_course

pytestmark = pytest.mark.slow

BOTH = {"u1": 10, "u2": 5}
TOTAL, CHEAPEST = SETTINGS["stages"][0]["exercises"]
SUMS = {"exercises": [TOTAL | {"points": 10}, CHEAPEST | {"extra": True}]}


@pytest.fixture(scope="module")
def graded(tmp_path_factory, releases):
    """s1 has 10 points, s2 has 5, and s3 has handed in nothing."""
    school = School(folder := tmp_path_factory.mktemp("graded"), releases=releases, sums=SUMS)
    school.students["s1"].hand_in(sums_notebook(RIGHT, 'cheapest = "a"'))
    school.students["s2"].hand_in(sums_notebook(SLY, 'cheapest = "a"'))
    school.work()
    shutil.copy(school.out / "gradebook.sqlite", folder)
    yield school
    school.close()


@pytest.fixture
def campus(graded, lms, one_key):
    shutil.copy(graded.out.parent / "gradebook.sqlite", graded.out)
    write_course(graded.course, sums=SUMS)
    graded.start()
    lms.add_column("sums", "sums")
    return Campus(graded, lms).connect()


def command(campus, name, *words):
    return run("guesskit", name, campus.school.out, *words, cwd=campus.school.out)


def release(campus, close="yes"):
    marker = campus.school.marker
    fields = {"assignment": "sums", "close": close, "marker": "Marker"}
    marker.post("/close", fields | {"seen": marker.page.find(id="page")["data-seen"]})
    return campus


def set_score(campus, student, score):
    campus.school.marker.work(student).press("s", score=score, why="Agreed.")
    return campus


def scores(campus):
    return campus.page().text("#scores")


def only_scores(reply):
    return lambda: reply() if request.path.endswith("/scores") else None


@pytest.mark.parametrize("like", ["moodle", "canvas", "blackboard", "d2l"])
def test_each_lms_gets_final_scores_and_every_change(campus, lms, like):
    lms.like = like
    campus.register(lms.registration())
    campus.sync()
    assert lms.posted == []
    release(campus).sync()
    assert lms.shown() == BOTH
    for score in (7, 8):  # The clock stands still, so these come in the same second.
        set_score(campus, "s2", score).sync()
        assert lms.shown()["u2"] == score
        assert f"{score} of 10 points" in lms.grades["sums", "u2"][1]
    campus.school.start()
    campus.sync(FETCH_SECONDS)
    assert (len(lms.posted), lms.attempts_used) == (4, 0)
    received = campus.school.students["s2"].attempt(2)["time"]
    assert lms.posted[-1]["submission"] == {"submittedAt": received}
    assert "2 sent, 0 waiting. 1 score: not sent. They handed in nothing." in scores(campus)

    set_score(campus, "s1", 12).sync()
    is_cut = like in ("moodle", "d2l")
    assert lms.shown()["u1"] == (10 if is_cut else 12)
    assert ("Made-up One (s1): 12 of 10 here, 10 there" in scores(campus)) == is_cut


def test_a_score_that_stops_being_final_stays_and_is_listed(campus, lms):
    release(campus).sync()
    release(campus, "no").sync()
    assert "2 scores: in the LMS, but no longer final here. The grades are not" in scores(campus)
    assert "LMS (2)" in campus.school.marker.text("nav")
    set_score(campus, "s2", 7).sync()
    assert lms.shown() == BOTH
    release(campus).sync()
    assert (lms.shown()["u2"], len(lms.posted)) == (7, 3)
    assert "no longer final" not in scores(campus)

    command(campus, "adjust", "s1", "--stage", "sums", "--withdraw", "--why", "It was copied.")
    assert "They handed in nothing." in scores(campus.sync())
    assert "Made-up One (s1): 10 of 10 was sent" in campus.page().text("details[open]")
    campus.page().press("Leave as in the LMS")
    assert "no longer final" not in scores(campus.sync())
    assert len(lms.posted) == 3


def test_a_regrade_lists_and_sends_the_scores_that_it_changes(campus, lms):
    campus.school.students["s3"].hand_in(sums_notebook(SLY, 'cheapest = "a"'))
    release(campus).sync()
    assert lms.shown() == BOTH
    campus.school.work()  # This score becomes final only after the release.
    campus.sync()
    assert lms.shown() == BOTH | {"u3": 5}
    checks = FILES["assignments/sums/checks.py"].replace("-4242]) == 4759", "4242]) == 13243")
    campus.school.edit_course(sums=SUMS, files={"assignments/sums/checks.py": checks})
    assert "no longer final here. Their score is held." in scores(campus.sync())
    printed = command(campus, "regrade")
    assert "(s2), sums: 5 becomes 10" in printed and "(s3), sums: 5 becomes 10" in printed
    campus.sync()
    assert (lms.shown(), len(lms.posted)) == ({"u1": 10, "u2": 10, "u3": 10}, 5)


def test_a_student_with_an_extension_waits_until_it_ends(campus, lms, monkeypatch):
    extensions = [{"student": "s2", "stage": "sums", "due": "2999-01-01"}]
    campus.school.edit_course(sums=SUMS | {"due": "2998-01-01"}, extensions=extensions)
    release(campus).sync().sync()
    assert [*lms.shown()] == ["u1"]
    assert "Their extension is still running." in scores(campus)

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(3000, 1, 1, tzinfo=zone)

    monkeypatch.setattr(released, "datetime", Later)
    campus.sync(60)
    assert lms.shown() == BOTH


def test_nothing_leaves_once_the_release_is_taken_back(campus, lms):
    def reopen():
        """A marker does this during a call, so no lock may be held."""
        with closing(sqlite3.connect(campus.school.out / "gradebook.sqlite", 0)) as other:
            other.execute("BEGIN EXCLUSIVE")
        thread = threading.Thread(target=release, args=[campus, "no"])
        thread.start()
        thread.join()

    lms.before = only_scores(reopen)
    release(campus).sync()
    assert len(lms.posted) == 1


def test_failures_back_off_and_retry_after_is_obeyed(campus, lms):
    campus.sync()
    lms.before = only_scores(lambda: ("", 503))
    release(campus)
    tries = []
    for _ in range(8):
        campus.sync(5)
        tries.append(lms.calls.count("/columns/sums/scores"))
    assert tries == [1, 2, 2, 3, 3, 3, 3, 4]
    assert "2 scores: not delivered. 127.0.0.1 answered HTTP 503" in scores(campus)

    lms.before = lambda: ("", 429, {"Retry-After": "900"})
    campus.page().press("Send again now")
    campus.sync()
    lms.before, calls = lambda: None, len(lms.calls)
    campus.page().press("Fetch the class list and the columns")
    campus.sync(899)
    assert len(lms.calls) == calls
    lms.tokens.clear()  # The LMS no longer knows our tokens.
    campus.sync(1).sync(FETCH_SECONDS)
    assert lms.shown() == BOTH
    assert "answered HTTP" not in campus.page().text()


def test_one_refused_score_stops_no_other_and_no_token_is_shown(campus, lms, caplog):
    def refuse():
        if request.get_json(force=True)["userId"] == "u1":
            return {"error": f"<b>Locked</b> for {request.headers['Authorization']}"}, 422
        return None

    lms.before = only_scores(refuse)
    with caplog.at_level(logging.DEBUG):
        release(campus).sync()
    assert lms.shown() == {"u2": 5}
    assert "<b>Locked</b> for Bearer …" in scores(campus)
    assert "Made-up One (s1): 10 of 10" in scores(campus)
    assert not any(token in f"{caplog.text}{campus.dump()}" for token in lms.tokens)
    marker = campus.page()
    marker.client.set_cookie("guesskit-names", "hidden")
    assert "Made-up" not in marker.open("/lms").text()
    lms.before = only_scores(lambda: ("", 302, {"Location": "/keys"}))
    campus.page().press("Send again now")
    assert "HTTP 302" in scores(campus.sync())
    lms.before = lambda: None
    campus.page().press("Send again now")
    campus.sync()
    assert lms.shown() == BOTH


def test_a_score_gets_through_when_the_lms_clock_is_ahead(campus, lms):
    lms.stamps["sums", "u2"] = datetime.fromtimestamp(campus.now + 8).astimezone()
    assert "HTTP 409" in scores(release(campus).sync())
    campus.sync(5).sync(10)
    assert lms.shown() == BOTH


class Killed(BaseException):
    pass


@pytest.mark.parametrize("how", ["killed", "timed out"])
def test_a_score_that_arrived_unconfirmed_is_put_right(campus, lms, monkeypatch, how):
    release(campus).sync()
    send = services.LmsServices.send_score

    def send_and_fail(*arguments):
        send(*arguments)
        raise Killed if how == "killed" else services.ServiceError("It did not answer in time.")

    with monkeypatch.context() as patch:
        patch.setattr(services.LmsServices, "send_score", send_and_fail)
        set_score(campus, "s2", 9)
        try:
            campus.sync()
        except Killed:
            campus.school.start()
    assert lms.shown()["u2"] == 9
    campus.school.marker.press("u")
    campus.sync(5)
    assert lms.shown() == BOTH


def test_a_silent_lms_times_out(campus, lms, monkeypatch):
    monkeypatch.setattr(services, "TIMEOUT", (5, 0.05))
    campus.school.start()
    answer = threading.Event()
    lms.before = lambda: answer.wait(60) and ("", 500)
    campus.sync()
    answer.set()
    assert "did not answer in time" in campus.page().text("#class")


def test_columns_that_are_copied_scaled_empty_or_deleted(campus, lms):
    lms.columns["sums"]["scoreMaximum"] = 0
    campus.sync()
    lms.add_column("copy", "sums", 100)
    release(campus).sync()
    assert lms.posted == []
    assert "out of 0 points" in scores(campus)
    assert "no column for: Lists" in scores(campus)
    campus.page().press("Send them to this column instead")
    campus.sync()
    assert (lms.shown("copy"), lms.shown()) == ({"u1": 100, "u2": 50}, {})
    assert "out of 10 and the column out of 100" in scores(campus)

    campus.launch(teacher(), "lists", "copy")  # The link's parameter was edited by hand.
    campus.sync(FETCH_SECONDS)
    set_score(campus, "s2", 7).sync()
    assert lms.shown("copy")["u2"] == 50
    assert (
        "2 scores: in the LMS, but no longer final" in scores(campus).partition("Lists → Copy")[2]
    )
    del lms.columns["copy"]
    lms.columns["sums"]["scoreMaximum"] = 10
    campus.sync(FETCH_SECONDS)
    assert lms.shown() == {"u1": 10, "u2": 7}
    assert "no longer has this column" in scores(campus)


def test_each_registration_has_its_own_token(campus, lms):
    campus.sync()
    del lms.columns["sums"]
    lms.add_column("theirs", "sums", client_id="second")
    campus.register(lms.registration("second"))
    campus.sign_in(learner(1), "sums", "theirs", client_id="second")
    release(campus).sync()
    assert lms.shown("theirs") == BOTH


def test_an_extension_after_the_release_is_noticed_at_once(campus, lms):
    release(campus).sync()
    extension = {"student": "s2", "stage": "sums", "due": "2999-01-01"}
    campus.school.edit_course(sums=SUMS, extensions=[extension])
    assert "no longer final here. Their extension is still running." in scores(campus.sync())
