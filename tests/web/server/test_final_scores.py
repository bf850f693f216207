"""What happens during a term must not give a wrong final score, or cost a student their work."""

from dataclasses import replace

import pytest

from course_kit import notebook
from guesskit._util.errors import GuesskitError
from guesskit.instructor.adjust import open_recorder
from guesskit.instructor.folder import open_folder
from guesskit.instructor.result_cache import store_results
from guesskit.instructor.store_download import add_roster
from guesskit.results.records import Doubt
from instructor import made_up
from instructor.weeks import handed_in, saved, table, work
from web.server.term import BEST, LAST, NAMES, roster

pytestmark = pytest.mark.slow


def test_a_deduction_is_not_taken_to_hold_for_other_code_with_the_same_score(open_term):
    term = open_term(BEST)
    term.hand_in("ana", 5)
    term.hand_in("ana", 6)
    term.regrade()
    term.adjust("ana", exercise="lab_1", score=2)
    assert term.points() == {"ana": "may_be_better"}


def test_an_import_from_an_assignment_whose_best_attempt_counts_is_held(open_term):
    term = open_term(BEST)
    importer = {"week2.ipynb": notebook("%run week1.ipynb", work(2, "lab_1()"))}
    for student, levels in {"ana": [5, 2], "bo": [5]}.items():
        for level in levels:
            term.send(student, {"week1.ipynb": notebook(work(1, level))}, "week1", handed_in(1))
        term.send(student, importer, "week2", handed_in(2))
    term.regrade()
    assert term.points(1) == {"ana": 10, "bo": 10}
    assert term.points(2) == {"ana": "unclear_import", "bo": 10}


def test_a_late_score_waits_while_an_earlier_assignment_may_take_its_free_days(open_term):
    term = open_term(LAST.replace("10", "10, free_days: 2"))
    term.hand_in("bo", 5)
    term.hand_in("cy", 5, days_late=2)
    for student, days in {"ana": 2, "bo": 0, "cy": 1}.items():
        term.hand_in(student, 5, days_late=days, week=2)
    term.regrade()
    term.release("week2")
    assert term.released("week2") == {"ana": "held", "bo": 10, "cy": 9}
    term.hand_in("ana", 5, days_late=1)
    term.regrade()
    term.release("week1")
    assert term.released("week2") == {"ana": 9, "bo": 10, "cy": 9}


def test_work_that_looks_like_a_starter_but_earns_points_can_be_late(open_term):
    term = open_term()
    starter = "def warm_1():\n    ...\n\n\ndef lab_1():\n    ...\n"
    term.send("ana", {"week1.py": f"{starter}\nexec({work(1, 5)!r})\n"}, "week1", handed_in(1, 3))
    term.regrade()
    assert term.points() == {"ana": 7}


def test_a_file_whose_stage_is_only_guessed_is_not_passed_over_as_a_wrong_file(open_term):
    term = open_term()
    term.hand_in("ana", 2)
    term.send("ana", {"mine.py": "def lab_2():\n    return int(input())\n"}, "week1", handed_in(1))
    term.regrade()
    term.release()
    assert term.released() == {"ana": "held"}


def test_downloaded_work_cannot_be_replaced_once_its_feedback_shows_hidden_cases(open_term):
    term = open_term("")  # Without a late policy, an assignment closes at its deadline.
    term.grade({f"Lab_ana_attempt_{handed_in(1):%Y-%m-%d-%H-%M-%S}_w.py": work(1, 3)})
    assert "closed" in term.hand_in("ana", 5, days_late=30, status=409)["error"]
    term.hand_in("ana", 4)
    term.hand_in("bo", 5, days_late=30)


def test_an_extension_that_fits_two_students_stops_no_hand_in(open_term):
    extensions = (f"{{student: {n}, stage: week1, due: 2026-09-25}}" for n in (NAMES[0], "zed"))
    term = open_term(LAST + f"extensions: [{', '.join(extensions)}]\n")
    class_list = roster() + f"ana2,{NAMES[0]},ana2@example.edu,\n"
    add_roster(term.out, saved(term.folder / "roster.csv", class_list), None)
    term.hand_in("ana", 5, days_late=1)
    term.hand_in("bo", 5, days_late=1)
    term.regrade()
    assert term.points() == {"ana": "unclear_extension", "bo": 9}
    said = term.school.marker.open("/live/week1/release").text()
    assert "Give the id." in said and "zed matches no student" in said


@pytest.mark.parametrize(("old", "new"), [("name: pair", "name: both"), ("week1", "first")])
def test_a_rename_is_refused_while_hand_ins_are_still_taken(open_term, old, new):
    term = open_term(LAST + "attempts: {limit: 1}\n")
    term.hand_in("ana", 5)
    term.hand_in("ana", {3: 5, 4: 5})
    term.regrade()
    folder, watcher = term.course.folder, term.school.site.watcher
    (folder / "course.yaml").write_text((folder / "course.yaml").read_text().replace(old, new))
    for path in [*folder.glob(f"*/{old}*")]:
        path.rename(path.with_stem(new))
    watcher.refresh()
    assert "Put that" in watcher.error
    term.hand_in("ana", {3: 1}, status=409)
    assert term.hand_in("bo", 5)["assignment"] == "week1"
    with pytest.raises(GuesskitError, match="Put that"):
        term.school.start()


def test_a_hand_in_stays_with_its_sender_when_two_people_are_parted_again(open_term):
    term = open_term(LAST, "username,name\nana,Ana Sample\nbo,Bo Example\n")
    term.hand_in("ana", 2)
    term.regrade()
    later = "username,name\nanna,Anna Sample\nbo,Bo Example\n"
    add_roster(term.out, saved(term.folder / "roster.csv", later), None)
    with open_recorder(term.out) as recorder:
        people = {person.key: person for person in recorder.people}
        joined = recorder.identify(people["ana"], people["anna"])
    term.hand_in("ana", 5, week=2)
    term.regrade()
    term.undo(joined)
    assert list(term.points(2)) == ["ana"]


def test_an_export_leaves_out_a_student_who_can_still_hand_in_after_the_release(open_term):
    people = made_up.people(2)
    rows = [[p.username, f"{p.first} {p.last}", f"{p.username}@example.edu"] for p in people]
    extension = f"extensions: [{{student: {people[1].username}, stage: week1, due: 2999-01-01}}]\n"
    term = open_term(LAST + extension, table(["username", "name", "email"], *rows))
    for person in people:
        term.hand_in(person.username, 4)
    term.regrade()
    term.release()
    filled = term.export("Canvas", made_up.gradebook("canvas", people, 10, quiz=False))
    assert [row.new for row in filled.rows.values()] == ["8"]
    assert "extension" in filled.held[0]


def test_submit_is_warned_of_replacing_a_teammates_work_with_late_work(open_term):
    extension = "extensions: [{student: ana, stage: pair, due: 2999-01-01}]\n"
    settings = "late: {percent_per_day: 0.01}\n" + extension
    term = open_term(settings, roster(groups={"ana": "A", "bo": "A"}), teams=True)
    term.hand_in("bo", {3: 5, 4: 5})
    ana = term.school.students["ana"]
    listed = ana.client.get("/api/assignments", headers=ana.headers).json["assignments"]
    assert "late for one of your team" in str([a["costs"] for a in listed if a["name"] == "pair"])


def test_a_marked_result_of_a_busy_machine_is_held_when_the_checks_change(open_term):
    term = open_term()
    term.hand_in("ana", 5)
    term.regrade()
    with open_folder(term.out) as book:
        [(key,)] = book.db.execute("SELECT code FROM gradings").fetchall()
        current, (warm, lab) = book.blobs.grading("week1", key)
        stalled = replace(warm, needs_review=True, doubts=[Doubt("stalled")])
        store_results(book.blobs, "week1", [key], current, [stalled, lab])
    term.adjust("ana", exercise="warm_1", score=0)
    term.release()
    assert term.released() == {"ana": 10}
    term.set_course(harder=[1])
    assert term.released() == {"ana": "held"}
    term.regrade()
    assert term.released() == {"ana": 8}
