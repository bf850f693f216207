"""One class, graded once, in which each student has one trouble."""

import csv
import json

import pytest

from guesskit.instructor.grade_class import grade
from instructor.made_up import Notebooks, dump, write_folder
from instructor.troubles import HARMLESS, LOST, NAME, as_web_page

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

SOLVED = ["get_hint", "is_valid_guess", "number_guessing_game", "narrow"]
AWKWARD_NAME = "=1+1;@A1 \x1b[31m<b>"


@pytest.fixture(scope="module")
def out(course, notebooks, tmp_path_factory):
    troubles = HARMLESS | {name: make for name, (make, _) in LOST.items()}
    students = {name: make(notebooks.notebook(SOLVED)) for name, make in troubles.items()}
    clean = notebooks.file(SOLVED)
    two_stages = notebooks.notebook(SOLVED)
    two_stages["cells"] += Notebooks(course, "shapes").notebook(["apply_penalty"])["cells"]
    students |= {
        "clean": {NAME: clean},
        "blank": {NAME: notebooks.file([])},
        "cut_off": {NAME: clean[: clean.index(b"def number_guessing_game(")]},
        "web_page": {"work.html": as_web_page(notebooks.notebook(SOLVED))},
        "both_forms": {NAME: clean, **HARMLESS["script_export"](notebooks.notebook(SOLVED))},
        "copies": {NAME: clean, "old.ipynb": notebooks.file(["narrow"])},
        "two_stages": {NAME: dump(two_stages)},
        AWKWARD_NAME: {"-x.ipynb": b""},
    }
    files = {f"{s}/{name}": data for s, own in students.items() for name, data in own.items()}
    folder = tmp_path_factory.mktemp("messy")
    grade(course, write_folder(folder / "class", files), folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def of(out):
    submissions = json.loads((out / "results.json").read_bytes())["submissions"]
    return lambda student: [s for s in submissions if s["student"] == student]


def test_the_shape_of_results_json(of, notebooks):
    ((clean,), (blank,)) = of("clean"), of("blank")
    assert (clean["stage"], clean["file"]) == ("warmer_colder", f"clean/{NAME}")
    assert (clean["score"], clean["max_score"]) == (notebooks.points(SOLVED), notebooks.points())
    assert clean["exercises"][0].keys() >= {"name", "status", "max_score", "mistake", "message"}
    assert (blank["score"], blank["final"]) == (0, True)
    assert "untouched starter" in blank["review"][0]


@pytest.mark.parametrize("student", [*HARMLESS, "both_forms"])
def test_it_gets_the_clean_notebooks_grade(of, student):
    ((found,), (clean,)) = of(student), of("clean")
    outline = [[(e["status"], e["score"]) for e in s["exercises"]] for s in (found, clean)]
    assert outline[0] == outline[1]
    assert found["final"] and not found["review"]


@pytest.mark.parametrize("student", LOST)
def test_what_cannot_be_graded_is_no_zero(of, student):
    (found,) = of(student)
    assert (found["stage"], found["score"], found["final"]) == (None, None, False)
    assert LOST[student][1] in found["notes"][0]


@pytest.mark.parametrize(
    ("student", "solved", "reason"),
    [
        ("cut_off", ["get_hint", "is_valid_guess"], "cut off"),
        ("web_page", SOLVED, "web page"),
        ("copies", SOLVED, "copies/old.ipynb scores 3"),
    ],
)
def test_what_can_be_read_is_graded_and_goes_to_a_person(of, notebooks, student, solved, reason):
    (found,) = of(student)
    assert (found["score"], found["final"]) == (notebooks.points(solved), False)
    assert reason in found["review"][0]


def test_several_stages_in_one_file(of, notebooks):
    scores = {found["stage"]: found["score"] for found in of("two_stages")}
    assert scores == {"warmer_colder": notebooks.points(SOLVED), "shapes": 2}


def test_grades_csv_has_only_earned_scores_and_no_formulas(out, notebooks):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["student"]: row for row in csv.DictReader(file)}
    cells = [(rows[s]["score"], rows[s]["status"]) for s in ("clean", "blank", "empty", "copies")]
    wanted = f"{notebooks.points(SOLVED):g}"
    assert cells == [(wanted, "graded"), ("0", "graded"), ("", "not graded"), ("", "provisional")]
    assert "'=1+1;@A1 \\x1b[31m<b>" in rows
    assert not any(cell.startswith(tuple("=+-@")) for row in rows.values() for cell in row.values())
