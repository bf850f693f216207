"""Each system's files lead to the right person and the right time. All students are made up."""

import csv
import io
import zipfile
from datetime import timedelta

import openpyxl
import pytest

from guesskit._util.errors import GuesskitError
from guesskit.instructor.grade_class import grade
from instructor import weeks
from instructor.made_up import write_folder, zipped
from instructor.weeks import (
    canvas_book,
    handed_in,
    moodle_file,
    moodle_time,
    table,
    work,
    worksheet,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

ANN, BO, CY = "Ann Sample", "Bo Example", "Cy Fictief"


def row(number, name, **more):
    email = f"{name.split()[0].lower()}@example.edu"
    return {"id": number, "name": name, "email": email, "time": handed_in(1)} | more


# Ids


def test_the_kind_of_id_is_settled_for_the_whole_download(desk):
    desk.set_course("")
    book = canvas_book([[ANN, 900, 612], [BO, 612, 777], [CY, 901, 778]])
    desk.grade({"612.py": work(1, 5), "777.py": work(1, 2), "778.py": work(1, 3)})
    assert desk.uploaded("Canvas", book) == ["10", "4", "6"]


def test_an_id_that_fits_two_people_is_asked_about(desk):
    desk.set_course("")
    book = canvas_book([[ANN, 900, 612], [BO, 612, 777]])
    desk.grade({"612.py": work(1, 5)}, book)
    assert desk.uploaded("Canvas", book) == ["", ""]
    desk.grade({"612.py": work(1, 5)}, book, ids="number")
    assert desk.uploaded("Canvas", book) == ["10", ""]


def test_an_exact_id_holds_though_the_name_is_spelt_otherwise(desk):
    book = canvas_book([[ANN, 900, 1], [BO, 901, 2]])
    desk.grade({"marriedanne_900_1_a.py": work(1, 5), "examplebo_901_2_a.py": work(1, 2)}, book)
    filled = desk.export("Canvas", book)
    assert weeks.cells(filled) == ["10", "4"]
    assert len(filled.flagged) == 1 and "marriedanne" in filled.flagged[0]


@pytest.mark.parametrize("with_worksheets", [True, False])
def test_a_participant_id_holds_for_one_assignment(desk, with_worksheets):
    for week, ann, bo in [(1, 31, 77), (2, 77, 31)]:
        sheet = worksheet([row(ann, ANN), row(bo, BO)])
        files = {moodle_file(ANN, ann): work(week, 6 - week), moodle_file(BO, bo): work(week, 1)}
        desk.grade(files, (with_worksheets and sheet) or None)
    assert {name: own.total.score for name, own in desk.term().items()} == {ANN: 90, BO: 20}


# Moodle


def test_a_teams_number_is_no_participants(desk):
    header = ["Identificativo", "Nome completo", "Indirizzo email", "Stato", "Gruppo"]
    header += ["Valutazione", "Voto massimo", "La valutazione può essere modificata"]
    header += ["Ultima modifica (consegna)", "Ultima modifica (valutazione)"]
    rest = ["", "10,00", "Sì", "giovedì, 17 settembre 2026, 21:59", "-"]
    members = [(7, ANN, "Rosso"), (8, BO, "Blu"), (9, CY, "Blu")]
    sheet = table(
        header,
        *(
            [f"Partecipante {n}", name, f"{n}@example.edu", "Consegnato", group, *rest]
            for n, name, group in members
        ),
    )
    desk.grade({moodle_file("Blu", 7): work(1, 5), moodle_file("Rosso", 8): work(1, 2)}, sheet)
    assert desk.uploaded("Moodle", sheet) == ["4", "10", "10"]


def test_moodles_resubmissions_extensions_and_drafts(desk):
    until = f"Extension granted until: {moodle_time(weeks.due(1) + timedelta(days=2))}"
    numbers = {ANN: 1, BO: 2, CY: 3}
    files = {moodle_file(name, n): work(1, 3) for name, n in numbers.items()}
    desk.grade(files, worksheet([row(n, name) for name, n in numbers.items()]))
    later = [
        row(1, ANN, time=handed_in(1, 2)),
        row(2, BO, time=handed_in(1, 2), status=f"Submitted for grading - {until}"),
        row(3, CY, time=handed_in(1) + timedelta(hours=1), status="Draft (not submitted)"),
    ]
    desk.grade(dict.fromkeys(files, work(1, 5)), worksheet(later))
    assert desk.scores() == {ANN: 8, BO: 10, CY: "draft"}


def test_a_worksheet_with_a_long_text_is_filled_and_one_with_a_scale_is_not(desk):
    desk.set_course("")
    desk.grade({moodle_file(ANN, 1): work(1, 5)})
    sheet = worksheet([row(1, ANN)])
    long = sheet.replace("(grade)", "(grade),Online text").rstrip() + "," + "word " * 30_000
    assert desk.export("Moodle", long).data.decode() == long.replace(",,10.00", ",10,10.00")
    with pytest.raises(GuesskitError, match="scale"):
        desk.export("Moodle", sheet.replace("Maximum Grade", "Scale").replace("10.00", "Pass"))


# Canvas, D2L and Blackboard


def test_a_canvas_teams_other_members_wait_until_it_is_said_to_be_team_work(desk):
    groups = table(
        ["name", "canvas_user_id", "user_id", "group_name"],
        *([ANN, 900, 1, "Red"], [BO, 901, 2, "Red"], [CY, 902, 3, "Blue"]),
    )
    files = {"sampleann_900_1_a.py": work(1, 5), "fictiefcy_902_2_a.py": work(1, 2)}
    desk.grade(files, groups)
    assert desk.scores() == {ANN: 10, BO: "team_guess", CY: 4}
    desk.grade(files, groups, teams=True)
    assert desk.scores() == {ANN: 10, BO: 10, CY: 4}


def test_only_our_column_is_uploaded_and_an_excused_cell_stays(desk):
    desk.grade({"sampleann_900_1_a.py": work(1, 5), "examplebo_901_2_a.py": work(1, 2)})
    book = table(
        ["Student", "ID", "Section", "Quiz (41)", "Lab (42)", "Current Score"],
        ["Points Possible", "", "", 5, 10, "(read only)"],
        *([ANN, 900, "A", 3, "", 60], [BO, 901, "A", 4, "EX", 80]),
    )
    assert desk.export("Canvas", book, column="Lab").data.decode() == table(
        ["Student", "ID", "Section", "Lab (42)"],
        ["Points Possible", "", "", 10],
        [ANN, 900, "A", 10],
    )


def test_d2l_with_one_more_part_before_the_name(desk):
    desk.grade(
        {
            f"11-5 - asample - {ANN} - Sep 17, 2026 926 PM/a.py": work(1, 5),
            f"12-5 - bexample - {BO} - Sep 18, 2026 926 PM/a.py": work(1, 5),
        }
    )
    header = ["Username", "Lab Points Grade <Numeric MaxPoints:10>", "End-of-Line Indicator"]
    book = table(header, ["#bexample", "", "#"], ["#asample", "", "#"])
    assert desk.uploaded("D2L", book) == ["9", "10"]


def test_a_blackboard_column_of_percentages(desk):
    desk.grade({"Lab_ann_attempt_2026-09-17-10-00-00_a.py": work(1, 4)})
    book = table(["Username", "Lab [Total Pts: 10 Percentage] |7"], ["ann", ""])
    assert desk.uploaded("Blackboard", book) == ["80%"]


# Other downloads


def test_gradescopes_export(desk):
    metadata = f"""---
submission_41:
  :submitters:
  - {{":name": {ANN}, ":sid": "0612", ":email": ann@example.edu}}
  - {{":name": {BO}, ":sid": "0613", ":email": bo@example.edu}}
  :created_at: 2026-09-17 16:00:00.000000000 -07:00
submission_42:
  :submitters:
  - {{":name": {CY}, ":sid": "0614", ":email": cy@example.edu}}
  :created_at: 2026-09-17 17:30:00.000000000 -07:00
"""
    files = {"submission_41/a.py": work(1, 4), "submission_42/a.py": work(1, 5)}
    files["submission_metadata.yml"] = metadata
    desk.grade({f"assignment_7_export/{name}": text for name, text in files.items()})
    book = canvas_book([[CY, 41, "0614"], [ANN, 42, "0612"], [BO, 43, "0613"]])
    assert desk.uploaded("Canvas", book) == ["9", "8", "8"]


def test_github_classroom_with_its_roster(desk):
    desk.set_course("")
    header = ["identifier", "github_username", "github_id", "name"]
    roster = table(header, [612, "the-octo", 5, "Nick"], [613, "octo", 6, ""])
    desk.grade({"lab-1-the-octo/a.py": work(1, 5), "lab-1-octo/a.py": work(1, 2)}, roster)
    assert desk.uploaded("Canvas", canvas_book([[ANN, 1, 612], [BO, 2, 613]])) == ["10", "4"]


def test_files_of_one_name_are_nobodys_until_they_are_given(desk):
    desk.set_course("")
    files = {"lab.py": work(1, 5), "lab (1).py": work(1, 2), "lab(2).py": work(1, 3)}
    book = canvas_book([[ANN, 900, 1], [BO, 901, 2]])
    desk.grade(files, book)
    waiting = desk.scores()
    assert list(waiting.values()) == ["ownerless"] * 3
    desk.adjust(next(key for key in waiting if "1" in key), give_to=(BO,))
    assert desk.uploaded("Canvas", book) == ["", "4"]


def test_a_class_beside_one_late_file(desk):
    download = zipped({"sampleann_900_1_a.py": work(1, 5), "examplebo_901_2_a.py": work(1, 2)})
    desk.set_course("")
    folder = write_folder(desk.folder / "in", {"submissions.zip": download, "cy.py": work(1, 3)})
    grade(desk.course, folder, desk.out)
    assert desk.scores() == {"sampleann": 10, "examplebo": 4, "cy": 6}


@pytest.mark.parametrize(
    ("name", "code_page"),
    [("José Muñoz", "cp437"), ("Анна Пример", "cp866"), ("山田 花子", "cp932")],
)
def test_names_in_an_old_zips_code_page(desk, name, code_page):
    raw, data = name.encode(code_page), io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("?" * len(raw) + "/a.py", work(1, 5))
    desk.grade(data.getvalue().replace(b"?" * len(raw), raw))
    assert desk.scores() == {name: 10}


# Times


@pytest.mark.parametrize(
    ("stamp", "score"),
    [
        ("21:00:00 UTC", 10),
        ("21:00:00 PDT", 9),
        ("21:00:00 -0700", 9),
        ("21:00 XYT", "unclear_time"),
    ],
)
def test_the_zone_of_an_nbgrader_time(desk, stamp, score):
    files = {"a.py": work(1, 5), "timestamp.txt": f"2026-09-17 {stamp}"}
    desk.grade({f"submitted/ann/week1/{name}": text for name, text in files.items()})
    assert desk.scores() == {"ann": score}


def test_a_rosters_time_belongs_to_its_assignment(desk):
    desk.grade({"ann.py": work(3, 5)}, table(["ID", "Submitted"], ["ann", handed_in(3, 1)]))
    desk.grade({"ann.py": work(1, 5)})
    assert (desk.scores(1), desk.scores(3)) == ({"ann": 10}, {"ann": 9})


@pytest.mark.parametrize(
    "times", [("9/17/26 21:00", "9/18/26 9:00 PM"), ("17.09.2026 21:00", "18.09.2026 21:00")]
)
def test_dates_as_a_spreadsheet_rewrites_them(desk, times):
    roster = table(["ID", "Submitted"], ["ann", times[0]], ["bo", times[1]])
    desk.grade({"ann.py": work(1, 5), "bo.py": work(1, 5)}, roster)
    assert desk.scores() == {"ann": 10, "bo": 9}


def test_a_date_that_can_be_read_in_two_ways_is_refused(desk):
    with pytest.raises(GuesskitError, match="`09/10/2026 21:00` is unclear"):
        desk.grade({"ann.py": work(1, 5)}, table(["ID", "Submitted"], ["ann", "09/10/2026 21:00"]))


def workbook(*rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for cells in rows:
        book.active.append(cells)
    book.save(data)
    return data.getvalue()


def test_workbooks(desk):
    roster = workbook(["Student ID", "Submitted"], [612, handed_in(1)], [613, handed_in(1, 2)])
    desk.grade({"612.py": work(1, 5), "613.py": work(1, 5)}, roster, roster_name="r.xlsx")
    header = ["Student", "ID", "SIS User ID", "Section", "Lab (42)"]
    book = workbook(header, ["Points Possible", *[None] * 3, 10], [BO, 1, 613], [ANN, 2, 612])
    assert desk.uploaded("Canvas", book, name="book.xlsx") == ["8", "10"]


# Ids and names that are shared by chance


def groups(*members):
    """Return a roster of groups. Each row has a Canvas id, a group's name and its id."""
    header = ["name", "canvas_user_id", "user_id", "group_name", "canvas_group_id"]
    return table(header, *([f"Made Up{n}", n, n + 200, *group] for n, *group in members))


@pytest.mark.parametrize(
    ("names", "spelt", "sections"),
    [
        (("Team 1", "Team 1"), ("team1", "team1"), 2),
        (("Team 1", "Team 1"), ("team1", "team1"), 1),
        (("Team 1.1", "Team 11"), ("team11", "team11"), 1),
        (("Team_1", "Team_2"), ("team_1", "team_2"), 1),
    ],
)
def test_canvas_teams_of_like_names(desk, names, spelt, sections):
    members = [(501 + n, names[n // 2], n // 2) for n in range(4)]
    files = [(f"{spelt[0]}_501_9001_a.py", work(1, 5)), (f"{spelt[1]}_503_9002_a.py", work(1, 2))]
    for part in range(sections):
        own = members[2 * part :][: 4 // sections]
        desk.grade(dict(files[part::sections]), groups(*own))
    assert list(desk.scores().values()) == [10, 10, 4, 4]


def test_each_moodle_section_keeps_its_teams(desk):
    first = worksheet([row(31, ANN, group="C++"), row(32, BO, group="C#")])
    desk.grade({moodle_file("C++", 5): work(1, 5), moodle_file("C#", 6): work(1, 2)}, first)
    desk.grade({moodle_file("🐍", 7): work(1, 3)}, worksheet([row(41, CY, group="🐍")]))
    assert desk.scores() == {ANN: 10, BO: 4, CY: 6}


def test_a_github_login_is_not_a_schools_username(desk):
    desk.set_course("")
    logins = {612: "jlee", 613: "octo", 614: "cat"}
    roster = table(["identifier", "github_username"], *logins.items())
    desk.grade({"lab-jlee/a.py": work(1, 5), "lab-cat/a.py": work(1, 2)}, roster)
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Lab (42)"]
    book = table(header, [ANN, 1, 612, "a", ""], [BO, 2, 613, "jlee", ""], [CY, 3, 614, "c", ""])
    assert desk.uploaded("Canvas", book) == ["10", "", "4"]


def test_a_placeholder_in_gradescope_is_no_id(desk):
    entry = 'submission_{0}: {{":submitters": [{{":sid": N/A, ":email": s{0}@example.edu}}]}}\n'
    files = {f"submission_{n}/a.py": work(1, n) for n in (1, 2)}
    desk.grade(files | {"submission_metadata.yml": entry.format(1) + entry.format(2)})
    assert desk.scores() == {"s1@example.edu": 2, "s2@example.edu": 4}


def test_d2l_users_of_one_name_and_one_of_two_names(desk):
    for week, namesake, name in [(1, 104, ANN), (2, 105, "Ann Married")]:
        time = f"Sep {10 + 7 * week}, 2026 100 PM"
        senders = f"{namesake}-7{week} - {BO}", f"101-7{week} - {name}"
        desk.grade({f"{sender} - {time}/a.py": work(week, 3) for sender in senders})
    header = ["Username", "Name", "Lab Points Grade", "End-of-Line Indicator"]
    book = table(header, ["#bo", BO, "", "#"], ["#ann", "Ann Married", "", "#"])
    assert desk.uploaded("D2L", book) == ["", "6"]


# Worksheets that know more than the download


def test_a_deadline_that_moodle_overrides(desk):
    late = [row(n, name, time=handed_in(1, 2)) for n, name in [(1, ANN), (2, BO)]]
    header, *lines = csv.reader(io.StringIO(worksheet(late)))
    header[4:4] = "Inizio consegne", "Termine consegne", "Data limite"
    for line, days in zip(lines, (0, 3), strict=True):
        line[4:4] = "-", moodle_time(weeks.due(1) + timedelta(days=days)), "-"
    files = {moodle_file(ANN, 1): work(1, 5), moodle_file(BO, 2): work(1, 5)}
    desk.grade(files, table(header, *lines))
    assert desk.scores() == {ANN: 8, BO: 10}


def test_a_worksheet_that_is_newer_than_the_download(desk):
    files = {moodle_file(ANN, 1): work(1, 5), moodle_file(BO, 2): work(1, 2)}
    desk.grade(files, worksheet([row(1, ANN), row(2, BO), row(3, CY, time=None)]))
    newer = worksheet([row(1, ANN), row(2, BO, time=handed_in(1, 1)), row(3, CY)])
    assert desk.uploaded("Moodle", newer) == ["10", "", ""]
    run = desk.grade(files, newer)
    assert [[d.code for d in result.remarks] for result in run.report.results] == [[], ["resent"]]
    assert "in no download" in desk.term()[CY].total.why_held


def test_another_weeks_worksheet_is_refused(desk):
    for week in (1, 2):
        desk.grade({moodle_file(ANN, 30 + week): work(week, 5)})
    with pytest.raises(GuesskitError, match="for `week2`, not for `week1`"):
        desk.export("Moodle", worksheet([row(32, ANN)]))
