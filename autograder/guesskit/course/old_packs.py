"""Convert the files of a pack of format 1, which guesskit 0.1 built, as they are read."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from guesskit.course import source
from guesskit.course.model import Stage, StageFacts

_RENAMED_KEYS = {"set": "frozenset", "open_set": "mutable_set", "class": "error_class"}


def convert(data: dict[str, Any], path: Path, stage: Stage) -> dict[str, Any]:
    """Return the contents of a stage's JSON file in today's format."""
    match path.name, data.get("format", 1):
        case "lesson.json", 1:
            written = data.get("outline", data).get("written", [])
            lists = {key: data.get(key, []) for key in ("cells", "statements", "layout")}
            files = {"companion_files": data.get("beside", [])}
            return {"starters": data["starters"], "written": written, **lists, **files}
        case "solutions.json", 1:
            return {"imports": "import random"} | data  # The first packs need no other import.
        case "recorded.json", 1:
            data |= {key: _rename_keys(data.get(key, {})) for key in ("answers", "replies")}
            if "facts" not in data:
                facts = _facts_from_checks(path.with_name("checks.py"), stage)
                # These checks were written when `agrees` took any sequence for a list.
                return data | {"facts": asdict(facts), "any_sequence": True}
    return data


def _rename_keys(data: Any) -> Any:
    """Give today's names to the tags of recorded values, and to the fields of recorded replies."""
    if isinstance(data, dict):
        return {_RENAMED_KEYS.get(key, key): _rename_keys(part) for key, part in data.items()}
    return list(map(_rename_keys, data)) if isinstance(data, list) else data


def _facts_from_checks(path: Path, stage: Stage) -> StageFacts:
    """Work out `StageFacts` from the text of a stage's checks.py, since an old pack has none."""
    checks = source.read_text(path) if path.is_file() else ""
    plays = re.findall(r"\bSecretGame\(\s*student\.(\w+)|\bstudent\.(\w+)\.play\(", checks)
    played = {name for pair in plays for name in pair}.intersection(stage.exercise_names)
    game = min(played) if len(played) == 1 else None
    rules = re.findall(rf'@exercise\("{game}".*\n(?:@.*\n)*def .*\n +"""(.*)', checks)
    return StageFacts(game, rules, re.findall(r"\bstudent\.(\w+)", checks), stage.exercise_names)
