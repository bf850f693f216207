"""What a pack records of a lesson: its starters for `reset`, and its cells for `update`."""

import ast
import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache

from guesskit.course import source
from guesskit.course.model import Course, Stage
from guesskit.course.versioned import read_versioned
from guesskit.errors import GuesskitError

HANDOUT_FORMAT = 1
HANDOUT_FILE = "lesson.json"
_CODE_CELL = re.compile(r"^```python.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Handout:
    starters: dict[str, str]  # by exercise
    cells: list[str]  # the digest of each cell, in order
    statements: list[str]  # and of each statement; the first release's packs have none


@lru_cache(maxsize=4096)
def digest(cell: str) -> str:
    """The same for a cell's text however an editor treats the ends of its lines."""
    text = "\n".join(line.rstrip() for line in cell.strip().splitlines())
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def handout_json(course: Course, stage: Stage, notebook: str) -> str:
    from guesskit.course.lessons import starter_code

    starters = {name: starter_code(course, stage, name) for name in stage.exercise_names}
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(notebook)["cells"]]
    statements = _statement_digests(text for kind, text in cells if kind == "code")
    handout = Handout(starters, [digest(text) for _, text in cells], statements)
    data = {"format": HANDOUT_FORMAT, **asdict(handout)}
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def load_handout(pack: Course, stage: Stage) -> Handout:
    data = read_versioned(
        pack.stage_file(stage, HANDOUT_FILE), HANDOUT_FORMAT, starters=dict, cells=list
    )
    return Handout(data["starters"], data["cells"], data.get("statements", []))


def starter_of(course: Course, name: str) -> str:
    """An exercise's starter, from a pack or from a course's source."""
    stage, _ = course.exercise(name)
    if course.is_pack:
        return load_handout(course, stage).starters[name]
    from guesskit.course.lessons import starter_code

    return starter_code(course, stage, name)


def code_cells(course: Course, stage: Stage) -> list[str]:
    """The code in a lesson's source, before its numbers are filled in."""
    path = course.stage_file(stage, "lesson.md")
    return _CODE_CELL.findall(source.read_text(path)) if path.is_file() else []


def lesson_digests(course: Course, stage: Stage) -> frozenset[str]:
    """The digests of the lesson's cells, and of each statement in them."""
    with suppress(GuesskitError):  # without them, its experiments are run like any other code
        if course.is_pack:
            handout = load_handout(course, stage)
            return frozenset(handout.cells + handout.statements)
        from guesskit.course.lessons import lesson_text

        cells = _CODE_CELL.findall(lesson_text(course, stage))
        return frozenset([*map(digest, cells), *_statement_digests(cells)])
    return frozenset()


def _statement_digests(cells: Iterable[str]) -> list[str]:
    texts = []
    for cell in cells:
        with suppress(SyntaxError):
            lines = cell.split("\n")
            for node in ast.parse(cell).body:
                texts.append(text := "\n".join(lines[node.lineno - 1 : node.end_lineno]))
                if isinstance(node, ast.Expr):  # as the lesson's script shows a cell's value
                    value = ast.get_source_segment(cell, node) or ""
                    texts.append(f"print({value}){text.removeprefix(value)}")
    return sorted(set(map(digest, texts)))
