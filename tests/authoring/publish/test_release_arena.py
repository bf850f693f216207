"""A release holds the arena's code for its own and the earlier lessons, and none for later ones."""

import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from commands import run
from guesskit.authoring.publish.release import build_release
from guesskit.authoring.publish.wheel import imported_up_to, package_files, students_package
from guesskit.course.given import given_modules
from guesskit.course.lessons.render import notebook_json

pytestmark = pytest.mark.slow

WEEKS = ["warmer_colder", "shapes", "guess_it", "solver"]
CODES = ["1243", "5678", "1324", "1567", "2143", "6789"]
ARGUMENTS = {
    "get_hint": [(4, 2, 5), (2, 4, 5), (4, 6, 5), (9, 1, 3)],
    "check_guess": [(list(guess), list("ctsrp")) for guess in ("tsrpc", "ctspr")],
    "is_valid_code": [("1234",), ("0123",), ("1123",), ("123",), ("9870",)],
    "all_codes": [()],
    "score_guess": [(code, "1234") for code in CODES],
    "format_score": [(2, 1), (0, 3)],
    "score_pegs": [("RRGB", "RYYY"), ("RRGG", "GGRR"), ("RRGB", "YRYY")],
    "filter_candidates": [(CODES, "1234", (2, 2)), (CODES, "1234", (0, 0))],
    "partition": [("1234", CODES), ("5679", CODES)],
    "expected_remaining": [("1234", CODES), ("5679", CODES)],
}
# It runs cells, plays a move on each board and asks the coach. Then it lists what was imported.
RUN_CELLS = """
import builtins, json, sys
from guesskit.arena.play import panel

def init(self, new_game, init=panel.Panel.__init__):
    init(self, new_game)
    for line in ("50", "ctsrp", "1234"):
        self._enter(line)
    self.game.max_guesses = 2  # A short game keeps the coach quick.
    print(*self.game.coach())

panel.Panel.__init__ = init
for stage, cell in json.load(sys.stdin):
    exec(f"from guesskit.given.{stage} import *\\n{cell}", {})
print(json.dumps([m.__file__ for name, m in sys.modules.items() if "guesskit.arena" in name]))
"""


@pytest.fixture(scope="module")
def installed(course, tmp_path_factory):
    """By stage, a folder with the unpacked wheel of a release of that stage alone."""
    folders = {name: tmp_path_factory.mktemp(name) for name in WEEKS}
    for name, folder in folders.items():
        with zipfile.ZipFile(build_release(course, [name]).write_wheel(folder)) as wheel:
            wheel.extractall(folder)
    return folders


def as_student(folder):
    return {"cwd": folder, "env": {**os.environ, "PYTHONPATH": str(folder)}}


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def arena_of(course, last, released):
    files = students_package(imported_up_to(course, last, released))
    return {path.partition("/arena/")[2] for path in files if "/arena/" in path}


@pytest.mark.parametrize("week", WEEKS)
def test_no_function_answers_a_later_exercise(course, installed, week, tmp_path):
    """The search goes by behaviour. That it works shows in its finding all the earlier answers."""
    reference, cases = {}, {}
    with given_modules(course):
        for stage in course.graded_stages:
            exec(course.reference_file(stage).read_text(encoding="utf-8"), reference)
    for name, calls in ARGUMENTS.items():
        results = [reference[name](*arguments) for arguments in calls]
        results = [sorted(r.values()) if isinstance(r, dict) else r for r in results]
        cases[name] = list(zip(calls, results, strict=True))
    (file := tmp_path / "cases.json").write_text(json.dumps(cases), encoding="utf-8")
    search = Path(__file__).with_name("find_answers.py")
    found = json.loads(python(search, file, input="", **as_student(installed[week])))
    so_far = WEEKS[: WEEKS.index(week) + 1]
    assert found == sorted(name for name in ARGUMENTS if course.exercise(name)[0].name in so_far)


@pytest.mark.parametrize("week", WEEKS[:3])
def test_a_release_runs_the_cells_so_far_and_holds_no_other_module(course, installed, week):
    """So a scorer in a form that no search can call, such as a table, cannot slip in either."""
    cells = [
        (name, "".join(cell["source"]))
        for name in WEEKS[: WEEKS.index(week) + 1]
        for cell in json.loads(notebook_json(course, course.stage(name)))["cells"]
        if cell["cell_type"] == "code" and "guesskit.arena" in "".join(cell["source"])
    ]
    options = as_student(installed[week]) | {"cwd": course.folder / "notebooks"}
    shown = python("-c", RUN_CELLS, input=json.dumps(cells), **options).splitlines()
    assert sum(" ruled out " in line for line in shown) == sum("play_" in c for _, c in cells)
    arena = installed[week] / "guesskit/arena"
    unused = {p for p in arena.rglob("*.*") if p.suffix != ".pyc"} - {
        *map(Path, json.loads(shown[-1]))
    }
    assert {path.name for path in unused} == {
        "rules.py",  # The checks import it.
        "commands.py",  # `guesskit play` imports it.
        "style.css",
        "controls.js",
    }


def test_the_last_release_has_all_but_the_search(installed):
    held = {path.relative_to(installed["solver"]) for path in installed["solver"].rglob("*")}
    assert {Path(path).parent.name for path in package_files() if Path(path) not in held} == {
        "search"
    }


def test_a_later_wheel_checks_the_earlier_lesson(course, installed, tmp_path):
    first, second = (as_student(installed[week]) | {"cwd": tmp_path} for week in WEEKS[:2])
    run("guesskit", "start", ".", "--no-open", **first)
    stage = course.stage("warmer_colder")
    (tmp_path / stage.notebook).write_text(notebook_json(course, stage, True), encoding="utf-8")
    assert "02_shapes.ipynb: new" in run("guesskit", "update", **second)
    assert "20 of 20 points" in run("guesskit", "check", stage.notebook, **second)
    said = run("guesskit", "check", "02_shapes.ipynb", status=2, **first)
    assert "install the .whl file" in said


@pytest.mark.parametrize("command", ["play shapes", "play mastermind", "solve"])
def test_a_later_game_is_said_to_come_later(installed, command):
    options = as_student(installed["warmer_colder"])
    assert "comes with a later lesson" in run("guesskit", *command.split(), status=2, **options)


def test_a_released_game_is_played_in_the_terminal(installed):
    options = as_student(installed["warmer_colder"])
    assert "100" in python("-m", "guesskit", "play", "warmer-colder", input="50\n", **options)


def test_stages_may_be_reordered(course):
    start, first, shapes, *_ = course.settings.stages
    other = replace(course, settings=replace(course.settings, stages=[start, shapes, first]))
    assert arena_of(other, shapes, {}) == set()
    earlier = arena_of(other, first, {})
    assert {path for path in earlier if path.startswith("scorers/")} == {
        "scorers/__init__.py",
        "scorers/shapes.py",
    }


@pytest.mark.parametrize(
    "code",
    [
        "from guesskit.arena.rules import (\n    shape_marks as marks,  # not peg_score\n)",
        "from guesskit.arena import rules as r\nr.shape_marks('a', 'a')",
        "from guesskit.arena.rules import *\nshape_marks('a', 'a')",
        "import guesskit.arena.cells as c\nc.play_shapes([], 1, 1)\n# c.play_duel(4, 10)",
        "import guesskit.arena.rules\nscore = guesskit.arena.rules.shape_marks",
    ],
)
def test_any_form_of_import_brings_just_its_own_scorer(course, code):
    files = arena_of(course, course.stage("start"), {"checks.py": code})
    assert {path for path in files if path.startswith("scorers/")} == {
        "scorers/__init__.py",
        "scorers/shapes.py",
    }
