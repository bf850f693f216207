"""Every way of checking one saved file gives the same verdict on each visible rule."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from commands import run
from guesskit.student.lesson_source import copy_notebooks
from learner import HELPER, RIGHT_HINT

pytestmark = pytest.mark.slow

GAMES = Path(__file__).parents[1] / "hand_ins/cases/games"
SHORT_GAME = (GAMES / "game-at-the-top-level.py").read_text(encoding="utf-8").replace("< 7", "< 6")
BROKEN = "The game ends after 7 wrong guesses."
CELLS = ["from guesskit import check", "from tools import gap", RIGHT_HINT, SHORT_GAME, "check()"]


@pytest.fixture(scope="module")
def saved(course, tmp_path_factory):
    """A notebook with a module beside it and a game at its top level, after Run All."""
    folder = tmp_path_factory.mktemp("class") / "made-up"
    copy_notebooks(course.folder, folder)
    for path in folder.glob("*.ipynb"):
        path.unlink()
    (folder / "tools.py").write_text(HELPER, encoding="utf-8")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    nbformat.write(notebook, path := folder / "01_warmer_colder.ipynb")
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, timeout=120, allow_errors=True, resources=resources).execute()
    nbformat.write(notebook, path)
    return path


def verdicts(text):
    return re.findall(r"^([✓✗]) (\w+) ", text, re.MULTILINE), re.findall(
        r"^ +✗ (.*)", text, re.MULTILINE
    )


EXPECTED = [("✓", "get_hint"), ("✗", "number_guessing_game")], [BROKEN]


def test_the_kernel(saved):
    [output] = nbformat.read(saved, 4).cells[-1].outputs
    assert verdicts(output["data"]["text/plain"]) == EXPECTED


def test_the_terminal(saved):
    assert verdicts(run("guesskit", "check", saved.name, cwd=saved.parent, status=1)) == EXPECTED
    assert "10.9" in run("guesskit", "status", cwd=saved.parent)


def test_grading(saved, tmp_path):
    run("guesskit", "grade", saved.parent, "--out", "out", cwd=tmp_path)
    [submission] = json.loads((tmp_path / "out/results.json").read_bytes())["submissions"]
    assert submission["final"]
    assert verdicts("\n".join(e["message"] for e in submission["exercises"])) == EXPECTED


def test_plain_pytest(course, saved):
    options = f"--submission={saved}", "-k", "get_hint or number_guessing_game", "-rp"
    shown = run("pytest", "assignments", *options, cwd=course.folder, status=1)
    assert re.findall(r"^number_guessing_game: (.*)", shown, re.MULTILINE) == [BROKEN]
    assert "15 passed" in shown


def test_nbgraders_cells(course, saved):
    module = "guesskit.integrations.nbgrader.grade_notebook"
    results = json.loads(run(module, course.folder, saved.name, cwd=saved.parent))
    rules = [
        rule for name in ("get_hint", "number_guessing_game") for rule in results[name]["rules"]
    ]
    assert len(rules) == 16
    assert [rule["title"] for rule in rules if rule["status"] != "passed"] == [BROKEN]
