"""The student pack: settings, hints, public checks and recorded answers, and nothing secret."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from guesskit.course import source
from guesskit.course.locate import PACK_FILE
from guesskit.course.model import Course, Exercise, Limits, Settings, Stage, exercise_data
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
    settings = Settings(
        PACK_FORMAT,
        data["title"],
        stages,
        limits=Limits(**data["limits"]),
        packages=data.get("packages", []),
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
    """What pack.json holds. It names each field that students may see, and so omits the seed."""
    stages = [
        {name: getattr(stage, name) for name in ("name", "title", "notebook", "rules")}
        | {"exercises": list(map(exercise_data, stage.exercises))}
        | ({"file": stage.file} if stage.file else {})
        for stage in course.settings.stages
    ]
    data = {
        "format": PACK_FORMAT,
        "title": course.settings.title,
        "limits": asdict(course.settings.limits),
        "stages": stages,
    }
    packages = {"packages": course.settings.packages} if course.settings.packages else {}
    return json.dumps(data | packages, indent=1) + "\n"
