"""One question across the class: groups, rubrics, and comments."""

import pytest

from guesskit._util.errors import GuesskitError
from web.marking.marker import Office

pytestmark = pytest.mark.slow

EQUAL_TO_7 = [4, *(n for n in range(7, 51, 3))]


def why(office):
    results = office.results().items()
    return {int(key): r.exercises[1].score for key, r in results if r.exercises and r.manual}


def test_equal_answers_are_marked_once_and_an_items_points_change_everyone(office):
    a = office.a.question("why", 7).add_items((3, "Right"), (2, "An example"), (-1, "Unclear"))
    assert "Why begin at 0?" in a.text(".sheet") and "16 students" in a.text(".panel")
    a.press("1").press("3")
    assert (
        why(office) == dict.fromkeys(EQUAL_TO_7, 2) and office.results()["7"].provisional is False
    )
    assert "changed 16 scores" in a.press("Edit Unclear", points="-0,5").told
    assert set(why(office).values()) == {2.5}
    assert "rubric item set to −0.5: Unclear" in office.history(7)
    assert a.press("2").text("#total") == "4 of 4 points"
    a.press("u").press("u")
    assert set(why(office).values()) == {2}
    a.press("1").press("Edit Unclear", remove="on")
    assert why(office) == {} and office.results()["7"].provisional


def test_one_of_a_group_can_be_marked_alone_and_then_keeps_that_mark(office):
    office.a.question("why", 7, alone=True).press("s", score=1)
    assert "1 student with the same answer: 1 of 4" in office.a.question("why", 13).text(".panel")
    office.a.press("s", score=4)
    assert why(office) == dict.fromkeys(EQUAL_TO_7, 4) | {7: 1}
    office.a.question("why", 7).press("Clear these marks")
    assert 7 not in why(office)


def test_a_rubric_that_begins_by_taking_points_off_counts_from_full_marks(office):
    a = office.a.question("why", 7).add_items((-1.5, "No example"), (0, "Right"))
    assert a.press("1").text("#total") == "2.5 of 4 points"
    assert a.question("why", 5).text("#total").startswith("Not marked")
    assert a.press("2").text("#total") == "4 of 4 points"
    assert a.press("Count from 0").text("#total") == "0 of 4 points"


def test_an_answer_with_a_picture_or_none_at_all_is_in_no_group(office):
    assert "Marks here go to Sample1 " in office.a.question("why", 1).text(".panel")
    assert "No answer was found" in office.a.question("why", 2).text(".sheet")
    assert "Marks here go to Sample2 " in office.a.text(".panel")


def test_code_that_fails_in_one_way_is_a_group_and_a_rubric_settles_no_doubt(office):
    a = office.a.question("total", 6).add_items((1, "Nearly"))
    assert "23 students, whose code fails in this way" in a.text(".panel")
    a.press("1")
    assert [office.score(n) for n in (6, 7, 5, 50)] == [4, 4, 6, 3]
    a.question("total", 50).press("1")
    assert "would earn" in office.results()["50"].review[0]


def test_two_markers_items_add_up_once_the_second_has_seen_the_first(office):
    office.a.question("why", 7).add_items((1, "One"), (2, "Two"))
    office.b.question("why", 7)
    office.a.press("1")
    assert "A meanwhile: applied &quot;One&quot;" in office.b.press("2", status=409).told
    assert set(why(office).values()) == {1}
    office.b.press("2")
    assert set(why(office).values()) == {3}


def test_comments_on_lines_reach_the_student_and_the_bank(office):
    a = office.a.work(6).press("Comment on cell 2, line 2", text="What of `[]`?")
    assert a.text(".said span") == "What of []?"
    assert office.a.work(7).page.select_one(".bank button")["data-text"] == "What of `[]`?"
    (comment,) = office.results()["6"].lines
    assert (comment.place, comment.code) == ("cell 2, line 2", "return sum(numbers) or None")
    assert "What of <code>[]</code>?" in (office.out / "feedback/6.html").read_text("utf-8")
    office.a.work(6).press("Remove")
    assert office.results()["6"].lines == []


def test_a_rubric_is_saved_with_the_course_for_next_term(office, graded, tmp_path):
    a = office.a.question("why", 7).add_items((-1, "No example: “0”"), (0, "Right"))
    a.press("c", text="Twice.").question("why", 5).press("c", text="Twice.")
    a.question("why", 6).press("c", text="Only for you, Sample6.")
    a.press("Save this stage’s rubrics with the course")
    saved = office.course / "assignments/sums/rubric.yaml"
    assert "Sample6" not in saved.read_text("utf-8")
    folder = graded(50, tmp_path / "next")
    (folder / "course/assignments/sums/rubric.yaml").write_bytes(saved.read_bytes())
    later = Office(folder)
    later.start()
    page = later.a.question("why", 7)
    assert page.text(".choices span") == "No example: “0” Right"
    assert page.text("#comment .bank") == "Twice." and not page.page.select("#undo")
    assert page.press("1").text("#total") == "3 of 4 points"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("items: {wyh: []}", "line 1.*why"), ("items: {why: [{text: a}]}", "`points` is missing")],
)
def test_a_bad_rubric_file_is_refused_with_its_line(office, text, cause):
    (office.course / "assignments/sums/rubric.yaml").write_text(text)
    with pytest.raises(GuesskitError, match=cause):
        office.start()


def test_an_undo_does_not_take_away_an_item_that_another_marker_has_applied(office):
    office.a.question("why", 7).add_items((2, "Right"))
    office.b.question("why", 7).press("1")
    assert "B meanwhile: applied" in office.a.press("u", status=409).told
    assert set(why(office).values()) == {2}
