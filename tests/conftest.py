"""Fixtures that the whole suite shares."""

import gc
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from grader_kit import sharing_a_grader
from guesskit.course.load import load_course

ROOT = Path(__file__).resolve().parents[1]

sys.path.insert(0, stand_ins := str(ROOT / "tests" / "without_url_checker"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [stand_ins, os.getenv("PYTHONPATH")]))

gc.set_threshold(50_000)  # as the command does, which some tests run in this process

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests go to one worker, so that its costly fixtures are made once."""
    from xdist.scheduler import LoadFileScheduling

    config.option.loadscopereorder = False
    return LoadFileScheduling(config, log)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Run the slow tests too.")


def pytest_collection_modifyitems(config, items):
    """Leave out the slow tests, unless `--all`, a path, `-k` or `-m` says which tests to run."""
    has_paths = config.args_source == config.ArgsSource.ARGS
    if not (config.option.all or has_paths or config.option.keyword or config.option.markexpr):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]
    # The folders with long tests go first, so that no such test runs alone at the end.
    long = {"site", "course", "notebooks", "docs", "promises", "authoring", "instructor", "publish"}
    long |= {"marking", "games", "nbgrader_tests", "gradescope", "cases", "arena"}
    items.sort(key=lambda item: item.path.parent.name not in long)


def is_slow(item):
    return bool(item.get_closest_marker("slow")) or "browser" in item.fixturenames


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that the test files import


@pytest.fixture(scope="session")
def course():
    return load_course(ROOT)


@pytest.fixture(scope="module")
def shared_grader(course):
    """Start one grader for a file's tests. Starting takes longer than most gradings do."""
    with sharing_a_grader(course):
        yield


@pytest.fixture
def course_copy(tmp_path):
    """The folder of a copy of the course, for a test to edit."""
    folder = tmp_path / "course"
    for name in ("assignments", "reference_solution"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "course.yaml", folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    """Chromium: the one named by $CHROMIUM, else the one on PATH, else Playwright's own."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    yield context.new_page()
    context.close()


@pytest.fixture(scope="session")
def impatient(course):
    """The course with short limits, for tests of code that never ends."""
    limits = replace(course.settings.limits, call_seconds=0.3, memory_mb=300)
    return replace(course, settings=replace(course.settings, limits=limits))
