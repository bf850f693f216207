"""Questions about who is who, from the download to the upload. All students are made up."""

from dataclasses import replace

import pytest

from commands import run_here
from guesskit._util.errors import GuesskitError
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from instructor.weeks import handed_in, moodle_file, saved, table, work, worksheet

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]


def row(number, name, week=1, days_late=0, **more):
    email = f"{name.replace(' ', '.')}@example.edu"
    return {"id": number, "name": name, "email": email, "time": handed_in(week, days_late)} | more


@pytest.fixture
def command(desk, capsys):
    """Run a command on the desk's results, and return what it printed on one line."""

    def run(*words):
        capsys.readouterr()
        run_here(*words, cwd=desk.folder)
        return " ".join(capsys.readouterr().out.split())

    return run


def grade_the_smiths(desk):
    header = ["Last Name", "First Name", "Username", "Lab [Total Pts: 10 Score] |7"]
    rows = (
        ["Smith", "John", "j_smith", ""],
        ["Smith", "Ann", "smith", ""],
        ["Lee", "Bo", "blee", ""],
    )
    name, book = "Week 1_{}_attempt_2026-09-17-{}-00-00_a.py".format, table(header, *rows)
    desk.grade({name("smith", 10): work(1, 2), name("blee", 10): work(1, 3)}, book)
    desk.grade({name("j_smith", 22): work(1, 5)}, book, name="late.zip")
    return book


def test_one_blackboard_file_goes_to_the_student_with_the_underscore(desk):
    book = grade_the_smiths(desk)
    assert desk.uploaded("Blackboard", book) == ["10", "4", "6"]


def test_people_whom_an_earlier_release_joined_are_held_and_listed(desk, command):
    book = grade_the_smiths(desk)
    with open_folder(desk.out) as stored, stored.writing():
        blee, john, ann = stored.people()
        *on_roster, sent = john.rows
        stored.set_people(
            [blee, replace(john, rows=on_roster), replace(ann, rows=[*ann.rows, sent])]
        )
        stored.set_meta("links", 0)
    assert "John Smith (j_smith)" in command("report", "out").partition("Who is who (1)")[2]
    assert desk.uploaded("Blackboard", book) == ["", "", "6"]
    command("people", "out", "j_smith", "--different")
    assert desk.uploaded("Blackboard", book) == ["10", "4", "6"]


def test_a_team_beside_an_ungrouped_student_with_the_teams_number(desk):
    rows = [row(1, "Ana One", group="R&D"), row(2, "Bo Two", group="R&D")]
    sheet = worksheet([*rows, row(5, "Ed Five", group="Default group")])
    desk.grade({moodle_file("Ramp;D", 5): work(1, 5), moodle_file("Ed Five", 5): work(1, 2)}, sheet)
    assert desk.scores() == {"Ana One": 10, "Bo Two": 10, "Ed Five": 4}


def test_the_work_of_the_ungrouped_goes_only_to_whom_it_is_given(desk):
    desk.set_course(weeks=1)
    names = ["Ana One", "Bo Two", "Cy Three"]
    sheet = worksheet(
        [row(n, name, days_late=1, group="Default group") for n, name in enumerate(names)]
    )
    desk.grade({"Default group_assignsubmission_file/a.py": work(1, 5)}, sheet)
    assert desk.scores() == {"Default group": "which_member no_time"}
    assert len(desk.export("Moodle", sheet).held) == 3
    desk.adjust("Default group", give_to=("Bo Two",))
    assert desk.uploaded("Moodle", sheet) == ["", "9", ""]
    totals = {name: (own.total.score, own.total.why_held) for name, own in desk.term().items()}
    assert totals == {"Ana One": (0, ""), "Bo Two": (90, ""), "Cy Three": (0, "")}
    desk.grade({"Default group_assignsubmission_file/a.py": work(1, 5)}, sheet, name="again.zip")
    assert desk.scores() == {"Bo Two": 9}
    desk.grade({"Default group_assignsubmission_file/a.py": work(1, 2)}, sheet)
    assert desk.scores() == {"Bo Two": 9, "Default group@week1": "which_member no_time"}


def grade_a_week(desk, week, ana, days_late=0):
    rows = [row(100 * week + 1, ana, week, days_late), row(100 * week + 2, "Bo Two", week)]
    files = {moodle_file(one["name"], one["id"]): work(week, 5) for one in rows}
    desk.grade(files, worksheet(rows))
    return worksheet(rows, maximum=100)


def test_a_renamed_students_total_is_held_until_she_is_said_to_be_one_person(desk, command):
    desk.set_course(weeks=2)
    grade_a_week(desk, 1, "Ana One")
    sheet = grade_a_week(desk, 2, "Ana Vega")
    question = "Is Ana Vega (201) the same person as Ana One (101)?"
    assert rewrite_reports(desk.out).questions == [question]
    assert desk.uploaded("Moodle", sheet, week=None) == ["", "100"]

    said = command("people", "out", "Ana Vega", "--same-as", "Ana One", "--by", "Kim")
    assert "Saved as change 1." in said and "No question" in said
    assert desk.uploaded("Moodle", sheet, week=None, not_uploaded=True) == ["100", "100"]
    assert "Change 1, joined two records of Ana Vega (101) (Kim" in desk.history("201")

    command("undo", "out", "1")
    assert question in command("people", "out")
    command("people", "out", "201", "--different")
    assert desk.uploaded("Moodle", sheet, week=None, not_uploaded=True) == ["50", "100"]


def test_a_renamed_student_gets_no_second_set_of_free_days(desk, command):
    desk.set_course("late: {percent_per_day: 10, free_days: 1}\n", weeks=2)
    grade_a_week(desk, 1, "Ana One", days_late=1)
    grade_a_week(desk, 2, "Ana Vega", days_late=1)
    assert desk.scores(2) == {"Ana Vega": "late_and_renamed", "Bo Two": 10}
    command("people", "out", "201", "--same-as", "101")
    assert desk.scores(2) == {"Ana Vega": 9, "Bo Two": 10}


def test_a_question_that_only_the_lmss_file_raises_can_be_answered(desk, command):
    desk.set_course(weeks=1)
    desk.grade({"11-5 - Bob Smith - Sep 17, 2026 926 PM/a.py": work(1, 4)})
    header = ["Username", "Name", "Lab Points Grade", "End-of-Line Indicator"]
    book = table(header, ["#rs", "Robert Smith", "", "#"], ["#al", "Ann Lee", "", "#"])
    assert "`guesskit people` as --roster" in desk.export("D2L", book).unmatched[0]
    assert "as Robert Smith (rs)?" in command("people", "out", "--roster", "book.csv")
    with pytest.raises(GuesskitError, match="either --same-as or --different"):
        command("people", "out", "11")
    command("people", "out", "11", "--same-as", "rs")
    assert desk.uploaded("D2L", book) == ["8", ""]


def test_the_commands_name_an_assumed_encoding_and_take_another(desk, command):
    desk.set_course("")
    text = table(["Student", "ID", "Section", "Lab (1)"], ["Łukasz Wójcik", 501, "A", ""])
    saved(desk.folder / "book.csv", text.encode("cp1250"))
    saved(desk.folder / "in.zip", {"501.py": work(1, 5)})
    grade = ["grade", "in.zip", "--out=out", "--course=course", "--no-repairs", "--roster=book.csv"]
    for words in (grade, ["export", "canvas", "out", "book.csv"]):
        assert "was assumed" in command(*words)
        assert "was assumed" not in command(*words, "--encoding", "cp1250")
    assert desk.scores() == {"Łukasz Wójcik": 10}
    assert "Łukasz Wójcik,501,A,10" in (desk.out / "canvas-upload.csv").read_text("cp1250")
