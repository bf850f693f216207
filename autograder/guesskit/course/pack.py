"""Read and write the student pack, which has settings, hints, checks and answers, but no secret."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.locate import PACK_FILE
from guesskit.course.model import Assignment, Course, Exercise, Limits, Settings, Stage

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
    settings = Settings(
        PACK_FORMAT,
        data["title"],
        stages,
        limits=Limits(**data["limits"]),
        packages=data.get("packages", []),
        assignments=[Assignment(**entry) for entry in data.get("assignments", [])],
    )
    return Course(settings, folder.absolute(), is_pack=True)


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(source.read_text(path))
    except ValueError:
        data = None
    if not isinstance(data, dict):
        raise error_at(path, None, "this file is damaged. Get a fresh copy of its folder.")
    return data


def settings_json(course: Course) -> str:
    """Return pack.json's text. It names each field that students may see, so it omits the seed."""
    stages = [
        {name: getattr(stage, name) for name in ("name", "title", "notebook", "rules")}
        | {"exercises": list(map(asdict, stage.exercises))}
        | {name: getattr(stage, name) for name in ("file", "modules") if getattr(stage, name)}
        for stage in course.settings.stages
    ]
    data = {
        "format": PACK_FORMAT,
        "title": course.settings.title,
        "limits": asdict(course.settings.limits),
        "stages": stages,
    }
    assignments = [
        {"name": assignment.name, "stages": parts, "title": assignment.title}
        for assignment in course.settings.assignments
        if (parts := [stage.name for stage in course.parts_of(assignment)])
    ]
    optional = {"packages": course.settings.packages, "assignments": assignments}
    data |= {key: value for key, value in optional.items() if value}
    return json.dumps(data, indent=1) + "\n"


def read_versioned(path: Path, version: int, **fields: type) -> dict[str, Any]:
    """Read a JSON file that carries its format's version, and has these fields of these types."""
    data = read_json(path)
    if isinstance(data.get("format"), int) and data["format"] > version:
        raise error_at(path, None, "this file needs a newer guesskit. Upgrade guesskit.")
    if not all(isinstance(data.get(name), kind) for name, kind in fields.items()):
        raise error_at(path, None, "this file is damaged. Get a fresh copy of its folder.")
    return data
