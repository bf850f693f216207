"""Read and write the cells of a lesson's notebook, and take the digests that identify them."""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from guesskit._util.digests import digest
from guesskit._util.errors import error_at
from guesskit.course import source

_ROLE_TAG = re.compile(r"(answer|task|test):(\w+)|locked")
_PICTURE = re.compile(r"data:[\w/+]+;base64,[\w+/=]+")


@dataclass(frozen=True)
class LessonCell:
    """One cell of a lesson or of a reference notebook."""

    is_code: bool
    text: str
    tags: list[str] = field(default_factory=list)
    stored: dict[str, Any] = field(default_factory=dict, compare=False)  # its whole JSON

    @property
    def role(self) -> tuple[str, str]:
        """Return the role and the exercise that a tag such as `answer:why` gives this cell.

        Students write in an `answer` cell, and below a `task` cell. In grading, the instructor's
        `test` or `locked` cell runs in place of the student's copy.
        """
        found = next(filter(None, map(_ROLE_TAG.fullmatch, self.tags)), None)
        return (found[1] or found[0], found[2] or "") if found else ("", "")


@lru_cache(maxsize=4096)
def cell_digest(cell: str) -> str:
    """Return a digest of a cell's text that ignores whitespace at the ends of its lines."""
    text = "\n".join(line.rstrip() for line in cell.strip().splitlines())
    return digest(text.encode(errors="replace"), 12)


def without_pictures(text: str) -> str:
    return _PICTURE.sub("", text)


def notebook_cells(path: Path) -> list[LessonCell]:
    try:
        return list(map(lesson_cell, json.loads(source.read_text(path))["cells"]))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        message = "this is not a whole notebook. Open it in Jupyter, and save it again."
        raise error_at(path, getattr(error, "lineno", None), message) from None


def lesson_cell(cell: dict[str, Any]) -> LessonCell:
    """Convert one cell of a notebook's JSON, which stays available as `stored`."""
    text = "".join(cell["source"]).replace("\r\n", "\n")
    tags = [str(tag) for tag in cell.get("metadata", {}).get("tags", [])]
    return LessonCell(cell["cell_type"] == "code", text, tags, cell)


def notebook_text(cells: list[LessonCell], metadata: dict[str, Any]) -> str:
    """Return the text of a notebook file that holds these cells, without any outputs."""
    stored = []
    for number, cell in enumerate(cells, start=1):
        kind = "code" if cell.is_code else cell.stored.get("cell_type", "markdown")
        made: dict[str, Any] = {"cell_type": kind, "id": f"cell-{number}"}
        made["metadata"] = {"tags": cell.tags} if cell.tags else {}
        if cell.is_code:
            made |= {"execution_count": None, "outputs": []}
        elif "attachments" in cell.stored:
            made["attachments"] = cell.stored["attachments"]
        stored.append({**made, "source": cell.text.splitlines(keepends=True)})
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {**metadata, "kernelspec": kernel, "language_info": {"name": "python"}}
    notebook = {"cells": stored, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n"
