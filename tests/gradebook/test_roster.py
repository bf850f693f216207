import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradebook.listings import linked
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.people.roster import read_roster
from guesskit.gradebook.storage.records import Student
from guesskit.integrations.systems import LMSS
from instructor.made_up import gradebook, people

SYSTEMS = ["canvas", "moodle", "blackboard", "d2l"]
EVERYONE = people(5)


def roster(data):
    return read_roster(Path("class.csv"), LMSS, data if isinstance(data, bytes) else data.encode())


def rows_of(system):
    data = gradebook(system, EVERYONE)
    text = data.decode("utf-16" if system == "blackboard" else "utf-8-sig")
    return list(csv.reader(io.StringIO(text), delimiter="\t" if system == "blackboard" else ","))


@pytest.mark.slow
@given(
    st.sampled_from(SYSTEMS),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([str, str.upper, str.lower, " {} ".format]),
    st.sampled_from([[], [["Class list, autumn"], []], [["Name", "Python 101"]]]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_saved_any_way_it_is_the_same_class(system, separator, encoding, end, case, title, quoting):
    header, *rows = rows_of(system)
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([*title, map(case, header), *rows[:-1], [], [""] * len(header), rows[-1]])
    found, clean = roster(out.getvalue().encode(encoding)), roster(gradebook(system, EVERYONE))
    assert found.system.name.lower() == system and len(found.members) == len(EVERYONE)
    assert [m.student for m in found.members] == [m.student for m in clean.members]


@given(st.sampled_from([b"", b"ID,Name\n", b"\xff\xfe"]), st.text('a1,;"\n\r\0é', max_size=30))
def test_any_text_is_read_or_refused_with_a_message(start, rest):
    try:
        assert all(member.student.key for member in roster(start + rest.encode()).members)
    except GuesskitError as error:
        assert str(error).startswith("class.csv")


def test_a_translated_moodle_worksheet():
    found = roster("ID;Vollständiger Name;E-Mail;Status;Bewertung\nTeilnehmer/in7;Ana S;a@x;;\n")
    assert found.system.name == "Moodle"
    assert found.members[0].student == Student("7", "Ana S", {"moodle": "7", "email": "a@x"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ana,1\nBo,2\n", "no header row"),
        ("ID,Name\n", "line 1: there are no students"),
        ("ID,Name\n1,Ana\n1,Bo\n", "line 3: `1` is also on line 2"),
        ("ID,Name,id\n1,Ana,2\n", "two columns are headed `ID`"),
        ('ID,Name\n1,"Ana\n2,Bo\n', "line 2: .* quotation mark is not closed"),
        ("Name,ID\nSample, Ana,1\n", "line 2: this row has 3 cells"),
        ("ID,Name\n1.23457E+11,Ana\n", "rounded the id"),
        ("ID,Submitted\n1,01/02/2026 10:00\n", "line 2: the time `01/02/2026 10:00` is unclear"),
        ("PK\x03\x04", "Save or export it as CSV"),
    ],
)
def test_ambiguity_is_named(text, message):
    with pytest.raises(GuesskitError, match=message):
        roster(text)


def lines(text, *students):
    people = linked(roster(text), students)
    return [
        sorted(-row for p in people if number in p.all_rows for row in p.rows if row < 0)
        for number in range(1, len(students) + 1)
    ]


def student(kind, key, name=""):
    return Student(key, name, {kind: key})


CANVAS = 'Student,ID,SIS User ID,Section\n"Sample, Ana",1,2,A\n"Sample, Ana",2,1,A\n'


def test_namesakes_are_told_apart_by_id():
    pair = student("canvas", "2", "sampleana"), student("canvas", "1", "sampleana")
    assert lines(CANVAS, *pair) == [[3], [2]]


def test_a_namesake_with_another_id_is_another_person():
    text = 'Student,ID,Section\n"Sample, Ana",1,A\n'
    assert lines(text, student("canvas", "9", "sampleana")) == [[]]


def test_a_canvas_id_is_never_taken_for_a_namesakes_sis_id():
    text = 'Student,ID,SIS User ID,Section\n"Sample, Ana",1,9,A\n'
    assert lines(text, student("canvas", "9", "sampleana")) == [[]]


def test_namesakes_with_no_id_in_common_go_unmatched():
    two_rows = "Username,Name\na1,Ana Sample\na2,Ana Sample\n"
    sender, *_ = linked(roster(two_rows), [student("d2l", "5", "Ana Sample")])
    assert (sender.rows, sender.may_be, sender.doubt.code) == ([1], ["a1", "a2"], "whose")
    pair = student("d2l", "5", "Ana Sample"), student("d2l", "6", "Ana Sample")
    assert lines("Username,Name\na1,Ana Sample\n", *pair) == [[], []]


def test_a_number_shared_by_chance_is_no_match():
    text = "OrgDefinedId,Last Name,First Name\n#5,Example,Bo\n#6,Sample,Ana\n"
    assert lines(text, student("d2l", "5", "Ana Sample")) == [[3]]
    others = [student("d2l", key, "Ana Sample") for key in ("5", "70", "80")]
    assert lines("OrgDefinedId,Username\n#5,#bo\n#6,#ana\n", *others) == [[], [], []]


@pytest.mark.parametrize(
    "who",
    [
        student("canvas", "7", "vannobodychloé"),
        student("canvas", "7", "vannobodychlo"),
        student("d2l", "7", "Chloe van Nobody"),
        student("d2l", "7", "van Nobody, Chloé"),
        student("id", "chloe_van_nobody"),
        student("id", "CVN"),
        student("id", "42"),
        student("username", "cvn"),
    ],
)
def test_a_plain_roster_is_matched_by_what_there_is(who):
    text = "Student ID,Name,Email\n001,Bo Example,bo@x.edu\n0042,Chloé van Nobody,cvn@x.edu\n"
    assert lines(text, who) == [[3]]


def test_a_moodle_team_reaches_each_member_and_no_participant_with_its_number():
    rows = ["Participant 1,Ana,Red", "Participant 2,Bo,Blue", "Participant 3,Cy,Red"]
    text = "\n".join(["Identifier,Full name,Group", *rows])
    assert lines(text, student("moodle", "2", "Red")) == [[2, 4]]


@given(st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1, max_size=12))
def test_valid_utf_8_is_read_and_written_back_as_utf_8(name):
    sheet = roster(data := f"ID,Name\n1,{name}\n".encode()).sheet
    assert (sheet.encoding, sheet.rows[0].cells) == ("utf-8", ["1", name])
    assert sheet.with_values({2: {}}, [0, 1]) == data


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("mac_roman", "José García"), ("cp1252", "Iñaki Núñez"), ("cp1250", "Łukasz Wójcik")],
)
def test_an_assumed_encoding_is_named_and_can_be_given(encoding, name):
    text = f"ID,Name\r\n501,{name}\r\n502,Bo Two\r\n"
    assumed = roster(data := text.encode(encoding))
    [note] = assumed.notes
    assert f"{assumed.sheet.encoding} was assumed" in note and "--encoding" in note
    found = read_roster(Path("class.csv"), LMSS, data, encoding)
    assert (found.members[0].student.name, found.notes) == (name, [])
    for sure in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        assert roster(text.encode(sure)).notes == []


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("utf-8", "not in utf-8"), ("latin-99", "no encoding `latin-99`"), ("hex", "no encoding")],
)
def test_a_wrong_encoding_is_refused(encoding, message):
    with pytest.raises(GuesskitError, match=message):
        read_roster(Path("class.csv"), LMSS, "ID,Name\n1,José\n".encode("cp1252"), encoding)


@pytest.mark.parametrize(
    ("table", "last", "is_student"),
    [
        ("ID,Name|501,Ana|502,Bo", "Total", False),
        ("ID,Name|501,Ana|502,Bo", "Total,", False),
        ("ID,Name|501,Ana|502,Bo", "Total: 2|Exported on 2026-09-24", False),
        ("Name,ID|Ana,501|Bo,502", "Exported on 2026-09-24,", False),
        ("Username,Name|ana,Ana|bo,Bo", "Total", False),
        ("Username|ana|bo7", "Exported on Monday", False),
        ("Email|a@x|b@x", "Total", False),
        ("Username,Name|ana,Ana|bo,Bo", "```", False),
        ("ID,Name|501,Ana|502,Bo", "503", True),
        ("Username,Name|ana,Ana|bo,Bo", "cy,", True),
        ("Username|ana1|bo2", "cy", True),
        ("ID,Group|ana,A|bo,B", "cy", True),
        ("Name,ID|Ana,501|Bo,502", "Cy New,", True),
        ("Name|Ana One|Bo Two", "Cy", True),
    ],
)
def test_a_last_line_is_left_out_only_if_it_cannot_be_a_student(table, last, is_student):
    found = roster(f"{table}|{last}".replace("|", "\n"))
    assert len(found.members) == 2 + is_student
    assert is_student != any("Line 4 of class.csv" in note for note in found.notes)
