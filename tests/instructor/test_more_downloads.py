"""A folder of results that lasts a term: several downloads, and a course that changes."""

from datetime import timedelta

import pytest

from commands import adjust
from grader_kit import edited
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.grade_class import grade
from instructor.made_up import (
    ON_TIME,
    Notebooks,
    entry_name,
    filled_in,
    gradebook,
    people,
    write_folder,
    zipped,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

ANA, BO, CY = people(3)


def download(path, work, system="canvas", **attempt):
    files = {entry_name(system, who, "a.ipynb", **attempt): data for who, data in work.items()}
    path.write_bytes(zipped(files))
    return path


def scores(run, stage="warmer_colder"):
    """Return the scores in the students' order, with None for one that is held."""
    own = [result for result in run.report.results if result.stage == stage]
    return [None if result.provisional else result.score for result in own]


def edit(folder, old, new):
    path = folder / "course.yaml"
    path.write_text(edited(path.read_text(encoding="utf-8"), (old, new)), encoding="utf-8")


@pytest.fixture(scope="module")
def works(course, notebooks):
    """Return files by the score that they earn. The one that earns 2 is for the second stage."""
    shapes = Notebooks(course, "shapes").file(["apply_penalty"])
    return {4: notebooks.file(["get_hint"]), 3: notebooks.file(["narrow"]), 2: shapes}


@pytest.mark.parametrize("second_name", ["week-1.zip", "week-2.zip"])
def test_the_next_week_leaves_this_one_alone(course, works, tmp_path, second_name):
    out, first = tmp_path / "out", {ANA: works[4], BO: works[4], CY: works[4]}
    grade(course, download(tmp_path / "week-1.zip", first), out)
    wrong_file = {ANA: works[2], BO: works[2], CY: works[3]}
    for _ in range(2):
        run = grade(course, download(tmp_path / second_name, wrong_file, serial=2), out)
        assert (scores(run), scores(run, "shapes"), run.report.score_changes) == (
            [4, 4, 4],
            [2, 2],
            [],
        )
        assert run.report.results[-1].review == [
            "Another copy came with `shapes`, and does not count."
        ]


def test_work_that_only_came_with_the_next_week_waits(course, works, tmp_path):
    grade(course, download(tmp_path / "1.zip", {ANA: works[4]}), tmp_path / "out")
    second = {ANA: works[2], BO: works[2], CY: works[3]}
    assert scores(grade(course, download(tmp_path / "2.zip", second), tmp_path / "out")) == [
        4,
        None,
    ]


@pytest.mark.parametrize("system", ["canvas", "blackboard", "d2l"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_later_attempt_counts_whichever_is_graded_last(course, works, tmp_path, system, order):
    later = {"serial": 2, "time": ON_TIME + timedelta(hours=1)}
    old = download(tmp_path / "old.zip", {ANA: works[4]}, system)
    new = download(tmp_path / "new.zip", {ANA: works[3]}, system, **later)
    runs = [grade(course, path, tmp_path / "out") for path in (old, new)[::order]]
    assert scores(runs[-1]) == [3]
    assert [line.rpartition(": ")[2] for line in runs[-1].report.score_changes] == [
        "4 becomes 3 (-1)"
    ][: order + 1]


def test_handing_the_same_code_in_again_makes_it_no_later(course, works, tmp_path):
    grade(course, download(tmp_path / "1.zip", {ANA: works[4]}), tmp_path / "out")
    again = download(tmp_path / "2.zip", {ANA: works[4]}, serial=2, late=True)
    assert grade(course, again, tmp_path / "out").report.results[0].review == []


def test_copies_from_two_downloads_in_no_order_go_to_a_person(course, works, tmp_path):
    grade(course, download(tmp_path / "1.zip", {ANA: works[4]}, "moodle"), tmp_path / "out")
    run = grade(course, download(tmp_path / "2.zip", {ANA: works[3]}, "moodle"), tmp_path / "out")
    [result] = run.report.results
    assert "in 1.zip scores 4" in result.review[0] and "in 2.zip scores 3" in result.review[0]
    assert run.report.score_changes[0].endswith("4 now waits for a person")
    [settled] = adjust(tmp_path / "out", "1001", Adjustment(accept=True)).results
    assert (settled.score, settled.provisional) == (4, False)


def test_a_path_that_now_holds_only_the_late_work_drops_nobody(course, works, tmp_path):
    path, out = tmp_path / "submissions.zip", tmp_path / "out"
    grade(course, download(path, {ANA: works[4], BO: works[4]}), out)
    assert scores(grade(course, download(path, {CY: works[3]}), out)) == [4, 4, 3]


def test_a_student_who_is_no_longer_in_the_download_stays_until_withdrawn(course, works, tmp_path):
    path, out = tmp_path / "submissions.zip", tmp_path / "out"
    grade(course, download(path, {ANA: works[4], BO: works[3]}), out)
    run = grade(course, download(path, {ANA: works[4]}), out)
    assert scores(run) == [4, 3] and "(1002). To take it out" in run.report.notes[0]
    assert adjust(out, "1002", Adjustment(withdraw=True)).results == []
    assert scores(grade(course, path, out)) == [4]


def test_a_folder_keeps_its_course(course, course_copy, works, guesskit, results, tmp_path):
    edit(course_copy, "get_hint, points: 4", "get_hint, points: 9")
    command = "grade", download(tmp_path / "a.zip", {ANA: works[4]}), "--out", tmp_path / "out"
    guesskit(*command, cwd=course_copy)
    assert f"({course_copy})" in guesskit(*command, cwd=tmp_path)
    assert "Say which to use" in guesskit(*command, cwd=course.folder, code=2)
    assert results(tmp_path / "out")["1001"]["score"] == 9
    assert "9 becomes 4" in guesskit(*command, "--course", course.folder)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("get_hint, points: 4", "get_hint, points: 3", "points of `warmer_colder` have changed"),
        ("seed:", "late: {percent_per_day: 5}\nseed:", "moves a final score"),
    ],
)
def test_no_export_of_scores_that_the_course_has_outdated(
    course_copy, works, tmp_path, old, new, words
):
    path, out = download(tmp_path / "a.zip", {ANA: works[3]}, late=True), tmp_path / "out"
    book = write_folder(tmp_path, {"book.csv": gradebook("canvas", [ANA])}) / "book.csv"
    grade(load_course(course_copy), path, out)
    edit(course_copy, old, new)
    with pytest.raises(GuesskitError, match=words):
        export_grades("Canvas", out, book, column="Games", scale=False)
    with pytest.raises(GuesskitError, match=words):
        adjust(out, "1001", Adjustment(comment="Good."))
    grade(load_course(course_copy), path, out)
    adjust(out, "1001", Adjustment(late_days=0))
    data = export_grades("Canvas", out, book, column="Games", scale=False)[1].data
    assert filled_in("canvas", data, [ANA]) == {ANA: "3"}


def test_a_notebook_with_other_rules_waits_if_it_lost_points(course_copy, notebooks, tmp_path):
    edit(course_copy, "highest: 100", "highest: 50")
    course = load_course(course_copy)
    work = {ANA: notebooks.file(), BO: Notebooks(course).file(["get_hint"])}
    run = grade(course, download(tmp_path / "a.zip", work), tmp_path / "out")
    assert scores(run) == [None, 4]
    assert "`HIGHEST = 100` where the course has `50`" in run.report.results[0].review[0]


def test_the_export_names_a_zero_for_an_untouched_starter(course, notebooks, tmp_path):
    grade(course, download(tmp_path / "a.zip", {ANA: notebooks.file([])}), tmp_path / "out")
    book = write_folder(tmp_path, {"book.csv": gradebook("canvas", [ANA])}) / "book.csv"
    [line] = export_grades("Canvas", tmp_path / "out", book, column="Games")[1].flagged
    assert "(1001): 0. Only an untouched starter" in line
