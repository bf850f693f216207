"""The LMS's students are the gradebook's people, and nobody gets a classmate's page."""

import sqlite3
from contextlib import closing

import pytest

from commands import run_here, undo
from guesskit.gradebook.people.linking import link_people
from guesskit.instructor.folder import open_folder
from guesskit.integrations.lti import members
from guesskit.web.server.links import revoke
from guesskit.web.server.lti.lti_sync import FETCH_SECONDS
from web.server.lti.campus import Campus, words
from web.server.lti.stand_in import learner, teacher
from web.server.school import BUGGY, sums_notebook

pytestmark = pytest.mark.slow

ROSTER = """\
student id,name,email
1001,Made-up One,s1@example.edu
1002,Made-up Two,
,Made-up Three,three@example.edu
1004,Made-up Four,s4@example.edu
"""


@pytest.fixture
def campus(open_school, lms, one_key):
    return Campus(open_school(roster=ROSTER), lms).connect()


def who(student):
    return student.client.get("/api/assignments", headers=student.headers).json["student"]


@pytest.mark.parametrize("is_listed_first", [False, True])
def test_an_exact_id_is_the_same_person_and_a_name_is_a_question(campus, is_listed_first):
    students = campus.school.students
    students["s1@example.edu"].hand_in(sums_notebook())
    students["1002"].hand_in(sums_notebook())
    campus.lms.members = one, two, three, four = [
        learner(1, email="S1@Example.edu", name="Married Name"),
        learner(2, lis_person_sourcedid="1002"),
        learner(3, email="three@elsewhere.example"),
        learner(7, user_id="1004", name="Made-up Seven"),
    ]
    if is_listed_first:
        campus.sync()
    for _ in ("before the class is linked again", "after"):
        assert campus.sign_in(one).attempt(1)["receipt"] == 1
        assert campus.sign_in(two).attempt(2)["receipt"] == 2
        campus.sign_in(three), campus.sign_in(four)
        people = campus.people()
        assert [len(people[key].rows) for key in ("three@example.edu", "s4@example.edu")] == [1, 1]
        campus.sync()
    questions = {key: person.may_be for key, person in campus.people().items() if person.may_be}
    assert questions == {"three@elsewhere.example": ["three@example.edu"]}
    assert "1 question about who is who" in campus.page().text("#class")


def test_nobody_takes_over_a_page_by_changing_their_details(campus):
    first = campus.sign_in(learner(1))
    first.hand_in(sums_notebook())
    sly = campus.sign_in(learner(8))
    for disguise in (learner(1), learner(4, name="Made-up Four")):
        campus.lms.members = [learner(1), disguise | {"user_id": "u8"}]
        campus.sync(FETCH_SECONDS)
        assert campus.sign_in(campus.lms.members[1]).token == sly.token
        sly.attempt(1, status=404)
        assert "s4@example.edu" in campus.people()
        assert len(campus.people()["s4@example.edu"].rows) == 1
    twin = campus.sign_in(learner(1, user_id="u9"))
    campus.lms.members.append(learner(1, user_id="u9"))
    campus.sync(FETCH_SECONDS)
    twin.attempt(1, status=404)
    assert campus.sign_in(learner(1)).attempt(1)
    campus.sign_in(learner(3, email="three@example.edu"), claims={"email_verified": False})
    assert len(campus.people()["three@example.edu"].rows) == 1


def test_a_revoked_link_stays_revoked(campus):
    with open_folder(campus.school.out) as book:
        revoke(book, campus.people()["s1@example.edu"])
    assert "revoked" in words(campus.launch(learner(1)))
    campus.sync()
    campus.lms.members = [learner(1, name="Another Name")]
    campus.sync(FETCH_SECONDS)
    assert "revoked" in words(campus.launch(learner(1)))
    assert "s1@example.edu" not in (campus.school.out / "links.csv").read_text()
    with open_folder(campus.school.out) as book:
        revoke(book, campus.people()["s1@example.edu"], renew=True)
    assert who(campus.sign_in(learner(1))) == "Another Name"


def test_a_markers_answer_lasts_when_a_student_leaves_and_returns(campus):
    out, nameless = campus.school.out, {"user_id": "u3", "roles": ["Learner"]}
    campus.lms.members = [learner(1), nameless]
    campus.sync().sign_in(nameless).hand_in(sums_notebook())
    run_here("people", out, "lms-u3", "--same-as", "three@example.edu", cwd=out)
    assert campus.school.students["three@example.edu"].attempt(1)
    campus.lms.members.remove(nameless)
    assert who(campus.sync(FETCH_SECONDS).sign_in(nameless)) == "Made-up Three"


def test_the_class_list_comes_in_pages_on_a_button_and_by_itself(open_school, lms, one_key):
    campus = Campus(open_school(roster=""), lms).connect()
    anonymous = {
        "user_id": "u500",
        "roles": ["Learner"],
        "lis_person_sourcedid": "$Person.sourcedId",
    }
    lms.members = [
        teacher(),
        *map(learner, range(1, 120)),
        learner(999, status="Inactive"),
        anonymous,
    ]
    assert len(campus.sync().people()) == 120
    assert campus.people()["lms-u500"].ids == {}
    assert lms.calls.count("/members") == 3
    assert len((campus.school.out / "links.csv").read_text().splitlines()) == 121
    campus.sign_in(learner(5)).hand_in(sums_notebook())

    before = campus.people()
    assert campus.sync(FETCH_SECONDS).people() == before
    lms.members[5] = learner(200)
    assert "s200@example.edu" not in campus.sync(60).people()
    campus.page().press("Fetch the class list and the columns")
    assert not campus.sync().people()["s200@example.edu"].may_be
    assert "are not sent: Made-up Number5" in campus.page().text("#class")

    for fault, said in [({"members": []}, "no students"), ("<html>", "not in the form")]:
        lms.before = lambda fault=fault: fault if lms.calls[-1] == "/members" else None
        shown = campus.sync(FETCH_SECONDS).page().text("#class")
        assert "120 students" in shown and said in shown
    assert campus.sign_in(learner(5)).attempt(1)


def test_a_newcomer_is_matched_alone_and_the_class_without_the_lock(campus, monkeypatch):
    campus.lms.members = [*map(learner, range(10, 60))]
    campus.sync()
    seen, identify = [], members.identify_people

    def watched(listings, listed, *others):
        with closing(sqlite3.connect(campus.school.out / "gradebook.sqlite", 0)) as other:
            if len(listed) > 2:
                other.execute("BEGIN IMMEDIATE")
        seen.append(len(listed))
        return identify(listings, listed, *others)

    monkeypatch.setattr(members, "identify_people", watched)
    monkeypatch.setattr(members, "link_people", None)
    assert who(campus.sign_in(learner(77))) == "Made-up Number77"
    assert who(campus.sign_in(learner(1))) == "Made-up One"
    assert seen == [1, 2]
    quick = {key: set(person.rows) for key, person in campus.people().items()}
    linked = campus.sync().people()
    assert seen == [1, 2, 56]
    assert {key: set(person.rows) for key, person in linked.items()} == quick
    with open_folder(campus.school.out) as book:
        assert link_people(book) == [*linked.values()]


def test_two_who_were_joined_by_mistake_keep_only_their_own_page_and_work(campus):
    out, nameless = campus.school.out, {"user_id": "u3", "roles": ["Learner"]}
    campus.lms.members = [learner(1), nameless]
    campus.sync()
    run_here("people", out, "lms-u3", "--same-as", "three@example.edu", cwd=out)
    listed, signed_in = campus.school.students["three@example.edu"], campus.sign_in(nameless)
    listed.hand_in(sums_notebook()), signed_in.hand_in(sums_notebook(BUGGY))
    undo(out, 1)
    assert listed.attempt(1) and listed.attempt(2, status=404)
    assert signed_in.attempt(2) and signed_in.attempt(1, status=404)
