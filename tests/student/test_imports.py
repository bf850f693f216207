"""A student's commands do not import the packages that are slow to load."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

COMMANDS = """
import contextlib, sys
from guesskit.cli import main

for command in ["start . --no-open", "status", "hint get_hint", "check 01_warmer_colder.ipynb"]:
    sys.argv = ["guesskit", *command.split()]
    with contextlib.suppress(SystemExit):
        main()
print(*sys.modules, file=sys.stderr)
"""


def test_no_command_imports_a_notebook_library(tmp_path):
    command = [sys.executable, "-c", COMMANDS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert "Hint 1 of 3" in done.stdout and "0 of 20 points" in done.stdout
    assert not {"nbformat", "jupytext", "jsonschema"}.intersection(done.stderr.split())
