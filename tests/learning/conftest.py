import shutil

import pytest

from guesskit.learning.start import copy_notebooks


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
def scripts(handout, tmp_path, monkeypatch):
    copy_notebooks(handout, tmp_path / "scripts", scripts=True)
    monkeypatch.chdir(tmp_path / "scripts")
    return tmp_path / "scripts"
