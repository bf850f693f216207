"""No save overwrites what its author has not seen, whoever made the other change and wherever."""

import pytest

from commands import adjust
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.folder import open_folder
from guesskit.instructor.grade_class import grade, regrade
from instructor import weeks
from web.marking.essay_class import name, notebook

pytestmark = pytest.mark.slow

LINE = "Comment on cell 2, line 1"
# Each case has what B saves, and then what A saves from a page that was opened before.
CLASHES = [
    (("s", {"score": 5}), ("s", {"score": 7})),
    (("s", {"score": 5}), ("Score for total", {"score": 1})),
    (("Score for total", {"score": 1}), ("Score for total", {"score": 2})),
    (("Score for why", {"score": 1}), ("s", {"score": 7})),
    (("c", {"text": "B."}), ("c", {"text": "A."})),
    (("Comment for why", {"text": "B."}), ("Comment for why", {"text": ""})),
    ((LINE, {"text": "B."}), (LINE, {"text": "A."})),
    (("l", {"days": 1}), ("l", {"days": 0})),
    (("l", {"days": 1}), ("s", {"score": 7})),
    (("s", {"score": 5}), ("x", {})),
    (("x", {}), ("l", {"days": 2})),
    (("c", {"text": "B."}), ("w", {})),
    (("s", {"score": 5}), ("g", {"to": name(49)})),
]
INDEPENDENT = [
    (("Score for why", {"score": 1}), ("Score for total", {"score": 2})),
    (("Comment for why", {"text": "B."}), ("c", {"text": "A."})),
    (("l", {"days": 1}), ("Score for total", {"score": 2})),
    ((LINE, {"text": "B."}), ("Comment on cell 2, line 2", {"text": "A."})),
]


def authors(office):
    with open_folder(office.out) as book:
        return list({d.number: d.by for d in book.decisions().values()}.values())


def test_a_save_that_clashes_is_refused_and_any_other_is_stored(office):
    students, expected = (n for n in range(5, 49) if n % 10), []
    for case in CLASHES + INDEPENDENT:
        (theirs, their_fields), (mine, my_fields), student = *case, next(students)
        office.a.work(student), office.b.work(student).press(theirs, **their_fields)
        office.a.press(mine, status=409 if case in CLASHES else 200, **my_fields)
        expected += ["B"] if case in CLASHES else ["B", "A"]
        assert "B meanwhile" in office.a.told and authors(office) == expected, case


def test_a_change_by_adjust_or_in_another_tab_counts_even_under_the_markers_own_name(office):
    office.a.work(5)
    adjust(office.out, "5", Adjustment(score=9), office.course, by="A", why="Appeal", reports=False)
    assert "score 9" in office.a.press("s", status=409, score=2).told and "Appeal" in office.a.told
    assert office.a.text("#score .present") == "Now: 9 of 10 points, set by hand"
    old_tab = office.a.page
    office.a.press("s", score=3)
    office.a.page = old_tab
    assert "score 3" in office.a.press("s", status=409, score=2).told and office.score(5) == 3


def test_an_undo_is_a_change_too_but_a_change_that_was_undone_is_none(office):
    office.a.work(5), office.b.work(5).press("s", score=5).press("u")
    office.a.press("s", score=7), office.b.work(5), office.a.press("u")
    assert "removed [score 7]" in office.b.press("s", status=409, score=1).told


def test_rewording_an_item_keeps_the_points_that_a_colleague_gave_it(office):
    a = office.a.question("why", 7).add_items((1, "Right")).press("1")
    office.b.question("why", 5).press("Edit Right", points=3)
    assert "set to +3: Right" in a.press("Edit Right", status=409, text="Quite right").told
    assert a.press("Edit Right", text="Quite right").text("#total") == "3 of 4 points"
    assert "Quite right" in office.b.press("1", status=409).told
    office.b.press("1")
    assert "B meanwhile: applied" in a.press("Edit Quite right", status=409, remove="on").told
    office.b.press("1"), a.press("Edit Quite right", points=2)
    assert a.text("#total") == "2 of 4 points"


@pytest.mark.parametrize("alone", [7, 13])
def test_a_groups_mark_spares_a_student_who_was_just_marked_alone(office, alone):
    a, b = office.a.question("why", 7).add_items((4, "Right")), office.b
    for key, typed in [("1", {}), ("c", {"text": "Good."}), ("s", {"score": 4})]:
        a.question("why", 7), b.question("why", alone, alone=True).press("s", score=1)
        assert "15 students" in a.press(key, status=409, **typed).text(".panel")
        if key != "s":
            b.press("u")
    a.press("s", score=4)
    marks = {key: r.exercises[1].score for key, r in office.results().items() if r.manual}
    assert marks.pop(str(alone)) == 1 and list(marks.values()) == [4] * 15


def test_clear_spares_a_comment_that_has_just_come(office):
    office.a.question("why", 1).press("s", score=2)
    office.b.question("why", 1).press("c", text="New.")
    assert "New." in office.a.press("Clear these marks", status=409).text(".panel .comment")


def test_undoing_the_first_item_spares_marks_that_count_from_full_because_of_it(office):
    a = office.a.question("why", 7).add_items((-1, "Vague"))
    office.b.question("why", 5).add_items((-2, "Wrong")).press("2")
    assert "B meanwhile: applied" in a.press("u", status=409).told and office.score(5) == 8
    office.b.question("why", 6).press("2")
    assert "B meanwhile: applied" in a.press("Count from 0", status=409).told
    assert office.score(5) == 8


def test_a_key_typed_ahead_of_a_rubric_edit_spares_a_colleagues_score(office):
    a = office.a.question("why", 7)
    office.b.question("why", 7).press("s", score=1)
    a.add_items((2, "Right"))
    a.page.find(id="page")["data-seen"] = a.reply["seen"]  # review.js does this for queued keys.
    assert "B meanwhile: score 1" in a.press("1", status=409).told
    assert a.text("#total") == "1 of 4 points"


def mend_the_check(office):
    checks = office.course / "assignments/sums/checks.py"
    checks.write_text(
        checks.read_text().replace("(never_shown) == 0", "(never_shown) in (0, None)")
    )
    regrade(load_course(office.course), office.out)


def test_a_score_does_not_replace_a_regrade_that_its_author_has_not_seen(office):
    a, b = office.a.work(6), office.b.question("total", 10)
    mend_the_check(office)
    a.press("Score for total", status=409, score=4), b.press("s", status=409, score=4)
    assert [office.score(n) for n in (6, 10)] == [6, 6]
    a.press("Score for total", score=4), b.press("s", score=5)
    assert [office.score(n) for n in (6, 10)] == [4, 5]


def test_a_teams_score_spares_a_member_who_has_since_sent_other_work(office):
    a = office.a.work(9).press("w").work(5).press("g", to=f"{name(5)}; {name(9)}")
    course = load_course(office.course)
    own = notebook(notebook_json(course, course.stage("sums")), answer="My own.")
    files = {f"{name(9)}_9_assignsubmission_file/sums.ipynb": own}
    grade(course, weeks.saved(office.folder / "again.zip", files), office.out, made_up=True)
    assert "teammate’s work has changed" in a.press("s", status=409, score=2).told
    a.press("s", score=2)
    assert [office.score(n) for n in (5, 9)] == [2, 6]


def test_giving_work_away_does_not_make_a_mark_final_that_the_checks_have_overtaken(office):
    a = office.a.work(9).press("w").work(6).press("Score for total", score=4)
    mend_the_check(office)
    assert "that mark first" in a.work(6).press("g", status=400, to=name(9)).told
    a.press("2").work(6).press("g", to=name(9))
    assert office.score(9) == 6
