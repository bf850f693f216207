"""One exported course, which the real nbgrader takes from release to export."""

import csv
import json
import re
import shutil

import pytest
from nbgrader.api import Gradebook

from commands import adjust, nbgrader
from grader_kit import edited
from guesskit._util.errors import GuesskitError
from guesskit.course import source
from guesskit.course.data_files import source_paths, write
from guesskit.course.lessons.render import notebook_json
from guesskit.course.lessons.starters import solution_code, starter_code
from guesskit.course.load import load_course
from guesskit.course.mistakes import load_mistakes
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.grade_class import grade
from guesskit.instructor.sample_class import with_answers
from guesskit.integrations.nbgrader import export as export_nbgrader
from guesskit.integrations.nbgrader import grades as nbgrader_grades

pytestmark = pytest.mark.slow

STAGE, NOTEBOOK = "warmer_colder", "01_warmer_colder"
# Rules that only the source has: one sees a bug that no public rule does, one cannot decide.
HIDDEN_RULES = '''

@hidden
@exercise("is_valid_guess")
def test_kept_from_students(student):
    """A guess in the millions is refused."""
    assert not student.is_valid_guess(7654321, [])


@hidden
@exercise("narrow")
def test_trips_over_an_odd_answer(student):
    """It copes with a candidate in the millions."""
    assert 1 / len(student.narrow([7654321], 2, 1, "Warmer")) == 1
'''
WRONG_HELPER = 'def get_hint(guess, previous_guess, secret_number):\n    return "Warmer"'
ODD_SETTINGS = """
import os, sys
%precision 0
get_ipython().ast_node_interactivity = "all"
os.chdir("..")
print("a warning", file=sys.stderr)
number_guessing_game()
"""


def cells_of(path):
    return json.loads(path.read_bytes())["cells"]


def grades(folder):
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}") as book:
        return {
            submission.student.id: {
                g.name.removeprefix("check-"): (g.auto_score, g.needs_manual_grade)
                for g in submission.notebooks[0].grades
            }
            for submission in book.assignment_submissions(STAGE)
        }


@pytest.fixture(scope="module")
def own_course(course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    write(source_paths(course), folder)
    with (folder / "assignments" / STAGE / "checks.py").open("a", encoding="utf-8") as file:
        file.write(HIDDEN_RULES)
    with (folder / "course.yaml").open("a", encoding="utf-8") as file:
        file.write("\nlate: {percent_per_day: 10}\n")
    return load_course(folder)


@pytest.fixture(scope="module")
def released(own_course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nbgrader course")
    assert export_nbgrader.export(own_course, folder, [own_course.stage(STAGE)])
    nbgrader(folder, "generate_assignment", STAGE)
    return folder


@pytest.fixture(scope="module")
def collected(own_course, released):
    """Made-up students, each of whom hands in the whole folder that they fetched."""
    stage = own_course.stage(STAGE)
    solved = {name: solution_code(own_course, stage, name) for name in stage.exercise_names}

    def hand_in(student, answers, change=lambda cells: cells):
        folder = released / "submitted" / student / STAGE
        shutil.copytree(released / "release" / STAGE, folder)
        (folder / "timestamp.txt").write_text("2026-12-01 10:00:00.000000 UTC", encoding="utf-8")
        path = folder / stage.notebook
        answers = {starter_code(own_course, stage, name): text for name, text in answers.items()}
        notebook = json.loads(with_answers(source.read_text(path), answers))
        path.write_text(json.dumps({**notebook, "cells": change(notebook["cells"])}), "utf-8")
        return folder

    def only_in_millions(name, result):
        first = "guess" if name == "is_valid_guess" else "candidates[0] if candidates else 0"
        head = solved[name].split("\n")[0]
        return edited(solved[name], (head, f"{head}\n    if ({first}) == 7654321: return {result}"))

    def without_a_graded_cell(cells):
        return [c for c in cells if 'check("is_valid_guess")' not in "".join(c["source"])]

    hand_in("blank", {})
    game = solved["number_guessing_game"] + ODD_SETTINGS
    hand_in("solved", {**solved, "number_guessing_game": game}, without_a_graded_cell)
    partly = {"get_hint": WRONG_HELPER, "is_valid_guess": only_in_millions("is_valid_guess", True)}
    folder = hand_in("partly", {**solved, **partly, "get_hint_examples": "def get_hint_examples(:"})
    (folder / "course_pack" / STAGE / "checks.py").write_text("", encoding="utf-8")
    (folder / "pytest.py").write_text("raise SystemExit", encoding="utf-8")
    silence = '\nget_ipython().ast_node_interactivity = "none"'
    hand_in("silent", {"get_hint": WRONG_HELPER + silence})
    hand_in("undecided", {**solved, "narrow": only_in_millions("narrow", [])})
    return released


@pytest.fixture(scope="module")
def ours(own_course, collected, tmp_path_factory):
    out = tmp_path_factory.mktemp("graded") / "out"
    report = grade(own_course, collected / "submitted", out, workers=1).report
    return out, {result.student: result for result in report.results}


@pytest.fixture(scope="module")
def ungraded(collected, tmp_path_factory):
    return shutil.copytree(collected, tmp_path_factory.mktemp("copy") / "course")


@pytest.fixture(scope="module")
def autograded(collected, ungraded):
    nbgrader(collected, "autograde", STAGE)
    return grades(collected)


@pytest.fixture
def both(ours, ungraded, tmp_path):
    """Copies of guesskit's results and of the course before autograde, for a test to change."""
    return shutil.copytree(ours[0], tmp_path / "out"), shutil.copytree(ungraded, tmp_path / "nb")


def test_the_release_is_the_students_notebook_but_for_its_graded_cells(own_course, released):
    stage = own_course.stage(STAGE)
    expected = ["".join(c["source"]) for c in json.loads(notebook_json(own_course, stage))["cells"]]
    cells = cells_of(released / "release" / STAGE / stage.notebook)
    prefix = "import guesskit.nbgrader\nguesskit.nbgrader."
    assert ["".join(cell["source"]).removeprefix(prefix) for cell in cells] == expected


def test_the_release_holds_nothing_secret(own_course, released):
    stage = own_course.stage(STAGE)
    files = [path for path in (released / "release").rglob("*") if path.is_file()]
    text = "\n".join(source.read_text(path) for path in files)
    assert "def test_" in text
    wrong = [mistake.source for mistake in load_mistakes(own_course, stage)]
    right = [solution_code(own_course, stage, name) for name in stage.exercise_names]
    secrets = ["7654321", "@hidden", "BEGIN", "guesskit_course", str(own_course.settings.seed)]
    for secret in secrets + wrong + right + [json.dumps(each)[1:-1] for each in wrong + right]:
        assert secret not in text
    assert not any("solver" in path.parts for path in files)  # what it is given solves Guess-It


@pytest.mark.parametrize("student", ["blank", "partly", "solved", "undecided"])
def test_both_graders_give_the_same_scores(autograded, ours, student):
    exercises = ours[1][student].exercises
    assert autograded[student] == {e.name: (e.score, e.needs_review) for e in exercises}


def test_those_scores_are_right(autograded):
    totals = {who: sum(score or 0 for score, _ in own.values()) for who, own in autograded.items()}
    assert (totals["blank"], totals["solved"]) == (0, 20)
    partly = {name: score for name, (score, _) in autograded["partly"].items()}
    assert partly["number_guessing_game"] == 8  # a wrong helper under a right game
    assert 0 < partly["is_valid_guess"] < 3  # only a hidden rule sees its bug
    assert partly["get_hint"] < 4
    assert partly["get_hint_examples"] == 0
    assert autograded["undecided"]["narrow"][1]


def test_a_cell_without_a_result_waits_for_a_person_and_gets_no_full_marks(autograded):
    assert set(autograded["silent"].values()) == {(None, True)}


def test_feedback_and_export(collected, autograded, monkeypatch):
    nbgrader(collected, "generate_feedback", STAGE, "--student", "partly")
    page = source.read_text(collected / "feedback" / "partly" / STAGE / f"{NOTEBOOK}.html")
    assert "It passes with <code>get_hint</code> put right" in page
    assert "test_kept_from_students" not in page
    marked = json.loads((collected / f"autograded/partly/{STAGE}/{NOTEBOOK}.ipynb").read_bytes())
    shown = [o["data"] for c in marked["cells"] for o in c.get("outputs", ()) if "data" in o]
    formgrader = "".join(text for data in shown for text in data.get("text/html", ""))
    case = re.findall(r"<b>is_valid_guess\(.*?</b>", formgrader)[0]
    assert case not in page and "You will see its failing case" in page
    monkeypatch.setenv("GUESSKIT_CLOSED", "1")
    nbgrader(collected, "generate_feedback", STAGE, "--student", "partly", "--force")
    assert case in source.read_text(collected / "feedback/partly" / STAGE / f"{NOTEBOOK}.html")
    nbgrader(collected, "export")
    rows = csv.DictReader(source.read_text(collected / "grades.csv").splitlines())
    scores = {row["student_id"]: float(row["score"]) for row in rows}
    assert (scores["blank"], scores["solved"]) == (0, 20)


def test_validate_passes_the_source_and_explains_a_failure(collected):
    name = f"{STAGE}/{NOTEBOOK}.ipynb"
    said = nbgrader(collected, "validate", f"source/{name}", f"submitted/silent/{name}")
    for_source, _, for_student = said.partition("VALIDATION FAILED ON 5 CELL(S)")
    assert "Success" in for_source
    assert 'Next: hint("get_hint")' in for_student


def test_grades_reach_the_gradebook_and_manual_ones_stay(ours, both):
    out, folder = both
    url, where = f"sqlite:///{folder / 'gradebook.db'}", (NOTEBOOK, STAGE, "partly")
    nbgrader_grades.export(out, folder)
    with Gradebook(url) as book:
        book.find_grade("check-get_hint", *where).manual_score = 3.5
        book.find_comment("get_hint", *where).manual_comment = "Nearly."
        book.db.commit()
    adjust(out, "partly", Adjustment(None, "narrow", 1, "See me.", None, False, False))
    assert [line.split(",")[0] for line in nbgrader_grades.export(out, folder).held] == [
        "undecided"
    ]
    assert "undecided" not in grades(folder)
    written = nbgrader_grades.export(out, folder, provisional=True)

    assert written.overruled == [f"partly, {STAGE}: get_hint"]
    assert [line.split(",")[0] for line in written.held] == ["undecided"]
    found = grades(folder)
    assert found["solved"] == {e.name: (e.max_score, False) for e in ours[1]["solved"].exercises}
    assert found["partly"]["narrow"] == (1, False)
    assert found["undecided"]["narrow"][1]
    with Gradebook(url) as book:
        assert book.find_grade("check-get_hint", *where).score == 3.5
        comment = book.find_comment("get_hint", *where)
        assert comment.comment == "Nearly."
        assert "returned" in comment.auto_comment
        assert book.find_comment("narrow", *where).comment.endswith("See me.")
        assert str(book.find_submission(STAGE, "partly").timestamp) == "2026-12-01 10:00:00"


def test_a_late_penalty_is_written_and_can_be_waived(both):
    out, folder = both
    for days, penalty in [(2, 4), (0, 0)]:
        adjust(out, "solved", Adjustment(None, None, None, None, days, False, False))
        nbgrader_grades.export(out, folder)
        with Gradebook(f"sqlite:///{folder / 'gradebook.db'}") as book:
            submission = book.find_submission(STAGE, "solved")
            assert (submission.score, submission.late_submission_penalty) == (20, penalty)


def test_what_nbgrader_has_no_place_for_is_listed(both):
    out, folder = both
    shutil.rmtree(folder / "submitted" / "blank")
    adjust(out, "solved", Adjustment(None, None, 12, None, None, False, False))
    written = nbgrader_grades.export(out, folder)
    assert [line.split(",")[0] for line in written.left_out] == ["blank", "solved"]
    assert set(grades(folder)) == {"partly", "silent"}


def test_other_points_or_a_bad_gradebook_stop_the_export(both):
    out, folder = both
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}") as book:
        book.update_or_create_grade_cell("check-narrow", NOTEBOOK, STAGE, max_score=1)
    with pytest.raises(GuesskitError, match="other exercises or points"):
        nbgrader_grades.export(out, folder)
    assert grades(folder) == {}
    (folder / "gradebook.db").write_bytes(b"not a database" * 100)
    with pytest.raises(GuesskitError, match="cannot use this file"):
        nbgrader_grades.export(out, folder)
    with pytest.raises(GuesskitError, match="generate_assignment"):
        nbgrader_grades.export(out, out)
