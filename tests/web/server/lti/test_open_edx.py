"""The course server against Open edX's own LTI code."""

import pytest
import requests
from bs4 import BeautifulSoup

from commands import run
from web.server.lti.campus import ELSEWHERE, Campus, words
from web.server.school import SLY, Student, sums_notebook

pytestmark = pytest.mark.slow


def parsed(response):
    return BeautifulSoup(response.text, "html.parser")


def launch(school, lms, page):
    """Follow a unit's frame through the login and the launch. Return the browser and the reply."""
    browser = school.app.test_client()
    login = browser.get(parsed(requests.get(f"{lms.url}/unit/{page}")).iframe["src"])
    form = parsed(requests.get(login.location)).form
    fields = {one["name"]: one["value"] for one in form("input", {"name": True})}
    reply = browser.post(form["action"], data=fields, headers=ELSEWHERE)
    assert browser.post(form["action"], data=fields, headers=ELSEWHERE).status_code == 403
    return browser, reply


def test_picking_sign_in_the_class_list_and_scores(open_school, open_edx, one_key):
    school = open_school(roster="")
    campus = Campus(school, open_edx)
    key = campus.page().page.find(id="public-key").text
    campus.register(open_edx.add_tool("http://localhost", key))
    assert "not approved" in words(launch(school, open_edx, "s1")[1])
    campus.approve(launch(school, open_edx, "teacher?pick")[1])

    picker = parsed(launch(school, open_edx, "teacher?pick")[1])
    choice = {"JWT": picker.find("button", string="Sums")["value"]}
    assert requests.post(picker.form["action"], data=choice).ok
    browser, reply = launch(school, open_edx, "s1")
    assert reply.location == "/student/assignments/sums"
    assert "Made-up One" in words(browser.get(reply.location))
    assert sorted(campus.sync().people()) == [f"s{n}@example.edu" for n in (1, 2, 3)]

    student = Student(school.app, f"={browser.get_cookie('guesskit-student-80').value}")
    student.hand_in(sums_notebook(SLY))
    school.work()
    campus.sync()
    assert open_edx.grades() == {}
    run("guesskit", "close", school.out, cwd=school.out)
    campus.sync()
    [(user, (share, comment))] = open_edx.grades().items()
    assert (user, share) == ("s1", 0.6)
    assert "6 of 10 points" in comment
    change = ["--stage", "sums", "--score", "9", "--why", "The refunds were unclear."]
    run("guesskit", "adjust", school.out, "s1@example.edu", *change, cwd=school.out)
    shown = campus.sync().page().text("#scores")
    assert open_edx.grades()["s1"][0] == 0.9
    assert "1 sent, 0 waiting. The work is out of 10 and the column out of 1" in shown
    assert "something else" not in shown
