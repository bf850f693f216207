"""`adjust --from` stores all of a sheet or none of it, and only once."""

import openpyxl
import pytest

from commands import run_here
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.change_sheet import read_change_sheet
from guesskit.instructor.folder import open_folder
from instructor.weeks import canvas_book, work

SHEET = """student,name,stage,exercise,score,late days,accept,excuse,comment,why
11,Ann Sample,week1,,,2,,,,From Canvas.
11,,,lab_1,9,,,,"Close, but see line 2.",
Bo Example,,week1,,7.5,,,no,,
12,Robert Example,week2,,,,,yes,,Ill.
13,Cy Fictief,week1,,,,yes,,,
13,Cy Fictief,week2,,,,,,,
"""


@pytest.fixture
def graded(desk):
    book = canvas_book([["Ann Sample", 11, 1], ["Bo Example", 12, 2], ["Cy Fictief", 13, 3]])
    first = {"sampleann_LATE_11_1_a.py": work(1, 4), "examplebo_12_2_a.py": work(1, 2)}
    desk.grade(first | {"fictiefcy_13_3_a.py": work(1, 1), "fictiefcy_13_4_b.py": work(1, 3)}, book)
    desk.grade({"sampleann_11_5_a.py": work(2, 5)}, book)
    return desk


def adjust_from(desk, text, *options):
    """Run the command, and return the numbers of all the changes that are stored."""
    (desk.folder / "changes.csv").write_text(text, encoding="utf-8")
    run_here("adjust", "out", "--from", "changes.csv", *options, cwd=desk.folder)
    return stored_changes(desk)


def stored_changes(desk):
    with open_folder(desk.out) as book:
        return sorted({decision.number for decision in book.decisions().values()})


@pytest.mark.slow
def test_a_sheet_is_one_change_that_is_made_once(graded):
    before = graded.scores()
    assert before == {"Ann Sample": "marked_late", "Bo Example": 4, "Cy Fictief": "copies_differ"}
    assert adjust_from(graded, SHEET) == adjust_from(graded, SHEET) == [1]
    assert graded.scores() == {"Ann Sample": 7.2, "Bo Example": 7.5, "Cy Fictief": 6}
    assert graded.term()["Bo Example"].cells["week2"] == "excused"
    assert all(text in graded.history("11") for text in ("From Canvas.", "Close, but see line 2."))
    run_here("undo", "out", 1, cwd=graded.folder)
    assert graded.scores() == before and graded.term()["Bo Example"].cells["week2"] == "missing"

    assert adjust_from(graded, SHEET) == [1, 2, 3]
    graded.grade({"examplebo_12_9_a.py": work(1, 5)})
    assert adjust_from(graded, SHEET) == [1, 2, 3]
    assert graded.scores()["Bo Example"] == "changed"
    adjust_from(graded, "ID;Score\n12,0;9,5\n", "--stage", "week1")
    assert graded.scores()["Bo Example"] == 9.5


@pytest.mark.slow
def test_every_bad_line_is_named_and_nothing_is_stored(graded):
    bad = {
        "99,,week1,,5": "There is no student `99`",
        "11,Bo Example,week2,,5": "`11` and `Bo Example` do not name one and the same student",
        "11,,wek2,,5": "Did you mean `week2`",
        "11,,week2,,11": "is from 0 to 10",
        "11,,week2,,7/10": "`7/10` is not a number",
        "11,,week2,,+2": "has a sign",
        "11,,week2,,,1.5": "not a whole number",
        "11,,week2,,,,maybe": "neither `yes` nor `no`",
        "11,,,,5": "It names no stage",
        ",,week2,,5": "It names no student",
        "12,,week1,,8": "It contradicts line 4",
        "12,,week1,lab_1,8": "It contradicts line 4",
        "13,,,lab_2,8": "has no graded work",
        "11,,week2,,,,,,Good,thing,too": "`too` is under no heading",
    }
    with pytest.raises(GuesskitError, match="nothing was changed, because of 14 bad") as error:
        adjust_from(graded, SHEET + "\n".join(bad))
    said = str(error.value).splitlines()[1:]
    for number, (line, words) in enumerate(zip(said, bad.values(), strict=True), start=8):
        assert line.startswith(f"  line {number}: ") and words in line
    assert stored_changes(graded) == []


def test_a_workbook_with_a_title_is_read(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Week 1"], [], ["Student ID", "Score", "Accept"], [11, 7.5, False], [12, 0, True]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    lines = read_change_sheet(tmp_path / "a.xlsx", 10).lines
    assert [(line.line, line.students, line.values) for line in lines] == [
        (4, ["11"], {"score": 7.5}),
        (5, ["12"], {"score": 0, "accept": True}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,scroe\n11,5\n", "line 1: there is no column `scroe`"),
        ("student,score,points\n11,5,6\n", "`score` and `points` are the same column"),
        ("student,score\n11,\n", "no line below this header asks for a change"),
        ("11,5\n", "no header row was found"),
        ('student,score\n11,"1,000"\n', "`1,000` can be read in two ways"),
        ("student,score\n11,nan\n", "`nan` is not a number"),
    ],
)
def test_a_sheet_that_cannot_be_read(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    with pytest.raises(GuesskitError, match=message):
        read_change_sheet(tmp_path / "a.csv", 1000).refuse_problems()
