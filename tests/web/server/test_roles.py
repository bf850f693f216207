"""Every route is asked for with every method, by every role, in every way that a token can come.

A route under /student or /api is expected to be a student's, and any other to be a marker's. So a
new route needs no entry here, unless anybody may use it: then add it to `routes.OPEN`.
"""

import base64
import hashlib
from functools import cache

import pytest

from commands import adjust
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.folder import open_folder
from guesskit.integrations.lti.settings import make_key
from guesskit.web.server.links import revoke
from web.marking.marker import ORIGIN
from web.server.reader import Reader, release, uploads
from web.server.routes import OPEN, OWNER, addresses, audience
from web.server.school import BUGGY, COUNT, ROSTER, School, sums_notebook

pytestmark = pytest.mark.slow

WORK = {"private_name.ipynb": sums_notebook(BUGGY.replace("result", "private_code"))["sums.ipynb"]}
TEAMS_OWN = [
    "private_name",
    "private_code",
    "private_comment",
    "private_request",
    hashlib.sha256(WORK["private_name.ipynb"].encode()).hexdigest(),
    "Made-up One",
]
STUDENTS = {"student": "s1", "teammate": "s2", "classmate": "s3"}
COOKIES = "guesskit-80", "guesskit-student-80"
READING = "GET", "HEAD", "OPTIONS"


@pytest.fixture(scope="module")
def school(tmp_path_factory, releases):
    """The team of s1, s2 and s4 has a released grade and an open hand-in. s4's link is revoked."""
    roster = f"{ROSTER}s4,Made-up Four,s4@example.edu,Red\n"
    school = School(tmp_path_factory.mktemp("roles"), roster, None, releases, sums={"teams": True})
    school.students["s1"].hand_in(WORK)
    school.students["s3"].hand_in(sums_notebook())
    school.work()
    school.close()
    school.students["s1"].hand_in({"private_name.py": COUNT}, "lists")
    comment = Adjustment(exercise="total", comment="private_comment")
    adjust(school.out, "s1", comment, reports=False)
    release(school)
    one = Reader(school, "s1").open("/student/assignments/sums")
    one.send("#regrades form", exercise="sums/total", text="private_request")
    with open_folder(school.out) as book:
        revoke(book, next(person for person in book.people() if person.key == "s4"))
        make_key(book)  # Otherwise a marker's first look at /lms would store it.
    school.tokens = {role: school.students[key].token for role, key in STUDENTS.items()}
    school.tokens["revoked"] = school.students["s4"].token
    school.tokens["marker"] = school.site.marking.team[0].token
    return school


@cache
def every_request(school):
    rules = [*school.app.url_map.iter_rules()]
    assert {rule.endpoint for rule in rules} >= OPEN and len(rules) > 40
    return [
        (rule, method, address)
        for rule in rules
        for address in addresses(rule, **{"name": ["sums", "lists"]} if is_students(rule) else {})
        for method in sorted(rule.methods)
    ]


def is_students(rule):
    return audience(rule) in ("pages", "api")


def ask(school, role, way, method, address, headers=ORIGIN, marker="Marker"):
    """Send a request. Its body has all that any form needs, and names s1 wherever it can."""
    token, headers, body = school.tokens.get(role, ""), dict(headers), {}
    if way == "cookie":
        headers["Cookie"] = "; ".join(f"{name}={token}" for name in COOKIES)
    elif way == "bearer":
        headers["Authorization"] = f"Bearer {token}"
    elif way == "address":
        address += f"?token={token}"
    if method in READING:
        pass
    elif address.startswith("/api"):
        files = {"lists.py": base64.b64encode(COUNT.encode()).decode()}
        body["json"] = {"assignment": "lists", "files": files, "student": "s1", "receipt": 1}
    else:
        body["data"] = {"student": STUDENTS.get(role, "s1"), "students": OWNER, "marker": marker}
        body["data"] |= {"assignment": "sums", "close": "no", "seen": 0, "number": 1}
        body["data"] |= {"exercise": "sums/cheapest", "text": f"From the {role}."}
        body["data"] |= {"files": uploads({"lists.py": COUNT})}
    client = school.app.test_client(use_cookies=False)
    return client.open(address, method=method, headers=headers, buffered=True, **body)


def is_admitted(role, way, rule, method):
    match audience(rule):
        case "pages":
            by_link = way == "address" and rule.rule == "/student"
            return role in STUDENTS and (way == "cookie" or by_link)
        case "api":  # A browser asks with OPTIONS, and without the token, before it calls.
            return (role in STUDENTS and way == "bearer") or method == "OPTIONS"
        case "markers":
            return role == "marker" and way in ("cookie", "address")
    return True


def records(school, student=None):
    with open_folder(school.out) as book:
        if not student:
            return list(book.db.iterdump())
        rows = next(person.rows for person in book.people() if person.key == student)
        return book.receipts.of(rows), book.decisions(rows)


def whole(response):
    return f"{response.headers}{response.data.decode(errors='replace')}"


@pytest.mark.parametrize(
    "role", ["nobody", "revoked", "marker", "classmate", "teammate", "student"]
)
def test_each_role_reaches_only_what_is_its_own(school, role):
    unchanged = {"classmate": "s1", "teammate": "s3", "student": "s3"}.get(role)
    before, shown, answered = records(school, unchanged), "", set()
    others = [token for other, token in school.tokens.items() if other != role]
    for way in ["none"] if role == "nobody" else ["cookie", "bearer", "address"]:
        for rule, method, address in every_request(school):
            # A marker's form is sent as an old tab's. It passes the guard, but changes nothing.
            marker = "Another" if role == "marker" else "Marker"
            response = ask(school, role, way, method, address, marker=marker)
            status, text = response.status_code, whole(response)
            about = f"{method} {address} as {role} by {way}: {status}"
            if audience(rule) == "anybody":
                assert status < 500, about
            elif is_admitted(role, way, rule, method):
                assert status not in (401, 403) and status < 500, about
            elif (method, address, way) == ("GET", "/", "cookie"):
                assert (status, response.location) == (302, "/student"), about
            else:
                assert status == 401, f"{about}. If anybody may use it, add it to routes.OPEN."
            is_own = is_admitted(role, way, rule, method) and audience(rule) != "anybody"
            if role == "classmate" or not is_own:
                assert not [secret for secret in TEAMS_OWN if secret in text], about
            assert "PRIVATE KEY" not in text, about
            if role == "classmate" and is_own and "number" in rule.arguments:
                assert status == 404 or method == "OPTIONS", about
            if not (role == "marker" and is_own):
                assert not any(token in text for token in others), about
                assert "Made-up Three" not in text or (role == "classmate" and is_own), about
            if is_own and method != "OPTIONS" and status < 400:
                shown += text
                answered.add(rule.endpoint)
    assert records(school, unchanged) == before
    # The walk proves something only if its arguments are real, and these secrets can be found.
    if role in ("student", "marker"):
        assert [secret for secret in TEAMS_OWN[1:4] if secret not in shown] == []
    if role == "teammate":
        assert [secret for secret in TEAMS_OWN if secret not in shown] == ["private_comment"]
    if role == "student":
        rules = filter(is_students, school.app.url_map.iter_rules())
        unanswered = {rule.endpoint for rule in rules} - answered
        assert unanswered <= {"student.ask_for_regrade"}, "Give these arguments in routes.py."


@pytest.mark.parametrize("origin", [None, "null", "http://localhost:8888", "https://other.example"])
def test_no_form_on_another_site_can_act_for_anybody(school, origin):
    before, headers = records(school), {"Origin": origin} if origin else {}
    for rule, method, address in every_request(school):
        for role in () if method in READING else ("classmate", "marker"):
            response = ask(school, role, "cookie", method, address, headers)
            # The API lets other sites call it, and so it takes no cookie.
            expected = 401 if audience(rule) == "api" else 403
            assert response.status_code == expected, f"{method} {address} as {role}"
            assert "Set-Cookie" not in response.headers
            assert "Access-Control-Allow-Credentials" not in response.headers
    assert records(school) == before
