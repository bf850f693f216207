"""What people decide is appended, can be undone, and touches nothing else."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from commands import run_here
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.integrations.nbgrader import grades as nbgrader_grades
from guesskit.results.reasons import REASONS
from instructor.weeks import handed_in, table, work

pytestmark = pytest.mark.slow

PICTURE = b"\x89PNG\r\n\x1a\n"


def attempt(who, week, days_late=0):
    return f"Lab{week}_{who}_attempt_{handed_in(week, days_late):%Y-%m-%d-%H-%M-%S}_a.py"


@pytest.fixture
def two_weeks(desk):
    for week in (1, 2):
        desk.grade({attempt("ann", week): work(week, 4), attempt("bo", week): work(week, 2)})
    return desk


def test_a_score_for_one_week_leaves_anothers_file_waiting(desk):
    desk.grade({attempt("ann", 1): work(1, 4), attempt("bo", 1): work(1, 2)})
    desk.grade({attempt("ann", 2): PICTURE, attempt("bo", 2): work(2, 2)})
    desk.adjust("ann", stage="week1", score=7)
    assert (desk.scores(1)["ann"], desk.scores(2)["ann"]) == (7, "unread")


def test_accepting_asks_which_stage(desk):
    for week in (1, 2):
        desk.grade({f"sampleann_LATE_11_{week}_a.py": work(week, 4)})
    with pytest.raises(GuesskitError, match="--stage: week1, week2"):
        desk.adjust("11", accept=True)
    desk.adjust("11", stage="week2", late_days=1)
    assert [desk.scores(week)["sampleann"] for week in (1, 2)] == ["marked_late", 7.2]


def test_the_second_marker_is_told_and_both_are_kept(two_weeks):
    two_weeks.adjust("ann", stage="week1", score=3, by="First", why="Copied.")
    second = two_weeks.adjust("ann", stage="week1", score=5, by="Second")
    assert [(old.by, old.details["score"]) for old in second.replaced] == [("First", 3)]
    story = two_weeks.history("ann")
    assert all(word in story for word in ("First", "Copied.", "Second", "5 of 10"))
    two_weeks.undo(second)
    assert two_weeks.scores() == {"ann": 3, "bo": 4}


def test_markers_at_the_same_moment(two_weeks, results):
    def mark(score):
        return two_weeks.adjust("ann", stage="week1", score=score, by=f"Marker {score}")

    with ThreadPoolExecutor(6) as markers:
        stored = sorted(markers.map(mark, range(6)), key=lambda one: one.number)
    assert [[old.number for old in one.replaced] for one in stored] == [[], [1], [2], [3], [4], [5]]
    story, last = two_weeks.history("ann"), two_weeks.scores()["ann"]
    assert all(f"Marker {score}" in story for score in range(6))
    assert last not in [old.details["score"] for one in stored for old in one.replaced]


@pytest.mark.parametrize(
    ("wish", "after"),
    [
        ({"attempt": 1}, {"ann": 8, "bo": 4}),
        ({"withdraw": True}, {"bo": 4}),
        ({"withdraw": True, "attempt": 2}, {"ann": 8, "bo": 4}),
        ({"give_to": ("cy",)}, {"bo": 4, "cy": 9}),
        ({"give_to": ("cy",), "attempt": 2}, {"ann": 8, "bo": 4, "cy": 9}),
        ({"give_to": ("ann", "cy")}, {"ann": 9, "bo": 4, "cy": 9}),
    ],
)
def test_work_is_moved_and_moved_back(two_weeks, wish, after):
    again = {attempt("ann", 1, days_late=1): work(1, 5)}
    roster = table(["Username"], ["ann"], ["bo"], ["cy"])
    two_weeks.grade(again, roster)
    change = two_weeks.adjust("ann", stage="week1", **wish)
    assert two_weeks.scores() == after
    two_weeks.grade(again, roster, name="elsewhere.zip")
    assert (two_weeks.scores(1), two_weeks.scores(2)) == (after, {"ann": 8, "bo": 4})
    two_weeks.undo(change)
    assert two_weeks.scores() == {"ann": 9, "bo": 4}
    with pytest.raises(GuesskitError, match="already undone"):
        two_weeks.undo(change)


def test_new_work_after_a_manual_score_waits(two_weeks):
    two_weeks.adjust("ann", stage="week1", score=3)
    two_weeks.grade({attempt("ann", 1, days_late=1): work(1, 5)})
    assert two_weeks.scores()["ann"] == "changed"


def test_the_files_and_a_regrade_need_no_download(two_weeks):
    two_weeks.history("bo", files=two_weeks.folder / "bo")
    files = sorted((two_weeks.folder / "bo").rglob("*.py"))
    assert [file.read_text() for file in files] == [work(1, 2), work(2, 2)]
    two_weeks.set_course(harder=(1,))
    with pytest.raises(GuesskitError, match="regrade"):
        two_weeks.adjust("ann", stage="week1", score=3)
    with pytest.raises(GuesskitError, match="regrade"):
        nbgrader_grades.export(two_weeks.out, two_weeks.folder)
    assert two_weeks.regrade().report.score_changes == [
        "ann, week1: 8 becomes 6 (-2)",
        "bo, week1: 4 becomes 2 (-2)",
    ]


def test_the_manual_lists_every_reason(course):
    pages = [course.folder / "docs" / name for name in ("downloads.md", "hand-ins.md")]
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert [code for code in REASONS if f"`{code}`" not in manual] == []


def test_work_given_to_somebody_who_has_some_waits_and_a_swap_ends_well(two_weeks):
    two_weeks.adjust("bo", stage="week1", comment="For the sender.")
    two_weeks.adjust("bo", stage="week1", give_to=("ann",))
    assert two_weeks.scores() == {"ann": "copies_differ"}
    two_weeks.adjust("ann", stage="week1", give_to=("bo",))
    assert two_weeks.scores() == {"ann": 4, "bo": 8}
    assert "For the sender" not in two_weeks.history("ann")


def test_a_team_made_by_giving_work_is_marked_together_or_alone(two_weeks, capsys):
    def adjust(*words):
        run_here("adjust", "out", *words, "--no-reports", cwd=two_weeks.folder)
        return capsys.readouterr().out

    two_weeks.grade({attempt("ann", 3): work(3, 2), attempt("cy", 3): work(3, 2)})
    adjust("ann", "--stage", "week3", "--give-to", "ann", "--give-to", "bo")
    said = adjust("bo", "--stage", "week3", "--score", "5")
    assert "This does not change ann, who shared the work." in said
    assert two_weeks.scores(3) == {"ann": 4, "bo": 5, "cy": 4}
    stages = "--stage", "week2", "--stage", "week3"
    said = adjust("bo", *stages, "--score", "7", "--comment", "Well shared.", "--team")
    assert "ann, week3: 7 of 10" in said and "does not change" not in said
    assert two_weeks.scores(3) == {"ann": 7, "bo": 7, "cy": 4}
    assert two_weeks.scores(2) == {"ann": 8, "bo": 7}
    assert "Well shared." in two_weeks.history("ann")


def test_more_work_from_one_who_shared_theirs_waits(two_weeks):
    two_weeks.grade({attempt("ann", 3): work(3, 2)})
    two_weeks.adjust("ann", stage="week3", give_to=("ann", "bo"))
    two_weeks.grade({attempt("ann", 3, days_late=1): work(3, 5)})
    assert two_weeks.scores(3) == {"ann": "given_before", "bo": 4}


def test_withdrawn_work_keeps_its_number_and_counts_if_it_is_handed_in_again(two_weeks):
    two_weeks.grade({attempt("bo", 1, days_late=1): work(1, 5)})
    two_weeks.adjust("bo", stage="week1", attempt=1, withdraw=True)
    assert "Attempt 1 (taken out)" in two_weeks.history("bo")
    with pytest.raises(GuesskitError, match="no attempt 1"):
        two_weeks.adjust("bo", stage="week1", attempt=1, withdraw=True)
    two_weeks.grade({attempt("bo", 1, days_late=2): work(1, 2)})
    assert two_weeks.scores()["bo"] == 3.2


def edit_course(desk, old, new):
    path = desk.course.folder / "course.yaml"
    path.write_text(re.sub(old, new, path.read_text(), flags=re.DOTALL))
    desk.course = load_course(path.parent)


def test_a_score_above_the_new_maximum_cannot_be_accepted(two_weeks):
    two_weeks.adjust("ann", stage="week1", score=9)
    edit_course(two_weeks, "lab_1, points: 10", "lab_1, points: 5")
    two_weeks.regrade()
    two_weeks.adjust("ann", stage="week1", accept=True)
    assert two_weeks.scores() == {"ann": "over_maximum", "bo": 2}


def test_a_renamed_stage_is_refused_and_a_deleted_one_leaves_nothing_waiting(two_weeks):
    two_weeks.adjust("ann", stage="week1", score=9)
    for old in ("assignments/week1", "reference_solution/week1.py"):
        path = two_weeks.course.folder / old
        path.rename(path.with_stem("first"))
    edit_course(two_weeks, "name: week1", "name: first")
    with pytest.raises(GuesskitError, match="`first` as `week1`"):
        two_weeks.regrade()
    edit_course(two_weeks, "  - name: first.*?(?=  - name: week2)", "")
    assert [result.score for result in two_weeks.regrade().report.results] == [8, 4]
