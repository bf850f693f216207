"""Grades survive regrades, other downloads, kills, full disks and second runs."""

import os
import resource
import shutil
import subprocess
import sys

import pytest

from commands import adjust
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.grade_class import grade
from instructor.made_up import gradebook, people, write_folder

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

SHAPES = "def apply_penalty(a, b):\n    return None, a"
KILLED_RUN = """
import os, sys
from pathlib import Path
from guesskit.course.load import load_course
from guesskit.instructor.grade_class import grade

def progress(step, done, total):
    if f"{step} {done}" == sys.argv[1]:
        os._exit(9)  # like a kill, this leaves no chance to tidy up

grade(load_course(Path(sys.argv[2])), Path("class"), Path("out"), progress=progress)
"""


@pytest.fixture(scope="module")
def graded_once(course, notebooks, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    files = {
        "ana.ipynb": notebooks.file(["get_hint"]),
        "bo/new.ipynb": notebooks.file(["narrow"]),
        "bo/old.ipynb": notebooks.file(["get_hint_examples"]),
        "cy.ipynb": b"",
    }
    grade(course, write_folder(folder / "class", files), folder / "out")
    return folder


@pytest.fixture
def folders(course, graded_once, tmp_path):
    """Return copies of the class and its results that this test may change."""
    shutil.copytree(graded_once, tmp_path, dirs_exist_ok=True)
    assert grade(course, tmp_path / "class", tmp_path / "out").graded == 0
    return tmp_path / "class", tmp_path / "out"


def test_a_second_run_regrades_only_what_changed(course_copy, notebooks, folders, results):
    path, out = folders
    write_folder(path, {"ana.ipynb": notebooks.file(["is_valid_guess"]), "di.py": SHAPES})
    (path / "cy.ipynb").unlink()
    run = grade(load_course(course_copy), path, out)
    assert (run.graded, run.reused) == (2, 2)
    assert results(out).keys() == {"ana", "bo", "cy", "di"} and results(out)["ana"]["score"] == 3
    assert run.report.notes[0].startswith("No longer in class, but their work is kept: cy.")

    settings = course_copy / "course.yaml"
    settings.write_text(settings.read_text().replace("penalty, points: 2", "penalty, points: 3"))
    run = grade(load_course(course_copy), path, out)
    assert (run.graded, run.reused) == (1, 3) and results(out)["di"]["max_score"] == 26


def test_another_download_or_one_stage_loses_nothing(course, notebooks, folders, results):
    path, out = folders
    later = {"cy.ipynb": notebooks.file(["narrow"]), "ana.ipynb": notebooks.file([])}
    grade(course, write_folder(path.parent / "later", later), out)
    assert {s: r["score"] for s, r in results(out).items()} == {"ana": 4, "bo": 3, "cy": 3}

    write_folder(path, {"bo/shapes.py": SHAPES})
    report = grade(course, path, out, stages=["shapes"]).report
    assert [r.stage for r in report.results if r.student == "bo"] == ["warmer_colder", "shapes"]
    with pytest.raises(GuesskitError, match="Say which stage"):
        adjust(out, "bo", Adjustment(score=1))
    with pytest.raises(GuesskitError, match="several assignments"):
        export_grades("Canvas", out, path / "book.csv")


def test_manual_changes_survive_a_regrade_and_show(course, notebooks, folders, results, guesskit):
    path, out = folders
    said = guesskit("adjust", out, "ana", "--exercise", "narrow", "--score", 1, "--comment", "<Hm>")
    assert "5 of 20 points" in said
    adjust(out, "bo", Adjustment(accept=True))
    adjust(out, "cy", Adjustment(score=12.5, comment="Shown in the lab."))
    before = results(out)
    grade(course, path, out)
    assert results(out) == before
    assert [(r["score"], r["final"], r["review"]) for r in before.values()] == [
        (5, True, []),
        (3, True, []),
        (12.5, True, []),
    ]
    assert "&lt;Hm&gt;" in (out / "feedback/ana.html").read_text(encoding="utf-8")
    assert "Shown in the lab." in (out / "feedback/cy.html").read_text(encoding="utf-8")

    write_folder(path, dict.fromkeys(["ana.ipynb", "bo/old.ipynb"], notebooks.file()))
    grade(course, path, out)
    ana, bo, _ = results(out).values()
    assert (ana["score"], ana["final"], bo["final"]) == (18, False, False)
    assert "changed since it was adjusted" in ana["review"][0]
    undone = adjust(out, "ana", Adjustment(undo=True))
    assert [(result.score, result.review) for result in undone.results] == [(20, [])]


@pytest.mark.parametrize(
    ("student", "wish", "message"),
    [
        ("zed", Adjustment(score=1), "no student `zed`"),
        ("ana", Adjustment(), "Give --score"),
        ("ana", Adjustment(score=21), "from 0 to 20"),
        ("ana", Adjustment(score=float("nan")), "from 0 to 20"),
        ("ana", Adjustment(exercise="narow", score=1), "Did you mean `narrow`"),
        ("cy", Adjustment(accept=True), "no score to accept"),
        ("cy", Adjustment(exercise="narrow", score=1), "no graded work"),
    ],
)
def test_a_change_that_makes_no_sense(graded_once, student, wish, message):
    with pytest.raises(GuesskitError, match=message):
        adjust(graded_once / "out", student, wish)


@pytest.mark.parametrize(("moment", "left"), [("Reading 2", 3), ("Grading 2", 1)])
def test_a_killed_run_goes_on(course, graded_once, tmp_path, moment, left):
    shutil.copytree(graded_once / "class", tmp_path / "class")
    command = [sys.executable, "-c", KILLED_RUN, moment, course.folder]
    assert subprocess.run(command, cwd=tmp_path).returncode == 9
    (tmp_path / "book.csv").write_bytes(gradebook("canvas", people(1)))
    with pytest.raises(GuesskitError, match="did not finish"):
        export_grades("Canvas", tmp_path / "out", tmp_path / "book.csv")
    assert grade(course, tmp_path / "class", tmp_path / "out").graded == left
    for name in ("results.json", "grades.csv"):
        assert (tmp_path / "out" / name).read_bytes() == (graded_once / "out" / name).read_bytes()


def test_a_disk_that_takes_no_more_damages_nothing(course, folders, guesskit, results):
    path, out = folders
    before = results(out)
    said = guesskit(
        *("grade", path, "--out", out),
        code=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert "the disk may be full" in said and results(out) == before
    assert grade(course, path, out).graded == 0


def test_the_output_folder_is_never_graded_and_never_someone_elses(course, folders, results):
    path, out = folders
    inside = shutil.copytree(out, path / "results")
    grade(course, path, inside)
    assert results(inside).keys() == {"ana", "bo", "cy"}
    with pytest.raises(GuesskitError, match="would be overwritten"):
        grade(course, path, write_folder(out.parent / "site", {"index.html": "mine"}))


def test_names_cannot_drive_the_terminal(guesskit, tmp_path):
    write_folder(tmp_path / "class", {"\x1b[2J[bold]a\nb.ipynb": ""})
    said = guesskit("grade", tmp_path / "class", "--out", tmp_path / "out")
    assert "\\x1b[2J[bold]a\\nb: The file is empty." in said and "\x1b" not in said


def test_a_page_is_written_again_only_if_it_would_differ(course, folders):
    path, out = folders
    pages = {name: out / f"feedback/{name}.html" for name in ("ana", "bo", "cy")}
    original = pages["ana"].read_bytes()
    pages["ana"].write_text("Edited by mistake.", encoding="utf-8")
    pages["cy"].unlink()
    untouched = pages["bo"].stat().st_ino
    grade(course, path, out)
    assert (pages["ana"].read_bytes(), pages["bo"].stat().st_ino) == (original, untouched)
    assert pages["cy"].exists()
    adjust(out, "ana", Adjustment(comment="See me after class."))
    grade(course, path, out)
    assert b"See me after class." in pages["ana"].read_bytes()
