"""Grades and feedback go to no other student or assignment, and an old sheet undoes no new mark."""

import zipfile

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.instructor.export_feedback import export_feedback
from instructor.test_adjust_from_sheet import adjust_from, stored_changes
from instructor.weeks import canvas_book, moodle_file, table, work, worksheet

pytestmark = pytest.mark.slow

ANN, BO, CY = NAMES = ["Ann Sample", "Bo Example", "Cy Fictief"]
FILES = {moodle_file(ANN, 11): work(1, 5), moodle_file(BO, 12): work(1, 2)}


@pytest.fixture(autouse=True)
def no_late_policy(desk):
    desk.set_course("", weeks=1)


def numbered_from(first):
    return worksheet([{"id": n, "name": name} for n, name in enumerate(NAMES, start=first)])


def test_only_a_participant_number_places_feedback_in_moodle(desk):
    def numbers():
        [returned] = export_feedback(desk.out)
        with zipfile.ZipFile(returned.path) as archive:
            return dict(name.split("_")[:2] for name in archive.namelist()), returned.by_hand

    desk.grade(FILES, table(["ID", "Name"], [25, ANN], [26, BO], [14, CY]))
    desk.adjust(CY, stage="week1", score=3)
    placed, [by_hand] = numbers()
    assert placed == {ANN: "11", BO: "12"} and by_hand.startswith(CY)
    desk.grade(FILES, numbered_from(11), roster_name="worksheet.csv")
    assert numbers() == ({ANN: "11", BO: "12", CY: "13"}, [])


@pytest.mark.parametrize("roster", [None, numbered_from(11)])
def test_the_worksheet_of_a_week_that_is_not_graded_yet_is_refused(desk, roster):
    desk.grade(FILES, roster)
    with pytest.raises(GuesskitError, match="not for `week1`"):
        desk.export("Moodle", numbered_from(21))
    assert desk.uploaded("Moodle", numbered_from(11)) == ["10", "4", ""]
    assert desk.uploaded("Moodle", numbered_from(21), column="Grade") == ["10", "4", ""]
    assert desk.uploaded("Moodle", numbered_from(31), week=None)[:2] == ["10", "4"]


def test_a_column_that_had_another_weeks_grades_must_be_named(desk):
    desk.set_course("")
    book = canvas_book([(ANN, 900, 1)])
    for week in (1, 2):
        desk.grade({f"sampleann_900_{week}_a.py": work(week, 5)}, book)
    assert desk.export("Canvas", book).notes == desk.export("Canvas", book).notes == []
    assert desk.export("Canvas", book.replace("(42)", "(43)"), week=2).notes == []
    with pytest.raises(GuesskitError, match="give it as --column"):
        desk.export("Canvas", book, week=2, column=None)
    [note] = desk.export("Canvas", book, week=2, column="Lab").notes
    assert "filled `Lab (42)` with the grades for `week1`" in note


@pytest.mark.parametrize(
    ("column", "first", "later"), [("score", 7, 9), ("comment", "Good.", "Very good.")]
)
def test_a_sheet_that_is_run_again_does_not_undo_a_later_change(desk, column, first, later):
    desk.grade(FILES)
    sheet = f"student,{column}\n11,{first}\n"
    adjust_from(desk, sheet)
    desk.adjust(ANN, by="Tam", **{column: later})
    with pytest.raises(GuesskitError, match=r"line 2: .* change 2 has replaced it since"):
        adjust_from(desk, f"{sheet}12,{first}\n")
    assert stored_changes(desk) == [1, 2]
    assert desk.scores() == {ANN: 9 if column == "score" else 10, BO: 4}
    assert adjust_from(desk, f"student,{column}\n11,{later}\n12,{first}\n") == [1, 2, 3]
