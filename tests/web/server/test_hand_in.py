"""A hand-in gets a receipt, a public result and a grade."""

import hashlib

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.web.server.rates import RateLimit
from web.marking.marker import ORIGIN
from web.server.reader import Reader, uploads
from web.server.school import BUGGY, COUNT, SETTINGS, SLY, sums_notebook, write_course

pytestmark = pytest.mark.slow


def test_a_hand_in_gets_a_receipt_a_marked_line_and_a_grade(school):
    one, two = school.students["s1"], school.students["s2"]
    files = sums_notebook(BUGGY)
    receipt = one.hand_in(files)
    assert receipt["digest"] == hashlib.sha256(files["sums.ipynb"].encode()).hexdigest()
    assert (receipt["assignment"], receipt["state"]) == ("sums", "checking")
    assert [d.code for d in school.results()["s1", "sums"].doubts] == ["not_run"]
    two.hand_in(sums_notebook(SLY))
    two.hand_in({"mine.py": COUNT})
    school.work()

    done = one.attempt(1)
    assert done["state"] == "done"
    assert "line 2" in done["stages"][0]["text"].lower()
    assert two.attempt(2)["stages"][0]["passes"]
    scores = {key: (r.score, r.provisional) for key, r in school.results().items()}
    assert scores == {
        ("s1", "sums"): (2, False),
        ("s2", "sums"): (6, False),
        ("s2", "lists"): (5, False),
    }
    assert school.results()["s1", "sums"].exercises[0].repair.lines[0].line == 2
    assert "Sums" in school.marker.work("s1").text()


def test_students_who_are_in_no_group_are_no_team(open_school):
    groups = ["Default group", "n/a", "-", "Default", "0", "\N{ROCKET}"]
    rows = [f"s{n}{letter},{group}" for n, group in enumerate(groups) for letter in "ab"]
    school = open_school(roster="\n".join(["username,group", *rows]), sums={"teams": True})
    for n, status in enumerate([404] * 3 + [200] * 3):
        receipt = school.students[f"s{n}a"].hand_in(sums_notebook())["receipt"]
        school.students[f"s{n}b"].attempt(receipt, status)


def test_work_that_has_the_students_link_is_not_stored(school):
    page, files = Reader(school, "s1"), sums_notebook(f"# {school.links['s1']}\n{SLY}")
    page.open("/student/assignments/sums").hand_in(files, 400)
    assert "Your link is written in sums.ipynb" in page.text("#refused")
    school.students["s1"].attempt(1, status=404)


def test_odd_requests_are_refused_before_they_are_read(school, caplog):
    student = school.students["s1"]
    student.hand_in({"a" + "\u0301" * 10**6 + "\u0316" * 10**6: "1"}, status=400)
    body = {"files": dict.fromkeys(map(str, range(30_000)), 0)}
    assert (
        student.client.post("/api/hand-ins", json=body, headers=student.headers).status_code == 413
    )
    for header in ("Basic é", "Bearer é", "Bearer"):
        student.headers["Authorization"] = header
        student.attempt(1, status=401)
    assert not caplog.records


def test_a_lesson_without_exercises_cannot_seem_to_be_hidden(tmp_path):
    answers = {"name": "answers", "title": "Answers", "notebook": "a.ipynb", "opens": "2999-01-01"}
    files = {"assignments/answers/lesson.md": "# Answers\n"}
    write_course(tmp_path, files, stages=[*SETTINGS["stages"], answers])
    with pytest.raises(GuesskitError, match=r"line \d+: `answers` has no exercises"):
        load_course(tmp_path)


def test_a_form_that_is_too_large_or_broken_is_refused_for_that_reason(school):
    page = Reader(school, "s1")
    many = {"student": "s1", "files": uploads({f"{n}.py": "1" for n in range(1001)})}
    cut_off = {"data": "--x\r\nCont", "content_type": "multipart/form-data; boundary=x"}
    for address, body, said in [
        ("/regrades", {"data": {"student": "s1", "text": "<" * 50_000}}, "more text than"),
        ("", {"data": {"student": "s1", "text": "<" * 50_000}}, "more text than"),
        ("", {"data": many}, "at most 200 files"),
        ("", cut_off, "did not arrive whole"),
    ]:
        response = page.client.post(f"/student/assignments/sums{address}", headers=ORIGIN, **body)
        assert said in response.text


def test_a_student_cannot_fill_the_disk_but_can_always_hand_in_a_small_file(school):
    school.site.hand_in_volume = RateLimit(25, 86400)
    one, two = school.students["s1"], school.students["s2"]
    large = [{"lists.py": COUNT, "data.csv": digit * 2**20} for digit in "123"]
    one.hand_in(large[0])
    one.hand_in(large[1])
    assert "too much data today" in one.hand_in(large[2], status=429)["error"]
    assert one.hand_in(large[1])["receipt"] == 2
    assert one.hand_in({"lists.py": COUNT})["receipt"] == 3
    assert two.hand_in(large[2])["receipt"] == 4
