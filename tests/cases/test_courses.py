"""Each small course gets the scores in its expected.json, and they are final."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from commands import run_here

pytestmark = pytest.mark.slow

COURSES = Path(__file__).with_name("courses")
MAY_BE_HELD = {("pools", "pool")}  # it starts processes


def graded(case, folder, edits=()):
    shutil.copytree(COURSES / case, folder, dirs_exist_ok=True)
    for name, text in dict(edits).items():
        (folder / name).write_text(text, encoding="utf-8")
    if (folder / "nbgrader").is_dir():
        run_here("import", "nbgrader", "nbgrader", "course", cwd=folder)
    hand_ins = "hand_ins/submitted" if (folder / "hand_ins/submitted").is_dir() else "hand_ins"
    run_here("grade", hand_ins, "--course", "course", "--out", "out", "--no-repairs", cwd=folder)
    return json.loads((folder / "out/results.json").read_bytes())["submissions"]


@pytest.mark.parametrize("case", sorted(path.name for path in COURSES.iterdir()))
def test_the_scores_are_right_and_final(case, tmp_path):
    submissions = graded(case, tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    for student, total in expected.get("totals", {}).items():
        own = [one for one in submissions if one["student"] == student]
        assert (sum(one["score"] for one in own), {one["final"] for one in own}) == (total, {True})
    for student, scores in expected.get("scores", {}).items():
        [own] = [one for one in submissions if one["student"] == student]
        if own["final"] or (case, student) not in MAY_BE_HELD:
            found = {e["name"]: None if e["needs_review"] else e["score"] for e in own["exercises"]}
            assert found == scores, student
            assert own["final"] == (None not in scores.values()), student
    for check in ALSO.get(case, ()):
        check(tmp_path)


def test_a_wildcard_is_held_where_the_reference_lacks_its_module(tmp_path):
    edits = {
        "nbgrader/source/lab/shapes.py": "def area(w, h):\n    raise NotImplementedError\n",
        "hand_ins/wrong/shapes.py": "from unittest.mock import ANY\narea = lambda w, h: ANY\n",
    }
    submissions = graded("import-student-module", tmp_path, edits)
    assert {one["student"]: one["final"] for one in submissions} == {"right": True, "wrong": False}
    page = (tmp_path / "out/feedback/wrong.html").read_text(encoding="utf-8")
    assert '<li class="gk-review">' in page
    assert '<li class="gk-fail">' not in page


def shows_the_plot(folder):
    [page] = (folder / "out/feedback").glob("*.html")
    text = page.read_text(encoding="utf-8")
    assert "data:image/png;base64," in text and "drawn by running the code again" in text


def keeps_three_columns(folder):
    with (folder / "out/grades.csv").open(encoding="utf-8-sig") as file:
        assert [row["stage"] for row in csv.DictReader(file)] == ["ps1a", "ps1b", "ps1c"]


def is_released_unsolved(folder):
    run_here("release", "--course", "course", "--out", "week.zip", cwd=folder)
    shutil.unpack_archive(folder / "week.zip", folder / "week")
    texts = [path.read_bytes() for path in (folder / "week").rglob("*.*") if path.is_file()]
    assert texts
    assert not any(b"return w * h" in text or b"sum(xs) / len(xs)" in text for text in texts)


ALSO = {
    "plot-in-feedback": [shows_the_plot],
    "free-days-once": [keeps_three_columns],
    "own-module-release": [is_released_unsolved],
    "import-student-module": [is_released_unsolved],
}
