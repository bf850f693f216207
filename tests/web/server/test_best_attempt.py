"""With `counts: best`, the attempt with the highest score after its late penalty counts."""

import pytest

from course_kit import notebook
from guesskit._util.errors import GuesskitError
from instructor import weeks
from web.server.term import BEST, HELD, LAST

pytestmark = pytest.mark.slow

FREE = BEST.replace("percent_per_day: 10", "percent_per_day: 10, free_days: 2")


def test_the_highest_score_after_the_penalty_counts(open_term):
    term = open_term(BEST)
    attempts = {
        "ana": [(5, 0), (2, 0)],
        "bo": [(4, 0), (5, 1)],  # 10 less 10% beats 8.
        "cy": [(4, 0), (5, 3)],  # 10 less 30% does not.
        "di": [(5, 0), (1, 0), (5, 2)],  # The same work again is no later.
        "ed": [(4, 0), (5, 2)],  # It is a tie, which the one that is on time wins.
    }
    for student, own in attempts.items():
        for level, days in own:
            term.hand_in(student, level, days)
    assert set(term.points().values()) == {"not_run"}
    term.regrade()
    assert term.points() == {"ana": 10, "bo": 9, "cy": 8, "di": 10, "ed": 8}
    assert "Attempt 1 (counts)" in term.history("ed")
    assert "The best attempt counts" in term.history("ed")

    term.adjust("ana", attempt=2)
    term.adjust("bo", attempt=2, withdraw=True)
    assert (term.points()["ana"], term.points()["bo"]) == (4, 8)
    term.hand_in("ana", 3)
    term.regrade()
    assert term.points()["ana"] == "newer_attempt"
    # The waiver makes other work count than it was given for, so it is asked for once more.
    term.adjust("cy", late_days=0)
    assert "changed" in term.points()["cy"]
    term.adjust("cy", late_days=0)
    assert term.points()["cy"] == 10


def test_parts_of_different_attempts_are_not_mixed(open_term):
    term = open_term(BEST)
    for student, own in {
        "ana": [{3: 5, 4: 1}, {3: 2, 4: 5}],
        "bo": [{3: 5, 4: 1}, {4: 4}],  # A part that is lacking is the one handed in before.
        "cy": [{3: 5}, {3: 1, 4: 2}],
    }.items():
        for levels in own:
            term.hand_in(student, levels)
    term.hand_in("di", {3: 5, 4: 4})
    term.hand_in("di", {4: 5}, days_late=2)  # The penalty would be taken from both parts.
    term.regrade()
    term.release("pair")
    assert term.released("pair") == {"ana": 14, "bo": 18, "cy": 10, "di": 18}
    term.adjust("ana", stage="week3", attempt=1)
    assert term.released("pair")["ana"] == 12
    term.adjust("ana", stage="week4", attempt=2)
    assert term.released("pair")["ana"] == 20


def test_free_days_go_only_to_an_attempt_that_gains_by_them(open_term):
    term = open_term(FREE)
    for student, late_level in {"ana": 5, "bo": 3}.items():
        term.hand_in(student, 4)
        term.hand_in(student, late_level, days_late=2)
        term.hand_in(student, 4, week=2)
        term.hand_in(student, 5, days_late=3, week=2)
    term.send("cy", {"week1.py": HELD}, "week1", weeks.handed_in(1))
    term.hand_in("cy", 4, days_late=2)
    term.hand_in("cy", 5, days_late=1, week=2)
    term.regrade()
    assert term.points(1) == {"ana": 10, "bo": 8, "cy": "may_be_better"}
    assert term.points(2) == {"ana": 8, "bo": 9, "cy": "free_days"}
    term.adjust("cy", stage="week1", accept=True)
    assert (term.points(1)["cy"], term.points(2)["cy"]) == (8, 9)


def test_free_days_left_tell_nothing_of_the_best_attempt_before_the_release(open_term):
    term = open_term(FREE)
    for student, late_level in {"ana": 5, "bo": 3}.items():
        term.hand_in(student, 4)
        term.hand_in(student, late_level, days_late=1)
    term.regrade()
    assert [term.free_days(student) for student in ("ana", "bo", "cy")] == [1, 1, 2]
    term.release()
    assert [term.free_days(student) for student in ("ana", "bo", "cy")] == [1, 2, 2]


def test_an_attempt_that_may_be_better_holds_the_score(open_term):
    term = open_term(BEST)
    for student, level in {"ana": 4, "bo": 5}.items():
        term.send(student, {"week1.py": HELD}, "week1", weeks.handed_in(1))
        term.hand_in(student, level)
    for student in ("cy", "di"):
        term.hand_in(student, 3)
        term.hand_in(student, 5)
    term.regrade()
    term.adjust("cy", exercise="lab_1", score=2)  # A deduction must not make attempt 1 count.
    term.adjust("di", exercise="lab_1", score=7)
    assert term.points() == {"ana": "may_be_better", "bo": 10, "cy": "may_be_better", "di": 7}
    assert "Count attempt 1 instead" in term.school.marker.work("ana", "week1").text()

    term.adjust("cy", accept=True)
    term.hand_in("di", 1)
    assert (term.points()["cy"], term.points()["di"]) == (2, "not_run")
    term.regrade()
    assert term.points()["di"] == 7  # The mark stays, because the same work still counts.


def test_the_written_answer_of_the_best_attempt_is_marked(open_term):
    term = open_term(BEST)
    attempts = {
        "ana": [(5, "A draft.", 0), (5, "It is so.", 0)],  # The old wording may be the better.
        "bo": [(5, "A draft.", 0), (4, "It is so.", 0)],
        "cy": [(5, "It is so.", 0), (4, "It is so.", 0)],
        "di": [(5, "It is so.", 0), (5, "", 0)],
        "ed": [(5, "A draft.", 0), (5, "It is so.", 1)],
    }
    for student, own in attempts.items():
        for level, answer, days in own:
            term.send(student, term.essay(level, answer), "week5", weeks.handed_in(5, days))
    term.regrade()
    answers = {r.student: r.exercises[-1].answer for r in term.school.results().values()}
    assert [student for student in attempts if answers[student] == "A draft."] == ["bo", "ed"]
    for student in attempts:
        term.adjust(student, exercise="why", score=2)
    held = dict.fromkeys(["ana", "bo", "ed"], "may_be_better")
    assert term.points(5) == {"cy": 12, "di": 12} | held
    term.adjust("bo", exercise="why", score=3)  # The other attempt can now earn no more.
    term.adjust("ed", attempt=2)
    term.adjust("ed", exercise="why", score=5)
    assert (term.points(5)["bo"], term.points(5)["ed"]) == (13, 13.5)


def test_a_change_of_the_rule_waits_for_a_regrade_that_lists_it(open_term):
    term = open_term(LAST)
    term.hand_in("ana", 5)
    term.hand_in("ana", 2)
    term.hand_in("bo", 3)
    term.run_workers()
    term.release()
    assert term.released() == {"ana": 4, "bo": 6}
    for settings, score in [(BEST, 10), (LAST, 4)]:
        term.set_course(settings)
        assert term.released() == {"ana": "held", "bo": 6}
        with pytest.raises(GuesskitError, match="the rule for attempts"):
            term.points()
        assert len(term.regrade().report.score_changes) == 1
        assert term.released() == {"ana": score, "bo": 6}


def test_a_part_imports_the_other_part_of_its_own_attempt(open_term):
    term, time = open_term(BEST), weeks.handed_in(3)
    importer = {"week4.ipynb": notebook("%run week3.ipynb", weeks.work(4, "lab_3()"))}
    term.send("ana", importer, "pair", time)
    for level in (4, 2):
        term.send("ana", {"week3.ipynb": notebook(weeks.work(3, level))}, "pair", time)
    term.regrade()
    assert (term.points(3), term.points(4)) == ({"ana": 8}, {"ana": 8})
