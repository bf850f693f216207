"""Who is who, worked out from made-up listings without a gradebook."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.adjustments import undo_decisions
from guesskit.gradebook.people.linking import identify_people
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.people.questions import answer, open_questions
from guesskit.gradebook.people.roster import download_listing, read_roster, roster_listing
from guesskit.gradebook.storage.records import ListingRow, StoredDownload, Student
from guesskit.intake.files import unreadable_file
from guesskit.integrations.systems import LMSS, lms_named


class Term:
    """Holds listings and answers. Each method that adds senders returns their rows."""

    def __init__(self):
        self.listings, self.listed, self.downloads, self.decisions = {}, {}, [], {}

    def _add(self, listing, students):
        self.listings[number := len(self.listings) + 1] = listing
        rows = list(range(len(self.listed) + 1, len(self.listed) + 1 + len(students)))
        self.listed |= {row: ListingRow(number, s) for row, s in zip(rows, students, strict=True)}
        return rows

    def roster(self, *lines, week=1):
        found = read_roster(Path("class.csv"), LMSS, "\n".join(lines).encode())
        self._add(roster_listing(found, f"week{week}"), [m.student for m in found.members])

    def worksheet(self, *lines, week=1):
        rows = (f"Participant {line}" for line in lines)
        self.roster("Identifier,Full name,Email address,Group", *rows, week=week)

    def download(self, system, *students, week=1, path="a.zip", **options):
        rows = self._add(download_listing(path, f"week{week}", system, lms_named(system)), students)
        self.downloads.append(StoredDownload(len(self.listings), "", "", {}, [], **options))
        return rows

    def folders(self, *names, **options):
        return self.download("plain", *(Student(n, ids={"id": n}) for n in names), **options)

    def named(self, system, *pairs, **options):
        """Add senders by name and number. One without a number is Moodle's shared folder."""
        kind = lms_named(system).id_kind
        senders = (Student(n or name, name, {kind: n} if n else {"id": name}) for name, n in pairs)
        return self.download(system, *senders, **options)

    def blackboard(self, *heads, week=1):
        """Add files without receipts, as Blackboard's layout reads their names."""
        files = [unreadable_file(f"{h}_attempt_2026-09-24-10-00-00_a.py", "") for h in heads]
        rows = []
        uploads = list(lms_named("Blackboard").layout.uploads(files))
        for title in dict.fromkeys(upload.assignment for upload in uploads):
            own = [u.student for u in uploads if u.assignment == title]
            senders = (Student(name, ids={"username": name}) for name in own)
            rows += self.download("Blackboard", *senders, week=week, path=f"/d/{title}")
        return rows

    @property
    def people(self):
        return identify_people(self.listings, self.listed, self.downloads, self.decisions)

    def owners(self, rows):
        """Return whom each row's work counts for, or the code of the doubt about it."""

        def show(person, row):
            if row in person.guessed:
                return f"{person.name}?"
            return person.doubt.code if person.doubt else person.name or person.key

        people = self.people
        return [" + ".join(sorted(show(p, r) for p in people if r in p.all_rows)) for r in rows]

    def questions(self):
        return [question.text for question in open_questions(self.people)]

    def decide(self, made):
        new = dict(enumerate(made, start=len(self.decisions) + 1))
        self.decisions |= new
        return new

    def answer(self, student, same_as=None):
        people = self.people
        [person], [other] = (find_people(n, people) if n else [None] for n in (student, same_as))
        return self.decide(answer(person, other, people))


@pytest.fixture
def term():
    return Term()


# Ids in file names

SMITHS = "Username,Name", "j_smith,John", "smith,Ann", "j_doe,Jo", "doe,Dee", "blee,Bo"


@pytest.mark.parametrize("title", ["Week 1", "HW_1"])
@pytest.mark.parametrize("late", [["j_smith"], ["j_smith", "j_doe"]])
@pytest.mark.parametrize("late_first", [False, True])
@pytest.mark.parametrize("roster", [SMITHS, ()])
def test_an_underscore_in_a_blackboard_username(term, title, late, late_first, roster):
    if roster:
        term.roster(*roster)
    downloads = [["smith", "doe", "blee"], late][:: -1 if late_first else 1]
    rows = [row for own in downloads for row in term.blackboard(*(f"{title}_{u}" for u in own))]
    names = dict(line.split(",") for line in roster)
    assert term.owners(rows) == [names.get(u, u) for own in downloads for u in own]


def test_blackboard_files_of_two_assignments_in_one_folder(term):
    term.roster(*SMITHS)
    rows = term.blackboard("Lab_j_smith", "Lab_blee", "Quiz_smith")
    assert term.owners(rows) == ["John", "Bo", "Ann"]


@pytest.mark.parametrize(
    ("usernames", "owner"),
    [(["j_smith"], "j_smith"), (["j_smith", "smith"], "whose"), (["smith"], "whose")],
)
def test_one_blackboard_file_with_nothing_to_show_its_title(term, usernames, owner):
    term.roster("Username", *usernames, "blee")
    assert term.owners(term.blackboard("Week 1_j_smith")) == [owner]


def test_a_blackboard_stranger_is_not_the_student_whose_username_ends_theirs(term):
    term.roster("Username", "smith", "blee")
    rows = term.blackboard("Week 1_smith", "Week 1_blee") + term.blackboard("Week 1_j_smith")
    assert (term.owners(rows), term.questions()) == (["smith", "blee", "not_on_roster"], [])


def test_a_prefix_is_dropped_only_if_the_download_shows_that_it_is_one(term):
    term.roster("Username,Name", "smith,Ann", "doe,Dee", "blee,Bo")
    assert term.owners(term.folders("lab-smith", "lab-doe")) == ["Ann", "Dee"]
    assert term.owners(term.folders("lab-blee")) == ["Bo"]
    assert term.owners(term.folders("j_smith", week=2)) == ["whose"]
    term.folders("smith", "doe", week=3)
    assert term.owners(term.folders("k_smith", "k_doe", week=3)) == ["whose", "whose"]


def test_the_kind_of_id_is_said_once_for_the_term(term):
    term.roster("Student,ID,SIS User ID,Section", "Ann,900,612,A", "Bo,612,777,A")
    first = term.folders("612")
    assert term.questions() == ["Is 612 the same person as Bo (612@week1) or Ann (900)?"]
    term.downloads[0] = replace(term.downloads[0], id_kind="number")
    assert term.owners(first + term.folders("612", week=2)) == ["Ann", "Ann"]


# Ids and names


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("Anna Lee", "Anna Lee"),
        ("LEE, Ánna", "Anna Lee"),
        ("Siobhan OBrien", "Siobhán O'Brien"),
        ("Ann Alee", "whose"),
        ("Lee Anna", "whose"),
        ("Anna Maria Lee", "whose"),
        ("Annie Lee", "whose"),
        ("Sam Kim", "whose"),
        ("Zed Stranger", "unknown_sender"),
    ],
)
def test_only_an_exact_and_unique_name_decides(term, name, owner):
    term.roster(
        "Username,Name", "a,Anna Lee", "s,Siobhán O'Brien", "k1,Sam Kim", "k2,Sam Kim", "b,Bo Two"
    )
    assert term.owners(term.named("D2L", (name, "5"), ("Bo Two", "6"))) == [owner, "Bo Two"]


def test_a_name_is_not_unique_if_another_week_has_it_twice(term):
    term.roster("Username,Name", "k1,Sam Kim")
    rows = term.named("D2L", ("Sam Kim", "5")) + term.named("D2L", ("Sam Kim", "6"), week=2)
    assert term.owners(rows) == ["whose", "whose"]


def test_a_late_namesake_with_another_participant_number_is_asked_about(term):
    first, late = term.named("Moodle", ("Sam Lee", "12")), term.named("Moodle", ("Sam Lee", "6"))
    assert term.owners(first + late) == ["Sam Lee", "whose"]


def test_an_id_decides_though_the_name_and_address_change(term):
    for week, ana in [(1, "Ana One,one@x"), (2, "Eva Vega,vega@x")]:
        term.roster("Student ID,Name,Email", f"501,{ana}", "502,Bo Two,b@x", week=week)
    rows = term.folders("one@x") + term.folders("501", week=2)
    assert (term.owners(rows), term.questions()) == (["Eva Vega", "Eva Vega"], [])
    assert find_people("one@x", term.people) == find_people("vega@x", term.people)


def test_an_id_column_holds_for_a_class_but_row_numbers_join_nobody(term):
    term.roster("ID,Name", "1,Ana One", "2,Bo Two")
    term.roster("ID,Name", "1,Ana Vega", "2,Bo Two", week=2)
    assert [person.name for person in term.people] == ["Ana Vega", "Bo Two"]
    term.roster("ID,Name", "1,Cy Three", "2,Di Four", week=2)
    assert len(term.people) == 4


@pytest.mark.parametrize(
    ("names", "owners"),
    [
        (["onesusan", "twobo", "threecy"], ["Ana One", "Bo Two", "Cy Three"]),
        (["onesusan", "tworob", "threesid"], ["whose"] * 3),
        (["twobo", "oneana", "threecy"], ["Bo Two", "Ana One", "Cy Three"]),
    ],
)
def test_an_id_column_is_the_lmss_id_if_a_classmate_shows_that(term, names, owners):
    term.roster("ID,Name", "1,Ana One", "2,Bo Two", "3,Cy Three")
    assert term.owners(term.named("Canvas", *zip(names, "123", strict=True))) == owners


def test_two_moodle_assignments_for_one_stage_at_one_path(term):
    term.worksheet("1,Ana One,a@x,")
    term.worksheet("9,Ana One,a@x,")
    rows = term.named("Moodle", ("Ana One", "1"), ("Ana One", "9"))
    assert (term.owners(rows), len(term.people)) == (["Ana One", "Ana One"], 1)


def test_ids_that_point_at_two_students_are_asked_about_once(term):
    term.roster("Student ID,Name,Email", "501,Ana One,a@x", "502,Bo Two,b@x")
    typo = Student("502", "Ana One", {"number": "502", "email": "a@x"})
    rows = term.download("Gradescope", typo)
    rows += term.download("Gradescope", Student("502", "Bo Two", {"number": "502"}), week=2)
    assert term.owners(rows) == ["whose", "Bo Two"]
    [question] = open_questions(term.people)
    term.answer(question.person.key, "501")
    assert term.owners(rows + term.download("Gradescope", typo, week=3)) == [
        *("Ana One", "Bo Two", "Ana One")
    ]


def test_an_address_that_several_students_have_is_nobodys_id(term):
    term.roster("Username,Email", "ann,none@x", "bo,none@x")
    term.roster("Username,Email", "cy,none@x", week=2)
    assert [person.key for person in term.people] == ["ann", "bo", "cy"]


@pytest.mark.parametrize("has_emails", [True, False])
def test_a_pull_and_a_download_agree(term, has_emails):
    students = [("31", "Sam Lee", "s1@x"), ("32", "Sam Lee", "s2@x"), ("33", "Bo Two", "b@x")]
    pulled = [
        Student(n, name, {"moodle_user": n} | ({"email": email} if has_emails else {}))
        for n, name, email in students
    ]
    term._add(replace(download_listing("site", "week1", "Moodle", None), is_roster=True), pulled)
    term.download("Moodle", *pulled)
    term.worksheet("32,Sam Lee,s1@x,", "31,Sam Lee,s2@x,", "30,Bo Two,b@x,", week=2)
    rows = term.named("Moodle", ("Sam Lee", "32"), ("Sam Lee", "31"), ("Bo Two", "30"), week=2)
    users = [p.ids.get("moodle_user") for row in rows for p in term.people if row in p.rows]
    assert users == (["31", "32", "33"] if has_emails else [None, None, "33"])
    assert len(term.questions()) == (0 if has_emails else 2)


# Answers


def renamed(term, new):
    for week, ana in [(1, "Ana One,one@x"), (2, new)]:
        term.worksheet(f"{week}01,{ana},", f"{week}02,Bo Two,b@x,", week=week)
        term.named("Moodle", (ana.split(",")[0], f"{week}01"), week=week)


@pytest.mark.parametrize("new", ["Ana Vega,vega@x", "Ana One,vega@x", "Eva Vega,vega@x"])
@pytest.mark.parametrize(("same_as", "count"), [("101", 2), (None, 3)])
def test_a_changed_student_is_offered_and_the_answer_lasts_until_undone(term, new, same_as, count):
    renamed(term, new)
    asked = [f"Is {new.split(',')[0]} (201) the same person as Ana One (101)?"]
    assert term.questions() == asked
    made = term.answer("201", same_as)
    term.worksheet(f"301,{new},", "302,Bo Two,b@x,", week=3)
    assert (term.questions(), len(term.people)) == ([], count)
    assert not any(person.renamed for person in term.people)
    term.decide(undo_decisions(made))
    assert term.questions() == asked


def test_an_answer_holds_for_a_name_that_comes_with_a_new_number_each_week(term):
    term.roster("Username,Name", "rs,Robert Smith", "al,Ann Lee")
    rows = term.named("Moodle", ("Bob Smith", "7"), ("Zed Stranger", "8"))
    term.answer("7", "rs")
    term.answer("8")
    rows += term.named("Moodle", ("Bob Smith", "18"), ("Zed Stranger", "17"), week=2)
    assert (term.owners(rows), term.questions()) == (["Robert Smith", "not_on_roster"] * 2, [])


@pytest.mark.parametrize("header", ["Student,ID,Section", "Name,Student ID,X", "Name,ID,X"])
def test_nobody_is_offered_when_their_ids_show_a_drop_and_an_add(term, header):
    term.roster(header, "Ana One,1,A", "Bo Two,2,A")
    term.folders("1", "2")
    term.roster(header, "Cy Three,3,A", "Bo Two,2,A", week=2)
    assert term.questions() == []


def test_two_sections_are_not_offered_as_each_other(term):
    for week in (1, 2):
        for section in "ab":
            term.worksheet(
                *(f"{week}{ord(section)}{n},{section}{n},{section}{n}@x," for n in "123"), week=week
            )
            term.folders(f"{section}1@x", week=week)
    assert (term.questions(), len(term.people)) == ([], 6)


@pytest.mark.parametrize(
    ("student", "other", "message"),
    [
        ("201", "Bo Two", "One roster lists both"),
        ("201", "vega@x", "both Ana Vega"),
        ("Bo Two", None, "no open question"),
        ("Default group", "201", "not a student"),
    ],
)
def test_an_answer_that_cannot_be_true_is_refused(term, student, other, message):
    renamed(term, "Ana Vega,vega@x")
    term.named("Moodle", ("Default group", ""), week=3)
    with pytest.raises(GuesskitError, match=message):
        term.answer(student, other)


@pytest.mark.slow
@given(st.permutations(range(5)))
def test_the_order_of_grading_changes_nobody(order):
    term, rows = Term(), {}
    steps = [
        lambda: term.roster("Username,Name", "k1,Sam Kim", "k2,Sam Kim", "al,Ann Lee"),
        lambda: term.roster("Username,Student ID", "k1,61", "k2,62", "al,63", week=2),
        lambda: term.folders("62", "63", week=2),
        lambda: term.named("D2L", ("Sam Kim", "5"), ("Ann Lee", "61")),
        lambda: term.blackboard("Lab_k1", "Lab_al", week=3),
    ]
    for step in order:
        rows[step] = steps[step]() or []
    found = [
        p.ids.get("username") for n in range(5) for r in rows[n] for p in term.people if r in p.rows
    ]
    assert found == ["k2", "al", None, "al", "k1", "al"]


# Moodle's teams


@pytest.mark.parametrize(
    ("group", "folder"),
    [
        ("R&D", "Ramp;D"),
        ("a < b > c", "a lt; b gt; c"),
        ('A/B: "x"', "AB x"),
        ("O'Neil", "ONeil"),
        ("team_1", "team 1"),
        ("&", "amp;"),
        ("Ed Five", "Ed Five"),
    ],
)
def test_a_team_beside_an_ungrouped_student(term, group, folder):
    group = '"' + group.replace('"', '""') + '"'
    term.worksheet(
        f"1,Ana,a@x,{group}",
        f"2,Bo,b@x,{group}",
        "5,Ed Five,e@x,Default group",
        "6,Flo,f@x,Default group",
    )
    rows = term.named("Moodle", (folder, "6"), ("Ed Five", "5"), teams=True)
    assert (term.owners(rows), len(term.people)) == (["Ana + Bo", "Ed Five"], 4)


@pytest.mark.parametrize("teams", [None, True])
@pytest.mark.parametrize("name", ["Default group", "Standard-Gruppe"])
def test_the_folder_of_the_ungrouped_is_nobodys_unless_only_one_is_in_it(term, name, teams):
    term.worksheet(f"1,Ana,a@x,{name}", f"2,Bo,b@x,{name}", "3,Cy,c@x,Red")
    term.worksheet(f"4,Ana,a@x,{name}", "5,Bo,b@x,Red", "6,Cy,c@x,Red", week=2)
    rows = [term.named("Moodle", (name, ""), week=week, teams=teams)[0] for week in (1, 2, 3)]
    assert (term.owners(rows), term.questions()) == (["which_member", "Ana", "ownerless"], [])
    assert [person.may_be for person in term.people if person.may_be] == [["1", "2"]]


def test_teams_whose_folders_have_one_name_are_held(term):
    term.worksheet("1,Ana,a@x,AB", "2,Bo,b@x,A/B")
    assert term.owners(term.named("Moodle", ("AB", "1"), ("AB", "2"))) == ["Ana? + Bo?"] * 2


def test_a_teams_number_is_not_taken_for_a_participants_on_the_wrong_worksheet(term):
    term.worksheet("7,Ana One,a@x,", "8,Bo Two,b@x,")
    assert term.owners(term.named("Moodle", ("Red", "7"), ("Blue", "8"))) == ["whose", "whose"]
