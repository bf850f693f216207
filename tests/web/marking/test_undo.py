"""Undo and Redo take the marker's own last action, and History can undo anybody's."""

import pytest

from commands import adjust
from guesskit.gradebook.adjustments import Adjustment
from web.marking.essay_class import name

pytestmark = pytest.mark.slow


def test_undo_after_clear_or_remove_restores_that_and_nothing_older(office):
    a = office.a.work(5).press("s", score=7)
    a.question("why", 1).press("s", score=2).press("Clear these marks")
    assert a.text("#undo") == f"u Undo removed [score 2 for why], for {name(1)} (1)"
    assert a.press("u").text("#total") == "2 of 4 points" and "Undid your change 3" in a.told
    a.work(6).press("Comment on cell 2, line 2", text="Why?").press("Remove").open("/")
    assert a.press("u").text(".said span") == "Why?" and name(6) in a.text("h1")
    assert a.work(5).press("Remove the score set by hand").text("#total").startswith("6 of 10")
    assert a.press("u").text("#total") == "7 of 10 points"


def test_undo_and_redo_walk_the_markers_own_actions_and_outlast_a_restart(office):
    office.a.work(5).press("s", score=7).press("s", score=8)
    office.b.work(6).press("s", score=1)
    adjust(office.out, "7", Adjustment(score=2), office.course, by="A", reports=False)
    office.a.press("u").press("u")
    office.start()
    a = office.a.work(5)
    assert not a.page.select("#undo") and a.text("#total").startswith("6 of 10")
    assert [a.press(key).text("#total")[0] for key in "yyuyu"] == list("78787")
    assert not a.press("c", text="New.").page.select("#redo")
    assert [office.score(n) for n in (5, 6, 7)] == [7, 1, 2]


def test_undo_from_an_old_tab_takes_back_nothing(office):
    old_tab = office.a.work(5).press("s", score=7).page
    office.a.work(6).press("s", score=1)
    office.a.page = old_tab
    assert "another tab" in office.a.press("u", status=409).told
    assert [office.score(n) for n in (5, 6)] == [7, 1]


def test_undo_asks_first_if_a_colleague_has_built_on_the_action_or_undone_it(office):
    a = office.a.work(6).press("s", score=1).question("why", 1).add_items((1, "More"))
    a.press("s", score=2), office.b.question("why", 1).press("1")
    assert "B meanwhile: applied" in a.open("/").press("u", status=409).told
    assert a.anyway().text("#total") == "1 of 4 points"
    a.work(5).press("s", score=7), office.b.work(5).press("Undo: change 6")
    assert "B meanwhile: removed [score 7]" in a.open("/").press("u", status=409).told
    assert "changed 0 scores" in a.anyway().told and office.score(6) == 1


def test_any_row_of_a_history_can_be_undone(office):
    adjust(office.out, "5", Adjustment(excuse=True), office.course, reports=False)
    a = office.a.work(5).press("l", days=1, why="Bus strike")
    assert "Bus strike" in a.text(".history") and a.text("#total") == "Excused"
    assert a.press("Undo: change 1").text("#total").startswith("5.4 of 10")
    assert a.press("Undo: change 3").text("#total") == "Excused"
    assert a.press("u").text("#total").startswith("5.4 of 10")
    a.question("why", 7).add_items((3, "Right")).press("1").press("Edit Right", points=2)
    a.question("why", 13, alone=True).press("Clear these marks")
    assert "changed 15 scores" in office.b.open("/history").press("Undo: change 8").told
    assert "changed 15 scores" in office.b.press("Undo: change 7").told
    rows = office.b.text("#changes tbody")
    assert rows.count("undone") == 4 and 'applied "Right" for why, for 16 students' in rows


def test_redo_names_the_newer_change_that_still_counts(office):
    a = office.a.work(5).press("s", score=7).press("u")
    office.b.work(5).press("s", score=5)
    assert "Change 3 is newer" in a.open("/").press("y", status=409).anyway().told
    assert "is newer" not in a.open("/history").press("Undo: change 3").told
    assert office.score(5) == 7
