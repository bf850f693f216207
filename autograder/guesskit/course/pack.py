"""Read and write the student pack, which has public checks, answers and hints, but no secret.

A pack is a folder with a pack.json for the settings, and a subfolder for each stage.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from guesskit._util.errors import error_at
from guesskit.course import old_packs, source
from guesskit.course.locate import PACK_FILE, pack_folder
from guesskit.course.model import Assignment, Course, Exercise, Limits, Settings, Stage

PACK_FORMAT = 2
CASES_FILE = "drawn_cases.json"  # A course has it too, with the cases of its hidden tests.
HINTS_FILE = "hints.json"
LARGE_FILES = "large_files.json"  # It has the digest of each data file that is too large to pack.
PREDICTIONS_FILE = "predictions.json"
RECORDED_FILE = "recorded.json"
SOLUTIONS_FILE = "solutions.json"
SUMMARY_FILE = "lesson.json"


def nearest_pack() -> Course:
    """Load the pack that is nearest to the running script, or else to the working folder."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    return load_pack(pack_folder(Path(script).parent if script else Path.cwd(), Path.cwd()))


def load_pack(folder: Path) -> Course:
    data = read_json(folder / PACK_FILE, format=int, stages=list)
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


def settings_json(course: Course) -> str:
    """Return pack.json's text. It names each field that students may see, so it omits the seed."""
    stages = [
        {name: getattr(stage, name) for name in ("name", "title", "notebook", "rules")}
        | {"exercises": list(map(asdict, stage.exercises))}
        | {name: getattr(stage, name) for name in ("file", "modules") if getattr(stage, name)}
        for stage in course.settings.stages
    ]
    assignments = [
        {"name": assignment.name, "stages": parts, "title": assignment.title}
        for assignment in course.settings.assignments
        if (parts := [stage.name for stage in course.parts_of(assignment)])
    ]
    return versioned_json(
        title=course.settings.title,
        limits=asdict(course.settings.limits),
        stages=stages,
        packages=course.settings.packages,
        assignments=assignments,
    )


def versioned_json(**fields: object) -> str:
    """Return the text of a JSON file that holds these fields and the pack format's version."""
    return json.dumps({"format": PACK_FORMAT, **fields}, indent=1, ensure_ascii=False) + "\n"


def read_stage_file(pack: Course, stage: Stage, name: str, **fields: type) -> dict[str, Any]:
    """Read one of a stage's JSON files, converting it if an earlier release wrote it."""
    path = pack.stage_file(stage, name)
    return old_packs.convert(read_json(path, **fields), path, stage)


def read_json(path: Path, **fields: type) -> dict[str, Any]:
    """Read a JSON object. Refuse it if it has a newer format, or lacks a field of these types."""
    try:
        data = json.loads(source.read_text(path))
    except ValueError:
        data = None
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > PACK_FORMAT:
        raise error_at(path, None, "this file needs a newer guesskit. Upgrade guesskit.")
    if isinstance(data, dict) and all(isinstance(data.get(k), kind) for k, kind in fields.items()):
        return data
    raise error_at(path, None, "this file is damaged. Get a fresh copy of its folder.")
