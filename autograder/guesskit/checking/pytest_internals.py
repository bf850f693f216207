"""Every use of pytest's private interface. They are the reason for the upper bound on pytest."""

# ruff: noqa: SLF001

from ast import Module
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts
from _pytest.config import ConftestImportFailure, _prepareconfig

from guesskit._util.parsing import parse
from guesskit.course.source import failure_in

# These pytest plugins take time in every test, but are needed only for these marks and fixtures.
_FEATURES = {
    "skipping": ("skip", "skipif", "xfail"),
    "capturemanager": ("capsys", "capsysbinary", "capteesys", "capfd", "capfdbinary"),
}


@contextmanager
def open_session(arguments: list[str], plugins: list[object]) -> Iterator[pytest.Session]:
    """Start pytest and collect the tests. Unlike `pytest.main`, leave the session open."""
    try:
        config = _prepareconfig(arguments, plugins)
    except ConftestImportFailure as error:
        raise failure_in(error.path, error.cause) from None
    with ExitStack() as stack:
        stack.callback(config._ensure_unconfigure)
        session = pytest.Session.from_config(config)
        config._do_configure()
        config.hook.pytest_sessionstart(session=session)
        stack.callback(config.hook.pytest_sessionfinish, session=session, exitstatus=0)
        config.hook.pytest_collection(session=session)
        _trim_overhead(session)
        yield session


def _trim_overhead(session: pytest.Session) -> None:
    """Speed up each test: cache pytest's hook look-ups, and drop plugins that no test needs."""
    vars(session)["gethookproxy"] = cache(session.gethookproxy)
    used = {mark.name for item in session.items for mark in item.iter_markers()}
    used.update(*(getattr(item, "fixturenames", ()) for item in session.items))
    for plugin, features in _FEATURES.items():
        if used.isdisjoint(features):
            session.config.pluginmanager.unregister(name=plugin)


def locate_collection_error(error: BaseException, node: pytest.Collector) -> BaseException:
    """Turn an error in collecting `node` into one that names the course's file and line."""
    if isinstance(error, ConftestImportFailure):
        return failure_in(error.path, error.cause)
    return failure_in(node.path, error)


class SelfLoadingModule(pytest.Module):
    """A test file that is loaded by its `load` method, in place of pytest's import."""

    def load(self) -> ModuleType:
        raise NotImplementedError

    def _getobj(self) -> ModuleType:
        return self.load()


@lru_cache(maxsize=32)
def compile_with_asserts(
    text: str, path: str, edit: Callable[[Module], Module] | None = None
) -> CodeType:
    """Compile a test file with pytest's rewritten `assert`, which reports the values compared.

    `edit` changes the file's syntax tree first.
    """
    tree = edit(parse(text, path)) if edit else parse(text, path)
    if "assert" in text:
        rewrite_asserts(tree, text.encode(), path)
    return compile(tree, path, "exec", dont_inherit=True)


def unwrap_approx(value: Any) -> Any:
    """Return the argument of a `pytest.approx`. Return any other value unchanged."""
    return getattr(value, "expected", value) if type(value).__name__[:6] == "Approx" else value
