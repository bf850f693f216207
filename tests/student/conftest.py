import shutil

import pytest

from course_kit import run_as_cell
from guesskit.student.lesson_source import copy_notebooks
from live_kernel import live_kernel


@pytest.fixture
def handout(course, tmp_path):
    """Notebooks and their pack, for a test to change as their author would."""
    return shutil.copytree(course.folder / "notebooks", tmp_path / "handout")


@pytest.fixture
def folder(handout, tmp_path, monkeypatch):
    """A learner's folder of notebooks. It is the current one."""
    copy_notebooks(handout, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def lesson(folder, monkeypatch, capsys):
    """Runs code as a cell of one notebook in that folder, and returns what it shows."""
    monkeypatch.delattr("__main__.__file__", raising=False)  # or pytest's nearest pack is used
    namespace = {"__name__": "__main__"}

    def run(code, afresh=False):
        if afresh:
            namespace.clear()
            namespace["__name__"] = "__main__"
        run_as_cell(f"from guesskit import *\n{code}", namespace)
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def shared_kernel():
    with live_kernel() as kernel:
        yield kernel


@pytest.fixture
def notebook(shared_kernel, folder):
    """A real kernel in the learner's folder, with nothing defined but guesskit's calls."""
    start = f"import os\nos.chdir({str(folder)!r})\nos.environ['JPY_SESSION_NAME'] = ''\ndel os"
    shared_kernel.run("%reset -f", start, "_ih[:] = [''] * len(_ih)", "from guesskit import *")
    return shared_kernel


@pytest.fixture
def scripts(handout, tmp_path, monkeypatch):
    copy_notebooks(handout, tmp_path / "scripts", scripts=True)
    monkeypatch.chdir(tmp_path / "scripts")
    return tmp_path / "scripts"
