"""An upgrade moves no stored grade, and a regrade holds any that would fall.

See make_small_term.py. The recorded releases took a tuple for a list, and this one does not.
Their gradebooks have versions 1, 2 and 3. The release that wrote version 4 grades as this one does.
"""

import csv
import zipfile
from datetime import datetime

import pytest

from guesskit.instructor.folder import open_folder
from guesskit.web.server.released import released_grades
from promises.make_fixture import HERE
from promises.test_promises import guesskit, read
from web.server.school import School
from web.server.term import frozen_at

pytestmark = pytest.mark.slow

COURSE = ["--course", "course"]
EXPORT = ["export", "canvas", "results", "gradebook.csv", "--column", "Lists", *COURSE]
STORED = {"right": 10, "late": 9, "wrong": 4, "tuple": 10, "tuple_too": 10, "tuple_by_hand": 9}
HELD = {"tuple": None, "tuple_too": None}


@pytest.fixture(params=["1a29f66", "6799124", "fc809b4"])
def term(request, tmp_path):
    with zipfile.ZipFile(HERE / "releases" / request.param / "small-term.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def uploaded(term):
    guesskit(*EXPORT, "--out", "upload.csv", cwd=term)
    rows = csv.DictReader((term / "upload.csv").read_text("utf-8").splitlines())
    scores = {row["SIS Login ID"]: row["Lists (42)"] for row in rows}
    return {who: float(scores[who]) if scores.get(who) else None for who in STORED}


def doubts(term, student):
    [row] = [
        s for s in read(term / "results/results.json")["submissions"] if s["student"] == student
    ]
    return [(d["code"], d["facts"]) for e in row["exercises"] for d in e["doubts"]]


def test_the_grades_and_decisions_open_unchanged_and_not_outdated(term):
    grades = term / "results/grades.csv"
    before = list(csv.DictReader(grades.read_text("utf-8").splitlines()))
    guesskit("report", "results", *COURSE, cwd=term)
    after = list(csv.DictReader(grades.read_text("utf-8").splitlines()))
    assert [{name: row[name] for name in before[0]} for row in after] == before
    assert uploaded(term) == STORED

    late = guesskit("history", "results", "late", *COURSE, cwd=term)
    marked = guesskit("history", "results", "tuple_by_hand", *COURSE, cwd=term)
    assert "1 day late: 1 point off" in late
    assert "evens: 3 of 4 points, set by hand" in marked and "score 3 for evens" in marked
    assert "regrade" not in late + marked


def test_a_fall_is_held_and_listed_until_a_person_settles_it(term):
    assert uploaded(term) == STORED
    said = guesskit("regrade", "results", *COURSE, cwd=term)
    assert "tuple_too" in said and "had 4 points from an earlier release" in " ".join(said.split())
    guesskit("regrade", "results", "--force", "--no-repairs", *COURSE, cwd=term)
    assert doubts(term, "tuple") == [("fell_on_upgrade", {"was": 4, "now": 0})]
    assert uploaded(term) == STORED | HELD

    guesskit("adjust", "results", "tuple", "--accept", *COURSE, cwd=term)
    guesskit("adjust", "results", "tuple_too", "--exercise=evens", "--score=4", *COURSE, cwd=term)
    checks = term / "course/assignments/lists/checks.py"
    checks.write_text(
        checks.read_text("utf-8") + "    assert student.largest([]) is None\n", "utf-8"
    )
    reference = term / "course/reference_solution/lists.py"
    reference.write_text(
        reference.read_text("utf-8").replace("rs)\n", "rs, default=None)\n"), "utf-8"
    )
    guesskit("regrade", "results", "--no-repairs", *COURSE, cwd=term)
    assert uploaded(term) == dict(zip(STORED, [4, 3.6, 4, 0, 4, 3], strict=True))


def test_grading_the_download_again_holds_the_fall_too(term):
    guesskit("grade", "submitted", "--out", "results", "--no-repairs", *COURSE, cwd=term)
    assert uploaded(term) == STORED | HELD


def test_an_edit_before_the_regrade_still_outdates_the_stored_scores(term):
    with (term / "course/assignments/lists/checks.py").open("a", encoding="utf-8") as checks:
        checks.write("# An edit.\n")
    guesskit(*EXPORT, cwd=term, status=2)


@pytest.mark.parametrize("term", ["ff59533"], indirect=True)
def test_a_gradebook_of_version_4_keeps_its_grades_and_can_be_served(term):
    stored = STORED | {"tuple": 6, "tuple_too": 6}
    old = (term / "results/gradebook.sqlite").read_bytes()
    assert uploaded(term) == stored
    assert (term / "results/gradebook.v4.sqlite").read_bytes()[100:] == old[100:]

    (term / "results").rename(term / "out")
    school = School(term, "username\nwrong\n", course=term / "course")
    with frozen_at(datetime(2026, 9, 25, 12)):
        school.students["wrong"].hand_in(
            {"lists.py": (term / "course/reference_solution/lists.py").read_text()}
        )
    school.close()
    guesskit("regrade", "out", "--no-repairs", *COURSE, cwd=term)
    after = {s["student"]: s for s in read(term / "out/results.json")["submissions"]}
    assert {student: own["score"] for student, own in after.items()} == stored | {"wrong": 9}


@pytest.mark.parametrize("term", ["fc809b4"], indirect=True)
def test_the_server_shows_the_grades_of_a_gradebook_of_version_3(term):
    (term / "results").rename(term / "out")
    school = School(term, "username\nwrong\n", course=term / "course")
    school.close()
    course = school.site.course
    with open_folder(school.out) as book:
        grades = released_grades(
            book, course, book.people(), course.assignment("lists"), as_if_closed=True
        )
    assert grades["wrong"].score == STORED["wrong"]
