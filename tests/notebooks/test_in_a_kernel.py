"""Each notebook, blank and solved, in a real Jupyter kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from grader_kit import edited, reference
from guesskit.course.lessons.render import notebook_json
from guesskit.student.lesson_source import copy_notebooks

pytestmark = pytest.mark.slow

STAGES = ["warmer_colder", "shapes", "guess_it", "solver"]


@pytest.fixture
def folder(course, tmp_path):
    copy_notebooks(course.folder, tmp_path)
    return tmp_path


def run(notebook, folder, **options):
    """The text that each code cell shows."""
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, timeout=300, resources=resources, **options).execute()
    return [
        "".join(
            output.get("text")
            or output.get("evalue")
            or output.get("data", {}).get("text/plain", "")
            for output in cell.outputs
        )
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]


def run_cells(folder, *cells, **options):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    return run(notebook, folder, **options)


def whole_check(notebook, shown):
    cells = [cell.source.strip() for cell in notebook.cells if cell.cell_type == "code"]
    return shown[cells.index("check()")]


def test_the_start_notebook_runs(folder):
    notebook = nbformat.read(folder / "00_start.ipynb", 4)
    nbformat.validate(notebook)
    assert "food_game is ready. To play, run this cell twice in a row." in run(notebook, folder)


@pytest.mark.parametrize("name", STAGES)
def test_run_all_on_an_untouched_notebook(course, folder, name):
    stage = course.stage(name)
    notebook = nbformat.read(folder / stage.notebook, 4)
    nbformat.validate(notebook)
    shown = run(notebook, folder)
    assert f" 0 of {stage.points:g} points" in whole_check(notebook, shown)
    assert f"Left to do: {len(stage.exercises)} to write" in whole_check(notebook, shown)
    assert not any("Nobody can type here" in text for text in shown)


@pytest.mark.parametrize("name", STAGES)
def test_run_all_on_a_solved_notebook(course, folder, name):
    stage = course.stage(name)
    notebook = nbformat.reads(notebook_json(course, stage, solved=True), 4)
    shown = run(notebook, folder)
    assert f"{stage.points:g} of {stage.points:g} points" in whole_check(notebook, shown)
    assert not any("This cell needs" in text for text in shown)
    games = [text for text in shown if "_game is ready. To play" in text or "Nobody can" in text]
    assert len(games) == 2 and not any("Nobody can" in text for text in games)


def test_the_kernel_survives_what_a_check_meets(course, folder):
    shown = run_cells(
        folder,
        "from guesskit import check, hint\nimport random\nkept = [1]\nrandom.seed(5)",
        "def get_hint(a, b, c):\n    kept.append(2)\n    while True:\n"
        "        try:\n            while True: pass\n        except: pass",
        "check('get_hint')",
        "def number_guessing_game():\n    input()\n    exit()",
        "check(number_guessing_game)",
        "print(kept, random.random() == random.Random(5).random())",
        "check('get_hnit')",
        allow_errors=True,
    )
    assert "still running after 2 s" in shown[2]
    assert "line 5 of the cell that defines get_hint" in shown[2]
    assert "0 of 8 points" in shown[4]
    assert shown[5] == "[1] True\n"
    assert shown[6] == "There is no exercise `get_hnit`. Did you mean `get_hint`?"


def test_hints_come_one_at_a_time_and_a_dialogue_can_be_replayed(course, folder):
    code = edited(
        reference(course, "warmer_colder"),
        ("not text.isdecimal()", "False"),
        ('__name__ == "__main__"', "False"),
    )
    first, second, _, checked = run_cells(
        folder,
        "from guesskit import check, hint\nhint('narrow')",
        "hint('narrow')",
        code,
        "check('number_guessing_game')",
    )
    assert "1 of 3" in first
    assert "2 of 3" in second
    call = next(line for line in checked.splitlines() if "replay(" in line)
    _, replayed = run_cells(
        folder, code, f"from guesskit import replay\n{call[call.index('replay(') :]}"
    )
    assert "Your guess: abc" in replayed
    assert "ValueError" in replayed


def test_a_beginners_slips_with_the_tools_get_plain_answers(folder):
    slips = {
        "hint()": "name, in quotes",
        "replay()": "Copy the whole replay(...) call",
        "check(get_hint(1, 2, 3))": "name, in quotes",
        "check('my_helper')": "`my_helper` is no exercise",
        "check('ask_for_guess')": "ask_for_guess is not written yet",
        "check('score_gues')": "Choose from: get_hint,",
        "check('get_hint', 'narrow')": "Python has seen only the starter",
    }
    setup = "from guesskit import *\ndef my_helper(): pass\n"
    setup += "def ask_for_guess(): ...\ndef get_hint(a, b, c): ..."
    shown = run_cells(folder, setup, *slips, allow_errors=True)[1:]
    assert [slip for slip, text in zip(slips, shown, strict=True) if slips[slip] not in text] == []
