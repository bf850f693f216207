"""An instructor revokes, replaces and sends out links while the server runs."""

import csv
import io

import pytest

from commands import run_here
from guesskit._util.errors import GuesskitError
from guesskit.web.marking.snapshot import anonymous_id
from web.server.school import ROSTER

pytestmark = pytest.mark.slow


def table(school, name="links.csv"):
    assert (school.out / name).stat().st_mode & 0o077 == 0
    rows = csv.DictReader((school.out / name).read_text("utf-8-sig").splitlines())
    return {row.pop("student"): row for row in rows}


def works(school, link):
    headers = {"Authorization": f"Bearer {link.rpartition('=')[2]}"}
    return school.app.test_client().get("/api/assignments", headers=headers).status_code == 200


def test_the_command_changes_links_at_once_and_prints_none(school, capsys):
    def guesskit(command, *options):
        run_here(command, school.out, *options, cwd=school.out)

    guesskit("links", "--revoke", "s1", "--renew", "Made-up Two", "--mail-merge")
    assert [works(school, link) for link in school.links.values()] == [False, False, True]
    links = table(school)
    assert links.keys() == {"s2", "s3"} and links["s3"] == {"link": school.links["s3"]}
    assert works(school, links["s2"]["link"])
    with pytest.raises(GuesskitError, match="no student `s9`"):
        guesskit("links", "--revoke", "s3", "--revoke", "s9")
    assert table(school) == links

    (roster := school.out / "new.csv").write_text(ROSTER + "s4,=1+1,s4@example.edu,Blue\n")
    guesskit("people", "--roster", roster)
    school.dispatch()
    new = table(school)["s4"]
    assert table(school) == links | {"s4": new} and works(school, new["link"])
    assert table(school, "mail-merge.csv")["s4"] == new | {
        "name": "'=1+1",
        "email": "s4@example.edu",
    }
    assert "token" not in capsys.readouterr().out


def test_a_marker_changes_a_link_on_its_page(school):
    marker = school.marker.open("/links")
    assert "token" not in str(marker.page)
    assert marker.follow("Made-up One").text("#link") == school.links["s1"]
    new = marker.press("Replace the link").text("#link")
    assert works(school, new) and not works(school, school.links["s1"])
    assert table(school)["s1"] == {"link": new}
    assert new in marker.client.get("/links/mail-merge.csv").text

    marker.press("Revoke the link")
    school.start()
    assert not works(school, new) and "s1" not in table(school)
    marker = school.marker.open(f"/links/{anonymous_id('s1')}")
    assert works(school, marker.press("Give them a new link").text("#link"))

    def add(text, status=200):
        marker.open("/links").press("Add the roster", status, roster=(io.BytesIO(text), "new.csv"))
        return marker.told

    links = table(school)
    assert "new.csv" in add(b"", 400)
    assert "1 student got a link" in add(ROSTER.encode() + b"s4,Made-up Four,,\n")
    assert table(school) == links | {"s4": table(school)["s4"]}
    assert "Made-up Four" in marker.text("#links")
