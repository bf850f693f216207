"""Run a checks.py so that its imports of Hypothesis get the stand-in."""

import ast
from pathlib import Path
from types import ModuleType

from guesskit.checking.api.link import TestState
from guesskit.checking.strategies.identity import MARKER, mark_source, with_marked_sources
from guesskit.checking.strategies.stand_in import builtins_with_stand_in
from guesskit.checking.strategies.stored import StoredCases
from guesskit.course import source


def imports_hypothesis(path: Path) -> bool:
    if not path.exists() or "hypothesis" not in source.read_text(path):
        return False
    nodes = list(ast.walk(source.parse(path)))
    names = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    return any(name.partition(".")[0] == "hypothesis" for name in names)


def add_stand_in(module: ModuleType, path: Path) -> StoredCases:
    """Prepare a module to run the checks at `path`, compiled from `with_marked_sources`."""
    stored = StoredCases(path)
    vars(module).update({"__builtins__": builtins_with_stand_in(stored), MARKER: mark_source})
    return stored


def run_public_checks(path: Path) -> ModuleType:
    """Run a pack's checks.py without pytest, so that its tests can be called as functions."""
    module = ModuleType("checks")
    if not imports_hypothesis(path):
        return source.run_into(module, path)
    add_stand_in(module, path).test = TestState()
    return source.run_into(module, path, with_marked_sources(source.parse(path)))
