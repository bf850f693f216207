"""Only a fresh, signed launch from the approved course signs a learner in."""

import json
import threading
import time

import jwt
import pytest
from bs4 import BeautifulSoup

from guesskit.integrations.lti import launch as launching
from guesskit.integrations.lti.services import LmsSession
from web.server.lti.campus import ELSEWHERE, Campus, words
from web.server.lti.stand_in import CLAIM, LEARNER, ROLE, TEACHER, learner, teacher

pytestmark = pytest.mark.slow

COOKIE = "guesskit-student-80"
PICKING = {
    f"{CLAIM}message_type": "LtiDeepLinkingRequest",
    "https://purl.imsglobal.org/spec/lti-dl/claim/deep_linking_settings": {
        "deep_link_return_url": "https://lms.example.edu/picked?a=1&b=2",
        "accept_types": ["ltiResourceLink"],
        "accept_presentation_document_targets": ["iframe"],
        "data": "opaque",
    },
}


def test_a_launch_leads_to_the_students_own_page(campus):
    response = campus.launch(learner(2), "sums")
    assert response.location == "/student/assignments/sums"
    assert 'name="student" value="s2"' in campus.browser.get("/student").text
    assert "Made-up Two" in words(campus.browser.get(response.location))
    campus.school.edit_course(sums={"opens": "2999-01-01 10:00"})
    for name in ("", "sums", "//elsewhere.example"):
        assert campus.launch(learner(2), name).location == "/student"


def test_a_launch_cannot_be_replayed_even_after_a_restart(campus):
    browser, redirect = campus.begin()
    form = campus.lms.answer(redirect, learner(1))
    [cookie] = browser._cookies.values()

    def post(has_cookie=True):
        thief = campus.school.app.test_client()
        if has_cookie:
            thief.set_cookie(cookie.key, cookie.value)
        response = thief.post("/lti/launch", data=form, headers=ELSEWHERE)
        assert bool(thief.get_cookie(COOKIE)) == (response.status_code == 303)
        return response

    assert "another browser" in words(post(has_cookie=False))
    assert post().status_code == 303
    assert "used already" in words(post())
    campus.school.start()
    assert "used already" in words(post())
    browser, redirect = campus.begin()
    form["state"] = campus.lms.answer(redirect, learner(1))["state"]
    assert "another sign-in" in words(browser.post("/lti/launch", data=form))


def test_each_claim_is_checked_and_clocks_may_differ(campus, monkeypatch):
    now, before = int(time.time()), campus.dump()
    for claims, said in [
        ({"iss": "https://other.example.edu"}, "another tool"),
        ({"aud": "other"}, "another tool"),
        ({"aud": "other", "azp": "tool"}, "another tool"),
        ({"aud": ["tool", "other"]}, "another tool"),
        ({"azp": "other"}, "another tool"),
        ({"exp": now - 400}, "expired"),
        ({"iat": now + 400}, "clock is wrong"),
        ({"nbf": now + 400}, "clock is wrong"),
        ({"exp": None}, "not in the form"),
        ({"sub": None}, "not valid"),
        ({f"{CLAIM}version": "1.1"}, "not valid"),
        ({f"{CLAIM}deployment_id": "d9"}, "deployment id d9 is not registered"),
        ({f"{CLAIM}context": None}, "inside a course"),
        ({f"{CLAIM}roles": [7]}, "not in the form"),
    ]:
        response = campus.launch(learner(9), claims=claims)
        assert (response.status_code, said in words(response)) == (403, True), claims
        assert not campus.browser.get_cookie(COOKIE)
    assert "Signature verification failed" in words(campus.launch(learner(9), key="second"))
    browser, redirect = campus.begin()
    form = campus.lms.answer(redirect, learner(9))
    body = jwt.decode(form["id_token"], options={"verify_signature": False})
    for token in (jwt.encode(body, None, "none", {"kid": "first"}), "", "a.b.c", "e30.W10.x"):
        assert browser.post("/lti/launch", data=form | {"id_token": token}).status_code == 403
    assert "did not begin here" in words(browser.post("/lti/launch", data=form | {"state": "x"}))
    with monkeypatch.context() as patch:
        patch.setattr(launching, "LOGIN_SECONDS", -1)
        assert "has expired" in words(browser.post("/lti/launch", data=form))
    assert campus.dump() == before
    for claims in [
        {"iat": now + 200, "nbf": now + 200, "exp": now + 260},
        {"iat": now - 260, "exp": now - 200},
        {"aud": ["other", "tool"], "azp": "tool"},
        {f"{CLAIM}deployment_id": "d2"},
    ]:
        assert campus.launch(learner(1), claims=claims).status_code == 303, claims


def test_the_lms_keys_are_kept_and_a_new_one_is_fetched(campus, monkeypatch):
    lms = campus.lms
    monkeypatch.setattr(launching, "_KEYS_RETRY_SECONDS", 0)
    campus.school.start()
    lms.calls.clear()
    campus.sign_in(learner(1)), campus.sign_in(learner(2))
    assert lms.calls == ["/keys"]
    lms.key = "second"
    campus.sign_in(learner(1))
    lms.before = lambda: ("", 503)
    campus.sign_in(learner(1))
    campus.school.start()
    assert "could not be fetched" in words(campus.launch(learner(1)))


def test_a_slow_fetch_of_keys_holds_up_no_other_launch(campus, monkeypatch):
    monkeypatch.setattr(launching, "_KEYS_RETRY_SECONDS", 0)
    campus.school.start()
    campus.sign_in(learner(1))
    keys, asked, done = campus.school.app.config["LMS_KEYS"], threading.Event(), threading.Event()
    campus.lms.before = lambda: (asked.set(), done.wait(), None)[-1]
    slow = threading.Thread(target=keys.get, args=[f"{campus.lms.url}/keys", "unknown"])
    monkeypatch.setattr(launching, "LmsSession", lambda _: LmsSession((60, 60)))
    slow.start()
    try:
        assert asked.wait(60) and campus.sign_in(learner(1)) and slow.is_alive()
    finally:
        done.set()
        slow.join()


def test_another_course_gets_no_access_and_changes_nothing(school, lms, one_key):
    campus = Campus(school, lms)
    campus.register(lms.registration())
    lms.add_column("theirs", "sums")

    def try_all():
        before, links = campus.dump(), []
        for member, claims in [(learner(1), {}), (teacher(), {}), (teacher(), PICKING)]:
            response = campus.launch(member, "sums", "theirs", course="c2", claims=claims)
            assert response.status_code == 403
            assert "JWT" not in response.text and not campus.browser.get_cookie(COOKIE)
            links += BeautifulSoup(response.text, "html.parser")("a")
        assert campus.dump() == before
        return [link["href"] for link in links]

    offer, _ = try_all()
    assert campus.browser.get(offer).status_code == 401
    form = {"offer": offer.partition("=")[2], "marker": "Marker"}
    assert "Shopping <101>, with the id c2" in school.marker.open(offer).text("#offer")
    assert "expired" in school.marker.post("/lms/approve", form | {"offer": "x"}, 400).told
    campus.approve(campus.launch(teacher()))
    assert try_all() == []
    assert "has a course already" in school.marker.post("/lms/approve", form, 400).told
    campus.sign_in(learner(1))
    campus.page().press("Disconnect this course")
    assert campus.launch(learner(1)).status_code == 403


def test_no_role_opens_the_marking_app_and_only_learners_are_students(campus):
    assistant = f"{ROLE}membership/Instructor#TeachingAssistant"
    for roles, status, may_pick in [
        ([TEACHER], 200, True),
        ([assistant], 200, True),
        ([LEARNER, assistant], 303, False),
        (["Learner", f"{ROLE}institution/person#Instructor"], 303, False),
        (
            [f"{ROLE}institution/person#Administrator", f"{ROLE}institution/person#Learner"],
            403,
            False,
        ),
        ([f"{ROLE}membership#Mentor"], 403, False),
        ([], 403, False),
    ]:
        member = learner(1, roles=roles)
        assert campus.launch(member, "sums").status_code == status, roles
        assert bool(campus.browser.get_cookie(COOKIE)) == (status == 303)
        assert {campus.browser.get(path).status_code for path in ("/finish", "/lms")} == {401}
        assert ("JWT" in campus.launch(member, claims=PICKING).text) == may_pick
        assert not campus.browser.get_cookie(COOKIE)


def test_a_framed_login_offers_a_window_but_picking_stays_in_its_frame(campus):
    browser, framed = campus.school.app.test_client(), {"Sec-Fetch-Dest": "iframe"}
    asked = {"iss": campus.lms.url, "login_hint": '"><b>', "lti_message_hint": "m"}
    page = browser.post("/lti/login", data=asked, headers=framed | ELSEWHERE)
    form = BeautifulSoup(page.text, "html.parser").form
    assert form["target"] == "_blank"
    assert {one["name"]: one["value"] for one in form("input")} == asked
    assert "frame-ancestors" not in page.headers["Content-Security-Policy"]
    assert "no registration" in words(browser.get("/lti/login?iss=other&login_hint=1"))

    asked["target_link_uri"] = "http://localhost/lti/pick"
    redirect = browser.get("/lti/login", query_string=asked, headers=framed).location
    assert "lti_message_hint=m" in redirect
    form = campus.lms.answer(redirect, teacher(), claims=PICKING)
    without_cookies = campus.school.app.test_client()
    picker = BeautifulSoup(without_cookies.post("/lti/launch", data=form).text, "html.parser")
    assert "used already" in words(without_cookies.post("/lti/launch", data=form))
    assert picker.form["action"] == "https://lms.example.edu/picked?a=1&b=2"
    token = picker.find("button", string="Lists")["value"]
    key = jwt.PyJWKSet.from_dict(browser.get("/lti/keys").json)[
        jwt.get_unverified_header(token)["kid"]
    ]
    assert not hasattr(key.key, "private_numbers")
    answer = jwt.decode(token, key, ["RS256"], audience=campus.lms.url, issuer="tool")
    assert answer["https://purl.imsglobal.org/spec/lti-dl/claim/data"] == "opaque"
    assert answer["https://purl.imsglobal.org/spec/lti-dl/claim/content_items"] == [
        {
            "type": "ltiResourceLink",
            "title": "Lists",
            "url": "http://localhost/lti/launch",
            "custom": {"assignment": "lists"},
            "lineItem": {
                "scoreMaximum": 5,
                "label": "Lists",
                "resourceId": "lists",
                "tag": "guesskit",
            },
        }
    ]


def test_the_page_shows_what_to_paste_and_checks_what_is_entered(campus):
    details, marker = campus.lms.registration("other"), campus.page()
    assert "PRIVATE" not in str(marker.page)
    assert "http://localhost/lti/login" in marker.text("#set-up")
    canvas = json.loads(marker.page.find(id="canvas").text)
    assert canvas["public_jwk_url"] == "http://localhost/lti/keys"
    for change, said in [
        ({"token_url": "http://lms.example.edu/token"}, "https://"),
        ({"login_url": "javascript:alert(1)"}, "https://"),
        ({"keys_url": "https://["}, "https://"),
        ({"deployments": " , "}, "deployment id is missing"),
    ]:
        assert said in campus.register(details | change, 400).told
    browser, redirect = campus.begin()
    campus.page().press("Remove this registration")
    form = campus.lms.answer(redirect, learner(1))
    assert "no longer registered" in words(browser.post("/lti/launch", data=form))
