"""An assignment with several parts, for made-up students: lateness, changes, totals and feedback.

The weeks 1 to 3 of the course in `weeks` are the parts of `ps1`, and week 4 stands alone.
"""

import csv
import json
import re
import zipfile
from datetime import timedelta

import pytest

from commands import adjust
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.course.pack import settings_json
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from instructor import weeks
from instructor.weeks import canvas_book, cells, handed_in, saved, work, worksheet

pytestmark = pytest.mark.slow

PARTS = "stages: [week1, week2, week3]"
DUE = f"{weeks.due(1):%Y-%m-%d %H:%M}"
PS1 = f"assignments:\n  - {{name: ps1, title: Set one, {PARTS}, due: {DUE}}}\n"
FREE = "late: {percent_per_day: 10, free_days: 2}\n"
BOOK = canvas_book([["Ann Sample", 11, "ann"], ["Bo Example", 12, "bo"]], maximum=30)


def set_course(desk, settings, due=""):
    """Give the first three weeks this deadline, or none of their own."""
    desk.set_course("")
    path = desk.course.folder / "course.yaml"
    line = f"    due: {due}\n" if due else ""
    text = re.sub(r"(?m)^    due: .*\n", line, path.read_text(), count=3)
    path.write_text(text.replace("stages:", f"{settings}stages:"))
    desk.course = load_course(path.parent)


def hand_in(desk, name="collected.zip", **students):
    """Grade what `nbgrader collect` gives. Each student has levels by week, and days late."""
    files = {}
    for student, (levels, days) in students.items():
        folder = f"submitted/{student}/{'lab' if 4 in levels else 'ps1'}"
        files |= {f"{folder}/week{w}.py": work(w, level) for w, level in levels.items()}
        files[f"{folder}/timestamp.txt"] = f"{handed_in(4 if 4 in levels else 1, days)} UTC"
    return desk.grade(files, name=name)


def grades(desk, column="ps1"):
    return {name: row.cells[column] for name, row in desk.term().items()}


def upload(desk, book=BOOK, system="Canvas", **options):
    return export_grades(system, desk.out, saved(desk.folder / "book.csv", book), **options)[1]


def zipped(returned):
    with zipfile.ZipFile(returned.path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


RIGHT = {1: 5, 2: 5, 3: 5}


@pytest.fixture
def ps1(desk):
    set_course(desk, weeks.LATE + PS1)
    return desk


@pytest.mark.parametrize(
    ("settings", "due", "message"),
    [
        (PS1.replace("week3", "week33"), "", "no stage `week33`. Did you mean `week3`"),
        (PS1 + "  - {name: ps2, stages: [week3]}\n", "", "`week3` is already a part of `ps1`"),
        (PS1 + "  - {name: ps1, stages: [week4]}\n", "", "assignment `ps1` is listed twice"),
        (PS1.replace("ps1", "week1"), "", "a stage is called `week1` too"),
        (PS1, "2026-01-01", "`week1` is a part of `ps1`, which has one deadline"),
        (PS1, f"{DUE}\n    weight: 2", "which has one weight"),
        (PS1 + "extensions: [{student: a, due: 2026-10-01}]\n", "", "`stage` or `assignment`"),
        (PS1 + "extensions: [{student: a, assignment: ps, due: 2026-10-01}]\n", "", "mean `ps1`"),
    ],
)
def test_a_bad_assignment_is_refused_with_its_line(desk, settings, due, message):
    with pytest.raises(GuesskitError, match=rf"course.yaml, line \d+: .*{message}"):
        set_course(desk, settings, due)


def test_a_deadline_needs_a_zone_and_stays_out_of_the_pack(ps1):
    assert "2026" not in settings_json(ps1.course)
    path = ps1.course.folder / "course.yaml"
    text = re.sub(r"timezone: UTC\n|    due: .*\n", "", path.read_text())
    path.write_text(text)
    with pytest.raises(GuesskitError, match=r"line 5: the deadline .* has no time zone"):
        load_course(path.parent)


def test_it_has_one_column_and_a_missing_part_counts_nothing(ps1):
    hand_in(ps1, ann=(RIGHT, 1), bo=({1: 5, 3: 2}, 0))
    filled = upload(ps1)
    assert cells(filled) == ["27", "14"] and "week2" in filled.partial[0]
    assert cells(upload(ps1, stages=["week1"], scale=False)) == ["9", "10"]
    header, *rows = csv.reader((ps1.out / "term.csv").read_text().splitlines())
    assert header[2:5] == ["ps1", "week4", "total"]
    assert [row[2:5] for row in rows] == [["27", "held", ""], ["14", "held", ""]]
    data = json.loads((ps1.out / "results.json").read_text())
    assert data["assignments"] == {"ps1": ["week1", "week2", "week3"], "week4": ["week4"]}
    assert data["term"][0]["assignments"] == {"ps1": 27, "week4": "held"}


def test_it_is_as_late_as_its_latest_part(ps1):
    hand_in(ps1, ann=({1: 5, 2: 5, 3: 1}, 0), bo=(RIGHT, 0))
    run = hand_in(ps1, ann=(RIGHT, 2), bo=(RIGHT, 2))
    assert grades(ps1) == {"ann": 24, "bo": 30}
    assert "ann, week1: 10 becomes 8 (-2)" in run.report.score_changes
    with pytest.raises(GuesskitError, match="Each part numbers its own attempts"):
        ps1.adjust("ann", stage="ps1", attempt=1)
    ps1.adjust("ann", stage="week3", attempt=1)
    assert grades(ps1)["ann"] == 22


def test_parts_may_come_in_different_downloads(ps1):
    hand_in(ps1, "first.zip", ann=({1: 5}, 0), bo=({1: 5}, 0))
    with pytest.raises(GuesskitError, match="Nobody has work for `week2`"):
        upload(ps1)
    hand_in(ps1, "second.zip", ann=({2: 5, 3: 5}, 1), bo=({2: 5, 3: 5}, 0))
    assert cells(upload(ps1)) == ["27", "30"]


def test_the_parts_penalties_add_up_to_one_penalty(desk):
    set_course(desk, "late: {percent_per_day: 3.34}\n" + PS1)
    hand_in(desk, ann=(RIGHT, 1))
    assert grades(desk) == {"ann": 29}


@pytest.mark.parametrize("named", ["assignment: ps1", "stage: ps1", "stage: week2"])
def test_an_extension_covers_every_part(desk, named):
    extension = f"extensions: [{{student: ann, {named}, due: {handed_in(1, 3)}}}]\n"
    set_course(desk, weeks.LATE + PS1 + extension)
    hand_in(desk, ann=(RIGHT, 2), bo=(RIGHT, 2))
    assert grades(desk) == {"ann": 30, "bo": 24}


def moodle(desk, levels, **row):
    files = {
        f"Ann Sample_7_assignsubmission_file/week{w}.py": work(w, n) for w, n in levels.items()
    }
    sheet = worksheet([{"id": 7, "name": "Ann Sample", **row}], maximum=30)
    desk.grade(files, sheet)
    return sheet


def test_moodles_extension_covers_a_part_from_another_download(ps1):
    moodle(ps1, {1: 5}, time=handed_in(1, 1))
    until = weeks.moodle_time(weeks.due(1) + timedelta(days=5))
    status = f"Submitted for grading - Extension granted until: {until}"
    sheet = moodle(ps1, {2: 5, 3: 4}, time=handed_in(1, 2), status=status)
    sheet = sheet.replace("(grade)", "(grade),Feedback comments")
    filled = upload(ps1, sheet, "Moodle")
    assert cells(filled) == ["28"]
    assert re.search("Set one: 28 of 30.*Week 1: 10 of 10.*Week 3: 8 of 10", filled.data.decode())
    ((name, page),) = zipped(*export_feedback(ps1.out)).items()
    assert name == "Ann Sample_7_assignsubmission_file/feedback.html"
    assert all(text in page for text in ("Set one", "Week 1", "Week 2", "Week 3"))


@pytest.mark.parametrize(("settings", "due"), [(PS1, ""), ("", DUE)])
def test_one_deadline_spends_free_days_once(desk, settings, due):
    set_course(desk, FREE + settings, due)
    hand_in(desk, ann=(RIGHT, 1), bo=(RIGHT, 3))
    hand_in(desk, ann=({4: 5}, 2), bo=({4: 5}, 1))
    found = {name: (list(row.cells.values()), row.free_days) for name, row in desk.term().items()}
    if settings:
        assert found == {"ann": ([30, 9], 2), "bo": ([27, 9], 2)}
    else:
        assert found == {"ann": ([10, 10, 10, 9], 2), "bo": ([9, 9, 9, 9], 2)}


def test_stages_that_only_share_a_deadline_are_each_as_late_as_themselves(desk):
    set_course(desk, weeks.LATE, DUE)
    hand_in(desk, ann=({1: 5, 2: 5, 3: 1}, 0))
    hand_in(desk, ann=(RIGHT, 1))
    assert list(desk.term()["ann"].cells.values()) == [10, 10, 9, "held"]
    with pytest.raises(GuesskitError, match="Choose with --stage"):
        upload(desk)


def test_only_regrade_moves_a_score_that_an_earlier_release_reported(desk):
    set_course(desk, FREE, DUE)
    hand_in(desk, ann=(RIGHT, 1))
    with open_folder(desk.out) as book:  # That release spent a free day on each stage.
        book.set_meta("deadlines", "as it wrote them")
        book.set_meta("separate_free_days", True)
        book.db.execute("UPDATE reported SET score = 9 WHERE stage = 'week3'")
    assert "week3: 9 of 10" in desk.history("ann") and desk.scores(3) == {"ann": 9}
    assert cells(upload(desk, stages=["week3"], scale=False)) == ["9", ""]
    assert desk.regrade().report.score_changes == ["ann, week3: 9 becomes 10 (+1)"]
    assert desk.scores(3) == {"ann": 10}


def test_stages_can_be_grouped_after_they_were_graded(desk):
    set_course(desk, weeks.LATE, DUE)
    hand_in(desk, ann=({1: 5, 2: 5, 3: 1}, 0))
    hand_in(desk, ann=(RIGHT, 1))
    set_course(desk, weeks.LATE + PS1)
    for command in (lambda: rewrite_reports(desk.out), lambda: upload(desk)):
        with pytest.raises(GuesskitError, match="guesskit regrade"):
            command()
    assert "guesskit regrade" in desk.history("ann")
    assert len(desk.regrade().report.score_changes) == 2 and grades(desk) == {"ann": 27}


def test_a_new_extension_needs_a_regrade_only_if_it_moves_a_score(ps1):
    hand_in(ps1, ann=(RIGHT, 1), bo=(RIGHT, 0))
    extension = "extensions: [{student: bo, assignment: ps1, due: 2026-12-01}]\n"
    set_course(ps1, weeks.LATE + PS1 + extension)
    assert cells(upload(ps1)) == ["27", "30"]
    set_course(ps1, weeks.LATE + PS1 + extension.replace("bo", "ann"))
    with pytest.raises(GuesskitError, match="moves a final score"):
        upload(ps1)


def canvas(desk, late=(), levels=RIGHT):
    """Grade Ann's work from Canvas, which marks the `late` weeks but gives no times."""
    names = {w: f"sampleann_{'LATE_' if w in late else ''}11_{w}_week{w}.py" for w in levels}
    desk.grade({names[week]: work(week, level) for week, level in levels.items()})
    return names


def test_a_part_that_may_be_late_holds_the_others_until_it_is_settled(ps1):
    canvas(ps1, late=[2])
    assert [ps1.scores(week)["sampleann"] for week in (1, 2)] == ["part_may_be_late", "marked_late"]
    assert cells(upload(ps1)) == ["", ""]
    with pytest.raises(GuesskitError, match="no feedback"):
        export_feedback(ps1.out)
    stored = ps1.adjust("11", stage="week2", late_days=2)
    assert cells(upload(ps1)) == ["24", ""]
    assert stored.totals[0].endswith("ps1: 24 of 30 points")


def test_a_part_that_comes_after_a_waiver_is_held(ps1):
    hand_in(ps1, ann=({1: 5, 2: 5}, 1), bo=(RIGHT, 0))
    ps1.adjust("ann", late_days=0)
    assert grades(ps1)["ann"] == 20
    hand_in(ps1, ann=(RIGHT, 5))
    assert [ps1.scores(w)["ann"] for w in (1, 3)] == [
        "part_may_be_late",
        "late_days_outdated changed",
    ]
    ps1.adjust("ann", accept=True)
    assert ps1.scores(3)["ann"] == "late_days_outdated"
    ps1.adjust("ann", late_days=0)
    assert grades(ps1)["ann"] == 30


def test_a_late_part_that_cannot_be_read_holds_the_others_and_then_makes_them_late(ps1):
    hand_in(ps1, ann=({1: 5, 2: 5}, 0), bo=(RIGHT, 0))
    folder = "submitted/ann/ps1"
    files = {f"{folder}/week3.ipynb": "\0\0", f"{folder}/timestamp.txt": f"{handed_in(1, 1)} UTC"}
    ps1.grade(files, name="late.zip")
    assert ps1.scores(1)["ann"] == "part_may_be_late" and grades(ps1)["ann"] == "held"
    ps1.adjust("ann", stage="week3", score=5)
    assert grades(ps1)["ann"] == 23


@pytest.mark.parametrize(
    ("wish", "grade"),
    [
        ({"late_days": 0}, 26),
        ({"stage": "week1", "late_days": 3}, 18.2),
        ({"score": 20}, 20),
        ({"stage": "ps1", "score": 10, "comment": "Seen."}, 10),
        ({"stage": "week3", "score": 10}, 28),
        ({"stage": "ps1", "exercise": "lab_3", "score": 10}, 27),
        ({"stage": "ps1", "excuse": True}, "excused"),
        ({"stage": "week3", "excuse": True}, 27),
        ({"withdraw": True}, None),
        ({"stage": "week1", "withdraw": True}, 14.4),
    ],
)
def test_a_change_is_to_the_assignment_or_to_one_part_and_can_be_undone(ps1, wish, grade):
    hand_in(ps1, ann=({1: 5, 2: 5, 3: 3}, 1), bo=(RIGHT, 0))
    ps1.adjust("ann", **wish)
    assert grades(ps1).get("ann") == grade
    ps1.adjust("ann", stage="ps1", undo=True)
    assert grades(ps1)["ann"] == 23.4


def test_a_score_has_the_assignments_limit_and_a_comment_is_said_once(ps1):
    hand_in(ps1, ann=({2: 5, 3: 5}, 0))
    with pytest.raises(GuesskitError, match="`ps1` is from 0 to 30"):
        ps1.adjust("ann", score=31)
    ps1.adjust("ann", comment="First words.")
    hand_in(ps1, ann=(RIGHT, 0))
    ps1.adjust("ann", comment="Second words.")
    page = (ps1.out / "feedback/ann.html").read_text()
    assert (page.count("First words."), page.count("Second words.")) == (0, 1)


def test_all_parts_are_given_to_another_student(ps1):
    hand_in(ps1, ann=({1: 5, 3: 5}, 0))
    hand_in(ps1, bo=({4: 5}, 0), ann=({4: 5}, 0))
    ps1.adjust("ann", stage="ps1", give_to=("bo",))
    assert grades(ps1) == {"ann": "held", "bo": "held"}  # Nobody has the second part yet.
    hand_in(ps1, cy=(RIGHT, 0))
    assert grades(ps1) == {"ann": "missing", "bo": 20, "cy": 30}


def test_every_repeated_stage_is_used(ps1, guesskit):
    hand_in(ps1, ann=(RIGHT, 1))
    hand_in(ps1, ann=({4: 5}, 1))
    both = ["--stage", "ps1", "--stage", "week4"]
    guesskit("adjust", ps1.out, "ann", *both, "--late-days", "0")
    assert list(ps1.term()["ann"].cells.values()) == [30, 10]
    story = guesskit("history", ps1.out, "ann", *both)
    assert "ps1, with all its parts: 30 of 30 points" in story and "week4: 10 of 10" in story
    assert "week4" not in ps1.history("ann", names=["ps1"])
    zips = map(zipped, export_feedback(ps1.out, ["ps1", "week4"]))
    found = [sorted(name for name in one if name.endswith(".html")) for one in zips]
    pages = [f"feedback/ann/ps1/week{week}.html" for week in (1, 2, 3)]
    assert found == [pages, ["feedback/ann/lab/week4.html"]]
    adjust(ps1.out, "ann", Adjustment(score=1), stages=["week1", "week2"])
    assert cells(upload(ps1, stages=["ps1", "week4"], scale=False)) == ["22", ""]


def test_weights_and_the_dropped_grade_go_by_assignment(desk):
    weighted = PS1.replace("title", "weight: 90, title")
    for settings, totals in [
        ("", [75, 75]),
        ("term: {drop_lowest: 1}\n", [100, 100]),
        (None, [70, 90]),
    ]:
        set_course(desk, weighted if settings is None else PS1 + settings)
        hand_in(desk, ann=({1: 5, 2: 5}, 0), bo=(RIGHT, 0))
        hand_in(desk, ann=({4: 5}, 0))
        assert [row.total.score for row in desk.term().values()] == totals


def test_canvas_gets_all_the_feedback_in_one_of_the_students_files(ps1):
    names = canvas(ps1, levels={1: 5, 2: 3, 3: 5})
    [returned] = export_feedback(ps1.out)
    ((name, text),) = zipped(returned).items()
    assert (returned.path.name, name) == ("ps1-feedback.zip", names[1])
    assert "# Set one: 26 of 30 points" in text and "# Week 2: 6 of 10 points" in text
    assert text.endswith(work(1, 5))
