import shutil

import pytest
from filelock import FileLock

from commands import run_here


@pytest.fixture(scope="session")
def initialised(tmp_path_factory, pytestconfig):
    """What `guesskit init` wrote. Tests leave it as it is, so xdist's workers can share it."""
    parent = tmp_path_factory.getbasetemp()
    parent = parent.parent if hasattr(pytestconfig, "workerinput") else parent
    with FileLock(parent / "init.lock"):
        if not (parent / "my course").exists():
            run_here("init", "my course", cwd=parent)
    return parent / "my course"


@pytest.fixture
def own(initialised, tmp_path):
    """A copy of that, to edit."""
    return shutil.copytree(initialised, tmp_path / "my course")
