"""A student signs in, reads the terms, hands in by a plain form, and reads their grade."""

import hashlib
import io
import json
import re
import zipfile

import pytest
from bs4 import BeautifulSoup

from commands import adjust
from guesskit.course.data_files import write
from guesskit.gradebook.adjustments import Adjustment
from guesskit.gradebook.regrade_requests import answer_decisions
from guesskit.gradebook.storage.store import now
from guesskit.instructor.folder import open_folder
from guesskit.instructor.grade_class import grade
from guesskit.reports.html.pages import feedback_path
from guesskit.web.marking.access import FILE_POLICY
from guesskit.web.server.links import revoke
from guesskit.web.server.refusals import MOST_BYTES
from web.marking.marker import ORIGIN
from web.server.reader import Reader, hand_in_earlier, release
from web.server.school import BUGGY, RIGHT, SETTINGS, SLY, School, sums_notebook

pytestmark = pytest.mark.slow

SUMS = "/student/assignments/sums"


def test_a_link_signs_a_student_in_until_they_sign_out_or_it_is_revoked(school):
    one = Reader(school, "s1")
    assert not one.response.history and "HttpOnly" in one.response.headers["Set-Cookie"]
    assert one.token not in one.response.text
    for address in ("/", "/student/", "/student/no/such/page"):
        assert "Made-up One" in one.open(address).text("nav")
    assert "not valid" in one.open("/student?token=wrong", 401).text()
    assert one.open("/student").send("#link form").page.input["value"] == school.links["s1"]
    assert "You have signed out" in one.send("nav form").text()
    for address in ("/", "/student", SUMS):
        assert "open the personal link" in one.open(address, 401).text()

    one.open(f"/student?token={one.token}")
    with open_folder(school.out) as book:
        revoke(book, next(person for person in book.people() if person.key == "s1"))
    assert "not valid" in one.open("/", 401).text()


def test_an_old_tab_does_not_hand_in_for_the_next_student_at_that_computer(school):
    one = Reader(school, "s1").open(SUMS)
    one.client.get(school.links["s3"])
    assert "another student" in one.hand_in(sums_notebook(), 409).text()
    assert "Your attempts" not in one.open(SUMS).text()


def test_a_page_gives_the_students_own_terms(open_school):
    stages = [
        SETTINGS["stages"][0] | {"due": "2098-07-01T10:00:00+00:00", "teams": True},
        SETTINGS["stages"][1] | {"opens": "2098-01-01"},
    ]
    school = open_school(
        stages=stages,
        late={"percent_per_day": 12.5, "zero_after_days": 3, "free_days": 2, "grace_minutes": 5},
        extensions=[{"student": "s3", "stage": "sums", "due": "2098-12-24 09:30"}],
        attempts={"limit": 3, "minutes_between": 10, "counts": "best"},
    )
    one, three = Reader(school, "s1"), Reader(school, "s3")
    assert "Lists" not in one.text()
    for ending in ("", "/lessons.zip", "/colab/lists"):
        unknown = one.open(f"/student/assignments/nothing{ending}", 404).text()
        assert one.open(f"/student/assignments/lists{ending}", 404).text() == unknown
    one.open(f"{SUMS}/colab/lists", 404)
    assert one.open(SUMS).text("dd") == (
        "Tue 1 Jul 2098, 12:00 CEST "
        "Each day late, or part of a day, takes 12.5% off your score. Work that is more than 3 days"
        " late, not counting free days, scores 0. Work within 5 minutes of the deadline is on time."
        " You have 2 free late days left this term, which are used first. "
        "You have 3 attempts left. They must be 10 minutes apart. Your best attempt counts. "
        "You hand in together with Made-up Two. Any member’s hand-in counts for all of you."
    )
    assert "Wed 24 Dec 2098, 09:30 CET, with your extension" in three.open(SUMS).text("dd")
    assert "hand in alone" in three.text("dd")

    one.hand_in(sums_notebook())
    two = Reader(school, "s2").open(SUMS)
    assert "2 attempts left" in two.text("dd") and "from Made-up One" in two.text(".attempt")
    assert "next attempt is allowed from" in two.text("#hand-in") and not two.page.find(id="drop")


def test_a_plain_form_hands_in_and_every_file_can_be_had_back(school):
    one = Reader(school, "s1").open(SUMS)
    assert "nothing to hand in" in one.hand_in({"": ""}, 400).text("#refused")
    assert "at most 20 MB" in one.hand_in({"big.csv": "x" * (MOST_BYTES + 1)}, 413).text("#refused")
    files = {"<i>é.html": "<script>alert(1)</script>", **sums_notebook()}
    assert "Attempt 1 is handed in" in one.hand_in(files).text()
    assert not one.page.select("main i, main script")
    for text in files.values():
        assert hashlib.sha256(text.encode()).hexdigest() in one.text("#receipt")
    assert "no new one was made" in one.open(SUMS).hand_in(files).text()
    assert "Attempt 2" in one.open(SUMS).hand_in(sums_notebook(BUGGY)).text("h1")

    links = one.open(SUMS).page.select(".attempt:last-child .files a")
    for link, (name, text) in zip(links, files.items(), strict=True):
        got = one.download(link["href"])
        assert (link.text, got.text, got.mimetype) == (name, text, "application/octet-stream")
        assert got.headers["Content-Disposition"].startswith("attachment")
        assert got.headers["Content-Security-Policy"] == FILE_POLICY
    one.open("/student/receipts/1/files/2", 404)


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({}, "1 day late, and replaces attempt 1, which was on time"),
        ({"extensions": [{"student": "s1", "stage": "sums", "due": "2098-01-01"}]}, "your team"),
        ({"attempts": {"counts": "best"}}, ""),
        ({"late": {"percent_per_day": 0}}, ""),
    ],
)
def test_late_work_replaces_work_that_was_on_time_only_after_a_warning(school, settings, warning):
    school.edit_course(sums={"teams": True})
    one = Reader(school, "s1").open(SUMS)
    due = hand_in_earlier(school, "s1", sums_notebook())
    # The deadline passes while the page is open.
    settings = {"late": {"percent_per_day": 10}} | settings
    school.edit_course(sums={"due": due, "teams": True}, **settings)
    if warning:
        assert warning in one.hand_in(sums_notebook(BUGGY), 409).text("#lateness")
        assert len(one.page.select(".attempt")) == 1
        one.hand_in(sums_notebook(BUGGY), late="on")
    else:
        one.hand_in(sums_notebook(BUGGY))
    assert one.text("h1") == "Attempt 2 is handed in"


def test_a_build_holds_up_no_request_and_its_error_is_not_shown(open_school, caplog):
    school = open_school(releases=None, files={"assignments/sums/lesson.md": "{{ secret_word }}"})
    one = Reader(school, "s1")
    for _ in range(3):
        assert one.open(f"{SUMS}/lessons.zip", 202).response.headers["Refresh"]
    failed = one.download(f"{SUMS}/lessons.zip")
    assert failed.status_code == 503 and "could not be prepared" in failed.text
    assert "secret_word" not in failed.text and caplog.text.count("cannot be built") == 1


def test_the_lessons_come_as_a_zip_and_as_a_notebook_for_colab(school):
    one = Reader(school, "s1").open(SUMS)
    with zipfile.ZipFile(io.BytesIO(one.download(one.address_of("(zip)")).data)) as bundle:
        names = {name.rpartition("/")[2] for name in bundle.namelist()}
    assert {"sums.ipynb", "README.txt"} <= names and "lists.py" not in names
    colab = one.download(one.address_of("for Colab"))
    assert colab.headers["Content-Disposition"] == "attachment; filename=sums.ipynb"
    assert "_guesskit_setup" in "".join(json.loads(colab.data)["cells"][0]["source"])


@pytest.fixture(scope="module")
def released(tmp_path_factory, releases):
    """s1's work came from a download, s2's is graded, s3's is not yet, and s4 has none."""
    folder = tmp_path_factory.mktemp("released")
    roster = "username,name\n" + "".join(f"s{n},Made-up {n}\n" for n in range(1, 5))
    school = School(folder, roster, releases=releases)
    write({"s1/sums.ipynb": sums_notebook(BUGGY)["sums.ipynb"]}, folder / "download")
    grade(school.site.course, folder / "download", school.out, workers=1)
    school.students["s2"].hand_in(sums_notebook(SLY))
    school.work()
    adjust(school.out, "s2", Adjustment(exercise="total", comment="See <b>abs</b>."), reports=False)
    assert "Handed in elsewhere" in Reader(school, "s1").text()
    school.students["s3"].hand_in(sums_notebook(RIGHT.replace("result", "sum_so_far")))
    release(school)
    yield school
    school.close()


@pytest.mark.parametrize(("student", "score"), [("s1", 2), ("s2", 6)])
def test_released_feedback_is_what_an_export_gives(released, student, score):
    released.results()
    file = BeautifulSoup((released.out / feedback_path(student)).read_text(), "html.parser")
    reader = Reader(released, student)
    assert reader.text(".score") == f"{score} of 10 points"
    for part in ("#sums .score", "#sums .gk", "#sums .own"):
        assert reader.open(SUMS).text(part) == " ".join(file.select_one(part).text.split())
    assert "4759" in reader.text() and not reader.page.find(id="drop")
    assert not reader.page.select("[style], style, script:not([src])")
    policy = reader.response.headers["Content-Security-Policy"]
    assert "unsafe" not in policy and "img-src 'self' data:" in policy


def test_a_held_grade_shows_no_number_and_no_work_is_not_called_a_zero(released):
    for student, words in ("s3", "A person is looking at"), ("s4", "No work"):
        reader = Reader(released, student)
        for text in reader.text(), reader.open(SUMS).text():
            assert words in text and not re.search(r"\d of \d|point", text)


def test_a_regrade_request_gets_its_answer_and_keeps_its_text_if_it_is_refused(released):
    two = Reader(released, "s2").open(SUMS)
    assert [one["value"] for one in two.page("option")] == ["", "sums/total", "sums/cheapest"]
    two.send("#regrades form", exercise="sums/total", text="Is <i>this</i> right?")
    assert "Waiting for an answer" in two.text(".request") and "<i>this</i>" in two.text(".request")
    two.send("#regrades form", 409, exercise="sums/total", text="A long second thought.")
    assert "still waiting" in two.text(".error") and "second thought" in two.text("textarea")
    two.send("#regrades form", 400, exercise="lists/count", text="This is another assignment.")
    with open_folder(released.out) as book, book.writing():
        asked = [one for one in book.decisions().values() if one.kind == "request"]
        book.put_decisions(answer_decisions(asked, "A refund is negative."), "Marker", "", now())
    assert "1 answered, 0 waiting" in two.open("/student").text()
    assert "A refund is negative." in two.open(SUMS).text(".request")
    late = two.client.post(SUMS, data={"student": "s2"}, headers=ORIGIN)
    assert "Nothing was handed in" in late.text
