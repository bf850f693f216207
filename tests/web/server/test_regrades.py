"""A regrade request joins the marking queue, holds no score, and outlasts every undo."""

import pytest

from commands import adjust, undo
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.folder import open_folder
from guesskit.instructor.history import history
from guesskit.instructor.store_download import add_roster
from guesskit.web.marking import app as marking_app
from guesskit.web.server.refusals import Refusal
from guesskit.web.server.site import Visitor
from guesskit.web.server.students import regrades
from web.marking.marker import Marker
from web.server.reader import Reader, release
from web.server.school import ROSTER, SLY, sums_notebook

pytestmark = pytest.mark.slow

TEXT = 'I am Made-up One. <script>alert("x")</script>\n\x1b[2J=SUM(A1)'


def as_student(school, key, call, *arguments):
    with open_folder(school.out) as book:
        class_list = school.site.class_list(book)
        person = next(person for person in class_list.people if person.key == key)
        return call(Visitor(school.site, book, school.site.course, class_list, person), *arguments)


def ask(school, key, exercise="total", text=TEXT):
    as_student(school, key, regrades.ask, "sums", exercise, text)


def answers(school, key):
    found = as_student(school, key, regrades.requests_of, school.site.course.assignment("sums"))
    return [request.answer for request in found]


def refusal(*arguments, **options):
    with pytest.raises(Refusal) as caught:
        ask(*arguments, **options)
    return caught.value.status


def reports(school):
    results = school.results()
    with open_folder(school.out) as book:
        return results, book.reported(), (school.out / "feedback/s1.html").read_text()


def test_a_teams_request_is_answered_once_and_no_undo_removes_it(open_school):
    school = open_school(sums={"teams": True})
    school.students["s1"].hand_in(sums_notebook(SLY))
    school.work()
    assert refusal(school, "s1") == 409
    release(school)
    before = reports(school)
    ask(school, "s1"), ask(school, "s1")  # The second has the same text, and stores nothing.
    assert refusal(school, "s2", text="I ask too.") == 409
    assert [answers(school, key) for key in ("s1", "s2", "s3")] == [[""], [""], []]
    assert reports(school) == before

    # The request is in the queue of plain `guesskit review` too, once for the team.
    site = marking_app.open_site(school.out)
    marker = Marker(marking_app.create_app(site, 80, (), ""), site.team[0].token)
    assert "Regrade request (a request does not hold the score) 1" in marker.text("tbody")
    marker.follow("Regrade request")
    assert '<script>alert("x")</script> \\x1b[2J' in marker.text(".request")
    assert marker.text("#total") == "6 of 10 points"
    assert not marker.page.select("main script, main [action='/history/undo']")
    other = school.marker.work("s2")  # This is another tab, which soon goes stale.
    assert "by a teammate" in other.text(".request")

    marker.press("1", 400, text=" ", score="7")
    assert "Write an answer" in marker.told
    marker.press("1", 400, text="Yes.", score="9")
    marker.press("1", text="Half of that is fair.", score="6")
    assert "Nothing is left" in marker.text()
    assert [result.score for result in school.results().values()] == [8, 8]
    assert "Half of that is fair." in Reader(school, "s2").open("/student/assignments/sums").text()
    other.press("1", 409, text="No.")
    assert "Half of that is fair." in other.told

    marker.press("u")
    assert (answers(school, "s2"), school.results()["s2", "sums"].score) == ([""], 6)
    assert "Nothing to undo" in marker.text("nav")
    marker.press("y")
    adjust(school.out, "s1", Adjustment(undo=True), reports=False)
    adjust(school.out, "s1", Adjustment("sums", withdraw=True), reports=False)
    with pytest.raises(GuesskitError, match="regrade request, so it cannot be undone"):
        undo(school.out, 2)
    assert answers(school, "s1") == ["Half of that is fair."]
    assert any('regrade request "I am Made-up One.' in line for line in history(school.out, "s2"))

    ask(school, "s2")  # An answered request does not stand in the way of a new one.
    marker.work("s2").press("1", text="The score stays.")
    assert "score" not in marker.text("#undo-what").replace("The score stays.", "")
    marker.client.set_cookie("guesskit-names", "hidden")
    for page in (marker.work("s2").page, marker.open("/history").page):
        assert "alert(" in page.text and "Made-up One" not in str(page)

    release(school, undo=True)
    assert answers(school, "s1") == []


def test_requests_are_limited_and_need_no_work(school):
    release(school)
    assert refusal(school, "s3", exercise="count") == 404
    assert refusal(school, "s3", text=" \r\n") == 400
    assert refusal(school, "s3", text=f"See {school.links['s3']}") == 400
    assert refusal(school, "s3", text="x" * 2001) == 413
    marker = school.marker
    ask(school, "s3", text="x" * 2000)
    assert "no work" in marker.open("/students?find=s3").text("tbody")
    marker.open("/").follow("Regrade request").press("1", text="We have no work of yours.")
    for _ in range(19):
        ask(school, "s3")
        marker.work("s3").press("1", text="No.")
    assert refusal(school, "s3") == 429
    ask(school, "s1")


def test_a_request_is_not_shown_to_somebody_whose_grade_is_for_other_work(open_school):
    school = open_school(sums={"teams": True})
    school.students["s1"].hand_in(sums_notebook(SLY))
    (moved := school.out.parent / "new.csv").write_text(ROSTER.replace("u,Red\ns3", "u,Blue\ns3"))
    add_roster(school.out, moved, None)
    school.students["s3"].hand_in(sums_notebook())
    school.work()
    release(school)
    ask(school, "s1")
    assert [answers(school, key) for key in ("s1", "s2", "s3")] == [[""], [], []]
    ask(school, "s2", text="Our new team asks too.")
    assert [answers(school, key) for key in ("s1", "s2", "s3")] == [[""], [""], [""]]
