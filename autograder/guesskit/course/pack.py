"""The student pack: settings, hints, public checks and recorded answers, and nothing secret."""

import ast
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from guesskit.course import source
from guesskit.course.locate import PACK_FILE
from guesskit.course.model import Course, Exercise, Limits, Settings, Stage
from guesskit.errors import error_at

PACK_FORMAT = 1
RECORDED_FILE = "recorded.json"
HINTS_FILE = "hints.json"


def load_pack(folder: Path) -> Course:
    path = folder / PACK_FILE
    data = read_json(path)
    if data.get("format") != PACK_FORMAT:
        raise error_at(path, None, "this pack needs a newer guesskit. Upgrade guesskit.")
    stages = [
        Stage(**{**stage, "exercises": [Exercise(**e) for e in stage["exercises"]]})
        for stage in data["stages"]
    ]
    settings = Settings(PACK_FORMAT, data["title"], stages, limits=Limits(**data["limits"]))
    return Course(settings, folder, is_pack=True)


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(source.read_text(path))
    except ValueError:
        data = None
    if not isinstance(data, dict):
        raise error_at(path, None, "this file is damaged. Get a fresh copy of its folder.")
    return data


def settings_json(course: Course) -> str:
    """What pack.json holds. It names each field that students may see, and so omits the seed."""
    stage_fields = ("name", "title", "notebook", "rules", "exercises")
    stages = [asdict(stage) for stage in course.settings.stages]
    data = {
        "format": PACK_FORMAT,
        "title": course.settings.title,
        "limits": asdict(course.settings.limits),
        "stages": [{name: stage[name] for name in stage_fields} for stage in stages],
    }
    return json.dumps(data, indent=1) + "\n"


def public_checks(path: Path) -> str:
    """A checks.py without its hidden checks, its comments, and what only hidden checks use."""
    tree = source.parse(path)
    checks = [f for name, f in source.functions(tree).items() if name.startswith("test")]
    hidden: list[ast.stmt] = [check for check in checks if source.decorator(check, "hidden")]
    kept = [node for node in tree.body if node not in hidden]
    while unused := _only_used_by(hidden, kept):
        hidden += unused
        kept = [node for node in kept if node not in unused]
    return ast.unparse(ast.Module(kept, [])) + "\n"


def _only_used_by(removed: list[ast.stmt], kept: list[ast.stmt]) -> list[ast.stmt]:
    unused = []
    for node in kept:
        names = _defined_by(node)
        others = [other for other in kept if other is not node]
        if names & _used_by(removed) and not names & _used_by(others):
            unused.append(node)
    return unused


def _defined_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        stored = [n for n in ast.walk(node) if isinstance(n, ast.Name)]
        return {n.id for n in stored if isinstance(n.ctx, ast.Store)}
    return set()


def _used_by(nodes: list[ast.stmt]) -> set[str]:
    found = [n for node in nodes for n in ast.walk(node)]
    loaded = {n.id for n in found if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return loaded | {n.arg for n in found if isinstance(n, ast.arg)}  # a fixture is an argument
