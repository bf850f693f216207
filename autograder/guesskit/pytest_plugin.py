"""The pytest plugin that runs a course's checks, as in `pytest assignments/ --submission FILE`.

Every run of pytest loads this module, in any project. So it imports nothing of guesskit at first,
and adds its options and hooks only if pytest is pointed at a course, or if a conftest.py imports
all of this module or lists it in `pytest_plugins`.
"""

import os
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import pytest

__all__ = ["pytest_plugin_registered"]
_COURSE_PARTS = ("course.yaml", "assignments", "reference_solution")
_NAME, _RULE_HOOKS = "guesskit_course", "guesskit.checking.hooks"


def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """Switch the plugin on if any path on the command line is in a course."""
    folder = early_config.invocation_params.dir
    paths = early_config.known_args_namespace.file_or_dir
    # pytest does not know the option yet, and takes the FILE of `--submission FILE` for a path.
    submissions = [path for before, path in pairwise(args) if before == "--submission"]
    paths = [path.partition("::")[0] for path in paths if path not in submissions]
    if not paths and folder == early_config.rootpath:
        paths = early_config.getini("testpaths")
    if any(_is_in_a_course(folder / path) for path in paths or ["."]):
        _switch_on(early_config.pluginmanager)


def pytest_plugin_registered(plugin: object, manager: pytest.PytestPluginManager) -> None:
    """Switch the plugin on if a conftest.py asks for it."""
    if isinstance(plugin, ModuleType) and plugin.__name__ != __name__:
        imports_this = vars(plugin).get("pytest_plugin_registered") is pytest_plugin_registered
        if imports_this or __name__ in str(vars(plugin).get("pytest_plugins")):
            _switch_on(manager)


def _switch_on(manager: pytest.PytestPluginManager) -> None:
    # The grader's own session has the rule hooks from the start, and collects the checks itself.
    if not (manager.has_plugin(_NAME) or manager.has_plugin(_RULE_HOOKS)):
        manager.register(_CoursePlugin(), _NAME)


class _CoursePlugin:
    """The options and hooks that pytest has in a course."""

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        group = parser.getgroup("guesskit")
        about = "Run the checks on this notebook or .py file. Default: the reference."
        group.addoption("--submission", type=Path, metavar="FILE", help=about)
        about = "Run the submission even if the sandbox does not work on this machine."
        group.addoption("--uncontained", action="store_true", help=about)

    def pytest_configure(self, config: pytest.Config) -> None:
        about = "the exercise of a rule, and its share of the points"
        config.addinivalue_line("markers", f"exercise(name, weight=1): {about}")
        config.addinivalue_line("markers", "hidden: left out of the student pack")

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Skip a stage's data folders, even if their files are named like tests."""
        from guesskit.course.data_files import FILES, HIDDEN_FILES

        is_data = collection_path.name in (FILES, HIDDEN_FILES)
        return (is_data and _is_in_a_stage(collection_path)) or None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if parent.session.isinitpath(file_path):  # pytest itself collects a file that it is given.
            return None
        return self.pytest_pycollect_makemodule(file_path, parent)

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        """Collect a stage's checks.py, and add the hooks that run its tests."""
        if module_path.name != "checks.py" or not _is_in_a_stage(module_path):
            return None
        from guesskit.checking import hooks
        from guesskit.student import pytest_run

        for module in (hooks, pytest_run):
            if not parent.config.pluginmanager.is_registered(module):
                parent.config.pluginmanager.register(module)
        return pytest_run.StageChecks.from_parent(parent, path=module_path)


def _is_in_a_course(path: Path) -> bool:
    """Return whether a path is a course's folder, its assignments/, or anything below that."""
    path = Path(os.path.realpath(path))
    folders = [path, *(p.parent for p in (path, *path.parents) if p.name == "assignments")]
    # Unlike `Path.exists`, this never raises for a long or forbidden path.
    return any(all(os.access(f / name, os.F_OK) for name in _COURSE_PARTS) for f in folders)


def _is_in_a_stage(path: Path) -> bool:
    assignments = path.parent.parent
    return assignments.name == "assignments" and assignments.with_name("course.yaml").is_file()
