"""What a pack records of a lesson: its starters for `reset`, and its cells for `update`."""

import hashlib
import json
from dataclasses import asdict, dataclass

from guesskit.course.model import Course, Stage
from guesskit.course.versioned import read_versioned

HANDOUT_FORMAT = 1
HANDOUT_FILE = "lesson.json"


@dataclass(frozen=True)
class Handout:
    starters: dict[str, str]  # by exercise
    cells: list[str]  # the digest of each cell, in order


def digest(cell: str) -> str:
    """The same for a cell's text however an editor treats the ends of its lines."""
    text = "\n".join(line.rstrip() for line in cell.strip().splitlines())
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def handout_json(course: Course, stage: Stage, notebook: str) -> str:
    from guesskit.course.lessons import starter_code

    starters = {name: starter_code(course, stage, name) for name in stage.exercise_names}
    cells = [digest("".join(cell["source"])) for cell in json.loads(notebook)["cells"]]
    data = {"format": HANDOUT_FORMAT, **asdict(Handout(starters, cells))}
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def load_handout(pack: Course, stage: Stage) -> Handout:
    data = read_versioned(
        pack.stage_file(stage, HANDOUT_FILE), HANDOUT_FORMAT, starters=dict, cells=list
    )
    return Handout(data["starters"], data["cells"])


def starter_of(course: Course, name: str) -> str:
    """An exercise's starter, from a pack or from a course's source."""
    stage, _ = course.exercise(name)
    if course.is_pack:
        return load_handout(course, stage).starters[name]
    from guesskit.course.lessons import starter_code

    return starter_code(course, stage, name)
