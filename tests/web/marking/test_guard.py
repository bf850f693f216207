"""Nobody without a link gets anything, and nothing of a student's is ever active in a page."""

import re

import pytest

from guesskit._util.errors import GuesskitError
from web.marking.marker import ORIGIN

pytestmark = pytest.mark.slow


def every_route(office):
    for rule in office.app.url_map.iter_rules():
        address = re.sub(r"<[^>]*>", "1", rule.rule.replace("<path:filename>", "review.js"))
        yield from ((method, address) for method in rule.methods)
    yield "GET", "/no-such-page"


@pytest.mark.parametrize("token", ["", "?token=", "?token=wrong", "?token=é"])
def test_without_a_token_every_address_is_refused(office, token):
    stranger = office.app.test_client()
    answers = [stranger.open(a + token, method=m, headers=ORIGIN) for m, a in every_route(office)]
    assert len(answers) > 40 and {answer.status_code for answer in answers} == {401}
    assert not any("Set-Cookie" in answer.headers or "Sample" in answer.text for answer in answers)


def test_the_host_and_the_origin_are_checked(office):
    link = f"?token={office.site.team[0].token}"

    def status(method, **headers):
        address, data = "/" if method == "GET" else "/here", {"marker": "A", "seen": 0}
        data |= {"students": "", "stage": "", "tab": "1"}
        client = office.app.test_client()
        return client.open(address + link, method=method, headers=headers, data=data).status_code

    for host in ("localhost:9000", "127.0.0.1", "[::1]:80", "marks.example.edu"):
        assert status("GET", Host=host) == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1@other.example"):
        assert status("GET", Host=host) == 403
    assert status("POST", **ORIGIN) == status("POST", Origin="https://marks.example.edu") == 200
    for origin in ("http://localhost:8888", "null", "http://other.example"):
        assert status("POST", Origin=origin) == status("GET", Origin=origin) == 403
    assert status("POST") == 403


def test_links_outlast_a_restart_until_they_are_renewed_or_their_marker_leaves(office):
    def opens(token):
        return office.app.test_client().get(f"/?token={token}").status_code == 200

    a, b = (marker.token for marker in office.site.team)
    office.start()
    assert a != b and opens(a) and opens(b)
    office.start(["A", "C:2"])
    assert opens(a) and not opens(b)
    office.start(new_links=True)
    assert not opens(a) and [(m.name, m.share) for m in office.site.team] == [("A", 1), ("C", 2)]


@pytest.mark.parametrize("team", [["A", "A"], ["A:x"], [""], ["A:0"]])
def test_a_team_that_makes_no_sense_is_refused(office, team):
    with pytest.raises(GuesskitError, match="marker"):
        office.start(team)


def test_a_page_of_one_marker_is_not_saved_under_anothers_name(office):
    office.a.work(30).client.get(f"/?token={office.site.team[1].token}")
    assert "now B’s" in office.a.press("1", status=400).told
    assert office.held(30) == ["draft"]


def test_what_a_student_wrote_is_text_and_their_files_are_inert(office):
    for marker in (office.a.work(1), office.b.question("why", 1)):
        assert "<script>alert(1)</script>" in marker.text()
        assert not marker.page.select("main script, main svg, [onerror], [href^=javascript]")
    links = [one.get("src") or one["href"] for one in office.a.page.select("img, [download]")]
    picture, notebook = map(office.a.client.get, links)
    assert picture.mimetype == "image/svg+xml" and notebook.mimetype == "application/octet-stream"
    assert all("sandbox" in r.headers["Content-Security-Policy"] for r in (picture, notebook))
    policy = office.a.client.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
