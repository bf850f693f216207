"""The last check() says when the saved file is not what ran, and is silent when it cannot know."""

import os
import re

import nbformat
import pytest
from playwright.sync_api import expect

from jupyter_lab import PATIENCE_MS, Notebook, jupyter_lab
from learner import HELPER, RIGHT_HINT, WARMER, command

pytestmark = pytest.mark.slow

NOTEBOOK = "jupyterapp.shell.currentWidget"
SETUP = "from guesskit import check"
LIMITED = "def is_valid_guess(guess, seen):\n    return math.fabs(guess) <= MOST"
CLASS = "class Ruler:\n    def gap(self, a, b):\n        return abs(a - b)"


@pytest.fixture
def warning(shared_kernel, tmp_path):
    """Run these cells in a cleared kernel. Returns the warning of check(), if any."""

    def run(*cells, session="lesson.ipynb"):
        start = (
            f"import os\nos.chdir({str(tmp_path)!r})\nos.environ['JPY_SESSION_NAME'] = {session!r}"
        )
        for cell in ["%reset -f", start, SETUP, *cells, "check()"]:
            shared_kernel.run(cell)
            assert not [output for output in shared_kernel.outputs if "ename" in output]
        texts = [o["data"]["text/plain"] for o in shared_kernel.outputs if "data" in o]
        assert texts[0].startswith("Warmer or colder")
        return " ".join("".join(texts[1:]).split())

    return run


def save(path, *cells):
    cells = [nbformat.v4.new_code_cell(cell) for cell in (SETUP, *cells)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)


REWORDED = RIGHT_HINT.replace(":\n", ':  # why\n\n    """Text."""\n', 1).replace(
    '"Warmer"', "'Warmer'"
)
SAME = {
    "comments and layout": ([HELPER, RIGHT_HINT], ["\n\n" + REWORDED + HELPER]),
    "an experiment": ([HELPER, RIGHT_HINT, "def play(): 1"], [HELPER, RIGHT_HINT]),
    "a starter below": ([HELPER, RIGHT_HINT], [HELPER, RIGHT_HINT, "def get_hint(): ..."]),
    "magics": (["%time 1\n" + HELPER, "%%capture\n" + RIGHT_HINT],) * 2,
    "a decorator": (["import functools\n@functools.cache\n" + HELPER, RIGHT_HINT],) * 2,
    "exit and open": (["def get_hint(a, b, c):\n    return a or exit() or open(b)"],) * 2,
    "a script's cells": (["__file__ = 'lesson.py'", HELPER, RIGHT_HINT], [RIGHT_HINT]),
    "import *": (["from math import *", "def get_hint(a, b, c):\n    return fabs(a)"],) * 2,
    "cells run twice": (
        ["MOST = {}", "MOST[1] = 2", LIMITED] * 2 + ["MOST[1] = 2"],
        ["MOST = {}", "MOST[1] = 2", LIMITED],
    ),
    "a counter": (["n = 0", "def get_hint(a, b, c):\n    global n\n    n += 1", "n = n + 1"],) * 2,
}


@pytest.mark.parametrize("case", SAME)
def test_what_changes_no_behaviour_is_not_mentioned(warning, tmp_path, case):
    ran, saved = SAME[case]
    save(tmp_path / "lesson.ipynb", *saved)
    assert warning(*ran) == ""


DIFFERENT = [
    ([HELPER, RIGHT_HINT], [HELPER, RIGHT_HINT.replace("<", ">")], "saved `get_hint` is not"),
    ([HELPER, RIGHT_HINT], [HELPER, RIGHT_HINT.replace("):", ")")], "saved `get_hint` is not"),
    ([HELPER, RIGHT_HINT], [HELPER, "def get_hint(): ..."], "saved `get_hint` is not"),
    ([HELPER, RIGHT_HINT], [HELPER.replace("-", "+"), RIGHT_HINT], "saved `gap` is not"),
    ([HELPER, RIGHT_HINT], [RIGHT_HINT], "`gap` is only in the kernel"),
    (["import math", "MOST = 9", LIMITED], ["MOST = 9", LIMITED], "`math` is only in the kernel"),
    (["import math", "MOST = 9", LIMITED], ["import math", "MOST = 8", LIMITED], "saved `MOST`"),
    (
        [CLASS, "def get_hint(a, b, c):\n    return Ruler().gap(a, c)"],
        [CLASS.replace("-", "+"), "def get_hint(a, b, c):\n    return Ruler().gap(a, c)"],
        "saved `Ruler`",
    ),
    (["MOST = [9]", "MOST.append(1)", LIMITED], ["MOST = [9]", LIMITED], "saved `MOST`"),
    (
        ["n = 1", "n = 2", "MOST = n", LIMITED],
        ["n = 1", "MOST = n", "n = 2", LIMITED],
        "saved `MOST`",
    ),
]


@pytest.mark.parametrize(("ran", "saved", "said"), DIFFERENT, ids=range(len(DIFFERENT)))
def test_a_difference_is_named(warning, tmp_path, ran, saved, said):
    save(tmp_path / "lesson.ipynb", *saved)
    assert said in warning(*ran)


def test_which_file_is_this_notebook(warning, tmp_path):
    ran = HELPER, RIGHT_HINT
    assert warning(*ran) == ""  # none at all
    save(tmp_path / "renamed.ipynb", RIGHT_HINT)
    assert "renamed.ipynb differs" in warning(*ran)
    save(tmp_path / "other.ipynb", HELPER, "def get_hint(): ...")
    assert warning(*ran) == ""  # it could be either
    in_vs_code = f"__vsc_ipynb_file__ = {str(tmp_path / 'other.ipynb')!r}"
    assert "other.ipynb differs" in warning(in_vs_code, *ran)
    assert "renamed.ipynb differs" in warning(*ran, session="from/root/renamed.ipynb")

    save(tmp_path / "saved as.ipynb", *ran)
    os.utime(tmp_path / "renamed.ipynb", (0, 0))
    assert warning(*ran, session="renamed.ipynb") == ""


def test_saving_and_resetting_in_jupyter_lab(page, folder, tmp_path, capsys):
    with jupyter_lab(folder, tmp_path) as address:
        notebook = Notebook(page, address, WARMER)
        notebook.run("import random")
        notebook.run("def get_hint(", RIGHT_HINT + HELPER)
        output = notebook.run("check()")
        expect(output).to_contain_text("gap is only in the kernel", timeout=PATIENCE_MS)

        page.wait_for_function(f"{NOTEBOOK}.sessionContext.kernelDisplayStatus == 'idle'")
        page.evaluate(f"{NOTEBOOK}.context.save()")
        output = notebook.run("check()", "check()\nprint('Done', 1 + 1)")
        expect(output).to_contain_text("Done 2", timeout=PATIENCE_MS)
        expect(output).not_to_contain_text("differs")

        assert "Reload Notebook" in command(capsys, "reset", "get_hint")[1]
        page.keyboard.press("ControlOrMeta+s")
        page.get_by_role("button", name=re.compile("^(Reload from Disk|Revert)$")).click()
        page.wait_for_function(f"!{NOTEBOOK}.context.model.toString().includes('now < before')")
        expect(notebook.go_to("def get_hint(")).to_contain_text("def gap")
