"""Grade and export the files in `moodle/`, which Moodle 4.4 wrote for a made-up class."""

import csv
import io
import shutil
import zipfile
from pathlib import Path

import pytest

from commands import adjust
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor import result_cache
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.grade_class import grade
from guesskit.reports.terminal.summaries import export_lines
from instructor.conftest import preload_workers
from instructor.weeks import remembering_grade_jobs

pytestmark = pytest.mark.slow

FILES, ROOT = Path(__file__).with_name("moodle"), Path(__file__).parents[2]
# Łukasz left a draft, and Max handed in nothing.
RIGHT = {"zoe": 20, "jose": 18.4, "mary": 17, "obrien": 16, "sam1": 18, "sam2": 14.2, "hoa": 18.2}
RIGHT |= {"li": 18, "omar": 9.5, "blank": 0}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Return a function that gives a new copy of the results for a download and a worksheet."""
    folder = tmp_path_factory.mktemp("moodle")
    for name in ("assignments", "reference_solution"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    line, text = "    notebook: 01_warmer_colder.ipynb\n", (ROOT / "course.yaml").read_text("utf-8")
    text = text.replace(line, f"{line}    due: 2026-12-20 23:59\n")
    policy = "timezone: America/New_York\nlate: {percent_per_day: 10}\n"
    (folder / "course.yaml").write_text(f"{text}\n{policy}", "utf-8")
    course = load_course(folder)

    def results(download, sheet):
        if not (out := folder / f"{download} {sheet}").exists():
            grade(course, FILES / f"{download}.zip", out, roster=FILES / f"{sheet}.csv", workers=1)
        return Path(shutil.copytree(out, tmp_path_factory.mktemp("copy") / "out"))

    with pytest.MonkeyPatch.context() as patch:
        preload_workers(patch)
        patch.setattr(result_cache, "grade_jobs", remembering_grade_jobs())
        yield results


def export(out, sheet, **options):
    return export_grades("Moodle", out, FILES / f"{sheet}.csv", **options)[1]


def column(filled, heading="Grade"):
    """Return a column of an upload, by the start of each email address or else by participant."""
    rows = csv.DictReader(io.StringIO(filled.data.decode("utf-8-sig")))
    return {
        row.get("Email address", row["Identifier"]).partition("@")[0]: row[heading] for row in rows
    }


def grades(filled):
    return {who: float(cell) for who, cell in column(filled).items()}


@pytest.mark.parametrize(
    ("download", "sheet", "right"),
    [
        ("solo-folders", "solo-worksheet", RIGHT),
        ("solo-flat", "solo-worksheet", RIGHT),
        ("override-folders", "override-worksheet", RIGHT | {"omar": 19}),
        (
            "anonymous-folders",
            "anonymous-worksheet",
            {
                f"Participant {number}": score
                for number, score in zip(
                    (56, 50, 58, 51, 52, 60, 53, 59, 55, 57), RIGHT.values(), strict=True
                )
            },
        ),
        # José and the first Sam each lack a function that is worth 2 points.
        ("week2-folders", "week2-worksheet", {"zoe": 25, "jose": 23, "sam1": 23, "sam2": 25}),
    ],
)
def test_a_first_round(graded, download, sheet, right):
    filled = export(graded(download, sheet), sheet)
    assert grades(filled) == right
    for who, comment in column(filled, "Feedback comments").items():
        assert comment.count("Your result for") == 1 and f": {right[who]:g} of 2" in comment


def test_a_second_round_has_one_comment_of_ours_and_keeps_the_teachers_words(graded):
    out = graded("solo-folders", "solo-worksheet")
    filled = export(out, "solo-worksheet-round2")
    assert (grades(filled), filled.unchanged) == ({}, 9)
    assert filled.changed_there == [
        "line 9, Hoa Nguyễn (5): it keeps 19.00, where guesskit has 18.2"
    ]
    for who in ("zoe", "jose", "mary"):
        adjust(out, f"{who}@example.com", Adjustment(exercise="narrow", score=1))
    filled = export(out, "solo-worksheet-round2")
    assert grades(filled) == {"zoe": 18, "jose": 16.4, "mary": 18}
    parts = [
        text.split("<p>Your result for") for text in column(filled, "Feedback comments").values()
    ]
    assert [(theirs, ours.partition(" <br>")[0]) for theirs, ours in parts] == [
        ("<p>HANDNOTE same paragraph.</p>", " Warmer or colder: 18 of 20 points"),
        ("", " Warmer or colder: 16.4 of 20 points"),
        ("<p>HANDNOTE new paragraph.</p>", " Warmer or colder: 18 of 20 points"),
    ]


def test_a_teacher_in_another_zone_causes_no_penalty(graded):
    sheet = "solo-worksheet-teacher-in-berlin"
    filled = export(graded("solo-folders", sheet), sheet)
    assert grades(filled) == {who: score for who, score in RIGHT.items() if who != "zoe"}
    assert [line.partition(":")[0] for line in filled.held] == [
        "line 2, Zoë Müller (4)",
        "line 8, Łukasz Wójcik (11)",
    ]


def test_a_colleagues_worksheet_from_another_zone_shows_no_new_work(graded):
    """Its cells also have two comments of ours, as earlier releases left them."""
    filled = export(graded("solo-folders", "solo-worksheet"), "solo-worksheet-teacher-in-berlin")
    assert grades(filled) == RIGHT
    comments = column(filled, "Feedback comments")
    assert all(
        text.count("Your result for") == text.count("narrow") == 1 for text in comments.values()
    )
    assert comments["zoe"].startswith("<p>HANDNOTE same paragraph.</p><p>Your result")


def test_rows_that_we_do_not_change_are_left_out(graded):
    out = graded("override-folders", "override-worksheet")
    filled = export(out, "override-worksheet-hand-comments")
    assert grades(filled) == {}
    assert list(export_lines(filled, out, "Moodle"))[-1] == "There is nothing to upload to Moodle."
    adjust(out, "max@example.com", Adjustment(score=6))
    filled = export(out, "override-worksheet-hand-comments")
    assert grades(filled) == {"max": 6} and len(filled.flattened) == 1
    theirs = "<p>See these notes.</p><p>oneuse x &lt; 3 &amp; y</p><p>Your result"
    assert column(filled, "Feedback comments")["max"].startswith(theirs)


def test_a_grade_above_the_maximum_is_refused_or_capped(graded):
    out = graded("ten-folders", "ten-worksheet")
    with pytest.raises(GuesskitError, match=r"drop 8 grades above that: Zoë Müller \(40\) has 20"):
        export(out, "ten-worksheet", scale=False)
    assert not (out / "moodle-upload.csv").exists()
    filled = export(out, "ten-worksheet", scale=False, cap=True)
    assert grades(filled) == {who: min(score, 10) for who, score in RIGHT.items()}
    assert len(filled.capped) == 8
    halved = export(out, "ten-worksheet", scale=True, not_uploaded=True)
    assert grades(halved) == {who: score / 2 for who, score in RIGHT.items()}


def test_a_reopened_attempt_gets_neither_the_old_score_nor_the_old_feedback(graded):
    out = graded("reopened-folders", "reopened-worksheet")
    filled = export(out, "reopened-worksheet")
    assert grades(filled) == {w: s for w, s in (RIGHT | {"jose": 20}).items() if w != "mary"}
    assert filled.reopened == ["line 4, Mary_Ann de_Vries (102)"]

    filled = export(out, "reopened-worksheet-later", provisional=True)
    assert grades(filled) == {"lukasz": 20}
    assert filled.reopened == ["line 4, Mary_Ann de_Vries (102)", "line 6, Sam Lee (105)"]
    [returned] = export_feedback(out)
    with zipfile.ZipFile(returned.path) as archive:
        numbers = sorted(int(name.split("_")[1]) for name in archive.namelist())
    assert numbers == [98, 99, 101, 103, 106, 107, 108, 109]


def test_each_team_is_graded_and_the_default_groups_work_waits_for_its_owner(graded):
    out = graded("teams2-folders", "teams2-worksheet")
    filled = export(out, "teams2-worksheet")
    teams = {"zoe": 18.4, "jose": 18.4, "mary": 17, "obrien": 17, "sam1": 18, "sam2": 18}
    assert grades(filled) == teams
    adjust(out, "Default group", Adjustment(give_to=["omar@example.com"]))
    assert grades(export(out, "teams2-worksheet")) == teams | {"omar": 19}
    [returned] = export_feedback(out)
    with zipfile.ZipFile(returned.path) as archive:
        assert sorted(name.split("_")[1] for name in archive.namelist()) == ["6", "7", "8"]
    assert len(returned.by_hand) == 1 and returned.by_hand[0].startswith("Omar")
