"""A release names some of guesskit's modules and files in strings, and each of those must exist.

A stale name would put a scorer into a release, or leave a lesson for Colab without a file.
"""

import fnmatch
import importlib
import re
import subprocess
import sys

import pytest

from guesskit.authoring.publish import colab, site, wheel
from guesskit.course.data_files import files_in, write

FILES = wheel.package_files()
CALLS = """
import guesskit, sys
from guesskit import *

def get_hint(guess, previous_guess, secret_number):
    return "Warmer"

def number_guessing_game():
    input("Guess? ")

check(), check("get_hint"), check("number_guessing_game", step=1), hint("get_hint")
puzzle("get_hint"), solution("get_hint", anyway=True), step_through(get_hint, 1, 2, 3)
predict("third_run", 6), submit()
print(guesskit.__file__, *{name.partition(".")[0] for name in sys.modules}, file=sys.stderr)
"""


@pytest.mark.parametrize(
    "pattern",
    [
        f"{wheel._ARENA}*.py",
        wheel._COMMANDS,
        *(f"{name.replace('.', '/')}.py" for name in wheel._INDEXES),
        *sorted(wheel._DATA),
        *wheel._DATA.values(),
        *sorted(wheel._NOT_IN_A_NOTEBOOK),
        *(f"*/{name}" for name in wheel._ASSETS),
    ],
)
def test_a_named_file_exists(pattern):
    assert fnmatch.filter(FILES, pattern)


def test_each_data_file_of_the_arena_goes_with_a_module():
    data = [name for name in FILES if name.startswith(wheel._ARENA) and not name.endswith(".py")]
    assert {n for pattern in wheel._DATA.values() for n in fnmatch.filter(data, pattern)} == {*data}


@pytest.mark.slow
def test_the_named_modules_exist_and_go_into_a_lesson_for_colab():
    [(module, function)] = re.findall(r"from (guesskit\S+) import (\w+)", colab._SETUP_CODE)
    assert hasattr(importlib.import_module(module), function)
    assert f"{module.replace('.', '/')}.py" in wheel.notebook_package([])
    for name in wheel._NOTEBOOK_CALLS:
        importlib.import_module(f"guesskit.{name}")
    assert (site._OWN_EXTENSION / "package.json").is_file()


@pytest.mark.slow
def test_a_notebooks_calls_need_no_other_file_and_no_slow_package(course, tmp_path):
    pack = files_in(course.folder / "notebooks/course_pack")
    pack = {f"notebooks/course_pack/{name}": path.read_bytes() for name, path in pack.items()}
    package = wheel.notebook_package(wheel.imported_up_to(course, course.stage("start"), pack))
    write(wheel.with_course(package, pack) | {"lesson.py": CALLS}, tmp_path)
    command = [sys.executable, "lesson.py"]
    done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "expected" in done.stdout and "Hint 1 of 3" in done.stdout
    assert "This hands in `lesson.py`" in done.stdout
    assert done.stderr.startswith(str(tmp_path))
    slow = {"nbformat", "jupytext", "jsonschema", "pydantic", "yaml", "jinja2"}
    assert not slow.intersection(done.stderr.split())
