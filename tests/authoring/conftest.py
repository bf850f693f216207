import shutil

import pytest

from commands import run_here


@pytest.fixture(scope="session")
def initialised(tmp_path_factory):
    """What `guesskit init` wrote. Tests leave it as it is."""
    parent = tmp_path_factory.mktemp("instructor")
    run_here("init", "my course", cwd=parent)
    return parent / "my course"


@pytest.fixture
def own(initialised, tmp_path):
    """A copy of that, to edit."""
    return shutil.copytree(initialised, tmp_path / "my course")
