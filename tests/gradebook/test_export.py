from pathlib import Path

import pytest

from gradebook.listings import linked
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.people.roster import read_roster
from guesskit.gradebook.scoring.term_total import Grade, TotalFormula
from guesskit.gradebook.storage.records import Student
from guesskit.integrations.systems import LMSS, lms_named
from guesskit.reports.exports.lms_upload import UploadOptions, fill_upload
from instructor.made_up import filled_in, gradebook, people

ANA, BO, CY = EVERYONE = people(3)
STUDENTS = {p.username: Student(p.username, "", {"id": p.username}) for p in people(4)}
NAMES = {"canvas": "Canvas", "moodle": "Moodle", "blackboard": "Blackboard", "d2l": "D2L"}


def grade(person, score, stage="game", why_held=""):
    return person.username, Grade(stage or "game", score, 20 if stage else None, why_held)


def export(system, data, *grades, stages=("game",), **options):
    options.setdefault("column", None if system == "moodle" else "games")
    wanted = UploadOptions(
        lms_named(NAMES[system]), TotalFormula(dict.fromkeys(stages, 20)), **options
    )
    roster = read_roster(Path("book.csv"), LMSS, data)
    by_key = {key: [grade for owner, grade in grades if owner == key] for key, _ in grades}
    return fill_upload(roster, wanted, linked(roster, [STUDENTS[key] for key in by_key]), by_key)


@pytest.mark.parametrize("system", NAMES)
def test_only_the_grade_changes_and_other_rows_and_grades_are_left_out(system):
    data = gradebook(system, EVERYONE)
    filled = export(system, data, grade(ANA, 17.25), grade(BO, None, None, "It is empty."))
    assert filled_in(system, filled.data, EVERYONE) == {ANA: "17.25", BO: "", CY: ""}
    grade_bytes = "17.25".encode("utf-16-le" if system == "blackboard" else "ascii")
    expected = gradebook(system, [ANA], quiz=False).replace(b"    Points", b"Points")
    if system == "moodle":  # With no comment to give, the upload must not set the comments.
        expected = expected.replace(b",Feedback comments", b"").replace(b",-,", b",-")
    assert filled.data.replace(grade_bytes, b"") == expected
    assert (filled.written, len(filled.held), len(filled.no_work)) == (1, 1, 1)


def test_a_european_file_keeps_its_ways_and_loses_its_title():
    table = (
        "Student;ID;SIS Login ID;Section;Games (1)\nPoints Possible;;;;20,00\nÉ;1;u1001_s;A;{}\n"
    )
    data = ("Noten\n\n" + table.format("3,00")).encode("cp1252")
    filled = export("canvas", data, grade(ANA, 7.5))
    assert filled.data == table.format("7,5").encode("cp1252")
    assert filled.replaced == ["line 5, É (1): 3,00 becomes 7,5"]


@pytest.mark.parametrize("system", NAMES)
def test_another_maximum_needs_a_decision(system):
    data = gradebook(system, EVERYONE, maximum=100)
    with pytest.raises(GuesskitError, match=r"out of 100, but the work is out of 20.*--scale"):
        export(system, data, grade(ANA, 15))
    for scale, cell in [(True, "75"), (False, "15")]:
        filled = export(system, data, grade(ANA, 15), scale=scale)
        assert filled_in(system, filled.data, EVERYONE)[ANA] == cell


def test_the_maximum_is_found_wherever_the_columns_stand():
    data = b"Games (1),Section,SIS Login ID,ID,Student\n40,,,,Points Possible\n,A,u1001_s,1,Ana\n"
    filled = export("canvas", data, grade(ANA, 15), scale=True)
    assert filled.data.endswith(b"30,A,u1001_s,1,Ana\n")


def test_scores_that_wait_go_in_only_when_asked_and_never_as_zero():
    data = gradebook("canvas", EVERYONE)
    grades = grade(ANA, 5, why_held="Cut off."), grade(BO, None, why_held="A PDF."), grade(CY, 0)
    for provisional, cell in [(False, ""), (True, "5")]:
        filled = export("canvas", data, *grades, provisional=provisional)
        assert filled_in("canvas", filled.data, EVERYONE) == {ANA: cell, BO: "", CY: "0"}


def test_a_sum_waits_for_a_file_that_could_not_be_read():
    grades = [grade(ANA, 5), grade(ANA, 6, "other"), grade(BO, 7), grade(CY, 8, "other")]
    data, lost = gradebook("d2l", EVERYONE, maximum=40), grade(CY, None, None, "It is empty.")
    filled = export("d2l", data, *grades, lost, stages=("game", "other"))
    assert filled_in("d2l", filled.data, EVERYONE) == {ANA: "11", BO: "7", CY: ""}
    assert len(filled.partial) == 1 and filled.partial[0].endswith(": other")


def test_work_with_no_row_and_a_locked_row_are_reported():
    data = gradebook("moodle", EVERYONE).replace(b",Yes,", b",No,", 1)
    filled = export("moodle", data, grade(ANA, 1), grade(people(4)[3], 2))
    assert len(filled.data.splitlines()) == 1 and len(filled.locked) == 1
    assert filled.unmatched == ["u1004_s: Nobody in book.csv matches this student."]


@pytest.mark.parametrize(
    ("system", "data", "column", "message"),
    [
        ("canvas", gradebook("canvas", EVERYONE), None, r"--column: `Quiz \(7\)`, `Games \(42\)`"),
        ("canvas", gradebook("canvas", EVERYONE), "ID", "there is no column `ID`"),
        ("canvas", gradebook("canvas", EVERYONE).replace(b"Quiz", b"Games"), "Games", "fits 2"),
        ("canvas", gradebook("d2l", EVERYONE), None, "Use `guesskit export d2l`"),
        ("blackboard", b"Username,Games\nu1001_s,\n", "Games", "no column id"),
        ("d2l", b"Username,Games Points Grade\n#zed,\n", None, "none of the graded students"),
    ],
    ids=range(6),
)
def test_what_cannot_be_exported_says_why(system, data, column, message):
    with pytest.raises(GuesskitError, match=message):
        export(system, data, grade(ANA, 1), column=column)
