"""What every pytest run loads of guesskit. It imports the rest only for a course's checks.py."""

from pathlib import Path

import pytest

_SEEN = pytest.StashKey[set[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("guesskit")
    if not group.options:  # a conftest.py may bring this hook a second time
        about = "Run the checks on this notebook or .py file. Default: the reference."
        group.addoption("--submission", type=Path, metavar="FILE", help=about)


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "exercise(name, weight=1): the exercise of a rule, and its share of the points",
        "hidden: left out of the student pack",
    ):
        config.addinivalue_line("markers", marker)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """A stage's files/ are data, whatever they are called."""
    return (collection_path.name == "files" and _is_a_stages(collection_path)) or None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    # pytest itself collects a file that is named on its command line.
    if file_path.name != "checks.py" or parent.session.isinitpath(file_path):
        return None
    seen = parent.stash.setdefault(_SEEN, set())
    found = None if file_path in seen else pytest_pycollect_makemodule(file_path, parent)
    seen.add(file_path)
    return found


def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    if module_path.name != "checks.py" or not _is_a_stages(module_path):
        return None
    from guesskit.plain_pytest import stage_checks

    return stage_checks(module_path, parent)


def _is_a_stages(path: Path) -> bool:
    folders = path.parents
    return (
        len(folders) > 2
        and folders[1].name == "assignments"
        and (folders[2] / "course.yaml").is_file()
    )
